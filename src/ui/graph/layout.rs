//! Placing boxes and lanes in columns: few crossings first, then straight lines.

use super::route::{self, Net};
use super::slot::Slot;
use super::{Shape, Zoom, fold};
use crate::board::TaskIx;
use std::collections::BTreeMap;

/// More lane segments than this could neither be laid out quickly nor followed by eye.
const MOST_LANES: usize = 400_000;
const SWEEPS: usize = 4;
/// The room for `1,234 tasks`.
const FOLD_LABEL: usize = 11;

pub struct Node {
    /// More than one for a folded fan.
    pub tasks: Vec<TaskIx>,
    /// The first task of the fan that it is, or is part of.
    pub fan: Option<TaskIx>,
    pub level: usize,
    pub x: usize,
    /// Its middle row, where its edges meet it.
    pub y: usize,
    pub width: usize,
    /// From the top down.
    pub parents: Vec<usize>,
    pub children: Vec<usize>,
}

#[derive(Default)]
pub struct Column {
    pub x: usize,
    pub width: usize,
    /// The width of the channel to its right.
    pub gap: usize,
    pub tracks: usize,
    pub slots: Vec<Slot>,
    /// Its boxes, from the top down.
    pub nodes: Vec<usize>,
    pub nets: Vec<Net>,
}

pub struct Layout {
    pub zoom: Zoom,
    pub nodes: Vec<Node>,
    pub columns: Vec<Column>,
    /// For rails, which have no columns: the nodes whose lines run down each lane, from the top.
    pub lanes: Vec<Vec<usize>>,
    pub width: usize,
    pub height: usize,
    pub(super) node_of: BTreeMap<TaskIx, usize>,
}

impl Layout {
    /// `None` if the graph is too tangled to draw.
    pub(super) fn in_columns(shape: &Shape) -> Option<Layout> {
        let mut nodes = nodes(shape);
        let mut columns = columns(&nodes)?;
        // Half the rows that a slot takes. A lane may pass right by a box's frame.
        let half = |slot: &Slot| match (shape.zoom, slot.is_lane) {
            (Zoom::Boxes, false) => 2,
            (Zoom::Boxes, true) => 0,
            _ => 1,
        };
        arrange(&mut columns, half);
        let mut x = 0;
        let mut height = 0;
        for level in 0..columns.len() {
            let column = &columns[level];
            let right = columns.get(level + 1);
            let (nets, tracks) = right.map(|right| route::channel(&column.slots, &right.slots)).unwrap_or_default();
            let gap = if right.is_none() { 0 } else { route::gap(tracks, shape.zoom) };
            let mut boxes: Vec<&Slot> = column.slots.iter().filter(|slot| !slot.is_lane).collect();
            boxes.sort_by_key(|slot| slot.y);
            let width = boxes.iter().map(|slot| nodes[slot.node].width).max().unwrap_or(0);
            for slot in &boxes {
                let node = &mut nodes[slot.node];
                node.x = x;
                node.y = slot.y;
                if shape.zoom == Zoom::Boxes {
                    node.width = width;
                }
            }
            height = column.slots.iter().map(|slot| slot.y + 2).fold(height, usize::max);
            let order = boxes.iter().map(|slot| slot.node).collect();
            let column = &mut columns[level];
            column.x = x;
            column.width = width;
            column.gap = gap;
            column.nodes = order;
            column.nets = nets;
            column.tracks = tracks;
            x += width + gap;
        }
        let places: Vec<(usize, usize)> = nodes.iter().map(|node| (node.y, node.x)).collect();
        for node in &mut nodes {
            node.parents.sort_by_key(|&other| places[other]);
            node.children.sort_by_key(|&other| places[other]);
        }
        Some(Layout { columns, ..Layout::new(shape.zoom, nodes, x, height) })
    }

    pub(super) fn new(zoom: Zoom, nodes: Vec<Node>, width: usize, height: usize) -> Layout {
        let node_of =
            nodes.iter().enumerate().flat_map(|(at, node)| node.tasks.iter().map(move |&task| (task, at))).collect();
        Layout { zoom, nodes, columns: Vec::new(), lanes: Vec::new(), width, height, node_of }
    }

    pub fn node_of(&self, task: TaskIx) -> Option<usize> {
        self.node_of.get(&task).copied()
    }
}

fn nodes(shape: &Shape) -> Vec<Node> {
    let groups = fold::groups(shape);
    let mut group_of = vec![0; shape.tasks.len()];
    for (at, group) in groups.iter().enumerate() {
        for &task in &group.members {
            group_of[task] = at;
        }
    }
    let node = |group: &fold::Group| {
        let mut parents: Vec<usize> =
            group.members.iter().flat_map(|&task| &shape.parents[task]).map(|&parent| group_of[parent]).collect();
        parents.sort_unstable();
        parents.dedup();
        let label = if group.members.len() > 1 { FOLD_LABEL } else { shape.label_widths[group.members[0]] };
        let width = match shape.zoom {
            Zoom::Boxes => label + 6,
            Zoom::Compact => label + 3,
            Zoom::Signs | Zoom::Rails => {
                1 + if group.members.len() > 1 { group.members.len().to_string().len() } else { 0 }
            }
        };
        let tasks = group.members.iter().map(|&task| shape.tasks[task]).collect();
        Node {
            tasks,
            fan: group.fan.map(|first| shape.tasks[first]),
            level: group.level,
            x: 0,
            y: 0,
            width,
            parents,
            children: Vec::new(),
        }
    };
    let mut nodes: Vec<Node> = groups.iter().map(node).collect();
    for child in 0..nodes.len() {
        for parent in nodes[child].parents.clone() {
            nodes[parent].children.push(child);
        }
    }
    nodes
}

fn columns(nodes: &[Node]) -> Option<Vec<Column>> {
    let reach = |node: &Node| node.children.iter().map(|&child| nodes[child].level).max().unwrap_or(node.level);
    if nodes.iter().map(|node| reach(node).saturating_sub(node.level)).sum::<usize>() > MOST_LANES {
        return None;
    }
    let mut columns: Vec<Column> = Vec::new();
    columns.resize_with(nodes.iter().map(|node| node.level + 1).max().unwrap_or(0), Column::default);
    let mut add = |level: usize, node: usize, is_lane: bool| {
        columns[level].slots.push(Slot { node, is_lane, y: 0, next: Vec::new() });
        columns[level].slots.len() - 1
    };
    let own: Vec<usize> = nodes.iter().enumerate().map(|(at, node)| add(node.level, at, false)).collect();
    let mut links = Vec::new();
    for (at, node) in nodes.iter().enumerate() {
        // Its slot in its own column, then its lane's in each column that its edges pass.
        let trail: Vec<usize> =
            std::iter::once(own[at]).chain((node.level + 1..reach(node)).map(|level| add(level, at, true))).collect();
        links.extend(trail.windows(2).zip(node.level..).map(|(pair, level)| (level, pair[0], pair[1])));
        let ahead = node.children.iter().filter(|&&child| nodes[child].level > node.level);
        links.extend(
            ahead.map(|&child| (nodes[child].level - 1, trail[nodes[child].level - 1 - node.level], own[child])),
        );
    }
    for (level, from, to) in links {
        columns[level].slots[from].next.push(to);
    }
    Some(columns)
}

/// Sweeps back and forth, moving each slot toward its neighbours in the column before.
fn arrange(columns: &mut [Column], half: impl Fn(&Slot) -> usize) {
    if let Some(first) = columns.first_mut() {
        place(&mut first.slots, Vec::new(), &half);
    }
    for sweep in 0..=2 * SWEEPS {
        let is_forward = sweep % 2 == 0;
        for step in 1..columns.len() {
            let level = if is_forward { step } else { columns.len() - step };
            let [left, right] = &mut columns[level - 1..=level] else { continue };
            let mut pulls = vec![Vec::new(); if is_forward { right.slots.len() } else { left.slots.len() }];
            for (from, slot) in left.slots.iter().enumerate() {
                for &to in &slot.next {
                    if is_forward { pulls[to].push(slot.y) } else { pulls[from].push(right.slots[to].y) }
                }
            }
            place(if is_forward { &mut right.slots } else { &mut left.slots }, pulls, &half);
        }
    }
    // Rows that no column uses are closed up, so that parts of the graph do not drift apart.
    let mut rows: BTreeMap<usize, usize> = BTreeMap::new();
    for slot in columns.iter().flat_map(|column| &column.slots) {
        rows.entry(slot.y).and_modify(|most| *most = half(slot).max(*most)).or_insert(half(slot));
    }
    let mut above: Option<(usize, usize, usize)> = None;
    for (&y, row) in &mut rows {
        let placed = above.map_or(1, |(old, placed, room)| placed + (y - old).min((room + *row).max(2)));
        above = Some((y, placed, *row));
        *row = placed;
    }
    for slot in columns.iter_mut().flat_map(|column| &mut column.slots) {
        slot.y = rows[&slot.y];
    }
}

/// Orders slots by the mean row of what pulls them, and puts each as near the median as the others
/// allow. Rows stay even, which leaves the odd ones for detours.
fn place(slots: &mut [Slot], mut pulls: Vec<Vec<usize>>, half: impl Fn(&Slot) -> usize) {
    /// Rows start far from zero, so that slots can move up.
    const MIDDLE: usize = 1 << 30;
    pulls.resize(slots.len(), Vec::new());
    for (pull, slot) in pulls.iter_mut().zip(&*slots) {
        if pull.is_empty() {
            pull.push(if slot.y == 0 { MIDDLE } else { slot.y });
        }
        pull.sort_unstable();
    }
    let mut order: Vec<usize> = (0..slots.len()).collect();
    order.sort_by_cached_key(|&at| (pulls[at].iter().sum::<usize>() * 16 / pulls[at].len(), slots[at].y, at));
    // Pool adjacent violators: neighbours that would overlap move as one block, to their mean wish.
    let mut offsets: Vec<usize> = Vec::new();
    let mut blocks: Vec<(usize, usize)> = Vec::new();
    for (position, &at) in order.iter().enumerate() {
        let gap = |before: usize| (half(&slots[order[before]]) + half(&slots[at])).max(2);
        offsets.push(position.checked_sub(1).map_or(0, |before| offsets[before] + gap(before)));
        let median = pulls[at][(pulls[at].len() - 1) / 2];
        let mut sum = median.saturating_sub(offsets[position]);
        let mut count = 1;
        while let Some((earlier_sum, earlier_count)) = blocks.pop_if(|(earlier, size)| *earlier / *size > sum / count) {
            sum += earlier_sum;
            count += earlier_count;
        }
        blocks.push((sum, count));
    }
    let starts =
        blocks.into_iter().flat_map(|(sum, count)| std::iter::repeat_n((sum / count).next_multiple_of(2), count));
    for ((start, offset), at) in starts.zip(offsets).zip(order) {
        slots[at].y = start + offset;
    }
}
