//! A whole day on the screen, with a real agent program and real git.

use super::bench::{Bench, Program};
use super::model::Step::{self, Await, Board, Escalate, Shell};
use crate::support::{Screen, until};
use crate::worktrees::sh;
use serde_json::json;

tests! {
    claude: Claude [];
    _ [a_backlog_is_steered_reviewed_merged_and_ticked];
}

const SETTINGS: &str = "jobs = 6
defaults_for = 'goals'
defaults = {agent = 'worker', workspace = 'worktree', verify = ['test -s notes'], review = true}
agents.worker = {kind = 'claude', tools = ['read', 'edit', 'shell']}
agents.careful = {kind = 'claude'}";

const ITEMS: [&str; 6] = ["apple", "birch", "cedar", "elder", "hazel", "maple"];

fn complete() -> Step {
    Board("task_complete", json!({"result": "Planted."}))
}

/// Each step waits for a text, and then presses keys.
fn go_through(screen: &mut Screen, steps: &[(&str, &str)]) {
    for (shown, keys) in steps {
        screen.until_shows(shown);
        println!("{}\n", screen.text());
        screen.press(keys);
    }
}

/// Narrows the board to one task.
fn select(screen: &mut Screen, id: &str) {
    screen.press(&format!("1/\x15{id}\r"));
}

fn a_backlog_is_steered_reviewed_merged_and_ticked(bench: &Bench) {
    let Bench { project, model, .. } = bench;
    project.write("dagboard.toml", SETTINGS);
    project.write("TODO.md", ITEMS.map(|item| format!("- [ ] {item}\n")).concat());
    sh(project, "git init -qb main; git config user.name Test; git config user.email test@localhost");
    sh(project, "echo Trees > notes; git add .; git commit -qm Start");
    let work = [
        Shell("echo apple >> notes"),
        Shell("echo birch >> notes"),
        Escalate("touch cedar"),
        Shell("touch elder"),
        Shell("touch hazel"),
        Shell("echo sugar > maple"),
    ];
    for (item, step) in ITEMS.into_iter().zip(work) {
        model.script(item, 1, [Await(project.path(".git/go")), step, complete()]);
    }
    model.script("apple", 2, [Shell("echo ripe >> notes"), complete()]);
    model.script("birch", 2, [Shell("sed -i '/^[<=>]/d' notes"), complete()]);
    model.script("maple", 2, [Shell("echo silver > maple"), complete()]);
    let run = |args: &[&str]| crate::support::Ran::of(&mut bench.command(args)).exits(0);
    run(&["import", "TODO.md"]);
    run(&["edit", "cedar", "--set", "agent=careful"]);
    run(&["add", "--mission", "TODO", "--id", "kind", "--ask", "Which maple?"]);
    run(&["edit", "maple", "--set", "parents=kind"]);
    run(&["unblock", "kind", "--context", "Sugar"]);
    let until_merge =
        |id: &str, state: &str| until(state, || (project.show(id)["merge"]["state"] == state).then_some(()));
    let until_review = |id: &str, attempts: usize| {
        until("its review", || {
            (project.outcomes(id).len() == attempts && project.show(id)["status"] == "blocked").then_some(())
        })
    };

    let mut screen = Screen::of(&bench.command(&[]), (80, 24));
    go_through(&mut screen, &[("READY 6", "p"), ("6 running", "")]);
    select(&mut screen, "elder");
    screen.press("tPlant it by the pond\r");
    until("it is told", || project.show("elder")["messages"].get(0).map(drop));
    project.write(".git/go", "");
    crate::steering::until_request(project, "cedar");
    select(&mut screen, "cedar");
    go_through(&mut screen, &[("touch cedar", "ay")]);
    ITEMS.into_iter().for_each(|item| until_review(item, 1));
    assert!(model.requests("elder", 1).last().unwrap().to_string().contains("by the pond"));

    select(&mut screen, "apple");
    go_through(&mut screen, &[("awaits your review", "\r"), ("+apple", "GtSay when it is ripe\ru\r")]);
    until_review("apple", 2);
    assert!(model.requests("apple", 2)[0].to_string().contains("Say when it is ripe"));
    select(&mut screen, "apple");
    go_through(&mut screen, &[("blocked · worker · #2", "My")]);
    until_merge("apple", "merged");

    select(&mut screen, "birch");
    go_through(&mut screen, &[("awaits your review", "My"), ("not merged: it conflicts", "r")]);
    until_review("birch", 2);
    select(&mut screen, "birch");
    go_through(&mut screen, &[("blocked · worker · #2", "My")]);
    until_merge("birch", "merged");
    screen.press("q");
    assert_eq!(screen.exit_code(), 0);

    let mut screen = Screen::of(&bench.command(&[]), (80, 24));
    go_through(&mut screen, &[("4 need you", "6"), ("Needs you", "")]);
    select(&mut screen, "kind");
    screen.press("USilver");
    go_through(&mut screen, &[("1 task to run again", "\r")]);
    until_review("maple", 2);
    assert!(model.requests("maple", 2)[0].to_string().contains("Silver"));
    run(&["sync"]);
    assert_eq!(project.read("notes"), "Trees\napple\nripe\nbirch\n");
    assert!(project.read("TODO.md").starts_with("- [x] apple\n- [x] birch\n- [ ] cedar\n"));
}
