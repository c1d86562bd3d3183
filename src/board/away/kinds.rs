//! The kinds of need that a person tells apart at a glance, and the one count of a board.

use super::inbox::Need;
use crate::board::merging::MergeState;
use crate::board::merging::pull::PullNeed;
use crate::board::task::BlockKind;
use crate::board::{Board, Status, Task};

/// The most urgent first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, strum::VariantArray)]
pub enum NeedKind {
    /// It expires.
    Permission,
    Assumption,
    Question,
    Budget,
    Failure,
    StoppedMerge,
    Review,
    /// It may pass by itself.
    Notice,
    ToMerge,
}

impl Task {
    /// What it waits on a person for, as far as the task alone shows that. Such a task stands with the blocked.
    pub fn need_kind(&self) -> Option<NeedKind> {
        Some(match (self.block_kind(), self.pull_need()) {
            _ if self.archived().is_some() => return None,
            _ if self.wanted_permission().is_some() => NeedKind::Permission,
            _ if self.request().is_some() => NeedKind::Question,
            _ if self.is_stuck() => NeedKind::Failure,
            (Some(kind), _) if kind.is_approvable() || kind == BlockKind::NewRubric => NeedKind::Review,
            (Some(_), _) | (_, Some(PullNeed::Comments)) => NeedKind::Question,
            _ if self.is_done() && self.open_assumptions().next().is_some() => NeedKind::Assumption,
            (_, Some(PullNeed::BaseFails | PullNeed::Unreachable)) => NeedKind::StoppedMerge,
            _ if matches!(self.merge(), MergeState::Stopped(..)) => NeedKind::StoppedMerge,
            _ if self.is_done() && self.fails_old_tests() => NeedKind::Review,
            _ => return None,
        })
    }
}

impl Need {
    pub fn class(self, board: &Board) -> NeedKind {
        match self {
            Need::Task(ix) | Need::Request(ix) => board[ix].need_kind().unwrap_or(NeedKind::Question),
            Need::TaskBudget(_) | Need::MissionBudget(_) => NeedKind::Budget,
            Need::Plan(_) => NeedKind::Review,
            Need::Assumption(_) => NeedKind::Assumption,
            Need::Quiet(_) | Need::Outage(_) => NeedKind::Notice,
            Need::Merge(ix) if board.is_ready_to_merge(ix) => NeedKind::ToMerge,
            Need::Merge(ix) if board[ix].merge().is_in_queue() => NeedKind::StoppedMerge,
            Need::Merge(ix) => {
                board[ix].need_kind().filter(|kind| *kind != NeedKind::Assumption).unwrap_or(NeedKind::Review)
            }
        }
    }
}

/// The figures of the header and of `status`.
#[derive(Clone, Copy, Default)]
pub struct Tally {
    pub needs: usize,
    /// Done work that is ready to merge, which holds nothing up.
    pub to_merge: usize,
    /// Not those that wait for a person's decision.
    pub running: usize,
    /// Of the tasks that are not archived. One whose merge has stopped is not finished.
    pub finished: usize,
    pub total: usize,
}

impl Board {
    pub fn tally(&self) -> Tally {
        let (ready, stopped): (Vec<_>, Vec<_>) = self.awaiting_merge().partition(|&ix| self.is_ready_to_merge(ix));
        let shelved: usize = self.missions().map(|ix| self.shelved_in_sight(ix)).sum();
        let in_sight = || self.tasks_in_memory().map(|ix| &self[ix]).filter(|task| task.archived().is_none());
        Tally {
            needs: self.needs().count()
                + self.open_assumptions().len()
                + self.outage_witnesses().count()
                + stopped.len(),
            to_merge: ready.len(),
            running: self.with_status(Status::Running).len() - self.requesting().count(),
            finished: shelved
                + in_sight().filter(|task| task.status().is_finished() && task.need_kind().is_none()).count(),
            total: shelved + in_sight().count(),
        }
    }
}
