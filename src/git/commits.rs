//! Building a merge aside: which changes it brings, and the commits that they land as.

use super::history::{BOARDS_ADDRESS, INTERIM};
use super::objects::Commit;
use super::record::Record;
use super::{Git, GitError, GitResult, Repository, markers};
use crate::base::secrets::Mask;
use crate::board::merging::{MergeProblem, Worktree};
use crate::change::land::{self, Plan, Refusal};
use crate::change::stack::Step;
use crate::change::{Change, CommitId, History, Layer, Source, TreeId, Work};
use std::collections::BTreeMap;
use std::path::Path;
use uuid::Uuid;

/// A task's work and that of its done ancestors, applied to the target as it stood, and not yet committed.
pub struct Draft {
    pub plan: Plan,
    /// The tasks that it builds on, and then the task itself.
    pub sources: Vec<Source>,
    records: BTreeMap<Uuid, Record>,
}

/// The commits that a draft lands as.
pub struct Built {
    pub tip: CommitId,
    /// For each of the draft's parts, the commit on the target's own line that has it.
    pub commits: Vec<CommitId>,
    made: Vec<CommitId>,
}

/// What one task's commit says.
pub struct Message {
    pub text: String,
    /// For the merge commit that keeps its worker's own commits. `None` makes one commit of them.
    pub of_merge: Option<String>,
}

impl Draft {
    pub fn onto(&self) -> &CommitId {
        &self.plan.stack.root
    }

    pub fn result(&self) -> &CommitId {
        self.plan.stack.top()
    }

    /// The steps that land as one commit each, as they are one task's.
    pub fn parts(&self) -> Vec<&[Step]> {
        self.plan.stack.steps.chunk_by(|a, b| a.layer.task == b.layer.task).collect()
    }

    /// Every change that it brings.
    pub fn layers(&self) -> impl Iterator<Item = &Layer> {
        self.plan.stack.layers().flat_map(Layer::with_replaced)
    }

    pub fn work_of(&self, task: Uuid) -> Option<&Work> {
        self.sources.iter().find(|source| source.task == task)?.work.as_ref()
    }
}

impl Repository {
    /// With `is_strict`, lines that only look like conflict markers stop it too.
    pub fn draft_merge(&self, tree: &Worktree, onto: &CommitId, is_strict: bool) -> Result<Draft, MergeProblem> {
        let turn = self.take_turn();
        let mut sources = self.sources_above(tree, |_| true)?;
        let own = self.collect_by_hand(tree, &sources)?.ok_or_else(|| GitError::WorkGone(tree.label.clone()))?;
        drop(turn);
        let mut records = BTreeMap::new();
        for (at, other) in tree.above.iter().enumerate() {
            records.extend(self.load(other, &sources[..at])?.map(|record| (other.uuid, record)));
        }
        sources.push(tree.source(Some(own.work.clone())));
        records.insert(tree.uuid, own);
        let plan = land::plan(self, &sources, onto)?.map_err(|refusal| match refusal {
            Refusal::Conflict(files) => MergeProblem::Conflict(files.into_iter().collect()),
            Refusal::RestsOn(tasks) => MergeProblem::RestsOn { tasks, failed_check: None },
        })?;
        let marked = markers::added(self, onto, plan.stack.top(), is_strict)?;
        if !marked.is_empty() {
            return Err(MergeProblem::Markers(marked.into_iter().collect()));
        }
        Ok(Draft { plan, sources, records })
    }

    /// The work of a task that need not be part of a draft.
    pub fn recorded_work(&self, tree: &Worktree) -> GitResult<Option<Work>> {
        Ok(self.load(tree, &self.sources_above(tree, |_| false)?)?.map(|record| record.work))
    }

    /// Makes a commit for each part of `draft` that changes anything, with the message that stands in its place.
    pub fn build(&self, draft: &Draft, messages: &[Message]) -> GitResult<Built> {
        let mut built = Built { tip: draft.onto().clone(), commits: Vec::new(), made: Vec::new() };
        for (steps, message) in draft.parts().into_iter().zip(messages) {
            let files = self.tree(&steps[steps.len() - 1].commit)?;
            if files != self.tree(&built.tip)? {
                let mut side = built.tip.clone();
                for layer in
                    steps.iter().flat_map(|step| step.layer.with_replaced()).filter(|_| message.of_merge.is_some())
                {
                    let record = draft.records.get(&layer.task);
                    let copies = self.copy_commits(&layer.change, &side, record, true)?;
                    side = copies.last().unwrap_or(&side).clone();
                    built.made.extend(copies);
                }
                let has_own_commits = side != built.tip;
                if files != self.tree(&side)? {
                    side = self.write_commit(&files, &[&side], &message.text, None, true)?;
                    built.made.push(side.clone());
                }
                // So each commit on the target's own line is a whole task.
                if let Some(text) = message.of_merge.as_ref().filter(|_| has_own_commits) {
                    side = self.write_commit(&files, &[&built.tip, &side], text, None, true)?;
                    built.made.push(side.clone());
                }
                built.tip = side;
            }
            built.commits.push(built.tip.clone());
        }
        Ok(built)
    }

    /// Refuses `built` if it has anything that the changes of `draft` do not account for.
    pub fn audit(&self, draft: &Draft, built: &Built) -> GitResult<()> {
        land::audit(self, &draft.plan.stack, &built.tip, &built.made)?.map_or(Ok(()), |it| Err(GitError::Excess(it)))
    }

    /// Copies the worker's own commits for `change` onto `onto`, each as the difference that it made. One that does
    /// not apply is passed over, and its work is left to the commit that follows them all.
    pub(super) fn copy_commits(
        &self,
        change: &Change,
        onto: &CommitId,
        record: Option<&Record>,
        is_for_user: bool,
    ) -> GitResult<Vec<CommitId>> {
        let mut copies: Vec<CommitId> = Vec::new();
        if change.base == change.tip {
            return Ok(copies);
        }
        let lasting = self.paths(change)?;
        let mut left_out = record.map(|record| record.copied.clone()).unwrap_or_default();
        for entry in self.log(&change.tip, &change.base)?.iter() {
            let commit = self.read(&entry.commit)?;
            let is_interim = commit.message.lines().any(|line| line == INTERIM)
                || self.known.unmarked_interim.borrow().contains(&commit.id);
            let ([parent], false) = (&commit.parents[..], is_interim) else { continue };
            let top = copies.last().unwrap_or(onto);
            let step = Change::new(parent, &commit.id);
            // Nobody was asked about a secret that a later commit removed, so it must not land in the history.
            if is_for_user && !entry.paths.is_subset(&lasting) {
                let unfit = self.unfit_additions(&step)?;
                let is_unfit = |path: &&String| unfit.iter().any(|(it, _)| Path::new(path).starts_with(it));
                left_out.extend(entry.paths.difference(&lasting).filter(is_unfit).cloned());
            }
            let applied = self.apply(top, &step, "commit")?;
            let mut files = applied.tree;
            if !entry.paths.is_disjoint(&left_out) {
                files = self.overlay(&files, top, &left_out)?;
            }
            if !applied.conflicts.is_empty() || files == self.tree(top)? {
                continue;
            }
            let lacks_signature = is_for_user && !commit.is_signed && self.signs();
            let tells_secret = is_for_user && self.mask().first_in(&commit.message).is_some();
            // A worker that amends one of the board's commits leaves the board as its author.
            let like = Some(&*commit).filter(|_| !is_for_user || !commit.author.contains(BOARDS_ADDRESS));
            let is_fit = !lacks_signature && !tells_secret && like.is_some();
            copies.push(match parent == top && files == commit.tree && is_fit {
                true => commit.id.clone(),
                false => self.write_commit(&files, &[top], &commit.message, like, is_for_user)?,
            });
        }
        Ok(copies)
    }

    fn signs(&self) -> bool {
        let ask = || Git::as_user(&self.top).run(&["config", "--type=bool", "commit.gpgSign"]);
        *self.known.signs.get_or_init(|| ask().is_ok_and(|value| value == "true"))
    }

    pub fn mask(&self) -> &Mask {
        self.known.mask.get_or_init(|| Mask::of(std::env::vars_os()))
    }

    /// It has the author of `like`, or else the user. Only one `is_for_user` is signed, as that may ask for a key.
    pub(super) fn write_commit(
        &self,
        tree: &TreeId,
        parents: &[&CommitId],
        message: &str,
        like: Option<&Commit>,
        is_for_user: bool,
    ) -> GitResult<CommitId> {
        let mut environment = Vec::new();
        if !*self.known.has_identity.get_or_init(|| self.git().succeeds(&["var", "GIT_COMMITTER_IDENT"])) {
            environment.extend(["GIT_AUTHOR_NAME", "GIT_COMMITTER_NAME"].map(|name| (name, "dagboard")));
            environment.extend(["GIT_AUTHOR_EMAIL", "GIT_COMMITTER_EMAIL"].map(|name| (name, BOARDS_ADDRESS)));
        }
        let author = like.and_then(|commit| {
            let (name, rest) = commit.author.split_once(" <")?;
            let (address, date) = rest.split_once("> ")?;
            Some((name, address, format!("@{date}")))
        });
        if let Some((name, address, date)) = &author {
            environment.extend([("GIT_AUTHOR_NAME", *name), ("GIT_AUTHOR_EMAIL", address), ("GIT_AUTHOR_DATE", date)]);
        }
        let is_signed = is_for_user && self.signs();
        let message = &if is_for_user { self.mask().text(message) } else { message.to_owned() };
        let written =
            Git::as_user(&self.top).with_environment(&environment).commit_tree(tree, parents, message, is_signed);
        written.map_err(|fault| if is_signed { GitError::Unsigned(fault.into()) } else { fault })
    }
}
