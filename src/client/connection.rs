//! One connection to the host, which this process becomes if there is none.

use super::host_wait::{Awaited, HostWait, LOOK_EVERY};
use crate::base::error::{Error, Result};
use crate::base::paths::BoardPaths;
use crate::base::{sys, wire};
use crate::host::{Host, HostRole};
use crate::protocol::holder::Holder;
use crate::protocol::host::{Greeting, Request, Response};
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
    host: Option<Host>,
}

impl Connection {
    /// `None` if nobody is listening.
    pub fn open(socket: &Path, wait: &mut HostWait) -> Result<Option<Connection>> {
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
        let greeting = read_line(&mut stream, Awaited::Greeting, wait)?.and_then(|line| wire::decode(&line));
        Ok(greeting.ok().map(|greeting| Connection { stream, greeting, holder: None, host: None }))
    }

    /// Connects to the host, or becomes it. One that means to last waits for a brief host to leave.
    pub fn establish(
        paths: &BoardPaths,
        role: HostRole,
        notices: &mut Vec<String>,
        wait: &mut HostWait,
    ) -> Result<Connection> {
        loop {
            match Connection::open(&paths.socket(), wait)? {
                Some(connection) if role == HostRole::Brief || !connection.greeting.is_brief => {
                    return Ok(Connection { holder: Holder::of(paths), ..connection });
                }
                Some(_) => {}
                None => {
                    if let Some(host) = Host::start(paths, role, notices)? {
                        wait.start_afresh();
                        let connection = Connection::open(&paths.socket(), wait)?
                            .ok_or_else(|| Error::storage("the dispatcher did not start"))?;
                        return Ok(Connection { host: Some(host), ..connection });
                    }
                }
            }
            wait.keep(Awaited::Socket)?;
            std::thread::sleep(if role == HostRole::Brief { BRIEF_RETRY } else { LASTING_RETRY });
        }
    }

    pub fn is_host(&self) -> bool {
        self.host.is_some()
    }

    pub fn take_host(&mut self) -> Option<Host> {
        self.host.take()
    }

    /// If the wait gives up, its error is the response, and the connection is of no more use.
    pub fn ask(&mut self, request: &Request, wait: &mut HostWait) -> io::Result<Response> {
        if let Err(error) = self.greeting.check(request) {
            return Ok(Response::Failed(error));
        }
        let sent = match write_all(self.stream.get_ref(), &wire::encode(request), wait) {
            Ok(sent) => sent,
            Err(error) => return Ok(Response::Failed(error)),
        };
        let awaited = match request {
            Request::AwaitStopped(_) | Request::Stop { interrupt: true } => Awaited::Ends,
            Request::AwaitTask { .. } | Request::Watch(_) => Awaited::News,
            _ => Awaited::Answer,
        };
        // A host that refuses a request part-way says why before it hangs up.
        self.next(awaited, wait).map_err(|error| sent.err().unwrap_or(error))
    }

    pub fn next(&mut self, awaited: Awaited, wait: &mut HostWait) -> io::Result<Response> {
        match read_line(&mut self.stream, awaited, wait) {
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

/// The outer error is the wait's, and the inner one the socket's.
fn read_line(from: &mut BufReader<UnixStream>, awaited: Awaited, wait: &mut HostWait) -> Result<io::Result<Vec<u8>>> {
    let mut line = Vec::new();
    loop {
        match from.read_until(b'\n', &mut line) {
            Err(error) if error.kind() == io::ErrorKind::WouldBlock => wait.keep(awaited)?,
            read => return Ok(read.map(|_| line)),
        }
    }
}

fn write_all(mut to: &UnixStream, mut bytes: &[u8], wait: &mut HostWait) -> Result<io::Result<()>> {
    while !bytes.is_empty() {
        match to.write(bytes) {
            Ok(written) => bytes = &bytes[written..],
            Err(error) if error.kind() == io::ErrorKind::WouldBlock => wait.keep(Awaited::Answer)?,
            Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
            Err(error) => return Ok(Err(error)),
        }
    }
    Ok(Ok(()))
}
