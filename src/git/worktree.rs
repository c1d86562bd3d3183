//! A task's own git branch and folder, which start from its parents' work.

use super::Git;
use crate::base::paths::BoardPaths;
use crate::base::text::listed;
use crate::board::TaskIx;
use crate::board::worktree::Worktree;
use crate::engine::keepers::Exit;
use std::collections::BTreeSet;
use std::fs::File;
use std::path::PathBuf;

pub struct Committed {
    pub commit: String,
    /// All that the task has changed, from the project root.
    pub changed: Vec<String>,
}

impl Worktree {
    pub fn is_checked_out(&self) -> bool {
        self.folder.join(".git").exists()
    }

    fn is_on_branch(&self) -> bool {
        Git::unattended(&self.folder).run(&["symbolic-ref", "--short", "HEAD"]).is_ok_and(|name| name == self.branch)
    }

    /// Makes or updates the worktree, and returns the folder in it that stands for the project root.
    pub fn prepare(&self, paths: &BoardPaths) -> Result<PathBuf, Exit> {
        let git = Git::unattended(&paths.root);
        let no_repository =
            |fault| Exit::CannotLaunch(format!("`workspace: worktree` needs a git repository with a commit ({fault})"));
        let prefix = git.run(&["rev-parse", "--show-prefix"]).map_err(no_repository)?;
        let head = git.commit_of("HEAD").ok_or_else(|| no_repository("there is no commit yet".to_owned()))?;
        // git's own locks fail instead of waiting.
        let _turn = File::create(paths.dir.join("git.lock")).and_then(|file| file.lock().map(|()| file));
        self.forget_stale_conflict(git).map_err(Exit::CannotLaunch)?;
        let base = self.merge_parents(paths, head)?;
        self.check_out(git, &base).map_err(Exit::CannotLaunch)?;
        let workspace = self.folder.join(prefix);
        std::fs::create_dir_all(&workspace).map_err(|error| Exit::CannotLaunch(error.to_string()))?;
        Ok(workspace)
    }

    /// If a rival was done again before anyone worked on their reconciliation, it starts afresh.
    /// Merging into the old conflict would nest markers, or keep them where the conflict is gone.
    fn forget_stale_conflict(&self, git: Git) -> Result<(), String> {
        let inside = Git::unattended(&self.folder);
        let has_moved = |parent: &&Worktree| !git.is_ancestor(&parent.branch, &self.base);
        let is_untouched = || {
            inside.commit_of("HEAD") == git.commit_of(&self.base)
                && inside.run(&["status", "--porcelain"]).is_ok_and(|changes| changes.is_empty())
        };
        let is_open = self.reconciles.is_some() && self.is_checked_out();
        if is_open
            && let Some(parent) = self.parents.iter().find(has_moved)
            && is_untouched()
        {
            inside.run(&["reset", "--hard", "--quiet", &parent.branch, "--"])?;
            git.run(&["update-ref", &self.base, &parent.branch])?;
        }
        Ok(())
    }

    fn merge_parents(&self, paths: &BoardPaths, head: String) -> Result<String, Exit> {
        let git = Git::unattended(&paths.root);
        self.parents.iter().try_for_each(|parent| parent.commit_touch_ups(paths)).map_err(Exit::CannotLaunch)?;
        let tips: Vec<(&Worktree, String)> =
            self.parents.iter().filter_map(|parent| Some((parent, git.commit_of(&parent.branch)?))).collect();
        let mut base = git.commit_of(&self.base).or(tips.first().map(|(_, tip)| tip.clone())).unwrap_or(head);
        let top = git.run(&["rev-parse", "--show-toplevel"]).map_err(Exit::CannotLaunch)?;
        let top = std::path::Path::new(&top);
        let mut conflicts = Vec::new();
        for (parent, tip) in &tips {
            if git.is_ancestor(tip, &base) {
                continue;
            }
            if git.is_ancestor(&base, tip) {
                base = tip.clone();
            } else {
                let (tree, files) =
                    Git::unattended(top).merge_tree(&base, &parent.branch).map_err(Exit::CannotLaunch)?;
                let message = format!("Merge {} for {}", parent.label, self.label);
                base = git
                    .run(&["commit-tree", &tree, "-p", &base, "-p", tip, "-m", &message])
                    .map_err(Exit::CannotLaunch)?;
                conflicts.extend(files);
            }
        }
        if conflicts.is_empty() || self.reconciles.is_some() {
            return Ok(base);
        }
        conflicts.sort();
        conflicts.dedup();
        Err(Exit::Conflict { parents: rivals(git, &tips, &conflicts), files: conflicts })
    }

    fn check_out(&self, git: Git, base: &str) -> Result<(), String> {
        if git.commit_of(&self.branch).is_none() {
            git.run(&["branch", "--no-track", &self.branch, base])?;
        }
        if !self.is_checked_out() {
            git.run(&["worktree", "add", "--force", "--quiet", &self.folder.to_string_lossy(), &self.branch])?;
        }
        let inside = Git::unattended(&self.folder);
        if !inside.is_ancestor(base, "HEAD")
            && let Err(fault) = inside.run(&["merge", "--ff", "--no-edit", base])
        {
            inside.succeeds(&["merge", "--abort"]);
            return Err(format!(
                "its parents' new work does not merge with its own; merge {base} in {} ({fault})",
                self.folder.display()
            ));
        }
        git.run(&["update-ref", &self.base, base]).map(drop)
    }

    /// Commits what the worker left.
    pub fn commit(&self, paths: &BoardPaths) -> Result<Committed, String> {
        // Without its `.git` file, git would find the user's own checkout further up.
        if !self.is_checked_out() {
            return Err(format!("its worktree {} was deleted", self.folder.display()));
        }
        let git = Git::unattended(&self.folder);
        if !self.is_on_branch() {
            // The worker switched branches; the commit must not land on that one.
            git.run(&["checkout", "--quiet", "-B", &self.branch])?;
        }
        git.run(&["add", "--all"])?;
        if !git.succeeds(&["diff", "--cached", "--quiet"]) {
            git.run(&["commit", "--quiet", "--message", &format!("Work of {}", self.label)])?;
        }
        let prefix = Git::unattended(&paths.root).run(&["rev-parse", "--show-prefix"])?;
        let from_root = |path: String| {
            path.strip_prefix(&prefix).map_or_else(|| "../".repeat(prefix.matches('/').count()) + &path, str::to_owned)
        };
        let changed = git.paths(&["diff", "--name-only", "--no-renames", "-z", &self.base, "HEAD"])?;
        Ok(Committed {
            commit: git.run(&["rev-parse", "HEAD"])?,
            changed: changed.into_iter().map(from_root).collect(),
        })
    }

    /// A person may mark a reconciliation done with their edits uncommitted, or not yet made.
    pub fn commit_resolution(&self, paths: &BoardPaths) -> Result<(), String> {
        if self.reconciles.is_none() || !self.is_checked_out() {
            return Ok(());
        }
        match &self.unresolved()[..] {
            [] => self.commit(paths).map(drop),
            files => Err(format!("conflict markers remain in {} of {}", listed(files, 10), self.folder.display())),
        }
    }

    /// What a person changed by hand was in the diff that they approved, so children start from it too.
    fn commit_touch_ups(&self, paths: &BoardPaths) -> Result<(), String> {
        self.commit_resolution(paths)?;
        let git = Git::unattended(&self.folder);
        if self.is_checked_out() && !git.uncommitted()?.is_empty() && self.is_on_branch() {
            git.run(&["commit", "--quiet", "--all", "--message", &format!("Changes by hand to {}", self.label)])?;
        }
        Ok(())
    }

    /// Drops what `verify` wrote, so that it is not taken for the worker's. All of that is committed by now.
    pub fn discard_leftovers(&self) {
        if self.is_checked_out() {
            let git = Git::unattended(&self.folder);
            let _ =
                git.succeeds(&["reset", "--hard", "--quiet"]) && git.succeeds(&["clean", "-d", "--force", "--quiet"]);
        }
    }

    /// The files of a reconciliation that still have conflict markers.
    pub fn unresolved(&self) -> Vec<String> {
        let has_markers = |file: &&String| {
            let text = std::fs::read(self.folder.join(file)).unwrap_or_default();
            text.split(|&byte| byte == b'\n').any(|line| line.starts_with(b"<<<<<<< ") || line.starts_with(b">>>>>>> "))
        };
        let Some(known) = &self.reconciles else { return Vec::new() };
        // A rival that was done again may conflict in other files; the board's own markers name its branch.
        let marked = Git::unattended(&self.folder).paths(&["grep", "-l", "-z", "-e", "^>>>>>>> dagboard/"]);
        let files: BTreeSet<String> =
            known.iter().filter(has_markers).cloned().chain(marked.unwrap_or_default()).collect();
        files.into_iter().collect()
    }

    /// What to ask the person who reconciles by hand, unless they have finished.
    pub fn question(&self, attempt: usize) -> Option<String> {
        let files = if attempt == 1 { self.reconciles.clone()? } else { self.unresolved() };
        let tasks = listed(self.parents.iter().map(|parent| &parent.label), 10);
        (!files.is_empty()).then(|| {
            format!(
                "{tasks} conflict in {}. Resolve that in {}, then unblock this task.",
                listed(files, 20),
                self.folder.display()
            )
        })
    }

    /// The task's own changes, or with `inherited` all that merging it would bring.
    pub fn diff(&self, paths: &BoardPaths, inherited: bool) -> Result<String, String> {
        let git = Git::unattended(&paths.root);
        let from = if inherited { git.run(&["merge-base", "HEAD", &self.branch])? } else { self.base.clone() };
        let options = ["diff", "--no-color", "--no-ext-diff", &from];
        match self.is_checked_out() {
            true => Git::unattended(&self.folder).run(&[&options[..], &["--"]].concat()),
            false => git.run(&[&options[..], &[&self.branch, "--"]].concat()),
        }
    }
}

/// The parents that touched the files in conflict.
fn rivals(git: Git, tips: &[(&Worktree, String)], files: &[String]) -> Vec<TaskIx> {
    let commits = tips.iter().map(|(_, tip)| tip.as_str());
    let fork = git.run(&["merge-base", "--octopus"].into_iter().chain(commits).collect::<Vec<_>>()).unwrap_or_default();
    let touches = |tip: &str| {
        git.paths(&["diff", "--name-only", "--no-renames", "--no-relative", "-z", &fork, tip])
            .is_ok_and(|paths| paths.iter().any(|path| files.contains(path)))
    };
    let mut rivals: Vec<TaskIx> = tips.iter().filter(|(_, tip)| touches(tip)).map(|(parent, _)| parent.task).collect();
    if rivals.len() < 2 {
        rivals = tips.iter().map(|(parent, _)| parent.task).collect();
    }
    rivals.sort();
    rivals
}
