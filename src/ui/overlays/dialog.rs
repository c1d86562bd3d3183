//! What the dialogs are drawn with.

use crate::board::TaskIx;
use crate::ui::model::Model;
use crate::ui::widgets::{self, Lines};
use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use ratatui::style::Style;
use ratatui::text::{Line, Span};
use ratatui::widgets::Widget;

const MOST_LISTED: usize = 5;

/// A centred box that is as large as `lines` need.
pub fn draw(buffer: &mut Buffer, area: Rect, title: &'static str, style: Style, lines: Lines) {
    let widest = lines.iter().map(Line::width).max().unwrap_or(0).clamp(44, 110) as u16;
    let width = (widest + 4).min(area.width);
    let paragraph = widgets::paragraph(lines);
    let frame = widgets::centred(area, width, paragraph.line_count(width.saturating_sub(4)) + 2);
    paragraph.render(widgets::panel(buffer, frame, Span::styled(title, style.bold()), style), buffer);
}

/// `heading`, the first few of `tasks`, and a blank line.
pub fn task_list(model: &Model, heading: String, tasks: &[TaskIx]) -> Lines {
    let Model { board, theme, .. } = model;
    let mut lines = vec![Line::from(heading)];
    for &ix in tasks.iter().take(MOST_LISTED) {
        let task = &board[ix];
        let title =
            if task.title() == task.id { String::new() } else { format!("  {}", widgets::fit(task.title(), 36)) };
        lines.push(Line::from(vec![
            "  ".into(),
            widgets::sign(task.status(), theme),
            widgets::fit_name(&board.name(ix), 32).into(),
            Span::styled(title, theme.muted),
        ]));
    }
    if tasks.len() > MOST_LISTED {
        lines.push(Line::styled(format!("  and {} more", tasks.len() - MOST_LISTED), theme.muted));
    }
    lines.push(Line::default());
    lines
}
