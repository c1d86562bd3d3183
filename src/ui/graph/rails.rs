//! The graph with one row a task, parents above children. Each task's line runs down a lane of its own to its
//! last child, and a task's row joins the lanes of its parents. An edge that others imply is left out.
//!
//! Lanes lie on even cells. A task with no children stands on an odd one, so two signs that touch in a lane are
//! always a parent and its child.

use super::fold::FAN;
use super::layout::{Layout, Node};
use super::paint::{DOWN, Emphasis, LEFT, RIGHT, SIGNS, UP};
use super::{Shape, Zoom};
use crate::board::graph::stages;
use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

/// Finding implied edges takes memory by the square of the rows.
const MOST_ROWS_TO_REDUCE: usize = 20_000;
const MOST_ROUNDS_OF_SPLITTING: usize = 32;

pub fn lay_out(shape: &Shape) -> Layout {
    let groups = fold(shape);
    let members: Vec<&[usize]> = groups.iter().map(|group| &group.members[..]).collect();
    let parents = without_implied(parents_among(shape, &members));
    let order = order(&parents);
    let mut row_of = vec![0; order.len()];
    for (row, &group) in order.iter().enumerate() {
        row_of[group] = row;
    }

    let node = |(row, &group): (usize, &usize)| {
        let mut above: Vec<usize> = parents[group].iter().map(|&parent| row_of[parent]).collect();
        above.sort_unstable();
        Node {
            tasks: members[group].iter().map(|&task| shape.tasks[task]).collect(),
            fan: groups[group].first_alike.map(|first| shape.tasks[first]),
            level: row,
            x: 0,
            y: row,
            width: 1,
            parents: above,
            children: Vec::new(),
        }
    };
    let mut nodes: Vec<Node> = order.iter().enumerate().map(node).collect();
    for child in 0..nodes.len() {
        for parent in nodes[child].parents.clone() {
            nodes[parent].children.push(child);
        }
    }
    let lanes = assign_lanes(&mut nodes);
    let width = nodes.iter().map(|node| node.x + 1).max().unwrap_or(0);
    Layout { lanes, ..Layout::new(Zoom::Rails, nodes, width, order.len()) }
}

struct Group {
    members: Vec<usize>,
    /// The first of the like tasks that it is, or is one of.
    first_alike: Option<usize>,
}

fn fold(shape: &Shape) -> Vec<Group> {
    let alone = |task: usize, first_alike| Group { members: vec![task], first_alike };
    let Some(opened) = &shape.opened else { return (0..shape.tasks.len()).map(|task| alone(task, None)).collect() };
    let fewest = if shape.tasks.len() > shape.rows { 2 } else { FAN };
    let mut groups = Vec::new();
    for members in like_tasks(shape) {
        let first_alike = (members.len() >= fewest).then_some(members[0]);
        if first_alike.is_some_and(|first| !opened.contains(&shape.tasks[first])) {
            groups.push(Group { members, first_alike });
        } else {
            groups.extend(members.into_iter().map(|task| alone(task, first_alike)));
        }
    }
    groups.sort_by_key(|group| group.members[0]);
    groups
}

/// The tasks of each kind. A kind that would have to wait for itself is split by stage.
fn like_tasks(shape: &Shape) -> Vec<Vec<usize>> {
    let stage = stages(&shape.parents).unwrap_or_else(|_| (0..shape.tasks.len()).collect());
    let mut split = BTreeSet::new();
    let mut rounds = 0;
    loop {
        rounds += 1;
        let is_last = rounds > MOST_ROUNDS_OF_SPLITTING;
        let mut sets: BTreeMap<(usize, usize), Vec<usize>> = BTreeMap::new();
        for (task, kind) in shape.kinds.iter().enumerate() {
            sets.entry((*kind, if is_last || split.contains(kind) { stage[task] } else { 0 })).or_default().push(task);
        }
        let sets: Vec<Vec<usize>> = sets.into_values().collect();
        match stages(&parents_among(shape, &sets)) {
            Err(cycle) if !is_last => split.extend(cycle.into_iter().map(|set| shape.kinds[sets[set][0]])),
            _ => return sets,
        }
    }
}

fn parents_among(shape: &Shape, groups: &[impl AsRef<[usize]>]) -> Vec<Vec<usize>> {
    let mut group_of = vec![0; shape.tasks.len()];
    for (at, group) in groups.iter().enumerate() {
        group.as_ref().iter().for_each(|&task| group_of[task] = at);
    }
    let of_group = |members: &[usize]| {
        let mut parents: Vec<usize> =
            members.iter().flat_map(|&task| &shape.parents[task]).map(|&parent| group_of[parent]).collect();
        parents.sort_unstable();
        parents.dedup();
        parents
    };
    groups.iter().map(|group| of_group(group.as_ref())).collect()
}

fn without_implied(mut parents: Vec<Vec<usize>>) -> Vec<Vec<usize>> {
    let (Ok(stage), ..=MOST_ROWS_TO_REDUCE) = (stages(&parents), parents.len()) else { return parents };
    let mut by_stage: Vec<usize> = (0..parents.len()).collect();
    by_stage.sort_by_key(|&node| stage[node]);
    // A bit for each ancestor.
    let mut ancestors: Vec<Vec<u64>> = vec![Vec::new(); parents.len()];
    for node in by_stage {
        let mut above = vec![0u64; parents.len().div_ceil(64)];
        for &parent in &parents[node] {
            above.iter_mut().zip(&ancestors[parent]).for_each(|(own, theirs)| *own |= theirs);
        }
        parents[node].retain(|parent| above[parent / 64] & 1 << (parent % 64) == 0);
        parents[node].iter().for_each(|parent| above[parent / 64] |= 1 << (parent % 64));
        ancestors[node] = above;
    }
    parents
}

/// Follows each branch to its end, and puts a task with no parents right before its first child. That keeps lanes short.
fn order(parents: &[Vec<usize>]) -> Vec<usize> {
    let is_root = |node: &usize| parents[*node].is_empty();
    let mut children = vec![Vec::new(); parents.len()];
    for (child, above) in parents.iter().enumerate() {
        above.iter().for_each(|&parent| children[parent].push(child));
    }
    let mut awaited: Vec<usize> =
        parents.iter().map(|above| above.iter().filter(|parent| !is_root(parent)).count()).collect();
    let ends_first = |mut nodes: Vec<usize>| {
        nodes.sort_by_key(|&node| (!children[node].is_empty(), node));
        nodes.into_iter().rev()
    };
    let mut ready: Vec<usize> =
        ends_first((0..parents.len()).filter(|node| !is_root(node) && awaited[*node] == 0).collect()).collect();
    let mut is_placed = vec![false; parents.len()];
    let mut order = Vec::new();
    while let Some(node) = ready.pop() {
        order.extend(
            parents[node].iter().copied().chain([node]).filter(|&next| !std::mem::replace(&mut is_placed[next], true)),
        );
        children[node].iter().for_each(|&child| awaited[child] -= 1);
        ready.extend(ends_first(children[node].iter().copied().filter(|&child| awaited[child] == 0).collect()));
    }
    order.extend((0..parents.len()).filter(|&node| !is_placed[node]));
    order
}

fn assign_lanes(nodes: &mut [Node]) -> Vec<Vec<usize>> {
    let mut lanes: Vec<Vec<usize>> = Vec::new();
    let mut free = BTreeSet::new();
    for row in 0..nodes.len() {
        let parents = || nodes[row].parents.iter().map(|&parent| &nodes[parent]);
        let mut ending: BTreeSet<usize> =
            parents().filter(|parent| parent.children.last() == Some(&row)).map(|parent| parent.x / 2).collect();
        nodes[row].x = if nodes[row].children.is_empty() {
            parents().map(|parent| parent.x).max().unwrap_or(0) + 1
        } else {
            let lane = ending.pop_first().or_else(|| free.pop_first()).unwrap_or(lanes.len());
            lanes.resize_with(lanes.len().max(lane + 1), Vec::new);
            lanes[lane].push(row);
            lane * 2
        };
        free.extend(ending);
    }
    lanes
}

impl Layout {
    /// The `cells` of a row, but for the node's own sign. `emphasis` is asked of an edge from one node to another.
    pub fn paint_rails(
        &self,
        row: usize,
        cells: Range<usize>,
        emphasis: impl Fn(usize, usize) -> Emphasis,
    ) -> Vec<(char, Emphasis)> {
        let node = &self.nodes[row];
        let joints = || node.parents.iter().map(|&parent| self.nodes[parent].x).chain([node.x]);
        let span = joints().min().unwrap_or(0)..=joints().max().unwrap_or(0);
        let across = node.parents.iter().map(|&parent| emphasis(parent, row)).max().unwrap_or_default();
        let paint = |x: usize| {
            let lane = self.lanes.get(x / 2).filter(|_| x.is_multiple_of(2));
            let owner = lane.and_then(|lane| lane[..lane.partition_point(|&other| other < row)].last().copied());
            let below = owner.map_or(&[][..], |owner| {
                let children = &self.nodes[owner].children;
                &children[children.partition_point(|&child| child < row)..]
            });
            let strength =
                owner.and_then(|owner| below.iter().map(|&child| emphasis(owner, child)).max()).unwrap_or_default();
            match below {
                [] if span.contains(&x) => ('─', across),
                [] => (' ', Emphasis::Plain),
                [next, later @ ..] if *next == row => {
                    let sides =
                        [(true, UP), (!later.is_empty(), DOWN), (x > *span.start(), LEFT), (x < *span.end(), RIGHT)];
                    (
                        SIGNS[usize::from(sides.iter().filter(|(has, _)| *has).map(|(_, side)| side).sum::<u8>())],
                        strength,
                    )
                }
                _ => ('│', strength),
            }
        };
        cells.map(paint).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::board::TaskIx;

    fn random_shape(seed: u64) -> Shape {
        let mut random = fastrand::Rng::with_seed(seed);
        let count = random.usize(1..30);
        let parents = (0..count).map(|task| (0..task).filter(|_| random.usize(..task + 1) < 2).collect()).collect();
        let kinds = (0..count).map(|_| random.usize(..8)).collect();
        Shape {
            tasks: (0..count).map(TaskIx::at).collect(),
            parents,
            label_widths: Vec::new(),
            zoom: Zoom::Rails,
            opened: None,
            kinds,
            rows: 1,
        }
    }

    /// Reads a row's parents off the picture: each joint of its row, and a lane that comes down onto it, lead up to one.
    fn parents_as_drawn(picture: &[Vec<char>], row: usize) -> Vec<usize> {
        let comes_down = |x: usize| row > 0 && x.is_multiple_of(2) && "●│├┤┼".contains(picture[row - 1][x]);
        let is_joint = |x: &usize| "├┤┼╰╯┴".contains(picture[row][*x]) || picture[row][*x] == '●' && comes_down(*x);
        (0..picture[row].len())
            .filter(is_joint)
            .map(|x| (0..row).rfind(|&above| picture[above][x] == '●').unwrap())
            .collect()
    }

    fn ancestors(parents: &[Vec<usize>], node: usize) -> BTreeSet<usize> {
        crate::board::graph::reach([TaskIx::at(node)], |ix| parents[ix.get()].iter().map(|&parent| TaskIx::at(parent)))
            .into_iter()
            .map(TaskIx::get)
            .collect()
    }

    #[test]
    fn the_picture_shows_each_task_s_ancestors_with_no_edge_to_spare() {
        for seed in 0..300 {
            let shape = random_shape(seed);
            let layout = lay_out(&shape);
            let paint = |row: usize| {
                let mut signs: Vec<char> = layout
                    .paint_rails(row, 0..layout.width, |_, _| Emphasis::Plain)
                    .into_iter()
                    .map(|(sign, _)| sign)
                    .collect();
                signs[layout.nodes[row].x] = '●';
                signs
            };
            let picture: Vec<Vec<char>> = (0..layout.height).map(paint).collect();
            let task_in = |row: usize| layout.nodes[row].tasks[0].get();
            let mut drawn = vec![Vec::new(); layout.height];
            for row in 0..layout.height {
                drawn[task_in(row)] = parents_as_drawn(&picture, row).into_iter().map(task_in).collect();
            }
            for (task, parents) in drawn.iter().enumerate() {
                assert_eq!(ancestors(&drawn, task), ancestors(&shape.parents, task), "seed {seed}");
                assert!(
                    parents
                        .iter()
                        .all(|&parent| parents.iter().all(|other| !ancestors(&drawn, parent).contains(other))),
                    "seed {seed}"
                );
            }
        }
    }

    #[test]
    fn folding_keeps_every_task_and_keeps_it_below_its_parents() {
        for seed in 0..300 {
            let shape = Shape { opened: Some(BTreeSet::new()), ..random_shape(seed) };
            let layout = lay_out(&shape);
            let row = |task: usize| layout.node_of(TaskIx::at(task)).unwrap();
            for (task, parents) in shape.parents.iter().enumerate() {
                assert!(parents.iter().all(|&parent| row(parent) < row(task)), "seed {seed}");
            }
            assert_eq!(layout.nodes.iter().map(|node| node.tasks.len()).sum::<usize>(), shape.tasks.len());
        }
    }
}
