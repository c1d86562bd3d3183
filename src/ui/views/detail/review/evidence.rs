//! What the board has checked, apart from what the worker says.

use crate::base::text::listed;
use crate::board::merging::MergeState;
use crate::board::task::Doubt;
use crate::board::{Board, Status, TaskIx};
use crate::merger::proving::MOST_HUNKS;
use crate::present::assumption;
use crate::present::failure;
use crate::present::merge::merge_summary;
use crate::present::proof::{clash_lines, proof_lines};
use crate::present::words::TaskWords;
use crate::ui::model::Model;
use crate::ui::review::Changes;
use crate::ui::widgets::{self, Lines};
use ratatui::style::Style;
use ratatui::text::{Line, Span};

const LABEL_WIDTH: usize = 9;

pub fn lines(model: &Model, ix: TaskIx, changes: Option<&Changes>, width: usize) -> Lines {
    let task = &model.board[ix];
    let theme = &model.theme;
    let Some(product) = &task.product else { return Lines::new() };
    let room = width.saturating_sub(LABEL_WIDTH);
    let label = |label: &str| Line::from(Span::styled(format!("{label:LABEL_WIDTH$}"), theme.muted));

    let mut lines = Lines::new();
    for (row, assumed) in assumption::behind(&model.board, ix).iter().enumerate() {
        let mut line = label(if row == 0 { "assumed" } else { "" });
        line.push_span(Span::styled(widgets::fit(assumed, room), theme.accent));
        lines.push(line);
    }
    lines.push(label("checked"));
    for (status, words) in findings(&model.board, ix, changes) {
        let spans =
            [widgets::sign(status, theme), format!("{}  ", widgets::fit(&words, room.saturating_sub(2))).into()];
        let needed = spans.iter().map(Span::width).sum::<usize>().saturating_sub(2);
        if lines.last().is_some_and(|line| line.width() > LABEL_WIDTH && line.width() + needed > width) {
            lines.push(label(""));
        }
        lines.last_mut().into_iter().for_each(|line| line.spans.extend(spans.clone()));
    }

    let concerns = product.items("CONCERNS");
    let (said, style) = match &product.envelope {
        _ if !concerns.is_empty() => (format!("Concerns: {}", concerns.join("; ")), theme.warning()),
        Some(envelope) => (envelope.status.name().to_owned(), Style::new()),
        None => (widgets::unmarked(crate::base::text::head(&product.result, 2000), theme), Style::new()),
    };
    for (row, part) in widgets::wrap(&said, room, 2).into_iter().enumerate() {
        let mut line = label(if row == 0 { "claims" } else { "" });
        line.push_span(Span::styled(part, style));
        lines.push(line);
    }
    let asked = model.board.open_inquiries().filter(|&other| model.board[other].subject() == Some(ix));
    let mut remarks =
        Vec::from_iter(asked.map(|other| ("asked", format!("{} has yet to answer", model.board[other].worker()))));
    for remark in task.remarks.iter().rev().filter(|remark| remark.attempts == task.attempts.len()) {
        remarks.push(match &remark.question {
            Some(question) => ("answers", format!("“{}” {}", widgets::fit(question, 40), remark.text)),
            None => ("finds", format!("{}: {}", remark.by, remark.text)),
        });
    }
    for (name, text) in remarks {
        let parts = widgets::wrap(&widgets::unmarked(&text, theme), room, if name == "answers" { 6 } else { 2 });
        for (row, part) in parts.into_iter().enumerate() {
            let mut line = label(if row == 0 { name } else { "" });
            line.push_span(Span::styled(part, theme.accent));
            lines.push(line);
        }
    }
    lines
}

/// What went wrong comes first.
fn findings(board: &Board, ix: TaskIx, changes: Option<&Changes>) -> Vec<(Status, String)> {
    let task = &board[ix];
    let mut findings = Vec::new();
    if let Some(files @ [_, ..]) = changes.map(|changes| &changes.unchecked[..]) {
        findings.push((Status::Failed, format!("changed since its checks: {}", listed(files, 3))));
    }
    let strays = task.strays();
    if !strays.is_empty() {
        findings.push((Status::Failed, format!("out of bounds: {}", listed(&strays, 3))));
    }
    let doubts = task.doubts();
    findings.extend(doubts.chunk_by(Doubt::is_like).map(|alike| (Status::Failed, Doubt::summary(alike))));
    if matches!(task.merge(), MergeState::Stopped(..)) {
        findings.extend(merge_summary(board, ix).map(|summary| (Status::Failed, failure::point(&summary))));
    }
    let target = task.checkout.as_ref().map(|checkout| checkout.target_or_head()).unwrap_or_default();
    let conflicts = changes
        .and_then(|changes| changes.conflicts.as_deref())
        .filter(|_| matches!(task.merge(), MergeState::Unmerged | MergeState::Fixing(..)));
    if let Some(files @ [_, ..]) = conflicts {
        findings.push((Status::Failed, format!("conflicts with {target} in {}", listed(files, 3))));
    }
    findings.extend(clash_lines(board, ix).into_iter().map(|line| (Status::Failed, line)));
    let (broken, proved): (Vec<_>, Vec<_>) =
        task.proof().into_iter().flat_map(proof_lines).partition(|(status, _)| *status == Status::Failed);
    findings.extend(broken);
    findings.extend(task.probing.as_ref().map(|probing| match probing.total {
        0 => (Status::Ready, format!("up to {MOST_HUNKS} hunks wait for a slot")),
        total => {
            let filled = probing.done * 10 / total;
            (
                Status::Running,
                format!("{}{} {} of {total} hunks", "▇".repeat(filled), "░".repeat(10 - filled), probing.done),
            )
        }
    }));
    let mut passed = task.check_lines();
    // The review of a mission's work is of several tasks at once.
    for other in board.unapproved_work(ix).into_iter().filter(|&other| other != ix).map(|other| &board[other]) {
        passed.extend(other.check_lines().into_iter().map(|check| format!("{}: {check}", other.id)));
    }
    if passed.is_empty() {
        findings.push((Status::Blocked, "no check has run on it".to_owned()));
    }
    findings.extend(passed.into_iter().map(|check| (Status::Done, check)));
    findings.extend(proved);
    findings.extend(board.lacks_proof(ix).then(|| (Status::Ready, "its tests are yet to be proved".to_owned())));
    if strays.is_empty() && !task.spec.edits.is_empty() && task.passed_checks().is_some() {
        findings.push((Status::Done, format!("within {}", listed(&task.spec.edits, 3))));
    }
    match task.passed_checks() {
        Some(checks) if checks.was_confined => findings.push((Status::Done, "confined".to_owned())),
        Some(_) if task.spec.agent().is_some() || task.spec.in_worktree() => {
            findings.push((Status::Blocked, "not confined".to_owned()))
        }
        _ => {}
    }
    if let Some([]) = conflicts {
        findings.push((Status::Done, format!("merges cleanly into {target}")));
    }
    findings
}
