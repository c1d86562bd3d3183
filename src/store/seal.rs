//! What the board looked like when it was last closed. It proves a later loss, and spares an
//! untouched journal a full check at every open.

use super::journal::Position;
use crate::base::paths::BoardPaths;
use serde::{Deserialize, Serialize};
use std::os::unix::fs::MetadataExt;
use std::path::Path;

/// A file's inode, length and change time. Any write alters it.
type Stamp = Option<(u64, u64, i64, i64)>;
/// Those of the journal and of the history.
pub type Stamps = [Stamp; 2];

#[derive(Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Seal {
    pub journal: Position,
    pub history_len: u64,
    stamps: Stamps,
}

fn stamp(path: &Path) -> Stamp {
    path.metadata().ok().map(|file| (file.ino(), file.len(), file.ctime(), file.ctime_nsec()))
}

pub fn stamps(paths: &BoardPaths) -> Stamps {
    [stamp(&paths.journal()), stamp(&paths.history())]
}

impl Seal {
    /// A missing or damaged seal proves nothing.
    pub fn read(paths: &BoardPaths) -> Seal {
        let checked = |bytes: Vec<u8>| {
            let (crc, seal): (u32, Seal) = serde_json::from_slice(&bytes).ok()?;
            (crc == seal.crc()).then_some(seal)
        };
        std::fs::read(paths.seal()).ok().and_then(checked).unwrap_or_default()
    }

    /// Failing to write it costs only a slower open.
    pub fn write(paths: &BoardPaths, journal: Position, history_len: u64) {
        Seal { journal, history_len, stamps: stamps(paths) }.save(paths);
    }

    /// Makes the next open check both copies in full.
    pub fn break_stamps(paths: &BoardPaths) {
        Seal { stamps: [None; 2], ..Seal::read(paths) }.save(paths);
    }

    fn save(&self, paths: &BoardPaths) {
        if *self != Seal::read(paths) {
            let _ = std::fs::write(paths.seal(), crate::base::wire::encode(&(self.crc(), self)));
        }
    }

    fn crc(&self) -> u32 {
        crc32fast::hash(&crate::base::wire::encode(self))
    }

    pub fn is_unbroken(&self, paths: &BoardPaths) -> bool {
        self.journal.offset > 0 && self.history_len == self.journal.offset && self.stamps == stamps(paths)
    }
}
