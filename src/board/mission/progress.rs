//! Whether work can move without a person, and what holds it if not.

use super::budget::Level;
use super::{Approval, MissionStatus, Pause};
use crate::base::error::Code;
use crate::board::graph::reach;
use crate::board::scheduling::Lane;
use crate::board::{Board, MissionIx, State, Status, TaskIx};

/// Something that keeps ready tasks from starting until a person lifts it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Hold {
    Paused,
    MissionBudget,
    TaskBudget,
    Unapproved,
    /// Spawned work has cost as much as it may unasked.
    Spending,
    /// As many reviews wait as the settings allow.
    Reviews,
}

/// How awaited work stands. Where several apply, the later wins.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Progress {
    Succeeded,
    Failed,
    Held,
    Moving,
}

impl Progress {
    pub fn code(self) -> Code {
        match self {
            Progress::Succeeded => Code::Success,
            Progress::Failed => Code::Refused,
            Progress::Held | Progress::Moving => Code::Held,
        }
    }
}

impl Board {
    pub fn mission_hold(&self, ix: MissionIx) -> Option<Hold> {
        let mission = &self[ix];
        let spent = (mission.account.level == Level::Spent).then_some(Hold::MissionBudget);
        mission.pause.map(|_| Hold::Paused).or(spent)
    }

    /// Whether resuming it is all that it takes to let unfinished work go on.
    pub fn is_paused_with_work(&self, ix: MissionIx) -> bool {
        matches!(self[ix].pause, Some(Pause::Asked | Pause::Interrupted))
            && self[ix].end.is_none()
            && self.unfinished(ix) > 0
    }

    pub fn lane_hold(&self, lane: &Lane) -> Option<Hold> {
        let unapproved = lane.is_proposed && self[lane.mission].approval != Approval::Given;
        let of_mission = self.mission_hold(lane.mission).filter(|hold| !lane.is_ask || *hold == Hold::Paused);
        let is_one_too_many = lane.is_new_review && self.are_reviews_full();
        let spending = (lane.is_spawned && !lane.is_ask && self[lane.mission].asks_to_spend).then_some(Hold::Spending);
        of_mission.or(unapproved.then_some(Hold::Unapproved)).or(spending).or(is_one_too_many.then_some(Hold::Reviews))
    }

    pub fn waiting_reviews(&self) -> usize {
        self.index.reviews
    }

    pub fn are_reviews_full(&self) -> bool {
        self.setup.rules.max_waiting.is_some_and(|most| self.waiting_reviews() >= most)
    }

    /// What would hold `ix` if it were ready.
    pub fn hold(&self, ix: TaskIx) -> Option<Hold> {
        let spent = (self[ix].account.level == Level::Spent).then_some(Hold::TaskBudget);
        self.lane_hold(&Lane::of(&self[ix])).or(spent)
    }

    fn own_progress(&self, ix: TaskIx) -> Progress {
        match self[ix].status() {
            Status::Running => Progress::Moving,
            Status::Ready if self.hold(ix).is_none() => Progress::Moving,
            Status::Ready | Status::Blocked => Progress::Held,
            Status::Todo if self[ix].is_held() || self.is_withheld(ix) => Progress::Held,
            Status::Todo | Status::Failed | Status::Cancelled => Progress::Failed,
            Status::Done => Progress::Succeeded,
        }
    }

    /// The open reconciliations in the shared folder that a new child of `parents` has to wait for.
    pub fn reconciling<'a>(&'a self, parents: &'a [TaskIx]) -> impl Iterator<Item = TaskIx> + 'a {
        let applies = |ix: &TaskIx| {
            !self[*ix].spec.in_worktree()
                && !parents.contains(ix)
                && self[*ix].parents.iter().any(|rival| parents.contains(rival))
        };
        self.index.open_reconciliations.iter().copied().filter(applies)
    }

    /// What `ix` spawned, and the open reconciliations of that, unless they wait for `ix` itself.
    pub fn handed_out(&self, ix: TaskIx) -> impl Iterator<Item = TaskIx> + '_ {
        let mends_its_work = move |other: &TaskIx| {
            self[*other].parents.iter().any(|&rival| self[rival].spawner() == Some(ix))
                && !self.ancestors(*other).contains(&ix)
        };
        self.spawned(ix).iter().copied().chain(self.index.open_reconciliations.iter().copied().filter(mends_its_work))
    }

    /// The reconciliations of what `ix` spawned that nobody is working on.
    pub fn open_conflicts(&self, ix: TaskIx) -> impl Iterator<Item = TaskIx> + '_ {
        self.handed_out(ix).filter(|&other| {
            self[other].is_reconciliation() && matches!(self[other].status(), Status::Blocked | Status::Failed)
        })
    }

    /// The unfinished tasks that `ix` is directly waiting for.
    pub fn waits_for(&self, ix: TaskIx) -> impl Iterator<Item = TaskIx> + '_ {
        let parents = if self[ix].is_todo() { &self[ix].parents[..] } else { &[] };
        let parents = parents.iter().copied().filter(|&parent| !self[parent].is_done());
        let handed_out = matches!(self[ix].state, State::Awaiting).then(|| self.handed_out(ix));
        let open = handed_out.into_iter().flatten().filter(|&other| !self[other].status().is_finished());
        parents.chain(open).chain(self.examiner_awaited_by(ix))
    }

    /// The cancelled tasks that others still wait for.
    pub fn stranding(&self) -> impl Iterator<Item = TaskIx> + '_ {
        let strands = |ix: &TaskIx| self.children(*ix).iter().any(|&child| self[child].is_todo());
        self.with_status(Status::Cancelled).iter().copied().filter(strands)
    }

    /// The tasks that `ix` spawned and that can no longer run, each with a cancelled task that it waits for.
    pub fn stranded_work(&self, ix: TaskIx) -> impl Iterator<Item = (TaskIx, TaskIx)> + '_ {
        let waiting = Vec::from_iter(self.spawned(ix).iter().copied().filter(|&child| self[child].is_todo()));
        let cancelled = self.upstream(&waiting).into_iter().filter(|&other| self[other].status() == Status::Cancelled);
        cancelled.flat_map(move |cancelled| {
            let is_stranded = move |other: &TaskIx| self[*other].spawner() == Some(ix) && self[*other].is_todo();
            self.dependents(&[cancelled]).into_iter().filter(is_stranded).map(move |child| (child, cancelled))
        })
    }

    fn examiner_awaited_by(&self, ix: TaskIx) -> Option<TaskIx> {
        let task = &self[ix];
        let awaits = task.origin == crate::board::task::Origin::Coordinator && matches!(task.state, State::Awaiting);
        awaits.then(|| self.examiner(task.mission)).flatten().filter(|&examiner| !self[examiner].status().is_finished())
    }

    /// The latest measure or judge called for the current round.
    pub fn examiner(&self, mission: MissionIx) -> Option<TaskIx> {
        let current = self[mission].round();
        let examines = |ix: &TaskIx| self[*ix].is_examiner() && self[*ix].round() == Some(current);
        self.members_in_memory(mission).iter().rev().copied().find(examines)
    }

    /// `tasks` and everything unfinished that they wait for, at any distance.
    pub fn upstream(&self, tasks: &[TaskIx]) -> Vec<TaskIx> {
        let mut all = reach(tasks.iter().copied(), |ix| self.waits_for(ix));
        all.extend(tasks);
        all.into_iter().collect()
    }

    pub fn is_moving(&self, ix: TaskIx) -> bool {
        self.own_progress(ix) == Progress::Moving
    }

    /// How `tasks` stand for someone who waits for them: a person, or the attempt of `waiter`.
    pub fn progress(&self, tasks: &[TaskIx], waiter: Option<TaskIx>) -> Progress {
        // A spawner at work may yet answer or replace what it spawned, unless it is the one that waits.
        let tended = |ix: TaskIx| {
            matches!(self[ix].status(), Status::Blocked | Status::Failed)
                && self.spawners(ix).take_while(|&by| Some(by) != waiter).any(|by| self.is_moving(by))
        };
        let of = |ix| if tended(ix) { Progress::Moving } else { self.own_progress(ix) };
        self.upstream(tasks).into_iter().map(of).max().unwrap_or(Progress::Succeeded)
    }

    pub fn mission_progress(&self, ix: MissionIx) -> Progress {
        let count = |status| self.count(ix, status);
        let mission = &self[ix];
        let can_start = match (self.mission_hold(ix), mission.approval) {
            (Some(_), _) => false,
            (None, Approval::Given) if !self.are_reviews_full() && !mission.asks_to_spend => {
                count(Status::Ready) > self.mission_index(ix).out_of_budget
            }
            (None, _) => {
                self.with_status(Status::Ready).iter().any(|&task| self[task].mission == ix && self.is_moving(task))
            }
        };
        if count(Status::Running) > 0 || can_start || self.unproven_in(ix).any(|task| self.lacks_proof(task)) {
            return Progress::Moving;
        }
        match mission.end.as_ref().map(|end| end.status) {
            Some(MissionStatus::Satisfied) => Progress::Succeeded,
            Some(MissionStatus::Done) if !self.has_lost_work(ix) => Progress::Succeeded,
            Some(_) => Progress::Failed,
            None if count(Status::Blocked) + count(Status::Ready) + self.held_in(ix).len() > 0 => Progress::Held,
            None if self.unproven_in(ix).next().is_some() || self.has_open_assumption(ix) => Progress::Held,
            None if self.size(ix) == 0 => Progress::Succeeded,
            None => Progress::Failed,
        }
    }

    fn has_lost_work(&self, ix: MissionIx) -> bool {
        let is_any_lost = || {
            self.members_in_memory(ix).iter().any(|&task| self[task].is_lost())
                || self.shelved().any(|bundle| bundle.mission == ix && bundle.has_lost_work)
        };
        self[ix].spec.coordination.is_none() && self.count(ix, Status::Cancelled) > 0 && is_any_lost()
    }

    /// Whether an attempt of the mission spent tokens at a cost that nobody reported.
    pub fn has_unpriced_usage(&self, ix: MissionIx) -> bool {
        self.members_in_memory(ix).iter().any(|&task| self[task].has_unpriced_usage())
            || self.shelved().any(|bundle| bundle.mission == ix && bundle.has_unpriced_usage)
    }

    pub fn mission_status(&self, ix: MissionIx) -> MissionStatus {
        let mission = &self[ix];
        match &mission.end {
            Some(end) => end.status,
            None if mission.pause.is_some() => MissionStatus::Paused,
            None if mission.approval == Approval::Proposed || mission.account.level == Level::Spent => {
                MissionStatus::Blocked
            }
            None if matches!(self.mission_progress(ix), Progress::Held | Progress::Failed) => {
                let has_needs = || self.needs_in(Some(ix)).next().is_some() || self.has_open_assumption(ix);
                let is_only_held = !self.held_in(ix).is_empty() && !has_needs();
                if is_only_held { MissionStatus::Held } else { MissionStatus::Blocked }
            }
            None => MissionStatus::Active,
        }
    }
}
