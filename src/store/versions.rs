//! Telling which version wrote a board, before anything of it is touched.

use super::format::v2::snapshot::VERSION;
use super::format::{self, v1, v2};
use super::journal::{self, Reader};
use super::seal::Seal;
use super::snapshot;
use crate::base::error::{NewerVersion, Result};
use crate::base::paths::BoardPaths;
use serde::de::DeserializeOwned;
use std::io;
use std::path::{Path, PathBuf};

/// The format of the journal, or where its header is lost, that of its second copy.
pub fn stored_format(paths: &BoardPaths) -> u64 {
    let of = |path: PathBuf| journal::version(&path).filter(|&format| format > 0);
    of(paths.journal()).or_else(|| of(paths.history())).unwrap_or(format::CURRENT)
}

/// Refuses a board whose journal or snapshot says that it is newer. It reads two headers, and needs no lock.
pub fn check_format(paths: &BoardPaths) -> Result<()> {
    let newer = |what, found: u64, known: u64| {
        Err(paths.too_new(&NewerVersion(format!("its {what} has version {found}, and this one reads up to {known}"))))
    };
    match (stored_format(paths), snapshot::version(&paths.store())) {
        (found, _) if found > format::CURRENT => newer("journal", found, format::CURRENT),
        (_, Some(found)) if found > VERSION => newer("snapshot", found.into(), VERSION.into()),
        _ => Ok(()),
    }
}

/// Refuses a board with a sound commit that this version cannot read. What this version sealed is not read again.
pub fn check_contents(paths: &BoardPaths) -> Result<()> {
    let seal = Seal::read(paths);
    match snapshot::version(&paths.store()) {
        Some(VERSION) if seal.is_unbroken(paths) => Ok(()),
        Some(VERSION) => check_commits_after(paths, seal.journal.seq),
        _ => check_every_commit(paths),
    }
}

pub fn check_every_commit(paths: &BoardPaths) -> Result<()> {
    check_commits_after(paths, 0)
}

fn check_commits_after(paths: &BoardPaths, seq: u64) -> Result<()> {
    for path in [paths.journal(), paths.history()] {
        let read = match journal::version(&path)
            .filter(|format| (1..=format::CURRENT).contains(format))
            .unwrap_or(stored_format(paths))
        {
            1 => read_all::<v1::Commit>(&path, seq),
            _ => read_all::<v2::Commit>(&path, seq),
        };
        match read {
            Err(error) if error.kind() != io::ErrorKind::NotFound => return Err(paths.unusable(error)),
            _ => {}
        }
    }
    Ok(())
}

fn read_all<T: DeserializeOwned>(path: &Path, seq: u64) -> io::Result<()> {
    let mut reader = Reader::open(path, 0)?;
    while reader.next_stored::<T>(seq)?.is_some() {}
    Ok(())
}
