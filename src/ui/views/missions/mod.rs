//! The missions: each one's progress, spending, rubric and verdicts.

mod chart;
mod report;

use crate::board::away::Need;
use crate::board::mission::MissionStatus;
use crate::board::shelf::Shelved;
use crate::board::{MissionIx, Status};
use crate::present::usage::UsageView;
use crate::ui::canvas::{Canvas, Clickable};
use crate::ui::component::{Context, Request, Response, Scene, View};
use crate::ui::keys::{Action, Motion, ViewId};
use crate::ui::model::Model;
use crate::ui::selection::Selection;
use crate::ui::target::Target;
use crate::ui::{hints, widgets};
use ratatui::buffer::Buffer;
use ratatui::layout::{Constraint, Layout, Rect};
use ratatui::style::Style;
use ratatui::text::{Line, Span};

/// From this width of the pane, the charts stand beside the report.
const CHARTS_BESIDE_FROM: u16 = 70;
const PAGE_LINES: usize = 5;

#[derive(Default)]
pub struct MissionsView {
    /// The first mission in view.
    top: usize,
    pane_scroll: usize,
}

impl MissionsView {
    fn draw_pane(&mut self, buffer: &mut Buffer, area: Rect, model: &Model, ix: MissionIx) {
        let mission = &model.board[ix];
        let theme = &model.theme;
        let title = Span::styled(widgets::fit(&mission.name, 60), Style::new().bold());
        let inside = widgets::panel(buffer, area, title, theme.border);
        let charts = chart::charts(mission, usize::from(inside.width).min(120) / 2, theme);
        if charts.is_empty() || inside.width < CHARTS_BESIDE_FROM {
            let mut lines = report::lines(model, ix, inside.width.into());
            lines.extend(charts);
            return widgets::scrolled(buffer, inside, lines, &mut self.pane_scroll, theme);
        }
        let [left, right] = Layout::horizontal([Constraint::Fill(3), Constraint::Fill(2)]).spacing(2).areas(inside);
        for (row, line) in chart::charts(mission, right.width.into(), theme).into_iter().enumerate() {
            widgets::put(buffer, right, row, line);
        }
        widgets::scrolled(buffer, left, report::lines(model, ix, left.width.into()), &mut self.pane_scroll, theme);
    }
}

impl View for MissionsView {
    fn handle(&mut self, action: Action, context: &mut Context) -> Response {
        let selection = &mut *context.selection;
        match action {
            Action::Move(motion @ (Motion::PageDown | Motion::PageUp)) => {
                self.pane_scroll = motion.along(self.pane_scroll, usize::MAX, PAGE_LINES);
            }
            Action::Move(motion) => {
                let missions = &context.model.listing.missions;
                let at = missions.iter().position(|&ix| Some(ix) == selection.mission).unwrap_or(0);
                selection.mission = missions.get(motion.along(at, missions.len(), 1)).copied();
                self.pane_scroll = 0;
            }
            Action::Open if selection.mission.is_none() || selection.filter.mission == selection.mission => {
                selection.filter.mission = None;
            }
            Action::Open => {
                selection.filter.mission = selection.mission;
                return Response::Taken(vec![Request::ShowView(ViewId::BOARD)]);
            }
            Action::NewTask => return Response::Taken(vec![Request::Perform(Action::NewMission)]),
            _ => return Response::Ignored,
        }
        Response::DONE
    }

    fn draw(&mut self, canvas: &mut Canvas, area: Rect, scene: &Scene) {
        let missions = &scene.model.listing.missions;
        let rows = missions.len().min((area.height / 3).into());
        let [list, pane] = Layout::vertical([Constraint::Length(rows as u16), Constraint::Fill(1)]).areas(area);
        let selected = missions.iter().position(|&ix| Some(ix) == scene.selection.mission);
        let top = widgets::keep_in_view(&mut self.top, selected, missions.len(), rows);
        let longest_name = missions.iter().map(|&ix| scene.model.board[ix].name.len()).max().unwrap_or(0);
        for (row, &ix) in missions.iter().skip(top).take(rows).enumerate() {
            widgets::put(canvas.buffer, list, row, mission_row(scene, ix, area.width.into(), longest_name));
            canvas.clickable(widgets::row_of(list, row), Clickable::Mission(ix));
        }
        if let Some(ix) = scene.selection.mission {
            self.draw_pane(canvas.buffer, pane, scene.model, ix);
        }
    }

    fn hint(&self, action: Action, scene: &Scene) -> Option<&'static str> {
        match action {
            Action::Open if scene.selection.filter.mission == Some(scene.selection.mission?) => Some("show all"),
            Action::Open => Some("narrow"),
            Action::Pause if scene.target.open_mission(&scene.model.board).is_some() => Some("pause"),
            Action::NewMission => Some("new mission"),
            _ => hints::in_a_list(action, scene),
        }
    }

    fn target(&self, model: &Model, selection: &Selection) -> Target {
        Target::new(&model.board, selection, None)
    }

    fn prepare(&mut self, model: &Model, selection: &mut Selection, _: Rect) -> Vec<Request> {
        let shelved = selection.mission.and_then(|ix| model.board.has_mission(ix).err());
        Vec::from_iter(shelved.map(|Shelved(bundles)| Request::Unshelve(bundles)))
    }

    fn enter(&mut self, context: &mut Context) {
        context.selection.mission = context.target.mission;
        self.pane_scroll = 0;
    }

    fn reveal(&mut self, _: Need) -> bool {
        false
    }

    fn click(&mut self, clicked: Clickable, context: &mut Context) -> Vec<Request> {
        match clicked {
            Clickable::Mission(ix) if context.selection.mission == Some(ix) => {
                return vec![Request::Perform(Action::Open)];
            }
            Clickable::Mission(ix) => context.selection.mission = Some(ix),
            _ => {}
        }
        Vec::new()
    }
}

/// The task status whose sign and colour stand for a mission's.
fn task_status_like(status: MissionStatus) -> Status {
    match status {
        MissionStatus::Active => Status::Running,
        MissionStatus::Paused => Status::Ready,
        MissionStatus::Held => Status::Todo,
        MissionStatus::Blocked => Status::Blocked,
        MissionStatus::Done | MissionStatus::Satisfied => Status::Done,
        MissionStatus::Failed | MissionStatus::MaxIterationsReached => Status::Failed,
        MissionStatus::Cancelled => Status::Cancelled,
    }
}

fn mission_row(scene: &Scene, ix: MissionIx, width: usize, longest_name: usize) -> Line<'static> {
    let Model { board, theme, .. } = scene.model;
    let is_selected = scene.selection.mission == Some(ix);
    let status = board.mission_status(ix);
    let total = board.size(ix);
    let finished = total - board.unfinished(ix);
    let name_width = (width / 4).min(longest_name + 1);
    let name = widgets::pad(widgets::fit(&board[ix].name, name_width), name_width + 1);
    let mut spans = vec![
        widgets::pointer(is_selected, theme),
        widgets::sign(task_status_like(status), theme),
        Span::styled(name, if is_selected { theme.selected.bold() } else { Style::new().bold() }),
    ];
    let progress = finished as f64 / total.max(1) as f64;
    spans.extend(widgets::bar(progress, (width / 5).min(40), theme.status(Status::Done), theme));
    spans.push(format!(" {:<8}", format!("{finished}/{total}")).into());
    spans.push(Span::styled(format!(" {}", status.name().replace('_', " ")), theme.status(task_status_like(status))));
    spans.extend(
        UsageView::of_mission(board, ix).summary().map(|spent| Span::styled(format!("  {spent}"), theme.muted)),
    );
    spans.into()
}
