//! An attempt under way: running its programs, and reading how they ended.

use super::briefing::Briefing;
use super::job::JobSteps;
use super::log::{Log, Tail};
use super::{CutShort, Keeper, Limits, Observer, ProcessEnd};
use crate::base::units::Millis;
use crate::base::{limits, text};
use crate::board::plans::TaskSpec;
use crate::engine::attempts::keepers::{Ending, Exit};
use crate::output::product::WorkerOutput;
use crate::protocol::job::Job;
use crate::sandbox::{Launch, Policy};
use std::io;
use std::os::unix::process::ExitStatusExt;
use std::path::PathBuf;
use std::time::Instant;

const RATE_LIMIT_CODE: i32 = 75;
const ERROR_BYTES: usize = 2000;

/// An attempt under way.
pub struct Attempt<'a> {
    pub keeper: &'a mut Keeper,
    pub job: &'a Job,
    pub log: Log,
    /// Where its processes run.
    pub folder: PathBuf,
    /// For the step that it is at, if it is confined.
    pub policy: Option<Policy>,
    /// Its agent's stream has shown an edit.
    pub has_edited: bool,
}

pub fn shell(script: &str) -> Vec<String> {
    vec!["sh".to_owned(), "-c".to_owned(), script.to_owned()]
}

/// A check of several lines fails at its first command that does.
pub fn strict_shell(script: &str) -> Vec<String> {
    ["sh", "-e", "-c", script].map(str::to_owned).into()
}

pub fn stopped() -> Exit {
    Exit::Interrupted("it was stopped".to_owned())
}

impl Limits {
    pub fn of_worker(spec: &TaskSpec) -> Limits {
        Limits { hands_off: !spec.artifacts.is_empty(), is_worker: true, ..Limits::of_check(spec) }
    }

    pub fn of_check(spec: &TaskSpec) -> Limits {
        Limits {
            timeout: spec.timeout(),
            linger: spec.linger(),
            grace: spec.grace(),
            hands_off: false,
            is_worker: false,
            stop_delay: Millis::ZERO,
        }
    }
}

impl Attempt<'_> {
    /// Runs a plain program, with the brief as its standard input. Its standard output is what it has to say.
    pub fn run_worker(&mut self, argv: &[String]) -> Result<Ending, Exit> {
        let mut capture = Capture::new(&mut self.log);
        let mut worker = self.job.command(argv, &self.folder, self.policy.as_ref()).map_err(Exit::CannotLaunch)?;
        let unwritable = |error| Exit::CannotLaunch(format!("its brief cannot be written: {error}"));
        let mut briefing = Briefing::new(self.job, &mut capture).map_err(unwritable)?;
        worker.command.stdin(briefing.input().map_err(unwritable)?);
        let ran = launch(self.keeper, self.job, worker, &argv[0], &mut briefing);
        briefing.finish(ran.as_ref().is_ok_and(|ran| ran.status.success()));
        let ran = ran?;
        let stdout = capture.stdout.text();
        let said = WorkerOutput::from_stdout(&stdout, capture.stdout.is_whole());
        let complaint = Some(capture.stderr.text()).filter(|text| !text.trim().is_empty()).unwrap_or(stdout);
        let jobs = ran.killed_jobs.iter().filter(|_| self.job.spec.linger.is_none());
        let killed_jobs = jobs.map(|command| format!("`{}`", text::gist(command, 80))).collect();
        Ok(Ending { exit: exit_of(&ran, &complaint), said, killed_jobs, ..Ending::default() })
    }
}

/// Runs the worker, whose program has the name `program`.
pub fn launch(
    keeper: &mut Keeper,
    job: &Job,
    worker: Launch,
    program: &str,
    observer: &mut dyn Observer,
) -> Result<ProcessEnd, Exit> {
    keeper.supervise(worker, Limits::of_worker(&job.spec), observer).map_err(|error| {
        let advice = match error.kind() {
            io::ErrorKind::NotFound => " (is the interpreter in its `#!` line there, and the line free of CR?)",
            io::ErrorKind::ArgumentListTooLong => " (pass long text through the brief or a file)",
            _ if error.raw_os_error() == Some(rustix::io::Errno::NOEXEC.raw_os_error()) => {
                " (a script needs a `#!` line)"
            }
            _ => "",
        };
        Exit::CannotLaunch(format!("the program `{program}` cannot be run: {error}{advice}"))
    })
}

/// What a process's end means, with the last of its `complaint` where it failed.
pub fn exit_of(ran: &ProcessEnd, complaint: &str) -> Exit {
    let complaint = text::plain(text::tail(complaint.trim(), ERROR_BYTES));
    let explained = |what: String| if complaint.is_empty() { what } else { format!("{what}: {complaint}") };
    match (ran.cut, ran.status.code()) {
        (Some(CutShort::Ordered | CutShort::Aborted), _) => stopped(),
        (Some(CutShort::HandOffStopped), _) => Exit::HandOffStopped,
        (Some(CutShort::OutOfTime), _) => Exit::Interrupted("its budget is spent".to_owned()),
        (Some(CutShort::TimedOut(after)), _) => Exit::TimedOut(format!("timed out after {after}")),
        (Some(CutShort::OverstayedReport), _) => Exit::TimedOut("it did not exit after reporting".to_owned()),
        (Some(CutShort::HandOffTimedOut(after)), _) => {
            Exit::HandOffTimedOut(format!("its background processes were still at work after {after}"))
        }
        (None, Some(0)) => Exit::Success,
        (None, Some(RATE_LIMIT_CODE)) => Exit::RateLimited { until: None },
        (None, Some(code)) => Exit::Crashed(explained(format!("exit code {code}"))),
        (None, None) => {
            let signal = ran.status.signal().unwrap_or(0);
            let name = signal_hook::low_level::signal_name(signal).unwrap_or("unknown");
            Exit::Crashed(explained(format!("killed by signal {signal} ({name})")))
        }
    }
}

/// Logs both streams, and keeps the end of each.
pub struct Capture<'a> {
    log: &'a mut Log,
    pub stdout: Tail,
    pub stderr: Tail,
}

impl Capture<'_> {
    pub fn new(log: &mut Log) -> Capture<'_> {
        Capture { log, stdout: Tail::new(limits::TEXT_BYTES), stderr: Tail::new(ERROR_BYTES) }
    }
}

impl Observer for Capture<'_> {
    fn stdout(&mut self, bytes: &[u8], _: &mut Keeper) {
        self.log.write(bytes);
        self.stdout.push(bytes);
    }

    fn stderr(&mut self, bytes: &[u8]) {
        self.log.write(bytes);
        self.stderr.push(bytes);
    }

    fn tick(&mut self, now: Instant, _: &mut Keeper) -> Option<Instant> {
        self.log.tick(now);
        self.log.deadline()
    }
}
