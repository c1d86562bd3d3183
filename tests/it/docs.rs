//! The examples and links in the README and docs/ are checked.

use crate::support::Project;
use std::path::{Path, PathBuf};

fn pages() -> Vec<(PathBuf, String)> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let paths = std::fs::read_dir(root.join("docs"))
        .unwrap()
        .map(|entry| entry.unwrap().path())
        .chain([root.join("README.md")]);
    paths
        .filter(|path| path.extension().is_some_and(|extension| extension == "md"))
        .map(|path| (path.clone(), std::fs::read_to_string(path).unwrap()))
        .collect()
}

fn blocks<'a>(page: &'a str, language: &str) -> Vec<&'a str> {
    page.split(&format!("\n```{language}\n")).skip(1).map(|rest| rest.split("\n```").next().unwrap()).collect()
}

#[test]
fn every_example_plan_fixture_and_settings_file_is_valid() {
    let mut checked = 0;
    for (path, page) in pages() {
        let project = Project::new();
        let passes = |args: &[&str]| {
            let ran = project.run(args);
            assert_eq!(ran.code, 0, "in {}:\n{}", path.display(), ran.stderr);
        };
        // A page's plans may use what its settings define.
        let settings = blocks(&page, "toml");
        for example in settings.iter().rev() {
            project.write("dagboard.toml", example);
            passes(&["agents"]);
        }
        for example in blocks(&page, "yaml") {
            project.write("example.yaml", example);
            passes(&[if example.contains("\nsteps:") { "replay" } else { "check" }, "example.yaml"]);
            checked += 1;
        }
    }
    assert!(checked >= 8, "only {checked} examples were found");
}

#[test]
fn every_link_leads_to_a_file() {
    for (path, page) in pages() {
        for target in page
            .split("](")
            .skip(1)
            .filter_map(|rest| rest.split([')', '#']).next())
            .filter(|target| !target.contains("://"))
        {
            assert!(path.parent().unwrap().join(target).exists(), "{} links to {target}", path.display());
        }
    }
}
