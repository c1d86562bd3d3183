//! The fields of a form: a box to type in, or a choice to step through.

use crate::ui::theme::Theme;
use crate::ui::{textbox, widgets};
use crossterm::event::{KeyCode, KeyEvent};
use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use ratatui::style::Style;
use ratatui::text::{Line, Span};
use ratatui::widgets::Widget;
use tui_textarea::TextArea;

#[derive(Clone, Copy, PartialEq, strum::Display)]
pub enum Field {
    What,
    #[strum(to_string = "Done by")]
    DoneBy,
    Id,
    After,
    Mission,
    Goal,
    Coordinator,
    Require,
    Rubric,
    Judge,
    Measure,
    Budget,
    #[strum(to_string = "First plan")]
    FirstPlan,
    Name,
    Title,
    Priority,
    Worktree,
    Checks,
    Review,
    Hold,
    Other,
}

#[derive(PartialEq)]
pub enum Choice {
    Agent(String),
    Shell,
    Person,
    NoJudge,
    AskFirst,
    RunAtOnce,
    Yes,
    No,
}

impl Choice {
    fn label(&self) -> &str {
        match self {
            Choice::Agent(name) => name,
            Choice::Shell => "a shell command",
            Choice::Person => "you (a question)",
            Choice::NoJudge => "nobody",
            Choice::AskFirst => "wait for my approval",
            Choice::RunAtOnce => "run at once",
            Choice::Yes => "yes",
            Choice::No => "no",
        }
    }
}

pub enum Entry {
    Text { editor: Box<TextArea<'static>>, rows: u16, example: &'static str },
    Choice { choices: Vec<Choice>, at: usize },
}

impl Entry {
    pub fn text(initial: &str, rows: u16, example: &'static str) -> Entry {
        Entry::Text { editor: Box::new(textbox::new(initial)), rows, example }
    }

    pub fn choice(choices: impl IntoIterator<Item = Choice>) -> Entry {
        Entry::Choice { choices: choices.into_iter().collect(), at: 0 }
    }

    pub fn switch(is_on: bool) -> Entry {
        Entry::Choice { choices: vec![Choice::No, Choice::Yes], at: is_on.into() }
    }

    /// What it shows, to tell whether it has been changed.
    pub fn shown(&self) -> Option<String> {
        self.typed().or(self.chosen().map(|choice| choice.label().to_owned()))
    }

    /// Its text, trimmed, unless that is empty.
    pub fn typed(&self) -> Option<String> {
        let Entry::Text { editor, .. } = self else { return None };
        Some(textbox::text_of(editor).trim().to_owned()).filter(|text| !text.is_empty())
    }

    fn chosen(&self) -> Option<&Choice> {
        let Entry::Choice { choices, at } = self else { return None };
        choices.get(*at)
    }

    pub fn rows(&self) -> u16 {
        if let Entry::Text { rows, .. } = self { *rows } else { 1 }
    }

    pub fn edit(&mut self, key: KeyEvent) {
        match self {
            Entry::Text { editor, .. } => textbox::edit_line(editor, key),
            Entry::Choice { choices, at } => match key.code {
                KeyCode::Right | KeyCode::Char(' ' | 'l') => *at = (*at + 1) % choices.len().max(1),
                KeyCode::Left | KeyCode::Char('h') => {
                    *at = at.checked_sub(1).unwrap_or(choices.len().saturating_sub(1))
                }
                _ => {}
            },
        }
    }

    pub fn paste(&mut self, text: &str) {
        if let Entry::Text { editor, rows, .. } = self {
            editor.insert_str(if *rows > 1 { text.to_owned() } else { text.replace('\n', " ") });
        }
    }

    pub fn clear(&mut self) {
        if let Entry::Text { editor, .. } = self {
            **editor = textbox::new("");
        }
    }

    pub fn draw(&self, buffer: &mut Buffer, area: Rect, has_focus: bool, theme: &Theme) {
        match (self, self.typed()) {
            (Entry::Choice { .. }, _) => {
                let style = label_style(has_focus, theme);
                let choice = Span::raw(widgets::fit(self.chosen().map_or("", Choice::label), 50));
                widgets::put(buffer, area, 0, vec![Span::styled("◂ ", style), choice, Span::styled(" ▸", style)]);
            }
            (Entry::Text { editor, .. }, Some(_)) if has_focus => textbox::draw(buffer, area, editor),
            (Entry::Text { .. }, Some(text)) => {
                widgets::paragraph(widgets::plain_lines(&text, Style::new())).render(area, buffer);
            }
            (Entry::Text { example, .. }, None) => {
                let mut line = Line::default();
                if has_focus {
                    line.push_span(Span::styled(" ", textbox::CARET));
                }
                line.push_span(Span::styled(*example, theme.muted.italic()));
                widgets::put(buffer, area, 0, line);
            }
        }
    }
}

pub fn label_style(has_focus: bool, theme: &Theme) -> Style {
    if has_focus { theme.accent.bold() } else { theme.muted }
}

/// From the top down.
pub struct Fields(pub Vec<(Field, Entry)>);

impl Fields {
    fn entry(&self, field: Field) -> Option<&Entry> {
        self.0.iter().find(|(other, _)| *other == field).map(|(_, entry)| entry)
    }

    pub fn replace(&mut self, field: Field, entry: Entry) {
        if let Some((_, old)) = self.0.iter_mut().find(|(other, _)| *other == field) {
            *old = entry;
        }
    }

    pub fn is_on(&self, field: Field) -> bool {
        self.choice(field) == Some(&Choice::Yes)
    }

    /// For a field that must be filled in.
    pub fn required(&self, field: Field) -> Result<String, String> {
        self.text(field).ok_or_else(|| format!("{field} is empty."))
    }

    pub fn text(&self, field: Field) -> Option<String> {
        self.entry(field)?.typed()
    }

    pub fn list(&self, field: Field, separator: char) -> Vec<String> {
        let items = self.text(field).unwrap_or_default();
        items.split(separator).map(str::trim).filter(|item| !item.is_empty()).map(str::to_owned).collect()
    }

    pub fn choice(&self, field: Field) -> Option<&Choice> {
        self.entry(field)?.chosen()
    }

    /// The agent that is chosen, if the choice is an agent.
    pub fn agent(&self, field: Field) -> Option<String> {
        let Choice::Agent(name) = self.choice(field)? else { return None };
        Some(name.clone())
    }
}
