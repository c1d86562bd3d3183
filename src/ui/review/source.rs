//! Asking git for a task's changes, away from the thread that draws.

use super::colours;
use super::patch::Patch;
use crate::base::paths::BoardPaths;
use crate::board::merging::Worktree;
use crate::board::task::{Answer, Checks};
use crate::board::{Actor, Board, Task, TaskIx};
use crate::git::changes::{DiffForm, Extent};
use crate::git::{GitResult, Repository};

#[derive(Default)]
pub struct Changes {
    pub(in crate::ui) all: Patch,
    /// What is new since a person last sent the work back, if they have.
    pub(in crate::ui) since_review: Option<Patch>,
    /// The files in which it conflicts with its target, if git could tell.
    pub(in crate::ui) conflicts: Option<Vec<String>>,
    /// The files that have changed in its worktree since its checks ran.
    pub(in crate::ui) unchecked: Vec<String>,
    pub(in crate::ui) fault: Option<String>,
}

impl Changes {
    pub fn new(all: &str, since_review: Option<&str>) -> Changes {
        Changes { all: Patch::parse(all), since_review: since_review.map(Patch::parse), ..Changes::default() }
    }

    pub(in crate::ui) fn has_same_lines_as(&self, other: &Changes) -> bool {
        let checksums = |patch: &Patch| patch.files.iter().map(|file| file.checksum).collect::<Vec<_>>();
        checksums(&self.all) == checksums(&other.all)
            && self.since_review.as_ref().map(checksums) == other.since_review.as_ref().map(checksums)
    }
}

/// The attempt whose work a person last sent back or approved, if more work has followed and is not yet done.
pub fn last_reviewed_attempt(task: &Task) -> Option<usize> {
    let is_on_work = |answer: &&Answer| {
        answer.by == Actor::Person
            && answer.after < task.attempts.len()
            && answer.block.as_ref().is_some_and(|block| block.kind().is_approvable())
    };
    task.answers.iter().rfind(is_on_work).map(|answer| answer.after).filter(|_| !task.is_done())
}

pub struct ChangeSource {
    tree: Worktree,
    has_run: bool,
    /// Approving it accepts work of the tasks before it too.
    shows_ancestors: bool,
    /// They name the change that a person saw as they last sent the work back.
    reviewed: Option<Checks>,
    checked: Option<Checks>,
}

impl ChangeSource {
    pub fn of(board: &Board, ix: TaskIx) -> ChangeSource {
        let task = &board[ix];
        let reviewed = last_reviewed_attempt(task)
            .and_then(|number| Some(Checks::clone(&task.attempts.get(number.checked_sub(1)?)?.end.as_ref()?.checks)));
        let checked = task.passed_checks().cloned().filter(|_| !task.is_merged());
        let shows_ancestors = task.is_done() && board.unapproved_work(ix).iter().any(|&other| other != ix);
        ChangeSource {
            tree: Worktree::of(board, ix),
            has_run: !task.attempts.is_empty(),
            shows_ancestors,
            reviewed,
            checked,
        }
    }

    pub fn read(&self, paths: &BoardPaths) -> Changes {
        let changes = if self.has_run { self.ask_git(paths) } else { Ok(Changes::default()) };
        let changes = changes.unwrap_or_else(|fault| Changes { fault: Some(fault.to_string()), ..Changes::default() });
        colours::warm_up(&changes.all);
        changes
    }

    fn ask_git(&self, paths: &BoardPaths) -> GitResult<Changes> {
        let repository = Repository::open(paths)?;
        let Some(snapshot) = repository.snapshot(&self.tree)? else { return Ok(Changes::default()) };
        let text = |bytes: Vec<u8>| String::from_utf8_lossy(&bytes).into_owned();
        let own = snapshot.diff(Extent::Own, DiffForm::Patch)?;
        // A task that only checks its parents' work is reviewed by that work.
        let all = text(if own.is_empty() || self.shows_ancestors {
            snapshot.diff(Extent::Incoming, DiffForm::Patch)?
        } else {
            own
        });
        let since = |checks: &Option<Checks>| snapshot.diff_since(checks.as_ref()?).ok()?.map(text);
        let unchecked =
            Patch::parse(&since(&self.checked).unwrap_or_default()).files.into_iter().map(|file| file.path).collect();
        Ok(Changes {
            conflicts: snapshot.conflicts().ok().flatten(),
            unchecked,
            ..Changes::new(&all, since(&self.reviewed).as_deref())
        })
    }
}
