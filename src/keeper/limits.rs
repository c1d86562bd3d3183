//! When the processes of one run are ended, and why.

use crate::base::sys::{Family, Marks, Process};
use crate::base::units::Millis;
use crate::engine::attempts::keepers::KeeperControl;
use crate::output::product::Report;
use rustix::process::{Pid, Signal, WaitOptions};
use serde::{Deserialize, Serialize};
use signal_hook::consts::SIGKILL;
use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;
use std::time::{Duration, Instant};

/// An agent gives its cost last, so a main process that has reported gets this long to exit.
const AFTER_REPORT: Duration = Duration::from_secs(60);
const HAND_OFF: Millis = Millis::secs(600);
/// KILL is repeated, as a process may fork between the listing and the signal.
const KILL_AGAIN: Duration = Duration::from_millis(20);
/// Where orphans are not adopted, the table of processes is read at first this often, and then less and less.
const QUICKEST_LOOK: Duration = Duration::from_millis(100);
const RAREST_LOOK: Duration = Duration::from_secs(5);
const JOBS_NAMED: usize = 3;

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Limits {
    pub timeout: Option<Millis>,
    pub linger: Millis,
    pub grace: Millis,
    /// After exit 0, descendants may work on until the timeout.
    pub hands_off: bool,
    /// It is the worker, and is to exit soon after it reports.
    pub is_worker: bool,
    /// How long after an order to stop it is left to wind down by itself.
    pub stop_delay: Millis,
}

/// Why the processes were ended before they had finished.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum CutShort {
    Ordered,
    TimedOut(Millis),
    HandOffTimedOut(Millis),
    HandOffStopped,
    /// The observer asked for it.
    Aborted,
    OverstayedReport,
    /// A time budget ran out while there was no host.
    OutOfTime,
}

#[derive(Clone, Debug)]
pub struct ProcessEnd {
    pub status: ExitStatus,
    pub cut: Option<CutShort>,
    /// The commands that outlived a worker's own end and had to be ended, less daemons that had left the session.
    pub killed_jobs: Vec<String>,
}

/// What the keeper knows at the moment that limits are enforced.
#[derive(Clone, Copy)]
pub(super) struct Circumstances<'a> {
    pub control: &'a KeeperControl,
    pub must_stop: bool,
    /// When a time budget runs out, if there is no host to see to that.
    pub out_of_time: Option<Instant>,
    /// The observer wants the processes ended.
    pub is_aborted: bool,
    pub stood_still: Duration,
}

pub(super) struct ProcessTree {
    pid: i32,
    family: Family,
    /// `None` where orphans are adopted, so that the system tells of every end.
    next_look: Option<Instant>,
    limits: Limits,
    started: Instant,
    /// How and when the main process ended.
    main: Option<(ExitStatus, Instant)>,
    cut: Option<CutShort>,
    killed_jobs: Vec<String>,
    reported: Option<Instant>,
    ordered: Option<Instant>,
    /// Set once TERM has been sent.
    kill_at: Option<Instant>,
    pub has_handed_off: bool,
}

impl ProcessTree {
    /// `marks` are for a keeper that cannot adopt orphans, and so has to look for them.
    pub fn new(main: Process, marks: Option<Marks>, limits: Limits) -> ProcessTree {
        ProcessTree {
            pid: main.pid,
            next_look: marks.is_some().then(|| Instant::now() + QUICKEST_LOOK),
            family: Family::own(main, marks.unwrap_or_default()),
            limits,
            started: Instant::now(),
            main: None,
            cut: None,
            killed_jobs: Vec::new(),
            reported: None,
            ordered: None,
            kill_at: None,
            has_handed_off: false,
        }
    }

    pub fn outcome(self) -> ProcessEnd {
        let status = self.main.map_or(ExitStatus::from_raw(SIGKILL), |(status, _)| status);
        ProcessEnd { status, cut: self.cut, killed_jobs: self.killed_jobs }
    }

    /// Collects the children that have ended. Returns whether no descendant is left.
    pub fn reap(&mut self) -> bool {
        let had_ended = self.main.is_some();
        loop {
            match rustix::io::retry_on_intr(|| rustix::process::wait(WaitOptions::NOHANG)) {
                Ok(Some((pid, status))) if pid.as_raw_nonzero().get() == self.pid && self.main.is_none() => {
                    self.main = Some((ExitStatus::from_raw(status.as_raw()), Instant::now()));
                }
                Ok(Some(_)) => {}
                Ok(None) => return false,
                Err(_) => break,
            }
        }
        let Some(next_look) = self.next_look else { return true };
        if had_ended && Instant::now() < next_look {
            return false;
        }
        let is_gone = self.family.is_gone();
        self.plan_look();
        is_gone
    }

    pub fn next_look(&self) -> Option<Instant> {
        self.next_look
    }

    /// Looks if that is due, so that a process is known before it loses its parent. Returns those that have left the session.
    pub fn newly_detached(&mut self, now: Instant) -> Vec<Process> {
        if self.main.is_some() || self.next_look.is_none_or(|due| now < due) {
            return Vec::new();
        }
        let detached = self.family.newly_detached();
        self.plan_look();
        detached
    }

    fn plan_look(&mut self) {
        let pause = match self.main {
            _ if self.kill_at.is_some() => QUICKEST_LOOK,
            Some((_, ended)) => ended.elapsed() / 8,
            None => self.started.elapsed() / 2,
        };
        self.next_look = self.next_look.map(|_| Instant::now() + pause.clamp(QUICKEST_LOOK, RAREST_LOOK));
    }

    /// A sandbox may hide the table of processes. Until the main process is collected, its number is ours even so.
    fn signal_unlisted(&self, signal: Signal) {
        if self.main.is_none() && Process::own().started == 0 {
            let _ = Pid::from_raw(self.pid).map(|group| rustix::process::kill_process_group(group, signal));
        }
    }

    /// Sends the signals that are due, and returns when the next will be.
    pub fn enforce(&mut self, now: Instant, circumstances: Circumstances) -> Option<Instant> {
        if let Some(kill_at) = self.kill_at {
            if now >= kill_at {
                self.family.kill();
                self.signal_unlisted(Signal::KILL);
                self.kill_at = Some(Instant::now() + KILL_AGAIN);
            }
            return self.kill_at;
        }
        let (due, cut) = self.limits_at(now, circumstances).into_iter().flatten().min_by_key(|(due, _)| *due)?;
        if now < due {
            return Some(due);
        }
        tracing::debug!(pid = self.pid, ?cut, "sending TERM");
        if self.limits.is_worker && cut.is_none() {
            let named = |process: Process| {
                process.command_line().filter(|line| !line.is_empty()).unwrap_or(format!("process {}", process.pid))
            };
            self.killed_jobs = self.family.attached().into_iter().take(JOBS_NAMED).map(named).collect();
        }
        self.family.terminate();
        self.signal_unlisted(Signal::TERM);
        self.cut = cut;
        self.kill_at = Some(Instant::now() + self.limits.grace.duration());
        self.plan_look();
        self.kill_at
    }

    /// Each moment at which the processes are to be ended, with what that would mean.
    fn limits_at(&mut self, now: Instant, circumstances: Circumstances) -> Vec<Option<(Instant, Option<CutShort>)>> {
        let Limits { timeout, linger, hands_off, is_worker, stop_delay, .. } = self.limits;
        let Circumstances { control, must_stop, out_of_time, is_aborted, stood_still } = circumstances;
        let ordered = must_stop.then(|| *self.ordered.get_or_insert(now) + stop_delay.duration());
        let is_spending = is_worker && control.report.is_none();
        let out_of_time = out_of_time.filter(|_| is_spending).map(|at| (at, Some(CutShort::OutOfTime)));
        let Some((status, ended)) = self.main else {
            let reported = (is_worker && control.report.is_some()).then(|| *self.reported.get_or_insert(now));
            return vec![
                ordered.map(|at| (at, Some(CutShort::Ordered))),
                out_of_time,
                is_aborted.then_some((now, Some(CutShort::Aborted))),
                timeout.map(|timeout| {
                    (self.started + timeout.duration() + stood_still, Some(CutShort::TimedOut(timeout)))
                }),
                reported.map(|at| (at + AFTER_REPORT, Some(CutShort::OverstayedReport))),
            ];
        };
        if !hands_off || !status.success() || matches!(control.report, Some(Report::Block { .. } | Report::Fail { .. }))
        {
            // The main process chose its own end, and ending the stragglers does not change it.
            return vec![ordered.map(|at| (at, None)), Some((ended + linger.duration(), None))];
        }
        self.has_handed_off = true;
        let (from, allowed) = timeout.map_or((ended, HAND_OFF), |timeout| (self.started + stood_still, timeout));
        vec![
            ordered.map(|at| (at, Some(CutShort::HandOffStopped))),
            out_of_time,
            Some((from + allowed.duration(), Some(CutShort::HandOffTimedOut(allowed)))),
        ]
    }
}
