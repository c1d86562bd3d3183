//! Handing a worker its brief, and keeping a copy for people to read.
//!
//! Making a file can cost more than a short command does. So the brief is read from memory, and no
//! copy is kept of one that a command left unread as it succeeded at once.

use super::job::JobSteps;
use super::{Keeper, Observer};
use crate::base::paths::AttemptFile;
use crate::protocol::job::Job;
use std::fs::{File, OpenOptions};
use std::io::{self, Seek, Write};
use std::os::unix::fs::{FileExt, OpenOptionsExt};
use std::time::{Duration, Instant};

const AT_ONCE: Duration = Duration::from_millis(50);

/// Watches a worker for another observer, and keeps the copy when it is due.
pub struct Briefing<'a> {
    job: &'a Job,
    observer: &'a mut dyn Observer,
    input: File,
    keep_at: Option<Instant>,
}

impl<'a> Briefing<'a> {
    pub fn new(job: &'a Job, observer: &'a mut dyn Observer) -> io::Result<Briefing<'a>> {
        let input = crate::base::sys::memory_file()?;
        input.write_all_at(job.brief.as_bytes(), 0)?;
        let mut briefing = Briefing { job, observer, input, keep_at: Some(Instant::now() + AT_ONCE) };
        if job.agent.is_some() || job.number > 1 {
            briefing.keep();
        }
        Ok(briefing)
    }

    /// For the worker's standard input. It shares its position with ours, which shows whether it was read.
    pub fn input(&self) -> io::Result<File> {
        self.input.try_clone()
    }

    pub fn finish(mut self, has_succeeded: bool) {
        if !has_succeeded || !matches!(self.input.stream_position(), Ok(0)) {
            self.keep();
        }
    }

    fn keep(&mut self) {
        if self.keep_at.take().is_some() {
            keep_copy(self.job, &self.job.brief);
        }
    }
}

/// On a full disk the work goes on without the copy.
pub fn keep_copy(job: &Job, brief: &str) {
    let copy =
        OpenOptions::new().write(true).create(true).truncate(true).mode(0o600).open(job.file(AttemptFile::Brief));
    let _ = copy.and_then(|mut copy| copy.write_all(brief.as_bytes()));
}

impl Observer for Briefing<'_> {
    fn stdout(&mut self, bytes: &[u8], keeper: &mut Keeper) {
        self.observer.stdout(bytes, keeper);
    }

    fn stderr(&mut self, bytes: &[u8]) {
        self.observer.stderr(bytes);
    }

    fn spawned(&mut self, child: &mut std::process::Child) {
        self.observer.spawned(child);
    }

    fn tick(&mut self, now: Instant, keeper: &mut Keeper) -> Option<Instant> {
        if self.keep_at.is_some_and(|due| due <= now) {
            self.keep();
        }
        self.observer.tick(now, keeper).into_iter().chain(self.keep_at).min()
    }

    fn wants_abort(&self) -> bool {
        self.observer.wants_abort()
    }
}
