//! Turns commands, keepers' updates and the time into events and effects. It does no I/O and reads
//! no clock, so the live host, replay and the simulator all run this same code.

mod ahead;
mod amend;
mod archive;
mod attempt;
mod backlog;
mod boundaries;
mod budgets;
mod cancel;
pub mod command;
mod disposition;
mod edit;
pub mod evidence;
pub mod forecast;
mod holds;
pub mod keepers;
mod lending;
mod merges;
mod messages;
mod missions;
mod reach;
mod reconcile;
mod redo;
mod requests;
mod rounds;
mod schedule;
pub mod silence;
#[cfg(test)]
mod simulator;
mod spawn;
mod spawner;
pub mod stance;
mod submit;
mod takeover;
#[cfg(test)]
mod tests;
mod verbs;

use crate::base::error::{Error, Result};
use crate::base::units::{Millis, Time};
use crate::board::acceptance::Acceptance;
use crate::board::block::Block;
use crate::board::event::{Event, MissionEvent, Record, TaskEvent};
use crate::board::merge::MergeState;
use crate::board::setup::Setup;
use crate::board::spec::TaskSpec;
use crate::board::task::{Definition, Identity, Origin};
use crate::board::{Actor, AttemptId, Board, Changes, MissionIx, State, TaskIx};
use command::{Caller, Command, Reply, SubmitMode};
use std::collections::BTreeSet;
use std::sync::Arc;

/// The time that a task is expected to take, where nothing is known of it.
const UNKNOWN_WEIGHT: Millis = Millis::secs(1);

/// What the host must do once the events before it are durable.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Effect {
    Launch(AttemptId),
    /// The attempt's [`keepers::KeeperControl`] changed.
    Instruct(AttemptId),
}

pub struct Engine {
    board: Board,
    /// Makes the UUIDs, so that a replay gives the same ones.
    seed: u64,
    now: Time,
    actor: Actor,
    records: Vec<Record>,
    effects: Vec<Effect>,
    /// What changed since the consequences were last drawn.
    touched_tasks: BTreeSet<TaskIx>,
    touched_missions: BTreeSet<MissionIx>,
}

impl Engine {
    pub fn new(board: Board, seed: u64) -> Engine {
        let touched_tasks = board.out_of_budget().clone();
        let touched_missions = board.missions().collect();

        Engine {
            board,
            seed,
            now: Time(0),
            actor: Actor::Board,
            records: Vec::new(),
            effects: Vec::new(),
            touched_tasks,
            touched_missions,
        }
    }

    pub fn board(&self) -> &Board {
        &self.board
    }

    /// Lets `move_tasks` take tasks from the shelf or put them there, which changes nothing that the board says.
    pub fn with_shelf<T>(&mut self, move_tasks: impl FnOnce(&mut Board) -> T) -> T {
        let result = move_tasks(&mut self.board);
        self.touched_tasks.retain(|&ix| self.board.get(ix).is_some());
        result
    }

    pub fn set_setup(&mut self, setup: Setup) {
        if setup.rules != self.board.setup.rules {
            self.touched_tasks.extend(self.board.out_of_budget());
        }
        self.board.setup = setup;
    }

    /// Carries out `command` whole, or refuses it and changes nothing.
    pub fn command(&mut self, now: Time, caller: &Caller, command: Command) -> Result<Reply> {
        self.now = now;
        self.actor = self.identify(caller)?;
        let before = self.records.len();
        let is_steering = matches!(command, Command::Mission { .. });
        let reply = self.perform(command);
        debug_assert!(reply.is_ok() || self.records.len() == before, "a refused command left events");
        self.actor = Actor::Board;
        self.settle();
        let has_ready_work = self.records[before..].iter().any(|record| match record.event {
            Event::Task(ix, TaskEvent::Ready(_) | TaskEvent::Budget(_)) => self.board.is_moving(ix),
            Event::Task(_, TaskEvent::Merge(MergeState::Queued(_))) => true,
            Event::Mission(ix, _) if is_steering => {
                self.board.mission_progress(ix) == crate::board::progress::Progress::Moving
            }
            _ => false,
        });
        reply.map(|reply| Reply { has_ready_work, ..reply })
    }

    /// Fires what is due at `now` and starts what can start.
    pub fn advance(&mut self, now: Time) {
        self.now = now;
        self.end_delays();
        self.deny_unattended();
        self.settle();
        self.start_tasks();
        self.settle();
    }

    /// When [`Engine::advance`] next has something to do without new input.
    pub fn deadline(&self) -> Option<Time> {
        let retry = self.board.delayed().first().map(|(until, _)| *until);
        let cooldown = self.board.cooldowns().values().map(|delay| delay.until).min();
        [retry, cooldown, self.budget_deadline()].into_iter().flatten().min()
    }

    /// The events since the last commit.
    pub fn pending(&self) -> &[Record] {
        &self.records
    }

    pub fn commit(&mut self) -> (Vec<Record>, Vec<Effect>, Changes) {
        (std::mem::take(&mut self.records), std::mem::take(&mut self.effects), self.board.commit())
    }

    /// Forgets everything since the last commit, because it could not be stored.
    pub fn roll_back(&mut self) {
        self.board.roll_back();
        *self = Engine::new(std::mem::take(&mut self.board), self.seed);
    }

    fn perform(&mut self, command: Command) -> Result<Reply> {
        if self.caller().is_some()
            && let Some(verb) = command.reserved_for_people()
        {
            return Err(Error::refused(format!("only a person may {verb}, and this is an attempt"))
                .hint("ask for it with `dagboard task block`"));
        }
        match command {
            Command::Submit { plan, mode: SubmitMode::Backlog(reading) } => self.import(*plan, *reading),
            Command::Submit { plan, mode } => self.submit(*plan, mode),
            Command::Add(task) => self.add(*task),
            Command::Unblock { task, context, question } => self.unblock(&task, context, question),
            Command::Approve { task, question } => self.approve(&task, question),
            Command::Cancel { tasks, cascade, reason } => self.cancel(&tasks, cascade, reason),
            Command::Retry { tasks, context, agent } => self.retry(tasks, context, agent),
            Command::Resolve { task, result } => self.resolve(&task, result),
            Command::Mission { name, action } => self.steer(&name, action),
            Command::InterruptAll => Ok(self.interrupt_all()),
            Command::Own(action) => self.own(action),
            Command::Merge(command) => self.merge_command(command),
            Command::Tell { to, text, interrupts } => self.tell(to, text, interrupts),
            Command::ApproveAlways { task, question } => self.approve_always(&task, question),
            Command::Deny { task, context, question } => self.deny(&task, context, question),
            Command::Revoke(grants) => self.revoke(grants),
            Command::Edit(edit) => self.edit(*edit),
            Command::Hold(tasks) => self.hold(&tasks),
            Command::Release { tasks, with_parents } => self.release(&tasks, with_parents),
            Command::Archive(tasks) => self.archive(tasks),
            Command::Unarchive(tasks) => self.unarchive(tasks),
            Command::Redo { task, context } => self.redo(&task, context),
            Command::TakeOver { task } => self.take_over(&task),
        }
    }

    fn identify(&self, caller: &Caller) -> Result<Actor> {
        match caller {
            Caller::Person => Ok(Actor::Person),
            Caller::Attempt(name) => name.live_on(&self.board).map(Actor::Task),
        }
    }

    /// The task whose attempt gave the current command.
    fn caller(&self) -> Option<TaskIx> {
        match self.actor {
            Actor::Task(ix) => Some(ix),
            Actor::Person | Actor::Board => None,
        }
    }

    fn find(&self, name: &str) -> Result<TaskIx> {
        self.board.find(name, self.caller().map(|ix| self.board[ix].mission))
    }

    /// Draws consequences until there are none left.
    fn settle(&mut self) {
        loop {
            let before = self.records.len();
            self.check_budgets();
            self.put_questions();
            for mission in std::mem::take(&mut self.touched_missions) {
                self.tend_spawners(mission);
                self.end_if_finished(mission);
            }
            if self.records.len() == before {
                return;
            }
        }
    }

    fn emit(&mut self, event: Event) {
        let record = Record { seq: self.board.seq() + 1, at: self.now, actor: self.actor, event };
        self.board.apply(&record);
        self.records.push(record);
    }

    fn task_event(&mut self, ix: TaskIx, event: TaskEvent) {
        self.emit(Event::Task(ix, event));
        self.touched_tasks.insert(ix);
        self.touched_missions.insert(self.board[ix].mission);
    }

    fn block(&mut self, ix: TaskIx, block: Block) {
        self.task_event(ix, TaskEvent::Blocked(block.into()));
    }

    fn mission_event(&mut self, ix: MissionIx, event: MissionEvent) {
        self.emit(Event::Mission(ix, event));
        self.touched_missions.insert(ix);
    }

    /// Adds a task as `todo`; [`Engine::enqueue`] lets it go.
    fn create(&mut self, mission: MissionIx, id: String, origin: Origin, definition: Definition) -> TaskIx {
        let ix = TaskIx::at(self.board.task_count());
        self.task_event(ix, TaskEvent::Added(Identity { uuid: self.uuid(ix), mission, id, origin }, definition));
        if self.board[ix].spec.hold && self.board[ix].can_be_held() {
            self.task_event(ix, TaskEvent::Held);
        }
        ix
    }

    fn define(&self, plan: &str, id: &str, spec: Arc<TaskSpec>, parents: Vec<TaskIx>) -> Definition {
        let earlier_run = self.board.earlier_run(plan, id);
        let weight = spec.estimate.or(earlier_run.map(|run| run.time)).unwrap_or(UNKNOWN_WEIGHT);
        Definition { spec, parents, weight, earlier_run }
    }

    /// Adds a task that the board itself calls for, under the first free id `STEM-N`.
    fn create_own(
        &mut self,
        mission: MissionIx,
        stem: &str,
        origin: Origin,
        spec: TaskSpec,
        parents: Vec<TaskIx>,
    ) -> TaskIx {
        let id = self.board.free_id(mission, stem, 1);
        // It learns nothing from earlier missions, as no command has brought those in from the shelf.
        let definition = Definition { spec: spec.into(), parents, weight: UNKNOWN_WEIGHT, earlier_run: None };
        let ix = self.create(mission, id, origin, definition);
        self.enqueue(ix);
        ix
    }

    /// Makes `ix` ready, or `todo` if it is held or a parent is not done.
    fn enqueue(&mut self, ix: TaskIx) {
        match (self.board.parents_done(ix) && !self.board[ix].is_held(), &self.board[ix].state) {
            (true, State::Ready { delay: None }) | (false, State::Todo { .. }) => {}
            (true, _) => self.task_event(ix, TaskEvent::Ready(None)),
            (false, _) => self.task_event(ix, TaskEvent::Waiting),
        }
    }

    /// Marks `ix` done and releases its children.
    fn finish(&mut self, ix: TaskIx, acceptance: Acceptance) {
        self.task_event(ix, TaskEvent::Done(acceptance));
        self.as_board(|engine| {
            engine.reconcile_overlaps(ix);
            engine.queue_if_due(ix);
            let board = &engine.board;
            let released = |child: &TaskIx| board[*child].is_todo() && board.parents_done(*child);
            for child in board.children(ix).iter().copied().filter(released).collect::<Vec<_>>() {
                engine.enqueue(child);
            }
        });
    }

    /// Records what `act` does as the board's own doing, whoever gave the command.
    fn as_board(&mut self, act: impl FnOnce(&mut Engine)) {
        let actor = std::mem::replace(&mut self.actor, Actor::Board);
        act(self);
        self.actor = actor;
    }

    fn instruct(&mut self, ix: TaskIx) {
        self.effects.extend(self.board.live_attempt(ix).map(Effect::Instruct));
    }

    /// SplitMix64 of the seed and the position, in the shape of a version 4 UUID.
    fn uuid(&self, ix: TaskIx) -> uuid::Uuid {
        let word = |step: u64| {
            let mut z = self.seed.wrapping_add((u64::from(ix.0) * 2 + step).wrapping_mul(0x9e37_79b9_7f4a_7c15));
            z = (z ^ z >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
            z = (z ^ z >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
            u128::from(z ^ z >> 31)
        };
        uuid::Builder::from_random_bytes((word(1) << 64 | word(2)).to_be_bytes()).into_uuid()
    }
}
