//! What passes between the engine and an attempt's keeper.

use crate::base::is_default;
use crate::base::units::Time;
use crate::board::budget::Usage;
use crate::board::spec::TaskSpec;
use crate::board::task::{Activity, Session};
use crate::board::{Board, TaskIx};
use crate::output::product::{Product, Report, WorkerOutput};
use serde::{Deserialize, Serialize};
use std::sync::Arc;

/// What a keeper needs to know of a live attempt. It is state, not a message, so sending it again is harmless.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct KeeperControl {
    pub stop: bool,
    pub report: Option<Report>,
    /// A plain exit would yield, so the gates would be run too early.
    pub would_yield: bool,
    /// What it completed with in an earlier attempt, which a plain exit claims again.
    pub standing: Option<Arc<Product>>,
    /// When a time budget runs out, for a keeper that has no host to stop it.
    pub out_of_time: Option<Time>,
}

impl KeeperControl {
    pub fn of(board: &Board, ix: TaskIx) -> KeeperControl {
        let live = board[ix].live();
        let standing = crate::engine::spawner::standing_product(board, ix).cloned();
        KeeperControl {
            stop: live.is_none_or(|live| live.stop.is_some()),
            report: live.and_then(|live| live.report.clone()),
            would_yield: standing.is_none() && crate::engine::spawner::would_yield(board, ix),
            standing,
            out_of_time: crate::engine::budgets::out_of_time(board, ix),
        }
    }

    /// The result and output that the attempt comes to.
    pub fn product(&self, spec: &TaskSpec, said: &WorkerOutput) -> Product {
        let fresh = Product::new(spec.expectation(), self.report.as_ref(), said);
        match &self.standing {
            Some(standing) if self.report.is_none() && fresh.envelope.is_none() => Product::clone(standing),
            _ => fresh,
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum KeeperUpdate {
    Progress(String),
    #[serde(rename = "Phase")]
    Activity(Activity),
    /// All that the agent's stream has shown of this attempt so far.
    Metered(Usage),
    Ended(Box<Ending>),
}

/// How an attempt's processes ended. All of them are gone.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Ending {
    pub at: Time,
    pub exit: Exit,
    #[serde(skip_serializing_if = "is_default")]
    pub said: WorkerOutput,
    #[serde(skip_serializing_if = "is_default")]
    pub gates: Gates,
    /// Changed paths according to git; `None` outside a worktree.
    #[serde(skip_serializing_if = "is_default")]
    pub changed: Option<Vec<String>>,
    #[serde(skip_serializing_if = "is_default")]
    pub metered: Usage,
    #[serde(skip_serializing_if = "is_default")]
    pub session: Option<Session>,
}

impl Ending {
    pub fn new(at: Time, exit: Exit) -> Ending {
        Ending { at, exit, ..Ending::default() }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub enum Exit {
    #[default]
    Success,
    Crashed(String),
    TimedOut(String),
    /// Background processes were killed before they finished, which no report can make up for.
    HandOffTimedOut(String),
    /// They were stopped on orders, with the same effect.
    HandOffStopped,
    RateLimited {
        until: Option<Time>,
    },
    /// Stopped on orders, or lost to a shutdown.
    Interrupted(String),
    CannotLaunch(String),
    /// The keeper itself has a question for a person.
    Asks(String),
    /// The parents' worktrees conflict, so no worker was run.
    Conflict {
        parents: Vec<TaskIx>,
        files: Vec<String>,
    },
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub enum Gates {
    #[default]
    NotRun,
    Passed,
    Failed(String),
    /// The worker had finished, and an order to stop cut them short.
    Stopped,
}
