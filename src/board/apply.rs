//! The only way that a board changes: by applying an event.

use super::budget::Account;
use super::event::{Actor, BudgetEvent, Event, MissionEvent, Record, TaskEvent};
use super::index::MissionIndex;
use super::mission::Approval;
use super::task::{Answer, Attempt, Definition, Identity, LiveAttempt};
use super::{Board, Mission, MissionIx, State, Status, Task, TaskIx};
use crate::base::units::Time;
use crate::output::product::Claim;
use std::sync::Arc;

impl Board {
    pub fn apply(&mut self, record: &Record) {
        self.changes.head.get_or_insert_with(|| self.stored.head.clone());
        self.stored.head.seq = record.seq;
        match &record.event {
            Event::Task(ix, event) => self.apply_to_task(*ix, event, record),
            Event::Mission(ix, event) => self.apply_to_mission(*ix, event, record.at),
            Event::Cooldown { agent, delay: Some(delay) } => {
                self.stored.head.cooldowns.insert(agent.clone(), *delay);
            }
            Event::Cooldown { agent, delay: None } => {
                self.stored.head.cooldowns.remove(agent);
            }
        }
    }

    /// Every change to a task passes here, which keeps the queue, the counts and the children in step.
    fn edit(&mut self, ix: TaskIx, change: impl FnOnce(&mut Task)) {
        let slot = &mut self.stored.tasks[ix.get()];
        self.changes.tasks.entry(ix).or_insert_with(|| Some(slot.clone()));
        let was_done = slot.state == State::Done;
        self.index.file(ix, slot, false);
        change(Arc::make_mut(slot));
        self.index.file(ix, slot, true);
        if was_done != (slot.state == State::Done) {
            self.index.release(ix, !was_done);
        }
    }

    fn edit_live(&mut self, ix: TaskIx, change: impl FnOnce(&mut LiveAttempt)) {
        self.edit(ix, |task| {
            if let State::Running(live) = &mut task.state {
                change(live);
            }
        });
    }

    fn edit_attempt(&mut self, ix: TaskIx, change: impl FnOnce(&mut Attempt)) {
        self.edit(ix, |task| task.attempts.last_mut().map(change).unwrap_or_default());
    }

    fn mission_mut(&mut self, ix: MissionIx) -> &mut Mission {
        let slot = &mut self.stored.missions[ix.get()];
        self.changes.missions.entry(ix).or_insert_with(|| Some(slot.clone()));
        Arc::make_mut(slot)
    }

    fn enter(&mut self, ix: TaskIx, state: State, record: &Record) {
        let is_news = !matches!(state.status(), Status::Todo | Status::Ready | Status::Running);
        let ended = self[ix].attempts.last().and_then(|attempt| attempt.end.as_ref()).map(|end| end.at);
        let was_running = self[ix].status() == Status::Running;
        self.edit(ix, |task| {
            task.is_untold = is_news && task.spawner().is_some_and(|spawner| record.actor != Actor::Task(spawner));
            (task.state, task.since, task.since_seq) = (state, record.at, record.seq);
        });
        // An attempt that ended with no host ended before it was collected.
        self.clock_mission(self[ix].mission, ended.filter(|_| was_running).unwrap_or(record.at));
    }

    fn clock_mission(&mut self, ix: MissionIx, at: Time) {
        let busy = self.count(ix, Status::Running) > 0;
        if busy != self[ix].busy_since.is_some() {
            let mission = self.mission_mut(ix);
            (mission.busy, mission.busy_since) = (mission.worked(at), busy.then_some(at));
        }
    }

    fn apply_to_task(&mut self, ix: TaskIx, event: &TaskEvent, record: &Record) {
        match event {
            TaskEvent::Added(identity, definition) => self.add(ix, identity, definition, record),
            TaskEvent::Redefined(definition) => self.redefine(ix, definition),
            TaskEvent::Waiting => {
                self.forget_unchecked(ix);
                self.enter(ix, State::Todo, record);
            }
            TaskEvent::Ready(delay) => self.enter(ix, State::Ready { delay: *delay }, record),
            TaskEvent::Started => self.start(ix, record),
            TaskEvent::Progress(text) => self.edit_live(ix, |live| live.progress = Some(text.clone())),
            TaskEvent::Activity(activity) => self.edit_live(ix, |live| live.activity = activity.clone()),
            TaskEvent::Used { usage, metered } => {
                if *metered {
                    self.edit_live(ix, |live| live.metered = live.metered + *usage);
                }
                self.edit_attempt(ix, |attempt| attempt.usage = attempt.usage + *usage);
                self.edit(ix, |task| task.account.usage = task.account.usage + *usage);
                let account = &mut self.mission_mut(self[ix].mission).account;
                account.usage = account.usage + *usage;
            }
            TaskEvent::Reported(report) => self.edit_live(ix, |live| live.report = Some(report.clone())),
            TaskEvent::Stopping(stop) => self.edit_live(ix, |live| live.stop = Some(stop.clone())),
            TaskEvent::Lent(child) => self.edit_live(ix, |live| live.lends_to.push(*child)),
            TaskEvent::Reclaimed(child) => self.edit_live(ix, |live| live.lends_to.retain(|other| other != child)),
            TaskEvent::Seen => self.edit(ix, |task| task.is_untold = false),
            TaskEvent::Ended(end) => self.edit_attempt(ix, |attempt| attempt.end = Some(end.clone())),
            TaskEvent::Withdrawn => {
                self.edit(ix, |task| {
                    task.attempts.pop();
                    task.state = State::Todo;
                });
                self.enter(ix, State::Todo, record);
            }
            TaskEvent::Produced(product) => self.edit(ix, |task| task.product = product.clone()),
            TaskEvent::Awaiting { completed } => self.enter(ix, State::Awaiting { completed: *completed }, record),
            TaskEvent::Rechecking => self.set_unchecked(ix, Some(Claim::default())),
            TaskEvent::Woken => self.edit(ix, |task| task.wakes += 1),
            TaskEvent::Blocked(block) => self.enter(ix, State::Blocked(block.clone()), record),
            TaskEvent::Answered(text) | TaskEvent::Retried(text) => self.note_answer(ix, text.clone(), record.at),
            TaskEvent::Approved => self.note_answer(ix, None, record.at),
            TaskEvent::Failed(error) => self.enter(ix, State::Failed { error: error.clone() }, record),
            TaskEvent::Done => self.enter(ix, State::Done, record),
            TaskEvent::Cancelled(reason) => self.enter(ix, State::Cancelled { reason: reason.clone() }, record),
            TaskEvent::Budget(event) => self.edit(ix, |task| apply_to_account(&mut task.account, event)),
        }
        if let Actor::Task(actor) = record.actor
            && actor != ix
            && !matches!(event, TaskEvent::Seen)
        {
            self.edit_attempt(actor, |attempt| attempt.acted = true);
        }
    }

    fn add(&mut self, ix: TaskIx, identity: &Identity, definition: &Definition, record: &Record) {
        let Identity { uuid, mission, id, origin } = identity.clone();
        let Definition { spec, parents, weight } = definition.clone();
        let task = Task {
            uuid,
            mission,
            id,
            origin,
            spec,
            parents,
            weight,
            state: State::Todo,
            since: record.at,
            since_seq: record.seq,
            attempts: Vec::new(),
            answers: Vec::new(),
            product: None,
            account: Account::default(),
            wakes: 0,
            is_untold: false,
        };
        self.index.enrol(ix, &task);
        self.index.file(ix, &task, true);
        self.stored.tasks.push(Arc::new(task));
        self.index.link(&self.stored.tasks, ix, true);
        self.changes.tasks.insert(ix, None);
    }

    /// With new words, a new definition or a parent done anew, the work is to be done again.
    fn forget_unchecked(&mut self, ix: TaskIx) {
        self.set_unchecked(ix, None);
    }

    fn set_unchecked(&mut self, ix: TaskIx, claim: Option<Claim>) {
        self.edit_attempt(ix, |attempt| {
            if let Some(end) = &mut attempt.end {
                end.unchecked = claim.map(Box::new);
            }
        });
    }

    fn redefine(&mut self, ix: TaskIx, definition: &Definition) {
        self.forget_unchecked(ix);
        self.index.link(&self.stored.tasks, ix, false);
        let Definition { spec, parents, weight } = definition.clone();
        self.edit(ix, |task| (task.spec, task.parents, task.weight) = (spec, parents, weight));
        self.index.link(&self.stored.tasks, ix, true);
    }

    fn start(&mut self, ix: TaskIx, record: &Record) {
        // An attempt that only runs the gates has no worker to tell.
        let is_news = |child: &TaskIx| self[*child].is_untold && self[ix].unchecked().is_none();
        let mut news: Vec<TaskIx> = self.spawned(ix).iter().copied().filter(is_news).collect();
        for &child in &news {
            self.edit(child, |task| task.is_untold = false);
        }
        // An attempt that crashed or was stopped may never have acted on its news.
        let unsettled = |attempt: &&Attempt| attempt.outcome().is_some_and(crate::board::task::Outcome::is_cut_short);
        news.extend(self[ix].attempts.last().filter(unsettled).into_iter().flat_map(|attempt| &attempt.news));
        news.sort_unstable();
        news.dedup();
        let attempt = Attempt { started: record.at, end: None, usage: Default::default(), news, acted: false };
        self.edit(ix, |task| {
            task.attempts.reserve_exact(1);
            task.attempts.push(attempt);
        });
        let report = self[ix].unchecked().and_then(|claim| claim.report.clone());
        self.enter(
            ix,
            State::Running(Box::new(LiveAttempt { serial: record.seq, report, ..LiveAttempt::default() })),
            record,
        );
    }

    fn note_answer(&mut self, ix: TaskIx, text: Option<String>, at: Time) {
        self.forget_unchecked(ix);
        self.edit(ix, |task| {
            let waited = matches!(task.status(), Status::Blocked | Status::Failed);
            task.answers.push(Answer {
                after: task.attempts.len(),
                question: task.block().map(|block| block.question.clone()),
                text,
                waited_from: if waited { task.since } else { at },
                at,
            });
        });
    }

    fn apply_to_mission(&mut self, ix: MissionIx, event: &MissionEvent, at: Time) {
        if let MissionEvent::Created { .. } = event {
            self.stored.missions.push(Arc::default());
            self.index.missions.push(MissionIndex::default());
            self.changes.missions.insert(ix, None);
        }
        let mission = self.mission_mut(ix);
        match event {
            MissionEvent::Created { name, plan, spec } => {
                let gated = spec.coordination.as_ref().is_some_and(|coordination| coordination.approve_plan);
                mission.approval = if gated { Approval::Drafting } else { Approval::Given };
                (mission.name, mission.plan, mission.spec, mission.created) =
                    (name.clone(), plan.clone(), spec.clone(), at);
            }
            MissionEvent::Redefined(spec) => {
                // A limit that the plan changes is newer than one raised by hand.
                let (raised, old, new) = (&mut mission.account.raised, mission.spec.budget, spec.budget);
                raised.tokens.take_if(|_| old.tokens != new.tokens);
                raised.cost.take_if(|_| old.cost != new.cost);
                raised.time.take_if(|_| old.time != new.time);
                mission.spec = spec.clone();
            }
            MissionEvent::Paused(pause) => mission.pause = Some(*pause),
            MissionEvent::Resumed => mission.pause = None,
            MissionEvent::Proposed => mission.approval = Approval::Proposed,
            MissionEvent::Approved => mission.approval = Approval::Given,
            MissionEvent::SentBack(_) => mission.approval = Approval::Drafting,
            MissionEvent::Judged(verdict) => mission.verdicts.push(verdict.clone()),
            MissionEvent::Ended(end) => mission.end = Some(end.clone()),
            MissionEvent::Reopened => mission.end = None,
            MissionEvent::Budget(event) => apply_to_account(&mut mission.account, event),
        }
    }
}

fn apply_to_account(account: &mut Account, event: &BudgetEvent) {
    match event {
        BudgetEvent::Set(budget) => account.raised = budget.or(account.raised),
        BudgetEvent::Reached(level, _) => account.level = *level,
    }
}
