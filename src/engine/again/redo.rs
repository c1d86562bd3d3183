//! Taking an answer or a result back, and doing again what was built on it.

use crate::base::error::{Error, Result};
use crate::base::limits;
use crate::base::text::counted;
use crate::board::away::{AssumptionId, RedoPlan};
use crate::board::event::TaskEvent;
use crate::board::merging::MergeState;
use crate::board::shelf::Refusal;
use crate::board::task::Revision;
use crate::board::task::{Acceptance, CancelCause, Interruption, Stop};
use crate::board::{State, Status, TaskIx};
use crate::engine::finishing::finish;
use crate::engine::missions::dismiss_examiners;
use crate::engine::plans::revisions::take_newer;
use crate::engine::refusals::ids;
use crate::engine::reply::Reply;
use crate::engine::stopping::cancel_each;
use crate::engine::transaction::{CommandRule, Giver, Transaction};
use crate::output::product::Product;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Redo {
    pub task: String,
    pub context: String,
}

impl CommandRule for Redo {
    const GIVEN_BY: Giver = Giver::Person("take work back");

    fn run(self, tx: &mut Transaction) -> Result<Reply, Refusal> {
        let Redo { task: ref name, context } = self;
        let root = tx.find(name)?;
        limits::check_text("the context", &context)?;
        if context.trim().is_empty() {
            return Err(Error::bad_input("the context is empty")
                .hint("give the right answer, or say what to change")
                .into());
        }

        let plan = tx.board.redo_plan(root)?;
        let of_ask = tx.board.assumptions_of(root).next().filter(|_| tx.board[root].spec.is_ask());
        let corrected = of_ask.or_else(|| tx.board.assumption_offering(root, &context));
        Ok(carry_out(tx, plan, context, corrected))
    }
}

/// `context` is for the plan's root. It is the right answer to the assumption `corrected`, if there is one.
pub fn carry_out(tx: &mut Transaction, plan: RedoPlan, context: String, corrected: Option<AssumptionId>) -> Reply {
    let (root, mission) = (plan.root, tx.board[plan.root].mission);
    let reopened = [&plan.again[..], &plan.woken].concat();
    let in_queue =
        reopened.iter().chain(&plan.stale).map(|&ix| &tx.board[ix]).filter(|task| task.merge().is_in_queue());
    let withdrawn = in_queue.map(|task| task.uuid).collect();

    tx.reopen(mission);
    if let Some(id) = corrected {
        correct(tx, id, &context, &plan.told);
    }
    tx.as_board(|tx| dismiss_examiners(tx, mission));
    let mut stopping = cancel_each(tx, &plan.dropped, CancelCause::SpawnerRedone);
    for &ix in &reopened {
        forget_merge(tx, ix);
    }
    for &ix in &plan.stale {
        forget_merge(tx, ix);
        tx.task_event(ix, TaskEvent::Dropped);
    }
    for &ix in &plan.again {
        tx.task_event(ix, TaskEvent::Redone { root, text: (ix == root).then(|| context.clone()) });
        if tx.board[ix].live().is_some() {
            tx.stop(ix, Stop::Interrupt(Interruption::Redone));
            stopping.push(ix);
        } else {
            tx.discard_product(ix);
            tx.task_event(ix, TaskEvent::Waiting);
        }
    }
    for &ix in &plan.woken {
        tx.as_board(|tx| tx.task_event(ix, TaskEvent::Retried(None)));
        tx.discard_product(ix);
        tx.task_event(ix, TaskEvent::Yielded);
    }
    // Any other task takes its plan's newer definition as it starts.
    for &ix in &plan.again {
        let task = &tx.board[ix];
        let is_same_kind = |newer: &Revision| newer.spec.is_ask() && newer.parents == task.parents;
        if task.spec.is_ask() && task.newer_revision().is_some_and(is_same_kind) {
            take_newer(tx, ix);
        }
    }
    // Only now is it known whose parents are still done.
    for &ix in &plan.waiting {
        tx.restart_later(ix);
    }
    for &ix in &plan.again {
        if ix != root && tx.board[ix].live().is_none() {
            tx.enqueue(ix);
        }
    }
    restart_root(tx, root, context);

    let task = &tx.board[root];
    let what = match corrected {
        Some(_) => "corrected the assumption of",
        None if task.spec.is_ask() => "changed the answer to",
        None => "redoing",
    };
    let mut message = format!("{what} {}", task.id);
    match reopened.iter().filter(|&&ix| ix != root).count() {
        0 => {}
        count => message += &format!(", and redoing {} after it", counted(count, "task")),
    }
    if !plan.told.is_empty() {
        message += &format!("; told {}", ids(&tx.board, &plan.told));
    }
    Reply { stopping, withdrawn, ..Reply::saying(message) }
}

fn correct(tx: &mut Transaction, id: AssumptionId, answer: &str, at_work: &[TaskIx]) {
    let guess = tx.board.assumption(id).map(|assumption| assumption.guess.clone()).unwrap_or_default();
    tx.task_event(id.task, TaskEvent::Settled { assumption: id.seq, correction: Some(answer.to_owned()) });
    let text = format!(
        "An assumption was wrong. Bring all of your work in line with the right answer.\nThe question: {}\nWhat was assumed: {}\nThe right answer: {answer}",
        guess.question, guess.answer
    );
    for &ix in at_work {
        tx.as_board(|tx| tx.task_event(ix, TaskEvent::Told { text: text.clone(), interrupts: false }));
        tx.instruct(ix);
    }
}

/// A person asked for the old work to be merged, and has not seen the new.
fn forget_merge(tx: &mut Transaction, ix: TaskIx) {
    if tx.board[ix].merge() != &MergeState::Unmerged {
        tx.task_event(ix, TaskEvent::Merge(MergeState::Unmerged));
    }
}

fn restart_root(tx: &mut Transaction, root: TaskIx, context: String) {
    if tx.board[root].spec.is_ask() {
        tx.produce(root, Product::of_text(context));
        finish(tx, root, Acceptance::Answered);
    } else if tx.board[root].live().is_none() {
        tx.enqueue(root);
    }
}

/// Whether the caller spawned `ix` before it was redone, and may now have it run again under that id.
pub fn is_left_from_before_redo(tx: &Transaction, ix: TaskIx) -> bool {
    let task = &tx.board[ix];
    let Some(caller) = tx.caller().filter(|&caller| task.spawner() == Some(caller)) else { return false };
    let is_stale = task.cancel_cause() == Some(&CancelCause::SpawnerRedone)
        || task.is_done() && task.since_seq < tx.board[caller].taken_back.redone;
    let is_unaffected = |later: &TaskIx| {
        let later = &tx.board[*later];
        matches!(later.state, State::Todo { .. } | State::Cancelled { .. })
            || later.status() == Status::Done && later.spawner() == Some(caller)
    };
    let is_unmerged = matches!(task.merge(), MergeState::Unmerged | MergeState::Merged) && !task.has_merged_changes();
    is_stale && is_unmerged && tx.board.descendants(ix).iter().all(is_unaffected)
}

pub fn redo_spawned(tx: &mut Transaction, ix: TaskIx, spawner: TaskIx) {
    forget_merge(tx, ix);
    tx.task_event(ix, TaskEvent::Redone { root: spawner, text: None });
    tx.discard_product(ix);
    tx.enqueue(ix);
}
