//! A form of labelled fields. `task`, `edit` and `mission` each say what theirs holds, and what it sends.

mod edit;
mod field;
mod mission;
mod task;

use crate::base::error::Error;
use crate::board::{Board, TaskIx};
use crate::engine::command::Command;
use crate::ui::canvas::Canvas;
use crate::ui::component::{Context, Draft, Overlay, Request, Scene};
use crate::ui::effect::Effect;
use crate::ui::keys::Action;
use crate::ui::model::Model;
use crate::ui::theme::Theme;
use crate::ui::{textbox, widgets};
use crossterm::event::{KeyCode, KeyEvent};
use field::{Entry, Fields};
use ratatui::layout::{Constraint, Layout, Rect};
use ratatui::text::{Line, Span};
use ratatui::widgets::Widget;

const LABEL_WIDTH: u16 = 15;

/// What sets one form apart from another.
trait Purpose {
    fn title(&self) -> String;
    /// The name that its first field is kept under until the form is sent. A form that starts out filled in has none.
    fn draft_name(&self) -> Option<&'static str>;
    fn command(&self, fields: &Fields, board: &Board) -> Result<Command, String>;
    /// Whether closing the form would lose something.
    fn has_changes(&self, _fields: &Fields) -> bool {
        false
    }
    /// A field may have changed that others depend on.
    fn follow(&mut self, _fields: &mut Fields, _board: &Board) {}
}

pub struct Form {
    purpose: Box<dyn Purpose>,
    fields: Fields,
    focus: usize,
    error: Option<String>,
    /// The last key was an Esc that would have lost changes.
    is_warned: bool,
}

impl Form {
    pub fn for_task(context: &Context) -> Form {
        let fields = task::fields(context);
        Form::new(task::NewTaskForm::new(&fields, &context.model.board), fields, context.model)
    }

    pub fn for_edit(model: &Model, ix: TaskIx) -> Form {
        let fields = edit::fields(&model.board, ix);
        Form::new(edit::EditForm::new(&model.board, ix, &fields), fields, model)
    }

    pub fn for_mission(model: &Model) -> Form {
        Form::new(mission::MissionForm, mission::fields(&model.board.setup.rules), model)
    }

    fn new(purpose: impl Purpose + 'static, fields: Fields, model: &Model) -> Form {
        let draft = purpose.draft_name().and_then(|name| model.files.draft(name)).unwrap_or_default();
        let mut form = Form { purpose: Box::new(purpose), fields, focus: 0, error: None, is_warned: false };
        form.focused().paste(&textbox::pasted(&draft));
        form
    }

    fn focused(&mut self) -> &mut Entry {
        &mut self.fields.0[self.focus].1
    }

    fn hints(&self, theme: &Theme) -> Line<'static> {
        let own: &[_] = match self.fields.0[self.focus].1 {
            Entry::Choice { .. } => &[("←→", "choose")],
            Entry::Text { rows: 1, .. } => &[],
            Entry::Text { .. } => &[("Ctrl-J", "new line"), ("Ctrl-O", "$EDITOR")],
        };
        widgets::hints(
            &[
                &[("Enter", if self.purpose.draft_name().is_some() { "add" } else { "save" }), ("Tab", "next field")],
                own,
                &[("Esc", "close")],
            ]
            .concat(),
            theme,
        )
    }
}

impl Overlay for Form {
    fn key(&mut self, key: KeyEvent, _: Option<Action>, context: &mut Context) -> Vec<Request> {
        let count = self.fields.0.len();
        let is_kept = self.can_be_shelved();
        let would_lose = !std::mem::take(&mut self.is_warned) && self.purpose.has_changes(&self.fields);
        let entry = self.focused();
        let is_one_line = !matches!(entry, Entry::Text { editor, .. } if editor.lines().len() > 1);
        match (key.code, entry) {
            (_, Entry::Text { editor, rows: 2.., .. }) if textbox::is_new_line(key) => editor.insert_newline(),
            (_, Entry::Text { editor, .. }) if textbox::is_ctrl(key, 'o') => {
                return vec![Request::Effect(Effect::Edit(textbox::text_of(editor)))];
            }
            (KeyCode::Esc, _) if would_lose => {
                self.is_warned = true;
                self.error = Some("Enter saves your changes. Esc again drops them.".to_owned());
            }
            (KeyCode::Esc, _) => return vec![if is_kept { Request::ShelveOverlay } else { Request::CloseOverlay }],
            (KeyCode::Tab, _) => self.focus = (self.focus + 1) % count,
            (KeyCode::BackTab, _) => self.focus = (self.focus + count - 1) % count,
            (KeyCode::Down, _) if is_one_line => self.focus = (self.focus + 1).min(count - 1),
            (KeyCode::Up, _) if is_one_line => self.focus = self.focus.saturating_sub(1),
            (KeyCode::Enter, _) => match self.purpose.command(&self.fields, &context.model.board) {
                Ok(command) => {
                    context.selection.marked.clear();
                    let discard = self.purpose.draft_name().map(|name| Request::DiscardDraft(name.to_owned()));
                    return discard.into_iter().chain([Request::Submit(command)]).collect();
                }
                Err(fault) => self.error = Some(fault),
            },
            (_, entry) => entry.edit(key),
        }
        self.purpose.follow(&mut self.fields, &context.model.board);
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
        let title = Span::styled(self.purpose.title(), theme.accent.bold());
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
        Some(Draft {
            name: self.purpose.draft_name()?.to_owned(),
            text: self.fields.0[0].1.typed().unwrap_or_default(),
        })
    }

    fn refused(&mut self, error: Error, _: &Model) -> Vec<Request> {
        self.error = Some(error.sentence());
        Vec::from_iter(self.draft().map(Request::SaveDraft))
    }

    fn can_be_shelved(&self) -> bool {
        self.purpose.draft_name().is_some()
    }
}
