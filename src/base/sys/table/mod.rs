//! The system's table of processes, and signalling one of them by more than its number.

mod portable;
mod procfs;

pub use portable::is_a_current_folder;

use rustix::process::{Pid, Signal};
use serde::{Deserialize, Serialize};
use std::sync::LazyLock;

/// Numbers that are reused while they are being followed could lead in a circle.
const MOST_FOREBEARS: usize = 2000;

/// A process, told apart from a later one with its number by when it started.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Process {
    pub pid: i32,
    /// In the system's own unit. 0 if it is unknown, and then the process is never found again.
    pub started: u64,
}

/// A process that has not ended, and whose start is known.
#[derive(Clone, Copy, Debug)]
pub(super) struct Entry {
    pub process: Process,
    pub parent: i32,
    pub session: i32,
    pub is_suspended: bool,
}

pub(super) fn entries() -> Box<dyn Iterator<Item = Entry>> {
    if super::is_portable() { Box::new(portable::entries()) } else { Box::new(procfs::entries()) }
}

fn entry(pid: i32) -> Option<Entry> {
    if super::is_portable() { portable::entry(pid) } else { procfs::entry(pid) }
}

/// Whether the process was started with `variable`, which is `NAME=value`.
pub(super) fn has_variable(pid: i32, variable: &str) -> bool {
    if super::is_portable() { portable::has_variable(pid, variable) } else { procfs::has_variable(pid, variable) }
}

impl Process {
    pub fn of(pid: u32) -> Process {
        Process { pid: pid as i32, started: entry(pid as i32).map_or(0, |entry| entry.process.started) }
    }

    pub fn own() -> Process {
        static OWN: LazyLock<Process> = LazyLock::new(|| Process::of(std::process::id()));
        *OWN
    }

    pub fn command_line(self) -> Option<String> {
        portable::command_line(self.pid)
    }

    /// Those that it descends from, and the leaders of their sessions, which an orphan keeps. `None` if it has ended.
    pub fn forebears(self) -> Option<Vec<Process>> {
        let mut forebears = Vec::new();
        let mut next = entry(self.pid).filter(|entry| entry.process == self)?;
        loop {
            forebears.extend(entry(next.session).map(|leader| leader.process).filter(|leader| *leader != self));
            // A parent that has just ended has handed its children to another.
            let parent = entry(next.parent).or_else(|| entry(entry(next.process.pid)?.parent));
            let Some(parent) = parent.filter(|parent| next.parent != 0 && parent.process != next.process) else {
                return Some(forebears);
            };
            forebears.push(parent.process);
            next = parent;
            if forebears.len() > MOST_FOREBEARS {
                return None;
            }
        }
    }

    /// By a signal such as STOP, or by a debugger.
    pub fn is_suspended(self) -> bool {
        entry(self.pid).is_some_and(|entry| entry.process == self && entry.is_suspended)
    }

    pub fn is_alive(self) -> bool {
        entry(self.pid).is_some_and(|entry| entry.process == self)
    }

    /// One that has become another user's may not be.
    pub fn may_be_signalled(self) -> bool {
        Pid::from_raw(self.pid).is_some_and(|pid| rustix::process::test_kill_process(pid).is_ok())
    }

    /// Does nothing if its number has passed to another process.
    pub fn send(self, signal: Signal) {
        let Some(pid) = Pid::from_raw(self.pid) else { return };
        // A descriptor that was opened before the check cannot come to mean another process after it.
        #[cfg(target_os = "linux")]
        if !super::is_portable()
            && let Ok(handle) = rustix::process::pidfd_open(pid, rustix::process::PidfdFlags::empty())
            && (!self.is_alive() || rustix::process::pidfd_send_signal(handle, signal).is_ok())
        {
            return;
        }
        if self.is_alive() {
            let _ = rustix::process::kill_process(pid, signal);
        }
    }
}

/// A sandbox may hide the table.
pub fn can_list_processes() -> bool {
    entries().any(|entry| entry.process.pid == std::process::id() as i32)
}

/// Gives this process and its later descendants `number` as their soft limit on file locks. Linux has not enforced
/// that limit since 2.4, and it lasts through a new session, a cleared environment and closed descriptors.
pub(super) fn set_limit_mark(number: u64) {
    #[cfg(target_os = "linux")]
    if !super::is_portable() {
        use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
        let _ = setrlimit(Resource::Locks, Rlimit { current: Some(number), ..getrlimit(Resource::Locks) });
    }
    #[cfg(not(target_os = "linux"))]
    let _ = number;
}

/// Only Linux shows the limits of another process.
pub(super) fn has_limit_mark(pid: i32, number: u64) -> bool {
    let limits = || std::fs::read_to_string(format!("/proc/{pid}/limits")).unwrap_or_default();
    let is_mark = |line: &str| {
        let soft = line.strip_prefix("Max file locks").and_then(|rest| rest.split_whitespace().next());
        soft.is_some_and(|soft| soft.parse() == Ok(number))
    };
    !super::is_portable() && limits().lines().any(is_mark)
}
