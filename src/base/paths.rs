//! Where a project's board lives on disk.

use super::error::{Error, NewerVersion, Result};
use serde::{Deserialize, Serialize};
use std::fs::DirBuilder;
use std::os::unix::fs::{DirBuilderExt, PermissionsExt};
use std::path::{Component, Path, PathBuf};
use uuid::Uuid;

pub const DIR_NAME: &str = ".dagboard";
pub const DIAGNOSTIC_LOG: &str = "debug.log";
/// In git's own folder for a task's worktree, the file that holds the project's path.
pub const PROJECT_POINTER: &str = "dagboard-project";
pub const SETTINGS_FILE: &str = "dagboard.toml";

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct BoardPaths {
    pub root: PathBuf,
    pub dir: PathBuf,
}

impl BoardPaths {
    pub fn at(root: PathBuf) -> BoardPaths {
        BoardPaths { dir: root.join(DIR_NAME), root }
    }

    /// Finds the project. With `chosen`, also makes it the current folder.
    pub fn locate(chosen: Option<&Path>) -> Result<BoardPaths> {
        if let Some(folder) = chosen {
            std::env::set_current_dir(folder).map_err(|error| {
                Error::bad_input(format!("cannot enter {}: {error}", folder.display()))
                    .hint("give -C a folder that exists")
            })?;
        }
        let paths = match (chosen, Self::from_environment()) {
            (None, Some(paths)) => paths,
            _ => {
                let here = std::env::current_dir()
                    .map_err(|error| Error::bad_input(format!("the current folder is gone: {error}")))?;
                let is_root = |folder: &&Path| folder.join(DIR_NAME).is_dir() || folder.join(SETTINGS_FILE).is_file();
                // A board further up is not this repository's. The board's own folder only poses as one.
                let is_top = |folder: &Path| folder.join(".git").exists() && !folder.ends_with(DIR_NAME);
                let above = here.ancestors().position(is_top).unwrap_or(usize::MAX - 1);
                let folders = here.ancestors().take(if chosen.is_some() { 1 } else { above + 1 });
                let mut root = folders.into_iter().find(is_root).unwrap_or(&here).to_owned();
                // A worktree has its own copy of the settings, but no board.
                if !root.join(DIR_NAME).is_dir()
                    && let Some(project) = here.ancestors().find_map(project_of_worktree)
                {
                    root = project;
                }
                BoardPaths::at(root)
            }
        };
        match paths.root.to_str() {
            Some(_) => Ok(paths),
            None => Err(Error::bad_input(format!("the path {} is not valid UTF-8", paths.root.display()))
                .hint("rename the folder")),
        }
    }

    /// The board that `$DAGBOARD_DIR` names.
    pub fn from_environment() -> Option<BoardPaths> {
        let dir = std::path::absolute(std::env::var_os("DAGBOARD_DIR")?).ok()?;
        let root = dir.parent()?;
        Some(BoardPaths::at(root.canonicalize().unwrap_or_else(|_| root.to_owned())))
    }

    pub fn exists(&self) -> bool {
        [self.journal(), self.store(), self.seal()].iter().any(|path| !matches!(path.try_exists(), Ok(false)))
    }

    /// Makes the board's folder, private to its owner and ignored by git.
    pub fn create(&self) -> Result<()> {
        let create = || {
            for folder in [self.dir.clone(), self.keepers(), self.attempts()] {
                DirBuilder::new().recursive(true).mode(0o700).create(folder)?;
            }
            if self.dir.metadata()?.permissions().mode() & 0o077 != 0 {
                std::fs::set_permissions(&self.dir, PermissionsExt::from_mode(0o700))?;
            }
            let ignore = self.dir.join(".gitignore");
            if ignore.metadata().is_ok_and(|file| file.len() > 0) { Ok(()) } else { std::fs::write(ignore, "*\n") }
        };
        create().map_err(|error| self.unusable(error))
    }

    pub fn too_new(&self, sign: &NewerVersion) -> Error {
        Error::storage(format!(
            "the board in {} was written by a newer version of dagboard ({sign})",
            self.dir.display()
        ))
        .hint("upgrade dagboard; nothing was changed")
    }

    pub fn unusable(&self, error: std::io::Error) -> Error {
        use std::io::ErrorKind::{PermissionDenied, QuotaExceeded, StorageFull};
        if let Some(sign) = error.get_ref().and_then(|cause| cause.downcast_ref()) {
            return self.too_new(sign);
        }
        Error::storage(format!("cannot use the board in {}: {error}", self.dir.display())).hint(match error.kind() {
            StorageFull | QuotaExceeded => "the disk is full; nothing was lost, and all goes on once there is room",
            PermissionDenied => "only the board's owner can use it",
            _ => "check the folder and its disk",
        })
    }

    pub fn journal(&self) -> PathBuf {
        self.dir.join("journal.jsonl")
    }

    pub fn store(&self) -> PathBuf {
        self.dir.join("store")
    }

    /// The journal's second copy.
    pub fn history(&self) -> PathBuf {
        self.store().join("history.jsonl")
    }

    /// The finished tasks that are read only when they are asked for.
    pub fn shelf(&self) -> PathBuf {
        self.store().join("shelf")
    }

    /// sled's folder.
    pub fn state(&self) -> PathBuf {
        self.store().join("state")
    }

    pub fn diagnostic_log(&self) -> PathBuf {
        self.dir.join(DIAGNOSTIC_LOG)
    }

    pub fn seal(&self) -> PathBuf {
        self.dir.join("seal.json")
    }

    pub fn lock(&self) -> PathBuf {
        self.dir.join("host.lock")
    }

    pub fn socket(&self) -> PathBuf {
        self.dir.join("host.sock")
    }

    /// Present from a `stop` until someone hosts the board on purpose.
    pub fn stop_marker(&self) -> PathBuf {
        self.dir.join("stopped")
    }

    pub fn keepers(&self) -> PathBuf {
        self.dir.join("keepers")
    }

    pub fn attempts(&self) -> PathBuf {
        self.dir.join("attempts")
    }

    /// Where the first release put worktrees. Those stay there.
    pub fn worktrees(&self) -> PathBuf {
        self.dir.join("worktrees")
    }

    pub fn ports(&self) -> PathBuf {
        self.dir.join("ports")
    }

    /// Whoever works off the merge queue holds its lock.
    pub fn merge_lock(&self) -> PathBuf {
        self.dir.join("merge.lock")
    }

    /// Locked while any merge's checks run. It names the process that runs them.
    pub fn checks_lock(&self) -> PathBuf {
        self.dir.join("checks.lock")
    }

    /// The remembered answers of proofs and rehearsals, and their locks.
    pub fn trials(&self) -> PathBuf {
        self.dir.join("trials")
    }

    /// What the latest merge of a task printed.
    pub fn merge_log(&self, task: Uuid) -> PathBuf {
        self.attempts().join(format!("{task}-merge.log"))
    }

    /// Locked for as long as a merge of the task has processes.
    pub fn merge_check_lock(&self, task: Uuid) -> PathBuf {
        self.attempts().join(format!("{task}-merge.lock"))
    }

    /// What a task in the shared folder found there as it began.
    pub fn baseline(&self, task: Uuid) -> PathBuf {
        self.attempts().join(format!("{task}.baseline"))
    }

    /// Where the artifacts of a task's withdrawn work go before its attempt `number`.
    pub fn set_aside(&self, task: Uuid, number: usize) -> PathBuf {
        self.dir.join("set-aside").join(format!("{task}-{number}"))
    }

    /// The environments that missions were run in.
    pub fn environments(&self) -> PathBuf {
        self.dir.join("environments")
    }

    pub fn attempt_file(&self, task: Uuid, number: usize, kind: AttemptFile) -> PathBuf {
        let extension: &str = kind.into();
        self.attempts().join(format!("{task}-{number}.{extension}"))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, strum::IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub enum AttemptFile {
    Brief,
    Log,
    /// An agent's raw output.
    Stream,
}

/// Where this user's dagboard keeps what belongs to no one project.
pub fn state_folder() -> PathBuf {
    let state = std::env::var_os("XDG_STATE_HOME").map(PathBuf::from).filter(|path| path.is_absolute());
    state.unwrap_or_else(|| std::env::home_dir().unwrap_or("/".into()).join(".local/state")).join("dagboard")
}

/// The folder that the `.git` file of a worktree points to.
pub fn linked_git_dir(worktree: &Path) -> Option<PathBuf> {
    let link = std::fs::read_to_string(worktree.join(".git")).ok()?;
    Some(worktree.join(link.strip_prefix("gitdir: ")?.trim_end()))
}

/// Whether `folder` is in a git repository whose `HEAD` has a commit. This reads git's files, as a host never waits for git.
pub fn has_commit(folder: &Path) -> bool {
    let Some(top) = folder.ancestors().find(|folder| folder.join(".git").exists()) else { return false };
    let read = |path: PathBuf| std::fs::read_to_string(path).unwrap_or_default().trim_end().to_owned();
    let own = linked_git_dir(top).unwrap_or_else(|| top.join(".git"));
    let head = read(own.join("HEAD"));
    let Some(branch) = head.strip_prefix("ref: ") else { return !head.is_empty() };
    let common = own.join(read(own.join("commondir")));
    let is_packed = || read(common.join("packed-refs")).lines().any(|line| line.split(' ').nth(1) == Some(branch));
    common.join(branch).exists() || common.join("reftable").exists() || is_packed()
}

fn project_of_worktree(folder: &Path) -> Option<PathBuf> {
    let project = match folder.parent()? {
        parent if parent.ends_with(Path::new(DIR_NAME).join("worktrees")) => parent.parent()?.parent()?.to_owned(),
        _ => std::fs::read_to_string(linked_git_dir(folder)?.join(PROJECT_POINTER)).ok()?.into(),
    };
    project.join(DIR_NAME).is_dir().then_some(project)
}

/// Follows links as far as the path exists, and takes the rest as it is written.
pub fn resolve(path: &Path) -> PathBuf {
    if let Ok(real) = path.canonicalize() {
        return real;
    }
    let mut real = PathBuf::new();
    for part in path.components() {
        if part == Component::ParentDir {
            real.pop();
        } else {
            real.push(part);
        }
        let dangling = || Some(real.parent()?.join(real.read_link().ok()?));
        real = real.canonicalize().ok().or_else(dangling).unwrap_or(real);
    }
    real
}
