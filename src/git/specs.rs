//! Lending a worktree the spec files that its task is to read. A fresh spec is often not committed.
//!
//! A lent file is nobody's work unless it is changed, even if the worker commits it. Otherwise the merge would
//! stop at the original in the user's checkout.

use super::folder::{Folder, LENT};
use super::{Git, GitError, GitResult, Repository};
use crate::base::paths::DIR_NAME;
use crate::base::wire;
use std::fs;
use std::path::{Component, Path};
use walkdir::{DirEntry, WalkDir};

impl Repository {
    /// Copies in what the worktree lacks of `paths`, which are files or folders and start from the project root.
    pub fn lend_specs(&self, folder: &Folder, paths: &[String]) -> GitResult<()> {
        let is_inside = |path: &&String| Path::new(path).components().all(|step| matches!(step, Component::Normal(_)));
        let is_wanted = |entry: &DirEntry| entry.file_name() != ".git" && entry.file_name() != DIR_NAME;
        let walk = |path| WalkDir::new(self.top.join(&self.prefix).join(path)).into_iter().filter_entry(is_wanted);
        let mut lent = folder.lent();
        let mut copies = Vec::new();
        for from in paths.iter().filter(is_inside).flat_map(walk).flatten().map(DirEntry::into_path) {
            if let Some(path) = from.strip_prefix(&self.top).ok().and_then(Path::to_str).map(str::to_owned)
                && from.is_file()
                && folder.path.join(&path).symlink_metadata().is_err()
                && !folder.is_beyond_link(&path)
            {
                let content = fs::read(&from).map_err(|error| GitError::CannotCopy(path.clone(), error))?;
                let object = folder.git().run_with_input(&["hash-object", "--stdin", "--path", &path], &content)?;
                lent.insert(path.clone(), object);
                copies.push((folder.path.join(path), content));
            }
        }
        if copies.is_empty() {
            return Ok(());
        }
        // The record comes first, so that no crash leaves a copy that counts as work.
        let write = || {
            fs::write(folder.admin.join(LENT), wire::encode(&lent))?;
            copies.iter().try_for_each(|(to, content)| {
                fs::create_dir_all(to.parent().unwrap_or(to))?;
                fs::write(to, content)
            })
        };
        write().map_err(GitError::Write)
    }

    /// Removes the copies that are as they were lent. They may be out of date, and would be in the way of a merge.
    pub fn take_back_specs(&self, folder: &Folder) -> GitResult<()> {
        let git = folder.git();
        for (path, object) in folder.lent() {
            let is_unchanged = git.run(&["hash-object", "--", &path]).is_ok_and(|found| found == object);
            if is_unchanged && !git.has_committed(&path) && !folder.is_beyond_link(&path) {
                git.run(&["update-index", "--force-remove", "--", &path])?;
                fs::remove_file(folder.path.join(&path)).map_err(|error| GitError::CannotRemove(path.into(), error))?;
            }
        }
        Ok(())
    }

    /// The tracked files of the project that differ from their last commit, from the project root.
    pub fn uncommitted_changes(&self) -> GitResult<Vec<String>> {
        Git::unattended(&self.paths.root).paths(&["diff", "--name-only", "--relative", "-z", "HEAD", "--"])
    }
}
