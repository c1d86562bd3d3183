//! Putting the question of an `ask`, and answering it before the work has reached it.

use crate::base::error::{Error, Result};
use crate::board::event::TaskEvent;
use crate::board::plans::Work;
use crate::board::task::{Acceptance, Block, EarlyAnswer};
use crate::board::{Board, Status, TaskIx};
use crate::engine::finishing::finish;
use crate::engine::reply::Reply;
use crate::engine::transaction::Transaction;
use crate::output::product::Product;

pub fn is_ask_ahead(board: &Board, ix: TaskIx) -> bool {
    board[ix].spec.is_ask() && matches!(board[ix].status(), Status::Todo | Status::Ready)
}

pub fn answer_ahead(tx: &mut Transaction, ix: TaskIx, answer: Option<String>) -> Result<Reply> {
    let name = tx.board.name(ix);
    let refusal = |cause: &str| Error::refused(format!("{name} is {}, and {cause}", tx.board[ix].status()));
    let question = tx.board.known_question(ix).ok_or_else(|| {
        refusal("its question quotes a result that is not there yet").hint("answer it once it is asked")
    })?;
    let answer = answer.filter(|text| !text.trim().is_empty()).ok_or_else(|| {
        refusal("only a blocked task can be unblocked with no answer").hint("give --context TEXT to answer it ahead")
    })?;
    tx.task_event(ix, TaskEvent::AnsweredAhead(EarlyAnswer { question, answer }));
    Ok(Reply::saying(format!("answered {} ahead; the work will not stop there", tx.board[ix].id)))
}

/// Finishes `ix`, which is due to ask `question`, if that very question has been answered. Returns whether it did.
pub fn use_early_answer(tx: &mut Transaction, ix: TaskIx, question: &str) -> bool {
    let Some(early) = tx.board[ix].early_answer.clone().filter(|early| early.question == question) else {
        return false;
    };
    tx.task_event(ix, TaskEvent::Answered(Some(early.answer.clone())));
    tx.produce(ix, Product::of_text(&early.answer));
    finish(tx, ix, Acceptance::Answered);
    true
}

/// An `ask` needs no slot and no host: it blocks as soon as it is ready.
pub fn put_questions(tx: &mut Transaction) {
    while let Some(ix) = next_ask(&tx.board) {
        if let Some(spec) = tx.filled_or_blocked(ix)
            && let Work::Ask(question) = &spec.work
            && !use_early_answer(tx, ix, question)
        {
            tx.block(ix, Block::Ask(question.clone()));
        }
    }
}

fn next_ask(board: &Board) -> Option<TaskIx> {
    let mut open = board.queue().lines().filter(|(lane, _)| lane.is_ask && board.lane_hold(lane).is_none());
    open.find_map(|(_, line)| line.heads().next()).map(|turn| turn.task)
}
