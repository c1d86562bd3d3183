//! The host's side of its clients' connections. No client can stall it or fill its memory.

use super::input::Input;
use super::logic::{News, PeerId};
use crate::base::error::Error;
use crate::base::wire;
use crate::protocol::host::{Greeting, Request, Response};
use std::cell::Cell;
use std::collections::BTreeMap;
use std::io::{self, BufWriter, Write};
use std::rc::Rc;
use tokio::io::{AsyncBufRead, AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::UnixStream;
use tokio::net::unix::{OwnedReadHalf, OwnedWriteHalf, UCred};
use tokio::sync::mpsc::{Sender, UnboundedReceiver, UnboundedSender, channel, unbounded_channel};
use tokio::task::{JoinHandle, spawn_local};

const LONGEST_REQUEST: u64 = 16 << 20;
/// A plan grows as its defaults are filled in.
const LONGEST_PLAN: u64 = 256 << 20;
const PLAN_START: &[u8] = br#"{"Command":{"command":{"Submit":"#;
/// A client this far behind is dropped. If it wakes, it connects again and gets the state afresh.
const LONGEST_BACKLOG: usize = 8 << 20;
/// Each waiting answer to `BoardState` pins a copy of the board, so it weighs this much until it is written.
const STATE_WEIGHT: usize = 1 << 20;
const PIECE_BYTES: usize = 256 << 10;

enum Outgoing {
    Line(Rc<[u8]>),
    /// Too large to encode on the dispatcher's thread.
    Large(Box<Response>),
}

struct Peer {
    outbox: UnboundedSender<Outgoing>,
    backlog: Rc<Cell<usize>>,
    reader: JoinHandle<()>,
    writer: JoinHandle<()>,
}

pub struct Peers {
    peers: BTreeMap<PeerId, Peer>,
    last_id: PeerId,
    inputs: UnboundedSender<Input>,
}

impl Peers {
    pub fn new(inputs: UnboundedSender<Input>) -> Peers {
        Peers { peers: BTreeMap::new(), last_id: 0, inputs }
    }

    /// `None` for another user.
    pub fn admit(&mut self, stream: UnixStream, greeting: &Greeting) -> Option<(PeerId, UCred)> {
        let credentials =
            stream.peer_cred().ok().filter(|peer| [0, rustix::process::geteuid().as_raw()].contains(&peer.uid()))?;
        self.last_id += 1;
        let (from, to) = stream.into_split();
        let (outbox, outgoing) = unbounded_channel();
        let backlog = Rc::new(Cell::new(0));
        let reader = spawn_local(read_requests(self.last_id, from, self.inputs.clone()));
        let writer = spawn_local(write_responses(to, outgoing, backlog.clone()));
        self.peers.insert(self.last_id, Peer { outbox, backlog, reader, writer });
        self.push(self.last_id, Outgoing::Line(wire::encode(greeting).into()));
        Some((self.last_id, credentials))
    }

    /// What is already queued for it is still written.
    pub fn remove(&mut self, id: PeerId) {
        if let Some(peer) = self.peers.remove(&id) {
            peer.reader.abort();
        }
    }

    pub fn send(&mut self, ids: &[PeerId], response: Response) {
        if let (Response::State(_), &[id]) = (&response, ids) {
            return self.push(id, Outgoing::Large(Box::new(response)));
        }
        let line: Rc<[u8]> = wire::encode(&response).into();
        ids.iter().for_each(|&id| self.push(id, Outgoing::Line(line.clone())));
    }

    fn push(&mut self, id: PeerId, outgoing: Outgoing) {
        let Some(peer) = self.peers.get(&id) else { return };
        if peer.backlog.get() > LONGEST_BACKLOG {
            tracing::warn!(peer = id, "dropping a client that has fallen behind");
            peer.writer.abort();
            let _ = self.inputs.send(Input::News(News::Gone(id)));
            return self.remove(id);
        }
        peer.backlog.set(peer.backlog.get() + outgoing.weight());
        let _ = peer.outbox.send(outgoing);
    }

    /// Hangs up on everyone. The tasks end once what is queued has been written.
    pub fn close(self) -> Vec<JoinHandle<()>> {
        self.peers.into_values().inspect(|peer| peer.reader.abort()).map(|peer| peer.writer).collect()
    }
}

impl Outgoing {
    fn weight(&self) -> usize {
        match self {
            Outgoing::Line(line) => line.len(),
            Outgoing::Large(_) => STATE_WEIGHT,
        }
    }
}

/// Hands what is written to a task, and waits while that is behind.
struct Pieces(Sender<Vec<u8>>);

impl Write for Pieces {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.blocking_send(bytes.to_vec()).map(|()| bytes.len()).map_err(|_| io::ErrorKind::BrokenPipe.into())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// Encoded whole, a board with large outputs would take their size twice more.
async fn write_in_pieces(to: &mut OwnedWriteHalf, response: Box<Response>) -> io::Result<()> {
    let (sender, mut pieces) = channel(2);
    std::thread::Builder::new().spawn(move || {
        let mut line = BufWriter::with_capacity(PIECE_BYTES, Pieces(sender));
        serde_json::to_writer(&mut line, &response)?;
        line.write_all(b"\n").and_then(|()| line.flush())
    })?;
    while let Some(piece) = pieces.recv().await {
        to.write_all(&piece).await?;
    }
    Ok(())
}

async fn write_responses(mut to: OwnedWriteHalf, mut outgoing: UnboundedReceiver<Outgoing>, backlog: Rc<Cell<usize>>) {
    while let Some(next) = outgoing.recv().await {
        backlog.set(backlog.get() - next.weight());
        let written = match next {
            Outgoing::Line(line) => to.write_all(&line).await,
            Outgoing::Large(response) => write_in_pieces(&mut to, response).await,
        };
        if written.is_err() {
            return;
        }
    }
}

async fn read_requests(id: PeerId, from: OwnedReadHalf, inputs: UnboundedSender<Input>) {
    let mut from = BufReader::new(from);
    while let Some(request) = read_request(&mut from).await {
        let is_fault = request.is_err();
        let input = request.map_or_else(|error| Input::Unreadable(id, error), |it| Input::News(News::Request(id, it)));
        if inputs.send(input).is_err() || is_fault {
            break;
        }
        tokio::task::yield_now().await;
    }
    let _ = inputs.send(Input::News(News::Gone(id)));
}

async fn read_request(from: &mut (impl AsyncBufRead + Unpin)) -> Option<Result<Request, Error>> {
    let mut line = Vec::new();
    let mut limit = LONGEST_REQUEST;
    (&mut *from).take(limit).read_until(b'\n', &mut line).await.ok()?;
    if !line.ends_with(b"\n") && line.starts_with(PLAN_START) {
        limit = LONGEST_PLAN;
        from.take(limit - line.len() as u64).read_until(b'\n', &mut line).await.ok()?;
    }
    if !line.ends_with(b"\n") {
        let too_long = Error::bad_input(format!("the request is over the limit of {} MiB", limit >> 20));
        return (line.len() as u64 >= limit).then_some(Err(too_long));
    }
    Some(serde_json::from_slice(&line).map_err(|error| {
        Error::bad_input(format!("the host (dagboard {}) cannot read the request: {error}", env!("CARGO_PKG_VERSION")))
            .hint("if dagboard was upgraded, run `dagboard stop` and start it again")
    }))
}
