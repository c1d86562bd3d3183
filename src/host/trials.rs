//! The host's part in proof and rehearsals: starting a process for them, when there is a slot to spare.

use super::environments::Environments;
use super::input::Input;
use crate::base::paths::BoardPaths;
use crate::base::sys;
use crate::base::units::{Millis, Skew, Time};
use crate::board::setup::Scope;
use crate::board::{Board, Status, TaskIx};
use std::process::Stdio;
use tokio::sync::mpsc::UnboundedSender;

/// How long the work has to stay as it is before it is rehearsed.
const REST: Millis = Millis::secs(3);
/// The target and the files of running tasks change without a word to the board. What is the same is not run again.
const LOOK_AGAIN: Millis = Millis::secs(30);
/// How long a process that got nothing done keeps the next from starting.
const PAUSE: Millis = Millis::secs(5);

#[derive(Default)]
pub struct Trials {
    is_running: bool,
    not_before: Time,
    /// The board's last event, what is hosted and whether it is rehearsed, when the next two were worked out.
    seen: Option<(u64, Scope, bool)>,
    proof: Option<TaskIx>,
    /// The work to rehearse, each with the tip of its change if that is finished.
    players: Vec<(TaskIx, Option<String>)>,
    rehearsal_due: Option<Time>,
    deadline: Option<Time>,
}

impl Trials {
    pub fn deadline(&self) -> Option<Time> {
        self.deadline
    }

    fn look(&mut self, board: &Board, rehearses: bool, now: Time) {
        self.proof = board.next_proof();
        let finished = board.finished_changes().map(|ix| (ix, board[ix].checkout.as_ref().map(|it| it.head.clone())));
        let running = board.with_status(Status::Running).iter().filter(|&&ix| board[ix].spec.in_worktree());
        let players = rehearses.then(|| finished.chain(running.map(|&ix| (ix, None)))).into_iter().flatten().collect();
        if std::mem::replace(&mut self.players, players) != self.players {
            let is_shown = self.players.iter().any(|(ix, _)| board[*ix].rehearsal().is_some());
            self.rehearsal_due = (self.players.len() > 1 || is_shown).then_some(now + REST);
        }
    }

    /// The process has the environment of the task's mission, and ends with the host.
    pub fn advance(
        &mut self,
        (board, rehearses): (&Board, bool),
        paths: &BoardPaths,
        environments: &mut Environments,
        inputs: &UnboundedSender<Input>,
        now: Time,
    ) {
        self.deadline = None;
        let has_slot = board.with_status(Status::Running).len() - board.requesting().count() < board.setup.rules.jobs;
        if self.is_running || !has_slot || board.next_merge().is_some() || board.setup.scope == Scope::Nothing {
            return;
        }
        let seen = self.seen.replace((board.seq(), board.setup.scope.clone(), rehearses));
        if seen != self.seen || self.rehearsal_due.is_some_and(|due| due <= now) {
            self.look(board, rehearses && board.setup.scope == Scope::Everything, now);
        }
        self.deadline = self.proof.map(|_| now).or(self.rehearsal_due).map(|due| due.max(self.not_before));
        if self.deadline.take_if(|due| *due <= now).is_none() {
            return;
        }
        if self.proof.is_none() {
            self.rehearsal_due = None;
        }
        let mut command = sys::own_command();
        let first = self.proof.or(self.players.first().map(|(ix, _)| *ix));
        if let Some(environment) = first.and_then(|ix| environments.of(board[ix].mission)) {
            command.env_clear().envs(environment.variables());
        }
        command.arg("-C").arg(&paths.root).arg("trials").args(self.proof.map(|ix| ix.get().to_string()));
        let child = command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null()).spawn();
        self.is_running = true;
        let inputs = inputs.clone();
        std::thread::spawn(move || {
            let has_answer = child.and_then(|mut child| child.wait()).is_ok_and(|status| status.success());
            let _ = inputs.send(Input::TrialsEnded { has_answer });
        });
    }

    pub fn ended(&mut self, has_answer: bool, now: Time) {
        (self.is_running, self.seen) = (false, None);
        self.not_before = if has_answer { now } else { now + PAUSE };
        if self.players.len() > 1 && self.rehearsal_due.is_none() {
            self.rehearsal_due = Some(if has_answer { now + LOOK_AGAIN } else { now });
        }
    }

    pub fn follow_clock(&mut self, jump: Skew) {
        self.rehearsal_due.iter_mut().chain([&mut self.not_before]).for_each(|time| *time = *time + jump);
    }
}
