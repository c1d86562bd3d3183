//! A form of labelled fields. `task` and `mission` each say what theirs holds, and what it sends.

mod field;
mod mission;
mod task;

use crate::base::error::Error;
use crate::board::setup::Rules;
use crate::engine::command::Command;
use crate::ui::canvas::Canvas;
use crate::ui::component::Draft;
use crate::ui::component::{Context, Overlay, Request, Scene};
use crate::ui::effect::Effect;
use crate::ui::keys::Action;
use crate::ui::model::Model;
use crate::ui::theme::Theme;
use crate::ui::{textbox, widgets};
use crossterm::event::{KeyCode, KeyEvent};
use field::{Entry, Fields};
use ratatui::layout::Rect;
use ratatui::layout::{Constraint, Layout};
use ratatui::text::{Line, Span};
use ratatui::widgets::Widget;

const LABEL_WIDTH: u16 = 15;

/// What sets one form apart from another.
struct FormKind {
    title: &'static str,
    /// The name that its first field is kept under until the form is sent.
    draft_name: &'static str,
    /// Takes the text of the first field, which is never empty, and all the fields.
    command: fn(String, &Fields, &Rules) -> Result<Command, String>,
}

pub struct Form {
    kind: FormKind,
    fields: Fields,
    focus: usize,
    error: Option<String>,
}

impl Form {
    pub fn for_task(context: &Context) -> Form {
        Form::new(task::KIND, task::fields(context), context.model)
    }

    pub fn for_mission(model: &Model) -> Form {
        Form::new(mission::KIND, mission::fields(&model.board.setup.rules), model)
    }

    fn new(kind: FormKind, fields: Fields, model: &Model) -> Form {
        let draft = model.files.draft(kind.draft_name).unwrap_or_default();
        let mut form = Form { kind, fields, focus: 0, error: None };
        form.focused().paste(&textbox::pasted(&draft));
        form
    }

    fn focused(&mut self) -> &mut Entry {
        &mut self.fields.0[self.focus].1
    }

    fn command(&self, rules: &Rules) -> Result<Command, String> {
        let (label, first) = &self.fields.0[0];
        let text = first.typed().ok_or_else(|| format!("{label} is empty."))?;
        (self.kind.command)(text, &self.fields, rules)
    }

    fn hints(&self, theme: &Theme) -> Line<'static> {
        let own: &[_] = match self.fields.0[self.focus].1 {
            Entry::Choice { .. } => &[("←→", "choose")],
            Entry::Text { rows: 1, .. } => &[],
            Entry::Text { .. } => &[("Ctrl-J", "new line"), ("Ctrl-O", "$EDITOR")],
        };
        widgets::hints(&[&[("Enter", "add"), ("Tab", "next field")], own, &[("Esc", "close")]].concat(), theme)
    }
}

impl Overlay for Form {
    fn key(&mut self, key: KeyEvent, _: Option<Action>, context: &mut Context) -> Vec<Request> {
        let count = self.fields.0.len();
        let entry = self.focused();
        let is_one_line = !matches!(entry, Entry::Text { editor, .. } if editor.lines().len() > 1);
        match (key.code, entry) {
            (_, Entry::Text { editor, rows: 2.., .. }) if textbox::is_new_line(key) => editor.insert_newline(),
            (_, Entry::Text { editor, .. }) if textbox::is_ctrl(key, 'o') => {
                return vec![Request::Effect(Effect::Edit(textbox::text_of(editor)))];
            }
            (KeyCode::Esc, _) => return vec![Request::ShelveOverlay],
            (KeyCode::Tab, _) => self.focus = (self.focus + 1) % count,
            (KeyCode::BackTab, _) => self.focus = (self.focus + count - 1) % count,
            (KeyCode::Down, _) if is_one_line => self.focus = (self.focus + 1).min(count - 1),
            (KeyCode::Up, _) if is_one_line => self.focus = self.focus.saturating_sub(1),
            (KeyCode::Enter, _) => match self.command(&context.model.board.setup.rules) {
                Ok(command) => {
                    context.selection.marked.clear();
                    return vec![Request::DiscardDraft(self.kind.draft_name.to_owned()), Request::Submit(command)];
                }
                Err(fault) => self.error = Some(fault),
            },
            (_, entry) => entry.edit(key),
        }
        Vec::new()
    }

    fn draw(&mut self, canvas: &mut Canvas, body: Rect, footer: Rect, scene: &Scene) {
        let theme = &scene.model.theme;
        let width = body.width.saturating_sub(4).min(84);
        let error = widgets::paragraph(widgets::plain_lines(self.error.as_deref().unwrap_or(""), theme.error()));
        let error_rows = error.line_count(width.saturating_sub(4)).min(4) as u16;
        let heights: Vec<u16> = self.fields.0.iter().map(|(_, entry)| entry.rows()).chain([error_rows]).collect();
        let gap = u16::from(body.height >= heights.iter().sum::<u16>() + heights.len() as u16 + 2);
        let height = heights.iter().map(|rows| usize::from(rows + gap)).sum::<usize>() + 1;
        let frame = widgets::centred(body, width, height + usize::from(1 - gap));
        let title = Span::styled(self.kind.title, theme.accent.bold());
        let inside = widgets::panel(canvas.buffer, frame, title, theme.accent);
        let rows = Layout::vertical(heights).spacing(gap).split(inside);
        for (position, (label, entry)) in self.fields.0.iter().enumerate() {
            let has_focus = position == self.focus;
            let [left, right] =
                Layout::horizontal([Constraint::Length(LABEL_WIDTH), Constraint::Fill(1)]).areas(rows[position]);
            let pointer = if has_focus { "›" } else { " " };
            let label = Span::styled(format!("{pointer} {label}"), field::label_style(has_focus, theme));
            widgets::put(canvas.buffer, left, 0, label);
            entry.draw(canvas.buffer, right, has_focus, theme);
        }
        error.render(rows[self.fields.0.len()], canvas.buffer);
        widgets::put(canvas.buffer, footer, 0, self.hints(theme));
    }

    fn paste(&mut self, text: &str) -> Vec<Request> {
        self.focused().paste(text);
        Vec::new()
    }

    fn replace_text(&mut self, text: &str) {
        self.focused().clear();
        self.focused().paste(text);
    }

    fn draft(&self) -> Option<Draft> {
        Some(Draft { name: self.kind.draft_name.to_owned(), text: self.fields.0[0].1.typed().unwrap_or_default() })
    }

    fn refused(&mut self, error: Error, _: &Model) -> Vec<Request> {
        self.error = Some(error.sentence());
        Vec::from_iter(self.draft().map(Request::SaveDraft))
    }

    fn can_be_shelved(&self) -> bool {
        true
    }
}
