//! The current state in sled, so that opening a board does not replay its history.
//!
//! It has the missions, the tasks that are not on the shelf, and the list of the shelf's bundles. All of that follows
//! from the events, so after any fault, and for any other version of the program, it is made afresh from those.

use super::journal::Position;
use super::{overflow, shelf};
use crate::base::paths::BoardPaths;
use crate::base::sys;
use crate::base::wire::PROTOCOL;
use crate::board::shelf::Bundle;
use crate::board::{Board, Head, Mission, MissionIx, Snapshot, Task, TaskIx};
use miniz_oxide::deflate::{CompressionLevel, compress_to_vec_zlib};
use miniz_oxide::inflate::decompress_to_vec_zlib;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};
use std::{fs, io};

/// Tasks are stored this many to a record, as sled spends kilobytes of memory on each key that it writes.
const PAGE: usize = 16;
const SUMMARY: &[u8] = b"h";
const MISSIONS: &[u8] = b"m";
const PAGES: &[u8] = b"t";
const BUNDLES: &[u8] = b"b";
/// sled never gives room back. Its file is written anew once it is this much larger than its records need.
const SLACK_BYTES: u64 = 4 << 20;
const SLACK_FACTOR: u64 = 8;
/// sled's own lock outlives a dropped handle, or a killed process, by a moment.
const LOCK_PATIENCE: Duration = Duration::from_secs(1);

type Key = Vec<u8>;
type Page = Vec<(TaskIx, Arc<Task>)>;

fn key(prefix: &[u8], number: u64) -> Key {
    [prefix, &number.to_be_bytes()].concat()
}

/// Written last in every save.
#[derive(Default, Serialize, Deserialize)]
struct Summary {
    written_by: String,
    head: Head,
    /// The journal's length at the last event that the records have.
    offset: u64,
    task_count: usize,
    /// The sum of the checksums of all other records. sled can lose data without saying so.
    digest: u64,
}

fn this_program() -> String {
    format!("{} {PROTOCOL}", env!("CARGO_PKG_VERSION"))
}

/// What has changed since the last checkpoint.
#[derive(Default)]
pub struct Unsaved {
    pub missions: BTreeSet<MissionIx>,
    /// Also those that have gone to the shelf, or left it for good.
    pub tasks: BTreeSet<TaskIx>,
    /// By their offsets. `None` is one that is a bundle no longer.
    pub bundles: BTreeMap<u64, Option<Arc<Bundle>>>,
}

impl Unsaved {
    pub fn everything(board: &Board) -> Unsaved {
        let bundles = board.shelved().map(|bundle| (bundle.place.offset, Some(bundle.clone()))).collect();
        Unsaved { missions: board.missions().collect(), tasks: board.tasks_in_memory().collect(), bundles }
    }
}

/// The records that are to be written.
pub struct Checkpoint {
    head: Head,
    offset: u64,
    task_count: usize,
    missions: Vec<(MissionIx, Arc<Mission>)>,
    /// By their numbers.
    pages: BTreeMap<usize, Page>,
    bundles: BTreeMap<u64, Option<Arc<Bundle>>>,
}

impl Checkpoint {
    /// None of the shelf may be in memory.
    pub fn of(board: &Board, unsaved: Unsaved, offset: u64) -> Checkpoint {
        let stored = board.stored();
        let numbers: BTreeSet<usize> = unsaved.tasks.iter().map(|ix| ix.get() / PAGE).collect();
        let page = |number: usize| {
            let places = (number * PAGE..(number + 1) * PAGE).map(TaskIx::at);
            (number, places.filter_map(|ix| Some((ix, stored.tasks.get(ix)?.clone()))).collect())
        };
        Checkpoint {
            head: stored.head.clone(),
            offset,
            task_count: stored.task_count,
            missions: unsaved.missions.into_iter().map(|ix| (ix, stored.missions[ix.get()].clone())).collect(),
            pages: numbers.into_iter().map(page).collect(),
            bundles: unsaved.bundles,
        }
    }
}

pub struct StateDb {
    db: sled::Db,
    folder: PathBuf,
    /// The records that have been read or written.
    known: BTreeMap<Key, Extent>,
}

/// Of a value in sled.
struct Extent {
    crc: u32,
    bytes: usize,
    overflow: Option<String>,
}

impl Extent {
    fn of(value: &[u8]) -> Extent {
        let overflow = overflow::named_by(value).map(str::to_owned);
        Extent { crc: crc32fast::hash(value), bytes: value.len(), overflow }
    }
}

impl StateDb {
    /// The state, and where in the journal it stands.
    pub fn load(paths: &BoardPaths) -> io::Result<(StateDb, Snapshot, Position)> {
        let load = || StateDb::open(&paths.state())?.read_all(paths);
        crate::base::panic::contain(load).unwrap_or_else(|panic| Err(io::Error::other(panic)))
    }

    /// One with no records, in place of whatever is there.
    pub fn empty(paths: &BoardPaths) -> io::Result<StateDb> {
        let _ = fs::remove_dir_all(paths.state());
        StateDb::open(&paths.state())
    }

    fn open(folder: &Path) -> io::Result<StateDb> {
        let began = Instant::now();
        while sys::is_locked(&folder.join("db")) && began.elapsed() < LOCK_PATIENCE {
            std::thread::sleep(Duration::from_millis(2));
        }
        let db = sled::Config::new().path(folder).cache_capacity(1 << 20).flush_every_ms(None).open()?;
        Ok(StateDb { db, folder: folder.to_owned(), known: BTreeMap::new() })
    }

    fn read_all(mut self, paths: &BoardPaths) -> io::Result<(StateDb, Snapshot, Position)> {
        let mut summary = Summary { written_by: this_program(), ..Summary::default() };
        self.read(SUMMARY, |read| summary = read)?;
        if summary.written_by != this_program() {
            return Err(io::Error::other("it is another version's"));
        }
        let mut snapshot = Snapshot::default();
        self.read(MISSIONS, |mission| snapshot.missions.push(mission))?;
        self.read(BUNDLES, |bundle| snapshot.shelf.push(bundle))?;
        self.read(PAGES, |page: Page| snapshot.tasks.extend(page))?;
        let found = snapshot.tasks.iter().count() + snapshot.shelf.iter().map(|bundle| bundle.size()).sum::<usize>();
        if (self.digest(), found) != (summary.digest, summary.task_count) {
            return Err(io::Error::other("its records do not add up"));
        }
        if !shelf::read_ids(paths, &mut snapshot.shelf).is_empty() || shelf::is_marked_damaged(paths) {
            return Err(io::Error::other("its shelf is corrupt or missing"));
        }
        let position = Position { offset: summary.offset, seq: summary.head.seq };
        Ok((self, Snapshot { head: summary.head, task_count: summary.task_count, ..snapshot }, position))
    }

    /// Hands over each record whose key starts with `prefix`, in order.
    fn read<T: DeserializeOwned>(&mut self, prefix: &[u8], mut take: impl FnMut(T)) -> io::Result<()> {
        for entry in self.db.scan_prefix(prefix) {
            let (key, value) = entry?;
            let extent = Extent::of(&value);
            let large = extent.overflow.as_ref().map(|name| overflow::read(&self.folder, name)).transpose()?;
            let json = decompress_to_vec_zlib(large.as_deref().unwrap_or(&value));
            take(serde_json::from_slice(&json.map_err(|error| io::Error::other(error.to_string()))?)?);
            self.known.insert(key.to_vec(), extent);
        }
        Ok(())
    }

    fn digest(&self) -> u64 {
        self.known.iter().filter(|(key, _)| *key != SUMMARY).map(|(_, extent)| u64::from(extent.crc)).sum()
    }

    pub fn is_bloated(&self) -> bool {
        let needed: usize = self.known.values().map(|extent| extent.bytes).sum();
        self.db.size_on_disk().is_ok_and(|taken| taken > SLACK_BYTES + SLACK_FACTOR * needed as u64)
    }

    /// After an error the handle is dead, and must be dropped. A save that is cut short leaves the digest wrong, so
    /// it needs no batch, which would hold every record in memory at once.
    pub fn save(&mut self, checkpoint: Checkpoint) -> io::Result<()> {
        let Checkpoint { head, offset, task_count, missions, pages, bundles } = checkpoint;
        for (ix, mission) in missions {
            self.set(key(MISSIONS, ix.0.into()), Some(mission))?;
        }
        for (number, page) in pages {
            self.set(key(PAGES, number as u64), Some(page).filter(|page| !page.is_empty()))?;
        }
        for (offset, bundle) in bundles {
            self.set(key(BUNDLES, offset), bundle)?;
        }
        let summary = Summary { written_by: this_program(), head, offset, task_count, digest: self.digest() };
        self.set(SUMMARY.to_vec(), Some(summary))?;
        self.db.flush()?;
        let large = self.known.values().filter_map(|extent| extent.overflow.as_deref());
        overflow::remove_all_but(&self.folder, &large.collect())
    }

    fn set(&mut self, key: Key, record: Option<impl Serialize>) -> io::Result<()> {
        let Some(record) = record else {
            self.known.remove(&key);
            self.db.remove(key)?;
            return Ok(());
        };
        // While it writes, sled holds a record several times over.
        let mut bytes = compress_to_vec_zlib(&serde_json::to_vec(&record)?, CompressionLevel::BestSpeed as u8);
        if bytes.len() > overflow::THRESHOLD {
            bytes = overflow::write(&self.folder, &bytes)?.into_bytes();
        }
        self.known.insert(key.clone(), Extent::of(&bytes));
        self.db.insert(key, bytes)?;
        Ok(())
    }
}
