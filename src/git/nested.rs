//! Making a repository inside a worktree harmless to the board's git, whatever a worker has written in it.

use super::folder::Folder;
use super::{Git, GitResult};
use crate::base::paths::linked_git_dir;
use crate::base::sys;
use std::path::Path;
use walkdir::WalkDir;

/// The settings that a clone keeps. Any other may name a program, which the board's git would run outside the sandbox.
const HARMLESS_SETTINGS: [&str; 13] = [
    "repositoryformatversion",
    "objectformat",
    "refstorage",
    "filemode",
    "ignorecase",
    "precomposeunicode",
    "symlinks",
    "url",
    "fetch",
    "remote",
    "active",
    "name",
    "email",
];

pub fn is_behind_link(path: &Path) -> bool {
    path.canonicalize().is_ok_and(|real| real != path)
}

/// Whether the board's git may work in the repository at `clone`, which is made harmless first. A worker could have it
/// lead anywhere.
pub fn is_usable(worktree: &Folder, clone: &Path) -> GitResult<bool> {
    let own = clone.join(".git");
    if own.is_dir() && !is_behind_link(&own) {
        return disarm(&own).map(|()| true);
    }
    // git puts one there when it is run outside the sandbox.
    let modules = worktree.admin.join("modules").canonicalize();
    let linked = Some(clone).filter(|_| own.is_file() && !is_behind_link(&own)).and_then(linked_git_dir);
    Ok(linked
        .and_then(|path| path.canonicalize().ok())
        .is_some_and(|path| modules.is_ok_and(|it| path.starts_with(it))))
}

/// Takes out of a git directory all that would have git run a program, or write somewhere else.
pub fn disarm(git_dir: &Path) -> GitResult<()> {
    let is_odd = |entry: &walkdir::DirEntry| !entry.file_type().is_dir() && !entry.file_type().is_file();
    let odd = WalkDir::new(git_dir).into_iter().flatten().filter(is_odd).map(walkdir::DirEntry::into_path);
    odd.chain([git_dir.join("commondir")]).try_for_each(|path| sys::remove_all(&path))?;
    let file = git_dir.join("config").to_string_lossy().into_owned();
    let config = |args: &[&str]| Git::unattended(Path::new("/")).paths(&[&["config", "--file", &file], args].concat());
    let mut keys = config(&["--list", "--name-only", "-z"]).unwrap_or_default();
    let is_harmless = |key: &str| {
        let name = key.rsplit('.').next().unwrap_or(key);
        HARMLESS_SETTINGS.contains(&name) || key.starts_with("branch.") && name == "merge"
    };
    keys.retain(|key| !is_harmless(key) && !["core.bare", "core.logallrefupdates"].contains(&key.as_str()));
    keys.sort();
    keys.dedup();
    keys.iter().try_for_each(|key| config(&["--unset-all", "--", key]).map(drop))
}
