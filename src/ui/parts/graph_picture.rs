//! Drawing a laid-out graph, with each task's title and status.

use super::task_line;
use crate::base::text;
use crate::board::task::Origin;
use crate::board::{Board, TaskIx};
use crate::ui::component::Scene;
use crate::ui::graph::{Emphasis, Highlights, Layout, Shape, URGENCY, Viewport, Zoom};
use crate::ui::theme::glyph;
use crate::ui::{Theme, likeness, widgets};
use ratatui::buffer::{Buffer, Cell};
use ratatui::layout::{Margin, Rect};
use ratatui::style::Style;
use ratatui::text::{Line, Span};
use ratatui::widgets::{Block, BorderType, Widget};
use std::collections::{BTreeSet, HashMap};
use unicode_width::UnicodeWidthStr;

/// `tasks` with room for the labels that are drawn here. Every fan is folded but those in `opened`.
pub fn shape(board: &Board, tasks: Vec<TaskIx>, zoom: Zoom, opened: BTreeSet<TaskIx>) -> Shape {
    let label_width = |ix: TaskIx| {
        let title = text::head(&board.filled_title(ix), 200).width();
        match zoom {
            Zoom::Boxes => title.clamp(1, 24).max(badge(board, ix).width().saturating_sub(2)),
            Zoom::Compact | Zoom::Signs | Zoom::Rails => title.clamp(1, 12),
        }
    };
    let mut numbers = HashMap::new();
    let kind = |&ix: &TaskIx| {
        let next = numbers.len();
        let task = &board[ix];
        *numbers.entry((task.mission.0, task.round(), likeness::stem(task.title()))).or_insert(next)
    };
    let kinds = if zoom == Zoom::Rails { tasks.iter().map(kind).collect() } else { Vec::new() };
    Shape { opened: Some(opened), kinds, ..Shape::of(board, tasks, zoom, label_width) }
}

/// Draws a few tasks as large as fits, and returns the rows that they took.
pub fn draw_small(buffer: &mut Buffer, area: Rect, scene: &Scene, tasks: &[TaskIx]) -> u16 {
    let board = &scene.model.board;
    let lay_out = |zoom| Layout::of(&shape(board, tasks.to_vec(), zoom, BTreeSet::new()));
    let fits = |layout: &Layout| layout.width <= area.width.into() && layout.height <= area.height.into();
    let Some(layout) = [Zoom::Boxes, Zoom::Compact, Zoom::Signs].into_iter().filter_map(lay_out).find(fits) else {
        return 0;
    };
    let mut highlights = Highlights::default();
    highlights.update(&layout, board, None);
    highlights.critical.clear();
    GraphPicture { scene, layout: &layout, highlights: &highlights }.draw(buffer, area, Viewport::default());
    layout.height as u16
}

pub struct GraphPicture<'a> {
    pub scene: &'a Scene<'a>,
    pub layout: &'a Layout,
    pub highlights: &'a Highlights,
}

impl GraphPicture<'_> {
    /// Fills `area`, starting from the top left corner of `view`. Returns where each node in view is.
    pub fn draw(&self, buffer: &mut Buffer, area: Rect, view: Viewport) -> Vec<(Rect, usize)> {
        let layout = self.layout;
        let theme = &self.scene.model.theme;
        let view = Viewport { width: area.width.into(), height: area.height.into(), ..view };
        let edges = layout.paint_edges(view, |from, to| self.highlights.edge(from, to));
        for (position, cell) in area.positions().zip(edges) {
            buffer[position].set_char(cell.sign()).set_style(edge_style(cell.emphasis(), theme));
        }
        let mut drawn = Vec::new();
        for (_, column) in layout.columns_in(view) {
            let first = column.nodes.partition_point(|&node| layout.nodes[node].y + 1 < view.y);
            for &at in column.nodes[first..].iter().take_while(|&&node| layout.nodes[node].y <= view.y + view.height) {
                if let Some(covered) = self.draw_node(buffer, area, view, at) {
                    drawn.push((covered, at));
                }
            }
        }
        drawn
    }

    /// A node is drawn apart and then copied, as it may lie partly outside the view. Returns the part inside.
    fn draw_node(&self, buffer: &mut Buffer, area: Rect, view: Viewport, at: usize) -> Option<Rect> {
        let node = &self.layout.nodes[at];
        let picture = self.node_picture(at);
        let top = node.y - usize::from(picture.area.height / 2);
        let offset = |at: usize, start: usize, size: usize| at.checked_sub(start).filter(|offset| *offset < size);
        let mut covered: Option<Rect> = None;
        for from in picture.area.positions() {
            let Some(x) = offset(node.x + usize::from(from.x), view.x, view.width) else { continue };
            let Some(y) = offset(top + usize::from(from.y), view.y, view.height) else { continue };
            let to = Rect::new(area.x + x as u16, area.y + y as u16, 1, 1);
            let is_cut_in_half = x + 1 == view.width && picture[from].symbol().width() > 1;
            buffer[to.as_position()] = if is_cut_in_half { Cell::default() } else { picture[from].clone() };
            covered = Some(covered.map_or(to, |covered| covered.union(to)));
        }
        covered
    }

    fn node_picture(&self, at: usize) -> Buffer {
        let theme = &self.scene.model.theme;
        let is_boxed = self.layout.zoom == Zoom::Boxes;
        let is_selected = self.highlights.selected == Some(at);
        let area = Rect::new(0, 0, self.layout.nodes[at].width as u16, if is_boxed { 3 } else { 1 });
        let mut picture = Buffer::empty(area);
        if is_boxed {
            self.frame(at).render(area, &mut picture);
            widgets::put(&mut picture, area.inner(Margin::new(2, 1)), 0, self.label(at));
            if is_selected {
                picture.set_style(area.inner(Margin::new(1, 1)), theme.selected);
            }
        } else {
            widgets::put(&mut picture, area, 0, self.label(at));
            if is_selected {
                picture.set_style(area, theme.accent.reversed());
            }
        }
        picture
    }

    fn label(&self, at: usize) -> Line<'static> {
        let theme = &self.scene.model.theme;
        let node = &self.layout.nodes[at];
        let ix = self.highlights.task_of(self.layout, at);
        let is_boxed = self.layout.zoom == Zoom::Boxes;
        let room = node.width.saturating_sub(if is_boxed { 6 } else { 3 });
        let words = match (node.tasks.len(), self.layout.zoom) {
            (1, Zoom::Signs) => String::new(),
            (1, _) => format!(" {}", widgets::fit_name(&self.scene.model.board.filled_title(ix), room)),
            (count, Zoom::Signs) => count.to_string(),
            (count, _) => format!(" {count} tasks"),
        };
        // A box shows the critical path in its frame.
        let shows_critical = !is_boxed && self.highlights.critical.contains_key(&at);
        let style = match (shows_critical, self.highlights.is_related(at)) {
            (true, true) => theme.critical.bold().underlined(),
            (true, false) => theme.critical.underlined(),
            (false, true) => Style::new().bold(),
            (false, false) => theme.muted,
        };
        let sign = if self.scene.selection.marked.contains(&ix) {
            Span::styled("■", theme.accent)
        } else {
            let sign = task_line::sign(self.scene.model, ix);
            Span::styled(sign.content.trim_end().to_owned(), sign.style)
        };
        Line::from(vec![sign, Span::styled(words, style)])
    }

    fn frame(&self, at: usize) -> Block<'static> {
        let board = &self.scene.model.board;
        let theme = &self.scene.model.theme;
        let tasks = &self.layout.nodes[at].tasks;
        let ix = self.highlights.task_of(self.layout, at);
        let is_critical = self.highlights.critical.contains_key(&at);
        let (kind, style) = if self.highlights.selected == Some(at) {
            (BorderType::Double, theme.accent.bold())
        } else if is_critical {
            (BorderType::Thick, theme.status(board[ix].status()))
        } else if self.highlights.is_related(at) {
            (BorderType::Rounded, theme.status(board[ix].status()))
        } else {
            (BorderType::Rounded, theme.border)
        };
        let title = Line::from(vec![
            Span::styled(if is_critical { "◆" } else { "" }, theme.critical),
            Span::styled(if tasks.len() > 1 { fan_name(board, tasks) } else { badge(board, ix) }, theme.muted),
        ]);
        Block::bordered().border_type(kind).border_style(style).title(title).title_bottom(tally(
            self.highlights,
            at,
            theme,
        ))
    }
}

pub fn edge_style(emphasis: Emphasis, theme: &Theme) -> Style {
    match emphasis {
        Emphasis::Plain => theme.muted,
        Emphasis::Critical => theme.critical,
        Emphasis::Related => Style::new().bold(),
        Emphasis::Direct => theme.accent.bold(),
    }
}

/// How many of a folded node's tasks have each status, the most urgent first.
pub fn tally(highlights: &Highlights, node: usize, theme: &Theme) -> Vec<Span<'static>> {
    let counts = highlights.folds.get(&node).map_or([0; 7], |(counts, _)| *counts);
    let present = URGENCY.into_iter().filter(|&status| counts[status as usize] > 0);
    present
        .map(|status| Span::styled(format!(" {}{} ", glyph(status), counts[status as usize]), theme.status(status)))
        .collect()
}

/// Which round it is of, and whether it measured that round.
pub fn badge(board: &Board, ix: TaskIx) -> String {
    let task = &board[ix];
    let mission = board.mission_of(ix);
    let round = if mission.spec.coordination.is_some() { task.round() } else { None };
    match round {
        Some(round) if matches!(task.origin, Origin::Judge { .. }) => format!(" r{round} judge "),
        Some(round) if mission.verdicts.iter().any(|verdict| verdict.verifier == Some(ix)) => {
            format!(" r{round} verifier ")
        }
        Some(round) => format!(" round {round} "),
        None if task.origin == Origin::Coordinator => " coordinator ".to_owned(),
        None => String::new(),
    }
}

/// What the first and last titles of a fan start with, if that is a name, else its round.
fn fan_name(board: &Board, tasks: &[TaskIx]) -> String {
    let [first, last] = [tasks[0], tasks[tasks.len() - 1]].map(|ix| board[ix].title().chars());
    let shared: String =
        first.zip(last).take(40).take_while(|(a, b)| a == b && !a.is_ascii_digit()).map(|(a, _)| a).collect();
    match shared.rsplit_once([' ', '_', '-', '.']).map_or(&*shared, |(stem, _)| stem) {
        stem if stem.len() > 2 => format!(" {} ", widgets::fit(stem, 12)),
        _ => badge(board, tasks[0]),
    }
}
