//! A task's branch, and how far its work is on the way to the user's.

use super::TaskIx;
use serde::{Deserialize, Serialize};
use std::sync::Arc;

/// A task's branch and worktree, as they were last seen.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Checkout {
    /// `None` once the folder has been freed.
    pub path: Option<String>,
    pub branch: String,
    pub head: String,
    /// The branch that was current when the task first started.
    pub target: Option<String>,
    /// The branch has no change of the task's own.
    #[serde(default, skip_serializing_if = "crate::base::is_default")]
    pub is_empty: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct MergeRequest {
    /// Shared by the merges that one command asked for, and higher for a later command.
    pub batch: u64,
    /// Its place among those.
    pub position: usize,
    /// A branch, or `HEAD` where none is checked out.
    pub target: String,
    /// `None` leaves it to the settings.
    pub squash: Option<bool>,
    pub message: Option<String>,
    pub is_verified: bool,
    /// The batches in which a merge of this task has stopped. It still has to pass their checks.
    pub stopped_in: Vec<u64>,
}

impl MergeRequest {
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
        }
    }
}

impl Checkout {
    pub fn target_or_head(&self) -> String {
        self.target.clone().unwrap_or("HEAD".to_owned())
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Landed {
    /// The commit on the target that brought the work.
    pub commit: String,
    /// The last commit of the task's branch that it brought.
    pub head: String,
    /// `None` for a merge made by hand.
    pub batch: Option<u64>,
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
}

impl MergeProblem {
    /// Whether the task's own work is what has to change.
    pub fn is_in_the_work(&self) -> bool {
        matches!(self, Self::Conflict(_) | Self::Markers(_) | Self::CheckFailed { .. })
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
    /// Leaves for `Unmerged` if the task's branch moves on, or the merge is taken back.
    Merged,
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
            Self::Stopped(request, _) | Self::Fixing(request, _) => Some(request),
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
        matches!(self, Self::Queued(_) | Self::Checking(_))
    }

    pub fn is_in_queue(&self) -> bool {
        self.queued_request().is_some()
    }
}

/// Something that git shows of a task, and the board does not have yet.
pub enum Observation {
    Checkout(TaskIx, Checkout),
    Merged(TaskIx, Landed),
    Unmerged(TaskIx),
}
