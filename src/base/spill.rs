//! Large text that is seldom read. It lies in a file with no name, which goes when the process does.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::fs::File;
use std::io;
use std::os::unix::fs::FileExt;
use std::sync::{Arc, LazyLock, Mutex, PoisonError};

const THRESHOLD: usize = 16 << 10;

/// `/tmp` is often kept in memory, and `/var/tmp` is not.
static FILE: LazyLock<io::Result<SpillFile>> = LazyLock::new(|| {
    let file = tempfile::tempfile_in(std::env::var_os("TMPDIR").unwrap_or("/var/tmp".into()))?;
    Ok(SpillFile { file, room: Mutex::default() })
});

#[derive(Clone, Debug)]
pub enum Spillable {
    InMemory(Arc<str>),
    Spilled(Arc<Extent>),
}

impl Spillable {
    /// Small text stays in memory, and so does any that the disk has no room for.
    pub fn new(text: &str) -> Spillable {
        if text.len() > THRESHOLD
            && let Ok(file) = &*FILE
            && let Ok(extent) = file.write(text)
        {
            return Spillable::Spilled(Arc::new(extent));
        }
        Spillable::InMemory(text.into())
    }

    pub fn read(&self) -> io::Result<Cow<'_, str>> {
        match self {
            Spillable::InMemory(text) => Ok(Cow::Borrowed(text)),
            Spillable::Spilled(extent) => extent.read().map(Cow::Owned),
        }
    }

    pub fn bytes(&self) -> usize {
        match self {
            Spillable::InMemory(text) => text.len(),
            Spillable::Spilled(extent) => extent.bytes,
        }
    }
}

impl PartialEq for Spillable {
    fn eq(&self, other: &Spillable) -> bool {
        match (self, other) {
            (Spillable::Spilled(one), Spillable::Spilled(other)) if Arc::ptr_eq(one, other) => true,
            _ => self.bytes() == other.bytes() && self.read().ok() == other.read().ok(),
        }
    }
}

#[derive(Debug)]
struct SpillFile {
    file: File,
    room: Mutex<Room>,
}

/// Places come in sizes that are powers of two, so that a freed one soon fits another text.
#[derive(Debug, Default)]
struct Room {
    end: u64,
    /// The offsets of free places, by their size.
    free: BTreeMap<usize, Vec<u64>>,
}

impl Room {
    fn take(&mut self, bytes: usize) -> u64 {
        let size = bytes.next_power_of_two();
        if let Some(offset) = self.free.get_mut(&size).and_then(Vec::pop) {
            return offset;
        }
        let offset = self.end;
        self.end += size as u64;
        offset
    }

    fn give_back(&mut self, offset: u64, bytes: usize) {
        self.free.entry(bytes.next_power_of_two()).or_default().push(offset);
    }
}

impl SpillFile {
    fn write(&'static self, text: &str) -> io::Result<Extent> {
        let offset = self.room.lock().unwrap_or_else(PoisonError::into_inner).take(text.len());
        let extent = Extent { within: self, offset, bytes: text.len() };
        self.file.write_all_at(text.as_bytes(), offset)?;
        Ok(extent)
    }
}

#[derive(Debug)]
pub struct Extent {
    within: &'static SpillFile,
    offset: u64,
    bytes: usize,
}

impl Extent {
    fn read(&self) -> io::Result<String> {
        let mut bytes = vec![0; self.bytes];
        self.within.file.read_exact_at(&mut bytes, self.offset)?;
        String::from_utf8(bytes).map_err(io::Error::other)
    }
}

impl Drop for Extent {
    fn drop(&mut self) {
        self.within.room.lock().unwrap_or_else(PoisonError::into_inner).give_back(self.offset, self.bytes);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn large_texts_leave_memory_and_come_back_whole_while_others_take_freed_places() {
        let mut random = fastrand::Rng::with_seed(1);
        let mut kept: Vec<(String, Spillable)> = Vec::new();
        for round in 0..100 {
            let text = format!("é{round:02}").repeat(random.usize(..THRESHOLD));
            let spillable = Spillable::new(&text);
            assert_eq!(matches!(spillable, Spillable::Spilled(_)), text.len() > THRESHOLD);
            assert!(spillable == Spillable::InMemory(text.as_str().into()));
            assert!(kept.iter().all(|(other, spilled)| (*spilled == spillable) == (*other == text)));
            kept.push((text, spillable));
            kept.retain(|_| random.u8(..8) > 0);
            assert!(kept.iter().all(|(text, spillable)| spillable.read().unwrap() == *text));
        }
    }

    #[test]
    fn a_freed_place_is_used_again() {
        let mut room = Room::default();
        let places = [1000, 1024, 1025].map(|bytes| room.take(bytes));
        room.give_back(places[1], 1024);
        assert_eq!((places, room.take(2000), room.take(600), room.take(600)), ([0, 1024, 2048], 4096, 1024, 6144));
    }
}
