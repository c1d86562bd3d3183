//! Giving a task to another agent: a fallback while its own cannot work, or an escalation once that has failed.

use crate::base::units::Time;
use crate::board::event::TaskEvent;
use crate::board::logins::OutageCause;
use crate::board::plans::{TaskSpec, Work};
use crate::board::{Board, Task, TaskIx};
use crate::engine::cards::safeguards::protect_changed;
use crate::engine::transaction::Transaction;

/// Moves each ready task whose agent keeps it waiting too long, and brings back those that need no fallback after all.
pub fn place_waiting_tasks(tx: &mut Transaction) {
    let (board, now) = (&tx.board, tx.now);
    let moves = movable(board, now).filter_map(|ix| Some((ix, better_agent(board, &board[ix], now)?.to_owned())));
    for (ix, agent) in moves.collect::<Vec<_>>() {
        fall_back(tx, ix, agent);
    }
}

/// When a wait will have lasted long enough for a fallback.
pub fn patience_deadline(board: &Board, now: Time) -> Option<Time> {
    let ends = movable(board, now).filter_map(|ix| board.patience_ends(&board[ix], board[ix].agent()?, now));
    ends.filter(|end| *end > now).min()
}

fn movable(board: &Board, now: Time) -> impl Iterator<Item = TaskIx> + '_ {
    let has_fallbacks = board.setup.rules.agents.values().any(|agent| !agent.fallback.is_empty());
    let lines = board.queue().lines().filter(move |(lane, _)| {
        (lane.awaits_fallback || has_fallbacks && board.wait_in(lane, now).is_some())
            && board.setup.scope.covers(lane.mission)
            && board.lane_hold(lane).is_none()
    });
    lines.flat_map(|(_, line)| line.tasks()).filter(|&ix| board[ix].unchecked.is_none())
}

fn better_agent<'a>(board: &'a Board, task: &'a Task, now: Time) -> Option<&'a str> {
    let present = task.agent()?;
    if task.awaits_fallback() {
        let own = board.candidates_for(task).next().filter(|first| task.own_agent() == Some(first));
        let is_back = |own: &&str| board.outage_of(own).is_none() && can_start(board, task, own, now);
        if let Some(own) = own.filter(is_back) {
            return Some(own);
        }
    }
    board.patience_ends(task, present, now).filter(|end| *end <= now)?;
    board.candidates_for(task).find(|agent| can_start(board, task, agent, now))
}

/// At once, or as soon as a probe has its answer.
fn can_start(board: &Board, task: &Task, agent: &str, now: Time) -> bool {
    board.wait_of(agent, task.is_urged(), now).is_none_or(|wait| wait.end().is_none())
}

/// The agent of `ix` could not start on it. Returns whether another takes the task.
pub fn pass_on(tx: &mut Transaction, ix: TaskIx) -> bool {
    let (board, task) = (&tx.board, &tx.board[ix]);
    let has_just_been_barred = |agent: &&str| {
        let is_barred = board.outage_of(agent).is_some_and(|outage| matches!(outage.cause, OutageCause::Barred(_)));
        is_barred && task.agent().map(|last| board.login_of(last)) == Some(board.login_of(agent))
    };
    let others = board.candidates_for(task).filter(|agent| !has_just_been_barred(agent));
    let Some(agent) = others.min_by_key(|agent| !can_start(board, task, agent, tx.now)).map(str::to_owned) else {
        return false;
    };
    fall_back(tx, ix, agent);
    tx.enqueue(ix);
    true
}

fn fall_back(tx: &mut Transaction, ix: TaskIx, agent: String) {
    protect(tx, ix, &agent);
    let stands_in = tx.board[ix].own_agent() != Some(&agent);
    tx.task_event(ix, TaskEvent::FellBack(stands_in.then_some(agent)));
}

/// `ix` has used up its attempts. Returns whether another agent takes it.
pub fn escalate(tx: &mut Transaction, ix: TaskIx) -> bool {
    let own = tx.board[ix].own_agent().and_then(|own| tx.board.setup.rules.agents.get(own));
    let senior = own.and_then(|own| own.escalate.clone());
    let Some(senior) = senior.filter(|senior| tx.board.may_take_over(&tx.board[ix], senior)) else { return false };
    protect(tx, ix, &senior);
    tx.task_event(ix, TaskEvent::Escalated(Some(senior)));
    tx.enqueue(ix);
    true
}

/// Gives `ix` back to the agent that its definition names.
pub fn hand_back(tx: &mut Transaction, ix: TaskIx) {
    if tx.board[ix].escalation().is_some() {
        tx.task_event(ix, TaskEvent::Escalated(None));
    }
    end_fallback(tx, ix);
}

pub fn end_fallback(tx: &mut Transaction, ix: TaskIx) {
    if tx.board[ix].fallback().is_some() {
        tx.task_event(ix, TaskEvent::FellBack(None));
    }
}

/// An agent that can write, in place of one that cannot, gets the worktree and the gates that it would have had.
fn protect(tx: &mut Transaction, ix: TaskIx, agent: &str) {
    let task = &tx.board[ix];
    let mut spec = TaskSpec { work: Work::Agent(agent.to_owned()), ..TaskSpec::clone(&task.spec) };
    protect_changed(&tx.board, ix, &mut spec, &task.parents);
    spec.work = task.spec.work.clone();
    if spec != *task.spec {
        tx.change_spec(ix, spec);
    }
}
