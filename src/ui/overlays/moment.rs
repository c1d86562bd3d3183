//! The box that asks which moment of the past to show.

use crate::ui::canvas::Canvas;
use crate::ui::component::{Context, Overlay, Request, Scene};
use crate::ui::keys::{Action, ViewId};
use crate::ui::{textbox, widgets};
use crossterm::event::{KeyCode, KeyEvent};
use ratatui::layout::{Constraint, Layout, Rect};
use ratatui::text::Span;
use ratatui::widgets::Widget;
use tui_textarea::TextArea;

const GUIDE: &str = "A time such as 02:00, how long ago such as 8h, or an event's number.";

pub struct MomentBox {
    editor: TextArea<'static>,
    /// It was opened on a task of the timeline, whose start it suggests.
    is_from_timeline: bool,
    error: Option<String>,
}

impl MomentBox {
    pub fn new(suggested_event: Option<u64>) -> MomentBox {
        let text = suggested_event.map(|seq| seq.to_string()).unwrap_or_default();
        MomentBox { editor: textbox::suggesting(&text), is_from_timeline: suggested_event.is_some(), error: None }
    }
}

impl Overlay for MomentBox {
    fn key(&mut self, key: KeyEvent, _: Option<Action>, context: &mut Context) -> Vec<Request> {
        self.error = None;
        match key.code {
            KeyCode::Esc => return vec![Request::CloseOverlay],
            KeyCode::Enter => match context.model.present_calendar().read_moment(&textbox::text_of(&self.editor)) {
                Ok(moment) => {
                    let show = self.is_from_timeline.then_some(Request::ShowView(ViewId::BOARD));
                    return [Request::CloseOverlay].into_iter().chain(show).chain([Request::Visit(moment)]).collect();
                }
                Err(fault) => self.error = Some(fault),
            },
            _ => textbox::edit_line(&mut self.editor, key),
        }
        Vec::new()
    }

    fn draw(&mut self, canvas: &mut Canvas, body: Rect, footer: Rect, scene: &Scene) {
        let theme = &scene.model.theme;
        let title = Span::styled("Show the board as it was at", theme.accent.bold());
        let inside = widgets::panel(canvas.buffer, widgets::centred(body, 76, 5), title, theme.accent);
        let [typed, note] = Layout::vertical([Constraint::Length(1), Constraint::Fill(1)]).areas(inside);
        textbox::draw(canvas.buffer, typed, &self.editor);
        let (text, style) = self.error.as_deref().map_or((GUIDE, theme.muted), |error| (error, theme.error()));
        widgets::paragraph(widgets::plain_lines(text, style)).render(note, canvas.buffer);
        widgets::put(canvas.buffer, footer, 0, widgets::hints(&[("Enter", "go"), ("Esc", "close")], theme));
    }

    fn paste(&mut self, text: &str) -> Vec<Request> {
        self.editor.insert_str(text.trim());
        Vec::new()
    }
}
