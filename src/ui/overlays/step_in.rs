//! The ways to work on a task by hand: in its agent's own interface, a shell or the editor.

use super::dialog;
use crate::board::{Task, TaskIx};
use crate::ui::canvas::Canvas;
use crate::ui::component::{Context, Overlay, Request, Scene};
use crate::ui::effect::{Effect, Place};
use crate::ui::keys::Action;
use crate::ui::widgets;
use crossterm::event::{KeyCode, KeyEvent};
use ratatui::layout::Rect;

pub struct StepInDialog(pub TaskIx);

fn can_be_taken_over(task: &Task) -> bool {
    task.session().is_some() && !task.status().is_finished()
}

impl Overlay for StepInDialog {
    fn key(&mut self, key: KeyEvent, _: Option<Action>, context: &mut Context) -> Vec<Request> {
        let place = match key.code {
            KeyCode::Char('w') | KeyCode::Enter if can_be_taken_over(&context.model.board[self.0]) => {
                Place::Conversation
            }
            KeyCode::Char('s') => Place::Shell,
            KeyCode::Char('e') => Place::Editor,
            KeyCode::Esc | KeyCode::Char('q') => return vec![Request::CloseOverlay],
            _ => return Vec::new(),
        };
        vec![Request::CloseOverlay, Request::Effect(Effect::StepIn(self.0, place))]
    }

    fn draw(&mut self, canvas: &mut Canvas, body: Rect, _footer: Rect, scene: &Scene) {
        let theme = &scene.model.theme;
        let takeover = can_be_taken_over(&scene.model.board[self.0])
            .then_some(("w  ", "stop its agent, and go on in the agent's own interface"));
        let others = [("s  ", "open a shell in its folder"), ("e  ", "open its folder in $EDITOR"), ("Esc", "go back")];
        let mut lines = dialog::task_list(scene.model, "Work on this yourself?".to_owned(), &[self.0]);
        lines.extend(takeover.into_iter().chain(others).map(|way| widgets::hints(&[way], theme)));
        dialog::draw(canvas.buffer, body, "Step in", theme.accent, lines);
    }
}
