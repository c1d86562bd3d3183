//! Records that are too large for sled, which would hold each several times over in memory.
//!
//! Such a record has a file of its own in sled's folder, and sled keeps only that file's name.

use std::collections::BTreeSet;
use std::path::Path;
use std::{fs, io};

pub(super) const THRESHOLD: usize = 256 << 10;
/// No record starts so, as records start with zlib's header.
const PREFIX: &str = "large-";

/// The name ends in the checksum, so a file that sled names is never written with other contents.
fn name_for(record: &[u8]) -> String {
    format!("{PREFIX}{}-{:08x}", record.len(), crc32fast::hash(record))
}

/// The file that a value in sled names, unless the value is the record itself.
pub(super) fn named_by(value: &[u8]) -> Option<&str> {
    value.starts_with(PREFIX.as_bytes()).then(|| str::from_utf8(value).ok())?
}

/// Returns the file's name.
pub(super) fn write(folder: &Path, record: &[u8]) -> io::Result<String> {
    let (name, unfinished) = (name_for(record), folder.join(PREFIX));
    fs::write(&unfinished, record)?;
    fs::rename(unfinished, folder.join(&name)).map(|()| name)
}

pub(super) fn read(folder: &Path, name: &str) -> io::Result<Vec<u8>> {
    let record = fs::read(folder.join(name))?;
    if name_for(&record) == name { Ok(record) } else { Err(io::Error::other(format!("{name} is corrupt"))) }
}

pub(super) fn remove_all_but(folder: &Path, kept: &BTreeSet<&str>) -> io::Result<()> {
    for entry in fs::read_dir(folder)? {
        let entry = entry?;
        if entry.file_name().to_str().is_some_and(|name| name.starts_with(PREFIX) && !kept.contains(name)) {
            fs::remove_file(entry.path())?;
        }
    }
    Ok(())
}
