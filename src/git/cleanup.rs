//! What may be freed of worktrees and branches.

use super::folder::{Folder, Phase};
use super::record::Record;
use super::repository::Branch;
use super::{GitError, GitResult, Repository, submodules};
use crate::base::sys;
use crate::board::merging::{SaveCause, Worktree};
use crate::board::plans::TaskSpec;
use crate::change::History;
use crate::change::hunks::is_package_lock;
use crate::change::merged::Landings;

/// Why a finished task's worktree stays.
pub enum Keep {
    /// An attempt has it, or another process works in it.
    InUse,
    /// This says what git cannot save of it.
    CannotSave(GitError),
    Uncommitted,
    OffItsBranch,
    Artifacts,
    /// These ignored files may be the only copies.
    Ignored(Vec<String>),
}

impl Keep {
    pub fn yields_to_force(&self) -> bool {
        !matches!(self, Keep::InUse | Keep::CannotSave(_))
    }
}

impl Repository {
    pub fn reason_to_keep(&self, tree: &Worktree, folder: &Folder, spec: &TaskSpec) -> Option<Keep> {
        self.find_reason_to_keep(tree, folder, spec).unwrap_or_else(|fault| Some(Keep::CannotSave(fault)))
    }

    fn find_reason_to_keep(&self, tree: &Worktree, folder: &Folder, spec: &TaskSpec) -> GitResult<Option<Keep>> {
        if folder.is_in_use() || sys::is_a_current_folder(&folder.path) {
            return Ok(Some(Keep::InUse));
        }
        if !folder.is_filled() {
            return Ok(None);
        }
        if folder.is_lent() {
            return Ok(Some(Keep::Uncommitted));
        }
        submodules::keep_commits(&self.top, folder)?;
        let record = self.load(tree, &[])?.ok_or_else(|| GitError::WorkGone(tree.label.clone()))?;
        let contents = self.contents_of(folder, &record.copied)?;
        let committed = contents.head.as_ref().map(|head| self.tree(head)).transpose()?;
        if !contents.repositories.is_empty() || committed != Some(contents.tree) || folder.phase() == Phase::Scratch {
            return Ok(Some(Keep::Uncommitted));
        }
        if contents.head != self.branch_of(tree)?.map(|branch| branch.tip) {
            return Ok(Some(Keep::OffItsBranch));
        }
        for artifact in &spec.artifacts {
            let pathspec = format!(":(glob){}{}", self.prefix, spec.rooted(artifact));
            if !folder.git().run(&["ls-files", "--others", "--", &pathspec])?.is_empty() || !self.is_merged(tree)? {
                return Ok(Some(Keep::Artifacts));
            }
        }
        let mut leftovers = folder.leftovers(&record.copied)?;
        // A project that ignores its lock file has every build write it anew.
        leftovers.retain(|path| !is_package_lock(&path.to_string_lossy()));
        let names = leftovers.iter().map(|path| path.to_string_lossy().into_owned());
        Ok((!leftovers.is_empty()).then(|| Keep::Ignored(names.collect())))
    }

    /// Whether the task's target has all that is on its branch, as git shows now.
    pub fn is_merged(&self, tree: &Worktree) -> GitResult<bool> {
        let Some(record) = self.load(tree, &[])? else { return Ok(false) };
        let work = self.look(tree, &[], &record, None)?.record.work;
        let landings = Landings::new(self, [&tree.source(Some(work.clone()))]);
        Ok(work.changes(self)?.is_empty() || landings.find_all(&work, &self.target_of(tree)?.1)?.is_some())
    }

    /// Frees the task's worktree, unless there is a reason to keep it by now, which is returned. With `is_forced`,
    /// what is uncommitted is kept, and what git ignores is deleted.
    pub fn free(&self, tree: &Worktree, spec: &TaskSpec, is_forced: bool) -> GitResult<Option<Keep>> {
        let turn = self.take_turn();
        let Some(folder) = self.folder(&tree.name) else { return Ok(None) };
        match self.reason_to_keep(tree, &folder, spec) {
            Some(keep) if !is_forced || !keep.yields_to_force() => return Ok(Some(keep)),
            // What can be is made part of its change, which then has all that `diff` showed.
            Some(Keep::Uncommitted | Keep::OffItsBranch)
                if self.collect_by_hand(tree, &self.sources_above(tree, |_| false)?).is_err() =>
            {
                let mut record = self.whole_record(tree)?;
                let contents = self.contents_of(&folder, &record.copied)?;
                self.save_contents(tree, &mut record, (&folder, &contents), &[], SaveCause::Freed)?;
                self.store(tree, &record)?;
            }
            _ => {}
        }
        self.remove(folder, turn).map(|()| None)
    }

    /// With what has been committed on its branch since.
    fn whole_record(&self, tree: &Worktree) -> GitResult<Record> {
        let above = self.sources_above(tree, |_| false)?;
        let record = self.load(tree, &above)?.ok_or_else(|| GitError::WorkGone(tree.label.clone()))?;
        Ok(self.look(tree, &above, &record, None)?.record)
    }

    /// For the merge queue's worktree, which holds nobody's work.
    pub fn remove_folder(&self, folder: Folder) -> GitResult<()> {
        self.remove(folder, self.take_turn())
    }

    fn remove(&self, folder: Folder, turn: Option<std::fs::File>) -> GitResult<()> {
        let place = folder.path.clone();
        let retired = folder.retire();
        drop(turn);
        retired.and_then(|retired| retired.delete()).map_err(|error| GitError::CannotRemove(place, error))
    }

    /// git refuses a branch that is checked out anywhere. The record keeps its commits.
    pub fn delete_branch(&self, tree: &Worktree, branch: &Branch) -> GitResult<()> {
        let _turn = self.take_turn();
        if self.folder(&tree.name).is_none() {
            self.store(tree, &self.whole_record(tree)?)?;
        }
        self.git().run(&["branch", "--delete", "--force", "--quiet", "--", &branch.name]).map(drop)
    }
}
