//! The list of the changed files.

use super::Review;
use crate::board::Status;
use crate::ui::canvas::{Canvas, Clickable};
use crate::ui::review::{File, Notes};
use crate::ui::{Theme, widgets};
use ratatui::layout::{Constraint, Layout, Rect};
use ratatui::style::Style;
use ratatui::text::{Line, Span};
use unicode_width::UnicodeWidthStr;

impl Review {
    pub(super) fn draw_files(&mut self, canvas: &mut Canvas, area: Rect, notes: &Notes, theme: &Theme) {
        let [list, edge] = Layout::horizontal([Constraint::Fill(1), Constraint::Length(1)]).areas(area);
        for row in 0..area.height.into() {
            widgets::put(canvas.buffer, edge, row, Span::styled("│", theme.border));
        }
        let current = self.here().map(|row| row.file);
        let count = self.files().len();
        let rows = usize::from(list.height).saturating_sub((count > list.height.into()).into());
        let top = widgets::keep_in_view(&mut self.top_file, current, count, rows);
        for (at, file) in self.files().iter().enumerate().skip(top).take(rows) {
            let is_read = self.is_read(file, notes);
            let noted = notes.all.iter().filter(|note| note.path == file.path).count();
            let mut after = counts(file, theme);
            after.extend((noted > 0).then(|| Span::styled(format!(" ✎{noted}"), theme.warning())));
            let room = usize::from(list.width).saturating_sub(after.iter().map(Span::width).sum::<usize>() + 2);
            let mark = if is_read {
                widgets::sign(Status::Done, theme)
            } else {
                Span::styled(if current == Some(at) { "› " } else { "  " }, theme.accent.bold())
            };
            let mut line = Line::from(vec![
                mark,
                Span::styled(
                    widgets::pad(end_of(&file.path, room), room),
                    if is_read { theme.muted } else { Style::new() },
                ),
            ]);
            line.spans.extend(after);
            widgets::put(
                canvas.buffer,
                list,
                at - top,
                if current == Some(at) { line.style(theme.selected) } else { line },
            );
            canvas.clickable(widgets::row_of(list, at - top), Clickable::File(at));
        }
        if count > rows {
            widgets::put(canvas.buffer, list, rows, Span::styled(format!("  and {} more", count - rows), theme.muted));
        }
    }
}

pub fn counts(file: &File, theme: &Theme) -> Vec<Span<'static>> {
    if file.is_binary {
        return vec![Span::styled(" binary", theme.muted)];
    }
    let counts = [('+', file.added, theme.status(Status::Done)), ('−', file.removed, theme.error())];
    counts
        .into_iter()
        .filter(|(_, count, _)| *count > 0)
        .map(|(sign, count, style)| Span::styled(format!(" {sign}{count}"), style))
        .collect()
}

/// A path's end says the most.
pub fn end_of(path: &str, width: usize) -> String {
    if path.width() <= width {
        return path.to_owned();
    }
    let fitting = path.char_indices().map(|(at, _)| &path[at..]).find(|end| end.width() < width);
    format!("…{}", fitting.unwrap_or(""))
}
