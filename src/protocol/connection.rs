//! One connection to the host, which this process becomes if there is none.

use super::host::{Greeting, Request, Response};
use crate::base::error::{Error, Result};
use crate::base::paths::BoardPaths;
use crate::base::{sys, wire};
use std::io::{self, BufReader};
use std::os::unix::net::UnixStream;
use std::path::Path;
use std::time::{Duration, Instant};

/// How long a host may take to greet, or to open a large board, before it counts as stuck.
pub(super) const PATIENCE: Duration = Duration::from_secs(60);

/// How soon to try for the lock again. A lasting host is quicker, or a stream of verbs would keep it out.
const BRIEF_RETRY: Duration = Duration::from_millis(10);

const LASTING_RETRY: Duration = Duration::from_millis(1);

pub struct Connection {
    stream: BufReader<UnixStream>,
    pub greeting: Greeting,
    /// Declared last, so that the stream is closed before the host is.
    host: Option<LocalHost>,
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
            Ok(connection) => Ok(Some(connection)),
            Err(error) if error.kind() == io::ErrorKind::WouldBlock => Err(stuck()),
            Err(error) if error.raw_os_error() == Some(rustix::io::Errno::PERM.raw_os_error()) => Err(Error::refused(
                "this process may not open the board's socket, as in an agent's sandbox",
            )
            .hint("use the board's MCP tools instead, such as task_complete, task_block, task_fail and task_progress")),
            Err(_) => Ok(None),
        }
    }

    /// Connects to the host, or becomes it. One that means to last waits for a brief host to leave.
    pub fn establish(
        paths: &BoardPaths,
        fallback: Fallback,
        role: HostRole,
        notices: &mut Vec<String>,
    ) -> Result<Connection> {
        let started = Instant::now();
        while started.elapsed() < PATIENCE {
            match Connection::open(&paths.socket())? {
                Some(connection) if role == HostRole::Brief || !connection.greeting.is_brief => return Ok(connection),
                Some(_) => {}
                None => {
                    if let Some(host) = (fallback.start)(paths, role, notices)? {
                        let connection = Connection::open(&paths.socket())?
                            .ok_or_else(|| Error::storage("the dispatcher did not start"))?;
                        return Ok(Connection { host: Some(host), ..connection });
                    }
                }
            }
            std::thread::sleep(if role == HostRole::Brief { BRIEF_RETRY } else { LASTING_RETRY });
        }
        Err(stuck())
    }

    pub fn is_host(&self) -> bool {
        self.host.is_some()
    }

    pub fn take_host(&mut self) -> Option<LocalHost> {
        self.host.take()
    }

    pub fn ask(&mut self, request: &Request) -> io::Result<Response> {
        if let Err(error) = self.greeting.check(request) {
            return Ok(Response::Failed(error));
        }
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

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum HostRole {
    /// Serves one verb and starts no work.
    Brief,
    Lasting {
        jobs: Option<usize>,
    },
}

/// A host on a thread of this process. Dropping it closes the board; attempts go on.
pub type LocalHost = Box<dyn Send>;

/// What a client falls back on where no process hosts the board. `host` provides it.
#[derive(Clone, Copy)]
pub struct Fallback {
    /// Starts a host in this process and notes what it had to mend. `None` if another process has the lock.
    pub start: fn(&BoardPaths, HostRole, &mut Vec<String>) -> Result<Option<LocalHost>>,
    /// Answers as an empty board would. `None` if the request would change it.
    pub rehearse: fn(&BoardPaths, &Request) -> Result<Option<Response>>,
}
