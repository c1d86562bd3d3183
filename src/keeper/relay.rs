//! A private socket through which an attempt's processes reach the board, from the sandbox or from a cluster's node.

use super::link::Link;
use crate::base::error::Error;
use crate::base::{sys, wire};
use crate::protocol::host::{Greeting, Request, Response};
use crate::protocol::keeper::FromKeeper;
use std::io::{self, BufReader};
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::{Arc, mpsc};

/// The variable that tells those processes where it is.
pub const VARIABLE: &str = "DAGBOARD_SOCKET";

pub type Answerer = Arc<dyn Fn(Request) -> Response + Send + Sync>;

/// It takes connections until it is dropped.
pub struct Relay {
    socket: PathBuf,
    is_closed: Arc<AtomicBool>,
}

impl Relay {
    pub fn start(socket: PathBuf, answer: Answerer) -> io::Result<Relay> {
        let listener = sys::with_short_path(&socket, |path| UnixListener::bind(path))?;
        let relay = Relay { socket, is_closed: Arc::default() };
        let is_closed = relay.is_closed.clone();
        std::thread::Builder::new().spawn(move || {
            for stream in listener.incoming().take_while(|_| !is_closed.load(Ordering::Acquire)).flatten() {
                let answer = answer.clone();
                let _ = std::thread::Builder::new().spawn(move || serve(stream, &answer));
            }
        })?;
        Ok(relay)
    }
}

impl Drop for Relay {
    fn drop(&mut self) {
        self.is_closed.store(true, Ordering::Release);
        // This wakes its thread.
        let _ = sys::with_short_path(&self.socket, |path| UnixStream::connect(path));
    }
}

fn serve(stream: UnixStream, answer: &Answerer) -> io::Result<()> {
    wire::write(&stream, &Greeting::new(true, 0))?;
    let mut from = BufReader::new(&stream);
    loop {
        wire::write(&stream, &answer(wire::read(&mut from)?))?;
    }
}

/// On a node: passes each request up to the keeper that ran `srun`.
pub fn over(link: &Link) -> Answerer {
    let (sender, pending, next_id) = (link.sender.clone(), link.pending.clone(), AtomicU64::new(0));
    Arc::new(move |request| {
        let (id, (answer, answered)) = (next_id.fetch_add(1, Ordering::Relaxed), mpsc::channel());
        let _ = pending.lock().map(|mut pending| pending.insert(id, answer));
        sender.send(&FromKeeper::Relay(id, Box::new(request)));
        answered.recv().unwrap_or_else(|_| Response::Failed(Error::storage("the node has lost the board")))
    })
}
