//! The journal's two copies: comparing them, and making the journal whole from the other.

use super::journal::{self, Position, Remainder, Scan};
use super::seal::Seal;
use super::{format, versions};
use crate::base::error::{Error, Result};
use crate::base::paths::BoardPaths;
use std::fs::{self, File, OpenOptions};
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};

/// Mends the journal if it needs that, in whichever format it is. Returns how both copies then stand.
pub fn make_journal_sound(paths: &BoardPaths, notices: &mut Vec<String>) -> Result<Survey> {
    let io = |error| paths.unusable(error);
    let mut survey = Survey::take(paths).map_err(io)?;
    if let Some(fault) = survey.journal_fault() {
        notices.push(mend_journal(paths, &survey, &fault)?);
        survey = Survey::take(paths).map_err(io)?;
    } else if survey.journal.remainder == Remainder::Torn && survey.journal.sound.offset > 0 {
        notices.push("the journal's last write was cut off before it was acknowledged, and was dropped".to_owned());
    }
    survey.journal.sound = trim_or_start(paths, survey.journal).map_err(io)?;
    Ok(survey)
}

pub struct Survey {
    seal: Seal,
    pub journal: Scan,
    pub history: Scan,
}

impl Survey {
    fn take(paths: &BoardPaths) -> io::Result<Survey> {
        let seal = Seal::read(paths);
        if seal.is_unbroken(paths) {
            let whole = Scan { sound: seal.journal, remainder: Remainder::Nothing };
            return Ok(Survey { seal, journal: whole, history: whole });
        }
        let scan = |path: PathBuf| journal::scan(&path, Position::default());
        Ok(Survey { seal, journal: scan(paths.journal())?, history: scan(paths.history())? })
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

    pub fn history_fault(&self) -> Option<String> {
        let is_sound =
            self.history.remainder != Remainder::Damaged && self.history.sound.offset >= self.seal.history_len;
        (!is_sound).then(|| format!("its history is corrupt or missing after event {}", self.history.sound.seq))
    }
}

/// Puts a sound journal in place of the faulty one, and says what was done.
fn mend_journal(paths: &BoardPaths, survey: &Survey, fault: &str) -> Result<String> {
    let io = |error| paths.unusable(error);
    let Scan { sound, remainder } = survey.journal;
    if !paths.store().exists() && remainder != Remainder::Damaged && sound.seq > 0 {
        Seal::write(paths, sound, 0);
        return Ok(format!(
            "the journal was cut short ({fault}) and there is no store to mend it from; the board is as it was at event {}",
            sound.seq
        ));
    }
    if let Some(store_fault) = survey.history_fault() {
        return Err(both_damaged(paths, fault, &store_fault));
    }
    // The history may lack the last commits, which the journal may still have whole.
    let beyond = journal::scan(&paths.journal(), survey.history.sound).map_err(io)?;
    if beyond.remainder == Remainder::Damaged || beyond.sound.seq < survey.acknowledged() {
        return Err(both_damaged(paths, fault, "it does not reach past the damage"));
    }
    let parts = [
        (paths.history(), 0..survey.history.sound.offset),
        (paths.journal(), survey.history.sound.offset..beyond.sound.offset),
    ];
    let kept = replace_journal(paths, &parts).map_err(io)?;
    let kept = kept.map(|kept| format!(", and the damaged copy is {}", kept.display())).unwrap_or_default();
    Ok(format!("the journal was damaged ({fault}) and was rebuilt from the store; nothing was lost{kept}"))
}

fn both_damaged(paths: &BoardPaths, journal: &str, store: &str) -> Error {
    Error::storage(format!("both copies of the board in {} are damaged. The journal: {journal}. The store: {store}", paths.dir.display()))
        .hint("nothing was changed; restore the folder from a backup, or keep what is still whole with `dagboard doctor --salvage`")
}

/// Rebuilds the journal from whichever copy has each commit whole, as far as either does.
pub fn salvage(paths: &BoardPaths) -> Result<String> {
    versions::check_every_commit(paths)?;
    splice_copies(paths).map_err(|error| paths.unusable(error))
}

fn splice_copies(paths: &BoardPaths) -> io::Result<String> {
    let first_line = journal::header(versions::stored_format(paths));
    let acknowledged = Seal::read(paths).journal.seq;
    let mut reached = Position { offset: first_line.len() as u64, seq: 0 };
    let header = tempfile::NamedTempFile::new()?;
    fs::write(header.path(), first_line)?;
    let mut parts = vec![(header.path().to_owned(), 0..reached.offset)];
    for path in [paths.journal(), paths.history()].iter().cycle() {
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
    Seal::write(paths, reached, 0);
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

pub fn set_aside(path: &Path) -> io::Result<PathBuf> {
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
    let header = journal::header(format::CURRENT);
    let is_foreign =
        scan.sound.offset == 0 && paths.journal().metadata().is_ok_and(|file| file.len() > header.len() as u64);
    if is_foreign {
        return Err(io::Error::other("journal.jsonl holds no whole commit, and there is no store to rebuild it from"));
    }
    let mut file = OpenOptions::new().create(true).append(true).mode(0o600).open(paths.journal())?;
    file.set_len(scan.sound.offset)?;
    if scan.sound.offset == 0 {
        file.write_all(&header)?;
        File::open(&paths.dir)?.sync_all()?;
    }
    file.sync_data()?;
    Ok(Position { offset: scan.sound.offset.max(header.len() as u64), ..scan.sound })
}
