//! Looking at a board that is somebody else's runs nothing.

use crate::support::{Project, Ran, Screen};
use crate::worktrees::sh;

#[test]
fn a_board_that_came_from_elsewhere_opens_stopped_until_it_is_started() {
    let (theirs, ours) = (Project::new(), Project::new());
    theirs.ok(&["add", "--id", "shipped", "--", "touch", "ran"]);
    theirs.ok(&["add", "--id", "other", "--hold", "--", "true"]);
    ours.write(".dagboard/journal.jsonl", theirs.read(".dagboard/journal.jsonl"));
    ours.write("dagboard.toml", "on_event = 'touch alerted'\nnotify_on = ['task_cancelled']");
    ours.ok(&["list"]);
    ours.ok(&["cancel", "other"]);
    let mut screen = Screen::open(&ours, &[], (80, 24), &[]);
    screen.until_shows("Stopped: nothing starts until you press S. Next: shipped (touch ran)");
    assert_eq!(ours.show("shipped")["status"], "ready");
    assert!(!ours.path("ran").exists() && !ours.path("alerted").exists());
    screen.press("S");
    ours.until_status("shipped", "done");
    screen.press("q");
    assert_eq!(screen.exit_code(), 0);

    ours.ok(&["add", "--id", "later", "--", "true"]);
    let _screen = Screen::open(&ours, &[], (80, 24), &[]);
    ours.until_status("later", "done");
}

#[test]
#[ignore = "needs root"]
fn another_users_settings_and_board_are_refused_unless_git_trusts_the_project() {
    for planted in ["dagboard.toml", ".dagboard"] {
        let project = Project::with_plan("tasks: [{id: a, run: touch ran}]");
        sh(&project, &format!("touch dagboard.toml; mkdir .dagboard; chown 54321 {planted}"));
        project.run(&["run", "plan.yaml"]).exits(1).complains("belongs to another user").complains("safe.directory");
        assert!(!project.path("ran").exists());
        sh(&project, "git config --global --add safe.directory $PWD");
        project.ok(&["run", "plan.yaml"]);
    }
}

#[test]
fn the_search_for_a_board_stops_at_the_top_of_a_repository() {
    let project = Project::new();
    project.ok(&["add", "--id", "outer", "--", "true"]);
    sh(&project, "mkdir -p plain shop/src; git init -q shop");
    let list_in = |folder: &str| {
        Ran::of(project.program("dagboard", &["list", "--json"]).current_dir(project.path(folder))).exits(0).stdout
    };
    assert_eq!(["plain", "shop", "shop/src"].map(|folder| list_in(folder).contains("outer")), [true, false, false]);
}
