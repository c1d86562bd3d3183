//! The journal's format: a version header, then one checksummed commit a line.

use super::format::convert::{Load, Save};
use super::format::{self, v2};
use crate::base::error::NewerVersion;
use crate::base::units::Time;
use crate::board::Board;
use crate::board::event::{Event, Record};
use crate::engine::command::Receipt;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use std::collections::BTreeSet;
use std::fs::File;
use std::io::{self, BufRead, BufReader, Seek, SeekFrom};
use std::path::Path;

/// The length of `{"crc":"01234567",`. The checksum covers the rest of the line.
const CRC_FIELD: usize = 18;

pub struct Commit {
    pub records: Vec<Record>,
    pub receipts: Vec<Receipt>,
}

pub fn header(format: u64) -> Vec<u8> {
    format!("{{\"dagboard\":\"journal\",\"version\":{format}}}\n").into_bytes()
}

/// `board` must have applied `records`.
pub fn encode(board: &Board, records: &[Record], receipts: &[Receipt]) -> io::Result<Vec<u8>> {
    let seq = |record: Option<&Record>| record.map_or(0, |record| record.seq);
    let mission = |record: &Record| match record.event {
        Event::Task(ix, _) => Some(board[ix].mission.0),
        Event::Mission(ix, _) => Some(ix.0),
        _ => None,
    };
    let commit = v2::Commit {
        _crc: serde::de::IgnoredAny,
        first: seq(records.first()),
        last: seq(records.last()),
        missions: BTreeSet::from_iter(records.iter().filter_map(mission)).into_iter().collect(),
        records: v2::Unsaved(records),
        receipts: receipts.iter().map(Save::save).collect(),
    };
    let mut line = vec![b' '; CRC_FIELD - 1];
    serde_json::to_writer(&mut line, &commit)?;
    line.push(b'\n');
    let field = crc_field(&line[CRC_FIELD..]);
    line[..CRC_FIELD].copy_from_slice(field.as_bytes());
    Ok(line)
}

fn crc_field(rest: &[u8]) -> String {
    format!("{{\"crc\":\"{:08x}\",", crc32fast::hash(rest))
}

/// The first and last sequence numbers of a line whose checksum holds.
fn verify(line: &[u8]) -> Option<(u64, u64)> {
    let (field, rest) = line.split_at_checked(CRC_FIELD)?;
    if field != crc_field(rest).as_bytes() {
        return None;
    }
    let mut numbers =
        rest.splitn(3, |&byte| byte == b',').map(|pair| str::from_utf8(pair).ok()?.split_once(':')?.1.parse().ok());
    numbers.next()?.zip(numbers.next()?)
}

/// The format version in the header, if it has a readable one.
pub fn version(path: &Path) -> Option<u64> {
    let mut line = String::new();
    BufReader::new(io::Read::take(File::open(path).ok()?, 4096)).read_line(&mut line).ok()?;
    serde_json::from_str::<serde_json::Value>(&line).ok()?.get("version")?.as_u64()
}

fn is_header(line: &[u8]) -> bool {
    (1..=format::CURRENT).any(|format| line == header(format))
}

/// A point between two commits.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Position {
    pub offset: u64,
    pub seq: u64,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Scan {
    /// Everything before this is sound.
    pub sound: Position,
    pub remainder: Remainder,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Remainder {
    Nothing,
    /// Bytes with no whole commit among them, as a write that was cut off leaves.
    Torn,
    /// A fault with whole commits after it.
    Damaged,
}

/// Checks the file from `from` on, without parsing it. A missing file is an empty one.
pub fn scan(path: &Path, from: Position) -> io::Result<Scan> {
    let mut scan = Scan { sound: from, remainder: Remainder::Nothing };
    let mut lines = match Reader::open(path, from.offset) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(scan),
        other => other?,
    };
    while lines.advance()? {
        let is_sound = scan.remainder == Remainder::Nothing;
        match verify(&lines.line) {
            None if is_sound && scan.sound.offset == 0 && is_header(&lines.line) => scan.sound.offset = lines.offset,
            Some((first, last)) if is_sound && scan.sound.offset > 0 && first == scan.sound.seq + 1 => {
                scan.sound = Position { offset: lines.offset, seq: last };
            }
            Some(_) => return Ok(Scan { remainder: Remainder::Damaged, ..scan }),
            None => scan.remainder = Remainder::Torn,
        }
    }
    Ok(scan)
}

/// Reads commits in order, and can go on as the file grows.
pub struct Reader {
    file: BufReader<File>,
    line: Vec<u8>,
    offset: u64,
}

impl Reader {
    pub fn open(path: &Path, offset: u64) -> io::Result<Reader> {
        let mut file = BufReader::with_capacity(256 << 10, File::open(path)?);
        file.seek(SeekFrom::Start(offset))?;
        Ok(Reader { file, line: Vec::new(), offset })
    }

    fn advance(&mut self) -> io::Result<bool> {
        self.line.clear();
        self.offset += self.file.read_until(b'\n', &mut self.line)? as u64;
        Ok(!self.line.is_empty())
    }

    /// The next whole commit that has events after `seq`, if one has been written.
    pub fn next_after(&mut self, seq: u64) -> io::Result<Option<Commit>> {
        let commit = self.next_stored::<v2::Commit>(seq)?;
        Ok(commit.map(|commit| Commit {
            records: v2::load_records(commit.first, commit.records),
            receipts: commit.receipts.load(),
        }))
    }

    /// The same, in the stored form `T`. A commit that is sound but does not parse is from a newer version.
    pub fn next_stored<T: DeserializeOwned>(&mut self, seq: u64) -> io::Result<Option<T>> {
        while self.advance()? {
            if !self.line.ends_with(b"\n") {
                self.offset -= self.line.len() as u64;
                self.file.seek(SeekFrom::Start(self.offset))?;
                break;
            }
            if let Some((first, last)) = verify(&self.line)
                && last > seq
            {
                let unknown =
                    |error| NewerVersion(format!("the commit at event {first} holds something unknown: {error}"));
                return serde_json::from_slice(&self.line).map(Some).map_err(|error| io::Error::other(unknown(error)));
            }
        }
        Ok(None)
    }
}

/// The events in about the last `bytes` of the journal, up to `seq`.
pub fn recent(path: &Path, bytes: u64, seq: u64) -> io::Result<Vec<Record>> {
    between(path, path.metadata()?.len().saturating_sub(bytes), 0, seq)
}

/// The events from `time` on, up to `seq`. It reads little more of the journal than those.
pub fn since(path: &Path, time: Time, seq: u64) -> io::Result<Vec<Record>> {
    if seq == 0 {
        return Ok(Vec::new());
    }
    let length = path.metadata()?.len();
    let mut bytes = if time == Time::default() { length } else { 256 << 10 };
    loop {
        let mut records = recent(path, bytes, seq)?;
        if bytes >= length || records.first().is_some_and(|record| record.at < time) {
            records.drain(..records.iter().rposition(|record| record.at < time).map_or(0, |last| last + 1));
            return Ok(records);
        }
        bytes *= 4;
    }
}

/// The events from `offset` on, of the commits that come after `after`, up to `last`.
pub fn between(path: &Path, offset: u64, after: u64, last: u64) -> io::Result<Vec<Record>> {
    let mut reader = Reader::open(path, offset)?;
    let mut records = Vec::new();
    while let Some(commit) = reader.next_after(after)?
        && commit.records.first().is_some_and(|record| record.seq <= last)
    {
        records.extend(commit.records.into_iter().filter(|record| record.seq <= last));
    }
    Ok(records)
}

/// `None` if there is no journal of the current format.
pub fn length(path: &Path) -> Option<u64> {
    let length = path.metadata().ok()?.len();
    (version(path) == Some(format::CURRENT)).then_some(length)
}
