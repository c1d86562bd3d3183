//! The board: five columns of cards.

mod card;
mod column;
mod stack;
mod widths;

use crate::board::TaskIx;
use crate::ui::canvas::{Canvas, Clickable};
use crate::ui::component::{Context, Request, Response, Scene, View, wheel_as_keys};
use crate::ui::filter::Query;
use crate::ui::keys::{Action, KeyScope, Motion};
use crate::ui::listing::{COLUMNS, Filter, column_of, shown_status};
use crate::ui::model::Model;
use crate::ui::parts::{feed, preview, welcome};
use crate::ui::selection::Selection;
use crate::ui::target::Target;
use crate::ui::{hints, widgets};
use column::Column;
use ratatui::layout::{Constraint, Layout, Rect};
use ratatui::text::Line;
use stack::{Kind, Stack};
use std::collections::BTreeMap;

/// From this width the selection's detail stands beside the columns.
const PREVIEW_FROM: u16 = 180;

/// Below this width there is room for only the selection's column.
const ALL_COLUMNS_FROM: u16 = 56;

const PAGE: usize = 5;

#[derive(Default)]
pub struct BoardView {
    columns: [Column; COLUMNS.len()],
    /// The kinds of card that a person has folded (true) or opened.
    chosen: BTreeMap<Kind, bool>,
    /// The listing's version, and the rows, that the columns were stacked for.
    stacked_for: Option<(u64, usize)>,
    /// They stay while the person works, until the room or the filter changes or the view is entered anew.
    widths: Option<(Rect, Filter, Vec<u16>)>,
}

impl BoardView {
    fn stack_cards(&mut self, model: &Model, rows: usize) {
        if self.stacked_for.replace((model.listing.version, rows)) == Some((model.listing.version, rows)) {
            return;
        }
        for (column, tasks) in self.columns.iter_mut().zip(&model.listing.columns) {
            // A few too many can still be shown, in a second lane.
            let is_crowded = tasks.len() > rows + rows / 2;
            column.stack = Stack::new(&model.board, tasks, is_crowded, &self.chosen);
        }
    }

    fn widths(&mut self, area: Rect, scene: &Scene) -> Vec<u16> {
        let filter = &scene.selection.filter;
        self.widths.take_if(|(room, filtered, _)| *room != area || filtered != filter);
        let rows = usize::from(area.height.saturating_sub(1));
        let contents = self.columns.iter().enumerate().map(|(position, column)| column.contents(scene, position, rows));
        let shared = || (area, filter.clone(), widths::share(area.width, rows, &Vec::from_iter(contents)));
        self.widths.get_or_insert_with(shared).2.clone()
    }

    /// Draws a row of the columns' counts, on which a tap goes to that column. Returns each column's area.
    fn draw_counts(&self, canvas: &mut Canvas, area: Rect, scene: &Scene) -> Vec<Rect> {
        let Model { listing, theme, .. } = scene.model;
        let [top, below] = Layout::vertical([Constraint::Length(1), Constraint::Fill(1)]).areas(area);
        let shown = self.place(scene.selection).map_or(0, |(column, _)| column);
        let button = |(position, tasks): (usize, &Vec<TaskIx>)| {
            let line = Line::from(vec![
                " ".into(),
                widgets::sign(COLUMNS[position].1, theme),
                format!("{} ", tasks.len()).into(),
            ]);
            let line = if position == shown { line.style(theme.selected) } else { line };
            (line, tasks.first().map_or(Clickable::Column(position), |&ix| Clickable::Task(ix)))
        };
        canvas.buttons(top, listing.columns.iter().enumerate().map(button));
        (0..COLUMNS.len()).map(|position| if position == shown { below } else { Rect::ZERO }).collect()
    }

    /// The selection's column and row.
    fn place(&self, selection: &Selection) -> Option<(usize, usize)> {
        self.columns
            .iter()
            .enumerate()
            .find_map(|(position, column)| Some((position, column.stack.row_of(selection.task?)?)))
    }

    fn folded_card(&self, selection: &Selection) -> Option<&[TaskIx]> {
        let (column, row) = self.place(selection)?;
        Some(self.columns[column].stack.card(row)).filter(|tasks| tasks.len() > 1)
    }

    fn can_fold(&self, selection: &Selection) -> bool {
        selection.task.is_some_and(|ix| self.columns.iter().any(|column| column.stack.can_fold(ix)))
    }

    fn toggle_fold(&mut self, context: &Context) -> Response {
        let Some(kind) = context
            .selection
            .task
            .filter(|_| self.can_fold(context.selection))
            .and_then(|ix| Kind::of(&context.model.board[ix]))
        else {
            return Response::Taken(vec![Request::Info("too few cards are like this one".to_owned())]);
        };
        self.chosen.insert(kind.owned(), self.folded_card(context.selection).is_none());
        self.stacked_for = None;
        Response::DONE
    }

    fn move_selection(&self, motion: Motion, selection: &mut Selection) {
        let Some((mut column, mut row)) = self.place(selection) else { return };
        let is_filled = |column: &usize| self.columns[*column].stack.len() > 0;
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
        let stack = &self.columns[column].stack;
        selection.task = Some(stack.card(motion.along(row, stack.len(), PAGE))[0]);
    }
}

impl View for BoardView {
    fn handle(&mut self, action: Action, context: &mut Context) -> Response {
        if let Some((_, rows)) = self.stacked_for {
            self.stack_cards(context.model, rows);
        }
        match action {
            Action::Move(motion) => {
                self.move_selection(motion, context.selection);
                Response::DONE
            }
            Action::Open if self.folded_card(context.selection).is_some() => self.toggle_fold(context),
            Action::FoldCards => self.toggle_fold(context),
            _ => Response::Ignored,
        }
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
        let rows = usize::from(area.height.saturating_sub(1));
        self.stack_cards(model, rows);
        let areas = match area.width < ALL_COLUMNS_FROM {
            true => self.draw_counts(canvas, area, scene),
            false => Layout::horizontal(self.widths(area, scene)).split(area).to_vec(),
        };
        for (position, area) in areas.into_iter().enumerate().filter(|(_, area)| !area.is_empty()) {
            canvas.clickable(area, Clickable::Column(position));
            self.columns[position].draw(canvas, area, scene, position);
        }
        if model.is_empty() {
            welcome::draw(canvas.buffer, area, model);
        } else if model.listing.tasks.is_empty() && model.listing.shelved == 0 {
            let text = if scene.selection.has_something_to_clear() {
                "No task matches. Esc clears the filter."
            } else {
                "All is archived. The filter status:archived shows it."
            };
            let fault = Query::new(&scene.selection.filter.text, &model.board).fault();
            let line = Line::styled(fault.unwrap_or(text.to_owned()), model.theme.muted);
            widgets::placard(canvas.buffer, area, vec![line]);
        }
    }

    fn hint(&self, action: Action, scene: &Scene) -> Option<&'static str> {
        match action {
            Action::Mark if scene.target.task.is_some() => Some("mark"),
            Action::NewTask => Some("new task"),
            Action::Open if self.folded_card(scene.selection).is_some() => None,
            Action::FoldCards if self.folded_card(scene.selection).is_some() => Some("open"),
            Action::FoldCards if self.can_fold(scene.selection) => Some("fold"),
            _ => hints::in_a_list(action, scene),
        }
    }

    fn target(&self, model: &Model, selection: &Selection) -> Target {
        let target = Target::new(&model.board, selection, selection.task).with_marks(selection);
        match self.folded_card(selection) {
            Some(tasks) => Target { group: tasks.to_vec(), ..target },
            None => target,
        }
    }

    fn enter(&mut self, _: &mut Context) {
        self.widths = None;
    }

    fn key_scope(&self) -> KeyScope {
        KeyScope::Board
    }

    fn drop_caches(&mut self) {
        self.stacked_for = None;
    }

    fn forget_board(&mut self) {
        *self = BoardView::default();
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
                column.top = motion.along(column.top, column.stack.len(), 1);
                return Vec::new();
            }
        }
        wheel_as_keys(motion, 1)
    }
}
