//! `gc`: freeing what nothing needs any more.

use super::{Project, output};
use crate::base::error::{Error, Result};
use crate::base::paths::{AttemptFile, BoardPaths};
use crate::base::sys;
use crate::base::text::listed;
use crate::base::units::Millis;
use crate::board::merging::{MergeState, Worktree};
use crate::board::shelf::Archive;
use crate::board::{Board, MissionIx, TaskIx};
use crate::git::cleanup::Keep;
use crate::git::folder::Folder;
use crate::git::{Branch, Repository};
use crate::merger;
use crate::protocol::turn::Turn;
use indicatif::HumanBytes;
use std::path::{Path, PathBuf};
use walkdir::WalkDir;

enum Garbage {
    Files(Vec<PathBuf>),
    Folder(TaskIx),
    MergeFolder(Folder),
    Branch(Box<Worktree>, Branch),
}

struct Item {
    what: String,
    bytes: u64,
    /// The error is why it stays.
    garbage: std::result::Result<Garbage, String>,
    yields_to_force: bool,
}

#[derive(Clone, Copy)]
pub struct Options {
    pub dry_run: bool,
    pub older_than: Millis,
    pub branches: bool,
    pub force: bool,
}

pub fn run(project: &mut Project, options: Options) -> Result<()> {
    let Options { dry_run, older_than, branches, force } = options;
    project.only_for_people("free files")?;
    let board = project.archive()?;
    let paths = &project.paths;
    let now = sys::now();
    let is_old = |ix: TaskIx| board[ix].status().is_finished() && now.since(board[ix].since) >= older_than;
    let mut items = logs(&board, paths, &is_old);
    let open_repository = || Some(Repository::open(paths).ok()?.telling(output::note));
    let repository = (!board.worktree_tasks().is_empty()).then(open_repository).flatten();
    // No merge may begin in a worktree that is being removed.
    let turn = repository.as_ref().map(|_| Turn::take(paths)).transpose()?.flatten();
    let trials_turn = paths.trials().exists().then(|| merger::trial::try_turn(paths).ok()).flatten().flatten();
    if let Some(repository) = &repository {
        for &ix in board.worktree_tasks() {
            items.extend(of_task(repository, &board, ix, is_old(ix), options));
        }
        let is_idle = turn.is_some() && board.worktree_tasks().iter().all(|&ix| !board[ix].is_done() || is_old(ix));
        for (purpose, is_idle) in [("merge", is_idle), ("trial", is_idle && trials_turn.is_some())] {
            items.extend(repository.folder(&merger::worktree_name(purpose, &board)).map(|folder| Item {
                what: format!("worktree for {purpose}s"),
                bytes: size(&folder.path),
                garbage: if is_idle {
                    Ok(Garbage::MergeFolder(folder))
                } else {
                    Err("it is in use or recent".to_owned())
                },
                yields_to_force: false,
            }));
        }
    }
    if !items.is_empty() {
        output::table(["SIZE", "WHAT", "ACTION"], items.iter().map(|item| row(item, branches)));
    }
    let can_be_forced = items.iter().any(|item| item.yields_to_force);
    let mut total = 0;
    for Item { bytes, garbage, .. } in items {
        match garbage.map(|garbage| if dry_run { Ok(()) } else { free(garbage, &board, repository.as_ref(), force) }) {
            Ok(Ok(())) => total += bytes,
            Ok(Err(fault)) => output::remark("warning", fault),
            Err(_) => {}
        }
    }
    output::say(format!("{} {}", if dry_run { "would free" } else { "freed" }, HumanBytes(total)));
    if can_be_forced {
        output::note(
            "`dagboard gc --force` frees the worktrees that are kept for their files, and deletes what git ignores",
        );
    }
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

fn free(garbage: Garbage, board: &Board, repository: Option<&Repository>, force: bool) -> Result<()> {
    match (garbage, repository) {
        (Garbage::Files(files), _) => files
            .iter()
            .try_for_each(std::fs::remove_file)
            .map_err(|error| Error::storage(format!("a log cannot be removed: {error}"))),
        (Garbage::Folder(ix), Some(repository)) => {
            match repository.free(&Worktree::of(board, ix), &board[ix].spec, force)? {
                Some(keep) => Err(Error::refused(format!(
                    "the worktree of {} stays after all: {}",
                    board.name(ix),
                    reason(&keep)
                ))),
                None => Ok(()),
            }
        }
        (Garbage::MergeFolder(folder), Some(repository)) => Ok(repository.remove_folder(folder)?),
        (Garbage::Branch(tree, branch), Some(repository)) => Ok(repository.delete_branch(&tree, &branch)?),
        (_, None) => Ok(()),
    }
}

fn logs(board: &Archive, paths: &BoardPaths, is_old: &dyn Fn(TaskIx) -> bool) -> Vec<Item> {
    let of_task = |ix: TaskIx| {
        let uuid = board[ix].uuid;
        let kinds = [AttemptFile::Brief, AttemptFile::Log, AttemptFile::Stream];
        let of_attempts = (1..=board[ix].attempts.len())
            .flat_map(move |number| kinds.map(|kind| paths.attempt_file(uuid, number, kind)));
        let is_merged = board[ix].is_merged();
        of_attempts
            .chain([paths.baseline(uuid)])
            .chain([paths.merge_log(uuid), paths.merge_check_lock(uuid)].into_iter().filter(move |_| is_merged))
    };
    let of_mission = |mission: MissionIx| {
        let tasks = board.members(mission).iter().copied().filter(|&ix| is_old(ix));
        let files: Vec<PathBuf> = tasks.flat_map(of_task).filter(|path| path.exists()).collect();
        let bytes = files.iter().map(|path| size(path)).sum();
        (!files.is_empty()).then(|| Item {
            what: format!("logs of {}", board[mission].name),
            bytes,
            garbage: Ok(Garbage::Files(files)),
            yields_to_force: false,
        })
    };
    board.missions().filter(|&ix| board[ix].end.is_some()).filter_map(of_mission).collect()
}

fn reason(keep: &Keep) -> String {
    match keep {
        Keep::InUse => "a process works in it".to_owned(),
        Keep::CannotSave(fault) => fault.to_string(),
        Keep::Uncommitted => "it has uncommitted changes".to_owned(),
        Keep::OffItsBranch => "it is not on its branch".to_owned(),
        Keep::Artifacts => "it holds declared artifacts".to_owned(),
        Keep::Ignored(files) => format!("git ignores {}", listed(files, 5)),
    }
}

/// Its worktree, and then its branch, which can only go once no worktree has it.
fn of_task(repository: &Repository, board: &Board, ix: TaskIx, is_old: bool, options: Options) -> Vec<Item> {
    let tree = Worktree::alone(board, ix);
    let is_settled = matches!(board[ix].merge(), MergeState::Unmerged | MergeState::Merged);
    let mut items = Vec::new();
    if let Some(folder) = repository.folder(&tree.name) {
        let keep = (is_old && is_settled).then(|| repository.reason_to_keep(&tree, &folder, &board[ix].spec)).flatten();
        let keep = keep.filter(|keep| !(options.force && keep.yields_to_force()));
        let garbage = match &keep {
            _ if !is_old => Err("its task is unfinished or recent".to_owned()),
            _ if !is_settled => Err("its merge is queued or has stopped".to_owned()),
            Some(keep) => Err(reason(keep)),
            None => Ok(Garbage::Folder(ix)),
        };
        let yields_to_force = keep.is_some_and(|keep| keep.yields_to_force());
        items.push(Item {
            what: format!("worktree of {}", tree.label),
            bytes: size(&folder.path),
            garbage,
            yields_to_force,
        });
    }
    let has_nothing_to_merge = board[ix].is_merged() || board[ix].is_done() && board[ix].is_empty();
    if options.branches
        && is_old
        && is_settled
        && has_nothing_to_merge
        && items.iter().all(|item| item.garbage.is_ok())
        && let Ok(Some(branch)) = repository.branch_of(&tree)
        && repository.is_merged(&tree).unwrap_or(false)
    {
        let what = format!("branch {}", branch.name);
        let garbage = Ok(Garbage::Branch(Box::new(Worktree::of(board, ix)), branch));
        items.push(Item { what, bytes: 0, garbage, yields_to_force: false });
    }
    items
}

fn size(path: &Path) -> u64 {
    let entries = WalkDir::new(path).follow_root_links(false).into_iter().flatten();
    entries.filter_map(|entry| entry.metadata().ok()).filter(|found| !found.is_dir()).map(|found| found.len()).sum()
}
