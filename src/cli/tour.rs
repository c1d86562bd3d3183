//! The line that leads a new user through `demo`, from an idea to merged code. Each fits 80 columns.

use crate::board::Board;
use crate::board::task::{AnswerKind, BlockKind, Fate, Status};

const STEPS: usize = 7;

/// It follows the newest task that the person gave to an agent.
pub fn guide(board: &Board) -> String {
    let step = |number: usize, text: &str| format!("Tour {number}/{STEPS}: {text}");
    let Some(ix) = board.tasks_in_memory().rev().find(|&ix| board[ix].spec.agent().is_some()) else {
        return step(1, "press n, type an idea such as \"Greet by name\", and press Enter.");
    };
    let task = &board[ix];
    let was_sent_back = task.answers.iter().any(|answer| {
        answer.kind == AnswerKind::Unblocked
            && answer.block.as_ref().is_some_and(|block| block.kind() == BlockKind::Review)
    });
    let corrections = task.assumptions.iter().filter(|it| matches!(it.fate, Fate::Corrected(_))).count();
    let is_put_behind = !task.parents.is_empty();
    match (task.status(), task.block_kind()) {
        _ if task.is_merged() => "That is the loop: your idea is on main. ? has all keys, and q quits.".to_owned(),
        _ if task.merge().is_in_queue() => step(7, "the board checks the merged code before main moves."),
        (Status::Failed | Status::Cancelled, _) => {
            step(1, "your task has stopped. Select it and press r, or n for another.")
        }
        (_, Some(BlockKind::Review)) if !was_sent_back && !is_put_behind => {
            step(5, "open your task to see its proof. t writes a note; u, Enter sends it.")
        }
        _ if board.clashes(ix).next().is_some() => {
            step(6, "your task and welcome fail only together. Select yours and press b.")
        }
        (_, Some(BlockKind::Review)) if !is_put_behind && task.rehearsal().is_none() => {
            step(6, "wait a moment: the board tries it with the other unmerged work.")
        }
        (Status::Done, _) | (_, Some(BlockKind::Review)) => step(7, "select your task. M and y approve and merge it."),
        _ if is_put_behind => step(6, "the agent mends the clash, on top of welcome."),
        _ if was_sent_back => step(5, "the agent reads your notes."),
        _ if task.open_assumptions().next().is_some() => {
            step(2, "it assumed a word. Press !, then a to confirm it or u to correct it.")
        }
        _ if task.wanted_permission().is_some() => {
            step(3, "it asks to run a command. Press ! to see that, and a to grant it.")
        }
        _ if task.assumptions.is_empty() => step(1, "the agent starts, in a git worktree of its own."),
        _ if task.messages.len() > corrections => step(4, "the agent hears you, and writes the change."),
        _ => step(4, "it is at work. Press 1, select it, press t and tell it anything."),
    }
}
