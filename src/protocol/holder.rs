//! Who hosts a board, as its lock file says. That can be read when the host itself does not answer.

use crate::base::paths::BoardPaths;
use crate::base::sys::Process;
use serde::{Deserialize, Serialize};
use std::fs::File;
use std::os::unix::fs::FileExt;

/// Each entry overwrites the last, so that a full disk does not matter.
const WIDTH: usize = 128;

/// It is in the file for as long as the host listens, or if the host is killed, until the next one does.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Holder {
    pub process: Process,
    /// It is `dagboard serve`, whose process ends when it is stopped.
    pub is_server: bool,
}

impl Holder {
    pub fn of(paths: &BoardPaths) -> Option<Holder> {
        serde_json::from_slice(&std::fs::read(paths.lock()).ok()?).ok()?
    }

    /// Only messages and waits depend on it, so a host does without if it must.
    pub fn write(holder: Option<Holder>, lock: &File) {
        let entry = serde_json::to_string(&holder).unwrap_or_default();
        let _ = lock.write_all_at(format!("{entry:WIDTH$}\n").as_bytes(), 0);
    }
}
