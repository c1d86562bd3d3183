//! One column of the board: how roomy its cards are, and which of them are in view.

use super::card::{self, Card, Density, Parting};
use super::stack::Stack;
use super::widths::{self, Contents};
use crate::base::text;
use crate::board::away::NeedKind;
use crate::board::{Status, TaskIx};
use crate::ui::canvas::Canvas;
use crate::ui::component::Scene;
use crate::ui::keys::Action;
use crate::ui::listing::COLUMNS;
use crate::ui::theme::need_glyph;
use crate::ui::widgets;
use ratatui::layout::{Constraint, Layout, Rect};
use ratatui::text::Span;
use std::collections::BTreeMap;
use unicode_width::UnicodeWidthStr;

#[derive(Default)]
pub struct Column {
    pub stack: Stack,
    /// The first card in view.
    pub top: usize,
    /// The selection in the last frame, if it was in this column, and the room that the column had.
    last_selected: Option<(TaskIx, Rect)>,
}

fn heading(scene: &Scene, position: usize) -> String {
    format!(" {} {}", COLUMNS[position].0, scene.model.listing.columns[position].len() + shelved(scene, position))
}

fn shelved(scene: &Scene, position: usize) -> usize {
    if COLUMNS[position].1 == Status::Done { scene.model.listing.shelved } else { 0 }
}

impl Column {
    pub fn contents(&self, scene: &Scene, position: usize, rows: usize) -> Contents {
        // A frame, a sign and a clock.
        const BESIDE_TITLE: usize = 12;
        let titles = (0..self.stack.len().min(rows))
            .map(|row| text::head(scene.model.board[self.stack.card(row)[0]].title(), 200).width());
        Contents {
            heading_width: heading(scene, position).len() as u16,
            cards: self.stack.len(),
            wanted: (titles.max().unwrap_or(0) + BESIDE_TITLE) as u16,
            is_live: matches!(COLUMNS[position].1, Status::Running | Status::Blocked),
            is_passing: COLUMNS[position].1 == Status::Ready,
        }
    }

    /// For each card that is the first of its kind of need, that kind and how many cards it has.
    fn groups(&self, scene: &Scene) -> BTreeMap<usize, (NeedKind, usize)> {
        let kinds =
            Vec::from_iter((0..self.stack.len()).map(|row| scene.model.board[self.stack.card(row)[0]].need_kind()));
        let starts = (0..kinds.len()).filter(|&row| row == 0 || kinds[row] != kinds[row - 1]);
        let size = |row: usize| kinds[row..].iter().take_while(|kind| **kind == kinds[row]).count();
        starts.filter_map(|row| Some((row, (kinds[row]?, size(row))))).collect()
    }

    pub fn draw(&mut self, canvas: &mut Canvas, area: Rect, scene: &Scene, position: usize) {
        let theme = &scene.model.theme;
        let status = COLUMNS[position].1;
        let count = self.stack.len();
        let (name_style, rule_style) =
            if count == 0 { (theme.muted, theme.border) } else { (theme.status(status).bold(), theme.status(status)) };
        let heading = heading(scene, position);
        let rule = "─".repeat(usize::from(area.width).saturating_sub(heading.len() + 1));
        widgets::put(
            canvas.buffer,
            area,
            0,
            vec![Span::styled(heading, name_style), Span::styled(format!(" {rule}"), rule_style)],
        );

        let shelved = shelved(scene, position);
        let [_, room, foot] =
            Layout::vertical([Constraint::Length(1), Constraint::Fill(1), Constraint::Length((shelved > 0).into())])
                .areas(area);
        let older = format!("+{shelved} older: {} finds them", scene.model.keys.label(Action::Filter));
        widgets::put(
            canvas.buffer,
            foot,
            0,
            Span::styled(format!(" {}", widgets::fit(&older, area.width.saturating_sub(1).into())), theme.muted),
        );
        let rows = usize::from(room.height);
        let Some(lanes) = widths::lanes(room.width, rows, count) else {
            return self.draw_scrolling(canvas, room, scene, status);
        };
        let mut groups = self.groups(scene);
        if count + groups.len() > rows {
            groups.clear();
        }
        self.top = 0;
        let cards: Vec<Card> = (0..count).map(|row| self.card(scene, row, 0)).collect();
        let all_fit = |density: &Density| {
            let taken: usize =
                cards.iter().map(|card| card.rows_to_reserve(*density, room.width, theme) + density.padding()).sum();
            lanes == 1 && taken + groups.len() <= rows
        };
        let density = Density::choices(room).find(all_fit).unwrap_or(Density::LINE);
        let mut cards = cards.iter().enumerate();
        for lane in Layout::horizontal(vec![Constraint::Fill(1); lanes]).split(room).iter() {
            let mut y = lane.y;
            for (row, card) in cards.by_ref().take(rows) {
                if let Some(&(kind, size)) = groups.get(&row) {
                    let size = if size > 1 { format!(" ×{size}") } else { String::new() };
                    let heading = Span::styled(format!(" {}{size}", need_glyph(kind).1), theme.need(kind).italic());
                    widgets::put(canvas.buffer, *lane, (y - lane.y).into(), heading);
                    y += 1;
                }
                y += self.draw_card(canvas, Rect { y, ..*lane }.intersection(*lane), scene, row, card, density);
            }
        }
    }

    fn card(&self, scene: &Scene, row: usize, first_in_view: usize) -> Card {
        Card::new(scene, self.stack.card(row), (row > first_in_view).then(|| self.stack.card(row - 1)[0]))
    }

    /// Draws at the top of `room`, and returns the rows that it took.
    fn draw_card(
        &self,
        canvas: &mut Canvas,
        room: Rect,
        scene: &Scene,
        row: usize,
        card: &Card,
        density: Density,
    ) -> u16 {
        let lines = card.lines(density, room.width, &scene.model.theme);
        let is_framed = density.parting == Parting::Frame;
        let height = lines.len() as u16 + if is_framed { 2 } else { 0 };
        card::draw(canvas, Rect { height, ..room }.intersection(room), scene, self.stack.card(row), &lines, is_framed);
        (lines.len() + density.padding()) as u16
    }

    /// One row a card, and the last row for how many tasks are out of view.
    fn draw_scrolling(&mut self, canvas: &mut Canvas, room: Rect, scene: &Scene, status: Status) {
        let rows = usize::from(room.height.saturating_sub(1));
        let selected = scene.selection.task.and_then(|ix| Some((ix, self.stack.row_of(ix)?)));
        let selected_in_room = selected.map(|(ix, _)| (ix, room));
        // DONE scrolls to the selection when that moves, not when newer cards push it down.
        let follows = status != Status::Done || self.last_selected != selected_in_room;
        self.last_selected = selected_in_room;
        let top = widgets::keep_in_view(
            &mut self.top,
            selected.filter(|_| follows).map(|(_, row)| row),
            self.stack.len(),
            rows,
        );
        let end = (top + rows).min(self.stack.len());
        for row in top..end {
            self.draw_card(
                canvas,
                widgets::row_of(room, row - top),
                scene,
                row,
                &self.card(scene, row, top),
                Density::LINE,
            );
        }
        let below = self.stack.tasks_before(self.stack.len()) - self.stack.tasks_before(end);
        let hidden = [(self.stack.tasks_before(top), "↑"), (below, "↓")]
            .into_iter()
            .filter(|(count, _)| *count > 0)
            .map(|(count, arrow)| format!(" {arrow}{count}"));
        widgets::put(canvas.buffer, room, rows, Span::styled(hidden.collect::<String>(), scene.model.theme.accent));
    }
}
