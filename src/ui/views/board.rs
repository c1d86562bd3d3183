//! The board: five columns of cards.

use crate::board::{Status, TaskIx};
use crate::ui::App;
use crate::ui::app::Hit;
use crate::ui::keys::Motion;
use crate::ui::listing::{COLUMNS, column_of};
use crate::ui::summary::Facts;
use crate::ui::widgets::{self, Lines};
use ratatui::buffer::Buffer;
use ratatui::layout::{Constraint, Layout, Margin, Rect};
use ratatui::style::Style;
use ratatui::text::{Line, Span};
use ratatui::widgets::{Block, BorderType, Widget};
use unicode_width::UnicodeWidthStr;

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
        let is_crowded = count * 6 > capacity;
        let card = |app: &mut App, row: usize| app.card(app.listing.columns[column][row], width.into(), is_crowded);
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

    fn card(&mut self, ix: TaskIx, width: usize, is_crowded: bool) -> Lines {
        let (note, note_style) = self.note(ix);
        let (task, theme) = (&self.board[ix], &self.theme);
        let status = task.status();
        let title_style =
            if status == Status::Cancelled { theme.status(status).crossed_out() } else { Style::new().bold() };
        let sign =
            if self.marked.contains(&ix) { Span::styled("■ ", theme.accent) } else { widgets::sign(status, theme) };
        let title = widgets::wrap(task.title(), width.saturating_sub(2), 2).into_iter();
        let signs = std::iter::once(sign).chain(std::iter::repeat("  ".into()));
        let mut lines: Lines =
            signs.zip(title).map(|(sign, title)| Line::from(vec![sign, Span::styled(title, title_style)])).collect();

        // The worker, the attempt and the time share a line; what is left over gets one more.
        let Facts { worker, clock, others } = self.facts(ix);
        let worker = widgets::fit(&worker, width.saturating_sub(clock.iter().map(|fact| fact.width() + 1).sum()));
        let (first, others) = ([vec![worker], clock].concat().join(" "), others.join(" "));
        let fact_lines = if first.width() + 1 + others.width() <= width {
            vec![format!("{first} {others}")]
        } else {
            [vec![first], widgets::wrap(&others, width, 1)].concat()
        };
        lines.extend(fact_lines.into_iter().map(|line| Line::styled(line, theme.muted)));

        if let Some(gauge) = self.fullest_gauge(ix).filter(|_| !status.is_finished()) {
            let mut line = widgets::gauge(gauge, width.saturating_sub(5), theme);
            line.spans.truncate(2);
            line.push_span(Span::styled(format!(" {:.0}%", (gauge.ratio() * 100.0).min(999.0)), theme.muted));
            lines.push(line);
        }
        let note_lines = match (status, is_crowded) {
            (Status::Blocked | Status::Failed, false) => 4,
            (Status::Blocked | Status::Failed, true) | (Status::Todo | Status::Ready | Status::Running, false) => 3,
            (Status::Done | Status::Cancelled, true) => 1,
            _ => 2,
        };
        lines.extend(widgets::wrap(&note, width, note_lines).into_iter().map(|line| Line::styled(line, note_style)));
        lines
    }

    fn draw_card(&mut self, buffer: &mut Buffer, area: Rect, ix: TaskIx, lines: Lines, is_framed: bool) {
        let (theme, status, is_selected) = (&self.theme, self.board[ix].status(), self.selected == Some(ix));
        let inside = if is_framed {
            let stands_out = matches!(status, Status::Running | Status::Blocked | Status::Failed);
            let (kind, style) = match (is_selected, stands_out) {
                (true, _) => (BorderType::Double, theme.accent),
                (false, true) => (BorderType::Rounded, theme.status(status)),
                (false, false) => (BorderType::Rounded, theme.border),
            };
            Block::bordered().border_type(kind).border_style(style).render(area, buffer);
            area.inner(Margin::new(2, 1))
        } else {
            if is_selected {
                for row in 0..area.height.into() {
                    widgets::put(buffer, area, row, Span::styled("▎", theme.accent));
                }
            }
            Rect { x: area.x + 1, width: area.width.saturating_sub(1), ..area }.intersection(area)
        };
        for (row, line) in lines.into_iter().enumerate() {
            widgets::put(buffer, inside, row, line);
        }
        if is_selected {
            let lit = if is_framed { area.inner(Margin::new(1, 1)) } else { area };
            // Reversed video over a whole card is hard to read, so without a colour only its title is.
            buffer
                .set_style(if theme.selected.bg.is_some() { lit } else { widgets::row_of(inside, 0) }, theme.selected);
        }
        self.hits.push((area, Hit::Task(ix)));
    }
}
