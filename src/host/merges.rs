//! The host's part in merging: starting a process for the next merge.

use super::environments::Environments;
use super::input::Input;
use crate::base::paths::BoardPaths;
use crate::base::sys;
use crate::base::units::{Millis, Skew, Time};
use crate::board::{Board, TaskIx};
use std::process::Stdio;
use tokio::sync::mpsc::UnboundedSender;

/// How soon to try again with a merge that its process left where it was.
const TRY_AGAIN: Millis = Millis::secs(1);

#[derive(Default)]
pub struct Merges {
    is_running: bool,
    /// The merge that the last process was for, and when it may have another.
    last: Option<(TaskIx, Time)>,
}

impl Merges {
    pub fn deadline(&self, board: &Board) -> Option<Time> {
        self.last.filter(|(ix, _)| !self.is_running && due(board) == Some(*ix)).map(|(_, at)| at)
    }

    /// The process outlives the host, as a keeper does. It has the environment of the task's mission.
    pub fn start_next(
        &mut self,
        board: &Board,
        paths: &BoardPaths,
        environments: &mut Environments,
        inputs: &UnboundedSender<Input>,
        now: Time,
    ) {
        let Some(ix) = due(board) else { return };
        if self.is_running || self.last.is_some_and(|(last, again)| last == ix && now < again) {
            return;
        }
        self.last = Some((ix, now + TRY_AGAIN));
        let mut command = sys::own_command();
        if let Some(environment) = environments.of(board[ix].mission) {
            command.env_clear().envs(environment.variables());
        }
        command.arg("-C").arg(&paths.root).args(["merger", &ix.get().to_string()]);
        match command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null()).spawn() {
            Ok(mut child) => {
                self.is_running = true;
                let inputs = inputs.clone();
                std::thread::spawn(move || {
                    let _ = child.wait();
                    let _ = inputs.send(Input::MergerEnded);
                });
            }
            Err(error) => tracing::warn!(%error, "no process could be started for a merge"),
        }
    }

    pub fn follow_clock(&mut self, jump: Skew) {
        self.last = self.last.map(|(ix, again)| (ix, again + jump));
    }

    pub fn ended(&mut self) {
        self.is_running = false;
    }
}

/// The next merge, if this host is to start work for any that is queued.
fn due(board: &Board) -> Option<TaskIx> {
    board.next_merge().filter(|_| board.hosts_merges())
}
