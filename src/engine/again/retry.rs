//! `retry`: running a task again.

use crate::base::error::{Error, Result};
use crate::base::limits;
use crate::base::text::{counted, listed, shell_word};
use crate::board::event::TaskEvent;
use crate::board::graph::reach;
use crate::board::merging::MergeState;
use crate::board::mission::MissionStatus;
use crate::board::plans::{TaskSpec, Work};
use crate::board::shelf::Refusal;
use crate::board::task::{Block, BlockKind, CancelCause, MOST_ROUNDS_WITH_SPAWNER};
use crate::board::{Actor, Board, State, Status, TaskIx};
use crate::engine::cards::safeguards::protect_changed;
use crate::engine::logins::handovers::{end_fallback, hand_back};
use crate::engine::logins::outages::try_now;
use crate::engine::plans::revisions::take_newer;
use crate::engine::refusals::{check_open, wrong_status};
use crate::engine::reply::Reply;
use crate::engine::spawning::reconcile::take_gates;
use crate::engine::transaction::{CommandRule, Giver, Transaction};
use serde::{Deserialize, Serialize};
use std::collections::BTreeSet;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Retry {
    pub tasks: Retried,
    pub context: Option<String>,
    pub agent: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Retried {
    Named(Vec<String>),
    AllFailed,
}

impl CommandRule for Retry {
    const GIVEN_BY: Giver = Giver::Anyone;

    fn run(self, tx: &mut Transaction) -> Result<Reply, Refusal> {
        let Retry { tasks, context, agent } = self;
        limits::check_text("the context", context.as_deref().unwrap_or(""))?;
        agent.as_deref().map_or(Ok(()), |agent| tx.board.setup.rules.check_agent(agent))?;
        let tasks = match tasks {
            Retried::Named(names) => tx.find_all(&names)?,
            Retried::AllFailed => {
                tx.check_person("retry all that failed")?;
                let failed = tx.board.with_status(Status::Failed).iter().copied();
                failed.filter(|&ix| check_open(&tx.board, tx.board[ix].mission).is_ok()).collect()
            }
        };
        for &ix in &tasks {
            check_spawners_retry(tx, ix)?;
            let is_waiting = tx.caller().is_none() && tx.board.waits_to_try_again(ix, tx.now);
            check_retry(&tx.board, ix, context.is_some(), agent.is_some(), is_waiting)?;
        }
        let frees_others = |_: &TaskIx| tx.caller().is_none() && agent.is_none();
        let alike = tasks.iter().copied().filter(frees_others).flat_map(|ix| tx.board.stopped_like(ix));
        let alike = BTreeSet::from_iter(alike.filter(|ix| !tasks.contains(ix)));
        let reopened: Vec<TaskIx> = tasks.iter().copied().filter(|&ix| tx.board[ix].is_done()).collect();
        for &ix in &tasks {
            tx.reopen(tx.board[ix].mission);
            // The agent that did the work has the conversation, and one that waits has not failed.
            if agent.is_some() || !matches!(tx.board[ix].status(), Status::Done | Status::Ready) {
                hand_back(tx, ix);
            }
            tx.run_again(ix, context.clone());
            take_newer(tx, ix);
            if let Some(agent) = &agent {
                reassign(tx, ix, agent);
            }
            if tx.caller().is_none() {
                try_now(tx, ix);
            }
            tx.enqueue(ix);
        }
        for &ix in &alike {
            end_fallback(tx, ix);
            tx.task_event(ix, TaskEvent::Answered(None));
            tx.enqueue(ix);
        }
        restore_spawned(tx, &tasks);
        tx.instruct_caller();
        let is_in_review =
            |ix: &TaskIx| matches!(tx.board[*ix].block_kind(), Some(BlockKind::Review | BlockKind::Breach));
        let discarded =
            listed(tx.board.dependents(&reopened).into_iter().filter(is_in_review).map(|ix| &tx.board[ix].id), 10);
        let warnings = (!discarded.is_empty())
            .then(|| format!("the work in review of {discarded} built on the old result, and will be done again"))
            .into_iter()
            .collect();
        for ix in tx.board.dependents(&reopened).into_iter().chain(tasks.iter().copied()) {
            if !tx.board.parents_done(ix) {
                tx.restart_later(ix);
            }
        }
        let message = match tasks[..] {
            [] => "no task has failed".to_owned(),
            [ix] if tx.board[ix].spec.is_ask() => format!("{} will ask again", tx.board[ix].id),
            _ => format!("retrying {}", listed(tasks.iter().chain(&alike).map(|&ix| &tx.board[ix].id), 5)),
        };
        Ok(Reply { warnings, ..Reply::saying(message) })
    }
}

/// An attempt may retry what it spawned, but not undo a person's word or go on without end.
fn check_spawners_retry(tx: &Transaction, ix: TaskIx) -> Result<()> {
    let Some(caller) = tx.caller() else { return Ok(()) };
    if !tx.board.open_conflicts(caller).any(|other| other == ix) {
        tx.check_owned(ix, "retry")?;
    }
    let task = &tx.board[ix];
    let is_settled_by_person =
        matches!(task.cancel_cause(), Some(CancelCause::Asked { by: Actor::Person, .. } | CancelCause::PlanRevised))
            || task.is_done()
                && task
                    .answers
                    .last()
                    .is_some_and(|answer| answer.by == Actor::Person && answer.after == task.attempts.len());
    let retries = task.answers.iter().rev().take_while(|answer| answer.by != Actor::Person).count();
    let holds_others_work = |later: &TaskIx| !tx.board[*later].is_todo() && tx.check_owned(*later, "retry").is_err();
    let fault = match () {
        () if tx.board[caller].live().is_some_and(|live| live.stop.is_some()) => "you are being stopped",
        () if is_settled_by_person => "a person has settled it",
        () if task.round().is_some_and(|round| round < tx.board.mission_of(ix).round()) => {
            "it is from an earlier round"
        }
        () if retries >= MOST_ROUNDS_WITH_SPAWNER => "it has been sent back too often",
        () if tx.board.dependents(&[ix]).iter().any(holds_others_work) => "work that you did not spawn builds on it",
        () => return Ok(()),
    };
    Err(Error::refused(format!("{} cannot be retried: {fault}", task.id)).hint("spawn a new task, or ask a person"))
}

/// What was cancelled only along with these spawners, or with their mission, comes back with them.
fn restore_spawned(tx: &mut Transaction, spawners: &[TaskIx]) {
    let board = &tx.board;
    let was_swept_up = |ix: &TaskIx| {
        !board[*ix].is_delegated()
            && matches!(
                board[*ix].cancel_cause(),
                Some(CancelCause::WithSpawner | CancelCause::WithMission(MissionStatus::Cancelled))
            )
    };
    let swept_up = reach(spawners.iter().copied(), |ix| board.spawned(ix).iter().copied().filter(was_swept_up));
    tx.as_board(|tx| {
        for ix in swept_up {
            tx.run_again(ix, None);
        }
    });
}

fn check_retry(board: &Board, ix: TaskIx, has_context: bool, has_agent: bool, is_waiting: bool) -> Result<()> {
    let task = &board[ix];
    check_open(board, task.mission)?;
    if has_agent && task.spec.goal.is_none() && task.spec.command_line().is_some() {
        return Err(Error::refused(format!("{} runs a command and has no goal to give an agent", task.id))
            .hint("retry it without --agent"));
    }
    if matches!(task.merge(), MergeState::Landing(..)) {
        return Err(Error::refused(format!("{} is being merged", task.id)).hint("try again in a moment"));
    }
    match task.status() {
        Status::Failed | Status::Cancelled => Ok(()),
        Status::Ready if is_waiting => Ok(()),
        Status::Blocked if task.is_stuck() => Ok(()),
        Status::Blocked if has_agent && (task.is_reconciliation() || task.next_owner().is_some()) => Ok(()),
        Status::Blocked if task.is_reconciliation() => {
            Err(Error::refused(format!("{} waits for someone to reconcile the work", task.id))
                .hint("name an agent to hand it to"))
        }
        Status::Done if has_context => {
            let is_under_way = |&ix: &TaskIx| match board[ix].state {
                State::Running(_) | State::Awaiting => true,
                State::Blocked(ref block) if **block == Block::TakenOver => true,
                State::Done { .. } => !board[ix].is_reconciliation(),
                _ => board.spawned(ix).iter().any(|&child| board[child].status() != Status::Cancelled),
            };
            let done_spawners = board.spawners(ix).filter(|&by| board[by].is_done());
            let after: Vec<TaskIx> =
                board.descendants(ix).into_iter().filter(is_under_way).chain(done_spawners).collect();
            if after.is_empty() {
                return Ok(());
            }
            let names = listed(after.iter().map(|&ix| &board[ix].id), 3);
            Err(Error::refused(format!(
                "{} cannot be reopened: {} already built on it ({names})",
                task.id,
                counted(after.len(), "task")
            ))
            .hint(format!(
                "add a new task for the change, or do all that again with `dagboard redo {} --context TEXT`",
                shell_word(&board.name(ix))
            )))
        }
        _ => Err(wrong_status(board, ix, "only a failed or cancelled task can be retried")),
    }
}

fn reassign(tx: &mut Transaction, ix: TaskIx, agent: &str) {
    let task = &tx.board[ix];
    let mut spec = TaskSpec::clone(&task.spec);
    if let Work::Ask(question) = std::mem::replace(&mut spec.work, Work::Agent(agent.to_owned())) {
        spec.goal.get_or_insert(question);
        spec.assume = None;
    }
    if task.is_reconciliation() {
        take_gates(&tx.board, &task.parents, &mut spec);
    }
    protect_changed(&tx.board, ix, &mut spec, &task.parents);
    tx.change_spec(ix, spec);
}
