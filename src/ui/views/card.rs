//! One card of the board, in as many rows as its column can spare.

use crate::board::budget::Level;
use crate::board::{Status, TaskIx};
use crate::ui::App;
use crate::ui::app::Hit;
use crate::ui::listing::COLUMNS;
use crate::ui::summary::Facts;
use crate::ui::widgets::{self, Lines};
use ratatui::buffer::Buffer;
use ratatui::layout::{Margin, Rect};
use ratatui::style::Style;
use ratatui::text::{Line, Span};
use ratatui::widgets::{Block, BorderType, Widget};
use unicode_width::UnicodeWidthStr;

/// The most rows that each part of a card may take.
#[derive(Clone, Copy)]
pub struct Density {
    title: usize,
    note: usize,
    /// Whether spending gets rows of its own before its budget is nearly spent.
    shows_spending: bool,
}

impl Density {
    const TERSE: Density = Density { title: 1, note: 1, shows_spending: false };
    /// The roomiest first.
    const CHOICES: [Density; 6] = [
        Density { title: 3, note: 8, shows_spending: true },
        Density { title: 2, note: 3, shows_spending: true },
        Density { title: 2, note: 3, shows_spending: false },
        Density { title: 2, note: 2, shows_spending: false },
        Density { title: 1, note: 2, shows_spending: false },
        Density::TERSE,
    ];
    /// Below this width one row is too little to tell two titles apart.
    const NARROW: usize = 20;
}

impl App {
    /// The roomiest density at which all of a column's cards are in view. `extra` rows go with each.
    pub(super) fn density(&mut self, column: usize, width: usize, rows: usize, extra: usize) -> Density {
        let count = self.listing.columns[column].len();
        let fits = |density: &Density| {
            let height = |row: usize| {
                let ix = self.listing.columns[column][row];
                // Progress changes all the time, and the cards must not jump with its length.
                match self.board[ix].status() {
                    Status::Running => self.card(ix, width, Density { note: 0, ..*density }).len() + density.note,
                    _ => self.card(ix, width, *density).len(),
                }
            };
            count * (2 + extra) <= rows && (0..count).map(height).sum::<usize>() + count * extra <= rows
        };
        // Where it must scroll anyway, only running work is worth seeing more of at the cost of its words.
        let scrolling = match COLUMNS[column].1 {
            Status::Running if width >= Density::NARROW => Density::TERSE,
            Status::Running | Status::Done => Density { title: 2, ..Density::TERSE },
            _ => Density { title: 2, note: 2, shows_spending: false },
        };
        Density::CHOICES.into_iter().find(fits).unwrap_or(scrolling)
    }

    pub(super) fn card(&mut self, ix: TaskIx, width: usize, density: Density) -> Lines {
        let (note, note_style) = self.note(ix);
        let (task, theme) = (&self.board[ix], &self.theme);
        let status = task.status();
        let title_style =
            if status == Status::Cancelled { theme.status(status).crossed_out() } else { Style::new().bold() };
        let sign =
            if self.marked.contains(&ix) { Span::styled("■ ", theme.accent) } else { widgets::sign(status, theme) };
        let title = widgets::wrap(task.title(), width.saturating_sub(2), density.title).into_iter();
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
            [vec![first], widgets::wrap(&others, width, density.shows_spending.into())].concat()
        };
        lines.extend(fact_lines.into_iter().map(|line| Line::styled(line, theme.muted)));

        let gauge = self.fullest_gauge(ix).filter(|gauge| density.shows_spending || gauge.level() != Level::Fine);
        if let Some(gauge) = gauge.filter(|_| !status.is_finished()) {
            let mut line = widgets::gauge(gauge, width.saturating_sub(5), theme);
            line.spans.truncate(2);
            line.push_span(Span::styled(format!(" {:.0}%", (gauge.ratio() * 100.0).min(999.0)), theme.muted));
            lines.push(line);
        }
        let note_lines = if status.is_finished() { density.note.min(2) } else { density.note };
        lines.extend(widgets::wrap(&note, width, note_lines).into_iter().map(|line| Line::styled(line, note_style)));
        lines
    }

    pub(super) fn draw_card(&mut self, buffer: &mut Buffer, area: Rect, ix: TaskIx, lines: Lines, is_framed: bool) {
        let (theme, status, is_selected) = (&self.theme, self.board[ix].status(), self.selected == Some(ix));
        let inside = if is_framed {
            let stands_out = matches!(status, Status::Running | Status::Blocked | Status::Failed);
            let (kind, style) = match (is_selected, stands_out) {
                (true, _) => (BorderType::Double, theme.accent),
                (false, true) => (BorderType::Rounded, theme.status(status)),
                (false, false) => (BorderType::Rounded, theme.border),
            };
            // Other cards' whys name this one by its id.
            let name = self.board.name(ix);
            let id =
                (name != self.board[ix].title()).then(|| widgets::fit_name(&name, area.width.saturating_sub(4).into()));
            let id = Line::from_iter(id.map(|id| Span::styled(format!(" {id} "), theme.muted)));
            Block::bordered().border_type(kind).border_style(style).title(id).render(area, buffer);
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
