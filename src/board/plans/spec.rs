//! What a task or a mission is asked to do, as opposed to how far it has come.

use crate::base::is_default;
use crate::base::units::Millis;
use crate::board::mission::{Budget, Rubric};
use crate::output::envelope::EnvelopeKind;
use crate::output::product::Expectation;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use std::collections::BTreeMap;
use std::sync::Arc;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Work {
    Shell(String),
    Argv(Vec<String>),
    Agent(String),
    Ask(String),
    /// A person resolves a merge conflict in a worktree that the board prepares.
    #[default]
    Manual,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, schemars::JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Workspace {
    #[default]
    Shared,
    Worktree,
    /// The shared folder, until a rule of [`placement`](super::placement) gives it a worktree.
    #[schemars(skip)]
    Unstated,
    /// A command's worktree that such a rule gave it. Nobody has said that its effects stay in there.
    #[schemars(skip)]
    Inherited,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, schemars::JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum MergeWhen {
    #[default]
    Manual,
    Auto,
    Pr,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct TaskSpec {
    pub work: Work,
    #[serde(skip_serializing_if = "is_default")]
    pub title: Option<String>,
    #[serde(skip_serializing_if = "is_default")]
    pub goal: Option<String>,
    #[serde(skip_serializing_if = "is_default")]
    pub context: Option<String>,
    #[serde(skip_serializing_if = "is_default")]
    pub input: Option<Value>,
    #[serde(skip_serializing_if = "is_default")]
    pub priority: i32,
    #[serde(skip_serializing_if = "is_default")]
    pub estimate: Option<Millis>,
    #[serde(skip_serializing_if = "is_default")]
    pub cwd: Option<String>,
    #[serde(skip_serializing_if = "is_default")]
    pub env: BTreeMap<String, String>,
    #[serde(skip_serializing_if = "is_default")]
    pub timeout: Option<Millis>,
    #[serde(skip_serializing_if = "is_default")]
    pub max_attempts: Option<u32>,
    #[serde(skip_serializing_if = "is_default")]
    pub backoff: Option<Millis>,
    #[serde(skip_serializing_if = "is_default")]
    pub artifacts: Vec<String>,
    #[serde(skip_serializing_if = "is_default")]
    pub schema: Option<Value>,
    #[serde(skip_serializing_if = "is_default")]
    pub verify: Vec<String>,
    #[serde(skip_serializing_if = "is_default")]
    pub review: bool,
    #[serde(skip_serializing_if = "is_default")]
    pub expects: Option<EnvelopeKind>,
    #[serde(skip_serializing_if = "is_default")]
    pub reads: Vec<String>,
    #[serde(skip_serializing_if = "is_default")]
    pub edits: Vec<String>,
    #[serde(skip_serializing_if = "is_default")]
    pub out_of_scope: Vec<String>,
    #[serde(skip_serializing_if = "is_default")]
    pub resources: Vec<String>,
    #[serde(skip_serializing_if = "is_default")]
    pub workspace: Workspace,
    #[serde(skip_serializing_if = "is_default")]
    pub merge: MergeWhen,
    #[serde(skip_serializing_if = "is_default")]
    pub budget: Budget,
    #[serde(skip_serializing_if = "is_default")]
    pub can_spawn: bool,
    #[serde(skip_serializing_if = "is_default")]
    pub linger: Option<Millis>,
    #[serde(skip_serializing_if = "is_default")]
    pub grace: Option<Millis>,
    #[serde(skip_serializing_if = "is_default")]
    pub launcher: Option<String>,
    /// Braces in its text are not references, as in text from an issue tracker.
    #[serde(skip_serializing_if = "is_default")]
    pub literal: bool,
    /// It was asked to start on hold. `Task::is_held` says whether it still is.
    #[serde(skip_serializing_if = "is_default")]
    pub hold: bool,
    /// Names from the settings, whose commands are looked up each time that they run.
    #[serde(skip_serializing_if = "is_default")]
    pub checks: Vec<String>,
    /// Its review is put off until its work is to be merged, so that whoever spawned it need not wait.
    #[serde(skip_serializing_if = "is_default")]
    pub review_before_merge: bool,
    /// It says `sandbox: false`.
    #[serde(skip_serializing_if = "is_default")]
    pub unconfined: bool,
    /// The answer that an `ask` goes on with, until a person confirms or corrects it.
    #[serde(skip_serializing_if = "is_default")]
    pub assume: Option<String>,
}

impl TaskSpec {
    pub fn new(work: Work) -> Self {
        Self { work, ..Self::default() }
    }

    pub fn agent(&self) -> Option<&str> {
        match &self.work {
            Work::Agent(name) => Some(name),
            _ => None,
        }
    }

    pub fn expectation(&self) -> Expectation {
        Expectation { envelope: self.expects, is_from_agent: self.agent().is_some() }
    }

    pub fn question(&self) -> Option<&str> {
        match &self.work {
            Work::Ask(question) => Some(question),
            _ => None,
        }
    }

    pub fn is_ask(&self) -> bool {
        matches!(self.work, Work::Ask(_))
    }

    /// Who does the work, in a word.
    pub fn worker(&self) -> &str {
        match &self.work {
            Work::Shell(_) | Work::Argv(_) => "run",
            Work::Agent(name) => name,
            Work::Ask(_) | Work::Manual => "you",
        }
    }

    /// The command of a `run` task, as it would be typed.
    pub fn command_line(&self) -> Option<String> {
        match &self.work {
            Work::Shell(script) => Some(script.clone()),
            Work::Argv(argv) => {
                Some(argv.iter().map(|arg| crate::base::text::shell_word(arg)).collect::<Vec<_>>().join(" "))
            }
            _ => None,
        }
    }

    pub fn timeout(&self) -> Option<Millis> {
        self.timeout.or(self.agent().map(|_| Millis::secs(2 * 3600)))
    }

    pub fn max_attempts(&self) -> u32 {
        self.max_attempts.unwrap_or(3)
    }

    /// The wait after the `nth` setback in a row, counting from 1.
    pub fn backoff(&self, nth: u32) -> Millis {
        let first = self.backoff.unwrap_or(Millis::secs(1));
        let doubled = first.0.saturating_mul(1 << nth.saturating_sub(1).min(32));
        Millis(doubled).min(Millis::secs(300).max(first))
    }

    pub fn linger(&self) -> Millis {
        self.linger.unwrap_or(Millis::secs(5))
    }

    pub fn grace(&self) -> Millis {
        self.grace.unwrap_or(Millis::secs(5))
    }

    pub fn in_worktree(&self) -> bool {
        matches!(self.workspace, Workspace::Worktree | Workspace::Inherited)
    }

    /// Whether anything has to happen between the worker's end and `done`.
    pub fn has_gates(&self) -> bool {
        !self.artifacts.is_empty() || self.schema.is_some() || self.has_commands_to_pass() || self.in_worktree()
    }

    pub fn has_commands_to_pass(&self) -> bool {
        !self.verify.is_empty() || !self.checks.is_empty()
    }

    pub fn has_boundaries(&self) -> bool {
        !self.edits.is_empty() || !self.out_of_scope.is_empty()
    }

    pub fn has_gates_of(&self, other: &TaskSpec) -> bool {
        (&self.artifacts, &self.schema, &self.verify, &self.checks, self.expects)
            == (&other.artifacts, &other.schema, &other.verify, &other.checks, other.expects)
    }

    /// Whether work done under `other` would do for this too: they differ at most in when and for how long it runs.
    pub fn asks_the_same_as(&self, other: &TaskSpec) -> bool {
        let essence = |spec: &TaskSpec| TaskSpec {
            title: None,
            priority: 0,
            estimate: None,
            timeout: None,
            max_attempts: None,
            backoff: None,
            resources: Vec::new(),
            merge: MergeWhen::Manual,
            budget: Budget::default(),
            linger: None,
            grace: None,
            launcher: None,
            hold: false,
            unconfined: false,
            assume: None,
            workspace: if spec.in_worktree() { Workspace::Worktree } else { Workspace::Shared },
            ..spec.clone()
        };
        essence(self) == essence(other)
    }

    /// `path`, which is relative to the task's folder, relative to the workspace.
    pub fn rooted(&self, path: &str) -> String {
        match &self.cwd {
            Some(cwd) if !path.starts_with('/') => crate::base::glob::normalise(&format!("{cwd}/{path}")),
            _ => crate::base::glob::normalise(path),
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct MissionSpec {
    #[serde(skip_serializing_if = "is_default")]
    pub goal: Option<String>,
    #[serde(skip_serializing_if = "is_default")]
    pub budget: Budget,
    #[serde(skip_serializing_if = "is_default")]
    pub coordination: Option<Coordination>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Coordination {
    pub coordinator: String,
    pub rubric: Option<Rubric>,
    pub max_iterations: u32,
    pub approve_plan: bool,
}

impl Coordination {
    pub const DEFAULT_ITERATIONS: u32 = 20;
}

/// A checked plan, ready to be submitted.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Plan {
    pub name: String,
    pub spec: MissionSpec,
    pub tasks: Vec<PlannedTask>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct PlannedTask {
    pub id: String,
    pub spec: Arc<TaskSpec>,
    /// Positions in the plan.
    #[serde(default, skip_serializing_if = "is_default")]
    pub parents: Vec<usize>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub imported: Option<Imported>,
    /// What the file alone says of it, where the settings' defaults have added to that.
    #[serde(default, skip_serializing_if = "is_default")]
    pub written: Option<Arc<TaskSpec>>,
}

/// How far a task had come in the tracker that it was imported from.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Imported {
    Done(String),
    Cancelled,
    Blocked(String),
}
