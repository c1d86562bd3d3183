//! A live attempt's reports, and what follows its end.

use super::boundaries::ChangedPaths;
use super::command::{OwnAction, Reply, outside_attempt};
use super::disposition::Disposition;
use super::keepers::{Ending, Exit, Gates, KeeperUpdate};
use super::{Engine, spawner};
use crate::base::error::{Error, Result};
use crate::base::units::{Delay, Time};
use crate::base::{limits, text};
use crate::board::acceptance::Checks;
use crate::board::attempt::{AttemptEnd, AttemptResult, LiveAttempt, Session};
use crate::board::block::{Block, Stall};
use crate::board::budget::Usage;
use crate::board::causes::{Fault, Interruption};
use crate::board::event::{Event, TaskEvent};
use crate::board::spawner::SpawnerPhase;
use crate::board::task::Origin;
use crate::board::{AttemptId, TaskIx};
use crate::output::product::{Claim, Product, Report};
use std::sync::Arc;

const RATE_LIMITS_BEFORE_ASKING: u32 = 10;
const PROGRESS_BYTES: usize = 1000;

impl Engine {
    /// Takes a keeper's update. One about an attempt that is over is dropped, so it may come twice.
    pub fn keeper_update(&mut self, now: Time, attempt: AttemptId, update: KeeperUpdate) {
        self.now = now;
        let ix = attempt.task;
        let Some(live) = self.board.get(ix).and_then(|task| task.live()).filter(|live| live.serial == attempt.serial)
        else {
            return;
        };
        match update {
            KeeperUpdate::Progress(text) => self.progress(ix, &text),
            KeeperUpdate::Activity(activity) if activity != live.activity => {
                self.task_event(ix, TaskEvent::Activity(activity))
            }
            KeeperUpdate::Activity(_) => {}
            KeeperUpdate::Checkout(checkout) => self.note_checkout(ix, checkout),
            KeeperUpdate::Metered(total) => self.meter(ix, total),
            KeeperUpdate::Conversation(state) => self.follow_conversation(ix, *state),
            KeeperUpdate::Ended(ending) => self.end_attempt(ix, live.clone(), *ending),
        }
        self.settle();
    }

    pub(super) fn own(&mut self, action: OwnAction) -> Result<Reply> {
        let ix = self.caller().ok_or_else(outside_attempt)?;
        match action {
            OwnAction::Report(report) => return self.report(ix, report),
            OwnAction::NoteRefusal(cause) => {
                self.task_event(ix, TaskEvent::ReportRefused(text::head(&cause, PROGRESS_BYTES).to_owned()))
            }
            OwnAction::CommitMessage(text) => {
                if text.trim().is_empty() {
                    return Err(Error::bad_input("the commit message is empty").hint("write one, or leave it out"));
                }
                limits::check_text("the commit message", &text)?;
                if self.board[ix].live().is_some_and(|live| live.report.is_none()) {
                    self.task_event(ix, TaskEvent::CommitMessage(text));
                }
            }
            OwnAction::Progress(text) => self.progress(ix, &text),
            OwnAction::Usage(usage) => self.task_event(ix, TaskEvent::Used { usage, metered: false }),
            OwnAction::Reclaim { task, seen } => self.reclaim(ix, task, seen),
            OwnAction::Wait(tasks) => self.lend(ix, &tasks)?,
            OwnAction::StopWaiting(tasks) => {
                for task in tasks {
                    self.reclaim(ix, task, false);
                }
            }
        }
        Ok(Reply::default())
    }

    fn report(&mut self, ix: TaskIx, report: Report) -> Result<Reply> {
        let message = match &report {
            Report::Block { question, options } => {
                if question.trim().is_empty() {
                    return Err(Error::bad_input("the question is empty").hint("say exactly what you lack"));
                }
                limits::check_text("the question", &format!("{question}{}", options.concat()))?;
                "Blocked. Stop now: a new attempt will start with the answer."
            }
            Report::Fail { reason } => {
                if reason.trim().is_empty() {
                    return Err(Error::bad_input("the reason is empty").hint("say why the task cannot be done"));
                }
                limits::check_text("the reason", reason)?;
                "Recorded as failed. Stop now."
            }
            Report::Complete { summary, metadata } => {
                limits::check_text("the summary", summary.as_deref().unwrap_or(""))?;
                metadata.as_ref().map_or(Ok(()), |metadata| limits::check_json("the metadata", metadata))?;
                "Recorded. Stop now: it takes effect when this attempt's processes have ended."
            }
        };
        if self.board[ix].live().is_some_and(|live| live.report.is_some()) {
            let warning = "this attempt has already reported, and its first report stands".to_owned();
            return Ok(Reply { warnings: vec![warning], ..Reply::default() });
        }
        self.task_event(ix, TaskEvent::Reported(report));
        self.instruct(ix);
        Ok(Reply::saying(message))
    }

    fn progress(&mut self, ix: TaskIx, text: &str) {
        self.task_event(ix, TaskEvent::Progress(text::head(text, PROGRESS_BYTES).to_owned()));
    }

    fn meter(&mut self, ix: TaskIx, total: Usage) {
        let counted = self.board[ix].live().map(|live| live.metered).unwrap_or_default();
        let usage = total.beyond(counted);
        if counted + usage != counted {
            self.task_event(ix, TaskEvent::Used { usage, metered: true });
        }
    }

    fn end_attempt(&mut self, ix: TaskIx, live: LiveAttempt, ending: Ending) {
        self.meter(ix, ending.metered);
        self.note_heard(ix, &ending.heard);
        if let (Exit::Conflict { parents, files }, None) = (&ending.exit, &live.stop) {
            self.task_event(ix, TaskEvent::Withdrawn);
            return self.reconcile_worktrees(ix, parents, files.clone());
        }
        if let Some(checkout) = ending.checkout.clone() {
            self.note_checkout(ix, checkout);
        }
        let changed = ChangedPaths::after(&self.board, ix, &ending);
        let disposition = Disposition::of(&self.board, ix, &live, &ending, &changed);
        let task = &self.board[ix];
        let started = task.attempts.last().map_or(self.now, |attempt| attempt.counted_from());
        let end = AttemptEnd {
            at: ending.at.min(self.now).max(started),
            result: self.result_of(ix, &live, &ending, &disposition),
            checks: match ending.gates {
                Gates::Passed => Checks::of(&task.spec, ending.checkout.as_ref()).into(),
                Gates::NotRun | Gates::Failed(_) | Gates::Held(_) | Gates::Stopped => Arc::default(),
            },
            // A keeper that was killed leaves no word of the conversation.
            session: ending.session.or(live.conversation.session.clone().map(|id| Session {
                agent: task.spec.worker().to_owned(),
                id,
                totals: live.metered,
            })),
            strays: changed.strays,
        };
        self.task_event(ix, TaskEvent::Ended(end.into()));
        match disposition {
            Disposition::Cancelled(cause) => self.task_event(ix, TaskEvent::Cancelled(cause)),
            Disposition::Interrupted(Interruption::TakenOver) => {
                self.discard_product(ix);
                self.block(ix, Block::TakenOver);
            }
            Disposition::Interrupted(Interruption::Redone) => {
                self.discard_product(ix);
                self.enqueue(ix);
            }
            Disposition::Interrupted(_) => self.enqueue(ix),
            Disposition::Blocked(block, product) => {
                if let Some(product) = product {
                    self.produce(ix, product);
                }
                self.block(ix, block);
            }
            Disposition::Failed(fault) => self.strike(ix, fault),
            Disposition::RateLimited(until) => self.rate_limit(ix, until),

            Disposition::MissionFailed(product) => self.give_up(ix, product),
            Disposition::Yielded(product) => self.yield_to_spawned(ix, product),
            Disposition::Succeeded(product) => {
                self.produce(ix, product);
                if self.accept_claim(ix, live.reported_seq.unwrap_or(live.serial)) {
                    self.conclude(ix);
                }
            }
        }
    }

    fn result_of(&self, ix: TaskIx, live: &LiveAttempt, ending: &Ending, disposition: &Disposition) -> AttemptResult {
        let task = &self.board[ix];
        match disposition {
            Disposition::Cancelled(cause) => AttemptResult::Cancelled(cause.clone()),
            Disposition::Interrupted(Interruption::Redone) => {
                AttemptResult::Interrupted { cause: Interruption::Redone, unchecked: None }
            }
            Disposition::Interrupted(cause) => {
                let had_finished = ending.gates == Gates::Stopped || ending.exit == Exit::Success;
                let claim = || Arc::new(Claim { report: live.report.clone(), said: ending.said.clone() });
                AttemptResult::Interrupted {
                    cause: cause.clone(),
                    unchecked: task.unchecked.clone().or(had_finished.then(claim)),
                }
            }
            Disposition::Blocked(block, _) => AttemptResult::Blocked(block.clone()),
            Disposition::Failed(fault) => AttemptResult::Failed(fault.clone()),
            Disposition::RateLimited(until) if *until > Some(self.now) => AttemptResult::UsageLimited,
            Disposition::RateLimited(_) => AttemptResult::RateLimited,
            Disposition::MissionFailed(_) if !self.board.is_under_rubric(ix) => AttemptResult::Done,
            Disposition::Yielded(_) | Disposition::MissionFailed(_) => AttemptResult::Yielded,
            // A spawner that only heard news, and goes back to waiting, claimed nothing new.
            Disposition::Succeeded(_)
                if task.spawning.phase == SpawnerPhase::Listening
                    && task.unchecked.is_none()
                    && live.report.is_none()
                    && spawner::would_yield(&self.board, ix) =>
            {
                AttemptResult::Yielded
            }
            Disposition::Succeeded(_) => AttemptResult::Done,
        }
    }

    pub(super) fn produce(&mut self, ix: TaskIx, product: Product) {
        self.task_event(ix, TaskEvent::Produced(Some(product.into())));
    }

    fn strike(&mut self, ix: TaskIx, fault: Fault) {
        let task = &self.board[ix];
        let strikes = task.strikes();
        let event = if strikes < task.spec.max_attempts() && !matches!(fault, Fault::GaveUp(_)) {
            TaskEvent::Ready(Some(Delay { from: self.now, until: self.now + task.spec.backoff(strikes) }))
        } else if matches!(task.origin, Origin::Judge { .. }) {
            TaskEvent::Blocked(Block::Stalled(Stall::JudgeFailed { times: strikes, fault }).into())
        } else {
            TaskEvent::Failed(fault)
        };
        self.task_event(ix, event);
    }

    fn rate_limit(&mut self, ix: TaskIx, until: Option<Time>) {
        let task = &self.board[ix];
        let in_a_row = task.streak(|attempt| attempt.result() == Some(&AttemptResult::RateLimited));
        if in_a_row >= RATE_LIMITS_BEFORE_ASKING && until <= Some(self.now) {
            return self.block(ix, Block::Stalled(Stall::RateLimited { times: in_a_row }));
        }
        let delay = Delay {
            from: self.now,
            until: (self.now + task.spec.backoff(in_a_row.max(1))).max(until.unwrap_or_default()),
        };
        let is_longer = |agent: &&str| self.board.cooldowns().get(*agent).is_none_or(|known| known.until < delay.until);
        if let Some(agent) = task.spec.agent().filter(is_longer) {
            self.emit(Event::Cooldown { agent: agent.to_owned(), delay: Some(delay) });
        }
        self.task_event(ix, TaskEvent::Ready(Some(delay)));
    }
}
