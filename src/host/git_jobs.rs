//! The host's use of git: surveys, and freeing the worktrees of work that has landed. Each runs on a thread of its
//! own, one of a kind at a time, so the host never waits for git.

use super::input::Input;
use super::logic::News;
use crate::base::paths::BoardPaths;
use crate::base::units::{Millis, Skew, Time};
use crate::board::merging::Worktree;
use crate::board::setup::Scope;
use crate::board::{Board, TaskIx};
use crate::git::Repository;
use crate::git::leash::Leash;
use crate::git::survey::Survey;
use std::collections::BTreeSet;
use std::thread::JoinHandle;
use std::time::{Duration, Instant};
use tokio::sync::mpsc::UnboundedSender;

/// When a survey stops with what it has, so that a reader gets that much.
const ENOUGH: Duration = Duration::from_secs(4);
/// When a job's git is ended.
const TIMEOUT: Millis = Millis::secs(60);
/// How long a host that leaves waits for a job to end.
const GOODBYE: Duration = Duration::from_secs(2);

struct Job {
    leash: Leash,
    thread: JoinHandle<()>,
    began: Time,
}

impl Job {
    fn start(now: Time, inputs: &UnboundedSender<Input>, work: impl FnOnce(&Leash) -> News + Send + 'static) -> Job {
        let (leash, inputs) = (Leash::default(), inputs.clone());
        let held = leash.clone();
        let thread = std::thread::spawn(move || {
            held.hold();
            let _ = inputs.send(Input::News(work(&held)));
        });
        Job { leash, thread, began: now }
    }

    fn deadline(&self) -> Option<Time> {
        (!self.leash.is_pulled()).then_some(self.began + TIMEOUT)
    }
}

pub struct GitJobs {
    paths: BoardPaths,
    inputs: UnboundedSender<Input>,
    survey: Option<Job>,
    freeing: Option<Job>,
    /// The tasks that have landed, and whose worktrees have yet to be looked at.
    to_free: BTreeSet<TaskIx>,
}

impl GitJobs {
    /// Work may have landed while there was no host.
    pub fn new(board: &Board, paths: BoardPaths, inputs: UnboundedSender<Input>) -> GitJobs {
        GitJobs { paths, inputs, survey: None, freeing: None, to_free: board.worktree_tasks().clone() }
    }

    pub fn survey_ended(&mut self) {
        self.survey = None;
    }

    pub fn freeing_ended(&mut self) {
        self.freeing = None;
    }

    pub fn note_merged(&mut self, ix: TaskIx) {
        self.to_free.insert(ix);
    }

    pub fn deadline(&self) -> Option<Time> {
        self.survey.iter().chain(&self.freeing).filter_map(Job::deadline).min()
    }

    pub fn follow_clock(&mut self, jump: Skew) {
        self.survey.iter_mut().chain(&mut self.freeing).for_each(|job| job.began = job.began + jump);
    }

    /// Starts what is due, and ends what is overdue.
    pub fn advance(&mut self, board: &Board, now: Time) {
        for job in self.survey.iter().chain(&self.freeing).filter(|job| job.deadline().is_some_and(|end| end <= now)) {
            tracing::warn!("git took too long, and is ended");
            job.leash.pull();
        }
        if self.freeing.is_none() && board.setup.scope != Scope::Nothing {
            self.start_freeing(board, now);
        }
    }

    pub fn start_survey(&mut self, board: &Board, to_collect: Vec<Worktree>, now: Time) {
        let survey = Survey::of(board, to_collect);
        let paths = self.paths.clone();
        self.survey = Some(Job::start(now, &self.inputs, move |leash| {
            let seen = survey.run(&paths, Instant::now() + ENOUGH);
            let seen = seen.inspect_err(|fault| tracing::warn!(%fault, "git could not be surveyed"));
            // A git that was ended may have been taken to say no.
            News::Surveyed(seen.ok().filter(|_| !leash.is_pulled()).unwrap_or_default())
        }));
    }

    fn start_freeing(&mut self, board: &Board, now: Time) {
        let has_landed = |ix: &TaskIx| {
            board.get(*ix).is_some_and(|task| {
                task.is_merged()
                    && task.landed.as_ref().is_some_and(|landed| landed.batch.is_some())
                    && task.checkout.as_ref().is_some_and(|checkout| checkout.path.is_some())
            })
        };
        let landed = std::mem::take(&mut self.to_free).into_iter().filter(has_landed);
        let trees: Vec<_> = landed.map(|ix| (Worktree::alone(board, ix), board[ix].spec.clone())).collect();
        if trees.is_empty() {
            return;
        }
        let paths = self.paths.clone();
        self.freeing = Some(Job::start(now, &self.inputs, move |_| {
            for repository in Repository::open(&paths).iter() {
                for fault in trees.iter().filter_map(|(tree, spec)| repository.free(tree, spec, false).err()) {
                    tracing::warn!(%fault, "a worktree could not be freed");
                }
            }
            News::Freed
        }));
    }

    /// A worktree that is being freed gets a moment. A survey is of no more use.
    pub fn close(&mut self) {
        self.survey.iter().for_each(|job| job.leash.pull());
        let began = Instant::now();
        for job in self.survey.take().into_iter().chain(self.freeing.take()) {
            while !job.thread.is_finished() && began.elapsed() < GOODBYE {
                std::thread::sleep(Duration::from_millis(1));
            }
            job.leash.pull();
        }
    }
}
