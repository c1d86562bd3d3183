//! The files in a worktree that git ignores, and which of those could be had again.

use super::GitResult;
use super::folder::Folder;
use crate::change::Paths;
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use walkdir::{DirEntry, WalkDir};

/// Folders that tools fill by themselves, and that have no `CACHEDIR.TAG` to say so.
pub(super) const CACHES: [&str; 16] = [
    "node_modules",
    "bower_components",
    ".pnpm-store",
    ".npm",
    ".parcel-cache",
    ".turbo",
    ".venv",
    "venv",
    ".tox",
    ".nox",
    "__pycache__",
    ".mypy_cache",
    ".pytest_cache",
    ".ruff_cache",
    ".gradle",
    ".terraform",
];

fn is_cache(path: &Path) -> bool {
    path.file_name().is_some_and(|name| CACHES.iter().any(|cache| name == *cache))
        || path.join("CACHEDIR.TAG").is_file()
}

impl Folder {
    /// The ignored files outside caches, from the top of the worktree.
    pub(super) fn ignored_files(&self) -> GitResult<Vec<PathBuf>> {
        let options = ["--ignored=matching", "--untracked-files=all", "--no-renames", "--ignore-submodules=all"];
        let listed = self.git().bytes(&[&["status", "--porcelain", "-z"], &options[..]].concat())?;
        let ignored = listed.split(|&byte| byte == 0).filter_map(|line| line.strip_prefix(b"!! "));
        let paths = ignored.map(|path| PathBuf::from(OsStr::from_bytes(path.strip_suffix(b"/").unwrap_or(path))));
        let is_in_cache = |path: &PathBuf| {
            path.ancestors().any(|folder| !folder.as_os_str().is_empty() && is_cache(&self.path.join(folder)))
        };
        Ok(self.files_under(paths.filter(|path| !is_in_cache(path)).collect()))
    }

    /// The files and links at or under `paths`, less caches and the insides of repositories.
    pub(super) fn files_under(&self, paths: Vec<PathBuf>) -> Vec<PathBuf> {
        let is_wanted = |entry: &DirEntry| !is_cache(entry.path()) && entry.file_name() != ".git";
        let walk =
            |path| WalkDir::new(self.path.join(path)).follow_root_links(false).into_iter().filter_entry(is_wanted);
        let entries =
            paths.iter().flat_map(walk).flatten().filter(|it| it.file_type().is_file() || it.path_is_symlink());
        let mut files =
            Vec::from_iter(entries.filter_map(|it| Some(it.path().strip_prefix(&self.path).ok()?.to_owned())));
        files.sort();
        files
    }

    /// The ignored files that are no cache, no output of `setup`, and none of `copied` as it was copied.
    pub(super) fn leftovers(&self, copied: &Paths) -> GitResult<Vec<PathBuf>> {
        let (from_setup, provided) = (self.ignored_from_setup(), self.provided());
        let mut files = self.ignored_files()?;
        files.retain(|path| {
            let name = path.to_string_lossy();
            let is_copy = copied.contains(&*name) && self.is_as_set_up(path);
            !is_copy && !from_setup.contains(&*name) && !provided.contains_key(&*name)
        });
        Ok(files)
    }
}
