//! A task in a line or two: its sign, its headline and its note.

use crate::base::text;
use crate::board::away::Need;
use crate::board::merging::MergeState;
use crate::board::mission::Level;
use crate::board::task::{Activity, LiveAttempt, Outcome};
use crate::board::{Board, State, Status, Task, TaskIx};
use crate::present::assumption;
use crate::present::merge::merge_summary;
use crate::present::need::NeedWords;
use crate::present::proof::clash_lines;
use crate::present::usage::UsageView;
use crate::present::words::CancelWords;
use crate::ui::component::Scene;
use crate::ui::listing::shown_status;
use crate::ui::model::Model;
use crate::ui::target::task_need;
use crate::ui::theme::Theme;
use crate::ui::widgets;
use ratatui::style::Style;
use ratatui::text::{Line, Span};

pub struct Facts {
    pub worker: String,
    /// Which attempt it is on, and for how long.
    pub clock: Vec<String>,
    pub spent: Option<String>,
    pub spawner: Option<String>,
}

impl Facts {
    pub fn of(model: &Model, ix: TaskIx) -> Facts {
        let task = &model.board[ix];
        let time = clock(model, ix);
        let number = task.attempts.last().map(|_| format!("#{}", task.attempts.len()));
        let spawner = task.spawner().map(|by| format!("by {}", model.board[by].id));
        Facts {
            worker: if task.agent() == task.spec.agent() {
                task.worker().to_owned()
            } else {
                format!("{} for {}", task.worker(), task.spec.worker())
            },
            clock: number.into_iter().chain(time).collect(),
            spent: UsageView::of_task(task).summary(),
            spawner,
        }
    }
}

/// For how long it has run, waited for a person, or worked in all.
pub fn clock(model: &Model, ix: TaskIx) -> Option<String> {
    let task = &model.board[ix];
    let attempt = task.attempts.last();
    let patience = model.board.setup.rules.agent_of(task).map(|agent| agent.permission_timeout);
    match task.status() {
        Status::Running if let Some((open, patience)) = task.request().zip(patience) => {
            Some(format!("{} left", (open.since + patience).since(model.now).ticking()))
        }
        Status::Running => attempt.map(|attempt| attempt.elapsed(model.now).ticking()),
        Status::Blocked | Status::Failed => Some(widgets::age(model.now.since(task.since))),
        Status::Done | Status::Cancelled => attempt.map(|_| task.worked(model.now).rough()),
        Status::Todo | Status::Ready => None,
    }
}

pub fn headline(model: &Model, ix: TaskIx, width: usize) -> Line<'static> {
    let task = &model.board[ix];
    let title = text::gist(&model.board.filled_title(ix), 400);
    let name = Some(model.board.name(ix)).filter(|name| *name != title);
    let Facts { worker, clock, spent, spawner } = Facts::of(model, ix);
    let status = format!("{}{}", task.status(), if task.archived().is_some() { ", archived" } else { "" });
    let facts: Vec<String> =
        name.into_iter().chain([status, worker]).chain(clock).chain(spent).chain(spawner).collect();
    let facts = facts.join(" · ");
    let title = widgets::fit_name(&title, (width * 3 / 5).max(width.saturating_sub(facts.len() + 4)));
    let room = width.saturating_sub(Line::from(title.as_str()).width() + 4);
    Line::from(vec![
        sign(model, ix),
        Span::styled(title, Style::new().bold()),
        Span::styled(format!("  {}", widgets::fit(&facts, room)), model.theme.muted),
    ])
}

/// The latest progress, the why, or what came of it.
pub fn note(model: &Model, ix: TaskIx) -> (String, Style) {
    let task = &model.board[ix];
    let theme = &model.theme;
    let why = || model.relative(ix, &model.why(ix).unwrap_or_default());
    match &task.state {
        State::Done { .. } if let Some(open) = task.open_assumptions().next() => {
            (format!("assumed {}", assumption::standing(open)), theme.accent)
        }
        State::Done { .. } => merge_note(&model.board, ix, theme).unwrap_or_else(|| result_note(task, theme)),
        State::Cancelled { cause, .. } => {
            (cause.reason().map_or("cancelled".to_owned(), |reason| format!("cancelled: {reason}")), theme.muted)
        }
        _ if let Some(kind) = task.need_kind() => (why(), theme.need(kind)),
        State::Ready { .. } if task.account.level == Level::Spent => (why(), theme.warning()),
        State::Running(_) if task.quiet().is_some() => (why(), theme.status(Status::Blocked)),
        State::Running(live) if has_nothing_to_report(live) && !task.has_unheard() => {
            (task.spec.command_line().filter(|command| command != task.title()).unwrap_or_else(why), theme.muted)
        }
        State::Running(_) => (why(), Style::new()),
        _ => (why(), theme.muted),
    }
}

pub fn merge_note(board: &Board, ix: TaskIx, theme: &Theme) -> Option<(String, Style)> {
    let task = &board[ix];
    if task.is_done() && task.is_empty() && matches!(task.merge(), MergeState::Unmerged | MergeState::Merged) {
        return Some((
            if task.is_dropped() { "its work was dropped" } else { "changed nothing" }.to_owned(),
            theme.muted,
        ));
    }
    let style = match task.merge() {
        MergeState::Stopped(..) => theme.error(),
        MergeState::Merged => theme.muted,
        _ => theme.status(Status::Running),
    };
    Some((merge_summary(board, ix)?, style))
}

fn has_nothing_to_report(live: &LiveAttempt) -> bool {
    live.progress.is_none()
        && live.conversation.step.is_none()
        && live.conversation.open.is_none()
        && live.quiet.is_none()
        && live.stop.is_none()
        && live.report.is_none()
        && live.lends_to.is_empty()
        && live.activity == Activity::Working
}

fn result_note(task: &Task, theme: &Theme) -> (String, Style) {
    let concerns = task.product.as_ref().map_or(&[][..], |product| product.items("CONCERNS"));
    if !concerns.is_empty() {
        return (format!("concerns: {}", concerns.join("; ")), theme.warning());
    }
    let is_agent = task.spec.agent().is_some();
    let result = task.result().unwrap_or("");
    let telling = match task.product.as_ref().and_then(|product| product.envelope.as_ref()) {
        Some(envelope) => envelope.status.name(),
        None if is_agent => result,
        None => result.lines().next_back().unwrap_or(result),
    };
    let telling = text::head(telling, 2000);
    (if is_agent { widgets::unmarked(telling, theme) } else { telling.to_owned() }, theme.muted)
}

/// The sign of the task's status, or the mark if it has one.
pub fn sign_or_mark(scene: &Scene, ix: TaskIx) -> Span<'static> {
    if scene.selection.marked.contains(&ix) { widgets::mark(&scene.model.theme) } else { sign(scene.model, ix) }
}

/// Its status's sign, unless it is on hold or waits to be merged.
pub fn sign(model: &Model, ix: TaskIx) -> Span<'static> {
    let Model { board, theme, .. } = model;
    let task = &board[ix];
    let sign = widgets::sign(shown_status(task), theme);
    match task.merge() {
        _ if task.is_held() => sign.content("‖ "),
        _ if task.quiet().is_some() => Span::styled("~ ", theme.warning().bold()),
        _ if let Some(kind) = task.need_kind() => widgets::need_sign(kind, theme),
        _ if task.status() != Status::Cancelled && !board.rests_on(ix).is_empty() => sign.content("≈ "),
        _ if task.merge().is_in_queue() => Span::styled("↑ ", theme.status(Status::Running).bold()),
        _ if task.checkout.is_some() && board.has_work_to_merge(ix) => sign.content("↑ "),
        _ => sign,
    }
}

/// What sets the task apart from its neighbours, in fewer words than its note. It may be nothing.
pub fn particular(model: &Model, ix: TaskIx) -> (String, Style) {
    let Model { board, theme, .. } = model;
    let task = &board[ix];
    let (note, style) = note(model, ix);
    if let Some(clash) = clash_lines(board, ix).into_iter().next().filter(|_| task.request().is_none()) {
        return (clash, theme.error());
    }
    let words = match (&task.state, task_need(board, ix)) {
        (_, Some(need @ (Need::Task(_) | Need::Request(_)))) => model.relative(ix, &need.point(board, model.now)),
        (_, Some(need @ Need::Assumption(_))) => return (need.point(board, model.now), theme.accent),
        (State::Done { .. }, _)
            if !task.is_merged()
                && let Some(whose) = assumption::whose(board, ix) =>
        {
            return (format!("rests on {whose}"), theme.muted);
        }
        _ if task.is_sent() => note,
        (_, Some(need @ Need::Merge(_))) if task.merge() != &MergeState::Unmerged => need.point(board, model.now),
        (_, Some(need @ Need::Merge(_))) if !board.is_ready_to_merge(ix) => need.headline(board).to_owned(),
        (State::Todo { .. }, _) if task.is_held() => String::new(),
        (State::Cancelled { cause, .. }, _) => cause.reason().unwrap_or_default(),
        (State::Running(live), _) if has_nothing_to_report(live) && !task.has_unheard() => {
            task.spec.command_line().filter(|command| command != task.title()).unwrap_or_default()
        }
        (State::Done { .. }, _) if matches!(task.merge(), MergeState::Queued(_)) => {
            let place = board.merge_queue().position(|other| other == ix).unwrap_or(0) + 1;
            return (format!("{place} of {} in the merge queue", board.merge_queue().count()), theme.muted);
        }
        _ => note,
    };
    (words, style)
}

/// The status whose sign and colour stand for an attempt's outcome.
pub fn attempt_status(outcome: Option<Outcome>) -> Status {
    match outcome {
        None => Status::Running,
        Some(Outcome::Done | Outcome::Yielded) => Status::Done,
        Some(Outcome::Blocked) => Status::Blocked,
        Some(Outcome::Crashed | Outcome::TimedOut | Outcome::Rejected | Outcome::Failed) => Status::Failed,
        Some(Outcome::RateLimited | Outcome::Interrupted | Outcome::Cancelled) => Status::Cancelled,
    }
}
