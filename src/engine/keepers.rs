//! What passes between the engine and an attempt's keeper.

use crate::base::is_default;
use crate::base::units::Time;
use crate::board::TaskIx;
use crate::board::attempt::{Activity, Session};
use crate::board::budget::Usage;
use crate::board::merge::Checkout;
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
    /// Only a rubric can finish it, so even a report that it is complete yields.
    #[serde(default)]
    pub always_yields: bool,
    /// What it completed with in an earlier attempt, which a plain exit claims again.
    pub standing: Option<Arc<Product>>,
    /// When a time budget runs out, for a keeper that has no host to stop it.
    pub out_of_time: Option<Time>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum KeeperUpdate {
    Progress(String),
    #[serde(rename = "Phase")]
    Activity(Activity),
    /// All that the agent's stream has shown of this attempt so far.
    Metered(Usage),
    /// Its worktree is there.
    Checkout(Checkout),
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
    /// In a worktree, its branch with all of its work committed.
    #[serde(skip_serializing_if = "is_default")]
    pub checkout: Option<Checkout>,
    /// In the shared folder, the earlier changes outside its boundaries that have been put back.
    #[serde(skip_serializing_if = "is_default")]
    pub undone: Vec<String>,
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

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, strum::IntoStaticStr)]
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
    /// Its work cannot become its result as it is. This says why, as a question for a person.
    Held(String),
    /// The worker had finished, and an order to stop cut them short.
    Stopped,
}
