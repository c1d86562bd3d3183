//! The board: five columns of cards.

mod card;
mod column;

use crate::ui::canvas::{Canvas, Clickable};
use crate::ui::component::{Context, Request, Response, Scene, View, wheel_as_keys};
use crate::ui::keys::{Action, Motion};
use crate::ui::listing::{COLUMNS, column_of, shown_status};
use crate::ui::parts::{feed, preview, welcome};
use crate::ui::{hints, widgets};
use column::Column;
use ratatui::layout::{Constraint, Layout, Rect};
use ratatui::text::Line;

/// From this width the selection's detail stands beside the columns.
const PREVIEW_FROM: u16 = 180;
/// From this width and height of a column, cards have frames.
const FRAMED_FROM: u16 = 22;
const PAGE: usize = 5;

#[derive(Default)]
pub struct BoardView {
    columns: [Column; COLUMNS.len()],
}

impl BoardView {
    fn move_selection(&self, motion: Motion, context: &mut Context) {
        let listing = &context.model.listing;
        let Some(ix) = context.selection.task else { return };
        let Some(mut row) = listing.row(ix) else { return };
        let mut column = column_of(shown_status(&context.model.board[ix]));
        let is_filled = |column: &usize| !listing.columns[*column].is_empty();
        let beside = match motion {
            Motion::Left => (0..column).rev().find(is_filled),
            Motion::Right => (column + 1..COLUMNS.len()).find(is_filled),
            _ => None,
        };
        // Sideways, it keeps its height on the screen.
        if let Some(beside) = beside {
            row = self.columns[beside].top + row.saturating_sub(self.columns[column].top);
            column = beside;
        }
        let tasks = &listing.columns[column];
        context.selection.task = tasks.get(motion.along(row, tasks.len(), PAGE)).copied();
    }
}

impl View for BoardView {
    fn handle(&mut self, action: Action, context: &mut Context) -> Response {
        let Action::Move(motion) = action else { return Response::Ignored };
        self.move_selection(motion, context);
        Response::DONE
    }

    fn draw(&mut self, canvas: &mut Canvas, area: Rect, scene: &Scene) {
        let model = scene.model;
        let area = match scene.selection.task {
            Some(ix) if area.width >= PREVIEW_FROM => {
                let [columns, side] =
                    Layout::horizontal([Constraint::Fill(1), Constraint::Percentage(30)]).spacing(1).areas(area);
                let [upper, lower] = Layout::vertical([Constraint::Fill(2), Constraint::Fill(1)]).areas(side);
                preview::draw_panel(canvas.buffer, upper, model, ix);
                feed::draw(canvas.buffer, lower, scene);
                columns
            }
            _ => preview::draw_strip(canvas.buffer, area, scene),
        };
        let areas: [Rect; COLUMNS.len()] = Layout::horizontal([Constraint::Fill(1); COLUMNS.len()]).areas(area);
        let is_framed = area.width / COLUMNS.len() as u16 >= FRAMED_FROM && area.height >= FRAMED_FROM;
        for (position, area) in areas.into_iter().enumerate() {
            canvas.clickable(area, Clickable::Column(position));
            self.columns[position].draw(canvas, area, scene, position, is_framed);
        }
        if model.is_empty() {
            welcome::draw(canvas.buffer, area, model);
        } else if model.listing.tasks.is_empty() {
            let line = Line::styled("No task matches. Esc clears the filter.", model.theme.muted);
            widgets::placard(canvas.buffer, area, vec![line]);
        }
    }

    fn hint(&self, action: Action, scene: &Scene) -> Option<&'static str> {
        match action {
            Action::Mark if scene.target.task.is_some() => Some("mark"),
            Action::NewTask => Some("new task"),
            _ => hints::in_a_list(action, scene),
        }
    }

    fn can_draw_empty_board(&self) -> bool {
        true
    }

    /// Over the selection's column the wheel moves the selection. Over another it scrolls that one.
    fn wheel(&mut self, motion: Motion, under: &[Clickable], context: &mut Context) -> Vec<Request> {
        let selected = context.selection.task.map(|ix| column_of(shown_status(&context.model.board[ix])));
        for clickable in under {
            if let Clickable::Column(position) = *clickable
                && Some(position) != selected
            {
                let column = &mut self.columns[position];
                column.top = motion.along(column.top, context.model.listing.columns[position].len(), 1);
                return Vec::new();
            }
        }
        wheel_as_keys(motion, 1)
    }
}
