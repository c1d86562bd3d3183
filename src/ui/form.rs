//! The forms for a new task and a new mission.

use super::app::{Effect, Overlay};
use super::{App, Files, textbox, widgets};
use crate::board::MissionIx;
use crate::board::mission::MAIN;
use crate::board::setup::Rules;
use crate::board::spec::{TaskSpec, Work};
use crate::engine::command::{Command, NewTask};
use crate::plan::MissionDraft;
use crossterm::event::{KeyCode, KeyEvent};
use ratatui::buffer::Buffer;
use ratatui::layout::{Constraint, Layout, Rect};
use ratatui::style::Style;
use ratatui::text::{Line, Span};
use ratatui::widgets::Widget;
use tui_textarea::TextArea;

const LABEL_WIDTH: u16 = 13;
const SHELL: &str = "a shell command";
const PERSON: &str = "you (a question)";
const NO_JUDGE: &str = "nobody";
const ASK_FIRST: &str = "wait for my approval";

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Task,
    Mission,
}

#[derive(Clone, Copy, PartialEq, strum::Display)]
enum Field {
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
    #[strum(to_string = "First plan")]
    FirstPlan,
    Name,
}

enum Entry {
    Text { editor: Box<TextArea<'static>>, rows: u16, example: &'static str },
    Choice { choices: Vec<String>, at: usize },
}

pub struct Form {
    kind: Kind,
    fields: Vec<(Field, Entry)>,
    focus: usize,
    pub error: Option<String>,
}

fn text(initial: &str, rows: u16, example: &'static str) -> Entry {
    Entry::Text { editor: Box::new(textbox::new(initial)), rows, example }
}

fn choice<'a>(choices: impl IntoIterator<Item = &'a str>) -> Entry {
    Entry::Choice { choices: choices.into_iter().map(str::to_owned).collect(), at: 0 }
}

impl Entry {
    fn value(&self) -> Option<String> {
        match self {
            Entry::Text { editor, .. } => {
                Some(textbox::text_of(editor).trim().to_owned()).filter(|text| !text.is_empty())
            }
            Entry::Choice { choices, at } => choices.get(*at).cloned(),
        }
    }

    fn rows(&self) -> u16 {
        if let Entry::Text { rows, .. } = self { *rows } else { 1 }
    }
}

impl Form {
    /// The marked tasks are proposed as its parents.
    pub fn for_task(app: &App) -> Form {
        let board = &app.board;
        let parents: Vec<&str> = app.marked.iter().map(|&ix| board[ix].id.as_str()).collect();
        let takes_work = |ix: &MissionIx| {
            board[*ix].end.is_none() && board[*ix].pause.is_none() && board[*ix].spec.coordination.is_none()
        };
        let chosen = app.marked.first().map(|&ix| board[ix].mission).or(app.narrowed);
        let mission = chosen.or(app.target_mission().filter(takes_work)).map_or(MAIN, |ix| &board[ix].name);
        let fields = vec![
            (Field::What, text("", 4, "the command, the question, or the agent's goal")),
            (
                Field::DoneBy,
                choice([SHELL, PERSON].into_iter().chain(board.setup.rules.agents.keys().map(String::as_str))),
            ),
            (Field::Id, text("", 1, "optional")),
            (Field::After, text(&parents.join(", "), 1, "parents' ids, with commas")),
            (Field::Mission, text(mission, 1, MAIN)),
        ];
        Form { kind: Kind::Task, fields, focus: 0, error: None }
    }

    pub fn for_mission(app: &App) -> Form {
        let roster = &app.board.setup.rules.agents;
        let mut planners: Vec<&str> = roster.keys().map(String::as_str).collect();
        planners.sort_by_key(|name| !roster[*name].can_spawn);
        let fields = vec![
            (Field::Goal, text("", 3, "what the mission is for")),
            (Field::Coordinator, choice(planners)),
            (Field::Require, text("", 1, "optional: accuracy >= 0.85; failures == 0")),
            (Field::Rubric, text("", 2, "optional: a standard for the judge")),
            (Field::Judge, choice([NO_JUDGE].into_iter().chain(roster.keys().map(String::as_str)))),
            (Field::FirstPlan, choice([ASK_FIRST, "run at once"])),
            (Field::Name, text("", 1, "optional")),
        ];
        Form { kind: Kind::Mission, fields, focus: 0, error: None }
    }

    fn value(&self, field: Field) -> Option<String> {
        self.fields.iter().find(|(other, _)| *other == field)?.1.value()
    }

    fn list(&self, field: Field, separator: char) -> Vec<String> {
        let items = self.value(field).unwrap_or_default();
        items.split(separator).map(str::trim).filter(|item| !item.is_empty()).map(str::to_owned).collect()
    }

    fn command(&self, rules: &Rules) -> Result<Command, String> {
        let what = self.fields[0].1.value().ok_or_else(|| format!("{} is empty.", self.fields[0].0))?;
        if self.kind == Kind::Mission {
            let draft = MissionDraft {
                goal: what,
                coordinator: self.value(Field::Coordinator).unwrap_or_default(),
                name: self.value(Field::Name),
                require: self.list(Field::Require, ';').iter().map(|rule| rule.parse()).collect::<Result<_, _>>()?,
                rubric: self.value(Field::Rubric),
                judge: self.value(Field::Judge).filter(|judge| judge != NO_JUDGE),
                max_iterations: None,
                fresh: true,
                auto_approve: self.value(Field::FirstPlan).is_some_and(|choice| choice != ASK_FIRST),
            };
            return draft.into_command(rules).map_err(|error| error.sentence());
        }
        let title = Some(crate::base::text::gist(&what, 80));
        let spec = match self.value(Field::DoneBy).unwrap_or_default().as_str() {
            SHELL => TaskSpec { title, ..TaskSpec::new(Work::Shell(what)) },
            PERSON => TaskSpec { title, ..TaskSpec::new(Work::Ask(what)) },
            agent => TaskSpec { goal: Some(what), ..TaskSpec::new(Work::Agent(agent.to_owned())) },
        };
        let task = NewTask {
            id: self.value(Field::Id),
            mission: self.value(Field::Mission),
            parents: self.list(Field::After, ','),
            spec,
            delegated: false,
        };
        Ok(Command::Add(Box::new(task)))
    }

    /// The name that its first field is kept under until the form is sent.
    fn draft_name(&self) -> &'static str {
        match self.kind {
            Kind::Task => "new-task",
            Kind::Mission => "new-mission",
        }
    }

    pub fn keep_draft(&self, files: &mut dyn Files) {
        files.keep_draft(self.draft_name(), &self.fields[0].1.value().unwrap_or_default());
    }

    pub fn paste(&mut self, text: &str) {
        if let Entry::Text { editor, rows, .. } = &mut self.fields[self.focus].1 {
            editor.insert_str(if *rows > 1 { text.to_owned() } else { text.replace('\n', " ") });
        }
    }

    pub fn clear_field(&mut self) {
        if let Entry::Text { editor, .. } = &mut self.fields[self.focus].1 {
            **editor = textbox::new("");
        }
    }
}

impl App {
    /// A form of the same kind that was left with words in it comes back instead.
    pub(super) fn open_form(&mut self, mut fresh: Form) {
        fresh.paste(&textbox::pasted(&self.files.draft(fresh.draft_name()).unwrap_or_default()));
        let shelved = self.shelved_form.take_if(|form| form.kind == fresh.kind && form.fields[0].1.value().is_some());
        self.overlay = Some(Overlay::Form(shelved.unwrap_or(Box::new(fresh))));
    }

    pub(super) fn form_key(&mut self, mut form: Box<Form>, key: KeyEvent) {
        let count = form.fields.len();
        let entry = &mut form.fields[form.focus].1;
        let is_one_line = !matches!(entry, Entry::Text { editor, .. } if editor.lines().len() > 1);
        match (key.code, entry) {
            (_, Entry::Text { editor, rows: 2.., .. }) if textbox::is_new_line(key) => editor.insert_newline(),
            (_, Entry::Text { editor, .. }) if textbox::is_ctrl(key, 'o') => {
                self.effects.push(Effect::Edit(textbox::text_of(editor)))
            }
            (KeyCode::Esc, _) => return self.shelved_form = Some(form),
            (KeyCode::Tab, _) => form.focus = (form.focus + 1) % count,
            (KeyCode::BackTab, _) => form.focus = (form.focus + count - 1) % count,
            (KeyCode::Down, _) if is_one_line => form.focus = (form.focus + 1).min(count - 1),
            (KeyCode::Up, _) if is_one_line => form.focus = form.focus.saturating_sub(1),
            (KeyCode::Enter, _) => match form.command(&self.board.setup.rules) {
                Ok(command) => {
                    self.marked.clear();
                    self.files.keep_draft(form.draft_name(), "");
                    return self.send(command, Some(Overlay::Form(form)));
                }
                Err(fault) => form.error = Some(fault),
            },
            (KeyCode::Right | KeyCode::Char(' ' | 'l'), Entry::Choice { choices, at }) => {
                *at = (*at + 1) % choices.len().max(1)
            }
            (KeyCode::Left | KeyCode::Char('h'), Entry::Choice { choices, at }) => {
                *at = at.checked_sub(1).unwrap_or(choices.len().saturating_sub(1))
            }
            (_, Entry::Text { editor, .. }) => textbox::edit_line(editor, key),
            (_, Entry::Choice { .. }) => {}
        }
        form.keep_draft(&mut *self.files);
        self.overlay = Some(Overlay::Form(form));
    }

    pub(super) fn form_hints(&self, form: &Form) -> Line<'static> {
        let own: &[_] = match form.fields[form.focus].1 {
            Entry::Choice { .. } => &[("←→", "choose")],
            Entry::Text { rows: 1, .. } => &[],
            Entry::Text { .. } => &[("Ctrl-J", "new line"), ("Ctrl-O", "$EDITOR")],
        };
        widgets::hints(&[&[("Enter", "add"), ("Tab", "next field")], own, &[("Esc", "close")]].concat(), &self.theme)
    }

    pub(super) fn draw_form(&self, buffer: &mut Buffer, area: Rect, form: &Form) {
        let theme = &self.theme;
        let width = area.width.saturating_sub(4).min(84);
        let error = widgets::paragraph(
            form.error.iter().flat_map(|error| widgets::plain_lines(error, theme.error())).collect(),
        );
        let error_rows = error.line_count(width.saturating_sub(4)).min(4) as u16;
        let heights: Vec<u16> = form.fields.iter().map(|(_, entry)| entry.rows()).chain([error_rows]).collect();
        let gap = u16::from(area.height >= heights.iter().sum::<u16>() + heights.len() as u16 + 2);
        let height = heights.iter().map(|rows| usize::from(rows + gap)).sum::<usize>() + 1;
        let title = Span::styled(if form.kind == Kind::Task { "New task" } else { "New mission" }, theme.accent.bold());
        let inside =
            widgets::panel(buffer, widgets::centred(area, width, height + usize::from(1 - gap)), title, theme.accent);
        let rows = Layout::vertical(heights).spacing(gap).split(inside);
        for (position, (label, entry)) in form.fields.iter().enumerate() {
            let has_focus = position == form.focus;
            let [name, value] =
                Layout::horizontal([Constraint::Length(LABEL_WIDTH + 2), Constraint::Fill(1)]).areas(rows[position]);
            let (pointer, style) = if has_focus { ("›", theme.accent.bold()) } else { (" ", theme.muted) };
            widgets::put(buffer, name, 0, Span::styled(format!("{pointer} {label}"), style));
            match (entry, entry.value()) {
                (Entry::Choice { .. }, choice) => {
                    let choice = widgets::fit(&choice.unwrap_or_default(), 50);
                    widgets::put(
                        buffer,
                        value,
                        0,
                        vec![Span::styled("◂ ", style), Span::raw(choice), Span::styled(" ▸", style)],
                    );
                }
                (Entry::Text { editor, .. }, Some(_)) if has_focus => textbox::draw(buffer, value, editor),
                (Entry::Text { .. }, Some(text)) => {
                    widgets::paragraph(widgets::plain_lines(&text, Style::new())).render(value, buffer)
                }
                (Entry::Text { example, .. }, None) => {
                    let cursor = has_focus.then(|| Span::styled(" ", Style::new().reversed()));
                    widgets::put(
                        buffer,
                        value,
                        0,
                        Line::from_iter(cursor.into_iter().chain([Span::styled(*example, theme.muted.italic())])),
                    );
                }
            }
        }
        error.render(rows[form.fields.len()], buffer);
    }
}
