//! On a cluster's node: a private socket that passes a worker's requests up to the board.

use super::link::{Link, Pending, Sender};
use crate::base::wire;
use crate::protocol::host::Greeting;
use crate::protocol::keeper::FromKeeper;
use std::io::{self, BufReader};
use std::os::unix::fs::PermissionsExt;
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::PathBuf;
use std::sync::mpsc;

pub struct Relay {
    folder: tempfile::TempDir,
}

impl Relay {
    pub fn start(link: &mut Link) -> io::Result<Relay> {
        let folder =
            tempfile::Builder::new().prefix("dagboard-").permissions(PermissionsExt::from_mode(0o700)).tempdir()?;
        let relay = Relay { folder };
        let listener = crate::base::sys::with_short_path(&relay.socket(), |path| UnixListener::bind(path))?;
        let sender = link.sender.clone();
        let pending = link.pending.clone();
        std::thread::spawn(move || {
            for (stream, id) in listener.incoming().flatten().zip(0..) {
                let sender = sender.clone();
                let pending = pending.clone();
                std::thread::spawn(move || serve(stream, id, &sender, &pending));
            }
        });
        Ok(relay)
    }

    pub fn socket(&self) -> PathBuf {
        self.folder.path().join("relay.sock")
    }
}

/// A connection has one request out at a time, so its own number identifies the answer.
fn serve(stream: UnixStream, id: u64, sender: &Sender, pending: &Pending) -> io::Result<()> {
    wire::write(&stream, &Greeting::new(true, 0))?;
    let mut from = BufReader::new(&stream);
    loop {
        let request = wire::read(&mut from)?;
        let (answer, answered) = mpsc::channel();
        pending.lock().map_err(|_| io::ErrorKind::BrokenPipe)?.insert(id, answer);
        sender.send(&FromKeeper::Relay(id, request));
        wire::write(&stream, &answered.recv().map_err(|_| io::ErrorKind::BrokenPipe)?)?;
    }
}
