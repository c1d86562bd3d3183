//! Drawing a graph that is laid out as rails: the lanes, and then each row's title and what is particular to it.

use super::graph_picture::{GraphPicture, badge, edge_style, tally};
use super::task_line;
use crate::base::text::{self, counted};
use crate::board::Status;
use crate::ui::graph::Viewport;
use crate::ui::{likeness, widgets};
use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use ratatui::style::Style;
use ratatui::text::{Line, Span};
use unicode_width::UnicodeWidthStr;

const WIDEST_TITLE: usize = 64;
const CLOCK_WIDTH: usize = 8;

/// The lanes may take this much of `width`, and are panned if they need more.
pub fn room_for_lanes(width: u16) -> usize {
    usize::from(width / 2)
}

impl GraphPicture<'_> {
    /// Returns where each node in view is.
    pub fn draw_rails(&self, buffer: &mut Buffer, area: Rect, view: Viewport) -> Vec<(Rect, usize)> {
        let theme = &self.scene.model.theme;
        let rows = view.y..(view.y + usize::from(area.height)).min(self.layout.nodes.len());
        let cells = view.x..(view.x + view.width).min(self.layout.width);
        let titles: Vec<String> = rows.clone().map(|row| self.title(row)).collect();
        let room = usize::from(area.width).saturating_sub(cells.len() + 4);
        let title_width =
            titles.iter().map(|title| title.width()).max().unwrap_or(0).min(WIDEST_TITLE).min(room * 2 / 3);

        let mut drawn = Vec::new();
        let mut above = String::new();
        for (row, title) in rows.zip(titles) {
            let is_selected = self.highlights.selected == Some(row);
            let ix = self.highlights.task_of(self.layout, row);
            let mut line = Line::from(widgets::pointer(is_selected, theme));
            for (x, (sign, emphasis)) in cells
                .clone()
                .zip(self.layout.paint_rails(row, cells.clone(), |from, to| self.highlights.edge(from, to)))
            {
                line.push_span(if x == self.layout.nodes[row].x {
                    let sign = task_line::sign_or_mark(self.scene, ix);
                    Span::styled(sign.content.trim_end().to_owned(), sign.style)
                } else {
                    Span::styled(sign.to_string(), edge_style(emphasis, theme))
                });
            }
            line.push_span(Span::styled(
                if self.highlights.critical.contains_key(&row) { " ◆ " } else { "   " },
                theme.critical,
            ));
            let style = if self.highlights.is_related(row) { Style::new().bold() } else { Style::new() };
            line.push_span(Span::styled(widgets::pad(widgets::fit_name(&title, title_width), title_width + 1), style));
            line.spans.extend(self.remarks(row, room.saturating_sub(title_width + 1), &mut above));

            let place = widgets::row_of(area, row - view.y);
            widgets::put(buffer, place, 0, line);
            if is_selected {
                buffer.set_style(place, theme.selected);
            }
            drawn.push((place, row));
        }
        drawn
    }

    fn title(&self, row: usize) -> String {
        let tasks = &self.layout.nodes[row].tasks;
        let title = self.scene.model.board.filled_title(tasks[0]);
        let title = text::head(&title, 400);
        if tasks.len() == 1 {
            title.to_owned()
        } else {
            match likeness::label(title) {
                likeness::UNNAMED => counted(tasks.len(), "task"),
                label => format!("{} ×{}", widgets::fit_name(label, WIDEST_TITLE - 6), tasks.len()),
            }
        }
    }

    /// A note is left out if it is the same as the one `above`.
    fn remarks(&self, row: usize, room: usize, above: &mut String) -> Vec<Span<'static>> {
        let model = self.scene.model;
        let [ix] = self.layout.nodes[row].tasks[..] else { return tally(self.highlights, row, &model.theme) };
        let (note, style) = task_line::particular(model, ix);
        // The lanes already say what it waits for.
        let is_shown = model.board[ix].status() != Status::Todo && note != *above;
        let badge = Some(badge(&model.board, ix)).filter(|badge| !badge.is_empty()).unwrap_or(" ".to_owned());
        let room = room.saturating_sub(badge.width() + CLOCK_WIDTH);
        let words = widgets::pad(widgets::fit(if is_shown { &note } else { "" }, room), room);
        *above = note;
        let clock = task_line::clock(model, ix).unwrap_or_default();
        vec![
            Span::styled(badge, model.theme.muted),
            Span::styled(words, style),
            Span::styled(format!("{clock:>CLOCK_WIDTH$}"), model.theme.muted),
        ]
    }
}
