//! The box in which a person asks a change's author about it.

use crate::base::error::Error;
use crate::board::TaskIx;
use crate::engine::command::Inquire;
use crate::engine::command::Inquiry;
use crate::ui::canvas::Canvas;
use crate::ui::component::{Context, Overlay, Request, Scene};
use crate::ui::keys::Action;
use crate::ui::model::Model;
use crate::ui::{textbox, widgets};
use crossterm::event::{KeyCode, KeyEvent};
use ratatui::layout::Rect;
use ratatui::text::Span;
use tui_textarea::TextArea;

pub struct InquiryBox {
    task: TaskIx,
    /// The line that it is about.
    place: Option<String>,
    editor: TextArea<'static>,
}

impl InquiryBox {
    pub fn new(task: TaskIx, place: Option<String>) -> InquiryBox {
        InquiryBox { task, place, editor: textbox::suggesting("Why?") }
    }
}

impl Overlay for InquiryBox {
    fn key(&mut self, key: KeyEvent, _: Option<Action>, context: &mut Context) -> Vec<Request> {
        let words = textbox::text_of(&self.editor);
        match key.code {
            _ if textbox::is_new_line(key) => self.editor.insert_newline(),
            KeyCode::Enter if !words.trim().is_empty() => {
                let question = self.place.as_ref().map_or(words.clone(), |place| format!("{place}: {words}"));
                let task = context.model.board.full_name(self.task);
                return vec![Request::Submit(Inquire { task, of: Inquiry::Author { question } }.into())];
            }
            KeyCode::Enter | KeyCode::Esc => return vec![Request::CloseOverlay],
            _ => textbox::edit_line(&mut self.editor, key),
        }
        Vec::new()
    }

    fn draw(&mut self, canvas: &mut Canvas, body: Rect, footer: Rect, scene: &Scene) {
        let Model { board, theme, .. } = scene.model;
        let about =
            self.place.as_ref().map(|place| format!(" about {}", widgets::fit_name(place, 40))).unwrap_or_default();
        let title = format!("Ask the author of {}{about}", widgets::fit_name(&board.name(self.task), 30));
        let frame =
            widgets::centred(body, body.width.saturating_sub(4).min(96), self.editor.lines().len().clamp(3, 8) + 2);
        let inside = widgets::panel(canvas.buffer, frame, Span::styled(title, theme.accent.bold()), theme.accent);
        textbox::draw(canvas.buffer, inside, &self.editor);
        let hints = [("Enter", "ask; the work stays as it is"), ("Esc", "close")];
        widgets::put(canvas.buffer, footer, 0, widgets::hints(&hints, theme));
    }

    fn text_box(&mut self) -> Option<&mut TextArea<'static>> {
        Some(&mut self.editor)
    }

    fn refused(&mut self, error: Error, _: &Model) -> Vec<Request> {
        vec![Request::Error(error.sentence())]
    }
}
