//! Opening the store beside a sound journal, and rebuilding what of it is not sound.

use super::copies::{make_journal_sound, set_aside};
use super::journal::Position;
use super::seal::Seal;
use super::shelf;
use super::state::StateDb;
use crate::base::error::Result;
use crate::base::paths::BoardPaths;
use crate::board::Snapshot;

/// A sound journal, and as much of the store as agrees with it.
pub struct Recovered {
    pub journal: Position,
    pub history_len: u64,
    /// `None` if sled cannot be written just now. The journal alone is enough to go on with.
    pub state: Option<StateDb>,
    pub snapshot: Snapshot,
    /// Where in the journal `snapshot` stands.
    pub stored: Position,
}

pub fn recover(paths: &BoardPaths, notices: &mut Vec<String>) -> Result<Recovered> {
    let survey = make_journal_sound(paths, notices)?;
    let journal = survey.journal.sound;
    let mut history_len = survey.history.sound.offset;
    if let Some(fault) = survey.history_fault() {
        let kept = paths.store().exists().then(|| set_aside(&paths.store()));
        let kept = kept.transpose().map_err(|error| paths.unusable(error))?;
        Seal::write(paths, journal, 0);
        history_len = 0;
        notices.push(match kept {
            Some(kept) => format!("the store was damaged ({fault}) and was rebuilt from the journal; nothing was lost, and the damaged copy is {}", kept.display()),
            None => "the store was missing and was rebuilt from the journal; nothing was lost".to_owned(),
        });
    }
    match StateDb::load(paths) {
        Ok((state, snapshot, stored)) if stored.seq <= journal.seq => {
            return Ok(Recovered { journal, history_len, state: Some(state), snapshot, stored });
        }
        Ok((.., stored)) => notices.push(format!(
            "both copies of the journal were cut short: the board had {} events, and is as it was at event {}",
            stored.seq, journal.seq
        )),
        Err(error) => tracing::warn!(%error, "the state is rebuilt from the events"),
    }
    let state = StateDb::empty(paths).ok();
    shelf::remove(paths);
    Ok(Recovered { journal, history_len, state, snapshot: Snapshot::default(), stored: Position::default() })
}
