//! One card of the board, in as many rows as its column can spare.

use crate::board::budget::{Gauge, Level};
use crate::board::{Status, TaskIx};
use crate::ui::canvas::{Canvas, Clickable};
use crate::ui::component::Scene;
use crate::ui::listing::shown_status;
use crate::ui::model::Model;
use crate::ui::parts::task_line::{self, Facts};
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
    pub const CHOICES: [Density; 6] = [
        Density { title: 3, note: 8, shows_spending: true },
        Density { title: 2, note: 3, shows_spending: true },
        Density { title: 2, note: 3, shows_spending: false },
        Density { title: 2, note: 2, shows_spending: false },
        Density { title: 1, note: 2, shows_spending: false },
        Density::TERSE,
    ];
    /// Below this width one row is too little to tell two titles apart.
    const NARROW: usize = 20;

    /// For a column that must scroll anyway. Only running work is worth seeing more of at the cost of its words.
    pub fn when_scrolling(column: Status, width: usize) -> Density {
        match column {
            Status::Running if width >= Density::NARROW => Density::TERSE,
            Status::Running | Status::Done => Density { title: 2, ..Density::TERSE },
            _ => Density { title: 2, note: 2, shows_spending: false },
        }
    }
}

/// All that a card could say, before a density cuts it down.
pub struct Card {
    width: usize,
    status: Status,
    sign: Span<'static>,
    title: Span<'static>,
    /// The worker, the attempt and the time, and the spending too if it fits beside them.
    facts: Span<'static>,
    /// The spending, if it does not.
    more_facts: String,
    /// The budget nearest its limit.
    budget: Option<(Level, Line<'static>)>,
    note: Span<'static>,
}

impl Card {
    /// A title and its facts.
    pub const LEAST_ROWS: usize = 2;

    pub fn new(scene: &Scene, ix: TaskIx, width: usize) -> Card {
        let model = scene.model;
        let theme = &model.theme;
        let status = shown_status(&model.board[ix]);
        let title_style =
            if status == Status::Cancelled { theme.status(status).crossed_out() } else { Style::new().bold() };
        let Facts { worker, clock, others } = Facts::of(model, ix);
        let worker = widgets::fit(&worker, width.saturating_sub(clock.iter().map(|fact| fact.width() + 1).sum()));
        let mut facts = [vec![worker], clock].concat().join(" ");
        let mut more_facts = others.join(" ");
        if facts.width() + 1 + more_facts.width() <= width {
            facts = format!("{facts} {more_facts}");
            more_facts.clear();
        }
        let (note, note_style) = task_line::note(model, ix);
        Card {
            width,
            status,
            sign: task_line::sign_or_mark(scene, ix),
            title: Span::styled(model.board[ix].title().to_owned(), title_style),
            facts: Span::styled(facts, theme.muted),
            more_facts,
            budget: budget_line(model, ix, width),
            note: Span::styled(note, note_style),
        }
    }

    pub fn lines(&self, density: Density) -> Lines {
        let mut lines = Lines::new();
        for part in widgets::wrap(&self.title.content, self.width.saturating_sub(2), density.title) {
            let lead = if lines.is_empty() { self.sign.clone() } else { "  ".into() };
            lines.push(Line::from(vec![lead, Span::styled(part, self.title.style)]));
        }
        lines.push(Line::styled(self.facts.content.clone(), self.facts.style));
        let more_facts = widgets::wrap(&self.more_facts, self.width, density.shows_spending.into());
        lines.extend(more_facts.into_iter().map(|line| Line::styled(line, self.facts.style)));
        if let Some((level, line)) = &self.budget
            && (density.shows_spending || *level != Level::Fine)
        {
            lines.push(line.clone());
        }
        let note_rows = if self.status.is_finished() { density.note.min(2) } else { density.note };
        let note = widgets::wrap(&self.note.content, self.width, note_rows);
        lines.extend(note.into_iter().map(|line| Line::styled(line, self.note.style)));
        lines
    }

    pub fn rows_to_reserve(&self, density: Density) -> usize {
        // Progress changes all the time, and the cards must not jump with its length.
        match self.status {
            Status::Running => self.lines(Density { note: 0, ..density }).len() + density.note,
            _ => self.lines(density).len(),
        }
    }
}

fn budget_line(model: &Model, ix: TaskIx, width: usize) -> Option<(Level, Line<'static>)> {
    if model.board[ix].status().is_finished() {
        return None;
    }
    let gauge = Gauge::fullest(&model.board.task_gauges(ix, model.now))?;
    if gauge.used == 0 && gauge.level() == Level::Fine {
        return None;
    }
    let mut line = widgets::gauge(gauge, width.saturating_sub(5), &model.theme);
    line.spans.truncate(2);
    line.push_span(Span::styled(format!(" {:.0}%", (gauge.ratio() * 100.0).min(999.0)), model.theme.muted));
    Some((gauge.level(), line))
}

pub fn draw(canvas: &mut Canvas, area: Rect, scene: &Scene, ix: TaskIx, lines: &Lines, is_framed: bool) {
    let theme = &scene.model.theme;
    let is_selected = scene.selection.task == Some(ix);
    let inside = if is_framed {
        draw_frame(canvas.buffer, area, scene.model, ix, is_selected);
        area.inner(Margin::new(2, 1))
    } else {
        if is_selected {
            for row in 0..area.height.into() {
                widgets::put(canvas.buffer, area, row, Span::styled("▎", theme.accent));
            }
        }
        Rect { x: area.x + 1, width: area.width.saturating_sub(1), ..area }.intersection(area)
    };
    for (line, row) in lines.iter().zip(inside.rows()) {
        line.render(row, canvas.buffer);
    }
    if is_selected {
        let lit = match theme.selected.bg {
            // Reversed video over a whole card is hard to read, so without a colour only its title is.
            None => widgets::row_of(inside, 0),
            Some(_) if is_framed => area.inner(Margin::new(1, 1)),
            Some(_) => area,
        };
        canvas.buffer.set_style(lit, theme.selected);
    }
    canvas.clickable(area, Clickable::Task(ix));
}

fn draw_frame(buffer: &mut Buffer, area: Rect, model: &Model, ix: TaskIx, is_selected: bool) {
    let Model { board, theme, .. } = model;
    let (kind, style) = match shown_status(&board[ix]) {
        _ if is_selected => (BorderType::Double, theme.accent),
        status @ (Status::Running | Status::Blocked | Status::Failed) => (BorderType::Rounded, theme.status(status)),
        _ => (BorderType::Rounded, theme.border),
    };
    // Other cards' whys name this one by its id.
    let name = board.name(ix);
    let mut title = Line::default();
    if name != board[ix].title() {
        let id = widgets::fit_name(&name, area.width.saturating_sub(4).into());
        title.push_span(Span::styled(format!(" {id} "), theme.muted));
    }
    Block::bordered().border_type(kind).border_style(style).title(title).render(area, buffer);
}
