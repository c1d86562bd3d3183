//! Events as people and scripts read them.

use super::merge::Stoppage;
use crate::base::text;
use crate::board::attempt::{Activity, Outcome, Stop};
use crate::board::block::BlockKind;
use crate::board::budget::{Gauge, Level};
use crate::board::event::{BudgetEvent, Event, MissionEvent, Record, TaskEvent};
use crate::board::merge::MergeState;
use crate::board::mission::MissionStatus;
use crate::board::{Actor, Board};
use crate::output::product::Report;
use serde::Serialize;

/// One line of `events --json`.
#[derive(Debug, Serialize)]
pub struct EventView<'a> {
    pub seq: u64,
    pub at: String,
    #[serde(rename = "type")]
    pub kind: &'static str,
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
            Event::Cooldown { agent, delay: Some(_) } => (None, None, ("agent_cooling", Some(agent.clone()))),
            Event::Cooldown { agent, delay: None } => (None, None, ("agent_cooled", Some(agent.clone()))),
            Event::Granted { agent, rule } => (None, None, ("grant_made", Some(format!("{agent} may {rule}")))),
            Event::Revoked(id) => (None, None, ("grant_revoked", Some(id.to_string()))),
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
            _ => self.kind.trim_start_matches("task_").to_owned(),
        };
        let verb = verb.replace('_', " ");
        let shorten = |words| if self.is_failure { super::failure::point(words) } else { text::gist(words, 200) };
        match self.text.as_deref().map(shorten).filter(|words| !words.is_empty()) {
            Some(words) => format!("{verb}: {words}"),
            None => verb,
        }
    }
}

impl Record {
    /// Whether it calls for a person or ends a mission, which is when `on_event` runs.
    pub fn is_alert(&self) -> bool {
        let spent = |event: &BudgetEvent| matches!(event, BudgetEvent::Reached(Level::Spent, _));
        match &self.event {
            Event::Task(_, TaskEvent::Blocked(block)) => {
                !matches!(block.kind(), BlockKind::Deferred | BlockKind::TakenOver)
            }
            Event::Task(_, TaskEvent::Failed(_) | TaskEvent::Requested(_))
            | Event::Mission(_, MissionEvent::Ended(_) | MissionEvent::Proposed) => true,
            Event::Task(_, TaskEvent::Budget(event)) | Event::Mission(_, MissionEvent::Budget(event)) => spent(event),
            _ => false,
        }
    }

    /// Whether a person following along would want a line for it.
    pub fn is_notable(&self) -> bool {
        use TaskEvent::*;
        match &self.event {
            Event::Task(_, Added(identity, _)) => identity.origin != crate::board::task::Origin::Plan,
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
                    | Approved
                    | Resolved
                    | Failed(_)
                    | Done(_)
                    | Cancelled(_)
                    | Budget(_)
                    | Merged(_)
                    | Merge(MergeState::Unmerged | MergeState::Queued(_) | MergeState::Stopped(..))
            ),
            Event::Mission(..) | Event::Cooldown { .. } | Event::Granted { .. } | Event::Revoked(_) => true,
        }
    }
}

type Words = (&'static str, Option<String>);

fn of_task(board: &Board, event: &TaskEvent) -> Words {
    match event {
        TaskEvent::Added(..) => ("task_added", None),
        TaskEvent::Redefined(_) => ("task_redefined", None),
        TaskEvent::Linked(item) => ("task_linked", Some(item.id.clone())),
        TaskEvent::Held => ("task_held", None),
        TaskEvent::Released => ("task_released", None),
        TaskEvent::Archived => ("task_archived", None),
        TaskEvent::Unarchived => ("task_unarchived", None),
        TaskEvent::Waiting => ("task_waiting", None),
        TaskEvent::Ready(delay) => {
            ("task_ready", delay.map(|delay| format!("after {}", delay.until.since(delay.from))))
        }
        TaskEvent::Started(_) => ("task_started", None),
        TaskEvent::Progress(text) => ("task_progress", Some(text.clone())),
        TaskEvent::Activity(activity) => ("task_phase", Some(of_activity(activity))),
        TaskEvent::Used { usage, .. } => ("task_usage", usage.summary()),
        TaskEvent::Reported(Report::Block { question, .. }) => ("task_reported", Some(question.clone())),
        TaskEvent::Reported(Report::Fail { reason }) => ("task_reported", Some(reason.clone())),
        TaskEvent::ReportRefused(cause) => ("task_report_refused", Some(cause.clone())),
        TaskEvent::Reported(Report::Complete { summary, .. }) => ("task_reported", summary.clone()),
        TaskEvent::Stopping(Stop::Cancel(cause)) => ("task_stopping", cause.reason()),
        TaskEvent::Stopping(Stop::Interrupt(cause)) => ("task_stopping", Some(cause.to_string())),
        TaskEvent::Lent(child) => ("task_delegated", Some(board[*child].id.clone())),
        TaskEvent::Reclaimed(child) => ("task_delegation_ended", Some(board[*child].id.clone())),
        TaskEvent::Told { text, .. } => ("task_told", Some(text.clone())),
        TaskEvent::Heard(_) => ("task_heard", None),
        TaskEvent::Conversing(session) => ("task_session", Some(session.clone())),
        TaskEvent::Stepped(step) => ("task_step", Some(step.to_string())),
        TaskEvent::Requested(request) => ("task_requested", Some(request.asked.to_string())),
        TaskEvent::Decided(decision) => {
            ("request_closed", Some(decision.as_ref().map_or("it stopped waiting".to_owned(), ToString::to_string)))
        }
        TaskEvent::Permitted(rules) => {
            ("task_permitted", Some(text::listed(rules.iter().map(ToString::to_string), 20)))
        }
        TaskEvent::Seen => ("task_seen", None),
        TaskEvent::Ended(end) => ("attempt_ended", end.result.detail()),
        TaskEvent::Withdrawn => ("attempt_withdrawn", None),
        TaskEvent::Produced(product) => ("task_result", product.as_ref().map(|product| product.result.clone())),
        TaskEvent::Yielded | TaskEvent::Completed => ("task_awaiting", None),
        TaskEvent::Woken => ("task_woken", None),
        TaskEvent::Rechecking => ("task_rechecking", None),
        TaskEvent::Blocked(block) => ("task_blocked", Some(block.to_string())),
        TaskEvent::Answered(text) => ("task_answered", text.clone()),
        TaskEvent::Retried(text) => ("task_retried", text.clone()),
        TaskEvent::Approved | TaskEvent::Resolved => ("task_approved", None),
        TaskEvent::Failed(fault) => ("task_failed", Some(fault.to_string())),
        TaskEvent::Done(_) => ("task_done", None),
        TaskEvent::Cancelled(cause) => ("task_cancelled", cause.reason()),
        TaskEvent::Budget(event) => of_budget(event),
        TaskEvent::Checkout(checkout) => ("task_worktree", Some(format!("{} at {}", checkout.branch, checkout.head))),
        TaskEvent::Merge(state) => of_merge(state),
        TaskEvent::Merged(landed) => ("task_merged", Some(landed.commit.clone())),
    }
}

fn of_merge(state: &MergeState) -> Words {
    match state {
        MergeState::Unmerged => ("task_unmerged", None),
        MergeState::Queued(request) => ("merge_queued", Some(format!("into {}", request.target))),
        MergeState::Checking(_) => ("merge_checking", None),
        MergeState::Landing(_, landed) => ("merge_landing", Some(landed.commit.clone())),
        MergeState::Stopped(request, problem) => ("merge_stopped", Some(Stoppage(request, problem).to_string())),
        MergeState::Fixing(..) => ("merge_handed_back", None),
        MergeState::Merged => ("task_merged", None),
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
        MissionEvent::Created { spec, .. } => ("mission_created", spec.goal.clone()),
        MissionEvent::Redefined(_) => ("mission_redefined", None),
        MissionEvent::Imported(source) => ("mission_imported", source.path.clone()),
        MissionEvent::Paused(_) => ("mission_paused", None),
        MissionEvent::PauseExplained(reason) => ("mission_pause_explained", Some(reason.clone())),
        MissionEvent::Amended(_) => ("mission_amended", None),
        MissionEvent::Resumed => ("mission_resumed", None),
        MissionEvent::Proposed => ("plan_proposed", None),
        MissionEvent::Approved => ("plan_approved", None),
        MissionEvent::SentBack(text) => ("plan_sent_back", Some(text.clone())),
        MissionEvent::Judged(verdict) => {
            ("round_judged", Some(format!("{}: {}", verdict.judgement.result.name(), verdict.judgement.reasons())))
        }
        MissionEvent::Ended(end) => ("mission_ended", end.reason.clone()),
        MissionEvent::Reopened => ("mission_reopened", None),
        MissionEvent::Budget(event) => of_budget(event),
    }
}

fn of_budget(event: &BudgetEvent) -> Words {
    match event {
        BudgetEvent::Set(_) => ("budget_set", None),
        BudgetEvent::Reached(Level::Fine, gauge) => ("budget_restored", gauge.map(Gauge::summary)),
        BudgetEvent::Reached(Level::Warned, gauge) => ("budget_warning", gauge.map(Gauge::summary)),
        BudgetEvent::Reached(Level::Spent, gauge) => ("budget_spent", gauge.map(Gauge::summary)),
    }
}
