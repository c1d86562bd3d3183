//! The graph view: moving along edges, and what stands out around the selection.

use crate::board::graph::reach;
use crate::board::task::Origin;
use crate::board::{Board, MissionIx, Status, TaskIx};
use crate::ui::App;
use crate::ui::app::{Effect, Hit};
use crate::ui::graph::{Emphasis, Layout, Shape, Viewport, Zoom};
use crate::ui::keys::{Action, Motion};
use crate::ui::theme::glyph;
use crate::ui::widgets;
use ratatui::buffer::Buffer;
use ratatui::layout::{Margin, Position, Rect};
use ratatui::style::Style;
use ratatui::text::{Line, Span};
use ratatui::widgets::{Block, BorderType, Widget};
use std::collections::BTreeSet;
use unicode_width::UnicodeWidthStr;

/// Up to this many tasks are laid out between two frames; more go to another thread.
const AT_ONCE: usize = 300;
/// The order in which a folded fan's statuses call for attention.
const URGENCY: [Status; 7] =
    [Status::Failed, Status::Blocked, Status::Running, Status::Ready, Status::Todo, Status::Cancelled, Status::Done];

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

/// By node, and kept until the selection or the board changes.
#[derive(Default)]
struct Marks {
    selected: Option<usize>,
    above: Vec<bool>,
    below: Vec<bool>,
    critical_at: Option<u64>,
    /// The next node on the critical path, for those on it.
    critical: std::collections::BTreeMap<usize, usize>,
    /// How many tasks of each status a folded node has, and its most urgent one.
    folds: std::collections::BTreeMap<usize, ([usize; 7], TaskIx)>,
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

impl Marks {
    fn update(&mut self, layout: &Layout, board: &Board, selected: Option<usize>) {
        if self.selected != selected || self.above.len() != layout.nodes.len() {
            let flood = |next: fn(&Layout, usize) -> &[usize]| {
                let (mut reached, mut stack) = (vec![false; layout.nodes.len()], Vec::from_iter(selected));
                while let Some(node) = stack.pop() {
                    if !std::mem::replace(&mut reached[node], true) {
                        stack.extend(next(layout, node));
                    }
                }
                reached
            };
            (self.above, self.below) =
                (flood(|layout, node| &layout.nodes[node].parents), flood(|layout, node| &layout.nodes[node].children));
            self.selected = selected;
        }
        if self.critical_at.replace(board.seq()) != Some(board.seq()) {
            let longest = |tasks: &mut dyn Iterator<Item = TaskIx>| {
                tasks
                    .filter(|&ix| !board[ix].status().is_finished() && layout.node_of(ix).is_some())
                    .min_by_key(|&ix| std::cmp::Reverse(board.rank(ix)))
            };
            let start =
                longest(&mut board.tasks().filter(|&ix| board.parents_done(ix) && !board.children(ix).is_empty()));
            let path = std::iter::successors(start, |&ix| longest(&mut board.children(ix).iter().copied()));
            let nodes: Vec<usize> = path.filter_map(|ix| layout.node_of(ix)).collect();
            self.critical = nodes.iter().copied().zip(nodes.iter().copied().skip(1).chain([usize::MAX])).collect();
            let tally = |tasks: &[TaskIx]| {
                let mut counts = [0; 7];
                tasks.iter().for_each(|&ix| counts[board[ix].status() as usize] += 1);
                let urgent = URGENCY.into_iter().find(|&status| counts[status as usize] > 0);
                (counts, tasks.iter().copied().find(|&ix| Some(board[ix].status()) == urgent).unwrap_or(tasks[0]))
            };
            self.folds = layout
                .nodes
                .iter()
                .enumerate()
                .filter(|(_, node)| node.tasks.len() > 1)
                .map(|(at, node)| (at, tally(&node.tasks)))
                .collect();
        }
    }

    fn is_related(&self, node: usize) -> bool {
        self.selected.is_none() || self.above[node] || self.below[node]
    }

    fn edge(&self, from: usize, to: usize) -> Emphasis {
        if self.selected == Some(from) || self.selected == Some(to) {
            Emphasis::Direct
        } else if self.above[to] || self.below[from] {
            Emphasis::Related
        } else if self.critical.get(&from) == Some(&to) {
            Emphasis::Critical
        } else {
            Emphasis::Plain
        }
    }

    /// The task that a node stands for when it is selected.
    fn task_of(&self, layout: &Layout, node: usize) -> TaskIx {
        self.folds.get(&node).map_or(layout.nodes[node].tasks[0], |(_, urgent)| *urgent)
    }
}

impl App {
    fn graph_shape(&self, tasks: Vec<TaskIx>, zoom: Zoom) -> Shape {
        let most = if zoom == Zoom::Boxes { 24 } else { 12 };
        let least = |ix: TaskIx| if zoom == Zoom::Boxes { self.badge(ix).width().saturating_sub(2) } else { 0 };
        Shape::of(&self.board, tasks, zoom, |ix| {
            crate::board::text::head(self.board[ix].title(), 200).width().clamp(1, most).max(least(ix))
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

    pub(in crate::ui) fn graph_offer(&self, action: Action) -> Option<&'static str> {
        let node = self.selected_node().map(|(layout, node)| &layout.nodes[node]);
        match action {
            Action::Focus => self.selected.map(|_| if self.graph.is_focused { "show all" } else { "focus" }),
            Action::Fold => node?.fan.and(Some(if node?.tasks.len() > 1 { "open" } else { "fold" })),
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
        let node = self.selected_node().map(|(layout, node)| &layout.nodes[node]);
        let (fan, is_folded) = (node.and_then(|node| node.fan), node.is_some_and(|node| node.tasks.len() > 1));
        match action {
            Action::Move(motion) => self.move_in_graph(motion),
            Action::Pan(motion) => self.graph.pan(motion),
            Action::Sibling => self.select_node(self.other_edge()),
            Action::Zoom => self.graph.zoom = [Zoom::Compact, Zoom::Signs, Zoom::Boxes][self.graph.zoom as usize],
            Action::Focus => self.graph.is_focused = !self.graph.is_focused,
            Action::Back if self.graph.is_focused => self.graph.is_focused = false,
            Action::Open | Action::Fold if is_folded => self.graph.opened.extend(fan),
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
            let style =
                [theme.muted, theme.critical, Style::new().bold(), theme.accent.bold()][cell.emphasis() as usize];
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
                Span::styled(self.badge(ix), theme.muted),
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

/// `ix`, and what is within two steps above or below it.
fn neighbourhood(board: &Board, ix: TaskIx) -> Vec<TaskIx> {
    let is_near =
        |other: TaskIx| other == ix || board[ix].parents.contains(&other) || board.children(ix).contains(&other);
    let above = reach([ix], |other| board[other].parents.iter().copied().filter(move |_| is_near(other)));
    let below = reach([ix], |other| board.children(other).iter().copied().filter(move |_| is_near(other)));
    (&(&above | &below) | &BTreeSet::from([ix])).into_iter().collect()
}
