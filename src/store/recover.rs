//! Comparing the journal with the store at open, and rebuilding either from the other.

use super::history_path;
use super::journal::{self, HEADER, Position, Remainder, Scan};
use super::seal::Seal;
use super::state::{Fault, SnapshotDb};
use crate::base::error::{Error, Result};
use crate::base::paths::BoardPaths;
use crate::board::Snapshot;
use std::fs::{self, File, OpenOptions};
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};

/// A sound journal, and as much of the store as agrees with it.
pub struct Recovered {
    pub journal: Position,
    pub history_len: u64,
    /// `None` if sled cannot be opened just now.
    pub state: Option<SnapshotDb>,
    pub snapshot: Snapshot,
    /// Where in the journal `snapshot` stands.
    pub stored: Position,
    pub notices: Vec<String>,
}

struct Survey {
    seal: Seal,
    journal: Scan,
    history: Scan,
}

pub fn check_format(paths: &BoardPaths) -> Result<()> {
    match journal::version(&paths.journal()) {
        Some(version) if version > journal::FORMAT => Err(Error::storage(format!(
            "the board in {} has format version {version}, from a newer dagboard; this one reads version {}",
            paths.dir.display(),
            journal::FORMAT
        ))
        .hint("upgrade dagboard; nothing was changed")),
        _ => Ok(()),
    }
}

pub fn recover(paths: &BoardPaths) -> Result<Recovered> {
    let io = |error| paths.unusable(error);
    let mut notices = Vec::new();
    let mut survey = Survey::take(paths).map_err(io)?;
    if let Some(fault) = survey.journal_fault() {
        notices.push(mend_journal(paths, &survey, &fault)?);
        survey = Survey::take(paths).map_err(io)?;
    } else if survey.journal.remainder == Remainder::Torn && survey.journal.sound.offset > 0 {
        notices.push("the journal's last write was cut off before it was acknowledged, and was dropped".to_owned());
    }
    let journal = trim_or_start(paths, survey.journal).map_err(io)?;
    let opened = match survey.history_fault() {
        Some(fault) => Err(Fault::Damaged(fault)),
        None => open_state(&paths.store(), &survey.seal),
    };
    let mut history_len = survey.history.sound.offset;
    let opened = match opened {
        Ok((.., stored)) if stored.seq > journal.seq => {
            return Err(both_damaged(
                paths,
                "it ends before events that the store has",
                "its history is cut short too",
            ));
        }
        Err(Fault::Damaged(fault)) => {
            let kept = paths.store().exists().then(|| set_aside(&paths.store())).transpose().map_err(io)?;
            Seal::write(paths, journal, 0, 0);
            history_len = 0;
            notices.push(match kept {
                Some(kept) => format!("the store was damaged ({fault}) and was rebuilt from the journal; nothing was lost, and the damaged copy is {}", kept.display()),
                None => "the store was missing and was rebuilt from the journal; nothing was lost".to_owned(),
            });
            SnapshotDb::open(&paths.store())
        }
        other => other,
    };
    let (state, snapshot, stored) = match opened {
        Ok((state, snapshot, stored)) => (Some(state), snapshot, stored),
        Err(Fault::Unavailable(error)) if error.kind() == io::ErrorKind::PermissionDenied => return Err(io(error)),
        // The journal alone is enough to go on with.
        Err(_) => (None, Snapshot::default(), Position::default()),
    };
    Ok(Recovered { journal, history_len, state, snapshot, stored, notices })
}

impl Survey {
    fn take(paths: &BoardPaths) -> io::Result<Survey> {
        let seal = Seal::read(paths);
        if seal.is_unbroken(paths) {
            let whole = Scan { sound: seal.journal, remainder: Remainder::Nothing };
            return Ok(Survey { seal, journal: whole, history: whole });
        }
        let scan = |path: PathBuf| journal::scan(&path, Position::default());
        Ok(Survey { seal, journal: scan(paths.journal())?, history: scan(history_path(paths))? })
    }

    fn acknowledged(&self) -> u64 {
        self.seal.journal.seq.max(self.history.sound.seq)
    }

    fn journal_fault(&self) -> Option<String> {
        let Scan { sound, remainder } = self.journal;
        match remainder {
            Remainder::Damaged => Some(format!("it is corrupt after event {}", sound.seq)),
            _ if sound.seq < self.acknowledged() => {
                Some(format!("only {} of its {} events are whole", sound.seq, self.acknowledged()))
            }
            _ => None,
        }
    }

    fn history_fault(&self) -> Option<String> {
        let is_sound =
            self.history.remainder != Remainder::Damaged && self.history.sound.offset >= self.seal.history_len;
        (!is_sound).then(|| format!("its history is corrupt or missing after event {}", self.history.sound.seq))
    }
}

fn open_state(folder: &Path, seal: &Seal) -> Result<(SnapshotDb, Snapshot, Position), Fault> {
    let opened = SnapshotDb::open(folder)?;
    match opened.2.seq {
        seq if seq < seal.state_seq => Err(Fault::Damaged(format!("it holds only {seq} of {} events", seal.state_seq))),
        _ => Ok(opened),
    }
}

/// Puts a sound journal in place of the faulty one, and says what was done.
fn mend_journal(paths: &BoardPaths, survey: &Survey, fault: &str) -> Result<String> {
    let io = |error| paths.unusable(error);
    let Scan { sound, remainder } = survey.journal;
    if !paths.store().exists() && remainder != Remainder::Damaged && sound.seq > 0 {
        Seal::write(paths, sound, 0, 0);
        return Ok(format!(
            "the journal was cut short ({fault}) and there is no store to mend it from; the board is as it was at event {}",
            sound.seq
        ));
    }
    if let Some(store_fault) =
        survey.history_fault().map_or_else(|| state_fault(paths, survey), |fault| Ok(Some(fault))).map_err(io)?
    {
        return Err(both_damaged(paths, fault, &store_fault));
    }
    // The history may lack the last commits, which the journal may still have whole.
    let beyond = journal::scan(&paths.journal(), survey.history.sound).map_err(io)?;
    if beyond.remainder == Remainder::Damaged || beyond.sound.seq < survey.acknowledged() {
        return Err(both_damaged(paths, fault, "it does not reach past the damage"));
    }
    let parts = [
        (history_path(paths), 0..survey.history.sound.offset),
        (paths.journal(), survey.history.sound.offset..beyond.sound.offset),
    ];
    let kept = replace_journal(paths, &parts).map_err(io)?;
    let kept = kept.map(|kept| format!(", and the damaged copy is {}", kept.display())).unwrap_or_default();
    Ok(format!("the journal was damaged ({fault}) and was rebuilt from the store; nothing was lost{kept}"))
}

/// Opening sled rewrites its files, so while the journal is in doubt only a copy is opened.
fn state_fault(paths: &BoardPaths, survey: &Survey) -> io::Result<Option<String>> {
    if !paths.store().exists() {
        return Ok(Some("it is missing".to_owned()));
    }
    let copy = tempfile::tempdir()?;
    copy_folder(&paths.store(), copy.path())?;
    match open_state(copy.path(), &survey.seal) {
        Ok(_) => Ok(None),
        Err(Fault::Damaged(fault)) => Ok(Some(fault)),
        Err(Fault::Unavailable(error)) => Err(error),
    }
}

fn copy_folder(from: &Path, to: &Path) -> io::Result<()> {
    fs::create_dir_all(to)?;
    for entry in fs::read_dir(from)? {
        let entry = entry?;
        let copy = to.join(entry.file_name());
        if entry.file_type()?.is_dir() {
            copy_folder(&entry.path(), &copy)?;
        } else {
            fs::copy(entry.path(), copy)?;
        }
    }
    Ok(())
}

fn both_damaged(paths: &BoardPaths, journal: &str, store: &str) -> Error {
    Error::storage(format!("both copies of the board in {} are damaged. The journal: {journal}. The store: {store}", paths.dir.display()))
        .hint("nothing was changed; restore the folder from a backup, or keep what is still whole with `dagboard doctor --salvage`")
}

/// Rebuilds the journal from whichever copy has each commit whole, as far as either does.
pub fn salvage(paths: &BoardPaths) -> io::Result<String> {
    let acknowledged = Seal::read(paths).journal.seq;
    let mut reached = Position { offset: HEADER.len() as u64, seq: 0 };
    let header = tempfile::NamedTempFile::new()?;
    fs::write(header.path(), HEADER)?;
    let mut parts = vec![(header.path().to_owned(), 0..reached.offset)];
    for path in [paths.journal(), history_path(paths)].iter().cycle() {
        let sound = journal::scan(path, reached)?.sound;
        parts.push((path.clone(), reached.offset..sound.offset));
        reached = sound;
        if parts.len() > 2 && parts.iter().rev().take(2).all(|(_, range)| range.is_empty()) {
            break;
        }
    }
    replace_journal(paths, &parts)?;
    if paths.store().exists() {
        set_aside(&paths.store())?;
    }
    Seal::write(paths, reached, 0, 0);
    Ok(format!(
        "kept {} of at least {} events; the damaged copies are in {}",
        reached.seq,
        acknowledged.max(reached.seq),
        paths.dir.display()
    ))
}

/// Makes the journal of byte ranges of files, and returns where the old one went.
fn replace_journal(paths: &BoardPaths, parts: &[(PathBuf, std::ops::Range<u64>)]) -> io::Result<Option<PathBuf>> {
    let mut fresh = tempfile::NamedTempFile::new_in(&paths.dir)?;
    for (path, range) in parts.iter().filter(|(_, range)| !range.is_empty()) {
        let mut file = File::open(path)?;
        file.seek(SeekFrom::Start(range.start))?;
        io::copy(&mut file.take(range.end - range.start), &mut fresh)?;
    }
    fresh.as_file().sync_all()?;
    let kept = paths.journal().exists().then(|| set_aside(&paths.journal())).transpose()?;
    fresh.persist(paths.journal())?;
    File::open(&paths.dir)?.sync_all()?;
    Ok(kept)
}

fn set_aside(path: &Path) -> io::Result<PathBuf> {
    let mut names = (1..).map(|n| PathBuf::from(format!("{}.damaged-{n}", path.display())));
    let kept = names.find(|name| !name.exists()).unwrap_or_default();
    fs::rename(path, &kept)?;
    Ok(kept)
}

/// Drops a torn last write, or starts a journal where there is none.
fn trim_or_start(paths: &BoardPaths, scan: Scan) -> io::Result<Position> {
    if scan.remainder == Remainder::Nothing && scan.sound.offset > 0 {
        return Ok(scan.sound);
    }
    let is_foreign =
        scan.sound.offset == 0 && paths.journal().metadata().is_ok_and(|file| file.len() > HEADER.len() as u64);
    if is_foreign {
        return Err(io::Error::other("journal.jsonl holds no whole commit, and there is no store to rebuild it from"));
    }
    let mut file = OpenOptions::new().create(true).append(true).mode(0o600).open(paths.journal())?;
    file.set_len(scan.sound.offset)?;
    if scan.sound.offset == 0 {
        file.write_all(HEADER)?;
        File::open(&paths.dir)?.sync_all()?;
    }
    file.sync_data()?;
    Ok(Position { offset: scan.sound.offset.max(HEADER.len() as u64), ..scan.sound })
}
