//! The board on disk. The journal is the commit point. The store is the second copy: sled holds
//! the current state, and a file beside it repeats the journal.

mod copies;
pub mod format;
pub mod journal;
mod overflow;
mod recover;
mod seal;
pub mod shelf;
mod state;
mod upgrade;
mod versions;

pub use copies::salvage;
pub use versions::check_format;

use crate::base::error::{Error, Result};
use crate::base::paths::BoardPaths;
use crate::board::event::Record;
use crate::board::setup::Setup;
use crate::board::shelf::Allowance;
use crate::board::{Board, Changes};
use crate::engine::command::{Receipt, Reply};
use journal::{Position, Reader};
use seal::{Seal, Stamps};
use state::{Checkpoint, StateDb, Unsaved};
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
    unsaved: Unsaved,
    /// Without sled nothing would remember what was shelved.
    can_shelve: bool,
    saved_seq: u64,
    /// sled's one writer. It returns the state if that is still sound.
    writer: (mpsc::Sender<Checkpoint>, JoinHandle<Option<StateDb>>),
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
        let io = |error| paths.unusable(error);
        let mut reader = Reader::open(&paths.journal(), recovered.stored.offset).map_err(io)?;
        while let Some(commit) = reader.next_after(board.seq()).map_err(io)? {
            shelf::answer(paths, &mut board, |board| board.has_subjects_of(&commit.records))?;
            commit.records.iter().for_each(|record| board.apply(record));
        }
        // A killed host may have left a commit unsynced, which is about to be acted on.
        let journal = open(paths.journal()).and_then(|journal| journal.sync_data().map(|()| journal)).map_err(io)?;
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
            unsaved: Unsaved::default(),
            can_shelve: state.is_some(),
            saved_seq,
            writer: (checkpoints, std::thread::spawn(move || save_checkpoints(state, &inbox))),
        };
        if let Some(history) =
            store.history.as_ref().filter(|file| file.metadata().is_ok_and(|file| file.len() > store.history_len))
        {
            let _ = history.set_len(store.history_len);
        }
        store.note(board.commit());
        store.extend_history();
        store.stamps = Some(seal::stamps(paths));
        // After an upgrade or a rebuild, all of the past is in memory.
        store.checkpoint(&mut board);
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
        self.unsaved.tasks.extend(changes.tasks.into_keys());
        self.unsaved.missions.extend(changes.missions.into_keys());
    }

    pub fn is_checkpoint_due(&self, board: &Board) -> bool {
        self.saved_seq != self.end.seq || board.shelved().count() < board.stored().shelf.len()
    }

    /// Shelves what is due, and hands the changed records to sled's writer. `board` must have no uncommitted events.
    pub fn checkpoint(&mut self, board: &mut Board) {
        if !self.is_checkpoint_due(board) {
            return;
        }
        for bundle in board.put_back(&self.unsaved.tasks) {
            self.unsaved.tasks.extend(bundle.tasks());
            self.unsaved.bundles.insert(bundle.place.offset, None);
        }
        if self.saved_seq != self.end.seq {
            self.shelve(board);
            let _ = self.writer.0.send(Checkpoint::of(board, std::mem::take(&mut self.unsaved), self.end.offset));
            self.saved_seq = self.end.seq;
        }
    }

    /// If the disk is full, the tasks stay in memory.
    fn shelve(&mut self, board: &mut Board) {
        let due = board.due_for_shelf(Allowance::USUAL);
        if self.can_shelve
            && !due.is_empty()
            && !self.is_unlinked()
            && let Ok(bundles) = shelf::write(&self.paths, board, due)
        {
            for bundle in &bundles {
                self.unsaved.tasks.extend(bundle.tasks());
                self.unsaved.bundles.insert(bundle.place.offset, Some(bundle.clone()));
            }
            board.shelve(bundles);
        }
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

    pub fn close(mut self, board: &mut Board) {
        self.checkpoint(board);
        let is_untouched = self.is_untouched();
        let (checkpoints, writer) = self.writer;
        drop(checkpoints);
        if writer.join().ok().flatten().is_some_and(|state| state.is_bloated()) {
            let everything = Checkpoint::of(board, Unsaved::everything(board), self.end.offset);
            if let Err(error) = StateDb::empty(&self.paths).and_then(|mut state| state.save(everything)) {
                tracing::warn!(%error, "the next open rebuilds the state");
            }
        }
        // The seal must not claim more than a power cut would leave.
        let is_durable = self.history.is_some_and(|history| history.sync_data().is_ok());
        let whole_commits = if is_durable && self.history_len == self.end.offset { self.history_len } else { 0 };
        Seal::write(&self.paths, self.end, whole_commits);
        if !is_untouched {
            Seal::break_stamps(&self.paths);
        }
    }
}

/// If sled fails, it is left behind, and the next open catches it up from the journal.
fn save_checkpoints(state: Option<StateDb>, checkpoints: &mpsc::Receiver<Checkpoint>) -> Option<StateDb> {
    let mut state = state?;
    let saved = checkpoints.iter().try_for_each(|checkpoint| state.save(checkpoint));
    saved.inspect_err(|error| tracing::warn!(%error, "sled is left behind")).ok().map(|()| state)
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
