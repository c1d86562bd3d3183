//! The only way that a board changes: by applying an event.

use super::event::{BudgetEvent, Event, MissionEvent, Record, TaskEvent};
use super::index::MissionIndex;
use super::merging::{Landed, Mending, MergeState};
use super::mission::{Account, Approval, Budget, Resource, Usage, Verdict};
use super::setup::Setup;
use super::steering::{Grant, Message, OpenRequest};
use super::task::{
    Answer, AnswerKind, Attempt, AttemptEnd, AttemptKind, AttemptResult, BlockKind, CancelCause, Definition,
    Escalation, Handover, Identity, LiveAttempt, SpawnerPhase,
};
use super::task::{Assumption, Fate, Remark};
use super::{Actor, Board, Mission, MissionIx, State, Status, Task, TaskIx};
use crate::base::units::{Cost, Millis, Skew, Time};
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
            Event::Outage { login, outage: Some(outage) } => {
                self.stored.head.outages.insert(login.clone(), outage.clone());
            }
            Event::Outage { login, outage: None } => {
                self.stored.head.outages.remove(login);
            }
            Event::OutageReported(login) => {
                self.stored.head.outages.entry(login.clone()).and_modify(|outage| outage.is_for_person = true);
            }
            Event::Quota { login, quota } => {
                self.stored.head.quotas.insert(login.clone(), quota.clone());
            }
            Event::Granted { agent, rule } => {
                self.stored.head.grants.push(Grant { id: record.seq, agent: agent.clone(), rule: rule.clone() })
            }
            Event::Revoked(id) => self.stored.head.grants.retain(|grant| grant.id != *id),
        }
    }

    /// Applies a host's news to a copy of its board.
    pub fn follow(&mut self, records: &[Record], setup: Option<Box<Setup>>) {
        for record in records {
            self.apply(record);
        }
        self.commit();
        self.refresh_ranks();
        if let Some(setup) = setup {
            self.setup = *setup;
        }
    }

    /// Every change to a task passes here, which keeps the queue, the counts and the children in step.
    fn edit(&mut self, ix: TaskIx, change: impl FnOnce(&mut Task)) {
        let slot = &mut self.stored.tasks[ix];
        self.changes.tasks.entry(ix).or_insert_with(|| Some(slot.clone()));
        let was_done = slot.is_done();
        self.index.file(ix, slot, false);
        change(Arc::make_mut(slot));
        self.index.file(ix, slot, true);
        if was_done != (slot.is_done()) {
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
        // An attempt that ended with no host ended before it was collected.
        let at = match self[ix].attempts.last().and_then(|attempt| attempt.end.as_ref()) {
            Some(end) if self[ix].status() == Status::Running => end.at,
            _ => record.at,
        };
        self.edit(ix, |task| {
            task.spawning.phase = match &state {
                State::Blocked(block) if block.kind() == BlockKind::Review => SpawnerPhase::InReview,
                State::Blocked(block) if block.kind().is_approvable() => SpawnerPhase::Disputed,
                State::Done { .. } | State::Cancelled { .. } => SpawnerPhase::Planning,
                State::Awaiting => task.spawning.phase,
                _ => task.spawning.phase.queued(),
            };
            task.is_untold =
                is_news(&state) && task.spawner().is_some_and(|spawner| record.actor != Actor::Task(spawner));
            // A task that is reopened has new work to merge.
            let was_merged = task.is_merged();
            task.commit_message.take_if(|_| was_merged);
            task.early_answer.take_if(|_| state.status().is_finished() || state.status() == Status::Blocked);
            task.was_withheld = false;
            task.probing.take_if(|_| state.status() != Status::Done);
            let mending = Mending::of(task.merge());
            task.state = state;
            set_merge(task, mending.as_ref().map_or(&MergeState::Unmerged, Mending::state));
            task.since = record.at;
            task.since_seq = record.seq;
        });
        self.clock_mission(self[ix].mission, at);
    }

    fn wait(&mut self, ix: TaskIx, is_held: bool, record: &Record) {
        self.forget_unchecked(ix);
        self.enter(ix, State::Todo { is_held }, record);
    }

    fn await_spawned(&mut self, ix: TaskIx, phase: SpawnerPhase, record: &Record) {
        self.edit(ix, |task| task.spawning.phase = phase);
        self.enter(ix, State::Awaiting, record);
    }

    fn clock_mission(&mut self, ix: MissionIx, at: Time) {
        let busy = self.count(ix, Status::Running) > self.requesting().filter(|&task| self[task].mission == ix).count();
        if busy != self[ix].busy_since.is_some() {
            let mission = self.mission_mut(ix);
            mission.busy = mission.worked(at);
            mission.busy_since = busy.then_some(at);
        }
    }

    /// The time that it was open is no part of the task's time, nor of the mission's if nothing else worked.
    fn close_request(&mut self, ix: TaskIx, at: Time) {
        let Some(since) = self[ix].asking_since() else { return };
        self.edit_attempt(ix, |attempt| attempt.asked_for += at.since(since));
        self.edit_live(ix, |live| live.conversation.open = None);
        self.clock_mission(self[ix].mission, at);
    }

    fn note_usage(&mut self, ix: TaskIx, usage: Usage) {
        self.edit_attempt(ix, |attempt| attempt.usage = attempt.usage + usage);
        self.edit(ix, |task| task.account.usage = task.account.usage + usage);
        let is_unasked = self[ix].spawner().is_some() || !self[ix].does_the_work();
        let mission = self.mission_mut(self[ix].mission);
        mission.account.usage = mission.account.usage + usage;
        if is_unasked {
            mission.unasked_cost.0 = mission.unasked_cost.0.saturating_add(usage.amount(Resource::Cost));
        }
    }

    fn apply_to_task(&mut self, ix: TaskIx, event: &TaskEvent, record: &Record) {
        if is_sign_of_life(event) {
            self.edit_live(ix, |live| (live.waited, live.active_at) = (live.waited_until(record.at), record.at));
        }
        match event {
            TaskEvent::Added(identity, definition) => self.add(ix, identity, definition, record),
            TaskEvent::Redefined(definition) => self.redefine(ix, definition),
            TaskEvent::Linked(item) => self.edit(ix, |task| task.item = Some(item.clone())),
            TaskEvent::Waiting => self.wait(ix, self[ix].is_held(), record),
            TaskEvent::Held | TaskEvent::Released if self[ix].is_todo() => {
                self.edit(ix, |task| task.state = State::Todo { is_held: *event == TaskEvent::Held })
            }
            TaskEvent::Held => self.wait(ix, true, record),
            TaskEvent::Released => {}
            TaskEvent::Archived => self.edit(ix, |task| set_archived(task, Some(record.at))),
            TaskEvent::Unarchived => self.edit(ix, |task| set_archived(task, None)),
            TaskEvent::Ready(delay) => self.enter(ix, State::Ready { delay: *delay }, record),
            TaskEvent::Started(kind) => self.start(ix, *kind, record),
            TaskEvent::Progress(text) => self.edit_live(ix, |live| live.progress = Some(text.clone())),
            TaskEvent::Activity(activity) => self.edit_live(ix, |live| live.activity = activity.clone()),
            TaskEvent::Used { usage, metered } => {
                if *metered {
                    self.edit_live(ix, |live| live.metered = live.metered + *usage);
                }
                self.note_usage(ix, *usage);
            }
            TaskEvent::Reported(report) => self.edit_live(ix, |live| {
                live.report = Some(report.clone());
                live.reported_seq = Some(record.seq);
            }),
            TaskEvent::ReportRefused(cause) => self.edit_live(ix, |live| live.refusal = Some(cause.clone())),
            TaskEvent::Stopping(stop) => {
                self.close_request(ix, record.at);
                self.edit_live(ix, |live| live.stop = Some(stop.clone()));
            }
            TaskEvent::Told { text, interrupts } => self.note_message(ix, text, *interrupts, record),
            TaskEvent::Heard(seq) => self.edit(ix, |task| hear(task, |message| message.seq == *seq)),
            TaskEvent::Conversing(id) => self.edit_live(ix, |live| live.conversation.session = Some(id.clone())),
            TaskEvent::Stepped(step) => self.edit_live(ix, |live| live.conversation.step = Some(step.clone())),
            TaskEvent::Requested(request) => {
                self.close_request(ix, record.at);
                self.edit_live(ix, |LiveAttempt { conversation, .. }| {
                    conversation.requests_made = request.number;
                    conversation.open =
                        Some(OpenRequest { request: request.clone(), since: record.at, since_seq: record.seq });
                    conversation.decision = None;
                });
                self.clock_mission(self[ix].mission, record.at);
            }
            TaskEvent::Decided(decision) => {
                self.close_request(ix, record.at);
                self.edit_live(ix, |live| live.conversation.decision = decision.clone());
            }
            TaskEvent::Permitted(rules) => self.edit(ix, |task| task.permitted.extend_from_slice(rules)),
            TaskEvent::Lent(child) => self.edit_live(ix, |live| live.lends_to.push(*child)),
            TaskEvent::Reclaimed(child) => self.edit_live(ix, |live| live.lends_to.retain(|other| other != child)),
            TaskEvent::Seen => self.tell_spawner(ix),
            TaskEvent::Ended(end) => self.end_attempt(ix, end, record.seq),
            TaskEvent::Withdrawn => {
                self.take_back_news(ix);
                self.edit(ix, |task| {
                    take_back_messages(task);
                    task.attempts.pop();
                    task.state = State::Todo { is_held: false };
                });
                self.enter(ix, State::Todo { is_held: false }, record);
            }
            TaskEvent::Produced(product) => self.edit(ix, |task| {
                task.product = product.clone();
                if product.is_none() {
                    task.spawning.phase = SpawnerPhase::Planning;
                }
            }),
            TaskEvent::Yielded => self.await_spawned(ix, SpawnerPhase::Yielded, record),
            TaskEvent::Completed => self.await_spawned(ix, SpawnerPhase::Completed, record),
            TaskEvent::Rechecking => self.edit(ix, |task| {
                task.unchecked = Some(Arc::default());
                task.spawning.phase = SpawnerPhase::Rechecking;
            }),
            TaskEvent::Woken => self.edit(ix, |task| task.spawning.wakes += 1),
            TaskEvent::Blocked(block) => self.enter(ix, State::Blocked(block.clone()), record),
            TaskEvent::Answered(text) => self.note_answer(ix, AnswerKind::Unblocked, text.clone(), record),
            TaskEvent::Retried(text) => {
                let had_ended =
                    self[ix].is_done() || matches!(self[ix].cancel_cause(), Some(CancelCause::Asked { .. }));
                let kind = if had_ended { AnswerKind::Reopened } else { AnswerKind::Retried };
                self.note_answer(ix, kind, text.clone(), record);
                if self[ix].spec.is_ask() {
                    self.edit(ix, |task| end_assumptions(task, |_| true, Fate::Lapsed));
                }
            }
            TaskEvent::AnsweredAhead(early) => self.edit(ix, |task| task.early_answer = Some(early.clone().into())),
            TaskEvent::Redone { root, text } => self.note_redo(ix, *root, text.clone(), record),
            TaskEvent::Quiet(quiet) => self.edit_live(ix, |live| live.quiet = quiet.clone()),
            TaskEvent::Approved => self.note_answer(ix, AnswerKind::Approved, None, record),
            TaskEvent::Resolved => self.note_answer(ix, AnswerKind::Resolved, None, record),
            TaskEvent::Failed(fault) => self.enter(ix, State::Failed(fault.clone()), record),
            TaskEvent::Done(acceptance) => {
                self.enter(
                    ix,
                    State::Done { acceptance: acceptance.clone(), merge: MergeState::Unmerged, archived: None },
                    record,
                );
                if acceptance.checks().is_some() {
                    self.stored.head.remember_run(&self.stored.tasks[ix]);
                }
            }
            TaskEvent::Cancelled(cause) => {
                self.enter(ix, State::Cancelled { cause: cause.clone(), archived: None }, record)
            }
            TaskEvent::Checkout(checkout) => self.edit(ix, |task| task.checkout = Some(checkout.clone())),
            TaskEvent::Merge(state) => self.edit(ix, |task| {
                set_archived(task, task.archived().filter(|_| !state.is_in_queue()));
                set_merge(task, state);
            }),
            TaskEvent::Merged(landed) => self.note_merged(ix, landed),
            TaskEvent::Pull(pull) => self.edit(ix, |task| task.pull = Some(pull.clone())),
            TaskEvent::Remarked(remark) => self.edit(ix, |task| task.remarks.push(Remark::clone(remark))),
            TaskEvent::Proved(proof) => self.edit(ix, |task| task.last_proof = Some(proof.clone())),
            TaskEvent::Probing(probing) => self.edit(ix, |task| task.probing = probing.map(Box::new)),
            TaskEvent::Rehearsed(rehearsal) => self.edit(ix, |task| task.last_rehearsal = rehearsal.clone()),
            TaskEvent::Assumed(guess) => self.edit(ix, |task| {
                end_assumptions(task, |open| open.guess.question == guess.question, Fate::Lapsed);
                let guess = (**guess).clone();
                task.assumptions.push(Assumption { seq: record.seq, guess, fate: Fate::Open, said_since: None });
            }),
            TaskEvent::Settled { assumption, correction } => self.edit(ix, |task| {
                let fate = correction.clone().map_or(Fate::Confirmed, Fate::Corrected);
                end_assumptions(task, |open| open.seq == *assumption, fate);
            }),
            TaskEvent::Withheld => {
                self.wait(ix, false, record);
                self.edit(ix, |task| task.was_withheld = true);
            }
            TaskEvent::Dropped => self.edit(ix, |task| drop_work(task, record.seq)),
            TaskEvent::CommitMessage(text) => self.edit(ix, |task| task.commit_message = Some(text.clone())),
            TaskEvent::Allotted(allowance) => self.edit_live(ix, |live| live.allowance = *allowance),
            TaskEvent::FellBack(agent) => {
                self.edit(ix, |task| task.handover.get_or_insert_default().fallback = agent.clone())
            }
            TaskEvent::Escalated(agent) => self.edit(ix, |task| {
                let escalation = agent.clone().map(|agent| Escalation { agent, after: task.attempts.len() });
                task.handover = escalation.is_some().then(|| Handover { escalation, fallback: None }.into());
            }),
            TaskEvent::Budget(BudgetEvent::ClockJumped(jump)) => self.skip(ix, *jump, record.at),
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
        let Definition { spec, parents, weight, earlier_run, planned } = definition.clone();
        let task = Task {
            uuid,
            mission,
            id,
            origin,
            spec,
            parents,
            weight,
            earlier_run,
            planned,
            state: State::Todo { is_held: false },
            since: record.at,
            since_seq: record.seq,
            attempts: Vec::new(),
            answers: Vec::new(),
            product: None,
            account: Account::default(),
            unchecked: None,
            spawning: Default::default(),
            checkout: None,
            mending: None,
            landed: None,
            is_untold: false,
            messages: Vec::new(),
            permitted: Vec::new(),
            early_answer: None,
            taken_back: Default::default(),
            commit_message: None,
            item: None,
            handover: None,
            pull: None,
            remarks: Vec::new(),
            last_proof: None,
            last_rehearsal: None,
            probing: None,
            assumptions: Vec::new(),
            was_withheld: false,
        };
        self.index.enrol(ix, &task);
        self.index.file(ix, &task, true);
        self.stored.tasks.insert(ix, Arc::new(task));
        self.stored.task_count = ix.get() + 1;
        self.index.link(&self.stored.tasks, ix, true);
        self.changes.tasks.insert(ix, None);
    }

    /// With new words, a new definition or a parent done anew, the work is to be done again.
    fn forget_unchecked(&mut self, ix: TaskIx) {
        self.edit(ix, |task| {
            task.unchecked = None;
            if task.spawning.phase == SpawnerPhase::Rechecking {
                task.spawning.phase = SpawnerPhase::Listening;
            }
        });
    }

    fn redefine(&mut self, ix: TaskIx, definition: &Definition) {
        self.forget_unchecked(ix);
        self.index.link(&self.stored.tasks, ix, false);
        let Definition { spec, parents, weight, earlier_run, planned } = definition.clone();
        self.edit(ix, |task| {
            task.handover.take_if(|_| task.spec.work != spec.work);
            task.spec = spec;
            task.parents = parents;
            task.weight = weight;
            task.earlier_run = earlier_run;
            task.planned = planned;
        });
        self.index.link(&self.stored.tasks, ix, true);
    }

    fn start(&mut self, ix: TaskIx, kind: AttemptKind, record: &Record) {
        let news: Vec<TaskIx> = match kind {
            AttemptKind::Work => self.spawned(ix).iter().copied().filter(|&child| self[child].is_untold).collect(),
            AttemptKind::Checks => Vec::new(),
        };
        for &child in &news {
            self.edit(child, |task| task.is_untold = false);
        }
        let attempt = Attempt {
            kind,
            agent: self[ix].agent().map(Box::from),
            started: record.at,
            started_seq: record.seq,
            ended_seq: None,
            end: None,
            usage: Default::default(),
            news,
            acted: false,
            skipped: Skew::default(),
            asked_for: Millis::ZERO,
        };
        self.edit(ix, |task| {
            task.attempts.reserve_exact(1);
            task.attempts.push(attempt);
            if kind == AttemptKind::Work {
                hear(task, |_| true);
            }
        });
        let report = self[ix].unchecked.as_ref().and_then(|claim| claim.report.clone());
        self.enter(
            ix,
            State::Running(Box::new(LiveAttempt {
                serial: record.seq,
                report,
                active_at: record.at,
                ..LiveAttempt::default()
            })),
            record,
        );
    }

    /// The time that a jump of the clock skips is neither work, nor a wait, nor silence.
    fn skip(&mut self, ix: TaskIx, jump: Skew, now: Time) {
        self.edit_attempt(ix, |attempt| attempt.skipped += jump);
        self.edit_live(ix, |live| {
            live.active_at = live.active_at + jump;
            live.conversation.open.iter_mut().for_each(|open| open.since = open.since + jump);
            live.waited = live.waited_until(now);
            live.active_at = now;
        });
    }

    fn end_attempt(&mut self, ix: TaskIx, end: &Arc<AttemptEnd>, seq: u64) {
        self.close_request(ix, end.at);
        self.edit_attempt(ix, |attempt| {
            attempt.end = Some(end.clone());
            attempt.ended_seq = Some(seq);
        });
        match &end.result {
            AttemptResult::Interrupted { unchecked: Some(claim), .. } if !self[ix].has_unheard() => {
                self.edit(ix, |task| task.unchecked = Some(claim.clone()))
            }
            _ if self[ix].unchecked.is_some() => self.forget_unchecked(ix),
            _ => {}
        }
        if end.result.failed_to_start() {
            self.edit(ix, take_back_messages);
        }
        if !end.result.took_its_turn() {
            self.take_back_news(ix);
        }
    }

    /// A worker that never started, or was cut off, may not have acted on its news, so the next one is told too.
    fn take_back_news(&mut self, ix: TaskIx) {
        for child in self[ix].attempts.last().map(|attempt| attempt.news.clone()).unwrap_or_default() {
            self.edit(child, |task| task.is_untold = is_news(&task.state));
        }
    }

    fn tell_spawner(&mut self, ix: TaskIx) {
        self.edit(ix, |task| task.is_untold = false);
        if let Some(spawner) = self[ix].spawner() {
            self.edit_attempt(spawner, |attempt| attempt.news.push(ix));
        }
    }

    fn note_message(&mut self, ix: TaskIx, text: &str, interrupts: bool, record: &Record) {
        if self[ix].live().is_none() {
            self.forget_unchecked(ix);
        }
        self.edit(ix, |task| {
            note_words(task, text, record.actor);
            task.messages.push(Message {
                seq: record.seq,
                by: record.actor,
                text: text.to_owned(),
                interrupts,
                after: task.attempts.len(),
                heard_in: None,
            })
        });
    }

    fn note_redo(&mut self, ix: TaskIx, root: TaskIx, text: Option<String>, record: &Record) {
        self.note_answer(ix, AnswerKind::Reopened, text, record);
        self.edit(ix, |task| {
            task.spawning = Default::default();
            task.handover.take_if(|_| ix != root && !matches!(task.state, State::Running(_)));
            task.taken_back.redone = record.seq;
            if ix != root {
                task.taken_back.outdated = record.seq;
                drop_work(task, record.seq);
            }
        });
    }

    /// The branch that the merge was told to land on is the task's target from now on.
    fn note_merged(&mut self, ix: TaskIx, landed: &Arc<Landed>) {
        let requests = || self.merge_queue().filter_map(|queued| self[queued].merge().queued_request());
        let request = requests().find(|request| Some(request.batch) == landed.batch);
        let target = request.map(|request| request.branch().map(str::to_owned));
        self.edit(ix, |task| {
            set_merge(task, &MergeState::Merged);
            task.landed = Some(landed.clone());
            if let (Some(checkout), Some(target)) = (&mut task.checkout, target) {
                Arc::make_mut(checkout).target = target;
            }
        });
    }

    fn note_answer(&mut self, ix: TaskIx, kind: AnswerKind, text: Option<String>, record: &Record) {
        let at = record.at;
        self.forget_unchecked(ix);
        self.edit(ix, |task| {
            let waited = matches!(task.status(), Status::Blocked | Status::Failed);
            if let Some(text) = text.as_ref().filter(|_| task.block_kind() != Some(BlockKind::Question)) {
                note_words(task, text, record.actor);
            }
            task.answers.push(Answer {
                after: task.attempts.len(),
                kind,
                by: record.actor,
                block: task.block().cloned(),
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
                mission.name = name.clone();
                mission.plan = plan.clone();
                mission.spec = spec.clone();
                mission.created = at;
            }
            MissionEvent::Redefined(spec) => {
                if mission.spec.coordination != spec.coordination {
                    mission.as_planned = None;
                }
                // A limit that the plan changes is newer than one raised by hand.
                let old = std::mem::replace(&mut mission.spec, spec.clone()).budget;
                let raised = &mut mission.account.raised;
                if old.tokens != spec.budget.tokens {
                    raised.tokens = None;
                }
                if old.cost != spec.budget.cost {
                    raised.cost = None;
                }
                if old.time != spec.budget.time {
                    raised.time = None;
                }
            }
            MissionEvent::Imported(source) => mission.source = Some(source.clone()),
            MissionEvent::Paused(pause) => mission.pause = Some(*pause),
            MissionEvent::PauseExplained(reason) => mission.pause_reason = Some(reason.clone()),
            MissionEvent::Resumed => (mission.pause, mission.pause_reason) = (None, None),
            MissionEvent::Amended(coordination) => {
                mission.wants_verdict |=
                    mission.rubric() != coordination.rubric.as_ref() && !mission.verdicts.is_empty();
                let before = mission.spec.coordination.replace(coordination.clone());
                mission.as_planned = mission.as_planned.take().or(before);
            }
            MissionEvent::Proposed => mission.approval = Approval::Proposed,
            MissionEvent::Approved => mission.approval = Approval::Given,
            MissionEvent::SentBack(_) if mission.end.is_some() => {}
            MissionEvent::SentBack(_) => mission.approval = Approval::Drafting,
            MissionEvent::Judged(verdict) => {
                mission
                    .verdicts
                    .push(Verdict { rubric: mission.rubric().cloned().unwrap_or_default(), ..verdict.clone() });
                mission.wants_verdict = false;
            }
            MissionEvent::Ended(end) => mission.end = Some(end.clone()),
            MissionEvent::SpendingQueried(_) => mission.asks_to_spend = true,
            MissionEvent::SpendingAllowed => (mission.asks_to_spend, mission.unasked_cost) = (false, Cost::default()),
            MissionEvent::Reopened => mission.end = None,
            MissionEvent::Budget(BudgetEvent::ClockJumped(jump)) => {
                mission.busy_since = mission.busy_since.map(|since| since + *jump)
            }
            MissionEvent::Budget(event) => apply_to_account(&mut mission.account, event),
        }
    }
}

fn set_merge(task: &mut Task, to: &MergeState) {
    match &mut task.state {
        State::Done { merge, .. } => (*merge, task.mending) = (to.clone(), None),
        _ => task.mending = Mending::of(to),
    }
}

fn set_archived(task: &mut Task, to: Option<Time>) {
    if let State::Done { archived, .. } | State::Cancelled { archived, .. } = &mut task.state {
        *archived = to;
    }
}

/// The answer to one assumption says nothing of another.
fn note_words(task: &mut Task, text: &str, by: Actor) {
    let answers_one = task.assumptions.iter().any(|it| it.settled_answer().unwrap_or(&it.guess.answer) == text);
    for assumption in task.assumptions.iter_mut().filter(|it| it.is_open() && by == Actor::Person && !answers_one) {
        assumption.said_since = Some(text.to_owned());
    }
}

fn end_assumptions(task: &mut Task, chosen: impl Fn(&Assumption) -> bool, fate: Fate) {
    for assumption in task.assumptions.iter_mut().filter(|assumption| assumption.is_open() && chosen(assumption)) {
        assumption.fate = fate.clone();
    }
}

fn drop_work(task: &mut Task, seq: u64) {
    end_assumptions(task, |_| true, Fate::Lapsed);
    task.taken_back.dropped = seq;
    (task.commit_message, task.last_proof) = (None, None);
    if let Some(checkout) = task.checkout.as_mut().map(Arc::make_mut) {
        (checkout.is_empty, checkout.is_edited) = (true, false);
    }
}

/// The task's latest attempt hears the waiting messages that `chosen` picks.
fn hear(task: &mut Task, chosen: impl Fn(&Message) -> bool) {
    for message in task.messages.iter_mut().filter(|message| message.heard_in.is_none() && chosen(message)) {
        message.heard_in = Some(task.attempts.len());
    }
}

/// No worker read the brief of the latest attempt.
fn take_back_messages(task: &mut Task) {
    for message in &mut task.messages {
        message.heard_in.take_if(|number| *number == task.attempts.len());
    }
}

/// Whether the event shows its attempt at work, or begins or ends a wait.
fn is_sign_of_life(event: &TaskEvent) -> bool {
    use TaskEvent::*;
    matches!(
        event,
        Progress(_)
            | Activity(_)
            | Used { .. }
            | Reported(_)
            | Stopping(_)
            | Heard(_)
            | Stepped(_)
            | Requested(_)
            | Decided(_)
            | Lent(_)
            | Reclaimed(_)
    )
}

/// Whether a spawner is to be told of a task that enters this state.
fn is_news(state: &State) -> bool {
    !matches!(state.status(), Status::Todo | Status::Ready | Status::Running)
}

fn apply_to_account(account: &mut Account, event: &BudgetEvent) {
    match event {
        BudgetEvent::Set(budget) => account.raised = budget.or(account.raised),
        BudgetEvent::Cleared => account.raised = Budget::default(),
        BudgetEvent::Reached(level, _) => account.level = *level,
        BudgetEvent::ClockJumped(_) => {}
    }
}
