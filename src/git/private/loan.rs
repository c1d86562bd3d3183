//! What the board keeps of a private git directory, where the process cannot change it.

use crate::base::sys;
use serde::{Deserialize, Serialize};
use std::collections::{BTreeMap, BTreeSet};
use std::io;
use std::path::{Path, PathBuf};

/// What git keeps of a merge, a rebase or the like that is under way.
pub(super) const STATE: [&str; 9] = [
    "MERGE_HEAD",
    "MERGE_MSG",
    "MERGE_MODE",
    "AUTO_MERGE",
    "CHERRY_PICK_HEAD",
    "REVERT_HEAD",
    "rebase-merge",
    "rebase-apply",
    "sequencer",
];

pub(super) type Refs = BTreeMap<String, String>;

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub(super) struct Head {
    /// `None` if it is detached.
    pub branch: Option<String>,
    pub commit: String,
}

/// How things stood when the real git directory and the private one last agreed.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub(super) struct Loan {
    /// The task's branch, which is the only ref of the repository that can be changed from inside.
    pub branch: Option<String>,
    pub tip: Option<String>,
    pub head: Head,
    pub index_checksum: Option<u32>,
    /// The branches, tags and stashes that were made inside.
    pub own_refs: Refs,
}

impl Loan {
    pub fn commits(&self) -> BTreeSet<&String> {
        self.own_refs.values().chain(&self.tip).chain([&self.head.commit]).collect()
    }
}

/// The folder beside a worktree that holds its private git directory, and what the process must not change.
pub struct Holder(PathBuf);

impl Holder {
    pub fn of(worktree: &Path) -> Holder {
        let mut name = worktree.as_os_str().to_owned();
        name.push(".sandbox");
        Holder(name.into())
    }

    pub fn git_dir(&self) -> PathBuf {
        self.0.join("git")
    }

    /// The real git directory of the worktree, while it has a private one.
    pub fn lender(&self) -> Option<PathBuf> {
        self.0.join("lender").read_link().ok()
    }

    /// The mark of the loan goes first, so that half a directory is never read as the worker's.
    pub fn remove(&self) -> io::Result<()> {
        sys::remove_all(&self.0.join("lender"))?;
        sys::remove_all(&self.0)
    }

    /// From here on it counts as lent, even after a kill.
    pub(super) fn mark_as_lent(&self, lender: &Path) -> io::Result<()> {
        std::os::unix::fs::symlink(lender, self.0.join("lender"))
    }

    pub(super) fn loan_file(&self) -> PathBuf {
        self.0.join("loan.json")
    }

    /// The refs as they were lent.
    pub(super) fn lent_refs(&self) -> PathBuf {
        self.0.join("refs")
    }
}

/// Where the repository keeps the refs that were made inside a worktree, which `admin` ends in the name of, in place of `refs/`.
pub fn namespace(admin: &Path) -> String {
    format!("refs/dagboard/own/{}/", admin.file_name().unwrap_or_default().to_string_lossy())
}
