//! Keys, pastes and the mouse, routed to whatever is on top.

use crate::ui::app::{Effect, Hit, Overlay, QuitChoice};
use crate::ui::keys::{Action, KeyScope, Motion, View};
use crate::ui::{App, textbox};
use crossterm::event::{Event, KeyCode, KeyEvent, KeyEventKind, KeyModifiers, MouseButton, MouseEvent, MouseEventKind};
use ratatui::layout::Position;

const WHEEL_LINES: usize = 3;

impl App {
    pub fn handle(&mut self, event: Event) {
        self.refresh();
        match event {
            Event::Key(key) if key.kind != KeyEventKind::Release => {
                self.toast = None;
                self.key(key);
            }
            Event::Paste(text) => self.paste(&text),
            Event::Mouse(mouse) if self.overlay.is_none() => self.mouse(mouse),
            _ => {}
        }
    }

    pub(super) fn place(&self) -> KeyScope {
        match (&self.detail, self.view) {
            (Some(_), _) => KeyScope::Detail,
            (None, View::Graph) => KeyScope::Graph,
            (None, _) => KeyScope::Anywhere,
        }
    }

    fn key(&mut self, key: KeyEvent) {
        let action = self.keys.action(key.into(), self.place());
        // In a box, Ctrl-C backs out as Esc does, and so loses nothing.
        let is_ctrl_c = key.code == KeyCode::Char('c') && key.modifiers == KeyModifiers::CONTROL;
        let key = if is_ctrl_c { KeyCode::Esc.into() } else { key };
        match self.overlay.take() {
            None => {
                if let Some(action) = action {
                    self.act(action);
                }
            }
            Some(Overlay::Prompt(prompt)) => self.prompt_key(prompt, key),
            Some(Overlay::Form(form)) => self.form_key(form, key),
            Some(Overlay::Query(mut editor)) => {
                match key.code {
                    KeyCode::Enter if self.detail.is_some() => return self.search(&textbox::text_of(&editor)),
                    KeyCode::Enter | KeyCode::Down | KeyCode::Up => return,
                    KeyCode::Esc if self.detail.is_some() => return,
                    KeyCode::Esc => return self.filter.clear(),
                    _ => textbox::edit_line(&mut editor, key),
                }
                self.overlay = Some(Overlay::Query(editor));
                self.apply_filter();
            }
            Some(Overlay::Cancel(doomed)) => match key.code {
                KeyCode::Char(choice @ ('y' | 'a')) => self.confirm_cancel(&doomed, choice == 'a'),
                KeyCode::Esc | KeyCode::Char('n' | 'q') => {}
                _ => self.overlay = Some(Overlay::Cancel(doomed)),
            },
            Some(Overlay::Approve(reviews)) => match key.code {
                KeyCode::Char('y') => self.confirm_approval(reviews),
                KeyCode::Esc | KeyCode::Char('n' | 'q') => {}
                _ => self.overlay = Some(Overlay::Approve(reviews)),
            },
            Some(Overlay::Help { scroll }) => match action {
                Some(Action::Move(motion)) => {
                    self.overlay = Some(Overlay::Help { scroll: motion.along(scroll, 100, 10) })
                }
                Some(action @ (Action::NextNeed | Action::Show(_))) => self.act(action),
                _ => {}
            },
            Some(Overlay::Notice(_)) => {}
            Some(Overlay::Quit) => match key.code {
                KeyCode::Char('b') => self.effects.push(Effect::Quit(QuitChoice::Background)),
                KeyCode::Char('s') => self.effects.push(Effect::Quit(QuitChoice::StopWork)),
                KeyCode::Esc | KeyCode::Char('n') => {}
                _ => self.overlay = Some(Overlay::Quit),
            },
        }
    }

    fn apply_filter(&mut self) {
        if let (Some(Overlay::Query(editor)), None) = (&self.overlay, &self.detail) {
            self.filter = textbox::text_of(editor).trim().to_owned();
            self.need = None;
            self.refresh();
            let named = self.listing.tasks.iter().copied().find(|&ix| self.board[ix].id == self.filter);
            self.selected = named.or(self.selected);
        }
    }

    /// Outside a box a paste is dropped: its letters must not act as keys.
    fn paste(&mut self, text: &str) {
        let text = textbox::pasted(text);
        match &mut self.overlay {
            Some(Overlay::Prompt(prompt)) => {
                prompt.editor.insert_str(text);
                self.files.keep_draft(&prompt.draft, &textbox::text_of(&prompt.editor));
            }
            Some(Overlay::Form(form)) => {
                form.paste(&text);
                form.keep_draft(&mut *self.files);
            }
            Some(Overlay::Query(editor)) => {
                editor.insert_str(text.replace('\n', " "));
                self.apply_filter();
            }
            _ => {}
        }
    }

    /// Takes what came back from `$EDITOR`.
    pub(super) fn replace_text(&mut self, text: &str) {
        match &mut self.overlay {
            Some(Overlay::Prompt(prompt)) => prompt.editor = textbox::new(""),
            Some(Overlay::Form(form)) => form.clear_field(),
            _ => return,
        }
        self.paste(text.trim_end_matches(['\n', '\r']));
    }

    fn mouse(&mut self, mouse: MouseEvent) {
        let at = Position::new(mouse.column, mouse.row);
        let under: Vec<Hit> =
            self.hits.iter().rev().filter(|(area, _)| area.contains(at)).map(|(_, hit)| *hit).collect();
        match mouse.kind {
            MouseEventKind::Down(MouseButton::Left) => {
                self.graph.dragged_from = Some(at);
                if let Some(hit) = under.first() {
                    self.click(*hit);
                }
            }
            MouseEventKind::Drag(MouseButton::Left) if self.place() == KeyScope::Graph => self.graph.drag(at),
            MouseEventKind::ScrollDown => self.wheel(Motion::Down, &under),
            MouseEventKind::ScrollUp => self.wheel(Motion::Up, &under),
            MouseEventKind::ScrollLeft if self.place() == KeyScope::Graph => self.graph.pan(Motion::Left),
            MouseEventKind::ScrollRight if self.place() == KeyScope::Graph => self.graph.pan(Motion::Right),
            _ => {}
        }
    }

    fn click(&mut self, hit: Hit) {
        match hit {
            Hit::Action(action) => self.act(action),
            Hit::Task(ix) if self.detail.is_some() => self.jump(ix),
            Hit::Task(ix) if self.selected == Some(ix) => self.act(Action::Open),
            Hit::Task(ix) => self.selected = Some(ix),
            Hit::Need(need) => self.select_need(need),
            Hit::Mission(ix) if self.mission == Some(ix) => self.act(Action::Open),
            Hit::Mission(ix) => self.mission = Some(ix),
            Hit::Tab(tab) => self.open_tab(tab),
            Hit::Column(_) => {}
        }
    }

    fn wheel(&mut self, motion: Motion, under: &[Hit]) {
        let column = under.iter().find_map(|hit| if let Hit::Column(column) = hit { Some(*column) } else { None });
        let elsewhere = column.filter(|&column| {
            self.selected.is_none_or(|ix| crate::ui::listing::column_of(self.board[ix].status()) != column)
        });
        match (self.place(), elsewhere) {
            (KeyScope::Graph, _) => self.graph.pan(motion),
            (KeyScope::Detail, _) => {
                for _ in 0..WHEEL_LINES {
                    self.act(Action::Move(motion));
                }
            }
            (_, Some(column)) => {
                self.scroll.columns[column] =
                    motion.along(self.scroll.columns[column], self.listing.columns[column].len(), 1)
            }
            (_, None) => self.act(Action::Move(motion)),
        }
    }
}
