//! Where an agent's edits land: in its folder, outside it, or on files that would let it give itself a shell.

use crate::base::paths::{SETTINGS_FILE, resolve};
use crate::protocol::job::{AgentJob, Job};
use crate::settings::Tool;
use std::path::{Path, PathBuf};

pub struct Guard {
    folder: PathBuf,
    /// The settings and the board's files. An agent with a shell can reach them anyway, so it has none.
    pub forbidden: Vec<PathBuf>,
    /// Those of them that did not exist as the attempt began.
    missing: Vec<PathBuf>,
}

impl Guard {
    pub fn new(job: &Job, agent: &AgentJob, folder: &Path) -> Guard {
        let folder = resolve(folder);
        let board = resolve(&job.paths.dir);
        let board_files: Vec<PathBuf> = if folder.starts_with(&board) {
            // An earlier release made worktrees inside the board's folder.
            std::fs::read_dir(&board)
                .into_iter()
                .flatten()
                .flatten()
                .map(|entry| entry.path())
                .filter(|path| !folder.starts_with(path))
                .collect()
        } else {
            vec![board]
        };
        // A worktree's copy becomes the settings when it is merged.
        let copies = folder
            .ancestors()
            .take(1 + job.spec.cwd.iter().flat_map(|cwd| Path::new(cwd).components()).count())
            .map(|above| above.join(SETTINGS_FILE))
            .filter(|_| job.worktree.is_some() || job.callers_worktree.is_some());
        let settings = agent.settings_files.iter().cloned().chain(copies).map(|path| resolve(&path));
        let forbidden: Vec<PathBuf> =
            if agent.settings.has(Tool::Shell) { Vec::new() } else { settings.chain(board_files).collect() };
        let missing = forbidden.iter().filter(|path| !path.exists()).cloned().collect();
        Guard { folder, forbidden, missing }
    }

    pub fn folder(&self) -> &Path {
        &self.folder
    }

    /// Where `path` really leads: relative to the task's folder if that holds it, else absolute.
    pub fn place(&self, path: &str) -> String {
        let real = resolve(&self.folder.join(path));
        real.strip_prefix(&self.folder).unwrap_or(&real).display().to_string()
    }

    pub fn forbids(&self, path: &str) -> bool {
        let real = resolve(&self.folder.join(path));
        self.forbidden.iter().any(|forbidden| real.starts_with(forbidden))
    }

    /// Codex's sandbox puts an empty file where a guarded one is missing, and leaves it if it is stopped.
    pub fn remove_stand_ins(&self) {
        for path in
            self.missing.iter().filter(|path| path.metadata().is_ok_and(|file| file.is_file() && file.len() == 0))
        {
            let _ = std::fs::remove_file(path);
        }
    }
}
