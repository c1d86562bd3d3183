//! Taking a backlog in: as a new mission, or over the one that it became before.

mod graph;
mod matching;
mod progress;

use super::revisions::{keep_for_later, settled_workspace};
use super::{change_list, check_plan, check_size, free_mission_name};
use crate::base::error::Result;
use crate::base::text::counted;
use crate::board::event::{MissionEvent, TaskEvent};
use crate::board::mission::{IMPORTED, Pause};
use crate::board::plans::{BacklogSource, Digest, Item, ItemState, Plan, PlannedTask, TaskSpec, Work};
use crate::board::task::{BlockKind, Definition, Origin, Planned, Revision};
use crate::board::{Board, MissionIx, State, Status, Task, TaskIx};
use crate::engine::cards::edit::{Redefined, redefine};
use crate::engine::cards::hold::set_held;
use crate::engine::reply::Reply;
use crate::engine::transaction::Transaction;
use crate::engine::{Lookup, Refusal};
use graph::choose_parents;
use matching::Known;
use progress::follow_progress;
use serde::{Deserialize, Serialize};
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

/// One reading of a backlog.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Reading {
    pub source: BacklogSource,
    /// The mission that it became before.
    pub mission: Option<String>,
    /// Carry over what has changed there, statuses too. An import replaces definitions, and leaves statuses alone.
    pub is_sync: bool,
}

/// An item of the backlog, and its task.
struct Entry<'a> {
    planned: &'a PlannedTask,
    /// Where the task is, or will be.
    ix: TaskIx,
    /// `None` for a new item.
    before: Option<Arc<Item>>,
    /// What the task is to remember.
    item: Item,
    /// What the task is to wait for.
    parents: Vec<TaskIx>,
}

#[derive(Default)]
struct Tally {
    added: usize,
    changed: usize,
    /// Changed there, but at work or in review here.
    behind: usize,
    resolved: usize,
    cancelled: usize,
    put_off: usize,
    taken_up: usize,
    /// What becomes of the changes of the tasks that are resolved.
    fates: Vec<String>,
}

pub fn import(tx: &mut Transaction, mut plan: Plan, reading: Reading) -> Result<Reply, Refusal> {
    check_plan(&tx.board, &plan)?;
    let board = &tx.board;
    plan.place(&board.setup.rules, |_| None);
    let plan_name = format!("{IMPORTED}{}", plan.name);
    let earlier = match &reading.mission {
        Some(name) => Some(board.find_mission(name)?),
        // The same import may have been given twice at once.
        None => board
            .missions()
            .find(|&ix| board[ix].plan == plan_name && board[ix].source.as_ref() == Some(&reading.source)),
    };
    let members = earlier.map_or(Ok(&[][..]), |mission| board.members(mission))?;
    let known = known_items(board, members);
    let mut entries = entries(&tx.board, &plan, &known, &reading);
    let added = entries.iter().filter(|entry| entry.before.is_none()).count();
    check_size(members.len() + added)?;
    let mut warnings = choose_parents(board, members, &mut entries, &reading);

    let mission = earlier
        .unwrap_or_else(|| tx.create_mission(free_mission_name(&tx.board, &plan.name), plan_name, plan.spec.clone()));
    let starts_holding = reading.source.hold && tx.board[mission].source.as_ref().is_none_or(|source| !source.hold);
    if tx.board[mission].source.as_ref() != Some(&reading.source) {
        tx.mission_event(mission, MissionEvent::Imported(reading.source.clone()));
    }
    if earlier.is_none() && !reading.source.hold {
        tx.mission_event(mission, MissionEvent::Paused(Pause::Asked));
    } else if starts_holding && tx.board[mission].pause.is_some() {
        tx.mission_event(mission, MissionEvent::Resumed);
    }

    let mut tally = Tally { added, ..Tally::default() };
    add_items(tx, mission, &entries)?;
    for entry in &mut entries {
        update_item(tx, entry, &reading, starts_holding, &mut tally)?;
    }
    for entry in &mut entries {
        follow_progress(tx, entry, &reading, &mut tally);
    }
    for entry in &entries {
        if entry.before.is_none() && tx.board[entry.ix].is_todo() {
            tx.enqueue(entry.ix);
        }
    }
    let is_new_work = |entry: &Entry| entry.before.is_none() && !entry.item.state.is_closed();
    let adds_worktree = entries.iter().any(|entry| is_new_work(entry) && entry.planned.spec.in_worktree());
    remember(tx, known, entries);
    if tally.added + tally.resolved > 0 {
        tx.reopen(mission);
    }
    warnings.append(&mut tally.fates);
    warnings.extend(plan.unseen_work(&tx.board.setup.rules));
    let message = describe_import(&tx.board, mission, earlier.is_none(), &tally);
    Ok(Reply { mission: Some(mission), warnings, adds_worktree, ..Reply::saying(message) })
}

fn known_items(board: &Board, members: &[TaskIx]) -> Vec<(TaskIx, Arc<Item>)> {
    let imported = members.iter().filter(|&&ix| board[ix].origin == Origin::Plan);
    imported.map(|&ix| (ix, board[ix].item.clone().unwrap_or_else(|| implied_item(&board[ix]).into()))).collect()
}

fn entries<'a>(board: &Board, plan: &'a Plan, known: &[(TaskIx, Arc<Item>)], reading: &Reading) -> Vec<Entry<'a>> {
    let read = read_items(plan);
    let has_work = |task: &Task| task.is_done() || task.live().is_some() || task.product.is_some();
    let candidates: Vec<Known> =
        known.iter().map(|(ix, item)| Known { item, has_work: has_work(&board[*ix]) }).collect();
    let pairs = matching::pair(&candidates, &read, reading.source.format);
    let mut fresh = (board.task_count()..).map(TaskIx::at);
    let places: Vec<TaskIx> =
        pairs.iter().filter_map(|pair| pair.map(|at| known[at].0).or_else(|| fresh.next())).collect();
    let entry = |(at, item): (usize, Item)| {
        let planned = &plan.tasks[at];
        Entry {
            planned,
            ix: places[at],
            before: pairs[at].map(|at| known[at].1.clone()),
            item: Item { parents: planned.parents.iter().map(|&parent| places[parent]).collect(), ..item },
            parents: Vec::new(),
        }
    };
    read.into_iter().enumerate().map(entry).collect()
}

fn add_items(tx: &mut Transaction, mission: MissionIx, entries: &[Entry]) -> Lookup<()> {
    let written: BTreeSet<&str> = entries.iter().map(|entry| entry.item.id.as_str()).collect();
    for entry in entries.iter().filter(|entry| entry.before.is_none()) {
        let own = &entry.item.id;
        let is_free = |id: &String| matches!(tx.board.member(mission, id), Ok(None));
        // A task whose item was renumbered may still have this item's id.
        let mut others = (2..).map(|n| format!("{own}-{n}")).filter(|id| !written.contains(id.as_str()));
        let id = if is_free(own) { own.clone() } else { others.find(is_free).unwrap_or_default() };
        let mut spec = entry.planned.spec.clone();
        // What is put off is blocked, and a hold on top would let `release --with-parents` start it.
        if spec.hold && entry.item.state != ItemState::Open {
            Arc::make_mut(&mut spec).hold = false;
        }
        let definition = tx.define(&tx.board[mission].plan, &id, spec, entry.parents.clone())?;
        tx.create(mission, id, Origin::Plan, definition);
    }
    Ok(())
}

/// Gives a known item's task its new definition, as far as it can take one.
fn update_item(
    tx: &mut Transaction,
    entry: &mut Entry,
    reading: &Reading,
    starts_holding: bool,
    tally: &mut Tally,
) -> Lookup<()> {
    let Some(before) = &entry.before else { return Ok(()) };
    let task = tx.board[entry.ix].clone();
    let takes_definition = takes_definition(&task, reading);
    let spec = if !takes_definition {
        // The change is still news if the task is retried later.
        entry.item.digest = before.digest;
        let has_new_text =
            Digest::of(&entry.planned.spec).goal != before.digest.goal && entry.planned.spec.goal != task.spec.goal;
        let newer = (has_new_text && !entry.item.state.is_closed()).then(|| {
            let spec = Arc::new(with_news(&task.spec, before.digest, &entry.planned.spec));
            Revision { written: spec.clone(), spec, parents: task.parents.clone() }
        });
        tally.behind += usize::from(newer.is_some() && !task.status().is_finished());
        keep_for_later(tx, entry.ix, newer);
        task.spec.clone()
    } else if reading.is_sync || task.spec.agent().is_some() && entry.planned.spec.is_ask() {
        with_news(&task.spec, before.digest, &entry.planned.spec).into()
    } else {
        let mut spec = entry.planned.spec.with_fields_of(&task.spec, task.edited_fields());
        spec.hold = task.spec.hold;
        if let Some(workspace) = settled_workspace(&task).filter(|_| !spec.is_ask()) {
            spec.put_in(workspace);
        }
        with_news(&spec, before.digest, &entry.planned.spec).into()
    };
    if spec != task.spec || BTreeSet::from_iter(&entry.parents) != BTreeSet::from_iter(&task.parents) {
        let planned = tx.board[entry.ix].planned.as_deref().cloned();
        let planned =
            planned.map(|planned| Planned { newer: planned.newer.filter(|_| !takes_definition), ..planned }.into());
        let definition = tx.define(&tx.board[task.mission].plan, &task.id, spec, entry.parents.clone())?;
        tally.changed += usize::from(takes_definition);
        match redefine(tx, entry.ix, Definition { planned, ..definition }) {
            Redefined::GoesOn => {}
            Redefined::Outdated if tx.board[entry.ix].spec.goal == task.spec.goal => {}
            Redefined::StartsAfresh | Redefined::Outdated => {
                tx.discard_product(entry.ix);
                tx.enqueue(entry.ix);
            }
        }
    }
    if starts_holding && tx.board[entry.ix].can_be_held() && !task.is_held() {
        tally.changed += usize::from(tx.board[entry.ix].spec == task.spec);
        set_held(tx, entry.ix, true);
    }
    Ok(())
}

fn remember(tx: &mut Transaction, known: Vec<(TaskIx, Arc<Item>)>, entries: Vec<Entry>) {
    let as_absent = |(ix, item): (TaskIx, Arc<Item>)| (ix, Item { is_absent: true, ..Arc::unwrap_or_clone(item) });
    let mut items: BTreeMap<TaskIx, Item> = known.into_iter().map(as_absent).collect();
    items.extend(entries.into_iter().map(|entry| (entry.ix, entry.item)));
    for (ix, item) in items {
        if tx.board[ix].item.as_deref() != Some(&item) {
            tx.task_event(ix, TaskEvent::Linked(item.into()));
        }
    }
}

fn describe_import(board: &Board, mission: MissionIx, is_new: bool, tally: &Tally) -> String {
    let name = &board[mission].name;
    let changes = change_list(&[
        (tally.added, "added"),
        (tally.changed, "changed"),
        (tally.behind, "still on the old text"),
        (tally.resolved, "resolved"),
        (tally.cancelled, "cancelled"),
        (tally.put_off, "put off"),
        (tally.taken_up, "taken up again"),
    ]);
    if is_new {
        format!("mission {name}: {}", counted(tally.added, "task"))
    } else if changes.is_empty() {
        format!("mission {name} has all of it already")
    } else {
        format!("continuing mission {name}: {changes}")
    }
}

/// The plan's tasks as items, without their parents.
fn read_items(plan: &Plan) -> Vec<Item> {
    let mut seen: BTreeMap<&str, u32> = BTreeMap::new();
    let mut items = Vec::new();
    for task in &plan.tasks {
        let title = task.spec.title.as_deref().unwrap_or(&task.id);
        items.push(Item {
            id: task.id.clone(),
            title: title.to_owned(),
            twin: *seen.entry(title).and_modify(|above| *above += 1).or_default(),
            state: ItemState::of(task.imported.as_ref()),
            digest: Digest::of(&task.spec),
            parents: Vec::new(),
            is_absent: false,
            reopened_seq: 0,
        });
    }
    items
}

/// The item of a task that an earlier release imported, which kept none.
fn implied_item(task: &Task) -> Item {
    Item {
        id: task.id.clone(),
        title: task.title().to_owned(),
        twin: 0,
        state: progress::implied_state(task),
        digest: Digest::of(&task.spec),
        parents: task.parents.clone(),
        is_absent: false,
        reopened_seq: 0,
    }
}

/// A sync is routine, so unlike an import it never sets back work that is under way or awaits a review.
fn takes_definition(task: &Task, reading: &Reading) -> bool {
    let is_under_way =
        task.product.is_some() || task.state == State::Awaiting || task.block_kind() == Some(BlockKind::TakenOver);
    !(task.status() == Status::Running || task.status().is_finished() || reading.is_sync && is_under_way)
}

/// `spec` with the fields of `read` that differ from how the item was `before`.
fn with_news(spec: &TaskSpec, before: Digest, read: &TaskSpec) -> TaskSpec {
    let now = Digest::of(read);
    let mut spec = spec.clone();
    if now.goal != before.goal {
        spec.title = read.title.clone();
        spec.goal = read.goal.clone();
        if let (Work::Ask(question), Some(title)) = (&mut spec.work, &read.title) {
            question.clone_from(title);
        }
    }
    if now.context != before.context {
        spec.context = read.context.clone();
    }
    if now.reads != before.reads {
        spec.reads = read.reads.clone();
    }
    if now.priority != before.priority {
        spec.priority = read.priority;
    }
    spec
}
