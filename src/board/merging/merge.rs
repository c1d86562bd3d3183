//! A task's branch, and how far its work is on the way to the user's.

use super::pull::{Comment, FailedJob};
use crate::base::is_default;
use crate::board::TaskIx;
use serde::{Deserialize, Serialize};
use std::sync::Arc;

/// A task's branch and worktree, as they were last seen.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Checkout {
    /// `None` once the folder has been freed.
    pub path: Option<String>,
    pub branch: String,
    pub head: String,
    /// What the task's own change starts from.
    #[serde(default, skip_serializing_if = "is_default")]
    pub base: Option<String>,
    /// The branch that it started from, or that a merge was told to land it on.
    pub target: Option<String>,
    /// The task has no change of its own.
    #[serde(default, skip_serializing_if = "is_default")]
    pub is_empty: bool,
    /// A person has changed it since the task's last attempt.
    #[serde(default, skip_serializing_if = "is_default")]
    pub is_edited: bool,
    #[serde(default, skip_serializing_if = "is_default")]
    pub saved: Vec<Saved>,
}

/// Files that the board took out of a worktree, or is going to.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Saved {
    /// The ref of a commit that has them.
    pub reference: String,
    pub cause: SaveCause,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum SaveCause {
    Dropped,
    Rebased,
    /// They were written while checks ran, or in a step that was cut off.
    Leftovers,
    Freed,
    /// What git ignored of work that was dropped.
    Ignored,
    /// A confined worker left it on another branch or in a stash.
    LeftAside,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct MergeRequest {
    /// Shared by the merges that one command asked for, and higher for a later command.
    pub batch: u64,
    /// Its place among those.
    pub position: usize,
    /// A branch, or [`DETACHED`].
    pub target: String,
    /// `None` leaves it to the settings.
    pub squash: Option<bool>,
    pub message: Option<String>,
    pub is_verified: bool,
    /// The batches in which a merge of this task has stopped. It still has to pass their checks.
    pub stopped_in: Vec<u64>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub route: Route,
}

/// How work gets to its target.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub enum Route {
    /// Onto the branch in this repository.
    #[default]
    Local,
    /// It is pushed, and its pull request is opened or updated.
    Pull { is_draft: bool },
    /// Its pull request is merged.
    There,
}

impl Route {
    pub const PULL: Route = Route::Pull { is_draft: false };

    pub fn is_remote(self) -> bool {
        self != Route::Local
    }
}

/// The target of a merge onto a detached `HEAD`.
pub const DETACHED: &str = "HEAD";

impl MergeRequest {
    /// Whether a merge that is under way as this asks does all that `later` asks for.
    pub fn serves(&self, later: &MergeRequest) -> bool {
        (later.squash.is_none() || later.squash == self.squash)
            && (later.message.is_none() || later.message == self.message)
            && later.is_verified == self.is_verified
            && later.route == self.route
    }

    pub fn branch(&self) -> Option<&str> {
        Some(self.target.as_str()).filter(|target| *target != DETACHED)
    }

    /// With the checks, and all else as the settings say.
    pub fn plain(target: String) -> MergeRequest {
        MergeRequest {
            batch: 0,
            position: 0,
            target,
            squash: None,
            message: None,
            is_verified: true,
            stopped_in: Vec::new(),
            route: Route::Local,
        }
    }

    pub fn pull(target: String) -> MergeRequest {
        MergeRequest { route: Route::PULL, ..MergeRequest::plain(target) }
    }
}

impl Checkout {
    pub fn target_or_head(&self) -> String {
        self.target.clone().unwrap_or(DETACHED.to_owned())
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Landed {
    /// The commit on the target that brought the work.
    pub commit: String,
    /// The tip of the change that it brought.
    pub head: String,
    /// `None` for a merge made by hand.
    pub batch: Option<u64>,
    /// The remote on which a pull request brought it.
    #[serde(default, skip_serializing_if = "is_default")]
    pub remote: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum MergeProblem {
    /// The work conflicts with the target in these files.
    Conflict(Vec<String>),
    /// These files would bring conflict markers.
    Markers(Vec<String>),
    CheckFailed {
        command: String,
        output: String,
    },
    /// The user's checkout has something of its own at these paths.
    WouldOverwrite(Vec<String>),
    Other(String),
    /// It builds on the work of these tasks, which may not land. Without that it does not apply, or fails this check.
    RestsOn {
        tasks: Vec<String>,
        failed_check: Option<String>,
    },
    /// The `commit-msg` hook said this of the message for this task's commit.
    MessageRefused {
        task: TaskIx,
        output: String,
    },
    /// It changes these paths, which its mission's rubric protects.
    Protected(Vec<String>),
    /// The work of these tasks was edited after a verdict that the merge cannot give again.
    Unjudged(Vec<String>),
    /// It would go onto a detached `HEAD`, and nobody asked for that.
    Detached,
    /// The remote or `gh` cannot be used just now.
    Unreachable(String),
    /// These checks of its pull request fail.
    PullFailed(Vec<FailedJob>),
    /// It was handed back for the checks of its pull request, and came back with the same work.
    Unmended,
    /// These comments on its pull request are for its agent.
    Commented(Vec<Comment>),
    /// Its pull request was closed unmerged.
    Closed,
    /// This says why its pull request was not merged when that was asked for.
    NotMergedThere(String),
}

impl MergeProblem {
    /// Whether the task's own work is what has to change.
    pub fn is_in_the_work(&self) -> bool {
        use MergeProblem::*;
        matches!(self, Conflict(_) | Markers(_) | CheckFailed { .. } | RestsOn { .. } | PullFailed(_) | Unmended)
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub enum MergeState {
    /// Leaves for `Queued` by `merge` or `merge: auto`, or for `Merged` by a merge made by hand.
    #[default]
    Unmerged,
    /// Leaves for `Checking` when its turn comes, or for `Unmerged` by a cancel.
    Queued(Arc<MergeRequest>),
    /// It is being built and verified. Leaves for `Landing` or `Stopped`, or by a cancel or a stop.
    Checking(Arc<MergeRequest>),
    /// This commit has passed, and the target is about to move to it. It is too late to cancel.
    Landing(Arc<MergeRequest>, Arc<Landed>),
    /// Leaves for `Queued` by another `merge`, or for `Fixing`.
    Stopped(Arc<MergeRequest>, Arc<MergeProblem>),
    /// The task's agent is mending the problem. Leaves for `Queued` once the task is done again.
    Fixing(Arc<MergeRequest>, Arc<MergeProblem>),
    /// Leaves for `Unmerged` if the task's work is edited, or its target loses the merge.
    Merged,
    /// Its work is on its pull request. Leaves by what becomes of that, or for `Queued` when its footing changes.
    Sent(Arc<MergeRequest>),
    /// Its pull request has no footing yet. Leaves for `Queued` once it has, or for `Unmerged` by a cancel.
    Waiting(Arc<MergeRequest>),
}

impl MergeState {
    /// What was asked for, while it is in the queue.
    pub fn queued_request(&self) -> Option<&Arc<MergeRequest>> {
        match self {
            Self::Queued(request) | Self::Checking(request) | Self::Landing(request, _) => Some(request),
            _ => None,
        }
    }

    /// What was asked for, until it is merged or withdrawn.
    pub fn request(&self) -> Option<&Arc<MergeRequest>> {
        match self {
            Self::Stopped(request, _) | Self::Fixing(request, _) | Self::Sent(request) | Self::Waiting(request) => {
                Some(request)
            }
            _ => self.queued_request(),
        }
    }

    /// What stopped it, if the task's own work has to change.
    pub fn fault_in_the_work(&self) -> Option<(&Arc<MergeRequest>, &Arc<MergeProblem>)> {
        match self {
            Self::Stopped(request, problem) if problem.is_in_the_work() => Some((request, problem)),
            _ => None,
        }
    }

    /// One that is landing can no longer be taken out of the queue.
    pub fn can_be_withdrawn(&self) -> bool {
        matches!(self, Self::Queued(_) | Self::Checking(_) | Self::Waiting(_))
    }

    pub fn is_in_queue(&self) -> bool {
        self.queued_request().is_some()
    }
}

/// The one state of a merge that a task keeps while it is not done: its agent mends what stopped that.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Mending(Box<MergeState>);

impl Mending {
    pub fn of(state: &MergeState) -> Option<Mending> {
        matches!(state, MergeState::Fixing(..)).then(|| Mending(state.clone().into()))
    }

    pub fn state(&self) -> &MergeState {
        &self.0
    }
}
