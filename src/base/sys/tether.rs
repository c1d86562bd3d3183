//! A file that a keeper's descendants inherit open. It gives away one that has left its parent, its session and its
//! environment behind, on a system that has no better way.

use std::fs::{File, OpenOptions, TryLockError};
use std::io;
use std::os::fd::OwnedFd;
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

/// Above the numbers that shell scripts choose for their own files.
const LOWEST_DESCRIPTOR: i32 = 100;
/// Where macOS and Linux keep it. The worker's `PATH` has no say in what is signalled.
const LSOF: [&str; 2] = ["/usr/sbin/lsof", "/usr/bin/lsof"];

#[derive(Clone, Debug)]
pub struct MarkerFile(pub PathBuf);

impl MarkerFile {
    /// Every process that this one starts holds the file, until the result is dropped.
    pub fn tie(&self) -> io::Result<OwnedFd> {
        let file = OpenOptions::new().create(true).append(true).mode(0o600).open(&self.0)?;
        file.lock_shared()?;
        let inherited = rustix::io::fcntl_dupfd_cloexec(&file, LOWEST_DESCRIPTOR)?;
        rustix::io::fcntl_setfd(&inherited, rustix::io::FdFlags::empty())?;
        Ok(inherited)
    }

    /// The lock lasts as long as any holder does, and asking it is far cheaper than asking who they are.
    pub(super) fn is_held(&self) -> bool {
        File::open(&self.0).is_ok_and(|file| matches!(file.try_lock(), Err(TryLockError::WouldBlock)))
    }

    /// The program that can tell who holds it.
    pub fn lsof() -> Option<&'static str> {
        LSOF.into_iter().find(|path| Path::new(path).exists())
    }

    pub(super) fn holders(&self) -> Vec<i32> {
        let Some(program) = MarkerFile::lsof() else { return Vec::new() };
        let mut command = Command::new(program);
        command.args(["-w", "-n", "-P", "-F", "pfa", "--"]).arg(&self.0).env_clear().stdin(Stdio::null());
        command.output().map_or(Vec::new(), |output| writers(&String::from_utf8_lossy(&output.stdout)))
    }
}

/// A backup or a search may have the file open too, but only to read it.
fn writers(listing: &str) -> Vec<i32> {
    let mut writers = Vec::new();
    let mut pid = None;
    for line in listing.lines() {
        match line.strip_prefix('p') {
            Some(number) => pid = number.parse::<i32>().ok(),
            None if line == "aw" => writers.extend(pid.take()),
            None => {}
        }
    }
    writers
}

#[cfg(test)]
mod tests {
    #[test]
    fn only_those_who_hold_the_file_for_writing_count() {
        assert_eq!(super::writers("p7\nf100\naw\nf3\naw\np8\nf4\nar\np9\nf5\nar\nf100\naw\n"), [7, 9]);
    }
}
