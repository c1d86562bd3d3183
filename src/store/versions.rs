//! Telling which version wrote a board, before anything of it is touched.

use super::format::{self, v1, v2};
use super::journal::{self, Reader};
use super::seal::Seal;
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

/// Refuses a board whose journal says that it is newer. It reads a header, and needs no lock.
pub fn check_format(paths: &BoardPaths) -> Result<()> {
    match stored_format(paths) {
        ..=format::CURRENT => Ok(()),
        found => Err(paths.too_new(&NewerVersion(format!(
            "its journal has version {found}, and this one reads up to {}",
            format::CURRENT
        )))),
    }
}

/// Refuses a board with a sound commit that this version cannot read. What this version sealed is not read again.
pub fn check_contents(paths: &BoardPaths) -> Result<()> {
    let seal = Seal::read(paths);
    match stored_format(paths) {
        format::CURRENT if seal.is_unbroken(paths) => Ok(()),
        format::CURRENT => check_commits_after(paths, seal.journal.seq),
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
