//! Opening the store beside a sound journal, and rebuilding it if the two disagree.

use super::copies::{both_damaged, make_journal_sound, open_state, set_aside};
use super::journal::Position;
use super::seal::Seal;
use super::snapshot::{SnapshotDb, SnapshotFault};
use crate::base::error::Result;
use crate::base::paths::BoardPaths;
use crate::board::Snapshot;
use std::io;

/// A sound journal, and as much of the store as agrees with it.
pub struct Recovered {
    pub journal: Position,
    pub history_len: u64,
    /// `None` if sled cannot be opened just now.
    pub state: Option<SnapshotDb>,
    pub snapshot: Snapshot,
    /// Where in the journal `snapshot` stands.
    pub stored: Position,
}

pub fn recover(paths: &BoardPaths, notices: &mut Vec<String>) -> Result<Recovered> {
    let io = |error| paths.unusable(error);
    let survey = make_journal_sound(paths, notices)?;
    let journal = survey.journal.sound;
    let opened = match survey.history_fault() {
        Some(fault) => Err(SnapshotFault::Damaged(fault)),
        None => open_state(&paths.store(), &survey.seal),
    };
    let mut history_len = survey.history.sound.offset;
    let opened = match opened {
        Ok((.., stored)) if stored.seq > journal.seq => {
            return Err(both_damaged(
                paths,
                "it ends before events that the store has",
                "its history is cut short too",
            ));
        }
        Err(SnapshotFault::Damaged(fault)) => {
            let kept = paths.store().exists().then(|| set_aside(&paths.store())).transpose().map_err(io)?;
            Seal::write(paths, journal, 0, 0);
            history_len = 0;
            notices.push(match kept {
                Some(kept) => format!("the store was damaged ({fault}) and was rebuilt from the journal; nothing was lost, and the damaged copy is {}", kept.display()),
                None => "the store was missing and was rebuilt from the journal; nothing was lost".to_owned(),
            });
            SnapshotDb::open(&paths.store())
        }
        other => other,
    };
    let (state, snapshot, stored) = match opened {
        Ok((state, snapshot, stored)) => (Some(state), snapshot, stored),
        Err(SnapshotFault::Unavailable(error)) if error.kind() == io::ErrorKind::PermissionDenied => {
            return Err(io(error));
        }
        // The journal alone is enough to go on with.
        Err(_) => (None, Snapshot::default(), Position::default()),
    };
    Ok(Recovered { journal, history_len, state, snapshot, stored })
}
