//! What is uncommitted in the person's own checkout. Paths are from the project root, and lie within it.

use super::{Git, GitResult};
use crate::base::paths::{SETTINGS_FILE, has_commit};
use crate::base::text::listed;
use std::collections::BTreeSet;
use std::path::Path;

/// The files that differ from `commit`, and the untracked ones that git does not ignore.
pub fn differing_from(root: &Path, commit: Option<&str>) -> GitResult<Vec<String>> {
    let git = Git::unattended(root);
    let mut paths = git.paths(&["ls-files", "-z", "--others", "--exclude-standard"])?;
    paths.extend(match commit {
        Some(commit) => git.paths(&["diff", "--name-only", "--no-renames", "--relative", "-z", commit, "--"])?,
        None => git.paths(&["ls-files", "-z"])?,
    });
    Ok(paths)
}

/// A warning of the uncommitted changes that a new worktree will lack. It does not need the settings, nor the files
/// and folders that the board reads or `supplies` itself.
pub fn unseen_changes<'a>(root: &Path, supplies: impl IntoIterator<Item = &'a Path>) -> Option<String> {
    let supplied = BTreeSet::from_iter(supplies.into_iter().filter_map(|path| path.canonicalize().ok()));
    let mut paths = has_commit(root).then(|| differing_from(root, Some("HEAD")).ok()).flatten()?;
    paths.retain(|path| path != SETTINGS_FILE && !root.join(path).ancestors().any(|it| supplied.contains(it)));
    paths.sort();
    (!paths.is_empty()).then(|| {
        format!(
            "a task in a worktree will not see your uncommitted {}; commit that first, or give the task `workspace: shared`",
            listed(paths, 5)
        )
    })
}
