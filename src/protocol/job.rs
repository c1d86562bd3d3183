//! Everything that a keeper needs to run one attempt without its host.

use super::environment::Environment;
use crate::base::paths::BoardPaths;
use crate::base::units::{Millis, Time};
use crate::board::AttemptId;
use crate::board::merging::Worktree;
use crate::board::mission::Budget;
use crate::board::plans::TaskSpec;
use crate::board::task::{Doubt, Session};
use crate::engine::attempts::keepers::KeeperControl;
use crate::output::product::WorkerOutput;
use crate::settings::{Agent, Launcher, SandboxSettings, WorktreeSettings};
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;
use uuid::Uuid;

/// Names a file for the board's MCP server to make once a client has listed its tools.
pub const TOOLS_LISTED: &str = "DAGBOARD_TOOLS_LISTED";

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Job {
    pub attempt: AttemptId,
    pub uuid: Uuid,
    pub number: usize,
    pub paths: BoardPaths,
    pub binary: PathBuf,
    /// With its references filled.
    pub spec: Arc<TaskSpec>,
    pub brief: String,
    pub control: KeeperControl,
    /// What the worker said as it finished in an earlier attempt, if only the gates are left to run.
    pub unchecked: Option<WorkerOutput>,
    /// Its last attempt stopped short of its gates, so what that changed counts as this one's.
    pub has_unjudged_work: bool,
    /// The programs and scripts that checks of its work execute, from the project root.
    pub check_files: Vec<String>,
    /// In the shared folder, for a task whose changes there matter.
    pub watching: Option<Watching>,
    /// For a task with artifacts that is being redone.
    pub withdrawn: Option<Withdrawn>,
    /// The `DAGBOARD_` variables.
    pub variables: BTreeMap<String, String>,
    /// Replaces the keeper's own.
    pub environment: Option<Environment>,
    pub agent: Option<AgentJob>,
    pub worktree: Option<WorktreeJob>,
    /// For a delegate, the name of its caller's worktree, in which it works.
    pub callers_worktree: Option<String>,
    /// It only looks at work, to measure, judge or answer. Its words are its result, and nothing that it writes in its worktree is kept.
    pub is_examiner: bool,
    /// For a measure, what the mission must not have changed.
    pub protected: Option<Protected>,
    pub launcher: Option<Launcher>,
    /// `None` if it is not confined.
    pub sandbox: Option<SandboxJob>,
    /// Whether a person chose its `env` and its `cwd`, so that these count outside its sandbox too.
    pub is_defined_by_person: bool,
    /// The only secret variables that it gets. `None` stands for all.
    pub pass_env: Option<Vec<String>>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct SandboxJob {
    pub settings: SandboxSettings,
    /// Whether its worker's tools allow that.
    pub may_write_folder: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct AgentJob {
    pub name: String,
    pub login: String,
    pub settings: Agent,
    pub resume: Option<Resumption>,
    /// Its share of the tokens and the cost that are left, which the keeper enforces even with no host.
    pub allowance: Budget,
    pub permission_timeout: Millis,
    /// The settings files, which an agent with no shell must not change.
    pub settings_files: Vec<PathBuf>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Resumption {
    pub session: Session,
    /// The job's brief, less what the conversation already holds.
    pub brief: String,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct WorktreeJob {
    pub tree: Worktree,
    pub settings: WorktreeSettings,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Protected {
    pub globs: Vec<String>,
    pub since: Time,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Watching {
    /// Whether all of its changes matter, and not only those to the settings and to what checks execute.
    pub asks_git: bool,
    /// What earlier attempts changed that a person has yet to accept, and when the first of them began.
    pub strays: Vec<String>,
    pub doubts: Vec<Doubt>,
    pub first_started: Time,
}

/// When the work that was taken back began and ended, and when that was.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Withdrawn {
    pub began: Time,
    pub ended: Time,
    pub at: Time,
}
