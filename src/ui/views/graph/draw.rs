//! Drawing the part of the graph that is in view.

use crate::board::TaskIx;
use crate::ui::app::Hit;
use crate::ui::graph::{Emphasis, Layout, Shape, Viewport, Zoom};
use crate::ui::keys::Action;
use crate::ui::theme::glyph;
use crate::ui::views::graph::marks::{Marks, URGENCY};
use crate::ui::{App, widgets};
use ratatui::buffer::Buffer;
use ratatui::layout::{Margin, Rect};
use ratatui::style::Style;
use ratatui::text::{Line, Span};
use ratatui::widgets::{Block, BorderType, Widget};
use std::collections::BTreeSet;
use unicode_width::UnicodeWidthStr;

impl App {
    pub(in crate::ui) fn draw_graph(&mut self, buffer: &mut Buffer, area: Rect) {
        self.lay_out();
        let area = self.draw_strip(buffer, area);
        let Some(layout) = self.graph.layout.take_if(|layout| !layout.nodes.is_empty()) else {
            let words = match (self.graph.awaited, &self.graph.layout) {
                (Some(_), _) => "Laying out the graph…".to_owned(),
                (None, Some(_)) => "No task matches.".to_owned(),
                (None, None) => format!(
                    "This graph is too tangled to draw whole. Press {} for the selection's neighbourhood.",
                    self.keys.label(Action::Focus)
                ),
            };
            return widgets::placard(buffer, area, vec![Line::styled(words, self.theme.muted)]);
        };
        let selected = self.selected.and_then(|ix| layout.node_of(ix));
        self.graph.marks.update(&layout, &self.board, selected);
        let room = Rect { height: area.height.saturating_sub(1), ..area }.inner(Margin::new(1, 0));
        let view = self.aim(&layout, room, selected);
        let margin = |room: u16, used: usize| room.saturating_sub(used.min(room.into()) as u16) / 2;
        let canvas = room.inner(Margin::new(margin(room.width, layout.width), margin(room.height, layout.height)));
        let hits = self.paint(buffer, canvas, &layout, view, &self.graph.marks);
        self.hits.extend(hits);

        let hidden = [
            (view.x > 0, "←"),
            (view.y > 0, "↑"),
            (view.y + view.height < layout.height, "↓"),
            (view.x + view.width < layout.width, "→"),
        ];
        let arrows: String = hidden.into_iter().filter(|(is_hidden, _)| *is_hidden).map(|(_, arrow)| arrow).collect();
        let legend = [
            (!self.graph.marks.critical.is_empty()).then(|| Span::styled("◆ critical path  ", self.theme.critical)),
            self.graph.is_focused.then(|| Span::styled("focused  ", self.theme.accent)),
            (!arrows.is_empty()).then(|| Span::styled(format!("more {arrows} "), self.theme.muted)),
        ];
        widgets::put(buffer, area, room.height.into(), Line::from_iter(legend.into_iter().flatten()).right_aligned());
        self.graph.layout = Some(layout);
    }

    /// Brings a new selection into view with some room around it, and keeps the view on the drawing.
    fn aim(&mut self, layout: &Layout, room: Rect, selected: Option<usize>) -> Viewport {
        let (graph, width, height) = (&mut self.graph, usize::from(room.width), usize::from(room.height));
        let is_resized = (graph.view.width, graph.view.height) != (width, height);
        if let Some(node) =
            selected.map(|node| &layout.nodes[node]).filter(|_| graph.shown != self.selected || is_resized)
        {
            let follow = |start: usize, size: usize, from: usize, to: usize| {
                let margin = size.saturating_sub(to - from) / 3;
                start.max((to + margin).saturating_sub(size)).min(from.saturating_sub(margin))
            };
            graph.view.x = follow(graph.view.x, width, node.x, node.x + node.width);
            graph.view.y = follow(graph.view.y, height, node.y - 1, node.y + 2);
        }
        graph.shown = self.selected;
        graph.view = Viewport {
            x: graph.view.x.min(layout.width.saturating_sub(width)),
            y: graph.view.y.min(layout.height.saturating_sub(height)),
            width,
            height,
        };
        graph.view
    }

    /// Draws a few tasks as large as fits, and returns the rows that they took.
    pub(in crate::ui) fn draw_small_graph(&self, buffer: &mut Buffer, area: Rect, tasks: &[TaskIx]) -> u16 {
        let fits = |layout: &Layout| layout.width <= area.width.into() && layout.height <= area.height.into();
        let layout =
            |zoom| Layout::of(&Shape { opened: Some(BTreeSet::new()), ..self.graph_shape(tasks.to_vec(), zoom) });
        let Some(layout) = [Zoom::Boxes, Zoom::Compact, Zoom::Signs].into_iter().filter_map(layout).find(fits) else {
            return 0;
        };
        let mut marks = Marks::default();
        marks.update(&layout, &self.board, None);
        marks.critical.clear();
        self.paint(
            buffer,
            area,
            &layout,
            Viewport { x: 0, y: 0, width: area.width.into(), height: area.height.into() },
            &marks,
        );
        layout.height as u16
    }

    fn paint(
        &self,
        buffer: &mut Buffer,
        area: Rect,
        layout: &Layout,
        view: Viewport,
        marks: &Marks,
    ) -> Vec<(Rect, Hit)> {
        let theme = &self.theme;
        let view = Viewport { width: area.width.into(), height: area.height.into(), ..view };
        for (position, cell) in area.positions().zip(layout.paint_edges(view, |from, to| marks.edge(from, to))) {
            let style = match cell.emphasis() {
                Emphasis::Plain => theme.muted,
                Emphasis::Critical => theme.critical,
                Emphasis::Related => Style::new().bold(),
                Emphasis::Direct => theme.accent.bold(),
            };
            buffer[position].set_char(cell.sign()).set_style(style);
        }
        let mut hits = Vec::new();
        for (_, column) in layout.columns_in(view) {
            let first = column.nodes.partition_point(|&node| layout.nodes[node].y + 1 < view.y);
            for &at in column.nodes[first..].iter().take_while(|&&node| layout.nodes[node].y <= view.y + view.height) {
                // Drawn apart and then copied, as a box may lie partly outside the view.
                let (node, picture) = (&layout.nodes[at], self.node_picture(layout, at, marks));
                let top = node.y - usize::from(picture.area.height / 2);
                let mut covered: Option<Rect> = None;
                for from in picture.area.positions() {
                    let within = |at: usize, start: usize, size: usize| {
                        at.checked_sub(start).filter(|offset| *offset < size).map(|offset| offset as u16)
                    };
                    if let Some((x, y)) = within(node.x + usize::from(from.x), view.x, view.width).zip(within(
                        top + usize::from(from.y),
                        view.y,
                        view.height,
                    )) {
                        let place = Rect::new(area.x + x, area.y + y, 1, 1);
                        let is_cut_in_half = x + 1 == area.width && picture[from].symbol().width() > 1;
                        buffer[place.as_position()] =
                            if is_cut_in_half { Default::default() } else { picture[from].clone() };
                        covered = Some(covered.map_or(place, |covered| covered.union(place)));
                    }
                }
                let task = self.selected.filter(|_| marks.selected == Some(at)).unwrap_or(marks.task_of(layout, at));
                hits.extend(covered.map(|place| (place, Hit::Task(task))));
            }
        }
        hits
    }

    /// What the first and last titles of a fan start with, if that is a name, else its round.
    fn fan_name(&self, tasks: &[TaskIx]) -> String {
        let [first, last] = [tasks[0], tasks[tasks.len() - 1]].map(|ix| self.board[ix].title().chars());
        let shared: String =
            first.zip(last).take(40).take_while(|(a, b)| a == b && !a.is_ascii_digit()).map(|(a, _)| a).collect();
        match shared.rsplit_once([' ', '_', '-', '.']).map_or(&*shared, |(stem, _)| stem) {
            stem if stem.len() > 2 => format!(" {} ", widgets::fit(stem, 12)),
            _ => self.badge(tasks[0]),
        }
    }

    fn node_picture(&self, layout: &Layout, at: usize, marks: &Marks) -> Buffer {
        let (node, theme, ix) = (&layout.nodes[at], &self.theme, marks.task_of(layout, at));
        let (status, is_selected, is_critical) =
            (self.board[ix].status(), marks.selected == Some(at), marks.critical.contains_key(&at));
        let is_boxed = layout.zoom == Zoom::Boxes;
        let mut picture = Buffer::empty(Rect::new(0, 0, node.width as u16, if is_boxed { 3 } else { 1 }));
        let area = picture.area;
        let room = node.width.saturating_sub(if is_boxed { 6 } else { 3 });
        let label = match (node.tasks.len(), layout.zoom) {
            (1, Zoom::Signs) => String::new(),
            (1, _) => format!(" {}", widgets::fit_name(self.board[ix].title(), room)),
            (count, Zoom::Signs) => count.to_string(),
            (count, _) => format!(" {count} tasks"),
        };
        let words = match (marks.is_related(at), is_critical && !is_boxed) {
            (is_related, true) => {
                if is_related {
                    theme.critical.bold().underlined()
                } else {
                    theme.critical.underlined()
                }
            }
            (true, false) => Style::new().bold(),
            (false, false) => theme.muted,
        };
        let sign = if self.marked.contains(&ix) {
            Span::styled("■", theme.accent)
        } else {
            Span::styled(glyph(status), theme.status(status).bold())
        };
        let inside = if is_boxed { area.inner(Margin::new(2, 1)) } else { area };
        if is_boxed {
            let (kind, style) = match (is_selected, is_critical, marks.is_related(at)) {
                (true, ..) => (BorderType::Double, theme.accent.bold()),
                (_, true, _) => (BorderType::Thick, theme.critical),
                (.., true) => (BorderType::Rounded, theme.status(status)),
                _ => (BorderType::Rounded, theme.border),
            };
            let counts = marks
                .folds
                .get(&at)
                .into_iter()
                .flat_map(|(counts, _)| URGENCY.map(|status| (status, counts[status as usize])));
            let tally = counts
                .filter(|(_, count)| *count > 0)
                .map(|(status, count)| Span::styled(format!(" {}{count} ", glyph(status)), theme.status(status)));
            let title = Line::from(vec![
                Span::styled(if is_critical { "◆" } else { "" }, theme.critical),
                Span::styled(
                    if node.tasks.len() > 1 { self.fan_name(&node.tasks) } else { self.badge(ix) },
                    theme.muted,
                ),
            ]);
            Block::bordered()
                .border_type(kind)
                .border_style(style)
                .title(title)
                .title_bottom(Line::from_iter(tally))
                .render(area, &mut picture);
        }
        widgets::put(&mut picture, inside, 0, vec![sign, Span::styled(label, words)]);
        if is_selected {
            picture.set_style(
                if is_boxed { area.inner(Margin::new(1, 1)) } else { area },
                if is_boxed { theme.selected } else { theme.accent.reversed() },
            );
        }
        picture
    }
}
