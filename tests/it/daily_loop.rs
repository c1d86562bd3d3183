//! A person's day on the screen, in a real pty and with real git.

use crate::support::{Project, Screen, sample, until};
use crate::worktrees::{sh, with_identity};

const SMALL: (u16, u16) = (80, 24);

#[test]
fn the_demo_leads_from_an_idea_to_merged_code() {
    let project = Project::new();
    let mut screen = Screen::open(&project, &["demo"], SMALL, &[]);
    // Each step waits for the tour's own words, and the filter keeps the demo's other tasks out of the way.
    let steps = [
        ("press n", "nGreet by name\r"),
        ("Tour 2/7", "/agent:scripted\r!"),
        ("Assumed: Hello", "A"),
        ("Tour 3/7", "!"),
        ("a grant", "a"),
        ("Tour 4/7", "1"),
        ("Wait for your", "tBe kind\r"),
        ("Tour 5/7", "!\r"),
        ("test file fails without this change", "]jjjtWhere is the word from?\ru\r"),
        ("Select yours and press b", "!b"),
        ("Tour 7/7", "!My"),
    ];
    for (shown, keys) in steps {
        screen.until_shows(shown);
        screen.press(keys);
    }
    screen.until_shows("your idea is on main");
    let folders = std::fs::read_dir(project.root.parent().unwrap()).unwrap().map(|entry| entry.unwrap().path());
    let folder = folders.into_iter().find(|path| path.join("greet.sh").exists()).unwrap();
    assert_eq!(sh(&project, &format!("cd '{}'; sh greet.sh", folder.display())), "Howdy, stranger!");
    screen.press("qs");
    assert_eq!(screen.exit_code(), 0);
}

#[test]
fn a_note_outlasts_the_screen_and_the_second_review_shows_only_what_is_new() {
    let project = with_identity(
        r#"- {id: a, review: true, run: 'if [ "$DAGBOARD_ANSWER" ]; then git merge -q main; echo second > later; echo "$DAGBOARD_ANSWER"; else echo first >> file; fi'}"#,
    );
    let mut screen = Screen::open(&project, &["run", "plan.yaml"], SMALL, &[]);
    screen.until_shows("1 needs you");
    screen.press("!\r");
    screen.until_shows("merges cleanly into main");
    screen.press("GtNot $(this)\rq");
    assert_eq!(screen.exit_code(), 0);
    sh(&project, "echo theirs > other; git add other; git commit -qm Other");

    let mut screen = Screen::open(&project, &[], SMALL, &[]);
    screen.until_shows("1 needs you");
    screen.press("!\r");
    screen.until_shows("✎ Not $(this)");
    screen.press("u\r");
    until("it is in review again", || {
        (project.outcomes("a").len() == 2 && project.show("a")["status"] == "blocked").then_some(())
    });
    assert_eq!(project.show("a")["result"], "file:2:\n```\n+first\n```\nNot $(this)");
    screen.until_shows("#2");
    screen.press("!\r");
    screen.until_shows("since your last review · 1 file +1 −0");
    screen.until_shows("+second");
    assert!(!screen.text().contains("✎"));
    std::fs::write(format!("{}/by-hand", project.ok(&["path", "a"]).stdout.trim()), "x").unwrap();
    screen.until_shows("changed since its checks: by-hand");
    screen.press("My");
    until("it is merged", || (project.show("a")["merge"]["state"] == "merged").then_some(()));
    assert_eq!(project.read("file"), "start\nfirst\n");
}

#[test]
fn a_pull_request_from_the_screen_approves_first_and_stays_on_its_card() {
    let project = with_identity("- {id: a, review: true, run: echo x > new}");
    sh(&project, "git init -q --bare ../remote; git remote add origin ../remote; git push -q origin main");
    project.write("dagboard.toml", "[merge]\npr = ['echo', 'https://example.invalid/requests/7']");
    let mut screen = Screen::open(&project, &["run", "plan.yaml"], SMALL, &[]);
    screen.until_shows("1 needs you");
    screen.press("Mp");
    screen.until_shows("#7 open");
    screen.press("y");
    screen.until_shows("copied https://example.invalid/requests/7");
    assert!(sh(&project, "git -C ../remote branch").contains("dagboard/plan/a"));
}

#[test]
fn ctrl_z_gives_the_terminal_and_the_board_back_until_fg() {
    let project = Project::with_plan("tasks: [{id: gate, ask: Go}]");
    project.ok(&["submit", "plan.yaml"]);
    let mut screen = Screen::of(&project.program("bash", &["--norc", "-i"]), SMALL);
    screen.press("dagboard\r");
    screen.until_shows("BLOCKED 1");
    screen.press("\x1a");
    screen.until_shows("Stopped");
    screen.press("dagboard unblock gate; fg\r");
    screen.until_shows("DONE 1");
    screen.press("q");
    until("the shell is back", || (!screen.text().contains("DONE 1")).then_some(()));
}

#[test]
fn inside_tmux_a_copy_is_handed_to_it() {
    let project = Project::with_plan("tasks: [{id: gate, ask: Go}]");
    project.write("bin/tmux", "#!/bin/sh\necho \"$* $(cat)\" > copying; mv copying copied\n");
    let path = format!("{}:/usr/bin:/bin", project.path("bin").display());
    let mut screen = Screen::open(&project, &["run", "plan.yaml"], SMALL, &[("TMUX", "1"), ("PATH", &path)]);
    screen.until_shows("BLOCKED 1");
    screen.press("y");
    assert_eq!(
        until("tmux has the text", || std::fs::read_to_string(project.path("copied")).ok()),
        "load-buffer -w - plan/gate\n"
    );
}

#[test]
#[ignore = "needs the sample data"]
fn sample_workflows_fit_the_screen_as_rails() {
    for (name, size, is_folded) in [("sarek", "120x36", false), ("rnaseq", "200x55", true), ("montage", "200x55", true)]
    {
        let plan = sample(&format!("workflows/{name}.json"));
        let project = Project::new();
        project.write("fixture.json", serde_json::json!({"plan": plan, "steps": [{"keys": "2"}]}).to_string());
        let screen = project.ok(&["replay", "fixture.json", "--size", size]).stdout;
        assert!(
            screen.contains("critical path") && !screen.contains("more ") && screen.contains('×') == is_folded,
            "{screen}"
        );
    }
}

#[test]
fn the_graph_prints_as_rails_without_implied_edges() {
    let project = Project::with_plan(
        "{defaults: {run: x}, tasks: [{id: a}, {id: b, parents: a}, {id: c, parents: a}, {id: d, parents: [a, b, c]}]}",
    );
    project.ok(&["submit", "plan.yaml"]);
    assert_eq!(project.ok(&["graph", "--format", "text", "--rails"]).stdout, "◇     a\n├─○   b\n○ │   c\n╰─┴○  d\n");
}
