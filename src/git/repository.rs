//! The project's repository: its refs and commits, and the tasks' branches in it.

use super::command::Difference;
use super::objects::{Commit, Reader};
use super::private::loan::namespace;
use super::{Git, GitError, GitResult};
use crate::base::paths::BoardPaths;
use crate::base::secrets::Mask;
use crate::base::waiting::{Tell, explaining};
use crate::board::merging::{DETACHED, Worktree};
use crate::change::{CommitId, History, LogEntry};
use std::cell::{OnceCell, RefCell};
use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::sync::Arc;
use tempfile::TempDir;

/// How many of the places that a branch has been at are known to be its own.
const REFLOG_DEPTH: &str = "--max-count=200";

pub struct Repository {
    pub paths: BoardPaths,
    /// The top of the user's checkout.
    pub top: PathBuf,
    /// From there to the project root; empty, or ending in a slash.
    pub prefix: String,
    /// The `.git` folder that all of its worktrees share.
    pub common: PathBuf,
    /// git's folder for the user's checkout alone.
    pub(super) git_dir: PathBuf,
    pub(super) hooks: PathBuf,
    /// Where what git would add to the repository goes instead.
    pub(super) scratch: Option<Arc<TempDir>>,
    tell: Tell,
    reader: RefCell<Option<Reader>>,
    pub(super) known: Known,
}

/// Answers about commits, which never change, and about the user.
#[derive(Default)]
pub(super) struct Known {
    commits: RefCell<BTreeMap<CommitId, Rc<Commit>>>,
    differences: RefCell<BTreeMap<[String; 2], Rc<[Difference]>>>,
    pub ancestry: RefCell<BTreeMap<[CommitId; 2], bool>>,
    pub logs: RefCell<BTreeMap<[CommitId; 2], Rc<[LogEntry]>>>,
    /// The board's commits from before it marked them, of the records that have been read.
    pub unmarked_interim: RefCell<BTreeSet<CommitId>>,
    pub has_identity: OnceCell<bool>,
    pub signs: OnceCell<bool>,
    pub mask: OnceCell<Mask>,
}

#[derive(Clone)]
pub struct Branch {
    pub name: String,
    pub tip: CommitId,
}

pub fn branch_ref(branch: &str) -> String {
    format!("refs/heads/{branch}")
}

pub fn remote_ref(remote: &str, branch: &str) -> String {
    format!("refs/remotes/{remote}/{branch}")
}

/// The ref of a merge's target.
pub fn target_ref(target: &str) -> String {
    if target == DETACHED { target.to_owned() } else { branch_ref(target) }
}

impl Repository {
    pub fn open(paths: &BoardPaths) -> GitResult<Repository> {
        let places = ["--show-toplevel", "--git-common-dir", "--git-dir", "--git-path", "hooks", "--show-prefix"];
        let found = Git::as_user(&paths.root)
            .run(&[&["rev-parse", "--path-format=absolute"], &places[..]].concat())
            .map_err(|fault| GitError::NoRepository(fault.into()))?;
        let mut lines = found.lines();
        let mut next = || lines.next().unwrap_or("");
        Ok(Repository {
            paths: paths.clone(),
            top: next().into(),
            common: next().into(),
            git_dir: next().into(),
            hooks: next().into(),
            prefix: next().to_owned(),
            scratch: None,
            tell: |_| {},
            reader: RefCell::default(),
            known: Known::default(),
        })
    }

    /// For a command that somebody watches: `tell` hears of a long wait for another process.
    pub fn telling(self, tell: Tell) -> Repository {
        Repository { tell, ..self }
    }

    pub fn git(&self) -> Git<'_> {
        Git::unattended(&self.top).with_scratch(self.scratch.as_deref().map(TempDir::path))
    }

    /// For showing changes, which takes making trees, from a process that may not write to the repository.
    pub fn only_looking(self) -> GitResult<Repository> {
        let scratch = tempfile::tempdir()?;
        self.lend_objects(scratch.path())?;
        Ok(Repository { scratch: Some(scratch.into()), ..self })
    }

    /// Makes `folder` a store of objects in which git finds the repository's too.
    pub(super) fn lend_objects(&self, folder: &Path) -> io::Result<()> {
        fs::create_dir_all(folder.join("info"))?;
        fs::write(folder.join("info/alternates"), format!("{}\n", self.common.join("objects").display()))
    }

    /// Leaves no git running. A keeper would take one for a process of its task.
    pub fn rest(&self) {
        self.reader.take();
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

    /// The commit that a ref or an id names, if there is one.
    pub(super) fn look_up(&self, name: &str) -> GitResult<Option<Rc<Commit>>> {
        if let Some(commit) = self.known.commits.borrow().get(&CommitId(name.to_owned())) {
            return Ok(Some(commit.clone()));
        }
        let mut reader = self.reader.take().map_or_else(|| Reader::start(self.git()), Ok)?;
        let found = reader.commit(name)?.map(Rc::new);
        self.reader.replace(Some(reader));
        self.known.commits.borrow_mut().extend(found.iter().map(|commit| (commit.id.clone(), commit.clone())));
        Ok(found)
    }

    pub fn commit_of(&self, name: &str) -> GitResult<Option<CommitId>> {
        Ok(self.look_up(name)?.map(|commit| commit.id.clone()))
    }

    pub(super) fn read(&self, commit: &CommitId) -> GitResult<Rc<Commit>> {
        self.look_up(commit)?.ok_or_else(|| GitError::CommitGone(commit.clone()))
    }

    /// What differs between two commits or trees, which are given by their ids.
    pub(super) fn differences(&self, from: &str, to: &str) -> GitResult<Rc<[Difference]>> {
        let tree = |id: &str| {
            let commits = self.known.commits.borrow();
            commits.get(&CommitId(id.to_owned())).map_or_else(|| id.to_owned(), |commit| commit.tree.0.clone())
        };
        let key = [tree(from), tree(to)];
        if let Some(known) = self.known.differences.borrow().get(&key) {
            return Ok(known.clone());
        }
        let found: Rc<[Difference]> =
            if key[0] == key[1] { Rc::new([]) } else { self.git().differences(from, to)?.into() };
        self.known.differences.borrow_mut().insert(key, found.clone());
        Ok(found)
    }

    /// The task's branch and its last commit, if it has one.
    pub fn branch_of(&self, tree: &Worktree) -> GitResult<Option<Branch>> {
        for name in tree.branch_names() {
            if let Some(tip) = self.commit_of(&branch_ref(&name))? {
                return Ok(Some(Branch { name, tip }));
            }
        }
        Ok(None)
    }

    /// The ref of the task's target, with the commit that counts: the remote's for work that goes by pull request,
    /// and for work that builds on a merged one that the person has yet to pull.
    pub fn target_of(&self, tree: &Worktree) -> GitResult<(String, CommitId)> {
        let (name, local) = self.local_target_of(tree)?;
        if !tree.uses_remote && tree.above.iter().all(|other| !other.uses_remote || other.landed.is_none()) {
            return Ok((name, local));
        }
        let copy = self.remote_for(&name).ok().zip(name.strip_prefix("refs/heads/"));
        let remote = copy.map(|(remote, branch)| self.commit_of(&remote_ref(&remote, branch))).transpose()?.flatten();
        match remote {
            Some(remote) if tree.uses_remote || self.is_ancestor(&local, &remote)? => Ok((name, remote)),
            _ => Ok((name, local)),
        }
    }

    /// The task's target in this repository, or the current branch if that is gone.
    fn local_target_of(&self, tree: &Worktree) -> GitResult<(String, CommitId)> {
        if let Some(name) = tree.target.as_deref().map(branch_ref)
            && let Some(tip) = self.commit_of(&name)?
        {
            return Ok((name, tip));
        }
        let name = self.git().current_branch().as_deref().map_or(DETACHED.to_owned(), branch_ref);
        let tip = self.commit_of(&name)?;
        Ok((name, tip.ok_or(GitError::NoCommit)?))
    }

    /// The tip of the task's target, and then the other commits that it and its upstream are or have been at. A
    /// commit that a person has since amended or reset away is still no work of the task's.
    pub(super) fn target_history(&self, tree: &Worktree) -> GitResult<Vec<CommitId>> {
        let git = self.git();
        let (name, tip) = self.target_of(tree)?;
        let upstream = git.run(&["for-each-ref", "--format=%(upstream)", &name])?;
        let mut commits = vec![tip];
        for name in [&name].into_iter().chain(Some(&upstream).filter(|name| !name.is_empty())) {
            let Some(tip) = self.commit_of(name)? else { continue };
            let earlier = git.run(&["rev-list", "--walk-reflogs", REFLOG_DEPTH, name, "--"])?;
            commits.extend([tip].into_iter().chain(earlier.lines().map(|line| CommitId(line.to_owned()))));
        }
        if let Some(rest) = upstream.strip_prefix("refs/") {
            commits.extend(self.commit_of(&(namespace(tree.name.as_ref()) + rest))?);
        }
        Ok(commits)
    }

    /// A path from the top of the checkout, as it is from the project root.
    pub fn path_from_root(&self, path: String) -> String {
        match path.strip_prefix(&self.prefix) {
            Some(inside) => inside.to_owned(),
            None => "../".repeat(self.prefix.matches('/').count()) + &path,
        }
    }
}
