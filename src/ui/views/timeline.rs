//! The timeline: attempts as bars, the waits for a person between them, and the event feed.

use crate::base::units::{Millis, Time};
use crate::board::budget::Level;
use crate::board::{Status, Task, TaskIx};
use crate::present::feed::EventView;
use crate::ui::app::Hit;
use crate::ui::summary::status_of;
use crate::ui::{App, widgets};
use ratatui::buffer::Buffer;
use ratatui::layout::{Constraint, Layout, Rect};
use ratatui::style::Style;
use ratatui::text::{Line, Span};

const WAITING: &str = "░";
const TOTAL_WIDTH: usize = 8;
/// The least cells between two labels of the axis.
const TICK_ROOM: u64 = 12;

fn is_waiting(task: &Task) -> bool {
    match task.status() {
        Status::Blocked | Status::Failed => true,
        Status::Ready => task.account.level == Level::Spent,
        _ => false,
    }
}

/// When it first ran or first asked.
pub fn first_moment(task: &Task) -> Option<Time> {
    let ran = task.attempts.first().map(|attempt| attempt.started);
    [ran, task.answers.first().map(|answer| answer.waited_from), is_waiting(task).then_some(task.since)]
        .into_iter()
        .flatten()
        .min()
}

/// A stretch of time laid over a row of cells.
#[derive(Clone, Copy)]
struct Scale {
    start: Time,
    length: u64,
    cells: usize,
}

impl Scale {
    fn cell(self, time: Time) -> usize {
        (u128::from(time.since(self.start).0) * self.cells as u128 / u128::from(self.length)) as usize
    }

    /// Anything in view gets at least one cell, however short.
    fn cover(self, from: Time, to: Time) -> std::ops::Range<usize> {
        if to < self.start || from > self.start + Millis(self.length) || self.cells == 0 {
            return 0..0;
        }
        let first = self.cell(from).min(self.cells - 1);
        first..self.cell(to).clamp(first + 1, self.cells)
    }
}

fn block(status: Status) -> &'static str {
    match status {
        Status::Failed => "✗",
        Status::Cancelled => "▒",
        _ => "▇",
    }
}

impl App {
    pub(in crate::ui) fn draw_timeline(&mut self, buffer: &mut Buffer, area: Rect) {
        let area = self.draw_strip(buffer, area);
        let count = self.listing.timeline.len();
        let feed_rows = (area.height / 3).max(area.height.saturating_sub(count.clamp(3, 1000) as u16 + 2));
        let [axis, bars, legend, feed] = Layout::vertical([
            Constraint::Length(1),
            Constraint::Fill(1),
            Constraint::Length(1),
            Constraint::Length(feed_rows),
        ])
        .areas(area);
        self.draw_feed(buffer, feed);
        if count == 0 {
            return widgets::placard(buffer, bars, vec![Line::styled("Nothing has run yet.", self.theme.muted)]);
        }
        let label_width = usize::from(area.width / 4).min(36);
        let scale = self.scale(usize::from(area.width).saturating_sub(label_width + TOTAL_WIDTH + 4));
        widgets::put(
            buffer,
            axis,
            0,
            Span::styled(
                format!(
                    "{}{}",
                    widgets::pad(format!(" from {}", self.clock(self.listing.period.0)), label_width + 4),
                    self.axis(scale)
                ),
                self.theme.muted,
            ),
        );
        let selected = self.selected.and_then(|ix| self.listing.timeline_row(ix));
        let top = widgets::keep_in_view(&mut self.scroll.timeline, selected, count, bars.height.into());
        for row in 0..usize::from(bars.height).min(count - top) {
            let ix = self.listing.timeline[top + row];
            widgets::put(buffer, bars, row, self.timeline_row(ix, label_width, scale));
            self.hits.push((widgets::row_of(bars, row), Hit::Task(ix)));
        }
        let key = |sign: &str, status, word: &str| {
            [
                Span::styled(format!(" {sign} "), self.theme.status(status)),
                Span::styled(format!("{word} "), self.theme.muted),
            ]
        };
        let keys = [
            key("▇", Status::Done, "ran"),
            key("✗", Status::Failed, "went wrong"),
            key("▒", Status::Cancelled, "stopped"),
            key(WAITING, Status::Blocked, "waited for a person"),
        ];
        widgets::put(buffer, legend, 0, Line::from_iter(keys.into_iter().flatten()).right_aligned());
    }

    /// All of the period, or when zoomed, the part around the selection's latest attempt.
    fn scale(&self, cells: usize) -> Scale {
        let (start, end) = (self.listing.period.0, self.listing.period.1.unwrap_or(self.now));
        let whole = end.since(start).0.max(1);
        let length = (whole >> (2 * self.time_zoom)).max(1);
        let task = self.selected.map(|ix| &self.board[ix]);
        let focus = task
            .and_then(|task| task.attempts.last().map(|attempt| attempt.started).or(first_moment(task)))
            .unwrap_or(end);
        Scale {
            start: start + Millis(focus.since(start).0.saturating_sub(length / 4).min(whole - length)),
            length,
            cells,
        }
    }

    fn axis(&self, scale: Scale) -> String {
        let steps = [
            1, 10, 100, 500, 1000, 2000, 5000, 10_000, 30_000, 60_000, 300_000, 900_000, 1_800_000, 3_600_000,
            21_600_000,
        ];
        let least = scale.length * TICK_ROOM / scale.cells.max(1) as u64;
        let step = steps.into_iter().find(|step| *step >= least).unwrap_or(least.next_multiple_of(86_400_000));
        let origin = self.listing.period.0;
        let ticks = (scale.start.since(origin).0.div_ceil(step)..).map(|tick| Millis(tick * step));
        let placed = ticks.map(|tick| (scale.cell(origin + tick), tick)).take_while(|(cell, _)| *cell < scale.cells);
        placed.fold(String::new(), |axis, (cell, tick)| format!("{}│{tick}", widgets::pad(axis, cell)))
    }

    fn timeline_row(&self, ix: TaskIx, label_width: usize, scale: Scale) -> Line<'static> {
        let (task, theme, is_selected) = (&self.board[ix], &self.theme, self.selected == Some(ix));
        let mut cells = vec![Span::raw(" "); scale.cells];
        let mut paint = |from, to, sign: &'static str, status| {
            cells[scale.cover(from, to)].fill(Span::styled(sign, theme.status(status)))
        };
        let waits = task
            .answers
            .iter()
            .map(|answer| (answer.waited_from, answer.at))
            .chain(is_waiting(task).then_some((task.since, self.now)));
        for (from, to) in waits.filter(|(from, to)| from < to) {
            paint(from, to, WAITING, Status::Blocked);
        }
        for attempt in &task.attempts {
            let status =
                Some(status_of(attempt.outcome())).filter(|status| *status != Status::Blocked).unwrap_or(Status::Done);
            paint(attempt.started, attempt.started + attempt.elapsed(self.now), block(status), status);
        }
        let label = widgets::pad(widgets::fit_name(task.title(), label_width), label_width + 1);
        let total = if task.attempts.is_empty() { String::new() } else { task.worked(self.now).rough() };
        let sign = if self.marked.contains(&ix) {
            Span::styled("■ ", theme.accent)
        } else {
            widgets::sign(task.status(), theme)
        };
        let head = [
            Span::styled(if is_selected { "›" } else { " " }, theme.accent.bold()),
            sign,
            Span::styled(label, if is_selected { theme.selected.bold() } else { Style::new() }),
        ];
        head.into_iter()
            .chain(cells)
            .chain([Span::styled(format!("{total:>0$}", TOTAL_WIDTH - 1), theme.muted)])
            .collect()
    }

    pub(super) fn draw_feed(&self, buffer: &mut Buffer, area: Rect) {
        use crate::board::event::Event;
        widgets::rule(buffer, area, "events, newest first", &self.theme);
        let is_listed = |record: &&crate::board::event::Record| match record.event {
            Event::Task(ix, _) => self.listing.row(ix).is_some(),
            Event::Mission(ix, _) => self.narrowed.is_none_or(|mission| mission == ix),
            Event::Cooldown { .. } => true,
        };
        for (record, row) in self.feed.iter().rev().filter(is_listed).zip(1..area.height.into()) {
            let view = EventView::new(&self.board, record);
            let mut line = Line::from(vec![
                Span::styled(format!(" {} ", self.clock(record.at)), self.theme.muted),
                Span::styled(format!("{} ", widgets::fit_name(view.subject(), 32)), Style::new().bold()),
            ]);
            let sentence = widgets::fit(&view.sentence(), usize::from(area.width).saturating_sub(line.width()));
            line.push_span(Span::styled(sentence, if record.is_alert() { self.theme.warning() } else { Style::new() }));
            widgets::put(buffer, area, row, line);
        }
    }
}
