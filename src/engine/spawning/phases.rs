//! A spawner as a state machine: [`next_step`] says what follows each phase, and the rest carries that out.

use super::wake::wake;
use crate::board::event::TaskEvent;
use crate::board::task::{Acceptance, AnswerKind, AttemptKind, Block, CancelCause, Origin, SpawnerPhase};
use crate::board::{Actor, Board, MissionIx, State, Status, Task, TaskIx};
use crate::engine::finishing::conclude;
use crate::engine::missions::rounds::{close_round, propose_plan};
use crate::engine::transaction::Transaction;
use crate::output::product::Product;

/// The most pressing thing that a spawner has not been told of.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Untold {
    Nothing,
    /// An end that completing counts on: a task did its work, or the spawner itself cancelled it.
    ForeseenEnd,
    /// Someone else cancelled or resolved a task, or one ended for the second time, or one can no longer run.
    UnforeseenEnd,
    /// A task is blocked or has failed, and the spawner may deal with that.
    Alarm,
}

/// How the work that a spawner handed out stands, with all that it waits for. Where several apply, the later wins.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum HandedOut {
    /// It has ended, or is stranded behind a cancelled task.
    Settled,
    Failed,
    Blocked,
    Moving,
}

#[derive(Clone, Copy, Debug)]
struct Situation {
    untold: Untold,
    work: HandedOut,
    /// It is a coordinator that only a verdict can finish.
    is_under_rubric: bool,
    /// It has a `verify` that may not have seen what its spawned tasks left.
    needs_recheck: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Step {
    Wait,
    Wake,
    JudgeRound,
    Recheck,
    /// It is done, or goes to review.
    Conclude,
    WithdrawFromReview,
}

fn next_step(phase: SpawnerPhase, situation: Situation) -> Step {
    use SpawnerPhase::{Completed, Disputed, InReview, Listening, Planning, Rechecking, Yielded};
    let Situation { untold, work, is_under_rubric, needs_recheck } = situation;
    match (phase, untold, work) {
        // Its attempt or a person moves it on, and that leads back here.
        (Planning | Listening | Rechecking | Disputed, _, _) => Step::Wait,

        (InReview, Untold::Nothing | Untold::ForeseenEnd, HandedOut::Settled) => Step::Wait,
        (InReview, _, _) => Step::WithdrawFromReview,

        (Yielded | Completed, Untold::Alarm, _) => Step::Wake,
        (Yielded | Completed, _, HandedOut::Moving) => Step::Wait,

        // It may have completed before its mission was given a rubric.
        (Yielded | Completed, _, HandedOut::Blocked) if is_under_rubric => Step::Wait,
        (Yielded | Completed, _, _) if is_under_rubric => Step::JudgeRound,
        (Yielded, Untold::Nothing, HandedOut::Blocked | HandedOut::Failed) => Step::Wait,
        (Yielded, _, _) => Step::Wake,

        (Completed, Untold::UnforeseenEnd, _) => Step::Wake,
        (Completed, _, HandedOut::Blocked | HandedOut::Failed) => Step::Wait,
        (Completed, _, HandedOut::Settled) if needs_recheck => Step::Recheck,
        (Completed, _, HandedOut::Settled) => Step::Conclude,
    }
}

impl Untold {
    fn of(child: &Task) -> Untold {
        if !child.is_untold {
            return Untold::Nothing;
        }
        let was_reopened = || child.answers.iter().any(|answer| answer.kind == AnswerKind::Reopened);
        match &child.state {
            // Only a person can deal with these.
            State::Blocked(block)
                if matches!(**block, Block::Review | Block::TakenOver) || child.is_out_of_rounds() =>
            {
                Untold::Nothing
            }
            State::Blocked(_) | State::Failed(_) => Untold::Alarm,
            State::Done { acceptance: Acceptance::Resolved, .. } => Untold::UnforeseenEnd,
            State::Done { .. } if was_reopened() => Untold::UnforeseenEnd,
            State::Done { .. } => Untold::ForeseenEnd,
            State::Cancelled { cause: CancelCause::Asked { by: Actor::Task(by), .. }, .. }
                if Some(*by) == child.spawner() =>
            {
                Untold::ForeseenEnd
            }
            State::Cancelled { .. } => Untold::UnforeseenEnd,
            State::Todo { .. } | State::Awaiting | State::Ready { .. } | State::Running(_) => Untold::Nothing,
        }
    }
}

impl HandedOut {
    fn by(board: &Board, ix: TaskIx) -> HandedOut {
        let of = |other: TaskIx| match board[other].status() {
            Status::Ready | Status::Running => HandedOut::Moving,
            Status::Todo if board[other].is_held() || board.is_withheld(other) => HandedOut::Blocked,
            Status::Blocked => HandedOut::Blocked,
            Status::Failed => HandedOut::Failed,
            Status::Todo | Status::Done | Status::Cancelled => HandedOut::Settled,
        };
        // The usual answer, found without a walk of the graph.
        if board.handed_out(ix).any(|other| of(other) == HandedOut::Moving) {
            return HandedOut::Moving;
        }
        let open: Vec<TaskIx> = board.handed_out(ix).filter(|&other| !board[other].status().is_finished()).collect();
        board.upstream(&open).into_iter().map(of).max().unwrap_or(HandedOut::Settled)
    }
}

impl Situation {
    fn of(board: &Board, ix: TaskIx) -> Situation {
        let spec = &board[ix].spec;
        let mut work = HandedOut::by(board, ix);
        // Its end is that of the mission, in which nothing could then be corrected.
        let ends_mission = board[ix].origin == Origin::Coordinator && !board.is_under_rubric(ix);
        if ends_mission && board.has_open_assumption(board[ix].mission) {
            work = work.max(HandedOut::Blocked);
        }
        let is_newly_stranded = work != HandedOut::Moving && has_newly_stranded_work(board, ix);
        let of_spawned = board.spawned(ix).iter().map(|&child| Untold::of(&board[child]));
        Situation {
            untold: of_spawned
                .chain((has_new_conflict(board, ix) || board[ix].has_unheard()).then_some(Untold::Alarm))
                .chain(is_newly_stranded.then_some(Untold::UnforeseenEnd))
                .max()
                .unwrap_or(Untold::Nothing),
            work,
            is_under_rubric: board.is_under_rubric(ix),
            // What it spawned does not work in its worktree.
            needs_recheck: spec.has_commands_to_pass() && !spec.in_worktree(),
        }
    }
}

/// Whether a task that `ix` spawned has come to wait for a cancelled one since its worker last began.
fn has_newly_stranded_work(board: &Board, ix: TaskIx) -> bool {
    let last_turn = board[ix].attempts.iter().rfind(|attempt| attempt.kind == AttemptKind::Work);
    let is_new = |task: &Task| last_turn.is_none_or(|turn| task.since_seq > turn.started_seq);
    board.stranded_work(ix).any(|(child, cancelled)| {
        let (child, cancelled) = (&board[child], &board[cancelled]);
        let is_its_doing = child.since_seq < cancelled.since_seq
            && matches!(cancelled.cancel_cause(), Some(CancelCause::Asked { by, .. }) if *by == Actor::Task(ix));
        (is_new(child) || is_new(cancelled)) && !is_its_doing
    })
}

/// Only an agent with the board's tools is woken for one. A script would take the wake for the end of its work.
fn has_new_conflict(board: &Board, ix: TaskIx) -> bool {
    let task = &board[ix];
    let last_turn = task.attempts.last().map_or(0, |attempt| attempt.started_seq);
    board.setup.rules.agent_of(task).is_some_and(|agent| agent.uses_tools)
        && board.open_conflicts(ix).any(|other| board[other].since_seq > last_turn)
}

/// Whether something that `ix` spawned can still move, or waits for an answer or a retry.
pub fn has_open_work(board: &Board, ix: TaskIx) -> bool {
    HandedOut::by(board, ix) != HandedOut::Settled
}

/// Whether a worker that exits without a report would have more to hear.
pub fn would_yield(board: &Board, ix: TaskIx) -> bool {
    board.spawned(ix).iter().any(|&child| board[child].is_untold) || has_open_work(board, ix)
}

/// Whether something that `ix` handed out ended after the event `seq`, behind its worker's back.
fn has_late_end(board: &Board, ix: TaskIx, seq: u64) -> bool {
    let is_late = |other: TaskIx| board[other].since_seq > seq;
    board.spawned(ix).iter().any(|&child| {
        board[child].is_untold && is_late(child)
            || board.children(child).iter().any(|&other| board[other].is_reconciliation() && is_late(other))
    })
}

pub fn yield_to_spawned(tx: &mut Transaction, ix: TaskIx, product: Product) {
    // Under a rubric its words are kept, as they may ask for a verdict.
    if tx.board.is_under_rubric(ix) {
        tx.produce(ix, product);
    } else {
        tx.discard_product(ix);
    }
    tx.task_event(ix, TaskEvent::Yielded);
}

/// The claim of `ix` holds, and its gates saw all that was done up to the event `checked_seq`.
/// Returns whether it can conclude at once. If not, it now waits for what it spawned.
pub fn accept_claim(tx: &mut Transaction, ix: TaskIx, checked_seq: u64) -> bool {
    let mut situation = Situation::of(&tx.board, ix);
    situation.needs_recheck = situation.needs_recheck && has_late_end(&tx.board, ix, checked_seq);
    let can_conclude = next_step(SpawnerPhase::Completed, situation) == Step::Conclude;
    if !can_conclude {
        tx.task_event(ix, TaskEvent::Completed);
    }
    can_conclude
}

pub fn tend_spawners(tx: &mut Transaction, mission: MissionIx) {
    let waiting = tx.board.awaiting().iter().rev().copied().filter(|&ix| tx.board[ix].mission == mission);
    // Innermost first: waking one of them means that its own spawner has work moving.
    for ix in waiting.collect::<Vec<_>>() {
        tend(tx, ix);
    }
}

fn tend(tx: &mut Transaction, ix: TaskIx) {
    let situation = Situation::of(&tx.board, ix);
    if tx.board[ix].state == State::Awaiting && situation.untold != Untold::Alarm && propose_plan(tx, ix) {
        return;
    }
    match next_step(tx.board[ix].spawning.phase, situation) {
        Step::Wait => {}
        Step::Wake => wake(tx, ix),
        Step::JudgeRound => close_round(tx, ix),
        Step::Recheck => {
            tx.task_event(ix, TaskEvent::Rechecking);
            tx.enqueue(ix);
        }
        Step::Conclude => conclude(tx, ix),
        Step::WithdrawFromReview => tx.task_event(ix, TaskEvent::Completed),
    }
}
