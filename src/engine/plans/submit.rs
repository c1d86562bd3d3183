//! Submitting a plan: as a new mission, or over the one that it started before.

use super::backlog::{Reading, import};
use super::revisions::{Revised, asks_for_other_work, keep_for_later, revise, settled_workspace};
use super::{change_list, check_plan, check_size, free_mission_name};
use crate::base::error::{Error, Result};
use crate::base::text::{counted, listed, shell_word};
use crate::board::event::{MissionEvent, TaskEvent};
use crate::board::graph::{cycle_text, stages};
use crate::board::mission::{Budget, COORDINATOR, Pause};
use crate::board::plans::{MissionSpec, Plan, PlannedTask, TaskSpec, Work, Workspace};
use crate::board::shelf::Refusal;
use crate::board::task::{BlockKind, CancelCause, Definition, Origin, Revision};
use crate::board::{Board, Mission, MissionIx, State, Status, Task, TaskIx};
use crate::engine::Lookup;
use crate::engine::cards::edit::{Redefined, redefine};
use crate::engine::cards::hold::set_held;
use crate::engine::refusals::check_open;
use crate::engine::reply::Reply;
use crate::engine::stopping::cancel_each;
use crate::engine::transaction::{CommandRule, Giver, Transaction};
use serde::{Deserialize, Serialize};
use std::collections::{BTreeMap, BTreeSet};

/// What submitting a plan did.
#[derive(Default)]
struct Tally {
    added: usize,
    changed: usize,
    retried: usize,
    dropped: usize,
    /// Tasks whose definition changed too late to matter.
    kept: Vec<TaskIx>,
    /// Spawners that have handed out work under the old definition.
    spawned_before: Vec<TaskIx>,
    /// Tasks that have left the plan, and are running or wait for a person.
    left_open: Vec<TaskIx>,
    /// Tasks that the plan now holds, and that had begun.
    not_held: Vec<TaskIx>,
    /// Each as `review of api`.
    replaced_edits: Vec<String>,
    /// Tasks that the plan would take out of the worktree that has their work.
    stay_in_worktree: Vec<TaskIx>,
    adds_worktree: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Submit {
    pub plan: Plan,
    pub mode: SubmitMode,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum SubmitMode {
    /// Continue the newest mission of that name, if there is one.
    Continue,
    /// The same, and lift a hold left by Ctrl-C.
    Run,
    Fresh,
    /// The plan is a backlog, and its tasks are that backlog's items.
    Backlog(Box<Reading>),
}

impl CommandRule for Submit {
    const GIVEN_BY: Giver = Giver::Person("submit a plan to this board");

    fn run(self, tx: &mut Transaction) -> Result<Reply, Refusal> {
        let Submit { mut plan, mode } = self;
        if let SubmitMode::Backlog(reading) = mode {
            return import(tx, plan, *reading);
        }
        check_plan(&tx.board, &plan)?;
        if let Some(coordinator) = coordinator_task(&plan.spec) {
            plan.tasks.push(coordinator);
        }
        let board = &tx.board;
        let earlier = if mode == SubmitMode::Fresh { None } else { board.latest_mission_of(&plan.name)? };
        if let Some(ix) = earlier {
            if board[ix].spec.coordination.is_some() != plan.spec.coordination.is_some() {
                return Err(Error::refused(format!("mission {} cannot gain or lose a coordinator", board[ix].name))
                    .hint("start a new mission with --fresh")
                    .into());
            }
            let has_rubric = plan.spec.coordination.as_ref().is_some_and(|coordination| coordination.rubric.is_some());
            if board[ix].rubric().is_some() && !has_rubric && board[ix].end.is_none() {
                return Err(Error::refused(format!("mission {} has a rubric, which this would drop", board[ix].name))
                    .hint("give the rubric again, or start a new mission with --fresh")
                    .into());
            }
            // Running the same plan again does not undo what a person has amended.
            if board[ix].as_planned.is_some() && board[ix].as_planned == plan.spec.coordination {
                plan.spec.coordination = board[ix].spec.coordination.clone();
            }
            if check_open(&tx.board, ix).is_err() {
                let standard = |spec: &MissionSpec| {
                    (spec.goal.clone(), spec.coordination.as_ref().and_then(|coordination| coordination.rubric.clone()))
                };
                if standard(&board[ix].spec) != standard(&plan.spec) {
                    return Err(Error::refused(format!("mission {} has ended, and this plan's goal or rubric differs from the one that it was judged by", board[ix].name))
    .hint("`dagboard mission amend` judges its work again, and --fresh starts a new mission").into());
                }
                return Ok(describe(&tx.board, ix, false, Tally::default()));
            }
        }
        let members = earlier.map_or(Ok(&[][..]), |ix| board.members(ix))?;
        let places = places(board, members, &plan);
        plan.place(&board.setup.rules, |at| settled_workspace(board.get(places[at])?));
        earlier.map_or(Ok(()), |_| check_merge(board, members, &plan, &places))?;
        let budget_warning = earlier.and_then(|ix| keep_budget(&board[ix], &mut plan.spec.budget));

        let mission = match earlier {
            Some(ix) => ix,
            None => tx.create_mission(free_mission_name(&tx.board, &plan.name), plan.name.clone(), plan.spec.clone()),
        };
        if tx.board[mission].spec != plan.spec {
            tx.mission_event(mission, MissionEvent::Redefined(plan.spec.clone()));
        }
        if mode == SubmitMode::Run && tx.board[mission].pause == Some(Pause::Interrupted) {
            tx.mission_event(mission, MissionEvent::Resumed);
        }
        let mut tally = merge(tx, mission, &plan, &places)?;
        if earlier.is_some() {
            drop_leavers(tx, mission, &places, &mut tally);
            tally.retried += retry_spawned(tx, mission);
        }
        if tally.added + tally.retried > 0 {
            tx.reopen(mission);
        }
        let mut reply = describe(&tx.board, mission, earlier.is_none(), tally);
        reply.warnings.extend(plan.unseen_work(&tx.board.setup.rules).into_iter().chain(budget_warning));
        Ok(reply)
    }
}

/// A limit that `budget` leaves out stays as it was. Returns a warning if any does.
fn keep_budget(mission: &Mission, budget: &mut Budget) -> Option<String> {
    let given = std::mem::replace(budget, budget.or(mission.spec.budget));
    (given != *budget).then(|| {
        format!(
            "{} keeps its budget; `dagboard mission budget {} --clear` drops that",
            mission.name,
            shell_word(&mission.name)
        )
    })
}

/// Where each task of the plan is, or will be, on the board.
fn places(board: &Board, members: &[TaskIx], plan: &Plan) -> Vec<TaskIx> {
    let mut fresh = (board.task_count()..).map(TaskIx::at);
    let known: BTreeMap<&str, TaskIx> = members.iter().map(|&ix| (board[ix].id.as_str(), ix)).collect();
    let existing = |task: &PlannedTask| known.get(task.id.as_str()).copied();
    plan.tasks.iter().filter_map(|task| existing(task).or_else(|| fresh.next())).collect()
}

/// Tasks that keep their old parents can close a cycle with those that take new ones.
fn check_merge(board: &Board, members: &[TaskIx], plan: &Plan, places: &[TaskIx]) -> Result<()> {
    let added: Vec<&PlannedTask> =
        plan.tasks.iter().zip(places).filter(|(_, ix)| board.get(**ix).is_none()).map(|(t, _)| t).collect();
    check_size(members.len() + added.len())?;
    let mut waits = vec![Vec::new(); board.task_count() + added.len()];
    for &ix in members {
        waits[ix.get()] = board[ix].parents.iter().chain(board.spawned(ix)).map(|other| other.get()).collect();
    }
    for (task, &ix) in plan.tasks.iter().zip(places).filter(|(_, ix)| board.get(**ix).is_none_or(takes_new_definition))
    {
        let spawned = board.get(ix).map_or(&[][..], |_| board.spawned(ix));
        let parents = revise(board, ix, &revision(task, places)).parents;
        waits[ix.get()] = parents.iter().chain(spawned).map(|other| other.get()).collect();
    }
    stages(&waits).map(drop).map_err(|cycle| {
        let name = |at: usize| {
            board.get(TaskIx::at(at)).map_or_else(|| &added[at - board.task_count()].id, |t| &t.id).as_str()
        };
        Error::bad_input(format!(
            "with the tasks that keep their old parents, this plan has a cycle: {}",
            cycle_text(&cycle, name)
        ))
        .hint("start a new mission with --fresh")
    })
}

fn revision(task: &PlannedTask, places: &[TaskIx]) -> Revision {
    let written = task.written.clone().unwrap_or_else(|| task.spec.clone());
    Revision { spec: task.spec.clone(), written, parents: task.parents.iter().map(|&parent| places[parent]).collect() }
}

fn merge(tx: &mut Transaction, mission: MissionIx, plan: &Plan, places: &[TaskIx]) -> Lookup<Tally> {
    let mut tally = Tally::default();
    let mut to_enqueue = Vec::new();
    let first_new = TaskIx::at(tx.board.task_count());
    for (task, &ix) in plan.tasks.iter().zip(places) {
        let read = revision(task, places);
        if tx.board.get(ix).is_some_and(|known| !takes_new_definition(known)) {
            let is_outdated = asks_for_other_work(&tx.board, ix, &read);
            tally.kept.extend(is_outdated.then_some(ix));
            keep_for_later(tx, ix, is_outdated.then_some(read));
            continue;
        }
        let is_in_review = tx.board.get(ix).and_then(Task::block_kind).is_some_and(BlockKind::is_approvable);
        let is_outdated = is_in_review && asks_for_other_work(&tx.board, ix, &read);
        let Revised { spec, parents, planned, replaced } = revise(&tx.board, ix, &read);
        tally.replaced_edits.extend(replaced.iter().map(|field| format!("`{field}` of {}", task.id)));
        let is_moved = spec.in_worktree() && read.written.workspace == Workspace::Shared;
        tally
            .stay_in_worktree
            .extend((is_moved && tx.board.get(ix).is_some_and(|it| it.checkout.is_some())).then_some(ix));
        let definition = Definition { planned, ..tx.define(&plan.name, &task.id, spec, parents)? };
        if ix >= first_new {
            tally.adds_worktree |= definition.spec.in_worktree();
            let origin = if plan.spec.coordination.is_some() { Origin::Coordinator } else { Origin::Plan };
            tx.create(mission, task.id.clone(), origin, definition);
            tally.added += 1;
            to_enqueue.push(ix);
        } else if update(tx, ix, definition, is_outdated, &mut tally) {
            to_enqueue.push(ix);
        }
    }
    for ix in to_enqueue {
        if ix < first_new || tx.board[ix].is_todo() {
            tx.enqueue(ix);
        }
    }
    Ok(tally)
}

/// Gives an existing task its new definition. Returns whether it must queue afresh, as work in review must if it
/// `is_outdated`.
fn update(tx: &mut Transaction, ix: TaskIx, definition: Definition, is_outdated: bool, tally: &mut Tally) -> bool {
    let task = &tx.board[ix];
    let same_parents = BTreeSet::from_iter(&task.parents) == BTreeSet::from_iter(&definition.parents);
    let differs = !same_parents || !definition.spec.differences(&task.spec).is_empty();
    let new_hold = Some(definition.spec.hold).filter(|hold| differs && *hold != task.spec.hold);
    let redefined = match differs {
        true => redefine(tx, ix, definition),
        false if task.planned == definition.planned => Redefined::GoesOn,
        false => {
            tx.task_event(ix, TaskEvent::Redefined(Definition { planned: definition.planned, ..task.definition() }));
            Redefined::GoesOn
        }
    };
    let task = &tx.board[ix];
    let is_back = task.has_left_plan();
    let runs_again = is_back || task.is_stuck();
    let hold = if is_back { Some(task.spec.hold) } else { new_hold };
    let can_be_held = runs_again || task.can_be_held();
    if is_back {
        tally.added += 1;
    } else {
        tally.changed += usize::from(differs);
        tally.retried += usize::from(runs_again);
        tally.spawned_before.extend((differs && !tx.board.spawned(ix).is_empty()).then_some(ix));
    }
    let starts_afresh = runs_again || is_outdated || redefined == Redefined::StartsAfresh;
    if starts_afresh && !is_back {
        tx.discard_product(ix);
    }
    if runs_again {
        tx.task_event(ix, TaskEvent::Retried(None));
    }
    match hold {
        Some(true) if !can_be_held => tally.not_held.push(ix),
        Some(hold) => set_held(tx, ix, hold),
        None => {}
    }
    starts_afresh
}

fn drop_leavers(tx: &mut Transaction, mission: MissionIx, places: &[TaskIx], tally: &mut Tally) {
    let board = &tx.board;
    let planned = BTreeSet::from_iter(places);
    let has_left = |ix: &TaskIx| board[*ix].origin == Origin::Plan && !planned.contains(ix);
    let holds_nothing = |ix: &TaskIx| {
        let task = &board[*ix];
        task.attempts.is_empty()
            || task.block_kind() == Some(BlockKind::Launch)
            || matches!(task.state, State::Todo { .. } | State::Ready { .. })
    };
    let (dropped, open): (Vec<TaskIx>, Vec<TaskIx>) =
        board.open_members(mission).filter(has_left).partition(holds_nothing);
    cancel_each(tx, &dropped, CancelCause::LeftPlan);
    (tally.dropped, tally.left_open) = (dropped.len(), open);
}

/// Under a coordinator, what failed is the coordinator's to deal with.
fn retry_spawned(tx: &mut Transaction, mission: MissionIx) -> usize {
    let board = &tx.board;
    if board[mission].spec.coordination.is_some() {
        return 0;
    }
    let is_wanted = |ix: &TaskIx| board[*ix].spawner().is_some() && board[*ix].is_stuck();
    let stuck: Vec<TaskIx> = board.open_members(mission).filter(is_wanted).collect();
    for &ix in &stuck {
        tx.run_again(ix, None);
    }
    stuck.len()
}

fn describe(board: &Board, mission: MissionIx, is_new: bool, tally: Tally) -> Reply {
    let name = &board[mission].name;
    let changes = change_list(&[
        (tally.added, "added"),
        (tally.changed, "changed"),
        (tally.retried, "retried"),
        (tally.dropped, "cancelled"),
    ]);
    let again = "`--fresh` runs it again as a new mission";
    let message = match &board[mission].end {
        _ if is_new => format!("mission {name}: {}", counted(tally.added, "task")),
        _ if !changes.is_empty() => format!("continuing mission {name}: {changes}"),
        Some(_) if !tally.kept.is_empty() => {
            format!("mission {name} ended under an earlier plan, and this one has not been run; {again}")
        }
        Some(end) if board.count(mission, Status::Cancelled) > 0 || board[mission].spec.coordination.is_some() => {
            format!("mission {name} has already ended ({}); {again}", end.status.name())
        }
        Some(_) => format!("all of mission {name} is already done; {again}"),
        None => format!("continuing mission {name}"),
    };
    let kept = listed(tally.kept.iter().map(|&ix| format!("{} ({})", board[ix].id, board[ix].status())), 10);
    let warning = tally
        .kept
        .first()
        .map(|&first| format!("the plan changed too late for {kept}; {}, and {again}", redo_advice(board, first)));
    let replaced = (!tally.replaced_edits.is_empty())
        .then(|| format!("the plan's change replaces your edit to {}", listed(&tally.replaced_edits, 10)));
    let of = |tasks: &[TaskIx], words: &dyn Fn(String) -> String| {
        (!tasks.is_empty()).then(|| words(listed(tasks.iter().map(|&ix| &board[ix].id), 10)))
    };
    let spawned =
        of(&tally.spawned_before, &|ids| format!("what {ids} spawned under the old definition stays; {again}"));
    let left =
        of(&tally.left_open, &|ids| format!("the plan no longer has {ids}, which had begun; `cancel` ends that"));
    let not_held = of(&tally.not_held, &|ids| format!("it is too late to hold {ids}"));
    let unmoved = of(&tally.stay_in_worktree, &|ids| format!("the work of {ids} is in a worktree, and stays there"));
    Reply {
        mission: Some(mission),
        adds_worktree: tally.adds_worktree,
        outdated: tally.kept,
        warnings: [warning, replaced, spawned, left, not_held, unmoved].into_iter().flatten().collect(),
        ..Reply::saying(message)
    }
}

fn redo_advice(board: &Board, ix: TaskIx) -> String {
    let name = board.name(ix);
    match board[ix].status() {
        Status::Cancelled => format!("`dagboard retry {}` runs it as it is now", shell_word(&name)),
        _ => format!("`dagboard redo {} --context TEXT` does it again as it is now", shell_word(&name)),
    }
}

fn takes_new_definition(task: &Task) -> bool {
    !matches!(task.status(), Status::Running | Status::Done | Status::Cancelled) || task.has_left_plan()
}

fn coordinator_task(spec: &MissionSpec) -> Option<PlannedTask> {
    let work = Work::Agent(spec.coordination.as_ref()?.coordinator.clone());
    let spec = TaskSpec { goal: spec.goal.clone(), can_spawn: true, literal: true, ..TaskSpec::new(work) };
    Some(PlannedTask {
        id: COORDINATOR.to_owned(),
        spec: spec.into(),
        parents: Vec::new(),
        imported: None,
        written: None,
    })
}
