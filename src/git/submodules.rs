//! A worktree's submodules. Each is a clone of the user's own, which needs no network and has their unpushed commits.

use super::error::SubmoduleFault;
use super::folder::Folder;
use super::nested::{disarm, is_behind_link, is_usable};
use super::{Git, GitError, GitResult};
use crate::base::paths::linked_git_dir;
use std::fs;
use std::path::Path;

/// The path and the commit of each submodule that the index of `folder` has.
fn listed(folder: &Path) -> GitResult<Vec<(String, String)>> {
    listed_by(Git::unattended(folder), folder)
}

fn listed_by(git: Git, folder: &Path) -> GitResult<Vec<(String, String)>> {
    if !folder.join(".gitmodules").exists() {
        return Ok(Vec::new());
    }
    let read = |entry: &String| {
        let (details, path) = entry.strip_prefix("160000 ")?.split_once('\t')?;
        Some((path.to_owned(), details.split(' ').next()?.to_owned()))
    };
    Ok(git.paths(&["ls-files", "--stage", "-z"])?.iter().filter_map(read).collect())
}

fn is_checked_out(submodule: &Path) -> bool {
    submodule.join(".git").exists()
}

/// Moves the git directories that were made in `private`, which is about to go, into their submodules.
pub fn take_in(worktree: &Folder, private: &Path) -> GitResult<()> {
    take_in_below(worktree.git(), &worktree.path, private)
}

fn take_in_below(git: Git, folder: &Path, private: &Path) -> GitResult<()> {
    for clone in listed_by(git, folder)?.into_iter().map(|(path, _)| folder.join(path)) {
        let own = clone.join(".git");
        let linked =
            Some(&clone).filter(|_| own.is_file()).and_then(|clone| linked_git_dir(clone)?.canonicalize().ok());
        let git_dir = linked.filter(|path| path.starts_with(private.join("modules"))).unwrap_or(own.clone());
        if git_dir.is_dir() && !is_behind_link(&own) {
            disarm(&git_dir)?;
            take_in_below(Git::unattended(&clone).with_git_dir(&git_dir), &clone, private)?;
            if git_dir != own {
                fs::remove_file(&own).and_then(|()| fs::rename(git_dir, own))?;
            }
        }
    }
    Ok(())
}

/// Brings each submodule that `original` has checked out to its commit in `worktree`.
pub fn check_out(original: &Path, worktree: &Folder) -> GitResult<()> {
    bring(worktree, original, &worktree.path, true)
}

/// The same, for those that it has not checked out at all. The others may be where a worker put them.
pub fn check_out_missing(original: &Path, worktree: &Folder) -> GitResult<()> {
    bring(worktree, original, &worktree.path, false)
}

fn bring(worktree: &Folder, original: &Path, folder: &Path, moves_existing: bool) -> GitResult<()> {
    for (path, commit) in listed(folder)? {
        let source = original.join(&path);
        let clone = folder.join(&path);
        let is_new = !is_checked_out(&clone);
        let is_due = is_new || moves_existing && is_usable(worktree, &clone)?;
        if !is_due || !is_checked_out(&source) || is_behind_link(&clone) {
            continue;
        }
        let inside = Git::unattended(&clone);
        if is_new {
            Git::unattended(folder).run(&[
                "-c",
                "protocol.file.allow=always",
                "clone",
                "--quiet",
                "--no-checkout",
                "--",
                &source.to_string_lossy(),
                &path,
            ])?;
            if let Ok(url) = Git::unattended(&source).run(&["remote", "get-url", "origin"]) {
                inside.run(&["config", "remote.origin.url", &url])?;
            }
        }
        if inside.commit_of(&commit).is_none() {
            fetch(&clone, &source, &commit)
                .or_else(|_| inside.run(&["fetch", "--quiet", "origin", &commit]).map(drop))
                .map_err(|fault| {
                    GitError::Submodule(path.clone(), SubmoduleFault::LacksCommit(commit.clone(), fault.into()))
                })?;
        }
        if is_new || inside.commit_of("HEAD").as_ref() != Some(&commit) {
            inside.run(&["checkout", "--quiet", "--detach", &commit])?;
        }
        bring(worktree, &source, &clone, true)?;
    }
    Ok(())
}

fn fetch(into: &Path, from: &Path, commit: &str) -> GitResult<()> {
    let kept = format!("{commit}:refs/dagboard/kept/{commit}");
    let args = [
        "-c",
        "protocol.file.allow=always",
        "-c",
        "protocol.version=2",
        "fetch",
        "--quiet",
        "--no-tags",
        "--no-write-fetch-head",
        "--no-recurse-submodules",
        &from.to_string_lossy(),
        &kept,
    ];
    Git::unattended(into).run(&args).map(drop)
}

/// Gives the user's submodules the commits that were made in those of `worktree`, on refs of the board's own.
/// The error names a submodule whose work cannot be kept so.
pub fn keep_commits(original: &Path, worktree: &Folder) -> GitResult<()> {
    keep_commits_below(worktree, original, &worktree.path)
}

fn keep_commits_below(worktree: &Folder, original: &Path, folder: &Path) -> GitResult<()> {
    for (path, _) in listed(folder)? {
        let source = original.join(&path);
        let clone = folder.join(&path);
        if !is_usable(worktree, &clone)? {
            if fs::read_dir(&clone).is_ok_and(|mut files| files.next().is_some()) {
                return Err(GitError::Submodule(path, SubmoduleFault::HasStrayFiles));
            }
            continue;
        }
        let inside = Git::unattended(&clone);
        // Its own submodules are looked at in their turn, once they are harmless.
        if !inside.run(&["status", "--porcelain", "--untracked-files=normal", "--ignore-submodules=dirty"])?.is_empty()
        {
            return Err(GitError::Submodule(path, SubmoduleFault::Uncommitted));
        }
        let head = inside.run(&["rev-parse", "HEAD"])?;
        if !is_checked_out(&source) {
            if !inside.run(&["rev-list", "--max-count=1", "HEAD", "--not", "--remotes", "--tags"])?.is_empty() {
                return Err(GitError::Submodule(path, SubmoduleFault::Unpushed));
            }
        } else if Git::unattended(&source).commit_of(&head).is_none() {
            fetch(&source, &clone, &head)?;
        }
        keep_commits_below(worktree, &source, &clone)?;
    }
    Ok(())
}

/// Whether `.gitmodules` in `folder` says where the submodule at `path` comes from.
pub fn is_declared(folder: &Path, path: &str) -> bool {
    let declared = Git::unattended(folder).paths(&[
        "config",
        "--file",
        ".gitmodules",
        "-z",
        "--get-regexp",
        r"^submodule\..*\.path$",
    ]);
    declared.unwrap_or_default().iter().any(|entry| entry.split_once('\n').is_some_and(|(_, value)| value == path))
}

/// Removes from each submodule of `worktree` whatever it does not track.
pub fn clean(worktree: &Folder) -> GitResult<()> {
    let mut pending = vec![worktree.path.clone()];
    while let Some(folder) = pending.pop() {
        for clone in listed(&folder)?.into_iter().map(|(path, _)| folder.join(path)) {
            if is_usable(worktree, &clone)? {
                Git::unattended(&clone).run(&["reset", "--hard", "--quiet"])?;
                Git::unattended(&clone).run(&["clean", "-dx", "--force", "--force", "--quiet"])?;
                pending.push(clone);
            }
        }
    }
    Ok(())
}
