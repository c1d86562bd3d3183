//! Writing a mission back out as a plan.

use super::file::{BudgetEntry, PlanFile, RubricEntry, Run, TaskEntry};
use crate::base::is_default;
use crate::board::plans::{TaskSpec, Work, Workspace};
use crate::board::shelf::Archive;
use crate::board::task::Origin;
use crate::board::{Board, MissionIx, TaskIx};
use crate::document::{At, Written};
use std::num::NonZeroU32;

fn unless_default<T: Default + PartialEq>(value: T) -> Option<T> {
    (!is_default(&value)).then_some(value)
}

fn stated<T: Default + PartialEq>(value: T, default: &T) -> Option<T> {
    (!is_default(&value) || *default != value).then_some(value)
}

fn unplaced(items: Vec<String>) -> Vec<At<String>> {
    items.into_iter().map(At::unplaced).collect()
}

/// The mission's graph as a plain plan. A coordinator that has planned nothing is written as itself.
pub fn graph(board: &Archive, mission: MissionIx) -> PlanFile {
    let is_work = |ix: &TaskIx| {
        !matches!(board[*ix].origin, Origin::Coordinator | Origin::Judge { .. } | Origin::Measure { .. })
            && (!board[*ix].has_left_plan() || !board.children(*ix).is_empty())
    };
    let tasks: Vec<TaskIx> = board.members(mission).iter().copied().filter(is_work).collect();
    if tasks.is_empty() { submitted(board, mission) } else { with_tasks(board, mission, &tasks) }
}

/// What people gave the mission, without the tasks that it added itself.
pub fn submitted(board: &Archive, mission: MissionIx) -> PlanFile {
    let Some(coordination) = board[mission].spec.coordination.clone() else {
        let is_given = |ix: &TaskIx| matches!(board[*ix].origin, Origin::Plan | Origin::Added);
        return with_tasks(
            board,
            mission,
            &board.members(mission).iter().copied().filter(is_given).collect::<Vec<_>>(),
        );
    };
    let rubric = coordination.rubric.map(|rubric| RubricEntry {
        timeout: rubric.measure.as_ref().map(|measure| At::unplaced(Written(measure.timeout))),
        measure: rubric.measure.map(|measure| At::unplaced(measure.command)),
        protect: unless_default(rubric.protect).map(unplaced),
        require: unless_default(rubric.require).map(|rules| rules.into_iter().map(Written).collect()),
        text: rubric.judged.as_ref().map(|judged| judged.text.clone()),
        judge: rubric.judged.map(|judged| At::unplaced(judged.judge)),
    });
    PlanFile {
        coordinator: Some(At::unplaced(coordination.coordinator)),
        rubric: rubric.map(At::unplaced),
        max_iterations: NonZeroU32::new(coordination.max_iterations).map(At::unplaced),
        approve_plan: Some(At::unplaced(coordination.approve_plan)),
        tasks: None,
        ..with_tasks(board, mission, &[])
    }
}

/// `tasks` must be in creation order.
fn with_tasks(board: &Archive, mission: MissionIx, tasks: &[TaskIx]) -> PlanFile {
    let entries =
        tasks.iter().map(|&ix| At::unplaced(task_entry(board, ix, |parent| tasks.binary_search(&parent).is_ok())));
    PlanFile {
        name: Some(At::unplaced(board[mission].name.clone())),
        goal: board[mission].spec.goal.clone(),
        budget: BudgetEntry::of(board[mission].spec.budget),
        tasks: Some(entries.collect()),
        ..PlanFile::default()
    }
}

fn task_entry(board: &Board, ix: TaskIx, keeps_parent: impl Fn(TaskIx) -> bool) -> TaskEntry {
    let task = &board[ix];
    let parents = task.parents.iter().filter(|&&parent| keeps_parent(parent));
    entry_of(
        &task.id,
        &TaskSpec { hold: task.is_held(), ..TaskSpec::clone(&task.spec) },
        parents.map(|&parent| board[parent].id.clone()).collect(),
        &board.setup.rules.defaults.for_task(board.setup.rules.changes_files(&task.spec)).spec,
    )
}

pub(super) fn stated_workspace(spec: &TaskSpec) -> Option<Workspace> {
    Some(spec.workspace).filter(|workspace| matches!(workspace, Workspace::Shared | Workspace::Worktree))
}

/// A field that is empty is left out, unless `defaults` would then fill it.
pub fn entry_of(id: &str, spec: &TaskSpec, parents: Vec<String>, defaults: &TaskSpec) -> TaskEntry {
    let (workspace, is_in_worktree) = (stated_workspace(spec), spec.in_worktree());
    let spec = spec.clone();
    let mut run = None;
    let mut agent = None;
    let mut ask = None;
    match spec.work {
        Work::Shell(script) => run = Some(Run::Shell(script)),
        Work::Argv(argv) => run = Some(Run::Argv(argv)),
        Work::Agent(name) => agent = Some(name),
        Work::Ask(question) => ask = Some(question),
        Work::Manual => ask = spec.goal.clone(),
    }
    let defaults = if ask.is_some() { &TaskSpec::default() } else { defaults };
    let would_be_moved = defaults.in_worktree() && !is_in_worktree;
    let workspace = workspace.filter(|_| ask.is_none()).or(would_be_moved.then_some(Workspace::Shared));
    TaskEntry {
        id: Some(At::unplaced(id.to_owned())),
        title: spec.title,
        goal: spec.goal,
        context: spec.context,
        input: spec.input,
        run: run.map(At::unplaced),
        agent: agent.map(At::unplaced),
        ask: ask.map(At::unplaced),
        assume: spec.assume.map(At::unplaced),
        parents: unless_default(parents).map(unplaced),
        priority: stated(spec.priority, &defaults.priority),
        estimate: spec.estimate.map(Written),
        cwd: spec.cwd,
        env: unless_default(spec.env).map(At::unplaced),
        timeout: spec.timeout.map(Written).map(At::unplaced),
        max_attempts: spec.max_attempts.and_then(NonZeroU32::new),
        backoff: spec.backoff.map(Written),
        artifacts: stated(spec.artifacts, &defaults.artifacts).map(unplaced),
        schema: spec.schema.map(At::unplaced),
        verify: stated(spec.verify, &defaults.verify).map(unplaced),
        checks: stated(spec.checks, &defaults.checks).map(unplaced),
        review: stated(spec.review, &defaults.review),
        expects: spec.expects,
        reads: stated(spec.reads, &defaults.reads).map(unplaced),
        edits: stated(spec.edits, &defaults.edits).map(unplaced),
        out_of_scope: stated(spec.out_of_scope, &defaults.out_of_scope).map(unplaced),
        resources: stated(spec.resources, &defaults.resources),
        workspace,
        merge: stated(spec.merge, &defaults.merge),
        budget: BudgetEntry::of(spec.budget),
        can_spawn: stated(spec.can_spawn, &defaults.can_spawn),
        linger: spec.linger.map(Written),
        grace: spec.grace.map(Written),
        launcher: spec.launcher.map(At::unplaced),
        literal: stated(spec.literal, &defaults.literal),
        hold: stated(spec.hold, &defaults.hold),
        sandbox: stated(spec.unconfined, &defaults.unconfined).map(|unconfined| !unconfined),
    }
}
