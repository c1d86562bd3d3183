//! A whole frame: the header, the view, the footer, and whatever lies over them.

use super::App;
use crate::ui::canvas::Canvas;
use crate::ui::component::Scene;
use crate::ui::parts::{footer, header, welcome};
use crate::ui::{degrade, textbox, widgets};
use ratatui::buffer::Buffer;
use ratatui::layout::{Constraint, Layout, Position};

/// From this height a blank row under the header is kept for the banner.
const ROOMY_FROM: u16 = 30;

impl App {
    /// Returns where the caret is, if a box has one.
    pub fn draw(&mut self, buffer: &mut Buffer) -> Option<Position> {
        self.refresh();
        self.ask_for_forecast();
        self.ask_for_what_is_looked_at();
        let shows_welcome = self.model.is_empty() && !self.views.front().can_draw_empty_board();
        let has_header = !self.model.is_guest;
        let banner = header::banner(&self.model).filter(|_| has_header);
        let [top, under_top, body, bottom] = Layout::vertical([
            Constraint::Length(has_header.into()),
            Constraint::Length((banner.is_some() || has_header && buffer.area.height >= ROOMY_FROM).into()),
            Constraint::Fill(1),
            Constraint::Length(1),
        ])
        .areas(buffer.area);

        if !shows_welcome {
            let requests = self.views.front_mut().prepare(&self.model, &mut self.selection, body);
            self.carry_out(requests);
        }
        let model = &self.model;
        let scene = Scene {
            model,
            selection: &self.selection,
            target: self.views.front().target(model, &self.selection),
            answer_lines: self.overlay.as_ref().and_then(|overlay| overlay.answer_lines()),
        };

        let mut canvas = Canvas::new(buffer);
        if has_header {
            header::draw(&mut canvas, top, &scene, self.views.tabs());
        }
        if let Some(banner) = banner {
            widgets::put(canvas.buffer, under_top, 0, banner);
        }
        if shows_welcome {
            welcome::draw(canvas.buffer, body, model);
        } else {
            self.views.front_mut().draw(&mut canvas, body, &scene);
        }
        match &mut self.overlay {
            None => footer::draw(&mut canvas, bottom, &scene, self.views.front()),
            Some(overlay) => {
                if overlay.dims_view(&scene) {
                    canvas.buffer.set_style(body, model.theme.dimmed());
                }
                let [_, hints] = Layout::horizontal([Constraint::Length(1), Constraint::Fill(1)]).areas(bottom);
                overlay.draw(&mut canvas, body, hints, &scene);
            }
        }
        if let Some(toast) = &self.toast {
            toast.draw(canvas.buffer, body, &model.theme);
        }
        degrade::to_terminal(canvas.buffer, &model.theme);
        self.clicks = canvas.clicks;
        textbox::take_caret(buffer)
    }
}
