//! What can go wrong with git, a repository or a worktree.

use crate::base::error::Error;
use crate::base::text::listed;
use crate::board::merging::MergeProblem;
use crate::change::CommitId;
use crate::change::land::Excess;
use crate::engine::attempts::keepers::Exit;
use std::io;
use std::path::PathBuf;

pub type GitResult<T> = Result<T, GitError>;

const NEEDS_REPOSITORY: &str = "`workspace: worktree` needs a git repository with a commit";

#[derive(Debug, thiserror::Error)]
pub enum GitError {
    #[error("git cannot be run: {0}")]
    CannotRun(io::Error),
    #[error("git {command} failed: {complaint}")]
    Failed { command: String, complaint: String },
    #[error("git merge-tree failed (it needs git 2.38 or later): {0}")]
    CannotMerge(String),
    #[error("{NEEDS_REPOSITORY} ({0})")]
    NoRepository(Box<GitError>),
    #[error("{NEEDS_REPOSITORY} (there is no commit yet)")]
    NoCommit,
    #[error("there is no branch {0}")]
    NoBranch(String),
    #[error("the commit {} is gone", .0.0)]
    CommitGone(CommitId),
    #[error("the repository no longer has the work of {0}: retry that task")]
    WorkGone(String),
    #[error("the record at {0} is unreadable: {1}")]
    UnreadableRecord(String, serde_json::Error),
    #[error("{}", .0.sentence())]
    Unreadable(#[from] Error),

    #[error("the worktree cannot be written: {0}")]
    Write(#[from] io::Error),
    #[error("{0} cannot be copied into the worktree: {1}")]
    CannotCopy(String, io::Error),
    #[error("{} cannot be removed: {}", .0.display(), .1)]
    CannotRemove(PathBuf, io::Error),
    #[error("no worktree can be made in {} ({}): set another `dir` under [worktree]", .0.display(), .1)]
    NoPlace(PathBuf, io::Error),
    #[error("its worktree was deleted")]
    FolderGone,
    /// With the words for where that is.
    #[error("in {0}, {1}")]
    Inside(String, Box<GitError>),

    #[error("conflict markers remain in: {}", listed(.0, 20))]
    Markers(Vec<String>),
    #[error(
        "the conflict in {} can hold no markers, and nobody has chosen a side: leave there the version to keep",
        listed(.0, 20)
    )]
    Undecided(Vec<String>),
    #[error("a rebase is unfinished: continue or abort it")]
    Rebasing,
    #[error(
        "it is off its branch, with work that conflicts with that branch in {}: commit the work, switch to {branch}, and merge it there",
        listed(.files, 10)
    )]
    OffItsBranch { files: Vec<String>, branch: String },
    #[error(
        "{} is a git repository of its own, so its files cannot be committed: remove its .git folder, ignore it, or make it a submodule",
        listed(.0, 10)
    )]
    NestedRepositories(Vec<String>),
    #[error("the submodule {0} {1}")]
    Submodule(String, SubmoduleFault),

    #[error("you are bisecting in your checkout: end that with `git bisect reset`")]
    Bisecting,
    #[error("a rebase is unfinished in your checkout: continue or abort it")]
    RebasingTarget,
    #[error("the merge would {0}, which is no part of the work that it is for; merge that by hand")]
    Excess(Excess),
    #[error("its commits could not be signed: {0}")]
    Unsigned(Box<GitError>),
    #[error("{0} did not move")]
    DidNotMove(String),
    #[error("{0} was edited meanwhile; run this again")]
    EditedMeanwhile(String),

    #[error("the repository has no remote: add one with `git remote add origin URL`")]
    NoRemote,
    #[error("the repository has several remotes: choose one with `git config remote.pushDefault NAME`")]
    SeveralRemotes,
    #[error("{remote} cannot be reached: {complaint}")]
    Unreachable { remote: String, complaint: String },
    #[error("{remote} has no branch {branch}: push that first")]
    NoRemoteBranch { remote: String, branch: String },
    #[error("{0} is there already, and is not this task's: set another `branch` under [merge], or delete it")]
    BranchTaken(String),
    #[error("`{0}` cannot be the branch of a pull request: set another `branch` under [merge]")]
    BadBranchName(String),
    #[error("git could not push {branch} to {remote}: {complaint}")]
    NotPushed { branch: String, remote: String, complaint: String },
}

#[derive(Debug, thiserror::Error)]
pub enum SubmoduleFault {
    #[error("lacks the commit {0} ({1})")]
    LacksCommit(String, Box<GitError>),
    #[error("is not checked out, and has files in it: move them elsewhere")]
    HasStrayFiles,
    #[error("has uncommitted changes: commit them there, or undo them")]
    Uncommitted,
    #[error("has commits that exist nowhere else: push them")]
    Unpushed,
}

impl GitError {
    /// The files, if the fault is a conflict that has yet to be resolved.
    pub fn unresolved(&self) -> Option<&[String]> {
        if let GitError::Markers(files) | GitError::Undecided(files) = self { Some(files) } else { None }
    }
}

impl From<GitError> for Error {
    fn from(fault: GitError) -> Error {
        Error::refused(fault)
    }
}

impl From<GitError> for MergeProblem {
    fn from(fault: GitError) -> MergeProblem {
        match fault {
            GitError::Unreachable { .. } => MergeProblem::Unreachable(fault.to_string()),
            _ => MergeProblem::Other(fault.to_string()),
        }
    }
}

impl From<GitError> for Exit {
    fn from(fault: GitError) -> Exit {
        Exit::CannotLaunch(fault.to_string())
    }
}
