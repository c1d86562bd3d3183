//! Fetching from a remote and pushing to it.

use super::repository::{branch_ref, remote_ref};
use super::{Git, GitError, GitResult, Repository};
use crate::base::{sys, text};
use crate::change::CommitId;
use std::time::Duration;

const FETCHING: Duration = Duration::from_secs(300);
/// A `pre-push` hook may run a project's tests.
const PUSHING: Duration = Duration::from_secs(1800);

pub struct Remote<'a> {
    repository: &'a Repository,
    pub name: String,
}

impl Repository {
    /// The remote that the branch with this ref is pushed to.
    pub(super) fn remote_for(&self, target: &str) -> GitResult<String> {
        let git = self.git();
        let of_target = git.run(&["for-each-ref", "--format=%(push:remotename)", target]).ok();
        let chosen = of_target
            .into_iter()
            .chain(git.run(&["config", "remote.pushDefault"]))
            .find(|name| !name.is_empty() && name != ".");
        let remotes = git.run(&["remote"])?;
        let remotes: Vec<&str> = remotes.lines().collect();
        match (chosen, &remotes[..]) {
            (Some(name), _) => Ok(name),
            (None, []) => Err(GitError::NoRemote),
            (None, [only]) => Ok((*only).to_owned()),
            (None, several) if several.contains(&"origin") => Ok("origin".to_owned()),
            (None, _) => Err(GitError::SeveralRemotes),
        }
    }

    pub fn remote_of(&self, branch: &str) -> GitResult<Remote<'_>> {
        Ok(Remote { repository: self, name: self.remote_for(&branch_ref(branch))? })
    }
}

impl Remote<'_> {
    /// The error is what git complained of.
    fn talk(&self, git: Git, args: &[&str], limit: Duration) -> Result<String, String> {
        let output = sys::output_within(&mut git.command(args), &[], limit).map_err(|error| error.to_string())?;
        let said = |bytes: &[u8]| self.repository.mask().text(String::from_utf8_lossy(bytes).trim());
        match output.status.success() {
            true => Ok(said(&output.stdout)),
            false => {
                Err(text::tail(format!("{}\n{}", said(&output.stdout), said(&output.stderr)).trim(), 2000).to_owned())
            }
        }
    }

    /// Its address, unless it is a folder on this machine.
    pub fn url(&self) -> Option<String> {
        let url = self.repository.git().run(&["config", &format!("remote.{}.url", self.name)]).ok()?;
        url.contains(':').then_some(url)
    }

    pub fn is_the_only_one(&self) -> bool {
        self.repository.git().run(&["remote"]).is_ok_and(|names| names == self.name)
    }

    /// Brings this repository's copy of `branch` up to date. `None` if the remote has no such branch.
    pub fn fetch(&self, branch: &str) -> GitResult<Option<CommitId>> {
        let unreachable = |complaint| GitError::Unreachable { remote: self.name.clone(), complaint };
        let (git, name, copy) = (self.repository.git(), branch_ref(branch), remote_ref(&self.name, branch));
        let listed = self.talk(git, &["ls-remote", "--", &self.name, &name], FETCHING).map_err(unreachable)?;
        let Some(tip) = listed.lines().find_map(|line| line.strip_suffix(&name)?.strip_suffix('\t')) else {
            return Ok(None);
        };
        if git.commit_of(&copy).as_deref() != Some(tip) {
            let options = ["fetch", "--quiet", "--no-tags", "--no-write-fetch-head", "--no-recurse-submodules", "--"];
            let refspec = format!("+{name}:{copy}");
            self.talk(git, &[&options[..], &[&self.name, &refspec]].concat(), FETCHING).map_err(unreachable)?;
        }
        Ok(git.commit_of(&copy).map(CommitId))
    }

    pub fn fetch_existing(&self, branch: &str) -> GitResult<CommitId> {
        self.fetch(branch)?
            .ok_or_else(|| GitError::NoRemoteBranch { remote: self.name.clone(), branch: branch.to_owned() })
    }

    /// It fails unless the branch is still at `replaced`.
    pub(super) fn push(&self, branch: &str, commit: &CommitId, replaced: Option<&CommitId>) -> GitResult<()> {
        let name = branch_ref(branch);
        let lease = format!("--force-with-lease={name}:{}", replaced.map_or("", |commit| commit));
        let args = ["push", "--quiet", "--no-follow-tags", &lease, "--", &self.name, &format!("{}:{name}", commit.0)];
        self.talk(Git::as_user(&self.repository.top), &args, PUSHING).map_err(|complaint| GitError::NotPushed {
            branch: branch.to_owned(),
            remote: self.name.clone(),
            complaint,
        })?;
        // A clone of one branch would not follow by itself.
        self.repository.git().run(&["update-ref", &remote_ref(&self.name, branch), commit]).map(drop)
    }

    /// Makes `branch` the upstream of `local`.
    pub fn track(&self, local: &str, branch: &str) -> GitResult<()> {
        let git = self.repository.git();
        git.run(&["config", &format!("branch.{local}.remote"), &self.name])?;
        git.run(&["config", &format!("branch.{local}.merge"), &branch_ref(branch)]).map(drop)
    }
}
