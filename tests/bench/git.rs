//! Worktrees and merges, beside the bare git commands that do the least of it.

use crate::dispatch::quietly;
use crate::support::{Project, Ran};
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
