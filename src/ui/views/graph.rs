//! The graph view: what is laid out, which part is in view, and moving along its edges.

use crate::base::text::listed;
use crate::board::{Board, TaskIx};
use crate::ui::canvas::{Canvas, Clickable};
use crate::ui::component::{Context, Loaded, Request, Response, Scene, View};
use crate::ui::effect::Effect;
use crate::ui::graph::{Highlights, Layout, Node, Shape, Viewport, Zoom};
use crate::ui::keys::{Action, KeyScope, Motion};
use crate::ui::listing::Filter;
use crate::ui::model::Model;
use crate::ui::parts::graph_picture::{self, GraphPicture};
use crate::ui::parts::{preview, rails_picture};
use crate::ui::selection::Selection;
use crate::ui::target::Target;
use crate::ui::theme::Theme;
use crate::ui::{hints, widgets};
use ratatui::layout::{Margin, Position, Rect};
use ratatui::text::{Line, Span};
use std::collections::BTreeSet;
use std::rc::Rc;

/// Up to this many tasks are laid out between two frames; more go to another thread.
const AT_ONCE: usize = 300;
const PAGE: usize = 5;

/// A change in any of these calls for a new layout.
#[derive(PartialEq)]
struct LayoutInputs {
    board_shape: u64,
    /// How many tasks pass the filter, which a status or an archive can change, and a sum over them.
    listed: (usize, u64),
    filter: Filter,
    zoom: Option<Zoom>,
    room: Rect,
    focus: Option<TaskIx>,
    opened: BTreeSet<TaskIx>,
}

#[derive(Default)]
pub struct GraphView {
    /// `None` until a person chooses: boxes if they fit, else rails.
    zoom: Option<Zoom>,
    /// Whether only the selection's neighbourhood is shown.
    is_focused: bool,
    /// The fans that are open, each by its first task.
    opened: BTreeSet<TaskIx>,
    layout: Option<Rc<Layout>>,
    asked_for: Option<LayoutInputs>,
    /// The ticket of the layout that another thread is making. Only one is, however fast the shape changes.
    awaited: Option<u64>,
    last_ticket: u64,
    viewport: Viewport,
    /// The selection that the viewport was last brought to; panning may leave it.
    aimed_at: Option<TaskIx>,
    /// The task that the last step along an edge came from, and its direction.
    came_from: Option<(TaskIx, Motion)>,
    highlights: Highlights,
}

impl GraphView {
    fn set_layout(&mut self, layout: Option<Rc<Layout>>) {
        self.layout = layout;
        self.aimed_at = None;
        self.highlights = Highlights::default();
    }

    fn selected_node(&self, selection: &Selection) -> Option<(&Layout, usize)> {
        let layout = self.layout.as_deref()?;
        Some((layout, layout.node_of(selection.task?)?))
    }

    /// The first task of the fan that the selection is in, open or folded.
    fn selected_fan(&self, selection: &Selection) -> Option<TaskIx> {
        let (layout, node) = self.selected_node(selection)?;
        layout.nodes[node].fan
    }

    fn folded_fan(&self, selection: &Selection) -> Option<&[TaskIx]> {
        let (layout, node) = self.selected_node(selection)?;
        let tasks = &layout.nodes[node].tasks[..];
        (tasks.len() > 1).then_some(tasks)
    }

    /// Where the last step would have led along its next edge.
    fn along_other_edge(&self, selection: &Selection) -> Option<TaskIx> {
        let (layout, node) = self.selected_node(selection)?;
        let (from, motion) = self.came_from?;
        let from = &layout.nodes[layout.node_of(from)?];
        let ends = if motion == Motion::Left { &from.parents } else { &from.children };
        if ends.len() < 2 {
            return None;
        }
        let at = ends.iter().position(|&end| end == node)?;
        Some(self.highlights.task_of(layout, ends[(at + 1) % ends.len()]))
    }

    fn move_selection(&mut self, motion: Motion, selection: &mut Selection) {
        let Some((layout, at)) = self.selected_node(selection) else { return };
        let back = self.came_from.and_then(|(from, _)| layout.node_of(from));
        let Some(to) = step(layout, at, motion, back) else { return };
        let from = selection.task;
        if to != at {
            selection.task = Some(self.highlights.task_of(layout, to));
        }
        if matches!(motion, Motion::Left | Motion::Right) {
            self.came_from = from.map(|from| (from, motion));
        }
    }

    fn pan(&mut self, motion: Motion) {
        let viewport = &mut self.viewport;
        match motion {
            Motion::Left => viewport.x = viewport.x.saturating_sub(12),
            Motion::Right => viewport.x += 12,
            Motion::Up => viewport.y = viewport.y.saturating_sub(4),
            _ => viewport.y += 4,
        }
    }

    /// Brings a new selection into view with some room around it, and keeps the viewport on the drawing.
    fn aim(&mut self, layout: &Layout, room: Rect, selected: Option<TaskIx>) {
        let viewport = &mut self.viewport;
        let width =
            if layout.zoom == Zoom::Rails { rails_picture::room_for_lanes(room.width) } else { room.width.into() };
        let height = usize::from(room.height);
        let is_resized = viewport.width != width || viewport.height != height;
        if (self.aimed_at != selected || is_resized)
            && let Some(node) = selected.and_then(|ix| layout.node_of(ix))
        {
            let follow = |start: usize, size: usize, from: usize, to: usize| {
                let margin = size.saturating_sub(to - from) / 3;
                start.max((to + margin).saturating_sub(size)).min(from.saturating_sub(margin))
            };
            let node = &layout.nodes[node];
            viewport.x = follow(viewport.x, width, node.x, node.x + node.width);
            viewport.y = follow(viewport.y, height, node.y.saturating_sub(1), node.y + 2);
        }
        self.aimed_at = selected;
        *viewport = Viewport {
            x: viewport.x.min(layout.width.saturating_sub(width)),
            y: viewport.y.min(layout.height.saturating_sub(height)),
            width,
            height,
        };
    }

    fn why_blank(&self, model: &Model) -> String {
        if self.awaited.is_some() {
            "Laying out the graph…".to_owned()
        } else if self.layout.is_some() {
            "No task matches.".to_owned()
        } else {
            let key = model.keys.label(Action::Focus);
            format!("This graph is too tangled to draw whole. Press {key} for the selection's neighbourhood.")
        }
    }

    fn legend(&self, layout: &Layout, theme: &Theme) -> Line<'static> {
        let Viewport { x, y, width, height } = self.viewport;
        let sides = [(x > 0, "←"), (y > 0, "↑"), (y + height < layout.height, "↓"), (x + width < layout.width, "→")];
        let is_in_view = |node: &&Node| {
            (y..y + height).contains(&node.y)
                && (layout.zoom == Zoom::Rails || node.x < x + width && node.x + node.width > x)
        };
        let hidden: usize = layout.nodes.iter().filter(|node| !is_in_view(node)).map(|node| node.tasks.len()).sum();
        let count = if hidden > 0 { format!("{hidden} ") } else { String::new() };
        let arrows: String = sides.into_iter().filter(|(has_more, _)| *has_more).map(|(_, arrow)| arrow).collect();
        let mut line = Line::default();
        if !self.highlights.critical.is_empty() {
            line.push_span(Span::styled("◆ critical path  ", theme.critical));
        }
        if self.is_focused {
            line.push_span(Span::styled("focused  ", theme.accent));
        }
        if !arrows.is_empty() {
            line.push_span(Span::styled(format!("{count}more {arrows} "), theme.muted));
        }
        line
    }
}

impl View for GraphView {
    fn handle(&mut self, action: Action, context: &mut Context) -> Response {
        let selection = &mut *context.selection;
        let fan = self.selected_fan(selection);
        let shown = self.layout.as_ref().map_or(Zoom::Boxes, |layout| layout.zoom);
        match action {
            Action::Move(motion) => self.move_selection(motion, selection),
            Action::Pan(motion) => self.pan(motion),
            Action::OtherEdge => selection.task = self.along_other_edge(selection).or(selection.task),
            Action::Zoom => self.zoom = Some(self.zoom.unwrap_or(shown).next()),
            Action::Focus => self.is_focused = !self.is_focused,
            Action::Back if self.is_focused => self.is_focused = false,
            Action::Open | Action::Fold if self.folded_fan(selection).is_some() => {
                // The form must not change under the person's hands.
                self.zoom.get_or_insert(shown);
                self.opened.extend(fan);
            }
            Action::Fold => self.opened.retain(|first| Some(*first) != fan),
            _ => return Response::Ignored,
        }
        Response::DONE
    }

    fn prepare(&mut self, model: &Model, selection: &mut Selection, area: Rect) -> Vec<Request> {
        let room = Rect { height: area.height.saturating_sub(preview::strip_height(area) + 1), ..area }
            .inner(Margin::new(1, 0));
        let inputs = LayoutInputs {
            board_shape: model.board.shape(),
            room,
            listed: (model.listing.tasks.len(), model.listing.tasks.iter().map(|ix| u64::from(ix.0)).sum()),
            filter: selection.filter.clone(),
            zoom: self.zoom,
            focus: if self.is_focused { selection.task } else { None },
            opened: self.opened.clone(),
        };
        if self.asked_for.as_ref() == Some(&inputs) || self.awaited.is_some() {
            return Vec::new();
        }
        let tasks = match inputs.focus {
            Some(ix) => neighbourhood(&model.board, ix),
            None => model.listing.tasks.clone(),
        };
        self.asked_for = Some(inputs);
        let shape_in = |zoom, tasks| Shape {
            rows: room.height.into(),
            ..graph_picture::shape(&model.board, tasks, zoom, self.opened.clone())
        };
        let fits = |layout: &Layout| layout.width <= room.width.into() && layout.height <= room.height.into();
        if self.zoom.is_none()
            && tasks.len() <= AT_ONCE
            && let Some(boxes) = Layout::of(&shape_in(Zoom::Boxes, tasks.clone())).filter(fits)
        {
            self.set_layout(Some(Rc::new(boxes)));
            return Vec::new();
        }
        let shape = shape_in(self.zoom.unwrap_or(Zoom::Rails), tasks);
        if shape.tasks.len() <= AT_ONCE {
            self.set_layout(Layout::of(&shape).map(Rc::new));
            return Vec::new();
        }
        self.last_ticket += 1;
        self.awaited = Some(self.last_ticket);
        vec![Request::Effect(Effect::LayOut(self.last_ticket, shape))]
    }

    fn draw(&mut self, canvas: &mut Canvas, area: Rect, scene: &Scene) {
        let model = scene.model;
        let area = preview::draw_strip_with(canvas.buffer, area, scene, |ix| neighbours_line(model, ix));
        let Some(layout) = self.layout.clone().filter(|layout| !layout.nodes.is_empty()) else {
            return widgets::placard(canvas.buffer, area, vec![Line::styled(self.why_blank(model), model.theme.muted)]);
        };
        let selected = scene.selection.task;
        self.highlights.update(&layout, &model.board, selected.and_then(|ix| layout.node_of(ix)));
        let room = Rect { height: area.height.saturating_sub(1), ..area }.inner(Margin::new(1, 0));
        self.aim(&layout, room, selected);

        let margin = |room: u16, used: usize| room.saturating_sub(used.min(room.into()) as u16) / 2;
        let centred = room.inner(Margin::new(margin(room.width, layout.width), margin(room.height, layout.height)));
        let picture = GraphPicture { scene, layout: &layout, highlights: &self.highlights };
        let drawn = if layout.zoom == Zoom::Rails {
            picture.draw_rails(canvas.buffer, room, self.viewport)
        } else {
            picture.draw(canvas.buffer, centred, self.viewport)
        };
        for (area, node) in drawn {
            let task = match selected {
                Some(ix) if self.highlights.selected == Some(node) => ix,
                _ => self.highlights.task_of(&layout, node),
            };
            canvas.clickable(area, Clickable::Task(task));
        }
        widgets::put(canvas.buffer, area, room.height.into(), self.legend(&layout, &model.theme).right_aligned());
    }

    fn hint(&self, action: Action, scene: &Scene) -> Option<&'static str> {
        let selection = scene.selection;
        let is_folded = self.folded_fan(selection).is_some();
        match action {
            // There it opens the fan, which has its own hint.
            Action::Open if is_folded => None,
            Action::Fold if self.selected_fan(selection).is_some() => Some(if is_folded { "open" } else { "fold" }),
            Action::Zoom if selection.task.is_some() => Some("zoom"),
            Action::Focus if selection.task.is_some() => Some(if self.is_focused { "show all" } else { "focus" }),
            Action::OtherEdge if self.along_other_edge(selection).is_some() => Some("other edge"),
            Action::NewTask => Some("new task"),
            _ => hints::in_a_list(action, scene),
        }
    }

    fn target(&self, model: &Model, selection: &Selection) -> Target {
        let mut target = Target::new(&model.board, selection, selection.task).with_marks(selection);
        if let Some(fan) = self.folded_fan(selection) {
            target.group = fan.to_vec();
        }
        target
    }

    fn key_scope(&self) -> KeyScope {
        KeyScope::Graph
    }

    fn wheel(&mut self, motion: Motion, _: &[Clickable], _: &mut Context) -> Vec<Request> {
        self.pan(motion);
        Vec::new()
    }

    fn drag(&mut self, from: Position, to: Position) {
        self.viewport.x = (self.viewport.x + usize::from(from.x)).saturating_sub(to.x.into());
        self.viewport.y = (self.viewport.y + usize::from(from.y)).saturating_sub(to.y.into());
    }

    fn receive(&mut self, loaded: &Loaded) {
        if let Loaded::Layout(ticket, layout) = loaded
            && self.awaited == Some(*ticket)
        {
            self.awaited = None;
            self.set_layout(layout.clone());
        }
    }

    fn drop_caches(&mut self) {
        self.asked_for = None;
        self.highlights = Highlights::default();
    }

    /// Tickets count on, so that a layout of the old board is not taken for one of the new.
    fn forget_board(&mut self) {
        *self = GraphView { last_ticket: self.last_ticket, ..GraphView::default() };
    }
}

/// The node that `motion` leads to from the node `at`. Among edges, it prefers the one to `back`.
fn step(layout: &Layout, at: usize, motion: Motion, back: Option<usize>) -> Option<usize> {
    let node = &layout.nodes[at];
    let nearest = |ends: &[usize]| {
        let distance = |&end: &usize| {
            (Some(end) != back, layout.nodes[end].level.abs_diff(node.level), layout.nodes[end].y.abs_diff(node.y))
        };
        ends.iter().copied().min_by_key(distance)
    };
    // With no edge to follow, it steps to the next column, so that every box can be reached.
    let in_column = |level: usize| nearest(&layout.columns.get(level)?.nodes);
    match motion {
        Motion::Left if layout.zoom == Zoom::Rails => nearest(&node.parents),
        Motion::Right if layout.zoom == Zoom::Rails => nearest(&node.children),
        _ if layout.zoom == Zoom::Rails => Some(motion.along(at, layout.nodes.len(), 2 * PAGE)),
        Motion::Left => nearest(&node.parents).or_else(|| in_column(node.level.checked_sub(1)?)),
        Motion::Right => nearest(&node.children).or_else(|| in_column(node.level + 1)),
        Motion::Top => layout.columns.first()?.nodes.first().copied(),
        Motion::Bottom => layout.columns.last()?.nodes.last().copied(),
        _ => {
            let column = &layout.columns[node.level].nodes;
            let row = column.partition_point(|&other| layout.nodes[other].y < node.y);
            column.get(motion.along(row, column.len(), PAGE)).copied()
        }
    }
}

/// `ix`, and what is within two steps above or below it, in creation order.
fn neighbourhood(board: &Board, ix: TaskIx) -> Vec<TaskIx> {
    let mut near = BTreeSet::from([ix]);
    for &parent in &board[ix].parents {
        near.insert(parent);
        near.extend(&board[parent].parents);
    }
    for &child in board.children(ix) {
        near.insert(child);
        near.extend(board.children(child));
    }
    near.into_iter().collect()
}

/// `← a and b  → c`
fn neighbours_line(model: &Model, ix: TaskIx) -> Line<'static> {
    let board = &model.board;
    let parents = listed(board[ix].parents.iter().map(|&other| &board[other].id), 4);
    let children = listed(board.children(ix).iter().map(|&other| &board[other].id), 4);
    let mut line = Line::default();
    for (arrow, names) in [("←", parents), ("→", children)] {
        if !names.is_empty() {
            line.push_span(Span::styled(arrow, model.theme.accent));
            line.push_span(format!(" {}  ", widgets::fit(&names, 200)));
        }
    }
    line
}
