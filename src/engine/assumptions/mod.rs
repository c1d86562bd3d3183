//! Going on under an assumption, and holding back what may not.

pub mod settling;

use super::merging::withdraw_merge;
use super::reply::Reply;
use super::transaction::Transaction;
use crate::base::error::{Error, Result};
use crate::base::limits;
use crate::base::text::gist;
use crate::board::TaskIx;
use crate::board::event::TaskEvent;
use crate::board::task::{Assumption, Guess};

/// More than a person would read in a morning.
const MOST_OPEN: usize = 20;

/// Starts what no longer has to wait, and takes out of the merge queue what has come to rest on an assumption.
pub fn tend(tx: &mut Transaction) {
    for ix in Vec::from_iter(tx.board.withheld()) {
        tx.enqueue(ix);
    }
    for ix in Vec::from_iter(tx.board.merge_queue().filter(|&ix| !tx.board.merge_rests_on(ix).is_empty())) {
        withdraw_merge(tx, ix);
    }
}

/// The worker of `caller` goes on with its `guess`. That of a delegate is its caller's, as its work is.
pub fn take_guess(tx: &mut Transaction, caller: TaskIx, guess: Guess) -> Result<Reply> {
    let board = &tx.board;
    let ix = board.spawners(caller).fold(caller, |own, by| if board[own].is_delegated() { by } else { own });
    let task = &board[ix];
    for (part, text) in [("question", &guess.question), ("answer", &guess.answer)] {
        if text.trim().is_empty() {
            return Err(
                Error::bad_input(format!("the {part} is empty")).hint("say what is open, and what you go on with")
            );
        }
    }
    limits::check_text("the assumption", &format!("{}{}{}", guess.question, guess.answer, guess.options.concat()))?;
    let ask_instead = "ask with `dagboard task block`, or the tool task_block";
    if !task.can_assume() || task.live().is_none() {
        return Err(Error::refused(format!("{} cannot be redone, so it may not assume", task.id)).hint(ask_instead));
    }
    let same_question = || task.assumptions.iter().rev().filter(|earlier| earlier.guess.question == guess.question);
    let settled = same_question().find_map(Assumption::settled_answer);
    let is_open =
        same_question().any(|earlier| earlier.is_open() && earlier.guess == guess && earlier.said_since.is_none());
    if settled.is_some_and(|answer| guess.is_answered_by(answer)) && !same_question().any(Assumption::is_open) {
        return Ok(Reply::saying("A person has already given that answer. Go on."));
    }
    if !is_open && task.open_assumptions().count() >= MOST_OPEN {
        return Err(Error::refused(format!("{} has {MOST_OPEN} open assumptions already", task.id)).hint(ask_instead));
    }
    let contradiction = settled.filter(|answer| !guess.is_answered_by(answer));
    let warnings = [
        contradiction.map(|answer| format!("a person has answered this with \"{}\", so go by that", gist(answer, 500))),
        (!board.can_be_taken_back(ix))
            .then(|| "what this task does cannot be taken back, so ask before it does anything lasting".to_owned()),
    ];
    if !is_open {
        tx.task_event(ix, TaskEvent::Assumed(guess.into()));
    }
    let message = "Noted. Go on with that answer: you are told if the person gives another.";
    Ok(Reply { warnings: warnings.into_iter().flatten().collect(), ..Reply::saying(message) })
}
