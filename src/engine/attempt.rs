//! A live attempt's reports, and what follows its end.

use super::Engine;
use super::command::outside_attempt;
use super::command::{OwnAction, Reply};
use super::disposition::Disposition;
use super::keepers::{Ending, Exit, Gates, KeeperUpdate};
use crate::base::error::{Error, Result};
use crate::base::units::{Delay, Time};
use crate::base::{limits, text};
use crate::board::budget::Usage;
use crate::board::event::{Event, TaskEvent};
use crate::board::task::{AttemptEnd, Block, BlockKind, LiveAttempt, Origin, Outcome};
use crate::board::{AttemptId, TaskIx};
use crate::output::product::{Claim, Product, Report};

const RATE_LIMITS_BEFORE_ASKING: u32 = 10;
const PROGRESS_BYTES: usize = 1000;

impl Engine {
    /// Takes a keeper's news. News of an attempt that is over is dropped, so it may come twice.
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
            KeeperUpdate::Metered(total) => self.meter(ix, total),
            KeeperUpdate::Ended(ending) => self.end_attempt(ix, live.clone(), *ending),
        }
        self.settle();
    }

    pub(super) fn own(&mut self, action: OwnAction) -> Result<Reply> {
        let ix = self.caller().ok_or_else(outside_attempt)?;
        match action {
            OwnAction::Report(report) => return self.report(ix, report),
            OwnAction::Progress(text) => self.progress(ix, &text),
            OwnAction::Usage(usage) => self.task_event(ix, TaskEvent::Used { usage, metered: false }),
            OwnAction::Reclaim { task, seen } => self.reclaim(ix, task, seen),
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
        if let (Exit::Conflict { parents, files }, None) = (&ending.exit, &live.stop) {
            self.task_event(ix, TaskEvent::Withdrawn);
            return self.reconcile_worktrees(ix, parents, files.clone());
        }
        let disposition = self.disposition(ix, &live, &ending);
        let (outcome, detail) = match &disposition {
            Disposition::Cancelled(reason) => (Outcome::Cancelled, reason.clone()),
            Disposition::Interrupted(reason) => (Outcome::Interrupted, Some(reason.clone())),
            Disposition::Blocked(block, _) => (Outcome::Blocked, Some(block.question.clone())),
            Disposition::Strike(outcome, error) => (*outcome, Some(error.clone())),
            Disposition::RateLimited(_) => (Outcome::RateLimited, None),
            Disposition::Yielded(_) => (Outcome::Yielded, None),
            Disposition::Succeeded(_) => (Outcome::Done, None),
        };
        let started = self.board[ix].attempts.last().map_or(self.now, |attempt| attempt.started);
        let at = ending.at.min(self.now).max(started);
        let is_unchecked = outcome == Outcome::Interrupted && ending.gates == Gates::Stopped;
        let unchecked = is_unchecked.then(|| Box::new(Claim { report: live.report, said: ending.said }));
        self.task_event(ix, TaskEvent::Ended(AttemptEnd { at, outcome, detail, session: ending.session, unchecked }));
        match disposition {
            Disposition::Cancelled(reason) => self.task_event(ix, TaskEvent::Cancelled(reason)),
            Disposition::Interrupted(_) => self.enqueue(ix),
            Disposition::Blocked(block, product) => {
                if let Some(product) = product {
                    self.produce(ix, product);
                }
                self.task_event(ix, TaskEvent::Blocked(block));
            }
            Disposition::Strike(_, error) => self.strike(ix, error),
            Disposition::RateLimited(until) => self.rate_limit(ix, until),
            Disposition::Yielded(product) | Disposition::Succeeded(product) if self.is_giving_up(ix, &product) => {
                self.give_up(ix, product)
            }
            Disposition::Yielded(product) => self.yield_to_spawned(ix, product),
            Disposition::Succeeded(product) => {
                self.produce(ix, product);
                self.await_or_conclude(ix);
            }
        }
    }

    pub(super) fn produce(&mut self, ix: TaskIx, product: Product) {
        self.task_event(ix, TaskEvent::Produced(Some(product.into())));
    }

    fn strike(&mut self, ix: TaskIx, error: String) {
        let task = &self.board[ix];
        let strikes = task.strikes();
        let event = if strikes < task.spec.max_attempts() {
            TaskEvent::Ready(Some(Delay { from: self.now, until: self.now + task.spec.backoff(strikes) }))
        } else if matches!(task.origin, Origin::Judge { .. }) {
            let question = format!("The judge gave no readable verdict {strikes} times in a row ({error}). Try again?");
            TaskEvent::Blocked(Block::new(BlockKind::Question, question))
        } else {
            TaskEvent::Failed(error)
        };
        self.task_event(ix, event);
    }

    fn rate_limit(&mut self, ix: TaskIx, until: Option<Time>) {
        let task = &self.board[ix];
        let in_a_row = task.streak(|attempt| attempt.outcome() == Some(Outcome::RateLimited));
        if in_a_row >= RATE_LIMITS_BEFORE_ASKING {
            let question = format!("It was rate limited {in_a_row} times in a row. Try again?");
            return self.task_event(ix, TaskEvent::Blocked(Block::new(BlockKind::Question, question)));
        }
        let delay =
            Delay { from: self.now, until: (self.now + task.spec.backoff(in_a_row)).max(until.unwrap_or_default()) };
        let is_longer = |agent: &&str| self.board.cooldowns().get(*agent).is_none_or(|known| known.until < delay.until);
        if let Some(agent) = task.spec.agent().filter(is_longer) {
            self.emit(Event::Cooldown { agent: agent.to_owned(), delay: Some(delay) });
        }
        self.task_event(ix, TaskEvent::Ready(Some(delay)));
    }
}
