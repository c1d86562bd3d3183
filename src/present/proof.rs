//! Proof and clashes, in words and as JSON. The words never claim more than was run.

use crate::base::text::{counted, gist, listed};
use crate::board::merging::proof::{Clash, ClashCause, Proof, Spot, Together, Trial};
use crate::board::{Board, Status, Task, TaskIx};
use serde::{Deserialize, Serialize};
use std::collections::BTreeSet;

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum OldTests {
    Pass,
    Fail,
    TimedOut,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum NewTests {
    FailWithoutChange,
    PassWithoutChange,
    TimedOut,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ProofView {
    old_tests: Option<OldTests>,
    new_tests: Option<NewTests>,
    unnoticed: Option<Vec<Spot>>,
    changed_tests: Vec<String>,
    /// The source files whose tests could not be told from their code.
    not_told_apart: Vec<String>,
    pub lines: Vec<String>,
    /// What the checks printed where they failed.
    pub output: Option<String>,
}

impl From<&Proof> for ProofView {
    fn from(proof: &Proof) -> ProofView {
        ProofView {
            old_tests: proof.old_tests.as_ref().map(|trial| match trial {
                Trial::Passed => OldTests::Pass,
                Trial::Failed { .. } => OldTests::Fail,
                Trial::TimedOut { .. } => OldTests::TimedOut,
            }),
            new_tests: proof.new_tests.as_ref().map(|trial| match trial {
                Trial::Passed => NewTests::PassWithoutChange,
                Trial::Failed { .. } => NewTests::FailWithoutChange,
                Trial::TimedOut { .. } => NewTests::TimedOut,
            }),
            unnoticed: proof.hunks.as_ref().map(|hunks| hunks.unnoticed.clone()),
            changed_tests: proof.changed_tests.clone(),
            not_told_apart: proof.mixed.clone(),
            lines: proof_lines(proof).into_iter().map(|(_, line)| line).collect(),
            output: proof_output(proof),
        }
    }
}

/// Each with the status whose sign says how good that is.
pub fn proof_lines(proof: &Proof) -> Vec<(Status, String)> {
    let changed = listed(&proof.changed_tests, 5);
    let old = proof.old_tests.as_ref().map(|trial| match trial {
        Trial::Passed => (Status::Done, "the old tests pass unchanged".to_owned()),
        Trial::Failed { .. } if proof.is_accepted => {
            (Status::Blocked, format!("the old tests fail, and its changes to {changed} were approved"))
        }
        Trial::Failed { .. } => (Status::Failed, format!("the old tests fail: this work changes {changed}")),
        Trial::TimedOut { .. } => (Status::Failed, format!("the old tests timed out: this work changes {changed}")),
    });
    let (files, is_one) = (counted(proof.new_test_files, "new or changed test file"), proof.new_test_files == 1);
    let new = proof.new_tests.as_ref().map(|trial| match trial {
        Trial::Passed => {
            (Status::Blocked, format!("{files} {} without this change", if is_one { "passes" } else { "pass" }))
        }
        Trial::Failed { .. } if is_one => (Status::Done, format!("{files} fails without this change")),
        Trial::Failed { .. } => (Status::Done, format!("{files} fail, taken together, without this change")),
        Trial::TimedOut { .. } => (Status::Blocked, format!("{files} timed out without this change")),
    });
    let hunks = proof.hunks.as_ref().map(|hunks| {
        let (tried, untried) = (counted(hunks.tried, "hunk"), hunks.total - hunks.tried);
        let rest = if untried > 0 { format!(", and {untried} more are not known") } else { String::new() };
        match hunks.unnoticed.len() {
            _ if hunks.total == 0 => (Status::Todo, "it has no hunk of code to take out".to_owned()),
            0 if untried == 0 => (Status::Done, format!("a check notices each of {tried}")),
            count => (Status::Blocked, format!("no check notices {count} of {tried}{rest}")),
        }
    });
    let mixed = (!proof.mixed.is_empty()).then(|| {
        (Status::Blocked, format!("the tests inside {} could not be told from its code", listed(&proof.mixed, 3)))
    });
    let fault = proof.fault.as_ref().map(|fault| (Status::Blocked, format!("no proof: {}", gist(fault, 200))));
    [old, new, hunks, mixed, fault].into_iter().flatten().collect()
}

/// A failure may only mean that the variant does not build, which its output shows.
pub fn proof_output(proof: &Proof) -> Option<String> {
    let variants = [("With the old tests", &proof.old_tests), ("With the old code", &proof.new_tests)];
    let failures = variants.into_iter().filter_map(|(variant, trial)| match trial {
        Some(Trial::Failed { check, output }) => Some(format!("{variant}, `{check}` failed: {output}")),
        _ => None,
    });
    Some(Vec::from_iter(failures.chain(proof.fault.clone())).join("\n\n")).filter(|output| !output.is_empty())
}

pub fn lines_of(task: &Task) -> Vec<String> {
    task.proof().into_iter().flat_map(proof_lines).map(|(_, line)| line).collect()
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum ClashKind {
    Conflict,
    Check,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ClashView {
    tasks: Vec<String>,
    kind: ClashKind,
    files: Vec<String>,
    check: Option<String>,
    pub output: Option<String>,
}

impl ClashView {
    pub fn of(board: &Board, clash: &Clash) -> ClashView {
        let tasks = clash.tasks.iter().map(|&ix| board.name(ix)).collect();
        match clash.cause.clone() {
            ClashCause::Conflict { files } => {
                ClashView { tasks, kind: ClashKind::Conflict, files, check: None, output: None }
            }
            ClashCause::Check { command, output } => ClashView {
                tasks,
                kind: ClashKind::Check,
                files: Vec::new(),
                check: Some(command),
                output: Some(output),
            },
        }
    }

    /// `api and client clash in src/api.rs`
    pub fn sentence(&self) -> String {
        let verb = if self.tasks.len() == 1 { "clashes with its target" } else { "clash" };
        format!("{} {verb} {}", listed(&self.tasks, 5), self.cause())
    }

    fn cause(&self) -> String {
        self.check
            .as_ref()
            .map_or_else(|| format!("in {}", listed(&self.files, 3)), |it| format!("on `{}`", gist(it, 60)))
    }
}

/// `clashes with client in src/api.rs`, for each.
pub fn clash_lines(board: &Board, ix: TaskIx) -> Vec<String> {
    let line = |clash: &Clash| {
        let others = listed(clash.tasks.iter().filter(|&&other| other != ix).map(|&other| board.name(other)), 3);
        let target = || board[ix].checkout.as_ref().map(|checkout| checkout.target_or_head()).unwrap_or_default();
        format!(
            "clashes with {} {}",
            if others.is_empty() { target() } else { others },
            ClashView::of(board, clash).cause()
        )
    };
    board.clashes(ix).map(line).collect()
}

/// All the unmerged work, as it was last tried together.
#[derive(Default)]
pub struct Tomorrow {
    pub together: Option<String>,
    pub clashes: Option<String>,
}

impl Tomorrow {
    pub fn of(board: &Board) -> Tomorrow {
        let tasks = Vec::from_iter(board.finished_changes().chain(board.with_status(Status::Running).iter().copied()));
        let together = Vec::from_iter(tasks.iter().filter_map(|&ix| board[ix].rehearsal()?.together));
        let how = if together.contains(&Together::Unchecked) { "" } else { " and pass" };
        let clashing = BTreeSet::from_iter(tasks.iter().flat_map(|&ix| board.clashes(ix)).map(|clash| &clash.tasks));
        let clashes = match Vec::from_iter(clashing)[..] {
            [] => None,
            [tasks] if tasks.len() == 1 => Some(format!("{} clashes with its target", board.name(tasks[0]))),
            [tasks] => Some(format!("{} clash", listed(tasks.iter().map(|&ix| board.name(ix)), 3))),
            ref several => Some(format!("{} clashes", several.len())),
        };
        Tomorrow {
            together: (together.len() > 1).then(|| format!("{} changes merge together{how}", together.len())),
            clashes,
        }
    }

    /// `7 changes merge together and pass; api and client clash`
    pub fn line(&self) -> Option<String> {
        Some(Vec::from_iter(self.together.iter().chain(&self.clashes).cloned()).join("; "))
            .filter(|line| !line.is_empty())
    }
}
