//! The host: the one process at a time that owns the store and dispatches.

mod alerts;
mod awake;
mod callers;
mod dispatcher;
mod environments;
mod git_jobs;
pub mod halt;
mod input;
mod keepers;
mod last_output;
mod logic;
mod merges;
mod peers;
mod pulls;
mod trials;

pub mod register;

pub use logic::HostRole;

use crate::base::error::{Error, Result};
use crate::base::paths::BoardPaths;
use crate::base::{diagnostics, sys};
use crate::board::Board;
use crate::board::setup::Setup;
use crate::board::shelf::without_shelf;
use crate::engine::Engine;
use crate::keeper::Ledger;
use crate::protocol::holder::Holder;
use crate::protocol::host::{Request, Response};
use crate::settings::Watched;
use crate::store::{self, Store};
use dispatcher::Dispatcher;
use input::Input;
use std::fs::{File, OpenOptions};
use std::os::unix::fs::{OpenOptionsExt, PermissionsExt};
use std::os::unix::net::UnixListener;
use std::thread::JoinHandle;
use tokio::sync::mpsc;

/// Refuses a board of which any part says that a newer version wrote it.
pub fn check_versions(paths: &BoardPaths) -> Result<()> {
    store::check_format(paths)?;
    Ledger::check_versions(paths)
}

/// The right to use the store. It is given up when dropped, or when the process dies.
pub struct Lock {
    file: File,
}

impl Lock {
    /// `None` if another process has it.
    pub fn take(paths: &BoardPaths) -> Result<Option<Lock>> {
        check_versions(paths)?;
        Ledger::check_keepers(paths)?;
        paths.create()?;
        let file = OpenOptions::new().create(true).truncate(false).write(true).mode(0o600).open(paths.lock());
        Ok(file.and_then(sys::try_lock).map_err(|error| paths.unusable(error))?.map(|file| Lock { file }))
    }

    /// Says that its holder no longer answers, so that nobody takes that for a fault.
    fn sign_off(&self) {
        Holder::write(None, &self.file);
    }

    /// Whether the board's folder was deleted, so that whatever is in its place is another host's.
    fn is_void(&self) -> bool {
        crate::base::sys::is_unlinked(&self.file)
    }
}

/// Tries the request on an empty board, so that neither a read nor a refusal creates one.
/// `None` if the request would change it.
pub fn rehearse(paths: &BoardPaths, request: &Request) -> Result<Option<Response>> {
    let now = sys::now();
    let mut engine = Engine::new(Board::default(), 0);
    engine.set_setup(Setup { rules: Watched::new(&paths.root).rules().clone(), ..Setup::default() });
    match request {
        Request::Command(order) => {
            let reply = engine.command(now, &order.caller, order.command.clone())?;
            Ok(engine.pending().is_empty().then_some(Response::Reply(reply)))
        }
        query => Ok(without_shelf(logic::queries::answer(engine.board(), query, now, now))?.or(Some(Response::Done))),
    }
}

/// A host on a thread of this process. Dropping it closes the board; attempts go on.
pub struct Host {
    inputs: mpsc::UnboundedSender<Input>,
    thread: Option<JoinHandle<()>>,
}

impl Host {
    /// `None` if another process has the lock. What had to be mended in the store is added to `told`.
    pub fn start(paths: &BoardPaths, role: HostRole, told: &mut Vec<String>) -> Result<Option<Host>> {
        let Some(lock) = Lock::take(paths)? else { return Ok(None) };
        diagnostics::start(paths.diagnostic_log(), "host");
        let is_new = !paths.exists();
        let (store, board, notices) = Store::open(paths)?;
        if let Err(error) = crate::git::guard::protect_board(paths) {
            tracing::warn!(%error, "the board is not safe from `git clean`");
        }
        if is_new || role != HostRole::Brief {
            register::add(paths);
        }
        tracing::info!(?role, events = board.seq(), mended = notices.len(), "opened the board");
        let listener = listen(paths).map_err(|error| paths.unusable(error))?;
        let is_server = matches!(role, HostRole::Lasting { is_server: true, .. });
        Holder::write(Some(Holder { process: sys::Process::own(), is_server }), &lock.file);
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
        let runtime = runtime.map_err(|error| Error::storage(format!("cannot start the dispatcher: {error}")))?;
        let (inputs, inbox) = mpsc::unbounded_channel();
        let paths = paths.clone();
        let sender = inputs.clone();
        let thread = std::thread::spawn(move || {
            let dispatch =
                async { Dispatcher::new(paths, role, store, board, sender).run(listener, inbox, lock).await };
            tokio::task::LocalSet::new().block_on(&runtime, dispatch);
            runtime.shutdown_background();
        });
        told.extend(notices);
        Ok(Some(Host { inputs, thread: Some(thread) }))
    }
}

impl Drop for Host {
    fn drop(&mut self) {
        let _ = self.inputs.send(Input::News(logic::News::Leave));
        let _ = self.thread.take().map(JoinHandle::join);
    }
}

fn listen(paths: &BoardPaths) -> std::io::Result<UnixListener> {
    let _ = std::fs::remove_file(paths.socket());
    let listener = crate::base::sys::with_short_path(&paths.socket(), |path| UnixListener::bind(path))?;
    std::fs::set_permissions(paths.socket(), PermissionsExt::from_mode(0o600))?;
    listener.set_nonblocking(true)?;
    Ok(listener)
}
