//! Asking git for a task's changes, away from the thread that draws.

use super::colours;
use super::patch::Patch;
use crate::base::paths::BoardPaths;
use crate::board::block::{Answer, AnswerKind};
use crate::board::worktree::Worktree;
use crate::board::{Actor, Board, TaskIx};
use crate::git::changes::{DiffForm, Extent};
use crate::git::{GitResult, Repository};

#[derive(Default)]
pub struct Changes {
    pub(in crate::ui) all: Patch,
    /// What is new since a person last sent the work back, if they have.
    pub(in crate::ui) since_review: Option<Patch>,
    /// The files in which it conflicts with its target, if git could tell.
    pub(in crate::ui) conflicts: Option<Vec<String>>,
    pub(in crate::ui) fault: Option<String>,
}

impl Changes {
    pub fn new(all: &str, since_review: Option<&str>) -> Changes {
        Changes { all: Patch::parse(all), since_review: since_review.map(Patch::parse), ..Changes::default() }
    }
}

pub struct ChangeSource {
    tree: Worktree,
    has_run: bool,
    /// The commit that a person saw as they last sent the work back.
    reviewed: Option<String>,
}

impl ChangeSource {
    pub fn of(board: &Board, ix: TaskIx) -> ChangeSource {
        let task = &board[ix];
        let is_sending_back = |answer: &&Answer| {
            answer.by == Actor::Person
                && answer.kind == AnswerKind::Unblocked
                && answer.block.as_ref().is_some_and(|block| block.kind().is_approvable())
        };
        let seen = task.answers.iter().rfind(|answer| {
            is_sending_back(answer) || answer.kind == AnswerKind::Approved && answer.after < task.attempts.len()
        });
        let reviewed = seen
            .and_then(|answer| task.attempts.get(answer.after.checked_sub(1)?)?.end.as_ref()?.checks.commit.clone());
        ChangeSource {
            tree: Worktree::of(board, ix),
            has_run: !task.attempts.is_empty(),
            reviewed: reviewed.filter(|_| !task.is_done()),
        }
    }

    pub fn read(&self, paths: &BoardPaths) -> Changes {
        let changes = if self.has_run { self.ask_git(paths) } else { Ok(Changes::default()) };
        let changes = changes.unwrap_or_else(|fault| Changes { fault: Some(fault), ..Changes::default() });
        colours::warm_up(&changes.all);
        changes
    }

    fn ask_git(&self, paths: &BoardPaths) -> GitResult<Changes> {
        let repository = Repository::open(paths)?;
        let diff = |extent| repository.diff(&self.tree, extent, DiffForm::Patch).map(Option::unwrap_or_default);
        let own = diff(Extent::Own)?;
        // A task that only checks its parents' work is reviewed by that work.
        let all = if own.is_empty() { diff(Extent::Whole)? } else { own };
        let since = self.reviewed.as_ref().and_then(|seen| repository.diff_since(&self.tree, seen).ok()?);
        Ok(Changes { conflicts: repository.conflicts_with_target(&self.tree), ..Changes::new(&all, since.as_deref()) })
    }
}
