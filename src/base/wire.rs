//! Messages between processes: one JSON value a line.

use serde::Serialize;
use serde::de::DeserializeOwned;
use std::io::{self, BufRead, Write};

/// The version of all that passes between two processes of dagboard, which must have the same. It is raised in any
/// release that changes a message, or a type that one carries. Only the greetings, the request to stop a host, its
/// answer, and the first two lines of a keeper's ledger never change.
pub const PROTOCOL: u32 = 3;

pub fn encode(message: &impl Serialize) -> Vec<u8> {
    // Our types have string keys and no custom failures, so this cannot fail.
    let mut line = serde_json::to_vec(message).unwrap_or_default();
    line.push(b'\n');
    line
}

pub fn write(mut to: impl Write, message: &impl Serialize) -> io::Result<()> {
    to.write_all(&encode(message))
}

/// The next message. A line cut short is an end of file, as its writer died.
pub fn read<T: DeserializeOwned>(from: &mut impl BufRead) -> io::Result<T> {
    let mut line = Vec::new();
    from.read_until(b'\n', &mut line)?;
    decode(&line)
}

pub fn decode<T: DeserializeOwned>(line: &[u8]) -> io::Result<T> {
    if line.last() != Some(&b'\n') {
        return Err(io::ErrorKind::UnexpectedEof.into());
    }
    serde_json::from_slice(line).map_err(|error| io::Error::new(io::ErrorKind::InvalidData, error))
}

/// Gathers bytes as they come and hands out whole lines.
#[derive(Default)]
pub struct Lines {
    pending: Vec<u8>,
    /// Inside a line that was too long to keep.
    skipping: bool,
}

impl Lines {
    const LONGEST: usize = 64 << 20;

    pub fn push(&mut self, bytes: &[u8]) -> Vec<Vec<u8>> {
        let mut lines = Vec::new();
        for piece in bytes.split_inclusive(|&byte| byte == b'\n') {
            self.skipping |= self.pending.len() + piece.len() > Self::LONGEST;
            if self.skipping {
                self.pending = Vec::new();
                self.skipping = !piece.ends_with(b"\n");
            } else {
                self.pending.extend_from_slice(piece);
                lines.extend(piece.ends_with(b"\n").then(|| std::mem::take(&mut self.pending)));
            }
        }
        lines
    }

    pub fn is_mid_line(&self) -> bool {
        !self.pending.is_empty()
    }
}
