//! Moving the target branch to a merge that has been checked. This is the only code that changes the user's checkout.

use super::command::literal;
use super::contents::joined;
use super::repository::{branch_ref, target_ref};
use super::{Git, GitError, GitResult, Repository};
use crate::board::merging::{DETACHED, MergeProblem};
use crate::change::{CommitId, History};
use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

/// With more paths than this, looking at the whole checkout is as quick, and a command line may not hold them.
const MOST_NAMED: usize = 200;

pub enum Landing {
    Landed,
    /// The target is no longer where the merge was built on it.
    TargetMoved,
}

impl Repository {
    /// The checkout that has `target` as its current branch, if one has.
    fn checkout_on(&self, target: &str) -> GitResult<Option<PathBuf>> {
        if target == DETACHED || self.git().current_branch().as_deref() == Some(target) {
            return Ok(Some(self.top.clone()));
        }
        let wanted = format!("branch {}", branch_ref(target));
        let mut folder = None;
        for field in self.git().paths(&["worktree", "list", "--porcelain", "-z"])? {
            if let Some(path) = field.strip_prefix("worktree ") {
                folder = Some(PathBuf::from(path));
            } else if field == wanted {
                return Ok(folder);
            }
        }
        Ok(None)
    }

    /// Refuses a merge while the user is in the midst of something that it would upset.
    pub fn check_at_rest(&self, target: &str) -> GitResult<()> {
        if self.git_dir.join("BISECT_LOG").exists() {
            return Err(GitError::Bisecting);
        }
        let states = ["rebase-merge", "rebase-apply"].into_iter();
        let mut rebased =
            states.filter_map(|state| fs::read_to_string(self.git_dir.join(state).join("head-name")).ok());
        match rebased.any(|name| target == DETACHED || name.trim_end() == branch_ref(target)) {
            true => Err(GitError::RebasingTarget),
            false => Ok(()),
        }
    }

    /// Refuses a merge that would overwrite a changed, untracked or ignored file. git alone spares no ignored one.
    /// Returns the checkout that the merge would change, if there is one.
    pub fn check_room(
        &self,
        target: &str,
        onto: &CommitId,
        commit: &CommitId,
    ) -> Result<Option<PathBuf>, MergeProblem> {
        let Some(checkout) = self.checkout_on(target)? else { return Ok(None) };
        let git = Git::unattended(&checkout);
        let incoming = self.differences(&self.tree(onto)?, &self.tree(commit)?)?;
        let mut args = vec![
            "status",
            "--porcelain",
            "-z",
            "--no-renames",
            "--untracked-files=no",
            "--ignore-submodules=all",
            "--",
        ];
        let paths: Vec<String> = incoming.iter().map(|file| literal(&file.path)).collect();
        args.extend(paths.iter().map(String::as_str).filter(|_| paths.len() <= MOST_NAMED));
        let status = git.paths(&args)?;
        let changed: BTreeSet<&str> = status.iter().filter_map(|entry| entry.get(3..)).collect();
        let tracked: BTreeSet<&str> =
            incoming.iter().filter(|file| file.old.is_some()).map(|file| file.path.as_str()).collect();
        let mut in_the_way = BTreeSet::new();
        for file in incoming.iter() {
            let path = file.path.as_str();
            if changed.contains(path) {
                in_the_way.insert(path);
            }
            let Some(new) = &file.new else { continue };
            let on_disk = |path: &str| checkout.join(path).symlink_metadata().ok();
            let is_taken = match on_disk(path) {
                None => false,
                Some(found) if !found.is_dir() => file.old.is_none(),
                Some(_) if new.is_submodule() && file.old.as_ref().is_some_and(|old| old.is_submodule()) => false,
                Some(_) if file.old.as_ref().is_some_and(|old| old.is_submodule()) => {
                    checkout.join(path).join(".git").exists()
                }
                Some(_) => !git.paths(&["ls-files", "-z", "--others", "--", &literal(path)])?.is_empty(),
            };
            in_the_way.extend(is_taken.then_some(path));
            let folders = path.match_indices('/').map(|(end, _)| &path[..end]);
            in_the_way
                .extend(folders.filter(|folder| {
                    !tracked.contains(folder) && on_disk(folder).is_some_and(|found| !found.is_dir())
                }));
        }
        match in_the_way.is_empty() {
            true => Ok(Some(checkout.clone())),
            false => Err(MergeProblem::WouldOverwrite(in_the_way.into_iter().map(str::to_owned).collect())),
        }
    }

    /// Fast-forwards `target` from `onto` to `commit`.
    pub fn land(&self, target: &str, onto: &CommitId, commit: &CommitId) -> Result<Landing, MergeProblem> {
        let position = || self.commit_of(&target_ref(target));
        self.check_at_rest(target)?;
        if position()?.as_ref() != Some(onto) {
            return Ok(Landing::TargetMoved);
        }
        let checkout = self.check_room(target, onto, commit)?;
        let moved = match &checkout {
            Some(checkout) => Git::as_user(checkout).run_to_its_end(&[
                "merge",
                "--quiet",
                "--ff-only",
                "--no-squash",
                "--no-autostash",
                "--no-overwrite-ignore",
                commit,
            ]),
            // Unlike `update-ref`, this refuses a branch that is being rebased.
            None => self.git().run_to_its_end(&[
                "fetch",
                "--quiet",
                "--no-write-fetch-head",
                "--no-recurse-submodules",
                ".",
                &format!("{}:{}", commit.0, branch_ref(target)),
            ]),
        };
        // Ctrl-C may have ended the git that reads refs.
        self.rest();
        let now = position()?;
        if now.as_ref().map_or(Ok(false), |now| self.is_ancestor(commit, now))? {
            return Ok(Landing::Landed);
        }
        if let Some(checkout) = checkout {
            self.take_back(&checkout, onto, commit)?;
        }
        match now.as_ref() == Some(onto) {
            true => Err(moved.err().unwrap_or_else(|| GitError::DidNotMove(target.to_owned())).into()),
            false => Ok(Landing::TargetMoved),
        }
    }

    /// A checkout that fails, or whose branch moves under it, leaves some files written or cut short. Only those are
    /// put back, and all are removed first, so that there is room on a full disk.
    fn take_back(&self, checkout: &Path, onto: &CommitId, commit: &CommitId) -> GitResult<()> {
        let git = Git::unattended(checkout);
        let incoming = self.differences(&self.tree(onto)?, &self.tree(commit)?)?;
        let mut touched = Vec::new();
        for file in incoming.iter() {
            let place = checkout.join(&file.path);
            let found = match fs::read_link(&place) {
                Ok(link) => Some(link.into_os_string().into_encoded_bytes()),
                Err(_) => fs::read(&place).ok(),
            };
            let content =
                |commit: &CommitId| git.bytes(&["cat-file", "--filters", &format!("{}:{}", commit.0, file.path)]).ok();
            match found {
                Some(found) if content(onto).as_ref() == Some(&found) => {}
                Some(found) if content(commit).is_some_and(|new| new.starts_with(&found)) => {
                    fs::remove_file(&place)?;
                    place.ancestors().skip(1).take_while(|folder| fs::remove_dir(folder).is_ok()).for_each(drop);
                }
                Some(_) => continue,
                None => {}
            }
            touched.push(file.path.as_str());
        }
        if touched.is_empty() {
            return Ok(());
        }
        let pathspecs = joined(touched.iter().map(|path| literal(path)));
        let unstaged =
            git.run_with_input(&["reset", "--quiet", "--pathspec-from-file=-", "--pathspec-file-nul"], &pathspecs);
        let mut missing = git.paths(&["ls-files", "-z", "--deleted"])?;
        missing.retain(|path| touched.contains(&path.as_str()));
        git.run_with_input(&["checkout-index", "-z", "--stdin"], &joined(missing))?;
        // On a full disk the index cannot be written, and so the merge did not write it either.
        let staged = git.paths(&["diff-index", "--cached", "--name-only", "-z", "HEAD"])?;
        if staged.iter().any(|path| touched.contains(&path.as_str())) { unstaged.map(drop) } else { Ok(()) }
    }
}
