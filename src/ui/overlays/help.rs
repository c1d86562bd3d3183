//! Every key, and what the signs mean.

use crate::board::Status;
use crate::board::away::NeedKind;
use crate::ui::canvas::Canvas;
use crate::ui::component::{Context, Overlay, Request, Scene};
use crate::ui::keys::{Action, Binding, KeyScope, Motion};
use crate::ui::model::Model;
use crate::ui::theme::need_glyph;
use crate::ui::widgets::{self, Lines};
use crate::ui::{Theme, textbox};
use crossterm::event::{KeyCode, KeyEvent, KeyModifiers};
use ratatui::buffer::Buffer;
use ratatui::layout::{Constraint, Layout, Rect};
use ratatui::style::Style;
use ratatui::text::{Line, Span};
use strum::VariantArray;
use tui_textarea::TextArea;

/// Two of these fit in 80 columns.
const COLUMN_WIDTH: u16 = 38;
const SECTIONS: [KeyScope; 5] =
    [KeyScope::Anywhere, KeyScope::Board, KeyScope::Review, KeyScope::Graph, KeyScope::Detail];

#[derive(Default)]
pub struct Help {
    scroll: usize,
    search: Option<Search>,
}

struct Search {
    editor: TextArea<'static>,
    chosen: usize,
    top: usize,
}

impl Search {
    fn new() -> Search {
        Search { editor: textbox::new(""), chosen: 0, top: 0 }
    }

    /// Those whose names start with the text come first.
    fn found<'a>(&self, model: &'a Model) -> Vec<&'a Binding> {
        let query = textbox::text_of(&self.editor).to_lowercase();
        let matches = |binding: &&Binding| {
            let words = format!("{} {}", binding.name, binding.help).to_lowercase();
            !binding.help.is_empty() && query.split_whitespace().all(|word| words.contains(word))
        };
        let mut found: Vec<&Binding> = model.keys.bindings.iter().filter(matches).collect();
        found.sort_by_key(|binding| !binding.name.replace('_', " ").starts_with(query.trim()));
        found
    }

    fn key(&mut self, key: KeyEvent, model: &Model) -> Vec<Request> {
        let found = self.found(model);
        match key.code {
            KeyCode::Esc => return vec![Request::CloseOverlay],
            KeyCode::Enter => {
                if let Some(binding) = found.get(self.chosen) {
                    return vec![Request::CloseOverlay, Request::Perform(binding.action)];
                }
            }
            KeyCode::Down | KeyCode::Tab => self.chosen = Motion::Down.along(self.chosen, found.len(), 1),
            KeyCode::Up | KeyCode::BackTab => self.chosen = self.chosen.saturating_sub(1),
            _ => {
                textbox::edit_line(&mut self.editor, key);
                self.chosen = 0;
            }
        }
        Vec::new()
    }

    fn draw(&mut self, buffer: &mut Buffer, body: Rect, footer: Rect, model: &Model) {
        let theme = &model.theme;
        let frame = widgets::centred(body, 60, 16);
        let inside = widgets::panel(buffer, frame, Span::styled("Help: search", theme.accent.bold()), theme.accent);
        let [typed, list] = Layout::vertical([Constraint::Length(1), Constraint::Fill(1)]).spacing(1).areas(inside);
        textbox::draw(buffer, typed, &self.editor);
        let found = self.found(model);
        if found.is_empty() {
            widgets::put(buffer, list, 0, Span::styled("No action has those words.", theme.muted));
        }
        let top = widgets::keep_in_view(&mut self.top, Some(self.chosen), found.len(), list.height.into());
        for (row, binding) in found.iter().skip(top).enumerate() {
            let mut line = binding_line(binding, theme);
            line.spans.insert(0, widgets::pointer(top + row == self.chosen, theme));
            if binding.scope != KeyScope::Anywhere {
                line.push_span(Span::styled(format!("  {}", binding.scope.place().to_lowercase()), theme.muted));
            }
            widgets::put(buffer, list, row, if top + row == self.chosen { line.style(theme.selected) } else { line });
        }
        widgets::put(
            buffer,
            footer,
            0,
            widgets::hints(&[("Enter", "do it"), ("↑↓", "choose"), ("Esc", "close")], theme),
        );
    }
}

impl Overlay for Help {
    fn key(&mut self, key: KeyEvent, action: Option<Action>, context: &mut Context) -> Vec<Request> {
        if let Some(search) = &mut self.search {
            return search.key(key, context.model);
        }
        let is_letter =
            key.code.as_char().is_some_and(char::is_alphabetic) && !key.modifiers.contains(KeyModifiers::CONTROL);
        match action {
            Some(Action::Filter) => {
                self.search = Some(Search::new());
                Vec::new()
            }
            Some(Action::Move(motion)) if !matches!(motion, Motion::Left | Motion::Right) => {
                self.scroll = motion.along(self.scroll, 100, 10);
                Vec::new()
            }
            Some(action @ (Action::NextNeed | Action::Show(_))) => {
                vec![Request::CloseOverlay, Request::Perform(action)]
            }
            _ if is_letter && action != Some(Action::Quit) => self.search.insert(Search::new()).key(key, context.model),
            _ => vec![Request::CloseOverlay],
        }
    }

    fn draw(&mut self, canvas: &mut Canvas, body: Rect, footer: Rect, scene: &Scene) {
        if let Some(search) = &mut self.search {
            return search.draw(canvas.buffer, body, footer, scene.model);
        }
        let theme = &scene.model.theme;
        let lines = lines(scene.model);
        let columns = usize::from((body.width.saturating_sub(4) / COLUMN_WIDTH).clamp(1, 3));
        let rows = lines.len().div_ceil(columns);
        let frame = widgets::centred(body, COLUMN_WIDTH * columns as u16 + 4, rows + 2);
        let inside =
            widgets::panel(canvas.buffer, frame, Span::styled("Help: keys", theme.accent.bold()), theme.accent);
        let areas = Layout::horizontal(vec![Constraint::Fill(1); columns]).split(inside);
        for (column, area) in lines.chunks(rows).zip(areas.iter()) {
            let mut padded = column.to_vec();
            padded.resize(rows, Line::default());
            widgets::scrolled(canvas.buffer, *area, padded, &mut self.scroll, theme);
        }
        widgets::put(
            canvas.buffer,
            footer,
            0,
            widgets::hints(
                &[(&scene.model.keys.label(Action::Filter), "search, and do it"), ("↑↓", "scroll"), ("Esc", "close")],
                theme,
            ),
        );
    }
}

fn lines(model: &Model) -> Lines {
    let theme = &model.theme;
    let mut lines = Lines::new();
    for scope in SECTIONS {
        lines.push(Line::styled(scope.place(), Style::new().bold()));
        for binding in &model.keys.bindings {
            if binding.scope == scope && !binding.help.is_empty() && !binding.keys.is_empty() {
                lines.push(binding_line(binding, theme));
            }
        }
        lines.push(Line::default());
    }
    lines.push(Line::styled("Signs", Style::new().bold()));
    let explained = |&status: &Status| [widgets::sign(status, theme), format!("{status}  ").into()];
    for statuses in Status::ALL.chunks(3) {
        lines.push(statuses.iter().flat_map(explained).collect());
    }
    let explained = |&kind: &NeedKind| [widgets::need_sign(kind, theme), format!("{}  ", need_glyph(kind).1).into()];
    lines.extend(NeedKind::VARIANTS.chunks(3).map(|kinds| kinds.iter().flat_map(explained).collect::<Line>()));
    lines.push(Line::from("‖ on hold"));
    lines
}

fn binding_line(binding: &Binding, theme: &Theme) -> Line<'static> {
    let keys = binding.keys.iter().map(ToString::to_string).collect::<Vec<_>>().join(" ");
    Line::from(vec![Span::styled(widgets::pad(keys, 12), theme.accent.bold()), binding.help.into()])
}
