//! The promises about changes. Each file that a worker writes has a name of its own, so this account of who wrote
//! what, and of what has been taken back, needs nothing from the rules that it checks.

use crate::board::event::{Event, Record, TaskEvent};
use crate::board::graph::reach;
use crate::board::merging::MergeState;
use crate::board::task::AnswerKind;
use crate::board::{Board, Status, TaskIx};
use crate::change::Paths;
use crate::change::model::{Files, differing};
use std::collections::{BTreeMap, BTreeSet};

/// The one file that everybody edits.
pub const CONTESTED: &str = "contested";

#[derive(Default)]
pub struct TreeWitness {
    /// Who wrote each file, and which of that task's drops it knew of.
    written: BTreeMap<String, (TaskIx, u64)>,
    /// For each task, the event that last took its work back.
    taken_back: BTreeMap<TaskIx, u64>,
    /// Files that went with other work that was taken back.
    forgotten: Paths,
    main: Files,
    ever_on_main: Paths,
}

impl TreeWitness {
    pub fn new_file(&mut self, ix: TaskIx, epoch: u64) -> String {
        let name = format!("t{}-{}", ix.0, self.written.len());
        self.written.insert(name.clone(), (ix, epoch));
        name
    }

    pub fn note_main(&mut self, files: Files) {
        self.ever_on_main.extend(files.keys().cloned());
        self.main = files;
    }

    pub fn forget(&mut self, ix: TaskIx) {
        self.forgotten.extend(self.files_of(ix));
    }

    /// `board` is as it was before `record`. These are the least that must be dropped, whatever the engine says.
    pub fn observe(&mut self, board: &Board, record: &Record) {
        let Event::Task(ix, event) = &record.event else { return };
        let mut dropped = Vec::new();
        match event {
            TaskEvent::Redone { root, .. } => {
                dropped.extend((ix != root).then_some(*ix));
                let spawned = reach([*ix], |other| board.spawned(other).iter().copied());
                let cancelled =
                    board.children(*ix).iter().copied().filter(|&child| board[child].status() == Status::Cancelled);
                for other in
                    spawned.into_iter().chain(cancelled).filter(|_| record.actor == crate::board::Actor::Person)
                {
                    let is_spared = other == *root
                        || board[other].is_examiner()
                        || board[other].has_merged_changes()
                        || !board[other].has_worktree_work();
                    let last_start = board[other].attempts.last().map(|attempt| attempt.started_seq);
                    assert!(
                        is_spared || Some(board[other].taken_back.dropped) > last_start,
                        "a redo left old work in place"
                    );
                }
            }
            TaskEvent::Dropped => dropped.push(*ix),
            TaskEvent::Done(_) if board[*ix].has_worktree_work() && !board[*ix].is_reconciliation() => {
                let has_failed = matches!(board[*ix].status(), Status::Failed | Status::Cancelled);
                assert!(
                    !has_failed || board[*ix].taken_back.dropped > board[*ix].since_seq,
                    "failed work was resolved and kept"
                );
            }
            _ => {}
        }
        self.taken_back.extend(dropped.into_iter().map(|ix| (ix, record.seq)));
    }

    fn is_dropped(&self, file: &str) -> bool {
        let is_stale = |(ix, epoch): &(TaskIx, u64)| self.taken_back.get(ix).is_some_and(|seq| seq > epoch);
        self.forgotten.contains(file) || self.written.get(file).is_some_and(is_stale)
    }

    fn files_of(&self, ix: TaskIx) -> Paths {
        let own = self.written.iter().filter(|(file, (author, _))| *author == ix && !self.is_dropped(file));
        own.map(|(file, _)| file.clone()).collect()
    }

    /// The work of each ancestor, and of all that was done for one.
    fn ancestors(board: &Board, ix: TaskIx) -> BTreeSet<TaskIx> {
        let ancestors = board.ancestors(ix);
        let spawned = reach(ancestors.iter().copied(), |other| board.spawned(other).iter().copied());
        ancestors
            .into_iter()
            .chain(spawned)
            .filter(|&other| other != ix && board[other].is_done() && board[other].spec.in_worktree())
            .collect()
    }

    /// A worktree starts with the work of its done ancestors and its own, and with none that was dropped.
    pub fn check_start(&self, board: &Board, ix: TaskIx, files: &Files) {
        for file in files.keys().filter(|file| !self.ever_on_main.contains(*file)) {
            assert!(!self.is_dropped(file), "dropped work reached {}: {file}", board[ix].id);
        }
        for file in Self::ancestors(board, ix).into_iter().chain([ix]).flat_map(|other| self.files_of(other)) {
            assert!(files.contains_key(&file), "{} starts without {file}", board[ix].id);
        }
    }

    /// A task's change is just what its workers wrote.
    pub fn check_change(&self, ix: TaskIx, epoch: u64, mut paths: Paths) {
        paths.remove(CONTESTED);
        let is_own =
            |(file, author): &(&String, &(TaskIx, u64))| **author == (ix, epoch) && !self.forgotten.contains(*file);
        let mut own: Paths = self.written.iter().filter(is_own).map(|(file, _)| file.clone()).collect();
        // A later task's merge may have brought a file to the target, and been killed before the board knew.
        own.retain(|file| paths.contains(file) || !self.ever_on_main.contains(file));
        assert_eq!(paths, own, "a change is not what its task did");
    }

    /// A merge of `ix` takes the target to `files`. `checked` is what its checks saw.
    pub fn check_landing(&self, board: &Board, ix: TaskIx, files: &Files, checked: &Files) {
        assert_eq!(files, checked, "what lands is not what was checked");
        let related = reach([ix], |other| {
            let task = &board[other];
            task.parents
                .iter()
                .chain(board.spawned(other).iter().filter(move |_| other != ix))
                .copied()
                .chain(task.spawner())
        });
        for file in differing(&self.main, files).into_iter().filter(|file| file != CONTESTED) {
            assert!(!self.is_dropped(&file), "dropped work landed: {file}");
            let is_named =
                |(author, _): &(TaskIx, u64)| (*author == ix || related.contains(author)) && board[*author].is_done();
            let is_brought = files.contains_key(&file) && self.written.get(&file).is_some_and(is_named);
            assert!(is_brought, "a merge of {} touched a path that is not its own: {file}", board[ix].id);
        }
        assert!(files.get(CONTESTED).is_some_and(|text| text != crate::change::model::MARKERS), "a conflict landed");
    }

    /// When a merge of `ix` is built, it has all the work that it names.
    pub fn check_built(&self, board: &Board, ix: TaskIx, files: &Files) {
        for file in Self::ancestors(board, ix).into_iter().chain([ix]).flat_map(|other| self.files_of(other)) {
            assert!(files.contains_key(&file), "a merge of {} lacks {file}", board[ix].id);
        }
    }

    pub fn check_merged(&self, board: &Board, ix: TaskIx, is_merged: bool) {
        let files = self.files_of(ix);
        let is_on_main = files.iter().all(|file| self.main.contains_key(file));
        assert!(!is_merged || is_on_main, "{} is merged, and its target lacks its work", board[ix].id);
        // The files of work that was reopened may be there from its first merge.
        let was_reopened = board[ix].answers.iter().any(|answer| answer.kind == AnswerKind::Reopened);
        let has_landed = board[ix].merge() == &MergeState::Unmerged && !files.is_empty() && is_on_main && !was_reopened;
        let is_whole =
            || board[ix].landed.as_ref().zip(board[ix].checkout.as_ref()).is_some_and(|(it, now)| it.head == now.head);
        assert!(!(has_landed && is_whole()), "{} is not merged, and its target has its work", board[ix].id);
    }

    pub fn check_kept(&self, kept: Paths) {
        assert!(self.written.keys().all(|file| kept.contains(file)), "work was deleted, and not saved");
    }
}
