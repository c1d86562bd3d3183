//! Adding one task, for a person or for an attempt, and what an attempt may do to whom.

use super::safeguards::{hold_to_defaults, would_write_for_caller};
use crate::base::error::{Error, Result};
use crate::base::limits;
use crate::board::event::TaskEvent;
use crate::board::graph::reach;
use crate::board::mission::MAIN;
use crate::board::plans::{MergeWhen, MissionSpec, TaskSpec, Workspace, references};
use crate::board::setup::TaskDefaults;
use crate::board::shelf::Refusal;
use crate::board::task::{CancelCause, Interruption, Origin, Stop};
use crate::board::{Board, MissionIx, Status, Task, TaskIx};
use crate::engine::again::redo::{is_left_from_before_redo, redo_spawned};
use crate::engine::plans::check_size;
use crate::engine::refusals::check_open;
use crate::engine::reply::Reply;
use crate::engine::spawning::lending::{cycle_through, leads_to};
use crate::engine::transaction::{CommandRule, Giver, Transaction};
use serde::{Deserialize, Serialize};
use std::collections::BTreeSet;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct NewTask {
    pub id: Option<String>,
    pub mission: Option<String>,
    pub parents: Vec<String>,
    pub spec: TaskSpec,
    /// The caller waits for it, and lends it its slot and locks.
    pub delegated: bool,
}

impl CommandRule for NewTask {
    const GIVEN_BY: Giver = Giver::Anyone;

    fn run(self, tx: &mut Transaction) -> Result<Reply, Refusal> {
        let mut new = self;
        let spawner = tx.caller();
        let mission_name = mission_for(tx, &new)?;
        let mission = tx.board.mission_named(&mission_name)?;
        check_new(&tx.board, &new)?;
        let mut parents = find_parents(&tx.board, &new, mission, &mission_name)?;
        let mut overruled = Vec::new();
        let works_for_itself = match spawner {
            Some(caller) if new.delegated => would_write_for_caller(&tx.board, caller, &new.spec),
            None if new.delegated => tx.board.setup.rules.changes_files(&new.spec),
            _ => true,
        };
        if let Some(spawner) = spawner {
            check_spawn(&tx.board, spawner, &new, &parents)?;
        }
        if works_for_itself {
            if spawner.is_some() || new.delegated {
                let is_under_rubric = mission.is_some_and(|ix| tx.board[ix].rubric().is_some());
                overruled = hold_to_defaults(&tx.board, &mut new.spec, new.delegated || is_under_rubric);
            }
            let leader = spawner.or(mission.and_then(|mission| tx.board.coordinator(mission)));
            place(&tx.board, leader, &mut new, &mut parents)?;
        }
        if let Some(mission) = mission {
            check_open(&tx.board, mission)?;
            if let Some(existing) = new.id.as_ref().map_or(Ok(None), |id| tx.board.member(mission, id))? {
                return add_again(tx, existing, &new.spec, &parents);
            }
            check_room(tx, mission)?;
        }

        let mission =
            mission.unwrap_or_else(|| tx.create_mission(mission_name.clone(), mission_name, MissionSpec::default()));
        tx.reopen(mission);
        let id = new.id.unwrap_or_else(|| tx.board.next_task_id(mission));
        let origin = spawner.map_or(Origin::Added, |by| Origin::Spawned {
            by,
            round: tx.board[mission].round(),
            delegated: new.delegated || tx.board[by].is_delegated(),
        });
        let can_precede = |other: &TaskIx| spawner.is_none_or(|spawner| !leads_to(&tx.board, &[*other], spawner));
        let parents = parents.iter().copied().chain(tx.board.reconciling(&parents).filter(can_precede)).collect();
        let definition = tx.define(&tx.board[mission].plan, &id, new.spec.into(), parents)?;
        let ix = tx.create(mission, id.clone(), origin, definition);
        tx.enqueue(ix);
        match spawner {
            Some(spawner) if new.delegated => tx.task_event(spawner, TaskEvent::Lent(ix)),
            // Planning more withdraws what it completed with in an earlier attempt.
            Some(spawner) => tx.discard_product(spawner),
            None => {}
        }
        tx.instruct_caller();
        let mut warnings = tx.board.unseen_work(ix);
        if !overruled.is_empty() && !new.delegated {
            warnings.push(format!("{id} keeps what the person's defaults give for {}", overruled.join(" and ")));
        }
        Ok(Reply {
            adds_worktree: tx.board[ix].spec.in_worktree(),
            added: Some((ix, id.clone())),
            mission: Some(mission),
            warnings,
            ..Reply::saying(format!("added {id}"))
        })
    }
}

/// A task sees the work that it follows: its parents', and under a `leader` that leader's and that of earlier rounds.
fn place(board: &Board, leader: Option<TaskIx>, new: &mut NewTask, parents: &mut Vec<TaskIx>) -> Result<()> {
    let rules = &board.setup.rules;
    let leader = leader.filter(|_| !new.delegated);
    let line = leader.map_or(Vec::new(), |leader| earlier_rounds(board, leader));
    let is_led_from_worktree = |leader: TaskIx| {
        board[leader].spec.in_worktree() || board[leader].is_delegated() && board.spawner_in_worktree(leader).is_some()
    };
    let follows = || !line.is_empty() || leader.is_some_and(is_led_from_worktree) || board.follows_worktree(parents);
    let workspace = new.spec.placed(rules, follows);
    if !matches!(workspace, Workspace::Worktree | Workspace::Inherited)
        && new.spec.merge != MergeWhen::Manual
        && rules.defaults.spec.merge != new.spec.merge
    {
        return Err(Error::bad_input("this task has no worktree, so there is nothing for `merge: auto` to merge")
            .hint("give it `workspace: worktree`"));
    }
    new.spec.put_in(workspace);
    if new.spec.in_worktree() && !line.is_empty() {
        let mut above = reach(parents.iter().copied(), |ix| board[ix].parents.iter().copied());
        above.extend(parents.iter());
        parents.extend(line.into_iter().filter(|end| !above.contains(end)));
    }
    Ok(())
}

/// The tasks that together build on all the worktree work of the rounds that `leader` has had judged.
fn earlier_rounds(board: &Board, leader: TaskIx) -> Vec<TaskIx> {
    let mission = board[leader].mission;
    let is_earlier = |task: &Task| task.round().is_none_or(|round| round < board[mission].round());
    let has_rounds = board[leader].origin == Origin::Coordinator && !board[mission].verdicts.is_empty();
    if has_rounds { board.line_ends(mission, is_earlier) } else { Vec::new() }
}

fn mission_for(tx: &Transaction, new: &NewTask) -> Result<String> {
    let own = tx.caller().map(|spawner| &tx.board.mission_of(spawner).name);
    match (own, &new.mission) {
        (Some(own), Some(asked)) if own != asked => {
            Err(Error::refused(format!("an attempt adds tasks only to its own mission, {own}"))
                .hint("leave out the mission"))
        }
        (Some(name), _) | (None, Some(name)) => Ok(name.clone()),
        (None, None) => Ok(MAIN.to_owned()),
    }
}

pub fn check_new(board: &Board, new: &NewTask) -> Result<()> {
    for name in new.id.iter().chain(&new.mission) {
        if let Some(fault) = limits::id_fault(name) {
            return Err(Error::bad_input(format!("`{name}` cannot be an id: {fault}")).hint("choose another"));
        }
    }
    if let Some(found) = references::in_code(&new.spec) {
        return Err(Error::bad_input(format!("{found} is in a script, where a result would run as code"))
            .hint("pass it through `env`, or as an argument after the script"));
    }
    board.setup.rules.check_names(&new.spec)
}

pub fn find_parents(
    board: &Board,
    new: &NewTask,
    mission: Option<MissionIx>,
    mission_name: &str,
) -> Result<Vec<TaskIx>, Refusal> {
    let mut parents = Vec::new();
    let mut seen = BTreeSet::new();
    for name in new.parents.iter().map(String::as_str).chain(references::referenced(&new.spec)) {
        let parent = board.find(name, mission).map_err(|refusal| match refusal {
            Refusal::Error(error) => Refusal::Error(Error {
                message: format!("unknown parent `{name}` in mission {mission_name}"),
                code: crate::base::error::Code::BadInput,
                ..error
            }),
            shelved => shelved,
        })?;
        if Some(board[parent].mission) != mission {
            let home = &board.mission_of(parent).name;
            return Err(Error::bad_input(format!("the parent `{name}` is in mission {home}, not in {mission_name}"))
                .hint(format!("add the task there, with --mission {home}"))
                .into());
        }
        parents.extend(seen.insert(parent).then_some(parent));
    }
    Ok(parents)
}

fn check_spawn(board: &Board, spawner: TaskIx, new: &NewTask, parents: &[TaskIx]) -> Result<()> {
    let spec = &new.spec;
    let task = &board[spawner];
    if board.spawners(spawner).count() >= limits::SPAWN_DEPTH {
        return Err(Error::refused(format!("spawning is limited to a depth of {}", limits::SPAWN_DEPTH))
            .hint("do the work yourself"));
    }
    if !board.can_spawn(spawner) {
        return Err(Error::refused(format!("{} may not spawn tasks", task.id))
            .hint("do the work yourself, or have its task or agent set `can_spawn: true`"));
    }
    if task.live().is_some_and(|live| matches!(live.stop, Some(Stop::Cancel(_)))) {
        return Err(Error::refused(format!("{} is being cancelled", task.id)).hint("stop now"));
    }
    if task.is_being_stopped_for(&Interruption::Redone) {
        return Err(Error::refused(format!("{} is being stopped, to be done again", task.id)).hint("stop now"));
    }
    if board.lacks_shell(spawner)
        && let Some(field) = shell_field(spec, &board.setup.rules.defaults)
    {
        return Err(Error::refused(format!("an agent without the shell tool may not set `{field}`"))
            .hint("leave it out, and describe the need in the goal"));
    }
    let defaults = &board.setup.rules.defaults.spec;
    check_stays_confined(board, spawner, new)?;
    // Only a person decides that work reaches their branch unseen.
    let is_left_to_defaults = !board.setup.rules.defaults.are_for_goals || board.setup.rules.changes_files(spec);
    if spec.merge != MergeWhen::Manual && !(defaults.merge == spec.merge && is_left_to_defaults) {
        return Err(Error::refused("only a person may have work merged unasked")
            .hint("set `merge` to manual, and leave the merge to them"));
    }
    if let Some(cycle) = cycle_through(board, spawner, Some(new.id.as_deref().unwrap_or("this task")), parents) {
        return Err(Error::bad_input(format!(
            "that is a cycle: {0} waits for what it spawns, and this would wait for {0} ({cycle})",
            task.id
        ))
        .hint("leave that parent out, and pass what the task needs in its goal"));
    }
    Ok(())
}

/// A spawner cannot give a task more than it has itself.
fn check_stays_confined(board: &Board, spawner: TaskIx, NewTask { spec, delegated, .. }: &NewTask) -> Result<()> {
    let defaults = &board.setup.rules.defaults.spec;
    let refuse =
        |what: &str| Err(Error::refused(what).hint("leave that out, or ask a person with `dagboard task block`"));
    if spec.unconfined && !defaults.unconfined && !board.runs_as_person(spawner) {
        return refuse("only a person may give a task `sandbox: false`");
    }
    if !board.is_confined(spawner) {
        return Ok(());
    }
    // Variables choose an agent's program and its settings, and Codex itself runs outside the sandbox.
    if spec.agent().is_some() && !spec.env.is_empty() && spec.env != defaults.env {
        return refuse("a confined task may not set `env` for an agent");
    }
    let is_in_worktree = board[spawner].spec.in_worktree() || board.spawner_in_worktree(spawner).is_some();
    let writes = spec.command_line().is_some() || spec.has_commands_to_pass() || board.setup.rules.changes_files(spec);
    let is_sent_to_checkout = spec.workspace == Workspace::Shared && defaults.workspace != Workspace::Shared;
    if is_in_worktree && writes && is_sent_to_checkout && !delegated {
        return refuse("a task that is confined to a worktree may not give another `workspace: shared`");
    }
    Ok(())
}

fn check_room(tx: &Transaction, mission: MissionIx) -> Result<()> {
    let most = tx.board.setup.rules.max_spawned;
    if tx.caller().is_some() && tx.board.spawned_in(mission) >= most {
        return Err(Error::refused(format!("this mission is at its limit of {most} spawned tasks"))
            .hint("finish with what there is, or ask a person to raise `max_spawned`"));
    }
    check_size(tx.board.size(mission) + 1)
}

/// The same id with the same definition adds nothing, so that a script can be run twice.
fn add_again(tx: &mut Transaction, ix: TaskIx, spec: &TaskSpec, parents: &[TaskIx]) -> Result<Reply, Refusal> {
    let is_proposed_anew = tx.caller().is_some()
        && tx.board[ix].spawner() == tx.caller()
        && tx.board[ix].cancel_cause() == Some(&CancelCause::PlanRevised);
    let is_wanted_again = is_left_from_before_redo(tx, ix);
    let may_be_redefined = is_proposed_anew || is_wanted_again;
    if may_be_redefined && let Some(cycle) = cycle_through(&tx.board, ix, None, parents) {
        return Err(Error::bad_input(format!("that is a cycle: {cycle}")).hint("leave that parent out").into());
    }
    if may_be_redefined && (*tx.board[ix].spec != *spec || tx.board[ix].parents != parents) {
        let definition =
            tx.define(&tx.board.mission_of(ix).plan, &tx.board[ix].id, spec.clone().into(), parents.to_vec())?;
        tx.task_event(ix, TaskEvent::Redefined(definition));
    }
    let task = &tx.board[ix];
    let asked_for =
        task.parents.iter().filter(|&&parent| parents.contains(&parent) || !tx.board[parent].is_reconciliation());
    let fault = if task.round().is_some_and(|round| round < tx.board.mission_of(ix).round()) {
        "it is from an earlier round"
    } else if *task.spec != *spec || BTreeSet::from_iter(asked_for) != BTreeSet::from_iter(parents) {
        "it has another definition"
    } else if tx.caller().is_some() && task.spawner() != tx.caller() {
        "it belongs to someone else"
    } else {
        return Ok(added_again(tx, ix, is_wanted_again));
    };
    Err(Error::refused(format!("the id `{}` is taken: {fault}", task.id)).hint("choose another id").into())
}

/// A task of a plan that was sent back, or of a spawner that was redone, runs if it is asked for again.
fn added_again(tx: &mut Transaction, ix: TaskIx, is_left_from_before_redo: bool) -> Reply {
    let task = &tx.board[ix];
    let mut reply = Reply {
        added: Some((ix, task.id.clone())),
        mission: Some(task.mission),
        ..Reply::saying(format!("{} is already there", task.id))
    };
    if let Some(spawner) = tx.caller().filter(|_| is_left_from_before_redo) {
        redo_spawned(tx, ix, spawner);
        tx.discard_product(spawner);
        tx.instruct_caller();
    } else if tx.caller().is_some() && task.cancel_cause() == Some(&CancelCause::PlanRevised) {
        tx.run_again(ix, None);
        tx.instruct_caller();
    } else if task.status() == Status::Cancelled {
        reply.warnings.push(format!("{} was cancelled, and stays so; another id adds it anew", task.id));
    }
    reply
}

/// The first field of `spec` that amounts to running a command, and that the
/// user's own `defaults` did not give it.
fn shell_field(spec: &TaskSpec, TaskDefaults { spec: defaults, checks, .. }: &TaskDefaults) -> Option<&'static str> {
    let is_given =
        |command: &String| defaults.verify.contains(command) || checks.values().any(|named| named == command);
    let fields = [
        ("run", spec.command_line().is_some()),
        ("verify", !spec.verify.iter().all(is_given)),
        ("env", !spec.env.is_empty() && spec.env != defaults.env),
        ("cwd", spec.cwd.is_some() && spec.cwd != defaults.cwd),
        ("launcher", spec.launcher.is_some() && spec.launcher != defaults.launcher),
        ("can_spawn", spec.can_spawn && !defaults.can_spawn),
    ];
    fields.into_iter().find(|(_, is_set)| *is_set).map(|(name, _)| name)
}
