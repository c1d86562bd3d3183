//! The settings of the sandbox, and of the secrets that agents get.

use super::file::SandboxEntry;
use super::worktrees::folder_at;
use crate::base::paths::{DIR_NAME, resolve};
use crate::document::{At, Problems};
use serde::{Deserialize, Serialize};
use std::path::{Path, PathBuf};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct SandboxSettings {
    pub is_enabled: bool,
    pub write: Vec<PathBuf>,
    pub read: Vec<PathBuf>,
    /// The project and the folder of its worktrees.
    pub guarded: Vec<PathBuf>,
}

impl Default for SandboxSettings {
    fn default() -> Self {
        SandboxSettings { is_enabled: true, write: Vec::new(), read: Vec::new(), guarded: Vec::new() }
    }
}

impl SandboxSettings {
    /// The lists of all files add up. Returns the writable paths of this one, which can be judged only after the last.
    pub(super) fn absorb(&mut self, entry: SandboxEntry, folder: &Path, problems: &mut Problems) -> Vec<At<PathBuf>> {
        self.is_enabled = entry.enabled.unwrap_or(self.is_enabled);
        let mut located = |paths: Option<Vec<At<String>>>| {
            Vec::from_iter(paths.iter().flatten().map(|path| At::new(folder_at(path, folder, problems), path.at)))
        };
        self.read.extend(located(entry.read).into_iter().map(|path| path.value));
        let write = located(entry.write);
        self.write.extend(write.iter().map(|path| path.value.clone()));
        write
    }

    /// `root` is the project's.
    pub(super) fn check_writable(&self, paths: &[At<PathBuf>], root: &Path, problems: &mut Problems) {
        let whole = [root.join(".git"), root.join(DIR_NAME)];
        let guarded = [&self.guarded[..], &whole, &super::paths(root)].concat();
        for At { value: path, at } in paths {
            let real = resolve(path);
            let held = guarded.iter().find(|guarded| resolve(guarded).starts_with(&real));
            if let Some(held) = held.or(whole.iter().find(|guarded| real.starts_with(resolve(guarded)))) {
                let fault = format!("{} opens {}, which the sandbox is there to guard", path.display(), held.display());
                problems.add(*at, fault, "name another folder, or give the task `sandbox: false`");
            } else if path.to_string_lossy().contains('*') && !path.exists() {
                problems.add(*at, "`write` takes no patterns", "name each folder");
            }
        }
    }
}

pub(super) fn variable_names(names: Option<Vec<At<String>>>, problems: &mut Problems) -> Vec<String> {
    let is_name = |name: &str| name.chars().all(|letter| letter.is_ascii_alphanumeric() || letter == '_');
    for At { value, at } in names.iter().flatten() {
        if value.is_empty() || !is_name(value.strip_suffix('*').unwrap_or(value)) {
            // It may be `NAME=value`, which is not to be repeated.
            problems.add(*at, "`pass_env` takes only the names of variables", "write one like NPM_TOKEN or AWS_*");
        }
    }
    names.into_iter().flatten().map(|name| name.value).collect()
}
