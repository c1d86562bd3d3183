//! What format 1's events mean. It kept some causes only as sentences, so this is the one place that reads any.
//! A person could type the same words, so each is believed only where the rest of its commit bears it out.

use crate::board::event::{Event, Record, TaskEvent};
use crate::board::mission::MissionStatus;
use crate::board::task::{
    Acceptance, AnswerKind, AttemptEnd, AttemptKind, AttemptResult, Block, Breach, CancelCause, Checks, Fault,
    Findings, Interruption, Origin, Question, Stall, Stop,
};
use crate::board::{Actor, Board, State, Task, TaskIx};
use crate::engine::command::Receipt;
use crate::output::envelope::Envelope;
use crate::output::product::{Report, json_in};
use crate::store::format::convert::Load;
use crate::store::format::v1;
use std::collections::VecDeque;
use v1::TaskEvent as Stored;

const JUDGE_ASKS: &str = "The judge needs a person: ";
const CHECKS_FAILED: &str = "\n\nThe review's own checks failed too: ";

/// The commit's events and receipts as working types. `board` is as the commits before left it, and takes this one.
pub fn load_commit(commit: v1::Commit, board: &mut Board) -> (Vec<Record>, Vec<Receipt>) {
    let receipts: Vec<Receipt> = commit.receipts.load();
    let has_submission =
        receipts.iter().any(|receipt| receipt.reply.mission.is_some() && receipt.reply.added.is_none());
    let mut later = VecDeque::from(commit.records);
    let mut records = Vec::with_capacity(later.len());
    while let Some(record) = later.pop_front() {
        let actor = record.actor.load();
        let event = match record.event {
            v1::Event::Task(ix, event) => {
                let ix = ix.load();
                Event::Task(ix, Context { board, ix, actor, later: &later, has_submission }.event(*event))
            }
            v1::Event::Mission(ix, event) => Event::Mission(ix.load(), (*event).load()),
            v1::Event::Cooldown { agent, delay } => Event::Cooldown { agent, delay: delay.load() },
        };
        let record = Record { seq: record.seq, at: record.at.load(), actor, event };
        board.apply(&record);
        records.push(record);
    }
    board.commit();
    (records, receipts)
}

/// What surrounds one event of the task `ix`.
struct Context<'a> {
    /// As it is just before the event.
    board: &'a Board,
    ix: TaskIx,
    actor: Actor,
    /// The rest of the commit.
    later: &'a VecDeque<v1::Record>,
    /// Whether a plan was submitted in the commit.
    has_submission: bool,
}

impl Context<'_> {
    fn task(&self) -> &Task {
        &self.board[self.ix]
    }

    /// The task's own events that come straight after this one.
    fn next_events(&self) -> impl Iterator<Item = &v1::TaskEvent> {
        self.later.iter().map_while(|record| match &record.event {
            v1::Event::Task(ix, event) if *ix == self.ix.0 => Some(&**event),
            _ => None,
        })
    }

    /// The result of the attempt whose end this event follows, if it follows one.
    fn fresh_result(&self) -> Option<&AttemptResult> {
        self.task().live()?;
        self.task().attempts.last()?.result()
    }

    fn event(&self, event: v1::TaskEvent) -> TaskEvent {
        match event {
            Stored::Added(identity, definition) => TaskEvent::Added(identity.load(), definition.load()),
            Stored::Redefined(definition) => TaskEvent::Redefined(definition.load()),
            Stored::Waiting => TaskEvent::Waiting,
            Stored::Ready(delay) => TaskEvent::Ready(delay.load()),
            Stored::Started if self.task().unchecked.is_some() => TaskEvent::Started(AttemptKind::Checks),
            Stored::Started => TaskEvent::Started(AttemptKind::Work),
            Stored::Progress(text) => TaskEvent::Progress(text),
            Stored::Phase(activity) => TaskEvent::Activity(activity.load()),
            Stored::Used { usage, metered } => TaskEvent::Used { usage: usage.load(), metered },
            Stored::Reported(report) => TaskEvent::Reported(report.load()),
            Stored::Stopping(v1::Stop::Cancel { reason }) => {
                TaskEvent::Stopping(Stop::Cancel(self.cancel_cause(reason)))
            }
            Stored::Stopping(v1::Stop::Interrupt { reason }) => {
                TaskEvent::Stopping(Stop::Interrupt(Interruption::Described(reason)))
            }
            Stored::Lent(child) => TaskEvent::Lent(child.load()),
            Stored::Reclaimed(child) => TaskEvent::Reclaimed(child.load()),
            Stored::Seen => TaskEvent::Seen,
            Stored::Ended(end) => TaskEvent::Ended(self.attempt_end(end).into()),
            Stored::Withdrawn => TaskEvent::Withdrawn,
            Stored::Produced(product) => TaskEvent::Produced(product.load()),
            Stored::Awaiting { completed: true } => TaskEvent::Completed,
            Stored::Awaiting { completed: false } => TaskEvent::Yielded,
            Stored::Woken => TaskEvent::Woken,
            Stored::Rechecking => TaskEvent::Rechecking,
            Stored::Blocked(block) => TaskEvent::Blocked(Box::new(match self.fresh_result() {
                Some(AttemptResult::Blocked(block)) => block.clone(),
                _ => self.block(&block, &[]),
            })),
            Stored::Answered(text) => TaskEvent::Answered(text),
            Stored::Retried(text) => TaskEvent::Retried(text),
            Stored::Approved => match self.next_events().next() {
                Some(Stored::Produced(Some(_))) => TaskEvent::Resolved,
                _ => TaskEvent::Approved,
            },
            Stored::Failed(error) => TaskEvent::Failed(match self.fresh_result() {
                Some(AttemptResult::Failed(fault)) => fault.clone(),
                _ => Fault::Crashed(error),
            }),
            Stored::Done => TaskEvent::Done(self.acceptance()),
            Stored::Cancelled(reason) => TaskEvent::Cancelled(self.cancel_cause(reason)),
            Stored::Budget(event) => TaskEvent::Budget(event.load()),
        }
    }

    fn attempt_end(&self, end: v1::AttemptEnd) -> AttemptEnd {
        let detail = end.detail.clone().unwrap_or_default();
        let result = match end.outcome {
            v1::Outcome::Done => AttemptResult::Done,
            v1::Outcome::Yielded => AttemptResult::Yielded,
            v1::Outcome::Blocked => {
                AttemptResult::Blocked(self.coming_block().unwrap_or(Block::Question(self.question(&detail, &[]))))
            }
            v1::Outcome::Crashed => AttemptResult::Failed(Fault::Crashed(detail)),
            v1::Outcome::TimedOut => AttemptResult::Failed(Fault::TimedOut(detail)),
            v1::Outcome::Rejected => AttemptResult::Failed(Fault::GateFailed(detail)),
            v1::Outcome::RateLimited => AttemptResult::RateLimited,
            v1::Outcome::Interrupted => {
                AttemptResult::Interrupted { cause: Interruption::Described(detail), unchecked: end.unchecked.load() }
            }
            v1::Outcome::Cancelled => AttemptResult::Cancelled(self.cancel_cause(end.detail)),
        };
        let passed = || Checks::of(&self.task().spec, self.task().spec.verify.clone(), None, false);
        let (checks, strays) = match &result {
            AttemptResult::Done => (passed(), Vec::new()),
            AttemptResult::Blocked(Block::Breach(breach)) => (passed(), breach.paths().cloned().collect()),
            _ => (Checks::default(), Vec::new()),
        };
        AttemptEnd {
            handover_note: None,
            at: end.at.load(),
            result,
            session: end.session.load(),
            checks: checks.into(),
            strays,
            doubts: Vec::new(),
        }
    }

    /// The block that an attempt's end leads to. Its product, if it has one, comes between the two.
    fn coming_block(&self) -> Option<Block> {
        let mut changed: &[String] = &[];
        for event in self.next_events() {
            match event {
                v1::TaskEvent::Produced(Some(product)) => changed = &product.changed,
                v1::TaskEvent::Blocked(block) => return Some(self.block(block, changed)),
                _ => {}
            }
        }
        None
    }

    fn block(&self, block: &v1::Block, changed: &[String]) -> Block {
        let text = &block.question;
        match block.kind {
            v1::BlockKind::Question => match text.strip_prefix(JUDGE_ASKS) {
                Some(reasons) if self.task().state == State::Awaiting => {
                    Block::Stalled(Stall::JudgeAsks { reasons: reasons.to_owned() })
                }
                _ => Block::Question(self.question(text, &block.options)),
            },
            v1::BlockKind::Ask => Block::Ask(text.clone()),
            v1::BlockKind::Launch => Block::Launch(text.clone()),
            v1::BlockKind::Review => Block::Review,
            v1::BlockKind::NeedsWork => {
                let (review, failed_gates) = match text.split_once(CHECKS_FAILED) {
                    Some((review, errors)) => (review, Some(errors.to_owned())),
                    None => (text.as_str(), None),
                };
                Block::NeedsWork(Findings {
                    review: review.to_owned(),
                    objections: objections_in(review),
                    failed_gates,
                })
            }
            // Its sentence lists at most 20 paths, so they are worked out again.
            v1::BlockKind::Breach => {
                Block::Breach(Breach::among(changed, Vec::new(), &self.task().spec).unwrap_or_else(|| Breach {
                    outside_edits: changed.to_vec(),
                    edits: self.task().spec.edits.clone(),
                    ..Breach::default()
                }))
            }
            v1::BlockKind::Deferred => Block::Deferred(text.clone()),
        }
    }

    fn question(&self, text: &str, options: &[String]) -> Question {
        let is_reported =
            matches!(self.task().live().and_then(|live| live.report.as_ref()), Some(Report::Block { .. }));
        let objections = if is_reported { Vec::new() } else { objections_in(text) };
        Question { text: text.to_owned(), options: options.to_vec(), objections, next_owner: None }
    }

    fn acceptance(&self) -> Acceptance {
        let task = self.task();
        let checks = task.last_end().map(|end| end.checks.clone()).unwrap_or_default();
        let last_answer = task.answers.last().filter(|answer| answer.after == task.attempts.len());
        match last_answer.map(|answer| (answer.kind, answer.block.as_ref())) {
            Some((AnswerKind::Resolved, _)) => Acceptance::Resolved,
            Some((AnswerKind::Unblocked, Some(Block::Ask(_)))) => Acceptance::Answered,
            _ if task.attempts.is_empty() => Acceptance::Imported,
            _ if task.origin == Origin::Coordinator && self.board.is_under_rubric(self.ix) => Acceptance::Concluded,
            _ if task.approved_blocks().any(|block| *block != Block::Review) => Acceptance::Overridden(checks),
            Some((AnswerKind::Approved, _)) => Acceptance::Approved(checks),
            _ => Acceptance::Checked(checks),
        }
    }

    fn cancel_cause(&self, reason: Option<String>) -> CancelCause {
        let task = self.task();
        if let Some(Stop::Cancel(cause)) = task.live().and_then(|live| live.stop.as_ref()) {
            return cause.clone();
        }
        let mission_events = || {
            self.later.iter().filter_map(|record| match &record.event {
                v1::Event::Mission(ix, event) if *ix == task.mission.0 => Some(&**event),
                _ => None,
            })
        };
        let is_sent_back = || mission_events().any(|event| matches!(event, v1::MissionEvent::SentBack(_)));
        let mission_ends_as = |status: MissionStatus| {
            let ends_so = |event: &v1::MissionEvent| matches!(event, v1::MissionEvent::Ended(end) if status == Load::<MissionStatus>::load(end.status));
            self.board[task.mission].end.is_some() || mission_events().any(ends_so)
        };
        let with_mission = |status| mission_ends_as(status).then_some(CancelCause::WithMission(status));
        let cause = match reason.as_deref().unwrap_or("") {
            "its spawner was cancelled" if task.spawner().is_some_and(|spawner| self.is_cancelled(spawner)) => {
                Some(CancelCause::WithSpawner)
            }
            "its mission was cancelled" => with_mission(MissionStatus::Cancelled),
            "the mission ended: done" => with_mission(MissionStatus::Done),
            "the mission ended: satisfied" => with_mission(MissionStatus::Satisfied),
            "the mission ended: failed" => with_mission(MissionStatus::Failed),
            "the mission ended: max_iterations_reached" => with_mission(MissionStatus::MaxIterationsReached),
            "it left the plan" if self.has_submission => Some(CancelCause::LeftPlan),
            "cancelled before it was imported" if self.has_submission => Some(CancelCause::BeforeImport),
            "the plan was sent back" if is_sent_back() => Some(CancelCause::PlanRevised),
            "the round went on" if self.actor == Actor::Board => Some(CancelCause::Superseded),
            _ => None,
        };
        cause.unwrap_or(CancelCause::Asked { by: self.actor, note: reason })
    }

    /// Whether `ix` is cancelled, or is on its way to that.
    fn is_cancelled(&self, ix: TaskIx) -> bool {
        let task = &self.board[ix];
        task.cancel_cause().is_some() || task.live().is_some_and(|live| matches!(live.stop, Some(Stop::Cancel(_))))
    }
}

fn objections_in(text: &str) -> Vec<String> {
    Envelope::read(text, json_in(text).map(|json| json.value()).as_ref())
        .iter()
        .flat_map(Envelope::objections)
        .cloned()
        .collect()
}
