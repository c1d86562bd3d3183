//! A task's worktree: `diff`, `path`, `shell` and `pr`.

use super::args::Json;
use super::{Project, output};
use crate::base::error::{Error, Result};
use crate::base::sys;
use crate::base::text::shell_word;
use crate::board::worktree::Worktree;
use crate::board::{Board, TaskIx};
use crate::git::changes::{DiffForm, Extent};
use crate::git::{Branch, Repository};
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
    let board = project.board_for(&[id])?;
    let ix = board.find(id, None)?;
    Found::new(project, board, ix)
}

impl Found {
    fn new(project: &Project, board: Board, ix: TaskIx) -> Result<Found> {
        if !board[ix].spec.in_worktree() {
            return Err(Error::refused(format!("{} has no worktree: it works in the shared folder", board.name(ix)))
                .hint("give it `workspace: worktree`"));
        }
        let repository = Repository::open(&project.paths).map_err(Error::refused)?.telling(output::note);
        Ok(Found { tree: Worktree::of(&board, ix), board, ix, repository })
    }

    fn branch(&self) -> Result<Branch> {
        let name = self.board.name(self.ix);
        self.repository.branch_of(&self.tree).ok_or_else(|| match self.tree.has_had_branch {
            true => Error::refused(format!("the branch of {name} has been deleted"))
                .hint(format!("`dagboard diff {}` still shows its work", shell_word(&name))),
            false => no_branch(&name),
        })
    }

    /// The folder that stands for the project root, checked out again if it has been freed.
    fn workspace(&self, project: &Project) -> Result<PathBuf> {
        let folder = match self.repository.folder(&self.tree.name) {
            Some(folder) => folder,
            None => self
                .repository
                .reopen_worktree(&self.tree, &self.branch()?, &project.settings()?.worktree.dir)
                .map_err(Error::refused)?,
        };
        Ok(folder.workspace(&self.repository))
    }
}

pub fn diff(project: &mut Project, id: &str, all: bool, stat: bool, json: Json) -> Result<()> {
    let Found { board, ix, tree, repository } = find(project, id)?;
    // `merge` goes into the current branch, whichever the task started from.
    let mut merged = tree.clone();
    merged.target = None;
    let form = if stat { DiffForm::Stat } else { DiffForm::Patch };
    let own = repository.diff(&tree, Extent::Own, form).map_err(Error::refused)?.ok_or_else(|| no_branch(id))?;
    let whole = if all || !tree.parents.is_empty() {
        repository.diff(&merged, Extent::Whole, form).ok().flatten().unwrap_or_default()
    } else {
        String::new()
    };
    // A task that only checks its parents' work is reviewed by that work.
    let shown = if all || own.is_empty() { &whole } else { &own };
    if json.json {
        let branch = board[ix]
            .checkout
            .as_ref()
            .map(|checkout| checkout.branch.clone())
            .or(repository.branch_of(&tree).map(|branch| branch.name));
        // Programs expect a path here, even of a worktree that has been freed.
        let folder = repository
            .folder(&tree.name)
            .map_or_else(|| project.paths.worktrees().join(&tree.name), |folder| folder.path);
        output::json(&serde_json::json!({"id": board[ix].id, "branch": branch, "folder": folder, "diff": shown}));
    } else if shown.is_empty() {
        output::remark(
            "note",
            if own.is_empty() {
                format!("{id} has changed nothing")
            } else {
                format!("a merge of {id} would bring nothing new")
            },
        );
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

pub(super) fn folder_of(project: &mut Project, id: &str) -> Result<PathBuf> {
    let board = project.board_for(&[id])?;
    let ix = board.find(id, None)?;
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

pub fn pull_request(project: &mut Project, id: &str) -> Result<()> {
    project.only_for_people("open a pull request")?;
    let argv = project.settings()?.merge.pr;
    let found = find(project, id)?;
    let Found { board, ix, tree, repository } = &found;
    if !board[*ix].is_done() {
        return Err(Error::refused(format!("{id} is {}, and only done work can be sent", board[*ix].status()))
            .hint(format!("`dagboard show {}` says what it waits for", shell_word(id))));
    }
    let folder = found.workspace(project)?;
    // Before the push, so that a missing program sends nothing.
    let program = sys::find_program(&argv[0], std::env::var_os("PATH").as_deref(), &folder);
    let program =
        program.map_err(|fault| Error::refused(fault).hint("install it, or set `pr` under [merge] in the settings"))?;
    repository.collect_by_hand(tree).map_err(Error::refused)?;
    let branch = found.branch()?;
    let remote = repository.push(tree, &branch).map_err(Error::refused)?;
    output::say(format!("pushed {} to {remote}", branch.name));
    let ran = Command::new(program).args(&argv[1..]).current_dir(&folder).env("PWD", &folder).status();
    let failed = |how: String| {
        Error::refused(format!("`{}` failed: {how}", argv.join(" ")))
            .hint("the branch is pushed; put that right, and run this again")
    };
    match ran.map_err(|error| failed(error.to_string()))? {
        status if status.success() => Ok(()),
        status => Err(failed(status.to_string())),
    }
}
