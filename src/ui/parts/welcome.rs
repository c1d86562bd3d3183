//! What an empty board shows.

use crate::ui::keys::Action;
use crate::ui::model::Model;
use crate::ui::widgets;
use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use ratatui::style::Style;
use ratatui::text::{Line, Span};

pub fn draw(buffer: &mut Buffer, area: Rect, model: &Model) {
    let way = |how: String, what: &'static str| {
        Line::from(vec![Span::styled(widgets::pad(how, 24), model.theme.accent.bold()), what.into()])
    };
    let lines = vec![
        Line::styled("The board is empty. To begin:", Style::new().bold()),
        Line::default(),
        way(model.keys.label(Action::NewTask), "add a task"),
        way(model.keys.label(Action::NewMission), "give a goal to a coordinator"),
        way("dagboard run plan.yaml".to_owned(), "run a plan"),
        way("dagboard demo".to_owned(), "watch an example"),
    ];
    widgets::placard(buffer, area, lines);
}
