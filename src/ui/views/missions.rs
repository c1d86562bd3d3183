//! The missions: each one's progress, spending, rubric and verdicts.

use crate::board::mission::MissionStatus;
use crate::board::rubric::Requirement;
use crate::board::{Mission, MissionIx, Status, TaskIx};
use crate::output::judgement::Ruling;
use crate::present::view::MissionView;
use crate::present::why::Explainer;
use crate::ui::App;
use crate::ui::app::Hit;
use crate::ui::widgets::{self, Lines};
use ratatui::buffer::Buffer;
use ratatui::layout::{Constraint, Layout, Rect};
use ratatui::style::Style;
use ratatui::text::{Line, Span};
use std::cmp::Ordering;
use unicode_width::UnicodeWidthStr;

const MOST_LISTED: usize = 12;
const CHART_ROWS: usize = 5;
const CHART_STEP: usize = 3;

/// The task status whose sign and colour stand for a mission's.
fn look(status: MissionStatus) -> Status {
    match status {
        MissionStatus::Active => Status::Running,
        MissionStatus::Paused => Status::Ready,
        MissionStatus::Blocked => Status::Blocked,
        MissionStatus::Done | MissionStatus::Satisfied => Status::Done,
        MissionStatus::Failed | MissionStatus::MaxIterationsReached => Status::Failed,
        MissionStatus::Cancelled => Status::Cancelled,
    }
}

impl App {
    pub(in crate::ui) fn draw_missions(&mut self, buffer: &mut Buffer, area: Rect) {
        let missions = self.listing.missions.clone();
        let rows = missions.len().min((area.height / 3).into());
        let [list, pane] = Layout::vertical([Constraint::Length(rows as u16), Constraint::Fill(1)]).areas(area);
        let at = missions.iter().position(|&ix| Some(ix) == self.mission);
        let top = widgets::keep_in_view(&mut self.scroll.missions, at, missions.len(), rows);
        for (row, &ix) in missions.iter().skip(top).take(rows).enumerate() {
            widgets::put(buffer, list, row, self.mission_row(ix, area.width.into()));
            self.hits.push((widgets::row_of(list, row), Hit::Mission(ix)));
        }
        let Some(ix) = self.mission else { return };
        let title = Span::styled(widgets::fit(&self.board[ix].name, 60), Style::new().bold());
        let inside = widgets::panel(buffer, pane, title, self.theme.border);

        let charts = self.charts(&self.board[ix], usize::from(inside.width).min(120) / 2);
        let beside = !charts.is_empty() && inside.width >= 70;
        let [words, pictures] = Layout::horizontal([Constraint::Fill(3), Constraint::Fill(if beside { 2 } else { 0 })])
            .spacing(if beside { 2 } else { 0 })
            .areas(inside);
        let mut lines = self.mission_lines(ix, words.width.into());
        if beside {
            let charts = self.charts(&self.board[ix], pictures.width.into());
            for (row, line) in charts.into_iter().enumerate() {
                widgets::put(buffer, pictures, row, line);
            }
        } else {
            lines.extend(charts);
        }
        widgets::scrolled(buffer, words, lines, &mut self.scroll.pane, &self.theme);
    }

    fn mission_row(&self, ix: MissionIx, width: usize) -> Line<'static> {
        let (board, theme, is_selected) = (&self.board, &self.theme, self.mission == Some(ix));
        let (status, total) = (board.mission_status(ix), board.members(ix).len());
        let finished = total - board.unfinished(ix);
        let longest = self.listing.missions.iter().map(|&other| board[other].name.len()).max().unwrap_or(0);
        let name_width = (width / 4).min(longest + 1);
        let mut spans = vec![
            Span::styled(if is_selected { "›" } else { " " }, theme.accent.bold()),
            widgets::sign(look(status), theme),
            Span::styled(
                widgets::pad(widgets::fit(&board[ix].name, name_width), name_width + 1),
                if is_selected { theme.selected.bold() } else { Style::new().bold() },
            ),
        ];
        spans.extend(widgets::bar(
            finished as f64 / total.max(1) as f64,
            (width / 5).min(40),
            theme.status(Status::Done),
            theme,
        ));
        spans.push(format!(" {:<8}", format!("{finished}/{total}")).into());
        spans.push(Span::styled(format!(" {}", status.name().replace('_', " ")), theme.status(look(status))));
        spans.extend(board[ix].account.usage.summary().map(|spent| Span::styled(format!("  {spent}"), theme.muted)));
        spans.into()
    }

    fn mission_lines(&self, ix: MissionIx, width: usize) -> Lines {
        let (board, mission, theme) = (&self.board, &self.board[ix], &self.theme);
        let view = MissionView::new(board, ix, self.now);
        let mut lines = mission.spec.goal.as_ref().map(|goal| widgets::markdown(goal, theme)).unwrap_or_default();
        let rubric = view.rubric.as_ref();
        let fields = [
            ("Tasks", Some(view.tally())),
            ("Coordinator", view.coordinator.clone()),
            (
                "Rubric",
                rubric.map(|rubric| rubric.require.iter().chain(&rubric.text).cloned().collect::<Vec<_>>().join("; ")),
            ),
            ("Judge", rubric.and_then(|rubric| rubric.judge.clone())),
            ("Iteration", rubric.and(view.max_iterations).map(|most| format!("{} of at most {most}", view.iteration))),
            (
                "Spent",
                Some(
                    [view.usage.usage.summary(), Some(mission.worked(self.now).ticking())]
                        .into_iter()
                        .flatten()
                        .collect::<Vec<_>>()
                        .join(", "),
                ),
            ),
            (
                "Ended",
                view.reason.clone().filter(|_| view.verdicts.is_empty() || view.status != MissionStatus::Satisfied),
            ),
        ];
        lines.extend(fields.into_iter().filter_map(|(label, value)| Some(self.field(label, &value?))));
        lines.extend(board.mission_gauges(ix, self.now).into_iter().map(|gauge| widgets::gauge(gauge, 12, theme)));
        let entry = |status: Status, name: String, words: String| {
            let name = widgets::fit_name(&name, width / 3);
            let words = widgets::fit(&words, width.saturating_sub(name.width() + 3));
            Line::from(vec![
                widgets::sign(status, theme),
                Span::styled(name, Style::new().bold()),
                format!(" {words}").into(),
            ])
        };
        let needs = board.needs().filter(|need| need.mission(board) == ix).take(MOST_LISTED).map(|need| {
            let words = format!("{}: {}", need.headline(board), need.point(board, self.now));
            entry(self.need_status(need), need.name(board), words.trim_end_matches([':', ' ']).to_owned())
        });
        self.section(&mut lines, "Needs you", needs.collect());
        let verdicts = view.verdicts.iter().rev().flat_map(|verdict| {
            let status = match verdict.result {
                Ruling::Satisfied => Status::Done,
                Ruling::NeedsRevision | Ruling::Failed => Status::Failed,
                Ruling::Blocked => Status::Blocked,
            };
            let heading = format!("Round {}: {}", verdict.iteration, verdict.result.name().replace('_', " "));
            let words = [&verdict.explanation, &verdict.feedback]
                .into_iter()
                .flat_map(|text| widgets::plain_lines(text, theme.muted))
                .map(|mut line| {
                    line.spans.insert(0, "  ".into());
                    line
                });
            std::iter::once(Line::from(vec![widgets::sign(status, theme), heading.into()])).chain(words)
        });
        self.section(&mut lines, "Verdicts, newest first", verdicts.collect());
        let running = board.with_status(Status::Running).iter().filter(|&&task| board[task].mission == ix);
        let doing = |&task: &TaskIx| {
            entry(
                Status::Running,
                board[task].id.clone(),
                Explainer::default().of(board, task, self.now).unwrap_or_default(),
            )
        };
        self.section(&mut lines, "Running", running.take(MOST_LISTED).map(doing).collect());
        lines
    }

    fn charts(&self, mission: &Mission, width: usize) -> Lines {
        let mut lines = Lines::new();
        for (at, rule) in mission.rubric().into_iter().flat_map(|rubric| rubric.require.iter().enumerate()) {
            let values: Vec<Option<f64>> =
                mission.verdicts.iter().map(|verdict| verdict.measures.get(at)?.as_ref()?.as_f64()).collect();
            self.section(
                &mut lines,
                &widgets::fit(&rule.to_string(), width),
                self.chart(rule, &values, width).unwrap_or_default(),
            );
        }
        lines
    }

    /// One dot for each round's measure, against the dashed threshold.
    fn chart(&self, rule: &Requirement, values: &[Option<f64>], width: usize) -> Option<Lines> {
        let (theme, threshold) = (&self.theme, rule.value.as_f64()?);
        let latest = values.iter().rev().flatten().next()?;
        let skipped = values.len().saturating_sub((width.saturating_sub(10) / CHART_STEP).max(1));
        let values = &values[skipped..];
        let (low, high) = values
            .iter()
            .flatten()
            .fold((threshold, threshold), |(low, high), &value| (low.min(value), high.max(value)));
        // The threshold has a row to itself, so that a near miss does not look like a pass.
        let top = CHART_ROWS - 1;
        let line = if high > low { ((threshold - low) / (high - low) * top as f64).round() as usize } else { top / 2 };
        let line = line.clamp((low < threshold).into(), top - usize::from(high > threshold));
        let rows = |part: f64, room: usize| ((part * room as f64).ceil() as usize).min(room);
        let level = |value: f64| match value.total_cmp(&threshold) {
            Ordering::Less => line - rows((threshold - value) / (threshold - low), line),
            Ordering::Equal => line,
            Ordering::Greater => line + rows((value - threshold) / (high - threshold), top - line),
        };
        let number = |value: f64| widgets::fit(&((value * 1000.0).round() / 1000.0).to_string(), 7);
        let row = |row: usize| {
            let label =
                [threshold, high, low].into_iter().find(|&value| level(value) == row).map(number).unwrap_or_default();
            let ground = if level(threshold) == row { "┄" } else { " " };
            let dots = values.iter().flat_map(|value| {
                let is_met = |value: f64| rule.is_met_by(&value.into());
                let dot = match value.filter(|&value| level(value) == row) {
                    Some(value) if is_met(value) => Span::styled("✓", theme.status(Status::Done).bold()),
                    Some(_) => Span::styled("●", theme.warning()),
                    None => Span::styled(ground, theme.muted),
                };
                [Span::styled(ground.repeat(CHART_STEP - 1), theme.muted), dot]
            });
            Line::from_iter(
                [Span::styled(format!("{label:>7} │"), theme.muted)]
                    .into_iter()
                    .chain(dots)
                    .chain([Span::styled(ground, theme.muted)]),
            )
        };
        let rounds: String =
            (skipped + 1..=skipped + values.len()).map(|round| format!("{round:>CHART_STEP$}")).collect();
        let foot = [Line::styled(format!("  round  {rounds}"), theme.muted), Line::from(format!(" latest  {latest}"))];
        Some((0..CHART_ROWS).rev().map(row).chain(foot).collect())
    }
}
