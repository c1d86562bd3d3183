//! The cards of one column, in order. Like tasks can share a card.

use crate::board::{Board, Status, Task, TaskIx};
use crate::ui::likeness;
use crate::ui::listing::waits_for_a_person;
use std::collections::{BTreeMap, HashMap};

const FEWEST_TO_FOLD: usize = 3;

/// What tasks must have in common to share a card.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Kind<Text = String> {
    mission: u32,
    status: usize,
    is_held: bool,
    /// `None` for all that is merged.
    stem: Option<Text>,
}

impl<'a> Kind<&'a str> {
    /// `None` for a task that is at work or waits for a person, which always has a card of its own.
    pub fn of(task: &'a Task) -> Option<Self> {
        let is_quiet = matches!(task.status(), Status::Todo | Status::Ready)
            || task.status().is_finished() && (task.checkout.is_none() || task.is_merged());
        let stem = (!task.is_merged()).then(|| likeness::stem(task.title()));
        (is_quiet && !waits_for_a_person(task)).then_some(Kind {
            mission: task.mission.0,
            status: task.status() as usize,
            is_held: task.is_held(),
            stem,
        })
    }

    pub fn owned(&self) -> Kind {
        Kind { mission: self.mission, status: self.status, is_held: self.is_held, stem: self.stem.map(str::to_owned) }
    }
}

#[derive(Default)]
pub struct Stack {
    /// Each card's tasks stand together.
    tasks: Vec<TaskIx>,
    /// Where each card's tasks start.
    starts: Vec<usize>,
    /// The tasks that have enough of their kind to share a card, whether or not they do.
    foldable: Vec<TaskIx>,
}

impl Stack {
    /// `chosen` has the kinds that a person has folded or opened. The others are folded if `is_crowded`.
    pub fn new(board: &Board, tasks: &[TaskIx], is_crowded: bool, chosen: &BTreeMap<Kind, bool>) -> Stack {
        let mut kinds: HashMap<Kind<&str>, Vec<usize>> = HashMap::new();
        for (row, &ix) in tasks.iter().enumerate() {
            if let Some(kind) = Kind::of(&board[ix]) {
                kinds.entry(kind).or_default().push(row);
            }
        }
        let mut stack = Stack::default();
        // For each task, the row of the first task of its card.
        let mut leaders: Vec<usize> = (0..tasks.len()).collect();
        for (kind, rows) in kinds.iter().filter(|(_, rows)| rows.len() >= FEWEST_TO_FOLD) {
            stack.foldable.extend(rows.iter().map(|&row| tasks[row]));
            if chosen.get(&kind.owned()).copied().unwrap_or(is_crowded) {
                rows.iter().for_each(|&row| leaders[row] = rows[0]);
            }
        }
        let mut order: Vec<usize> = (0..tasks.len()).collect();
        order.sort_by_key(|&row| leaders[row]);
        stack.starts = (0..order.len()).filter(|&at| leaders[order[at]] == order[at]).collect();
        stack.tasks = order.into_iter().map(|row| tasks[row]).collect();
        stack
    }

    pub fn len(&self) -> usize {
        self.starts.len()
    }

    pub fn card(&self, row: usize) -> &[TaskIx] {
        &self.tasks[self.tasks_before(row)..self.tasks_before(row + 1)]
    }

    pub fn tasks_before(&self, row: usize) -> usize {
        self.starts.get(row).copied().unwrap_or(self.tasks.len())
    }

    pub fn row_of(&self, ix: TaskIx) -> Option<usize> {
        let at = self.tasks.iter().position(|&other| other == ix)?;
        Some(self.starts.partition_point(|&start| start <= at) - 1)
    }

    pub fn can_fold(&self, ix: TaskIx) -> bool {
        self.foldable.contains(&ix)
    }
}
