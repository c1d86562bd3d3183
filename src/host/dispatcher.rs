//! The loop around the host's logic. It sleeps until there is input or a deadline, and does what a step says.

use super::awake::Awake;
use super::callers::Callers;
use super::environments::Environments;
use super::git_jobs::GitJobs;
use super::input::Input;
use super::keepers::Keepers;
use super::logic::{Action, Conditions, Disk, HostLogic, HostRole, News};
use super::merges::Merges;
use super::peers::Peers;
use super::pulls::Pulls;
use super::trials::Trials;
use super::{Lock, alerts, last_output, register};
use crate::base::error::Result;
use crate::base::paths::BoardPaths;
use crate::base::sys::{self, ClockOffset};
use crate::base::units::{Millis, Time};
use crate::board::event::{Event, Record, TaskEvent};
use crate::board::setup::QueueWorker;
use crate::board::shelf::{Bundles, Unpacked};
use crate::board::{Board, Task};
use crate::engine::attempts::keepers::{KeeperControl, KeeperUpdate};
use crate::engine::attempts::silence::LastOutput;
use crate::engine::command::{Receipt, Reply};
use crate::engine::{Effect, Engine};
use crate::keeper::job::JobSteps;
use crate::present::feed::{EventView, RecordNews};
use crate::protocol::host::{Greeting, Response};
use crate::protocol::job::Job;
use crate::protocol::turn::Turn;
use crate::settings::Watched;
use crate::store::{Store, shelf};
use std::path::PathBuf;
use std::time::Duration;
use tokio::net::{UnixListener, UnixStream};
use tokio::sync::mpsc::{UnboundedReceiver, UnboundedSender};
use uuid::Uuid;

/// How long sled may lag behind the journal.
const CHECKPOINT_DELAY: Millis = Millis::secs(2);
const GOODBYE: Duration = Duration::from_secs(1);

struct Files<'a>(&'a mut Store, &'a BoardPaths);

impl Disk for Files<'_> {
    fn commit(&mut self, board: &Board, records: &[Record], receipts: &[Receipt]) -> Result<()> {
        let stored = self.0.commit(board, records, receipts);
        stored.inspect_err(|fault| tracing::warn!(fault = fault.message, "a commit failed, and is rolled back"))
    }

    fn receipt(&self, request: Uuid, offset: u64) -> Result<Option<Reply>> {
        self.0.receipt(request, offset).map_err(|error| self.1.unusable(error))
    }

    fn unshelve(&self, bundles: Bundles) -> Result<Unpacked> {
        shelf::read(self.1, bundles)
    }

    fn last_output(&self, task: &Task) -> Option<LastOutput> {
        last_output::of(task, self.1)
    }

    fn queue_worker(&self) -> QueueWorker {
        Turn::holder(self.1)
    }
}

pub struct Dispatcher {
    paths: BoardPaths,
    binary: PathBuf,
    is_brief: bool,
    logic: HostLogic,
    store: Store,
    settings: Watched,
    environments: Environments,
    keepers: Keepers,
    merges: Merges,
    pulls: Pulls,
    trials: Trials,
    git: GitJobs,
    peers: Peers,
    callers: Callers,
    awake: Awake,
    inputs: UnboundedSender<Input>,
    /// As of the last step.
    clock: ClockOffset,
    checkpoint_at: Option<Time>,
    hook_fault: Option<String>,
}

impl Dispatcher {
    pub fn new(paths: BoardPaths, role: HostRole, store: Store, board: Board, inputs: UnboundedSender<Input>) -> Self {
        let (now, clock) = sys::read_clock();
        Dispatcher {
            binary: sys::own_path(),
            is_brief: role == HostRole::Brief,
            store,
            settings: Watched::new(&paths.root),
            environments: Environments::new(&paths),
            keepers: Keepers::new(paths.clone(), inputs.clone()),
            merges: Merges::default(),
            pulls: Pulls::default(),
            trials: Trials::default(),
            git: GitJobs::new(&board, paths.clone(), inputs.clone()),
            callers: Callers::default(),
            awake: Awake::default(),
            peers: Peers::new(inputs.clone()),
            logic: HostLogic::new(role, Engine::new(board, Uuid::new_v4().as_u64_pair().0), now),
            paths,
            inputs,
            clock,
            checkpoint_at: None,
            hook_fault: None,
        }
    }

    pub async fn run(
        mut self,
        listener: std::os::unix::net::UnixListener,
        mut inbox: UnboundedReceiver<Input>,
        lock: Lock,
    ) {
        let Ok(listener) = UnixListener::from_std(listener) else { return };
        let ended = self.keepers.adopt(self.logic.board()).into_iter();
        self.step(ended.map(|(attempt, end)| Input::News(News::Update(attempt, KeeperUpdate::Ended(end.into())))));
        let mut inputs = Vec::new();
        // Without its journal it leaves. The next host opens the board afresh, and mends it if it can.
        while !(self.logic.has_finished() || self.logic.disk_fault.is_some() && self.store.is_unlinked()) {
            let sleep = self.deadline().map(|deadline| deadline.since(sys::now()).duration());
            tokio::select! {
                _ = inbox.recv_many(&mut inputs, 1024) => {}
                () = tokio::time::sleep(sleep.unwrap_or_default()), if sleep.is_some() => {}
                accepted = listener.accept() => {
                    match accepted {
                        Ok((stream, _)) => self.admit(stream),
                        // Out of descriptors: give some a moment to close.
                        Err(_) => tokio::time::sleep(Duration::from_millis(10)).await,
                    }
                    continue;
                }
            }
            self.step(std::mem::take(&mut inputs));
        }
        lock.sign_off();
        drop(listener);
        self.close(lock).await;
    }

    fn admit(&mut self, stream: UnixStream) {
        if let Some((peer, credentials)) = self.peers.admit(stream, &Greeting::new(self.is_brief, self.store.offset()))
        {
            self.callers.admit(peer, credentials, &self.keepers, self.logic.board(), &self.paths);
        }
    }

    fn deadline(&self) -> Option<Time> {
        let own = [
            self.checkpoint_at,
            self.merges.deadline(self.logic.board()),
            self.next_following(),
            self.trials.deadline(),
            self.git.deadline(),
            self.keepers.deadline(),
        ];
        own.into_iter().chain([self.logic.deadline(sys::now())]).flatten().min()
    }

    fn next_following(&self) -> Option<Time> {
        self.pulls.deadline(self.logic.board(), self.settings.get().merge.follow_every)
    }

    fn step(&mut self, inputs: impl IntoIterator<Item = Input>) {
        let (now, clock) = sys::read_clock();
        let jump = clock.since(std::mem::replace(&mut self.clock, clock));
        if jump.is_jump() {
            self.checkpoint_at = self.checkpoint_at.map(|due| due + jump);
            self.merges.follow_clock(jump);
            self.pulls.follow_clock(jump);
            self.trials.follow_clock(jump);
            self.git.follow_clock(jump);
        }
        self.keepers.look();
        self.settings.refresh();
        let news = Vec::from_iter(inputs.into_iter().filter_map(|input| self.take(input)));
        if news.iter().any(|news| matches!(news, News::Request(..))) {
            self.settings.look_for_repository();
        }
        let faults = [self.settings.fault(), self.hook_fault.clone(), self.environments.fault.clone()];
        let conditions = Conditions {
            rules: self.settings.rules().clone(),
            root: self.paths.root.display().to_string(),
            trouble: self.keepers.fault(self.logic.board()).or(faults.into_iter().flatten().next()),
            jump,
            skipped: self.keepers.skipped(clock).collect(),
            cancelled: self.keepers.cancelled().collect(),
        };
        for action in self.logic.step(now, &conditions, news, &mut Files(&mut self.store, &self.paths)) {
            self.act(action, now);
        }
        self.merges.start_next(self.logic.board(), &self.paths, &mut self.environments, &self.inputs, now);
        if self.next_following().is_some_and(|due| due <= now) {
            self.pulls.start(&self.paths, &self.inputs);
        }
        let work = (self.logic.board(), self.settings.get().merge.rehearse);
        self.trials.advance(work, &self.paths, &mut self.environments, &self.inputs, now);
        self.environments.forget_ended(self.logic.board());
        self.awake.follow(self.logic.board(), self.settings.get().keep_awake, &self.paths.root);
        self.git.advance(self.logic.board(), now);
        if self.checkpoint_at.take_if(|due| *due <= now).is_some() {
            self.logic.engine.with_shelf(|board| self.store.checkpoint(board));
        } else if self.store.is_checkpoint_due(self.logic.board()) {
            self.checkpoint_at.get_or_insert(now + CHECKPOINT_DELAY);
        }
    }

    /// Returns what the logic has to know of `input`.
    fn take(&mut self, input: Input) -> Option<News> {
        let end = |(attempt, ending)| News::Update(attempt, KeeperUpdate::Ended(Box::new(ending)));
        let mut news = None;
        match input {
            Input::News(News::Request(peer, request)) => {
                match self.callers.vet(peer, request, self.logic.board(), &mut self.environments) {
                    Ok(request) => news = Some(News::Request(peer, request)),
                    Err(error) => self.peers.send(&[peer], Response::Failed(error)),
                }
            }
            Input::News(given) => news = Some(given),
            Input::KeeperGone(name, last) => news = self.keepers.lose(&name, *last).map(end),
            Input::KeeperOfOtherVersion(name) => news = self.keepers.refuse(&name).map(end),
            Input::Unreadable(peer, error) => self.peers.send(&[peer], Response::Failed(error)),
            Input::HookEnded(fault) => self.hook_fault = fault,
            Input::TrialsEnded { has_answer } => self.trials.ended(has_answer, sys::now()),
            Input::MergerEnded => self.merges.ended(),
            Input::FollowerEnded { has_answer } => self.pulls.ended(has_answer, sys::now()),
        }
        match &news {
            Some(News::Update(attempt, KeeperUpdate::Ended(_))) => self.keepers.find_cancel_note(*attempt),
            Some(News::Surveyed(_)) => self.git.survey_ended(),
            Some(News::Freed) => self.git.freeing_ended(),
            _ => {}
        }
        news
    }

    fn act(&mut self, action: Action, now: Time) {
        let board = self.logic.board();
        if let Action::Effect(effect) = &action {
            tracing::debug!(?effect);
        }
        match action {
            Action::Committed(records, changes) => {
                self.store.note(changes);
                records.iter().for_each(|record| self.follow(record));
            }
            Action::KeepEnvironment(mission, environment) => self.environments.keep(mission, environment),
            Action::Release(attempt) => self.keepers.release(attempt),
            Action::Effect(Effect::Launch(attempt)) => {
                let environment = self.environments.of(board[attempt.task].mission);
                let job = Job::new(board, attempt, self.settings.get(), &self.paths, &self.binary, environment);
                self.keepers.launch(job, self.clock);
            }
            Action::Effect(Effect::Instruct(attempt)) => {
                self.keepers.instruct(attempt, KeeperControl::of(board, attempt.task))
            }
            Action::Survey(to_collect) => self.git.start_survey(board, to_collect, now),
            Action::Send(peers, response) => self.peers.send(&peers, response),
            Action::HangUp(peer) => {
                self.peers.remove(peer);
                self.callers.forget(peer);
            }
        }
    }

    /// Sees to what an event sets off outside the board.
    fn follow(&mut self, record: &Record) {
        if let Event::Task(ix, TaskEvent::Merged(_)) = record.event {
            self.git.note_merged(ix);
        }
        let settings = self.settings.get();
        if settings.on_event.is_none() && !tracing::enabled!(tracing::Level::DEBUG) {
            return;
        }
        let view = EventView::new(self.logic.board(), record);
        tracing::debug!(seq = view.seq, kind = view.kind.name(), mission = view.mission, task = view.task, "committed");
        let is_news = settings.notify_on.contains(&view.kind) && !record.is_persons_own_block();
        if let Some(hook) =
            settings.on_event.as_ref().filter(|_| is_news && (!self.is_brief || register::has(&self.paths)))
        {
            alerts::run(hook, &self.paths, &view, &self.inputs);
        }
    }

    async fn close(mut self, lock: Lock) {
        tracing::info!("closing the board");
        self.git.close();
        if lock.is_void() {
            return finish(self.peers.close()).await;
        }
        let _ = std::fs::remove_file(self.paths.socket());
        let farewells = self.logic.farewells();
        if !farewells.is_empty() {
            let _ = std::fs::write(self.paths.stop_marker(), "");
        }
        finish(self.keepers.close()).await;
        let store = self.store;
        self.logic.engine.with_shelf(|board| store.close(board));
        drop(lock);
        farewells.into_iter().for_each(|(peer, response)| self.peers.send(&[peer], response));
        finish(self.peers.close()).await;
    }
}

async fn finish(writers: Vec<tokio::task::JoinHandle<()>>) {
    let all = async {
        for writer in writers {
            let _ = writer.await;
        }
    };
    let _ = tokio::time::timeout(GOODBYE, all).await;
}
