//! What an attempt does to its own task.

use crate::base::error::{Error, Result};
use crate::base::{limits, text};
use crate::board::TaskIx;
use crate::board::event::TaskEvent;
use crate::board::mission::Usage;
use crate::board::shelf::Refusal;
use crate::board::task::Guess;
use crate::engine::assumptions::take_guess;
use crate::engine::reply::{Reply, outside_attempt};
use crate::engine::spawning::lending::{lend, reclaim};
use crate::engine::transaction::{CommandRule, Giver, Transaction};
use crate::output::product::Report;
use serde::{Deserialize, Serialize};

const PROGRESS_BYTES: usize = 1000;

/// What an attempt does to its own task.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum OwnAction {
    /// It tried to report, and was told this.
    NoteRefusal(String),
    Report(Report),
    CommitMessage(String),
    Progress(String),
    Assume(Guess),
    Usage(Usage),
    /// Stop waiting for a delegated task. `seen` if the caller was told how it ended.
    Reclaim {
        task: TaskIx,
        seen: bool,
    },
    /// Lend the attempt's slot and locks to these tasks, while it waits for them.
    Wait(Vec<TaskIx>),
    StopWaiting(Vec<TaskIx>),
}

impl CommandRule for OwnAction {
    const GIVEN_BY: Giver = Giver::Anyone;

    fn run(self, tx: &mut Transaction) -> Result<Reply, Refusal> {
        let ix = tx.caller().ok_or_else(outside_attempt)?;
        match self {
            OwnAction::Report(report) => return Ok(take_report(tx, ix, report)?),
            OwnAction::Assume(guess) => return Ok(take_guess(tx, ix, guess)?),
            OwnAction::NoteRefusal(cause) => {
                tx.task_event(ix, TaskEvent::ReportRefused(text::head(&cause, PROGRESS_BYTES).to_owned()))
            }
            OwnAction::CommitMessage(text) => {
                if text.trim().is_empty() {
                    return Err(Error::bad_input("the commit message is empty")
                        .hint("write one, or leave it out")
                        .into());
                }
                limits::check_text("the commit message", &text)?;
                if tx.board[ix].live().is_some_and(|live| live.report.is_none()) {
                    tx.task_event(ix, TaskEvent::CommitMessage(text));
                }
            }
            OwnAction::Progress(text) => progress(tx, ix, &text),
            OwnAction::Usage(usage) => tx.task_event(ix, TaskEvent::Used { usage, metered: false }),
            OwnAction::Reclaim { task, seen } => reclaim(tx, ix, task, seen),
            OwnAction::Wait(tasks) => lend(tx, ix, &tasks)?,
            OwnAction::StopWaiting(tasks) => {
                for task in tasks {
                    reclaim(tx, ix, task, false);
                }
            }
        }
        Ok(Reply::default())
    }
}

fn take_report(tx: &mut Transaction, ix: TaskIx, report: Report) -> Result<Reply> {
    let message = match &report {
        Report::Block { question, options } => {
            if question.trim().is_empty() {
                return Err(Error::bad_input("the question is empty").hint("say exactly what you lack"));
            }
            limits::check_text("the question", &format!("{question}{}", options.concat()))?;
            "Blocked. Stop now: a new attempt will start with the answer."
        }
        Report::Fail { reason } => {
            if reason.trim().is_empty() {
                return Err(Error::bad_input("the reason is empty").hint("say why the task cannot be done"));
            }
            limits::check_text("the reason", reason)?;
            "Recorded as failed. Stop now."
        }
        Report::Complete { summary, metadata } => {
            limits::check_text("the summary", summary.as_deref().unwrap_or(""))?;
            metadata.as_ref().map_or(Ok(()), |metadata| limits::check_json("the metadata", metadata))?;
            "Recorded. Stop now: it takes effect when this attempt's processes have ended."
        }
    };
    if tx.board[ix].live().is_some_and(|live| live.report.is_some()) {
        let warning = "this attempt has already reported, and its first report stands".to_owned();
        return Ok(Reply { warnings: vec![warning], ..Reply::default() });
    }
    tx.task_event(ix, TaskEvent::Reported(report));
    tx.instruct(ix);
    Ok(Reply::saying(message))
}

pub fn progress(tx: &mut Transaction, ix: TaskIx, text: &str) {
    tx.task_event(ix, TaskEvent::Progress(text::head(text, PROGRESS_BYTES).to_owned()));
}
