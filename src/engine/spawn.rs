//! Adding one task, for a person or for an attempt, and what an attempt may do to whom.

use super::Engine;
use super::command::{NewTask, Reply};
use super::lending::{cycle_through, leads_to};
use crate::base::error::{Error, Result};
use crate::base::limits;
use crate::board::attempt::Stop;
use crate::board::causes::CancelCause;
use crate::board::causes::Interruption;
use crate::board::event::TaskEvent;
use crate::board::graph::reach;
use crate::board::mission::MAIN;
use crate::board::setup::TaskDefaults;
use crate::board::spec::{MergeWhen, MissionSpec, TaskSpec, Workspace};
use crate::board::task::Origin;
use crate::board::{MissionIx, Status, Task, TaskIx, references};
use std::collections::BTreeSet;

impl Engine {
    pub(super) fn add(&mut self, mut new: NewTask) -> Result<Reply> {
        let spawner = self.caller();
        let mission_name = self.mission_for(&new)?;
        let mission = self.board.mission_named(&mission_name);
        self.check_new(&new)?;
        let mut parents = self.find_parents(&new, mission, &mission_name)?;
        if let Some(spawner) = spawner {
            self.check_spawn(spawner, &new, &parents)?;
        }
        if let Some(leader) = spawner.or(mission.and_then(|mission| self.coordinator(mission))) {
            self.follow_the_work(leader, &mut new, &mut parents);
        }
        if let Some(mission) = mission {
            self.check_open(mission)?;
            if let Some(existing) = new.id.as_ref().and_then(|id| self.board.member(mission, id)) {
                return self.add_again(existing, &new.spec, &parents);
            }
            self.check_room(mission)?;
        }

        let mission =
            mission.unwrap_or_else(|| self.create_mission(mission_name.clone(), mission_name, MissionSpec::default()));
        self.reopen(mission);
        let id = new.id.unwrap_or_else(|| self.board.next_task_id(mission));
        let origin = spawner.map_or(Origin::Added, |by| Origin::Spawned {
            by,
            round: self.board[mission].round(),
            delegated: new.delegated || self.board[by].is_delegated(),
        });
        let can_precede = |other: &TaskIx| spawner.is_none_or(|spawner| !leads_to(&self.board, &[*other], spawner));
        let parents = parents.iter().copied().chain(self.board.reconciling(&parents).filter(can_precede)).collect();
        let definition = self.define(&self.board[mission].plan, &id, new.spec.into(), parents);
        let ix = self.create(mission, id.clone(), origin, definition);
        self.enqueue(ix);
        match spawner {
            Some(spawner) if new.delegated => self.task_event(spawner, TaskEvent::Lent(ix)),
            // Planning more withdraws what it completed with in an earlier attempt.
            Some(spawner) => self.discard_product(spawner),
            None => {}
        }
        self.instruct_caller();
        let warnings = Vec::from_iter(self.board.unseen_work(ix).filter(|_| spawner.is_none()));
        Ok(Reply {
            added: Some((ix, id.clone())),
            mission: Some(mission),
            warnings,
            ..Reply::saying(format!("added {id}"))
        })
    }

    /// A spawned task sees the work that it follows: its parents', its spawner's, and that of earlier rounds.
    fn follow_the_work(&self, spawner: TaskIx, new: &mut NewTask, parents: &mut Vec<TaskIx>) {
        let board = &self.board;
        if new.delegated || new.spec.is_ask() || board[spawner].is_delegated() {
            return;
        }
        let mission = board[spawner].mission;
        let is_earlier = |task: &Task| task.round().is_none_or(|round| round < board[mission].round());
        let has_rounds = board[spawner].origin == Origin::Coordinator && !board[mission].verdicts.is_empty();
        let line = if has_rounds { board.line_ends(mission, is_earlier) } else { Vec::new() };
        let mut above = reach(parents.iter().copied(), |ix| board[ix].parents.iter().copied());
        above.extend(parents.iter());
        let follows = !line.is_empty() || above.iter().chain([&spawner]).any(|&ix| board[ix].spec.in_worktree());
        if follows && !new.has_chosen_workspace {
            new.spec.workspace = Workspace::Worktree;
        }
        if new.spec.in_worktree() {
            parents.extend(line.into_iter().filter(|end| !above.contains(end)));
        }
    }

    fn mission_for(&self, new: &NewTask) -> Result<String> {
        let own = self.caller().map(|spawner| &self.board.mission_of(spawner).name);
        match (own, &new.mission) {
            (Some(own), Some(asked)) if own != asked => {
                Err(Error::refused(format!("an attempt adds tasks only to its own mission, {own}"))
                    .hint("leave out the mission"))
            }
            (Some(name), _) | (None, Some(name)) => Ok(name.clone()),
            (None, None) => Ok(MAIN.to_owned()),
        }
    }

    pub(super) fn check_new(&self, new: &NewTask) -> Result<()> {
        for name in new.id.iter().chain(&new.mission) {
            if let Some(fault) = limits::id_fault(name) {
                return Err(Error::bad_input(format!("`{name}` cannot be an id: {fault}")).hint("choose another"));
            }
        }
        if let Some(found) = references::in_shell_code(&new.spec) {
            return Err(Error::bad_input(format!("{found} is in shell code, where a result would run as a command"))
                .hint("pass it through `env`, or as an argument after the script"));
        }
        self.board.setup.rules.check_names(&new.spec)
    }

    pub(super) fn find_parents(
        &self,
        new: &NewTask,
        mission: Option<MissionIx>,
        mission_name: &str,
    ) -> Result<Vec<TaskIx>> {
        let mut parents = Vec::new();
        let mut seen = BTreeSet::new();
        for name in new.parents.iter().map(String::as_str).chain(references::referenced(&new.spec)) {
            let parent = self.board.find(name, mission).map_err(|error| Error {
                message: format!("unknown parent `{name}` in mission {mission_name}"),
                code: crate::base::error::Code::BadInput,
                ..error
            })?;
            if Some(self.board[parent].mission) != mission {
                let home = &self.board.mission_of(parent).name;
                return Err(Error::bad_input(format!(
                    "the parent `{name}` is in mission {home}, not in {mission_name}"
                ))
                .hint(format!("add the task there, with --mission {home}")));
            }
            parents.extend(seen.insert(parent).then_some(parent));
        }
        Ok(parents)
    }

    fn check_spawn(&self, spawner: TaskIx, new: &NewTask, parents: &[TaskIx]) -> Result<()> {
        let spec = &new.spec;
        let board = &self.board;
        let task = &self.board[spawner];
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
        if board.is_confined(spawner)
            && let Some(field) = shell_field(spec, &board.setup.rules.defaults)
        {
            return Err(Error::refused(format!("an agent without the shell tool may not set `{field}`"))
                .hint("leave it out, and describe the need in the goal"));
        }
        let defaults = &board.setup.rules.defaults.spec;
        // Only a person decides that work reaches their branch unseen.
        let skips_a_default_gate =
            defaults.review && !spec.review || !defaults.verify.iter().all(|check| spec.verify.contains(check));
        if spec.merge == MergeWhen::Auto && (defaults.merge != MergeWhen::Auto || skips_a_default_gate) {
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

    fn check_room(&self, mission: MissionIx) -> Result<()> {
        let most = self.board.setup.rules.max_spawned;
        if self.caller().is_some() && self.board.spawned_in(mission) >= most {
            return Err(Error::refused(format!("this mission is at its limit of {most} spawned tasks"))
                .hint("finish with what there is, or ask a person to raise `max_spawned`"));
        }
        crate::engine::submit::check_size(self.board.size(mission) + 1)
    }

    /// The same id with the same definition adds nothing, so that a script can be run twice.
    fn add_again(&mut self, ix: TaskIx, spec: &TaskSpec, parents: &[TaskIx]) -> Result<Reply> {
        let is_proposed_anew = self.caller().is_some()
            && self.board[ix].spawner() == self.caller()
            && self.board[ix].cancel_cause() == Some(&CancelCause::PlanRevised);
        let is_wanted_again = self.is_left_from_before_redo(ix);
        let may_be_redefined = is_proposed_anew || is_wanted_again;
        if may_be_redefined && let Some(cycle) = cycle_through(&self.board, ix, None, parents) {
            return Err(Error::bad_input(format!("that is a cycle: {cycle}")).hint("leave that parent out"));
        }
        if may_be_redefined && (*self.board[ix].spec != *spec || self.board[ix].parents != parents) {
            let definition =
                self.define(&self.board.mission_of(ix).plan, &self.board[ix].id, spec.clone().into(), parents.to_vec());
            self.task_event(ix, TaskEvent::Redefined(definition));
        }
        let task = &self.board[ix];
        let asked_for =
            task.parents.iter().filter(|&&parent| parents.contains(&parent) || !self.board[parent].is_reconciliation());
        let fault = if task.round().is_some_and(|round| round < self.board.mission_of(ix).round()) {
            "it is from an earlier round"
        } else if *task.spec != *spec || BTreeSet::from_iter(asked_for) != BTreeSet::from_iter(parents) {
            "it has another definition"
        } else if self.caller().is_some() && task.spawner() != self.caller() {
            "it belongs to someone else"
        } else {
            return Ok(self.added_again(ix, is_wanted_again));
        };
        Err(Error::refused(format!("the id `{}` is taken: {fault}", task.id)).hint("choose another id"))
    }

    /// A task of a plan that was sent back, or of a spawner that was redone, runs if it is asked for again.
    fn added_again(&mut self, ix: TaskIx, is_left_from_before_redo: bool) -> Reply {
        let task = &self.board[ix];
        let mut reply = Reply {
            added: Some((ix, task.id.clone())),
            mission: Some(task.mission),
            ..Reply::saying(format!("{} is already there", task.id))
        };
        if let Some(spawner) = self.caller().filter(|_| is_left_from_before_redo) {
            self.redo_spawned(ix, spawner);
            self.discard_product(spawner);
            self.instruct_caller();
        } else if self.caller().is_some() && task.cancel_cause() == Some(&CancelCause::PlanRevised) {
            self.run_again(ix, None);
            self.instruct_caller();
        } else if task.status() == Status::Cancelled {
            reply.warnings.push(format!("{} was cancelled, and stays so; another id adds it anew", task.id));
        }
        reply
    }

    pub(super) fn check_owned(&self, ix: TaskIx, verb: &str) -> Result<()> {
        match self.caller() {
            Some(caller) if !self.board.spawners(ix).any(|spawner| spawner == caller) => {
                let own = &self.board[caller].id;
                let other = &self.board[ix].id;
                Err(Error::refused(format!("{own} may {verb} only what it spawned, and it did not spawn {other}"))
                    .hint("ask a person with `dagboard task block`"))
            }
            _ => Ok(()),
        }
    }

    /// What the caller spawned has changed, and with it whether its exit would yield.
    pub(super) fn instruct_caller(&mut self) {
        if let Some(caller) = self.caller() {
            self.instruct(caller);
        }
    }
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
