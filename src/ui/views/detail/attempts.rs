//! The tab of a task's attempts, with the answers that came between them.

use crate::base::text::counted;
use crate::board::TaskIx;
use crate::board::task::{Attempt, Outcome};
use crate::present::words::{AnswerWords, AttemptWords};
use crate::ui::model::Model;
use crate::ui::parts::task_line::attempt_status;
use crate::ui::widgets::{self, Lines};
use ratatui::style::Style;
use ratatui::text::{Line, Span};

pub fn lines(model: &Model, ix: TaskIx) -> Lines {
    let task = &model.board[ix];
    let mut lines = Lines::new();
    // Attempts count from 1. An answer after 0 is to a question that was asked before any.
    for number in 0..=task.attempts.len() {
        if number > 0 {
            lines.extend(attempt_lines(model, number, &task.attempts[number - 1]));
        }
        for answer in task.answers.iter().filter(|answer| answer.after == number) {
            if number == 0
                && let Some(question) = answer.question()
            {
                lines.extend(indented("", &question, model.theme.warning()));
            }
            let label = format!("after {} of waiting: ", answer.at.since(answer.waited_from).ticking());
            lines.extend(indented(&label, answer.text.as_deref().unwrap_or("go on"), Style::new()));
        }
        if lines.last().is_some_and(|line| line.width() > 0) {
            lines.push(Line::default());
        }
    }
    let rule = if task.spec.is_ask() {
        "A question runs no process.".to_owned()
    } else {
        format!("It fails after {} in a row.", counted(task.spec.max_attempts() as usize, "bad attempt"))
    };
    lines.push(Line::styled(rule, model.theme.muted));
    lines
}

fn attempt_lines(model: &Model, number: usize, attempt: &Attempt) -> Lines {
    let theme = &model.theme;
    let status = attempt_status(attempt.outcome());
    let outcome = attempt.outcome().map_or("running", Outcome::name).replace('_', " ");
    let mut facts = vec![model.time_of_day(attempt.started), attempt.elapsed(model.now).rough()];
    facts.extend(attempt.agent.as_deref().map(str::to_owned).into_iter().chain(attempt.usage.summary()));
    let mut lines = vec![Line::from(vec![
        widgets::sign(status, theme),
        Span::styled(format!("Attempt {number}: {outcome}"), Style::new().bold()),
        Span::styled(format!("  {}", facts.join(" · ")), theme.muted),
    ])];
    if let Some(detail) = attempt.detail() {
        lines.extend(indented("", &detail, theme.status(status)));
    }
    lines
}

fn indented(label: &str, text: &str, style: Style) -> Lines {
    widgets::plain_lines(&format!("  {label}{}", text.replace('\n', "\n  ")), style)
}
