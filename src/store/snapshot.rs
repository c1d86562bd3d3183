//! The current state in sled, so that opening a board does not replay its history.
//!
//! Each mission has a record of its own, and its tasks lie in pages on two shelves: open and finished. A shelf
//! is found by its key's prefix and checked against its mission's record, so it can be read without any other.

use super::format::convert::{Load, Save};
use super::format::v2::snapshot::{MissionRecord, Page, Summary, VERSION};
use super::journal::Position;
use crate::base::wire;
use crate::board::{Board, Head, Mission, MissionIx, Snapshot, Status, Task, TaskIx};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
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

/// A record's key, without the number of the chunk that ends it.
type Key = Vec<u8>;

#[derive(Clone, Copy, PartialEq)]
enum Shelf {
    Open,
    /// Pages whose tasks are all done or cancelled.
    Finished,
}

impl Shelf {
    fn prefix(self, mission: MissionIx) -> Key {
        let letter = if self == Shelf::Open { b'o' } else { b'f' };
        [&[letter][..], &mission.0.to_be_bytes()].concat()
    }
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

/// The records that changed since the last checkpoint.
pub struct Checkpoint {
    pub head: Head,
    offset: u64,
    missions: Vec<ChangedMission>,
}

struct ChangedMission {
    ix: MissionIx,
    mission: Arc<Mission>,
    tasks: usize,
    done: usize,
    cancelled: usize,
    /// By their numbers.
    pages: BTreeMap<usize, Vec<(TaskIx, Arc<Task>)>>,
}

impl Checkpoint {
    pub fn of(board: &Board, missions: BTreeSet<MissionIx>, tasks: BTreeSet<TaskIx>, offset: u64) -> Checkpoint {
        let stored = board.stored();
        let mut changed: BTreeMap<MissionIx, BTreeSet<usize>> =
            missions.into_iter().map(|ix| (ix, BTreeSet::new())).collect();
        for ix in tasks {
            let mission = board[ix].mission;
            changed
                .entry(mission)
                .or_default()
                .insert(board.members(mission).partition_point(|&other| other < ix) / PAGE);
        }
        let describe = |(ix, numbers): (MissionIx, BTreeSet<usize>)| {
            let page = |number: usize| {
                let members = board.members(ix).iter().skip(number * PAGE).take(PAGE);
                (number, members.map(|&task| (task, stored.tasks[task.get()].clone())).collect())
            };
            ChangedMission {
                ix,
                mission: stored.missions[ix.get()].clone(),
                tasks: board.members(ix).len(),
                done: board.count(ix, Status::Done),
                cancelled: board.count(ix, Status::Cancelled),
                pages: numbers.into_iter().map(page).collect(),
            }
        };
        Checkpoint { head: stored.head.clone(), offset, missions: changed.into_iter().map(describe).collect() }
    }
}

pub struct SnapshotDb {
    db: sled::Db,
    /// The records that have been read or written.
    known: BTreeMap<Key, Extent>,
}

struct Extent {
    crc: u32,
    chunks: u32,
}

impl SnapshotDb {
    pub fn open(folder: &Path) -> Result<(SnapshotDb, Snapshot, Position), SnapshotFault> {
        let load = || SnapshotDb::connect(folder)?.load();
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
        Ok(SnapshotDb { db: open_db(folder)?, known: BTreeMap::new() })
    }

    fn load(mut self) -> Result<(SnapshotDb, Snapshot, Position), SnapshotFault> {
        let (summary, records) = self.read_missions()?;
        let mut tasks = Vec::with_capacity(records.iter().map(|record| record.tasks).sum());
        for (record, ix) in records.iter().zip((0..).map(MissionIx)) {
            for shelf in [Shelf::Open, Shelf::Finished] {
                tasks.extend(self.read_shelf(ix, record, shelf)?);
            }
        }
        tasks.sort_unstable_by_key(|(ix, _)| *ix);
        if !tasks.iter().enumerate().all(|(position, (ix, _))| ix.get() == position) {
            return Err(does_not_add_up());
        }
        let snapshot = Snapshot {
            head: summary.head.load(),
            missions: records.into_iter().map(|record| record.mission.load()).collect(),
            tasks: tasks.into_iter().map(|(_, task)| task).collect(),
        };
        let position = Position { offset: summary.offset, seq: snapshot.head.seq };
        Ok((self, snapshot, position))
    }

    fn read_missions(&mut self) -> Result<(Summary, Vec<MissionRecord>), SnapshotFault> {
        let mut summary = Summary::default();
        self.read(SUMMARY, |read| summary = read)?;
        let mut records = Vec::new();
        self.read(MISSIONS, |record| records.push(record))?;
        if self.digest(MISSIONS) == summary.digest { Ok((summary, records)) } else { Err(does_not_add_up()) }
    }

    fn read_shelf(
        &mut self,
        mission: MissionIx,
        record: &MissionRecord,
        shelf: Shelf,
    ) -> Result<Vec<(TaskIx, Arc<Task>)>, SnapshotFault> {
        let prefix = shelf.prefix(mission);
        let mut tasks = Vec::new();
        self.read(&prefix, |page: Page| tasks.extend(page.into_iter().map(|(ix, task)| (TaskIx(ix), task.load()))))?;
        let expected = if shelf == Shelf::Open { record.open_digest } else { record.finished_digest };
        if self.digest(&prefix) == expected { Ok(tasks) } else { Err(does_not_add_up()) }
    }

    /// Hands over each record whose key starts with `prefix`, in order.
    fn read<T: DeserializeOwned>(&mut self, prefix: &[u8], mut take: impl FnMut(T)) -> Result<(), SnapshotFault> {
        let record_key = |chunk_key: &[u8]| chunk_key[..chunk_key.len().saturating_sub(size_of::<u32>())].to_vec();
        let mut entries = self.db.scan_prefix(prefix).peekable();
        while let Some(entry) = entries.next() {
            let (chunk_key, first) = entry?;
            let key = record_key(&chunk_key);
            let mut bytes = first.to_vec();
            let mut chunks = 1;
            while let Some(Ok((_, more))) =
                entries.next_if(|next| matches!(next, Ok((other, _)) if record_key(other) == key))
            {
                bytes.extend_from_slice(&more);
                chunks += 1;
            }
            take(decode(&bytes)?);
            self.known.insert(key, Extent { crc: crc32fast::hash(&bytes), chunks });
        }
        Ok(())
    }

    fn digest(&self, prefix: &[u8]) -> u64 {
        let records = self.known.range(prefix.to_vec()..).take_while(|(key, _)| key.starts_with(prefix));
        records.map(|(_, extent)| u64::from(extent.crc)).sum()
    }

    /// After an error the handle is dead, and must be dropped.
    pub fn write(&mut self, checkpoint: Checkpoint) -> io::Result<()> {
        let mut batch = sled::Batch::default();
        for changed in checkpoint.missions {
            self.put_mission(&mut batch, changed)?;
        }
        let summary =
            Summary { head: Save::save(&checkpoint.head), offset: checkpoint.offset, digest: self.digest(MISSIONS) };
        self.put(&mut batch, SUMMARY.to_vec(), &summary)?;
        self.db.apply_batch(batch)?;
        self.db.flush()?;
        Ok(())
    }

    fn put_mission(&mut self, batch: &mut sled::Batch, changed: ChangedMission) -> io::Result<()> {
        let ChangedMission { ix, mission, tasks, done, cancelled, pages } = changed;
        for (number, members) in pages {
            let key = |shelf: Shelf| [shelf.prefix(ix), (number as u32).to_be_bytes().to_vec()].concat();
            let is_finished = members.iter().all(|(_, task)| task.status().is_finished());
            let (shelf, other) =
                if is_finished { (Shelf::Finished, Shelf::Open) } else { (Shelf::Open, Shelf::Finished) };
            self.remove(batch, &key(other));
            let page: Page = members.iter().map(|(ix, task)| (ix.0, Save::save(task))).collect();
            self.put(batch, key(shelf), &page)?;
        }
        let record = MissionRecord {
            mission: Save::save(&mission),
            tasks,
            done,
            cancelled,
            open_digest: self.digest(&Shelf::Open.prefix(ix)),
            finished_digest: self.digest(&Shelf::Finished.prefix(ix)),
        };
        self.put(batch, [MISSIONS, &ix.0.to_be_bytes()].concat(), &record)
    }

    fn put(&mut self, batch: &mut sled::Batch, key: Key, record: &impl Serialize) -> io::Result<()> {
        self.remove(batch, &key);
        let bytes = serde_json::to_vec(record)?;
        for (piece, chunk) in bytes.chunks(CHUNK).zip(0..) {
            batch.insert(chunk_key(&key, chunk), piece);
        }
        self.known.insert(key, Extent { crc: crc32fast::hash(&bytes), chunks: bytes.len().div_ceil(CHUNK) as u32 });
        Ok(())
    }

    fn remove(&mut self, batch: &mut sled::Batch, key: &Key) {
        for chunk in 0..self.known.remove(key).map_or(0, |extent| extent.chunks) {
            batch.remove(chunk_key(key, chunk));
        }
    }
}

fn chunk_key(key: &[u8], chunk: u32) -> Key {
    [key, &chunk.to_be_bytes()].concat()
}

fn does_not_add_up() -> SnapshotFault {
    SnapshotFault::Damaged("its records do not add up".to_owned())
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

#[cfg(test)]
mod tests {
    use super::*;
    use crate::engine::Engine;
    use crate::engine::command::{Caller, Command, NewTask};

    #[test]
    fn open_work_is_read_and_checked_without_any_finished_page() {
        let mut engine = Engine::new(Board::default(), 0);
        let mut give = |command| engine.command(crate::base::units::Time(0), &Caller::Person, command).unwrap();
        for (mission, count) in [("ended", 40), ("main", 2 * PAGE + 1)] {
            for number in 0..count {
                let id = format!("{mission}-{number}");
                give(Command::Add(Box::new(NewTask {
                    id: Some(id.clone()),
                    mission: Some(mission.to_owned()),
                    ..NewTask::default()
                })));
                if id != format!("main-{}", 2 * PAGE) {
                    give(Command::Resolve { task: id, result: String::new() });
                }
            }
        }
        let board = engine.board();
        let folder = tempfile::tempdir().unwrap();
        let mut db = SnapshotDb::connect(folder.path()).ok().unwrap();
        db.write(Checkpoint::of(board, board.missions().collect(), board.tasks().collect(), 0)).unwrap();
        for key in db.db.scan_prefix(b"f").keys() {
            db.db.remove(key.unwrap()).unwrap();
        }
        db.known.clear();

        let (_, records) = db.read_missions().ok().unwrap();
        assert_eq!([records[0].tasks, records[0].done], [40, 40]);
        assert!(db.read_shelf(MissionIx(0), &records[0], Shelf::Open).ok().unwrap().is_empty());
        let open = db.read_shelf(MissionIx(1), &records[1], Shelf::Open).ok().unwrap();
        assert_eq!(open.iter().map(|(_, task)| task.id.as_str()).collect::<Vec<_>>(), ["main-32"]);
        assert!(
            db.read_shelf(MissionIx(1), &records[1], Shelf::Finished).is_err(),
            "the loss shows once they are read"
        );
    }
}
