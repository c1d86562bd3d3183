//! The host's part in marking quiet tasks: knowing when to look, and reading what they last printed.

use std::fs::File;

use crate::base::paths::{AttemptFile, BoardPaths};
use crate::base::text;
use crate::base::units::{Delay, Millis, Time};
use crate::board::{Status, Task};
use crate::engine::Engine;
use crate::engine::silence::LastOutput;
use crate::keeper::log::read_range;

/// Files give no word when they grow, so this is how soon a mark clears.
const LOOK_EVERY: Millis = Millis::secs(2);
const TAIL_BYTES: u64 = 4096;
const LINE_LENGTH: usize = 300;

#[derive(Default)]
pub struct Lookout {
    /// `None` while nothing runs.
    pause: Option<Delay>,
}

impl Lookout {
    pub fn deadline(&self) -> Option<Time> {
        self.pause.map(|pause| pause.until)
    }

    pub fn look_if_due(&mut self, engine: &mut Engine, paths: &BoardPaths, now: Time) {
        if engine.board().with_status(Status::Running).is_empty() {
            self.pause = None;
        } else if self.pause.is_none_or(|pause| pause.is_over(now)) {
            let next_mark = engine.look_for_silence(now, |task| last_output(task, paths));
            self.pause = Some(Delay { from: now, until: next_mark.unwrap_or(Time(u64::MAX)).min(now + LOOK_EVERY) });
        }
    }
}

/// When the task's last attempt last wrote anything.
pub(super) fn last_written(task: &Task, paths: &BoardPaths) -> Option<Time> {
    let written = |kind| paths.attempt_file(task.uuid, task.attempts.len(), kind).metadata().ok()?.modified().ok();
    let latest = written(AttemptFile::Log).max(written(AttemptFile::Stream))?;
    Some(Time(latest.duration_since(std::time::UNIX_EPOCH).ok()?.as_millis() as u64))
}

fn last_output(task: &Task, paths: &BoardPaths) -> Option<LastOutput> {
    let at = last_written(task, paths)?;
    let last_line = || {
        let log = File::open(paths.attempt_file(task.uuid, task.attempts.len(), AttemptFile::Log)).ok()?;
        let length = log.metadata().ok()?.len();
        let tail = read_range(&log, length.saturating_sub(TAIL_BYTES), length).ok()?;
        let tail = String::from_utf8_lossy(&tail);
        tail.rsplit(['\n', '\r']).map(|line| text::gist(line, LINE_LENGTH)).find(|line| !line.is_empty())
    };
    Some(LastOutput { at, line: last_line() })
}
