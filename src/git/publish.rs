//! Pushing a task's branch, for a pull request.

use super::commits::{Built, Draft};
use super::repository::{Branch, branch_ref};
use super::{Git, GitError, GitResult, Repository};
use crate::board::merging::{SaveCause, Worktree};
use crate::change::{CommitId, History, Work};
use std::process::Stdio;

impl Repository {
    /// Makes `built` the task's branch, as the program that opens a pull request reads its title from there.
    pub fn adopt(&self, tree: &Worktree, draft: &Draft, built: &Built) -> GitResult<Branch> {
        let _turn = self.take_turn();
        let mut record =
            self.collect_by_hand(tree, &draft.sources)?.ok_or_else(|| GitError::WorkGone(tree.label.clone()))?;
        let old = record.work.clone();
        if draft.work_of(tree.uuid) != Some(&old) {
            return Err(GitError::EditedMeanwhile(tree.label.clone()));
        }
        let parts = draft.parts();
        let others = parts.iter().position(|steps| steps[0].layer.task == tree.uuid).unwrap_or(parts.len());
        let base = others.checked_sub(1).map_or(draft.onto(), |last| &built.commits[last]);
        let mut work = Work { root: draft.onto().clone(), ..Work::on(base, &tree.source(None)) };
        work.open.change.tip = built.tip.clone();
        work.below = parts[..others].iter().copied().flatten().map(|step| step.layer.clone()).collect();
        work.closed = draft.plan.stack.present.iter().filter(|(layer, _)| layer.task == tree.uuid).cloned().collect();
        for layer in parts[others..].iter().copied().flatten().map(|step| &step.layer) {
            work.open.replaces.extend_from_slice(if layer.task == tree.uuid {
                &layer.replaces
            } else {
                std::slice::from_ref(layer)
            });
        }
        for layer in &work.open.replaces {
            let onto = work.open.unmended.as_ref().unwrap_or(base);
            work.open.unmended = Some(self.applied(onto, &layer.change, &layer.label)?.0);
        }
        record.work = work;
        self.save(tree, &mut record, old.tip(), SaveCause::Rebased)?;
        if let Some(folder) = self.filled_folder(tree) {
            self.restore(tree, &mut record, &folder, Some(old.tip()), SaveCause::Rebased)?;
        }
        self.store(tree, &record)
    }

    /// The commit that the task's branch has on `remote`. A push may replace it only if all of it was the task's work.
    pub fn pushed_earlier(&self, tree: &Worktree, remote: &str) -> GitResult<Option<CommitId>> {
        let (Some(record), Some(branch)) = (self.load(tree, &[])?, self.branch_of(tree)?) else { return Ok(None) };
        let name = format!("{remote}/{}", branch.name);
        let Some(pushed) = self.commit_of(&format!("refs/remotes/{name}"))? else { return Ok(None) };
        let saved = record.saved.iter().rev().map(|saved| saved.reference.as_str());
        for own in [&*branch.tip, record.work.tip()].into_iter().chain(saved) {
            if self.commit_of(own)?.map_or(Ok(false), |own| self.is_ancestor(&pushed, &own))? {
                return Ok(Some(pushed));
            }
        }
        Err(GitError::OthersCommits(name))
    }

    /// It talks to the terminal, as a push may ask for a key.
    pub fn push(&self, remote: &str, branch: &Branch, replaced: Option<CommitId>) -> GitResult<()> {
        let git = self.git();
        let tip = &branch.tip.0;
        let name = branch_ref(&branch.name);
        let lease = format!("--force-with-lease={name}:{}", replaced.as_deref().unwrap_or(""));
        let mut push = Git::as_user(&self.top).command(&["push", &lease, "--", remote, &format!("{tip}:{name}")]);
        match push.stdin(Stdio::inherit()).status() {
            Ok(status) if status.success() => {}
            Ok(_) => return Err(GitError::NotPushed { branch: branch.name.clone(), remote: remote.to_owned() }),
            Err(error) => return Err(GitError::CannotRun(error)),
        }
        git.run(&["config", &format!("branch.{}.remote", branch.name), remote])?;
        git.run(&["config", &format!("branch.{}.merge", branch.name), &name])?;
        Ok(())
    }

    pub fn remote_for(&self, tree: &Worktree) -> GitResult<String> {
        let git = self.git();
        let of_target = git.run(&["for-each-ref", "--format=%(push:remotename)", &self.target_of(tree)?.0]).ok();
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
}
