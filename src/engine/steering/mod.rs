//! Talking to an agent as it works.

pub mod inquiry;
pub mod requests;
pub mod takeover;
pub mod tell;

use super::transaction::Transaction;
use crate::board::event::TaskEvent;
use crate::board::setup::Hearing;
use crate::board::{Board, TaskIx};

pub fn hearing(board: &Board, ix: TaskIx) -> Hearing {
    board.setup.rules.agent_of(&board[ix]).map_or(Hearing::Never, |agent| agent.hearing)
}

pub fn note_heard(tx: &mut Transaction, ix: TaskIx, heard: &[u64]) {
    for seq in heard {
        if tx.board[ix].unheard().any(|message| message.seq == *seq) {
            tx.task_event(ix, TaskEvent::Heard(*seq));
        }
    }
}
