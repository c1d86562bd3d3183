//! A repository in memory, whose trees are maps from paths to text. Files merge whole.

use super::{Applied, Change, CommitId, History, LogEntry, Paths, Stamp, TreeId};
use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};
use std::convert::Infallible;
use std::rc::Rc;

pub type Files = BTreeMap<String, String>;

/// What a file in conflict holds.
pub const MARKERS: &str = "<<<<<<<";

#[derive(Clone, PartialEq)]
struct Commit {
    tree: usize,
    parents: Vec<CommitId>,
    stamp: Stamp,
}

/// An id is a position in one of its lists, so parents have lower ones.
#[derive(Default)]
pub struct Model {
    trees: RefCell<Vec<Files>>,
    commits: RefCell<Vec<Commit>>,
}

fn position_in<T: PartialEq>(list: &RefCell<Vec<T>>, item: T) -> usize {
    let mut list = list.borrow_mut();
    list.iter().position(|known| *known == item).unwrap_or_else(|| {
        list.push(item);
        list.len() - 1
    })
}

fn number(id: &str) -> usize {
    id.parse().unwrap()
}

impl Model {
    fn read(&self, commit: &CommitId) -> Commit {
        self.commits.borrow()[number(commit)].clone()
    }

    pub fn files(&self, commit: &CommitId) -> Files {
        self.files_of(&TreeId(self.read(commit).tree.to_string()))
    }

    pub fn files_of(&self, tree: &TreeId) -> Files {
        self.trees.borrow()[number(tree)].clone()
    }

    pub fn parent(&self, commit: &CommitId) -> Option<CommitId> {
        self.read(commit).parents.first().cloned()
    }

    fn tree_with(&self, files: Files) -> TreeId {
        TreeId(position_in(&self.trees, files).to_string())
    }

    /// A person's or a worker's commit. With `like`, it is a rewrite of that one.
    pub fn write(&self, files: Files, parents: &[&CommitId], like: Option<&CommitId>) -> CommitId {
        let fresh = Stamp { author_time: self.commits.borrow().len() as i64 + 1, subject: String::new() };
        self.add(&self.tree_with(files), parents, like.map_or(fresh, |like| self.read(like).stamp))
    }

    fn add(&self, tree: &TreeId, parents: &[&CommitId], stamp: Stamp) -> CommitId {
        let commit = Commit { tree: number(tree), parents: parents.iter().copied().cloned().collect(), stamp };
        CommitId(position_in(&self.commits, commit).to_string())
    }

    /// With the commits themselves.
    fn ancestors<'a>(&self, commits: impl IntoIterator<Item = &'a CommitId>) -> BTreeSet<usize> {
        let all = self.commits.borrow();
        let mut pending: Vec<usize> = commits.into_iter().map(|commit| number(commit)).collect();
        let mut seen = BTreeSet::new();
        while let Some(next) = pending.pop() {
            if seen.insert(next) {
                pending.extend(all[next].parents.iter().map(|parent| number(parent)));
            }
        }
        seen
    }
}

pub fn differing(a: &Files, b: &Files) -> Paths {
    a.keys().chain(b.keys()).filter(|path| a.get(*path) != b.get(*path)).cloned().collect()
}

fn set(files: &mut Files, path: &str, text: Option<&String>) {
    match text {
        Some(text) => files.insert(path.to_owned(), text.clone()),
        None => files.remove(path),
    };
}

impl History for Model {
    type Error = Infallible;

    fn tree(&self, commit: &CommitId) -> Result<TreeId, Infallible> {
        Ok(TreeId(self.read(commit).tree.to_string()))
    }

    fn paths(&self, change: &Change) -> Result<Paths, Infallible> {
        Ok(differing(&self.files(&change.base), &self.files(&change.tip)))
    }

    fn renamed(&self, _: &Change, _: &Paths) -> Result<Paths, Infallible> {
        Ok(Paths::new())
    }

    fn merge(&self, onto: &CommitId, change: &Change, _: &str) -> Result<Applied, Infallible> {
        let (mut ours, base, theirs) = (self.files(onto), self.files(&change.base), self.files(&change.tip));
        let mut conflicts = Paths::new();
        for path in differing(&base, &theirs) {
            if ours.get(&path) == base.get(&path) {
                set(&mut ours, &path, theirs.get(&path));
            } else if ours.get(&path) != theirs.get(&path) {
                ours.insert(path.clone(), MARKERS.to_owned());
                conflicts.insert(path);
            }
        }
        Ok(Applied { tree: self.tree_with(ours), conflicts })
    }

    fn overlay(&self, tree: &TreeId, source: &CommitId, paths: &Paths) -> Result<TreeId, Infallible> {
        let (mut files, source) = (self.files_of(tree), self.files(source));
        paths.iter().for_each(|path| set(&mut files, path, source.get(path)));
        Ok(self.tree_with(files))
    }

    fn commit(&self, tree: &TreeId, parents: &[&CommitId], subject: &str) -> Result<CommitId, Infallible> {
        Ok(self.add(tree, parents, Stamp { author_time: 0, subject: subject.to_owned() }))
    }

    fn carry_commits(&self, _: &Change, onto: &CommitId) -> Result<CommitId, Infallible> {
        Ok(onto.clone())
    }

    fn shared(&self, commit: &CommitId, others: &[CommitId]) -> Result<Vec<CommitId>, Infallible> {
        let mut common = &self.ancestors([commit]) & &self.ancestors(others);
        let mut newest = Vec::new();
        while let Some(last) = common.last() {
            let last = CommitId(last.to_string());
            common = &common - &self.ancestors([&last]);
            newest.push(last);
        }
        Ok(newest)
    }

    fn is_ancestor(&self, older: &CommitId, newer: &CommitId) -> Result<bool, Infallible> {
        Ok(self.ancestors([newer]).contains(&number(older)))
    }

    fn log(&self, tip: &CommitId, other: &CommitId) -> Result<Rc<[LogEntry]>, Infallible> {
        let entry = |position: usize| {
            let commit = CommitId(position.to_string());
            let first_parent = self.parent(&commit);
            let before = first_parent.as_ref().map(|parent| self.files(parent)).unwrap_or_default();
            LogEntry {
                paths: differing(&before, &self.files(&commit)),
                stamp: self.read(&commit).stamp,
                first_parent,
                commit,
            }
        };
        Ok((&self.ancestors([tip]) - &self.ancestors([other])).into_iter().map(entry).collect())
    }

    fn stamp(&self, commit: &CommitId) -> Result<Option<Stamp>, Infallible> {
        Ok(Some(self.read(commit).stamp))
    }
}
