//! What the screen needs done outside itself, and what comes back.

use super::graph::{Layout, Shape};
use super::review::Changes;
use crate::base::error::Result;
use crate::base::units::Time;
use crate::board::away::History;
use crate::board::event::Record;
use crate::board::shelf::{Bundles, Unpacked};
use crate::board::{Board, TaskIx};
use crate::engine::command::{Command, Reply};
use crate::engine::forecast::Outlook;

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
}

/// A verb that the terminal is lent to.
#[derive(Clone, Copy)]
pub enum Errand {
    Import,
    Sync,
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
    Run(Errand),
    Copy(String),
    Bell,
    /// Raises a desktop notification.
    Notify(String),
    /// Works out the outlook of the board as it is, and brings this ticket back.
    Forecast(u64),
    /// Reads the events from this time on, up to the board's last.
    ReadEvents(Time),
    /// Reads all the events up to the board's last.
    Recall,
    Unshelve(Bundles),
    Suspend,
    StartHost,
    Quit(QuitChoice),
}

pub enum EffectResult {
    Replied(u64, Result<Reply>),
    LaidOut(u64, Option<Layout>),
    Diffed(TaskIx, Box<Changes>),
    Edited(Result<String, String>),
    Forecast(u64, Box<Outlook>),
    /// With the time that they were read from.
    Events(Time, Result<Vec<Record>>),
    Recalled(Result<Box<HistoryCursor>>),
    Unshelved(Result<Unpacked>),
}

/// A board's history, and a board that has been taken through all of it, which makes each later step quick.
pub struct HistoryCursor {
    pub history: History,
    pub board: Board,
}

impl HistoryCursor {
    pub fn of(records: Vec<Record>) -> Box<HistoryCursor> {
        let mut history = History::new(records);
        let mut board = Board::default();
        history.place(&mut board, history.last_seq());
        Box::new(HistoryCursor { history, board })
    }
}
