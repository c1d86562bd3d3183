//! The timeline: attempts as bars, the waits for a person between them, and the event feed.

use crate::base::moment::Moment;
use crate::base::units::{Millis, Time};
use crate::board::{Status, TaskIx};
use crate::ui::canvas::{Canvas, Clickable};
use crate::ui::component::{Context, Request, Response, Scene, View, select_or_open};
use crate::ui::keys::{Action, ViewId};
use crate::ui::listing::{first_moment, waits_for_a_person};
use crate::ui::overlays::MomentBox;
use crate::ui::parts::{feed, preview, task_line};
use crate::ui::theme::Theme;
use crate::ui::{hints, widgets};
use ratatui::layout::{Constraint, Layout, Rect};
use ratatui::style::Style;
use ratatui::text::{Line, Span};

const WAITING: &str = "░";
const TOTAL_WIDTH: usize = 8;
/// The least cells between two labels of the axis.
const TICK_ROOM: u64 = 12;
const ZOOM_LEVELS: u32 = 4;
const PAGE: usize = 10;

#[derive(Default)]
pub struct TimelineView {
    /// The first row in view.
    top: usize,
    /// Each level shows a quarter as much time as the one before.
    zoom: u32,
}

impl TimelineView {
    /// All of the period, or when zoomed, the part around the selection's latest attempt.
    fn scale(&self, scene: &Scene, cells: usize) -> Scale {
        let model = scene.model;
        let start = model.listing.start;
        let end = model.listing.end.unwrap_or(model.now);
        let whole = end.since(start).0.max(1);
        let length = (whole >> (2 * self.zoom)).max(1);
        let task = scene.selection.task.map(|ix| &model.board[ix]);
        let focus = task
            .and_then(|task| task.attempts.last().map(|attempt| attempt.started).or(first_moment(task)))
            .unwrap_or(end);
        let skipped = focus.since(start).0.saturating_sub(length / 4).min(whole - length);
        Scale { start: start + Millis(skipped), length, cells }
    }
}

impl View for TimelineView {
    fn handle(&mut self, action: Action, context: &mut Context) -> Response {
        match action {
            Action::Move(motion) => {
                let listing = &context.model.listing;
                let row = context.selection.task.and_then(|ix| listing.timeline_row(ix));
                let to = row.map_or(0, |row| motion.along(row, listing.timeline.len(), PAGE));
                if let Some(&ix) = listing.timeline.get(to) {
                    context.selection.task = Some(ix);
                }
            }
            Action::GoToMoment => {
                let board = &context.model.board;
                let started = context
                    .target
                    .task
                    .map(|ix| board[ix].attempts.last().map_or(board[ix].since_seq, |attempt| attempt.started_seq));
                return Response::Taken(vec![Request::open(MomentBox::new(started))]);
            }
            Action::Zoom => self.zoom = (self.zoom + 1) % ZOOM_LEVELS,
            _ => return Response::Ignored,
        }
        Response::DONE
    }

    fn draw(&mut self, canvas: &mut Canvas, area: Rect, scene: &Scene) {
        let model = scene.model;
        let theme = &model.theme;
        let tasks = &model.listing.timeline;
        let area = preview::draw_strip(canvas.buffer, area, scene);
        let feed_rows = (area.height / 3).max(area.height.saturating_sub(tasks.len().clamp(3, 1000) as u16 + 2));
        let [axis_area, bars, legend_area, feed_area] = Layout::vertical([
            Constraint::Length(1),
            Constraint::Fill(1),
            Constraint::Length(1),
            Constraint::Length(feed_rows),
        ])
        .areas(area);
        feed::draw(canvas.buffer, feed_area, scene);
        if tasks.is_empty() {
            return widgets::placard(canvas.buffer, bars, vec![Line::styled("Nothing has run yet.", theme.muted)]);
        }
        let label_width = usize::from(area.width / 4).min(36);
        let scale = self.scale(scene, usize::from(area.width).saturating_sub(label_width + TOTAL_WIDTH + 4));
        let origin = model.listing.start;
        let from = widgets::pad(format!(" from {}", model.time_of_day(origin)), label_width + 4);
        widgets::put(canvas.buffer, axis_area, 0, Span::styled(from + &axis(scale, origin), theme.muted));

        for (cell, column) in axis_area.columns().skip(label_width + 4).take(scale.cells).enumerate() {
            canvas.clickable(column, Clickable::Moment(scale.time(cell)));
        }
        let selected = scene.selection.task.and_then(|ix| model.listing.timeline_row(ix));
        let top = widgets::keep_in_view(&mut self.top, selected, tasks.len(), bars.height.into());
        for (row, &ix) in tasks[top..].iter().take(bars.height.into()).enumerate() {
            widgets::put(canvas.buffer, bars, row, task_row(scene, ix, label_width, scale));
            canvas.clickable(widgets::row_of(bars, row), Clickable::Task(ix));
        }
        widgets::put(canvas.buffer, legend_area, 0, legend(theme).right_aligned());
    }

    fn click(&mut self, clicked: Clickable, context: &mut Context) -> Vec<Request> {
        match clicked {
            Clickable::Moment(time) => vec![Request::ShowView(ViewId::BOARD), Request::Visit(Moment::Time(time))],
            _ => select_or_open(clicked, context),
        }
    }

    fn hint(&self, action: Action, scene: &Scene) -> Option<&'static str> {
        match action {
            Action::GoToMoment => Some("go to a moment"),
            Action::Zoom if scene.target.task.is_some() => Some("zoom"),
            _ => hints::in_a_list(action, scene),
        }
    }
}

/// A stretch of time laid over a row of cells.
#[derive(Clone, Copy)]
struct Scale {
    start: Time,
    length: u64,
    cells: usize,
}

impl Scale {
    fn time(self, cell: usize) -> Time {
        self.start + Millis((u128::from(self.length) * cell as u128 / self.cells.max(1) as u128) as u64)
    }

    fn cell(self, time: Time) -> usize {
        (u128::from(time.since(self.start).0) * self.cells as u128 / u128::from(self.length)) as usize
    }

    /// Anything in view gets at least one cell, however short.
    fn cover(self, from: Time, to: Time) -> std::ops::Range<usize> {
        if to < self.start || from > self.start + Millis(self.length) || self.cells == 0 {
            return 0..0;
        }
        let first = self.cell(from).min(self.cells - 1);
        first..self.cell(to).clamp(first + 1, self.cells)
    }
}

fn bar_sign(status: Status) -> &'static str {
    match status {
        Status::Failed => "✗",
        Status::Cancelled => "▒",
        _ => "▇",
    }
}

fn legend(theme: &Theme) -> Line<'static> {
    let entries = [
        (bar_sign(Status::Done), Status::Done, "ran"),
        (bar_sign(Status::Failed), Status::Failed, "went wrong"),
        (bar_sign(Status::Cancelled), Status::Cancelled, "stopped"),
        (WAITING, Status::Blocked, "waited for a person"),
    ];
    let spans = |(sign, status, word)| {
        [Span::styled(format!(" {sign} "), theme.status(status)), Span::styled(format!("{word} "), theme.muted)]
    };
    entries.into_iter().flat_map(spans).collect()
}

/// Ticks at round spans of time since `origin`.
fn axis(scale: Scale, origin: Time) -> String {
    let steps =
        [1, 10, 100, 500, 1000, 2000, 5000, 10_000, 30_000, 60_000, 300_000, 900_000, 1_800_000, 3_600_000, 21_600_000];
    let least = scale.length * TICK_ROOM / scale.cells.max(1) as u64;
    let step = steps.into_iter().find(|step| *step >= least).unwrap_or(least.next_multiple_of(86_400_000));
    let ticks = (scale.start.since(origin).0.div_ceil(step)..).map(|tick| Millis(tick * step));
    let placed = ticks.map(|tick| (scale.cell(origin + tick), tick)).take_while(|(cell, _)| *cell < scale.cells);
    placed.fold(String::new(), |axis, (cell, tick)| format!("{}│{tick}", widgets::pad(axis, cell)))
}

fn task_row(scene: &Scene, ix: TaskIx, label_width: usize, scale: Scale) -> Line<'static> {
    let task = &scene.model.board[ix];
    let theme = &scene.model.theme;
    let now = scene.model.now;
    let mut cells = vec![Span::raw(" "); scale.cells];
    let mut paint = |from, to, sign: &'static str, status| {
        cells[scale.cover(from, to)].fill(Span::styled(sign, theme.status(status)));
    };
    let past_waits = task.answers.iter().map(|answer| (answer.waited_from, answer.at));
    let present_wait = waits_for_a_person(task).then_some((task.since, now));
    for (from, to) in past_waits.chain(present_wait).filter(|(from, to)| from < to) {
        paint(from, to, WAITING, Status::Blocked);
    }
    for attempt in &task.attempts {
        let status = match task_line::attempt_status(attempt.outcome()) {
            // That colour is for the wait which follows.
            Status::Blocked => Status::Done,
            status => status,
        };
        paint(attempt.started, attempt.started + attempt.elapsed(now), bar_sign(status), status);
    }
    let is_selected = scene.selection.task == Some(ix);
    let label = widgets::pad(widgets::fit_name(&scene.model.board.filled_title(ix), label_width), label_width + 1);
    let total = if task.attempts.is_empty() { String::new() } else { task.worked(now).rough() };
    let mut spans = vec![
        widgets::pointer(is_selected, theme),
        task_line::sign_or_mark(scene, ix),
        Span::styled(label, if is_selected { theme.selected.bold() } else { Style::new() }),
    ];
    spans.extend(cells);
    spans.push(Span::styled(format!("{total:>0$}", TOTAL_WIDTH - 1), theme.muted));
    spans.into()
}
