//! What the repository keeps of a task's work. It lies in git, and not on the board, so that one update of the refs
//! changes both it and the branch, with or without a host.

use super::repository::{Branch, branch_ref};
use super::{GitError, GitResult, Repository};
use crate::board::merging::{Checkout, SaveCause, Saved, Worktree};
use crate::change::{CommitId, History, Layer, Paths, Source, Work};
use serde::{Deserialize, Serialize};
use std::collections::BTreeSet;

/// Stored as JSON in the message of a commit, whose parents keep the commits that it names from `git gc`. Like the
/// board's own formats, it may only gain optional fields.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Record {
    pub work: Work,
    #[serde(default)]
    pub conflict: Option<Conflict>,
    /// A person has changed it since the task's last attempt.
    #[serde(default)]
    pub is_edited: bool,
    /// Its work was dropped, and ignored files from that may still be in its folder.
    #[serde(default)]
    pub has_stale_files: bool,
    #[serde(default)]
    pub saved: Vec<Saved>,
    /// The files that `copy` brought, which no commit may have.
    #[serde(default)]
    pub copied: Paths,
    /// The board's commits from before it marked them.
    #[serde(default)]
    pub interim: Vec<CommitId>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub published: Option<Published>,
}

/// The task's branch on a remote.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Published {
    pub branch: String,
    /// The commits that it may be at with nothing that the task's work lacks. A push is noted before it is made.
    pub heads: Vec<Head>,
    /// Somebody else has pushed to it, so it is only appended to.
    pub is_shared: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Head {
    pub commit: CommitId,
    /// The commit of its base that it was built on.
    pub onto: CommitId,
}

/// Files in conflict that the work has yet to resolve.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Conflict {
    pub files: Paths,
    /// Has them as git left them.
    pub commit: CommitId,
    /// How many answers the task had had by then.
    pub answers: usize,
}

impl Record {
    pub fn of(work: Work) -> Record {
        Record {
            work,
            conflict: None,
            is_edited: false,
            has_stale_files: false,
            saved: Vec::new(),
            copied: Paths::new(),
            interim: Vec::new(),
            published: None,
        }
    }

    /// Whether the board has dropped this work, and its worktree has yet to follow.
    pub fn is_dropped(&self, tree: &Worktree) -> bool {
        self.work.open.epoch < tree.epoch
    }

    fn commits(&self) -> BTreeSet<&CommitId> {
        let Work { root, below, anchors, closed, open } = &self.work;
        let layers =
            below.iter().chain(closed.iter().map(|(layer, _)| layer)).chain([open]).flat_map(Layer::with_replaced);
        let of_layers =
            layers.flat_map(|layer| [&layer.change.base, &layer.change.tip].into_iter().chain(&layer.unmended));
        let pushed = self.published.iter().flat_map(|published| &published.heads).map(|head| &head.commit);
        let conflict = self.conflict.iter().map(|conflict| &conflict.commit);
        of_layers.chain([root]).chain(anchors).chain(conflict).chain(pushed).collect()
    }
}

pub(super) const RECORDS: &str = "refs/dagboard/work";

pub(super) fn record_ref(tree: &Worktree) -> String {
    format!("{RECORDS}/{}", tree.uuid)
}

impl Repository {
    /// `above` has the tasks that it builds on. `None` if it has not begun.
    pub(super) fn load(&self, tree: &Worktree, above: &[Source]) -> GitResult<Option<Record>> {
        let record = match self.look_up(&record_ref(tree))? {
            Some(commit) => serde_json::from_str(commit.message.lines().nth(2).unwrap_or(""))
                .map_err(|error| GitError::UnreadableRecord(record_ref(tree), error))?,
            None => self.upgrade(tree, above)?,
        };
        self.known
            .unmarked_interim
            .borrow_mut()
            .extend(record.iter().flat_map(|record: &Record| record.interim.clone()));
        Ok(record)
    }

    /// Stores `record`, and moves the task's branch to its tip.
    pub(super) fn store(&self, tree: &Worktree, record: &Record) -> GitResult<Branch> {
        let tip = record.work.tip();
        let json = serde_json::to_string(record).map_err(std::io::Error::from)?;
        let message = format!("The board's record of {}\n\n{json}", tree.label);
        let commit = self.commit(&self.tree(tip)?, &Vec::from_iter(record.commits()), &message)?;
        let update = |name: String| {
            let updates = format!("update {} {}\nupdate {} {}\n", record_ref(tree), commit.0, branch_ref(&name), tip.0);
            let updated = self.git().run_with_input(&["update-ref", "-m", "dagboard", "--stdin"], updates.as_bytes());
            updated.map(|_| Branch { name, tip: tip.clone() })
        };
        let [usual, flat] = tree.branch_names();
        match self.branch_of(tree)? {
            Some(branch) => update(branch.name),
            None => update(usual).or_else(|_| update(flat)),
        }
    }

    /// How the task's work and worktree stand, for the board.
    pub(super) fn checkout_of(&self, tree: &Worktree, record: &Record) -> GitResult<Checkout> {
        let [usual, _] = tree.branch_names();
        let branch = self.branch_of(tree)?.map_or(usual, |branch| branch.name);
        let is_dropped = record.is_dropped(tree);
        let has_changes = !record.work.changes(self)?.is_empty();
        let mut saved = record.saved.clone();
        if is_dropped && has_changes {
            saved.push(Saved { reference: record_ref(tree), cause: SaveCause::Dropped });
        }
        Ok(Checkout {
            path: self.folder(&tree.name).map(|folder| folder.path.display().to_string()),
            branch,
            head: record.work.tip().0.clone(),
            base: Some(record.work.open.own_change().base.0),
            target: tree.target.clone(),
            is_empty: is_dropped || !has_changes,
            is_edited: record.is_edited && !is_dropped,
            saved,
        })
    }
}
