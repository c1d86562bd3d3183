//! An attempt's log: one file that keeps the first and the last 8 MiB, and marks the cut.

use crate::base::secrets::Mask;
use std::collections::VecDeque;
use std::fs::{File, OpenOptions};
use std::io;
use std::os::unix::fs::{FileExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

const KEPT: u64 = 8 << 20;
/// Past the cap, the end of the file is rewritten at most this often.
const REWRITE_EVERY: Duration = Duration::from_secs(1);
const MARK_BYTES: u64 = 56;

fn mark(cut: u64) -> String {
    format!("\n[dagboard: {cut:>20} bytes were cut here.]\n\n")
}

/// Write errors are dropped: a full disk must not stop the work.
pub struct Log {
    path: PathBuf,
    /// Made at the first write, as most short tasks print nothing.
    file: Option<File>,
    total: u64,
    /// The last bytes, once there are more than the head holds.
    tail: VecDeque<u8>,
    rewrite_at: Option<Instant>,
    ends_line: bool,
    mask: Mask,
    /// The last bytes, while they may be the start of a secret.
    held_back: Vec<u8>,
}

impl Log {
    pub fn new(path: PathBuf, mask: Mask) -> Log {
        Log {
            path,
            file: None,
            total: 0,
            tail: VecDeque::new(),
            rewrite_at: None,
            ends_line: true,
            mask,
            held_back: Vec::new(),
        }
    }

    /// Starts with what an earlier process wrote there.
    pub fn continuing(path: PathBuf, mask: Mask) -> Log {
        let earlier = std::fs::read(&path).unwrap_or_default();
        let mut log = Log::new(path, mask);
        log.write(&earlier);
        log
    }

    pub fn write(&mut self, bytes: &[u8]) {
        let Some(&last) = bytes.last() else { return };
        self.ends_line = last == b'\n';
        self.held_back.extend(bytes);
        self.release(self.mask.undecided_from(&self.held_back));
    }

    /// Masks and stores the first `count` of the bytes that are held back.
    fn release(&mut self, count: usize) {
        let rest = self.held_back.split_off(count);
        let released = std::mem::replace(&mut self.held_back, rest);
        if !released.is_empty() {
            self.store(&self.mask.bytes(&released));
        }
    }

    fn store(&mut self, bytes: &[u8]) {
        if self.file.is_none() {
            self.file = OpenOptions::new().create(true).write(true).truncate(true).mode(0o600).open(&self.path).ok();
        }
        let past_head = &bytes[KEPT.saturating_sub(self.total).min(bytes.len() as u64) as usize..];
        let past_head = &past_head[past_head.len().saturating_sub(KEPT as usize)..];
        self.tail.drain(..(self.tail.len() + past_head.len()).saturating_sub(KEPT as usize));
        self.tail.extend(past_head);
        let fits = &bytes[..(2 * KEPT).saturating_sub(self.total).min(bytes.len() as u64) as usize];
        let _ = self.file.as_ref().map(|file| file.write_all_at(fits, self.total));
        self.total += bytes.len() as u64;
        if self.total > 2 * KEPT {
            self.rewrite_at.get_or_insert_with(|| Instant::now() + REWRITE_EVERY);
        }
    }

    /// Adds a line of its own.
    pub fn line(&mut self, text: &str) {
        self.write(format!("{}{text}\n", if self.ends_line { "" } else { "\n" }).as_bytes());
    }

    pub fn deadline(&self) -> Option<Instant> {
        self.rewrite_at
    }

    pub fn tick(&mut self, now: Instant) {
        if self.rewrite_at.is_some_and(|due| due <= now) {
            // A reader holds the lock while it reads; the rewrite can wait for it, the worker cannot.
            let is_locked = self.file.as_ref().is_some_and(|file| file.try_lock().is_err());
            self.rewrite_at = is_locked.then_some(now + REWRITE_EVERY / 10);
            if !is_locked {
                self.rewrite();
            }
        }
    }

    fn rewrite(&mut self) {
        let Some(file) = &self.file else { return };
        let (older, newer) = self.tail.as_slices();
        let mut offset = KEPT;
        for part in [mark(self.total - 2 * KEPT).as_bytes(), older, newer] {
            let _ = file.write_all_at(part, offset);
            offset += part.len() as u64;
        }
        let _ = file.unlock();
    }
}

impl Drop for Log {
    fn drop(&mut self) {
        self.release(self.held_back.len());
        if self.rewrite_at.is_some() {
            self.rewrite();
        }
    }
}

/// Reads a log as it grows, across the cut.
#[derive(Default)]
pub struct Follower {
    /// How much of the worker's output has been read or skipped.
    seen: u64,
}

impl Follower {
    pub fn read(&mut self, path: &Path) -> io::Result<Vec<u8>> {
        let file = match File::open(path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(Vec::new()),
            other => other?,
        };
        file.lock_shared()?;
        let length = file.metadata()?.len();
        let cut = if length > 2 * KEPT { cut_bytes(&read_range(&file, KEPT, KEPT + MARK_BYTES)?) } else { None };
        let from = match cut {
            Some(cut) if self.seen >= KEPT + cut => self.seen - cut + MARK_BYTES,
            Some(_) => self.seen.min(KEPT),
            None => self.seen,
        };
        self.seen = cut.map_or(length, |cut| length - MARK_BYTES + cut);
        read_range(&file, from, length)
    }
}

fn cut_bytes(mark: &[u8]) -> Option<u64> {
    str::from_utf8(mark).ok()?.split_whitespace().nth(1)?.parse().ok()
}

pub fn read_range(file: &File, from: u64, to: u64) -> io::Result<Vec<u8>> {
    let mut bytes = vec![0; to.saturating_sub(from) as usize];
    file.read_exact_at(&mut bytes, from).map(|()| bytes)
}

/// The last bytes of a stream.
pub struct Tail {
    bytes: Vec<u8>,
    most: usize,
    total: usize,
}

impl Tail {
    pub fn new(most: usize) -> Tail {
        Tail { bytes: Vec::new(), most, total: 0 }
    }

    pub fn push(&mut self, bytes: &[u8]) {
        self.total = self.total.saturating_add(bytes.len());
        self.bytes.extend_from_slice(bytes);
        if self.bytes.len() > 4 * self.most {
            self.bytes.drain(..self.bytes.len() - self.most);
        }
    }

    pub fn is_whole(&self) -> bool {
        self.total <= self.most
    }

    pub fn text(&self) -> String {
        String::from_utf8_lossy(&self.bytes[self.bytes.len().saturating_sub(self.most)..]).into_owned()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_secret_is_masked_wherever_the_stream_is_cut() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("log");
        let mask = Mask::of([("A_TOKEN".into(), "abc-12-abc".into())].into_iter());
        for size in 1..30 {
            let mut log = Log::new(path.clone(), mask.clone());
            b"ab abc-12-abcabc-12-abc. abc-1".chunks(size).for_each(|bytes| log.write(bytes));
            drop(log);
            assert_eq!(std::fs::read_to_string(&path).unwrap(), "ab [secret A_TOKEN][secret A_TOKEN]. abc-1");
        }
    }

    #[test]
    fn a_long_log_keeps_both_ends_and_a_follower_misses_nothing_that_is_kept() {
        assert_eq!(mark(0).len() as u64, MARK_BYTES);
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("log");
        let mut log = Log::new(path.clone(), Mask::default());
        let mut follower = Follower::default();
        let mut followed = Vec::new();
        let mut all = Vec::new();
        for block in 0..21_u8 {
            let bytes = vec![b'a' + block; 1_000_003];
            log.write(&bytes);
            log.tick(Instant::now() + REWRITE_EVERY);
            all.extend(bytes);
            followed.extend(follower.read(&path).unwrap());
        }
        drop(log);
        assert!(followed == all);
        let kept = KEPT as usize;
        let expected =
            [&all[..kept], mark((all.len() - 2 * kept) as u64).as_bytes(), &all[all.len() - kept..]].concat();
        assert!(Follower::default().read(&path).unwrap() == expected);
    }
}
