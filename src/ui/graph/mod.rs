//! Drawing the graph, left to right. Each task's edges leave it as one line with a track of its
//! own, so that two parents' edges never run together except into a child that they share.

mod fold;
mod highlights;
mod layout;
mod paint;
mod rails;
mod route;
mod slot;

pub use highlights::{Highlights, URGENCY};
pub use layout::{Layout, Node};
pub use paint::{Emphasis, Viewport};

use super::theme::glyph;
use super::widgets;
use crate::board::{Board, TaskIx};
use std::collections::BTreeSet;
use unicode_width::UnicodeWidthStr;

/// A drawing of more cells than this is of no use as text.
const MOST_CELLS: usize = 20_000_000;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Zoom {
    #[default]
    Boxes,
    Compact,
    Signs,
    /// One row a task.
    Rails,
}
impl Zoom {
    pub fn next(self) -> Zoom {
        match self {
            Zoom::Boxes => Zoom::Compact,
            Zoom::Compact => Zoom::Signs,
            Zoom::Signs => Zoom::Rails,
            Zoom::Rails => Zoom::Boxes,
        }
    }
}

/// All that a layout depends on. It holds no board, so it can go to another thread.
pub struct Shape {
    pub tasks: Vec<TaskIx>,
    /// By position in `tasks`.
    pub parents: Vec<Vec<usize>>,
    pub label_widths: Vec<usize>,
    pub zoom: Zoom,
    /// For rails: like tasks have the same number here, and are folded if there are more tasks than `rows`.
    pub kinds: Vec<usize>,
    pub rows: usize,
    /// The folds to leave open, each by its first task; `None` folds nothing.
    pub opened: Option<BTreeSet<TaskIx>>,
}

impl Shape {
    /// `tasks` must be in creation order.
    pub fn of(board: &Board, tasks: Vec<TaskIx>, zoom: Zoom, label_width: impl Fn(TaskIx) -> usize) -> Shape {
        let within =
            |ix: &TaskIx| board[*ix].parents.iter().filter_map(|parent| tasks.binary_search(parent).ok()).collect();
        Shape {
            parents: tasks.iter().map(within).collect(),
            label_widths: tasks.iter().map(|&ix| label_width(ix)).collect(),
            tasks,
            zoom,
            opened: None,
            kinds: Vec::new(),
            rows: usize::MAX,
        }
    }
}

impl Layout {
    /// `None` if the graph is too tangled to draw.
    pub fn of(shape: &Shape) -> Option<Layout> {
        if shape.zoom == Zoom::Rails { Some(rails::lay_out(shape)) } else { Layout::in_columns(shape) }
    }
}

fn rails_text(board: &Board, tasks: &[TaskIx]) -> Option<String> {
    let layout = rails::lay_out(&Shape::of(board, tasks.to_vec(), Zoom::Rails, |_| 0));
    let line = |(row, node): (usize, &layout::Node)| {
        let task = &board[node.tasks[0]];
        let cells = layout.paint_rails(row, 0..layout.width, |_, _| Emphasis::Plain).into_iter().enumerate();
        let rails: String = cells
            .map(|(x, (sign, _))| if x == node.x { glyph(task.status()).to_owned() } else { sign.to_string() })
            .collect();
        let title =
            if task.title() == task.id { String::new() } else { format!("  {}", widgets::fit(task.title(), 60)) };
        format!("{rails}  {}{title}\n", widgets::fit(&board.name(node.tasks[0]), 200))
    };
    (layout.width * layout.height <= MOST_CELLS).then(|| layout.nodes.iter().enumerate().map(line).collect())
}

/// The whole graph as plain text, with ids in full: in boxes if they fit in `room` columns, else as rails.
pub fn text(board: &Board, tasks: &[TaskIx], room: usize) -> String {
    let label = |ix: TaskIx| widgets::fit(&board.name(ix), 200);
    let layout = Layout::of(&Shape::of(board, tasks.to_vec(), Zoom::Boxes, |ix| label(ix).width()));
    if layout.as_ref().map_or(usize::MAX, |layout| layout.width) > room
        && let Some(rails) = rails_text(board, tasks)
    {
        return rails;
    }
    let Some(layout) = layout.filter(|layout| layout.width * layout.height <= MOST_CELLS) else {
        let line = |&ix: &TaskIx| {
            let parents: Vec<String> = board[ix].parents.iter().map(|&parent| label(parent)).collect();
            format!(
                "{} {}{}{}\n",
                glyph(board[ix].status()),
                label(ix),
                if parents.is_empty() { "" } else { " ← " },
                parents.join(", ")
            )
        };
        return tasks.iter().map(line).collect();
    };
    let viewport = Viewport { x: 0, y: 0, width: layout.width, height: layout.height };
    let mut cells: Vec<char> =
        layout.paint_edges(viewport, |_, _| Emphasis::Plain).into_iter().map(|cell| cell.sign()).collect();
    // A label takes its whole width in one cell, and the cells that it covers are left out.
    let mut labels = std::collections::BTreeMap::new();
    for node in &layout.nodes {
        let ix = node.tasks[0];
        let inner = node.width - 2;
        let middle = format!("│{}│", widgets::pad(format!(" {} {}", glyph(board[ix].status()), label(ix)), inner));
        for (row, text) in
            [format!("╭{}╮", "─".repeat(inner)), middle, format!("╰{}╯", "─".repeat(inner))].into_iter().enumerate()
        {
            let at = (node.y + row - 1) * layout.width + node.x;
            cells[at..at + node.width].fill('\0');
            labels.insert(at, text);
        }
    }
    let mut out = String::new();
    for (row, line) in cells.chunks(layout.width.max(1)).enumerate() {
        for (column, &cell) in line.iter().enumerate() {
            match cell {
                '\0' => out.push_str(labels.get(&(row * layout.width + column)).map_or("", String::as_str)),
                sign => out.push(sign),
            }
        }
        out.truncate(out.trim_end_matches(' ').len());
        if !out.is_empty() {
            out.push('\n');
        }
    }
    out.truncate(out.trim_end().len());
    out + "\n"
}
