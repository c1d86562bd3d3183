//! Making all that was left in a worktree part of its task's change.

use super::contents::Contents;
use super::folder::{Folder, Phase};
use super::record::{Conflict, Record};
use super::repository::{Branch, branch_ref};
use super::{GitError, GitResult, Repository, markers, submodules};
use crate::base::sys;
use crate::base::text::shell_word;
use crate::board::merging::{SaveCause, Worktree};
use crate::change::merged::{Landings, find_itself_or_rewrite};
use crate::change::{Change, CommitId, History, Source, TreeId};

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Author {
    /// None of its processes may be alive.
    Worker,
    Person,
}

/// A task's work as it would be once collected.
pub(super) struct Look {
    pub record: Record,
    contents: Option<Contents>,
    /// Whether the folder has other files than the work, which was put back on its base or joined to its branch.
    has_other_files: bool,
}

impl Repository {
    pub(super) fn commit_now(&self, tree: &TreeId, parents: &[&CommitId], subject: &str) -> GitResult<CommitId> {
        self.interim_commit(tree, parents, subject, Some((sys::now().0 / 1000) as i64))
    }

    /// The task's folder, if it has one with files in it.
    pub(super) fn filled_folder(&self, tree: &Worktree) -> Option<Folder> {
        self.folder(&tree.name).filter(Folder::is_filled)
    }

    /// The work of `record` with what is on the task's branch, and in `folder` if one is given. It changes nothing.
    pub(super) fn look(
        &self,
        tree: &Worktree,
        above: &[Source],
        record: &Record,
        folder: Option<&Folder>,
    ) -> GitResult<Look> {
        let mut look = Look { record: record.clone(), contents: None, has_other_files: false };
        let phase = self.folder(&tree.name).map(|folder| folder.phase());
        if phase == Some(Phase::Scratch) {
            return Ok(look);
        }
        let branch = self.branch_of(tree)?;
        let on_branch = branch.as_ref().map_or(record.work.tip(), |branch| &branch.tip);
        look.contents = folder.map(|folder| self.contents_of(folder, &record.copied)).transpose()?;
        let left = match &look.contents {
            Some(contents) => self.commit_contents(tree, record, contents, branch.as_ref(), on_branch)?,
            None => on_branch.clone(),
        };
        if left == *record.work.tip() {
            return Ok(look);
        }
        let has_new_history = self.read(&left)?.parents != [record.work.tip().clone()]
            || look.contents.as_ref().is_none_or(|contents| contents.head.as_ref() == Some(&left));
        let target = if has_new_history { self.target_history(tree)? } else { vec![self.target_of(tree)?.1] };
        let own = tree.source(Some(record.work.clone()));
        let mut work = Landings::new(self, above.iter().chain([&own])).settle(&record.work, &left, &target)?;
        let Change { base, tip } = work.open.change.clone();
        let files = self.tree(&tip)?;
        look.has_other_files = look.contents.as_ref().is_some_and(|contents| contents.tree != files);
        // The worker may have committed what is not its work.
        if let Some(folder) = self.folder(&tree.name) {
            let extras = self.extras_in(&folder, &record.copied, &base, &files)?;
            if !extras.is_empty() {
                let without = self.edit_tree(&files, extras.iter().map(|path| (path.as_str(), None)))?;
                work.open.change.tip = self.commit(&without, &[&tip], "Leave out the files that the board provided")?;
            }
        }
        let has_other_tree = self.tree(work.tip())? != self.tree(record.work.tip())?;
        look.record.is_edited |= has_other_tree && phase != Some(Phase::Working);
        look.record.work = work;
        Ok(look)
    }

    /// A commit with `contents`. It is made apart from any branch, as the worker may have switched to one of the user's.
    fn commit_contents(
        &self,
        tree: &Worktree,
        record: &Record,
        contents: &Contents,
        branch: Option<&Branch>,
        on_branch: &CommitId,
    ) -> GitResult<CommitId> {
        let head = contents.head.as_ref().unwrap_or(on_branch);
        let left = match contents.merge_head.is_none() && self.tree(head)? == contents.tree {
            true => head.clone(),
            false => {
                let parents = Vec::from_iter([head].into_iter().chain(&contents.merge_head));
                self.commit_now(&contents.tree, &parents, &format!("Work of {}", tree.label))?
            }
        };
        let is_on_branch = branch.is_some_and(|branch| contents.branch.as_ref() == Some(&branch.name));
        if is_on_branch || *on_branch == record.work.open.change.base || self.is_ancestor(on_branch, &left)? {
            return Ok(left);
        }
        if self.is_ancestor(&left, on_branch)? {
            return Ok(on_branch.clone());
        }
        // The worktree was taken off its branch. Both lines of work are kept.
        let mut merged = self.git().merge_tree(on_branch, &left)?;
        let on_its_branch = Change::new(&record.work.open.change.base, on_branch);
        let is_rewritten = || -> GitResult<bool> {
            Ok(find_itself_or_rewrite(self, &on_its_branch, on_branch, head)?.is_some()
                || self.has_amended(head, on_branch)?)
        };
        if !merged.conflicts.is_empty() && is_rewritten()? {
            // It conflicts only with its own earlier self.
            merged.tree = contents.tree.clone();
        } else if !merged.conflicts.is_empty() {
            let [usual, _] = tree.branch_names();
            return Err(GitError::OffItsBranch {
                files: Vec::from_iter(merged.conflicts),
                branch: branch.map_or(usual, |it| it.name.clone()),
            });
        }
        self.commit(&merged.tree, &[on_branch, &left], &format!("Join work done off the branch of {}", tree.label))
    }

    /// An amend keeps the parents and the author with the date, whatever it does to the message.
    fn has_amended(&self, head: &CommitId, commit: &CommitId) -> GitResult<bool> {
        let original = self.read(commit)?;
        for entry in self.log(head, commit)?.iter() {
            let other = self.read(&entry.commit)?;
            if (&other.author, &other.parents) == (&original.author, &original.parents) {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Finishes what the board decided or began for this worktree: a loan of git, dropping its work, or putting its files back.
    pub(super) fn catch_up(&self, tree: &Worktree, record: &mut Record, folder: Option<&Folder>) -> GitResult<()> {
        folder.map(|folder| self.take_back_git(folder)).transpose()?;
        match folder {
            _ if record.is_dropped(tree) => self.drop_work(tree, record, folder),
            Some(folder) if folder.phase() == Phase::Scratch => {
                self.restore(tree, record, folder, None, SaveCause::Leftovers)
            }
            _ => Ok(()),
        }
    }

    /// Commits and stores what `author` left. The caller has the turn. Whatever can be kept is, even with an obstacle.
    pub(super) fn collect(
        &self,
        tree: &Worktree,
        above: &[Source],
        record: &mut Record,
        folder: Option<&Folder>,
        author: Author,
    ) -> GitResult<()> {
        self.catch_up(tree, record, folder)?;
        if folder.is_some_and(Folder::is_rebasing) {
            return Err(GitError::Rebasing);
        }
        let Look { record: mut next, contents, has_other_files } = self.look(tree, above, record, folder)?;
        next.is_edited &= author == Author::Person;
        folder.map(|folder| self.save_left_aside(tree, &mut next, folder)).transpose()?;
        let unmerged = contents.as_ref().map(|contents| &contents.unmerged).filter(|files| !files.is_empty());
        if let (Some(files), Some(folder)) = (unmerged, folder) {
            let tip = next.work.tip();
            let as_git_left_it = folder.git().tree_of("AUTO_MERGE").map_or_else(|_| self.tree(tip), Ok)?;
            let commit = self.commit(&as_git_left_it, &[tip], "A conflict")?;
            let files = next.conflict.iter().flat_map(|conflict| &conflict.files).chain(files).cloned().collect();
            next.conflict = Some(Conflict { files, commit, answers: tree.answers });
        }
        let resolved = self.check_resolved(tree, &next);
        match resolved {
            Ok(()) => next.conflict = None,
            // A person who is in the midst of a merge is left to finish it.
            Err(_) if unmerged.is_some() && author == Author::Person => return resolved,
            Err(_) => {}
        }

        let has_changed = next != *record;
        *record = next;
        let Some((folder, contents)) = folder.zip(contents) else {
            return has_changed.then(|| self.store(tree, record)).transpose().and(resolved);
        };
        let kept = self.check_can_keep(record, folder, &contents);
        if has_other_files && kept.is_ok() {
            let left = self.commit(&contents.tree, &Vec::from_iter(&contents.head), "What a worker left")?;
            self.save(tree, record, &left, SaveCause::Rebased)?;
            self.restore(tree, record, folder, Some(&left), SaveCause::Rebased)?;
        } else if !has_other_files {
            self.put_on_branch(tree, record, (folder, &contents), has_changed)?;
        }
        folder.set_phase(Phase::AtRest)?;
        kept.and(resolved)
    }

    /// Stores `record`, whose tip has the files of the folder, and makes that the folder's `HEAD`.
    fn put_on_branch(
        &self,
        tree: &Worktree,
        record: &Record,
        (folder, contents): (&Folder, &Contents),
        has_changed: bool,
    ) -> GitResult<()> {
        let git = folder.git();
        let tip = record.work.tip();
        let branch = match self.branch_of(tree)? {
            Some(branch) if !has_changed && branch.tip == *tip => branch,
            _ => self.store(tree, record)?,
        };
        if contents.branch.as_ref() != Some(&branch.name) {
            git.run(&["symbolic-ref", "HEAD", &branch_ref(&branch.name)])?;
        }
        if contents.head.as_ref() != Some(tip) {
            contents.stage(folder)?;
        }
        if contents.merge_head.is_some() || !contents.unmerged.is_empty() || self.tree(tip)? != contents.tree {
            git.run(&["reset", "--quiet"])?;
        }
        Ok(())
    }

    fn check_can_keep(&self, record: &Record, folder: &Folder, contents: &Contents) -> GitResult<()> {
        let Change { base, tip } = &record.work.open.change;
        let mut repositories = contents.repositories.clone();
        for file in self.differences(&self.tree(base)?, &self.tree(tip)?)?.iter() {
            if file.new.as_ref().is_some_and(|new| new.is_submodule())
                && !submodules::is_declared(&folder.path, &file.path)
            {
                repositories.push(file.path.clone());
            }
        }
        if !repositories.is_empty() {
            return Err(GitError::NestedRepositories(repositories));
        }
        submodules::keep_commits(&self.top, folder)
    }

    /// Files that can hold no markers are resolved by changing them, or by a person's word.
    pub(super) fn check_resolved(&self, tree: &Worktree, record: &Record) -> GitResult<()> {
        let Some(Conflict { files, commit, answers }) = &record.conflict else { return Ok(()) };
        let change = &record.work.open.change;
        let mut marked = markers::left_in(self.git(), &change.tip, files)?;
        marked.extend(markers::added(self, &change.base, &change.tip, false)?);
        if !marked.is_empty() {
            return Err(GitError::Markers(marked.into_iter().collect()));
        }
        let untouched = files - &self.paths(&Change::new(commit, &change.tip))?;
        if untouched.is_empty() || tree.answers_to_last_say > *answers {
            return Ok(());
        }
        Err(GitError::Undecided(untouched.into_iter().collect()))
    }

    /// The work of a task that is not running, with what a person has left in its worktree. `None` if it has none.
    pub(super) fn collect_by_hand(&self, tree: &Worktree, above: &[Source]) -> GitResult<Option<Record>> {
        let Some(mut record) = self.load(tree, above)? else { return Ok(None) };
        let folder = self.filled_folder(tree);
        // The task has been started again since the caller read the board.
        if folder.as_ref().is_some_and(Folder::is_in_use) {
            return Ok(Some(record));
        }
        let collected = self.collect(tree, above, &mut record, folder.as_ref(), Author::Person);
        collected.map(|()| Some(record)).map_err(|obstacle| in_worktree(tree, folder.as_ref(), obstacle))
    }

    /// Makes what a person has left in the task's worktree part of its work.
    pub fn take_hand_edits(&self, tree: &Worktree) -> GitResult<()> {
        let _turn = self.take_turn();
        self.collect_by_hand(tree, &self.sources_above(tree, |_| false)?).map(drop)
    }

    /// The tasks that `tree` builds on. Hand edits are collected from the done ones that `takes_edits` picks, which
    /// needs the turn.
    pub(super) fn sources_above(
        &self,
        tree: &Worktree,
        takes_edits: impl Fn(&Worktree) -> bool,
    ) -> GitResult<Vec<Source>> {
        let landings = tree.above.iter().filter_map(|other| Some(CommitId(other.landed.as_ref()?.commit.clone())));
        if let landings @ [_, _, ..] = &Vec::from_iter(landings)[..] {
            self.learn_ancestry(landings, &self.target_of(tree)?.1)?;
        }
        let mut sources = Vec::new();
        for other in &tree.above {
            let record = match self.load(other, &sources)? {
                Some(record) if record.is_dropped(other) => None,
                Some(_) if other.is_done && takes_edits(other) => self.collect_by_hand(other, &sources)?,
                Some(record) => Some(self.look(other, &sources, &record, None)?.record),
                None if other.is_done && other.known_head.is_some() && other.landed.is_none() => {
                    return Err(GitError::WorkGone(other.label.clone()));
                }
                None => None,
            };
            sources.push(other.source(record.map(|record| record.work)));
        }
        Ok(sources)
    }

    /// Refuses work of `tree`'s done ancestors that still has a conflict in it.
    pub(super) fn check_resolved_above(&self, tree: &Worktree, above: &[Source]) -> GitResult<()> {
        for (at, other) in tree.above.iter().enumerate().filter(|(_, other)| other.is_done && other.landed.is_none()) {
            if let (Some(record), Some(work)) = (self.load(other, &above[..at])?, above[at].work.clone()) {
                let resolved = self.check_resolved(other, &Record { work, ..record });
                resolved.map_err(|obstacle| in_worktree(other, self.filled_folder(other).as_ref(), obstacle))?;
            }
        }
        Ok(())
    }
}

fn in_worktree(tree: &Worktree, folder: Option<&Folder>, obstacle: GitError) -> GitError {
    let place = match folder {
        Some(folder) => folder.path.display().to_string(),
        None => format!("`dagboard shell {}` opens it", shell_word(&tree.label)),
    };
    GitError::Inside(format!("the worktree of {} ({place})", tree.label), obstacle.into())
}
