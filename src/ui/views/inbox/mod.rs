//! The inbox: all that needs a person, each with what it takes to answer.

mod pane;

use crate::base::text::{counted, listed};
use crate::board::away::{Item, Need};
use crate::board::{MissionIx, Status};
use crate::ui::canvas::{Canvas, Clickable};
use crate::ui::component::{Context, Request, Response, Scene, View};
use crate::ui::hints;
use crate::ui::keys::{Action, Motion};
use crate::ui::model::Model;
use crate::ui::parts::need_row::NeedRow;
use crate::ui::selection::Selection;
use crate::ui::target::{Target, task_need};
use crate::ui::widgets::{self, Lines};
use ratatui::layout::{Constraint, Layout, Margin, Rect};
use ratatui::text::{Line, Span};

const SIDE_BY_SIDE_FROM: u16 = 110;
const MOST_PAUSED: usize = 8;
const PAGE_LINES: usize = 5;

#[derive(Default)]
pub struct InboxView {
    /// The first item in view.
    top: usize,
    pane_scroll: usize,
}

impl InboxView {
    fn select(&mut self, item: Option<&Item>, selection: &mut Selection) {
        if let Some(item) = item {
            selection.select_need(item.need);
            self.pane_scroll = 0;
        }
    }

    fn draw_list(&mut self, canvas: &mut Canvas, area: Rect, scene: &Scene, selected: Option<usize>, is_wide: bool) {
        let items = scene.model.inbox();
        // Beside the pane, an item has two rows and a blank one.
        let list = if is_wide { area.inner(Margin::new(0, 1)) } else { area };
        let pitch = if is_wide { 3 } else { 1 };
        let shown = usize::from(list.height + u16::from(is_wide)) / pitch;
        widgets::keep_in_view(&mut self.top, selected, items.len(), shown);
        for (row, item) in items.iter().skip(self.top).take(shown).enumerate() {
            let area = Rect { y: list.y + (row * pitch) as u16, height: pitch.min(2) as u16, ..list };
            draw_item(canvas, area.intersection(list), scene, *item);
        }
    }
}

impl View for InboxView {
    fn handle(&mut self, action: Action, context: &mut Context) -> Response {
        match action {
            Action::Move(motion @ (Motion::PageDown | Motion::PageUp)) => {
                self.pane_scroll = motion.along(self.pane_scroll, usize::MAX, PAGE_LINES);
            }
            Action::Move(motion) => {
                let items = context.model.inbox();
                let to = position(items, context.selection).map_or(0, |at| motion.along(at, items.len(), 1));
                self.select(items.get(to), context.selection);
            }
            _ => return Response::Ignored,
        }
        Response::DONE
    }

    fn draw(&mut self, canvas: &mut Canvas, area: Rect, scene: &Scene) {
        let model = scene.model;
        let items = model.inbox();
        if items.is_empty() {
            return widgets::placard(canvas.buffer, area, nothing_listed(model));
        }
        let is_wide = area.width >= SIDE_BY_SIDE_FROM;
        let [list, pane] = if model.is_guest {
            [Rect::ZERO, area]
        } else if is_wide {
            Layout::horizontal([Constraint::Length((area.width / 3).min(56)), Constraint::Fill(1)]).areas(area)
        } else {
            let rows = items.len().min((area.height / 4).into()) as u16;
            Layout::vertical([Constraint::Length(rows), Constraint::Fill(1)]).areas(area)
        };
        let selected = position(items, scene.selection);
        if !list.is_empty() {
            self.draw_list(canvas, list, scene, selected, is_wide);
        }
        match selected {
            Some(at) => {
                let count = format!("{} of {}", at + 1, items.len());
                pane::draw(canvas, pane, scene, items[at].need, &count, &mut self.pane_scroll);
            }
            None => {
                let text =
                    format!("That has been dealt with. Press {} for the next.", model.keys.label(Action::NextNeed));
                widgets::placard(canvas.buffer, pane, vec![Line::styled(text, model.theme.muted)]);
            }
        }
    }

    fn hint(&self, action: Action, scene: &Scene) -> Option<&'static str> {
        hints::in_a_list(action, scene)
    }

    fn target(&self, model: &Model, selection: &Selection) -> Target {
        let board = &model.board;
        let task = selection.need.and_then(Need::task);
        let mut target = Target::of_need(board, selection, selection.need, task).with_marks(selection);
        target.shown_need = selection.need;
        // An item that someone else has dealt with must not pass the key on to its mission's need.
        if let Some(ix) = target.task.filter(|_| !matches!(selection.need, Some(Need::Assumption(_)))) {
            let is_listed_apart = |need: &Need| matches!(need, Need::Assumption(_));
            let own_work = selection.need.filter(|need| *need == Need::Merge(ix));
            target.need =
                task_need(board, ix).and_then(|need| if is_listed_apart(&need) { own_work } else { Some(need) });
        }
        target
    }

    fn enter(&mut self, context: &mut Context) {
        let items = context.model.inbox();
        let jumped_to = context.selection.jumped_to.filter(|need| need.task() == context.selection.task);
        let chosen = items.iter().find(|item| Some(item.need) == jumped_to).or(items.first());
        context.selection.need = None;
        chosen.into_iter().for_each(|item| context.selection.select_need(item.need));
        self.pane_scroll = 0;
    }

    /// With nothing selected, what arrives is. An item dealt with elsewhere stays selected, and inert.
    fn prepare(&mut self, model: &Model, selection: &mut Selection, _: Rect) -> Vec<Request> {
        if model.inbox().is_empty() {
            selection.need = None;
        } else if selection.need.is_none() && model.unanswered.is_empty() {
            self.select(model.inbox().first(), selection);
        }
        Vec::new()
    }

    fn reveal(&mut self, _: Need) -> bool {
        self.pane_scroll = 0;
        true
    }

    fn move_on(&mut self, context: &mut Context) -> Vec<Request> {
        let items = context.model.inbox();
        let (before, from) = items.split_at(position(items, context.selection).unwrap_or(0));
        let dealt_with = context.selection.need.take();
        let is_left = |item: &&Item| {
            Some(item.need) != dealt_with && item.need.task().is_none_or(|ix| !context.target.marked.contains(&ix))
        };
        self.select(from.iter().chain(before).find(is_left), context.selection);
        Vec::new()
    }

    fn scroll_by(&mut self, lines: isize) {
        self.pane_scroll = self.pane_scroll.saturating_add_signed(lines);
    }

    fn click(&mut self, clicked: Clickable, context: &mut Context) -> Vec<Request> {
        if let Clickable::Need(need) = clicked {
            context.selection.select_need(need);
            self.pane_scroll = 0;
        }
        Vec::new()
    }
}

fn position(items: &[Item], selection: &Selection) -> Option<usize> {
    items.iter().position(|item| Some(item.need) == selection.need)
}

fn nothing_listed(model: &Model) -> Lines {
    let Model { board, theme, .. } = model;
    if model.listing.tally.needs > 0 {
        let key = model.keys.label(Action::NextNeed);
        let text = format!("What needs you is hidden by the filter. Press {key} to see it.");
        return vec![Line::styled(text, theme.warning())];
    }
    let paused = |ix: MissionIx| {
        let text = format!(
            "Mission {} is paused, with {} to do.",
            widgets::fit(&board[ix].name, 30),
            counted(board.unfinished(ix), "task")
        );
        Line::from(vec![Span::styled("‖ ", theme.warning()), text.into()])
    };
    let mut lines: Lines =
        board.missions().filter(|&ix| board.is_paused_with_work(ix)).take(MOST_PAUSED).map(paused).collect();
    lines.push(match lines.is_empty() {
        true => Line::from(vec![widgets::sign(Status::Done, theme), "Nothing needs you.".into()]),
        false => {
            Line::styled(format!("  {} on one of its cards resumes it.", model.keys.label(Action::Pause)), theme.accent)
        }
    });
    let held: usize = board.missions().map(|ix| board.held_in(ix).len()).sum();
    let held = if held > 0 { format!(", and {held} on hold") } else { String::new() };
    lines.push(Line::styled(format!("  {} running{held}.", counted(model.running_count(), "task")), theme.muted));
    let cancelled = widgets::fit(&listed(board.stranding().map(|ix| board.name(ix)), 3), 60);
    if !cancelled.is_empty() {
        lines.push(Line::styled(format!("  Some wait for cancelled work: {cancelled}."), theme.warning()));
    }
    lines
}

fn draw_item(canvas: &mut Canvas, area: Rect, scene: &Scene, item: Item) {
    let model = scene.model;
    let need = item.need;
    let mut row = NeedRow::of(&model.board, item, model.now);
    row.point = need.task().map_or(row.point.clone(), |ix| model.relative(ix, &row.point));
    let is_marked = need.task().is_some_and(|ix| scene.selection.marked.contains(&ix));
    row.draw(canvas.buffer, area, None, scene.selection.need == Some(need), is_marked, &model.theme);
    canvas.clickable(area, Clickable::Need(need));
}
