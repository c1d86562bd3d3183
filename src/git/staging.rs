//! The merge queue's own worktree, in which hooks and checks run.

use super::folder::Folder;
use super::{GitResult, Repository, submodules};
use crate::base::sys::remove_all;
use crate::base::text::shell_word;
use crate::change::{CommitId, Paths};
use std::fs;
use std::path::{Path, PathBuf};

/// The hooks that git runs before it makes a merge commit.
#[derive(Clone, Copy, strum::IntoStaticStr)]
#[strum(serialize_all = "kebab-case")]
pub enum Hook {
    PreMergeCommit,
    CommitMsg,
}

pub struct Stage<'a> {
    repository: &'a Repository,
    pub folder: Folder,
    /// The ignored files from before `setup`.
    ignored: Vec<PathBuf>,
}

impl Repository {
    /// The script that runs one of the user's hooks, if they have it. It is the one in their checkout, as the queue's
    /// worktree lacks an ignored folder of hooks, and the work that is being merged must not choose its own.
    pub fn hook_script(&self, hook: Hook) -> Option<String> {
        let name: &str = hook.into();
        let setting = format!("core.hooksPath={}", self.hooks.display());
        self.hooks
            .join(name)
            .exists()
            .then(|| format!("git -c {} hook run --ignore-missing {name}", shell_word(&setting)))
    }

    /// Stages the files of `result` on `onto`, with the `copy` files. Of what earlier merges left there, only caches
    /// and the output of `setup` stay.
    pub fn stage(
        &self,
        name: &str,
        home: &Path,
        copy: &[String],
        onto: &CommitId,
        result: &CommitId,
    ) -> GitResult<Stage<'_>> {
        let folder = self.folder(name).map_or_else(|| self.add_folder(name, home, None, onto), Ok)?;
        folder.clear_locks(self, None);
        self.take_back_git(&folder)?;
        let git = folder.git();
        git.run(&["update-ref", "--no-deref", "HEAD", onto])?;
        git.run(&["read-tree", "--reset", "-u", result])?;
        git.run(&["clean", "-d", "--force", "--force", "--quiet"])?;
        for path in folder.leftovers(&Paths::new())? {
            remove_all(&folder.path.join(&path))?;
            let emptied =
                path.ancestors().skip(1).take_while(|parent| fs::remove_dir(folder.path.join(parent)).is_ok());
            emptied.for_each(drop);
        }
        submodules::check_out(&self.top, &folder)?;
        submodules::clean(&folder)?;
        self.copy_into(&folder, &self.included(&folder, copy)?)?;
        Ok(Stage { repository: self, ignored: folder.ignored_files()?, folder })
    }
}

impl Stage<'_> {
    /// The folder that stands for the project root.
    pub fn root(&self) -> PathBuf {
        self.folder.workspace(self.repository)
    }

    pub fn note_setup(&self) -> GitResult<()> {
        self.folder.note_ignored_since(&self.ignored)
    }

    /// Runs `commands`, with a private git directory if they are confined.
    pub fn lending_git<T>(&self, is_confined: bool, commands: impl FnOnce() -> T) -> GitResult<T> {
        is_confined.then(|| self.repository.lend_git(&self.folder, None, None)).transpose()?;
        let result = commands();
        self.repository.take_back_git(&self.folder).map(|()| result)
    }

    /// Makes the folder hold `commit`, whatever `setup` and the hooks did to its files.
    pub fn check_out(&self, commit: &CommitId) -> GitResult<()> {
        self.folder.git().run(&["reset", "--hard", "--quiet", commit, "--"]).map(drop)
    }
}
