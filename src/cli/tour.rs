//! The line that leads a new user through `demo`, from an idea to merged code. Each fits 80 columns.

use crate::board::Board;
use crate::board::task::{AnswerKind, BlockKind, Status};

const STEPS: usize = 7;

/// It follows the newest task that the person gave to an agent.
pub fn guide(board: &Board) -> String {
    let step = |number: usize, text: &str| format!("Tour {number}/{STEPS}: {text}");
    let Some(task) = board.tasks_in_memory().rev().map(|ix| &board[ix]).find(|task| task.spec.agent().is_some()) else {
        return step(1, "press n, type an idea such as \"Greet by name\", and press Enter.");
    };
    let was_sent_back = task.answers.iter().any(|answer| {
        answer.kind == AnswerKind::Unblocked
            && answer.block.as_ref().is_some_and(|block| block.kind() == BlockKind::Review)
    });
    match (task.status(), task.block_kind()) {
        _ if task.is_merged() => {
            "That is the loop: your idea is on main. X archives it, ? has all keys, q quits.".to_owned()
        }
        _ if task.merge().is_in_queue() => step(7, "the board checks the merged code before main moves."),
        (Status::Done, _) => step(7, "select your task, and press M and y to merge it."),
        (Status::Failed | Status::Cancelled, _) => {
            step(1, "your task has stopped. Select it and press r, or n for another.")
        }
        (_, Some(BlockKind::Review)) if was_sent_back => {
            step(6, "! and Enter show only what is new. M and y approve and merge it.")
        }
        (_, Some(BlockKind::Review)) => step(5, "! and Enter review. j to a line, t to write a note, u sends it back."),
        _ if was_sent_back => step(5, "the agent reads your notes."),
        _ if task.wanted_permission().is_some() => {
            step(3, "it asks to run a command. Press ! to get to it, then a and y.")
        }
        (Status::Blocked, _) => step(2, "your agent asks. Press ! until it is selected, then A or B to answer."),
        _ if task.answers.is_empty() => step(1, "the agent starts, in a git worktree of its own."),
        _ if !task.messages.is_empty() => step(4, "the agent hears you, and writes the change."),
        _ => step(4, "it is at work. Select it with h and l, press t, and tell it anything."),
    }
}
