//! The current state in sled, so that opening a board does not replay its history.
//!
//! It has the missions, the tasks that are not on the shelf, and the list of the shelf's bundles.

use super::format::convert::{Load, Save};
use super::format::v2::snapshot::{self as stored, Page, Summary, VERSION};
use super::journal::Position;
use super::{overflow, shelf};
use crate::base::wire;
use crate::board::bundle::Bundle;
use crate::board::{Board, Head, Mission, MissionIx, Snapshot, Task, TaskIx};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;
use std::{fs, io};

/// sled puts larger values in blob files, which it never syncs.
const CHUNK: usize = 3000;
/// Tasks are stored this many to a record, as sled spends kilobytes of memory on each key of a batch.
const PAGE: usize = 16;
/// Opening sled rewrites its files, so the version has a file of its own.
const VERSION_FILE: &str = "version.json";

const SUMMARY: &[u8] = b"h";
const MISSIONS: &[u8] = b"m";
const PAGES: &[u8] = b"t";
const BUNDLES: &[u8] = b"b";
/// sled never gives room back. Its file is written anew once it is this much larger than its records need.
const SLACK_BYTES: u64 = 4 << 20;
const SLACK_FACTOR: u64 = 8;

/// A record's key, without the number of the chunk that ends it.
type Key = Vec<u8>;

fn key(prefix: &[u8], number: u64) -> Key {
    [prefix, &number.to_be_bytes()].concat()
}

/// A damaged file must not pass for a newer one, so the number is there twice.
#[derive(Serialize, Deserialize)]
struct VersionFile {
    version: u32,
    complement: u32,
}

/// The version of the snapshot in `folder`, if that is readable.
pub fn version(folder: &Path) -> Option<u32> {
    let file: VersionFile = serde_json::from_slice(&fs::read(folder.join(VERSION_FILE)).ok()?).ok()?;
    (file.complement == !file.version).then_some(file.version)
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
        Unsaved { missions: board.missions().collect(), tasks: board.tasks().collect(), bundles }
    }
}

/// The records that are to be written.
pub struct Checkpoint {
    pub head: Head,
    offset: u64,
    task_count: usize,
    missions: Vec<(MissionIx, Arc<Mission>)>,
    /// By their numbers.
    pages: BTreeMap<usize, Vec<(TaskIx, Arc<Task>)>>,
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

pub struct SnapshotDb {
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
        Extent {
            crc: crc32fast::hash(value),
            bytes: value.len(),
            overflow: overflow::named_by(value).map(str::to_owned),
        }
    }
}

impl SnapshotDb {
    pub fn open(folder: &Path) -> Result<(SnapshotDb, Snapshot, Position), SnapshotFault> {
        let load = || SnapshotDb::connect(folder)?.load(folder);
        crate::base::panic::contain(load).unwrap_or_else(|panic| Err(SnapshotFault::Damaged(panic)))
    }

    fn connect(folder: &Path) -> Result<SnapshotDb, SnapshotFault> {
        if version(folder) != Some(VERSION) {
            if folder.join("db").exists() {
                return Err(SnapshotFault::Damaged("its version is unreadable".to_owned()));
            }
            let file = wire::encode(&VersionFile { version: VERSION, complement: !VERSION });
            fs::create_dir_all(folder)
                .and_then(|()| fs::write(folder.join(VERSION_FILE), file))
                .map_err(sled::Error::Io)?;
        }
        remove_half_written_files(folder).map_err(sled::Error::Io)?;
        Ok(SnapshotDb { db: open_db(folder)?, folder: folder.to_owned(), known: BTreeMap::new() })
    }

    fn load(mut self, folder: &Path) -> Result<(SnapshotDb, Snapshot, Position), SnapshotFault> {
        let mut summary = Summary::default();
        let mut snapshot = Snapshot::default();
        self.read(SUMMARY, |read| summary = read)?;
        self.read(MISSIONS, |mission: stored::Mission| snapshot.missions.push(mission.load()))?;
        self.read(BUNDLES, |bundle: stored::Bundle| snapshot.shelf.push(bundle.load()))?;
        self.read(PAGES, |page: Page| {
            snapshot.tasks.extend(page.into_iter().map(|(ix, task)| (TaskIx(ix), task.load())))
        })?;
        let found = snapshot.tasks.iter().count() + snapshot.shelf.iter().map(|bundle| bundle.size()).sum::<usize>();
        if (self.digest(), found) != (summary.digest, summary.task_count) {
            return Err(SnapshotFault::Damaged("its records do not add up".to_owned()));
        }
        if !shelf::read_ids(folder, &mut snapshot.shelf).is_empty() || shelf::is_marked_damaged(folder) {
            return Err(SnapshotFault::Damaged("its shelf is corrupt or missing".to_owned()));
        }
        let position = Position { offset: summary.offset, seq: summary.head.seq };
        Ok((self, Snapshot { head: summary.head.load(), task_count: summary.task_count, ..snapshot }, position))
    }

    /// Hands over each record whose key starts with `prefix`, in order.
    fn read<T: DeserializeOwned>(&mut self, prefix: &[u8], mut take: impl FnMut(T)) -> Result<(), SnapshotFault> {
        let record_key = |chunk_key: &[u8]| chunk_key[..chunk_key.len().saturating_sub(size_of::<u32>())].to_vec();
        let mut entries = self.db.scan_prefix(prefix).peekable();
        while let Some(entry) = entries.next() {
            let (chunk_key, first) = entry?;
            let key = record_key(&chunk_key);
            let mut bytes = first.to_vec();

            while let Some(Ok((_, more))) =
                entries.next_if(|next| matches!(next, Ok((other, _)) if record_key(other) == key))
            {
                bytes.extend_from_slice(&more);
            }
            let extent = Extent::of(&bytes);
            if let Some(name) = &extent.overflow {
                bytes = overflow::read(&self.folder, name)
                    .ok_or_else(|| SnapshotFault::Damaged(format!("{name} is corrupt or missing")))?;
            }
            take(decode(&bytes)?);
            self.known.insert(key, extent);
        }
        Ok(())
    }

    fn digest(&self) -> u64 {
        self.known.iter().filter(|(key, _)| *key != SUMMARY).map(|(_, extent)| u64::from(extent.crc)).sum()
    }

    pub fn is_bloated(&self, folder: &Path) -> bool {
        let needed: usize = self.known.values().map(|extent| extent.bytes).sum();
        let blobs = fs::read_dir(folder.join("blobs")).into_iter().flatten().flatten().map(|entry| entry.path());
        let taken: u64 = blobs.chain([folder.join("db")]).filter_map(|path| Some(path.metadata().ok()?.len())).sum();
        taken > SLACK_BYTES + SLACK_FACTOR * needed as u64
    }

    /// Makes a state in `folder`, which has none.
    pub fn create(folder: &Path, checkpoint: Checkpoint) -> io::Result<()> {
        SnapshotDb::connect(folder).map_err(|_| io::Error::other("sled cannot be opened"))?.write(checkpoint)
    }

    /// After an error the handle is dead, and must be dropped.
    pub fn write(&mut self, checkpoint: Checkpoint) -> io::Result<()> {
        let mut batch = sled::Batch::default();
        for (ix, mission) in &checkpoint.missions {
            self.put(&mut batch, key(MISSIONS, ix.0.into()), &<stored::Mission as Save<Mission>>::save(mission))?;
        }
        for (&number, tasks) in &checkpoint.pages {
            let page: Page = tasks.iter().map(|(ix, task)| (ix.0, Save::save(task))).collect();
            match page.is_empty() {
                true => self.remove(&mut batch, &key(PAGES, number as u64)),
                false => self.put(&mut batch, key(PAGES, number as u64), &page)?,
            }
        }
        for (&offset, bundle) in &checkpoint.bundles {
            match bundle {
                Some(bundle) => {
                    self.put(&mut batch, key(BUNDLES, offset), &<stored::Bundle as Save<Bundle>>::save(bundle))?
                }
                None => self.remove(&mut batch, &key(BUNDLES, offset)),
            }
        }
        let Checkpoint { head, offset, task_count, .. } = checkpoint;
        let summary = Summary { head: Save::save(&head), offset, task_count, digest: self.digest() };
        self.put(&mut batch, SUMMARY.to_vec(), &summary)?;
        self.db.apply_batch(batch)?;
        self.db.flush()?;
        overflow::remove_all_but(
            &self.folder,
            &self.known.values().filter_map(|extent| extent.overflow.as_deref()).collect(),
        )
    }

    fn put(&mut self, batch: &mut sled::Batch, key: Key, record: &impl Serialize) -> io::Result<()> {
        self.remove(batch, &key);
        let mut bytes = serde_json::to_vec(record)?;
        if bytes.len() > overflow::THRESHOLD {
            bytes = overflow::write(&self.folder, &bytes)?.into_bytes();
        }
        for (piece, chunk) in bytes.chunks(CHUNK).zip(0..) {
            batch.insert(chunk_key(&key, chunk), piece);
        }
        self.known.insert(key, Extent::of(&bytes));
        Ok(())
    }

    fn remove(&mut self, batch: &mut sled::Batch, key: &Key) {
        for chunk in 0..self.known.remove(key).map_or(0, |extent| extent.bytes.div_ceil(CHUNK) as u32) {
            batch.remove(chunk_key(key, chunk));
        }
    }
}

fn chunk_key(key: &[u8], chunk: u32) -> Key {
    [key, &chunk.to_be_bytes()].concat()
}

pub enum SnapshotFault {
    Damaged(String),
    /// The files may be sound, but cannot be opened now.
    Unavailable(io::Error),
}

impl From<sled::Error> for SnapshotFault {
    fn from(error: sled::Error) -> SnapshotFault {
        use io::ErrorKind::*;
        match error {
            sled::Error::Io(error)
                if matches!(
                    error.kind(),
                    StorageFull | QuotaExceeded | FileTooLarge | PermissionDenied | ReadOnlyFilesystem
                ) || is_locked(&error) =>
            {
                SnapshotFault::Unavailable(error)
            }
            other => SnapshotFault::Damaged(other.to_string()),
        }
    }
}

fn is_locked(error: &io::Error) -> bool {
    error.to_string().contains("could not acquire lock")
}

/// A process that is killed while sled opens can leave these, and sled would take them for damage.
fn remove_half_written_files(folder: &Path) -> io::Result<()> {
    let is_new = !folder.join("db").exists();
    for entry in fs::read_dir(folder)? {
        let path = entry?.path();
        if path.extension().is_some_and(|end| end == "generating") || (is_new && path.ends_with("conf")) {
            fs::remove_file(path)?;
        }
    }
    Ok(())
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

fn decode<T: DeserializeOwned>(bytes: &[u8]) -> Result<T, SnapshotFault> {
    serde_json::from_slice(bytes).map_err(|error| SnapshotFault::Damaged(format!("a record is unreadable: {error}")))
}
