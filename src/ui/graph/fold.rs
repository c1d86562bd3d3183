//! Finding each task's column, and the wide fans that fold into one box.

use super::Shape;
use crate::board::graph::stages;
use std::collections::BTreeMap;

/// The fewest tasks that make a fan.
pub const FAN: usize = 8;

/// Tasks that are drawn as one box: a single task, or a folded fan.
pub struct Group {
    pub members: Vec<usize>,
    pub level: usize,
    /// The first member of the fan that it is, or is part of.
    pub fan: Option<usize>,
}

pub fn groups(shape: &Shape) -> Vec<Group> {
    let count = shape.tasks.len();
    let mut children = vec![Vec::new(); count];
    for (child, parents) in shape.parents.iter().enumerate() {
        for &parent in parents {
            children[parent].push(child);
        }
    }
    let levels = levels(shape, &children);
    let mut by_level: Vec<Vec<usize>> = vec![Vec::new(); levels.iter().max().map_or(0, |deepest| deepest + 1)];
    for (task, &level) in levels.iter().enumerate() {
        by_level[level].push(task);
    }

    // From the right, so that tasks which feed the same fans fold together in turn.
    let mut fan_of: Vec<Option<usize>> = vec![None; count];
    for tasks in by_level.iter().rev().filter(|tasks| shape.opened.is_some() && tasks.len() >= FAN) {
        let fed = |task: usize| children[task].iter().map(|&child| fan_of[child].unwrap_or(child)).collect();
        for fan in alike(tasks.iter().copied().filter(|&task| !children[task].is_empty()), fed) {
            for &task in &fan {
                fan_of[task] = Some(fan[0]);
            }
        }
        let is_loose =
            |task: &usize| fan_of[*task].is_none() && (!shape.parents[*task].is_empty() || children[*task].is_empty());
        for fan in alike(tasks.iter().copied().filter(is_loose), |task| shape.parents[task].clone()) {
            for &task in &fan {
                fan_of[task] = Some(fan[0]);
            }
        }
    }
    let mut groups: BTreeMap<usize, Group> = BTreeMap::new();
    for (task, fan) in fan_of.into_iter().enumerate() {
        let is_folded =
            |first: &usize| shape.opened.as_ref().is_some_and(|opened| !opened.contains(&shape.tasks[*first]));
        let group = groups.entry(fan.filter(is_folded).unwrap_or(task)).or_insert(Group {
            members: Vec::new(),
            level: levels[task],
            fan,
        });
        group.members.push(task);
    }
    groups.into_values().collect()
}

/// The large sets of `tasks` that have the same neighbours.
fn alike(tasks: impl Iterator<Item = usize>, neighbours: impl Fn(usize) -> Vec<usize>) -> Vec<Vec<usize>> {
    let mut sets: BTreeMap<Vec<usize>, Vec<usize>> = BTreeMap::new();
    for task in tasks {
        let mut key = neighbours(task);
        key.sort_unstable();
        key.dedup();
        sets.entry(key).or_default().push(task);
    }
    sets.into_values().filter(|set| set.len() >= FAN).collect()
}

/// A task goes right after its last parent. One with no parents goes right before its first child, which saves long edges.
fn levels(shape: &Shape, children: &[Vec<usize>]) -> Vec<usize> {
    let stage = stages(&shape.parents).unwrap_or_else(|_| vec![0; children.len()]);
    let before_children = |task: usize| children[task].iter().map(|&child| stage[child].saturating_sub(1)).min();
    (0..stage.len())
        .map(|task| if stage[task] == 0 { before_children(task).unwrap_or(0) } else { stage[task] })
        .collect()
}
