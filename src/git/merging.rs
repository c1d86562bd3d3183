//! Building a merge aside: its commit, and a worktree in which to check it.

use super::folder::Folder;
use super::repository::target_ref;
use super::{Git, GitResult, Repository, markers, submodules};
use crate::board::merge::MergeProblem;
use crate::board::worktree::Worktree;
use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

/// The hooks that git runs before it makes a merge commit.
const HOOKS: [&str; 2] = ["pre-merge-commit", "commit-msg"];

/// A task's work merged into the target as it stood, and not yet committed.
pub struct Draft {
    /// The target's commit.
    pub onto: String,
    /// The same, with the history of work that it holds squashed.
    onto_with_history: String,
    /// The last commit of the task's branch.
    pub head: String,
    pub tree: String,
}

impl Draft {
    /// Whether the target has all of the work already.
    pub fn is_empty(&self, repository: &Repository) -> bool {
        repository.git().tree_of(&self.onto).is_ok_and(|tree| tree == self.tree)
    }
}

impl From<String> for MergeProblem {
    fn from(fault: String) -> MergeProblem {
        MergeProblem::Other(fault)
    }
}

impl Repository {
    /// With `is_strict`, lines that only look like conflict markers stop it too.
    pub fn draft_merge(
        &self,
        tree: &Worktree,
        target: &str,
        is_strict: bool,
    ) -> std::result::Result<Draft, MergeProblem> {
        let git = self.git();
        let head = match (self.collect_by_hand(tree)?, &tree.landed) {
            (Some(branch), _) => branch.tip,
            (None, Some(landed)) => landed.commit.clone(),
            (None, None) => return Err(format!("{} has no branch", tree.label).into()),
        };
        let onto = git.commit_of(&target_ref(target)).ok_or_else(|| format!("there is no branch {target}"))?;
        let onto_with_history = self.with_landed_history(&onto, &tree.landed_above)?;
        let merged = git.merge_tree(&onto_with_history, &head)?;
        if !merged.conflicts.is_empty() {
            return Err(MergeProblem::Conflict(merged.conflicts));
        }
        let mut marked = markers::made_by_the_board(git, &onto, &merged.tree)?;
        if marked.is_empty() && is_strict {
            marked = markers::made_by_anyone(git, &onto, &merged.tree)?;
        }
        if !marked.is_empty() {
            return Err(MergeProblem::Markers(marked));
        }
        Ok(Draft { onto, onto_with_history, head, tree: merged.tree })
    }

    pub fn has_merge_hooks(&self) -> bool {
        let exists = |hook| {
            let path = Git::as_user(&self.top).run(&["rev-parse", "--git-path", &format!("hooks/{hook}")]);
            path.is_ok_and(|path| self.top.join(path).exists())
        };
        HOOKS.into_iter().any(exists)
    }

    /// The queue's own worktree, with the draft staged in it. Ignored files stay from merge to merge, as caches.
    pub fn stage_merge(&self, draft: &Draft, name: &str, home: &Path) -> GitResult<Folder> {
        let folder = match self.folder(name) {
            Some(folder) => folder,
            None => self.add_folder(name, home, None, &draft.onto)?,
        };
        folder.clear_locks(self, None);
        let git = folder.git();
        git.run(&["update-ref", "--no-deref", "HEAD", &draft.onto])?;
        git.run(&["read-tree", "--reset", "-u", &draft.tree])?;
        git.run(&["clean", "-d", "--force", "--force", "--quiet"])?;
        submodules::check_out(&self.top, &folder.path)?;
        Ok(folder)
    }

    /// Runs the user's hooks on a staged draft. Returns the message as they left it.
    pub fn run_merge_hooks(&self, folder: &Folder, message: &str) -> std::result::Result<String, MergeProblem> {
        let file = folder.admin.join("MERGE_MESSAGE");
        fs::write(&file, format!("{message}\n")).map_err(|error| error.to_string())?;
        let [before_commit, on_message] = HOOKS;
        for (hook, args) in [(before_commit, vec![]), (on_message, vec![file.to_str().unwrap_or("")])] {
            let ran =
                Git::as_user(&folder.path).run(&[vec!["hook", "run", "--ignore-missing", hook, "--"], args].concat());
            ran.map_err(|fault| format!("the {hook} hook refused it ({fault})"))?;
        }
        Ok(fs::read_to_string(file).map_err(|error| error.to_string())?)
    }

    /// Always a new commit, so that each one on the target's first-parent line has been checked.
    pub fn commit_merge(
        &self,
        draft: &Draft,
        is_squashed: bool,
        message: &str,
        staged: Option<&Folder>,
    ) -> GitResult<String> {
        let user = Git::as_user(&self.top);
        let commit = match is_squashed {
            true => user.commit_tree(&draft.tree, &[&draft.onto], message),
            false => {
                let work = self.signed_if_need_be(&draft.head, &draft.onto, &draft.onto_with_history)?;
                user.commit_tree(&draft.tree, &[&draft.onto, &work], message)
            }
        }?;
        if let Some(folder) = staged {
            folder.git().run(&["reset", "--hard", "--quiet", &commit, "--"])?;
        }
        Ok(commit)
    }

    /// Workers and the board commit with nobody there to unlock a key. If the user signs their commits, this makes
    /// a signed twin of each unsigned one that `head` would bring to `onto`, and returns the twin of `head`.
    pub(super) fn signed_if_need_be(&self, head: &str, onto: &str, onto_with_history: &str) -> GitResult<String> {
        let git = self.git();
        if !Git::as_user(&self.top).signs_commits() {
            return Ok(head.to_owned());
        }
        let mut twins: BTreeMap<String, String> = BTreeMap::new();
        for line in
            git.run(&["rev-list", "--reverse", "--topo-order", "--parents", head, "--not", onto_with_history])?.lines()
        {
            let mut commits = line.split(' ');
            let commit = commits.next().unwrap_or(line);
            let parents: Vec<&str> = commits.collect();
            let mut new_parents: Vec<&str> = Vec::new();
            for &parent in &parents {
                let outside = || if git.is_ancestor(parent, onto) { parent } else { onto };
                let twin = twins.get(parent).map_or_else(outside, String::as_str);
                if !new_parents.contains(&twin) {
                    new_parents.push(twin);
                }
            }
            let twin = self.signed_twin(commit, &new_parents, parents == new_parents)?;
            twins.insert(commit.to_owned(), twin);
        }
        Ok(twins.remove(head).unwrap_or_else(|| head.to_owned()))
    }

    fn signed_twin(&self, commit: &str, parents: &[&str], has_same_parents: bool) -> GitResult<String> {
        let git = self.git();
        let object = git.run(&["cat-file", "commit", commit])?;
        let (headers, message) = object.split_once("\n\n").unwrap_or((&object, ""));
        if has_same_parents && headers.lines().any(|header| header.starts_with("gpgsig")) {
            return Ok(commit.to_owned());
        }
        let author =
            git.run(&["rev-list", "--max-count=1", "--no-commit-header", "--format=%an%n%ae%n%aI%n%cI", commit])?;
        let names = ["GIT_AUTHOR_NAME", "GIT_AUTHOR_EMAIL", "GIT_AUTHOR_DATE", "GIT_COMMITTER_DATE"];
        let environment: Vec<(&str, &str)> = names.into_iter().zip(author.lines()).collect();
        let signed =
            Git::as_user(&self.top).with_environment(&environment).commit_tree(&git.tree_of(commit)?, parents, message);
        signed.map_err(|fault| format!("its commits could not be signed: {fault}"))
    }
}
