//! Working off the merge queue: build a merge aside, check it there, and only then move the target.
//!
//! `dagboard merge` does this itself, and a host starts a process to do it. Each step is journalled before it is
//! taken, so whoever comes after a crash goes on from there.

mod checks;

use crate::base::error::{Code, Error, Result};
use crate::base::paths::BoardPaths;
use crate::base::sys;
use crate::board::merge::{Landed, MergeProblem, MergeRequest, MergeState};
use crate::board::worktree::Worktree;
use crate::board::{Board, TaskIx};
use crate::engine::command::{Command, MergeCommand, MergeStep};
use crate::git::landing::Landing;
use crate::git::merging::Draft;
use crate::git::{Repository, target_ref};
use crate::keeper::checker::{self, Check, Checklist, Finding, Purpose};
use crate::present::merge::{MergeStatus, commit_message};
use crate::protocol::client::Client;
use crate::settings::Settings;
use crate::store::journal;
use std::fs::File;
use std::path::Path;

/// The right to work off the queue. It is given up when dropped, or when the process dies.
pub struct Turn {
    _lock: File,
}

impl Turn {
    /// `None` if another process has it.
    pub fn take(paths: &BoardPaths) -> Result<Option<Turn>> {
        let lock = File::create(paths.merge_lock()).and_then(sys::try_lock).map_err(|error| paths.unusable(error))?;
        Ok(lock.map(|lock| Turn { _lock: lock }))
    }

    pub fn wait_for(paths: &BoardPaths) -> Result<Turn> {
        let take = || File::create(paths.merge_lock()).and_then(|lock| lock.lock().map(|()| Turn { _lock: lock }));
        take().map_err(|error| paths.unusable(error))
    }
}

/// The name of the worktree in which merges are checked. Several boards may share a repository.
pub fn worktree_name(board: &Board) -> String {
    format!("merge-{:08x}", board.missions().next().map_or(0, |first| board[first].created.0 as u32))
}

/// Whoever waits for a merge.
pub trait Audience {
    /// Told before the checks begin.
    fn checking(&mut self, _task: &str, _scripts: &[&str]) {}

    fn is_impatient(&self) -> bool {
        false
    }
}

impl Audience for () {}

pub struct Merger<'a> {
    pub paths: &'a BoardPaths,
    pub client: &'a mut Client,
    pub audience: &'a mut dyn Audience,
}

/// Why a merge did not land.
enum Halt {
    Problem(MergeProblem),
    /// It was withdrawn or interrupted.
    Unwanted,
    Board(Error),
}

impl From<MergeProblem> for Halt {
    fn from(problem: MergeProblem) -> Halt {
        Halt::Problem(problem)
    }
}

impl From<String> for Halt {
    fn from(fault: String) -> Halt {
        Halt::Problem(fault.into())
    }
}

/// One task's merge, as the board stood when its turn came.
struct Merge<'a> {
    board: &'a Board,
    ix: TaskIx,
    request: &'a MergeRequest,
}

impl Merger<'_> {
    /// Takes the merge of `ix` as far as it goes. How it ended is on the board.
    pub fn merge(&mut self, _turn: &Turn, board: &Board, ix: TaskIx) -> Result<()> {
        let Some(request) = board[ix].merge.queued_request() else { return Ok(()) };
        let merge = Merge { board, ix, request };
        let step = match self.land(&merge) {
            Ok(finish) => finish,
            // Ctrl-C also ends the git that was running, which is no fault of the work.
            Err(Halt::Problem(_)) if self.audience.is_impatient() => MergeStep::Requeue,
            Err(Halt::Problem(problem)) => MergeStep::Stop(problem),
            Err(Halt::Unwanted) => MergeStep::Requeue,
            Err(Halt::Board(error)) => return Err(error),
        };
        match self.tell(&merge, step) {
            Err(Halt::Board(error)) => Err(error),
            _ => Ok(()),
        }
    }

    fn tell(&mut self, merge: &Merge, step: MergeStep) -> std::result::Result<(), Halt> {
        let told = self.client.command(Command::Merge(MergeCommand::Step {
            task: merge.ix,
            batch: merge.request.batch,
            step,
        }));
        self.client.hang_up();
        told.map(drop).map_err(|error| if error.code == Code::Refused { Halt::Unwanted } else { Halt::Board(error) })
    }

    fn land(&mut self, merge: &Merge) -> std::result::Result<MergeStep, Halt> {
        let target = &merge.request.target;
        let repository = Repository::open(self.paths).map(|repository| repository.telling(self.client.tell));
        if let (Ok(repository), MergeState::Landing(_, landed)) = (&repository, &merge.board[merge.ix].merge)
            && repository.git().is_ancestor(&landed.commit, &target_ref(target))
        {
            return Ok(merge.finish(repository, Landed::clone(landed)));
        }
        self.tell(merge, MergeStep::Check)?;
        let repository = repository?;
        let settings = Settings::load(&self.paths.root).map_err(|error| error.sentence())?;
        let tree = Worktree::of(merge.board, merge.ix);
        loop {
            let draft = repository.draft_merge(&tree, target, merge.request.is_verified)?;
            let landed = |commit| Landed { commit, head: draft.head.clone(), batch: Some(merge.request.batch) };
            if draft.is_empty(&repository) {
                let earlier = tree
                    .landed
                    .as_ref()
                    .map(|landed| &landed.commit)
                    .filter(|commit| repository.git().is_ancestor(commit, &draft.onto));
                return Ok(merge.finish(&repository, landed(earlier.unwrap_or(&draft.onto).clone())));
            }
            let commit = self.build_and_check(merge, &repository, &settings, &draft)?;
            if self.audience.is_impatient() {
                return Err(Halt::Unwanted);
            }
            self.tell(merge, MergeStep::Land(landed(commit.clone())))?;
            match repository.land(target, &draft.onto, &commit)? {
                Landing::Landed => return Ok(merge.finish(&repository, landed(commit))),
                Landing::TargetMoved => self.tell(merge, MergeStep::Check)?,
            }
        }
    }

    /// Returns the commit that passed.
    fn build_and_check(
        &mut self,
        merge: &Merge,
        repository: &Repository,
        settings: &Settings,
        draft: &Draft,
    ) -> std::result::Result<String, Halt> {
        let request = merge.request;
        let is_squashed = request.squash.unwrap_or(settings.merge.squash);
        let mut message = request.message.clone().unwrap_or_else(|| commit_message(merge.board, merge.ix, is_squashed));
        let checks =
            if request.is_verified { checks::of(merge.board, merge.ix, request, settings) } else { Vec::new() };
        let has_hooks = request.is_verified && repository.has_merge_hooks();
        // Found now, so that nobody waits out the checks for a merge that cannot land.
        repository.check_room(&request.target, &draft.onto, &draft.tree)?;
        if checks.is_empty() && !has_hooks {
            return Ok(repository.commit_merge(draft, is_squashed, &message, None)?);
        }

        checker::await_any_checks(self.paths).map_err(|error| Halt::Board(self.paths.unusable(error)))?;
        let _ = std::fs::remove_file(self.paths.merge_log(merge.board[merge.ix].uuid));
        let scripts: Vec<&str> = checks.iter().map(|check| check.script.as_str()).collect();
        self.audience.checking(&merge.board.name(merge.ix), &scripts);
        let folder = repository.stage_merge(draft, &worktree_name(merge.board), &settings.worktree.dir)?;
        repository.copy_included(&folder, &settings.worktree.copy)?;
        let root = folder.workspace(repository);
        // Hooks need the tools that `setup` installs, as checks do.
        self.run(merge, &root, checks::setup(merge.board, merge.ix, settings))?;
        if has_hooks {
            message = repository.run_merge_hooks(&folder, &message)?;
        }
        let commit = repository.commit_merge(draft, is_squashed, &message, Some(&folder))?;
        self.run(merge, &root, checks)?;
        Ok(commit)
    }

    fn run(&mut self, merge: &Merge, root: &Path, mut checks: Vec<Check>) -> std::result::Result<(), Halt> {
        if checks.is_empty() {
            return Ok(());
        }
        for check in &mut checks {
            check.folder = root.join(&check.folder).components().collect();
            check.variables.insert("DAGBOARD_BIN".to_owned(), sys::own_path().display().to_string());
            check.variables.insert("DAGBOARD_DIR".to_owned(), self.paths.dir.display().to_string());
        }
        let list = Checklist { paths: self.paths.clone(), task: merge.board[merge.ix].uuid, checks };
        let name = merge.board.full_name(merge.ix);
        let mut looked_at = None;
        let is_wanted = || {
            let length = journal::length(&self.paths.journal());
            let mut is_checking = || {
                let view = self.client.task(&name);
                self.client.hang_up();
                view.is_ok_and(|view| view.merge.is_some_and(|merge| merge.state == MergeStatus::Checking))
            };
            !self.audience.is_impatient() && (looked_at.replace(length) == Some(length) || is_checking())
        };
        match list.run(is_wanted).map_err(|error| format!("its checks could not be run: {error}"))? {
            Finding::Passed => Ok(()),
            Finding::Stopped => Err(Halt::Unwanted),
            Finding::Failed(check, output) => Err(match check.purpose {
                Purpose::Setup => {
                    format!("setup `{}` failed where the merge is checked: {output}", check.script).into()
                }
                Purpose::Verify => MergeProblem::CheckFailed { command: check.script, output }.into(),
            }),
        }
    }
}

impl Merge<'_> {
    fn finish(&self, repository: &Repository, landed: Landed) -> MergeStep {
        MergeStep::Finish { carried: repository.carried_by(self.board, self.ix, &landed.head), landed }
    }
}
