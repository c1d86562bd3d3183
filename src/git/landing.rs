//! Moving the target branch to a merge that has been checked. This is the only code that changes the user's checkout.

use super::command::literal;
use super::repository::{branch_ref, target_ref};
use super::{Git, GitResult, Repository};
use crate::board::merge::MergeProblem;
use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

pub enum Landing {
    Landed,
    /// The target is no longer where the merge was built on it.
    TargetMoved,
}

impl Repository {
    /// The checkout that has `target` as its current branch, if one has.
    fn checkout_on(&self, target: &str) -> GitResult<Option<PathBuf>> {
        if target == "HEAD" {
            return Ok(Some(self.top.clone()));
        }
        let wanted = format!("branch {}", branch_ref(target));
        let mut folder = None;
        for field in self.git().paths(&["worktree", "list", "--porcelain", "-z"])? {
            if let Some(path) = field.strip_prefix("worktree ") {
                folder = Some(PathBuf::from(path));
            } else if field == wanted {
                return Ok(if self.git().current_branch().as_deref() == Some(target) {
                    Some(self.top.clone())
                } else {
                    folder
                });
            }
        }
        Ok(None)
    }

    /// Refuses a merge that would overwrite a changed, untracked or ignored file. git alone spares no ignored one.
    pub fn check_room(&self, target: &str, onto: &str, commit: &str) -> std::result::Result<(), MergeProblem> {
        let rebased = ["rebase-merge", "rebase-apply"].into_iter().find_map(|state| {
            let file = self.git().run(&["rev-parse", "--git-path", &format!("{state}/head-name")]).ok()?;
            fs::read_to_string(self.top.join(file)).ok()
        });
        if rebased.is_some_and(|name| target == "HEAD" || name.trim_end() == branch_ref(target)) {
            return Err("a rebase is unfinished in your checkout: continue or abort it".to_owned().into());
        }
        let Some(checkout) = self.checkout_on(target)? else { return Ok(()) };
        let git = Git::unattended(&checkout);
        let status = git.paths(&[
            "status",
            "--porcelain",
            "-z",
            "--no-renames",
            "--untracked-files=no",
            "--ignore-submodules=all",
        ])?;
        let changed: BTreeSet<&str> = status.iter().filter_map(|entry| entry.get(3..)).collect();
        let incoming = git.differences(onto, commit)?;
        let tracked: BTreeSet<&str> =
            incoming.iter().filter(|file| file.old.is_some()).map(|file| file.path.as_str()).collect();
        let mut in_the_way = BTreeSet::new();
        for file in &incoming {
            let path = file.path.as_str();
            if changed.contains(path) {
                in_the_way.insert(path);
            }
            let Some(new) = &file.new else { continue };
            let on_disk = |path: &str| checkout.join(path).symlink_metadata().ok();
            let is_taken = match on_disk(path) {
                None => false,
                Some(found) if !found.is_dir() => file.old.is_none(),
                Some(_) if new.is_submodule && file.old.as_ref().is_some_and(|old| old.is_submodule) => false,
                Some(_) if file.old.as_ref().is_some_and(|old| old.is_submodule) => {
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
            true => Ok(()),
            false => Err(MergeProblem::WouldOverwrite(in_the_way.into_iter().map(str::to_owned).collect())),
        }
    }

    /// Fast-forwards `target` from `onto` to `commit`.
    pub fn land(&self, target: &str, onto: &str, commit: &str) -> std::result::Result<Landing, MergeProblem> {
        let position = || self.git().commit_of(&target_ref(target));
        if position().as_deref() != Some(onto) {
            return Ok(Landing::TargetMoved);
        }
        self.check_room(target, onto, commit)?;
        let checkout = self.checkout_on(target)?;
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
                &format!("{commit}:{}", branch_ref(target)),
            ]),
        };
        match (position(), moved) {
            (Some(now), _) if self.git().is_ancestor(commit, &now) => Ok(Landing::Landed),
            (now, _) if now.as_deref() != Some(onto) => Ok(Landing::TargetMoved),
            (_, moved) => {
                if let Some(checkout) = checkout {
                    take_back(&checkout, onto, commit)?;
                }
                Err(moved.err().unwrap_or_else(|| format!("{target} did not move")).into())
            }
        }
    }
}

/// A checkout that fails midway, as when a filter does, leaves some files written. Only those are put back.
fn take_back(checkout: &Path, onto: &str, commit: &str) -> GitResult<()> {
    let git = Git::unattended(checkout);
    for file in git.differences(onto, commit)? {
        let place = checkout.join(&file.path);
        let found = match fs::read_link(&place) {
            Ok(link) => git.run_with_input(&["hash-object", "--stdin"], link.as_os_str().as_encoded_bytes()).ok(),
            Err(_) => git.run(&["hash-object", "--", &file.path]).ok(),
        };
        let is_written = found.is_some() && found == file.new.map(|new| new.object);
        match file.old {
            Some(_) if is_written || place.symlink_metadata().is_err() => {
                drop(git.run(&["restore", "--source", onto, "--staged", "--worktree", "--", &literal(&file.path)])?)
            }
            None if is_written => {
                fs::remove_file(&place).map_err(|error| error.to_string())?;
                git.run(&["update-index", "--force-remove", "--", &file.path])?;
            }
            _ => {}
        }
    }
    Ok(())
}
