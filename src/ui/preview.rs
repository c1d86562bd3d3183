//! The selection, shown under a view or beside it.

use super::App;
use super::keys::View;
use super::widgets::{self, Lines};
use crate::base::paths::AttemptFile;
use crate::base::text::listed;
use crate::board::TaskIx;
use ratatui::buffer::Buffer;
use ratatui::layout::{Constraint, Layout, Margin, Rect};
use ratatui::text::{Line, Span};

impl App {
    /// Draws the selection under a view, and returns the room left above it.
    pub(super) fn draw_strip(&mut self, buffer: &mut Buffer, area: Rect) -> Rect {
        let Some(ix) = self.selected.filter(|_| area.height >= 12) else { return area };
        let [above, strip] =
            Layout::vertical([Constraint::Fill(1), Constraint::Length(if area.height >= 30 { 5 } else { 4 })])
                .areas(area);
        widgets::rule(buffer, strip, "", &self.theme);
        let inside = strip.inner(Margin::new(1, 0));
        let (note, style) = self.note(ix);
        let mut lines = vec![self.headline(ix, inside.width.into())];
        lines.extend(
            widgets::wrap(&note, inside.width.into(), usize::from(strip.height) - 2)
                .into_iter()
                .map(|line| Line::styled(line, style)),
        );
        let options: Line = self.option_lines(ix).into_iter().flat_map(|line| line.spans).collect();
        lines.push(if options.width() == 0 && self.view == View::Graph { self.neighbours(ix) } else { options });
        for (row, line) in lines.into_iter().enumerate() {
            widgets::put(buffer, inside, row + 1, line);
        }
        above
    }

    /// `← a and b  → c`
    fn neighbours(&self, ix: TaskIx) -> Line<'static> {
        let side = |arrow: &'static str, tasks: &mut dyn Iterator<Item = &TaskIx>| {
            let names = listed(tasks.map(|&other| &self.board[other].id), 4);
            (!names.is_empty())
                .then(|| [Span::styled(arrow, self.theme.accent), format!(" {}  ", widgets::fit(&names, 200)).into()])
        };
        [side("←", &mut self.board[ix].parents.iter()), side("→", &mut self.board.children(ix).iter())]
            .into_iter()
            .flatten()
            .flatten()
            .collect()
    }

    /// The selection's summary and the end of its log, beside a view that has the room.
    pub(super) fn draw_preview(&mut self, buffer: &mut Buffer, area: Rect) {
        let Some(ix) = self.selected else { return };
        let inside =
            widgets::panel(buffer, area, self.headline(ix, area.width.saturating_sub(6).into()), self.theme.border);
        let lines = self.summary(ix);
        self.draw_with_log(buffer, inside, lines, ix, &mut 0);
    }

    /// `lines`, then as much of the end of the latest log as there is room for.
    pub(super) fn draw_with_log(&self, buffer: &mut Buffer, area: Rect, lines: Lines, ix: TaskIx, scroll: &mut usize) {
        let log = self.attempt_text(ix, self.board[ix].attempts.len(), AttemptFile::Log);
        let wanted = widgets::paragraph(lines.clone()).line_count(area.width).min(u16::MAX.into()) as u16;
        let least = if log.len() == 0 || area.height < 8 { 0 } else { area.height / 3 };
        let [top, rest] = Layout::vertical([
            Constraint::Length(wanted.saturating_add(1).min(area.height - least)),
            Constraint::Fill(1),
        ])
        .areas(area);
        widgets::scrolled(buffer, top, lines, scroll, &self.theme);
        if log.len() > 0 && rest.height > 1 {
            widgets::rule(buffer, rest, "log", &self.theme);
            crate::ui::pager::Pager::following().draw(
                buffer,
                Rect { y: rest.y + 1, height: rest.height - 1, ..rest },
                &log,
                &self.theme,
            );
        }
    }
}
