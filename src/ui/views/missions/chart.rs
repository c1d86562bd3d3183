//! How each measure of a mission's rubric has moved from round to round.

use crate::board::mission::Requirement;
use crate::board::{Mission, Status};
use crate::ui::theme::Theme;
use crate::ui::widgets::{self, Lines};
use ratatui::text::{Line, Span};
use std::cmp::Ordering;

const CHART_ROWS: usize = 5;
/// The cells from one round to the next.
const CHART_STEP: usize = 3;

/// A chart for each requirement that is a number and has been measured.
pub fn charts(mission: &Mission, width: usize, theme: &Theme) -> Lines {
    let mut lines = Lines::new();
    for rule in mission.rubric().into_iter().flat_map(|rubric| &rubric.require) {
        let values: Vec<Option<f64>> =
            mission.verdicts.iter().map(|verdict| verdict.measure_of(&rule.path)?.as_f64()).collect();
        if let Some(chart) = chart(rule, &values, width, theme) {
            widgets::add_section(&mut lines, &widgets::fit(&rule.to_string(), width), chart, theme);
        }
    }
    lines
}

/// One dot for each round's measure, against the dashed threshold.
fn chart(rule: &Requirement, values: &[Option<f64>], width: usize, theme: &Theme) -> Option<Lines> {
    let threshold = rule.value.as_f64()?;
    let latest = values.iter().rev().flatten().next()?;
    let skipped = values.len().saturating_sub((width.saturating_sub(10) / CHART_STEP).max(1));
    let values = &values[skipped..];
    let (low, high) =
        values.iter().flatten().fold((threshold, threshold), |(low, high), &value| (low.min(value), high.max(value)));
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
    let rounds: String = (skipped + 1..=skipped + values.len()).map(|round| format!("{round:>CHART_STEP$}")).collect();
    let foot = [Line::styled(format!("  round  {rounds}"), theme.muted), Line::from(format!(" latest  {latest}"))];
    Some((0..CHART_ROWS).rev().map(row).chain(foot).collect())
}
