//! Pushing a task's branch, for a pull request.

use super::repository::{Branch, branch_ref};
use super::{Git, GitResult, Repository};
use crate::board::worktree::Worktree;
use std::process::Stdio;

impl Repository {
    /// Returns the remote's name. It talks to the terminal, as a push may ask for a key.
    pub fn push(&self, tree: &Worktree, branch: &Branch) -> GitResult<String> {
        let git = self.git();
        let remote = self.remote_for(tree)?;
        let target = git.commit_of(&self.target_of(tree)).ok_or("there is no commit yet")?;
        let tip =
            self.signed_if_need_be(&branch.tip, &target, &self.with_landed_history(&target, &tree.landed_above)?)?;
        let name = branch_ref(&branch.name);
        // A worker may have amended what an earlier push sent.
        let mut push =
            Git::as_user(&self.top).command(&["push", "--force-with-lease", "--", &remote, &format!("{tip}:{name}")]);
        match push.stdin(Stdio::inherit()).status() {
            Ok(status) if status.success() => {}
            Ok(_) => return Err(format!("git could not push {} to {remote}", branch.name)),
            Err(error) => return Err(format!("git cannot be run: {error}")),
        }
        git.run(&["config", &format!("branch.{}.remote", branch.name), &remote])?;
        git.run(&["config", &format!("branch.{}.merge", branch.name), &name])?;
        Ok(remote)
    }

    fn remote_for(&self, tree: &Worktree) -> GitResult<String> {
        let git = self.git();
        let of_target = git.run(&["for-each-ref", "--format=%(push:remotename)", &self.target_of(tree)]).ok();
        let chosen = of_target
            .into_iter()
            .chain(git.run(&["config", "remote.pushDefault"]))
            .find(|name| !name.is_empty() && name != ".");
        let remotes = git.run(&["remote"])?;
        let remotes: Vec<&str> = remotes.lines().collect();
        match (chosen, &remotes[..]) {
            (Some(name), _) => Ok(name),
            (None, []) => Err("the repository has no remote: add one with `git remote add origin URL`".to_owned()),
            (None, [only]) => Ok((*only).to_owned()),
            (None, several) if several.contains(&"origin") => Ok("origin".to_owned()),
            (None, _) => {
                Err("the repository has several remotes: choose one with `git config remote.pushDefault NAME`"
                    .to_owned())
            }
        }
    }
}
