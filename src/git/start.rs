//! A worktree's part in an attempt: giving it its base, and taking the result from it.

use super::collect::Author;
use super::folder::{Folder, Phase};
use super::record::{Conflict, Record};
use super::{GitError, GitResult, Repository, submodules};
use crate::board::TaskIx;
use crate::board::merging::{Checkout, SaveCause, Worktree};
use crate::board::task::Doubt;
use crate::change::start::{Based, Start};
use crate::change::{Change, CommitId, History, Paths, Source};
use crate::engine::attempts::keepers::Exit;
use std::fs::File;
use std::path::Path;

const SUBJECTS_SHOWN: &str = "--max-count=5";

/// Why a task cannot start.
#[derive(derive_more::From)]
pub enum CannotStart {
    /// The work of these tasks does not merge, in these files.
    Conflict { parents: Vec<TaskIx>, files: Vec<String> },
    #[from]
    Fault(GitError),
}

impl From<CannotStart> for Exit {
    fn from(cause: CannotStart) -> Exit {
        match cause {
            CannotStart::Conflict { parents, files } => Exit::Conflict { parents, files },
            CannotStart::Fault(fault) => fault.into(),
        }
    }
}

/// A task's worktree, for as long as an attempt has it.
pub struct Workplace {
    pub repository: Repository,
    pub folder: Folder,
    tree: Worktree,
    branch: Option<String>,
    record: Record,
    above: Vec<Source>,
    /// Whether this attempt gave it its first base.
    is_new: bool,
    _in_use: File,
}

impl Repository {
    /// Gives the task a base and a branch, and registers its worktree under `home`, unless it has them.
    pub fn open_worktree(self, tree: &Worktree, home: &Path) -> Result<Workplace, CannotStart> {
        let turn = self.take_turn();
        let mut tree = tree.clone();
        let (target_ref, target) = self.target_of(&tree)?;
        tree.target = target_ref.strip_prefix("refs/heads/").map(str::to_owned);
        let mut above = self.sources_above(&tree, |other| tree.nearest.contains(&other.task))?;
        self.check_resolved_above(&tree, &above)?;
        let stored = self.load(&tree, &above)?;
        if stored.as_ref().is_none_or(|record| record.is_dropped(&tree) || record.has_stale_files) {
            self.take_spawners_files(&tree, &mut above)?;
        }
        let is_new = stored.is_none();
        let record = match stored {
            Some(record) => record,
            None => {
                let record = self.rebased(&tree, &above, &tree.source(None), &target)?;
                self.store(&tree, &record)?;
                record
            }
        };
        let folder = match self.folder(&tree.name) {
            Some(folder) => folder,
            None => self.add_task_folder(&tree, &record, home)?,
        };
        let branch = self.branch_of(&tree)?.map(|branch| branch.name);
        folder.clear_locks(&self, branch.as_deref());
        let in_use = folder.take_into_use()?;
        self.take_back_git(&folder)?;
        drop(turn);
        self.rest();
        Ok(Workplace { repository: self, folder, tree, branch, record, above, is_new, _in_use: in_use })
    }

    fn add_task_folder(&self, tree: &Worktree, record: &Record, home: &Path) -> GitResult<Folder> {
        let branch = self.branch_of(tree)?.map_or_else(|| self.store(tree, record), Ok)?;
        self.add_folder(&tree.name, home, Some(&branch.name), &branch.tip)
    }

    /// Its spawner may be running, so that worktree is left alone.
    fn take_spawners_files(&self, tree: &Worktree, above: &mut [Source]) -> GitResult<()> {
        let is_spawner = |other: &Worktree| Some(other.uuid) == tree.spawner && !other.is_done;
        let Some(at) = tree.above.iter().position(is_spawner) else { return Ok(()) };
        let spawner = &tree.above[at];
        if let Some(record) = self.load(spawner, &above[..at])?.filter(|record| !record.is_dropped(spawner)) {
            let folder = self.filled_folder(spawner);
            folder.iter().filter(|folder| folder.is_lent()).try_for_each(|folder| self.follow_private(folder))?;
            let look = self.look(spawner, &above[..at], &record, folder.as_ref())?;
            above[at].work = Some(look.record.work);
        }
        Ok(())
    }

    fn rebased(
        &self,
        tree: &Worktree,
        above: &[Source],
        task: &Source,
        target: &CommitId,
    ) -> Result<Record, CannotStart> {
        match start(tree, above, task, target).rebase(self)? {
            Based::Work(work, files) => {
                let conflict = Conflict { files, commit: work.tip().clone(), answers: tree.answers };
                Ok(Record { conflict: Some(conflict).filter(|it| !it.files.is_empty()), ..Record::of(*work) })
            }
            Based::Rivals(rivals, files) => {
                Err(CannotStart::Conflict { parents: tree.tasks_among(&rivals), files: files.into_iter().collect() })
            }
        }
    }

    /// The task's worktree for a person, checked out again under `home` if `gc` has freed it. `None` if it has not begun.
    pub fn reopen_worktree(&self, tree: &Worktree, home: &Path) -> GitResult<Option<Folder>> {
        let folder = self.folder(&tree.name);
        if folder.as_ref().is_some_and(Folder::is_in_use) {
            return Ok(folder);
        }
        let _turn = self.take_turn();
        let Some(mut record) = self.load(tree, &self.sources_above(tree, |_| false)?)? else { return Ok(folder) };
        let folder = self.folder(&tree.name).map_or_else(|| self.add_task_folder(tree, &record, home), Ok)?;
        if !folder.is_in_use() {
            if !folder.is_filled() {
                folder.git().run(&["reset", "--hard", "--quiet"])?;
                submodules::check_out(&self.top, &folder)?;
            }
            // What the person does next must not be mixed with files that are no longer the task's work.
            self.catch_up(tree, &mut record, Some(&folder))?;
        }
        Ok(Some(folder))
    }
}

fn start<'a>(tree: &Worktree, above: &'a [Source], task: &'a Source, target: &'a CommitId) -> Start<'a> {
    Start { task, above, spawner: tree.spawner, target, mends: tree.mends() }
}

impl Workplace {
    /// Runs `step`, and leaves no git running.
    fn step<T>(&mut self, step: impl FnOnce(&mut Workplace) -> T) -> T {
        let result = step(self);
        self.repository.rest();
        result
    }

    fn step_in_turn<T>(&mut self, step: impl FnOnce(&mut Workplace) -> T) -> T {
        let _turn = self.repository.take_turn();
        self.step(step)
    }

    fn collect_as(&mut self, author: Author) -> GitResult<()> {
        self.repository.collect(&self.tree, &self.above, &mut self.record, Some(&self.folder), author)
    }

    /// Commits what is there before the board changes the folder. An unresolved conflict is for the worker to see to.
    fn collect_first(&mut self) -> GitResult<()> {
        match self.collect_as(Author::Worker) {
            Err(fault) if fault.unresolved().is_none() => {
                Err(GitError::Inside(self.folder.path.display().to_string(), fault.into()))
            }
            _ => Ok(()),
        }
    }

    /// Gives a filled worktree a new base, if what it builds on has changed or it is to mend a merge.
    pub fn bring_up_to_date(&mut self) -> Result<(), CannotStart> {
        self.repository.take_back_specs(&self.folder)?;
        if self.is_new {
            return Ok(submodules::check_out(&self.repository.top, &self.folder)?);
        }
        self.step_in_turn(|place| {
            submodules::check_out_missing(&place.repository.top, &place.folder)?;
            place.repository.catch_up(&place.tree, &mut place.record, Some(&place.folder))?;
            if place.needs_rebase()? {
                place.collect_first()?;
                if place.needs_rebase()? {
                    place.rebase()?;
                }
            }
            if place.record.has_stale_files {
                place.repository.clear_stale_files(&place.tree, &mut place.record, &place.folder)?;
            }
            Ok(())
        })
    }

    fn needs_rebase(&self) -> GitResult<bool> {
        let Workplace { repository, tree, record, above, .. } = self;
        // A conflict is resolved on the commit that it arose with, however far the target has moved since.
        let target = match record.conflict {
            Some(_) if tree.mends_merge => record.work.root.clone(),
            _ => repository.target_of(tree)?.1,
        };
        let task = tree.source(Some(record.work.clone()));
        Ok(record.has_stale_files
            || record.work.holds_dropped_work(above)
            || !start(tree, above, &task, &target).is_up_to_date(repository)?)
    }

    fn rebase(&mut self) -> Result<(), CannotStart> {
        let Workplace { repository, tree, record, above, folder, .. } = self;
        let old = record.work.clone();
        let is_unresolved = match &record.conflict {
            Some(conflict) => repository.is_empty(&Change::new(&conflict.commit, old.tip()))?,
            None => false,
        };
        // Merging into a conflict that nobody has worked on would nest markers, or keep them where it is gone.
        let starts_afresh = tree.is_reconciliation && is_unresolved
            || record.has_stale_files && old.changes(repository)?.is_empty()
            || old.holds_dropped_work(above);
        let task = tree.source((!starts_afresh).then(|| old.clone()));
        let new = repository.rebased(tree, above, &task, &repository.target_of(tree)?.1)?;
        if let Some(tip) = old.tip_to_save() {
            repository.save(tree, record, tip, SaveCause::Rebased)?;
        }
        let unresolved = record.conflict.take().filter(|_| !starts_afresh);
        record.conflict = match (new.conflict, unresolved) {
            (Some(new), Some(old)) => Some(Conflict { files: &new.files | &old.files, ..new }),
            (new, old) => new.or(old),
        };
        record.work = new.work;
        Ok(repository.restore(tree, record, folder, Some(old.tip()), SaveCause::Rebased)?)
    }

    /// Copies the files that `patterns` and `.worktreeinclude` name into the folder.
    pub fn copy_included(&mut self, patterns: &[String]) -> GitResult<()> {
        self.step_in_turn(|place| {
            let paths = place.repository.included(&place.folder, patterns)?;
            // The record comes first, so that no crash leaves a copy that counts as work.
            if !paths.is_subset(&place.record.copied) {
                place.record.copied.extend(paths.iter().cloned());
                if !place.is_new {
                    place.collect_first()?;
                }
                place.repository.store(&place.tree, &place.record)?;
            }
            place.repository.copy_into(&place.folder, &paths)
        })
    }

    /// Runs `setup`. What it adds is nobody's work unless it is changed, whether or not it succeeds.
    pub fn set_up<T>(&mut self, is_confined: bool, setup: impl FnOnce() -> T) -> GitResult<T> {
        let before = self.step_in_turn(|place| {
            if !place.is_new {
                place.collect_first()?;
            }
            place.folder.set_phase(Phase::Scratch)?;
            place.folder.ignored_files()
        })?;
        is_confined.then(|| self.lend_git()).transpose()?;
        let result = setup();
        self.step_in_turn(|Workplace { repository, folder, record, .. }| {
            repository.take_back_git(folder)?;
            repository.note_setup(folder, record.work.tip(), &record.copied, &before)?;
            folder.set_phase(Phase::AtRest)
        })?;
        Ok(result)
    }

    /// Gives it a private git directory, until the board next takes something from it.
    pub fn lend_git(&mut self) -> GitResult<()> {
        self.step(|Workplace { repository, folder, tree, branch, .. }| {
            repository.lend_git(folder, branch.as_deref(), tree.target.as_deref())
        })
    }

    pub fn lend_specs(&self) -> GitResult<()> {
        self.repository.lend_specs(&self.folder, &self.tree.spec_files)
    }

    /// From now on, whatever is written in the folder is the worker's.
    pub fn begin_work(&self) -> GitResult<()> {
        self.folder.set_phase(Phase::Working)
    }

    /// From now on, whatever is written in the folder is nobody's work.
    pub fn begin_scratch(&self) -> GitResult<()> {
        self.folder.set_phase(Phase::Scratch)
    }

    /// Commits what a person has left there since an earlier attempt.
    pub fn collect_edits(&mut self) -> GitResult<()> {
        if self.is_new { Ok(()) } else { self.step_in_turn(Workplace::collect_first) }
    }

    pub fn has_moved_from(&self, checkout: &Checkout) -> bool {
        checkout.head != self.record.work.tip().0 || checkout.saved != self.record.saved
    }

    /// Puts the folder back to the task's work.
    pub fn end_scratch(&mut self) -> GitResult<()> {
        self.step_in_turn(|Workplace { repository, tree, record, folder, .. }| {
            repository.catch_up(tree, record, Some(folder))
        })
    }

    /// Commits what the worker left. None of its processes may be alive.
    pub fn collect(&mut self) -> GitResult<()> {
        self.step_in_turn(|place| {
            // This also mends the folder's link to the repository.
            place.repository.folder(&place.tree.name).ok_or(GitError::FolderGone)?;
            let branch = place.repository.branch_of(&place.tree)?;
            place.folder.clear_locks(&place.repository, branch.as_ref().map(|branch| branch.name.as_str()));
            place.collect_as(Author::Worker)
        })
    }

    pub fn checkout(&mut self) -> GitResult<Checkout> {
        self.step(|place| place.repository.checkout_of(&place.tree, &place.record))
    }

    /// What the task itself has changed, from the project root.
    pub fn changed_paths(&mut self) -> GitResult<Vec<String>> {
        self.step(|Workplace { repository, record, .. }| {
            let mut paths = Paths::new();
            for layer in record.work.changes(repository)? {
                paths.extend(repository.paths(&layer.own_change())?);
            }
            Ok(paths.into_iter().map(|path| repository.path_from_root(path)).collect())
        })
    }

    /// What in its own changes should not be merged unasked. `check_files` are those that checks execute.
    pub fn doubts(&mut self, check_files: &[String]) -> GitResult<Vec<Doubt>> {
        self.step(|Workplace { repository, record, tree, .. }| {
            let mut doubts = repository.doubts_about(&record.work.open.own_change(), check_files)?;
            for layer in record.work.changes(repository)?.into_iter().filter(|layer| !layer.is(&record.work.open)) {
                let earlier = repository.doubts_about(&layer.own_change(), check_files)?;
                doubts.extend(earlier.into_iter().filter(|_| tree.landed.is_none()));
            }
            Ok(doubts.into_iter().collect())
        })
    }

    /// What it and the tasks that it builds on have changed.
    pub fn paths_beyond_target(&mut self) -> GitResult<Vec<String>> {
        self.step(|Workplace { repository, record, .. }| {
            let paths = repository.paths(&Change::new(&record.work.root, record.work.tip()))?;
            Ok(paths.into_iter().map(|path| repository.path_from_root(path)).collect())
        })
    }

    /// The files in which the board has left a conflict for the worker.
    pub fn conflicts(&self) -> Vec<String> {
        let files = self.record.conflict.iter().flat_map(|conflict| &conflict.files);
        files.map(|path| self.repository.path_from_root(path.clone())).collect()
    }

    /// The tasks whose conflict it mends.
    pub fn rivals(&self) -> Vec<&str> {
        self.record.work.open.replaces.iter().map(|layer| layer.label.as_str()).collect()
    }

    /// The subjects of the target's latest commits.
    pub fn recent_subjects(&self) -> Vec<String> {
        let args =
            ["rev-list", "--no-merges", SUBJECTS_SHOWN, "--no-commit-header", "--format=%s", &self.record.work.root];
        self.repository.git().run(&args).unwrap_or_default().lines().map(str::to_owned).collect()
    }
}
