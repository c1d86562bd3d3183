//! One mission in words: its goal and rubric, what it needs, its verdicts, and what is running.

use crate::board::away::Need;
use crate::board::mission::MissionStatus;
use crate::board::{MissionIx, Status, TaskIx};
use crate::output::judgement::Ruling;
use crate::present::handover::handover;
use crate::present::need::NeedWords;
use crate::present::view::MissionView;
use crate::ui::model::Model;
use crate::ui::theme::Theme;
use crate::ui::widgets::{self, Lines, add_section};
use ratatui::style::Style;
use ratatui::text::{Line, Span};
use unicode_width::UnicodeWidthStr;

const MOST_LISTED: usize = 12;

pub fn lines(model: &Model, ix: MissionIx, width: usize) -> Lines {
    let Model { board, theme, .. } = model;
    // The view has asked for it from the shelf.
    let Ok(view) = MissionView::new(board, ix, model.now) else { return Lines::default() };
    let mut lines = board[ix].spec.goal.as_ref().map(|goal| widgets::markdown(goal, theme)).unwrap_or_default();
    lines.extend(fields(model, ix, &view));
    lines.extend(board.mission_gauges(ix, model.now).into_iter().map(|gauge| widgets::gauge(gauge, 12, theme)));

    let entry = |sign, name: &str, words: &str| {
        let name = widgets::fit_name(name, width / 3);
        let words = widgets::fit(words, width.saturating_sub(name.width() + 3));
        Line::from(vec![sign, Span::styled(name, Style::new().bold()), format!(" {words}").into()])
    };
    let assumed = board.open_assumptions().into_iter().map(Need::Assumption).filter(|need| need.mission(board) == ix);
    let needs = assumed.chain(board.needs_in(Some(ix))).take(MOST_LISTED).map(|need| {
        let words = format!("{}: {}", need.headline(board), need.point(board, model.now));
        entry(widgets::need_sign(need.class(board), theme), &need.name(board), words.trim_end_matches([':', ' ']))
    });
    add_section(&mut lines, "Needs you", needs.collect(), theme);
    add_section(
        &mut lines,
        "Its work",
        widgets::plain_lines(&handover(board, ix).unwrap_or_default(), Style::new()),
        theme,
    );
    add_section(&mut lines, "Verdicts, newest first", verdicts(&view, theme), theme);
    let running = board.with_status(Status::Running).iter().filter(|&&task| board[task].mission == ix);
    let doing = |&task: &TaskIx| {
        entry(widgets::sign(Status::Running, theme), &board[task].id, &model.why(task).unwrap_or_default())
    };
    add_section(&mut lines, "Running", running.take(MOST_LISTED).map(doing).collect(), theme);
    lines
}

fn fields(model: &Model, ix: MissionIx, view: &MissionView) -> Lines {
    let mut lines = Lines::new();
    let mut add = |label: &str, value: &str| lines.push(widgets::field(label, value, &model.theme));
    add("Tasks", &view.tally());
    if let Some(coordinator) = &view.coordinator {
        add("Coordinator", coordinator);
    }
    if let Some(rubric) = &view.rubric {
        add("Rubric", &rubric.require.iter().chain(&rubric.text).cloned().collect::<Vec<_>>().join("; "));
        if let Some(measure) = &rubric.measure {
            add("Measure", measure);
        }
        if let Some(judge) = &rubric.judge {
            add("Judge", judge);
        }
        if let Some(most) = view.max_iterations {
            add("Iteration", &format!("{} of at most {most}", view.iteration));
        }
    }
    let worked = model.board[ix].worked(model.now).ticking();
    match view.usage.usage.summary() {
        Some(usage) => add("Spent", &format!("{usage}, {worked}")),
        None => add("Spent", &worked),
    }
    let verdict_says_why = view.status == MissionStatus::Satisfied && !view.verdicts.is_empty();
    if !verdict_says_why && let Some(reason) = &view.reason {
        add(if view.status == MissionStatus::Paused { "Paused" } else { "Ended" }, reason);
    }
    lines
}

fn verdicts(view: &MissionView, theme: &Theme) -> Lines {
    let mut lines = Lines::new();
    for verdict in view.verdicts.iter().rev() {
        let status = match verdict.result {
            Ruling::Satisfied => Status::Done,
            Ruling::NeedsRevision | Ruling::Failed => Status::Failed,
            Ruling::Blocked => Status::Blocked,
        };
        let heading = format!("Round {}: {}", verdict.iteration, verdict.result.name().replace('_', " "));
        lines.push(Line::from(vec![widgets::sign(status, theme), heading.into()]));
        for mut line in widgets::plain_lines(&verdict.story(), theme.muted) {
            line.spans.insert(0, "  ".into());
            lines.push(line);
        }
    }
    lines
}
