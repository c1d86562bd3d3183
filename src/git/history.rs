//! What the rules for changes need, from git.

use super::{GitError, GitResult, Repository};
use crate::change::{Applied, Change, CommitId, History, LogEntry, Paths, Stamp, TreeId};
use std::rc::Rc;

pub(super) const BOARDS_ADDRESS: &str = "dagboard@localhost";
/// The last line of each commit that the board makes for itself. A worker's rebase keeps it.
pub(super) const INTERIM: &str = "Dagboard-Interim: true";

impl Repository {
    /// A commit of the board's own. With no `time` it is as old as its newest parent, so it can be made again.
    pub(super) fn interim_commit(
        &self,
        tree: &TreeId,
        parents: &[&CommitId],
        message: &str,
        time: Option<i64>,
    ) -> GitResult<CommitId> {
        let mut newest = 0;
        for parent in parents {
            newest = newest.max(self.read(parent)?.commit_time);
        }
        let date = format!("@{} +0000", time.unwrap_or(newest));
        let environment = [
            ("GIT_AUTHOR_NAME", "dagboard"),
            ("GIT_AUTHOR_EMAIL", BOARDS_ADDRESS),
            ("GIT_AUTHOR_DATE", &date),
            ("GIT_COMMITTER_NAME", "dagboard"),
            ("GIT_COMMITTER_EMAIL", BOARDS_ADDRESS),
            ("GIT_COMMITTER_DATE", &date),
        ];
        let message = format!("{message}\n\n{INTERIM}");
        let commit = self.git().with_environment(&environment).commit_tree(tree, parents, &message, false)?;
        let mut ancestry = self.known.ancestry.borrow_mut();
        ancestry.extend(parents.iter().map(|&parent| ([parent.clone(), commit.clone()], true)));
        Ok(commit)
    }

    /// `commit`, or a stand-in for it whose only parent is `base`.
    fn on_base(&self, commit: &CommitId, base: &CommitId) -> GitResult<CommitId> {
        let read = self.read(commit)?;
        if read.parents == [base.clone()] { Ok(commit.clone()) } else { self.commit(&read.tree, &[base], "A side") }
    }

    /// Finds out with one git which of `commits` the commit `tip` has, as a task can have many merged ancestors.
    pub(super) fn learn_ancestry(&self, commits: &[CommitId], tip: &CommitId) -> GitResult<()> {
        let mut existing = Vec::new();
        for commit in commits {
            existing.extend(self.commit_of(commit)?);
        }
        if existing.len() > 1 {
            let input: String = existing.iter().flat_map(|commit| [commit, "\n"]).collect();
            let lacking = self.git().run_with_input(&["rev-list", "--stdin", "--not", tip], input.as_bytes())?;
            let lacking: std::collections::BTreeSet<&str> = lacking.lines().collect();
            let answer = |commit: CommitId| ([commit.clone(), tip.clone()], !lacking.contains(&*commit));
            self.known.ancestry.borrow_mut().extend(existing.into_iter().map(answer));
        }
        Ok(())
    }
}

/// A name for `commit` that git puts in conflict markers as it is. It has the form that `git describe` prints.
fn marker_name(label: &str, commit: &CommitId) -> String {
    let label: String = label.chars().map(|c| if c.is_ascii_alphanumeric() { c } else { '-' }).collect();
    format!("dagboard/{label}-0-g{}", commit.0)
}

impl History for Repository {
    type Error = GitError;

    fn tree(&self, commit: &CommitId) -> GitResult<TreeId> {
        Ok(self.read(commit)?.tree.clone())
    }

    fn paths(&self, change: &Change) -> GitResult<Paths> {
        let differences = self.differences(&self.tree(&change.base)?, &self.tree(&change.tip)?)?;
        Ok(differences.iter().map(|file| file.path.clone()).collect())
    }

    fn renamed(&self, change: &Change, paths: &Paths) -> GitResult<Paths> {
        let options = ["diff-tree", "-r", "-z", "--find-renames", "-l0", "--diff-filter=R", "--name-status"];
        let fields = self.git().paths(&[&options[..], &[&change.base, &change.tip]].concat())?;
        Ok(fields.chunks_exact(3).filter(|rename| paths.contains(&rename[1])).map(|rename| rename[2].clone()).collect())
    }

    /// git 2.38 cannot be told the ancestor, so both sides are given it as their only parent.
    fn merge(&self, onto: &CommitId, change: &Change, label: &str) -> GitResult<Applied> {
        let ours = marker_name("base", &self.on_base(onto, &change.base)?);
        let theirs = marker_name(label, &self.on_base(&change.tip, &change.base)?);
        self.git().merge_tree(&ours, &theirs)
    }

    fn overlay(&self, tree: &TreeId, source: &CommitId, paths: &Paths) -> GitResult<TreeId> {
        let differences = self.differences(tree, &self.tree(source)?)?;
        // git moves a file that is in a folder's way to `PATH~LABEL`, and names only that.
        let is_chosen = |path: &str| {
            let is_moved =
                |other: &String| other.split_once("~dagboard").is_some_and(|(from, _)| path.starts_with(from));
            paths.contains(path) || paths.iter().any(is_moved)
        };
        let chosen = differences.iter().filter(|file| is_chosen(&file.path));
        self.edit_tree(tree, chosen.map(|file| (file.path.as_str(), file.new.as_ref())))
    }

    fn commit(&self, tree: &TreeId, parents: &[&CommitId], subject: &str) -> GitResult<CommitId> {
        self.interim_commit(tree, parents, subject, None)
    }

    fn carry_commits(&self, change: &Change, onto: &CommitId) -> GitResult<CommitId> {
        Ok(self.copy_commits(change, onto, None, false)?.pop().unwrap_or_else(|| onto.clone()))
    }

    fn shared(&self, commit: &CommitId, others: &[CommitId]) -> GitResult<Vec<CommitId>> {
        if others.is_empty() {
            return Ok(Vec::new());
        }
        let others = std::collections::BTreeSet::from_iter(others.iter().map(|other| &**other));
        let args: Vec<&str> = ["merge-base", "--all", commit].into_iter().chain(others).collect();
        Ok(self.git().ask(&args)?.unwrap_or_default().lines().map(|line| CommitId(line.to_owned())).collect())
    }

    fn is_ancestor(&self, older: &CommitId, newer: &CommitId) -> GitResult<bool> {
        let key = [older.clone(), newer.clone()];
        if let Some(&known) = self.known.ancestry.borrow().get(&key) {
            return Ok(known);
        }
        let is_ancestor = older == newer
            || self.read(newer)?.parents.contains(older)
            || self.look_up(older)?.is_some()
                && self.git().ask(&["merge-base", "--is-ancestor", older, newer])?.is_some();
        self.known.ancestry.borrow_mut().insert(key, is_ancestor);
        Ok(is_ancestor)
    }

    fn log(&self, tip: &CommitId, other: &CommitId) -> GitResult<Rc<[LogEntry]>> {
        let key = [tip.clone(), other.clone()];
        if let Some(known) = self.known.logs.borrow().get(&key) {
            return Ok(known.clone());
        }
        // No path starts with a slash, so that tells a commit from its paths.
        let order = ["log", "--format=/%H", "-z", "--reverse", "--topo-order", "--no-show-signature"];
        let files = ["--name-only", "--root", "--no-renames", "--no-relative", "--diff-merges=first-parent"];
        let fields = self.git().paths(&[&order[..], &files, &[tip, "--not", other, "--"]].concat())?;
        let mut entries: Vec<LogEntry> = Vec::new();
        for field in fields.iter().map(|field| field.trim_start_matches('\n')) {
            if let Some(id) = field.strip_prefix('/') {
                let commit = self.read(&CommitId(id.to_owned()))?;
                let first_parent = commit.parents.first().cloned();
                entries.push(LogEntry {
                    commit: commit.id.clone(),
                    first_parent,
                    stamp: commit.stamp(),
                    paths: Paths::new(),
                });
            } else if let Some(entry) = entries.last_mut() {
                entry.paths.insert(field.to_owned());
            }
        }
        let entries: Rc<[LogEntry]> = entries.into();
        self.known.logs.borrow_mut().insert(key, entries.clone());
        Ok(entries)
    }

    fn stamp(&self, commit: &CommitId) -> GitResult<Option<Stamp>> {
        Ok(self.look_up(commit)?.map(|commit| commit.stamp()))
    }
}
