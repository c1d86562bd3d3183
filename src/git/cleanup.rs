//! What `gc` may free of worktrees and branches.

use super::folder::{Contents, Folder};
use super::repository::Branch;
use super::{GitResult, Repository, submodules};
use crate::board::spec::TaskSpec;
use crate::board::worktree::Worktree;
use std::collections::BTreeSet;

/// Why a finished task's worktree stays.
#[derive(Clone, Copy, PartialEq)]
pub enum Keep {
    Uncommitted,
    OffItsBranch,
    Artifacts,
}

impl Repository {
    pub fn reason_to_keep(&self, tree: &Worktree, folder: &Folder, spec: &TaskSpec) -> Option<Keep> {
        if !folder.is_filled() {
            return None;
        }
        let git = folder.git();
        let is_committed =
            |contents: Contents| contents.repositories.is_empty() && git.tree_of("HEAD") == Ok(contents.tree);
        if !folder.read_tree().is_ok_and(is_committed) || submodules::keep_commits(&self.top, &folder.path).is_err() {
            return Some(Keep::Uncommitted);
        }
        let branch = self.branch_of(tree);
        if git.commit_of("HEAD") != branch.as_ref().map(|branch| branch.tip.clone()) {
            return Some(Keep::OffItsBranch);
        }
        let is_ignored = |artifact: &String| {
            let listed =
                git.run(&["ls-files", "--others", "--", &format!(":(glob){}{}", self.prefix, spec.rooted(artifact))]);
            !listed.is_ok_and(|paths| paths.is_empty())
        };
        let is_merged = || branch.is_some_and(|branch| self.is_merged(tree, &branch));
        (!spec.artifacts.is_empty() && (!is_merged() || spec.artifacts.iter().any(is_ignored)))
            .then_some(Keep::Artifacts)
    }

    /// Whether one of the user's branches has all of the task's branch, as git shows now.
    pub fn is_merged(&self, tree: &Worktree, branch: &Branch) -> bool {
        let is_kept = |commit: &str| {
            self.git().commit_of(commit).is_some()
                && self.off_the_users_branches([commit]).is_ok_and(|astray| astray.is_empty())
        };
        tree.landed.as_ref().is_some_and(|landed| landed.head == branch.tip && is_kept(&landed.commit))
    }

    /// Those of `commits` that no branch of the user's has, with their like ancestors.
    pub(super) fn off_the_users_branches<'a>(
        &self,
        commits: impl IntoIterator<Item = &'a str>,
    ) -> GitResult<BTreeSet<String>> {
        let input: String = commits.into_iter().flat_map(|commit| [commit, "\n"]).collect();
        let args =
            ["rev-list", "--ignore-missing", "--stdin", "--not", "--exclude=dagboard[/-]*", "--branches", "HEAD"];
        Ok(self.git().run_with_input(&args, input.as_bytes())?.lines().map(str::to_owned).collect())
    }

    pub fn remove_folder(&self, folder: Folder) -> GitResult<()> {
        let _turn = self.take_turn();
        let place = folder.path.clone();
        folder.remove().map_err(|error| format!("{} cannot be removed: {error}", place.display()))
    }

    /// git refuses a branch that is checked out anywhere. The commits stay, for `diff` and for the task's children.
    pub fn delete_branch(&self, tree: &Worktree, branch: &Branch) -> GitResult<()> {
        let git = self.git();
        git.run(&["update-ref", &format!("refs/dagboard/merged/{}", tree.uuid), &branch.tip])?;
        git.run(&["branch", "--delete", "--force", "--quiet", "--", &branch.name]).map(drop)
    }
}
