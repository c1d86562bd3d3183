//! One column of the board: how roomy its cards are, and which of them are in view.

use crate::board::{Status, TaskIx};
use crate::ui::canvas::Canvas;
use crate::ui::component::Scene;
use crate::ui::listing::{COLUMNS, column_of, shown_status};
use crate::ui::views::board::card::{self, Card, Density};
use crate::ui::widgets::{self, Lines};
use ratatui::layout::{Constraint, Layout, Rect};
use ratatui::text::Span;
use std::collections::BTreeMap;

#[derive(Default)]
pub struct Column {
    /// The first card in view.
    pub top: usize,
    /// The selection in the last frame, if it was in this column, and the room that the column had.
    last_selected: Option<(TaskIx, Rect)>,
}

impl Column {
    pub fn draw(&mut self, canvas: &mut Canvas, area: Rect, scene: &Scene, position: usize, is_framed: bool) {
        let model = scene.model;
        let theme = &model.theme;
        let (name, status) = COLUMNS[position];
        let tasks = &model.listing.columns[position];
        let name_style = if tasks.is_empty() { theme.muted } else { theme.status(status).bold() };
        let rule_style = if tasks.is_empty() { theme.border } else { theme.status(status) };
        let rule = "─".repeat(area.width.saturating_sub(if is_framed { 2 } else { 1 }).into());
        widgets::put(canvas.buffer, area, 0, Span::styled(format!(" {name} {}", tasks.len()), name_style));
        widgets::put(canvas.buffer, area, 1, Span::styled(format!(" {rule}"), rule_style));
        if tasks.is_empty() {
            return;
        }
        let [_, room, foot] =
            Layout::vertical([Constraint::Length(2), Constraint::Fill(1), Constraint::Length(1)]).areas(area);
        let mut cards = Cards::new(scene, tasks, status, room, is_framed);

        let selected = scene.selection.task.filter(|&ix| column_of(shown_status(&model.board[ix])) == position);
        let selected_in_room = selected.map(|ix| (ix, room));
        // DONE scrolls to the selection when that moves, not when newer cards push it down.
        let follows = status != Status::Done || self.last_selected != selected_in_room;
        self.last_selected = selected_in_room;
        self.scroll(&mut cards, if follows { selected.and_then(|ix| model.listing.row(ix)) } else { None });

        let mut used = 0;
        let mut next = self.top;
        while next < tasks.len() {
            let height = cards.height(next);
            if used + height > cards.capacity && next > self.top {
                break;
            }
            let lines = cards.lines(next);
            let drawn_rows = lines.len() + if is_framed { 2 } else { 0 };
            let area = Rect { y: room.y + used as u16, height: drawn_rows as u16, ..room }.intersection(room);
            card::draw(canvas, area, scene, tasks[next], lines, is_framed);
            used += height;
            next += 1;
        }
        let hidden = [(self.top, "↑"), (tasks.len() - next, "↓")]
            .into_iter()
            .filter(|(count, _)| *count > 0)
            .map(|(count, arrow)| format!(" {arrow} {count}"));
        widgets::put(canvas.buffer, foot, 0, Span::styled(hidden.collect::<String>(), theme.muted));
    }

    /// Leaves no room unused after the last card, and brings the card in `row` into view.
    fn scroll(&mut self, cards: &mut Cards, row: Option<usize>) {
        let last = cards.tasks.len() - 1;
        self.top = self.top.min(last);
        if self.top > 0 && last - self.top < cards.capacity {
            self.top = self.top.min(cards.first_in_view_with(last));
        }
        if let Some(row) = row {
            self.top = if row <= self.top { row } else { self.top.max(cards.first_in_view_with(row)) };
        }
    }
}

/// A column's cards in one frame. Each is worked out when it is first needed, and only once.
struct Cards<'a> {
    scene: &'a Scene<'a>,
    tasks: &'a [TaskIx],
    width: usize,
    /// The rows that the cards have between them.
    capacity: usize,
    /// The rows that go with each card besides its lines.
    padding: usize,
    density: Density,
    /// By row, as `lines` is.
    cards: BTreeMap<usize, Card>,
    lines: BTreeMap<usize, Lines>,
}

impl<'a> Cards<'a> {
    /// Takes the roomiest density at which all the cards are in view.
    fn new(scene: &'a Scene, tasks: &'a [TaskIx], status: Status, room: Rect, is_framed: bool) -> Cards<'a> {
        // A frame takes two rows and four cells. Without one, a margin and a blank row part the cards.
        let width = usize::from(room.width.saturating_sub(if is_framed { 4 } else { 1 }));
        let mut cards = Cards {
            scene,
            tasks,
            width,
            capacity: usize::from(room.height) + usize::from(!is_framed),
            padding: if is_framed { 2 } else { 1 },
            density: Density::when_scrolling(status, width),
            cards: BTreeMap::new(),
            lines: BTreeMap::new(),
        };
        if let Some(density) = Density::CHOICES.into_iter().find(|&density| cards.all_fit(density)) {
            cards.density = density;
        }
        cards
    }

    fn all_fit(&mut self, density: Density) -> bool {
        let count = self.tasks.len();
        // This spares a long column from working out every card.
        if count * (Card::LEAST_ROWS + self.padding) > self.capacity {
            return false;
        }
        let rows: usize = (0..count).map(|row| self.card(row).rows_to_reserve(density)).sum();
        rows + count * self.padding <= self.capacity
    }

    fn card(&mut self, row: usize) -> &Card {
        self.cards.entry(row).or_insert_with(|| Card::new(self.scene, self.tasks[row], self.width))
    }

    fn lines(&mut self, row: usize) -> &Lines {
        if !self.lines.contains_key(&row) {
            let density = self.density;
            let lines = self.card(row).lines(density);
            self.lines.insert(row, lines);
        }
        &self.lines[&row]
    }

    fn height(&mut self, row: usize) -> usize {
        self.lines(row).len() + self.padding
    }

    /// The first card in view when the card in row `last` is the last.
    fn first_in_view_with(&mut self, last: usize) -> usize {
        let mut used = 0;
        let fits = |&row: &usize| {
            used += self.height(row);
            used <= self.capacity
        };
        (0..=last).rev().take_while(fits).last().unwrap_or(last)
    }
}
