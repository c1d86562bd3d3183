//! The board on disk. The journal is the commit point. The store is the second copy: sled holds
//! the current state, and a file beside it repeats the journal.

mod copies;
pub mod format;
pub mod journal;
mod recover;
mod seal;
mod snapshot;
mod upgrade;
mod versions;

pub use copies::salvage;
pub use versions::check_format;

use crate::base::error::{Error, Result};
use crate::base::paths::BoardPaths;
use crate::board::event::Record;
use crate::board::setup::Setup;
use crate::board::{Board, Changes, MissionIx, TaskIx};
use crate::engine::command::{Receipt, Reply};
use journal::{Position, Reader};
use seal::{Seal, Stamps};
use snapshot::{Checkpoint, SnapshotDb};
use std::collections::BTreeSet;
use std::fs::{File, OpenOptions};
use std::io;
use std::os::unix::fs::{FileExt, OpenOptionsExt};
use std::sync::mpsc;
use std::thread::JoinHandle;
use uuid::Uuid;

/// Whoever opens a store must hold the host's lock.
pub struct Store {
    paths: BoardPaths,
    journal: File,
    end: Position,
    history: Option<File>,
    history_len: u64,
    /// How this process last left both files. `None` once anything else has touched them.
    stamps: Option<Stamps>,
    unsaved_tasks: BTreeSet<TaskIx>,
    unsaved_missions: BTreeSet<MissionIx>,
    saved_seq: u64,
    /// sled's one writer. It returns the last sequence number that it flushed.
    writer: (mpsc::Sender<Checkpoint>, JoinHandle<u64>),
}

impl Store {
    /// Also returns what had to be mended, for the user to read.
    pub fn open(paths: &BoardPaths) -> Result<(Store, Board, Vec<String>)> {
        versions::check_contents(paths)?;
        let mut notices = Vec::new();
        upgrade::bring_up_to_date(paths, &mut notices)?;
        let recovered = recover::recover(paths, &mut notices)?;
        let mut board = Board::restore(recovered.snapshot, Setup::default());
        let open = |path| OpenOptions::new().read(true).write(true).create(true).truncate(false).mode(0o600).open(path);
        let mut catch_up = || {
            let mut reader = Reader::open(&paths.journal(), recovered.stored.offset)?;
            while let Some(commit) = reader.next_after(board.seq())? {
                for record in commit.records.iter() {
                    board.apply(record);
                }
            }
            // A killed host may have left a commit unsynced, which is about to be acted on.
            open(paths.journal()).and_then(|journal| journal.sync_data().map(|()| journal))
        };
        let journal = catch_up().map_err(|error| paths.unusable(error))?;
        let (checkpoints, inbox) = mpsc::channel();
        let state = recovered.state;
        let saved_seq = recovered.stored.seq;
        let mut store = Store {
            paths: paths.clone(),
            journal,
            end: recovered.journal,
            history: open(paths.history()).ok(),
            history_len: recovered.history_len,
            stamps: None,
            unsaved_tasks: BTreeSet::new(),
            unsaved_missions: BTreeSet::new(),
            saved_seq,
            writer: (checkpoints, std::thread::spawn(move || write_checkpoints(state, saved_seq, &inbox))),
        };
        if let Some(history) =
            store.history.as_ref().filter(|file| file.metadata().is_ok_and(|file| file.len() > store.history_len))
        {
            let _ = history.set_len(store.history_len);
        }
        store.note(board.commit());
        store.extend_history();
        store.stamps = Some(seal::stamps(paths));
        Ok((store, board, notices))
    }

    /// The journal's length: any later commit is at or after this offset.
    pub fn offset(&self) -> u64 {
        self.end.offset
    }

    /// Returns once the events are durable. After an error, none of them is stored.
    pub fn commit(&mut self, board: &Board, records: &[Record], receipts: &[Receipt]) -> Result<()> {
        let Some(last) = records.last() else { return Ok(()) };
        if self.is_unlinked() {
            return Err(Error::storage(format!("{} was deleted or replaced", self.paths.journal().display()))
                .hint("give the command again"));
        }
        let is_untouched = self.is_untouched();
        let appended = self.append(board, records, receipts, last.seq);
        self.stamps = is_untouched.then(|| seal::stamps(&self.paths));
        appended
    }

    /// Whether the journal that is open is no longer the board's, so that a commit to it would be lost.
    pub fn is_unlinked(&self) -> bool {
        crate::base::sys::is_unlinked(&self.journal)
    }

    fn is_untouched(&self) -> bool {
        self.stamps == Some(seal::stamps(&self.paths))
    }

    fn append(&mut self, board: &Board, records: &[Record], receipts: &[Receipt], seq: u64) -> Result<()> {
        let append = || {
            let line = journal::encode(board, records, receipts)?;
            self.journal.write_all_at(&line, self.end.offset)?;
            self.journal.sync_data().map(|()| line)
        };
        let line = append().map_err(|error| {
            let _ = self.journal.set_len(self.end.offset);
            self.paths.unusable(error)
        })?;
        let is_level = self.history_len == self.end.offset;
        self.end = Position { offset: self.end.offset + line.len() as u64, seq };
        match &self.history {
            Some(history) if is_level && history.write_all_at(&line, self.history_len).is_ok() => {
                self.history_len = self.end.offset
            }
            _ => self.extend_history(),
        }
        Ok(())
    }

    /// Copies what the history lacks. If it cannot, a later commit tries again.
    fn extend_history(&mut self) {
        let Some(history) = &self.history else { return };
        while self.history_len < self.end.offset {
            let mut block = vec![0; (self.end.offset - self.history_len).min(1 << 20) as usize];
            if self
                .journal
                .read_exact_at(&mut block, self.history_len)
                .and_then(|()| history.write_all_at(&block, self.history_len))
                .is_err()
            {
                return;
            }
            self.history_len += block.len() as u64;
        }
    }

    /// Remembers what the next checkpoint must write.
    pub fn note(&mut self, changes: Changes) {
        self.unsaved_tasks.extend(changes.tasks.into_keys());
        self.unsaved_missions.extend(changes.missions.into_keys());
    }

    pub fn is_saved(&self) -> bool {
        self.saved_seq == self.end.seq
    }

    /// Hands the changed records to sled's writer. `board` must have no uncommitted events.
    pub fn checkpoint(&mut self, board: &Board) {
        if self.is_saved() {
            return;
        }
        let checkpoint = Checkpoint::of(
            board,
            std::mem::take(&mut self.unsaved_missions),
            std::mem::take(&mut self.unsaved_tasks),
            self.end.offset,
        );
        let _ = self.writer.0.send(checkpoint);
        self.saved_seq = self.end.seq;
    }

    /// The reply that `request` got, if it was committed at or after `offset`.
    pub fn receipt(&self, request: Uuid, offset: u64) -> io::Result<Option<Reply>> {
        let mut reader = Reader::open(&self.paths.journal(), offset)?;
        while let Some(commit) = reader.next_after(0)? {
            if let Some(receipt) = commit.receipts.iter().find(|receipt| receipt.request == request) {
                return Ok(Some(receipt.reply.clone()));
            }
        }
        Ok(None)
    }

    pub fn close(mut self, board: &Board) {
        self.checkpoint(board);
        let is_untouched = self.is_untouched();
        let (checkpoints, writer) = self.writer;
        drop(checkpoints);
        let state_seq = writer.join().unwrap_or(0);
        // The seal must not claim more than a power cut would leave.
        let is_durable = self.history.is_some_and(|history| history.sync_data().is_ok());
        let whole_commits = if is_durable && self.history_len == self.end.offset { self.history_len } else { 0 };
        Seal::write(&self.paths, self.end, whole_commits, state_seq);
        if !is_untouched {
            Seal::break_stamps(&self.paths);
        }
    }
}

/// If sled fails, it is left behind, and the next open catches it up from the journal.
fn write_checkpoints(mut state: Option<SnapshotDb>, mut flushed: u64, checkpoints: &mpsc::Receiver<Checkpoint>) -> u64 {
    for checkpoint in checkpoints {
        let seq = checkpoint.head.seq;
        match state.as_mut().map(|state| state.write(checkpoint)) {
            Some(Ok(())) => flushed = seq,
            Some(Err(error)) => {
                tracing::warn!(%error, "sled is left behind");
                state = None;
            }
            None => {}
        }
    }
    flushed
}

/// Checks every commit of both copies, whatever the seal says. Returns what is wrong.
pub fn audit(paths: &BoardPaths) -> Result<Vec<String>> {
    versions::check_every_commit(paths)?;
    let mut faults = Vec::new();
    for path in [paths.journal(), paths.history()] {
        let scan = journal::scan(&path, Position::default()).map_err(|error| paths.unusable(error))?;
        if scan.remainder == journal::Remainder::Damaged {
            faults.push(format!("{} is corrupt after event {}", path.display(), scan.sound.seq));
            Seal::break_stamps(paths);
        }
    }
    Ok(faults)
}
