//! Where a task's work starts: its ancestors' unmerged work, or else the current branch.

use super::folder::Folder;
use super::repository::{Branch, branch_ref, target_ref};
use super::{Git, GitResult, Repository, submodules};
use crate::board::TaskIx;
use crate::board::merge::{Checkout, Landed};
use crate::board::worktree::Worktree;
use std::collections::BTreeSet;
use std::path::Path;

/// Why a task cannot start.
pub enum CannotStart {
    /// The work of these parents does not merge, in these files.
    Conflict {
        parents: Vec<TaskIx>,
        files: Vec<String>,
    },
    Fault(String),
}

impl From<String> for CannotStart {
    fn from(fault: String) -> CannotStart {
        CannotStart::Fault(fault)
    }
}

/// A task's worktree, registered and perhaps not yet filled.
pub struct Opened {
    pub folder: Folder,
    /// The commit that holds all the work that it builds on.
    base: String,
    /// If its own work is to be set aside for a redo, the ref that will say that this has been done.
    redo_mark: Option<String>,
}

/// An ancestor's work, and the commit that holds it.
struct Inheritance<'a> {
    from: &'a Worktree,
    /// A ref where there is one, so that conflict markers name the task.
    name: String,
    commit: String,
}

impl Repository {
    /// Makes the task's branch and registers its worktree under `home`, unless it has them.
    pub fn open_worktree(&self, tree: &Worktree, home: &Path) -> std::result::Result<Opened, CannotStart> {
        let git = self.git();
        let head = git.commit_of("HEAD").ok_or_else(|| {
            "`workspace: worktree` needs a git repository with a commit (there is no commit yet)".to_owned()
        })?;
        let _turn = self.take_turn();
        let mut inherited = Vec::new();
        for parent in &tree.parents {
            inherited.extend(self.inheritance(parent)?);
        }
        let existing = self.folder(&tree.name);
        let branch = self.branch_of(tree);
        if let Some(folder) = &existing {
            folder.clear_locks(self, branch.as_ref().map(|branch| branch.name.as_str()));
            self.forget_stale_conflict(tree, folder, &inherited)?;
        }
        let redo_mark = tree.outdated_seq.map(|seq| format!("refs/dagboard/redone/{}-{seq}", tree.uuid));
        let redo_mark = redo_mark.filter(|mark| git.commit_of(mark).is_none());
        let earlier_base =
            branch.as_ref().filter(|_| redo_mark.is_none()).and_then(|_| git.commit_of(&tree.base_ref()));
        let start = match (earlier_base, inherited.iter().find(|work| !self.holds(&head, work))) {
            (Some(base), _) => base,
            (None, Some(unmerged)) => unmerged.commit.clone(),
            (None, None) => {
                tree.spawner.as_ref().map(|spawner| self.snapshot(spawner)).transpose()?.flatten().unwrap_or(head)
            }
        };
        let base = self.merge_inherited(tree, start, &inherited)?;
        let branch = match branch {
            Some(branch) => branch,
            None => {
                git.run(&["update-ref", &tree.base_ref(), &base])?;
                self.create_branch(tree, &base)?
            }
        };
        let folder = match existing {
            Some(folder) => folder,
            None => self.add_folder(&tree.name, home, Some(&branch.name), &branch.tip)?,
        };
        Ok(Opened { folder, base, redo_mark })
    }

    /// A commit with what a task has just now. It may be running, so its worktree and branch are left alone.
    fn snapshot(&self, tree: &Worktree) -> GitResult<Option<String>> {
        let Some(branch) = self.branch_of(tree) else { return Ok(None) };
        let git = self.git();
        let contents =
            self.folder(&tree.name).filter(Folder::is_filled).map(|folder| folder.read_tree()).transpose()?;
        match contents {
            Some(contents) if contents.tree != git.tree_of(&branch.tip)? => {
                git.commit_tree(&contents.tree, &[&branch.tip], &format!("Work so far of {}", tree.label)).map(Some)
            }
            _ => Ok(Some(branch.tip)),
        }
    }

    fn inheritance<'a>(&self, parent: &'a Worktree) -> GitResult<Option<Inheritance<'a>>> {
        Ok(match (self.collect_from_person(parent)?, &parent.landed) {
            (Some(branch), _) => Some(Inheritance { from: parent, name: branch_ref(&branch.name), commit: branch.tip }),
            (None, Some(landed)) => {
                Some(Inheritance { from: parent, name: landed.commit.clone(), commit: landed.commit.clone() })
            }
            (None, None) if parent.has_had_branch => {
                let [name, _] = parent.branch_names();
                return Err(format!(
                    "the branch {name}, with the work of {}, is gone: bring it back, or retry that task",
                    parent.label
                ));
            }
            (None, None) => None,
        })
    }

    /// Whether `commit` has that work, with its history or squashed.
    fn holds(&self, commit: &str, work: &Inheritance) -> bool {
        let is_landed_in =
            |landed: &Landed| landed.head == work.commit && self.git().is_ancestor(&landed.commit, commit);
        self.git().is_ancestor(&work.commit, commit) || work.from.landed.as_ref().is_some_and(is_landed_in)
    }

    /// If a rival was done again before anyone worked on their reconciliation, it starts afresh.
    /// Merging into the old conflict would nest markers, or keep them where the conflict is gone.
    fn forget_stale_conflict(&self, tree: &Worktree, folder: &Folder, inherited: &[Inheritance]) -> GitResult<()> {
        let git = folder.git();
        let (Some(_), Some(base)) = (&tree.reconciles, git.commit_of(&tree.base_ref())) else { return Ok(()) };
        let Some(moved) = inherited.iter().find(|work| !self.holds(&base, work)) else { return Ok(()) };
        if folder.is_filled()
            && git.commit_of("HEAD").as_ref() == Some(&base)
            && folder.read_tree()?.tree == git.tree_of(&base)?
        {
            git.run(&["reset", "--hard", "--quiet", &moved.commit, "--"])?;
            git.run(&["update-ref", &tree.base_ref(), &moved.commit])?;
        }
        Ok(())
    }

    fn merge_inherited(
        &self,
        tree: &Worktree,
        mut base: String,
        inherited: &[Inheritance],
    ) -> std::result::Result<String, CannotStart> {
        let git = self.git();
        let mut conflicts = BTreeSet::new();
        for work in inherited {
            if self.holds(&base, work) {
                continue;
            }
            if git.is_ancestor(&base, &work.commit) {
                base = work.commit.clone();
                continue;
            }
            let merged = git.merge_tree(&self.with_landed_history(&base, &tree.landed_above)?, &work.name)?;
            base = git.commit_tree(
                &merged.tree,
                &[&base, &work.commit],
                &format!("Merge {} for {}", work.from.label, tree.label),
            )?;
            conflicts.extend(merged.conflicts);
        }
        if conflicts.is_empty() || tree.reconciles.is_some() {
            return Ok(base);
        }
        let files: Vec<String> = conflicts.into_iter().collect();
        Err(CannotStart::Conflict { parents: rivals(git, inherited, &files), files })
    }

    /// Makes the worktree hold `base` and nothing of its own. The old work stays in its branch's history, and at `mark`.
    fn start_afresh(&self, tree: &Worktree, folder: &Folder, base: &str, mark: &str) -> GitResult<()> {
        let git = folder.git();
        let _turn = self.take_turn();
        self.commit_before_merging(tree, folder)?;
        let old = git.run(&["rev-parse", "HEAD"])?;
        if old != base {
            let message = format!("Set aside the work of {} for a redo", tree.label);
            let fresh = git.commit_tree(&git.tree_of(base)?, &[&old, base], &message)?;
            git.run(&["reset", "--hard", "--quiet", &fresh, "--"])?;
        }
        git.run(&["update-ref", &tree.base_ref(), base])?;
        git.run(&["update-ref", mark, &old])?;
        submodules::check_out(&self.top, &folder.path)
    }

    /// Gives a filled worktree its parents' new work, and for a merge that is to be mended, the target.
    pub fn bring_up_to_date(&self, tree: &Worktree, Opened { folder, base, redo_mark }: &Opened) -> GitResult<()> {
        if let Some(mark) = redo_mark {
            self.start_afresh(tree, folder, base, mark)?;
        }
        let git = folder.git();
        let is_behind = git.commit_of(&tree.base_ref()).as_ref() != Some(base);
        let is_merging = git.commit_of("MERGE_HEAD").is_some();
        let target = tree.mends_merge_into.as_deref().and_then(|target| self.git().commit_of(&target_ref(target)));
        let target = target.filter(|target| !is_merging && !git.is_ancestor(target, "HEAD"));
        if !is_behind && target.is_none() {
            return Ok(());
        }
        // A merge needs all that is there to be committed.
        let _turn = self.take_turn();
        self.commit_before_merging(tree, folder)?;
        if is_behind {
            if let Err(fault) = git.run(&["merge", "--ff", "--no-edit", "--no-squash", "--commit", base]) {
                git.succeeds(&["merge", "--abort"]);
                return Err(format!(
                    "its parents' new work does not merge with its own; merge {base} in {} ({fault})",
                    folder.path.display()
                ));
            }
            git.run(&["update-ref", &tree.base_ref(), base])?;
        }
        if let Some(target) = target {
            // The markers carry this name.
            let name = format!("refs/dagboard/target/{}", tree.uuid);
            git.run(&["update-ref", &name, &self.with_landed_history(&target, &tree.landed_above)?])?;
            let merged = git.run(&["merge", "--no-ff", "--no-commit", "--no-squash", &name]);
            git.run(&["update-ref", "-d", &name])?;
            if git.commit_of("MERGE_HEAD").is_none() {
                merged?;
            }
        }
        submodules::check_out(&self.top, &folder.path)
    }

    pub fn check_out_submodules(&self, folder: &Folder) -> GitResult<()> {
        submodules::check_out(&self.top, &folder.path)
    }

    /// The task's worktree for a person, checked out again under `home` if `gc` has freed it.
    pub fn reopen_worktree(&self, tree: &Worktree, branch: &Branch, home: &Path) -> GitResult<Folder> {
        if let Some(folder) = self.folder(&tree.name) {
            return Ok(folder);
        }
        let folder = self.add_folder(&tree.name, home, Some(&branch.name), &branch.tip)?;
        folder.git().run(&["reset", "--hard", "--quiet"])?;
        self.check_out_submodules(&folder)?;
        Ok(folder)
    }

    /// How the task's branch and worktree stand. `None` if it has no branch.
    pub fn checkout_of(&self, tree: &Worktree) -> Option<Checkout> {
        let branch = self.branch_of(tree)?;
        Some(Checkout {
            is_empty: self.is_empty(tree, &branch.tip),
            path: self.folder(&tree.name).map(|folder| folder.path.display().to_string()),
            branch: branch.name,
            head: branch.tip,
            target: tree.target.clone().or_else(|| self.git().current_branch()),
        })
    }
}

/// The parents that touched the files in conflict.
fn rivals(git: Git, inherited: &[Inheritance], files: &[String]) -> Vec<TaskIx> {
    let commits = inherited.iter().map(|work| work.commit.as_str());
    let fork = git.run(&["merge-base", "--octopus"].into_iter().chain(commits).collect::<Vec<_>>()).unwrap_or_default();
    let touches = |work: &&Inheritance| {
        git.differences(&fork, &work.commit).is_ok_and(|changed| changed.iter().any(|file| files.contains(&file.path)))
    };
    let mut rivals: Vec<TaskIx> = inherited.iter().filter(touches).map(|work| work.from.task).collect();
    if rivals.len() < 2 {
        rivals = inherited.iter().map(|work| work.from.task).collect();
    }
    rivals.sort();
    rivals
}
