//! Making a sound graph of a backlog, without dropping a task.

use super::Backlog;
use super::issue::{Container, Draft, Issue, Notes};
use crate::base::{limits, text};
use crate::board::graph::cycle_text;
use crate::board::plans::{Format, Imported, Plan, PlannedTask, TaskSpec, Work};
use std::collections::{BTreeMap, BTreeSet, VecDeque};

/// A task and the task that it waits for.
type Edge = (usize, usize);

pub(super) fn backlog(draft: Draft) -> Backlog {
    let Draft { name, format, tag, mut issues, tombstones, mut repairs, mut notes } = draft;
    let ids = unique_ids(&issues, &mut repairs);
    let links = Links::of(&issues, |from, id| {
        let fault = match format {
            Format::GitHub => "is not in the list",
            _ if tombstones.contains(id) => "is a tombstone",
            _ => "does not exist",
        };
        repairs.push(format!("dropped the edge from {} to {id}, which {fault}", ids[from]));
    });
    let mut dropped = BTreeSet::new();
    let (graph, members) = join(&issues, links, |cycle| {
        let [task, parent] = [0, 1].map(|at| &ids[cycle[at % cycle.len()]]);
        // An edge may be both stated and implied by the order.
        if dropped.insert((task, parent)) {
            let path = cycle_text(cycle, |at| &ids[at]);
            repairs.push(format!("dropped the edge from {task} to {parent}, which closes a cycle: {path}"));
        }
    });
    hold_members(&mut issues, &members, &ids);
    note_what_cannot_start(&issues, &graph, &ids, &mut notes);

    let mut written = BTreeSet::new();
    let mut closings = Vec::new();
    let mut tasks = Vec::new();
    for ((issue, id), parents) in issues.into_iter().zip(ids).zip(graph.parents) {
        // A tracker's command would close the first item of that id.
        let is_first = written.insert(issue.id);
        closings.push(issue.closing.filter(|_| is_first || !format.is_tracker()));
        let spec = TaskSpec {
            work: Work::Ask(issue.title.clone()),
            title: Some(issue.title),
            goal: Some(issue.goal),
            context: issue.context,
            reads: issue.reads,
            priority: issue.priority,
            ..TaskSpec::default()
        };
        tasks.push(PlannedTask { written: None, id, spec: spec.into(), parents, imported: issue.imported });
    }
    let plan = Plan { name: usable(&name), tasks, ..Plan::default() };
    Backlog { plan, format, tag, closings, repairs, notes: notes.into_lines() }
}

/// The links that the issues declare, by position.
#[derive(Default)]
struct Links {
    containing: Vec<Edge>,
    declared: Vec<Edge>,
    /// A task, and the one whose members it waits for.
    gathering: Vec<Edge>,
}

impl Links {
    fn of(issues: &[Issue], mut on_missing: impl FnMut(usize, &String)) -> Links {
        let positions: BTreeMap<&String, usize> =
            issues.iter().enumerate().rev().map(|(position, issue)| (&issue.id, position)).collect();
        let mut find = |from: usize, id: &String| {
            let found = positions.get(id).copied();
            if found.is_none() {
                on_missing(from, id);
            }
            found
        };
        let mut links = Links::default();
        for (position, issue) in issues.iter().enumerate() {
            links.containing.extend(issue.containers.iter().filter_map(|container| match container {
                Container::Id(id) => Some((find(position, id)?, position)),
                Container::Position(container) => Some((*container, position)),
                Container::Optional(_) => None,
            }));
            let mut edge = |id| Some((position, find(position, id)?));
            links.declared.extend(issue.waits_for.iter().filter_map(&mut edge));
            links.gathering.extend(issue.waits_for_members_of.iter().filter_map(&mut edge));
        }
        links
    }
}

/// The graph, and each issue's members. Where edges form a cycle, the kind that is added later gives way.
fn join(issues: &[Issue], links: Links, mut on_cycle: impl FnMut(&[usize])) -> (Graph, Vec<Vec<usize>>) {
    let mut graph = Graph::of_size(issues.len());
    let mut members = vec![Vec::new(); issues.len()];
    for (container, member) in graph.add(links.containing, &mut on_cycle) {
        members[container].push(member);
    }
    let mut declared = links.declared;
    for (task, target) in links.gathering {
        let is_awaited = |&other: &usize| other != task && (other != target || members[target].is_empty());
        declared.extend(reachable(&members, target).into_iter().filter(is_awaited).map(|member| (task, member)));
    }
    let declared = graph.add(declared, &mut on_cycle);
    for (position, issue) in issues.iter().enumerate() {
        for container in &issue.containers {
            if let Container::Optional(container) = container {
                members[*container].push(position);
            }
        }
    }
    graph.add(inherited(&members, &declared), &mut on_cycle);

    let in_order =
        issues.iter().enumerate().flat_map(|(task, issue)| issue.follows.iter().map(move |&parent| (task, parent)));
    let mut out_of_order = BTreeSet::new();
    graph.add(in_order.collect(), &mut |cycle| {
        on_cycle(cycle);
        out_of_order.insert(cycle[0]);
    });
    // Such a task still follows the earlier work that does not wait for it.
    for task in out_of_order {
        let later = reachable(&graph.children, task);
        let passed = |at: usize| if later.contains(&at) { &issues[at].follows[..] } else { &[] };
        let earlier = reachable_by(task, passed).into_iter().filter(|other| !later.contains(other));
        for parent in earlier.collect::<Vec<_>>() {
            graph.insert((task, parent));
        }
    }
    (graph, members)
}

/// What is put off or cancelled takes its open members with it, at any depth.
fn hold_members(issues: &mut [Issue], members: &[Vec<usize>], ids: &[String]) {
    for container in 0..issues.len() {
        let fate = match issues[container].imported {
            Some(Imported::Cancelled) => "cancelled",
            Some(Imported::Blocked(_)) if issues[container].holds_members => "put off",
            _ => continue,
        };
        for member in reachable(members, container) {
            let reason = || Imported::Blocked(format!("it is part of {}, which is {fate}", ids[container]));
            issues[member].imported.get_or_insert_with(reason);
        }
    }
}

fn note_what_cannot_start(issues: &[Issue], graph: &Graph, ids: &[String], notes: &mut Notes) {
    let mut blocked: BTreeMap<&str, Vec<&str>> = BTreeMap::new();
    for (position, issue) in issues.iter().enumerate() {
        match &issue.imported {
            Some(Imported::Blocked(reason)) => blocked.entry(reason).or_default().push(&ids[position]),
            Some(Imported::Cancelled) => {
                let open = graph.children[position].iter().filter(|&&child| issues[child].imported.is_none());
                let open = text::listed(open.map(|&child| &ids[child]), 20);
                if !open.is_empty() {
                    notes.add(format!("{} is cancelled, and holds back {open} until you resolve it", ids[position]));
                }
            }
            _ => {}
        }
    }
    for (reason, ids) in blocked {
        notes.add(format!("blocked {}: {reason}", text::listed(ids, 20)));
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
fn inherited(members: &[Vec<usize>], declared: &[Edge]) -> Vec<Edge> {
    let mut edges = Vec::new();
    for &(container, parent) in declared {
        let inside = reachable(members, container);
        if !inside.contains(&parent) {
            edges.extend(inside.into_iter().filter(|&member| member != container).map(|member| (member, parent)));
        }
    }
    edges
}

/// `start` and all that it leads to.
fn reachable(next: &[Vec<usize>], start: usize) -> BTreeSet<usize> {
    reachable_by(start, |node| &next[node])
}

fn reachable_by<'a>(start: usize, next: impl Fn(usize) -> &'a [usize]) -> BTreeSet<usize> {
    let mut seen = BTreeSet::from([start]);
    let mut stack = vec![start];
    while let Some(node) = stack.pop() {
        stack.extend(next(node).iter().copied().filter(|&other| seen.insert(other)));
    }
    seen
}

struct Graph {
    parents: Vec<Vec<usize>>,
    children: Vec<Vec<usize>>,
    edges: BTreeSet<Edge>,
}

impl Graph {
    fn of_size(count: usize) -> Graph {
        Graph { parents: vec![Vec::new(); count], children: vec![Vec::new(); count], edges: BTreeSet::new() }
    }

    /// Adds each edge in turn unless it closes a cycle, and returns those that it added.
    fn add(&mut self, mut edges: Vec<Edge>, on_cycle: &mut impl FnMut(&[usize])) -> Vec<Edge> {
        if edges.is_empty() {
            return edges;
        }
        let suspect = on_cycles(self.parents.len(), self.edges.iter().chain(&edges).copied().collect());
        edges.retain(|&edge| match self.cycle_closed_by(edge, &suspect) {
            Some(cycle) => {
                on_cycle(&cycle);
                false
            }
            None => self.insert(edge),
        });
        edges
    }

    fn insert(&mut self, (task, parent): Edge) -> bool {
        let is_new = self.edges.insert((task, parent));
        if is_new {
            self.parents[task].push(parent);
            self.children[parent].push(task);
        }
        is_new
    }

    /// The shortest one, starting with the edge. Each node on it waits for the next.
    fn cycle_closed_by(&self, (task, parent): Edge, suspect: &[bool]) -> Option<Vec<usize>> {
        if !suspect[task] || !suspect[parent] {
            return None;
        }
        let mut waits_for = BTreeMap::from([(task, parent)]);
        let mut queue = VecDeque::from([task]);
        while let Some(node) = queue.pop_front() {
            if node == parent {
                return Some(
                    std::iter::successors(Some(task), |at| Some(waits_for[at]).filter(|&next| next != task)).collect(),
                );
            }
            for &child in self.children[node].iter().filter(|&&child| suspect[child]) {
                waits_for.entry(child).or_insert_with(|| {
                    queue.push_back(child);
                    node
                });
            }
        }
        None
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
