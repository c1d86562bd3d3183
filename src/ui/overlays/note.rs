//! The box in which a note on a change is written. It is kept as it is typed.

use crate::board::{Board, TaskIx};
use crate::ui::canvas::Canvas;
use crate::ui::component::{Context, Draft, Overlay, Request, Scene};
use crate::ui::keys::Action;
use crate::ui::review::{Note, Notes};
use crate::ui::{Effect, textbox, widgets};
use crossterm::event::{KeyCode, KeyEvent};
use ratatui::layout::{Constraint, Layout, Rect};
use ratatui::text::Span;
use tui_textarea::TextArea;

const MOST_CODE_ROWS: usize = 6;

pub struct NoteBox {
    note: Note,
    /// The task's notes but this one.
    others: Notes,
    draft_name: String,
    editor: TextArea<'static>,
}

impl NoteBox {
    pub fn new(board: &Board, task: TaskIx, note: Note, others: Notes) -> NoteBox {
        NoteBox {
            editor: textbox::new(&textbox::pasted(&note.text)),
            draft_name: others.as_draft(board, task).0,
            note,
            others,
        }
    }
}

impl Overlay for NoteBox {
    fn key(&mut self, key: KeyEvent, _: Option<Action>, _: &mut Context) -> Vec<Request> {
        match key.code {
            _ if textbox::is_new_line(key) => self.editor.insert_newline(),
            _ if textbox::is_ctrl(key, 'o') => {
                return vec![Request::Effect(Effect::Edit(textbox::text_of(&self.editor)))];
            }
            KeyCode::Enter | KeyCode::Esc => return vec![Request::CloseOverlay],
            _ => textbox::edit_line(&mut self.editor, key),
        }
        Vec::new()
    }

    fn draw(&mut self, canvas: &mut Canvas, body: Rect, footer: Rect, scene: &Scene) {
        let theme = &scene.model.theme;
        let code: Vec<&str> = self.note.code().lines().take(MOST_CODE_ROWS).collect();
        let frame = widgets::centred(
            body,
            body.width.saturating_sub(4).min(96),
            code.len() + self.editor.lines().len().clamp(3, 8) + 3,
        );
        let title = Span::styled(format!("Note on {}", widgets::fit_name(&self.note.place(), 60)), theme.accent.bold());
        let inside = widgets::panel(canvas.buffer, frame, title, theme.accent);
        let [quoted, words] =
            Layout::vertical([Constraint::Length(code.len() as u16), Constraint::Fill(1)]).spacing(1).areas(inside);
        for (row, line) in code.into_iter().enumerate() {
            widgets::put(canvas.buffer, quoted, row, Span::styled(line, theme.muted));
        }
        textbox::draw(canvas.buffer, words, &self.editor);
        let keep = if self.editor.is_empty() { "no note" } else { "keep" };
        widgets::put(
            canvas.buffer,
            footer,
            0,
            widgets::hints(
                &[("Enter", keep), ("Ctrl-U", "clear"), ("Ctrl-J", "new line"), ("Ctrl-O", "$EDITOR")],
                theme,
            ),
        );
    }

    fn text_box(&mut self) -> Option<&mut TextArea<'static>> {
        Some(&mut self.editor)
    }

    fn draft(&self) -> Option<Draft> {
        let text = textbox::text_of(&self.editor).trim().to_owned();
        let mut notes = self.others.clone();
        notes.all.extend((!text.is_empty()).then(|| Note { text, ..self.note.clone() }));
        Some(Draft { name: self.draft_name.clone(), text: notes.as_text() })
    }
}
