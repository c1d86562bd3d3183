//! The boards that this user has made or hosted, as a symbolic link to each project. A look at any other runs nothing.

use crate::base::paths::{self, BoardPaths};
use std::path::PathBuf;

fn folder() -> PathBuf {
    paths::state_folder().join("boards")
}

fn link_to(paths: &BoardPaths) -> PathBuf {
    folder().join(format!("{:08x}", crc32fast::hash(paths.root.as_os_str().as_encoded_bytes())))
}

/// A board that cannot be listed still works.
pub fn add(paths: &BoardPaths) {
    if !has(paths) {
        let _ =
            std::fs::create_dir_all(folder()).and_then(|()| std::os::unix::fs::symlink(&paths.root, link_to(paths)));
    }
}

pub fn has(paths: &BoardPaths) -> bool {
    link_to(paths).read_link().is_ok_and(|root| root == paths.root)
}

/// Sorted by path. Those that are gone are forgotten; hosting one lists it again.
pub fn all() -> Vec<BoardPaths> {
    let links = folder().read_dir().into_iter().flatten().flatten();
    let mut boards = Vec::new();
    for link in links.map(|entry| entry.path()) {
        match link.read_link().map(BoardPaths::at) {
            Ok(paths) if paths.exists() => boards.push(paths),
            _ => drop(std::fs::remove_file(link)),
        }
    }
    boards.sort_by(|a, b| a.root.cmp(&b.root));
    boards
}
