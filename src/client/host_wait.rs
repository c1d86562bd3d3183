//! Waiting for a host: finding out why it is silent, saying so, and knowing when to give up.

use crate::base::error::{Error, Result};
use crate::base::paths::BoardPaths;
use crate::base::sys;
use crate::base::waiting::{QUIET, WAITING_FOR_ENDS};
use crate::protocol::holder::Holder;
use std::os::unix::net::UnixStream;
use std::time::{Duration, Instant};

/// How long a host may take to greet, or to open a large board, before it counts as stuck.
pub(super) const PATIENCE: Duration = Duration::from_secs(60);
pub(super) const LOOK_EVERY: Duration = Duration::from_secs(1);

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Awaited {
    /// A socket to connect to, while another process has the lock.
    Socket,
    Greeting,
    Answer,
    /// The answer that comes once some processes have ended.
    Ends,
    /// What may rightly take hours.
    News,
}

/// Why the host, with this process id, will not answer until somebody steps in.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Fault {
    Suspended(i32),
    Unreachable(i32),
}

pub struct HostWait<'a> {
    paths: &'a BoardPaths,
    tell: &'a mut dyn FnMut(&str),
    /// From when on the caller would rather do without a host that has a fault.
    give_up_at: Option<Instant>,
    began: Instant,
    looked: Instant,
    /// What the last look found. A fault counts once two looks in a row agree.
    suspected: Option<Fault>,
    reported: Option<Fault>,
    has_spoken: bool,
}

impl<'a> HostWait<'a> {
    pub fn new(paths: &'a BoardPaths, tell: &'a mut dyn FnMut(&str)) -> HostWait<'a> {
        let began = Instant::now();
        HostWait {
            paths,
            tell,
            give_up_at: None,
            began,
            looked: began,
            suspected: None,
            reported: None,
            has_spoken: false,
        }
    }

    pub fn giving_up_at(self, give_up_at: Option<Instant>) -> HostWait<'a> {
        HostWait { give_up_at, ..self }
    }

    /// For a wait that follows another, and is not to be blamed for its length.
    pub fn start_afresh(&mut self) {
        self.began = Instant::now();
    }

    /// To be called again and again while `awaited` has not come. An error ends the wait.
    pub fn keep(&mut self, awaited: Awaited) -> Result<()> {
        if self.looked.elapsed() < LOOK_EVERY / 2 {
            return Ok(());
        }
        self.looked = Instant::now();
        let holder = Holder::of(self.paths).filter(|holder| holder.process.is_alive());
        let found = holder.and_then(|holder| self.fault_of(holder, awaited));
        let previous = std::mem::replace(&mut self.suspected, found);
        let fault = found.filter(|_| found == previous);
        let is_connecting = matches!(awaited, Awaited::Socket | Awaited::Greeting);
        let is_overdue = is_connecting && self.began.elapsed() > PATIENCE;
        let host = holder.map_or("the board's host".to_owned(), |holder| name(holder.process.pid));
        match fault {
            Some(fault) if is_overdue || self.give_up_at.is_some_and(|at| at <= self.looked) => {
                return Err(self.explain(fault));
            }
            Some(fault) if self.reported != Some(fault) => {
                self.reported = Some(fault);
                let error = self.explain(fault);
                self.say(&format!("{}, so this waits; {}", error.message, error.hint.unwrap_or_default()));
            }
            None if is_overdue => {
                return Err(Error::storage(format!("{host} does not answer"))
                    .hint("it may be suspended: bring it back with `fg`, or end it"));
            }
            None if found.is_none() && !self.has_spoken && self.began.elapsed() >= QUIET => match awaited {
                Awaited::News => {}
                Awaited::Ends => self.say(WAITING_FOR_ENDS),
                _ if holder.is_some_and(|holder| holder.process.pid as u32 == std::process::id()) => {
                    self.say("still working on it")
                }
                Awaited::Socket | Awaited::Greeting | Awaited::Answer => {
                    self.say(&format!("waiting for {host}, which is busy or stuck; if you end it, running tasks go on"))
                }
            },
            _ => {}
        }
        Ok(())
    }

    fn say(&mut self, words: &str) {
        self.has_spoken = true;
        (self.tell)(words);
    }

    fn fault_of(&self, holder: Holder, awaited: Awaited) -> Option<Fault> {
        if holder.process.is_suspended() {
            return Some(Fault::Suspended(holder.process.pid));
        }
        let is_refused = || sys::with_short_path(&self.paths.socket(), |path| UnixStream::connect(path)).is_err();
        // A host that is leaving takes its name out of the lock before it removes its socket.
        let is_unreachable = awaited == Awaited::Socket && is_refused() && Holder::of(self.paths) == Some(holder);
        is_unreachable.then_some(Fault::Unreachable(holder.process.pid))
    }

    fn explain(&self, fault: Fault) -> Error {
        match fault {
            Fault::Suspended(pid) => Error::storage(format!("{} is suspended", name(pid))).hint(format!(
                "`kill -CONT {pid}` lets it go on, and `kill -KILL {pid}` ends it with no harm to running tasks"
            )),
            Fault::Unreachable(pid) => {
                Error::storage(format!("{} cannot be reached at {}", name(pid), self.paths.socket().display()))
                    .hint(format!("`kill {pid}` ends it with no harm to running tasks"))
            }
        }
    }
}

fn name(pid: i32) -> String {
    format!("the board's host (process {pid})")
}
