//! One connection to the host, which this process becomes if there is none.

use super::holder::Holder;
use super::host::{Greeting, Request, Response};
use super::vigil::{Awaited, LOOK_EVERY, Vigil};
use crate::base::error::{Error, Result};
use crate::base::paths::BoardPaths;
use crate::base::waiting::Tell;
use crate::base::{sys, wire};
use std::io::{self, BufRead, BufReader, Write};
use std::os::unix::net::UnixStream;
use std::path::Path;
use std::time::Duration;

/// How soon to try for the lock again. A lasting host is quicker, or a stream of verbs would keep it out.
const BRIEF_RETRY: Duration = Duration::from_millis(10);

const LASTING_RETRY: Duration = Duration::from_millis(1);

pub struct Connection {
    stream: BufReader<UnixStream>,
    pub greeting: Greeting,
    /// What the lock said when the host greeted.
    pub holder: Option<Holder>,
    /// Declared last, so that the stream is closed before the host is.
    host: Option<LocalHost>,
}

impl Connection {
    /// `None` if nobody is listening.
    pub fn open(socket: &Path, vigil: &mut Vigil) -> Result<Option<Connection>> {
        let stream = match sys::with_short_path(socket, |path| UnixStream::connect(path)) {
            Ok(stream) => stream,
            Err(error) if error.raw_os_error() == Some(rustix::io::Errno::PERM.raw_os_error()) => {
                return Err(Error::refused("this process may not open the board's socket, as in an agent's sandbox").hint(
                    "use the board's MCP tools instead, such as task_complete, task_block, task_fail and task_progress",
                ));
            }
            Err(_) => return Ok(None),
        };
        // macOS refuses these once the host has hung up, and then nothing can block.
        let _ = stream.set_read_timeout(Some(LOOK_EVERY));
        let _ = stream.set_write_timeout(Some(LOOK_EVERY));
        let mut stream = BufReader::with_capacity(64 << 10, stream);
        let greeting = read_line(&mut stream, Awaited::Greeting, vigil)?.and_then(|line| wire::decode(&line));
        Ok(greeting.ok().map(|greeting| Connection { stream, greeting, holder: None, host: None }))
    }

    /// Connects to the host, or becomes it. One that means to last waits for a brief host to leave.
    pub fn establish(
        paths: &BoardPaths,
        fallback: Fallback,
        role: HostRole,
        notices: &mut Vec<String>,
        vigil: &mut Vigil,
    ) -> Result<Connection> {
        loop {
            match Connection::open(&paths.socket(), vigil)? {
                Some(connection) if role == HostRole::Brief || !connection.greeting.is_brief => {
                    return Ok(Connection { holder: Holder::of(paths), ..connection });
                }
                Some(_) => {}
                None => {
                    if let Some(host) = (fallback.start)(paths, role, notices)? {
                        vigil.start_afresh();
                        let connection = Connection::open(&paths.socket(), vigil)?
                            .ok_or_else(|| Error::storage("the dispatcher did not start"))?;
                        return Ok(Connection { host: Some(host), ..connection });
                    }
                }
            }
            vigil.keep(Awaited::Socket)?;
            std::thread::sleep(if role == HostRole::Brief { BRIEF_RETRY } else { LASTING_RETRY });
        }
    }

    pub fn is_host(&self) -> bool {
        self.host.is_some()
    }

    pub fn take_host(&mut self) -> Option<LocalHost> {
        self.host.take()
    }

    /// If the vigil gives up, its error is the response, and the connection is of no more use.
    pub fn ask(&mut self, request: &Request, vigil: &mut Vigil) -> io::Result<Response> {
        if let Err(error) = self.greeting.check(request) {
            return Ok(Response::Failed(error));
        }
        let sent = match write_all(self.stream.get_ref(), &wire::encode(request), vigil) {
            Ok(sent) => sent,
            Err(error) => return Ok(Response::Failed(error)),
        };
        let awaited = match request {
            Request::AwaitStopped(_) | Request::Stop { interrupt: true } => Awaited::Ends,
            Request::AwaitTask { .. } | Request::Watch(_) => Awaited::News,
            _ => Awaited::Answer,
        };
        // A host that refuses a request part-way says why before it hangs up.
        self.next(awaited, vigil).map_err(|error| sent.err().unwrap_or(error))
    }

    pub fn next(&mut self, awaited: Awaited, vigil: &mut Vigil) -> io::Result<Response> {
        match read_line(&mut self.stream, awaited, vigil) {
            Ok(line) => wire::decode(&line?),
            Err(error) => Ok(Response::Failed(error)),
        }
    }

    /// For a host in this very process, which cannot be suspended while its client runs.
    pub fn never_wake(&self) {
        let _ = self.stream.get_ref().set_read_timeout(None);
    }

    pub fn has_more(&self) -> bool {
        !self.stream.buffer().is_empty()
    }

    /// A handle that ends a blocked read from another thread.
    pub fn breaker(&self) -> io::Result<UnixStream> {
        self.stream.get_ref().try_clone()
    }
}

/// The outer error is the vigil's, and the inner one the socket's.
fn read_line(from: &mut BufReader<UnixStream>, awaited: Awaited, vigil: &mut Vigil) -> Result<io::Result<Vec<u8>>> {
    let mut line = Vec::new();
    loop {
        match from.read_until(b'\n', &mut line) {
            Err(error) if error.kind() == io::ErrorKind::WouldBlock => vigil.keep(awaited)?,
            read => return Ok(read.map(|_| line)),
        }
    }
}

fn write_all(mut to: &UnixStream, mut bytes: &[u8], vigil: &mut Vigil) -> Result<io::Result<()>> {
    while !bytes.is_empty() {
        match to.write(bytes) {
            Ok(written) => bytes = &bytes[written..],
            Err(error) if error.kind() == io::ErrorKind::WouldBlock => vigil.keep(Awaited::Answer)?,
            Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
            Err(error) => return Ok(Err(error)),
        }
    }
    Ok(Ok(()))
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum HostRole {
    /// Serves one verb and starts no work.
    Brief,
    Lasting {
        jobs: Option<usize>,
        /// Hosting is all that its process does.
        is_server: bool,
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
    /// Ends the processes that the request would have, had it not met this error. Adds what it did to the error.
    pub halt: fn(&BoardPaths, &Request, Error, Tell) -> Error,
}
