//! A need as a row of a list.

use crate::base::units::Time;
use crate::board::Board;
use crate::board::away::{Item, Need, NeedKind};
use crate::present::need::NeedWords;
use crate::ui::theme::Theme;
use crate::ui::widgets;
use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use ratatui::style::Style;
use ratatui::text::{Line, Span};

/// In a narrower row, the sign has to say what kind of need it is.
const HEADLINE_FROM: usize = 50;

#[derive(Clone)]
pub struct NeedRow {
    pub need: Need,
    pub kind: NeedKind,
    name: String,
    title: Option<String>,
    headline: &'static str,
    pub point: String,
    holds_up: usize,
}

impl NeedRow {
    pub fn of(board: &Board, Item { need, holds_up }: Item, now: Time) -> NeedRow {
        NeedRow {
            need,
            kind: need.class(board),
            name: need.name(board),
            title: need.title(board, now),
            headline: need.headline(board),
            point: need.point(board, now),
            holds_up,
        }
    }

    /// On two rows, if `area` has them.
    pub fn draw(
        &self,
        buffer: &mut Buffer,
        area: Rect,
        project: Option<&str>,
        is_selected: bool,
        is_marked: bool,
        theme: &Theme,
    ) {
        let (width, has_two_rows) = (usize::from(area.width), area.height > 1);
        let sign = if is_marked { widgets::mark(theme) } else { widgets::need_sign(self.kind, theme) };
        let mut line = Line::from(vec![widgets::pointer(is_selected, theme), sign]);
        line.extend(project.map(|name| Span::styled(format!("{} ", widgets::fit_name(name, width / 5)), theme.accent)));
        line.push_span(Span::styled(format!("{} ", widgets::fit_name(&self.name, width / 3)), theme.muted));
        let has_headline = has_two_rows || width >= HEADLINE_FROM;
        if let Some(title) = &self.title {
            let room = width.saturating_sub(line.width() + 1);
            let room = if has_headline && !has_two_rows { room / 2 } else { room };
            line.push_span(Span::styled(format!("{} ", widgets::fit(title, room)), Style::new().bold()));
        }
        if has_two_rows {
            widgets::put(buffer, area, 0, std::mem::replace(&mut line, Line::from("   ")));
        }
        if has_headline {
            let colon = if self.point.is_empty() { "" } else { ":" };
            line.push_span(Span::styled(format!("{}{colon} ", self.headline), theme.need(self.kind)));
        }
        let is_weighed = self.holds_up > 0 && has_headline;
        let weight = if is_weighed { format!(" holds up {} ", self.holds_up) } else { String::new() };
        let room = width.saturating_sub(line.width() + weight.len());
        line.push_span(widgets::pad(widgets::fit(&self.point, room), room));
        line.push_span(Span::styled(weight, theme.muted));
        widgets::put(buffer, area, has_two_rows.into(), line);
        if is_selected {
            buffer.set_style(area, theme.selected);
        }
    }
}
