//! What an agent asks for, and what it has been told, as lines.

use crate::board::steering::{Act, Asked, LEAVES_SANDBOX, Message, Permission};
use crate::board::{Actor, Status, Task};
use crate::present::request::MessageView;
use crate::ui::model::Model;
use crate::ui::theme::Theme;
use crate::ui::widgets::{self, Lines};
use ratatui::style::Style;
use ratatui::text::Line;

/// As plain text, since Markdown could hide part of a command.
pub fn permission_lines(permission: &Permission, theme: &Theme) -> Lines {
    let (verb, object) = permission.act.verb_and_object();
    let mut lines = vec![Line::styled(format!("It asks to {verb}"), theme.muted)];
    lines.extend(widgets::plain_lines(&object, Style::new().bold()));
    if permission.leaves_sandbox {
        lines.push(Line::styled(LEAVES_SANDBOX, theme.warning()));
    }
    if let Act::Edit { change, .. } = &permission.act {
        let style = |line: &str| match line.chars().next() {
            Some('+') => theme.status(Status::Done),
            Some('-') => theme.error(),
            _ => theme.muted,
        };
        lines.extend(change.lines().flat_map(|line| widgets::plain_lines(line, style(line))));
    }
    lines
}

pub fn request_lines(task: &Task, theme: &Theme) -> Lines {
    match task.request().map(|open| &open.request.asked) {
        Some(Asked::Permission(permission)) => permission_lines(permission, theme),
        Some(Asked::Question(question)) => widgets::markdown(&question.text, theme),
        None => Lines::new(),
    }
}

pub fn message_lines(model: &Model, task: &Task) -> Lines {
    let lines = |message: &Message| {
        let view = MessageView::new(&model.board, message);
        let style = if view.heard { model.theme.muted } else { model.theme.warning() };
        let from = if message.by == Actor::Person { String::new() } else { format!(", from {}", view.from) };
        widgets::plain_lines(&format!("{}{from}: {}", view.state(), view.text), style)
    };
    task.messages.iter().flat_map(lines).collect()
}
