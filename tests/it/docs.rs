//! The examples and links in the README and docs/ are checked.

use crate::support::{Project, Ran, Screen, until};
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
fn every_link_leads_to_a_file_and_its_heading() {
    let anchor = |heading: &str| {
        let words = heading.trim_start_matches('#').trim().to_lowercase().replace(' ', "-");
        words.replace(|letter: char| !letter.is_alphanumeric() && !"-_".contains(letter), "")
    };
    for (path, page) in pages() {
        let links = page.split("](").skip(1).filter_map(|rest| rest.split(')').next());
        for link in links.filter(|link| !link.contains("://")) {
            let (file, heading) = link.split_once('#').unwrap_or((link, ""));
            let target = if file.is_empty() { path.clone() } else { path.with_file_name(file) };
            let has_heading = || {
                let page = std::fs::read_to_string(&target).unwrap();
                page.lines().any(|line| line.starts_with('#') && anchor(line) == heading)
            };
            assert!(target.exists() && (heading.is_empty() || has_heading()), "{} links to {link}", path.display());
        }
    }
}

/// Types the tutorial into one shell, with the board open beside it, and compares what each command prints.
#[test]
fn the_tutorial_leads_to_a_merged_change() {
    let page = std::fs::read_to_string(Path::new(env!("CARGO_MANIFEST_DIR")).join("docs/tutorial.md")).unwrap();
    let project = Project::new();
    let shell = |script: &str| Ran::of(&mut project.program("sh", &["-ec", script]));
    shell("git config --global user.name tester; git config --global user.email tester@localhost").exits(0);

    // `.ci/install-check` runs the first block.
    let [install, preparation @ .., open] = &blocks(&page, "sh")[..] else { panic!("the tutorial has no steps") };
    assert_eq!([*install, *open], ["cargo install --locked --path .", "dagboard"]);
    shell(&preparation.join("\n")).exits(0);
    let mut screen = Screen::of(&project.program("sh", &["-c", "cd greeter; exec dagboard"]), (80, 24));
    screen.until_shows("Board");

    let session = format!("\n{}", blocks(&page, "console").join("\n"));
    for exchange in session.split("\n$ ").skip(1) {
        let (command, shown) = exchange.split_once('\n').unwrap_or((exchange, ""));
        // The screen becomes the host a moment after the first task has made the board.
        let ran = until("the screen hosts", || {
            Some(shell(&format!("cd greeter; {command} 2>&1"))).filter(|ran| !ran.stdout.contains("waits for a host"))
        });
        let waits_for_a_person = command.starts_with("dagboard wait");
        let ran = ran.exits(if waits_for_a_person { 3 } else { 0 });
        for line in shown.lines() {
            let is_it =
                |printed: &str| line.strip_suffix('…').map_or(printed == line, |start| printed.starts_with(start));
            assert!(ran.stdout.lines().any(is_it), "`{command}` did not print `{line}`, but:\n{}", ran.stdout);
        }
    }
    assert_eq!(project.read("greeter/greet.sh"), "echo \"Howdy, ${1:-stranger}!\"\n");
    screen.until_shows("merged");
    screen.press("q");
    assert_eq!(screen.exit_code(), 0);
}
