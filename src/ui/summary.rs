//! A task in words: the lines on its card, and its full summary.

use super::App;
use super::keys::Action;
use super::widgets::{self, Lines};
use crate::base::text::{self, counted, listed};
use crate::board::attempt::{LiveAttempt, Outcome};
use crate::board::budget::{Gauge, Level};
use crate::board::task::Origin;
use crate::board::{State, Status, TaskIx};
use ratatui::style::Style;
use ratatui::text::{Line, Span};

pub struct Facts {
    pub worker: String,
    /// Which attempt it is on, and for how long.
    pub clock: Vec<String>,
    /// What it has spent, and who spawned it.
    pub others: Vec<String>,
}

impl App {
    pub(super) fn facts(&self, ix: TaskIx) -> Facts {
        let task = &self.board[ix];
        let attempt = task.attempts.last();
        let time = match task.status() {
            Status::Running => attempt.map(|attempt| attempt.elapsed(self.now).ticking()),
            Status::Blocked | Status::Failed => Some(widgets::age(self.now.since(task.since))),
            Status::Done | Status::Cancelled => attempt.map(|_| task.worked(self.now).rough()),
            Status::Todo | Status::Ready => None,
        };
        let number = attempt.map(|_| format!("#{}", task.attempts.len()));
        let spawner = task.spawner().map(|by| format!("by {}", self.board[by].id));
        Facts {
            worker: task.spec.worker().to_owned(),
            clock: number.into_iter().chain(time).collect(),
            others: task.account.usage.summary().into_iter().chain(spawner).collect(),
        }
    }

    /// The latest progress, the why, or what came of it.
    pub(super) fn note(&mut self, ix: TaskIx) -> (String, Style) {
        let why = self.why(ix);
        let (task, theme) = (&self.board[ix], &self.theme);
        let concerns = task.product.as_ref().map_or(&[][..], |product| product.items("CONCERNS"));
        match &task.state {
            State::Done(_) if !concerns.is_empty() => (format!("concerns: {}", concerns.join("; ")), theme.warning()),
            State::Done(_) => {
                let envelope = task.product.as_ref().and_then(|product| product.envelope.as_ref());
                let last_line = task.result().unwrap_or("").lines().next_back().filter(|_| task.spec.agent().is_none());
                let result = envelope.map(|envelope| envelope.status.name()).or(last_line).or(task.result());
                let result = text::head(result.unwrap_or(""), 2000);
                (
                    if task.spec.agent().is_some() { widgets::unmarked(result, theme) } else { result.to_owned() },
                    theme.muted,
                )
            }
            State::Cancelled(cause) => {
                (cause.reason().map_or("cancelled".to_owned(), |reason| format!("cancelled: {reason}")), theme.muted)
            }
            State::Blocked(_) | State::Failed(_) => (why.unwrap_or_default(), theme.status(task.status())),
            State::Ready { .. } if task.account.level == Level::Spent => (why.unwrap_or_default(), theme.warning()),
            State::Running(live) if **live == LiveAttempt { serial: live.serial, ..LiveAttempt::default() } => (
                task.spec.command_line().filter(|command| command != task.title()).or(why).unwrap_or_default(),
                theme.muted,
            ),
            State::Running(_) => (why.unwrap_or_default(), Style::new()),
            _ => (why.unwrap_or_default(), theme.muted),
        }
    }

    /// The budget nearest its limit.
    pub(super) fn fullest_gauge(&self, ix: TaskIx) -> Option<Gauge> {
        Gauge::fullest(&self.board.task_gauges(ix, self.now))
            .filter(|gauge| gauge.used > 0 || gauge.level() != Level::Fine)
    }

    pub(super) fn headline(&self, ix: TaskIx, width: usize) -> Line<'static> {
        let task = &self.board[ix];
        let name = Some(self.board.name(ix)).filter(|name| name != task.title());
        let Facts { worker, clock, others } = self.facts(ix);
        let facts: Vec<String> =
            name.into_iter().chain([task.status().to_string(), worker]).chain(clock).chain(others).collect();
        let title =
            widgets::fit_name(task.title(), (width * 3 / 5).max(width.saturating_sub(facts.join(" · ").len() + 4)));
        let room = width.saturating_sub(Line::from(title.as_str()).width() + 4);
        let facts = Span::styled(format!("  {}", widgets::fit(&facts.join(" · "), room)), self.theme.muted);
        Line::from(vec![widgets::sign(task.status(), &self.theme), Span::styled(title, Style::new().bold()), facts])
    }

    /// `A formal  B casual`, each with the key that picks it.
    pub(super) fn option_lines(&self, ix: TaskIx) -> Lines {
        let options = self.board[ix].block().into_iter().flat_map(|block| block.options()).enumerate();
        let line = |(at, option): (usize, &String)| {
            let key = Some(self.keys.label(Action::Pick(at))).filter(|key| !key.is_empty()).unwrap_or("•".to_owned());
            Line::from(vec![
                Span::styled(format!("{key} "), self.theme.accent.bold()),
                format!("{}  ", widgets::fit(option, 200)).into(),
            ])
        };
        options.map(line).collect()
    }

    pub(super) fn section(&self, lines: &mut Lines, heading: &str, body: Lines) {
        if !body.is_empty() {
            lines.extend((!lines.is_empty()).then(Line::default));
            lines.push(Line::styled(heading.to_owned(), self.theme.accent.bold()));
            lines.extend(body);
        }
    }

    pub(super) fn summary(&mut self, ix: TaskIx) -> Lines {
        let why = self.why(ix);
        let (board, task, theme) = (&self.board, &self.board[ix], &self.theme);
        let spec = board.filled_spec(ix).unwrap_or_else(|_| task.spec.clone());
        let markdown = |text: Option<&String>| text.map(|text| widgets::markdown(text, theme)).unwrap_or_default();
        let plain =
            |text: Option<String>| text.map(|text| widgets::plain_lines(&text, Style::new())).unwrap_or_default();
        let mut lines = match &task.state {
            State::Cancelled(cause) => plain(cause.reason().map(|reason| format!("cancelled: {reason}"))),
            _ => widgets::plain_lines(&why.unwrap_or_default(), theme.status(task.status())),
        };
        lines.extend(board.task_gauges(ix, self.now).into_iter().map(|gauge| widgets::gauge(gauge, 12, theme)));
        if let Some(block) = task.block().filter(|block| !block.kind().is_approvable()) {
            self.section(&mut lines, "Question", [markdown(Some(&block.to_string())), self.option_lines(ix)].concat());
        }
        if let State::Failed(fault) = &task.state {
            self.section(&mut lines, "Error", plain(Some(fault.to_string())));
        }
        self.product_sections(&mut lines, ix);
        self.section(&mut lines, "Goal", markdown(spec.goal.as_ref()));
        self.section(&mut lines, "Context", markdown(spec.context.as_ref()));
        self.section(&mut lines, "Input", plain(spec.input.as_ref().map(|input| format!("{input:#}"))));
        self.section(&mut lines, "Place", self.placing(ix));
        self.section(&mut lines, "Command", plain(spec.command_line()));
        lines
    }

    /// The result, an envelope as fields, the output, and what the board checked.
    pub(super) fn product_sections(&self, lines: &mut Lines, ix: TaskIx) {
        let (task, theme) = (&self.board[ix], &self.theme);
        let Some(product) = &task.product else { return };
        match &product.envelope {
            Some(envelope) => {
                let mut fields = vec![self.field("Status", envelope.status.name())];
                for field in
                    envelope.fields.iter().filter(|field| !field.items.is_empty() && field.key != "CHANGED_PATHS")
                {
                    let label = field.key[..1].to_owned() + &field.key[1..].to_lowercase().replace('_', " ");
                    let labels = std::iter::once(label.as_str()).chain(std::iter::repeat(""));
                    fields.extend(labels.zip(field.items.iter().take(50)).map(|(label, item)| self.field(label, item)));
                }
                self.section(lines, "Result", fields);
            }
            None => self.section(lines, "Result", widgets::markdown(&product.result, theme)),
        }
        let output =
            product.metadata.as_ref().map(|metadata| widgets::plain_lines(&format!("{metadata:#}"), Style::new()));
        self.section(lines, "Output", output.unwrap_or_default());
        self.section(lines, "Changed", widgets::plain_lines(&listed(&product.changed, 40), Style::new()));
        let check =
            |check: String| Line::from(vec![widgets::sign(Status::Done, theme), widgets::fit(&check, 200).into()]);
        self.section(lines, "Checked by the board", task.check_lines().into_iter().map(check).collect());
    }

    pub(super) fn field(&self, label: &str, value: &str) -> Line<'static> {
        Line::from(vec![
            Span::styled(widgets::pad(format!("{label} "), 13), self.theme.muted),
            widgets::fit(value, 600).into(),
        ])
    }

    fn placing(&self, ix: TaskIx) -> Lines {
        let (board, task) = (&self.board, &self.board[ix]);
        let ids = |tasks: &mut dyn Iterator<Item = &TaskIx>| listed(tasks.map(|&other| &board[other].id), 6);
        let round = task
            .round()
            .filter(|_| board.mission_of(ix).spec.coordination.is_some())
            .map(|round| format!(", round {round}"));
        let role = if task.origin == Origin::Coordinator { ", its coordinator" } else { "" };
        let spec = &task.spec;
        let fields = [
            ("Mission", format!("{}{}{role}", board.mission_of(ix).name, round.unwrap_or_default())),
            ("Parents", ids(&mut task.parents.iter())),
            ("Children", ids(&mut board.children(ix).iter())),
            ("Spawned", ids(&mut board.spawned(ix).iter())),
            ("Reads", spec.reads.join(", ")),
            ("Edits", spec.edits.join(", ")),
            ("Out of scope", spec.out_of_scope.join(", ")),
            ("Resources", spec.resources.join(", ")),
            ("Artifacts", spec.artifacts.join(", ")),
            ("Verify", spec.verify.join("; ")),
            ("Workspace", if spec.in_worktree() { "its own worktree".to_owned() } else { String::new() }),
            ("Launcher", spec.launcher.clone().unwrap_or_default()),
        ];
        fields
            .into_iter()
            .filter(|(_, value)| !value.is_empty())
            .map(|(label, value)| self.field(label, &value))
            .collect()
    }

    pub(super) fn attempt_lines(&self, ix: TaskIx) -> Lines {
        let (task, theme) = (&self.board[ix], &self.theme);
        let indented = |label: &str, text: &str, style| {
            widgets::plain_lines(&format!("  {label}{}", text.replace('\n', "\n  ")), style)
        };
        let mut lines = Lines::new();
        for number in 0..=task.attempts.len() {
            if let Some(attempt) = number.checked_sub(1).map(|at| &task.attempts[at]) {
                let (status, outcome) =
                    (status_of(attempt.outcome()), attempt.outcome().map_or("running", Outcome::name));
                let facts = [
                    Some(self.clock(attempt.started)),
                    Some(attempt.elapsed(self.now).rough()),
                    attempt.usage.summary(),
                ];
                lines.push(Line::from(vec![
                    widgets::sign(status, theme),
                    Span::styled(format!("Attempt {number}: {}", outcome.replace('_', " ")), Style::new().bold()),
                    Span::styled(
                        format!("  {}", facts.into_iter().flatten().collect::<Vec<_>>().join(" · ")),
                        theme.muted,
                    ),
                ]));
                lines.extend(
                    attempt.detail().into_iter().flat_map(|detail| indented("", &detail, theme.status(status))),
                );
            }
            for answer in task.answers.iter().filter(|answer| answer.after == number) {
                lines.extend(
                    answer
                        .question()
                        .iter()
                        .filter(|_| number == 0)
                        .flat_map(|question| indented("", question, theme.warning())),
                );
                let label = format!("after {} of waiting: ", answer.at.since(answer.waited_from).ticking());
                lines.extend(indented(&label, answer.text.as_deref().unwrap_or("go on"), Style::new()));
            }
            lines.extend(lines.last().is_some_and(|line| line.width() > 0).then(Line::default));
        }
        let limit = format!("It fails after {} in a row.", counted(task.spec.max_attempts() as usize, "bad attempt"));
        lines.push(Line::styled(
            if task.spec.is_ask() { "A question runs no process.".to_owned() } else { limit },
            theme.muted,
        ));
        lines
    }
}

/// The status whose sign and colour stand for an attempt's outcome.
pub fn status_of(outcome: Option<Outcome>) -> Status {
    match outcome {
        None => Status::Running,
        Some(Outcome::Done | Outcome::Yielded) => Status::Done,
        Some(Outcome::Blocked) => Status::Blocked,
        Some(Outcome::Crashed | Outcome::TimedOut | Outcome::Rejected) => Status::Failed,
        Some(Outcome::RateLimited | Outcome::Interrupted | Outcome::Cancelled) => Status::Cancelled,
    }
}
