//! The selected need in full, over a box for the answer.

use crate::board::away::Need;
use crate::board::mission::Gauge;
use crate::board::task::Block;
use crate::board::{MissionIx, TaskIx};
use crate::present::forecast::GainWords;
use crate::present::inbox::InboxWords;
use crate::present::need::NeedWords;
use crate::ui::canvas::{Canvas, Clickable};
use crate::ui::component::Scene;
use crate::ui::hints;
use crate::ui::keys::Action;
use crate::ui::model::Model;
use crate::ui::overlays::draft_name;
use crate::ui::parts::{assumption, graph_picture, preview, request, summary, task_line};
use crate::ui::target::has_comments;
use crate::ui::widgets::{self, Lines};
use ratatui::buffer::Buffer;
use ratatui::layout::{Constraint, Layout, Margin, Rect};
use ratatui::style::Style;
use ratatui::text::{Line, Span};
use ratatui::widgets::Widget;

/// `count` says which of the inbox's items it is.
pub fn draw(canvas: &mut Canvas, area: Rect, scene: &Scene, need: Need, count: &str, scroll: &mut usize) {
    let model = scene.model;
    let Model { board, theme, .. } = model;
    let room = usize::from(area.width).saturating_sub(count.len() + 10);
    let title = match need.task() {
        Some(ix) => task_line::headline(model, ix, room),
        None => {
            let text = format!("Mission {} {}", need.name(board), need.headline(board));
            Line::styled(widgets::fit(&text, room), Style::new().bold())
        }
    };
    let inside = widgets::panel(canvas.buffer, area, title, theme.need(need.class(board)));
    let count = Line::from(Span::styled(format!(" {count} "), theme.muted));
    widgets::put(canvas.buffer, area.inner(Margin::new(2, 0)), 0, count.right_aligned());

    if let Some(gain) = model.outlook().and_then(|outlook| outlook.gains.get(&need)?.summary()) {
        let gain = Line::from(Span::styled(format!(" {gain} "), theme.accent));
        widgets::put(
            canvas.buffer,
            area.inner(Margin::new(2, 0)),
            area.height.saturating_sub(1).into(),
            gain.right_aligned(),
        );
    }
    // The options stay in view, however long the question.
    let options = widgets::paragraph(summary::option_lines(model, need.options(board)));
    let option_rows = options.line_count(inside.width).min((inside.height / 3).into()) as u16;
    let answer_rows = scene.answer_lines.map_or(1, |lines| lines.clamp(3, 8) as u16);
    let [body, choices, answer] =
        Layout::vertical([Constraint::Fill(1), Constraint::Length(option_rows), Constraint::Length(answer_rows + 2)])
            .areas(inside);
    options.render(choices, canvas.buffer);
    let lines = need_lines(model, need);
    match need {
        Need::Plan(mission) => draw_proposal(canvas.buffer, body, scene, mission, lines, scroll),
        Need::Task(ix) | Need::Request(ix) | Need::TaskBudget(ix) | Need::Quiet(ix) | Need::Outage(ix) => {
            preview::draw_with_log(canvas.buffer, body, model, ix, lines, scroll)
        }
        Need::MissionBudget(_) | Need::Merge(_) | Need::Assumption(_) => {
            widgets::scrolled(canvas.buffer, body, lines, scroll, theme)
        }
    }
    draw_answer_box(canvas, answer, scene, need);
}

/// Shows the draft, or else the ways to answer. A prompt for this need is drawn over it.
fn draw_answer_box(canvas: &mut Canvas, area: Rect, scene: &Scene, need: Need) {
    let Model { board, theme, keys, files, .. } = scene.model;
    let draft = files.draft(&draft_name(board, need));
    let inside = widgets::panel(canvas.buffer, area, if draft.is_some() { "draft" } else { "" }, theme.border);
    let way = |action| Some(widgets::hint(keys.label(action), hints::everywhere(action, scene)?, theme));
    let line: Line = match draft {
        Some(draft) => widgets::fit(&draft, inside.width.into()).into(),
        None if scene.model.past.is_some() => Line::default(),
        None if matches!(need, Need::Assumption(_)) => {
            [Action::Approve, Action::Unblock].into_iter().filter_map(way).flatten().collect()
        }
        None if matches!(need, Need::Quiet(_)) => {
            [Action::Tell, Action::StepIn, Action::Cancel].into_iter().filter_map(way).flatten().collect()
        }
        None if need.task().is_some_and(|ix| has_comments(&board[ix])) => {
            [Action::Approve, Action::Cancel].into_iter().filter_map(way).flatten().collect()
        }
        None => [Action::Merge, Action::Unblock, Action::Approve, Action::ApproveAlways, Action::Retry]
            .into_iter()
            .filter_map(way)
            .flatten()
            .collect(),
    };
    line.render(inside, canvas.buffer);
    canvas.clickable(area, Clickable::Button(Action::Unblock));
    canvas.answer_area = Some(area);
}

fn need_lines(model: &Model, need: Need) -> Lines {
    let board = &model.board;
    let text = need.text(board, model.now);
    let gauges = |gauges: Vec<Gauge>| gauges.into_iter().map(|gauge| widgets::gauge(gauge, 20, &model.theme)).collect();
    let details: Lines = match need {
        Need::Task(ix) => return task_lines(model, ix, &text),
        Need::Assumption(id) => return assumption::in_full(model, id),
        Need::Request(ix) => return request::request_lines(&board[ix], &model.theme),
        Need::Merge(ix) => {
            let mut lines = summary::merge_lines(model, ix);
            summary::add_assumptions(&mut lines, model, ix);
            summary::add_product(&mut lines, model, ix);
            return lines;
        }
        Need::Quiet(_) | Need::Outage(_) => return widgets::plain_lines(&text, model.theme.warning()),
        Need::MissionBudget(ix) => gauges(board.mission_gauges(ix, model.now)),
        Need::TaskBudget(ix) => gauges(board.task_gauges(ix, model.now)),
        Need::Plan(ix) => {
            let outline = |task| Line::from(format!("• {}", widgets::fit(&board.outline(task), 300)));
            let particulars = |task| {
                board
                    .particulars(task)
                    .into_iter()
                    .flat_map(|line| widgets::plain_lines(&format!("    {line}"), model.theme.muted))
            };
            board
                .proposal(ix)
                .into_iter()
                .take(200)
                .flat_map(|task| std::iter::once(outline(task)).chain(particulars(task)))
                .collect()
        }
    };
    std::iter::once(text.into()).chain(details).collect()
}

/// `text` is its question or its error.
fn task_lines(model: &Model, ix: TaskIx, text: &str) -> Lines {
    let task = &model.board[ix];
    let theme = &model.theme;
    let mut lines = match task.block() {
        None => widgets::plain_lines(text, theme.error()),
        Some(Block::NeedsWork(findings)) => {
            widgets::plain_lines(&findings.gate_failure().unwrap_or_default(), theme.error())
        }
        Some(Block::Launch(_) | Block::NoSandbox(_) | Block::Barred(_) | Block::Breach(_) | Block::Denied(_)) => {
            widgets::plain_lines(text, Style::new())
        }
        Some(_) => widgets::markdown(text, theme),
    };
    summary::add_assumptions(&mut lines, model, ix);
    summary::add_product(&mut lines, model, ix);
    if let Some(goal) = &task.spec.goal
        && goal != text
        && goal != task.title()
    {
        widgets::add_section(&mut lines, "Its goal", widgets::markdown(goal, theme), theme);
    }
    lines
}

/// The proposed graph, over the list of its tasks.
fn draw_proposal(buffer: &mut Buffer, area: Rect, scene: &Scene, mission: MissionIx, lines: Lines, scroll: &mut usize) {
    let room = Rect { height: area.height - area.height.min(lines.len() as u16).min(area.height / 2), ..area };
    let used = graph_picture::draw_small(buffer, room, scene, &scene.model.board.proposal(mission));
    let below = Rect { y: area.y + used, height: area.height - used, ..area };
    widgets::scrolled(buffer, below, lines, scroll, &scene.model.theme);
}
