//! A task's work as a change: what it did to the base that the board gave it.
//!
//! Commits only say where a change is put. Which changes a base or a merge holds follows from the task graph, and
//! never from what descends from what. The rules here are pure, so the simulator runs them on trees in memory.

pub mod clashes;
pub mod hunks;
pub mod land;
pub mod merged;
#[cfg(test)]
pub mod model;
pub mod settle;
pub mod stack;
pub mod start;

use serde::{Deserialize, Serialize};
use std::collections::BTreeSet;
use std::rc::Rc;
use uuid::Uuid;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct CommitId(pub String);

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct TreeId(pub String);

impl std::ops::Deref for CommitId {
    type Target = str;
    fn deref(&self) -> &str {
        &self.0
    }
}

impl std::ops::Deref for TreeId {
    type Target = str;
    fn deref(&self) -> &str {
        &self.0
    }
}

/// From the top of the repository.
pub type Paths = BTreeSet<String>;

/// The difference between the files of two commits. The tip need not descend from the base.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Change {
    pub base: CommitId,
    pub tip: CommitId,
}

impl Change {
    pub fn new(base: &CommitId, tip: &CommitId) -> Change {
        Change { base: base.clone(), tip: tip.clone() }
    }
}

/// One task's change, as a part of a base or of a merge.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Layer {
    pub task: Uuid,
    pub label: String,
    /// The event that had last dropped the task's work when this change was begun, or 0.
    pub epoch: u64,
    pub change: Change,
    /// The changes whose conflict it mends. Their work is inside it, so they land with it and never by themselves.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub replaces: Vec<Layer>,
    /// Its base with those applied, conflict markers and all. What the task did itself starts there.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub unmended: Option<CommitId>,
}

impl Layer {
    /// What the task itself did, without the changes that it replaces.
    pub fn own_change(&self) -> Change {
        Change::new(self.unmended.as_ref().unwrap_or(&self.change.base), &self.change.tip)
    }

    /// All that it replaces, at any depth, in the order that it was applied.
    pub fn replaced(&self) -> Vec<&Layer> {
        self.replaces.iter().flat_map(Layer::with_replaced).collect()
    }

    pub fn with_replaced(&self) -> Vec<&Layer> {
        self.replaced().into_iter().chain([self]).collect()
    }

    pub fn is(&self, other: &Layer) -> bool {
        (self.task, &self.change) == (other.task, &other.change)
    }
}

/// All that is known of one task's work.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Work {
    /// The target's commit that its base was built on.
    pub root: CommitId,
    /// The changes that its base has on top of the root.
    pub below: Vec<Layer>,
    /// The commits that its worker's history has for as long as it is on its base.
    pub anchors: Vec<CommitId>,
    /// Its earlier changes, each with the commit that merged it. An edit after a merge begins a new change.
    pub closed: Vec<(Layer, CommitId)>,
    pub open: Layer,
}

impl Work {
    /// Work that has yet to change anything.
    pub fn on(base: &CommitId, source: &Source) -> Work {
        Work {
            root: base.clone(),
            below: Vec::new(),
            anchors: vec![base.clone()],
            closed: Vec::new(),
            open: Layer {
                task: source.task,
                label: source.label.clone(),
                epoch: source.epoch,
                change: Change::new(base, base),
                replaces: Vec::new(),
                unmended: None,
            },
        }
    }

    /// Its base, with none of the task's own changes.
    pub fn dropped(&self, source: &Source) -> Work {
        let base = &self.open.change.base;
        Work { root: self.root.clone(), below: self.below.clone(), ..Work::on(base, source) }
    }

    pub fn tip(&self) -> &CommitId {
        &self.open.change.tip
    }

    /// What to keep a ref to before the work is dropped or gets a new base, unless it has nothing of its own.
    pub fn tip_to_save(&self) -> Option<&CommitId> {
        Some(self.tip()).filter(|tip| **tip != self.open.change.base || !self.closed.is_empty())
    }

    /// Whether it has replaced work that has since been dropped. That cannot be taken out of it again.
    pub fn holds_dropped_work(&self, above: &[Source]) -> bool {
        let is_dropped =
            |layer: &&Layer| above.iter().any(|source| source.task == layer.task && source.epoch > layer.epoch);
        self.open.replaced().iter().any(is_dropped)
    }

    /// The task's changes that are not empty, the oldest first.
    pub fn changes<H: History>(&self, history: &H) -> Result<Vec<&Layer>, H::Error> {
        let is_empty = self.open.replaces.is_empty() && history.is_empty(&self.open.change)?;
        Ok(self.closed.iter().map(|(layer, _)| layer).chain((!is_empty).then_some(&self.open)).collect())
    }
}

/// A task, as the rules see it.
#[derive(Clone, Debug)]
pub struct Source {
    pub task: Uuid,
    pub label: String,
    /// The event that last dropped its work, or 0.
    pub epoch: u64,
    /// Whether it is done. Only then may its work land.
    pub is_accepted: bool,
    /// The tip of the change that the board last saw merged, and the commit that brought it.
    pub landed: Option<(CommitId, CommitId)>,
    /// `None` if it has not begun, or its work has been dropped.
    pub work: Option<Work>,
}

pub struct Applied {
    /// With conflict markers, if need be.
    pub tree: TreeId,
    pub conflicts: Paths,
}

/// What stays of a commit when it is amended or rebased.
#[derive(Clone, Debug, PartialEq)]
pub struct Stamp {
    pub author_time: i64,
    pub subject: String,
}

pub struct LogEntry {
    pub commit: CommitId,
    pub first_parent: Option<CommitId>,
    pub stamp: Stamp,
    /// Those in which it differs from its first parent.
    pub paths: Paths,
}

/// What the rules need of a repository.
pub trait History {
    type Error;

    fn tree(&self, commit: &CommitId) -> Result<TreeId, Self::Error>;

    fn paths(&self, change: &Change) -> Result<Paths, Self::Error>;

    /// The new names that `change` gives to any of `paths`.
    fn renamed(&self, change: &Change, paths: &Paths) -> Result<Paths, Self::Error>;

    /// A three-way merge whose ancestor is the change's base. `label` names the change in conflict markers.
    fn merge(&self, onto: &CommitId, change: &Change, label: &str) -> Result<Applied, Self::Error>;

    /// `tree`, with `paths` as they are in `source`.
    fn overlay(&self, tree: &TreeId, source: &CommitId, paths: &Paths) -> Result<TreeId, Self::Error>;

    /// A commit of the board's own, which never lands. The same arguments give the same commit.
    fn commit(&self, tree: &TreeId, parents: &[&CommitId], subject: &str) -> Result<CommitId, Self::Error>;

    /// Copies the commits that the worker made for `change` onto `onto`, and returns the last.
    fn carry_commits(&self, change: &Change, onto: &CommitId) -> Result<CommitId, Self::Error>;

    /// The newest commits that `commit` shares with any of `others`.
    fn shared(&self, commit: &CommitId, others: &[CommitId]) -> Result<Vec<CommitId>, Self::Error>;

    /// False also if `older` no longer exists.
    fn is_ancestor(&self, older: &CommitId, newer: &CommitId) -> Result<bool, Self::Error>;

    /// The commits that `tip` has and `other` lacks, parents first.
    fn log(&self, tip: &CommitId, other: &CommitId) -> Result<Rc<[LogEntry]>, Self::Error>;

    /// `None` if the commit no longer exists.
    fn stamp(&self, commit: &CommitId) -> Result<Option<Stamp>, Self::Error>;

    fn is_empty(&self, change: &Change) -> Result<bool, Self::Error> {
        Ok(self.tree(&change.base)? == self.tree(&change.tip)?)
    }

    /// Like [`History::merge`], which it spares where the answer is plain.
    fn apply(&self, onto: &CommitId, change: &Change, label: &str) -> Result<Applied, Self::Error> {
        let (ours, base, theirs) = (self.tree(onto)?, self.tree(&change.base)?, self.tree(&change.tip)?);
        let tree = match () {
            () if ours == base => theirs,
            () if theirs == base || theirs == ours => ours,
            () => return self.merge(onto, change, label),
        };
        Ok(Applied { tree, conflicts: Paths::new() })
    }

    /// The commit that `change` makes of `onto`, and the files in conflict.
    fn applied(&self, onto: &CommitId, change: &Change, label: &str) -> Result<(CommitId, Paths), Self::Error> {
        if *onto == change.base {
            return Ok((change.tip.clone(), Paths::new()));
        }
        let Applied { tree, conflicts } = self.apply(onto, change, label)?;
        let commit = if tree == self.tree(onto)? { onto.clone() } else { self.commit(&tree, &[onto], label)? };
        Ok((commit, conflicts))
    }

    /// Whether applying `change` to `commit` changes nothing.
    fn holds(&self, commit: &CommitId, change: &Change) -> Result<bool, Self::Error> {
        let applied = self.apply(commit, change, "change")?;
        Ok(applied.conflicts.is_empty() && applied.tree == self.tree(commit)?)
    }
}
