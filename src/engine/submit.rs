//! Submitting a plan: as a new mission, or over the one that it started before.

use super::Engine;
use super::command::{Reply, SubmitMode};
use super::edit::Aftermath;
use crate::base::error::{Error, Result};
use crate::base::limits;
use crate::base::text::{counted, listed};
use crate::board::block::BlockKind;
use crate::board::causes::CancelCause;
use crate::board::event::{MissionEvent, TaskEvent};
use crate::board::graph::{cycle_text, stages};
use crate::board::mission::{COORDINATOR, Pause};
use crate::board::spec::{MissionSpec, Plan, PlannedTask, TaskSpec, Work};
use crate::board::task::{Definition, Origin};
use crate::board::{MissionIx, State, Status, Task, TaskIx};
use std::collections::BTreeSet;

/// What submitting a plan did.
#[derive(Default)]
struct Tally {
    added: usize,
    changed: usize,
    retried: usize,
    dropped: usize,
    /// Tasks whose definition changed too late to matter.
    kept: Vec<TaskIx>,
    /// Tasks in review whose work was done under the old definition.
    outdated: Vec<TaskIx>,
    /// Spawners that have handed out work under the old definition.
    spawned_before: Vec<TaskIx>,
    /// Tasks that have left the plan, and are running or wait for a person.
    left_open: Vec<TaskIx>,
    /// Tasks that the plan now holds, and that had begun.
    not_held: Vec<TaskIx>,
}

impl Engine {
    pub(super) fn submit(&mut self, mut plan: Plan, mode: SubmitMode) -> Result<Reply> {
        self.check_plan(&plan)?;
        if let Some(coordinator) = coordinator_task(&plan.spec) {
            plan.tasks.push(coordinator);
        }
        let board = &self.board;
        let newest = board.latest_mission_of(&plan.name);
        let earlier = if mode == SubmitMode::Fresh { None } else { newest };
        if let Some(ix) = earlier {
            if board[ix].spec.coordination.is_some() != plan.spec.coordination.is_some() {
                return Err(Error::refused(format!("mission {} cannot gain or lose a coordinator", board[ix].name))
                    .hint("start a new mission with --fresh"));
            }
            // Running the same plan again does not undo what a person has amended.
            if board[ix].as_planned.is_some() && board[ix].as_planned == plan.spec.coordination {
                plan.spec.coordination = board[ix].spec.coordination.clone();
            }
            if self.check_open(ix).is_err() {
                let standard = |spec: &MissionSpec| {
                    (spec.goal.clone(), spec.coordination.as_ref().and_then(|coordination| coordination.rubric.clone()))
                };
                if standard(&board[ix].spec) != standard(&plan.spec) {
                    return Err(Error::refused(format!("mission {} has ended, and this plan's goal or rubric differs from the one that it was judged by", board[ix].name))
.hint("`dagboard mission amend` judges its work again, and --fresh starts a new mission"));
                }
                return Ok(self.describe(ix, false, Tally::default()));
            }
        }
        let places = self.places(earlier, &plan);
        earlier.map_or(Ok(()), |ix| self.check_merge(ix, &plan, &places))?;

        let mission = match earlier {
            Some(ix) => ix,
            None => self.create_mission(self.free_mission_name(&plan.name), plan.name.clone(), plan.spec.clone()),
        };
        if self.board[mission].spec != plan.spec {
            self.mission_event(mission, MissionEvent::Redefined(plan.spec.clone()));
        }
        if mode == SubmitMode::Run && self.board[mission].pause == Some(Pause::Interrupted) {
            self.mission_event(mission, MissionEvent::Resumed);
        }
        let mut tally = self.merge(mission, &plan, &places);
        if earlier.is_some() {
            self.drop_leavers(mission, &places, &mut tally);
            tally.retried += self.retry_spawned(mission);
        }
        if tally.added + tally.retried > 0 {
            self.reopen(mission);
        }
        let mut reply = self.describe(mission, earlier.is_none(), tally);
        reply.warnings.extend(plan.unseen_work());
        Ok(reply)
    }

    /// The plan reader says all this better; this guards the board against any other client.
    pub(super) fn check_plan(&self, plan: &Plan) -> Result<()> {
        let rules = &self.board.setup.rules;
        let mut ids = BTreeSet::new();
        for id in plan.tasks.iter().map(|task| &task.id) {
            if let Some(fault) = limits::id_fault(id).or((!ids.insert(id)).then_some("it is used twice")) {
                return Err(Error::bad_input(format!("`{id}` cannot be an id: {fault}")));
            }
        }
        if let Some(fault) = limits::id_fault(&plan.name) {
            return Err(Error::bad_input(format!("`{}` cannot name a mission: {fault}", plan.name))
                .hint("give it another name"));
        }
        if let Some(coordination) = &plan.spec.coordination {
            rules.check_agent(&coordination.coordinator)?;
            let judged = coordination.rubric.as_ref().and_then(|rubric| rubric.judged.as_ref());
            judged.map_or(Ok(()), |judged| rules.check_agent(&judged.judge))?;
        }
        plan.tasks.iter().try_for_each(|task| rules.check_names(&task.spec))?;
        let parents: Vec<&[usize]> = plan.tasks.iter().map(|task| &task.parents[..]).collect();
        let is_sound = |parents: &&[usize]| {
            parents.iter().all(|&parent| parent < plan.tasks.len())
                && BTreeSet::from_iter(*parents).len() == parents.len()
        };
        let is_mixed = plan.spec.coordination.is_some() && !plan.tasks.is_empty();
        if is_mixed || !parents.iter().all(is_sound) || stages(&parents).is_err() {
            return Err(Error::bad_input("the plan's graph is not sound").hint("`dagboard check` shows where"));
        }
        check_size(plan.tasks.len())
    }

    /// Where each task of the plan is, or will be, on the board.
    fn places(&self, mission: Option<MissionIx>, plan: &Plan) -> Vec<TaskIx> {
        let mut fresh = (self.board.task_count()..).map(TaskIx::at);
        let existing = |task: &PlannedTask| self.board.member(mission?, &task.id);
        plan.tasks.iter().filter_map(|task| existing(task).or_else(|| fresh.next())).collect()
    }

    /// Tasks that keep their old parents can close a cycle with those that take new ones.
    fn check_merge(&self, mission: MissionIx, plan: &Plan, places: &[TaskIx]) -> Result<()> {
        let board = &self.board;
        let added: Vec<&PlannedTask> =
            plan.tasks.iter().zip(places).filter(|(_, ix)| board.get(**ix).is_none()).map(|(t, _)| t).collect();
        check_size(board.members(mission).len() + added.len())?;
        let mut waits = vec![Vec::new(); board.task_count() + added.len()];
        for &ix in board.members(mission) {
            waits[ix.get()] = board[ix].parents.iter().chain(board.spawned(ix)).map(|other| other.get()).collect();
        }
        for (task, &ix) in
            plan.tasks.iter().zip(places).filter(|(_, ix)| board.get(**ix).is_none_or(takes_new_definition))
        {
            let spawned = board.get(ix).map_or(&[][..], |_| board.spawned(ix));
            waits[ix.get()] =
                self.parents_for(ix, task, places).iter().chain(spawned).map(|other| other.get()).collect();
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

    fn parents_for(&self, ix: TaskIx, task: &PlannedTask, places: &[TaskIx]) -> Vec<TaskIx> {
        self.with_reconciliations(ix, task.parents.iter().map(|&parent| places[parent]).collect())
    }

    /// `parents`, and any reconciliation that the board has put before the task.
    pub(super) fn with_reconciliations(&self, ix: TaskIx, mut parents: Vec<TaskIx>) -> Vec<TaskIx> {
        let known = self.board.get(ix).into_iter().flat_map(|task| &task.parents).copied();
        let reconciliations = known.filter(|&parent| self.board.get(parent).is_some_and(Task::is_reconciliation));
        parents.extend(reconciliations.filter(|extra| !parents.contains(extra)).collect::<Vec<_>>());
        if self.board.get(ix).is_none() {
            parents.extend(self.board.reconciling(&parents).collect::<Vec<_>>());
        }
        parents
    }

    fn merge(&mut self, mission: MissionIx, plan: &Plan, places: &[TaskIx]) -> Tally {
        let mut tally = Tally::default();
        let mut to_enqueue = Vec::new();
        let first_new = TaskIx::at(self.board.task_count());
        for (task, &ix) in plan.tasks.iter().zip(places) {
            let definition = self.define(&plan.name, &task.id, task.spec.clone(), self.parents_for(ix, task, places));
            if ix >= first_new {
                let origin = if plan.spec.coordination.is_some() { Origin::Coordinator } else { Origin::Plan };
                self.create(mission, task.id.clone(), origin, definition);
                tally.added += 1;
                to_enqueue.push(ix);
            } else if self.update(ix, definition, &mut tally) {
                to_enqueue.push(ix);
            }
        }
        for ix in to_enqueue {
            if ix < first_new || self.board[ix].is_todo() {
                self.enqueue(ix);
            }
        }
        tally
    }

    /// Gives an existing task its new definition. Returns whether it must queue afresh.
    fn update(&mut self, ix: TaskIx, definition: Definition, tally: &mut Tally) -> bool {
        let task = &self.board[ix];
        let same_parents = BTreeSet::from_iter(&task.parents) == BTreeSet::from_iter(&definition.parents);
        let differs = task.spec != definition.spec || !same_parents;
        if !takes_new_definition(task) {
            let differs_in_hold_alone =
                same_parents && *task.spec == TaskSpec { hold: task.spec.hold, ..TaskSpec::clone(&definition.spec) };
            if differs && !differs_in_hold_alone {
                tally.kept.push(ix);
            }
            return false;
        }
        let new_hold = Some(definition.spec.hold).filter(|hold| differs && *hold != task.spec.hold);
        let aftermath = if differs { self.redefine(ix, definition) } else { Aftermath::GoesOn };
        let task = &self.board[ix];
        let is_back = task.has_left_plan();
        let runs_again = is_back || task.is_stuck();
        let hold = if is_back { Some(task.spec.hold) } else { new_hold };
        let can_be_held = runs_again || task.can_be_held();
        if is_back {
            tally.added += 1;
        } else {
            tally.changed += usize::from(differs);
            tally.retried += usize::from(runs_again);
            tally.spawned_before.extend((differs && !self.board.spawned(ix).is_empty()).then_some(ix));
            tally.outdated.extend((aftermath == Aftermath::Outdated).then_some(ix));
        }
        let starts_afresh = runs_again || aftermath == Aftermath::StartsAfresh;
        if starts_afresh && !is_back {
            self.discard_product(ix);
        }
        if runs_again {
            self.task_event(ix, TaskEvent::Retried(None));
        }
        match hold {
            Some(true) if !can_be_held => tally.not_held.push(ix),
            Some(hold) => self.set_held(ix, hold),
            None => {}
        }
        starts_afresh
    }

    fn drop_leavers(&mut self, mission: MissionIx, places: &[TaskIx], tally: &mut Tally) {
        let board = &self.board;
        let planned = BTreeSet::from_iter(places);
        let has_left = |ix: &TaskIx| {
            board[*ix].origin == Origin::Plan && !planned.contains(ix) && !board[*ix].status().is_finished()
        };
        let holds_nothing = |ix: &TaskIx| {
            let task = &board[*ix];
            task.attempts.is_empty()
                || task.block_kind() == Some(BlockKind::Launch)
                || matches!(task.state, State::Todo { .. } | State::Ready { .. })
        };
        let (dropped, open): (Vec<TaskIx>, Vec<TaskIx>) =
            board.members(mission).iter().copied().filter(has_left).partition(holds_nothing);
        self.cancel_each(&dropped, CancelCause::LeftPlan);
        (tally.dropped, tally.left_open) = (dropped.len(), open);
    }

    /// Under a coordinator, what failed is the coordinator's to deal with.
    fn retry_spawned(&mut self, mission: MissionIx) -> usize {
        let board = &self.board;
        if board[mission].spec.coordination.is_some() {
            return 0;
        }
        let is_wanted = |ix: &TaskIx| board[*ix].spawner().is_some() && board[*ix].is_stuck();
        let stuck: Vec<TaskIx> = board.members(mission).iter().copied().filter(is_wanted).collect();
        for &ix in &stuck {
            self.run_again(ix, None);
        }
        stuck.len()
    }

    pub(super) fn free_mission_name(&self, plan: &str) -> String {
        let mut names = std::iter::once(plan.to_owned()).chain((2..).map(|n| format!("{plan}-{n}")));
        names.find(|name| self.board.mission_named(name).is_none()).unwrap_or_default()
    }

    pub(super) fn outdated_warning(&self, tasks: &[TaskIx]) -> String {
        let ids = listed(tasks.iter().map(|&ix| &self.board[ix].id), 10);
        format!("the work in review was done under the old definition of {ids}; `unblock` runs it again")
    }

    fn describe(&self, mission: MissionIx, is_new: bool, tally: Tally) -> Reply {
        let board = &self.board;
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
        let warning = (!tally.kept.is_empty())
            .then(|| format!("the definition changed, but the old one stays for {kept}; {again}"));
        let outdated = (!tally.outdated.is_empty()).then(|| self.outdated_warning(&tally.outdated));
        let of = |tasks: &[TaskIx], words: &dyn Fn(String) -> String| {
            (!tasks.is_empty()).then(|| words(listed(tasks.iter().map(|&ix| &board[ix].id), 10)))
        };
        let spawned =
            of(&tally.spawned_before, &|ids| format!("what {ids} spawned under the old definition stays; {again}"));
        let left =
            of(&tally.left_open, &|ids| format!("the plan no longer has {ids}, which had begun; `cancel` ends that"));
        let not_held = of(&tally.not_held, &|ids| format!("it is too late to hold {ids}"));
        Reply {
            mission: Some(mission),
            warnings: [warning, outdated, spawned, left, not_held].into_iter().flatten().collect(),
            ..Reply::saying(message)
        }
    }
}

/// `2 added, 1 changed`, without the counts that are zero.
pub(super) fn change_list(counts: &[(usize, &str)]) -> String {
    let changes: Vec<String> = counts.iter().filter(|(n, _)| *n > 0).map(|(n, verb)| format!("{n} {verb}")).collect();
    changes.join(", ")
}

fn takes_new_definition(task: &Task) -> bool {
    !matches!(task.status(), Status::Running | Status::Done | Status::Cancelled) || task.has_left_plan()
}

pub(super) fn check_size(tasks: usize) -> Result<()> {
    if tasks <= limits::MISSION_TASKS {
        return Ok(());
    }
    Err(Error::bad_input("the mission would be over the limit of 200,000 tasks").hint("split it into several missions"))
}

fn coordinator_task(spec: &MissionSpec) -> Option<PlannedTask> {
    let work = Work::Agent(spec.coordination.as_ref()?.coordinator.clone());
    let spec = TaskSpec { goal: spec.goal.clone(), can_spawn: true, literal: true, ..TaskSpec::new(work) };
    Some(PlannedTask { id: COORDINATOR.to_owned(), spec: spec.into(), parents: Vec::new(), imported: None })
}
