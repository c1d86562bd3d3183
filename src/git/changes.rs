//! Showing a task's change.

use super::{GitResult, Repository};
use crate::board::merging::Worktree;
use crate::board::task::Checks;
use crate::change::land::{self, Refusal};
use crate::change::{Change, CommitId, History, Source, Work};

#[derive(Clone, Copy, PartialEq)]
pub enum Extent {
    Own,
    /// With the work that it builds on: all that a merge would bring.
    Incoming,
    /// All that its files have beyond the target's, even work that may not land yet.
    Folder,
}

#[derive(Clone, Copy)]
pub enum DiffForm {
    Patch,
    Stat,
}

/// A task's work as it is just now, with what is uncommitted in its worktree.
pub struct Snapshot<'a> {
    repository: &'a Repository,
    /// The tasks that it builds on, and then the task itself, as if it were done.
    sources: Vec<Source>,
    work: Work,
    target: CommitId,
}

impl Repository {
    /// Changes nothing. `None` if the task has not begun.
    pub fn snapshot(&self, tree: &Worktree) -> GitResult<Option<Snapshot<'_>>> {
        let mut sources = self.sources_above(tree, |_| false)?;
        // A merge would bring what a person has edited in those worktrees.
        for (at, other) in tree.above.iter().enumerate().filter(|(_, other)| other.is_done) {
            if sources[at].work.is_some() && self.filled_folder(other).is_some() {
                sources[at].work = self.work_so_far(other, &sources[..at])?;
            }
        }
        let Some(work) = self.work_so_far(tree, &sources)? else { return Ok(None) };
        sources.push(Source { is_accepted: true, ..tree.source(Some(work.clone())) });
        Ok(Some(Snapshot { repository: self, sources, work, target: self.target_of(tree)?.1 }))
    }

    fn work_so_far(&self, tree: &Worktree, above: &[Source]) -> GitResult<Option<Work>> {
        let Some(record) = self.load(tree, above)? else { return Ok(None) };
        if record.is_dropped(tree) {
            return Ok(Some(record.work.dropped(&tree.source(None))));
        }
        let with_folder = self.look(tree, above, &record, self.filled_folder(tree).as_ref());
        Ok(Some(with_folder.or_else(|_| self.look(tree, above, &record, None))?.record.work))
    }

    /// What has been done to `work` since `checks` ran on it. `None` if they ran on no change.
    pub fn edited_since(&self, work: &Work, checks: &Checks) -> GitResult<Option<Change>> {
        let Some(tip) = checks.commit.as_deref().map(|commit| self.commit_of(commit)).transpose()?.flatten() else {
            return Ok(None);
        };
        let base = match &checks.base {
            Some(base) => self.commit_of(base)?,
            None if self.is_ancestor(&tip, work.tip())? && work.anchors.len() == 1 => Some(work.open.own_change().base),
            None => self.shared(&tip, &[work.open.own_change().base])?.pop(),
        };
        base.map(|base| land::edited_since(self, work, &Change { base, tip })).transpose()
    }

    pub fn diff(&self, change: &Change, form: DiffForm) -> GitResult<Vec<u8>> {
        let form = match form {
            DiffForm::Patch => "--patch",
            DiffForm::Stat => "--stat",
        };
        let options =
            ["diff-tree", "-r", "--find-renames", "--no-textconv", "--no-ext-diff", "--ignore-submodules=none"];
        self.git().bytes(&[&options[..], &[form, &change.base, &change.tip]].concat())
    }
}

impl Snapshot<'_> {
    /// The tasks that it builds on and then the task itself, and the commit that they are bound for.
    pub fn into_parts(self) -> (Vec<Source>, CommitId) {
        (self.sources, self.target)
    }

    /// For a merge into another commit than its target's.
    pub fn aim_at(&mut self, target: CommitId) {
        self.target = target;
    }

    pub fn diff(&self, extent: Extent, form: DiffForm) -> GitResult<Vec<u8>> {
        let in_folder = Change::new(&self.work.root, self.work.tip());
        let change = match extent {
            Extent::Own => self.own_change()?,
            Extent::Incoming => match land::plan(self.repository, &self.sources, &self.target)? {
                Ok(plan) => Change::new(&plan.stack.root, plan.stack.top()),
                Err(_) => in_folder,
            },
            Extent::Folder => in_folder,
        };
        self.repository.diff(&change, form)
    }

    /// Its changes that the target lacks, or with none of those its latest.
    fn own_change(&self) -> GitResult<Change> {
        let history = self.repository;
        let landings = crate::change::merged::Landings::new(history, &self.sources);
        let mut layers = self.work.changes(history)?;
        let mut shown = layers.pop().unwrap_or(&self.work.open).own_change();
        for layer in layers.into_iter().rev() {
            if landings.find(layer, &self.target)?.is_none() {
                let Change { base, tip } = layer.own_change();
                shown.base = history.applied(&shown.base, &Change { base: tip, tip: base }, &layer.label)?.0;
            }
        }
        Ok(shown)
    }

    /// What has been done to it since `checks` ran, without what came from others meanwhile.
    pub fn diff_since(&self, checks: &Checks) -> GitResult<Option<Vec<u8>>> {
        let edited = self.repository.edited_since(&self.work, checks)?;
        edited.map(|change| self.repository.diff(&change, DiffForm::Patch)).transpose()
    }

    /// The files in which it conflicts with its target. `None` if that cannot be said before other work is done.
    pub fn conflicts(&self) -> GitResult<Option<Vec<String>>> {
        Ok(match land::plan(self.repository, &self.sources, &self.target)? {
            Ok(_) => Some(Vec::new()),
            Err(Refusal::Conflict(files)) => Some(files.into_iter().collect()),
            Err(Refusal::RestsOn(_)) => None,
        })
    }
}
