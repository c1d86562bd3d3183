//! A frame while it is drawn: its cells, and what a click on each part of it will mean.

use super::keys::Action;
use super::widgets;
use crate::base::units::Time;
use crate::board::away::Need;
use crate::board::{MissionIx, TaskIx};
use ratatui::buffer::Buffer;
use ratatui::layout::{Position, Rect};
use ratatui::text::Line;

#[derive(Clone, Copy, PartialEq)]
pub enum Clickable {
    Button(Action),
    Task(TaskIx),
    Need(Need),
    Mission(MissionIx),
    /// By position, as `Column` is.
    Tab(usize),
    Column(usize),
    /// In a review.
    File(usize),
    Line(usize),
    /// On the timeline's axis.
    Moment(Time),
}

#[derive(Default)]
pub struct ClickMap(Vec<(Rect, Clickable)>);

impl ClickMap {
    /// What is at `position`, the topmost first.
    pub fn under(&self, position: Position) -> Vec<Clickable> {
        self.0.iter().rev().filter(|(area, _)| area.contains(position)).map(|(_, clickable)| *clickable).collect()
    }
}

pub struct Canvas<'a> {
    pub buffer: &'a mut Buffer,
    pub clicks: ClickMap,
    /// Where the view left room for an answer to the question that it shows.
    pub answer_area: Option<Rect>,
}

impl<'a> Canvas<'a> {
    pub fn new(buffer: &'a mut Buffer) -> Canvas<'a> {
        Canvas { buffer, clicks: ClickMap::default(), answer_area: None }
    }

    pub fn clickable(&mut self, area: Rect, clickable: Clickable) {
        self.clicks.0.push((area, clickable));
    }

    /// Draws those of `buttons` that fit whole, side by side. Returns the room left.
    pub fn buttons(&mut self, mut area: Rect, buttons: impl IntoIterator<Item = (Line<'static>, Clickable)>) -> Rect {
        for (line, clickable) in buttons {
            let Some(width) = u16::try_from(line.width()).ok().filter(|width| *width <= area.width) else { continue };
            self.clickable(Rect { width, ..area }, clickable);
            widgets::put(self.buffer, Rect { width, ..area }, 0, line);
            area.x += width;
            area.width -= width;
        }
        area
    }
}
