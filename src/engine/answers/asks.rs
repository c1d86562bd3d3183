//! Putting the question of an `ask`, and answering or assuming it before a person is asked.

use crate::base::error::{Error, Result};
use crate::board::event::TaskEvent;
use crate::board::plans::TaskSpec;
use crate::board::scheduling::Lane;
use crate::board::task::{Acceptance, Assumption, Block, EarlyAnswer, Guess};
use crate::board::{Board, Status, Task, TaskIx};
use crate::engine::finishing::finish;
use crate::engine::reply::Reply;
use crate::engine::transaction::Transaction;
use crate::output::product::Product;

pub fn is_ask_ahead(board: &Board, ix: TaskIx) -> bool {
    board[ix].spec.is_ask() && matches!(board[ix].status(), Status::Todo | Status::Ready)
}

pub fn answer_ahead(tx: &mut Transaction, ix: TaskIx, answer: Option<String>, is_assumed: bool) -> Result<Reply> {
    let name = tx.board.name(ix);
    let refusal = |cause: &str| Error::refused(format!("{name} is {}, and {cause}", tx.board[ix].status()));
    let question = tx.board.known_question(ix).ok_or_else(|| {
        refusal("its question quotes a result that is not there yet").hint("answer it once it is asked")
    })?;
    let answer = answer.filter(|text| !text.trim().is_empty()).ok_or_else(|| {
        refusal("only a blocked task can be unblocked with no answer").hint("give --context TEXT to answer it ahead")
    })?;
    tx.task_event(ix, TaskEvent::AnsweredAhead(EarlyAnswer { question, answer, is_assumed }));
    let what = if is_assumed { "assumed the answer to" } else { "answered" };
    Ok(Reply::saying(format!("{what} {} ahead; the work will not stop there", tx.board[ix].id)))
}

/// An `ask` needs no slot and no host: as soon as it is ready, it has its answer or it blocks.
pub fn put_questions(tx: &mut Transaction) {
    while let Some(ix) = next_ask(&tx.board) {
        let Some(spec) = tx.filled_or_blocked(ix) else { continue };
        let question = spec.question().unwrap_or_default().to_owned();
        let early = tx.board[ix].early_answer.clone().filter(|early| early.question == question);
        match early.as_ref().map(|early| early.answer.clone()).or_else(|| to_assume(&tx.board[ix], &spec)) {
            Some(answer) if early.is_some_and(|early| !early.is_assumed) => {
                tx.task_event(ix, TaskEvent::Answered(Some(answer.clone())));
                tx.produce(ix, Product::of_text(answer));
                finish(tx, ix, Acceptance::Answered);
            }
            Some(answer) => go_on_with(tx, ix, Guess { question, answer, options: Vec::new() }),
            None => tx.block(ix, Block::Ask(question)),
        }
    }
}

/// An `ask` that was sent back by itself asks in earnest. One that a redo has reached goes by what a person last said.
fn to_assume(task: &Task, filled: &TaskSpec) -> Option<String> {
    let has_assumed = task.assumptions.iter().any(|earlier| earlier.seq > task.taken_back.outdated);
    let may_assume = task.can_assume() && !has_assumed;
    let by_plan = filled.assume.as_deref().filter(|answer| may_assume && !answer.trim().is_empty())?;
    let same_question = task.assumptions.iter().filter(|earlier| Some(&*earlier.guess.question) == filled.question());
    Some(same_question.rev().find_map(Assumption::settled_answer).unwrap_or(by_plan).to_owned())
}

/// Finishes the `ask` task `ix` on an answer that stays open.
pub fn go_on_with(tx: &mut Transaction, ix: TaskIx, guess: Guess) {
    let answer = guess.answer.clone();
    tx.task_event(ix, TaskEvent::Assumed(guess.into()));
    if tx.board[ix].block().is_some() {
        tx.task_event(ix, TaskEvent::Answered(Some(answer.clone())));
    }
    tx.produce(ix, Product::of_text(answer));
    finish(tx, ix, Acceptance::Answered);
}

fn next_ask(board: &Board) -> Option<TaskIx> {
    // A mission ends with its coordinator, and then asks and assumes nothing more.
    let is_ending = |lane: &Lane| board.coordinator(lane.mission).is_some_and(|ix| board[ix].is_done());
    let is_open = |lane: &Lane| lane.is_ask && board.lane_hold(lane).is_none() && !is_ending(lane);
    let mut open = board.queue().lines().filter(|(lane, _)| is_open(lane));
    open.find_map(|(_, line)| line.heads().next()).map(|turn| turn.task)
}
