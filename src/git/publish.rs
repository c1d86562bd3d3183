//! Pushing a task's branch, for a pull request.

use super::commits::{Built, Draft};
use super::repository::{Branch, branch_ref};
use super::{Git, GitResult, Repository};
use crate::board::merge::SaveCause;
use crate::board::worktree::Worktree;
use crate::change::{History, Work};
use std::process::Stdio;

impl Repository {
    /// Makes `built` the task's branch, as the program that opens a pull request reads its title from there.
    pub fn adopt(&self, tree: &Worktree, draft: &Draft, built: &Built) -> GitResult<Branch> {
        let _turn = self.take_turn();
        let mut record = self.collect_by_hand(tree, &draft.sources)?.ok_or("it has no branch")?;
        let old = record.work.clone();
        if draft.work_of(tree.uuid) != Some(&old) {
            return Err(format!("{} was edited meanwhile; run this again", tree.label));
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

    /// It talks to the terminal, as a push may ask for a key.
    pub fn push(&self, remote: &str, branch: &Branch) -> GitResult<()> {
        let git = self.git();
        let tip = &branch.tip.0;
        let name = branch_ref(&branch.name);
        // An earlier push sent another commit for the same change.
        let mut push =
            Git::as_user(&self.top).command(&["push", "--force-with-lease", "--", remote, &format!("{tip}:{name}")]);
        match push.stdin(Stdio::inherit()).status() {
            Ok(status) if status.success() => {}
            Ok(_) => return Err(format!("git could not push {} to {remote}", branch.name)),
            Err(error) => return Err(format!("git cannot be run: {error}")),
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
