//! `gc`: freeing what nothing needs any more.

use super::{Project, output};
use crate::base::error::Result;
use crate::base::paths::{AttemptFile, BoardPaths};
use crate::base::sys;
use crate::base::units::Millis;
use crate::board::merge::MergeState;
use crate::board::worktree::Worktree;
use crate::board::{Board, MissionIx, TaskIx};
use crate::git::cleanup::Keep;
use crate::git::folder::Folder;
use crate::git::{Branch, GitResult, Repository};
use crate::merger::{self, Turn};
use indicatif::HumanBytes;
use std::path::{Path, PathBuf};

enum Garbage {
    Files(Vec<PathBuf>),
    Folder(Folder),
    MergeFolder(Folder),
    Branch(Box<Worktree>, Branch),
}

struct Item {
    what: String,
    bytes: u64,
    /// The error is why it stays.
    garbage: std::result::Result<Garbage, &'static str>,
}

pub fn run(project: &mut Project, dry_run: bool, older_than: Millis, with_branches: bool) -> Result<()> {
    project.only_for_people("free files")?;
    let board = project.whole_board()?;
    let paths = &project.paths;
    let now = sys::now();
    let is_old = |ix: TaskIx| board[ix].status().is_finished() && now.since(board[ix].since) >= older_than;
    let mut items = logs(&board, paths, &is_old);
    let open_repository = || Some(Repository::open(paths).ok()?.telling(output::note));
    let repository = (!board.worktree_tasks().is_empty()).then(open_repository).flatten();
    // No merge may begin in a worktree that is being removed.
    let turn = repository.as_ref().map(|_| Turn::take(paths)).transpose()?.flatten();
    if let Some(repository) = &repository {
        for &ix in board.worktree_tasks() {
            items.extend(of_task(repository, &board, ix, is_old(ix), with_branches));
        }
        let is_idle = turn.is_some() && board.worktree_tasks().iter().all(|&ix| !board[ix].is_done() || is_old(ix));
        items.extend(repository.folder(&merger::worktree_name(&board)).map(|folder| Item {
            what: "worktree for merges".to_owned(),
            bytes: size(&folder.path),
            garbage: if is_idle { Ok(Garbage::MergeFolder(folder)) } else { Err("it is in use or recent") },
        }));
    }
    if !items.is_empty() {
        output::table(["SIZE", "WHAT", "ACTION"], items.iter().map(|item| row(item, with_branches)));
    }
    let mut total = 0;
    for Item { bytes, garbage, .. } in items {
        match garbage.map(|garbage| if dry_run { Ok(()) } else { free(garbage, repository.as_ref()) }) {
            Ok(Ok(())) => total += bytes,
            Ok(Err(fault)) => output::remark("warning", fault),
            Err(_) => {}
        }
    }
    output::say(format!("{} {}", if dry_run { "would free" } else { "freed" }, HumanBytes(total)));
    Ok(())
}

fn row(item: &Item, with_branches: bool) -> [String; 3] {
    let action = match &item.garbage {
        Ok(Garbage::Branch(..)) => return [String::new(), item.what.clone(), "delete: it is merged".to_owned()],
        Ok(Garbage::Folder(_)) if !with_branches => "free; its branch stays".to_owned(),
        Ok(_) => "free".to_owned(),
        Err(why) => format!("keep: {why}"),
    };
    [HumanBytes(item.bytes).to_string(), item.what.clone(), action]
}

fn free(garbage: Garbage, repository: Option<&Repository>) -> GitResult<()> {
    match (garbage, repository) {
        (Garbage::Files(files), _) => {
            files.iter().try_for_each(std::fs::remove_file).map_err(|error| format!("a log cannot be removed: {error}"))
        }
        (Garbage::Folder(folder) | Garbage::MergeFolder(folder), Some(repository)) => repository.remove_folder(folder),
        (Garbage::Branch(tree, branch), Some(repository)) => repository.delete_branch(&tree, &branch),
        (_, None) => Ok(()),
    }
}

fn logs(board: &Board, paths: &BoardPaths, is_old: &dyn Fn(TaskIx) -> bool) -> Vec<Item> {
    let of_task = |ix: TaskIx| {
        let uuid = board[ix].uuid;
        let kinds = [AttemptFile::Brief, AttemptFile::Log, AttemptFile::Stream];
        let of_attempts = (1..=board[ix].attempts.len())
            .flat_map(move |number| kinds.map(|kind| paths.attempt_file(uuid, number, kind)));
        let is_merged = board[ix].merge == MergeState::Merged;
        of_attempts.chain([paths.merge_log(uuid), paths.merge_check_lock(uuid)].into_iter().filter(move |_| is_merged))
    };
    let of_mission = |mission: MissionIx| {
        let tasks = board.members(mission).iter().copied().filter(|&ix| is_old(ix));
        let files: Vec<PathBuf> = tasks.flat_map(of_task).filter(|path| path.exists()).collect();
        let bytes = files.iter().map(|path| size(path)).sum();
        (!files.is_empty()).then(|| Item {
            what: format!("logs of {}", board[mission].name),
            bytes,
            garbage: Ok(Garbage::Files(files)),
        })
    };
    board.missions().filter(|&ix| board[ix].end.is_some()).filter_map(of_mission).collect()
}

/// Its worktree, and then its branch, which can only go once no worktree has it.
fn of_task(repository: &Repository, board: &Board, ix: TaskIx, is_old: bool, with_branches: bool) -> Vec<Item> {
    let tree = Worktree::alone(board, ix);
    let mut items = Vec::new();
    if let Some(folder) = repository.folder(&tree.name) {
        let kept = match &board[ix].merge {
            _ if !is_old => Some("its task is unfinished or recent"),
            MergeState::Unmerged | MergeState::Merged => {
                repository.reason_to_keep(&tree, &folder, &board[ix].spec).map(|keep| match keep {
                    Keep::Uncommitted => "it has uncommitted changes",
                    Keep::OffItsBranch => "it is not on its branch",
                    Keep::Artifacts => "it holds declared artifacts",
                })
            }
            _ => Some("its merge is queued or has stopped"),
        };
        let bytes = size(&folder.path);
        items.push(Item {
            what: format!("worktree of {}", tree.label),
            bytes,
            garbage: kept.map_or(Ok(Garbage::Folder(folder)), Err),
        });
    }
    let may_go = with_branches
        && is_old
        && board[ix].merge == MergeState::Merged
        && items.iter().all(|item| item.garbage.is_ok());
    if let Some(branch) =
        may_go.then(|| repository.branch_of(&tree)).flatten().filter(|branch| repository.is_merged(&tree, branch))
    {
        items.push(Item {
            what: format!("branch {}", branch.name),
            bytes: 0,
            garbage: Ok(Garbage::Branch(Box::new(tree), branch)),
        });
    }
    items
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
