//! The line in the footer where a filter or a search is typed.

use crate::ui::canvas::Canvas;
use crate::ui::component::{Context, Overlay, Request, Scene};
use crate::ui::keys::Action;
use crate::ui::{textbox, widgets};
use crossterm::event::{KeyCode, KeyEvent};
use ratatui::layout::{Constraint, Layout, Margin, Rect};
use ratatui::text::Span;
use tui_textarea::TextArea;

#[derive(Clone, Copy)]
enum QueryKind {
    /// Applies as it is typed.
    Filter,
    /// Goes to the view on Enter.
    Search,
}

pub struct QueryBox {
    kind: QueryKind,
    editor: TextArea<'static>,
}

impl QueryBox {
    pub fn filter(current: &str) -> QueryBox {
        QueryBox { kind: QueryKind::Filter, editor: textbox::suggesting(current) }
    }

    pub fn search() -> QueryBox {
        QueryBox { kind: QueryKind::Search, editor: textbox::new("") }
    }

    fn edited(&self) -> Vec<Request> {
        match self.kind {
            QueryKind::Filter => vec![Request::Filter(textbox::text_of(&self.editor).trim().to_owned())],
            QueryKind::Search => Vec::new(),
        }
    }
}

impl Overlay for QueryBox {
    fn key(&mut self, key: KeyEvent, _: Option<Action>, context: &mut Context) -> Vec<Request> {
        match (key.code, self.kind) {
            (KeyCode::Enter, QueryKind::Search) => {
                vec![Request::CloseOverlay, Request::Search(textbox::text_of(&self.editor))]
            }
            (KeyCode::Esc, QueryKind::Filter) => {
                context.selection.filter.text.clear();
                vec![Request::CloseOverlay]
            }
            (KeyCode::Enter | KeyCode::Esc | KeyCode::Down | KeyCode::Up, _) => vec![Request::CloseOverlay],
            _ => {
                textbox::edit_line(&mut self.editor, key);
                self.edited()
            }
        }
    }

    fn paste(&mut self, text: &str) -> Vec<Request> {
        self.editor.insert_str(text.replace('\n', " "));
        self.edited()
    }

    fn dims_view(&self, _: &Scene) -> bool {
        false
    }

    fn draw(&mut self, canvas: &mut Canvas, _body: Rect, footer: Rect, scene: &Scene) {
        let label = match self.kind {
            QueryKind::Filter => "filter:",
            QueryKind::Search => "search:",
        };
        let [left, right] = Layout::horizontal([Constraint::Length(8), Constraint::Fill(1)]).areas(footer);
        widgets::put(canvas.buffer, left, 0, Span::styled(label, scene.model.theme.accent.bold()));
        textbox::draw(canvas.buffer, right, &self.editor);
        if matches!(self.kind, QueryKind::Filter) && self.editor.is_empty() {
            widgets::put(
                canvas.buffer,
                right.inner(Margin::new(2, 0)),
                0,
                Span::styled("words, status:held, agent:NAME, mission:NAME", scene.model.theme.muted),
            );
        }
    }
}
