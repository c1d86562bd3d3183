//! What the checks said of variants of a task's change, and of that change together with others.

use crate::board::TaskIx;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Proof {
    /// The tip of the change that it is for.
    pub head: String,
    /// The new code, with the test files that it changes as they were.
    pub old_tests: Option<Trial>,
    pub changed_tests: Vec<String>,
    /// A checksum of what it does to those.
    pub test_edits: u32,
    /// A person has accepted that the old tests do not pass.
    pub is_accepted: bool,
    /// The old code, with the test files that it adds or changes.
    pub new_tests: Option<Trial>,
    pub new_test_files: usize,
    /// The source files in which it changes tests, which no variant separates from the code.
    pub mixed: Vec<String>,
    pub hunks: Option<Hunks>,
    /// Why nothing could be shown.
    pub fault: Option<String>,
}

/// How the checks ended on one set of files.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Trial {
    Passed,
    Failed { check: String, output: String },
    TimedOut { check: String },
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Hunks {
    pub total: usize,
    /// Those whose checks ran to an end.
    pub tried: usize,
    pub unnoticed: Vec<Spot>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Spot {
    pub path: String,
    pub line: u32,
}

/// How far the hunks of a change have been tried, while a person wants that.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Probing {
    pub done: usize,
    /// 0 until it has begun.
    pub total: usize,
}

/// How a task's change fared with the other unmerged work for its target.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Rehearsal {
    /// The tip of that change, or `None` for work that was under way.
    pub head: Option<String>,
    /// It is among those that merged together, and how their checks ended.
    pub together: Option<Together>,
    pub clashes: Vec<Clash>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Together {
    Passed,
    /// They have no checks, or one that tells nothing, as it fails on the target too.
    Unchecked,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Clash {
    /// One alone clashes with its target.
    pub tasks: Vec<TaskIx>,
    pub cause: ClashCause,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum ClashCause {
    Conflict { files: Vec<String> },
    Check { command: String, output: String },
}

impl Proof {
    /// A timeout has not shown that they pass.
    pub fn needs_a_person(&self) -> bool {
        !self.is_accepted && self.old_tests.as_ref().is_some_and(|trial| *trial != Trial::Passed)
    }
}
