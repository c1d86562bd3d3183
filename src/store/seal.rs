//! What the board looked like when it was last closed. It proves a later loss, and spares an
//! untouched journal a full check at every open.

use super::journal::Mark;
use crate::place::Place;
use serde::{Deserialize, Serialize};
use std::os::unix::fs::MetadataExt;
use std::path::Path;

/// A file's inode, length and change time. Any write alters it.
type Stamp = Option<(u64, u64, i64, i64)>;
/// Those of the journal and of the history.
pub type Stamps = [Stamp; 2];

#[derive(Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Seal {
    pub journal: Mark,
    pub history_len: u64,
    pub state_seq: u64,
    stamps: Stamps,
}

fn stamp(path: &Path) -> Stamp {
    path.metadata().ok().map(|file| (file.ino(), file.len(), file.ctime(), file.ctime_nsec()))
}

pub fn stamps(place: &Place) -> Stamps {
    [stamp(&place.journal()), stamp(&super::history_path(place))]
}

impl Seal {
    /// A missing or damaged seal proves nothing.
    pub fn read(place: &Place) -> Seal {
        let checked = |bytes: Vec<u8>| {
            let (crc, seal): (u32, Seal) = serde_json::from_slice(&bytes).ok()?;
            (crc == seal.crc()).then_some(seal)
        };
        std::fs::read(place.seal()).ok().and_then(checked).unwrap_or_default()
    }

    /// Failing to write it costs only a slower open.
    pub fn write(place: &Place, journal: Mark, history_len: u64, state_seq: u64) {
        Seal { journal, history_len, state_seq, stamps: stamps(place) }.save(place);
    }

    /// Makes the next open check both copies in full.
    pub fn break_stamps(place: &Place) {
        Seal { stamps: [None; 2], ..Seal::read(place) }.save(place);
    }

    fn save(&self, place: &Place) {
        if *self != Seal::read(place) {
            let _ = std::fs::write(place.seal(), crate::wire::encode(&(self.crc(), self)));
        }
    }

    fn crc(&self) -> u32 {
        crc32fast::hash(&crate::wire::encode(self))
    }

    pub fn is_unbroken(&self, place: &Place) -> bool {
        self.journal.offset > 0 && self.history_len == self.journal.offset && self.stamps == stamps(place)
    }
}
