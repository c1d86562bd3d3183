//! The command line as a whole: its help, its manual and its manners.

use crate::support::{Project, Ran};
use std::path::Path;

const GENERATED: &str = "<!-- Generated from --help. To update: DAGBOARD_UPDATE=1 cargo test --test it commands -->\n";

/// The help of `verb` and of every command under it, each with its name.
fn helps(project: &Project, verb: &[&str]) -> Vec<(String, String)> {
    let help = project.ok(&[verb, &["--help"]].concat()).stdout;
    let lists_commands = |section: &&str| {
        let heading = section.lines().next().unwrap_or("");
        heading.ends_with(':') && !["Options", "Arguments", "Example"].iter().any(|other| heading.starts_with(other))
    };
    let listed = help.split("\n\n").filter(lists_commands).flat_map(|section| section.lines().skip(1));
    let names: Vec<&str> = listed
        .filter(|line| !line.starts_with("   "))
        .filter_map(|line| line.split_whitespace().next())
        .filter(|name| *name != "help")
        .collect();
    let below = names.into_iter().flat_map(|name| helps(project, &[verb, &[name]].concat()));
    [([&["dagboard"], verb].concat().join(" "), help.clone())].into_iter().chain(below).collect()
}

#[test]
fn every_help_has_an_example_and_the_reference_is_current() {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("docs/commands.md");
    let shipped = std::fs::read_to_string(&path).unwrap();
    let mut page = shipped.split(GENERATED).next().unwrap().to_owned() + GENERATED;
    for (name, help) in helps(&Project::new(), &[]) {
        assert!(help.contains("\nExample"), "{name} has no example");
        let is_common = |line: &&str| name != "dagboard" && (line.contains("-C <DIR>") || line.contains("--help"));
        let lines: Vec<&str> = help.lines().filter(|line| !is_common(line)).map(str::trim_end).collect();
        page += &format!("\n### {name}\n\n```text\n{}\n```\n", lines.join("\n").replace("Options:\n\n", ""));
    }
    if std::env::var_os("DAGBOARD_UPDATE").is_some() {
        return std::fs::write(path, page).unwrap();
    }
    assert!(page == shipped, "docs/commands.md is out of date: {GENERATED}");
}

#[test]
fn completions_and_the_man_page_cover_the_verbs() {
    let project = Project::new();
    project.write("completions", project.ok(&["completions", "bash"]).prints("unblock").stdout);
    Ran::of(&mut project.program("bash", &["-n", "completions"])).exits(0);
    project.ok(&["completions", "zsh"]).prints("#compdef dagboard");
    project.ok(&["man"]).prints(".TH dagboard 1").prints(".SS \"dagboard mission budget\"");
}

#[test]
fn output_piped_to_head_ends_quietly() {
    let tasks: Vec<String> = (0..3000).map(|n| format!("{{id: t{n}, run: 'true'}}")).collect();
    let project = Project::with_plan(&format!("tasks: [{}]", tasks.join(", ")));
    project.ok(&["submit", "plan.yaml"]);
    for verb in ["list", "list --json", "events", "events -f", "export", "graph --format dot", "completions bash"] {
        let ran =
            Ran::of(&mut project.program("bash", &["-o", "pipefail", "-c", &format!("dagboard {verb} | head -n 1")]))
                .exits(0);
        assert_eq!((ran.stdout.lines().count(), ran.stderr.as_str()), (1, ""), "{verb}");
    }
}

#[test]
fn the_board_without_a_terminal_says_what_to_use_instead() {
    Project::new().run(&[]).exits(2).complains("dagboard list");
}
