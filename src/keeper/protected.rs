//! Seeing, before a measure runs, that the mission has left alone what its rubric protects.

use super::gates::any_match;
use crate::base::glob;
use crate::base::text::listed;
use crate::engine::attempts::keepers::Exit;
use crate::git::Git;
use crate::git::start::Workplace;
use crate::protocol::job::Protected;
use std::collections::BTreeSet;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

pub fn check(protected: &Protected, worktree: Option<&mut Workplace>, root: &Path) -> Result<(), Exit> {
    let mut changed: BTreeSet<String> = match worktree {
        Some(worktree) => worktree.paths_beyond_target()?.into_iter().collect(),
        None => changed_in_place(protected, root),
    };
    let matcher = glob::matcher(protected.globs.iter().cloned());
    changed.retain(|path| matcher.is_match(path));
    match changed.is_empty() {
        true => Ok(()),
        false => Err(Exit::Crashed(format!(
            "the mission changed {}, which the rubric protects: put that back",
            listed(changed, 10)
        ))),
    }
}

/// Files that were written since the mission began, and that git does not show as put back; and those that git misses.
fn changed_in_place(protected: &Protected, root: &Path) -> BTreeSet<String> {
    let git = Git::unattended(root);
    let is_in_git = git.commit_of("HEAD").is_some();
    let mut changed: BTreeSet<String> =
        git.paths(&["ls-files", "-z", "--deleted"]).unwrap_or_default().into_iter().collect();
    let was_written = |path: &str| {
        root.join(path).symlink_metadata().is_ok_and(|file| {
            !file.is_dir() && file.ctime() * 1000 + file.ctime_nsec() / 1_000_000 > protected.since.0 as i64
        })
    };
    for pattern in &protected.globs {
        any_match(root, pattern, |path| {
            // What git ignores, such as a cache that the last measure wrote, is nobody's change.
            if was_written(path) && (!is_in_git || git.is_unchanged_since(path, protected.since) == Some(false)) {
                changed.insert(path.to_owned());
            }
            false
        });
    }
    changed
}
