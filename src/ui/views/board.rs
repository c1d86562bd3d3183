//! The board: five columns of cards.

use crate::board::Status;
use crate::ui::app::Hit;
use crate::ui::keys::Motion;
use crate::ui::listing::{COLUMNS, column_of};
use crate::ui::{App, widgets};
use ratatui::buffer::Buffer;
use ratatui::layout::{Constraint, Layout, Rect};
use ratatui::text::{Line, Span};

/// From this width the selection's detail stands beside the columns.
const PREVIEW_FROM: u16 = 180;
/// From this column width cards have frames.
const FRAMED_FROM: u16 = 22;
const PAGE: usize = 5;

impl App {
    pub(in crate::ui) fn move_on_board(&mut self, motion: Motion) {
        let Some((ix, row)) = self.selected.and_then(|ix| Some((ix, self.listing.row(ix)?))) else { return };
        let (columns, from) = (&self.listing.columns, column_of(self.board[ix].status()));
        let is_filled = |column: &usize| !columns[*column].is_empty();
        let to = match motion {
            Motion::Left => (0..from).rev().find(is_filled),
            Motion::Right => (from + 1..COLUMNS.len()).find(is_filled),
            _ => None,
        };
        // Sideways, it keeps its height on the screen.
        let (column, row) =
            to.map_or((from, row), |to| (to, self.scroll.columns[to] + row.saturating_sub(self.scroll.columns[from])));
        self.selected = columns[column].get(motion.along(row, columns[column].len(), PAGE)).copied();
    }

    pub(in crate::ui) fn draw_board(&mut self, buffer: &mut Buffer, area: Rect) {
        let area = if area.width >= PREVIEW_FROM && self.selected.is_some() {
            let [columns, preview] =
                Layout::horizontal([Constraint::Fill(1), Constraint::Percentage(30)]).spacing(1).areas(area);
            let [preview, feed] = Layout::vertical([Constraint::Fill(2), Constraint::Fill(1)]).areas(preview);
            self.draw_preview(buffer, preview);
            self.draw_feed(buffer, feed);
            columns
        } else {
            self.draw_strip(buffer, area)
        };
        let columns: [Rect; 5] = Layout::horizontal([Constraint::Fill(1); 5]).areas(area);
        let is_framed = area.width / 5 >= FRAMED_FROM && area.height >= 22;
        for (column, area) in columns.into_iter().enumerate() {
            self.hits.push((area, Hit::Column(column)));
            self.draw_column(buffer, area, column, is_framed);
        }
        if self.board.task_count() == 0 {
            self.draw_welcome(buffer, area);
        } else if self.listing.tasks.is_empty() {
            widgets::placard(
                buffer,
                area,
                vec![Line::styled("No task matches. Esc clears the filter.", self.theme.muted)],
            );
        }
    }

    fn draw_column(&mut self, buffer: &mut Buffer, area: Rect, column: usize, is_framed: bool) {
        let ((name, status), count) = (COLUMNS[column], self.listing.columns[column].len());
        let style = if count == 0 { self.theme.muted } else { self.theme.status(status).bold() };
        widgets::put(buffer, area, 0, Span::styled(format!(" {name} {count}"), style));
        let line = if count == 0 { self.theme.border } else { self.theme.status(status) };
        widgets::put(
            buffer,
            area,
            1,
            Span::styled(
                format!(" {}", "─".repeat(area.width.saturating_sub(if is_framed { 2 } else { 1 }).into())),
                line,
            ),
        );
        let [_, room, foot] =
            Layout::vertical([Constraint::Length(2), Constraint::Fill(1), Constraint::Length(1)]).areas(area);

        // A frame takes two rows and four cells; without one, a blank row and a margin part the cards.
        let (width, extra) =
            if is_framed { (room.width.saturating_sub(4), 2) } else { (room.width.saturating_sub(1), 1) };
        let capacity = usize::from(room.height) + usize::from(!is_framed);
        let density = self.density(column, width.into(), capacity, extra);
        let card = |app: &mut App, row: usize| app.card(app.listing.columns[column][row], width.into(), density);
        let first_with = |app: &mut App, last: usize| {
            let mut used = 0;
            let fits = |row: &usize| {
                used += card(app, *row).len() + extra;
                used <= capacity
            };
            (0..=last).rev().take_while(fits).last().unwrap_or(last)
        };
        let Some(last) = count.checked_sub(1) else { return };
        let mut top = self.scroll.columns[column].min(last);
        if top > 0 && last - top < capacity {
            top = top.min(first_with(self, last));
        }
        // DONE scrolls to the selection when that moves, not when newer cards push it down.
        let selected = self.selected.filter(|&ix| column_of(self.board[ix].status()) == column);
        let pin = selected.map(|ix| (ix, room));
        if let Some(row) =
            selected.and_then(|ix| self.listing.row(ix)).filter(|_| status != Status::Done || self.scroll.pinned != pin)
        {
            top = if row <= top { row } else { top.max(first_with(self, row)) };
        }
        if status == Status::Done {
            self.scroll.pinned = pin;
        }
        self.scroll.columns[column] = top;

        let (mut used, mut next) = (0, top);
        while next < count {
            let lines = card(self, next);
            if used + lines.len() + extra > capacity && next > top {
                break;
            }
            let height = lines.len() + if is_framed { 2 } else { 0 };
            let place = Rect { y: room.y + used as u16, height: height as u16, ..room }.intersection(room);
            used += lines.len() + extra;
            self.draw_card(buffer, place, self.listing.columns[column][next], lines, is_framed);
            next += 1;
        }
        let hidden = [(top, "↑"), (count - next, "↓")]
            .into_iter()
            .filter(|(count, _)| *count > 0)
            .map(|(count, arrow)| format!(" {arrow} {count}"));
        widgets::put(buffer, foot, 0, Span::styled(hidden.collect::<String>(), self.theme.muted));
    }
}
