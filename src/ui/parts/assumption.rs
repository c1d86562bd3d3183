//! An assumption, with all that hangs on it.

use crate::board::away::AssumptionId;
use crate::present::assumption::stakes;
use crate::ui::model::Model;
use crate::ui::widgets::{self, Lines};
use ratatui::style::Style;
use ratatui::text::Line;

pub fn in_full(model: &Model, id: AssumptionId) -> Lines {
    let Model { board, theme, now, .. } = model;
    let Some(assumption) = board.assumption(id) else { return Lines::new() };
    let mut lines = widgets::markdown(&assumption.guess.question, theme);
    lines.extend(widgets::plain_lines(&format!("Assumed: {}", assumption.guess.answer), theme.accent.bold()));
    lines.push(Line::default());
    lines.extend(stakes(board, id, *now).iter().flat_map(|text| widgets::plain_lines(text, Style::new())));
    lines
}
