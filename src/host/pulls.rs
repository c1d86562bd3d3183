//! The host's part in following pull requests: starting a process that asks about them, now and then.

use super::input::Input;
use crate::base::paths::BoardPaths;
use crate::base::sys;
use crate::base::units::{Millis, Skew, Time};
use crate::board::Board;
use crate::board::setup::Scope;
use std::process::Stdio;
use tokio::sync::mpsc::UnboundedSender;

/// A spent quota is renewed within the hour.
const LONGEST_WAIT: Millis = Millis::secs(900);

#[derive(Default)]
pub struct Pulls {
    is_running: bool,
    /// When the last process ended, and how many in a row have failed.
    last: Option<(Time, u32)>,
}

impl Pulls {
    /// When to ask next. A host that only runs one plan leaves that to one that stays.
    pub fn deadline(&self, board: &Board, every: Millis) -> Option<Time> {
        let is_wanted = !self.is_running && board.setup.scope == Scope::Everything && board.has_pulls_to_follow();
        let after = |(ended, failures): (Time, u32)| {
            ended + Millis(every.0.saturating_mul(1 << failures.min(20))).min(LONGEST_WAIT.max(every))
        };
        is_wanted.then(|| self.last.map_or(Time(0), after))
    }

    pub fn start(&mut self, paths: &BoardPaths, inputs: &UnboundedSender<Input>) {
        self.is_running = true;
        let mut command = sys::own_command();
        command.arg("-C").arg(&paths.root).arg("follower");
        let child = command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null()).spawn();
        let inputs = inputs.clone();
        std::thread::spawn(move || {
            let has_answer = child.and_then(|mut child| child.wait()).is_ok_and(|status| status.success());
            let _ = inputs.send(Input::FollowerEnded { has_answer });
        });
    }

    pub fn ended(&mut self, has_answer: bool, now: Time) {
        let failures = if has_answer { 0 } else { self.last.map_or(0, |(_, failures)| failures) + 1 };
        *self = Pulls { is_running: false, last: Some((now, failures)) };
    }

    pub fn follow_clock(&mut self, jump: Skew) {
        self.last = self.last.map(|(ended, failures)| (ended + jump, failures));
    }
}
