//! Putting a task's work on the branch of its pull request, without losing what others have put there.

use super::commits::{Built, Draft};
use super::record::{Conflict, Head, Published, Record};
use super::remote::Remote;
use super::repository::Branch;
use super::{GitError, GitResult, Repository};
use crate::board::merging::{SaveCause, Worktree};
use crate::change::{Change, Paths};
use crate::change::{CommitId, History, Work};

/// The branch of a task's pull request, as the remote has it now.
pub struct Destination<'a> {
    remote: &'a Remote<'a>,
    published: Published,
    found: Option<CommitId>,
}

impl Destination<'_> {
    pub fn branch(&self) -> &str {
        &self.published.branch
    }

    fn known_head(&self) -> Option<&Head> {
        self.published.heads.iter().rfind(|head| Some(&head.commit) == self.found.as_ref())
    }

    /// Its last commit, if the task's work lacks that.
    pub fn others_commit(&self) -> Option<&CommitId> {
        self.found.as_ref().filter(|_| self.known_head().is_none())
    }
}

impl Repository {
    /// Makes `built` the task's branch, as a person's own `pr` command reads its title from there.
    pub fn adopt(&self, tree: &Worktree, draft: &Draft, built: &Built) -> GitResult<Branch> {
        let _turn = self.take_turn();
        let mut record = self.unchanged_record(tree, draft)?;
        let old = record.work.clone();
        let parts = draft.parts();
        let others = parts.iter().position(|steps| steps[0].layer.task == tree.uuid).unwrap_or(parts.len());
        let base = others.checked_sub(1).map_or(draft.onto(), |last| &built.commits[last]);
        let mut work = Work { root: draft.onto().clone(), ..Work::on(base, &tree.source(None)) };
        work.open.change.tip = built.tip.clone();
        work.below = parts[..others].iter().copied().flatten().map(|step| step.layer.clone()).collect();
        work.closed = draft.plan.stack.present.iter().filter(|(layer, _)| layer.task == tree.uuid).cloned().collect();
        for layer in parts[others..].iter().copied().flatten().map(|step| &step.layer) {
            work.open.replaces.extend_from_slice(if layer.task == tree.uuid {
                &layer.replaces
            } else {
                std::slice::from_ref(layer)
            });
        }
        for layer in &work.open.replaces {
            let onto = work.open.unmended.as_ref().unwrap_or(base);
            work.open.unmended = Some(self.applied(onto, &layer.change, &layer.label)?.0);
        }
        record.work = work;
        self.save(tree, &mut record, old.tip(), SaveCause::Rebased)?;
        if let Some(folder) = self.filled_folder(tree) {
            self.restore(tree, &mut record, &folder, Some(old.tip()), SaveCause::Rebased)?;
        }
        self.store(tree, &record)
    }

    /// `name` is for a task that has never been pushed. With none, it is that of the task's own branch.
    pub fn destination<'a>(
        &self,
        tree: &Worktree,
        remote: &'a Remote<'a>,
        name: Option<String>,
    ) -> GitResult<Destination<'a>> {
        let record = self.record_of(tree)?;
        let [usual, _] = tree.branch_names();
        let name = name.unwrap_or(self.branch_of(tree)?.map_or(usual, |branch| branch.name));
        let is_new = record.published.is_none();
        let mut published = record.published.unwrap_or(Published { branch: name, heads: Vec::new(), is_shared: false });
        let is_valid = self.git().succeeds(&["check-ref-format", "--branch", &published.branch]);
        if !is_valid || tree.target.as_ref() == Some(&published.branch) {
            return Err(GitError::BadBranchName(published.branch));
        }
        let found = remote.fetch(&published.branch)?;
        published.is_shared &= found.is_some();
        if let Some(found) = found.as_ref().filter(|_| is_new) {
            // Only the task's own branch has a name that no other work can have. A person may have pushed that.
            if !tree.branch_names().contains(&published.branch) {
                return Err(GitError::BranchTaken(format!("{}/{}", remote.name, published.branch)));
            }
            let shared = self.shared(found, std::slice::from_ref(record.work.tip()))?;
            published.heads.extend(shared.into_iter().map(|commit| Head { commit, onto: record.work.root.clone() }));
        }
        Ok(Destination { remote, published, found })
    }

    fn record_of(&self, tree: &Worktree) -> GitResult<Record> {
        let record = self.load(tree, &self.sources_above(tree, |_| false)?)?;
        record.ok_or_else(|| GitError::WorkGone(tree.label.clone()))
    }

    /// Makes what others have pushed, up to `theirs`, part of the task's change. Returns the files that now conflict.
    pub fn join(&self, tree: &Worktree, draft: &Draft, to: &Destination, theirs: &CommitId) -> GitResult<Paths> {
        let _turn = self.take_turn();
        let mut record = self.unchanged_record(tree, draft)?;
        let mut ours = Vec::new();
        for head in &to.published.heads {
            ours.extend(self.is_ancestor(&head.commit, theirs)?.then_some(head));
        }
        let last = ours.pop().or(to.published.heads.last());
        // With these parents, git tells their own edits from our last push and from what they merged in of the base.
        let parents = Vec::from_iter(last.map(|head| &head.commit).into_iter().chain([draft.onto()]));
        let mine = self.commit(&self.tree(draft.result())?, &parents, "The work to push")?;
        let both = self.git().merge_tree(&mine, theirs)?;
        let added = Change::new(&mine, &self.commit(&both.tree, &[&mine], "What others pushed")?);
        let old = record.work.tip().clone();
        let (tip, conflicts) = self.applied(&old, &added, "the pull request")?;
        let tip = if tip == old { tip } else { self.commit(&self.tree(&tip)?, &[&old], "What others pushed")? };
        let files = &both.conflicts | &conflicts;
        if !files.is_empty() {
            record.conflict = Some(Conflict { files: files.clone(), commit: tip.clone(), answers: tree.answers });
        }
        record.work.open.change.tip = tip;
        let head = Head { commit: theirs.clone(), onto: last.map_or(draft.onto(), |head| &head.onto).clone() };
        record.published = Some(Published { branch: to.branch().to_owned(), heads: vec![head], is_shared: true });
        if let Some(folder) = self.filled_folder(tree) {
            self.restore(tree, &mut record, &folder, Some(&old), SaveCause::Rebased)?;
        }
        self.store(tree, &record).map(|_| files)
    }

    /// The task's record, if its work is still as `draft` has it. The caller has the turn.
    fn unchanged_record(&self, tree: &Worktree, draft: &Draft) -> GitResult<Record> {
        let record = self.collect_by_hand(tree, &draft.sources[..draft.sources.len() - 1])?;
        let is_unchanged = |record: &Record| draft.work_of(tree.uuid) == Some(&record.work);
        record.filter(is_unchanged).ok_or_else(|| GitError::EditedMeanwhile(tree.label.clone()))
    }

    /// The branch's last commit, if merging that gives just what `draft` does. A push would only run its checks again.
    pub fn up_to_date_head(&self, draft: &Draft, to: &Destination) -> GitResult<Option<CommitId>> {
        let Some(head) = to.known_head() else { return Ok(None) };
        let merged = self.git().merge_tree(draft.onto(), &head.commit)?;
        let is_same = merged.conflicts.is_empty() && merged.tree == self.tree(draft.result())?;
        Ok((is_same && self.is_ancestor(&head.onto, draft.onto())?).then(|| head.commit.clone()))
    }

    /// Pushes the files of `built`, and returns the commit that has them.
    pub fn publish(&self, tree: &Worktree, draft: &Draft, built: &Built, to: &Destination) -> GitResult<CommitId> {
        let commit = match to.found.as_ref().filter(|_| to.published.is_shared) {
            Some(theirs) => {
                let base = (!self.is_ancestor(draft.onto(), theirs)?).then(|| draft.onto());
                let parents = Vec::from_iter([theirs].into_iter().chain(base));
                self.write_commit(&self.tree(&built.tip)?, &parents, &self.read(&built.tip)?.message, None, true)?
            }
            None => built.tip.clone(),
        };
        let turn = self.take_turn();
        let mut record = self.record_of(tree)?;
        let next = Head { commit: commit.clone(), onto: draft.onto().clone() };
        let heads = to.known_head().cloned().into_iter().chain([next]).collect();
        record.published = Some(Published { heads, ..to.published.clone() });
        self.store(tree, &record)?;
        drop(turn);
        to.remote.push(to.branch(), &commit, to.found.as_ref()).map(|()| commit)
    }
}
