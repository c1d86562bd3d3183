//! What passes between the engine and an attempt's keeper.

use crate::base::is_default;
use crate::base::units::{Millis, Time};
use crate::board::TaskIx;
use crate::board::logins::{Bar, Quota};
use crate::board::merging::Checkout;
use crate::board::mission::Usage;
use crate::board::steering::{Asked, Decision, Message, Permission, PlanStep, Rule};
use crate::board::task::{Activity, Doubt, Session};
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
    pub always_yields: bool,
    /// What it completed with in an earlier attempt, which a plain exit claims again.
    pub standing: Option<Arc<Product>>,
    /// For how long the attempt may work before a time budget runs out, for a keeper that has no host to stop it.
    #[serde(default, skip_serializing_if = "is_default")]
    pub time_allowed: Option<Millis>,
    /// Those that its agent has yet to hear.
    #[serde(default, skip_serializing_if = "is_default")]
    pub messages: Vec<Message>,
    /// With the number of the request that it decides.
    #[serde(default, skip_serializing_if = "is_default")]
    pub decision: Option<(u32, Decision)>,
    /// What its agent may do beyond its tools without asking.
    #[serde(default, skip_serializing_if = "is_default")]
    pub rules: Vec<Rule>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum KeeperUpdate {
    Progress(String),
    Activity(Activity),
    /// All that the agent's stream has shown of this attempt so far.
    Metered(Usage),
    /// All that the agent's stream has shown of its login's windows.
    Quota(Quota),
    /// Its worktree is there.
    Checkout(Checkout),
    Conversation(Box<ConversationState>),
    Ended(Box<Ending>),
}

impl KeeperUpdate {
    /// Whether no later update would make up for losing it.
    pub fn is_vital(&self) -> bool {
        matches!(self, KeeperUpdate::Conversation(_) | KeeperUpdate::Ended(_))
    }
}

/// How an agent's conversation stands. It is state too, and each new host is sent it again.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct ConversationState {
    pub session: Option<String>,
    /// The model has answered, so its login works.
    pub has_answered: bool,
    pub step: Option<PlanStep>,
    /// The messages that it has heard, by their events.
    pub heard: Vec<u64>,
    pub requests_made: u32,
    /// The last of them, while the agent waits on it.
    pub waits_for: Option<Asked>,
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
    /// The messages that its agent heard as it worked.
    #[serde(skip_serializing_if = "is_default")]
    pub heard: Vec<u64>,
    /// In the shared folder, what git shows to have changed while it worked, by whoever's hand.
    #[serde(skip_serializing_if = "is_default")]
    pub observed: Vec<String>,
    /// All that its files give cause for. `None` if they were not looked at.
    #[serde(skip_serializing_if = "is_default")]
    pub doubts: Option<Vec<Doubt>>,
    /// The background jobs of its command that had to be ended.
    #[serde(skip_serializing_if = "is_default")]
    pub killed_jobs: Vec<String>,
    /// The commands that it passed. What a check's name stands for may have changed since.
    #[serde(skip_serializing_if = "is_default")]
    pub verified: Vec<String>,
    #[serde(skip_serializing_if = "is_default")]
    pub was_confined: bool,
    #[serde(skip_serializing_if = "is_default")]
    pub quota: Option<Quota>,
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
    /// A usage limit with its stated end, or with none a command's exit code for a rate limit.
    RateLimited {
        until: Option<Time>,
    },
    /// Its agent could get no answer from the model, which may pass at any time.
    Outage(String),
    Barred(Bar),
    /// The model or a hook would not go on.
    Refused(String),
    /// Its agent ended its turn with no report, and with no work or no words to stand for one.
    Unreported,
    /// Its agent has used its allowance.
    ShareSpent,
    /// Stopped on orders, or lost to a shutdown.
    Interrupted(String),
    CannotLaunch(String),
    /// Nothing was run, as the sandbox cannot be had, for this cause.
    NoSandbox(String),
    /// The keeper itself has a question for a person.
    Asks(String),
    /// Its agent stopped for want of this.
    Denied(Permission),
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
    /// A check's program is missing, which says nothing of the work.
    CannotRun(String),
}
