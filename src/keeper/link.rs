//! A keeper's line to its host, which may drop and be picked up by another host.

use crate::base::wire::{self, Lines, PROTOCOL};
use crate::protocol::host::Response;
use crate::protocol::keeper::{FromKeeper, ToKeeper};
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, Read};
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::os::unix::net::{UnixListener, UnixStream};
use std::sync::{Arc, Mutex, mpsc};
use std::time::Duration;

/// A host that takes nothing for this long is suspended, and must not hold up a timeout.
const SEND_PATIENCE: Duration = Duration::from_millis(200);

/// The writing half, which relay threads share.
#[derive(Clone, Default)]
pub struct Sender(Arc<Mutex<Outbox>>);

#[derive(Default)]
struct Outbox {
    to: Option<File>,
    /// What a slow host has not taken yet.
    unsent: Vec<u8>,
}

impl Sender {
    pub fn send(&self, message: &FromKeeper) {
        let Ok(mut outbox) = self.0.lock() else { return };
        let is_vital = !matches!(message, FromKeeper::Update(_, update) if !update.is_vital());
        if outbox.to.is_some() && (is_vital || outbox.unsent.is_empty()) {
            outbox.unsent.extend(wire::encode(message));
        }
        while !outbox.unsent.is_empty() {
            let Outbox { to: Some(to), unsent } = &mut *outbox else { return };
            match io::Write::write(to, unsent) {
                Ok(written) => {
                    unsent.drain(..written);
                }
                Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                Err(error) if error.kind() == io::ErrorKind::WouldBlock && is_vital => {}
                Err(error) if error.kind() == io::ErrorKind::WouldBlock => return,
                Err(_) => *outbox = Outbox::default(),
            }
        }
    }

    fn point_at(&self, to: Option<File>) {
        if let Ok(mut outbox) = self.0.lock() {
            *outbox = Outbox { to, unsent: Vec::new() };
        }
    }
}

/// The relayed requests that await their answers.
pub type Pending = Arc<Mutex<BTreeMap<u64, mpsc::Sender<Response>>>>;

pub struct Link {
    from: Option<File>,
    lines: Lines,
    listener: Option<UnixListener>,
    /// Its host came through the listener, as any process could. Such a host gives no work.
    is_adopted: bool,
    pub sender: Sender,
    pub pending: Pending,
}

impl Link {
    fn new(listener: Option<UnixListener>) -> Link {
        Link {
            from: None,
            lines: Lines::default(),
            listener,
            is_adopted: false,
            sender: Sender::default(),
            pending: Pending::default(),
        }
    }

    pub fn to_host(listener: UnixListener) -> io::Result<Link> {
        let mut link = Link::new(Some(listener));
        link.connect(io::stdin().as_fd().try_clone_to_owned()?.into())?;
        Ok(link)
    }

    /// It carries nothing, and is severed when standard input ends.
    pub fn lifeline() -> io::Result<Link> {
        Ok(Link { from: Some(io::stdin().as_fd().try_clone_to_owned()?.into()), ..Link::new(None) })
    }

    pub fn over_standard_streams() -> io::Result<Link> {
        let link = Link::lifeline()?;
        link.sender.point_at(Some(io::stdout().as_fd().try_clone_to_owned()?.into()));
        link.send(&FromKeeper::Greeting { protocol: PROTOCOL });
        Ok(link)
    }

    fn connect(&mut self, stream: UnixStream) -> io::Result<()> {
        stream.set_nonblocking(false)?;
        // macOS refuses this once the host has hung up, and its orders are still to be read.
        let _ = stream.set_write_timeout(Some(SEND_PATIENCE));
        let file = File::from(OwnedFd::from(stream));
        self.sender.point_at(Some(file.try_clone()?));
        self.from = Some(file);
        self.lines = Lines::default();
        self.send(&FromKeeper::Greeting { protocol: PROTOCOL });
        tracing::debug!("has a host");
        Ok(())
    }

    pub fn listen_on(&mut self, listener: UnixListener) {
        self.listener = Some(listener);
    }

    pub fn is_connected(&self) -> bool {
        self.from.is_some()
    }

    /// Whether it is down and nobody can pick it up again.
    pub fn is_severed(&self) -> bool {
        self.from.is_none() && self.listener.is_none()
    }

    pub fn send(&self, message: &FromKeeper) {
        self.sender.send(message);
    }

    /// What to wait on: the host, or with none, the socket where the next one knocks.
    pub fn fd(&self) -> Option<BorrowedFd<'_>> {
        self.from.as_ref().map(File::as_fd).or(self.listener.as_ref().map(UnixListener::as_fd))
    }

    /// Every message that has arrived, from this host and from any that came and went.
    pub fn receive(&mut self) -> Vec<ToKeeper> {
        let mut messages = Vec::new();
        let mut buffer = [0; 16 << 10];
        // The rest of a message that has begun is on its way.
        while self.fd().is_some_and(|fd| is_readable(fd, if self.lines.is_mid_line() { 1 } else { 0 })) {
            let Some(from) = &mut self.from else {
                let Some((stream, _)) = self.listener.as_ref().and_then(|listener| listener.accept().ok()) else {
                    break;
                };
                self.is_adopted = true;
                let _ = self.connect(stream);
                continue;
            };
            match from.read(&mut buffer) {
                Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                Ok(0) | Err(_) => {
                    tracing::debug!("lost its host");
                    self.from = None;
                    self.lines = Lines::default();
                    self.sender.point_at(None);
                }
                Ok(read) => {
                    for message in
                        self.lines.push(&buffer[..read]).iter().filter_map(|line| serde_json::from_slice(line).ok())
                    {
                        messages.extend(self.route(message));
                    }
                }
            }
        }
        messages
    }

    fn route(&self, message: ToKeeper) -> Option<ToKeeper> {
        let ToKeeper::Relayed(id, response) = message else {
            return Some(message).filter(|message| !self.is_adopted || !matches!(message, ToKeeper::Run(_)));
        };
        let _ = self.pending.lock().ok()?.remove(&id)?.send(*response);
        None
    }
}

fn is_readable(fd: BorrowedFd, patience_seconds: i64) -> bool {
    let timeout = Timespec { tv_sec: patience_seconds, tv_nsec: 0 };
    rustix::io::retry_on_intr(|| poll(&mut [PollFd::new(&fd, PollFlags::IN)], Some(&timeout)))
        .is_ok_and(|ready| ready > 0)
}
