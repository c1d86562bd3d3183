//! Following a board as it changes, and taking over as its host when the host goes.

use super::Client;
use super::connection::Connection;
use super::host_wait::{Awaited, HostWait};
use crate::base::error::{Error, Result};
use crate::base::paths::BoardPaths;
use crate::base::sys;
use crate::base::waiting::Tell;
use crate::board::Board;
use crate::board::event::Record;
use crate::board::setup::Setup;
use crate::host::{Host, HostRole, register};
use crate::keeper::Ledger;
use crate::protocol::holder::Holder;
use crate::protocol::host::{Request, Response, Subscription};
use signal_hook::consts::SIGTSTP;
use std::os::unix::net::UnixStream;
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

/// How often to look for a host while there is none to connect to.
const LOOK_AGAIN: Duration = Duration::from_millis(500);

/// The same through a keeper, where it is the only way to hear of a change.
const LOOK_AGAIN_RELAYED: Duration = Duration::from_millis(50);

const BURST: Duration = Duration::from_millis(8);

pub enum Update {
    /// The whole board, at the start and after any change of host.
    Board(Box<Board>, Hosting),
    Changed(Vec<Record>, Option<Box<Setup>>),
    Notice(String),
    Broken(Error),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Hosting {
    Here,
    Elsewhere(u32),
    /// There is no host, and this process may not become one.
    Nobody,
}

#[derive(Default)]
struct Shared {
    /// Someone asked for a host, so a `stop` no longer holds.
    is_asked: bool,
    /// Someone has at any time, so the board may run although this user has never hosted it.
    was_ever_asked: bool,
    is_ending: bool,
    host: Option<Host>,
    breaker: Option<UnixStream>,
}

/// Dropping it ends the watch, and the host if it is in this process.
pub struct Watch {
    paths: BoardPaths,
    /// `None` never hosts.
    role: Option<HostRole>,
    shared: Arc<(Mutex<Shared>, Condvar)>,
}

fn lock(shared: &(Mutex<Shared>, Condvar)) -> MutexGuard<'_, Shared> {
    shared.0.lock().unwrap_or_else(PoisonError::into_inner)
}

/// A suspended host would hold up every verb and worker. The lock keeps the follower from hosting again until `fg`.
fn step_down_and_suspend(shared: &(Mutex<Shared>, Condvar)) {
    let mut shared = lock(shared);
    shared.host = None;
    let _ = signal_hook::low_level::emulate_default_handler(SIGTSTP);
}

impl Watch {
    pub fn new(paths: &BoardPaths, role: Option<HostRole>) -> Watch {
        let shared = Shared { is_asked: paths.exists() && register::has(paths), ..Shared::default() };
        let shared = Arc::new((Mutex::new(shared), Condvar::new()));
        if role.is_some() && !sys::is_ignored(SIGTSTP) {
            let shared = shared.clone();
            sys::on_signals(&[SIGTSTP], move |_| step_down_and_suspend(&shared));
        }
        Watch { paths: paths.clone(), role, shared }
    }

    /// Becomes the host now if there is none. Returns whether it did, and what had to be mended.
    pub fn ensure_host(&self) -> Result<(bool, Vec<String>)> {
        self.ensure_host_telling(|_| {})
    }

    /// The same, and `tell` hears why it is taking long, if it is.
    pub fn ensure_host_telling(&self, mut tell: Tell) -> Result<(bool, Vec<String>)> {
        let mut notices = Vec::new();
        let Some(role) = self.role else { return Ok((false, notices)) };
        let mut wait = HostWait::new(&self.paths, &mut tell);
        let host = Connection::establish(&self.paths, role, &mut notices, &mut wait)?.take_host();
        let _ = std::fs::remove_file(self.paths.stop_marker());
        let is_here = host.is_some();
        let mut shared = lock(&self.shared);
        shared.host = host.or(shared.host.take());
        (shared.is_asked, shared.was_ever_asked) = (true, true);
        self.shared.1.notify_all();
        Ok((is_here, notices))
    }

    pub fn is_hosting(&self) -> bool {
        lock(&self.shared).host.is_some()
    }

    /// Calls `deliver` from another thread with every update, until it returns false.
    pub fn follow(&self, subscription: Subscription, deliver: impl FnMut(Update) -> bool + Send + 'static) {
        let mut follower =
            Follower { paths: self.paths.clone(), role: self.role, shared: self.shared.clone(), subscription, deliver };
        std::thread::spawn(move || {
            if let Err(error) = follower.run() {
                (follower.deliver)(Update::Broken(error));
            }
        });
    }
}

impl Drop for Watch {
    fn drop(&mut self) {
        let mut shared = lock(&self.shared);
        shared.is_ending = true;
        self.shared.1.notify_all();
        let _ = shared.breaker.take().map(|stream| stream.shutdown(std::net::Shutdown::Both));
        let host = shared.host.take();
        drop(shared);
        drop(host);
    }
}

struct Follower<F> {
    paths: BoardPaths,
    role: Option<HostRole>,
    shared: Arc<(Mutex<Shared>, Condvar)>,
    subscription: Subscription,
    deliver: F,
}

impl<F: FnMut(Update) -> bool> Follower<F> {
    fn run(&mut self) -> Result<()> {
        // What the files held when the board was last read with no host.
        let mut seen_alone = None;
        let mut client = Client::new(&self.paths);
        while !lock(&self.shared).is_ending {
            if !client.is_relayed()
                && let Some(connection) = self.connect()?
            {
                seen_alone = None;
                if !self.stream(connection) {
                    break;
                }
                self.subscription.is_returning = true;
                continue;
            }
            let length = self.paths.journal().metadata().map_or(0, |file| file.len());
            let uncollected_ends = Ledger::all(&self.paths).iter().filter(|ledger| ledger.read().has_ended()).count();
            let holder =
                client.is_relayed().then(|| Holder::of(&self.paths).map(|it| it.process).filter(|it| it.is_alive()));
            if seen_alone != Some((length, uncollected_ends, holder)) {
                seen_alone = Some((length, uncollected_ends, holder));
                let board = client.open_work()?;
                client.hang_up();
                self.pass_on(std::mem::take(&mut client.notices));
                let hosting = client.host_behind_relay(&board).map_or(Hosting::Nobody, Hosting::Elsewhere);
                if !(self.deliver)(Update::Board(Box::new(board), hosting)) {
                    break;
                }
            }
            let (shared, is_relayed) = (lock(&self.shared), client.is_relayed());
            let pause = if is_relayed { LOOK_AGAIN_RELAYED } else { LOOK_AGAIN };
            drop(self.shared.1.wait_timeout_while(shared, pause, |it| (is_relayed || !it.is_asked) && !it.is_ending));
        }
        Ok(())
    }

    fn connect(&mut self) -> Result<Option<Connection>> {
        let is_asked = std::mem::take(&mut lock(&self.shared).is_asked);
        let is_trusted = || lock(&self.shared).was_ever_asked || register::has(&self.paths);
        let may_host = is_asked || self.paths.exists() && is_trusted() && !self.paths.stop_marker().exists();
        let (Some(role), true) = (self.role, may_host) else {
            let connection = self.waiting(|paths, wait| Connection::open(&paths.socket(), wait))?;
            return Ok(connection.filter(|connection| !connection.greeting.is_brief));
        };
        let mut notices = Vec::new();
        let mut connection = self.waiting(|paths, wait| Connection::establish(paths, role, &mut notices, wait))?;
        if let Some(host) = connection.take_host() {
            // The old host may have been stopped while this waited for its lock.
            if !is_asked && self.paths.stop_marker().exists() {
                return Ok(None);
            }
            let _ = std::fs::remove_file(self.paths.stop_marker());
            let mut shared = lock(&self.shared);
            if !shared.is_ending {
                shared.host = Some(host);
            }
        }
        self.pass_on(notices);
        Ok(Some(connection))
    }

    /// Runs `wait`, and delivers a notice if a host holds it up.
    fn waiting<T>(&mut self, wait: impl FnOnce(&BoardPaths, &mut HostWait) -> T) -> T {
        let mut tell = |words: &str| {
            (self.deliver)(Update::Notice(words.to_owned()));
        };
        wait(&self.paths, &mut HostWait::new(&self.paths, &mut tell))
    }

    fn pass_on(&mut self, notices: Vec<String>) {
        for notice in notices {
            (self.deliver)(Update::Notice(notice));
        }
    }

    /// Delivers updates until the connection ends. Returns whether they are still wanted.
    fn stream(&mut self, mut connection: Connection) -> bool {
        let is_here = connection.greeting.pid == std::process::id();
        lock(&self.shared).breaker = connection.breaker().ok();
        // As the host, this process's own environment and `-j` apply to everything.
        let subscription = Subscription {
            overrides: if is_here { None } else { self.subscription.overrides.clone() },
            ..self.subscription.clone()
        };
        if is_here {
            connection.never_wake();
        }
        let mut next = self.waiting(|_, wait| connection.ask(&Request::Watch(subscription), wait));
        let mut caught_up = Instant::now();
        let hosting = if is_here { Hosting::Here } else { Hosting::Elsewhere(connection.greeting.pid) };
        loop {
            let update = match next {
                Ok(Response::State(state)) => state
                    .into_board(&self.paths)
                    .map_or_else(Update::Broken, |board| Update::Board(Box::new(board), hosting)),
                Ok(Response::Changed { records, setup }) => Update::Changed(records, setup),
                Ok(Response::Failed(error)) => Update::Broken(error),
                Err(error) if error.kind() == std::io::ErrorKind::InvalidData => Update::Broken(
                    Error::storage(format!("the host's news cannot be read: {error}"))
                        .hint("run `dagboard stop`, and start it again"),
                ),
                _ => {
                    lock(&self.shared).is_asked = false;
                    return true;
                }
            };
            let is_broken = matches!(update, Update::Broken(_));
            if !(self.deliver)(update) || is_broken {
                return false;
            }
            // In a burst, changes are left to gather: waking for each would slow the work being watched.
            if !connection.has_more() && std::mem::replace(&mut caught_up, Instant::now()).elapsed() < BURST {
                std::thread::sleep(BURST);
                caught_up = Instant::now();
            }
            next = self.waiting(|_, wait| connection.next(Awaited::News, wait));
        }
    }
}
