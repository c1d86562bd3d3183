//! A task's pull request, as it was last seen.

use crate::board::TaskIx;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Pull {
    pub push: Push,
    pub state: PullState,
    /// Its branch's last commit, whoever pushed that.
    pub head: String,
    pub checks: PullChecks,
    pub review: PullReview,
    /// The checks that fail, if all of them fail on its base too.
    pub failing_on_base: Vec<String>,
    /// The commit whose failed checks have been taken up.
    pub blamed: Option<String>,
    /// How often the board has handed the task back since a person last did.
    pub fixes: usize,
    /// The ids of all the comments that the board has taken in.
    pub known_comments: Vec<String>,
    /// Those that have neither reached the agent nor been dismissed, and the event that brought the latest.
    pub comments: Vec<Comment>,
    pub commented_seq: u64,
    /// Why it could not be asked about, the last time.
    pub fault: Option<String>,
}

/// What the board last put on the remote.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Push {
    /// `None` if the person's own `pr` command printed none.
    pub url: Option<String>,
    /// Whether it was opened through `gh`, so that the board can ask about it.
    pub is_followed: bool,
    pub remote: String,
    pub branch: String,
    pub commit: String,
    /// The branch that it asks to be merged into.
    pub base: String,
    /// In a stack, the commit that the pull request below it had.
    pub stacked_on: Option<String>,
    /// The tasks whose work it has, each with the tip of that change.
    pub brings: Vec<(TaskIx, String)>,
    /// A checksum of the title and the body. While that stays, a person's edits to them do.
    pub described_as: u32,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, schemars::JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum PullState {
    #[default]
    Open,
    Merged,
    Closed,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, schemars::JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum PullChecks {
    Pending,
    Passed,
    Failed,
    /// It has none, or could not be asked about.
    #[default]
    Unknown,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, schemars::JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum PullReview {
    Approved,
    ChangesRequested,
    #[default]
    None,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Comment {
    pub id: String,
    pub author: String,
    pub standing: Standing,
    pub path: Option<String>,
    pub line: Option<u32>,
    /// As it was first seen. A later edit changes nothing.
    pub text: String,
}

/// Whether a comment may reach an agent by itself.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Standing {
    /// It is part of a review by someone who can write to the repository.
    Writer,
    /// It is part of a review by someone whom the settings name. That may be a program, which never tires.
    Named,
    Other,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct FailedJob {
    pub name: String,
    pub log_end: String,
}

/// What a pull request needs of a person, while no merge of its task has stopped.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum PullNeed {
    Comments,
    Unreachable,
    BaseFails,
    Ready,
}

/// What a task's pull request is based on.
#[derive(Debug, PartialEq)]
pub enum Footing {
    Target,
    /// The pull request of this task.
    Pull(TaskIx),
    /// Nothing yet. These tasks' work has to be merged or sent first.
    Awaits(Vec<TaskIx>),
}

impl Push {
    pub fn number(&self) -> Option<u64> {
        self.url.as_ref()?.rsplit('/').next()?.parse().ok()
    }
}
