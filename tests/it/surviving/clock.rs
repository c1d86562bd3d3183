//! Jumps of the clock. To a program, a laptop's sleep is one too: the time of day moves on, and the steady clock does not.
//! libfaketime shows them to the board's processes alone.

use crate::running::{HELD, events, planned};
use crate::support::{Background, Project, Ran, is_alive, until};
use serde_json::{Value, json};
use std::path::PathBuf;
use std::process::Command;

struct Faked {
    project: Project,
    library: PathBuf,
}

impl Faked {
    /// The task `a` has an hour by every measure, and so has its mission.
    fn new() -> Faked {
        let task = |id| json!({"id": id, "run": HELD, "timeout": "1h", "budget": {"time": "1h"}});
        Faked::of(Project::with_plan(&json!({"budget": {"time": "1h"}, "tasks": [task("a"), task("b")]}).to_string()))
    }

    fn of(project: Project) -> Faked {
        let library =
            PathBuf::from(format!("/usr/lib/{}-linux-gnu/faketime/libfaketimeMT.so.1", std::env::consts::ARCH));
        assert!(library.exists(), "libfaketime is not installed");
        let faked = Faked { project, library };
        faked.set_clock("+0");
        faked
    }

    fn set_clock(&self, offset: &str) {
        self.project.write("offset.new", offset);
        std::fs::rename(self.project.path("offset.new"), self.project.path("offset")).unwrap();
    }

    fn command(&self, args: &[&str]) -> Command {
        let mut command = self.project.command(args);
        command.env("LD_PRELOAD", &self.library).env("FAKETIME_TIMESTAMP_FILE", self.project.path("offset"));
        command.envs(["FAKETIME_NO_CACHE", "FAKETIME_DONT_FAKE_MONOTONIC", "NO_FAKE_STAT"].map(|name| (name, "1")));
        command
    }

    fn run_plan(&self) -> Background {
        Background::of(&mut self.command(&["run", "plan.yaml", "-j", "2"]))
    }

    fn show(&self, id: &str) -> Value {
        Ran::of(&mut self.command(&["show", id, "--json"])).exits(0).json()
    }

    fn finish(&self, id: &str) {
        let worker = self.project.until_pid(&format!("{id}.pid"));
        self.project.write(&format!("{id}.go"), "");
        until("the worker is gone", || (!is_alive(worker)).then_some(()));
    }

    /// The subject of each jump that was recorded.
    fn jumps(&self) -> Vec<Value> {
        let events = events(&self.project, &[]).into_iter();
        events.filter(|event| event["type"] == "clock_jumped").map(|event| event["task"].clone()).collect()
    }

    #[track_caller]
    fn assert_nothing_was_spent(&self) {
        for id in ["a", "b"] {
            assert_eq!(self.project.outcomes(id), ["done"]);
        }
        let kinds: Vec<Value> = events(&self.project, &[]).iter().map(|event| event["type"].clone()).collect();
        assert!(!kinds.contains(&json!("budget_warning")) && !kinds.contains(&json!("budget_spent")), "{kinds:?}");
    }
}

#[test]
#[ignore = "needs libfaketime"]
fn a_jump_under_a_host_spends_no_budget_and_fires_no_timeout() {
    let faked = Faked::new();
    let mut run = faked.run_plan();
    for id in ["a.pid", "b.pid"] {
        faked.project.until_pid(id);
    }
    for (offset, words) in [("+9h", "forward by"), ("-3h", "back by")] {
        faked.set_clock(offset);
        run.until_prints(words);
    }
    faked.finish("a");
    faked.finish("b");
    assert_eq!(run.exit_code(), 0, "{}", run.output());
    faked.assert_nothing_was_spent();
    let round = [json!("a"), json!("b"), Value::Null];
    assert_eq!(faked.jumps(), [round.clone(), round].concat());
}

#[test]
#[ignore = "needs libfaketime"]
fn a_jump_with_no_host_spends_no_budget_whether_the_attempt_has_ended_or_not() {
    let faked = Faked::new();
    let run = faked.run_plan();
    for id in ["a.pid", "b.pid"] {
        faked.project.until_pid(id);
    }
    drop(run);
    faked.set_clock("+9h");
    faked.finish("a");
    until("a is done", || (faked.show("a")["status"] == "done").then_some(()));
    assert_eq!(faked.show("b")["status"], "running");
    faked.finish("b");
    assert_eq!(faked.run_plan().exit_code(), 0);
    faked.assert_nothing_was_spent();
}

#[test]
#[ignore = "needs libfaketime"]
fn a_clock_that_is_set_back_gives_no_more_time() {
    for has_host in [true, false] {
        let faked = Faked::of(planned(json!([{"id": "a", "run": HELD, "budget": {"time": "4s"}}])));
        let run = faked.run_plan();
        let worker = faked.project.until_pid("a.pid");
        let _run = has_host.then_some(run);
        faked.set_clock("-9h");
        until("the worker is stopped", || (!is_alive(worker)).then_some(()));
        let is_spent = || faked.show("a")["why"].as_str().is_some_and(|why| why.contains("budget is spent"));
        until("the budget is spent", || is_spent().then_some(()));
    }
}
