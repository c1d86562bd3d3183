//! A task: its definition, its state and its history.

pub mod acceptance;
mod approvals;
pub mod assumption;
pub mod attempt;
pub mod block;
pub mod breach;
pub mod causes;
mod handover;
pub mod planned;
pub mod quiet;
pub mod spawner;
mod words;

pub use acceptance::{Acceptance, Checks};
pub use assumption::{Assumption, Fate, Guess};
pub use attempt::{
    Activity, Attempt, AttemptEnd, AttemptKind, AttemptResult, LiveAttempt, Outcome, Run, Session, Stop,
};
pub use block::{Answer, AnswerKind, Block, BlockKind, EarlyAnswer, Findings, Question, RubricProposal, Stall};
pub use breach::{Breach, Doubt};
pub use causes::{CancelCause, Fault, Interruption};
pub use handover::{Escalation, Handover};
pub use planned::{Planned, Revision};
pub use quiet::{Quiet, QuietSign};
pub use spawner::{MOST_ROUNDS_WITH_SPAWNER, SpawnerPhase};

use super::merging::proof::{Probing, Proof, Rehearsal};
use super::merging::pull::Pull;
use super::merging::{Checkout, Landed, Mending, MergeState};
use super::mission::Account;
use super::plans::{Item, TaskSpec};
use super::steering::{Asked, Message, OpenRequest, Permission, Rule};
use super::{Actor, MissionIx, TaskIx};
use crate::base::units::{Delay, Millis, Time};
use crate::base::{is_default, text};
use crate::output::product::{Claim, Product};
use serde::{Deserialize, Serialize};
use spawner::Spawning;
use std::sync::Arc;
use uuid::Uuid;

#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Serialize,
    Deserialize,
    schemars::JsonSchema,
    strum::IntoStaticStr,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Status {
    Todo,
    Ready,
    Running,
    Blocked,
    Failed,
    Done,
    Cancelled,
}

impl Status {
    pub const ALL: [Status; 7] =
        [Self::Todo, Self::Ready, Self::Running, Self::Blocked, Self::Failed, Self::Done, Self::Cancelled];

    pub fn name(self) -> &'static str {
        self.into()
    }

    pub fn is_finished(self) -> bool {
        matches!(self, Self::Done | Self::Cancelled)
    }
}

impl std::fmt::Display for Status {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.pad(self.name())
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum State {
    /// A parent is not done, it is held, or it waits for an assumption. Leaves for `Ready` when none of that is so.
    Todo { is_held: bool },
    /// A spawner that waits for what it spawned. Its [`Spawning`] says how it leaves.
    Awaiting,
    /// It queues, perhaps after a delay. Leaves for `Running`, or for `Blocked` if it is an `ask` or cannot start.
    Ready { delay: Option<Delay> },
    /// It has a live attempt, whose end decides where it goes.
    Running(Box<LiveAttempt>),
    /// An answer makes it `Ready`, or `Done` if it is an `ask`; an approval makes it `Done`.
    Blocked(Box<Block>),
    /// It is out of attempts. Leaves by a retry.
    Failed(Fault),
    /// Leaves only by being reopened. `archived` is when a person put it out of sight.
    Done { acceptance: Acceptance, merge: MergeState, archived: Option<Time> },
    /// Any state but `Done` can lead here. Leaves by a retry.
    Cancelled { cause: CancelCause, archived: Option<Time> },
}

impl State {
    pub fn status(&self) -> Status {
        match self {
            State::Todo { .. } | State::Awaiting => Status::Todo,
            State::Ready { .. } => Status::Ready,
            State::Running(_) => Status::Running,
            State::Blocked(_) => Status::Blocked,
            State::Failed(_) => Status::Failed,
            State::Done { .. } => Status::Done,
            State::Cancelled { .. } => Status::Cancelled,
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Origin {
    #[default]
    Plan,
    Added,
    Spawned {
        by: TaskIx,
        round: u32,
        delegated: bool,
    },
    Coordinator,
    Judge {
        round: u32,
        verifier: Option<TaskIx>,
    },
    /// The board runs the rubric's `measure` on this round.
    Measure {
        round: u32,
    },
    Reconciliation {
        files: Vec<String>,
    },
    /// A person asks something about this task's work, as it was after so many attempts. It only looks.
    Inquiry {
        about: TaskIx,
        attempts: usize,
        /// It goes on in that task's conversation.
        is_for_author: bool,
    },
}

/// What came of an inquiry.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Remark {
    /// `None` for a reviewer's findings.
    pub question: Option<String>,
    pub by: String,
    pub text: String,
    /// How many attempts the task had had.
    pub attempts: usize,
}

/// Everything about a task that is fixed when it is added.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Identity {
    pub uuid: Uuid,
    pub mission: MissionIx,
    pub id: String,
    #[serde(default, skip_serializing_if = "is_default")]
    pub origin: Origin,
}

/// Everything about a task that running its plan again can replace.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Definition {
    pub spec: Arc<TaskSpec>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub parents: Vec<TaskIx>,
    /// The time it is expected to take.
    pub weight: Millis,
    #[serde(default, skip_serializing_if = "is_default")]
    pub earlier_run: Option<Run>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub planned: Option<Arc<Planned>>,
}

/// The latest events that took a task's work back. Each is 0 if there has been none.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct TakenBack {
    /// A redo reached it.
    pub redone: u64,
    /// A redo of something that it built on. None of its work from before then counts.
    pub outdated: u64,
    /// What it had done in its worktree was dropped.
    pub dropped: u64,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Task {
    pub uuid: Uuid,
    pub mission: MissionIx,
    pub id: String,
    #[serde(default, skip_serializing_if = "is_default")]
    pub origin: Origin,
    pub spec: Arc<TaskSpec>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub parents: Vec<TaskIx>,
    pub weight: Millis,
    /// How it went in the last mission of the same plan.
    #[serde(default, skip_serializing_if = "is_default")]
    pub earlier_run: Option<Run>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub planned: Option<Arc<Planned>>,
    pub state: State,
    /// When it entered its state, and by which event.
    pub since: Time,
    pub since_seq: u64,
    #[serde(default, skip_serializing_if = "is_default")]
    pub attempts: Vec<Attempt>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub answers: Vec<Answer>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub product: Option<Arc<Product>>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub account: Account,
    /// Finished work whose gates have yet to pass, so that the next attempt runs only those.
    #[serde(default, skip_serializing_if = "is_default")]
    pub unchecked: Option<Arc<Claim>>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub spawning: Spawning,
    #[serde(default, skip_serializing_if = "is_default")]
    pub checkout: Option<Arc<Checkout>>,
    /// While it is not done.
    #[serde(default, skip_serializing_if = "is_default")]
    pub(super) mending: Option<Mending>,
    /// Its latest merge, which stays known if it is reopened.
    #[serde(default, skip_serializing_if = "is_default")]
    pub landed: Option<Arc<Landed>>,
    /// It blocked or ended, and its spawner has not been told.
    #[serde(default, skip_serializing_if = "is_default")]
    pub is_untold: bool,
    #[serde(default, skip_serializing_if = "is_default")]
    pub messages: Vec<Message>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub permitted: Vec<Rule>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub early_answer: Option<Box<EarlyAnswer>>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub taken_back: TakenBack,
    #[serde(default, skip_serializing_if = "is_default")]
    pub commit_message: Option<String>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub item: Option<Arc<Item>>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub(super) handover: Option<Box<Handover>>,
    /// Its latest pull request.
    #[serde(default, skip_serializing_if = "is_default")]
    pub pull: Option<Arc<Pull>>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub remarks: Vec<Remark>,
    /// These two may be of an earlier change.
    #[serde(default, skip_serializing_if = "is_default")]
    pub last_proof: Option<Arc<Proof>>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub last_rehearsal: Option<Arc<Rehearsal>>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub probing: Option<Box<Probing>>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub assumptions: Vec<Assumption>,
    /// It was left in todo for the sake of an open assumption.
    #[serde(default, skip_serializing_if = "is_default")]
    pub(super) was_withheld: bool,
}

impl Task {
    pub fn status(&self) -> Status {
        self.state.status()
    }

    pub fn is_done(&self) -> bool {
        matches!(self.state, State::Done { .. })
    }

    pub fn is_todo(&self) -> bool {
        matches!(self.state, State::Todo { .. })
    }

    /// Whether it stays in todo until a person releases it.
    pub fn is_held(&self) -> bool {
        matches!(self.state, State::Todo { is_held: true })
    }

    pub fn acceptance(&self) -> Option<&Acceptance> {
        if let State::Done { acceptance, .. } = &self.state { Some(acceptance) } else { None }
    }

    pub fn archived(&self) -> Option<Time> {
        match self.state {
            State::Done { archived, .. } | State::Cancelled { archived, .. } => archived,
            _ => None,
        }
    }

    pub fn merge(&self) -> &MergeState {
        match (&self.state, &self.mending) {
            (State::Done { merge, .. }, _) => merge,
            (_, Some(mending)) => mending.state(),
            (_, None) => &MergeState::Unmerged,
        }
    }

    pub fn is_merged(&self) -> bool {
        matches!(self.merge(), MergeState::Merged)
    }

    pub fn title(&self) -> &str {
        let goal = self.spec.goal.as_deref().map(text::first_line).filter(|line| !line.is_empty());
        self.spec.title.as_deref().or(goal).unwrap_or(&self.id)
    }

    pub fn live(&self) -> Option<&LiveAttempt> {
        match &self.state {
            State::Running(live) => Some(live),
            _ => None,
        }
    }

    pub fn block(&self) -> Option<&Block> {
        match &self.state {
            State::Blocked(block) => Some(block),
            _ => None,
        }
    }

    pub fn request(&self) -> Option<&OpenRequest> {
        self.live()?.conversation.open.as_ref()
    }

    /// The event that brought its present question, request or comments.
    pub fn asked_seq(&self) -> u64 {
        let commented = self.followed_pull().filter(|pull| self.is_sent() && !pull.comments.is_empty());
        self.request().map(|open| open.since_seq).or(commented.map(|pull| pull.commented_seq)).unwrap_or(self.since_seq)
    }

    /// Answers that one key picks.
    pub fn options(&self) -> &[String] {
        match self.request().map(|open| &open.request.asked) {
            Some(Asked::Question(question)) => &question.options,
            _ => self.block().map_or(&[], Block::options),
        }
    }

    /// The agent that its blocked envelope would hand it to.
    pub fn next_owner(&self) -> Option<&str> {
        if let Block::Question(question) = self.block()? { question.next_owner.as_deref() } else { None }
    }

    /// What approving it would grant.
    pub fn wanted_permission(&self) -> Option<&Permission> {
        match (self.request().map(|open| &open.request.asked), self.block()) {
            (Some(Asked::Permission(permission)), _) | (_, Some(Block::Denied(permission))) => Some(permission),
            _ => None,
        }
    }

    pub fn unheard(&self) -> impl Iterator<Item = &Message> {
        self.messages.iter().filter(|message| message.heard_in.is_none())
    }

    pub fn was_told_during(&self, attempt: &Attempt) -> bool {
        self.messages
            .iter()
            .filter_map(|message| self.attempts.get(message.heard_in? - 1))
            .any(|hearer| hearer.started_seq == attempt.started_seq)
    }

    pub fn has_unheard(&self) -> bool {
        self.unheard().next().is_some()
    }

    /// The program's name for its agent's latest conversation.
    pub fn session(&self) -> Option<&str> {
        let ends = self.attempts.iter().rev().filter_map(|attempt| attempt.end.as_ref()?.session.as_ref());
        let ended = ends.take(1).find(|session| self.agent() == Some(&session.agent));
        self.live().and_then(|live| live.conversation.session.as_deref()).or(ended.map(|session| session.id.as_str()))
    }

    /// Whether it has nothing under way that a hold would undo.
    pub fn can_be_held(&self) -> bool {
        let is_waiting =
            matches!(self.state, State::Todo { .. } | State::Ready { .. }) || self.block_kind() == Some(BlockKind::Ask);
        is_waiting && self.does_the_work() && !self.is_delegated()
    }

    /// Whether a person may change its definition. The board's own tasks follow from their mission.
    pub fn can_be_edited(&self) -> bool {
        self.live().is_none()
            && self.block_kind() != Some(BlockKind::TakenOver)
            && self.does_the_work()
            && !self.is_reconciliation()
            && !self.merge().is_in_queue()
    }

    pub fn is_being_taken_over(&self) -> bool {
        self.is_being_stopped_for(&Interruption::TakenOver)
    }

    pub fn is_being_stopped_for(&self, cause: &Interruption) -> bool {
        self.live().is_some_and(|live| matches!(&live.stop, Some(Stop::Interrupt(own)) if own == cause))
    }

    /// Its mark, unless it has since found a reason to be quiet.
    pub fn quiet(&self) -> Option<&Quiet> {
        self.live().filter(|live| !live.is_waiting() && live.stop.is_none())?.quiet.as_ref()
    }

    pub fn definition(&self) -> Definition {
        Definition {
            spec: self.spec.clone(),
            parents: self.parents.clone(),
            weight: self.weight,
            earlier_run: self.earlier_run,
            planned: self.planned.clone(),
        }
    }

    /// Whether it had ended, and a person asked for more work on it.
    pub fn was_sent_back(&self) -> bool {
        self.taken_back.redone > 0
            || self.answers.iter().any(|answer| answer.kind == AnswerKind::Reopened && answer.text.is_some())
    }

    /// The task that it is an inquiry about.
    pub fn subject(&self) -> Option<TaskIx> {
        if let Origin::Inquiry { about, .. } = self.origin { Some(about) } else { None }
    }

    pub fn is_reconciliation(&self) -> bool {
        matches!(self.origin, Origin::Reconciliation { .. })
    }

    /// Whether its worktree holds what is left of an attempt that failed, or that a cancel rejected.
    pub fn has_failed_work(&self) -> bool {
        let has_failed = matches!(self.status(), Status::Failed | Status::Cancelled)
            || self.last_end().is_some_and(|end| end.result.outcome().is_strike());
        self.has_worktree_work() && !self.is_done() && self.live().is_none() && has_failed
    }

    /// Whether it failed or could not be launched.
    pub fn is_stuck(&self) -> bool {
        self.status() == Status::Failed || self.block_kind() == Some(BlockKind::Launch)
    }

    /// Nobody chose to cancel such a task, so it runs if the plan has it again.
    pub fn has_left_plan(&self) -> bool {
        self.cancel_cause() == Some(&CancelCause::LeftPlan)
    }

    /// Whether a person asked for it, and it was cancelled. Dropping it from its plan, or a spawner replacing its own work, loses nothing.
    pub fn is_lost(&self) -> bool {
        self.status() == Status::Cancelled && self.spawner().is_none() && !self.has_left_plan()
    }

    pub fn cancel_cause(&self) -> Option<&CancelCause> {
        match &self.state {
            State::Cancelled { cause, .. } => Some(cause),
            _ => None,
        }
    }

    pub fn block_kind(&self) -> Option<BlockKind> {
        self.block().map(Block::kind)
    }

    pub fn spawner(&self) -> Option<TaskIx> {
        match self.origin {
            Origin::Spawned { by, .. } => Some(by),
            _ => None,
        }
    }

    pub fn round(&self) -> Option<u32> {
        match self.origin {
            Origin::Spawned { round, .. } | Origin::Judge { round, .. } | Origin::Measure { round } => Some(round),
            _ => None,
        }
    }

    pub fn is_delegated(&self) -> bool {
        matches!(self.origin, Origin::Spawned { delegated: true, .. })
    }

    pub fn result(&self) -> Option<&str> {
        self.product.as_ref().map(|product| product.result.as_str())
    }

    /// When it entered its status, moved by any jumps of the clock during the attempt that it is on.
    pub fn counted_since(&self) -> Time {
        self.live().and(self.attempts.last()).map_or(self.since, Attempt::counted_from)
    }

    /// Since when its agent has waited for a person's decision.
    pub fn asking_since(&self) -> Option<Time> {
        self.request().map(|open| open.since)
    }

    /// The time that its attempts have run, less what they waited for a person.
    pub fn worked(&self, now: Time) -> Millis {
        let until = self.asking_since().unwrap_or(now);
        self.attempts.iter().fold(Millis::ZERO, |sum, attempt| sum + attempt.worked(until))
    }

    /// How many of its latest attempts `counts`. A person's word or an escalation starts the count afresh, and
    /// an interruption or a rate limit, being nobody's fault, does not break it.
    pub fn streak(&self, counts: impl Fn(&Attempt) -> bool) -> u32 {
        let since_escalation = self.attempts.iter().skip(self.escalation().map_or(0, |escalation| escalation.after));
        let fresh = since_escalation.rev().take(self.attempts_since_answer().len());
        let is_pause = |a: &Attempt| {
            matches!(a.outcome(), None | Some(Outcome::Interrupted | Outcome::RateLimited))
                || a.result().is_some_and(AttemptResult::failed_to_start)
        };
        fresh.filter(|a| counts(a) || !is_pause(a)).take_while(|a| counts(a)).count() as u32
    }

    /// Whether it measures or judges a round, and so does none of the work.
    pub fn is_examiner(&self) -> bool {
        matches!(self.origin, Origin::Judge { .. } | Origin::Measure { .. })
    }

    pub fn does_the_work(&self) -> bool {
        !self.is_examiner() && self.origin != Origin::Coordinator
    }

    /// Whether an attempt spent tokens at a cost that nobody reported.
    pub fn has_unpriced_usage(&self) -> bool {
        self.attempts.iter().any(|attempt| attempt.usage.tokens > 0 && attempt.usage.cost.is_none())
    }

    pub fn strikes(&self) -> u32 {
        self.streak(|attempt| attempt.outcome().is_some_and(Outcome::is_strike))
    }

    /// The end of its latest attempt that has one.
    pub fn last_end(&self) -> Option<&AttemptEnd> {
        self.attempts.iter().rev().find_map(|attempt| attempt.end.as_deref())
    }

    /// The gates that its present result has passed.
    pub fn passed_checks(&self) -> Option<&Checks> {
        match &self.state {
            State::Done { acceptance, .. } => acceptance.checks(),
            _ if self.product.is_some() => Some(&self.attempts.last()?.end.as_ref()?.checks),
            _ => None,
        }
    }

    /// Whether its spawner has answered it so often in a row that its question is now for a person.
    pub fn is_out_of_rounds(&self) -> bool {
        let is_from_spawner =
            |answer: &&Answer| answer.kind == AnswerKind::Unblocked && matches!(answer.by, Actor::Task(_));
        self.block().is_some()
            && self.answers.iter().rev().take_while(is_from_spawner).count() >= MOST_ROUNDS_WITH_SPAWNER
    }

    /// The words for its next worker. An answer to one question never stands for an empty answer to the next.
    pub fn latest_answer(&self) -> Option<&str> {
        let answered_after = self.answers.last().map(|answer| answer.after);
        if let Some(message) =
            self.messages.iter().rfind(|message| message.interrupts && Some(message.after) > answered_after)
        {
            return Some(&message.text);
        }
        let mut said_to_a_failed_start = None;
        for answer in self.answers.iter().rev() {
            let text = answer.text.as_deref();
            match &answer.block {
                Some(block) if block.kind() == BlockKind::Launch => {
                    said_to_a_failed_start = said_to_a_failed_start.or(text)
                }
                _ if text.is_some() && !self.has_run_since(answer) => return text,
                Some(Block::Question(_) | Block::Denied(_)) => return said_to_a_failed_start.or(text),
                _ if text.is_some() => return said_to_a_failed_start.or(text),
                _ => {}
            }
        }
        said_to_a_failed_start
    }

    fn has_run_since(&self, answer: &Answer) -> bool {
        self.attempts.iter().skip(answer.after).filter_map(Attempt::result).any(|result| !result.failed_to_start())
    }
}
