//! What clients and the host say to each other.

use super::environment::Environment;
use super::{COMMAND_PROTOCOL, PROTOCOL};
use crate::base::error::{Error, Result};
use crate::base::paths::BoardPaths;
use crate::board::event::Record;
use crate::board::setup::Setup;
use crate::board::{Board, MissionIx, Snapshot, TaskIx};
use crate::engine::command::{AttemptName, Caller, Command, Reply};
use crate::engine::keepers::KeeperControl;
use crate::present::view::{OwnView, TaskView};
use serde::{Deserialize, Serialize};
use uuid::Uuid;

/// The host's first line on every connection. It only gains fields, so any two versions can tell each other apart.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Greeting {
    #[serde(rename = "protocol")]
    pub command_protocol: u32,
    /// A host that names none speaks version 1.
    #[serde(default)]
    pub state_protocol: Option<u32>,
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
            command_protocol: COMMAND_PROTOCOL,
            state_protocol: Some(PROTOCOL),
            version: env!("CARGO_PKG_VERSION").to_owned(),
            pid: std::process::id(),
            is_brief,
            offset,
        }
    }

    /// Refuses a request whose answer this version would misread.
    pub fn check(&self, request: &Request) -> Result<()> {
        let needs_state =
            matches!(request, Request::State | Request::Recorded | Request::Collect(_) | Request::Watch(_));
        if self.command_protocol == COMMAND_PROTOCOL && (!needs_state || self.state_protocol == Some(PROTOCOL)) {
            return Ok(());
        }
        let is_newer = self.command_protocol > COMMAND_PROTOCOL || self.state_protocol > Some(PROTOCOL);
        let error = Error::storage(format!(
            "the board's host is {} version of dagboard ({}), which cannot talk to this one",
            if is_newer { "a newer" } else { "an older" },
            self.version
        ));
        Err(error.hint(match is_newer {
            true => "upgrade dagboard".to_owned(),
            false => {
                format!("end it with `dagboard stop` or `kill {}`, and start it again; running tasks go on", self.pid)
            }
        }))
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
    #[serde(rename = "Orders")]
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
    Stop {
        interrupt: bool,
    },
}

impl Request {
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

/// What an attached `run` lends the host for its own mission. It is never stored.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct RunOverrides {
    pub environment: Environment,
    pub jobs: Option<usize>,
}

/// The work that a watcher wants started for as long as it watches.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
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
    #[serde(rename = "Orders")]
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
    /// Version 1 called this `snapshot`, so its clients fail to read the state instead of misreading it.
    #[serde(rename = "board")]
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
