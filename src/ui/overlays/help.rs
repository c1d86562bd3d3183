//! Every key, and what the signs mean.

use crate::board::Status;
use crate::ui::canvas::Canvas;
use crate::ui::component::{Context, Overlay, Request, Scene};
use crate::ui::keys::Action;
use crate::ui::keys::KeyScope;
use crate::ui::model::Model;
use crate::ui::widgets::{self, Lines};
use crossterm::event::KeyEvent;
use ratatui::layout::Rect;
use ratatui::layout::{Constraint, Layout};
use ratatui::style::Style;
use ratatui::text::{Line, Span};

/// Two of these fit in 80 columns.
const COLUMN_WIDTH: u16 = 38;
const SECTIONS: [(KeyScope, &str); 3] =
    [(KeyScope::Anywhere, "Anywhere"), (KeyScope::Graph, "In the graph"), (KeyScope::Detail, "In the detail")];

#[derive(Default)]
pub struct Help {
    scroll: usize,
}

impl Overlay for Help {
    fn key(&mut self, _: KeyEvent, action: Option<Action>, _: &mut Context) -> Vec<Request> {
        match action {
            Some(Action::Move(motion)) => {
                self.scroll = motion.along(self.scroll, 100, 10);
                Vec::new()
            }
            Some(action @ (Action::NextNeed | Action::Show(_))) => {
                vec![Request::CloseOverlay, Request::Perform(action)]
            }
            _ => vec![Request::CloseOverlay],
        }
    }

    fn draw(&mut self, canvas: &mut Canvas, body: Rect, footer: Rect, scene: &Scene) {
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
        widgets::put(canvas.buffer, footer, 0, widgets::hints(&[("↑↓", "scroll"), ("Esc", "close")], theme));
    }
}

fn lines(model: &Model) -> Lines {
    let theme = &model.theme;
    let mut lines = Lines::new();
    for (scope, heading) in SECTIONS {
        lines.push(Line::styled(heading, Style::new().bold()));
        for binding in &model.keys.bindings {
            if binding.scope == scope && !binding.help.is_empty() && !binding.keys.is_empty() {
                let keys = binding.keys.iter().map(ToString::to_string).collect::<Vec<_>>().join(" ");
                let keys = Span::styled(widgets::pad(keys, 12), theme.accent.bold());
                lines.push(Line::from(vec![keys, binding.help.into()]));
            }
        }
        lines.push(Line::default());
    }
    lines.push(Line::styled("Signs", Style::new().bold()));
    let explained = |&status: &Status| [widgets::sign(status, theme), format!("{status}  ").into()];
    for statuses in Status::ALL.chunks(3) {
        lines.push(statuses.iter().flat_map(explained).collect());
    }
    lines
}
