//! The current state in sled, so that opening a board does not replay its history.

use crate::board::{Head, Mission, Snapshot, Task};
use crate::store::journal::Position;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::io;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

/// sled puts larger values in blob files, which it never syncs.
const CHUNK: usize = 3000;
/// Tasks are stored this many to a record, as sled spends kilobytes of memory on each key of a batch.
pub const PAGE: usize = 16;
const SUMMARY: Slot = (b'h', 0);

/// A record's kind and position.
type Slot = (u8, u32);

/// Written with every batch. sled can lose data without saying so, and the digest shows it.
#[derive(Default, Serialize, Deserialize)]
struct Summary {
    head: Head,
    offset: u64,
    digest: u64,
}

/// The records that changed since the last checkpoint.
#[derive(Default)]
pub struct Checkpoint {
    pub head: Head,
    pub offset: u64,
    pub missions: Vec<(u32, Arc<Mission>)>,
    pub pages: Vec<(u32, Vec<Arc<Task>>)>,
}

pub enum Fault {
    Damaged(String),
    /// The files may be sound, but cannot be opened now.
    Unavailable(io::Error),
}

impl From<sled::Error> for Fault {
    fn from(error: sled::Error) -> Fault {
        use io::ErrorKind::*;
        match error {
            sled::Error::Io(error)
                if matches!(
                    error.kind(),
                    StorageFull | QuotaExceeded | FileTooLarge | PermissionDenied | ReadOnlyFilesystem
                ) || is_locked(&error) =>
            {
                Fault::Unavailable(error)
            }
            other => Fault::Damaged(other.to_string()),
        }
    }
}

fn is_locked(error: &io::Error) -> bool {
    error.to_string().contains("could not acquire lock")
}

pub struct SnapshotDb {
    db: sled::Db,
    /// Each record's checksum and number of chunks.
    written: BTreeMap<Slot, (u32, u32)>,
    digest: u64,
}

impl SnapshotDb {
    pub fn open(folder: &Path) -> Result<(SnapshotDb, Snapshot, Position), Fault> {
        crate::base::panic::contain(|| Self::load(folder)).unwrap_or_else(|panic| Err(Fault::Damaged(panic)))
    }

    fn load(folder: &Path) -> Result<(SnapshotDb, Snapshot, Position), Fault> {
        let mut state = SnapshotDb { db: open_db(folder)?, written: BTreeMap::new(), digest: 0 };
        let (mut snapshot, mut summary) = (Snapshot::default(), Summary::default());
        let mut entries = state.db.iter().peekable();
        while let Some(entry) = entries.next() {
            let (key, first) = entry?;
            let slot = slot_of(&key).ok_or_else(|| Fault::Damaged("a key is malformed".to_owned()))?;
            let (mut bytes, mut chunks) = (first.to_vec(), 1);
            while let Some(Ok((_, more))) =
                entries.next_if(|next| matches!(next, Ok((key, _)) if slot_of(key) == Some(slot)))
            {
                bytes.extend_from_slice(&more);
                chunks += 1;
            }
            match slot.0 {
                b'm' => snapshot.missions.push(decode(&bytes)?),
                b't' => snapshot.tasks.extend(decode::<Vec<Arc<Task>>>(&bytes)?),
                _ => summary = decode(&bytes)?,
            }
            state.note(slot, &bytes, chunks);
        }
        if state.digest != summary.digest {
            return Err(Fault::Damaged("its records do not add up".to_owned()));
        }
        snapshot.head = summary.head;
        let mark = Position { offset: summary.offset, seq: snapshot.head.seq };
        Ok((state, snapshot, mark))
    }

    /// Keeps the digest in step, and returns how many chunks the record had before.
    fn note(&mut self, slot: Slot, bytes: &[u8], chunks: u32) -> u32 {
        let crc = if slot == SUMMARY { 0 } else { crc32fast::hash(bytes) };
        let (old_crc, old_chunks) = self.written.insert(slot, (crc, chunks)).unwrap_or_default();
        self.digest = self.digest.wrapping_add(crc.into()).wrapping_sub(old_crc.into());
        old_chunks
    }

    fn put(&mut self, batch: &mut sled::Batch, slot: Slot, record: &impl Serialize) -> io::Result<()> {
        let key = |chunk: u32| [&[slot.0][..], &slot.1.to_be_bytes(), &chunk.to_be_bytes()].concat();
        let bytes = serde_json::to_vec(record)?;
        let chunks = bytes.len().div_ceil(CHUNK) as u32;
        for (piece, chunk) in bytes.chunks(CHUNK).zip(0..) {
            batch.insert(key(chunk), piece);
        }
        for stale in chunks..self.note(slot, &bytes, chunks) {
            batch.remove(key(stale));
        }
        Ok(())
    }

    /// After an error the handle is dead, and must be dropped.
    pub fn write(&mut self, checkpoint: Checkpoint) -> io::Result<()> {
        let mut batch = sled::Batch::default();
        checkpoint.missions.iter().try_for_each(|(at, mission)| self.put(&mut batch, (b'm', *at), mission))?;
        checkpoint.pages.iter().try_for_each(|(at, page)| self.put(&mut batch, (b't', *at), page))?;
        self.put(
            &mut batch,
            SUMMARY,
            &Summary { head: checkpoint.head, offset: checkpoint.offset, digest: self.digest },
        )?;
        self.db.apply_batch(batch)?;
        self.db.flush()?;
        Ok(())
    }
}

fn open_db(folder: &Path) -> sled::Result<sled::Db> {
    let mut tries = 0;
    loop {
        match sled::Config::new().path(folder).cache_capacity(1 << 20).flush_every_ms(None).open() {
            // sled's own lock outlives a dropped handle, or a killed process, by a moment.
            Err(sled::Error::Io(error)) if is_locked(&error) && tries < 500 => {
                std::thread::sleep(Duration::from_millis(2))
            }
            other => return other,
        }
        tries += 1;
    }
}

fn slot_of(key: &[u8]) -> Option<Slot> {
    Some((*key.first()?, u32::from_be_bytes(key.get(1..5)?.try_into().ok()?)))
}

fn decode<T: DeserializeOwned>(bytes: &[u8]) -> Result<T, Fault> {
    serde_json::from_slice(bytes).map_err(|error| Fault::Damaged(format!("a record is unreadable: {error}")))
}
