//! Running one process and all its descendants to their end, within limits and under orders.

use super::ledger::{Note, Writer};
use super::link::Link;
use super::{FromKeeper, ToKeeper};
use crate::board::product::Report;
use crate::board::task::Phase;
use crate::board::{AttemptId, Span};
use crate::engine::news::{Ending, Exit, News, Orders};
use crate::sys::{self, Process};
use crate::worker::job::Job;
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::process::{Signal, WaitOptions};
use signal_hook::consts::{SIGCHLD, SIGHUP, SIGINT, SIGTERM};
use std::fs::File;
use std::io::{self, Read};
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::os::unix::process::ExitStatusExt;
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

/// An agent gives its cost last, so a main process that has reported gets this long to exit.
const AFTER_REPORT: Duration = Duration::from_secs(60);
const HAND_OFF: Span = Span::secs(600);
/// KILL is repeated, as a process may fork between the listing and the signal.
const KILL_AGAIN: Duration = Duration::from_millis(20);
/// How soon to try a full disk again.
const WRITE_AGAIN: Duration = Duration::from_millis(500);

#[derive(Clone, Copy)]
pub struct Limits {
    pub timeout: Option<Span>,
    pub linger: Span,
    pub grace: Span,
    /// After exit 0, descendants may work on until the timeout.
    pub hands_off: bool,
    /// It is the worker, and is to exit soon after it reports.
    pub is_worker: bool,
    /// How long after an order to stop it is left to wind down by itself.
    pub stop_delay: Span,
}

/// Why the processes were ended before they had finished.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Cut {
    Ordered,
    TimedOut(Span),
    HandOffTimedOut(Span),
    /// The observer asked for it.
    Aborted,
    OverstayedReport,
}

#[derive(Clone, Copy, Debug)]
pub struct Ran {
    pub status: ExitStatus,
    pub cut: Option<Cut>,
}

pub trait Observer {
    fn stdout(&mut self, bytes: &[u8], keeper: &mut Keeper);
    fn stderr(&mut self, bytes: &[u8]);

    fn spawned(&mut self, _child: &mut Child) {}

    /// Called after everything that happens. Returns when to be called at the latest.
    fn tick(&mut self, now: Instant, keeper: &mut Keeper) -> Option<Instant>;

    fn wants_abort(&self) -> bool {
        false
    }
}

pub struct Keeper {
    pub(super) link: Link,
    pub(super) ledger: Option<Writer>,
    attempt: Option<AttemptId>,
    pub orders: Orders,
    next: Option<Box<Job>>,
    /// How the last attempt ended, until the next is given.
    ended: Option<Ending>,
    /// Readable after any signal.
    signals: UnixStream,
    /// The keeper itself was told to end, as at a shutdown.
    terminated: Arc<AtomicBool>,
    buffer: Vec<u8>,
}

impl Keeper {
    pub(super) fn new(link: Link, ledger: Option<Writer>) -> io::Result<Keeper> {
        sys::adopt_orphans();
        let (signals, waker) = UnixStream::pair()?;
        signals.set_nonblocking(true)?;
        let terminated = Arc::new(AtomicBool::new(false));
        for signal in [SIGCHLD, SIGTERM, SIGINT, SIGHUP] {
            if signal != SIGCHLD {
                signal_hook::flag::register(signal, terminated.clone())?;
            }
            signal_hook::low_level::pipe::register(signal, waker.try_clone()?)?;
        }
        Ok(Keeper {
            link,
            ledger,
            attempt: None,
            orders: Orders::default(),
            next: None,
            ended: None,
            signals,
            terminated,
            buffer: vec![0; 64 << 10],
        })
    }

    /// `None` once the host is gone: an idle keeper ends with it.
    pub(super) fn next_job(&mut self) -> Option<Box<Job>> {
        while self.next.is_none() && self.link.is_connected() && !self.terminated.load(Ordering::Relaxed) {
            self.wait(&[], None);
        }
        self.next.take()
    }

    /// Returns whether the attempt may run. A later host would start one that is not in the ledger
    /// a second time, so on a full disk this waits for room.
    pub(super) fn begin(&mut self, job: &Job) -> bool {
        while self.ledger.as_mut().is_some_and(|ledger| ledger.begin(job.attempt, job.marker()).is_err()) {
            if self.must_stop() || !self.link.is_connected() {
                let exit = Exit::Interrupted("it was stopped while it waited for room on the disk".to_owned());
                self.tell(News::Ended(Box::new(Ending::new(sys::now(), exit))));
                return false;
            }
            self.wait(&[], Some(Instant::now() + WRITE_AGAIN));
        }
        // A keeper that stalled for long may have been given up, and its task started afresh.
        let is_given_up = self.ledger.as_ref().is_some_and(Writer::is_discarded);
        self.terminated.fetch_or(is_given_up, Ordering::Relaxed);
        !is_given_up
    }

    /// On a full disk this process holds the only record of the end, so it stays until the ledger
    /// has it, or a host shows that it has committed it.
    pub(super) fn end(&mut self, ending: Ending) {
        let note = Note::Ended(Box::new(ending.clone()));
        let record = |keeper: &mut Keeper| {
            keeper.ledger.as_mut().is_none_or(|ledger| ledger.note(&note).is_ok() || ledger.is_discarded())
        };
        let mut is_recorded = record(self);
        self.ended = Some(ending);
        self.tell_end();
        while !is_recorded && !self.terminated.load(Ordering::Relaxed) {
            self.wait(&[], Some(Instant::now() + WRITE_AGAIN));
            is_recorded = self.next.is_some() || record(self);
        }
    }

    fn tell_end(&mut self) {
        self.ended.clone().into_iter().for_each(|ending| self.tell(News::Ended(Box::new(ending))));
    }

    /// A host that is listening hears the same news, so a full disk here is not fatal.
    pub fn note(&mut self, note: &Note) {
        self.ledger.iter_mut().for_each(|ledger| drop(ledger.note(note)));
    }

    pub fn tell(&mut self, news: News) {
        if let News::Metered(usage) = news {
            self.note(&Note::Metered(usage));
        }
        self.attempt.into_iter().for_each(|attempt| self.link.send(&FromKeeper::News(attempt, news.clone())));
    }

    /// Takes in what the host has sent. A report is sent here before the worker that made it is answered.
    pub fn catch_up(&mut self) {
        for message in self.link.receive() {
            match message {
                ToKeeper::Run(job) => {
                    self.ended = None;
                    (self.attempt, self.orders, self.next) = (Some(job.attempt), job.orders.clone(), Some(job))
                }
                ToKeeper::Orders(attempt, orders) if Some(attempt) == self.attempt => {
                    let report = self.orders.report.take().or(orders.report);
                    self.orders =
                        Orders { stop: self.orders.stop || orders.stop, report, would_yield: orders.would_yield };
                    // A host that adopts gives orders first, and may have come just too late to hear the end.
                    self.tell_end();
                }
                ToKeeper::Orders(..) | ToKeeper::Relayed(..) => {}
            }
        }
    }

    pub fn must_stop(&self) -> bool {
        self.orders.stop || self.terminated.load(Ordering::Relaxed) || self.link.is_severed()
    }

    /// Sleeps until something happens. Returns which of `pipes` can be read.
    fn wait(&mut self, pipes: &[Option<File>], deadline: Option<Instant>) -> Vec<bool> {
        let watched: Vec<Option<BorrowedFd>> = [self.link.fd(), Some(self.signals.as_fd())]
            .into_iter()
            .chain(pipes.iter().map(|pipe| pipe.as_ref().map(File::as_fd)))
            .collect();
        let mut fds: Vec<PollFd> = watched.iter().flatten().map(|fd| PollFd::new(fd, PollFlags::IN)).collect();
        let timeout =
            deadline.and_then(|deadline| Timespec::try_from(deadline.saturating_duration_since(Instant::now())).ok());
        let _ = poll(&mut fds, timeout.as_ref());
        let mut results = fds.iter().map(|fd| !fd.revents().is_empty());
        let mut ready: Vec<bool> = watched.iter().map(|fd| fd.is_some() && results.next().unwrap_or(false)).collect();
        if ready[0] {
            self.catch_up();
        }
        if ready[1] {
            let _ = self.signals.read(&mut [0; 256]);
        }
        ready.split_off(2)
    }

    /// Runs `command`, and returns once it and all its descendants are gone.
    pub fn supervise(&mut self, mut command: Command, limits: Limits, observer: &mut dyn Observer) -> io::Result<Ran> {
        let mut child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn()?;
        drop(command);
        if self.ledger.is_some() {
            self.note(&Note::Spawned(Process::of(child.id())));
        }
        observer.spawned(&mut child);
        let mut pipes = [child.stdout.take().map(OwnedFd::from), child.stderr.take().map(OwnedFd::from)]
            .map(|fd| fd.map(File::from));
        let mut run = Run {
            pid: child.id(),
            limits,
            started: Instant::now(),
            main: None,
            cut: None,
            reported: None,
            ordered: None,
            kill_at: None,
            has_handed_off: false,
        };
        loop {
            let now = Instant::now();
            let deadline =
                [run.enforce(now, self, observer.wants_abort()), observer.tick(now, self)].into_iter().flatten().min();
            let ready = self.wait(&pipes, deadline);
            self.read_pipes(&mut pipes, &ready, observer);
            if run.reap() {
                break;
            }
        }
        // Only a process outside the tree could hold a pipe open now, and it is not waited for.
        for _ in 0..64 {
            let ready = if pipes.iter().any(Option::is_some) { self.wait(&pipes, Some(Instant::now())) } else { break };
            if !ready.contains(&true) {
                break;
            }
            self.read_pipes(&mut pipes, &ready, observer);
        }
        self.catch_up();
        Ok(Ran { status: run.main.map_or(ExitStatus::from_raw(9), |(status, _)| status), cut: run.cut })
    }

    fn read_pipes(&mut self, pipes: &mut [Option<File>; 2], ready: &[bool], observer: &mut dyn Observer) {
        let mut buffer = std::mem::take(&mut self.buffer);
        for (stream, pipe) in pipes.iter_mut().enumerate().filter(|(stream, _)| ready[*stream]) {
            match pipe.as_mut().map_or(Ok(0), |pipe| pipe.read(&mut buffer)) {
                Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                Ok(0) | Err(_) => *pipe = None,
                Ok(read) if stream == 0 => observer.stdout(&buffer[..read], self),
                Ok(read) => observer.stderr(&buffer[..read]),
            }
        }
        self.buffer = buffer;
    }
}

struct Run {
    pid: u32,
    limits: Limits,
    started: Instant,
    /// How and when the main process ended.
    main: Option<(ExitStatus, Instant)>,
    cut: Option<Cut>,
    reported: Option<Instant>,
    ordered: Option<Instant>,
    /// Set once TERM has been sent.
    kill_at: Option<Instant>,
    has_handed_off: bool,
}

impl Run {
    /// Collects the children that have ended. Returns whether none is left.
    fn reap(&mut self) -> bool {
        loop {
            match rustix::io::retry_on_intr(|| rustix::process::wait(WaitOptions::NOHANG)) {
                Ok(Some((pid, status))) if pid.as_raw_nonzero().get() as u32 == self.pid && self.main.is_none() => {
                    self.main = Some((ExitStatus::from_raw(status.as_raw()), Instant::now()));
                }
                Ok(Some(_)) => {}
                Ok(None) => return false,
                Err(_) => return true,
            }
        }
    }

    /// Sends the signals that are due, and returns when the next will be.
    fn enforce(&mut self, now: Instant, keeper: &mut Keeper, aborted: bool) -> Option<Instant> {
        if let Some(kill_at) = self.kill_at {
            if now >= kill_at {
                sys::signal_descendants(self.pid, Signal::KILL);
                self.kill_at = Some(now + KILL_AGAIN);
            }
            return self.kill_at;
        }
        let (due, cut) = self.limits_at(now, keeper, aborted).into_iter().flatten().min_by_key(|(due, _)| *due)?;
        if now < due {
            return Some(due);
        }
        sys::signal_descendants(self.pid, Signal::TERM);
        (self.cut, self.kill_at) = (cut, Some(now + self.limits.grace.duration()));
        self.kill_at
    }

    /// Each moment at which the processes are to be ended, with what that would mean.
    fn limits_at(&mut self, now: Instant, keeper: &mut Keeper, aborted: bool) -> [Option<(Instant, Option<Cut>)>; 4] {
        let Limits { timeout, linger, hands_off, is_worker, stop_delay, .. } = self.limits;
        let ordered = keeper.must_stop().then(|| *self.ordered.get_or_insert(now) + stop_delay.duration());
        let Some((status, ended)) = self.main else {
            let reported = (is_worker && keeper.orders.report.is_some()).then(|| *self.reported.get_or_insert(now));
            return [
                ordered.map(|at| (at, Some(Cut::Ordered))),
                aborted.then_some((now, Some(Cut::Aborted))),
                timeout.map(|timeout| (self.started + timeout.duration(), Some(Cut::TimedOut(timeout)))),
                reported.map(|at| (at + AFTER_REPORT, Some(Cut::OverstayedReport))),
            ];
        };
        if !hands_off || !status.success() || matches!(keeper.orders.report, Some(Report::Block { .. })) {
            // The main process chose its own end, and ending the stragglers does not change it.
            return [ordered.map(|at| (at, None)), Some((ended + linger.duration(), None)), None, None];
        }
        if !std::mem::replace(&mut self.has_handed_off, true) {
            keeper.tell(News::Phase(Phase::HandOff));
        }
        let (from, allowed) = timeout.map_or((ended, HAND_OFF), |timeout| (self.started, timeout));
        [
            ordered.map(|at| (at, Some(Cut::Ordered))),
            Some((from + allowed.duration(), Some(Cut::HandOffTimedOut(allowed)))),
            None,
            None,
        ]
    }
}
