//! What clients and the host say to each other.

use crate::board::event::Record;
use crate::board::setup::Setup;
use crate::board::view::{OwnView, TaskView};
use crate::board::{Board, MissionIx, Snapshot, TaskIx};
use crate::engine::command::{AttemptName, Caller, Command, Reply};
use crate::engine::news::Orders;
use crate::error::Error;
use crate::worker::job::Environment;
use serde::{Deserialize, Serialize};
use uuid::Uuid;

/// The host's first line on every connection. Its fields never change, so any two versions can tell each other apart.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Greeting {
    pub protocol: u32,
    pub version: String,
    pub pid: u32,
    /// It starts no work, and leaves once one verb is served.
    pub is_brief: bool,
    /// The journal's length. A request sent after this is committed beyond it, if at all.
    pub offset: u64,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Request {
    Command(Box<Order>),
    State,
    Task {
        name: String,
        caller: Caller,
    },
    Own(AttemptName),
    Orders(TaskIx),
    /// Answered with the state, then with every change.
    Watch(Interest),
    /// Answered once none of these attempts is being stopped.
    AwaitStopped(Vec<TaskIx>),
    /// Answered once the task ends, blocks or cannot start, or after `seconds`.
    AwaitTask {
        task: TaskIx,
        seconds: u64,
    },
    Stop {
        interrupt: bool,
    },
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Order {
    pub command: Command,
    pub caller: Caller,
    pub id: Uuid,
    /// Set when asking again after losing a host: where to look for the first answer.
    pub sent_at: Option<u64>,
    /// For the mission that the command submits, before any of it starts.
    pub loan: Option<Loan>,
}

/// What an attached `run` lends the host for its own mission. It is never stored.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Loan {
    pub environment: Environment,
    pub jobs: Option<usize>,
}

/// The work that a watcher wants started for as long as it watches.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Interest {
    pub everything: bool,
    /// It has just lost a host, as other clients may have.
    pub is_returning: bool,
    pub mission: Option<MissionIx>,
    pub loan: Option<Loan>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Response {
    Failed(Error),
    Reply(Reply),
    State(Box<State>),
    Task(Box<TaskView>),
    Own(Box<OwnView>),
    Orders(Orders),
    Done,
    /// To watchers: one commit's events, and the setup if it changed.
    Changed {
        records: Vec<Record>,
        setup: Option<Box<Setup>>,
    },
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct State {
    pub snapshot: Snapshot,
    pub setup: Setup,
}

impl State {
    pub fn of(board: &Board) -> State {
        State { snapshot: board.stored().clone(), setup: board.setup.clone() }
    }

    pub fn into_board(self) -> Board {
        Board::restore(self.snapshot, self.setup)
    }
}
