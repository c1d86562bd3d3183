//! The merge queue's rules. Another process does the work in git, and tells each step here before it takes it.

use super::Engine;
use super::command::{MergeCommand, MergeStep, Reply};
use crate::base::error::{Error, Result};
use crate::base::limits;
use crate::base::text::{listed, shell_word};
use crate::base::units::Time;
use crate::board::acceptance::Acceptance;
use crate::board::event::TaskEvent;
use crate::board::merge::{Checkout, Landed, MergeProblem, MergeRequest, MergeState};
use crate::board::observation::{MergeFinding, Observation};
use crate::board::spec::MergeWhen;
use crate::board::{State, Task, TaskIx};
use std::sync::Arc;

impl Engine {
    pub(super) fn merge_command(&mut self, command: MergeCommand) -> Result<Reply> {
        match command {
            MergeCommand::Queue { tasks, request } => self.queue_merges(&tasks, request),
            MergeCommand::Fix { task, context } => self.hand_back(&task, context),
            MergeCommand::Withdraw(tasks) => {
                for ix in tasks {
                    self.withdraw_merge(ix);
                }
                Ok(Reply::default())
            }
            MergeCommand::Step { task, batch, step } => self.step_merge(task, batch, step).map(|()| Reply::default()),
        }
    }

    fn queue_merges(&mut self, names: &[String], request: MergeRequest) -> Result<Reply> {
        limits::check_text("the message", request.message.as_deref().unwrap_or(""))?;
        let tasks: Vec<TaskIx> = names.iter().map(|name| self.find(name)).collect::<Result<_>>()?;
        for &ix in &tasks {
            let name = self.board.name(ix);
            let task = &self.board[ix];
            if !task.spec.in_worktree() {
                return Err(Error::refused(format!("{name} has no worktree: it works in the shared folder"))
                    .hint("give it `workspace: worktree`"));
            }
            if !task.is_done() {
                return Err(Error::refused(format!("{name} is {}, and only done work can be merged", task.status()))
                    .hint(format!("`dagboard show {}` says what it waits for", shell_word(&name))));
            }
            if task.attempts.is_empty() {
                return Err(Error::refused(format!("{name} never ran, so it has no branch")).hint("merge its parents"));
            }
            let in_the_way = match (task.merge(), task.merge().queued_request()) {
                (_, Some(earlier)) if earlier.target != request.target => format!("queued for {}", earlier.target),
                (MergeState::Checking(earlier) | MergeState::Landing(earlier, _), _) if !earlier.serves(&request) => {
                    "being merged, with other flags".to_owned()
                }
                _ => continue,
            };
            return Err(Error::refused(format!("{name} is already {in_the_way}"))
                .hint(format!("let that finish, or withdraw it with `dagboard cancel {}`", shell_word(&name))));
        }
        let batch = self.board.seq() + 1;
        for (position, &ix) in tasks.iter().enumerate() {
            let stopped_in = match self.board[ix].merge() {
                MergeState::Checking(_) | MergeState::Landing(..) => continue,
                MergeState::Stopped(earlier, _) | MergeState::Queued(earlier) => {
                    [&earlier.stopped_in[..], &[earlier.batch]].concat()
                }
                _ => Vec::new(),
            };
            self.task_event(
                ix,
                TaskEvent::Merge(MergeState::Queued(
                    MergeRequest { batch, position, stopped_in, ..request.clone() }.into(),
                )),
            );
        }
        Ok(Reply::saying(format!(
            "queued {} for {}",
            listed(tasks.iter().map(|&ix| &self.board[ix].id), 5),
            request.target
        )))
    }

    /// `ix` has just become done.
    pub(super) fn queue_if_due(&mut self, ix: TaskIx) {
        let task = &self.board[ix];
        let is_auto = task.spec.merge == MergeWhen::Auto && self.board.has_work_to_merge(ix);
        let next = match (task.merge(), &task.checkout) {
            // Its work has passed no gate, so only a person's own command may land it.
            (MergeState::Fixing(..), _) if task.acceptance() == Some(&Acceptance::Resolved) => MergeState::Unmerged,
            _ if task.acceptance() == Some(&Acceptance::Resolved) => return,
            (MergeState::Fixing(request, _), _) => MergeState::Queued(request.clone()),
            (_, Some(checkout)) if is_auto => {
                let request = MergeRequest::plain(checkout.target_or_head());
                let request = Arc::new(MergeRequest { batch: self.board.seq() + 1, ..request });
                match request.branch() {
                    Some(_) => MergeState::Queued(request),
                    None => MergeState::Stopped(request, MergeProblem::Detached.into()),
                }
            }
            _ => return,
        };
        self.task_event(ix, TaskEvent::Merge(next));
    }

    /// Returns whether it did.
    pub(super) fn withdraw_merge(&mut self, ix: TaskIx) -> bool {
        let can = self.board.get(ix).is_some_and(|task| task.merge().can_be_withdrawn());
        if can {
            self.task_event(ix, TaskEvent::Merge(MergeState::Unmerged));
        }
        can
    }

    /// Puts the merge that is being checked back in the queue, which ends its checks.
    pub(super) fn interrupt_merges(&mut self) {
        for ix in self.board.merge_queue().collect::<Vec<_>>() {
            if let MergeState::Checking(request) = self.board[ix].merge() {
                self.task_event(ix, TaskEvent::Merge(MergeState::Queued(request.clone())));
            }
        }
    }

    fn step_merge(&mut self, ix: TaskIx, batch: u64, step: MergeStep) -> Result<()> {
        let no_longer = || Error::refused("that merge is no longer in the queue");
        let state = self.board.get(ix).map(|task| task.merge()).ok_or_else(no_longer)?;
        let request = state.queued_request().filter(|request| request.batch == batch).ok_or_else(no_longer)?.clone();
        let is_under_way = |other: TaskIx| other != ix && !matches!(self.board[other].merge(), MergeState::Queued(_));
        let next = match (step, state) {
            (MergeStep::Check, _) if self.board.merge_queue().any(is_under_way) => {
                return Err(Error::refused("another merge is under way"));
            }
            (MergeStep::Check, _) => MergeState::Checking(request),
            (_, MergeState::Queued(_)) => return Err(no_longer()),
            (MergeStep::Requeue, _) => MergeState::Queued(request),
            (MergeStep::Land { landed, brings, seen }, _) => {
                let is_as_seen = |task: &Task| task.is_done() && task.since_seq.max(task.taken_back.dropped) <= seen;
                if !brings.iter().all(|&other| self.board.get(other).is_some_and(is_as_seen)) {
                    return Err(Error::refused("work that this merge brings has been taken back"));
                }
                MergeState::Landing(request, landed.into())
            }
            (MergeStep::Stop(problem), _) => MergeState::Stopped(request, problem.into()),
            (MergeStep::Finish { landed, carried }, _) => {
                self.finish_merge(ix, landed, carried);
                return Ok(());
            }
        };
        self.as_board(|engine| engine.task_event(ix, TaskEvent::Merge(next)));
        Ok(())
    }

    fn finish_merge(&mut self, ix: TaskIx, landed: Landed, carried: Vec<(TaskIx, Landed)>) {
        for (task, landed) in carried.into_iter().chain([(ix, landed)]) {
            if self.board.get(task).is_some_and(Task::is_done) {
                self.as_board(|engine| engine.task_event(task, TaskEvent::Merged(landed.into())));
            }
        }
    }

    fn hand_back(&mut self, name: &str, context: String) -> Result<Reply> {
        let ix = self.find(name)?;
        let task = &self.board[ix];
        let word = shell_word(name);
        let Some((request, problem)) =
            task.merge().fault_in_the_work().map(|(request, problem)| (request.clone(), problem.clone()))
        else {
            return Err(Error::refused(format!("{name} has no conflict or failed check to mend"))
                .hint(format!("`dagboard merge {word}` tries the merge")));
        };
        let by_hand = |cause: String| {
            let place = task.checkout.as_ref().and_then(|checkout| checkout.path.as_deref()).unwrap_or("its worktree");
            Error::refused(cause).hint(format!("mend it in {place} (`dagboard shell {word}`): run `git merge {}` there and put it right, then `dagboard merge {word}`", shell_word(&request.target)))
        };
        if task.spec.agent().is_none() {
            return Err(by_hand(format!("{name} has no agent to hand it to")));
        }
        self.check_open(task.mission).map_err(|error| by_hand(error.message))?;
        let is_under_way = |other: &TaskIx| matches!(self.board[*other].state, State::Running(_) | State::Awaiting);
        if let Some(later) = self.board.dependents(&[ix]).into_iter().find(is_under_way) {
            return Err(Error::refused(format!("{} is building on the work of {name}", self.board[later].id))
                .hint("let it finish, and merge that"));
        }
        let message =
            format!("handed {} back to {}; it rejoins the queue once it is done again", task.id, task.spec.worker());
        self.task_event(ix, TaskEvent::Merge(MergeState::Fixing(request, problem)));
        self.reopen(self.board[ix].mission);
        self.run_again(ix, Some(context));
        for later in self.board.dependents(&[ix]) {
            if !self.board.parents_done(later) {
                self.restart_later(later);
            }
        }
        Ok(Reply::saying(message))
    }

    pub(super) fn note_checkout(&mut self, ix: TaskIx, checkout: Checkout) {
        if self.board[ix].checkout.as_deref() != Some(&checkout) {
            self.task_event(ix, TaskEvent::Checkout(checkout.into()));
        }
    }

    /// Takes what git has shown, of the tasks that have not changed since it was asked.
    pub fn observe(&mut self, now: Time, observations: Vec<Observation>) {
        self.now = now;
        for Observation { ix, task, checkout, finding } in observations {
            if self.board.get(ix) != Some(&*task) {
                continue;
            }
            self.note_checkout(ix, checkout);
            match finding {
                Some(MergeFinding::Merged(landed)) => self.task_event(ix, TaskEvent::Merged(landed.into())),
                Some(MergeFinding::Unmerged) => self.task_event(ix, TaskEvent::Merge(MergeState::Unmerged)),
                None => {}
            }
        }
    }
}
