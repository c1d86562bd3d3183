//! What an action is aimed at. Each view works it out from the selection in its own way.

use super::selection::Selection;
use crate::board::away::{AssumptionId, Need};
use crate::board::merging::MergeState;
use crate::board::merging::pull::PullNeed;
use crate::board::mission::{Approval, Level};
use crate::board::task::{Assumption, BlockKind};
use crate::board::{Board, MissionIx, Status, Task, TaskIx};

pub struct Target {
    /// The task that the screen is about.
    pub task: Option<TaskIx>,
    pub mission: Option<MissionIx>,
    /// What the task, or else its mission, is waiting on a person for.
    pub need: Option<Need>,
    /// The need whose question the view shows in full, with room for an answer.
    pub shown_need: Option<Need>,
    /// The task, or all that are folded together with it.
    pub group: Vec<TaskIx>,
    /// Empty in a view where marks do not count.
    pub marked: Vec<TaskIx>,
}

impl Target {
    /// `task`, or the selected mission if there is none.
    pub fn new(board: &Board, selection: &Selection, task: Option<TaskIx>) -> Target {
        Target::in_mission(board, selection, task, task.map(|ix| board[ix].mission).or(selection.mission))
    }

    pub fn in_mission(
        board: &Board,
        selection: &Selection,
        task: Option<TaskIx>,
        mission: Option<MissionIx>,
    ) -> Target {
        let need = match task {
            Some(ix) if board[ix].status().is_finished() => task_need(board, ix),
            _ => task.and_then(|ix| task_need(board, ix)).or_else(|| mission_need(board, selection, mission?)),
        };
        Target { task, mission, need, shown_need: None, group: Vec::from_iter(task), marked: Vec::new() }
    }

    /// For a list of needs, in which one task can have several. An assumption that is settled is about nothing.
    pub fn of_need(board: &Board, selection: &Selection, need: Option<Need>, task: Option<TaskIx>) -> Target {
        let mission = need.map(|need| need.mission(board)).or(task.map(|ix| board[ix].mission));
        match need {
            Some(Need::Assumption(id)) if !board.assumption(id).is_some_and(Assumption::is_open) => {
                Target::in_mission(board, selection, None, None)
            }
            Some(Need::Assumption(_)) => Target { need, ..Target::in_mission(board, selection, task, mission) },
            _ => Target::in_mission(board, selection, task, mission),
        }
    }

    pub fn assumption(&self) -> Option<AssumptionId> {
        if let Some(Need::Assumption(id)) = self.need { Some(id) } else { None }
    }

    pub fn with_marks(self, selection: &Selection) -> Target {
        Target { marked: selection.marked.iter().copied().collect(), ..self }
    }

    /// The marked tasks if there are any, else the group.
    pub fn tasks(&self) -> &[TaskIx] {
        if self.marked.is_empty() { &self.group } else { &self.marked }
    }

    pub fn tasks_where(&self, board: &Board, applies: fn(&Task) -> bool) -> Vec<TaskIx> {
        self.tasks().iter().copied().filter(|&ix| applies(&board[ix])).collect()
    }

    /// Of its tasks, or with none of its mission, the work that is done or that approving would finish.
    pub fn to_merge(&self, board: &Board) -> Vec<TaskIx> {
        match self.mission.filter(|_| self.tasks().is_empty()) {
            Some(mission) => {
                let in_review =
                    board.with_status(Status::Blocked).iter().copied().filter(|&ix| board[ix].mission == mission);
                board
                    .mergeable_in(mission)
                    .into_iter()
                    .chain(in_review)
                    .filter(|&ix| can_be_merged(board, ix))
                    .collect()
            }
            None => self.tasks().iter().copied().filter(|&ix| can_be_merged(board, ix)).collect(),
        }
    }

    /// What its task will need, if that is an `ask` that can be answered ahead.
    pub fn question_ahead(&self, board: &Board) -> Option<Need> {
        self.task.filter(|&ix| board.known_question(ix).is_some()).map(Need::Task)
    }

    /// The mission, unless it has ended.
    pub fn open_mission(&self, board: &Board) -> Option<MissionIx> {
        self.mission.filter(|&ix| board[ix].end.is_none())
    }
}

pub fn task_need(board: &Board, ix: TaskIx) -> Option<Need> {
    match board[ix].status() {
        Status::Blocked | Status::Failed => Some(Need::Task(ix)),
        Status::Running if board[ix].request().is_some() => Some(Need::Request(ix)),
        Status::Running if board[ix].quiet().is_some() => Some(Need::Quiet(ix)),
        Status::Done if let Some(id) = board.assumptions_of(ix).next() => Some(Need::Assumption(id)),
        Status::Done if board[ix].is_sent() => board[ix].pull_need().and(Some(Need::Merge(ix))),
        Status::Done => is_mergeable(board, ix).then_some(Need::Merge(ix)),
        _ if board.outage_witnesses().any(|witness| witness == ix) => Some(Need::Outage(ix)),
        _ => board.out_of_budget().contains(&ix).then_some(Need::TaskBudget(ix)),
    }
}

/// Of a plan and a budget, the plan comes first, unless the person chose a budget in the inbox.
fn mission_need(board: &Board, selection: &Selection, ix: MissionIx) -> Option<Need> {
    let mission = &board[ix];
    if mission.end.is_some() {
        return None;
    }
    let plan = (mission.approval == Approval::Proposed).then_some(Need::Plan(ix));
    let budget = (mission.account.level == Level::Spent || mission.asks_to_spend).then_some(Need::MissionBudget(ix));
    if matches!(selection.need, Some(Need::MissionBudget(_))) { budget.or(plan) } else { plan.or(budget) }
}

pub fn is_approvable(task: &Task) -> bool {
    task.block_kind().is_some_and(BlockKind::is_approvable)
}

/// Whether a message would reach an agent, or with an interruption a command.
pub fn can_be_told(task: &Task) -> bool {
    !task.status().is_finished()
        && !is_approvable(task)
        && (task.spec.agent().is_some() || task.live().is_some() && task.spec.command_line().is_some())
}

pub fn is_retriable(task: &Task) -> bool {
    task.is_stuck() || task.status() == Status::Cancelled
}

pub fn is_cancellable(task: &Task) -> bool {
    !task.status().is_finished() || task.merge().can_be_withdrawn()
}

pub fn is_mergeable(board: &Board, ix: TaskIx) -> bool {
    let is_waiting = matches!(board[ix].merge(), MergeState::Unmerged | MergeState::Stopped(..) | MergeState::Sent(_));
    is_waiting && board[ix].checkout.is_some() && board.has_work_to_merge(ix)
}

pub fn has_comments(task: &Task) -> bool {
    task.pull_need() == Some(PullNeed::Comments)
}

pub fn awaits_review(task: &Task) -> bool {
    matches!(task.block_kind(), Some(BlockKind::Review | BlockKind::Breach))
}

/// Now, or once it is approved.
pub fn can_be_merged(board: &Board, ix: TaskIx) -> bool {
    let makers = board.merge_rests_on(ix);
    let is_confirmed_by_approval = |maker: &TaskIx| {
        *maker == ix && awaits_review(&board[ix]) || board[ix].is_done() && board.unapproved_work(ix).contains(maker)
    };
    (is_mergeable(board, ix) || awaits_review(&board[ix]) && board[ix].checkout.is_some())
        && makers.iter().all(is_confirmed_by_approval)
}

/// Whether its merge stopped on something that its agent can mend.
pub fn is_fixable(task: &Task) -> bool {
    task.merge().fault_in_the_work().is_some() && task.spec.agent().is_some()
}
