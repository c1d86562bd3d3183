//! `gc`: freeing what nothing needs any more.

use super::{Project, output};
use crate::base::error::Result;
use crate::base::paths::AttemptFile;
use crate::base::sys;
use crate::base::units::Millis;
use crate::board::worktree::Worktree;
use crate::board::{Board, TaskIx};
use crate::git::Git;
use indicatif::HumanBytes;
use std::path::{Path, PathBuf};

pub fn run(project: &mut Project, dry_run: bool, older_than: Millis) -> Result<()> {
    project.only_for_people("free files")?;
    let board = project.board()?;
    let paths = &project.paths;
    let now = sys::now();
    let is_old = |ix: &TaskIx| board[*ix].status().is_finished() && now.since(board[*ix].since) >= older_than;
    let mut rows = Vec::new();
    let mut files = Vec::new();
    let mut worktrees = Vec::new();
    let mut total = 0;
    for mission in board.missions().filter(|&ix| board[ix].end.is_some()) {
        let attempts = board
            .members(mission)
            .iter()
            .copied()
            .filter(is_old)
            .flat_map(|ix| (1..=board[ix].attempts.len()).map(move |number| (ix, number)));
        let kinds = [AttemptFile::Brief, AttemptFile::Log, AttemptFile::Stream];
        let found: Vec<PathBuf> = attempts
            .flat_map(|(ix, number)| kinds.map(|kind| paths.attempt_file(board[ix].uuid, number, kind)))
            .filter(|path| path.exists())
            .collect();
        if !found.is_empty() {
            let bytes: u64 = found.iter().map(|path| size(path)).sum();
            rows.push([HumanBytes(bytes).to_string(), format!("logs of {}", board[mission].name), "free".to_owned()]);
            total += bytes;
            files.extend(found);
        }
    }
    for ix in board.tasks().filter(|&ix| board[ix].spec.in_worktree()) {
        let worktree = Worktree::of(&board, ix, paths);
        if worktree.is_checked_out() {
            let kept = if is_old(&ix) {
                reason_to_keep(&board, ix, &worktree, &paths.root)
            } else {
                Some("its task is unfinished or recent")
            };
            let bytes = size(&worktree.folder);
            rows.push([
                HumanBytes(bytes).to_string(),
                format!("worktree of {}", worktree.label),
                kept.map_or("free; its branch stays".to_owned(), |why| format!("keep: {why}")),
            ]);
            if kept.is_none() {
                total += bytes;
                worktrees.push((worktree, bytes));
            }
        }
    }
    if !rows.is_empty() {
        output::table(["SIZE", "WHAT", "ACTION"], rows);
    }
    if !dry_run {
        files.iter().try_for_each(std::fs::remove_file).map_err(|error| paths.unusable(error))?;
        for (worktree, bytes) in worktrees {
            // Without --force, git itself refuses one that has become dirty meanwhile.
            if let Err(fault) =
                Git::unattended(&paths.root).run(&["worktree", "remove", &worktree.folder.to_string_lossy()])
            {
                output::remark("warning", fault);
                total -= bytes;
            }
        }
    }
    output::say(format!("{} {}", if dry_run { "would free" } else { "freed" }, HumanBytes(total)));
    Ok(())
}

fn reason_to_keep(board: &Board, ix: TaskIx, worktree: &Worktree, root: &Path) -> Option<&'static str> {
    let git = Git::unattended(&worktree.folder);
    if !git.run(&["status", "--porcelain", "--untracked-files=normal"]).is_ok_and(|changes| changes.is_empty()) {
        return Some("it has uncommitted changes");
    }
    if git.commit_of("HEAD") != git.commit_of(&worktree.branch) {
        return Some("it is not on its branch");
    }
    let spec = &board[ix].spec;
    let prefix = Git::unattended(root).run(&["rev-parse", "--show-prefix"]).unwrap_or_default();
    let is_ignored = |artifact: &String| {
        let listed = git.run(&["ls-files", "--others", "--", &format!(":(glob){prefix}{}", spec.rooted(artifact))]);
        !listed.is_ok_and(|paths| paths.is_empty())
    };
    let is_merged = || Git::unattended(root).is_ancestor(&worktree.branch, "HEAD");
    (!spec.artifacts.is_empty() && (!is_merged() || spec.artifacts.iter().any(is_ignored)))
        .then_some("it holds declared artifacts")
}

fn size(path: &Path) -> u64 {
    let mut pending = vec![path.to_owned()];
    let mut bytes = 0;
    while let Some(path) = pending.pop() {
        match path.symlink_metadata() {
            Ok(entry) if entry.is_dir() => {
                pending.extend(std::fs::read_dir(path).into_iter().flatten().flatten().map(|entry| entry.path()))
            }
            Ok(entry) => bytes += entry.len(),
            Err(_) => {}
        }
    }
    bytes
}
