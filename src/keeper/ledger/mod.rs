//! A keeper's own file. Its lock shows that the keeper lives, and its notes tell a later host
//! what became of the attempt.

mod format;

use crate::base::error::{NewerVersion, Result};
use crate::base::paths::BoardPaths;
use crate::base::sys::{self, Process};
use crate::base::wire;
use crate::board::AttemptId;
use crate::board::budget::Usage;
use crate::engine::keepers::{Ending, Exit};
use crate::store::format::convert::{Load, Save};
use format::{Began, Line, VERSION};
use std::fs::{File, OpenOptions};
use std::io;
use std::os::unix::fs::{MetadataExt, OpenOptionsExt};
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

const EXTENSION: &str = "jsonl";
/// Only the last attempt's notes matter; older ones are dropped in bulk.
const LONGEST: u64 = 64 << 10;
/// How long an idle keeper may take to notice that its host is gone.
const SETTLING: Duration = Duration::from_secs(5);

pub enum Note {
    Spawned(Process),
    /// The name of a Slurm job.
    Submitted(String),
    Metered(Usage),
    Ended(Box<Ending>),
}

/// What a ledger says of its last attempt.
#[derive(Default)]
pub struct LastAttempt {
    began: Option<Began>,
    worker: Option<Process>,
    slurm_job: Option<String>,
    metered: Usage,
    ending: Option<Ending>,
    /// It was copied from another board, which still has the keeper and its processes.
    is_copy: bool,
}

impl LastAttempt {
    pub fn attempt(&self) -> Option<AttemptId> {
        self.began.as_ref().map(|began| began.attempt.load())
    }

    /// How the attempt ended. If its keeper died first, this ends what it left running.
    pub fn into_ending(self) -> Ending {
        let exit = match (self.ending, self.began) {
            (Some(ending), _) => return ending,
            (None, _) if self.is_copy => {
                return Ending::new(
                    sys::now(),
                    Exit::Interrupted("this board is a copy, made while it ran".to_owned()),
                );
            }
            (None, Some(began)) if began.boot == sys::boot_id() => {
                sys::kill_strays(began.keeper.load(), self.worker, &began.marker);
                Exit::Crashed("its keeper was killed".to_owned())
            }
            (None, Some(_)) => Exit::Interrupted("the machine was restarted".to_owned()),
            (None, None) => {
                Exit::Interrupted("its host ended before it began, or the machine was restarted".to_owned())
            }
        };
        let exit = match self.slurm_job.as_deref().map(crate::keeper::slurm::queue::ensure_gone) {
            Some(Err(cause)) => Exit::CannotLaunch(cause),
            _ => exit,
        };
        Ending { metered: self.metered, ..Ending::new(sys::now(), exit) }
    }
}

#[derive(Clone, Debug)]
pub struct Ledger {
    path: PathBuf,
}

impl Ledger {
    pub fn at(path: &Path) -> Ledger {
        Ledger { path: path.to_owned() }
    }

    pub fn named(paths: &BoardPaths, name: &str) -> Ledger {
        Ledger { path: paths.keepers().join(name).with_extension(EXTENSION) }
    }

    pub fn fresh(paths: &BoardPaths) -> Ledger {
        Ledger::named(paths, &format!("{:016x}", uuid::Uuid::new_v4().as_u64_pair().1))
    }

    pub fn all(paths: &BoardPaths) -> Vec<Ledger> {
        let files = std::fs::read_dir(paths.keepers()).into_iter().flatten().flatten().map(|entry| entry.path());
        files
            .filter(|path| path.extension().is_some_and(|extension| extension == EXTENSION))
            .map(|path| Ledger { path })
            .collect()
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    pub fn name(&self) -> Arc<str> {
        self.path.file_stem().unwrap_or_default().to_string_lossy().into()
    }

    fn socket(&self) -> PathBuf {
        self.path.with_extension("sock")
    }

    /// For the keeper itself: creates the file, holds its lock, and listens for later hosts.
    pub(super) fn open(&self) -> io::Result<(LedgerWriter, UnixListener)> {
        let file = OpenOptions::new().create_new(true).append(true).mode(0o600).open(&self.path)?;
        file.lock()?;
        let listener = sys::with_short_path(&self.socket(), |path| UnixListener::bind(path))?;
        Ok((
            LedgerWriter {
                file,
                path: self.path.clone(),
                length: 0,
                boot: sys::boot_id(),
                keeper: Process::of(std::process::id()),
            },
            listener,
        ))
    }

    /// Refuses a board that has a newer keeper's ledger. Misreading one could run its attempt twice.
    pub fn check_versions(paths: &BoardPaths) -> Result<()> {
        for ledger in Ledger::all(paths) {
            if let Some(&Line::Version(version)) = ledger.lines().first()
                && version > VERSION
            {
                let sign =
                    format!("the ledger {} has version {version}, and this one reads up to {VERSION}", ledger.name());
                return Err(paths.too_new(&NewerVersion(sign)));
            }
        }
        Ok(())
    }

    fn lines(&self) -> Vec<Line> {
        let bytes = std::fs::read(&self.path).unwrap_or_default();
        bytes.split(|&byte| byte == b'\n').filter_map(|line| serde_json::from_slice(line).ok()).collect()
    }

    pub fn read(&self) -> LastAttempt {
        let mut last_attempt = LastAttempt::default();
        for line in self.lines() {
            match line {
                Line::Version(_) => {}
                Line::Began(began) => last_attempt = LastAttempt { began: Some(began), ..LastAttempt::default() },
                Line::Spawned(worker) => last_attempt.worker = Some(worker.load()),
                Line::Submitted(name) => last_attempt.slurm_job = Some(name),
                Line::Metered(usage) => last_attempt.metered = usage.load(),
                Line::Ended(ending) => last_attempt.ending = Some((*ending).load()),
            }
        }
        last_attempt.is_copy = last_attempt.began.as_ref().is_some_and(|began| self.is_copy_of(&began.ledger));
        last_attempt
    }

    fn is_copy_of(&self, original: &Path) -> bool {
        let identity = |path: &Path| path.metadata().ok().map(|file| (file.dev(), file.ino()));
        identity(original).zip(identity(&self.path)).is_some_and(|(original, own)| original != own)
    }

    fn is_held(&self) -> bool {
        File::open(&self.path)
            .is_ok_and(|file| matches!(file.try_lock_shared(), Err(std::fs::TryLockError::WouldBlock)))
    }

    /// Returns once its keeper is dead.
    pub fn await_release(&self) {
        let Ok(file) = File::open(&self.path) else { return };
        while file.lock_shared().is_err_and(|error| error.kind() == io::ErrorKind::Interrupted) {}
    }

    /// For a new host: the notes, and a connection if the keeper is at work on a `wanted` attempt.
    /// A keeper that looks idle may have a job unread in its socket, so while attempts are
    /// `unaccounted` for, it is given time to begin that job or to exit.
    pub fn approach(&self, wanted: impl Fn(AttemptId) -> bool, unaccounted: bool) -> (LastAttempt, Option<UnixStream>) {
        let started = Instant::now();
        loop {
            let is_held = self.is_held();
            let last_attempt = self.read();
            let is_wanted = last_attempt.attempt().is_some_and(&wanted);
            if !is_held || is_wanted && last_attempt.ending.is_some() || !unaccounted {
                return (last_attempt, None);
            }
            if is_wanted && let Ok(stream) = sys::with_short_path(&self.socket(), |path| UnixStream::connect(path)) {
                return (last_attempt, Some(stream));
            }
            if started.elapsed() > SETTLING {
                return (last_attempt, None);
            }
            std::thread::sleep(Duration::from_millis(1));
        }
    }

    pub fn discard(&self) {
        let _ = std::fs::remove_file(&self.path);
        let _ = std::fs::remove_file(self.socket());
    }
}

pub struct LedgerWriter {
    file: File,
    path: PathBuf,
    length: u64,
    boot: String,
    keeper: Process,
}

impl LedgerWriter {
    pub fn begin(&mut self, attempt: AttemptId, marker: String) -> io::Result<()> {
        if self.length > LONGEST && self.file.set_len(0).is_ok() {
            self.length = 0;
        }
        if self.length == 0 {
            self.append(&Line::Version(VERSION))?;
        }
        let began = Began {
            attempt: Save::save(&attempt),
            boot: self.boot.clone(),
            keeper: Save::save(&self.keeper),
            marker,
            ledger: self.path.clone(),
        };
        self.append(&Line::Began(began))
    }

    pub fn note(&mut self, note: &Note) -> io::Result<()> {
        self.append(&match note {
            Note::Spawned(worker) => Line::Spawned(Save::save(worker)),
            Note::Submitted(name) => Line::Submitted(name.clone()),
            Note::Metered(usage) => Line::Metered(Save::save(usage)),
            Note::Ended(ending) => Line::Ended(Box::new(Save::save(ending))),
        })
    }

    /// Writes the line whole or not at all.
    fn append(&mut self, line: &Line) -> io::Result<()> {
        let line = wire::encode(line);
        io::Write::write_all(&mut self.file, &line).inspect_err(|_| drop(self.file.set_len(self.length)))?;
        self.length += line.len() as u64;
        Ok(())
    }

    /// A host discards a ledger once it has no more use for what it says.
    pub fn is_discarded(&self) -> bool {
        sys::is_unlinked(&self.file)
    }

    /// With no host to commit the attempt's end, this file is its only record.
    pub fn sync(&self) {
        if !self.is_discarded() {
            let _ = self.file.sync_all();
        }
    }
}
