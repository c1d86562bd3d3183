//! Worktrees and merges, beside the bare git commands that do the least of it.

use crate::dispatch::quietly;
use crate::support::{Project, Ran, USERS_SETTINGS};
use crate::{percentile, row, side_by_side, timed};
use serde_json::{Value, json};
use std::time::Duration;

const FILES: usize = 1000;
const TASKS: usize = 10;
const UNMERGED: usize = 100;
const ROUNDS: usize = 7;

fn sh(project: &Project, script: &str) -> Duration {
    timed(|| drop(Ran::of(&mut project.program("sh", &["-ec", script])).exits(0)))
}

fn repository(tasks: usize) -> Project {
    let project = Project::new();
    for number in 0..FILES {
        project.write(&format!("src/{}/{number}.txt", number % 40), format!("line {number}\n").repeat(200));
    }
    let task = |at| json!({"id": format!("t{at}"), "workspace": "worktree", "run": format!("echo {at} > t{at}.txt")});
    project.write("plan.json", json!({"tasks": (0..tasks).map(task).collect::<Vec<Value>>()}).to_string());
    sh(&project, "git config --global user.name Bench; git config --global user.email bench@example.com");
    sh(&project, "git init -q -b main; git add -A; git commit -qm Start");
    project
}

pub fn beside_bare_git() {
    let each = |script: &str| format!("for n in $(seq 0 {}); do {script}; done", TASKS - 1);
    let work =
        "git worktree add -q -b t$n ~/t$n; echo $n > ~/t$n/t$n.txt; git -C ~/t$n add -A; git -C ~/t$n commit -qm t$n";
    let round = |_| {
        let (board, bare) = (repository(TASKS), repository(TASKS));
        let worked = [quietly(&board, &["run", "plan.json", "--headless", "-j", "1"]), sh(&bare, &each(work))];
        let merged =
            [quietly(&board, &["merge", "--mission", "plan"]), sh(&bare, &each("git merge -q --no-ff --no-edit t$n"))];
        [worked, merged]
    };
    let rounds: Vec<[[Duration; 2]; 2]> = (0..ROUNDS).map(round).collect();
    let medians =
        |step: usize| [0, 1].map(|side| percentile(rounds.iter().map(|round| round[step][side]).collect(), 50)).into();
    row("10 worktree tasks at `-j 1`", medians(0), "for `git worktree add`, `add -A` and `commit`");
    row("merging them, with no checks", medians(1), "for `git merge --no-ff`");
    cancel();
}

fn cancel() {
    let (busy, quiet) = (repository(UNMERGED), repository(1));
    quietly(&busy, &["run", "plan.json", "--headless"]);
    let _hosts = [busy.serve(&[]), quiet.serve(&[])];
    let cancel = |project: &Project, before: &str| {
        let id = project.ok(&["add", "--", "sleep", "600"]).stdout.trim().to_owned();
        project.until_status(&id, "running");
        sh(project, before);
        // A read of the board makes the host look at git.
        let mut reader = project.spawn(&["show", &id]);
        let time = quietly(project, &["cancel", &id]);
        reader.exit_code();
        time
    };
    let commit = "echo more >> src/0/0.txt; git commit -qam More";
    let times = side_by_side(41, || cancel(&busy, commit), || cancel(&quiet, "true"));
    row("`cancel`, with 100 unmerged tasks, just after a commit on main", times, "on a quiet board");
}

/// What the sandbox adds to each of many short attempts, with keys in the home folder to be hidden.
pub fn sandbox() {
    for (place, count) in [("shared", 200), ("worktree", 40)] {
        let run = |is_enabled: bool| {
            let project = Project::new();
            let task = |at| json!({"id": format!("t{at}"), "workspace": place, "agent": "quick", "goal": "Go"});
            project.write("plan.json", json!({"tasks": (0..count).map(task).collect::<Vec<Value>>()}).to_string());
            project.write(USERS_SETTINGS, format!("sandbox.enabled = {is_enabled}\nagents.quick.command = ['true']"));
            sh(&project, "mkdir ~/.ssh ~/.aws ~/.config/gh; for n in $(seq 50); do mkdir ~/$n ~/.config/$n; done");
            sh(&project, "git init -q; git add -A; git -c user.name=B -c user.email=b@example.com commit -qm Start");
            quietly(&project, &["run", "plan.json", "--headless", "-j", "1"]) / count
        };
        row(
            &format!("a confined attempt with `workspace: {place}`"),
            side_by_side(ROUNDS, || run(true), || run(false)),
            "with the sandbox off",
        );
    }
}
