//! Ending, from another thread, every git that a background job runs.

use rustix::process::{Pid, Signal};
use std::cell::RefCell;
use std::collections::BTreeSet;
use std::io;
use std::os::unix::process::CommandExt;
use std::process::{Child, Command};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

#[derive(Clone, Default)]
pub struct Leash(Arc<Mutex<Processes>>);

#[derive(Default)]
struct Processes {
    /// Each leads a process group, so that its filters end with it.
    running: BTreeSet<u32>,
    is_pulled: bool,
}

thread_local! {
    static CURRENT: RefCell<Option<Leash>> = const { RefCell::new(None) };
}

impl Leash {
    fn processes(&self) -> MutexGuard<'_, Processes> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// From now on, this thread's git is on the leash.
    pub fn hold(&self) {
        CURRENT.set(Some(self.clone()));
    }

    /// Ends the git that is running, and makes every later one fail.
    pub fn pull(&self) {
        let mut processes = self.processes();
        processes.is_pulled = true;
        for group in processes.running.iter().filter_map(|&pid| Pid::from_raw(pid as i32)) {
            // git removes its lock files on this signal.
            let _ = rustix::process::kill_process_group(group, Signal::TERM);
        }
    }

    pub fn is_pulled(&self) -> bool {
        self.processes().is_pulled
    }
}

/// Keeps a process on this thread's leash until it is dropped.
pub(super) struct Tie(Option<Leash>, u32);

impl Drop for Tie {
    fn drop(&mut self) {
        self.0.iter().for_each(|leash| _ = leash.processes().running.remove(&self.1));
    }
}

pub(super) fn spawn(command: &mut Command) -> io::Result<(Child, Tie)> {
    let Some(leash) = CURRENT.with_borrow(Clone::clone) else { return Ok((command.spawn()?, Tie(None, 0))) };
    let mut processes = leash.processes();
    if processes.is_pulled {
        return Err(io::ErrorKind::TimedOut.into());
    }
    let child = command.process_group(0).spawn()?;
    let pid = child.id();
    processes.running.insert(pid);
    Ok((child, Tie(Some(leash.clone()), pid)))
}
