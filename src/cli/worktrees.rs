//! A worktree's changes: `diff` shows them, and `merge` lands them.

use super::args::Json;
use super::{Project, output};
use crate::base::error::{Error, Result};
use crate::base::text::{listed, shell_word};
use crate::board::worktree::Worktree;
use crate::board::{Board, Status, TaskIx};
use crate::git::Git;

fn find(project: &mut Project, id: &str) -> Result<(Board, TaskIx, Worktree)> {
    let board = project.board()?;
    let ix = board.find(id, None)?;
    if !board[ix].spec.in_worktree() {
        return Err(Error::refused(format!("{id} has no worktree: it works in the shared folder"))
            .hint("give it `workspace: worktree`"));
    }
    let worktree = Worktree::of(&board, ix, &project.paths);
    match Git::unattended(&project.paths.root).commit_of(&worktree.branch) {
        Some(_) => Ok((board, ix, worktree)),
        None => Err(Error::refused(format!("{id} has no branch yet")).hint("it gets one when it starts")),
    }
}

pub fn diff(project: &mut Project, id: &str, all: bool, json: Json) -> Result<()> {
    let (board, ix, worktree) = find(project, id)?;
    let own = worktree.diff(&project.paths, false).map_err(Error::refused)?;
    let whole = worktree.diff(&project.paths, true).unwrap_or_default();
    // A task that only checks its parents' work is reviewed by that work.
    let shown = if all || own.is_empty() { &whole } else { &own };
    if json.json {
        output::json(
            &serde_json::json!({"id": board[ix].id, "branch": worktree.branch, "folder": worktree.folder, "diff": shown}),
        );
    } else if shown.is_empty() {
        output::remark("note", format!("{id} has changed nothing"));
    } else {
        output::say(shown);
        if own.is_empty() && !all {
            output::remark("note", format!("{id} changed nothing itself; this is its parents' work"));
        } else if !whole.is_empty() && *shown != whole {
            output::remark("note", "a merge also brings its parents' work; --all shows that too");
        }
    }
    Ok(())
}

/// `diff` shows the worktree and `merge` lands the branch, so the two must agree.
fn check_whole(project: &Project, id: &str, worktree: &Worktree) -> Result<()> {
    worktree.commit_resolution(&project.paths).map_err(|fault| Error::refused(fault).hint("resolve that first"))?;
    if !worktree.is_checked_out() {
        return Ok(());
    }
    match &Git::unattended(&worktree.folder).uncommitted().map_err(Error::refused)?[..] {
        [] => Ok(()),
        files => Err(Error::refused(format!("the worktree of {id} has uncommitted changes ({})", listed(files, 10)))
            .hint(format!("commit or discard them in {}", worktree.folder.display()))),
    }
}

pub fn merge(project: &mut Project, id: &str) -> Result<()> {
    project.only_for_people("merge")?;
    let (board, ix, worktree) = find(project, id)?;
    if board[ix].status() != Status::Done {
        return Err(Error::refused(format!("{id} is {}, and only done work can be merged", board[ix].status()))
            .hint(format!("`dagboard show {}` says what it waits for", shell_word(id))));
    }
    let git = Git::as_user(&project.paths.root);
    let dirty = git.uncommitted().map_err(Error::refused)?;
    if !dirty.is_empty() || git.commit_of("MERGE_HEAD").is_some() {
        let files = listed(dirty, 10);
        return Err(Error::refused(format!("the checkout is dirty: it has uncommitted changes ({files})"))
            .hint("commit or stash them first"));
    }
    check_whole(project, id, &worktree)?;
    if git.is_ancestor(&worktree.branch, "HEAD") {
        output::say(format!("{id} is already merged"));
        return Ok(());
    }
    let (_, conflicts) = git.merge_tree("HEAD", &worktree.branch).map_err(Error::refused)?;
    if !conflicts.is_empty() {
        return Err(Error::refused(format!(
            "{id} conflicts with the current branch in {}; nothing was changed",
            listed(conflicts, 10)
        ))
        .hint(format!("resolve it yourself with `git merge {}`", worktree.branch)));
    }
    let message = format!("Merge {}", worktree.label);
    let summary = git
        .run(&["merge", "--no-edit", "--commit", "--no-squash", "--stat", "--message", &message, &worktree.branch])
        .map_err(|fault| {
            git.succeeds(&["merge", "--abort"]);
            Error::refused(fault).hint("nothing was changed")
        })?;
    // git indents its table of changed files; the rest is about its own workings.
    summary.lines().filter(|line| line.starts_with(' ')).for_each(output::say);
    output::say(format!("merged {id}"));
    Ok(())
}
