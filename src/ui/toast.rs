//! A short message in the corner, which goes after a while or at the next key.

use super::theme::Theme;
use super::widgets;
use crate::base::units::{Millis, Time};
use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use ratatui::text::Line;
use ratatui::widgets::{Clear, Widget};

const INFO_TIME: Millis = Millis::secs(6);
const ERROR_TIME: Millis = Millis::secs(12);

pub struct Toast {
    text: String,
    is_error: bool,
    pub until: Time,
}

impl Toast {
    pub fn info(text: String, now: Time) -> Toast {
        Toast { text, is_error: false, until: now + INFO_TIME }
    }

    pub fn error(text: String, now: Time) -> Toast {
        Toast { text, is_error: true, until: now + ERROR_TIME }
    }

    pub fn draw(&self, buffer: &mut Buffer, body: Rect, theme: &Theme) {
        let style = if self.is_error { theme.error() } else { theme.accent };
        let lines = widgets::wrap(&self.text, usize::from(body.width.saturating_sub(2)), 3);
        let widest = lines.iter().map(|line| Line::from(line.as_str()).width()).max().unwrap_or(0);
        for (line, up) in lines.iter().rev().zip(1..=body.height) {
            let width = (widest as u16 + 2).min(body.width);
            let area = Rect { x: body.right() - width, y: body.bottom() - up, width, height: 1 };
            Clear.render(area, buffer);
            widgets::put(
                buffer,
                area,
                0,
                Line::styled(format!(" {} ", widgets::pad(line.clone(), widest)), style.reversed()),
            );
        }
    }
}
