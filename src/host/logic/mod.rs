//! What a host decides. It takes all the input that is waiting, commits that as one group, and only then says whom to
//! answer and what to start. It does no I/O of its own, so it is tested in memory.

pub mod queries;
mod surveys;
#[cfg(test)]
mod tests;

use crate::base::error::{Error, Result};
use crate::base::units::{Delay, Millis, Skew, Time};
use crate::board::event::{Event, Record, TaskEvent};
use crate::board::merging::{Observation, Worktree};
use crate::board::setup::{QueueWorker, Rules, Scope, Setup};
use crate::board::shelf::{Bundles, Refusal, Shelved, Unpacked};
use crate::board::{AttemptId, Board, Changes, MissionIx, Status, Task};
use crate::engine::attempts::keepers::KeeperUpdate;
use crate::engine::attempts::silence::LastOutput;
use crate::engine::command::{Caller, Cancel, InterruptAll, Receipt, Reply};
use crate::engine::{Effect, Engine};
use crate::protocol::environment::Environment;
use crate::protocol::host::{CommandRequest, Request, Response, RunOverrides, Subscription};
use queries::GitNeed;
use std::collections::BTreeMap;
use surveys::{READERS_PATIENCE, Surveys, Ticket};
use uuid::Uuid;

/// How soon to look again at a full disk, or at the settings while tasks wait on them.
const RECHECK: Millis = Millis::secs(1);
/// After a takeover, how long attached runs get to lend their environments before others start their tasks.
const TAKEOVER_GRACE: Millis = Millis(500);
/// Files give no word when they grow, so this is how soon the mark of a quiet task clears.
const LOOK_FOR_SILENCE: Millis = Millis::secs(2);

pub type PeerId = u64;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum HostRole {
    /// Serves one verb and starts no work.
    Brief,
    Lasting {
        jobs: Option<usize>,
        /// Hosting is all that its process does.
        is_server: bool,
    },
}

/// The files that a step cannot go on without.
pub trait Disk {
    /// Returns once the events are durable. After an error, none of them is stored.
    fn commit(&mut self, board: &Board, records: &[Record], receipts: &[Receipt]) -> Result<()>;
    /// The reply that `request` got, if it was committed at or after `offset`.
    fn receipt(&self, request: Uuid, offset: u64) -> Result<Option<Reply>>;
    fn unshelve(&self, bundles: Bundles) -> Result<Unpacked>;
    fn last_output(&self, task: &Task) -> Option<LastOutput>;
    fn queue_worker(&self) -> QueueWorker;
}

/// How things stand around the host as a step begins.
#[derive(Default)]
pub struct Conditions {
    pub rules: Rules,
    pub root: String,
    /// A fault in a keeper, the settings or a hook.
    pub trouble: Option<String>,
    /// How far the clock has jumped since the last step, and in all during each attempt.
    pub jump: Skew,
    pub skipped: Vec<(AttemptId, Skew)>,
    /// The attempts that were cancelled while the board could not be told.
    pub cancelled: Vec<AttemptId>,
}

pub enum News {
    Request(PeerId, Request),
    Gone(PeerId),
    Update(AttemptId, KeeperUpdate),
    Surveyed(Vec<Observation>),
    /// Worktrees have been freed.
    Freed,
    Leave,
}

pub enum Action {
    /// These events are durable, and have touched this.
    Committed(Vec<Record>, Changes),
    /// The attempt's end is among them, so its keeper is free.
    Release(AttemptId),
    /// The mission goes on in this from now on.
    KeepEnvironment(MissionIx, Environment),
    Effect(Effect),
    Survey(Vec<Worktree>),
    Send(Vec<PeerId>, Response),
    HangUp(PeerId),
}

/// The answers that wait for a group's commit.
#[derive(Default)]
struct Group {
    replies: Vec<(PeerId, Result<Reply>)>,
    receipts: Vec<Receipt>,
    new_watchers: Vec<PeerId>,
    gone: Vec<PeerId>,
    lent: Vec<(MissionIx, Environment)>,
}

/// A request that waits for a survey.
struct Deferred {
    peer: PeerId,
    request: Request,
    ticket: Ticket,
    /// When it goes on without one.
    until: Option<Time>,
}

pub struct HostLogic {
    role: HostRole,
    pub engine: Engine,
    subscriptions: BTreeMap<PeerId, Subscription>,
    /// The slots that attached runs have given their missions.
    mission_jobs: BTreeMap<MissionIx, Option<usize>>,
    surveys: Surveys,
    deferred: Vec<Deferred>,
    /// Queries that cannot be answered yet, each with when it came.
    waiting: Vec<(PeerId, Request, Time)>,
    /// Keepers' vital updates, kept until they are committed.
    uncommitted_updates: Vec<(AttemptId, KeeperUpdate)>,
    /// The setup that watchers were last told of.
    announced: Setup,
    takeover_grace: Option<Delay>,
    /// Until the next look for quiet tasks. `None` while nothing runs.
    silence_pause: Option<Delay>,
    pub disk_fault: Option<Error>,
    /// Those who asked the host to stop, and whether it must first see its attempts end.
    stop_requests: Vec<(PeerId, bool)>,
    is_leaving: bool,
}

impl HostLogic {
    pub fn new(role: HostRole, engine: Engine, now: Time) -> HostLogic {
        HostLogic {
            role,
            engine,
            subscriptions: BTreeMap::new(),
            mission_jobs: BTreeMap::new(),
            surveys: Surveys::default(),
            deferred: Vec::new(),
            waiting: Vec::new(),
            uncommitted_updates: Vec::new(),
            announced: Setup::default(),
            takeover_grace: Some(Delay { from: now, until: now + TAKEOVER_GRACE }),
            silence_pause: None,
            disk_fault: None,
            stop_requests: Vec::new(),
            is_leaving: false,
        }
    }

    pub fn board(&self) -> &Board {
        self.engine.board()
    }

    fn is_quiet(&self) -> bool {
        self.board().with_status(Status::Running).is_empty()
    }

    pub fn has_finished(&self) -> bool {
        let waits = self.stop_requests.iter().any(|(_, interrupts)| *interrupts) && self.disk_fault.is_none();
        self.is_leaving || !self.stop_requests.is_empty() && (self.is_quiet() || !waits)
    }

    /// The answers for those who asked it to stop, once it has. After an error they end the processes without a host.
    pub fn farewells(&self) -> Vec<(PeerId, Response)> {
        let left = || Error::storage("the host left before its attempts had ended").hint("give the command again");
        let fault = self.disk_fault.clone().or_else(|| (!self.is_quiet()).then(left));
        let answer = |interrupts| fault.clone().filter(|_| interrupts).map_or(Response::Done, Response::Failed);
        self.stop_requests.iter().map(|&(peer, interrupts)| (peer, answer(interrupts))).collect()
    }

    /// When a step next has something to do without news.
    pub fn deadline(&self, now: Time) -> Option<Time> {
        if self.disk_fault.is_some() {
            return Some(now + RECHECK);
        }
        let board = self.board();
        let may_depend_on_settings =
            !board.out_of_budget().is_empty() || board.queue().lines().any(|(lane, _)| board.lane_hold(lane).is_none());
        let queries = self.waiting.iter().map(|(_, request, asked)| queries::deadline(request, *asked));
        let pauses = [self.takeover_grace, self.silence_pause].map(|delay| delay.map(|delay| delay.until));
        let own = [self.engine.deadline(), self.surveys.due, may_depend_on_settings.then_some(now + RECHECK)];
        let deferred = self.deferred.iter().map(|deferred| deferred.until);
        own.into_iter().chain(pauses).chain(queries).chain(deferred).flatten().min()
    }

    pub fn step(&mut self, now: Time, conditions: &Conditions, news: Vec<News>, disk: &mut impl Disk) -> Vec<Action> {
        self.follow_clock(now, conditions);
        self.takeover_grace.take_if(|delay| delay.is_over(now));
        self.update_setup(conditions, disk);
        self.repeat_uncommitted(now, conditions);
        let mut group = Group::default();
        news.into_iter().for_each(|news| self.take(news, now, &mut group, disk));
        self.resume_deferred(now, &mut group, disk);
        self.update_setup(conditions, disk);
        self.engine.advance(now);
        self.look_for_silence(now, disk);

        let mut actions = self.commit(&group, conditions, disk);
        actions.extend(self.surveys.begin(self.engine.board(), now).map(Action::Survey));
        for (peer, reply) in group.replies {
            let reply = reply.and_then(|reply| self.disk_fault.clone().map_or(Ok(reply), Err));
            actions.push(Action::Send(vec![peer], reply.map_or_else(Response::Failed, Response::Reply)));
        }
        self.excuse_unrecorded_ends();
        for (peer, request, asked) in std::mem::take(&mut self.waiting) {
            let answer = self.with_shelf(disk, |engine| queries::answer(engine.board(), &request, asked, now));
            match answer.unwrap_or_else(|error| Some(Response::Failed(error))) {
                Some(response) => actions.push(Action::Send(vec![peer], response)),
                None => self.waiting.extend((!group.gone.contains(&peer)).then_some((peer, request, asked))),
            }
        }
        actions.extend(group.gone.into_iter().map(Action::HangUp));
        actions
    }

    /// Loads what `attempt` asks for, and tries it again, until it asks for no more.
    fn with_shelf<T>(&mut self, disk: &impl Disk, attempt: impl Fn(&mut Engine) -> Result<T, Refusal>) -> Result<T> {
        loop {
            let unpacked = match attempt(&mut self.engine) {
                Ok(answer) => return Ok(answer),
                Err(Refusal::Error(error)) => return Err(error),
                Err(Refusal::Shelved(Shelved(bundles))) => disk.unshelve(bundles)?,
            };
            self.engine.with_shelf(|board| board.take_in(unpacked));
        }
    }

    fn follow_clock(&mut self, now: Time, &Conditions { jump, ref skipped, .. }: &Conditions) {
        if jump.is_jump() {
            let asked = self.waiting.iter_mut().map(|(_, _, asked)| asked);
            let deferred = self.deferred.iter_mut().filter_map(|deferred| deferred.until.as_mut());
            asked.chain(deferred).for_each(|time| *time = *time + jump);
            self.surveys.follow_clock(jump);
        }
        self.engine.follow_clock(now, skipped.iter().copied());
    }

    /// A commit that fails undoes these, and nobody would send them again.
    fn repeat_uncommitted(&mut self, now: Time, conditions: &Conditions) {
        for attempt in &conditions.cancelled {
            if self.board().live_attempt(attempt.task) == Some(*attempt) {
                let tasks = vec![self.board().full_name(attempt.task)];
                let _ = self.engine.command(now, &Caller::Person, Cancel { tasks, cascade: false, reason: None });
            }
        }
        for (attempt, update) in &self.uncommitted_updates {
            self.engine.keeper_update(now, *attempt, update.clone());
        }
    }

    /// On a full disk, whoever waits for processes to end need not also wait until that can be recorded.
    fn excuse_unrecorded_ends(&mut self) {
        let ended = self.uncommitted_updates.iter().filter(|(_, update)| matches!(update, KeeperUpdate::Ended(_)));
        for (attempt, _) in ended {
            for (_, request, _) in &mut self.waiting {
                if let Request::AwaitStopped(tasks) = request {
                    tasks.retain(|&ix| self.engine.board().live_attempt(ix) != Some(*attempt));
                }
            }
        }
    }

    fn take(&mut self, news: News, now: Time, group: &mut Group, disk: &impl Disk) {
        match news {
            News::Request(peer, request) => self.receive(peer, request, now, group, disk),
            News::Gone(peer) => {
                self.subscriptions.remove(&peer);
                group.gone.push(peer);
            }
            News::Update(attempt, update) => {
                self.uncommitted_updates.extend(update.is_vital().then(|| (attempt, update.clone())));
                self.engine.keeper_update(now, attempt, update);
            }
            News::Surveyed(observations) => {
                self.surveys.ended();
                // If the shelf cannot be read, the next survey shows the same again.
                let _ = self.with_shelf(disk, |engine| Ok(engine.observe(now, &observations)?));
            }
            News::Freed => drop(self.surveys.ask([])),
            News::Leave => self.is_leaving = true,
        }
    }

    /// Serves `request`, unless it must first wait for git.
    fn receive(&mut self, peer: PeerId, request: Request, now: Time, group: &mut Group, disk: &impl Disk) {
        let board = self.engine.board();
        let (ticket, until) = match queries::git_need(board, &request).filter(|_| board.has_work_in_git()) {
            Some(GitNeed::News) if !self.surveys.is_stuck(now) => (self.surveys.ask([]), Some(now + READERS_PATIENCE)),
            Some(GitNeed::Edits(tasks)) => (self.surveys.ask(tasks.iter().map(|&ix| Worktree::of(board, ix))), None),
            _ => return self.serve(peer, request, now, group, disk),
        };
        self.deferred.push(Deferred { peer, request, ticket, until });
    }

    fn resume_deferred(&mut self, now: Time, group: &mut Group, disk: &impl Disk) {
        self.deferred.retain(|deferred| !group.gone.contains(&deferred.peer));
        let is_due = |deferred: &mut Deferred| {
            self.surveys.is_answered(deferred.ticket) || deferred.until.is_some_and(|until| until <= now)
        };
        for Deferred { peer, request, .. } in self.deferred.extract_if(.., is_due).collect::<Vec<_>>() {
            self.serve(peer, request, now, group, disk);
        }
    }

    fn serve(&mut self, peer: PeerId, request: Request, now: Time, group: &mut Group, disk: &impl Disk) {
        match request {
            Request::Command(order) => {
                let reply = self.obey(*order, now, group, disk);
                group.replies.push((peer, reply));
            }
            Request::Stop { interrupt } => {
                if interrupt {
                    let _ = self.engine.command(now, &Caller::Person, InterruptAll);
                }
                self.stop_requests.push((peer, interrupt));
            }
            Request::Watch(Subscription { mission: Some(ix), .. }) if ix.get() >= self.board().missions().len() => {
                let error = Error::storage("the mission is no longer on the board").hint("run the plan again");
                group.replies.push((peer, Err(error)));
            }
            request => {
                if let Request::Watch(subscription) = &request {
                    self.borrow(subscription.mission.zip(subscription.overrides.clone()), group);
                    self.subscriptions.insert(peer, subscription.clone());
                    group.new_watchers.push(peer);
                    if self.board().has_work_in_git() {
                        self.surveys.ask([]);
                    }
                }
                self.waiting.push((peer, request, now));
            }
        }
    }

    fn obey(&mut self, order: CommandRequest, now: Time, group: &mut Group, disk: &impl Disk) -> Result<Reply> {
        let reply = match order.sent_at.map_or(Ok(None), |offset| disk.receipt(order.id, offset))? {
            Some(reply) => reply,
            None => {
                let give = |engine: &mut Engine| engine.try_command(now, &order.caller, order.command.clone());
                let reply = self.with_shelf(disk, give)?;
                group.receipts.push(Receipt { request: order.id, reply: reply.clone() });
                reply
            }
        };
        self.borrow(reply.mission.zip(order.overrides), group);
        Ok(reply)
    }

    fn borrow(&mut self, lent: Option<(MissionIx, RunOverrides)>, group: &mut Group) {
        if let Some((mission, RunOverrides { environment, jobs })) = lent {
            self.mission_jobs.insert(mission, jobs);
            group.lent.push((mission, environment));
        }
    }

    fn look_for_silence(&mut self, now: Time, disk: &impl Disk) {
        if self.is_quiet() {
            self.silence_pause = None;
        } else if self.silence_pause.is_none_or(|pause| pause.is_over(now)) {
            let next_mark = self.engine.look_for_silence(now, |task| disk.last_output(task));
            let until = next_mark.unwrap_or(Time(u64::MAX)).min(now + LOOK_FOR_SILENCE);
            self.silence_pause = Some(Delay { from: now, until });
        }
    }

    fn update_setup(&mut self, conditions: &Conditions, disk: &impl Disk) {
        let mut rules = conditions.rules.clone();
        if let HostRole::Lasting { jobs: Some(jobs), .. } = self.role {
            rules.jobs = jobs;
        }
        let watchers = || self.subscriptions.values();
        let scope = if self.role == HostRole::Brief || self.is_leaving || !self.stop_requests.is_empty() {
            Scope::Nothing
        } else if watchers().any(|it| it.everything && !(it.is_returning && self.takeover_grace.is_some())) {
            Scope::Everything
        } else {
            Scope::Missions(watchers().filter_map(|it| it.mission).collect())
        };
        self.engine.set_setup(Setup {
            rules,
            scope,
            mission_jobs: self.mission_jobs.iter().filter_map(|(mission, jobs)| Some((*mission, (*jobs)?))).collect(),
            unattended: watchers().filter(|it| it.is_unattended).filter_map(|it| it.mission).collect(),
            root: conditions.root.clone(),
            queue_worker: self.board().next_merge().map_or(QueueWorker::Nobody, |_| disk.queue_worker()),
            trouble: self.disk_fault.as_ref().map(Error::sentence).or(conditions.trouble.clone()),
        });
    }

    /// Makes the group durable or undoes it, and tells the watchers. New ones are about to get the whole state.
    fn commit(&mut self, group: &Group, conditions: &Conditions, disk: &mut impl Disk) -> Vec<Action> {
        self.disk_fault = disk.commit(self.engine.board(), self.engine.pending(), &group.receipts).err();
        let keep =
            |(mission, environment): &(MissionIx, Environment)| Action::KeepEnvironment(*mission, environment.clone());
        let mut actions = Vec::from_iter(group.lent.iter().map(keep));
        if self.disk_fault.is_some() {
            self.engine.roll_back();
            self.update_setup(conditions, disk);
        } else {
            let ends =
                self.uncommitted_updates.drain(..).filter(|(_, update)| matches!(update, KeeperUpdate::Ended(_)));
            actions.extend(ends.map(|(attempt, _)| Action::Release(attempt)));
        }
        let (records, effects, changes) = self.engine.commit();
        // What a person does in a worktree from now on must not be mixed with its dropped work.
        for record in &records {
            if let Event::Task(ix, TaskEvent::Dropped) = record.event {
                self.surveys.ask([Worktree::of(self.engine.board(), ix)]);
            }
        }
        actions.extend(effects.into_iter().map(Action::Effect));
        let setup = (self.board().setup != self.announced).then(|| Box::new(self.board().setup.clone()));
        setup.iter().for_each(|setup| self.announced = Setup::clone(setup));
        let watchers = Vec::from_iter(self.subscriptions.keys().copied().filter(|it| !group.new_watchers.contains(it)));
        if !watchers.is_empty() && (setup.is_some() || !records.is_empty()) {
            actions.push(Action::Send(watchers, Response::Changed { records: records.clone(), setup }));
        }
        actions.push(Action::Committed(records, changes));
        actions
    }
}
