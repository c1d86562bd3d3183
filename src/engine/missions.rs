//! Steering a mission as a whole, and ending it.

use super::Engine;
use super::command::{MissionAction, Reply};
use crate::base::error::{Error, Result};
use crate::base::limits;
use crate::base::text::{counted, shell_word};
use crate::board::budget::{Budget, Gauge, Level};
use crate::board::causes::{CancelCause, Interruption};
use crate::board::event::{BudgetEvent, MissionEvent, TaskEvent};
use crate::board::mission::{Approval, COORDINATOR, End, MissionStatus, Pause};
use crate::board::spec::MissionSpec;
use crate::board::{MissionIx, State, Status, TaskIx};

impl Engine {
    pub(super) fn steer(&mut self, name: &str, action: MissionAction) -> Result<Reply> {
        let ix = self.board.find_mission(name)?;
        match action {
            MissionAction::Pause(reason) => self.pause(ix, reason),
            MissionAction::Resume => self.resume(ix),
            MissionAction::Cancel(reason) => self.cancel_mission(ix, reason),
            MissionAction::Amend(amendment) => self.amend(ix, amendment),
            MissionAction::AcceptRubric => self.accept_rubric(ix),
            MissionAction::RejectRubric => self.reject_rubric(ix, None),
            MissionAction::Interrupt => {
                if self.board[ix].pause.is_none() && self.board[ix].end.is_none() {
                    self.mission_event(ix, MissionEvent::Paused(Pause::Interrupted));
                }
                let stopping = self.interrupt_where(Interruption::CtrlC, |_, task| task.mission == ix);
                Ok(Reply { stopping, ..Reply::saying(format!("interrupted {name}")) })
            }
            MissionAction::Approve => {
                self.check_proposed(ix)?;
                self.mission_event(ix, MissionEvent::Approved);
                Ok(Reply::saying(format!(
                    "approved the plan of {name}: {}",
                    counted(self.board.proposal(ix).len(), "task")
                )))
            }
            MissionAction::Revise(correction) => self.revise(ix, correction),
            MissionAction::Budget { task, budget } => self.set_budget(ix, task, budget),
        }
    }

    fn pause(&mut self, ix: MissionIx, reason: Option<String>) -> Result<Reply> {
        self.check_open(ix)?;
        limits::check_text("the reason", reason.as_deref().unwrap_or(""))?;
        if self.board[ix].pause != Some(Pause::Asked) {
            self.mission_event(ix, MissionEvent::Paused(Pause::Asked));
        }
        if let Some(reason) = reason {
            self.mission_event(ix, MissionEvent::PauseExplained(reason));
        }
        Ok(Reply::saying(format!("paused {}: nothing new starts, and what is running goes on", self.board[ix].name)))
    }

    fn cancel_mission(&mut self, ix: MissionIx, reason: Option<String>) -> Result<Reply> {
        let name = self.board[ix].name.clone();
        limits::check_text("the reason", reason.as_deref().unwrap_or(""))?;
        if let Some(end) = self.board[ix].end.as_ref().filter(|end| end.status != MissionStatus::Cancelled) {
            return Err(Error::refused(format!("mission {name} has already ended: {}", end.status.name())));
        }
        for task in self.board.members(ix).to_vec() {
            self.withdraw_merge(task);
        }
        let stopping = self.end_mission(ix, MissionStatus::Cancelled, reason);
        Ok(Reply { stopping, ..Reply::saying(format!("cancelled {name}")) })
    }

    fn resume(&mut self, ix: MissionIx) -> Result<Reply> {
        self.check_open(ix)?;
        let name = self.board[ix].name.clone();
        if self.proposed_rubric(ix).is_some() {
            return Err(Error::refused(format!("{name} waits for your word on the rubric that its judge proposes"))
                .hint(format!("give it with `dagboard mission amend {} --accept` or `--reject`", shell_word(&name))));
        }
        if self.board[ix].pause.is_some() {
            self.mission_event(ix, MissionEvent::Resumed);
            return Ok(Reply::saying(format!("resumed {name}")));
        }
        let leaders = self.coordinator(ix).into_iter().chain(self.board.examiner(ix));
        if let Some(stuck) = leaders.into_iter().find(|&task| self.board[task].status() == Status::Blocked) {
            self.task_event(stuck, TaskEvent::Answered(None));
            self.enqueue(stuck);
            return Ok(Reply::saying(format!("resumed {name}")));
        }
        let needs_me = self.board.mission_status(ix) == MissionStatus::Blocked;
        let advice = if needs_me { "; `dagboard inbox` shows what it waits for" } else { "" };
        Ok(Reply::saying(format!("{name} is not paused{advice}")))
    }

    fn check_proposed(&self, ix: MissionIx) -> Result<()> {
        self.check_open(ix)?;
        let name = &self.board[ix].name;
        match self.board[ix].approval {
            Approval::Proposed => Ok(()),
            Approval::Drafting => Err(Error::refused(format!("the coordinator of {name} has not proposed a plan yet"))
                .hint("wait for it to yield")),
            Approval::Given => Err(Error::refused(format!("mission {name} has no plan awaiting approval"))),
        }
    }

    fn revise(&mut self, ix: MissionIx, correction: String) -> Result<Reply> {
        self.check_proposed(ix)?;
        limits::check_text("the correction", &correction)?;
        let proposal = self.board.proposal(ix);
        self.cancel_each(&proposal, CancelCause::PlanRevised);
        self.mission_event(ix, MissionEvent::SentBack(correction.clone()));
        if let Some(coordinator) = self.coordinator(ix) {
            self.task_event(coordinator, TaskEvent::Answered(Some(correction)));
            if self.board[coordinator].live().is_none() {
                self.discard_product(coordinator);
                self.task_event(coordinator, TaskEvent::Woken);
                self.enqueue(coordinator);
            }
        }
        Ok(Reply::saying(format!("sent the plan of {} back to its coordinator", self.board[ix].name)))
    }

    fn set_budget(&mut self, ix: MissionIx, task: Option<String>, budget: Budget) -> Result<Reply> {
        let (name, gauges) = match task {
            Some(id) => {
                let task = self
                    .board
                    .find(&format!("{}/{}", self.board[ix].name, id.rsplit('/').next().unwrap_or(&id)), None)?;
                self.task_event(task, TaskEvent::Budget(BudgetEvent::Set(budget)));
                (self.board.name(task), self.board.task_gauges(task, self.now))
            }
            None => {
                self.mission_event(ix, MissionEvent::Budget(BudgetEvent::Set(budget)));
                (self.board[ix].name.clone(), self.board.mission_gauges(ix, self.now))
            }
        };
        let board = &self.board;
        let running = board.with_status(Status::Running).iter().copied().filter(|&task| board[task].mission == ix);
        for task in running.collect::<Vec<_>>() {
            self.instruct(task);
        }
        let spent = gauges.iter().filter(|gauge| gauge.level() == Level::Spent);
        let warnings =
            spent.map(|gauge| format!("still spent: {}; the figure is a new total", gauge.summary())).collect();
        let totals: Vec<String> = gauges.into_iter().map(Gauge::summary).collect();
        Ok(Reply { warnings, ..Reply::saying(format!("{name} has used {}", totals.join(", "))) })
    }

    pub(super) fn create_mission(&mut self, name: String, plan: String, spec: MissionSpec) -> MissionIx {
        let ix = MissionIx(self.board.missions().len() as u32);
        self.mission_event(ix, MissionEvent::Created { name, plan, spec });
        ix
    }

    pub(super) fn coordinator(&self, ix: MissionIx) -> Option<TaskIx> {
        self.board[ix].spec.coordination.as_ref().and_then(|_| self.board.member(ix, COORDINATOR))
    }

    /// A plain mission can always take more work; one with a coordinator ends for good.
    pub(super) fn check_open(&self, ix: MissionIx) -> Result<()> {
        match (&self.board[ix].end, &self.board[ix].spec.coordination) {
            (Some(end), Some(_)) => {
                Err(Error::refused(format!("mission {} has ended: {}", self.board[ix].name, end.status.name()))
                    .hint("start a new one with `--fresh` or `dagboard mission start`"))
            }
            _ => Ok(()),
        }
    }

    pub(super) fn reopen(&mut self, ix: MissionIx) {
        if self.board[ix].end.is_some() {
            self.mission_event(ix, MissionEvent::Reopened);
        }
    }

    pub(super) fn end_if_finished(&mut self, ix: MissionIx) {
        let board = &self.board;
        if board[ix].end.is_some() {
            return;
        }
        let (status, reason) = match self.coordinator(ix).map(|coordinator| &board[coordinator]) {
            Some(coordinator) => match &coordinator.state {
                State::Done { .. } => (MissionStatus::Done, coordinator.result().map(str::to_owned)),
                State::Cancelled { .. } => (MissionStatus::Cancelled, Some("its coordinator was cancelled".to_owned())),
                _ => return,
            },
            None if board.unfinished(ix) > 0 || board.size(ix) == 0 => return,
            None if board.count(ix, Status::Done) == 0 => (MissionStatus::Cancelled, None),
            None => (MissionStatus::Done, None),
        };
        self.end_mission(ix, status, reason);
    }

    /// Ends the mission and stops its work. Returns the tasks whose processes have yet to end.
    pub(super) fn end_mission(&mut self, ix: MissionIx, status: MissionStatus, reason: Option<String>) -> Vec<TaskIx> {
        // Under a coordinator a failure is part of the record; in a cancelled plan it is open work.
        let keeps_failures = self.board[ix].spec.coordination.is_some();
        let is_open = |task: &TaskIx| !(keeps_failures && self.board[*task].status() == Status::Failed);
        let open: Vec<TaskIx> = match self.board.unfinished(ix) {
            0 => Vec::new(),
            _ => self.board.members(ix).iter().copied().filter(is_open).collect(),
        };
        let stopping = self.cancel_each(&open, CancelCause::WithMission(status));
        if self.board[ix].end.is_none() {
            self.mission_event(ix, MissionEvent::Ended(End { status, reason }));
        }
        stopping
    }
}
