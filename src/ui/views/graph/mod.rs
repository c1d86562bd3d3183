//! The graph view: what is laid out, and moving along its edges.

mod draw;
mod marks;

use crate::base::text;
use crate::board::graph::reach;
use crate::board::task::Origin;
use crate::board::{Board, MissionIx, TaskIx};
use crate::ui::App;
use crate::ui::app::Effect;
use crate::ui::graph::{Layout, Shape, Viewport, Zoom};
use crate::ui::keys::{Action, Motion};
use marks::Marks;
use ratatui::layout::Position;
use std::collections::BTreeSet;
use unicode_width::UnicodeWidthStr;

/// Up to this many tasks are laid out between two frames; more go to another thread.
const AT_ONCE: usize = 300;
#[derive(Clone, PartialEq)]
struct Wanted {
    shape: u64,
    filter: String,
    narrowed: Option<MissionIx>,
    zoom: Zoom,
    focus: Option<TaskIx>,
    opened: BTreeSet<TaskIx>,
}

#[derive(Default)]
pub struct GraphView {
    zoom: Zoom,
    is_focused: bool,
    opened: BTreeSet<TaskIx>,
    layout: Option<Layout>,
    asked_for: Option<Wanted>,
    /// The layout that another thread is making. Only one is, however fast the shape changes.
    awaited: Option<u64>,
    view: Viewport,
    /// The selection that the view was last brought to; panning may leave it.
    shown: Option<TaskIx>,
    /// The task that the last step along an edge came from, and its direction.
    came_from: Option<(TaskIx, Motion)>,
    marks: Marks,
    pub dragged_from: Option<Position>,
}

impl GraphView {
    pub fn forget(&mut self) {
        (self.asked_for, self.marks) = Default::default();
    }

    pub fn receive(&mut self, ticket: u64, layout: Option<Layout>) {
        if self.awaited.take_if(|awaited| *awaited == ticket).is_some() {
            (self.layout, self.shown, self.marks) = (layout, None, Marks::default());
        }
    }

    pub fn pan(&mut self, motion: Motion) {
        match motion {
            Motion::Left => self.view.x = self.view.x.saturating_sub(12),
            Motion::Right => self.view.x += 12,
            Motion::Up => self.view.y = self.view.y.saturating_sub(4),
            _ => self.view.y += 4,
        }
    }

    pub fn drag(&mut self, to: Position) {
        if let Some(from) = self.dragged_from.replace(to) {
            self.view.x = (self.view.x + usize::from(from.x)).saturating_sub(to.x.into());
            self.view.y = (self.view.y + usize::from(from.y)).saturating_sub(to.y.into());
        }
    }
}

impl App {
    fn graph_shape(&self, tasks: Vec<TaskIx>, zoom: Zoom) -> Shape {
        let most = if zoom == Zoom::Boxes { 24 } else { 12 };
        let least = |ix: TaskIx| if zoom == Zoom::Boxes { self.badge(ix).width().saturating_sub(2) } else { 0 };
        Shape::of(&self.board, tasks, zoom, |ix| {
            text::head(self.board[ix].title(), 200).width().clamp(1, most).max(least(ix))
        })
    }

    /// Which round it is of, and whether it measured that round.
    fn badge(&self, ix: TaskIx) -> String {
        let (task, mission) = (&self.board[ix], self.board.mission_of(ix));
        match task.round().filter(|_| mission.spec.coordination.is_some()) {
            Some(round) if matches!(task.origin, Origin::Judge { .. }) => format!(" r{round} judge "),
            Some(round) if mission.verdicts.iter().any(|verdict| verdict.verifier == Some(ix)) => {
                format!(" r{round} verifier ")
            }
            Some(round) => format!(" round {round} "),
            None if task.origin == Origin::Coordinator => " coordinator ".to_owned(),
            None => String::new(),
        }
    }

    fn lay_out(&mut self) {
        let graph = &self.graph;
        let focus = self.selected.filter(|_| graph.is_focused);
        let wanted = Wanted {
            shape: self.board.shape(),
            filter: self.filter.clone(),
            narrowed: self.narrowed,
            zoom: graph.zoom,
            focus,
            opened: graph.opened.clone(),
        };
        if graph.asked_for.as_ref() == Some(&wanted) || graph.awaited.is_some() {
            return;
        }
        let tasks = focus.map_or_else(|| self.listing.tasks.clone(), |ix| neighbourhood(&self.board, ix));
        let shape = Shape { opened: Some(wanted.opened.clone()), ..self.graph_shape(tasks, wanted.zoom) };
        self.tickets += 1;
        (self.graph.asked_for, self.graph.awaited) = (Some(wanted), Some(self.tickets));
        match shape.tasks.len() {
            ..=AT_ONCE => self.graph.receive(self.tickets, Layout::of(&shape)),
            _ => self.effects.push(Effect::LayOut(self.tickets, shape)),
        }
    }

    fn selected_node(&self) -> Option<(&Layout, usize)> {
        let layout = self.graph.layout.as_ref()?;
        Some((layout, layout.node_of(self.selected?)?))
    }

    pub(in crate::ui) fn folded_fan(&self) -> Option<&[TaskIx]> {
        self.selected_node().map(|(layout, node)| &layout.nodes[node].tasks[..]).filter(|tasks| tasks.len() > 1)
    }

    pub(in crate::ui) fn is_on_folded_fan(&self) -> bool {
        self.folded_fan().is_some()
    }

    pub(in crate::ui) fn graph_offer(&self, action: Action) -> Option<&'static str> {
        let node = self.selected_node().map(|(layout, node)| &layout.nodes[node]);
        match action {
            Action::Focus => self.selected.map(|_| if self.graph.is_focused { "show all" } else { "focus" }),
            Action::Fold => node?.fan.and(Some(if self.is_on_folded_fan() { "open" } else { "fold" })),
            _ => self.other_edge().map(|_| "other edge"),
        }
    }

    /// Where the last step would have led along its next edge.
    fn other_edge(&self) -> Option<usize> {
        let ((layout, node), (from, motion)) = (self.selected_node()?, self.graph.came_from?);
        let from = &layout.nodes[layout.node_of(from)?];
        let ends = if motion == Motion::Left { &from.parents } else { &from.children };
        let at = ends.iter().position(|&end| end == node).filter(|_| ends.len() > 1)?;
        Some(ends[(at + 1) % ends.len()])
    }

    /// Returns whether the action was one of the graph's own.
    pub(in crate::ui) fn graph_act(&mut self, action: Action) -> bool {
        self.lay_out();
        let fan = self.selected_node().and_then(|(layout, node)| layout.nodes[node].fan);
        match action {
            Action::Move(motion) => self.move_in_graph(motion),
            Action::Pan(motion) => self.graph.pan(motion),
            Action::OtherEdge => self.select_node(self.other_edge()),
            Action::Zoom => self.graph.zoom = self.graph.zoom.next(),
            Action::Focus => self.graph.is_focused = !self.graph.is_focused,
            Action::Back if self.graph.is_focused => self.graph.is_focused = false,
            Action::Open | Action::Fold if self.is_on_folded_fan() => self.graph.opened.extend(fan),
            Action::Fold => self.graph.opened.retain(|first| Some(*first) != fan),
            _ => return false,
        }
        true
    }

    fn select_node(&mut self, node: Option<usize>) {
        if let Some((layout, node)) = self.graph.layout.as_ref().zip(node) {
            self.selected = Some(self.graph.marks.task_of(layout, node));
        }
    }

    fn move_in_graph(&mut self, motion: Motion) {
        let Some((layout, at)) = self.selected_node() else { return };
        let node = &layout.nodes[at];
        let back = self.graph.came_from.and_then(|(from, _)| layout.node_of(from));
        let nearest = |ends: &[usize]| {
            let distance = |&end: &usize| {
                (Some(end) != back, layout.nodes[end].level.abs_diff(node.level), layout.nodes[end].y.abs_diff(node.y))
            };
            ends.iter().copied().min_by_key(distance)
        };
        // With no edge to follow, it steps to the next column, so that every box can be reached.
        let beside = |level: Option<usize>| nearest(&layout.columns.get(level?)?.nodes);
        let column = &layout.columns[node.level].nodes;
        let to = match motion {
            Motion::Left => nearest(&node.parents).or_else(|| beside(node.level.checked_sub(1))),
            Motion::Right => nearest(&node.children).or_else(|| beside(Some(node.level + 1))),
            Motion::Top => layout.columns.first().and_then(|column| column.nodes.first().copied()),
            Motion::Bottom => layout.columns.last().and_then(|column| column.nodes.last().copied()),
            _ => column
                .get(motion.along(column.partition_point(|&other| layout.nodes[other].y < node.y), column.len(), 5))
                .copied(),
        };
        if to.is_some() && matches!(motion, Motion::Left | Motion::Right) {
            self.graph.came_from = self.selected.map(|from| (from, motion));
        }
        self.select_node(to.filter(|&to| to != at));
    }
}

/// `ix`, and what is within two steps above or below it.
fn neighbourhood(board: &Board, ix: TaskIx) -> Vec<TaskIx> {
    let is_near =
        |other: TaskIx| other == ix || board[ix].parents.contains(&other) || board.children(ix).contains(&other);
    let above = reach([ix], |other| board[other].parents.iter().copied().filter(move |_| is_near(other)));
    let below = reach([ix], |other| board.children(other).iter().copied().filter(move |_| is_near(other)));
    (&(&above | &below) | &BTreeSet::from([ix])).into_iter().collect()
}
