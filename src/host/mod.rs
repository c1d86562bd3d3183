//! The host: the one process at a time that owns the store and dispatches, and its clients.

mod alerts;
pub mod client;
mod dispatcher;
mod keepers;
mod peers;
pub mod protocol;
mod queries;
pub mod watch;

use crate::error::{Error, Result};
use crate::place::Place;
use crate::store::{self, Store};
use dispatcher::{Dispatcher, Input};
use std::fs::{File, OpenOptions, TryLockError};
use std::os::unix::fs::{OpenOptionsExt, PermissionsExt};
use std::os::unix::net::UnixListener;
use std::thread::JoinHandle;
use tokio::sync::mpsc;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Tenure {
    /// Serves one verb and starts no work.
    Brief,
    Lasting {
        jobs: Option<usize>,
    },
}

/// The right to use the store. It is given up when dropped, or when the process dies.
pub struct Lock {
    file: File,
}

impl Lock {
    /// `None` if another process has it.
    pub fn take(place: &Place) -> Result<Option<Lock>> {
        store::check_format(place)?;
        place.create()?;
        let file = OpenOptions::new().create(true).truncate(false).write(true).mode(0o600).open(place.lock());
        let file = file.map_err(|error| place.unusable(error))?;
        match file.try_lock() {
            Ok(()) => Ok(Some(Lock { file })),
            Err(TryLockError::WouldBlock) => Ok(None),
            Err(TryLockError::Error(error)) => Err(place.unusable(error)),
        }
    }

    /// Whether the board's folder was deleted, so that whatever is in its place is another host's.
    fn is_void(&self) -> bool {
        crate::sys::is_unlinked(&self.file)
    }
}

/// A host on a thread of this process. Dropping it closes the board; attempts go on.
pub struct Host {
    inputs: mpsc::UnboundedSender<Input>,
    thread: Option<JoinHandle<()>>,
}

impl Host {
    /// Also returns what had to be mended in the store.
    pub fn start(place: &Place, lock: Lock, tenure: Tenure) -> Result<(Host, Vec<String>)> {
        let (store, board, notices) = Store::open(place)?;
        let listener = listen(place).map_err(|error| place.unusable(error))?;
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
        let runtime = runtime.map_err(|error| Error::storage(format!("cannot start the dispatcher: {error}")))?;
        let (inputs, inbox) = mpsc::unbounded_channel();
        let (place, sender) = (place.clone(), inputs.clone());
        let thread = std::thread::spawn(move || {
            let dispatch =
                async { Dispatcher::new(place, tenure, store, board, sender).run(listener, inbox, lock).await };
            tokio::task::LocalSet::new().block_on(&runtime, dispatch);
            runtime.shutdown_background();
        });
        Ok((Host { inputs, thread: Some(thread) }, notices))
    }
}

impl Drop for Host {
    fn drop(&mut self) {
        let _ = self.inputs.send(Input::Leave);
        let _ = self.thread.take().map(JoinHandle::join);
    }
}

fn listen(place: &Place) -> std::io::Result<UnixListener> {
    let _ = std::fs::remove_file(place.socket());
    let listener = crate::sys::with_short_path(&place.socket(), |path| UnixListener::bind(path))?;
    std::fs::set_permissions(place.socket(), PermissionsExt::from_mode(0o600))?;
    listener.set_nonblocking(true)?;
    Ok(listener)
}
