//! A person's word on an assumption: it was right, or the answer is another.

use crate::base::error::{Error, Result};
use crate::base::text::{gist, listed, shell_word};
use crate::board::away::AssumptionId;
use crate::board::event::TaskEvent;
use crate::board::merging::MergeState;
use crate::board::task::{Assumption, BlockKind};
use crate::board::{Board, TaskIx};
use crate::engine::again::redo::carry_out;
use crate::engine::merging::queue_if_due;
use crate::engine::reply::Reply;
use crate::engine::transaction::Transaction;

/// The open assumptions of `ix` that a command is about: the one that the event `seen` made, or with no such number
/// all of them, unless the task waits for something else.
pub fn meant(board: &Board, ix: TaskIx, seen: Option<u64>) -> Result<Vec<AssumptionId>> {
    let task = &board[ix];
    let Some(seq) = seen else {
        let waits_for_more = task.block().is_some() || task.request().is_some();
        return Ok(board.assumptions_of(ix).filter(|_| !waits_for_more).collect());
    };
    let id = AssumptionId { seq, task: ix };
    match board.assumption(id) {
        Some(assumption) if assumption.is_open() => Ok(vec![id]),
        Some(assumption) => {
            let answer = assumption.settled_answer().map(|answer| format!(": the answer is \"{}\"", gist(answer, 80)));
            Err(Error::refused(format!(
                "that assumption of {} is no longer open{}",
                task.id,
                answer.unwrap_or_default()
            ))
            .hint(format!("`dagboard redo {} --context TEXT` changes its work", shell_word(&board.name(ix)))))
        }
        None if task.is_done() && seq != task.asked_seq() && task.open_assumptions().next().is_some() => {
            Err(Error::refused(format!("{} has no request or assumption with the number {seq}", task.id))
                .hint("`dagboard inbox` has the numbers"))
        }
        None => Ok(Vec::new()),
    }
}

/// The same for an `answer`, which is for one. To work in review, only one of an assumption's options is no feedback.
pub fn answered_by(board: &Board, ix: TaskIx, seen: Option<u64>, answer: &str) -> Result<Option<AssumptionId>> {
    let mut open = meant(board, ix, seen)?;
    let is_in_review = board[ix].block_kind().is_some_and(BlockKind::is_approvable) && open.is_empty();
    let is_current = seen.is_none_or(|seen| seen == board[ix].since_seq);
    if let Some(offering) =
        board.assumption_offering(ix, answer).filter(|_| is_in_review && is_current || open.len() > 1)
    {
        open = vec![offering];
    }
    match open[..] {
        [] | [_] => Ok(open.pop()),
        _ => {
            let choice = |id: &AssumptionId| {
                Some(format!("--request {} for \"{}\"", id.seq, gist(&board.assumption(*id)?.guess.question, 60)))
            };
            Err(Error::refused(format!("{} has {} open assumptions", board[ix].id, open.len()))
                .hint(format!("say which, with {}", listed(open.iter().filter_map(choice), 5))))
        }
    }
}

/// Returns the words for it.
pub fn confirm(tx: &mut Transaction, assumptions: &[AssumptionId]) -> String {
    let answer = |id: &AssumptionId| {
        let Assumption { guess, said_since, .. } = tx.board.assumption(*id)?;
        let later = said_since.as_ref().map(|words| format!(" (you have since said \"{}\")", gist(words, 60)));
        Some(format!("\"{}\"{}", gist(&guess.answer, 60), later.unwrap_or_default()))
    };
    let answers = listed(assumptions.iter().filter_map(answer), 5);
    for id in assumptions {
        tx.task_event(id.task, TaskEvent::Settled { assumption: id.seq, correction: None });
    }
    if let Some(id) = assumptions.first() {
        queue_freed_work(tx, id.task);
    }
    format!("confirmed {answers}")
}

pub fn answer(tx: &mut Transaction, id: AssumptionId, answer: String) -> Result<Reply> {
    let name = tx.board.name(id.task);
    if answer.trim().is_empty() {
        return Err(Error::bad_input("the answer is empty").hint(format!(
            "give another with --context, or confirm it with `dagboard approve {}`",
            shell_word(&name)
        )));
    }
    // After other words, the work may no longer go by what was assumed.
    if tx.board.assumption(id).is_some_and(|it| it.guess.is_answered_by(&answer) && it.said_since.is_none()) {
        return Ok(Reply::saying(format!("{} for {name}", confirm(tx, &[id]))));
    }
    let plan = tx.board.correction_plan(id.task)?;
    Ok(carry_out(tx, plan, answer, Some(id)))
}

/// Work that was to merge itself has waited for the assumptions of `maker`.
fn queue_freed_work(tx: &mut Transaction, maker: TaskIx) {
    let board = &tx.board;
    let mut rested = board.built_on(maker);
    rested.insert(maker);
    let has_waited = |&ix: &TaskIx| {
        let brings_it = || board.unmerged_ancestors(ix).iter().any(|other| rested.contains(other));
        board[ix].is_done() && board[ix].merge() == &MergeState::Unmerged && (rested.contains(&ix) || brings_it())
    };
    let near = board.worktree_tasks().iter().copied().filter(|&ix| board[ix].mission == board[maker].mission);
    for ix in Vec::from_iter(near.filter(|&ix| board[ix].archived().is_none()).filter(has_waited)) {
        tx.as_board(|tx| queue_if_due(tx, ix));
    }
}
