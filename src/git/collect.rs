//! Bringing all that was left in a worktree onto its task's branch.

use super::folder::Folder;
use super::repository::{Branch, branch_ref};
use super::{Git, GitResult, Repository, markers, submodules};
use crate::base::text::{listed, shell_word};
use crate::board::worktree::Worktree;
use std::collections::BTreeSet;
use std::fmt;

/// Why a worktree's work is not yet a result.
pub enum Obstacle {
    /// These files still have conflict markers.
    Markers(Vec<String>),
    /// These were in conflict, can hold no markers, and are as git left them.
    Undecided(Vec<String>),
    /// This says what cannot be committed, and the way out.
    CannotKeep(String),
}

impl From<String> for Obstacle {
    fn from(fault: String) -> Obstacle {
        Obstacle::CannotKeep(fault)
    }
}

impl fmt::Display for Obstacle {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Obstacle::Markers(files) => write!(f, "conflict markers remain in: {}", listed(files, 20)),
            Obstacle::Undecided(files) => write!(
                f,
                "the conflict in {} can hold no markers, and nobody has chosen a side: leave there the version to keep",
                listed(files, 20)
            ),
            Obstacle::CannotKeep(fault) => f.write_str(fault),
        }
    }
}

impl Repository {
    /// Commits what a person left in the worktree of a task that is not running. Returns its branch, if it has one.
    pub fn collect_by_hand(&self, tree: &Worktree) -> GitResult<Option<Branch>> {
        let _turn = self.take_turn();
        self.collect_from_person(tree)
    }

    pub(super) fn collect_from_person(&self, tree: &Worktree) -> GitResult<Option<Branch>> {
        let folder = self.folder(&tree.name).filter(|folder| folder.is_filled());
        let Some(branch) = self.branch_of(tree) else { return Ok(None) };
        let collected = match &folder {
            Some(folder) => self.commit_contents(tree, folder, branch, &format!("Changes by hand to {}", tree.label)),
            None => Ok(branch),
        };
        let place = folder.map_or_else(
            || format!("`dagboard shell {}` opens it", shell_word(&tree.label)),
            |folder| folder.path.display().to_string(),
        );
        let checked = collected.and_then(|branch| self.check_reconciled(tree, &branch.tip).map(|()| Some(branch)));
        checked.map_err(|obstacle| format!("in the worktree of {} ({place}), {obstacle}", tree.label))
    }

    /// Commits what an attempt left. None of its processes may be alive.
    pub fn collect_from_worker(&self, tree: &Worktree) -> std::result::Result<(), Obstacle> {
        let _turn = self.take_turn();
        let folder = self.folder(&tree.name).ok_or_else(|| "its worktree was deleted".to_owned())?;
        let branch = match self.branch_of(tree) {
            Some(branch) => branch,
            // The worker deleted or renamed it.
            None => self.create_branch(tree, &tree.base_ref())?,
        };
        folder.clear_locks(self, Some(&branch.name));
        let branch = self.commit_contents(tree, &folder, branch, &format!("Work of {}", tree.label))?;
        self.check_reconciled(tree, &branch.tip)
    }

    pub(super) fn commit_before_merging(&self, tree: &Worktree, folder: &Folder) -> GitResult<()> {
        let branch = self.branch_of(tree).ok_or("its branch is gone")?;
        let committed = self.commit_contents(tree, folder, branch, &format!("Changes by hand to {}", tree.label));
        committed.map(drop).map_err(|obstacle| format!("in {}, {obstacle}", folder.path.display()))
    }

    pub(super) fn create_branch(&self, tree: &Worktree, commit: &str) -> GitResult<Branch> {
        let git = self.git();
        let tip = git.commit_of(commit).ok_or_else(|| format!("the commit {commit} is gone"))?;
        let create = |name: String| {
            git.run(&["update-ref", &branch_ref(&name), &tip, ""]).map(|_| Branch { name, tip: tip.clone() })
        };
        let [usual, flat] = tree.branch_names();
        create(usual).or_else(|_| create(flat))
    }

    fn commit_contents(
        &self,
        tree: &Worktree,
        folder: &Folder,
        branch: Branch,
        message: &str,
    ) -> std::result::Result<Branch, Obstacle> {
        let git = folder.git();
        if ["rebase-merge", "rebase-apply"].iter().any(|state| folder.admin.join(state).exists()) {
            return Err("a rebase is unfinished: continue or abort it".to_owned().into());
        }
        let contents = folder.read_tree()?;
        let head = git.commit_of("HEAD");
        let merge_head = git.commit_of("MERGE_HEAD");
        check_merge_resolved(tree, git, &contents.tree)?;

        // The commit is made apart from any branch, as the worker may have switched to one of the user's.
        let left = match &head {
            Some(head) if merge_head.is_none() && git.tree_of(head)? == contents.tree => head.clone(),
            _ => git.commit_tree(
                &contents.tree,
                &head.iter().chain(&merge_head).map(String::as_str).collect::<Vec<_>>(),
                message,
            )?,
        };
        let is_on_branch = git.current_branch().as_ref() == Some(&branch.name);
        let mut tip = if is_on_branch { left.clone() } else { self.join_with_branch(tree, &left, &branch)? };
        if let Some(base) = git.commit_of(&tree.base_ref())
            && !git.is_ancestor(&base, &tip)
        {
            tip = self.restore_base(&tip, &base)?;
        }
        if tip != branch.tip || !is_on_branch {
            // Files first: if this is cut off, the next collection finds them and nothing looks undone.
            if tip != left {
                git.run(&["read-tree", "--reset", &left])?;
                git.succeeds(&["update-index", "-q", "--refresh"]);
                git.run(&["read-tree", "-m", "-u", &left, &tip])?;
            }
            git.run(&["update-ref", "-m", message, &branch_ref(&branch.name), &tip])?;
            git.run(&["symbolic-ref", "HEAD", &branch_ref(&branch.name)])?;
            git.run(&["reset", "--quiet"])?;
        }

        let mut repositories = contents.repositories;
        let base = git.commit_of(&tree.base_ref()).unwrap_or(branch.tip);
        for file in git.differences(&base, &tip)? {
            if file.new.is_some_and(|new| new.is_submodule) && !submodules::is_declared(&folder.path, &file.path) {
                repositories.push(file.path);
            }
        }
        if !repositories.is_empty() {
            let paths = listed(&repositories, 10);
            return Err(format!("{paths} is a git repository of its own, so its files cannot be committed: remove its .git folder, ignore it, or make it a submodule").into());
        }
        submodules::keep_commits(&self.top, &folder.path)?;
        if tip != left {
            submodules::check_out(&self.top, &folder.path)?;
        }
        Ok(Branch { name: branch.name, tip })
    }

    /// The worktree was taken off its branch, and `left` is what it holds. Both lines of work are kept.
    fn join_with_branch(&self, tree: &Worktree, left: &str, branch: &Branch) -> GitResult<String> {
        let git = self.git();
        if git.is_ancestor(&branch.tip, left) {
            return Ok(left.to_owned());
        }
        if git.is_ancestor(left, &branch.tip) {
            return Ok(branch.tip.clone());
        }
        let kept = format!("refs/dagboard/kept/{left}");
        git.run(&["update-ref", &kept, left])?;
        let merged = git.merge_tree(&branch.tip, left)?;
        if !merged.conflicts.is_empty() {
            let files = listed(&merged.conflicts, 10);
            return Err(format!(
                "it is off its branch, with work that conflicts with that branch in {files}: commit the work, switch to {}, and merge it there",
                branch.name
            ));
        }
        let joined = git.commit_tree(
            &merged.tree,
            &[&branch.tip, left],
            &format!("Join work done off the branch of {}", tree.label),
        )?;
        git.run(&["update-ref", "-d", &kept])?;
        Ok(joined)
    }

    /// The worker rewrote or dropped the commits that it started from. Where the two disagree, its files stand.
    fn restore_base(&self, tip: &str, base: &str) -> GitResult<String> {
        let git = self.git();
        let tree = match git.merge_tree(tip, base) {
            Ok(merged) if merged.conflicts.is_empty() => merged.tree,
            _ => git.tree_of(tip)?,
        };
        git.commit_tree(&tree, &[tip, base], "Keep the work that this started from")
    }

    /// A reconciliation starts from a commit with the conflict in it.
    fn check_reconciled(&self, tree: &Worktree, tip: &str) -> std::result::Result<(), Obstacle> {
        let Some(known) = &tree.reconciles else { return Ok(()) };
        let git = self.git();
        let conflicted = git.commit_of(&tree.base_ref()).unwrap_or_else(|| tip.to_owned());
        // A rival that was done again may conflict in other files.
        let mut files = match git.commit_of(&format!("{conflicted}^2")) {
            Some(_) => git.merge_tree(&format!("{conflicted}^1"), &format!("{conflicted}^2"))?.conflicts,
            None => Vec::new(),
        };
        // With more than two rivals, the last merge is not the only one.
        let undecided = if tree.parents.len() > 2 { [&files[..], known].concat() } else { files.clone() };
        files.extend(known.iter().cloned());
        files.extend(markers::made_by_the_board(git, &self.target_of(tree), tip)?);
        files.sort();
        files.dedup();

        check_resolved(tree, git, &files, &undecided, Some(&conflicted), tip)
    }
}

/// For a merge that is under way in the worktree, whoever began it.
fn check_merge_resolved(tree: &Worktree, git: Git, contents: &str) -> std::result::Result<(), Obstacle> {
    let mut unmerged: Vec<String> = git
        .paths(&["ls-files", "-z", "--unmerged"])?
        .iter()
        .filter_map(|entry| Some(entry.split_once('\t')?.1.to_owned()))
        .collect();
    unmerged.dedup();
    let mut files = unmerged.clone();
    if git.commit_of("MERGE_HEAD").is_some() {
        files.extend(
            markers::made_by_the_board(git, "HEAD", contents)?.into_iter().filter(|file| !unmerged.contains(file)),
        );
    }
    let as_git_left_it = git.tree_of("AUTO_MERGE").ok();
    check_resolved(tree, git, &files, &unmerged, as_git_left_it.as_deref(), contents)
}

/// `files` may have markers. Those of `undecided` that are as they were in `conflicted` need a person's word.
fn check_resolved(
    tree: &Worktree,
    git: Git,
    files: &[String],
    undecided: &[String],
    conflicted: Option<&str>,
    result: &str,
) -> std::result::Result<(), Obstacle> {
    let marked = markers::left_in(git, result, files);
    if !marked.is_empty() {
        return Err(Obstacle::Markers(marked));
    }
    let Some(conflicted) = conflicted else { return Ok(()) };
    if undecided.is_empty() || tree.has_been_answered {
        return Ok(());
    }
    let touched: BTreeSet<String> = git.differences(conflicted, result)?.into_iter().map(|file| file.path).collect();
    let untouched: Vec<String> = undecided.iter().filter(|file| !touched.contains(*file)).cloned().collect();
    if untouched.is_empty() { Ok(()) } else { Err(Obstacle::Undecided(untouched)) }
}
