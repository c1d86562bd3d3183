//! What clients and the host say to each other.

use super::environment::Environment;
use crate::base::error::{Error, Result};
use crate::base::paths::BoardPaths;
use crate::base::wire::PROTOCOL;
use crate::board::event::Record;
use crate::board::setup::Setup;
use crate::board::{Board, MissionIx, Snapshot, TaskIx};
use crate::engine::attempts::keepers::KeeperControl;
use crate::engine::command::{AttemptName, Caller, Command, Reply};
use crate::present::view::{OwnView, TaskView};
use serde::{Deserialize, Serialize};
use uuid::Uuid;

/// The host's first line on every connection. Its shape never changes, so any two versions can tell each other apart.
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

impl Greeting {
    pub fn new(is_brief: bool, offset: u64) -> Greeting {
        Greeting {
            protocol: PROTOCOL,
            version: env!("CARGO_PKG_VERSION").to_owned(),
            pid: std::process::id(),
            is_brief,
            offset,
        }
    }

    /// Refuses to ask a host of another version anything but to stop.
    pub fn check(&self, request: &Request) -> Result<()> {
        if self.protocol == PROTOCOL || matches!(request, Request::Stop { .. }) {
            return Ok(());
        }
        let Greeting { pid, version, .. } = self;
        let own = env!("CARGO_PKG_VERSION");
        Err(Error::storage(format!("the board's host (process {pid}) is dagboard {version}, and this is {own}"))
            .hint("nothing was changed; end that host with `dagboard stop`, and start it again"))
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Request {
    Command(Box<CommandRequest>),
    /// Answered once git has been asked what people have done with it, or that has taken too long.
    State,
    /// The state, without a look at git.
    Recorded,
    /// Answered once what people have left in these tasks' worktrees is part of their work.
    Collect(Vec<TaskIx>),
    Task {
        name: String,
        caller: Caller,
    },
    Own(AttemptName),
    Control(TaskIx),
    /// Answered with the state, then with every change.
    Watch(Subscription),
    /// Answered once none of these attempts is being stopped.
    AwaitStopped(Vec<TaskIx>),
    /// Answered once the task ends, blocks or cannot start, or after `seconds`.
    AwaitTask {
        task: TaskIx,
        seconds: u64,
    },
    /// Any version takes this from any other.
    Stop {
        interrupt: bool,
    },
}

impl Request {
    /// What it comes to from a process of the attempt `name`, whoever that claims to be.
    pub fn sent_by(mut self, name: &AttemptName) -> Result<Request> {
        match &mut self {
            Request::Command(order) => (order.caller, order.overrides) = (Caller::Attempt(name.clone()), None),
            Request::Task { caller, .. } => *caller = Caller::Attempt(name.clone()),
            Request::Own(claimed) => claimed.clone_from(name),
            Request::Watch(subscription) => *subscription = Subscription::default(),
            Request::Stop { .. } | Request::Collect(_) => {
                return Err(Error::refused("only a person may do that, and this is an attempt")
                    .hint("ask with `dagboard task block`"));
            }
            Request::State | Request::Recorded | Request::Control(_) => {}
            Request::AwaitStopped(_) | Request::AwaitTask { .. } => {}
        }
        Ok(self)
    }

    /// Whether its purpose is to end processes, which must happen even if it cannot be recorded.
    pub fn ends_processes(&self) -> bool {
        match self {
            Request::Command(order) => order.command.ends_processes(),
            Request::Stop { interrupt } => *interrupt,
            _ => false,
        }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct CommandRequest {
    pub command: Command,
    pub caller: Caller,
    pub id: Uuid,
    /// Set when asking again after losing a host: where to look for the first answer.
    pub sent_at: Option<u64>,
    /// For the mission that the command submits, before any of it starts.
    pub overrides: Option<RunOverrides>,
}

/// What an attached `run` lends the host for its own mission.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct RunOverrides {
    pub environment: Environment,
    pub jobs: Option<usize>,
}

/// The work that a watcher wants started for as long as it watches.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Subscription {
    pub everything: bool,
    /// It has just lost a host, as other clients may have.
    pub is_returning: bool,
    pub mission: Option<MissionIx>,
    /// It will not stay for an answer, so the requests of its mission are denied at once.
    pub is_unattended: bool,
    pub overrides: Option<RunOverrides>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Response {
    Failed(Error),
    Reply(Reply),
    State(Box<BoardState>),
    Task(Box<TaskView>),
    Own(Box<OwnView>),
    Control(KeeperControl),
    Done,
    /// To watchers: one commit's events, and the setup if it changed.
    Changed {
        records: Vec<Record>,
        setup: Option<Box<Setup>>,
    },
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct BoardState {
    pub snapshot: Snapshot,
    pub setup: Setup,
}

impl BoardState {
    pub fn of(board: &Board) -> BoardState {
        BoardState { snapshot: board.stored().clone(), setup: board.setup.clone() }
    }

    pub fn into_board(self, paths: &BoardPaths) -> Result<Board> {
        crate::store::shelf::open(paths, self.snapshot, self.setup)
    }
}
