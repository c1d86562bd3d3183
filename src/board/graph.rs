//! Walks over the task graph. None recurses, so depth is no limit.

use super::{Board, TaskIx};
use std::collections::{BTreeMap, BTreeSet, VecDeque};

/// Everything that `next` leads to from `starts`, in any number of steps but zero.
pub fn reach<I: IntoIterator<Item = TaskIx>>(
    starts: impl IntoIterator<Item = TaskIx>,
    mut next: impl FnMut(TaskIx) -> I,
) -> BTreeSet<TaskIx> {
    let mut stack: Vec<TaskIx> = starts.into_iter().collect();
    let mut seen = BTreeSet::new();
    while let Some(ix) = stack.pop() {
        stack.extend(next(ix).into_iter().filter(|&found| seen.insert(found)));
    }
    seen
}

/// A shortest path along `next` from one of `starts` to `target`, with both of its ends.
pub fn path_to<I: IntoIterator<Item = TaskIx>>(
    starts: &[TaskIx],
    target: TaskIx,
    mut next: impl FnMut(TaskIx) -> I,
) -> Option<Vec<TaskIx>> {
    let mut came_from: BTreeMap<TaskIx, Option<TaskIx>> = starts.iter().map(|&ix| (ix, None)).collect();
    let mut queue = VecDeque::from_iter(starts.iter().copied());
    while !came_from.contains_key(&target) {
        let ix = queue.pop_front()?;
        for found in next(ix) {
            came_from.entry(found).or_insert_with(|| {
                queue.push_back(found);
                Some(ix)
            });
        }
    }
    let mut path = Vec::from_iter(std::iter::successors(Some(target), |ix| came_from[ix]));
    path.reverse();
    Some(path)
}

/// The stage of each node: 0 with no parents, else one more than its deepest parent's.
/// The error is a cycle, each node a parent of the one before it.
pub fn stages(parents: &[impl AsRef<[usize]>]) -> Result<Vec<usize>, Vec<usize>> {
    const NEW: usize = usize::MAX;
    const ON_PATH: usize = usize::MAX - 1;
    let mut stage = vec![NEW; parents.len()];
    // The path being explored: each node with how many of its parents were visited.
    let mut path: Vec<(usize, usize)> = Vec::new();
    for root in 0..parents.len() {
        path.extend((stage[root] == NEW).then_some((root, 0)));
        while let Some((node, visited)) = path.pop() {
            let above = parents[node].as_ref();
            let Some(&parent) = above.get(visited) else {
                stage[node] = above.iter().map(|&parent| stage[parent] + 1).max().unwrap_or(0);
                continue;
            };
            stage[node] = ON_PATH;
            path.push((node, visited + 1));
            match stage[parent] {
                NEW => path.push((parent, 0)),
                ON_PATH => return Err(path.iter().map(|step| step.0).skip_while(|&step| step != parent).collect()),
                _ => {}
            }
        }
    }
    Ok(stage)
}

/// `a -> b -> a`, each task waiting for the next.
pub fn cycle_text<'a>(cycle: &[usize], name: impl Fn(usize) -> &'a str) -> String {
    cycle.iter().chain(cycle.first()).map(|&node| name(node)).collect::<Vec<_>>().join(" -> ")
}

impl Board {
    pub fn ancestors(&self, ix: TaskIx) -> BTreeSet<TaskIx> {
        reach([ix], |ix| self[ix].parents.iter().copied())
    }

    pub fn descendants(&self, ix: TaskIx) -> BTreeSet<TaskIx> {
        reach([ix], |ix| self.children(ix).iter().copied())
    }

    /// The spawner of `ix`, its spawner, and so on.
    pub fn spawners(&self, ix: TaskIx) -> impl Iterator<Item = TaskIx> + '_ {
        std::iter::successors(self[ix].spawner(), |&spawner| self[spawner].spawner())
    }

    /// The unfinished tasks that cannot run until `tasks` are done.
    pub fn dependents(&self, tasks: &[TaskIx]) -> Vec<TaskIx> {
        let open_children = |ix| self.children(ix).iter().copied().filter(|&child| !self[child].is_done());
        let below = &reach(tasks.iter().copied(), open_children) - &tasks.iter().copied().collect();
        below.into_iter().filter(|&ix| !self[ix].status().is_finished()).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn stages_and_cycles() {
        assert_eq!(stages(&[vec![1, 2], vec![2], vec![]]), Ok(vec![2, 1, 0]));
        assert_eq!(stages(&[vec![1], vec![2], vec![3], vec![1]]), Err(vec![1, 2, 3]));
        assert_eq!(stages(&[vec![0]]), Err(vec![0]));
    }
}
