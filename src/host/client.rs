//! Talking to the host, or standing in for one briefly where there is none.

use super::protocol::{Greeting, Loan, Order, Request, Response};
use super::{Host, Lock, Tenure};
use crate::board::setup::Setup;
use crate::board::view::{OwnView, TaskView};
use crate::board::{Board, Status, TaskIx};
use crate::engine::Engine;
use crate::engine::command::{AttemptName, Caller, Command, Reply};
use crate::error::{Error, Result};
use crate::place::Place;
use crate::settings::Watched;
use crate::{sys, wire};
use std::io::{self, BufReader};
use std::os::unix::net::UnixStream;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

/// How long a host may take to greet, or to open a large board, before it counts as stuck.
const PATIENCE: Duration = Duration::from_secs(60);
/// How soon to try for the lock again. A lasting host is quicker, or a stream of verbs would keep it out.
const BRIEF_RETRY: Duration = Duration::from_millis(10);
const LASTING_RETRY: Duration = Duration::from_millis(1);

/// How often to look at a task that runs on while there is no host to wait in.
const HOSTLESS_LOOK: Duration = Duration::from_millis(250);

pub struct Connection {
    stream: BufReader<UnixStream>,
    pub greeting: Greeting,
    /// Declared last, so that the stream is closed before the host is.
    host: Option<Host>,
}

impl Connection {
    /// `None` if nobody is listening.
    pub fn open(socket: &Path) -> Result<Option<Connection>> {
        let greet = || {
            let mut stream =
                BufReader::with_capacity(64 << 10, sys::with_short_path(socket, |path| UnixStream::connect(path))?);
            stream.get_ref().set_read_timeout(Some(PATIENCE))?;
            let greeting: Greeting = wire::read(&mut stream)?;
            stream.get_ref().set_read_timeout(None)?;
            io::Result::Ok(Connection { stream, greeting, host: None })
        };
        match greet() {
            Ok(Connection { greeting, .. }) if greeting.protocol != wire::PROTOCOL => Err(Error::storage(format!(
                "the board's host is dagboard {}, which cannot talk to this one, {}",
                greeting.version,
                env!("CARGO_PKG_VERSION")
            ))
            .hint(format!("end it with `kill {}` and start it again; running tasks go on", greeting.pid))),
            Ok(connection) => Ok(Some(connection)),
            Err(error) if error.kind() == io::ErrorKind::WouldBlock => Err(stuck()),
            Err(_) => Ok(None),
        }
    }

    /// Connects to the host, or becomes it. A lasting tenure waits for a brief host to leave.
    pub fn establish(place: &Place, tenure: Tenure, notices: &mut Vec<String>) -> Result<Connection> {
        let started = Instant::now();
        while started.elapsed() < PATIENCE {
            match Connection::open(&place.socket())? {
                Some(connection) if tenure == Tenure::Brief || !connection.greeting.is_brief => return Ok(connection),
                Some(_) => {}
                None => {
                    if let Some(lock) = Lock::take(place)? {
                        let (host, mended) = Host::start(place, lock, tenure)?;
                        notices.extend(mended);
                        let connection = Connection::open(&place.socket())?
                            .ok_or_else(|| Error::storage("the dispatcher did not start"))?;
                        return Ok(Connection { host: Some(host), ..connection });
                    }
                }
            }
            std::thread::sleep(if tenure == Tenure::Brief { BRIEF_RETRY } else { LASTING_RETRY });
        }
        Err(stuck())
    }

    pub fn is_host(&self) -> bool {
        self.host.is_some()
    }

    pub fn take_host(&mut self) -> Option<Host> {
        self.host.take()
    }

    pub fn ask(&mut self, request: &Request) -> io::Result<Response> {
        // A host that refuses a request part-way says why before it hangs up.
        let sent = wire::write(self.stream.get_ref(), request);
        self.next().map_err(|error| sent.err().unwrap_or(error))
    }

    pub fn next(&mut self) -> io::Result<Response> {
        wire::read(&mut self.stream)
    }

    pub fn has_more(&self) -> bool {
        !self.stream.buffer().is_empty()
    }

    /// A handle that ends a blocked read from another thread.
    pub fn breaker(&self) -> io::Result<UnixStream> {
        self.stream.get_ref().try_clone()
    }
}

fn stuck() -> Error {
    Error::storage("the board's host does not answer").hint("it may be suspended: bring it back with `fg`, or end it")
}

/// Gives requests to whichever host there is, asking again if one is lost. No command is obeyed twice.
pub struct Client {
    place: Place,
    pub caller: Caller,
    /// On a cluster's node, the keeper's socket stands in for the host's.
    relay: Option<PathBuf>,
    connection: Option<Connection>,
    /// What had to be mended in the store.
    pub notices: Vec<String>,
}

impl Client {
    pub fn for_person(place: &Place) -> Client {
        Client { place: place.clone(), caller: Caller::Person, relay: None, connection: None, notices: Vec::new() }
    }

    /// Acts with the authority of the attempt that this process is part of, if it is one of this board's.
    pub fn new(place: &Place) -> Client {
        let variable = |name| std::env::var(name).ok().filter(|value| !value.is_empty());
        let attempt = || {
            let id = variable("DAGBOARD_TASK").filter(|_| Place::from_environment().as_ref() == Some(place))?;
            let task = variable("DAGBOARD_MISSION").map_or(id.clone(), |mission| format!("{mission}/{id}"));
            Some(AttemptName {
                task,
                number: variable("DAGBOARD_ATTEMPT").and_then(|number| number.parse().ok()).unwrap_or(0),
            })
        };
        match attempt() {
            Some(name) => Client {
                caller: Caller::Attempt(name),
                relay: variable("DAGBOARD_SOCKET").map(PathBuf::from),
                ..Client::for_person(place)
            },
            None => Client::for_person(place),
        }
    }

    /// Lets go of the host, which closes the board if this process was hosting it.
    pub fn hang_up(&mut self) {
        self.connection = None;
    }

    fn connection(&mut self) -> Result<&mut Connection> {
        let connection = match (self.connection.take(), &self.relay) {
            (Some(connection), _) => connection,
            (None, Some(relay)) => {
                Connection::open(relay)?.ok_or_else(|| Error::storage("this attempt's keeper is gone"))?
            }
            (None, None) => Connection::establish(&self.place, Tenure::Brief, &mut self.notices)?,
        };
        Ok(self.connection.insert(connection))
    }

    pub fn request(&mut self, mut request: Request) -> Result<Response> {
        if self.connection.is_none() && self.relay.is_none() && !self.place.exists() {
            // A plan has been checked already, and is too large to try twice.
            let is_plan =
                matches!(&request, Request::Command(order) if matches!(order.command, Command::Submit { .. }));
            match if is_plan { None } else { self.rehearse(&request)? } {
                Some(response) => return Ok(response),
                None => self.place.create()?,
            }
        }
        // A request that ends every host that it meets must not be tried for ever.
        let started = Instant::now();
        loop {
            let connection = self.connection()?;
            let offset = connection.greeting.offset;
            match connection.ask(&request) {
                Ok(Response::Failed(error)) => return Err(error),
                Ok(response) => return Ok(response),
                Err(error) if error.kind() == io::ErrorKind::InvalidData => {
                    return Err(Error::storage(format!("the host's answer cannot be read: {error}"))
                        .hint("run `dagboard stop`, and start it again"));
                }
                Err(error) if connection.is_host() && started.elapsed() > PATIENCE => {
                    return Err(self.place.unusable(error));
                }
                Err(_) => self.hang_up(),
            }
            if let Request::Command(order) = &mut request {
                order.sent_at.get_or_insert(offset);
            }
        }
    }

    /// Tries the request on an empty board, so that neither a read nor a refusal creates one.
    fn rehearse(&self, request: &Request) -> Result<Option<Response>> {
        let now = sys::now();
        let mut engine = Engine::new(Board::default(), 0);
        engine.set_setup(Setup { rules: Watched::new(&self.place.root).rules().clone(), ..Setup::default() });
        match request {
            Request::Command(order) => {
                let reply = engine.command(now, &order.caller, order.command.clone())?;
                Ok(engine.pending().is_empty().then_some(Response::Reply(reply)))
            }
            query => match super::queries::answer(engine.board(), query, now, now) {
                Some(Response::Failed(error)) => Err(error),
                answer => Ok(answer.or(Some(Response::Done))),
            },
        }
    }

    pub fn command(&mut self, command: Command) -> Result<Reply> {
        self.command_with_loan(command, None)
    }

    pub fn command_with_loan(&mut self, command: Command, loan: Option<Loan>) -> Result<Reply> {
        let order = Order { command, caller: self.caller.clone(), id: uuid::Uuid::new_v4(), sent_at: None, loan };
        match self.request(Request::Command(Box::new(order)))? {
            Response::Reply(reply) => Ok(reply),
            _ => Err(unexpected()),
        }
    }

    /// Gives the command, and returns once the processes that it stops are gone.
    pub fn command_and_wait(&mut self, command: Command) -> Result<Reply> {
        let reply = self.command(command)?;
        if !reply.stopping.is_empty() {
            self.request(Request::AwaitStopped(reply.stopping.clone()))?;
        }
        Ok(reply)
    }

    pub fn board(&mut self) -> Result<Board> {
        match self.request(Request::State)? {
            Response::State(state) => Ok(state.into_board()),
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
            Caller::Person => Err(crate::engine::outside_attempt()),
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
        if self.relay.is_none() && !self.place.exists() {
            return Ok(None);
        }
        self.connection().map(|connection| Some(connection.greeting.pid).filter(|_| !connection.greeting.is_brief))
    }
}

fn unexpected() -> Error {
    Error::storage("the host gave an answer of the wrong kind").hint("run `dagboard stop`, and start it again")
}
