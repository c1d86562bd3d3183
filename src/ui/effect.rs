//! What the screen needs done outside itself, and what comes back.

use super::graph::{Layout, Shape};
use super::review::Changes;
use crate::base::error::Result;
use crate::board::TaskIx;
use crate::engine::command::{Command, Reply};

/// How the screen was left.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum QuitChoice {
    Leave,
    Background,
    StopWork,
}

#[derive(Clone, Copy)]
pub enum Place {
    Conversation,
    Shell,
    Editor,
    PullRequest,
}

/// The number in `Send` and `LayOut` is a ticket, which comes back with the result.
pub enum Effect {
    Send(u64, Command),
    LayOut(u64, Shape),
    Diff(TaskIx),
    /// Opens this text in `$EDITOR`.
    Edit(String),
    /// Lends the terminal for work on this task.
    StepIn(TaskIx, Place),
    Copy(String),
    Bell,
    Suspend,
    StartHost,
    Quit(QuitChoice),
}

pub enum EffectResult {
    Replied(u64, Result<Reply>),
    LaidOut(u64, Option<Layout>),
    Diffed(TaskIx, Box<Changes>),
    Edited(Result<String, String>),
}
