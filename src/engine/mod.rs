//! Turns commands, keepers' updates and the time into events and effects. It does no I/O and reads
//! no clock, so the live host, replay and the simulator all run this same code.
//!
//! [`Engine`] is the way in. Each folder has the rules of one feature, as functions on a [`Transaction`].

mod again;
mod answers;
mod assumptions;
pub mod attempts;
mod cards;
pub mod command;
mod consequences;
mod finishing;
pub mod forecast;
mod logins;
pub mod merging;
pub mod missions;
mod plans;
mod refusals;
mod reply;
mod scheduling;
#[cfg(test)]
mod simulator;
mod spawning;
mod steering;
mod stopping;
#[cfg(test)]
mod tests;
mod transaction;

pub use transaction::Effect;

use crate::base::error::Result;
use crate::base::units::{Skew, Time};
use crate::board::event::{Event, Record, TaskEvent};
use crate::board::merging::{MergeState, Observation};
use crate::board::mission::Progress;
use crate::board::setup::Setup;
use crate::board::shelf::{Lookup, Refusal, without_shelf};
use crate::board::{Actor, AttemptId, Board, Changes, Task};
use attempts::keepers::KeeperUpdate;
use attempts::silence::LastOutput;
use command::{Caller, Command, Reply};
use consequences::settle;
use transaction::Transaction;

pub struct Engine(Transaction);

impl Engine {
    pub fn new(board: Board, seed: u64) -> Engine {
        Engine(Transaction::new(board, seed))
    }

    pub fn board(&self) -> &Board {
        &self.0.board
    }

    fn at(&mut self, now: Time) -> &mut Transaction {
        self.0.now = now;
        &mut self.0
    }

    /// Lets `move_tasks` take tasks from the shelf or put them there, which changes nothing that the board says.
    pub fn with_shelf<T>(&mut self, move_tasks: impl FnOnce(&mut Board) -> T) -> T {
        let Transaction { board, touched_tasks, .. } = &mut self.0;
        let result = move_tasks(board);
        touched_tasks.retain(|&ix| board.get(ix).is_some());
        result
    }

    pub fn set_setup(&mut self, setup: Setup) {
        if setup.rules != self.0.board.setup.rules {
            self.0.touched_tasks.extend(self.0.board.out_of_budget());
            self.0.touched_missions.extend(self.0.board.missions().filter(|&ix| self.0.board[ix].asks_to_spend));
        }
        self.0.board.setup = setup;
    }

    /// Carries out `command` whole, or changes nothing. If it needs the shelf, load that and give it again.
    pub fn try_command(&mut self, now: Time, caller: &Caller, command: Command) -> Result<Reply, Refusal> {
        let tx = self.at(now);
        tx.actor = match caller {
            Caller::Person => Actor::Person,
            Caller::Attempt(name) => Actor::Task(name.live_on(&tx.board)?),
        };
        let before = tx.records.len();
        let is_steering = matches!(command, Command::Steer(_));
        let reply = command.run(tx);
        tx.actor = Actor::Board;
        let reply = reply?;
        settle(tx);
        let has_ready_work = tx.records[before..].iter().any(|record| match record.event {
            Event::Task(ix, TaskEvent::Ready(_) | TaskEvent::Budget(_)) => tx.board.is_moving(ix),
            Event::Task(_, TaskEvent::Merge(MergeState::Queued(_))) => true,
            Event::Mission(ix, _) if is_steering => tx.board.mission_progress(ix) == Progress::Moving,
            _ => false,
        });
        Ok(Reply { has_ready_work, ..reply })
    }

    /// The same, for a board that has no shelf.
    pub fn command(&mut self, now: Time, caller: &Caller, command: impl Into<Command>) -> Result<Reply> {
        without_shelf(self.try_command(now, caller, command.into()))
    }

    /// One about an attempt that is over is dropped, so it may come twice.
    pub fn keeper_update(&mut self, now: Time, attempt: AttemptId, update: KeeperUpdate) {
        attempts::ending::keeper_update(self.at(now), attempt, update);
    }

    /// Takes what git has shown, of the tasks that have not changed since it was asked.
    pub fn observe(&mut self, now: Time, observations: &[Observation]) -> Lookup<()> {
        merging::observe(self.at(now), observations)
    }

    /// Takes how far the clock has jumped in all during each of some attempts, and records what is new of that.
    /// It must come before anything else that happens at `now`, or a budget could count the jump.
    pub fn follow_clock(&mut self, now: Time, skipped: impl IntoIterator<Item = (AttemptId, Skew)>) {
        scheduling::budgets::follow_clock(self.at(now), skipped);
    }

    /// Sets and clears the marks of quiet tasks. Returns when another would be due, if nothing is printed until then.
    pub fn look_for_silence(&mut self, now: Time, last_output: impl Fn(&Task) -> Option<LastOutput>) -> Option<Time> {
        attempts::silence::look_for_silence(self.at(now), last_output)
    }

    /// Fires what is due at `now` and starts what can start.
    pub fn advance(&mut self, now: Time) {
        let tx = self.at(now);
        scheduling::start::end_delays(tx);
        logins::outages::end_cooldowns(tx);
        steering::requests::deny_unattended(tx);
        settle(tx);
        logins::handovers::place_waiting_tasks(tx);
        scheduling::start::start_tasks(tx);
        settle(tx);
    }

    /// When [`Engine::advance`] next has something to do without new input.
    pub fn deadline(&self) -> Option<Time> {
        let retry = self.board().delayed().first().map(|(until, _)| *until);
        let wait = logins::outages::wait_deadline(&self.0);
        let patience = logins::handovers::patience_deadline(self.board(), self.0.now);
        [retry, wait, patience, scheduling::budgets::budget_deadline(&self.0)].into_iter().flatten().min()
    }

    /// The events since the last commit.
    pub fn pending(&self) -> &[Record] {
        &self.0.records
    }

    pub fn commit(&mut self) -> (Vec<Record>, Vec<Effect>, Changes) {
        (std::mem::take(&mut self.0.records), std::mem::take(&mut self.0.effects), self.0.board.commit())
    }

    /// Forgets everything since the last commit, because it could not be stored.
    pub fn roll_back(&mut self) {
        self.0.board.roll_back();
        *self = Engine::new(std::mem::take(&mut self.0.board), self.0.seed);
    }
}
