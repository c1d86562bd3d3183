//! Making a sound graph of a backlog, without dropping a task.

use super::{Backlog, Container, Issue, Notes};
use crate::base::{limits, text};
use crate::board::spec::{Plan, PlannedTask, TaskSpec, Work};
use std::collections::{BTreeMap, BTreeSet};

/// A task and the task that it waits for.
type Edge = (usize, usize);

pub(super) fn backlog(
    name: &str,
    issues: Vec<Issue>,
    tombstones: &[String],
    notes: Notes,
    agent: Option<&str>,
) -> Backlog {
    let mut repairs = Vec::new();
    let ids = unique_ids(&issues, &mut repairs);
    let mut positions = BTreeMap::new();
    for (position, issue) in issues.iter().enumerate().rev() {
        positions.insert(issue.id.as_str(), position);
    }
    let tombstones = BTreeSet::from_iter(tombstones);
    let mut find = |from: usize, id: &String| {
        let found = positions.get(id.as_str()).copied();
        if found.is_none() {
            let fault = if tombstones.contains(id) { "is a tombstone" } else { "does not exist" };
            repairs.push(format!("dropped the edge from {} to {id}, which {fault}", ids[from]));
        }
        found
    };
    let mut containing = Vec::new();
    let mut declared = Vec::new();
    for (position, issue) in issues.iter().enumerate() {
        containing.extend(issue.containers.iter().filter_map(|container| match container {
            Container::Id(id) => Some((find(position, id)?, position)),
            Container::Position(container) => Some((*container, position)),
        }));
        declared.extend(issue.waits_for.iter().filter_map(|id| Some((position, find(position, id)?))));
    }

    let mut graph = Graph {
        parents: vec![Vec::new(); issues.len()],
        children: vec![Vec::new(); issues.len()],
        edges: BTreeSet::new(),
    };
    let mut add = |edges: Vec<Edge>| {
        let (kept, dropped) = graph.add(edges);
        repairs.extend(dropped.iter().map(|&(task, parent)| {
            format!("dropped the edge from {} to {}, which closes a cycle", ids[task], ids[parent])
        }));
        kept
    };
    let containing = add(containing);
    let declared = add(declared);
    add(inherited(issues.len(), &containing, &declared));

    let tasks = issues.into_iter().zip(ids).zip(graph.parents).map(|((issue, id), parents)| {
        let work = agent.map_or_else(|| Work::Ask(issue.title.clone()), |agent| Work::Agent(agent.to_owned()));
        let spec = TaskSpec {
            title: Some(issue.title),
            goal: Some(issue.goal),
            priority: issue.priority,
            literal: true,
            ..TaskSpec::new(work)
        };
        PlannedTask { id, spec: spec.into(), parents, imported: issue.imported }
    });
    let notes =
        notes.0.into_iter().map(|(note, count)| if count > 1 { format!("{note} ({count} times)") } else { note });
    Backlog {
        plan: Plan { name: usable(name), tasks: tasks.collect(), ..Plan::default() },
        repairs,
        notes: notes.collect(),
    }
}

fn usable(id: &str) -> String {
    let cleaned = text::head(id, limits::ID_BYTES - 16).replace(|c: char| c == '/' || c.is_control(), "-");
    if cleaned.trim().is_empty() { "-".to_owned() } else { cleaned }
}

fn unique_ids(issues: &[Issue], repairs: &mut Vec<String>) -> Vec<String> {
    let written: BTreeSet<&str> = issues.iter().map(|issue| issue.id.as_str()).collect();
    let mut given = BTreeSet::new();
    let mut next_suffix: BTreeMap<String, usize> = BTreeMap::new();
    let mut assign = |issue: &Issue| {
        let base = usable(&issue.id);
        let mut id = base.clone();
        while given.contains(&id) || id != issue.id && written.contains(id.as_str()) {
            let suffix = next_suffix.entry(base.clone()).or_insert(1);
            *suffix += 1;
            id = format!("{base}-{suffix}");
        }
        if id != issue.id {
            let fault = if base == issue.id { "duplicate" } else { "unusable" };
            repairs.push(format!("renamed the {fault} id {} to {id}", issue.id));
        }
        given.insert(id.clone());
        id
    };
    issues.iter().map(&mut assign).collect()
}

/// Members wait for whatever their containers, at any depth, wait for.
fn inherited(count: usize, containing: &[Edge], declared: &[Edge]) -> Vec<Edge> {
    let mut members = vec![Vec::new(); count];
    for &(container, member) in containing {
        members[container].push(member);
    }
    let mut edges = Vec::new();
    for &(container, parent) in declared {
        let inside = reachable(&members, container, |_| true);
        if !inside.contains(&parent) {
            edges.extend(inside.into_iter().filter(|&member| member != container).map(|member| (member, parent)));
        }
    }
    edges
}

/// `start` and all that it leads to through nodes that are `open`.
fn reachable(next: &[Vec<usize>], start: usize, open: impl Fn(usize) -> bool) -> BTreeSet<usize> {
    let mut seen = BTreeSet::from([start]);
    let mut stack = vec![start];
    while let Some(node) = stack.pop() {
        stack.extend(next[node].iter().copied().filter(|&other| open(other) && seen.insert(other)));
    }
    seen
}

struct Graph {
    parents: Vec<Vec<usize>>,
    children: Vec<Vec<usize>>,
    edges: BTreeSet<Edge>,
}

impl Graph {
    /// Adds each edge in turn unless it closes a cycle. Returns those kept and those dropped.
    fn add(&mut self, edges: Vec<Edge>) -> (Vec<Edge>, Vec<Edge>) {
        let suspect = on_cycles(self.parents.len(), self.edges.iter().chain(&edges).copied().collect());
        let mut kept = Vec::new();
        let mut dropped = Vec::new();
        for (task, parent) in edges {
            let may_close = suspect[task] && suspect[parent] && !self.children[task].is_empty();
            if task == parent || may_close && reachable(&self.parents, parent, |node| suspect[node]).contains(&task) {
                dropped.push((task, parent));
            } else if self.edges.insert((task, parent)) {
                self.parents[task].push(parent);
                self.children[parent].push(task);
                kept.push((task, parent));
            }
        }
        (kept, dropped)
    }
}

/// The nodes left after peeling the graph from both ends. Only they can be on a cycle, so a
/// sound backlog needs no search at all.
fn on_cycles(count: usize, edges: Vec<Edge>) -> Vec<bool> {
    let mut left = vec![true; count];
    for flip in [false, true] {
        let mut degree = vec![0_usize; count];
        let mut next = vec![Vec::new(); count];
        for (from, to) in edges.iter().map(|&(a, b)| if flip { (b, a) } else { (a, b) }) {
            degree[to] += 1;
            next[from].push(to);
        }
        let mut loose: Vec<usize> = (0..count).filter(|&node| degree[node] == 0).collect();
        while let Some(node) = loose.pop() {
            left[node] = false;
            for &other in &next[node] {
                degree[other] -= 1;
                loose.extend((degree[other] == 0).then_some(other));
            }
        }
    }
    left
}
