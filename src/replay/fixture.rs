//! The shape of a fixture file.

use super::Size;
use crate::base::units::{Cost, Millis};
use crate::board::Status;
use crate::board::logins::Percent;
use crate::board::mission::MissionStatus;
use crate::document::{At, Count, FromNode, Node, Problems, Written, record, word};
use crate::plan::file::{BudgetEntry, PlanFile, TaskEntry};
use crate::present::merge::MergeStatus;
use crate::settings::file::SettingsFile;
use serde::Serialize;
use serde_json::Value;
use std::collections::BTreeMap;

record! {
    pub struct Fixture {
        plan: At<PlanSource>,
        /// The tasks that start as done, cancelled or blocked, as those of a backlog can.
        imported: BTreeMap<String, At<Status>>,
        settings: SettingsFile,
        size: Written<Size>,
        workers: BTreeMap<String, At<Vec<Script>>>,
        outages: Vec<At<ScriptedOutage>>,
        steps: Vec<At<Step>>,
    }
}

#[derive(Clone, Debug, Serialize, schemars::JsonSchema)]
#[serde(untagged)]
pub enum PlanSource {
    Path(String),
    Inline(Box<PlanFile>),
}

impl FromNode for PlanSource {
    fn from_node(node: &Node, problems: &mut Problems) -> Option<Self> {
        match node.text() {
            Some(path) => Some(PlanSource::Path(path.to_owned())),
            None => PlanFile::from_node(node, problems).map(|file| PlanSource::Inline(Box::new(file))),
        }
    }
}

record! {
    /// One attempt. What it does to the board happens as it starts; how it ends, `after` that.
    pub struct Script {
        after: Written<Millis>,
        hang: bool,
        progress: String,
        log: String,
        diff: String,
        /// What changed since the attempt that was last sent back.
        diff_since: String,
        spawn: Vec<TaskEntry>,
        delegate: Vec<TaskEntry>,
        unblock: BTreeMap<String, String>,
        cancel: Vec<String>,
        assume: Vec<ScriptedGuess>,
        tokens: Count,
        cost: Written<Cost>,
        complete: String,
        metadata: Value,
        block: String,
        fail: String,
        options: Vec<String>,
        stdout: String,
        exit: i32,
        error: String,
        fate: ScriptedFate,
        changed: Vec<String>,
        /// The files in which a merge of this attempt's work conflicts.
        merge_conflict: Vec<String>,
        /// The check that such a merge fails.
        merge_fails: String,
        /// What its agent asks as it starts. `after` counts from the decision.
        request: ScriptedRequest,
        /// Its agent's own plan, and which of those steps it is on, from 1.
        plan: Vec<String>,
        step: Count,
        /// It hears no message before its turn ends.
        deaf: bool,
        /// It prints nothing for this long as it starts. At all other times it counts as printing.
        silent: Written<Millis>,
        /// It ends at its agent's usage limit, which resets after this long.
        usage_limit: Written<Millis>,
        /// What it reports as it starts of its login's 5-hour window: how much is used, and after how long that resets.
        quota: Written<Percent>,
        quota_resets: Written<Millis>,
    }
}

record! {
    pub struct ScriptedGuess {
        question: String,
        answer: String,
        options: Vec<String>,
    }
}

record! {
    /// A time in which every attempt under one login ends with the same fate, and keeps its script for the next.
    pub struct ScriptedOutage {
        agent: String,
        /// From the fixture's start.
        from: Written<Millis>,
        until: Written<Millis>,
        fate: ScriptedFate,
        error: String,
    }
}

record! {
    /// One of a command, a path with its change, and a question.
    pub struct ScriptedRequest {
        command: String,
        path: String,
        change: String,
        leaves_sandbox: bool,
        question: String,
        options: Vec<String>,
    }
}

/// An end that the board, not the worker, gives an attempt. `error` holds its words.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, schemars::JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum ScriptedFate {
    Rejected,
    TimedOut,
    Interrupted,
    CannotLaunch,
    /// Its parents' worktrees conflict in the `changed` files.
    Conflict,
    Outage,
    /// It resets as its outage ends.
    UsageLimit,
    NoCredit,
    Refused,
    Unreported,
}

impl ScriptedFate {
    /// Whether it says anything of the attempt's work, and not only of its login.
    pub fn is_of_work(self) -> bool {
        !matches!(self, Self::Outage | Self::UsageLimit | Self::NoCredit)
    }
}

impl FromNode for ScriptedFate {
    fn from_node(node: &Node, problems: &mut Problems) -> Option<Self> {
        use ScriptedFate::*;
        word(
            node,
            problems,
            &[
                ("rejected", Rejected),
                ("timed_out", TimedOut),
                ("interrupted", Interrupted),
                ("cannot_launch", CannotLaunch),
                ("conflict", Conflict),
                ("outage", Outage),
                ("usage_limit", UsageLimit),
                ("no_credit", NoCredit),
                ("refused", Refused),
                ("unreported", Unreported),
            ],
        )
    }
}

record! {
    /// What a step has is done in this order.
    pub struct Step {
        resize: Written<Size>,
        advance: Written<Millis>,
        until: Expectation,
        /// The terminal's window gains or loses the focus.
        focus: bool,
        keys: String,
        r#type: String,
        paste: String,
        click: String,
        person: PersonStep,
        settle: bool,
        expect: Expectation,
/// Keeps the screen for the picture, under this caption.
picture: String,
    }
}

record! {
    /// A person's command, as the verb of that name.
    pub struct PersonStep {
        verb: Verb,
        task: String,
        text: String,
        /// The question of the assumption to approve or unblock, where the task alone would not say.
        assumption: String,
        budget: BudgetEntry,
    }
}

#[derive(Clone, Copy, Debug, Serialize, schemars::JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Verb {
    Unblock,
    Assume,
    Approve,
    Cancel,
    Retry,
    Resolve,
    Pause,
    Resume,
    Revise,
    Budget,
    Merge,
    Fix,
    Tell,
    Interrupt,
    Always,
    Deny,
    Takeover,
    Hold,
    Release,
    Archive,
    Redo,
}

impl FromNode for Verb {
    fn from_node(node: &Node, problems: &mut Problems) -> Option<Self> {
        use Verb::*;
        let verbs = [
            ("unblock", Unblock),
            ("assume", Assume),
            ("approve", Approve),
            ("cancel", Cancel),
            ("retry", Retry),
            ("resolve", Resolve),
            ("pause", Pause),
            ("resume", Resume),
            ("revise", Revise),
            ("budget", Budget),
            ("merge", Merge),
            ("fix", Fix),
            ("tell", Tell),
            ("interrupt", Interrupt),
            ("always", Always),
            ("deny", Deny),
            ("takeover", Takeover),
            ("hold", Hold),
            ("release", Release),
            ("archive", Archive),
            ("redo", Redo),
        ];
        word(node, problems, &verbs)
    }
}

record! {
    pub struct Expectation {
        status: BTreeMap<String, Status>,
        attempts: BTreeMap<String, Count>,
        why: BTreeMap<String, String>,
        merge: BTreeMap<String, MergeStatus>,
        mission: MissionStatus,
        iteration: Count,
        screen: Vec<String>,
        not_screen: Vec<String>,
    }
}

impl FromNode for Status {
    fn from_node(node: &Node, problems: &mut Problems) -> Option<Self> {
        word(node, problems, &Status::ALL.map(|status| (status.name(), status)))
    }
}

impl FromNode for MissionStatus {
    fn from_node(node: &Node, problems: &mut Problems) -> Option<Self> {
        use MissionStatus::*;
        word(
            node,
            problems,
            &[Active, Paused, Blocked, Done, Satisfied, Failed, Cancelled, MaxIterationsReached]
                .map(|status| (status.name(), status)),
        )
    }
}

impl FromNode for MergeStatus {
    fn from_node(node: &Node, problems: &mut Problems) -> Option<Self> {
        use MergeStatus::*;
        word(
            node,
            problems,
            &[Unmerged, Queued, Checking, Conflict, Failed, Merged, Empty].map(|status| (status.into(), status)),
        )
    }
}
