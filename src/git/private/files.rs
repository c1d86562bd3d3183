//! Reading and writing git's files by hand, with no trust in what a worker left there.

use super::loan::{Head, Refs};
use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use walkdir::WalkDir;

pub(super) fn is_object_id(text: &str) -> bool {
    matches!(text.len(), 40 | 64) && text.bytes().all(|byte| byte.is_ascii_hexdigit())
}

pub(super) fn packed(refs: &Refs) -> String {
    refs.iter().map(|(name, id)| format!("{id} {name}\n")).collect()
}

pub(super) fn unpacked(path: &Path) -> Refs {
    let text = String::from_utf8_lossy(&read(path).unwrap_or_default()).into_owned();
    let pairs = text.lines().filter_map(|line| line.split_once(' ')).filter(|(id, _)| is_object_id(id));
    pairs.map(|(id, name)| (name.to_owned(), id.to_owned())).collect()
}

pub(super) fn read_refs(private: &Path) -> Refs {
    let mut refs = unpacked(&private.join("packed-refs"));
    let folder = private.join("refs");
    let loose = files_in(&folder).filter(|(_, name)| !name.ends_with(".lock"));
    let loose = loose.filter_map(|(path, name)| Some((format!("refs/{name}"), first_line(&path)?)));
    refs.extend(loose.filter(|(_, id)| is_object_id(id)));
    refs
}

/// `None` on a branch that has no commit.
pub(super) fn read_head(private: &Path, refs: &Refs) -> Option<Head> {
    let line = first_line(&private.join("HEAD"))?;
    match line.strip_prefix("ref: ") {
        Some(name) => Some(Head { branch: Some(name.to_owned()), commit: refs.get(name)?.clone() }),
        None => is_object_id(&line).then_some(Head { branch: None, commit: line }),
    }
}

fn first_line(path: &Path) -> Option<String> {
    Some(String::from_utf8_lossy(&read(path)?).lines().next()?.to_owned())
}

pub(super) fn checksum(path: &Path) -> Option<u32> {
    read(path).map(|bytes| crc32fast::hash(&bytes))
}

/// Only a plain file: a link could lead to a key, and a pipe would never end.
pub(super) fn read(path: &Path) -> Option<Vec<u8>> {
    path.symlink_metadata().is_ok_and(|found| found.is_file()).then(|| fs::read(path).ok()).flatten()
}

/// The plain files at or below `place`, each with its path from there.
pub(super) fn files_in(place: &Path) -> impl Iterator<Item = (PathBuf, String)> {
    let files =
        WalkDir::new(place).follow_root_links(false).into_iter().flatten().filter(|it| it.file_type().is_file());
    files.filter_map(move |file| {
        Some((file.path().to_owned(), file.path().strip_prefix(place).ok()?.to_str()?.to_owned()))
    })
}

/// Copies a file or a folder, if it is there. git trusts an index for files that are older than it, so times are kept.
pub(super) fn copy(from: &Path, to: &Path) -> io::Result<()> {
    for (path, name) in files_in(from) {
        let to: PathBuf = to.join(name).components().collect();
        fs::create_dir_all(to.parent().unwrap_or(&to))?;
        let (mut original, mut copy) = (File::open(path)?, File::create(to)?);
        io::copy(&mut original, &mut copy)?;
        copy.set_modified(original.metadata()?.modified()?)?;
    }
    Ok(())
}
