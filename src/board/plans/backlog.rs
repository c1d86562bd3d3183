//! What an imported mission remembers of its backlog, so that the backlog can be read again.

use super::spec::{Imported, TaskSpec};
use crate::board::TaskIx;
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
    pub fn name(self) -> &'static str {
        match self {
            Self::Kiro => "Kiro",
            Self::OpenSpec => "OpenSpec",
            Self::SpecKit => "spec-kit",
            Self::Checklist => "checklist",
            Self::BacklogMd => "Backlog.md",
            Self::Ralph => "Ralph",
            Self::GitHub => "GitHub",
            Self::Beads => "beads",
            Self::TaskMaster => "Task Master",
        }
    }

    /// Whether one backlog could be read as each, as a checklist's dialect is sometimes a guess.
    pub fn is_akin_to(self, other: Format) -> bool {
        self == other || self.is_checklist() && other.is_checklist()
    }

    /// Whether an item waits for the open ones before it.
    pub fn is_ordered(self) -> bool {
        matches!(self, Self::Kiro | Self::OpenSpec | Self::SpecKit | Self::Ralph)
    }

    /// Whether a mission that records no source can have come from it.
    pub fn was_in_first_release(self) -> bool {
        matches!(self, Self::Beads | Self::TaskMaster)
    }

    fn is_checklist(self) -> bool {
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

impl BacklogSource {
    /// Whether both are the same list of the same file.
    pub fn is_same_list_as(&self, other: &BacklogSource) -> bool {
        self.path.is_some()
            && self.path == other.path
            && self.format.is_akin_to(other.format)
            && Self::is_same_tag(self.tag.as_deref(), other.tag.as_deref())
    }

    /// Task Master moves the tasks of a file without tags under `master`.
    pub fn is_same_tag(a: Option<&str>, b: Option<&str>) -> bool {
        a.unwrap_or("master") == b.unwrap_or("master")
    }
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
    /// The last event before a sync found it open again, or 0. Work from before that does not close it.
    pub reopened_seq: u64,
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
