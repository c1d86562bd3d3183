//! What the person has chosen. Every view shares it, so a task stays selected from one to the next.

use super::listing::{Filter, Listing, column_of};
use crate::board::away::Need;
use crate::board::scheduling::set_member;
use crate::board::{MissionIx, Status, TaskIx};
use std::collections::BTreeSet;

/// It holds things, not positions, so that no update can move it or redirect an action.
#[derive(Default)]
pub struct Selection {
    pub task: Option<TaskIx>,
    pub need: Option<Need>,
    pub mission: Option<MissionIx>,
    /// Where `!` last led.
    pub jumped_to: Option<Need>,
    pub marked: BTreeSet<TaskIx>,
    pub filter: Filter,
}

impl Selection {
    pub fn select_need(&mut self, need: Need) {
        self.need = Some(need);
        self.task = need.task().or(self.task);
    }

    /// Marks all of `tasks`, or unmarks them if all are marked.
    pub fn toggle_marks(&mut self, tasks: &[TaskIx]) {
        let were_marked = tasks.iter().all(|ix| self.marked.contains(ix));
        for &ix in tasks {
            set_member(&mut self.marked, ix, !were_marked);
        }
    }

    pub fn has_something_to_clear(&self) -> bool {
        !self.marked.is_empty() || self.filter != Filter::default()
    }

    /// Clears the marks, else the filter's text, else its mission.
    pub fn clear_one_thing(&mut self) {
        if !self.marked.is_empty() {
            self.marked.clear();
        } else if !self.filter.text.is_empty() {
            self.filter.text.clear();
        } else {
            self.filter.mission = None;
        }
    }

    /// Selects a task and a mission that are listed, unless those selected are.
    pub fn keep_within(&mut self, listing: &Listing) {
        if self.task.is_none_or(|ix| listing.row(ix).is_none()) {
            let by_urgency = [Status::Blocked, Status::Running, Status::Ready, Status::Todo, Status::Done];
            self.task = by_urgency.into_iter().find_map(|status| listing.columns[column_of(status)].first().copied());
        }
        if self.mission.is_none_or(|ix| !listing.missions.contains(&ix)) {
            self.mission = listing.missions.first().copied();
        }
    }

    /// For another board, on which the same indexes are other things.
    pub fn forget_board(&mut self) {
        let filter = Filter { text: std::mem::take(&mut self.filter.text), mission: None };
        *self = Selection { filter, ..Selection::default() };
    }
}
