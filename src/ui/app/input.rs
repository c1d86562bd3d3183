//! Keys, pastes and the mouse, routed to whatever is on top.

use super::App;
use super::past::Destination;
use crate::ui::canvas::Clickable;
use crate::ui::component::{Context, Overlay, Request, Response, View};
use crate::ui::keys::{Action, Motion, ViewId};
use crate::ui::terminal::Typed;
use crate::ui::{actions, textbox};
use crossterm::event::{Event, KeyCode, KeyEvent, KeyEventKind, MouseButton, MouseEvent, MouseEventKind};
use ratatui::layout::Position;

impl App {
    pub fn handle(&mut self, event: Event) {
        self.refresh();
        match event {
            Event::Key(key) if key.kind != KeyEventKind::Release => {
                self.toast = None;
                self.note_person();
                self.key(key);
            }
            // Outside a box a paste is dropped: its letters must not act as keys.
            Event::Paste(text) => self.tell_overlay(|overlay, _| overlay.paste(&textbox::pasted(&text))),
            Event::Mouse(mouse) if self.overlay.is_none() => {
                self.note_person();
                self.mouse(mouse);
            }
            Event::FocusGained => self.note_focus(true),
            Event::FocusLost => self.note_focus(false),
            _ => {}
        }
    }

    /// A burst that begins in a box is a paste that was not bracketed, so an Enter inside it is text.
    pub fn handle_typed(&mut self, Typed { event, begins_burst, has_more }: Typed) {
        if begins_burst {
            self.is_pasting = self.overlay.as_mut().is_some_and(|overlay| overlay.text_box().is_some());
        }
        let is_enter = matches!(event, Event::Key(key) if key == KeyCode::Enter.into());
        self.handle(if is_enter && has_more && self.is_pasting { Event::Paste("\n".to_owned()) } else { event });
    }

    fn key(&mut self, key: KeyEvent) {
        let action = self.model.keys.action(key.into(), self.views.front().key_scope());
        if self.overlay.is_some() {
            // In a box, Ctrl-C backs out as Esc does, and so loses nothing.
            let key = if textbox::is_ctrl(key, 'c') { KeyCode::Esc.into() } else { key };
            self.tell_overlay(|overlay, context| overlay.key(key, action, context));
        } else if let Some(action) = action {
            self.perform(action);
        }
    }

    pub(super) fn perform(&mut self, action: Action) {
        let scope = self.model.keys.scope_of(action);
        if self.views.front().key_scope().outward().all(|wider| wider != scope) {
            return self.show_error(format!("that works only {}", scope.place().to_lowercase()));
        }
        let is_past = self.model.past.is_some();
        match action {
            Action::Earlier => return self.travel(Destination::Earlier(1)),
            Action::Later => return self.travel(Destination::Later),
            Action::Back if is_past && !self.views.has_detail() => return self.return_to_present(),
            Action::Quit | Action::Show(ViewId::DIGEST) => self.return_to_present(),
            _ if is_past && !action.only_looks() => {
                let key = self.model.keys.label(Action::Back);
                return self
                    .show_error(format!("this is the past, where nothing can be done; {key} returns to the present"));
            }
            _ => {}
        }
        self.tell_view(|view, context| match view.handle(action, context) {
            Response::Taken(requests) => requests,
            Response::Ignored => actions::handle(action, context),
        });
    }

    pub(super) fn replace_text(&mut self, edited: &str) {
        let text = textbox::pasted(edited.trim_end_matches(['\n', '\r']));
        self.tell_overlay(|overlay, _| {
            overlay.replace_text(&text);
            Vec::new()
        });
    }

    fn mouse(&mut self, mouse: MouseEvent) {
        let position = Position::new(mouse.column, mouse.row);
        let under = self.clicks.under(position);
        match mouse.kind {
            MouseEventKind::Down(MouseButton::Left) => {
                self.pointer = Some(position);
                match under.first() {
                    Some(&Clickable::Button(action)) => self.perform(action),
                    Some(&clicked) => self.tell_view(|view, context| view.click(clicked, context)),
                    None => {}
                }
            }
            MouseEventKind::Drag(MouseButton::Left) => {
                if let Some(from) = self.pointer.replace(position) {
                    self.views.front_mut().drag(from, position);
                }
            }
            MouseEventKind::ScrollDown => self.wheel(Motion::Down, &under),
            MouseEventKind::ScrollUp => self.wheel(Motion::Up, &under),
            MouseEventKind::ScrollLeft => self.wheel(Motion::Left, &under),
            MouseEventKind::ScrollRight => self.wheel(Motion::Right, &under),
            _ => {}
        }
    }

    fn wheel(&mut self, motion: Motion, under: &[Clickable]) {
        self.tell_view(|view, context| view.wheel(motion, under, context));
    }

    fn tell_view(&mut self, tell: impl FnOnce(&mut dyn View, &mut Context) -> Vec<Request>) {
        let mut context = self.views.context(&self.model, &mut self.selection);
        let requests = tell(self.views.front_mut(), &mut context);
        self.carry_out(requests);
    }

    fn tell_overlay(&mut self, tell: impl FnOnce(&mut dyn Overlay, &mut Context) -> Vec<Request>) {
        let Some(overlay) = self.overlay.as_deref_mut() else { return };
        let before = overlay.draft();
        let mut requests = tell(overlay, &mut self.views.context(&self.model, &mut self.selection));
        let after = overlay.draft();
        if after != before {
            requests.extend(after.map(Request::SaveDraft));
        }
        self.carry_out(requests);
    }
}
