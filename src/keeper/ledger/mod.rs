//! A keeper's own file. Its lock shows that the keeper lives, and its notes tell a later host
//! what became of the attempt.

mod format;
mod last_attempt;

pub use last_attempt::LastAttempt;

use crate::base::error::{Error, NewerVersion, Result};
use crate::base::paths::BoardPaths;
use crate::base::sys::{self, ClockOffset, MarkerFile, Marks, Process};
use crate::base::units::{Millis, Skew};
use crate::base::wire::{self, PROTOCOL};
use crate::board::AttemptId;
use crate::board::mission::Usage;
use crate::engine::attempts::keepers::Ending;
use crate::store::format::convert::{Load, Save};
use format::{Began, Line};
use rustix::process::Signal;
use std::fs::{File, OpenOptions};
use std::io::{self, BufRead};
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
    Skipped(Skew),
    Ended(Box<Ending>),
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

    pub fn tether(&self) -> MarkerFile {
        MarkerFile(self.path.with_extension("tether"))
    }

    fn listen(&self) -> io::Result<UnixListener> {
        let listener = sys::with_short_path(&self.socket(), |path| UnixListener::bind(path))?;
        listener.set_nonblocking(true).map(|()| listener)
    }

    /// For the keeper itself: creates the file, holds its lock, and listens for later hosts.
    pub fn open(&self) -> io::Result<(LedgerWriter, UnixListener)> {
        let file = OpenOptions::new().create_new(true).append(true).mode(0o600).open(&self.path)?;
        file.lock()?;
        let limit_mark = Marks::fresh_limit();
        Marks::take_limit(limit_mark);
        Ok((LedgerWriter { file, ledger: self.clone(), length: 0, limit_mark }, self.listen()?))
    }

    /// Refuses a board that has a newer keeper's ledger. Misreading one could run its attempt twice.
    pub fn check_versions(paths: &BoardPaths) -> Result<()> {
        let newer = Ledger::all(paths).into_iter().find(|ledger| ledger.protocol() > Some(PROTOCOL));
        newer.map_or(Ok(()), |ledger| {
            Err(paths.too_new(&NewerVersion(format!("the ledger {} is of a later protocol", ledger.name()))))
        })
    }

    /// Refuses a board on which an attempt still runs under a keeper that this version cannot talk to.
    pub fn check_keepers(paths: &BoardPaths) -> Result<()> {
        let others = Ledger::all(paths).into_iter().filter(|it| it.protocol() != Some(PROTOCOL) && it.is_held());
        let at_work = others.map(|ledger| ledger.read()).filter(|it| !it.has_ended() && !it.is_copy);
        let pids: Vec<String> = at_work.filter_map(|it| Some(it.keeper()?.pid.to_string())).collect();
        if pids.is_empty() {
            return Ok(());
        }
        let pids = crate::base::text::listed(pids, 10);
        Err(Error::storage(format!("work still runs under another version of dagboard (process {pids})"))
            .hint("nothing was changed; let it end, or interrupt it with `dagboard stop --now`"))
    }

    fn protocol(&self) -> Option<u32> {
        if let Some(Line::Version(version)) = self.lines().first() { Some(*version) } else { None }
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
                Line::Spawned(worker) => last_attempt.seen.push(worker.load()),
                Line::Skipped(millis) => last_attempt.skipped = Skew(millis),
                Line::Submitted(name) => last_attempt.slurm_job = Some(name),
                Line::Metered(usage) => last_attempt.metered = usage.load(),
                Line::Ended(ending) => last_attempt.ending = Some((*ending).load()),
            }
        }
        last_attempt.tether = Some(self.tether());
        last_attempt.is_copy = last_attempt.began.as_ref().is_some_and(|began| self.is_copy_of(&began.ledger));
        last_attempt
    }

    /// Its keeper, if that lives and has had an attempt. Only the first two lines are read.
    pub fn live_keeper(&self) -> Option<Process> {
        let began = io::BufReader::new(File::open(&self.path).ok()?).lines().nth(1)?.ok()?;
        match serde_json::from_str(&began) {
            Ok(Line::Began(began)) if self.is_held() => Some(began.keeper.load()),
            _ => None,
        }
    }

    fn is_copy_of(&self, original: &Path) -> bool {
        let identity = |path: &Path| path.metadata().ok().map(|file| (file.dev(), file.ino()));
        identity(original).zip(identity(&self.path)).is_some_and(|(original, own)| original != own)
    }

    fn is_held(&self) -> bool {
        sys::is_locked(&self.path)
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
            let last_attempt = LastAttempt { is_held, ..self.read() };
            let is_wanted = last_attempt.attempt().is_some_and(&wanted);
            if !is_held || is_wanted && last_attempt.has_ended() || !unaccounted {
                return (last_attempt, None);
            }
            if is_wanted && let Ok(stream) = sys::with_short_path(&self.socket(), |path| UnixStream::connect(path)) {
                return (last_attempt, Some(stream));
            }
            let is_stalled = !is_wanted && last_attempt.keeper().is_some_and(Process::is_suspended);
            if is_stalled || started.elapsed() > SETTLING {
                return (last_attempt, None);
            }
            // Its socket is gone. It makes a new one when any signal wakes it.
            if is_wanted && let Some(keeper) = last_attempt.keeper() {
                keeper.send(Signal::CONT);
            }
            std::thread::sleep(Duration::from_millis(1));
        }
    }

    pub fn discard(&self) {
        let _ = std::fs::remove_file(&self.path);
        let _ = std::fs::remove_file(self.socket());
        let _ = std::fs::remove_file(self.tether().0);
    }
}

pub struct LedgerWriter {
    file: File,
    ledger: Ledger,
    length: u64,
    limit_mark: u64,
}

impl LedgerWriter {
    pub fn begin(
        &mut self,
        attempt: AttemptId,
        marker: String,
        time_to_stop: Millis,
        clock: ClockOffset,
    ) -> io::Result<()> {
        if self.length > LONGEST && self.file.set_len(0).is_ok() {
            self.length = 0;
        }
        if self.length == 0 {
            self.append(&Line::Version(PROTOCOL))?;
        }
        let began = Began {
            attempt: Save::save(&attempt),
            boot: sys::boot_id().unwrap_or_default().to_owned(),
            keeper: Save::save(&Process::own()),
            marker,
            ledger: self.ledger.path.clone(),
            limit: Some(self.limit_mark),
            time_to_stop: Some(time_to_stop.0),
            clock: Some(clock.0),
        };
        self.append(&Line::Began(began))
    }

    pub fn note(&mut self, note: &Note) -> io::Result<()> {
        self.append(&match note {
            Note::Spawned(worker) => Line::Spawned(Save::save(worker)),
            Note::Submitted(name) => Line::Submitted(name.clone()),
            Note::Metered(usage) => Line::Metered(Save::save(usage)),
            Note::Skipped(jump) => Line::Skipped(jump.0),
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

    /// A new socket, if the old one has been deleted.
    pub fn listen_again(&self) -> Option<UnixListener> {
        if self.ledger.socket().exists() || self.is_discarded() { None } else { self.ledger.listen().ok() }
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
