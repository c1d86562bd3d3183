//! The promise that the shelf changes nothing: a command does the same to a board that has shelved all that it can.

use super::World;
use crate::board::Board;
use crate::board::shelf::{Allowance, Bundle, Bundles, Place, Shelved};
use crate::engine::command::{Caller, Command};
use crate::engine::{Engine, Refusal};
use std::collections::BTreeSet;
use std::sync::Arc;

/// `whole` stands for the disk.
fn take_in(board: &mut Board, bundles: Bundles, whole: &Board) {
    let tasks_of = |bundle: &Bundle| bundle.tasks().map(|ix| whole.stored().tasks[ix].clone()).collect();
    board.take_in(bundles.into_iter().map(|bundle| (bundle.clone(), tasks_of(&bundle))).collect());
}

impl World {
    pub(super) fn try_with_a_shelf(&mut self, caller: &Caller, command: &Command) {
        let whole = self.engine.board();
        let due = whole.due_for_shelf(Allowance { kept: 0, tolerated: 0 });
        if due.is_empty() || !self.is_faulty {
            return;
        }
        let placed = |(bundle, offset)| Arc::new(Bundle { place: Place { offset, ..Place::default() }, ..bundle });
        let mut shelved = whole.clone();
        shelved.commit();
        shelved.shelve(due.into_iter().zip(0..).map(placed).collect());
        assert_eq!(shelved.inbox(), whole.inbox(), "the shelf hides a need");
        for ix in whole.missions() {
            assert_eq!(
                shelved.mission_progress(ix),
                whole.mission_progress(ix),
                "the shelf changes how a mission stands"
            );
        }
        let mut watcher = shelved.clone();
        let [(mut shelved, with_shelf), (_, without)] = [shelved, whole.clone()].map(|mut board| {
            // A refusal rolls back to the last commit, and this engine lacks the events since.
            board.commit();
            // Ranks are refreshed only when a task can start, or by shelving, and they order the questions.
            board.refresh_ranks();
            let mut engine = Engine::new(board, self.engine.0.seed);
            let is_obeyed = loop {
                match engine.try_command(self.now, caller, command.clone()) {
                    Err(Refusal::Shelved(Shelved(needed))) => engine.with_shelf(|board| take_in(board, needed, whole)),
                    reply => break reply.is_ok(),
                }
            };
            engine.advance(self.now);
            (engine.0.board, (is_obeyed, engine.0.records))
        });
        assert_eq!(with_shelf, without, "{command:?} does something else to a board with a shelf");
        while let Err(Shelved(needed)) = watcher.has_subjects_of(&with_shelf.1) {
            take_in(&mut watcher, needed, whole);
        }
        with_shelf.1.iter().for_each(|record| watcher.apply(record));
        let changed = BTreeSet::from_iter(shelved.commit().tasks.into_keys());
        shelved.put_back(&changed);
        assert!(shelved.is_consistent() && watcher.is_consistent(), "a board with a shelf is out of step");
        assert!(changed.iter().all(|&ix| shelved[ix] == watcher[ix]), "a change was put back on the shelf");
    }
}
