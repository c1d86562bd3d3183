//! The right to work off the merge queue.

use crate::base::error::Result;
use crate::base::paths::BoardPaths;
use crate::base::sys::{self, Process};
use crate::base::wire;
use crate::board::setup::QueueWorker;
use std::fs::File;
use std::io;
use std::os::unix::fs::FileExt;

/// It is given up when dropped, or when the process dies. Its file names the process.
pub struct Turn {
    lock: File,
}

impl Turn {
    /// `None` if another process has it.
    pub fn take(paths: &BoardPaths) -> Result<Option<Turn>> {
        let lock = open(paths).and_then(sys::try_lock).map_err(|error| paths.unusable(error))?;
        Ok(lock.map(Turn::signed))
    }

    pub fn wait_for(paths: &BoardPaths) -> Result<Turn> {
        let take = || open(paths).and_then(|lock| lock.lock().map(|()| Turn::signed(lock)));
        take().map_err(|error| paths.unusable(error))
    }

    fn signed(lock: File) -> Turn {
        // On a full disk the merge goes on unnamed.
        let _ = lock.set_len(0).and_then(|()| lock.write_all_at(&wire::encode(&Process::own()), 0));
        Turn { lock }
    }

    /// It does not try the lock, as that could keep someone from taking it.
    pub fn holder(paths: &BoardPaths) -> QueueWorker {
        let named = || serde_json::from_slice::<Process>(&std::fs::read(paths.merge_lock()).ok()?).ok();
        match named().filter(|process| process.is_alive()) {
            None => QueueWorker::Nobody,
            Some(process) if process.is_suspended() => QueueWorker::Suspended { pid: process.pid },
            Some(_) => QueueWorker::AtWork,
        }
    }
}

impl Drop for Turn {
    fn drop(&mut self) {
        let _ = self.lock.set_len(0);
    }
}

fn open(paths: &BoardPaths) -> io::Result<File> {
    File::options().create(true).write(true).truncate(false).open(paths.merge_lock())
}
