//! Something that must be read. It stays until a key is pressed.

use super::dialog;
use crate::ui::canvas::Canvas;
use crate::ui::component::{Context, Overlay, Request, Scene};
use crate::ui::keys::Action;
use crate::ui::widgets;
use crossterm::event::KeyEvent;
use ratatui::layout::Rect;
use ratatui::style::Style;
use ratatui::text::Line;

pub struct Notice {
    text: String,
}

impl Notice {
    pub fn new(text: String) -> Notice {
        Notice { text }
    }
}

impl Overlay for Notice {
    fn key(&mut self, _: KeyEvent, _: Option<Action>, _: &mut Context) -> Vec<Request> {
        vec![Request::CloseOverlay]
    }

    fn draw(&mut self, canvas: &mut Canvas, body: Rect, _footer: Rect, scene: &Scene) {
        let theme = &scene.model.theme;
        let mut lines = widgets::plain_lines(&self.text, Style::new());
        lines.extend([Line::default(), widgets::hints(&[("any key", "go on")], theme)]);
        dialog::draw(canvas.buffer, body, "Notice", theme.warning(), lines);
    }

    fn add_notice(&mut self, notice: &str) -> bool {
        self.text += "\n\n";
        self.text += notice;
        true
    }
}
