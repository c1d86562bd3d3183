//! What stands out in the graph: the selection's relatives, the critical path and the folds' tallies.

use super::{Emphasis, Layout};
use crate::board::{Board, Status, TaskIx};
use std::collections::BTreeMap;

/// The order in which a folded fan's statuses call for attention.
pub const URGENCY: [Status; 7] =
    [Status::Failed, Status::Blocked, Status::Running, Status::Ready, Status::Todo, Status::Cancelled, Status::Done];

/// By node, and kept until the selection or the board changes.
#[derive(Default)]
pub struct Highlights {
    pub selected: Option<usize>,
    above: Vec<bool>,
    below: Vec<bool>,
    critical_at: Option<u64>,
    /// The next node on the critical path, for those on it.
    pub critical: BTreeMap<usize, usize>,
    /// How many tasks of each status a folded node has, and its most urgent one.
    pub folds: BTreeMap<usize, ([usize; 7], TaskIx)>,
}

impl Highlights {
    pub fn update(&mut self, layout: &Layout, board: &Board, selected: Option<usize>) {
        if self.selected != selected || self.above.len() != layout.nodes.len() {
            let flood = |next: fn(&Layout, usize) -> &[usize]| {
                let mut reached = vec![false; layout.nodes.len()];
                let mut stack = Vec::from_iter(selected);
                while let Some(node) = stack.pop() {
                    if !std::mem::replace(&mut reached[node], true) {
                        stack.extend(next(layout, node));
                    }
                }
                reached
            };
            self.above = flood(|layout, node| &layout.nodes[node].parents);
            self.below = flood(|layout, node| &layout.nodes[node].children);
            self.selected = selected;
        }
        if self.critical_at.replace(board.seq()) != Some(board.seq()) {
            let longest = |tasks: &mut dyn Iterator<Item = TaskIx>| {
                tasks
                    .filter(|&ix| !board[ix].status().is_finished() && layout.node_of(ix).is_some())
                    .min_by_key(|&ix| std::cmp::Reverse(board.rank(ix)))
            };
            let start = longest(
                &mut board.tasks_in_memory().filter(|&ix| board.parents_done(ix) && !board.children(ix).is_empty()),
            );
            let path = std::iter::successors(start, |&ix| longest(&mut board.children(ix).iter().copied()));
            let nodes: Vec<usize> = path.filter_map(|ix| layout.node_of(ix)).collect();
            self.critical = nodes.iter().copied().zip(nodes.iter().copied().skip(1).chain([usize::MAX])).collect();
            let tally = |tasks: &[TaskIx]| {
                let mut counts = [0; 7];
                for &ix in tasks {
                    counts[board[ix].status() as usize] += 1;
                }
                let urgent = URGENCY.into_iter().find(|&status| counts[status as usize] > 0);
                (counts, tasks.iter().copied().find(|&ix| Some(board[ix].status()) == urgent).unwrap_or(tasks[0]))
            };
            self.folds = layout
                .nodes
                .iter()
                .enumerate()
                .filter(|(_, node)| node.tasks.len() > 1)
                .map(|(at, node)| (at, tally(&node.tasks)))
                .collect();
        }
    }

    pub fn is_related(&self, node: usize) -> bool {
        self.selected.is_none() || self.above[node] || self.below[node]
    }

    pub fn edge(&self, from: usize, to: usize) -> Emphasis {
        if self.selected == Some(from) || self.selected == Some(to) {
            Emphasis::Direct
        } else if self.above[to] || self.below[from] {
            Emphasis::Related
        } else if self.critical.get(&from) == Some(&to) {
            Emphasis::Critical
        } else {
            Emphasis::Plain
        }
    }

    /// The task that a node stands for when it is selected.
    pub fn task_of(&self, layout: &Layout, node: usize) -> TaskIx {
        self.folds.get(&node).map_or(layout.nodes[node].tasks[0], |(_, urgent)| *urgent)
    }
}
