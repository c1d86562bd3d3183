//! The promise that the shelf changes nothing: a command does the same to a board that has shelved all that it can.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::World;
use crate::board::Board;
use crate::board::bundle::{Bundle, Bundles, Place};
use crate::board::shelving::Allowance;
use crate::engine::Engine;
use crate::engine::command::{Caller, Command};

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
        while let needed = command.shelved_reach(&shelved, caller)
            && !needed.is_empty()
        {
            take_in(&mut shelved, needed, whole);
        }

        let [(mut shelved, with_shelf), (_, without)] = [shelved, whole.clone()].map(|mut board| {
            // Ranks are refreshed only when a task can start, or by shelving, and they order the questions.
            board.refresh_ranks();
            let mut engine = Engine::new(board, self.engine.seed);
            let is_obeyed = engine.command(self.now, caller, command.clone()).is_ok();
            engine.advance(self.now);
            (engine.board, (is_obeyed, engine.records))
        });
        assert_eq!(with_shelf, without, "{command:?} does something else to a board with a shelf");
        let needed = watcher.shelved_for(&with_shelf.1);
        take_in(&mut watcher, needed, whole);
        with_shelf.1.iter().for_each(|record| watcher.apply(record));
        let changed = BTreeSet::from_iter(shelved.commit().tasks.into_keys());
        shelved.put_back(&changed);
        assert!(shelved.is_consistent() && watcher.is_consistent(), "a board with a shelf is out of step");
        assert!(changed.iter().all(|&ix| shelved[ix] == watcher[ix]), "a change was put back on the shelf");
    }
}
