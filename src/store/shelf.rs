//! The shelf's file. Bundles are added at its end and never change, so any process can read one without a lock.

use super::journal::Reader;
use crate::base::error::Result;
use crate::base::paths::BoardPaths;
use crate::base::wire;
use crate::board::event::Record;
use crate::board::setup::Setup;
use crate::board::shelf::{Archive, Bundle, Bundles, Place, Refusal, Shelved, Unpacked};
use crate::board::{Board, Task};
use flate2::Compression;
use flate2::bufread::DeflateDecoder;
use flate2::write::DeflateEncoder;
use std::collections::BTreeMap;
use std::fs::{File, OpenOptions};
use std::io::{self, BufReader};
use std::os::unix::fs::{FileExt, OpenOptionsExt};
use std::sync::Arc;

/// Left by whoever could not read a bundle. The next host then rebuilds the state.
const DAMAGE_MARK: &str = "shelf.damaged";
const COMPRESSION_LEVEL: u32 = 2;

/// Adds the tasks of `bundles` to the file, and returns the bundles with their places once that is durable.
pub(super) fn write(paths: &BoardPaths, board: &Board, bundles: Vec<Bundle>) -> io::Result<Bundles> {
    let file = OpenOptions::new().write(true).create(true).truncate(false).mode(0o600).open(paths.shelf())?;
    let start = file.metadata()?.len();
    let mut end = start;
    let append = |bundle: Bundle| {
        let ids: Vec<u8> = bundle.ids.iter().flat_map(|hash| hash.to_le_bytes()).collect();
        let mut lines = DeflateEncoder::new(Vec::new(), Compression::new(COMPRESSION_LEVEL));
        for ix in bundle.tasks() {
            wire::write(&mut lines, &board[ix])?;
        }
        let tasks = lines.finish()?;
        let place = Place {
            offset: end,
            ids_crc: crc32fast::hash(&ids),
            tasks_len: tasks.len(),
            tasks_crc: crc32fast::hash(&tasks),
        };
        for part in [ids, tasks] {
            file.write_all_at(&part, end)?;
            end += part.len() as u64;
        }
        Ok(Arc::new(Bundle { place, ..bundle }))
    };
    let written: io::Result<Bundles> = bundles.into_iter().map(append).collect();
    written.and_then(|placed| file.sync_data().map(|()| placed)).inspect_err(|_| drop(file.set_len(start)))
}

fn read_checked(file: &File, offset: u64, length: usize, crc: u32) -> Option<Vec<u8>> {
    let mut bytes = vec![0; length];
    file.read_exact_at(&mut bytes, offset).ok()?;
    (crc32fast::hash(&bytes) == crc).then_some(bytes)
}

fn ids_length(bundle: &Bundle) -> usize {
    bundle.size() * size_of::<u32>()
}

/// Gives each of `bundles` its ids. Returns those whose ids cannot be read.
pub(super) fn read_ids(paths: &BoardPaths, bundles: &mut Bundles) -> Bundles {
    let Some(Ok(file)) = (!bundles.is_empty()).then(|| File::open(paths.shelf())) else { return bundles.clone() };
    let mut unreadable = Vec::new();
    for bundle in bundles {
        match read_checked(&file, bundle.place.offset, ids_length(bundle), bundle.place.ids_crc) {
            Some(bytes) => {
                Arc::make_mut(bundle).ids = bytes.as_chunks().0.iter().map(|hash| u32::from_le_bytes(*hash)).collect()
            }
            None => unreadable.push(bundle.clone()),
        }
    }
    unreadable
}

fn read_tasks(file: &File, bundle: &Bundle) -> Option<Vec<Arc<Task>>> {
    let Place { offset, tasks_len, tasks_crc, .. } = bundle.place;
    let packed = read_checked(file, offset + ids_length(bundle) as u64, tasks_len, tasks_crc)?;
    let mut lines = BufReader::new(DeflateDecoder::new(&packed[..]));
    bundle.tasks().map(|_| wire::read(&mut lines).ok()).collect()
}

pub fn is_marked_damaged(paths: &BoardPaths) -> bool {
    paths.store().join(DAMAGE_MARK).exists()
}

/// For a state that is made afresh, and so has no bundles.
pub(super) fn remove(paths: &BoardPaths) {
    let _ = std::fs::remove_file(paths.shelf());
    let _ = std::fs::remove_file(paths.store().join(DAMAGE_MARK));
}

/// Reads the tasks of `bundles`. What the shelf has lost comes from the journal, which takes longer.
pub fn read(paths: &BoardPaths, bundles: Bundles) -> Result<Unpacked> {
    let file = File::open(paths.shelf()).ok();
    let distinct: BTreeMap<u64, Arc<Bundle>> =
        bundles.into_iter().map(|bundle| (bundle.place.offset, bundle)).collect();
    let (mut unpacked, mut lost) = (Vec::new(), Vec::new());
    for bundle in distinct.into_values() {
        match file.as_ref().and_then(|file| read_tasks(file, &bundle)) {
            Some(tasks) => unpacked.push((bundle, tasks)),
            None => lost.push(bundle),
        }
    }
    if !lost.is_empty() {
        let _ = std::fs::write(paths.store().join(DAMAGE_MARK), "");
        unpacked.extend(replay(paths, lost).map_err(|error| paths.unusable(error))?);
    }
    Ok(unpacked)
}

/// `bundles` are in the order that they were shelved.
fn replay(paths: &BoardPaths, bundles: Bundles) -> io::Result<Unpacked> {
    let mut reader = Reader::open(&paths.journal(), 0)?;
    let mut board = Board::default();
    let unpack = |bundle: Arc<Bundle>| {
        while board.seq() < bundle.seq {
            let commit = reader.next_after(board.seq())?;
            let commit =
                commit.filter(|commit| commit.records.first().is_some_and(|first| first.seq == board.seq() + 1));
            let commit = commit
                .ok_or_else(|| io::Error::other("its shelf and its journal are both damaged; run `dagboard doctor`"))?;
            commit.records.iter().for_each(|record| board.apply(record));
            board.commit();
        }
        let tasks = bundle.tasks().map(|ix| board.stored().tasks[ix].clone()).collect();
        Ok((bundle, tasks))
    };
    bundles.into_iter().map(unpack).collect()
}

/// Asks `question` until the board has all that it needs.
pub fn answer<T, E: Into<Refusal>>(
    paths: &BoardPaths,
    board: &mut Board,
    mut question: impl FnMut(&Board) -> Result<T, E>,
) -> Result<T> {
    loop {
        match question(board).map_err(E::into) {
            Ok(answer) => return Ok(answer),
            Err(Refusal::Error(error)) => return Err(error),
            Err(Refusal::Shelved(Shelved(bundles))) => board.take_in(read(paths, bundles)?),
        }
    }
}

pub fn archive(paths: &BoardPaths, board: Board) -> Result<Archive> {
    Archive::load(board, |bundles| read(paths, bundles))
}

/// Makes a board of a host's state.
pub fn open(paths: &BoardPaths, mut state: crate::board::Snapshot, setup: Setup) -> Result<Board> {
    let unlisted = read_ids(paths, &mut state.shelf);
    let mut board = Board::restore(state, setup);
    // With no ids to go by, only its tasks can say which names it has.
    if !unlisted.is_empty() {
        board.take_in(read(paths, unlisted)?);
    }
    Ok(board)
}

/// Applies a host's news to a copy of its board.
pub fn follow(paths: &BoardPaths, board: &mut Board, records: &[Record], setup: Option<Box<Setup>>) -> Result<()> {
    answer(paths, board, |board| board.has_subjects_of(records))?;
    board.follow(records, setup);
    Ok(())
}

/// Gives `fresh` all the tasks that its predecessor had in memory.
pub fn carry_over(paths: &BoardPaths, earlier: &Board, fresh: &mut Board) -> Result<()> {
    answer(paths, fresh, |fresh| fresh.has_tasks(earlier.tasks_in_memory()))
}
