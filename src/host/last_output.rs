//! What a running task last printed, and when.

use crate::base::paths::{AttemptFile, BoardPaths};
use crate::base::text;
use crate::base::units::Time;
use crate::board::Task;
use crate::engine::attempts::silence::LastOutput;
use crate::keeper::log::read_range;
use std::fs::File;

const TAIL_BYTES: u64 = 4096;
const LINE_LENGTH: usize = 300;

/// When the task's last attempt last wrote anything.
pub(super) fn last_written(task: &Task, paths: &BoardPaths) -> Option<Time> {
    let written = |kind| paths.attempt_file(task.uuid, task.attempts.len(), kind).metadata().ok()?.modified().ok();
    let latest = written(AttemptFile::Log).max(written(AttemptFile::Stream))?;
    Some(Time(latest.duration_since(std::time::UNIX_EPOCH).ok()?.as_millis() as u64))
}

pub(super) fn of(task: &Task, paths: &BoardPaths) -> Option<LastOutput> {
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
