//! Rewriting a board of an older format in the current one.
//!
//! One rename is the moment of the upgrade. A kill before it leaves the old journal whole, and one after it
//! leaves a synced new one. The store is rebuilt from whichever that is.

use super::format::{self, v1};
use super::journal::{self, Reader};
use super::{copies, versions};
use crate::base::error::Result;
use crate::base::paths::BoardPaths;
use crate::board::Board;
use std::fs::{self, File, OpenOptions};
use std::io::{self, BufWriter, Seek, SeekFrom, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;

pub fn bring_up_to_date(paths: &BoardPaths, notices: &mut Vec<String>) -> Result<()> {
    if versions::stored_format(paths) == format::CURRENT {
        return Ok(());
    }
    copies::make_journal_sound(paths, notices)?;
    // An old journal that was put back beside a newer store has just been mended from that.
    let old_format = versions::stored_format(paths);
    if old_format == format::CURRENT {
        return Ok(());
    }
    let upgraded = paths.dir.join("journal.jsonl.upgrading");
    let replaced = convert(paths, &upgraded, old_format).and_then(|()| swap_in(paths, &upgraded, old_format));
    tracing::info!(old_format, ?replaced, "upgrade");
    replaced.map_err(|error| {
        let _ = fs::remove_file(&upgraded);
        paths.unusable(error)
    })
}

/// Every commit keeps its sequence numbers and its receipts.
fn convert(paths: &BoardPaths, upgraded: &Path, old_format: u64) -> io::Result<()> {
    let file = OpenOptions::new().write(true).create(true).truncate(true).mode(0o600).open(upgraded)?;
    let mut to = BufWriter::new(file);
    to.write_all(&journal::header(format::CURRENT))?;
    if old_format == 1 {
        convert_format_1(paths, &mut to)?;
    } else {
        // The formats since have only added to it, so its commits stay as they are.
        let mut from = File::open(paths.journal())?;
        from.seek(SeekFrom::Start(journal::header(old_format).len() as u64))?;
        io::copy(&mut from, &mut to)?;
    }
    to.into_inner()?.sync_all()
}

fn convert_format_1(paths: &BoardPaths, to: &mut impl Write) -> io::Result<()> {
    let mut from = Reader::open(&paths.journal(), 0)?;
    let mut board = Board::default();
    while let Some(commit) = from.next_stored::<v1::Commit>(board.seq())? {
        let (records, receipts) = v1::load_commit(commit, &mut board);
        to.write_all(&journal::encode(&board, &records, &receipts)?)?;
    }
    Ok(())
}

fn swap_in(paths: &BoardPaths, upgraded: &Path, old_format: u64) -> io::Result<()> {
    let folder = File::open(&paths.dir)?;
    let kept = paths.dir.join(format!("journal.jsonl.format-{old_format}"));
    fs::copy(paths.journal(), &kept)?;
    File::open(&kept)?.sync_all()?;
    // Both describe the old journal's offsets. The seal goes first, or the store would seem lost.
    unless_absent(fs::remove_file(paths.seal()))?;
    unless_absent(fs::remove_dir_all(paths.store()))?;
    folder.sync_all()?;
    fs::rename(upgraded, paths.journal())?;
    folder.sync_all()
}

fn unless_absent(removed: io::Result<()>) -> io::Result<()> {
    removed.or_else(|error| if error.kind() == io::ErrorKind::NotFound { Ok(()) } else { Err(error) })
}
