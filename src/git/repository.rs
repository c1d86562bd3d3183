//! The project's repository, and the tasks' branches in it.

use super::{Git, GitResult};
use crate::base::paths::BoardPaths;
use crate::base::waiting::{Tell, explaining};
use crate::board::merge::Landed;
use crate::board::worktree::Worktree;
use crate::board::{Board, TaskIx};
use std::collections::BTreeSet;
use std::fs::{self, File};
use std::path::PathBuf;

pub struct Repository {
    pub paths: BoardPaths,
    /// The top of the user's checkout.
    pub top: PathBuf,
    /// From there to the project root; empty, or ending in a slash.
    pub prefix: String,
    /// The `.git` folder that all of its worktrees share.
    pub common: PathBuf,
    tell: Tell,
}

pub fn branch_ref(branch: &str) -> String {
    format!("refs/heads/{branch}")
}

impl Repository {
    pub fn open(paths: &BoardPaths) -> GitResult<Repository> {
        let args = ["rev-parse", "--path-format=absolute", "--show-toplevel", "--git-common-dir", "--show-prefix"];
        let found = Git::unattended(&paths.root)
            .run(&args)
            .map_err(|fault| format!("`workspace: worktree` needs a git repository with a commit ({fault})"))?;
        let mut lines = found.lines();
        let mut next = || lines.next().unwrap_or("");
        Ok(Repository {
            paths: paths.clone(),
            top: next().into(),
            common: next().into(),
            prefix: next().to_owned(),
            tell: |_| {},
        })
    }

    /// For a command that somebody watches: `tell` hears of a long wait for another process.
    pub fn telling(self, tell: Tell) -> Repository {
        Repository { tell, ..self }
    }

    pub fn git(&self) -> Git<'_> {
        Git::unattended(&self.top)
    }

    /// Waits until no other process of this board changes the tasks' branches, as git's own locks fail instead.
    pub(super) fn take_turn(&self) -> Option<File> {
        let path = self.paths.dir.join("git.lock");
        let file = File::options().create(true).append(true).open(&path).ok()?;
        let purpose = || {
            let holder = fs::read_to_string(&path).unwrap_or_default();
            format!(
                "waiting for process {holder}, which is changing a task's branch; \
                 if it is suspended, `kill -CONT {holder}` lets it go on"
            )
        };
        explaining(self.tell, purpose, || file.lock()).ok()?;
        // Only that message reads it.
        let _ = fs::write(&path, std::process::id().to_string());
        Some(file)
    }

    /// The task's branch and its last commit, if it has one.
    pub fn branch_of(&self, tree: &Worktree) -> Option<Branch> {
        tree.branch_names()
            .into_iter()
            .find_map(|name| Some(Branch { tip: self.git().commit_of(&branch_ref(&name))?, name }))
    }

    /// Whether `head` has just the files that the task started from.
    pub(super) fn is_empty(&self, tree: &Worktree, head: &str) -> bool {
        let git = self.git();
        git.tree_of(&tree.base_ref()).is_ok_and(|base| git.tree_of(head) == Ok(base))
    }

    /// The ref of the branch that the task started from, or else of the one that is checked out.
    pub(super) fn target_of(&self, tree: &Worktree) -> String {
        let recorded = tree.target.as_deref().map(branch_ref).filter(|name| self.git().commit_of(name).is_some());
        recorded.or_else(|| self.git().current_branch().as_deref().map(branch_ref)).unwrap_or("HEAD".to_owned())
    }

    /// The unmerged ancestors of `ix` whose whole branch is in `head`, each with its last commit.
    pub fn carried_by(&self, board: &Board, ix: TaskIx, head: &str) -> Vec<(TaskIx, String)> {
        let carried = |other: TaskIx| {
            let tip = self.branch_of(&Worktree::alone(board, other))?.tip;
            self.git().is_ancestor(&tip, head).then_some((other, tip))
        };
        board.unmerged_ancestors(ix).into_iter().filter_map(carried).collect()
    }

    /// How many commits that are no task's work a merge of `ix` would bring, as when it started from another branch.
    pub fn foreign_commits(&self, board: &Board, ix: TaskIx, target: &str) -> usize {
        let lineage = board.unmerged_ancestors(ix).into_iter().chain([ix]).map(|other| Worktree::of(board, other));
        let bases: Vec<String> = lineage
            .filter(|tree| tree.parents.is_empty() && tree.spawner.is_none())
            .map(|tree| tree.base_ref())
            .collect();
        let target = format!("^{}", target_ref(target));
        let args: Vec<&str> =
            ["rev-list", "--count", &target].into_iter().chain(bases.iter().map(String::as_str)).collect();
        self.git().run(&args).ok().and_then(|count| count.parse().ok()).unwrap_or(0)
    }

    /// A path from the top of the checkout, as it is from the project root.
    pub(super) fn path_from_root(&self, path: String) -> String {
        match path.strip_prefix(&self.prefix) {
            Some(inside) => inside.to_owned(),
            None => "../".repeat(self.prefix.matches('/').count()) + &path,
        }
    }

    /// `target`, as if the work in `landed` had been merged into it with its history. Merging against this
    /// finds no false conflict with work that was squashed or signed anew.
    pub(super) fn with_landed_history(&self, target: &str, landed: &[Landed]) -> GitResult<String> {
        let git = self.git();
        let is_hidden = |landed: &&Landed| {
            git.commit_of(&landed.head).is_some()
                && !git.is_ancestor(&landed.head, target)
                && git.is_ancestor(&landed.commit, target)
        };
        let heads: BTreeSet<&str> = landed.iter().filter(is_hidden).map(|landed| landed.head.as_str()).collect();
        if heads.is_empty() {
            return Ok(target.to_owned());
        }
        let parents: Vec<&str> = std::iter::once(target).chain(heads).collect();
        git.commit_tree(&git.tree_of(target)?, &parents, "Join the history of work that has been merged")
    }
}

#[derive(Clone)]
pub struct Branch {
    pub name: String,
    pub tip: String,
}

/// The ref of a merge's target, which is a branch or a detached `HEAD`.
pub fn target_ref(target: &str) -> String {
    if target == "HEAD" { target.to_owned() } else { branch_ref(target) }
}
