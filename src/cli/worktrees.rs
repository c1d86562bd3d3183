//! A task's worktree: `diff`, `path` and `shell`.

use super::args::Json;
use super::{Project, output};
use crate::base::error::{Error, Result};
use crate::base::text::shell_word;
use crate::board::merging::Worktree;
use crate::board::{Board, TaskIx};
use crate::engine::command::Resolve;
use crate::git::Repository;
use crate::git::changes::{DiffForm, Extent};
use crate::present::assumption;
use crate::protocol::host::Request;
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::Command;

/// A task that has a worktree, or has had one.
struct Found {
    board: Board,
    ix: TaskIx,
    tree: Worktree,
    repository: Repository,
}

fn no_branch(id: &str) -> Error {
    Error::refused(format!("{id} has no branch yet")).hint("it gets one when it starts")
}

fn find(project: &mut Project, id: &str) -> Result<Found> {
    let (board, ix) = project.find(id)?;
    Found::new(project, board, ix)
}

impl Found {
    fn new(project: &Project, board: Board, ix: TaskIx) -> Result<Found> {
        if !board[ix].spec.in_worktree() {
            return Err(Error::refused(format!("{} has no worktree: it works in the shared folder", board.name(ix)))
                .hint("give it `workspace: worktree`"));
        }
        let repository = Repository::open(&project.paths)?.telling(output::note);
        let repository = if project.client.is_relayed() { repository.only_looking()? } else { repository };
        Ok(Found { tree: Worktree::of(&board, ix), board, ix, repository })
    }

    /// The folder that stands for the project root, checked out again if it has been freed.
    fn workspace(&self, project: &Project) -> Result<PathBuf> {
        // Broken settings must not hide a folder that is there.
        let home = match self.repository.folder(&self.tree.name) {
            Some(folder) => folder.path,
            None => project.settings()?.worktree.dir,
        };
        let folder = self.repository.reopen_worktree(&self.tree, &home)?;
        Ok(folder.ok_or_else(|| no_branch(&self.board.name(self.ix)))?.workspace(&self.repository))
    }
}

pub fn diff(project: &mut Project, id: &str, all: bool, stat: bool, json: Json) -> Result<()> {
    let Found { board, ix, tree, repository } = find(project, id)?;
    let form = if stat { DiffForm::Stat } else { DiffForm::Patch };
    let mut snapshot = repository.snapshot(&tree)?.ok_or_else(|| no_branch(id))?;
    let own = snapshot.diff(Extent::Own, form)?;
    // `merge` goes into the current branch, whichever the task started from.
    repository.commit_of("HEAD")?.into_iter().for_each(|head| snapshot.aim_at(head));
    let whole = match all || own.is_empty() {
        true => snapshot.diff(Extent::Incoming, form)?,
        false => Vec::new(),
    };
    // A task that only checks its parents' work is reviewed by that work.
    let shown = if all || own.is_empty() { &whole } else { &own };
    if json.json {
        let branch = repository.branch_of(&tree)?.map(|branch| branch.name);
        let branch = branch.or(board[ix].checkout.as_ref().map(|checkout| checkout.branch.clone()));
        // Programs expect a path here, even of a worktree that has been freed.
        let folder = repository
            .folder(&tree.name)
            .map_or_else(|| project.paths.worktrees().join(&tree.name), |folder| folder.path);
        let diff = String::from_utf8_lossy(shown);
        let diff = diff.trim_end_matches('\n');
        output::json(&serde_json::json!({"id": board[ix].id, "branch": branch, "folder": folder, "diff": diff}));
        return Ok(());
    }
    assumption::behind(&board, ix).iter().for_each(|assumed| output::note(&format!("assumed {assumed}")));
    output::verbatim(shown);
    let remark = match () {
        () if own.is_empty() && board[ix].is_dropped() => {
            format!("the work of {id} was dropped; `dagboard show {}` says how to get it back", shell_word(id))
        }
        () if shown.is_empty() && own.is_empty() => format!("{id} has changed nothing"),
        () if shown.is_empty() => format!("a merge of {id} would bring nothing new"),
        () if own.is_empty() && !all => format!("{id} changed nothing itself; this is its parents' work"),
        () if !all && board.unmerged_ancestors(ix).iter().any(|&other| !board[other].is_empty()) => {
            "a merge also brings its parents' work; --all shows that too".to_owned()
        }
        () => return Ok(()),
    };
    output::note(&remark);
    Ok(())
}

pub(super) fn folder_of(project: &mut Project, id: &str) -> Result<PathBuf> {
    let (board, ix) = project.find(id)?;
    match board[ix].spec.in_worktree() {
        true => Found::new(project, board, ix)?.workspace(project),
        false => Ok(project.paths.root.clone()),
    }
}

pub fn path(project: &mut Project, id: &str) -> Result<()> {
    folder_of(project, id).map(|folder| output::say(folder.display()))
}

pub fn shell(project: &mut Project, id: &str) -> Result<()> {
    let folder = folder_of(project, id)?;
    let shell = std::env::var_os("SHELL").filter(|shell| !shell.is_empty()).unwrap_or("sh".into());
    output::remark("note", format!("a shell in {}; `exit` leaves it", folder.display()));
    let error = Command::new(&shell).current_dir(&folder).env("PWD", &folder).exec();
    Err(Error::refused(format!("{} cannot be run in {}: {error}", shell.display(), folder.display()))
        .hint("set SHELL to your shell"))
}

/// Returns once the worktree no longer has any work that this drops.
pub fn resolve(project: &mut Project, id: String, result: String) -> Result<()> {
    project.order(Resolve { task: id.clone(), result })?;
    let (board, ix) = project.find(&id)?;
    if board[ix].is_dropped() {
        project.client.request(Request::Collect(vec![ix]))?;
    }
    Ok(())
}
