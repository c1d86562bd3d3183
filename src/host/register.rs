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

/// Sorted by path, with those that are gone.
pub fn known() -> Vec<BoardPaths> {
    let links = folder().read_dir().into_iter().flatten().flatten();
    let mut roots = Vec::from_iter(links.filter_map(|entry| entry.path().read_link().ok()));
    roots.sort();
    roots.into_iter().map(BoardPaths::at).collect()
}

/// Those that are gone are forgotten; hosting one lists it again.
pub fn all() -> Vec<BoardPaths> {
    let (boards, gone): (Vec<_>, Vec<_>) = known().into_iter().partition(BoardPaths::exists);
    gone.iter().for_each(|paths| drop(std::fs::remove_file(link_to(paths))));
    boards
}
