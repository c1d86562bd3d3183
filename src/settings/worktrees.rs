//! The settings of worktrees and merges.

use super::file::{MergeEntry, WorktreeEntry};
use crate::document::{At, Problems};
use crate::plan::file::Run;
use serde::{Deserialize, Serialize};
use std::path::{Path, PathBuf};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct WorktreeSettings {
    pub dir: PathBuf,
    pub copy: Vec<String>,
    pub setup: Vec<String>,
}

impl Default for WorktreeSettings {
    fn default() -> Self {
        WorktreeSettings {
            dir: crate::base::paths::state_folder().join("worktrees"),
            copy: Vec::new(),
            setup: Vec::new(),
        }
    }
}

/// A relative path starts from `folder`.
pub(super) fn folder_at(At { value, at }: &At<String>, folder: &Path, problems: &mut Problems) -> PathBuf {
    if value.trim().is_empty() || value.starts_with('$') {
        problems.add(
            *at,
            format!("`{value}` is not a folder's path"),
            "write one like ~/trees; variables are not expanded",
        );
    }
    let in_home = |rest| std::env::home_dir().unwrap_or("/".into()).join(rest);
    Path::new(value).strip_prefix("~").map_or_else(|_| folder.join(value), in_home)
}

impl WorktreeSettings {
    pub(super) fn absorb(&mut self, entry: WorktreeEntry, folder: &Path, problems: &mut Problems) {
        self.dir = entry.dir.map_or(std::mem::take(&mut self.dir), |dir| folder_at(&dir, folder, problems));
        self.copy = entry.copy.unwrap_or(std::mem::take(&mut self.copy));
        self.setup = entry.setup.unwrap_or(std::mem::take(&mut self.setup));
    }
}

#[derive(Clone, Debug)]
pub struct MergeSettings {
    pub squash: bool,
    /// `None` leaves it to the tasks.
    pub verify: Option<Vec<String>>,
    pub pr: Vec<String>,
}

impl Default for MergeSettings {
    fn default() -> Self {
        MergeSettings { squash: true, verify: None, pr: ["gh", "pr", "create", "--fill"].map(str::to_owned).into() }
    }
}

impl MergeSettings {
    pub(super) fn absorb(&mut self, entry: MergeEntry) {
        self.squash = entry.squash.unwrap_or(self.squash);
        self.verify = entry.verify.or(self.verify.take());
        self.pr = entry.pr.map_or(std::mem::take(&mut self.pr), Run::into_argv);
    }
}
