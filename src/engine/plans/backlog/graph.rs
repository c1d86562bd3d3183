//! Joining a backlog's edges with those that its mission already has.

use super::{Entry, Reading, takes_definition};
use crate::board::graph::{cycle_text, reach, stages};
use crate::board::plans::{Format, Item};
use crate::board::task::planned::PARENTS;
use crate::board::{Board, Status, Task, TaskIx};
use crate::engine::plans::with_reconciliations;
use std::collections::{BTreeMap, BTreeSet};

/// Sets what each entry's task is to wait for. Returns a warning for each edge that had to go.
pub fn choose_parents(board: &Board, members: &[TaskIx], entries: &mut [Entry], reading: &Reading) -> Vec<String> {
    let format = reading.source.format;
    let present: BTreeSet<TaskIx> = entries.iter().map(|entry| entry.ix).collect();
    let closed: BTreeSet<TaskIx> =
        entries.iter().filter(|entry| entry.item.state.is_closed()).map(|entry| entry.ix).collect();
    if format.is_ordered() {
        link_past_settled(board, entries, reading);
    }
    for entry in entries.iter_mut() {
        let Some(before) = entry.before.clone() else {
            entry.parents = with_reconciliations(board, entry.ix, entry.item.parents.clone());
            continue;
        };
        // `gh` lists only some issues, so one that is missing still holds back what it blocked.
        if format == Format::GitHub {
            let is_unlisted = |ix: &&TaskIx| !present.contains(ix) && board[**ix].cancel_cause().is_none();
            entry.item.parents.extend(before.parents.iter().filter(is_unlisted));
        }
        // The order links past a ticked item, whose task may still be running, or have work to hand on.
        if format.is_ordered() {
            let own = BTreeSet::from_iter(entry.item.parents.clone());
            entry.item.parents.extend(before.parents.iter().filter(|ix| closed.contains(ix) && !own.contains(ix)));
        }
        let task = &board[entry.ix];
        entry.parents = if !can_move(task, reading) {
            entry.item.parents = before.parents.clone();
            task.parents.clone()
        } else if reading.is_sync || task.edited_fields().iter().any(|field| field == PARENTS) {
            with_new_edges(&task.parents, &before, &entry.item)
        } else {
            with_reconciliations(board, entry.ix, entry.item.parents.clone())
        };
    }
    if members.is_empty() { Vec::new() } else { break_cycles(board, members, entries) }
}

/// An open item's task may be done here, or too far along to take new parents. It then does not hold the next
/// item back for work that was put before it, so that item waits for the work itself.
fn link_past_settled(board: &Board, entries: &mut [Entry], reading: &Reading) {
    let is_settled = |ix: &TaskIx| {
        let task = board.get(*ix);
        task.is_some_and(|task| task.is_done() || !can_move(task, reading) && task.cancel_cause().is_none())
    };
    let settled = entries.iter().filter(|entry| is_settled(&entry.ix));
    let above: BTreeMap<TaskIx, Vec<TaskIx>> = settled.map(|entry| (entry.ix, entry.item.parents.clone())).collect();
    for Entry { item, .. } in entries.iter_mut().filter(|entry| !is_settled(&entry.ix)) {
        let further = reach(item.parents.clone(), |ix| above.get(&ix).into_iter().flatten().copied());
        let missing: Vec<TaskIx> =
            further.into_iter().filter(|ix| !is_settled(ix) && !item.parents.contains(ix)).collect();
        item.parents.extend(missing);
    }
}

/// The backlog has no cycle and neither has the board, but together they can. A new edge then gives way.
fn break_cycles(board: &Board, members: &[TaskIx], entries: &mut [Entry]) -> Vec<String> {
    let positions: BTreeMap<usize, usize> = entries.iter().enumerate().map(|(at, e)| (e.ix.get(), at)).collect();
    let waits_of = |ix: TaskIx, parents: &[TaskIx]| -> Vec<usize> {
        let spawned = board.get(ix).map_or(&[][..], |_| board.spawned(ix));
        parents.iter().chain(spawned).map(|other| other.get()).collect()
    };
    let mut waits = vec![Vec::new(); board.task_count() + entries.len()];
    for &ix in members {
        waits[ix.get()] = waits_of(ix, &board[ix].parents);
    }
    for entry in entries.iter() {
        waits[entry.ix.get()] = waits_of(entry.ix, &entry.parents);
    }
    let is_new = |&(task, parent): &(usize, usize)| {
        let ix = TaskIx::at(task);
        board.get(ix).is_none_or(|task| !waits_of(ix, &task.parents).contains(&parent))
    };
    let is_done = |at: usize| board.get(TaskIx::at(at)).is_some_and(|task| task.status() == Status::Done);
    let mut warnings = Vec::new();
    while let Err(cycle) = stages(&waits) {
        let edges = cycle.iter().copied().zip(cycle.iter().copied().cycle().skip(1));
        // An edge to a done task holds nothing back, so nobody misses it.
        let Some((task, parent)) = edges.filter(is_new).max_by_key(|&(_, parent)| is_done(parent)) else { break };
        if !is_done(parent) {
            let name = |at: usize| match board.get(TaskIx::at(at)) {
                Some(task) => task.id.as_str(),
                None => entries[positions[&at]].item.id.as_str(),
            };
            warnings.push(format!(
                "dropped the edge from {} to {}, which closes a cycle with what is on the board: {}",
                name(task),
                name(parent),
                cycle_text(&cycle, name)
            ));
        }
        waits[task].retain(|&other| other != parent);
        entries[positions[&task]].parents.retain(|other| other.get() != parent);
    }
    warnings
}

/// A task that ended without an attempt built on nothing, so it too can move with its item.
fn can_move(task: &Task, reading: &Reading) -> bool {
    takes_definition(task, reading) || task.status().is_finished() && task.attempts.is_empty()
}

/// `parents` without the edges that the item has lost, and with those that it has gained.
fn with_new_edges(parents: &[TaskIx], before: &Item, now: &Item) -> Vec<TaskIx> {
    let [has, old, new] = [parents, &before.parents, &now.parents].map(BTreeSet::from_iter);
    let kept = parents.iter().filter(|parent| new.contains(parent) || !old.contains(parent));
    kept.chain(now.parents.iter().filter(|parent| !old.contains(parent) && !has.contains(parent))).copied().collect()
}
