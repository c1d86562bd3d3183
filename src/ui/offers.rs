//! What an action would be aimed at, and whether it applies just now.

use super::App;
use super::keys::{Action, KeyScope, View};
use crate::board::block::BlockKind;
use crate::board::budget::Level;
use crate::board::inbox::Need;
use crate::board::mission::Approval;
use crate::board::{MissionIx, Status, TaskIx};
use crate::host::watch::Hosting;

impl App {
    /// The task that the screen is about.
    pub(super) fn task(&self) -> Option<TaskIx> {
        match (&self.detail, self.view) {
            (Some(detail), _) => Some(detail.task),
            (None, View::Missions) => None,
            (None, View::Inbox) => self.need.and_then(Need::task),
            (None, _) => self.selected,
        }
    }

    pub(super) fn target_mission(&self) -> Option<MissionIx> {
        match (self.task(), self.view) {
            (Some(ix), _) => Some(self.board[ix].mission),
            (None, View::Inbox) => self.need.map(|need| need.mission(&self.board)),
            (None, _) => self.mission,
        }
    }

    fn uses_marks(&self) -> bool {
        !self.marked.is_empty() && self.detail.is_none() && self.view != View::Missions
    }

    /// The selected task, or all of the folded fan that it is in.
    pub(super) fn selection(&self) -> Vec<TaskIx> {
        let fan = self.folded_fan().filter(|_| self.place() == KeyScope::Graph);
        fan.map_or_else(|| self.task().into_iter().collect(), <[TaskIx]>::to_vec)
    }

    /// The marked tasks if there are any, else the selection.
    pub(super) fn targets(&self) -> Vec<TaskIx> {
        if self.uses_marks() { self.marked.iter().copied().collect() } else { self.selection() }
    }

    pub(super) fn targets_where(&self, applies: impl Fn(&crate::board::Task) -> bool) -> Vec<TaskIx> {
        self.targets().into_iter().filter(|&ix| applies(&self.board[ix])).collect()
    }

    /// What the selection is waiting on a person for.
    pub(super) fn target_need(&self) -> Option<Need> {
        let board = &self.board;
        let of_task = self.task().and_then(|ix| match board[ix].status() {
            Status::Blocked | Status::Failed => Some(Need::Task(ix)),
            _ => board.out_of_budget().contains(&ix).then_some(Need::TaskBudget(ix)),
        });
        // In the inbox, an item that someone else has dealt with must not pass the key on to another.
        if self.view == View::Inbox && self.detail.is_none() && self.task().is_some() {
            return of_task;
        }
        let is_open = self.task().is_none_or(|ix| !board[ix].status().is_finished());
        let mission = self.target_mission().filter(|&ix| is_open && board[ix].end.is_none());
        let proposed = mission.filter(|&ix| board[ix].approval == Approval::Proposed).map(Need::Plan);
        let spent = mission.filter(|&ix| board[ix].account.level == Level::Spent).map(Need::MissionBudget);
        of_task.or(if matches!(self.need, Some(Need::MissionBudget(_))) {
            spent.or(proposed)
        } else {
            proposed.or(spent)
        })
    }

    /// The footer's word for `action`, or `None` where it would do nothing.
    pub(super) fn offer(&self, action: Action) -> Option<&'static str> {
        let task = self.task().map(|ix| &self.board[ix]);
        let kind = task.and_then(|task| task.block_kind());
        let any = |applies: fn(&crate::board::Task) -> bool| !self.targets_where(applies).is_empty();
        let open_mission = self.target_mission().map(|ix| &self.board[ix]).filter(|mission| mission.end.is_none());
        let word = |one, marked| if self.uses_marks() { marked } else { one };
        let (word, applies) = match action {
            Action::NextNeed => ("needs you", self.listing.need_count > usize::from(self.target_need().is_some())),
            Action::Unblock => match (self.target_need()?, kind) {
                (Need::Plan(_), _) => ("revise", true),
                (Need::TaskBudget(_) | Need::MissionBudget(_), _) => ("raise budget", true),
                (_, None) => ("retry with a note", true),
                (_, Some(BlockKind::Question | BlockKind::Ask)) => ("answer", true),
                (_, Some(BlockKind::Review | BlockKind::Breach)) => ("send back", true),
                (_, Some(_)) => ("unblock", true),
            },
            Action::Pick(at) => ("option", task?.block()?.options().len() > at),
            Action::Approve if matches!(self.target_need(), Some(Need::Plan(_))) => ("approve plan", true),
            Action::Approve => {
                (word("approve", "approve marked"), any(|task| task.block_kind().is_some_and(BlockKind::is_approvable)))
            }
            Action::Retry if kind == Some(BlockKind::NeedsWork) && self.marked.is_empty() => ("send to author", true),
            Action::Retry => (word("retry", "retry marked"), any(is_retriable)),
            Action::Cancel if task.is_none() && self.targets().is_empty() => ("cancel mission", open_mission.is_some()),
            Action::Cancel => (word("cancel", "cancel marked"), any(|task| !task.status().is_finished())),
            Action::Resolve => ("mark done", matches!(task?.status(), Status::Failed | Status::Cancelled)),
            Action::Pause if open_mission?.pause.is_some() => ("resume", true),
            Action::Pause => ("pause", self.view == View::Missions),
            Action::Host => ("start work", self.hosting == Hosting::Nobody && self.board.task_count() > 0),
            Action::Help => ("help", true),
            Action::Quit => ("quit", true),
            _ if self.detail.is_some() => return self.detail_offer(action),
            Action::Open if self.view == View::Missions => {
                (if self.narrowed == self.mission { "show all" } else { "narrow" }, self.mission.is_some())
            }
            // On a folded fan it opens the fan, which has its own entry.
            Action::Open => ("detail", task.is_some() && !(self.view == View::Graph && self.is_on_folded_fan())),
            Action::Back => ("clear", !self.marked.is_empty() || !self.filter.is_empty() || self.narrowed.is_some()),
            Action::Zoom => ("zoom", matches!(self.view, View::Graph | View::Timeline) && task.is_some()),
            Action::Focus | Action::Fold | Action::OtherEdge if self.view == View::Graph => {
                return self.graph_offer(action);
            }
            Action::Mark => ("mark", task.is_some() && self.view == View::Board),
            Action::NewTask => ("new task", matches!(self.view, View::Board | View::Graph)),
            Action::NewMission => ("new mission", self.view == View::Missions || self.board.task_count() == 0),
            Action::Filter => ("filter", self.board.task_count() > 0),
            _ => return None,
        };
        applies.then_some(word)
    }
}

pub fn is_retriable(task: &crate::board::Task) -> bool {
    task.is_stuck() || task.status() == Status::Cancelled
}
