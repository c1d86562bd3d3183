//! The selected task, shown under a view or beside it.

use super::pager::{PagedText, Pager};
use super::{summary, task_line};
use crate::base::paths::AttemptFile;
use crate::board::TaskIx;
use crate::ui::component::Scene;
use crate::ui::model::Model;
use crate::ui::widgets::{self, Lines};
use ratatui::buffer::Buffer;
use ratatui::layout::{Constraint, Layout, Margin, Rect};
use ratatui::style::Style;
use ratatui::text::Line;

/// A lower view has no room for the strip.
const STRIP_FROM: u16 = 12;

/// Draws a strip at the foot of `area`, and returns the room left above it.
pub fn draw_strip(buffer: &mut Buffer, area: Rect, scene: &Scene) -> Rect {
    draw_strip_with(buffer, area, scene, |_| Line::default())
}

/// `last_line` takes the row of the task's options, if it has none.
pub fn draw_strip_with(
    buffer: &mut Buffer,
    area: Rect,
    scene: &Scene,
    last_line: impl FnOnce(TaskIx) -> Line<'static>,
) -> Rect {
    let model = scene.model;
    let Some(ix) = scene.selection.task else { return area };
    let [above, strip] = Layout::vertical([Constraint::Fill(1), Constraint::Length(strip_height(area))]).areas(area);
    if strip.is_empty() {
        return area;
    }
    widgets::rule(buffer, strip, "", &model.theme);
    let inside = strip.inner(Margin::new(1, 0));
    let mut headline = task_line::headline(model, ix, usize::from(inside.width).saturating_sub(2));
    headline.spans.insert(0, " ".into());
    headline.spans.push(" ".into());
    widgets::put(buffer, inside, 0, headline.patch_style(Style::reset()));

    let options: Line =
        summary::option_lines(model, model.board[ix].options()).into_iter().flat_map(|line| line.spans).collect();
    let last = Some(if options.width() == 0 { last_line(ix) } else { options }).filter(|line| line.width() > 0);
    let (note, style) = task_line::note(model, ix);
    let note = widgets::wrap(&note, inside.width.into(), usize::from(strip.height) - 1 - usize::from(last.is_some()));
    for (row, line) in note.into_iter().map(|line| Line::styled(line, style)).chain(last).enumerate() {
        widgets::put(buffer, inside, row + 1, line);
    }
    above
}

pub fn strip_height(area: Rect) -> u16 {
    if area.height < STRIP_FROM { 0 } else { 3 }
}

/// The task's summary and the end of its log, beside a view that has the room.
pub fn draw_panel(buffer: &mut Buffer, area: Rect, model: &Model, ix: TaskIx) {
    let title = task_line::headline(model, ix, area.width.saturating_sub(6).into());
    let inside = widgets::panel(buffer, area, title, model.theme.border);
    draw_with_log(buffer, inside, model, ix, summary::lines(model, ix), &mut 0);
}

/// `lines`, then as much of the end of the latest log as there is room for.
pub fn draw_with_log(buffer: &mut Buffer, area: Rect, model: &Model, ix: TaskIx, lines: Lines, scroll: &mut usize) {
    let log = PagedText::of_attempt(model, ix, model.board[ix].attempts.len(), AttemptFile::Log);
    let wanted = widgets::paragraph(lines.clone()).line_count(area.width).min(u16::MAX.into()) as u16;
    let kept_for_log = if log.len() == 0 || area.height < 8 { 0 } else { area.height / 3 };
    let height = wanted.saturating_add(1).min(area.height - kept_for_log);
    let [top, rest] = Layout::vertical([Constraint::Length(height), Constraint::Fill(1)]).areas(area);
    widgets::scrolled(buffer, top, lines, scroll, &model.theme);
    if log.len() > 0 && rest.height > 1 {
        widgets::rule(buffer, rest, "log", &model.theme);
        Pager::following().draw(buffer, Rect { y: rest.y + 1, height: rest.height - 1, ..rest }, &log, &model.theme);
    }
}
