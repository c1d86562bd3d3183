//! Choosing what starts: by priority and path length, within slots and locks.

use crate::base::units::Time;
use crate::board::event::TaskEvent;
use crate::board::mission::Budget;
use crate::board::scheduling::{Lane, Locks};
use crate::board::task::AttemptKind;
use crate::board::{Board, State, Status, TaskIx};
use crate::engine::Effect;
use crate::engine::cards::safeguards::place_before_start;
use crate::engine::consequences::settle;
use crate::engine::plans::revisions::take_newer;
use crate::engine::transaction::Transaction;

pub fn end_delays(tx: &mut Transaction) {
    let board = &tx.board;
    let now = tx.now;
    let is_over = |ix: &TaskIx| matches!(board[*ix].state, State::Ready { delay: Some(delay) } if delay.is_over(now));
    // Those that are due come first; those that a clock set back has stranded come last.
    let delayed = || board.delayed().iter().map(|(_, ix)| *ix);
    for ix in delayed().take_while(is_over).chain(delayed().rev().take_while(is_over)).collect::<Vec<_>>() {
        tx.enqueue(ix);
    }
}

pub fn start_tasks(tx: &mut Transaction) {
    if tx.board.queue().lines().any(|(lane, _)| has_room(&tx.board, lane, None, tx.now)) {
        tx.board.refresh_ranks();
    }
    while let Some(ix) = next_borrower(&tx.board, tx.now).or_else(|| next_in_turn(&tx.board, tx.now)) {
        // Its new definition may have other parents, locks or a place in the queue.
        let is_redefined = tx.board[ix].unchecked.is_none() && take_newer(tx, ix);
        if is_redefined || tx.board.must_wait_for_assumption(ix) {
            tx.enqueue(ix);
            settle(tx);
            continue;
        }
        place_before_start(tx, ix);
        if tx.filled_or_blocked(ix).is_some() {
            let kind = if tx.board[ix].unchecked.is_some() { AttemptKind::Checks } else { AttemptKind::Work };
            tx.task_event(ix, TaskEvent::Started(kind));
            let allowance = tx.board.allowance_for(ix);
            if allowance != Budget::default() {
                tx.task_event(ix, TaskEvent::Allotted(allowance));
            }
            tx.effects.extend(tx.board.live_attempt(ix).map(Effect::Launch));
        }
        // A block can wake a spawner, which then wants a slot too.
        if tx.board[ix].status() == Status::Blocked {
            settle(tx);
        }
    }
}

fn has_room(board: &Board, lane: &Lane, lender: Option<TaskIx>, now: Time) -> bool {
    !lane.is_ask
        && board.setup.scope.covers(lane.mission)
        && board.lane_hold(lane).is_none()
        && board.wait_in(lane, now).is_none()
        && board.crowding(lane, lender).is_none()
}

fn held_locks(board: &Board, exempt: impl Fn(TaskIx) -> bool) -> Vec<Locks> {
    let running = board.with_status(Status::Running).iter().filter(|&&ix| !exempt(ix));
    running.map(|&ix| Locks::of(&board[ix].spec)).filter(|locks| !locks.is_empty()).collect()
}

/// The first task in order whose locks are all free. One that has to wait keeps its locks from
/// those behind it, so that a task needing several is never starved by tasks needing one.
fn next_in_turn(board: &Board, now: Time) -> Option<TaskIx> {
    let open = board.queue().lines().filter(|(lane, _)| has_room(board, lane, None, now));
    let mut lines: Vec<_> = open.map(|(_, line)| line.heads().peekable()).collect();
    let mut taken = if lines.is_empty() { Vec::new() } else { held_locks(board, |_| false) };
    loop {
        let (_, first) = lines.iter_mut().enumerate().filter_map(|(at, line)| Some((*line.peek()?, at))).min()?;
        let ix = lines[first].next()?.task;
        let wanted = Locks::of(&board[ix].spec);
        if taken.iter().all(|locks| wanted.conflict(locks).is_none()) {
            return Some(ix);
        }
        taken.push(wanted);
    }
}

/// A task that an attempt waits for runs in that attempt's place, ahead of the queue and under its locks.
fn next_borrower(board: &Board, now: Time) -> Option<TaskIx> {
    let running = board.with_status(Status::Running);
    running.iter().find_map(|&lender| {
        let borrowers = board.borrowers(&board[lender]);
        if borrowers.iter().any(|child| running.contains(child)) {
            return None;
        }
        borrowers.iter().copied().find(|&child| {
            let task = &board[child];
            let wanted = Locks::of(&task.spec);
            let lends = |holder: TaskIx| holder == lender || board.borrowers(&board[holder]).contains(&child);
            task.state == State::Ready { delay: None }
                && board.hold(child).is_none()
                && has_room(board, &Lane::of(task), Some(lender), now)
                && held_locks(board, lends).iter().all(|locks| wanted.conflict(locks).is_none())
        })
    })
}
