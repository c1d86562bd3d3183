//! How a why names the way out: by commands, or on the screen by keys.

use crate::board::{Board, TaskIx};
use std::collections::BTreeMap;

/// Something that one key does about the selected task.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, strum::Display, strum::VariantArray)]
pub enum Way {
    #[strum(to_string = "answers")]
    Answer,
    #[strum(to_string = "approves")]
    Approve,
    #[strum(to_string = "sends it back")]
    SendBack,
    #[strum(to_string = "sends the findings back")]
    SendFindings,
    #[strum(to_string = "retries")]
    Retry,
    #[strum(to_string = "hands it to an agent")]
    HandOver,
    #[strum(to_string = "cancels")]
    Cancel,
    #[strum(to_string = "grants")]
    Grant,
    #[strum(to_string = "refuses")]
    Refuse,
    #[strum(to_string = "releases")]
    Release,
    #[strum(to_string = "resumes")]
    Resume,
    #[strum(to_string = "raises it")]
    Raise,
    #[strum(to_string = "lets it go on")]
    GoOn,
    #[strum(to_string = "runs its gates")]
    RunGates,
    #[strum(to_string = "starts one")]
    Host,
}

/// By default, that of the command line.
#[derive(Clone, Debug, Default)]
pub struct Voice {
    keys: Option<BTreeMap<Way, String>>,
}

impl Voice {
    /// A way with no key is left unsaid.
    pub fn of_screen(keys: BTreeMap<Way, String>) -> Voice {
        Voice { keys: Some(keys) }
    }

    pub fn is_for_screen(&self) -> bool {
        self.keys.is_some()
    }

    /// A command's output has the mission beside it, and a card does not.
    pub fn name(&self, board: &Board, ix: TaskIx) -> String {
        if self.is_for_screen() { board.name(ix) } else { board[ix].id.clone() }
    }

    /// `cause`, and then `commands` or `ways`.
    pub fn say(&self, cause: &str, commands: &str, ways: &[Way]) -> String {
        let by_keys = |keys: &BTreeMap<Way, String>| {
            let bound = ways.iter().filter_map(|way| Some((keys.get(way).filter(|key| !key.is_empty())?, way)));
            Vec::from_iter(bound.map(|(key, way)| format!("{key} {way}"))).join(", ")
        };
        match self.keys.as_ref().map_or_else(|| commands.to_owned(), by_keys) {
            way_out if way_out.is_empty() => cause.to_owned(),
            way_out => format!("{cause}: {way_out}"),
        }
    }
}
