//! Working off the merge queue: build a merge aside, check it there, and only then move the target.
//!
//! `dagboard merge` does this itself, and a host starts a process to do it. Each step is journalled before it is
//! taken. Whoever comes after a crash builds the merge again, and so finds what the target has already.

mod checks;
pub mod contents;
pub mod follow;
pub mod proving;
mod pull;
pub mod rehearsal;
mod site;
pub mod trial;
mod verdict;

use crate::base::error::{Code, Error, Result};
use crate::base::paths::BoardPaths;
use crate::base::text::shell_word;
use crate::board::merging::pull::Footing;
use crate::board::merging::{Landed, Route};
use crate::board::merging::{MergeProblem, MergeRequest, MergeState, Worktree};
use crate::board::{Board, TaskIx};
use crate::change::{Change, History};
use crate::client::Client;
use crate::engine::command::{MergeOrder, MergeStep};
use crate::engine::merging::check_approved;
use crate::git::commits::{Built, Draft, Message};
use crate::git::landing::Landing;
use crate::git::staging::Hook;
use crate::git::{GitError, Repository, target_ref};
use crate::keeper::checker::{self, Check, Finding, Purpose};
use crate::protocol::turn::Turn;
use crate::settings::Settings;
use crate::store::{journal, shelf};
use contents::Contents;
use proving::Provable;
use site::Site;
pub use site::worktree_name;
use trial::{Interrupted, Trials, Urgency};

/// Whoever waits for a merge.
pub trait MergeWatcher {
    /// Told before the checks begin.
    fn checking(&mut self, _task: &str, _scripts: &[&str]) {}

    fn proving(&mut self, _task: &str) {}

    /// What the person's own `pr` command printed.
    fn relay(&mut self, _output: &str) {}

    fn is_impatient(&self) -> bool {
        false
    }
}

impl MergeWatcher for () {}

pub struct Merger<'a> {
    pub paths: &'a BoardPaths,
    pub client: &'a mut Client,
    /// The error is why there is none.
    pub repository: std::result::Result<&'a Repository, &'a GitError>,
    pub watcher: &'a mut dyn MergeWatcher,
}

/// Why a merge did not land.
enum Halt {
    Problem(MergeProblem),
    /// It was withdrawn or interrupted.
    Unwanted,
    Board(Error),
}

type Step<T> = std::result::Result<T, Halt>;

impl From<MergeProblem> for Halt {
    fn from(problem: MergeProblem) -> Halt {
        Halt::Problem(problem)
    }
}

impl From<Interrupted> for Halt {
    fn from(cause: Interrupted) -> Halt {
        match cause {
            Interrupted::Unwanted => Halt::Unwanted,
            Interrupted::Fault(fault) => other(fault),
        }
    }
}

impl From<GitError> for Halt {
    fn from(fault: GitError) -> Halt {
        Halt::Problem(fault.into())
    }
}

/// One task's merge, as the board stood when it was built.
struct Merge<'a> {
    board: &'a Board,
    ix: TaskIx,
    request: &'a MergeRequest,
    /// What has landed along with it.
    along: &'a [TaskIx],
}

impl Merger<'_> {
    /// Takes the merge of `ix` as far as it goes. How it ended is on the board.
    pub fn merge(&mut self, _turn: &Turn, board: Board, ix: TaskIx) -> Result<()> {
        let Some(request) = board[ix].merge().queued_request().cloned() else { return Ok(()) };
        let step = match self.land_in_the_end(board, ix, &request) {
            Ok(finish) => finish,
            // Ctrl-C also ends the git that was running, which is no fault of the work.
            Err(Halt::Problem(_)) if self.watcher.is_impatient() => MergeStep::Requeue,
            Err(Halt::Problem(problem)) => MergeStep::Stop(problem),
            Err(Halt::Unwanted) => MergeStep::Requeue,
            Err(Halt::Board(error)) => return Err(error),
        };
        match self.tell(ix, &request, step) {
            Err(Halt::Board(error)) => Err(error),
            _ => Ok(()),
        }
    }

    fn tell(&mut self, task: TaskIx, request: &MergeRequest, step: MergeStep) -> Step<()> {
        let step = MergeOrder::Step { task, batch: request.batch, step };
        let told = self.client.command(step);
        told.map(drop).map_err(|error| if error.code == Code::Refused { Halt::Unwanted } else { Halt::Board(error) })
    }

    /// Builds the merge again for as long as the target or the work changes under it.
    fn land_in_the_end(&mut self, mut board: Board, ix: TaskIx, request: &MergeRequest) -> Step<MergeStep> {
        loop {
            let along = shelf::answer(self.paths, &mut board, |board| board.merged_along(ix)).map_err(Halt::Board)?;
            if let Some(finish) = self.land(&Merge { board: &board, ix, request, along: &along })? {
                return Ok(finish);
            }
            board = self.client.recorded().map_err(Halt::Board)?;
            if !board.get(ix).is_some_and(|task| is_under_way(task.merge())) {
                return Err(Halt::Unwanted);
            }
        }
    }

    /// `None` if it has to be built again.
    fn land(&mut self, merge: &Merge) -> Step<Option<MergeStep>> {
        let Merge { board, ix, request, .. } = *merge;
        let mut tree = Worktree::of(board, ix);
        match board[ix].merge() {
            // The target may have moved before a crash. A person must not withdraw a merge that has happened.
            MergeState::Landing(_, landed)
                if !request.route.is_remote() && self.has_landed(request, &landed.commit) =>
            {
                tree.landed = Some((**landed).clone())
            }
            _ => self.tell(ix, request, MergeStep::Check)?,
        }
        // What it builds on may have been done again since it was queued.
        check_approved(board, ix).map_err(|error| other(error.sentence()))?;
        let repository = self.repository.map_err(other)?;
        let settings = Settings::load(&self.paths.root).map_err(GitError::Unreadable)?;
        match request.route {
            Route::Pull { .. } => return self.send(merge, repository, &settings),
            Route::There => return self.merge_there(merge, repository, &settings).map(Some),
            Route::Local if board.footing(ix) != Footing::Target => {
                let name = shell_word(&board.name(ix)).into_owned();
                return Err(other(format!("it builds on an unmerged pull request: send it with `dagboard pr {name}`")));
            }
            Route::Local => {}
        }
        repository.check_at_rest(&request.target)?;
        let onto = repository.commit_of(&target_ref(&request.target))?;
        let onto = onto.ok_or_else(|| GitError::NoBranch(request.target.clone()))?;
        let draft = repository.draft_merge(&tree, &onto, request.is_verified)?;
        if self.prove(merge, repository, &settings, &draft)? {
            return Ok(None);
        }
        let contents = Contents::new(board, ix, &draft);
        let is_empty = repository.is_empty(&Change::new(&onto, draft.result()))? && draft.parts().len() < 2;
        let built = match is_empty {
            true => repository.build(&draft, &contents.messages(true, None))?,
            false => self.build_and_check(merge, repository, &settings, &draft)?,
        };
        let (landed, carried) = contents.landings(&built, request.batch);
        if built.tip != onto {
            repository.audit(&draft, &built)?;
            if !self.tell_of_landing(merge, landed.clone(), contents.brings())? {
                return Ok(None);
            }
            if let Landing::TargetMoved = repository.land(&request.target, &onto, &built.tip)? {
                return Ok(None);
            }
        }
        Ok(Some(MergeStep::Finish { landed, carried }))
    }

    /// After this it is too late to cancel. False if work that it `brings` has been taken back.
    fn tell_of_landing(&mut self, merge: &Merge, landed: Landed, brings: Vec<TaskIx>) -> Step<bool> {
        if self.watcher.is_impatient() {
            return Err(Halt::Unwanted);
        }
        match self.tell(merge.ix, merge.request, MergeStep::Land { landed, brings, seen: merge.board.seq() }) {
            Err(Halt::Unwanted) => Ok(false),
            told => told.map(|()| true),
        }
    }

    fn has_landed(&self, request: &MergeRequest, commit: &str) -> bool {
        let is_ancestor = ["merge-base", "--is-ancestor", commit, &target_ref(&request.target)];
        self.repository.is_ok_and(|repository| repository.git().succeeds(&is_ancestor))
    }

    /// Returns the commits that passed.
    fn build_and_check(
        &mut self,
        merge: &Merge,
        repository: &Repository,
        settings: &Settings,
        draft: &Draft,
    ) -> Step<Built> {
        let Merge { board, ix, request, .. } = *merge;
        let contents = Contents::new(board, ix, draft);
        let mut messages = contents.messages(request.squash.unwrap_or(settings.merge.squash), request.message.as_ref());
        if !request.is_verified {
            return Ok(repository.build(draft, &messages)?);
        }
        verdict::check_protected(board, ix, repository, draft)?;
        let remeasure = verdict::remeasure(board, ix, repository, draft)?;
        let edited = if settings.merge.verify.is_some() { contents.edited(repository)? } else { Vec::new() };
        let checks = checks::of(board, ix, settings, &[&contents.brings(), merge.along].concat(), &edited)?;
        let [before_commit, on_message] =
            [Hook::PreMergeCommit, Hook::CommitMsg].map(|hook| repository.hook_script(hook));
        if checks.is_empty() && remeasure.is_none() && before_commit.is_none() && on_message.is_none() {
            return Ok(repository.build(draft, &messages)?);
        }

        // What follows can take long, and a stand-in for a host would keep a real one out meanwhile.
        self.client.hang_up();
        // Found now, so that nobody waits out the checks for a merge that cannot land.
        if !request.route.is_remote() {
            repository.check_room(&request.target, draft.onto(), draft.result())?;
        }
        checker::await_any_checks(self.paths).map_err(|error| Halt::Board(self.paths.unusable(error)))?;
        let _ = std::fs::remove_file(self.paths.merge_log(board[ix].uuid));
        let all = checks.iter().chain(remeasure.iter().map(|remeasure| &remeasure.check));
        self.watcher.checking(&board.name(ix), &Vec::from_iter(all.map(|check| check.script.as_str())));
        let worktree = &settings.worktree;
        let stage = repository.stage(
            &worktree_name("merge", board),
            &worktree.dir,
            &worktree.copy,
            draft.onto(),
            draft.result(),
        )?;
        let site = Site::new(stage, settings, board, &[&contents.brings()[..], &[ix]].concat())?;
        // Hooks need the tools that `setup` installs, as checks do.
        if !worktree.setup.is_empty() {
            self.run(merge, &site, checks::setup(board, ix, settings))?;
            site.stage.note_setup()?;
        }
        let hook = |script: &str| vec![checks::of_project(board, ix, Purpose::Hook, script)];
        before_commit.map(|script| self.run(merge, &site, hook(&script))).transpose()?;
        for (Message { text, of_merge }, task) in messages.iter_mut().zip(contents.authors()) {
            let Some(script) = &on_message else { break };
            let script = format!("{script} -- {}", shell_word(&site.message_file().to_string_lossy()));
            *text = self.pass_message(merge, &site, hook(&script), task, text)?;
            if let Some(of_merge) = of_merge {
                *of_merge = self.pass_message(merge, &site, hook(&script), task, of_merge)?;
            }
        }
        let built = repository.build(draft, &messages)?;
        site.stage.check_out(&built.tip)?;
        self.run(merge, &site, checks).map_err(|halt| blame_absent_work(halt, draft))?;
        if let Some(remeasure) = remeasure {
            remeasure.judge(&self.run(merge, &site, vec![remeasure.check.clone()])?)?;
        }
        Ok(built)
    }

    /// Returns the message for the commit of `task` as the `commit-msg` hook leaves it.
    fn pass_message(&mut self, merge: &Merge, site: &Site, hook: Vec<Check>, task: TaskIx, text: &str) -> Step<String> {
        site.write_message(text)?;
        match self.find(merge, site, hook)? {
            Ok(_) => Ok(site.read_message()?),
            Err((_, output)) => Err(MergeProblem::MessageRefused { task, output }.into()),
        }
    }

    /// Returns what the last of `checks` printed.
    fn run(&mut self, merge: &Merge, site: &Site, checks: Vec<Check>) -> Step<String> {
        self.find(merge, site, checks)?.map_err(|(check, output)| match check.purpose {
            Purpose::Setup => other(format!("setup `{}` failed where the merge is checked: {output}", check.script)),
            Purpose::Hook => other(format!("the pre-merge-commit hook refused it: {output}")),
            Purpose::Verify | Purpose::Measure => MergeProblem::CheckFailed { command: check.script, output }.into(),
        })
    }

    /// What the last of `checks` printed, or the one that failed and how.
    fn find(
        &mut self,
        merge: &Merge,
        site: &Site,
        checks: Vec<Check>,
    ) -> Step<std::result::Result<String, (Box<Check>, String)>> {
        let paths = self.paths;
        match site.run(merge.board[merge.ix].uuid, checks, paths, self.wanting(merge.ix)).map_err(other)? {
            Finding::Passed(output) => Ok(Ok(output)),
            Finding::Failed(check, output) | Finding::TimedOut(check, output) => Ok(Err((check, output))),
            Finding::Stopped => Err(Halt::Unwanted),
        }
    }

    /// Says whether the merge of `ix` is still wanted.
    fn wanting(&mut self, ix: TaskIx) -> impl FnMut() -> bool {
        let mut looked_at = None;
        move || {
            let length = journal::length(&self.paths.journal());
            let mut is_checking = || {
                let board = self.client.recorded();
                self.client.hang_up();
                board.is_ok_and(|board| board.get(ix).is_some_and(|task| is_under_way(task.merge())))
            };
            !self.watcher.is_impatient() && (looked_at.replace(length) == Some(length) || is_checking())
        }
    }

    /// Proves the work that `draft` brings and that needs it. If there was any, the merge has to be looked at again.
    fn prove(&mut self, merge: &Merge, repository: &Repository, settings: &Settings, draft: &Draft) -> Step<bool> {
        let Merge { board, ix, request, .. } = *merge;
        let mut orders = Vec::new();
        let brings = Contents::new(board, ix, draft).brings();
        for task in
            brings.into_iter().filter(|&task| request.is_verified && settings.proves && board.can_be_proved(task))
        {
            let change = Provable::of(board, task, repository)?;
            let is_proved =
                board[task].last_proof.as_ref().is_some_and(|it| it.head == change.head() && it.fault.is_none());
            if change.touches_tests() && !(is_proved && board[task].proof().is_some()) {
                self.client.hang_up();
                self.watcher.proving(&board.name(task));
                let mut is_wanted = self.wanting(ix);
                let mut trials = Trials::open(board, repository, settings, Urgency::Awaited, &mut is_wanted)?;
                let proof = change.prove(&mut trials)?;
                // If the checks fail there anyway, they are about to stop this merge by themselves.
                orders.extend(proof.fault.is_none().then(|| change.order(proof, false)));
            }
        }
        let has_news = !orders.is_empty();
        orders.into_iter().try_for_each(|order| self.client.command(order).map(drop)).map_err(Halt::Board)?;
        Ok(has_news)
    }
}

fn other(cause: impl ToString) -> Halt {
    MergeProblem::Other(cause.to_string()).into()
}

fn is_under_way(merge: &MergeState) -> bool {
    matches!(merge, MergeState::Checking(_) | MergeState::Landing(..))
}

/// Work that passed on top of something else may fail only for the lack of that.
fn blame_absent_work(halt: Halt, draft: &Draft) -> Halt {
    match halt {
        Halt::Problem(MergeProblem::CheckFailed { command, .. }) if !draft.plan.absent.is_empty() => {
            MergeProblem::RestsOn { tasks: draft.plan.absent.clone(), failed_check: Some(command) }.into()
        }
        other => other,
    }
}
