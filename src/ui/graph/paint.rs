//! Turning the part of a layout that is in view into line-drawing characters.

use super::layout::{Column, Layout};
use super::route::{self, Net};

pub const UP: u8 = 1;
pub const DOWN: u8 = 2;
pub const LEFT: u8 = 4;
pub const RIGHT: u8 = 8;
/// By the sum of the directions.
pub const SIGNS: [char; 16] = [' ', '│', '│', '│', '─', '╯', '╮', '┤', '─', '╰', '╭', '├', '─', '┴', '┬', '┼'];

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Emphasis {
    #[default]
    Plain,
    Critical,
    /// On the way to or from the selection.
    Related,
    /// One of the selection's own edges.
    Direct,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Viewport {
    pub x: usize,
    pub y: usize,
    pub width: usize,
    pub height: usize,
}

#[derive(Clone, Copy, Default)]
pub struct Cell {
    directions: u8,
    /// The lines through it are joined. Otherwise they only cross, and one is drawn over the other.
    is_joint: bool,
    /// A track with several branches has one here. If a line also comes from the left, an arrow says
    /// that the two merge, so that nobody follows that line up the track to its other branches.
    is_branch: bool,
    is_arrow: bool,
    vertical: Emphasis,
    horizontal: Emphasis,
}

impl Cell {
    pub fn emphasis(self) -> Emphasis {
        self.vertical.max(self.horizontal)
    }

    pub fn sign(self) -> char {
        let is_crossing = !self.is_joint && self.directions & (UP | DOWN) != 0 && self.directions & (LEFT | RIGHT) != 0;
        match (self.is_arrow, is_crossing) {
            (true, _) => '►',
            _ if self.is_branch && self.directions & LEFT != 0 => '▸',
            (_, true) if self.horizontal > self.vertical => '─',
            (_, true) => '│',
            _ => SIGNS[usize::from(self.directions)],
        }
    }
}

struct Grid {
    view: Viewport,
    cells: Vec<Cell>,
}

impl Grid {
    fn at(&mut self, x: usize, y: usize) -> Option<&mut Cell> {
        let column = x.checked_sub(self.view.x).filter(|column| *column < self.view.width)?;
        let row = y.checked_sub(self.view.y)?;
        self.cells.get_mut(row * self.view.width + column)
    }

    fn across(&mut self, y: usize, from: usize, to: usize, emphasis: Emphasis) {
        if !(self.view.y..self.view.y + self.view.height).contains(&y) {
            return;
        }
        for x in from.max(self.view.x)..=to.min(self.view.x + self.view.width) {
            if let Some(cell) = self.at(x, y) {
                cell.directions |= if x > from { LEFT } else { 0 } | if x < to { RIGHT } else { 0 };
                cell.horizontal = cell.horizontal.max(emphasis);
            }
        }
    }

    /// Joins the rows `a` and `b` on the track at `x`.
    fn along(&mut self, x: usize, a: usize, b: usize, emphasis: Emphasis) {
        if a == b {
            return;
        }
        let top = a.min(b);
        let bottom = a.max(b);
        for y in top.max(self.view.y)..=bottom.min(self.view.y + self.view.height) {
            if let Some(cell) = self.at(x, y) {
                cell.directions |= if y > top { UP } else { 0 } | if y < bottom { DOWN } else { 0 };
                cell.vertical = cell.vertical.max(emphasis);
                cell.is_joint |= y == top || y == bottom;
            }
        }
    }
}

impl Layout {
    /// The columns that reach into `view`, with their levels.
    pub fn columns_in(&self, view: Viewport) -> impl Iterator<Item = (usize, &Column)> {
        let first = self.columns.partition_point(|column| column.x + column.width + column.gap <= view.x);
        self.columns.iter().enumerate().skip(first).take_while(move |(_, column)| column.x < view.x + view.width)
    }

    /// The cells of `view`, row by row. `emphasis` is asked of an edge from one node to another.
    pub fn paint_edges(&self, view: Viewport, emphasis: impl Fn(usize, usize) -> Emphasis) -> Vec<Cell> {
        let mut grid = Grid { view, cells: vec![Cell::default(); view.width * view.height] };
        for (level, column) in self.columns_in(view) {
            for net in column.nets.iter().filter(|net| net.bottom >= view.y && net.top < view.y + view.height) {
                self.paint_net(&mut grid, level, net, &emphasis);
            }
        }
        grid.cells
    }

    fn paint_net(&self, grid: &mut Grid, level: usize, net: &Net, emphasis: &impl Fn(usize, usize) -> Emphasis) {
        let column = &self.columns[level];
        let right = &self.columns[level + 1];
        let slot = &column.slots[net.slot];
        let source = &self.nodes[slot.node];
        let x_of = |track| column.x + column.width + route::offset(track, column.tracks, self.zoom);
        let track = x_of(net.track);
        let row = slot.y + usize::from(net.detour.is_some());
        let mut strongest = Emphasis::Plain;
        // The stretch of track to the furthest branch of each emphasis covers those to nearer ones.
        let mut reaches = [(row, row); 4];
        for target in slot.next.iter().map(|&to| &right.slots[to]) {
            let onward = source.children.iter().filter(|&&child| self.nodes[child].level > level + 1);
            let strength = if target.is_lane {
                onward.map(|&child| emphasis(slot.node, child)).max().unwrap_or_default()
            } else {
                emphasis(slot.node, target.node)
            };
            strongest = strongest.max(strength);
            let reach = &mut reaches[strength as usize];
            *reach = (reach.0.min(target.y), reach.1.max(target.y));
            grid.across(target.y, track, if target.is_lane { right.x } else { right.x - 1 }, strength);
            if net.top < net.bottom
                && let Some(cell) = grid.at(track, target.y)
            {
                cell.is_joint = true;
                cell.is_branch = slot.next.len() > 1 && target.y != row;
            }
            if let Some(cell) = grid.at(right.x - 1, target.y) {
                cell.is_arrow = !target.is_lane;
            }
        }
        for (strength, (top, bottom)) in
            [Emphasis::Plain, Emphasis::Critical, Emphasis::Related, Emphasis::Direct].into_iter().zip(reaches)
        {
            grid.along(track, top, row, strength);
            grid.along(track, row, bottom, strength);
        }
        let start = if slot.is_lane { column.x } else { source.x + source.width - 1 };
        let turn = net.detour.map_or(track, x_of);
        grid.across(slot.y, start, turn, strongest);
        if net.detour.is_some() {
            grid.along(turn, slot.y, row, strongest);
            grid.across(row, turn, track, strongest);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::super::{Shape, Zoom};
    use super::*;
    use crate::board::TaskIx;
    use std::collections::BTreeSet;

    /// Follows the drawn characters as an eye would: along every joined line but never leftward,
    /// straight over crossings, and only onward from a merging arrow.
    fn traced(layout: &Layout, signs: &[char], from: usize) -> BTreeSet<usize> {
        let at = |x: usize, y: usize| signs.get(y.wrapping_mul(layout.width).wrapping_add(x)).copied().unwrap_or(' ');
        let node = &layout.nodes[from];
        let mut found = BTreeSet::new();
        let mut seen = BTreeSet::new();
        let mut pending = vec![(node.x + node.width, node.y, RIGHT)];
        while let Some((x, y, heading)) = pending.pop() {
            let ways = match (at(x, y), heading) {
                _ if !seen.insert((x, y, heading)) => 0,
                ('►', _) => {
                    found.extend(layout.nodes.iter().position(|other| (other.x, other.y) == (x + 1, y)));
                    0
                }
                ('─' | '│' | '▸', RIGHT) => RIGHT,
                ('▸', _) => RIGHT | heading,
                (sign, _) => {
                    let ways = SIGNS.iter().rposition(|known| *known == sign).unwrap_or(0) as u8;
                    let ways = if sign == '│' { UP | DOWN } else { ways };
                    let back = if heading == RIGHT { LEFT } else { heading ^ (UP | DOWN) };
                    if ways & back == 0 { 0 } else { ways & !back }
                }
            };
            let steps = [(RIGHT, x + 1, y), (UP, x, y.wrapping_sub(1)), (DOWN, x, y + 1)];
            pending.extend(steps.into_iter().filter(|(way, ..)| ways & way != 0).map(|(way, x, y)| (x, y, way)));
        }
        found
    }

    #[test]
    fn every_edge_of_a_random_graph_can_be_traced_and_no_other() {
        for seed in 0..300 {
            let mut random = fastrand::Rng::with_seed(seed);
            let count = random.usize(2..24);
            let parents: Vec<Vec<usize>> =
                (0..count).map(|task| (0..task).filter(|_| random.usize(..task + 1) < 2).collect()).collect();
            let zoom = [Zoom::Boxes, Zoom::Compact, Zoom::Signs][seed as usize % 3];
            let shape = Shape {
                tasks: (0..count).map(TaskIx::at).collect(),
                parents,
                label_widths: vec![3; count],
                zoom,
                opened: None,
                kinds: Vec::new(),
                rows: usize::MAX,
            };
            let layout = Layout::of(&shape).unwrap();
            let view = Viewport { x: 0, y: 0, width: layout.width, height: layout.height };
            let signs: Vec<char> =
                layout.paint_edges(view, |_, _| Emphasis::Plain).into_iter().map(Cell::sign).collect();
            let picture: Vec<String> = signs.chunks(layout.width).map(String::from_iter).collect();
            for (at, node) in layout.nodes.iter().enumerate() {
                let expected: BTreeSet<usize> = node.children.iter().copied().collect();
                assert_eq!(
                    traced(&layout, &signs, at),
                    expected,
                    "seed {seed}, row {}\n{}",
                    node.y,
                    picture.join("\n")
                );
            }
        }
    }
}
