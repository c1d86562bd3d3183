//! The list of all projects: every need first, and then a row for each board.

use crate::board::away::{Need, NeedKind};
use crate::ui::summary::Summary;
use crate::ui::theme::Theme;
use crate::ui::widgets;
use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use ratatui::style::Style;
use ratatui::text::{Line, Span};
use std::path::Path;

/// A project, and one of its needs or else the project itself.
#[derive(Clone, Copy, PartialEq)]
pub struct Row(pub usize, pub Option<Need>);

pub struct List {
    names: Vec<String>,
    /// `None` until the board has first been read.
    pub summaries: Vec<Option<Summary>>,
    pub top: usize,
}

impl List {
    /// A project goes by its folder's name, or by its path where two have the same.
    pub fn new(roots: &[&Path]) -> List {
        let name = |root: &&Path| match root.file_name() {
            Some(name) if roots.iter().filter(|other| other.file_name() == Some(name)).count() == 1 => {
                name.display().to_string()
            }
            _ => root.display().to_string(),
        };
        List { names: roots.iter().map(name).collect(), summaries: vec![None; roots.len()], top: 0 }
    }

    pub fn name(&self, project: usize) -> &str {
        &self.names[project]
    }

    fn needs(&self) -> impl Iterator<Item = (NeedKind, Row)> {
        let read =
            self.summaries.iter().enumerate().filter_map(|(project, summary)| Some((project, summary.as_ref()?)));
        read.flat_map(|(project, summary)| summary.rows.iter().map(move |row| (row.kind, Row(project, Some(row.need)))))
    }

    /// How many need the person.
    pub fn count(&self) -> usize {
        self.needs().filter(|(kind, _)| *kind < NeedKind::Notice).count()
    }

    pub fn rows(&self) -> Vec<Row> {
        let mut needs = Vec::from_iter(self.needs());
        needs.sort_by_key(|(kind, _)| *kind);
        needs.into_iter().map(|(_, row)| row).chain((0..self.names.len()).map(|project| Row(project, None))).collect()
    }

    pub fn draw(&mut self, buffer: &mut Buffer, area: Rect, selected: Row, theme: &Theme) {
        let rows = self.rows();
        let at = rows.iter().position(|row| *row == selected);
        widgets::keep_in_view(&mut self.top, at, rows.len(), area.height.into());
        for (&row @ Row(project, need), area) in rows.iter().skip(self.top).zip(area.rows()) {
            let (name, summary) = (self.name(project), self.summaries[project].as_ref());
            if let Some(need) = summary.and_then(|summary| summary.rows.iter().find(|it| Some(it.need) == need)) {
                need.draw(buffer, area, Some(name), row == selected, false, theme);
                continue;
            }
            let (line, style) = match summary {
                None => ("has not answered", theme.muted),
                Some(summary) if !summary.is_readable => (summary.line.as_str(), theme.error()),
                Some(summary) => {
                    (summary.line.as_str(), if summary.lacks_host { theme.warning() } else { theme.muted })
                }
            };
            let width = usize::from(area.width);
            let name = Span::styled(format!("  {}  ", widgets::fit_name(name, width / 3)), Style::new().bold());
            let line = Span::styled(widgets::fit(line, width.saturating_sub(name.width() + 1)), style);
            widgets::put(buffer, area, 0, Line::from(vec![widgets::pointer(row == selected, theme), name, line]));
            if row == selected {
                buffer.set_style(area, theme.selected);
            }
        }
    }
}
