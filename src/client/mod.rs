//! Talking to the host, or standing in for one briefly where there is none.

pub mod connection;
pub mod host_wait;
pub mod watch;

use crate::base::error::{Code, Error, Result};
use crate::base::paths::BoardPaths;
use crate::base::sys::Process;
use crate::base::waiting::Tell;
use crate::board::setup::Scope;
use crate::board::{Board, Status, TaskIx};
use crate::engine::command::{AttemptName, Caller, Command, OwnAction, Reply};
use crate::host::halt::halt;
use crate::host::{HostRole, rehearse};
use crate::keeper::descent::is_from_keeper;
use crate::keeper::relay;
use crate::output::product::Report;
use crate::present::view::{OwnView, TaskView};
use crate::protocol::holder::Holder;
use crate::protocol::host::{CommandRequest, Request, Response, RunOverrides};
use connection::Connection;
use host_wait::{HostWait, PATIENCE};
use std::io;
use std::path::PathBuf;
use std::time::{Duration, Instant};

/// How often to look at a task that runs on while there is no host to wait in.
const HOSTLESS_LOOK: Duration = Duration::from_millis(250);

/// Gives requests to whichever host there is, asking again if one is lost. No command is obeyed twice.
pub struct Client {
    paths: BoardPaths,
    pub caller: Caller,
    /// In the sandbox and on a cluster's node, the keeper's socket stands in for the host's.
    relay: Option<PathBuf>,
    connection: Option<Connection>,
    /// What had to be mended in the store.
    pub notices: Vec<String>,
    pub tell: Tell,
    /// From then on, a host that is suspended or unreachable is an error, and is not waited for.
    pub give_up_at: Option<Instant>,
}

impl Client {
    pub fn for_person(paths: &BoardPaths) -> Client {
        Client {
            paths: paths.clone(),
            caller: Caller::Person,
            relay: None,
            connection: None,
            notices: Vec::new(),
            tell: |_| {},
            give_up_at: None,
        }
    }

    /// Acts with the authority of the attempt that this process is part of, if it is one of this board's.
    pub fn new(paths: &BoardPaths) -> Client {
        let variable = |name| std::env::var(name).ok().filter(|value| !value.is_empty());
        let is_own_board = BoardPaths::from_environment().as_ref() == Some(paths);
        let relay = variable(relay::VARIABLE).filter(|_| is_own_board).map(PathBuf::from);
        let named = variable("DAGBOARD_TASK").filter(|_| is_own_board).map(|id| AttemptName {
            task: variable("DAGBOARD_MISSION").map_or(id.clone(), |mission| format!("{mission}/{id}")),
            number: variable("DAGBOARD_ATTEMPT").and_then(|number| number.parse().ok()).unwrap_or(0),
        });
        // The host goes by where the process comes from too, and puts the true name in.
        let name = named.or_else(|| (relay.is_some() || is_from_keeper(paths)).then_some(AttemptName::NONE));
        Client { caller: name.map_or(Caller::Person, Caller::Attempt), relay, ..Client::for_person(paths) }
    }

    /// Whether it reaches the board only through a keeper, and so may be unable to write to the project.
    pub fn is_relayed(&self) -> bool {
        self.relay.is_some()
    }

    /// Lets go of the host, which closes the board if this process was hosting it.
    pub fn hang_up(&mut self) {
        self.connection = None;
    }

    fn connection(&mut self, wait: &mut HostWait) -> Result<&mut Connection> {
        let connection = match (self.connection.take(), &self.relay) {
            (Some(connection), _) => connection,
            (None, Some(relay)) => {
                Connection::open(relay, wait)?.ok_or_else(|| Error::storage("this attempt's keeper is gone"))?
            }
            (None, None) => Connection::establish(&self.paths, HostRole::Brief, &mut self.notices, wait)?,
        };
        Ok(self.connection.insert(connection))
    }

    /// Processes that the request is to end are ended even if it fails for want of a disk or a host.
    pub fn request(&mut self, request: Request) -> Result<Response> {
        let to_halt = (request.ends_processes() && self.relay.is_none()).then(|| request.clone());
        match self.ask_until_answered(request) {
            Err(error) if error.code == Code::Storage => {
                self.hang_up();
                Err(match to_halt {
                    Some(request) => halt(&self.paths, &request, error, self.tell),
                    None => error,
                })
            }
            answer => answer,
        }
    }

    fn ask_until_answered(&mut self, mut request: Request) -> Result<Response> {
        if self.connection.is_none() && self.relay.is_none() && !self.paths.exists() {
            // A plan has been checked already, and is too large to try twice.
            let is_plan = matches!(&request, Request::Command(order) if matches!(order.command, Command::Submit(_)));
            match if is_plan { None } else { rehearse(&self.paths, &request)? } {
                Some(response) => return Ok(response),
                None => self.paths.create()?,
            }
        }
        // A request that ends every host that it meets must not be tried for ever.
        let started = Instant::now();
        let paths = self.paths.clone();
        let mut tell = self.tell;
        let is_urgent = request.ends_processes() || matches!(request, Request::Stop { .. } | Request::AwaitStopped(_));
        // Processes can be ended without the host.
        let give_up_at = if is_urgent { Some(started) } else { self.give_up_at };
        loop {
            let mut wait = HostWait::new(&paths, &mut tell).giving_up_at(give_up_at);
            let connection = self.connection(&mut wait)?;
            wait.start_afresh();
            let offset = connection.greeting.offset;
            match connection.ask(&request, &mut wait) {
                Ok(Response::Failed(error)) => return Err(error),
                Ok(response) => return Ok(response),
                Err(error) if error.kind() == io::ErrorKind::InvalidData => {
                    return Err(Error::storage(format!("the host's answer cannot be read: {error}"))
                        .hint("run `dagboard stop`, and start it again"));
                }
                Err(error) if connection.is_host() && started.elapsed() > PATIENCE => {
                    return Err(self.paths.unusable(error));
                }
                Err(_) => self.hang_up(),
            }
            if let Request::Command(order) = &mut request {
                order.sent_at.get_or_insert(offset);
            }
        }
    }

    pub fn command(&mut self, command: impl Into<Command>) -> Result<Reply> {
        self.command_with_overrides(command.into(), None)
    }

    pub fn command_with_overrides(&mut self, command: Command, overrides: Option<RunOverrides>) -> Result<Reply> {
        let order =
            CommandRequest { command, caller: self.caller.clone(), id: uuid::Uuid::new_v4(), sent_at: None, overrides };
        match self.request(Request::Command(Box::new(order)))? {
            Response::Reply(reply) => Ok(reply),
            _ => Err(unexpected()),
        }
    }

    /// Hands in an attempt's report. The board hears of one that is refused, so that exit 0 does not then count as done.
    pub fn report(&mut self, report: Result<Report>) -> Result<Reply> {
        let reply = report.and_then(|report| self.command(OwnAction::Report(report)));
        reply.inspect_err(|error| {
            if error.code == Code::BadInput {
                let _ = self.command(OwnAction::NoteRefusal(error.message.clone()));
            }
        })
    }

    /// The same for a completion, with the message for the task's commit if it gives one.
    pub fn complete(&mut self, completion: Result<(Report, Option<String>)>) -> Result<Reply> {
        let report = completion.and_then(|(report, message)| {
            let named = message.map(|text| self.command(OwnAction::CommitMessage(text)));
            named.transpose().map(|_| report)
        });
        self.report(report)
    }

    /// Gives the command, and returns once the processes that it stops are gone.
    pub fn command_and_wait(&mut self, command: impl Into<Command>) -> Result<Reply> {
        let reply = self.command(command)?;
        if !reply.stopping.is_empty() {
            self.request(Request::AwaitStopped(reply.stopping.clone()))?;
        }
        Ok(reply)
    }

    /// The board, less what is on its shelf.
    pub fn open_work(&mut self) -> Result<Board> {
        self.state(Request::State)
    }

    /// The same, for a caller that asks git itself.
    pub fn recorded(&mut self) -> Result<Board> {
        self.state(Request::Recorded)
    }

    fn state(&mut self, request: Request) -> Result<Board> {
        match self.request(request)? {
            Response::State(state) => state.into_board(&self.paths),
            _ => Err(unexpected()),
        }
    }

    pub fn task(&mut self, name: &str) -> Result<TaskView> {
        self.view(Request::Task { name: name.to_owned(), caller: self.caller.clone() })
    }

    pub fn await_task(&mut self, task: TaskIx, seconds: u64) -> Result<TaskView> {
        let give_up = Instant::now() + Duration::from_secs(seconds);
        loop {
            let left = give_up.saturating_duration_since(Instant::now());
            let view = self.view(Request::AwaitTask { task, seconds: left.as_secs_f64().ceil() as u64 })?;
            if view.status != Status::Running || Instant::now() >= give_up {
                return Ok(view);
            }

            self.hang_up();
            std::thread::sleep(HOSTLESS_LOOK);
        }
    }

    fn view(&mut self, request: Request) -> Result<TaskView> {
        match self.request(request)? {
            Response::Task(view) => Ok(*view),
            _ => Err(unexpected()),
        }
    }

    pub fn attempt(&self) -> Result<AttemptName> {
        match &self.caller {
            Caller::Attempt(name) => Ok(name.clone()),
            Caller::Person => Err(crate::engine::command::outside_attempt()),
        }
    }

    pub fn own_task(&mut self) -> Result<OwnView> {
        match self.request(Request::Own(self.attempt()?))? {
            Response::Own(view) => Ok(*view),
            _ => Err(unexpected()),
        }
    }

    /// The process id of the host, unless it is only a stand-in.
    pub fn lasting_host(&mut self) -> Result<Option<u32>> {
        if self.is_relayed() {
            let board = self.recorded()?;
            return Ok(self.host_behind_relay(&board));
        }
        if !self.paths.exists() {
            return Ok(None);
        }
        let paths = self.paths.clone();
        let mut tell = self.tell;
        let mut wait = HostWait::new(&paths, &mut tell).giving_up_at(self.give_up_at);
        let greeting = &self.connection(&mut wait)?.greeting;
        Ok((!greeting.is_brief).then_some(greeting.pid))
    }

    /// A keeper greets for itself, so only the `board` shows whether its host starts work.
    fn host_behind_relay(&self, board: &Board) -> Option<u32> {
        let holder = Holder::of(&self.paths).filter(|_| self.is_relayed() && board.setup.scope != Scope::Nothing)?;
        Some(holder.process.pid as u32)
    }

    /// The host that answered the last request, if it is `dagboard serve`.
    pub fn server(&self) -> Option<Process> {
        let connection = self.connection.as_ref()?;
        let holder = connection.holder.filter(|holder| holder.is_server)?;
        Some(holder.process).filter(|process| process.pid as u32 == connection.greeting.pid)
    }
}

fn unexpected() -> Error {
    Error::storage("the host gave an answer of the wrong kind").hint("run `dagboard stop`, and start it again")
}
