//! What an imported mission remembers of its backlog, so that the backlog can be read again.

use super::TaskIx;
use super::spec::{Imported, TaskSpec};
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Format {
    Kiro,
    #[serde(rename = "openspec")]
    OpenSpec,
    SpecKit,
    /// Any other Markdown list of boxes.
    Checklist,
    BacklogMd,
    Ralph,
    #[serde(rename = "github")]
    GitHub,
    Beads,
    TaskMaster,
}

impl Format {
    pub fn is_checklist(self) -> bool {
        matches!(self, Self::Kiro | Self::OpenSpec | Self::SpecKit | Self::Checklist)
    }

    /// Whether a program owns the items, so that a file of them is only one export among many.
    pub fn is_tracker(self) -> bool {
        matches!(self, Self::GitHub | Self::Beads | Self::TaskMaster)
    }
}

/// Where a mission was imported from, and on what terms. Items that come later get the same terms.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct BacklogSource {
    pub format: Format,
    /// From the project root, or absolute if it lies outside. `None` for standard input.
    pub path: Option<String>,
    /// Which of the file's lists it is, in Task Master.
    pub tag: Option<String>,
    pub agent: Option<String>,
    pub hold: bool,
}

/// A task's item in the backlog, as it was last read. Only what differs from this is news, so reading the backlog
/// again does not undo what a person has done on the board.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Item {
    /// The task keeps its own id when the item is renumbered.
    pub id: String,
    pub title: String,
    /// How many items above it have the same title.
    pub twin: u32,
    pub state: ItemState,
    pub digest: Digest,
    pub parents: Vec<TaskIx>,
    /// The latest reading did not have it.
    pub is_absent: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum ItemState {
    Open,
    PutOff,
    Done,
    Cancelled,
}

impl ItemState {
    pub fn of(imported: Option<&Imported>) -> ItemState {
        match imported {
            None => ItemState::Open,
            Some(Imported::Blocked(_)) => ItemState::PutOff,
            Some(Imported::Done(_)) => ItemState::Done,
            Some(Imported::Cancelled) => ItemState::Cancelled,
        }
    }

    pub fn is_closed(self) -> bool {
        matches!(self, Self::Done | Self::Cancelled)
    }
}

/// Enough of each field that an item gives its task to tell whether it has changed.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Digest {
    pub goal: u32,
    pub context: u32,
    pub reads: u32,
    pub priority: i32,
}

impl Digest {
    pub fn of(spec: &TaskSpec) -> Digest {
        let sum = |text: Option<&str>| crc32fast::hash(text.unwrap_or("").as_bytes());
        Digest {
            goal: sum(spec.goal.as_deref()),
            context: sum(spec.context.as_deref()),
            reads: sum(Some(&spec.reads.join("\n"))),
            priority: spec.priority,
        }
    }
}
