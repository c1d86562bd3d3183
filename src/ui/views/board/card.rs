//! One card of the board, in as many rows as its column can spare.

use crate::base::text::listed;
use crate::board::mission::{Gauge, Level};
use crate::board::{Status, TaskIx};
use crate::ui::canvas::{Canvas, Clickable};
use crate::ui::component::Scene;
use crate::ui::listing::shown_status;
use crate::ui::model::Model;
use crate::ui::parts::task_line::{self, Facts};
use crate::ui::widgets::{self, Lines};
use crate::ui::{Theme, likeness};
use ratatui::buffer::Buffer;
use ratatui::layout::{Margin, Rect};
use ratatui::style::Style;
use ratatui::text::{Line, Span};
use ratatui::widgets::{Block, BorderType, Widget};

/// With less room for words than this, a card of one row has its id in place of a title that does not fit. It has a note
/// only if it is at work or needs a person.
const ROOMY_FROM: usize = 14;
/// With less room than this, the clock takes none from a title.
const TALLY_FROM: usize = 30;
const FRAMED_FROM: u16 = 24;

#[derive(Clone, Copy, PartialEq)]
pub enum Parting {
    Frame,
    BlankRow,
    Nothing,
}

/// The most rows that each part of a card may take.
#[derive(Clone, Copy, PartialEq)]
pub struct Density {
    pub parting: Parting,
    title: usize,
    facts: usize,
    note: usize,
}

impl Density {
    pub const LINE: Density = Density { parting: Parting::Nothing, title: 1, facts: 0, note: 0 };
    /// The roomiest first.
    const CHOICES: [Density; 10] = [
        Density { parting: Parting::Frame, title: 4, facts: 2, note: 6 },
        Density { parting: Parting::Frame, title: 3, facts: 1, note: 2 },
        Density { parting: Parting::BlankRow, title: 5, facts: 1, note: 3 },
        Density { parting: Parting::BlankRow, title: 3, facts: 1, note: 2 },
        Density { parting: Parting::Nothing, title: 3, facts: 0, note: 2 },
        Density { parting: Parting::Nothing, title: 3, facts: 0, note: 1 },
        Density { parting: Parting::Nothing, title: 2, facts: 0, note: 1 },
        Density { parting: Parting::Nothing, title: 3, facts: 0, note: 0 },
        Density { parting: Parting::Nothing, title: 2, facts: 0, note: 0 },
        Density::LINE,
    ];

    pub fn choices(room: Rect) -> impl Iterator<Item = Density> {
        let can_frame = room.width >= FRAMED_FROM && room.height >= FRAMED_FROM;
        Density::CHOICES.into_iter().filter(move |density| can_frame || density.parting != Parting::Frame)
    }

    /// The rows that go with each card besides its lines.
    pub fn padding(self) -> usize {
        match self.parting {
            Parting::Frame => 2,
            Parting::BlankRow => 1,
            Parting::Nothing => 0,
        }
    }

    /// The cells left for a card's lines, beside its frame or its pointer.
    fn inside(self, width: u16) -> usize {
        width.saturating_sub(if self.parting == Parting::Frame { 4 } else { 1 }).into()
    }
}

/// All that a card could say, before a density cuts it down.
pub struct Card {
    status: Status,
    sign: Span<'static>,
    title: Span<'static>,
    /// What stands for the title where there is little room.
    short_title: String,
    /// The time, or how many tasks share the card.
    tally: Span<'static>,
    is_folded: bool,
    /// The agent, the attempt if it is not the first, and the spawner.
    facts: String,
    /// For a card whose title is not its name.
    name: Option<String>,
    /// Its time runs out, so that is never left out.
    is_expiring: bool,
    budget: Option<Gauge>,
    note: Span<'static>,
    /// What stands for the note of a task in todo, where cards have no room between them.
    short_note: Option<String>,
}

impl Card {
    /// It leaves out a note that says no more than that of the card `above`.
    pub fn new(scene: &Scene, tasks: &[TaskIx], above: Option<TaskIx>) -> Card {
        let model = scene.model;
        let theme = &model.theme;
        let ix = tasks[0];
        let task = &model.board[ix];
        let status = shown_status(task);
        let title_style = match status {
            Status::Cancelled => theme.status(status).crossed_out(),
            Status::Running | Status::Blocked | Status::Failed => Style::new().bold(),
            _ => Style::new(),
        };
        let (mut note, note_style) = task_line::particular(model, ix);
        let is_quiet = matches!(status, Status::Todo | Status::Ready | Status::Cancelled | Status::Done);
        if is_quiet && above.is_some_and(|above| task_line::particular(model, above).0 == note) {
            note.clear();
        }
        let awaited = |ix: TaskIx| listed(model.board.waits_for(ix).map(|other| model.board.name(other)), 2);
        let short_note =
            (status == Status::Todo && task.early_answer.is_none() && !model.board.is_withheld(ix)).then(|| {
                let own = awaited(ix);
                if own.is_empty() || above.is_some_and(|above| awaited(above) == own) {
                    String::new()
                } else {
                    format!("after {own}")
                }
            });
        let attempt = (task.attempts.len() > 1).then(|| format!("#{}", task.attempts.len()));
        let Facts { worker, spawner, .. } = Facts::of(model, ix);
        let facts = Vec::from_iter(task.agent().map(|_| worker).into_iter().chain(attempt).chain(spawner));
        let (name, title) = (model.board.name(ix), crate::base::text::gist(&model.board.filled_title(ix), 400));
        // An id that the board made up says nothing.
        let short_title = if task.id.starts_with("task-") { title.clone() } else { name.clone() };
        let card = Card {
            status,
            sign: task_line::sign_or_mark(scene, ix),
            name: Some(name).filter(|name| *name != title),
            is_expiring: task.request().is_some(),
            title: Span::styled(title, title_style),
            short_title,
            tally: Span::styled(task_line::clock(model, ix).unwrap_or_default(), theme.muted),
            is_folded: false,
            facts: facts.join(" "),
            budget: budget(model, ix),
            note: Span::styled(note, note_style),
            short_note,
        };
        if tasks.len() == 1 {
            return card;
        }

        let label = if task.is_merged() { "merged" } else { likeness::label(task.title()) };
        Card {
            title: card.title.content(label.to_owned()),
            short_title: label.to_owned(),
            tally: Span::styled(format!("×{}", tasks.len()), theme.accent),
            is_folded: true,
            facts: String::new(),
            name: None,
            budget: None,
            short_note: None,
            note: Span::styled(listed(tasks.iter().map(|&ix| &model.board[ix].id), 3), theme.muted),
            ..card
        }
    }

    pub fn lines(&self, density: Density, width: u16, theme: &Theme) -> Lines {
        let room = density.inside(width).saturating_sub(2);
        let mut lines = self.title_lines(density, room);
        let indented = |text: String, style| Line::styled(format!("  {text}"), style);
        let is_narrow = room < ROOMY_FROM;
        if self.is_expiring && room < TALLY_FROM && density != Density::LINE {
            lines.push(indented(self.tally.content.to_string(), self.note.style.bold()));
        }
        let name = self.name.iter().filter(|_| density.parting != Parting::Frame);
        let facts = Vec::from_iter(name.chain((!is_narrow).then_some(&self.facts)).cloned()).join(" ");
        lines.extend(widgets::wrap(&facts, room, density.facts).into_iter().map(|line| indented(line, theme.muted)));
        if let Some(gauge) = self.budget.filter(|_| density.note > 0) {
            let mut line = widgets::gauge(gauge, room.saturating_sub(5), theme);
            line.spans.truncate(2);
            line.spans.insert(0, "  ".into());
            line.push_span(Span::styled(format!(" {:.0}%", (gauge.ratio() * 100.0).min(999.0)), theme.muted));
            lines.push(line);
        }
        let note_rows = match self.status {
            Status::Running | Status::Blocked | Status::Failed => density.note,
            _ if is_narrow => 0,
            _ => density.note.min(2),
        };
        lines.extend(
            widgets::wrap(self.note_at(density), room, note_rows)
                .into_iter()
                .map(|line| indented(line, self.note.style)),
        );
        lines
    }

    fn note_at(&self, density: Density) -> &str {
        self.short_note.as_deref().filter(|_| density.parting == Parting::Nothing).unwrap_or(&self.note.content)
    }

    fn title_lines(&self, density: Density, room: usize) -> Lines {
        let is_cut = room < ROOMY_FROM && density.title == 1 && self.title.width() > room;
        let title = if is_cut { &self.short_title } else { &*self.title.content };
        let tally_width = self.tally.width() + 1;
        let has_room =
            room >= TALLY_FROM || room >= self.title.width().max(ROOMY_FROM) + tally_width && !self.is_expiring;
        let has_tally = self.is_folded || self.tally.width() > 0 && has_room;
        let room = room.saturating_sub(if has_tally { tally_width } else { 0 });
        let mut lines = Lines::new();
        for part in widgets::wrap(title, room, density.title) {
            let lead = if lines.is_empty() { self.sign.clone() } else { "  ".into() };
            lines.push(Line::from(vec![lead, Span::styled(part, self.title.style)]));
        }
        lines.resize(lines.len().max(1), self.sign.clone().into());

        let first = &mut lines[0];
        let left = |line: &Line| (room + 2).saturating_sub(line.width());
        if density == Density::LINE && left(first) > ROOMY_FROM {
            first.push_span(Span::styled(
                format!("  {}", widgets::fit(self.note_at(density), left(first) - 2)),
                self.note.style,
            ));
        }
        if has_tally {
            let gap = if self.is_folded && density.note > 0 { 1 } else { left(first) + 1 };
            first.spans.extend([" ".repeat(gap).into(), self.tally.clone()]);
        }
        lines
    }

    pub fn rows_to_reserve(&self, density: Density, width: u16, theme: &Theme) -> usize {
        // Progress changes all the time, and the cards must not jump with its length.
        match self.status {
            Status::Running => self.lines(Density { note: 0, ..density }, width, theme).len() + density.note,
            _ => self.lines(density, width, theme).len(),
        }
    }
}

/// The budget that is near its limit, if one is.
fn budget(model: &Model, ix: TaskIx) -> Option<Gauge> {
    let gauge =
        Gauge::fullest(&model.board.task_gauges(ix, model.now)).filter(|_| !model.board[ix].status().is_finished())?;
    (gauge.level() != Level::Fine).then_some(gauge)
}

pub fn draw(canvas: &mut Canvas, area: Rect, scene: &Scene, tasks: &[TaskIx], lines: &Lines, is_framed: bool) {
    let theme = &scene.model.theme;
    let selected = scene.selection.task.filter(|ix| tasks.contains(ix));
    let is_selected = selected.is_some();
    let inside = if is_framed {
        draw_frame(canvas.buffer, area, scene.model, tasks, is_selected);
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
    canvas.clickable(area, Clickable::Task(selected.unwrap_or(tasks[0])));
}

fn draw_frame(buffer: &mut Buffer, area: Rect, model: &Model, tasks: &[TaskIx], is_selected: bool) {
    let Model { board, theme, .. } = model;
    let ix = tasks[0];
    let (kind, style) = match shown_status(&board[ix]) {
        _ if is_selected => (BorderType::Double, theme.accent),
        _ if let Some(kind) = board[ix].need_kind() => (BorderType::Rounded, theme.need(kind)),
        Status::Running => (BorderType::Rounded, theme.status(Status::Running)),
        _ => (BorderType::Rounded, theme.border),
    };
    // Other cards' whys name this one by its id.
    let name = board.name(ix);
    let mut title = Line::default();
    if tasks.len() == 1 && name != board[ix].title() {
        let id = widgets::fit_name(&name, area.width.saturating_sub(4).into());
        title.push_span(Span::styled(format!(" {id} "), theme.muted));
    }
    Block::bordered().border_type(kind).border_style(style).title(title).render(area, buffer);
}
