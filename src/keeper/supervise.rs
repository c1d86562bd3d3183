//! Running one process and all its descendants to their end, within limits and under orders.

use super::job::JobSteps;
use super::ledger::{LedgerWriter, Note};
use super::limits::{Circumstances, Limits, ProcessEnd, ProcessTree};
use super::link::Link;
use crate::base::secrets::Mask;
use crate::base::sys::{self, ClockOffset, Marks, Process};
use crate::base::units::Millis;
use crate::board::AttemptId;
use crate::board::task::Activity;
use crate::engine::attempts::keepers::{ConversationState, Ending, Exit, KeeperControl, KeeperUpdate};
use crate::protocol::job::Job;
use crate::protocol::keeper::{FromKeeper, ToKeeper};
use crate::sandbox::Launch;
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::process::Signal;
use signal_hook::consts::{SIGCHLD, SIGCONT, SIGHUP, SIGINT, SIGTERM, SIGUSR2};
use std::fs::File;
use std::io::{self, Read};
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::process::{Child, Stdio};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

/// How soon to try a full disk again.
const WRITE_AGAIN: Duration = Duration::from_millis(500);
/// Tells a keeper to stop its attempt, as a host would.
pub(super) const HALT: Signal = Signal::USR1;

pub trait Observer {
    fn stdout(&mut self, bytes: &[u8], keeper: &mut Keeper);
    fn stderr(&mut self, bytes: &[u8]);

    fn spawned(&mut self, _child: &mut Child) {}

    /// Called after everything that happens. Returns when to be called at the latest.
    fn tick(&mut self, now: Instant, keeper: &mut Keeper) -> Option<Instant>;

    fn wants_abort(&self) -> bool {
        false
    }

    /// For how long the worker has waited for a person or a server, which its timeout does not count.
    fn stood_still(&self, _now: Instant) -> Duration {
        Duration::ZERO
    }
}

pub struct Keeper {
    pub link: Link,
    pub ledger: Option<LedgerWriter>,
    /// How it knows its descendants, where the system does not hand it their orphans.
    pub marks: Marks,
    /// For all that its processes say.
    pub mask: Mask,
    adopts_orphans: bool,
    attempt: Option<AttemptId>,
    /// When it was given the attempt, and the clock's offset then.
    began: (Instant, ClockOffset),
    pub control: KeeperControl,
    next: Option<Box<Job>>,
    /// How the last attempt ended, until the next is given.
    ended: Option<Ending>,
    /// The last that was told of it, for a later host.
    conversation: Option<Box<ConversationState>>,
    /// Readable after any signal.
    signals: UnixStream,
    /// The keeper itself was told to end, as at a shutdown.
    terminated: Arc<AtomicBool>,
    /// It has had [`HALT`] during this attempt.
    halted: Arc<AtomicBool>,
    buffer: Vec<u8>,
}

impl Keeper {
    pub fn new(link: Link, ledger: Option<LedgerWriter>) -> io::Result<Keeper> {
        let (signals, waker) = UnixStream::pair()?;
        signals.set_nonblocking(true)?;
        let terminated = Arc::new(AtomicBool::new(false));
        let halted = Arc::new(AtomicBool::new(false));
        for signal in [SIGTERM, SIGINT, SIGHUP] {
            signal_hook::flag::register(signal, terminated.clone())?;
        }
        // Orders by signal are for a keeper with a ledger. On a node this one is Slurm's warning, for `--signal=USR1`.
        if ledger.is_some() {
            signal_hook::flag::register(HALT.as_raw(), halted.clone())?;
        }
        for signal in [SIGCHLD, SIGCONT, SIGTERM, SIGINT, SIGHUP, SIGUSR2, HALT.as_raw()] {
            signal_hook::low_level::pipe::register(signal, waker.try_clone()?)?;
        }
        Ok(Keeper {
            link,
            ledger,
            marks: Marks::default(),
            mask: Mask::default(),
            adopts_orphans: sys::adopt_orphans(),
            attempt: None,
            began: (Instant::now(), sys::read_clock().1),
            control: KeeperControl::default(),
            next: None,
            ended: None,
            conversation: None,
            signals,
            terminated,
            halted,
            buffer: vec![0; 64 << 10],
        })
    }

    /// `None` once the host is gone: an idle keeper ends with it.
    pub fn next_job(&mut self) -> Option<Box<Job>> {
        while self.next.is_none() && self.link.is_connected() && !self.terminated.load(Ordering::Relaxed) {
            self.wait(&[], None);
        }
        self.next.take()
    }

    /// Returns whether the attempt may run. A later host would start one that is not in the ledger
    /// a second time, so on a full disk this waits for room.
    pub fn begin(&mut self, job: &Job, time_to_stop: Millis) -> bool {
        self.marks.variable = Some(job.marker());
        let clock = self.began.1;
        let record = |ledger: &mut LedgerWriter| ledger.begin(job.attempt, job.marker(), time_to_stop, clock);
        while self.ledger.as_mut().is_some_and(|ledger| record(ledger).is_err()) {
            if self.must_stop() || !self.link.is_connected() {
                let exit = Exit::Interrupted("it was stopped while it waited for room on the disk".to_owned());
                self.tell(KeeperUpdate::Ended(Box::new(Ending::new(sys::now(), exit))));
                return false;
            }
            self.wait(&[], Some(Instant::now() + WRITE_AGAIN));
        }
        // A keeper that stalled for long may have been given up, and its task started afresh.
        let is_given_up = self.ledger.as_ref().is_some_and(LedgerWriter::is_discarded);
        self.terminated.fetch_or(is_given_up, Ordering::Relaxed);
        !is_given_up
    }

    /// On a full disk this process holds the only record of the end, so it stays until the ledger
    /// has it, or a host shows that it has committed it.
    pub fn end(&mut self, mut ending: Ending) {
        self.mask.apply(&mut ending.exit);
        self.mask.apply(&mut ending.said);
        self.mask.apply(&mut ending.gates);
        self.mask.apply(&mut ending.killed_jobs);
        let note = Note::Ended(Box::new(ending.clone()));
        let skipped = sys::read_clock().1.since(self.began.1);
        let write = |ledger: &mut LedgerWriter| {
            if skipped.is_jump() {
                ledger.note(&Note::Skipped(skipped))?;
            }
            ledger.note(&note)
        };
        let record = |keeper: &mut Keeper| {
            keeper.ledger.as_mut().is_none_or(|ledger| write(ledger).is_ok() || ledger.is_discarded())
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
        if let Some(ending) = self.ended.clone() {
            self.tell(KeeperUpdate::Ended(Box::new(ending)));
        }
    }

    /// A host that is listening hears the same news, so a full disk here is not fatal.
    pub fn note(&mut self, note: &Note) {
        if let Some(ledger) = &mut self.ledger {
            let _ = ledger.note(note);
        }
    }

    pub fn tell(&mut self, mut update: KeeperUpdate) {
        match &mut update {
            KeeperUpdate::Metered(usage) => self.note(&Note::Metered(*usage)),
            KeeperUpdate::Progress(text) => self.mask.apply(text),
            KeeperUpdate::Conversation(state) => {
                self.mask.apply(&mut state.step);
                self.mask.apply(&mut state.waits_for);
                self.conversation = Some(state.clone());
            }
            _ => {}
        }
        if let Some(attempt) = self.attempt {
            self.link.send(&FromKeeper::Update(attempt, update));
        }
    }

    /// Takes in what the host has sent. A report is sent here before the worker that made it is answered.
    pub fn catch_up(&mut self) {
        for message in self.link.receive() {
            match message {
                ToKeeper::Run(job) => {
                    self.ended = None;
                    self.conversation = None;
                    self.attempt = Some(job.attempt);
                    self.began = (Instant::now(), sys::read_clock().1);
                    self.halted.store(false, Ordering::Relaxed);
                    self.control = job.control.clone();
                    self.mask = job.mask();
                    self.next = Some(job);
                }
                ToKeeper::Control(attempt, control) if Some(attempt) == self.attempt => {
                    let report = self.control.report.take().or(control.report.clone());
                    self.control = KeeperControl { stop: self.control.stop || control.stop, report, ..*control };
                    // A host that adopts gives orders first, and has missed what happened before it came.
                    if let Some(state) = self.conversation.clone() {
                        self.tell(KeeperUpdate::Conversation(state));
                    }
                    self.tell_end();
                }
                ToKeeper::Control(..) | ToKeeper::Relayed(..) => {}
            }
        }
    }

    pub fn must_stop(&self) -> bool {
        let was_signalled = self.terminated.load(Ordering::Relaxed) || self.halted.load(Ordering::Relaxed);
        self.control.stop || was_signalled || self.link.is_severed()
    }

    /// When a time budget runs out.
    fn out_of_time(&self, stood_still: Duration) -> Option<Instant> {
        self.control.time_allowed.map(|allowed| self.began.0 + allowed.duration() + stood_still)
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
            if !self.link.is_connected()
                && let Some(listener) = self.ledger.as_ref().and_then(LedgerWriter::listen_again)
            {
                self.link.listen_on(listener);
            }
        }
        ready.split_off(2)
    }

    /// Runs `launch`, and returns once it and all its descendants are gone.
    pub fn supervise(
        &mut self,
        mut launch: Launch,
        limits: Limits,
        observer: &mut dyn Observer,
    ) -> io::Result<ProcessEnd> {
        let marks = (!self.adopts_orphans).then(|| self.marks.clone());
        let tied = marks.as_ref().and_then(|marks| marks.tether.as_ref()?.tie().ok());
        launch.command.stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut child = launch.spawn()?;
        drop(tied);
        tracing::debug!(pid = child.id(), is_worker = limits.is_worker, "started a process");
        let process = Process::of(child.id());
        self.note(&Note::Spawned(process));
        observer.spawned(&mut child);
        let mut pipes = [child.stdout.take().map(OwnedFd::from), child.stderr.take().map(OwnedFd::from)]
            .map(|fd| fd.map(File::from));
        let mut run = ProcessTree::new(process, marks, limits);
        loop {
            let now = Instant::now();
            let circumstances = Circumstances {
                control: &self.control,
                must_stop: self.must_stop(),
                out_of_time: self.out_of_time(observer.stood_still(now)).filter(|_| !self.link.is_connected()),
                is_aborted: observer.wants_abort(),
                stood_still: observer.stood_still(now),
            };
            let had_handed_off = run.has_handed_off;
            let next_limit = run.enforce(now, circumstances);
            if run.has_handed_off && !had_handed_off {
                self.tell(KeeperUpdate::Activity(Activity::HandOff));
            }
            for process in run.newly_detached(now) {
                self.note(&Note::Spawned(process));
            }
            let deadline = [next_limit, run.next_look(), observer.tick(now, self)].into_iter().flatten().min();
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
        Ok(run.outcome())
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
