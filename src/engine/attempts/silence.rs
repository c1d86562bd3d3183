//! Marking the running tasks that have gone quiet. A mark changes nothing else.

use crate::base::units::{Millis, Time};
use crate::board::event::TaskEvent;
use crate::board::task::{Activity, LiveAttempt, Quiet, QuietSign};
use crate::board::{Status, Task, TaskIx};
use crate::engine::transaction::Transaction;

const SLOW_FACTOR: u64 = 3;

const SLOW_AT_LEAST: Millis = Millis::secs(60);

/// The latest that an attempt has printed. Output goes to files, so only the host can know it.
pub struct LastOutput {
    pub at: Time,
    pub line: Option<String>,
}

pub fn look_for_silence(tx: &mut Transaction, last_output: impl Fn(&Task) -> Option<LastOutput>) -> Option<Time> {
    let running: Vec<TaskIx> = tx.board.with_status(Status::Running).iter().copied().collect();
    running.into_iter().filter_map(|ix| mark_if_quiet(tx, ix, &last_output)).min()
}

fn mark_if_quiet(tx: &mut Transaction, ix: TaskIx, last_output: &impl Fn(&Task) -> Option<LastOutput>) -> Option<Time> {
    let task = &tx.board[ix];
    let (live, attempt) = task.live().zip(task.attempts.last())?;
    let output = std::cell::LazyCell::new(|| last_output(task));

    let is_talking =
        task.spec.agent().is_some() && matches!(live.activity, Activity::Working | Activity::OnNode { .. });
    let silent = is_talking.then(|| {
        let since = live.active_at.max(output.as_ref().map_or(attempt.counted_from(), |output| output.at));
        (since + tx.board.setup.rules.quiet_after, QuietSign::Silent { since })
    });
    let slow = task.usual_time().map(|usual| {
        let allowed = Millis(usual.0.saturating_mul(SLOW_FACTOR)).max(SLOW_AT_LEAST);
        (attempt.counted_from() + live.waited + allowed, QuietSign::Slow { usual })
    });
    let signs = || silent.into_iter().chain(slow).filter(|_| !has_reason_to_wait(live));

    let sign = signs().find(|(due, _)| *due <= tx.now).map(|(_, sign)| sign);
    let next = signs().map(|(due, _)| due).filter(|due| *due > tx.now).min();
    if sign != live.quiet.as_ref().map(|quiet| quiet.sign) {
        let last_words = || output.as_ref().and_then(|output| output.line.clone()).or(live.progress.clone());
        let quiet = sign.map(|sign| Quiet { sign, last_words: last_words() });
        tx.task_event(ix, TaskEvent::Quiet(quiet));
    }
    next
}

fn has_reason_to_wait(live: &LiveAttempt) -> bool {
    live.is_waiting() || live.stop.is_some()
}
