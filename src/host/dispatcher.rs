//! The loop that feeds the engine. It sleeps until there is input or a deadline, commits all that
//! is waiting as one group, and only then answers and runs effects.

use super::git_jobs::{GitJobs, READERS_PATIENCE, Ticket};
use super::input::{Input, PeerId};
use super::keepers::Keepers;
use super::merges::Merges;
use super::peers::Peers;
use super::queries::GitNeed;
use super::silence::Lookout;
use super::{Lock, alerts, queries};
use crate::base::error::{Error, Result};
use crate::base::paths::BoardPaths;
use crate::base::sys::{self, ClockOffset};
use crate::base::units::{Delay, Millis, Time};
use crate::board::bundle::Bundles;
use crate::board::event::{Event, Record, TaskEvent};
use crate::board::observation::Observation;
use crate::board::setup::{QueueWorker, Scope, Setup};
use crate::board::worktree::Worktree;
use crate::board::{AttemptId, Board, MissionIx, Status};
use crate::engine::command::{Caller, Command, Receipt, Reply};
use crate::engine::keepers::{KeeperControl, KeeperUpdate};
use crate::engine::{Effect, Engine};
use crate::git::survey::Survey;
use crate::merger::Turn;
use crate::present::feed::EventView;
use crate::protocol::connection::HostRole;
use crate::protocol::host::{CommandRequest, Greeting, Request, Response, RunOverrides, Subscription};
use crate::protocol::job::Job;
use crate::settings::Watched;
use crate::store::Store;
use crate::store::shelf;
use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::Duration;
use tokio::net::UnixListener;
use tokio::sync::mpsc::{UnboundedReceiver, UnboundedSender};

/// How long sled may lag behind the journal.
const CHECKPOINT_DELAY: Millis = Millis::secs(2);
/// How soon to look again at a full disk, or at the settings while tasks wait on them.
const RECHECK: Millis = Millis::secs(1);
/// After a takeover, how long attached runs get to lend their environments before others start their tasks.
const TAKEOVER_GRACE: Millis = Millis(500);
const GOODBYE: Duration = Duration::from_secs(1);

/// The answers that wait for a group's commit.
#[derive(Default)]
struct Group {
    replies: Vec<(PeerId, Result<Reply>)>,
    receipts: Vec<Receipt>,
    new_watchers: Vec<PeerId>,
    gone: Vec<PeerId>,
}

/// A request that waits for a survey.
struct Deferred {
    peer: PeerId,
    request: Request,
    ticket: Ticket,
    /// When it goes on without one.
    until: Option<Time>,
}

pub struct Dispatcher {
    paths: BoardPaths,
    binary: PathBuf,
    role: HostRole,
    engine: Engine,
    store: Store,
    settings: Watched,
    keepers: Keepers,
    merges: Merges,
    git: GitJobs,
    deferred: Vec<Deferred>,
    lookout: Lookout,
    peers: Peers,
    inputs: UnboundedSender<Input>,
    overrides: BTreeMap<MissionIx, RunOverrides>,
    /// Keepers' vital updates, kept until they are committed.
    uncommitted_updates: Vec<(AttemptId, KeeperUpdate)>,
    /// Queries that cannot be answered yet, each with when it came.
    waiting: Vec<(PeerId, Request, Time)>,
    /// The setup that watchers were last told of.
    announced: Setup,
    /// As of the last step.
    clock: ClockOffset,
    checkpoint_at: Option<Time>,
    takeover_grace: Option<Delay>,
    disk_fault: Option<Error>,
    hook_fault: Option<String>,
    /// Those who asked the host to stop, and whether it must first see its attempts end.
    stop_requests: Vec<(PeerId, bool)>,
    is_leaving: bool,
}

impl Dispatcher {
    pub fn new(
        paths: BoardPaths,
        role: HostRole,
        store: Store,
        board: Board,
        inputs: UnboundedSender<Input>,
    ) -> Dispatcher {
        let mut keepers = Keepers::new(paths.clone(), inputs.clone());
        let ended = keepers.adopt(&board).into_iter();
        let (now, clock) = sys::read_clock();
        Dispatcher {
            uncommitted_updates: ended
                .map(|(attempt, ending)| (attempt, KeeperUpdate::Ended(Box::new(ending))))
                .collect(),
            git: GitJobs::new(&board),
            deferred: Vec::new(),
            engine: Engine::new(board, uuid::Uuid::new_v4().as_u64_pair().0),
            settings: Watched::new(&paths.root),
            binary: sys::own_path(),
            paths,
            role,
            store,
            keepers,
            merges: Merges::default(),
            lookout: Lookout::default(),
            peers: Peers::default(),
            inputs,
            overrides: BTreeMap::new(),
            waiting: Vec::new(),
            announced: Setup::default(),
            clock,
            checkpoint_at: None,
            takeover_grace: Some(Delay { from: now, until: now + TAKEOVER_GRACE }),
            disk_fault: None,
            hook_fault: None,
            stop_requests: Vec::new(),
            is_leaving: false,
        }
    }

    pub async fn run(
        mut self,
        listener: std::os::unix::net::UnixListener,
        mut inbox: UnboundedReceiver<Input>,
        lock: Lock,
    ) {
        let Ok(listener) = UnixListener::from_std(listener) else { return };
        let mut inputs = Vec::new();
        self.step(Vec::new());
        while !self.has_finished() {
            let sleep = self.deadline().map(|deadline| deadline.since(sys::now()).duration());
            tokio::select! {
                _ = inbox.recv_many(&mut inputs, 1024) => {}
                () = tokio::time::sleep(sleep.unwrap_or_default()), if sleep.is_some() => {}
                accepted = listener.accept() => {
                    match accepted {
                        Ok((stream, _)) => self.peers.admit(stream, &self.greeting(), self.inputs.clone()),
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

    fn greeting(&self) -> Greeting {
        Greeting::new(self.role == HostRole::Brief, self.store.offset())
    }

    fn has_finished(&self) -> bool {
        let is_quiet = self.engine.board().with_status(Status::Running).is_empty() || self.disk_fault.is_some();
        // The next host opens the board afresh, and mends it if it can.
        let has_lost_journal = self.disk_fault.is_some() && self.store.is_unlinked();
        self.is_leaving
            || has_lost_journal
            || !self.stop_requests.is_empty()
                && (is_quiet || self.stop_requests.iter().all(|(_, interrupts)| !interrupts))
    }

    fn deadline(&self) -> Option<Time> {
        let recheck = sys::now() + RECHECK;
        if self.disk_fault.is_some() {
            return Some(recheck);
        }
        let board = self.engine.board();
        let may_depend_on_settings =
            !board.out_of_budget().is_empty() || board.queue().lines().any(|(lane, _)| board.lane_hold(lane).is_none());
        let queries = self.waiting.iter().filter_map(|(_, request, asked)| queries::deadline(request, *asked));
        let own = [
            self.engine.deadline(),
            self.takeover_grace.map(|delay| delay.until),
            self.checkpoint_at,
            self.lookout.deadline(),
            self.merges.deadline(board),
            self.git.deadline(),
            self.deferred.iter().filter_map(|deferred| deferred.until).min(),
            self.keepers.deadline(),
            may_depend_on_settings.then_some(recheck),
        ];
        own.into_iter().flatten().chain(queries).min()
    }

    /// Returns the time, once all that counts time knows of any jump of the clock.
    fn follow_clock(&mut self) -> Time {
        let (now, clock) = sys::read_clock();
        let jump = clock.since(std::mem::replace(&mut self.clock, clock));
        if jump.is_jump() {
            self.waiting.iter_mut().for_each(|(_, _, asked)| *asked = *asked + jump);
            self.checkpoint_at = self.checkpoint_at.map(|due| due + jump);
            self.merges.follow_clock(jump);
            self.git.follow_clock(jump);
            self.deferred.iter_mut().for_each(|deferred| deferred.until = deferred.until.map(|until| until + jump));
        }
        self.engine.follow_clock(now, self.keepers.skipped(clock));
        now
    }

    fn step(&mut self, inputs: Vec<Input>) {
        let now = self.follow_clock();
        self.keepers.look();
        self.takeover_grace.take_if(|delay| delay.is_over(now));
        self.settings.refresh();
        self.update_setup();
        self.keepers.cancel_noted(&mut self.engine, now);
        for (attempt, update) in &self.uncommitted_updates {
            self.engine.keeper_update(now, *attempt, update.clone());
        }
        let mut group = Group::default();
        for input in inputs {
            self.take(input, now, &mut group);
        }
        self.resume_deferred(now, &mut group);
        self.update_setup();
        self.engine.advance(now);
        self.lookout.look_if_due(&mut self.engine, &self.paths, now);
        let records = self.commit(&group.receipts);
        self.merges.start_next(self.engine.board(), &self.paths, &self.overrides, &self.inputs, now);
        for record in &records {
            if let Event::Task(ix, TaskEvent::Merged(_)) = record.event {
                self.git.note_merged(ix);
            }
        }
        self.git.advance(self.engine.board(), &self.paths, &self.inputs, now);

        self.announce(records, &group.new_watchers);
        for (peer, reply) in group.replies {
            let reply = reply.and_then(|reply| self.disk_fault.clone().map_or(Ok(reply), Err));
            self.peers.send(peer, reply.map_or_else(Response::Failed, Response::Reply));
        }
        self.excuse_unrecorded_ends();
        let board = self.engine.board();
        let peers = &mut self.peers;
        self.waiting.retain(|(peer, request, asked)| match queries::answer(board, request, *asked, now) {
            Some(response) => {
                peers.send(*peer, response);
                false
            }
            None => !group.gone.contains(peer),
        });
        for peer in group.gone {
            self.peers.remove(peer);
        }

        if self.checkpoint_at.take_if(|due| *due <= now).is_some() {
            self.engine.with_shelf(|board| self.store.checkpoint(board));
        } else if self.store.is_checkpoint_due(self.engine.board()) {
            self.checkpoint_at.get_or_insert(now + CHECKPOINT_DELAY);
        }
    }

    /// On a full disk, whoever waits for processes to end need not also wait until that can be recorded.
    fn excuse_unrecorded_ends(&mut self) {
        let ended = self.uncommitted_updates.iter().filter(|(_, update)| matches!(update, KeeperUpdate::Ended(_)));
        for (attempt, _) in ended {
            for (_, request, _) in &mut self.waiting {
                if let Request::AwaitStopped(tasks) = request {
                    tasks.retain(|&ix| {
                        self.engine.board().get(ix).is_none() || self.engine.board().live_attempt(ix) != Some(*attempt)
                    });
                }
            }
        }
    }

    fn take(&mut self, input: Input, now: Time, group: &mut Group) {
        match input {
            Input::Request(peer, Err(error)) => self.peers.send(peer, Response::Failed(error)),
            Input::Request(peer, Ok(request)) => self.receive(peer, request, now, group),
            Input::Gone(peer) => {
                self.peers.subscribe(peer, Default::default());
                group.gone.push(peer);
            }
            Input::Update(attempt, update) => self.hear(attempt, update, now),
            Input::KeeperGone(name, last) => {
                if let Some((attempt, ending)) = self.keepers.lose(&name, *last) {
                    self.hear(attempt, KeeperUpdate::Ended(Box::new(ending)), now);
                }
            }
            Input::KeeperOfOtherVersion(name) => {
                if let Some((attempt, ending)) = self.keepers.refuse(&name) {
                    self.hear(attempt, KeeperUpdate::Ended(Box::new(ending)), now);
                }
            }
            Input::Surveyed(observations) => self.observe(observations, now),
            Input::Freed => {
                self.git.freeing_ended();
                self.git.ask([]);
            }
            Input::HookEnded(fault) => self.hook_fault = fault,
            Input::MergerEnded => self.merges.ended(),
            Input::Leave => self.is_leaving = true,
        }
    }

    /// Serves `request`, unless it must first wait for git.
    fn receive(&mut self, peer: PeerId, request: Request, now: Time, group: &mut Group) {
        if let Err(error) = self.unshelve(|board| queries::shelved_reach(board, &request)) {
            return self.peers.send(peer, Response::Failed(error));
        }
        let board = self.engine.board();
        let (ticket, until) = match queries::git_need(board, &request).filter(|_| Survey::is_needed(board)) {
            Some(GitNeed::News) if !self.git.is_stuck(now) => (self.git.ask([]), Some(now + READERS_PATIENCE)),
            Some(GitNeed::Edits(tasks)) => (self.git.ask(tasks.into_iter().map(|ix| Worktree::of(board, ix))), None),
            _ => return self.serve(peer, request, now, group),
        };
        self.deferred.push(Deferred { peer, request, ticket, until });
    }

    fn resume_deferred(&mut self, now: Time, group: &mut Group) {
        self.deferred.retain(|deferred| !group.gone.contains(&deferred.peer));
        let is_due = |deferred: &mut Deferred| {
            self.git.is_answered(deferred.ticket) || deferred.until.is_some_and(|until| until <= now)
        };
        for Deferred { peer, request, .. } in self.deferred.extract_if(.., is_due).collect::<Vec<_>>() {
            self.serve(peer, request, now, group);
        }
    }

    fn serve(&mut self, peer: PeerId, request: Request, now: Time, group: &mut Group) {
        match request {
            Request::Command(order) => {
                let reply = self.obey(*order, now, group);
                group.replies.push((peer, reply));
            }
            Request::Stop { interrupt } => {
                if interrupt {
                    let _ = self.engine.command(now, &Caller::Person, Command::InterruptAll);
                }
                self.stop_requests.push((peer, interrupt));
            }
            Request::Watch(Subscription { mission: Some(mission), .. })
                if mission.get() >= self.engine.board().missions().len() =>
            {
                let error = Error::storage("the mission is no longer on the board").hint("run the plan again");
                self.peers.send(peer, Response::Failed(error));
            }
            request => {
                if let Err(error) = self.unshelve(|board| queries::shelved_reach(board, &request)) {
                    return self.peers.send(peer, Response::Failed(error));
                }
                if let Request::Watch(subscription) = &request {
                    self.overrides.extend(subscription.mission.zip(subscription.overrides.clone()));
                    self.peers.subscribe(peer, subscription.clone());
                    group.new_watchers.push(peer);
                    if Survey::is_needed(self.engine.board()) {
                        self.git.ask([]);
                    }
                }
                self.waiting.push((peer, request, now));
            }
        }
    }

    fn observe(&mut self, observations: Vec<Observation>, now: Time) {
        self.git.survey_ended();
        match self.unshelve(|board| board.shelved_among(observations.iter().map(|seen| seen.ix))) {
            Ok(()) => self.engine.observe(now, observations),
            Err(error) => tracing::warn!(fault = error.message, "what git shows cannot be taken in"),
        }
    }

    fn unshelve(&mut self, pick: impl Fn(&Board) -> Bundles) -> Result<()> {
        self.engine.with_shelf(|board| shelf::load(&self.paths, board, pick))
    }

    fn hear(&mut self, attempt: AttemptId, update: KeeperUpdate, now: Time) {
        if matches!(update, KeeperUpdate::Ended(_)) && self.keepers.find_cancel_note(attempt) {
            self.keepers.cancel_noted(&mut self.engine, now);
        }
        if update.is_vital() {
            self.uncommitted_updates.push((attempt, update.clone()));
        }
        self.engine.keeper_update(now, attempt, update);
    }

    fn obey(&mut self, order: CommandRequest, now: Time, group: &mut Group) -> Result<Reply> {
        let earlier = order.sent_at.map(|offset| self.store.receipt(order.id, offset)).transpose();
        let reply = match earlier.map_err(|error| self.paths.unusable(error))?.flatten() {
            Some(reply) => reply,
            None => {
                self.unshelve(|board| order.command.shelved_reach(board, &order.caller))?;
                let reply = self.engine.command(now, &order.caller, order.command)?;
                group.receipts.push(Receipt { request: order.id, reply: reply.clone() });
                reply
            }
        };
        self.overrides.extend(reply.mission.zip(order.overrides));
        Ok(reply)
    }

    fn update_setup(&mut self) {
        let mut rules = self.settings.rules().clone();
        if let HostRole::Lasting { jobs: Some(jobs), .. } = self.role {
            rules.jobs = jobs;
        }
        let scope = if self.role == HostRole::Brief || self.is_leaving || !self.stop_requests.is_empty() {
            Scope::Nothing
        } else if self.peers.subscriptions().any(|subscription| {
            subscription.everything && !(subscription.is_returning && self.takeover_grace.is_some())
        }) {
            Scope::Everything
        } else {
            Scope::Missions(self.peers.subscriptions().filter_map(|subscription| subscription.mission).collect())
        };
        let faults = [
            self.disk_fault.as_ref().map(Error::sentence),
            self.keepers.fault(self.engine.board()),
            self.settings.fault(),
            self.hook_fault.clone(),
        ];
        self.engine.set_setup(Setup {
            rules,
            scope,
            mission_jobs: self
                .overrides
                .iter()
                .filter_map(|(mission, overrides)| Some((*mission, overrides.jobs?)))
                .collect(),
            unattended: self
                .peers
                .subscriptions()
                .filter(|subscription| subscription.is_unattended)
                .filter_map(|subscription| subscription.mission)
                .collect(),
            root: self.paths.root.display().to_string(),
            queue_worker: match self.engine.board().next_merge() {
                Some(_) => Turn::holder(&self.paths),
                None => QueueWorker::Nobody,
            },
            trouble: faults.into_iter().flatten().next(),
        });
    }

    /// Makes the group durable and runs its effects, or undoes it.
    fn commit(&mut self, receipts: &[Receipt]) -> Vec<Record> {
        self.disk_fault = self.store.commit(self.engine.board(), self.engine.pending(), receipts).err();
        if let Some(fault) = &self.disk_fault {
            tracing::warn!(fault = fault.message, "a commit failed, and is rolled back");
            self.engine.roll_back();
            self.update_setup();
            return Vec::new();
        }
        let (records, effects, changes) = self.engine.commit();
        self.store.note(changes);
        for (attempt, _) in
            self.uncommitted_updates.drain(..).filter(|(_, update)| matches!(update, KeeperUpdate::Ended(_)))
        {
            self.keepers.release(attempt);
        }
        let board = self.engine.board();
        if tracing::enabled!(tracing::Level::DEBUG) {
            for view in records.iter().map(|record| EventView::new(board, record)) {
                tracing::debug!(
                    seq = view.seq,
                    kind = view.kind.name(),
                    mission = view.mission,
                    task = view.task,
                    "committed"
                );
            }
        }
        for effect in effects {
            tracing::debug!(?effect);
            match effect {
                Effect::Launch(attempt) => {
                    let environment =
                        self.overrides.get(&board[attempt.task].mission).map(|overrides| overrides.environment.clone());
                    self.keepers.launch(
                        Job::new(board, attempt, self.settings.get(), &self.paths, &self.binary, environment),
                        self.clock,
                    );
                }
                Effect::Instruct(attempt) => self.keepers.instruct(attempt, KeeperControl::of(board, attempt.task)),
            }
        }
        if let Some(hook) = &self.settings.get().on_event {
            let news = records
                .iter()
                .filter(|record| !record.is_persons_own_block())
                .map(|record| EventView::new(board, record));
            for event in news.filter(|event| self.settings.get().notify_on.contains(&event.kind)) {
                alerts::run(hook, &self.paths, &event, &self.inputs);
            }
        }
        records
    }

    /// New watchers are left out: the state that they are about to get has these events in it.
    fn announce(&mut self, records: Vec<Record>, new_watchers: &[PeerId]) {
        let setup = &self.engine.board().setup;
        let setup = (*setup != self.announced).then(|| Box::new(setup.clone()));
        if let Some(setup) = &setup {
            self.announced = Setup::clone(setup);
        }
        if setup.is_some() || !records.is_empty() {
            self.peers.broadcast(&Response::Changed { records, setup }, new_watchers);
        }
    }

    async fn close(mut self, lock: Lock) {
        tracing::info!("closing the board");
        self.git.close();
        if lock.is_void() {
            return finish(self.peers.close()).await;
        }
        let _ = std::fs::remove_file(self.paths.socket());
        if !self.stop_requests.is_empty() {
            let _ = std::fs::write(self.paths.stop_marker(), "");
        }
        finish(self.keepers.close()).await;
        let store = self.store;
        self.engine.with_shelf(|board| store.close(board));
        drop(lock);
        let is_quiet = self.engine.board().with_status(Status::Running).is_empty();
        for &(peer, interrupts) in &self.stop_requests {
            // Whoever asked then ends the processes without a host.
            let left = || Error::storage("the host left before its attempts had ended").hint("give the command again");
            let fault = self.disk_fault.clone().or_else(|| (!is_quiet).then(left)).filter(|_| interrupts);
            self.peers.send(peer, fault.map_or(Response::Done, Response::Failed));
        }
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
