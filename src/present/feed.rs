//! Events as people and scripts read them.

use super::logins::{OutageWords, window_words};
use super::proof::proof_lines;
use super::pull::PullView;
use super::words::{CancelWords, ResultWords};
use crate::base::text;
use crate::board::event::{BudgetEvent, Event, MissionEvent, Record, TaskEvent};
use crate::board::event_kind::EventKind;
use crate::board::merging::MergeState;
use crate::board::merging::words::Stoppage;
use crate::board::mission::{Gauge, Level, MissionStatus, Usage};
use crate::board::task::{Activity, BlockKind, Outcome, Stop};
use crate::board::{Actor, Board};
use crate::output::product::Report;
use extend::ext;
use serde::Serialize;

/// One line of `events --json`.
#[derive(Debug, Serialize)]
pub struct EventView<'a> {
    pub seq: u64,
    pub at: String,
    #[serde(rename = "type")]
    pub kind: EventKind,
    pub actor: String,
    pub mission: Option<&'a str>,
    pub task: Option<&'a str>,
    /// The question, answer, error or other words that the event carries.
    pub text: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub outcome: Option<Outcome>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub status: Option<MissionStatus>,
    #[serde(skip)]
    is_failure: bool,
}

impl<'a> EventView<'a> {
    /// `board` must have applied `record`.
    pub fn new(board: &'a Board, record: &Record) -> Self {
        let (mission, task, (kind, text)) = match &record.event {
            Event::Task(ix, event) => {
                (Some(board.mission_of(*ix)), Some(board[*ix].id.as_str()), of_task(board, event))
            }
            Event::Mission(ix, event) => (Some(&board[*ix]), None, of_mission(event)),
            Event::Cooldown { agent, delay: Some(_) } => (None, None, (EventKind::AgentCooling, Some(agent.clone()))),
            Event::Cooldown { agent, delay: None } => (None, None, (EventKind::AgentCooled, Some(agent.clone()))),
            Event::Outage { login, outage: Some(outage) } => {
                (None, None, (EventKind::AgentOutage, Some(format!("{login}: {}", outage.cause.words()))))
            }
            Event::Outage { login, outage: None } => (None, None, (EventKind::AgentRecovered, Some(login.clone()))),
            Event::OutageReported(login) => {
                let cause = board.outages().get(login).map(|outage| format!(": {}", outage.cause.words()));
                (None, None, (EventKind::AgentDown, Some(format!("{login}{}", cause.unwrap_or_default()))))
            }
            Event::Quota { login, quota } => {
                let used = quota
                    .windows
                    .iter()
                    .filter_map(|(name, it)| Some(format!("{} {}", window_words(name), it.used()?)));
                (None, None, (EventKind::AgentQuota, Some(format!("{login}: {}", text::listed(used, 10)))))
            }
            Event::Granted { agent, rule } => (None, None, (EventKind::GrantMade, Some(format!("{agent} may {rule}")))),
            Event::Revoked(id) => (None, None, (EventKind::GrantRevoked, Some(id.to_string()))),
        };
        EventView {
            seq: record.seq,
            at: record.at.rfc3339(),
            kind,
            actor: match record.actor {
                Actor::Person => "person".to_owned(),
                Actor::Board => "board".to_owned(),
                Actor::Task(ix) => board.full_name(ix),
            },
            mission: mission.map(|mission| mission.name.as_str()),
            task,
            text,
            is_failure: matches!(&record.event, Event::Task(_, TaskEvent::Failed(_)))
                || matches!(&record.event, Event::Task(_, TaskEvent::Ended(end)) if end.result.outcome().is_strike()),
            outcome: match &record.event {
                Event::Task(_, TaskEvent::Ended(end)) => Some(end.result.outcome()),
                _ => None,
            },
            status: match &record.event {
                Event::Mission(_, MissionEvent::Ended(end)) => Some(end.status),
                _ => None,
            },
        }
    }

    pub fn subject(&self) -> &str {
        self.task.or(self.mission).unwrap_or("")
    }

    /// `blocked: Which tone?`
    pub fn sentence(&self) -> String {
        let verb = match (self.outcome, self.status) {
            (Some(outcome), _) => format!("attempt {}", outcome.name()),
            (_, Some(status)) => format!("mission {}", status.name()),
            _ => self.kind.name().trim_start_matches("task_").to_owned(),
        };
        let verb = verb.replace('_', " ");
        let shorten = |words| if self.is_failure { super::failure::point(words) } else { text::gist(words, 200) };
        match self.text.as_deref().map(shorten).filter(|words| !words.is_empty()) {
            Some(words) => format!("{verb}: {words}"),
            None => verb,
        }
    }
}

#[ext(pub, name = RecordNews)]
impl Record {
    /// Whether it blocks a task by a person's own choice, which is no news to them.
    fn is_persons_own_block(&self) -> bool {
        matches!(&self.event, Event::Task(_, TaskEvent::Blocked(block)) if matches!(block.kind(), BlockKind::Deferred | BlockKind::TakenOver))
    }

    /// Whether it calls for a person or ends a mission.
    fn is_alert(&self) -> bool {
        let spent = |event: &BudgetEvent| matches!(event, BudgetEvent::Reached(Level::Spent, _));
        match &self.event {
            Event::Task(_, TaskEvent::Blocked(_)) => !self.is_persons_own_block(),
            Event::Task(_, TaskEvent::Failed(_) | TaskEvent::Requested(_))
            | Event::Mission(_, MissionEvent::Ended(_) | MissionEvent::Proposed | MissionEvent::SpendingQueried(_))
            | Event::OutageReported(_) => true,
            Event::Task(_, TaskEvent::Budget(event)) | Event::Mission(_, MissionEvent::Budget(event)) => spent(event),
            _ => false,
        }
    }

    /// Whether a person following along would want a line for it.
    fn is_notable(&self) -> bool {
        use TaskEvent::*;
        match &self.event {
            Event::Task(_, Added(identity, _)) => identity.origin != crate::board::task::Origin::Plan,
            Event::Task(_, Budget(BudgetEvent::ClockJumped(_))) => false,
            Event::Task(_, Ended(end)) => {
                !matches!(end.result.outcome(), Outcome::Done | Outcome::Blocked | Outcome::Cancelled)
            }
            Event::Task(_, event) => matches!(
                event,
                Started(_)
                    | Held
                    | Released
                    | Told { .. }
                    | Heard(_)
                    | Requested(_)
                    | Decided(_)
                    | Woken
                    | Blocked(_)
                    | Answered(_)
                    | Retried(_)
                    | AnsweredAhead(_)
                    | Redone { .. }
                    | Quiet(_)
                    | Approved
                    | Resolved
                    | Failed(_)
                    | Done(_)
                    | Cancelled(_)
                    | Budget(_)
                    | FellBack(_)
                    | Escalated(_)
                    | Dropped
                    | Assumed(_)
                    | Settled { .. }
                    | Withheld
                    | Merged(_)
                    | Merge(
                        MergeState::Unmerged | MergeState::Queued(_) | MergeState::Stopped(..) | MergeState::Sent(_)
                    )
            ),
            Event::Quota { .. } | Event::Outage { outage: Some(_), .. } => false,
            Event::Mission(..)
            | Event::Cooldown { .. }
            | Event::Outage { .. }
            | Event::OutageReported(_)
            | Event::Granted { .. }
            | Event::Revoked(_) => true,
        }
    }
}

type Words = (EventKind, Option<String>);

fn of_task(board: &Board, event: &TaskEvent) -> Words {
    match event {
        TaskEvent::Added(..) => (EventKind::TaskAdded, None),
        TaskEvent::Redefined(_) => (EventKind::TaskRedefined, None),
        TaskEvent::Linked(item) => (EventKind::TaskLinked, Some(item.id.clone())),
        TaskEvent::Held => (EventKind::TaskHeld, None),
        TaskEvent::Released => (EventKind::TaskReleased, None),
        TaskEvent::Archived => (EventKind::TaskArchived, None),
        TaskEvent::Unarchived => (EventKind::TaskUnarchived, None),
        TaskEvent::Waiting => (EventKind::TaskWaiting, None),
        TaskEvent::Ready(delay) => {
            (EventKind::TaskReady, delay.map(|delay| format!("after {}", delay.until.since(delay.from))))
        }
        TaskEvent::Started(_) => (EventKind::TaskStarted, None),
        TaskEvent::Progress(text) => (EventKind::TaskProgress, Some(text.clone())),
        TaskEvent::Activity(activity) => (EventKind::TaskPhase, Some(of_activity(activity))),
        TaskEvent::Used { usage, .. } => (EventKind::TaskUsage, usage.summary()),
        TaskEvent::Reported(Report::Block { question, .. }) => (EventKind::TaskReported, Some(question.clone())),
        TaskEvent::Reported(Report::Fail { reason }) => (EventKind::TaskReported, Some(reason.clone())),
        TaskEvent::ReportRefused(cause) => (EventKind::TaskReportRefused, Some(cause.clone())),
        TaskEvent::Reported(Report::Complete { summary, .. }) => (EventKind::TaskReported, summary.clone()),
        TaskEvent::Stopping(Stop::Cancel(cause)) => (EventKind::TaskStopping, cause.reason()),
        TaskEvent::Stopping(Stop::Interrupt(cause)) => (EventKind::TaskStopping, Some(cause.to_string())),
        TaskEvent::Lent(child) => (EventKind::TaskDelegated, Some(board[*child].id.clone())),
        TaskEvent::Reclaimed(child) => (EventKind::TaskDelegationEnded, Some(board[*child].id.clone())),
        TaskEvent::Told { text, .. } => (EventKind::TaskTold, Some(text.clone())),
        TaskEvent::Heard(_) => (EventKind::TaskHeard, None),
        TaskEvent::Conversing(session) => (EventKind::TaskSession, Some(session.clone())),
        TaskEvent::Stepped(step) => (EventKind::TaskStep, Some(step.to_string())),
        TaskEvent::Requested(request) => (EventKind::TaskRequested, Some(request.asked.to_string())),
        TaskEvent::Decided(decision) => (
            EventKind::RequestClosed,
            Some(decision.as_ref().map_or("it stopped waiting".to_owned(), ToString::to_string)),
        ),
        TaskEvent::Permitted(rules) => {
            (EventKind::TaskPermitted, Some(text::listed(rules.iter().map(ToString::to_string), 20)))
        }
        TaskEvent::Seen => (EventKind::TaskSeen, None),
        TaskEvent::Ended(end) => (EventKind::AttemptEnded, end.result.detail()),
        TaskEvent::Withdrawn => (EventKind::AttemptWithdrawn, None),
        TaskEvent::Produced(product) => (EventKind::TaskResult, product.as_ref().map(|product| product.result.clone())),
        TaskEvent::Yielded | TaskEvent::Completed => (EventKind::TaskAwaiting, None),
        TaskEvent::Woken => (EventKind::TaskWoken, None),
        TaskEvent::Rechecking => (EventKind::TaskRechecking, None),
        TaskEvent::Blocked(block) => (EventKind::TaskBlocked, Some(block.to_string())),
        TaskEvent::Answered(text) => (EventKind::TaskAnswered, text.clone()),
        TaskEvent::Retried(text) => (EventKind::TaskRetried, text.clone()),
        TaskEvent::AnsweredAhead(early) => (EventKind::TaskAnsweredAhead, Some(early.answer.clone())),
        TaskEvent::Redone { root, text } => {
            (EventKind::TaskRedone, text.clone().or_else(|| Some(format!("after {}", board[*root].id))))
        }
        TaskEvent::Quiet(Some(quiet)) => (EventKind::TaskQuiet, quiet.last_words.clone()),
        TaskEvent::Quiet(None) => (EventKind::TaskNoLongerQuiet, None),
        TaskEvent::Approved | TaskEvent::Resolved => (EventKind::TaskApproved, None),
        TaskEvent::Failed(fault) => (EventKind::TaskFailed, Some(fault.to_string())),
        TaskEvent::Done(_) => (EventKind::TaskDone, None),
        TaskEvent::Cancelled(cause) => (EventKind::TaskCancelled, cause.reason()),
        TaskEvent::Budget(event) => of_budget(event),
        TaskEvent::Checkout(checkout) => {
            (EventKind::TaskWorktree, Some(format!("{} at {}", checkout.branch, checkout.head)))
        }
        TaskEvent::Allotted(budget) => {
            let usage = Usage { tokens: budget.tokens.unwrap_or(0), cost: budget.cost, is_estimate: false };
            (EventKind::TaskAllotted, usage.summary())
        }
        TaskEvent::FellBack(agent) => (EventKind::TaskFellBack, Some(to_agent(agent.as_deref()))),
        TaskEvent::Escalated(agent) => (EventKind::TaskEscalated, Some(to_agent(agent.as_deref()))),
        TaskEvent::Remarked(remark) => (EventKind::TaskRemarked, Some(remark.text.clone())),
        TaskEvent::Proved(proof) => {
            (EventKind::TaskProved, Some(Vec::from_iter(proof_lines(proof).into_iter().map(|line| line.1)).join("; ")))
        }
        TaskEvent::Probing(probing) => {
            (EventKind::TaskProbing, probing.map(|it| format!("{} of {}", it.done, it.total)))
        }
        TaskEvent::Rehearsed(rehearsal) => (
            EventKind::TaskRehearsed,
            rehearsal.as_ref().filter(|it| !it.clashes.is_empty()).map(|_| "it clashes".to_owned()),
        ),
        TaskEvent::Assumed(guess) => (EventKind::TaskAssumed, Some(super::assumption::point(guess))),
        TaskEvent::Settled { correction: None, .. } => (EventKind::AssumptionConfirmed, None),
        TaskEvent::Settled { correction, .. } => (EventKind::AssumptionCorrected, correction.clone()),
        TaskEvent::Withheld => (EventKind::TaskWithheld, Some("it rests on an open assumption".to_owned())),
        TaskEvent::Dropped => (EventKind::TaskDropped, None),
        TaskEvent::CommitMessage(text) => (EventKind::TaskCommitMessage, Some(text.clone())),
        TaskEvent::Merge(state) => of_merge(state),
        TaskEvent::Pull(pull) => (EventKind::PrChanged, Some(PullView::from(&**pull).with_address())),
        TaskEvent::Merged(landed) => (EventKind::TaskMerged, Some(landed.commit.clone())),
    }
}

fn to_agent(agent: Option<&str>) -> String {
    format!("to {}", agent.unwrap_or("its own agent"))
}

fn of_merge(state: &MergeState) -> Words {
    match state {
        MergeState::Unmerged => (EventKind::TaskUnmerged, None),
        MergeState::Queued(request) => (EventKind::MergeQueued, Some(format!("into {}", request.target))),
        MergeState::Checking(_) => (EventKind::MergeChecking, None),
        MergeState::Landing(_, landed) => (EventKind::MergeLanding, Some(landed.commit.clone())),
        MergeState::Stopped(request, problem) => {
            (EventKind::MergeStopped, Some(Stoppage(request, problem).to_string()))
        }
        MergeState::Fixing(..) => (EventKind::MergeHandedBack, None),
        MergeState::Merged => (EventKind::TaskMerged, None),
        MergeState::Sent(_) => (EventKind::PrSent, None),
        MergeState::Waiting(_) => (EventKind::PrWaiting, None),
    }
}

fn of_activity(activity: &Activity) -> String {
    match activity {
        Activity::Working => "working".to_owned(),
        Activity::Queued { reason, .. } => format!("queued: {reason}"),
        Activity::OnNode { job, node } => format!("job {job} on {node}"),
        Activity::SettingUp { command } => format!("setting up: {command}"),
        Activity::HandOff => "handed off to background processes".to_owned(),
        Activity::Verifying { command } => format!("verifying: {command}"),
    }
}

fn of_mission(event: &MissionEvent) -> Words {
    match event {
        MissionEvent::Created { spec, .. } => (EventKind::MissionCreated, spec.goal.clone()),
        MissionEvent::Redefined(_) => (EventKind::MissionRedefined, None),
        MissionEvent::Paused(_) => (EventKind::MissionPaused, None),
        MissionEvent::PauseExplained(reason) => (EventKind::MissionPauseExplained, Some(reason.clone())),
        MissionEvent::Amended(_) => (EventKind::MissionAmended, None),
        MissionEvent::Imported(source) => (EventKind::MissionImported, source.path.clone()),
        MissionEvent::Resumed => (EventKind::MissionResumed, None),
        MissionEvent::Proposed => (EventKind::PlanProposed, None),
        MissionEvent::Approved => (EventKind::PlanApproved, None),
        MissionEvent::SentBack(text) => (EventKind::PlanSentBack, Some(text.clone())),
        MissionEvent::Judged(verdict) => (
            EventKind::RoundJudged,
            Some(format!("{}: {}", verdict.judgement.result.name(), verdict.judgement.reasons())),
        ),
        MissionEvent::Ended(end) => (EventKind::MissionEnded, end.reason.clone()),
        MissionEvent::SpendingQueried(cost) => {
            (EventKind::BudgetSpent, Some(format!("{cost} on spawned work, with no budget")))
        }
        MissionEvent::SpendingAllowed => (EventKind::BudgetRestored, None),
        MissionEvent::Reopened => (EventKind::MissionReopened, None),
        MissionEvent::Budget(event) => of_budget(event),
    }
}

fn of_budget(event: &BudgetEvent) -> Words {
    match event {
        BudgetEvent::Set(_) | BudgetEvent::Cleared => (EventKind::BudgetSet, None),
        BudgetEvent::Reached(Level::Fine, gauge) => (EventKind::BudgetRestored, gauge.map(Gauge::summary)),
        BudgetEvent::Reached(Level::Warned, gauge) => (EventKind::BudgetWarning, gauge.map(Gauge::summary)),
        BudgetEvent::Reached(Level::Spent, gauge) => (EventKind::BudgetSpent, gauge.map(Gauge::summary)),
        BudgetEvent::ClockJumped(jump) => {
            let way = if jump.0 < 0 { "back" } else { "forward" };
            let words = format!("{way} by {}, which does not count as running time", jump.size().rough());
            (EventKind::ClockJumped, Some(words))
        }
    }
}
