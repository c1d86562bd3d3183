//! The board and the events that have yet to be committed, with the steps that all rules are made of.

use super::reply::Reply;
use crate::base::error::{Error, Result};
use crate::base::units::{Millis, Time};
use crate::board::event::{Event, MissionEvent, Record, TaskEvent};
use crate::board::plans::{MissionSpec, TaskSpec};
use crate::board::shelf::{Lookup, Refusal};
use crate::board::task::{Block, Definition, Identity, Origin, Stop};
use crate::board::{Actor, AttemptId, Board, MissionIx, State, Status, TaskIx};
use crate::output::product::Product;
use std::collections::BTreeSet;
use std::sync::Arc;

/// The time that a task is expected to take, where nothing is known of it.
const UNKNOWN_WEIGHT: Millis = Millis::secs(1);

/// What the host must do once the events before it are durable.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Effect {
    Launch(AttemptId),
    /// The attempt's `KeeperControl` changed.
    Instruct(AttemptId),
}

/// Who may give a command, and what it does.
pub trait CommandRule {
    const GIVEN_BY: Giver;

    /// After a refusal, whatever it has emitted is undone.
    fn run(self, tx: &mut Transaction) -> Result<Reply, Refusal>;

    /// Whether its purpose is to end processes, which must happen even if it cannot be recorded.
    fn ends_processes(&self) -> bool {
        false
    }
}

pub enum Giver {
    /// An attempt too. The rule says what an attempt may do to whom.
    Anyone,
    /// With the words that complete "only a person may".
    Person(&'static str),
}

pub struct Transaction {
    pub board: Board,
    /// Makes the UUIDs, so that a replay gives the same ones.
    pub seed: u64,
    pub now: Time,
    pub actor: Actor,
    pub records: Vec<Record>,
    pub effects: Vec<Effect>,
    /// What changed since the consequences were last drawn.
    pub touched_tasks: BTreeSet<TaskIx>,
    pub touched_missions: BTreeSet<MissionIx>,
}

impl Transaction {
    pub fn new(board: Board, seed: u64) -> Transaction {
        let (touched_tasks, touched_missions) = (board.out_of_budget().clone(), board.missions().collect());
        let (records, effects) = (Vec::new(), Vec::new());
        Transaction {
            board,
            seed,
            now: Time(0),
            actor: Actor::Board,
            records,
            effects,
            touched_tasks,
            touched_missions,
        }
    }

    /// Carries out `command` whole, or changes nothing.
    pub fn run<C: CommandRule>(&mut self, command: C) -> Result<Reply, Refusal> {
        if let Giver::Person(verb) = C::GIVEN_BY {
            self.check_person(verb)?;
        }
        let (records, effects) = (self.records.len(), self.effects.len());
        let reply = command.run(self);
        if reply.is_err() && self.records.len() > records {
            self.records.truncate(records);
            self.effects.truncate(effects);
            self.board.roll_back();
            self.records.iter().for_each(|record| self.board.apply(record));
            self.touched_tasks.retain(|ix| ix.get() < self.board.task_count());
            self.touched_missions.retain(|ix| ix.get() < self.board.missions().len());
        }
        reply
    }

    pub fn check_person(&self, verb: &str) -> Result<()> {
        let refusal = Error::refused(format!("only a person may {verb}, and this is an attempt"));
        self.caller().map_or(Ok(()), |_| Err(refusal.hint("ask for it with `dagboard task block`")))
    }

    /// The task whose attempt gave the current command.
    pub fn caller(&self) -> Option<TaskIx> {
        match self.actor {
            Actor::Task(ix) => Some(ix),
            Actor::Person | Actor::Board => None,
        }
    }

    pub fn find(&self, name: &str) -> Result<TaskIx, Refusal> {
        self.board.find(name, self.caller().map(|ix| self.board[ix].mission))
    }

    pub fn emit(&mut self, event: Event) {
        let record = Record { seq: self.board.seq() + 1, at: self.now, actor: self.actor, event };
        self.board.apply(&record);
        self.records.push(record);
    }

    pub fn task_event(&mut self, ix: TaskIx, event: TaskEvent) {
        self.emit(Event::Task(ix, event));
        self.touched_tasks.insert(ix);
        self.touched_missions.insert(self.board[ix].mission);
    }

    pub fn block(&mut self, ix: TaskIx, block: Block) {
        self.task_event(ix, TaskEvent::Blocked(block.into()));
    }

    pub fn mission_event(&mut self, ix: MissionIx, event: MissionEvent) {
        self.emit(Event::Mission(ix, event));
        self.touched_missions.insert(ix);
    }

    /// Adds a task as `todo`; [`Transaction::enqueue`] lets it go.
    pub fn create(&mut self, mission: MissionIx, id: String, origin: Origin, definition: Definition) -> TaskIx {
        let ix = TaskIx::at(self.board.task_count());
        self.task_event(ix, TaskEvent::Added(Identity { uuid: self.uuid(ix), mission, id, origin }, definition));
        if self.board[ix].spec.hold && self.board[ix].can_be_held() {
            self.task_event(ix, TaskEvent::Held);
        }
        ix
    }

    pub fn define(&self, plan: &str, id: &str, spec: Arc<TaskSpec>, parents: Vec<TaskIx>) -> Lookup<Definition> {
        let earlier_run = self.board.earlier_run(plan, id)?;
        let weight = spec.estimate.or(earlier_run.map(|run| run.time)).unwrap_or(UNKNOWN_WEIGHT);
        Ok(Definition { spec, parents, weight, earlier_run, planned: None })
    }

    /// Changes `ix` in a way that running its plan again keeps.
    pub fn change_spec(&mut self, ix: TaskIx, spec: TaskSpec) {
        let task = &self.board[ix];
        let planned = task.as_planned().kept_for(&spec, &task.parents).filter(|_| task.origin == Origin::Plan);
        let definition = Definition { spec: spec.into(), planned, ..task.definition() };
        self.task_event(ix, TaskEvent::Redefined(definition));
    }

    /// Adds a task that the board itself calls for, under the first free id `STEM-N`.
    pub fn create_own(
        &mut self,
        mission: MissionIx,
        stem: &str,
        origin: Origin,
        spec: TaskSpec,
        parents: Vec<TaskIx>,
    ) -> TaskIx {
        let id = self.board.free_id(mission, stem, 1);
        // It learns nothing from earlier missions, as those may be on the shelf.
        let definition = Definition { spec: spec.into(), parents, weight: UNKNOWN_WEIGHT, ..Definition::default() };
        let ix = self.create(mission, id, origin, definition);
        self.enqueue(ix);
        ix
    }

    /// Makes `ix` ready, or `todo` if it is held, a parent is not done, or it has to wait for an assumption.
    pub fn enqueue(&mut self, ix: TaskIx) {
        match (self.board.parents_done(ix) && !self.board[ix].is_held(), &self.board[ix].state) {
            (true, _) if self.board.must_wait_for_assumption(ix) => {
                if !self.board.is_withheld(ix) {
                    self.task_event(ix, TaskEvent::Withheld);
                }
            }
            (true, State::Ready { delay: None }) | (false, State::Todo { .. }) => {}
            (true, _) => self.task_event(ix, TaskEvent::Ready(None)),
            (false, _) => self.task_event(ix, TaskEvent::Waiting),
        }
    }

    /// Records what `act` does as the board's own doing, whoever gave the command.
    pub fn as_board(&mut self, act: impl FnOnce(&mut Transaction)) {
        let actor = std::mem::replace(&mut self.actor, Actor::Board);
        act(self);
        self.actor = actor;
    }

    pub fn instruct(&mut self, ix: TaskIx) {
        self.effects.extend(self.board.live_attempt(ix).map(Effect::Instruct));
    }

    pub fn produce(&mut self, ix: TaskIx, product: Product) {
        self.task_event(ix, TaskEvent::Produced(Some(product.into())));
    }

    pub fn stop(&mut self, ix: TaskIx, stop: Stop) {
        self.task_event(ix, TaskEvent::Stopping(stop));
        self.instruct(ix);
    }

    pub fn create_mission(&mut self, name: String, plan: String, spec: MissionSpec) -> MissionIx {
        let ix = MissionIx(self.board.missions().len() as u32);
        self.mission_event(ix, MissionEvent::Created { name, plan, spec });
        ix
    }

    pub fn reopen(&mut self, ix: MissionIx) {
        if self.board[ix].end.is_some() {
            self.mission_event(ix, MissionEvent::Reopened);
        }
    }

    pub fn filled_or_blocked(&mut self, ix: TaskIx) -> Option<Arc<TaskSpec>> {
        let checked =
            |spec: Arc<TaskSpec>| self.board.setup.rules.check_names(&spec).map(|()| spec).map_err(|e| e.sentence());
        match self.board.runnable_spec(ix).and_then(checked) {
            Ok(spec) => Some(spec),
            Err(cause) => {
                self.block(ix, Block::Launch(cause));
                None
            }
        }
    }

    pub fn check_owned(&self, ix: TaskIx, verb: &str) -> Result<()> {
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
    pub fn instruct_caller(&mut self) {
        if let Some(caller) = self.caller() {
            self.instruct(caller);
        }
    }

    pub fn run_again(&mut self, ix: TaskIx, context: Option<String>) {
        self.task_event(ix, TaskEvent::Retried(context));
        self.discard_product(ix);
        self.enqueue(ix);
    }

    /// Sends a task back to `todo`, because a parent is to be done again.
    pub fn restart_later(&mut self, ix: TaskIx) {
        if self.board[ix].status() == Status::Failed {
            self.task_event(ix, TaskEvent::Retried(None));
        }
        self.discard_product(ix);
        self.enqueue(ix);
    }

    pub fn discard_product(&mut self, ix: TaskIx) {
        if self.board[ix].product.is_some() {
            self.task_event(ix, TaskEvent::Produced(None));
        }
    }

    /// In order, and each once.
    pub fn find_all(&self, names: &[String]) -> Result<Vec<TaskIx>, Refusal> {
        let found: BTreeSet<TaskIx> = names.iter().map(|name| self.find(name)).collect::<Result<_, _>>()?;
        Ok(found.into_iter().collect())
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
