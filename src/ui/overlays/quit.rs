//! The question before leaving while work is in flight.

use crate::board::Status;
use crate::ui::canvas::Canvas;
use crate::ui::component::{Context, Overlay, Request, Scene};
use crate::ui::effect::{Effect, QuitChoice};
use crate::ui::keys::Action;
use crate::ui::overlays::dialog;
use crate::ui::widgets;
use crossterm::event::{KeyCode, KeyEvent};
use ratatui::layout::Rect;
use ratatui::text::Line;

pub struct QuitDialog;

impl Overlay for QuitDialog {
    fn key(&mut self, key: KeyEvent, _: Option<Action>, _: &mut Context) -> Vec<Request> {
        let quit = |choice| vec![Request::CloseOverlay, Request::Effect(Effect::Quit(choice))];
        match key.code {
            KeyCode::Char('b') => quit(QuitChoice::Background),
            KeyCode::Char('s') => quit(QuitChoice::StopWork),
            KeyCode::Esc | KeyCode::Char('n') => vec![Request::CloseOverlay],
            _ => Vec::new(),
        }
    }

    fn draw(&mut self, canvas: &mut Canvas, body: Rect, _footer: Rect, scene: &Scene) {
        let theme = &scene.model.theme;
        let running = scene.model.running_count();
        let ready = scene.model.board.with_status(Status::Ready).len();
        let merging = Some(scene.model.board.merge_queue().count())
            .filter(|count| *count > 0)
            .map(|count| format!(", {count} merging"))
            .unwrap_or_default();
        let lines = vec![
            Line::from(format!("Work is in flight: {running} running, {ready} ready{merging}.")),
            Line::default(),
            widgets::hints(&[("b  ", "go on in the background")], theme),
            widgets::hints(&[("s  ", "stop the work; it starts again next time")], theme),
            widgets::hints(&[("Esc", "stay")], theme),
        ];
        dialog::draw(canvas.buffer, body, "Quit", theme.warning(), lines);
    }
}
