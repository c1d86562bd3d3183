//! A task in full, as sections of lines.

use super::request::{message_lines, request_lines};
use super::task_line;
use crate::base::text::{listed, shell_word};
use crate::board::task::Origin;
use crate::board::{State, Status, TaskIx};
use crate::present::assumption;
use crate::present::merge::WorktreeView;
use crate::present::merge::unapproved_words;
use crate::present::proof::{clash_lines, proof_lines};
use crate::present::pull;
use crate::present::words::{CancelWords, TaskWords};
use crate::ui::keys::Action;
use crate::ui::model::Model;
use crate::ui::widgets::{self, Lines, add_section};
use ratatui::style::Style;
use ratatui::text::{Line, Span};

pub fn lines(model: &Model, ix: TaskIx) -> Lines {
    let Model { board, theme, .. } = model;
    let task = &board[ix];
    let spec = board.filled_spec(ix).unwrap_or_else(|_| task.spec.clone());
    let markdown = |text: Option<&String>| text.map(|text| widgets::markdown(text, theme)).unwrap_or_default();
    let plain = |text: Option<String>| text.map(|text| widgets::plain_lines(&text, Style::new())).unwrap_or_default();
    let mut lines = match &task.state {
        State::Cancelled { cause, .. } => plain(cause.reason().map(|reason| format!("cancelled: {reason}"))),
        State::Done { .. } => merge_lines(model, ix),
        _ => widgets::plain_lines(&model.why(ix).unwrap_or_default(), theme.status(task.status())),
    };
    lines.extend(board.task_gauges(ix, model.now).into_iter().map(|gauge| widgets::gauge(gauge, 12, theme)));
    if let Some(block) = task.block().filter(|block| !block.kind().is_approvable()) {
        let question = [markdown(Some(&block.to_string())), option_lines(model, task.options())].concat();
        add_section(&mut lines, "Question", question, theme);
    }
    if task.request().is_some() {
        add_section(
            &mut lines,
            "Request",
            [request_lines(task, theme), option_lines(model, task.options())].concat(),
            theme,
        );
    }
    add_assumptions(&mut lines, model, ix);
    add_section(&mut lines, "Messages", message_lines(model, task), theme);
    if let State::Failed(fault) = &task.state {
        add_section(&mut lines, "Error", plain(Some(fault.to_string())), theme);
    }
    add_product(&mut lines, model, ix);
    add_section(&mut lines, "Goal", markdown(spec.goal.as_ref()), theme);
    add_section(&mut lines, "Context", markdown(spec.context.as_ref()), theme);
    add_section(&mut lines, "Input", plain(spec.input.as_ref().map(|input| format!("{input:#}"))), theme);
    add_section(&mut lines, "Place", place_fields(model, ix), theme);
    add_section(&mut lines, "Command", plain(spec.command_line()), theme);
    lines
}

/// How its merge stands, and where to mend it if that falls to the person.
pub fn merge_lines(model: &Model, ix: TaskIx) -> Lines {
    let task = &model.board[ix];
    if let Some(words) = unapproved_words(&model.board, ix).filter(|_| task.is_done()) {
        return widgets::plain_lines(&words, model.theme.warning());
    }
    let Some((summary, style)) = task_line::merge_note(&model.board, ix, &model.theme) else { return Lines::new() };
    let mut lines = widgets::plain_lines(&summary, style);
    let address = task.pull.as_ref().and_then(|pull| pull.push.url.as_deref());
    lines.extend(address.into_iter().flat_map(|url| widgets::plain_lines(url, model.theme.muted)));
    let need = pull::need_text(&model.board, ix).filter(|_| !model.board.is_ready_to_merge(ix));
    lines.extend(need.iter().flat_map(|text| widgets::plain_lines(text, Style::new())));
    if let Some((request, _)) = task.merge().fault_in_the_work().filter(|_| task.spec.agent().is_none()) {
        let advice = format!(
            "Mend it in `dagboard shell {}`, starting with `git merge {}`.",
            shell_word(&model.board.name(ix)),
            shell_word(&request.target)
        );
        lines.extend(widgets::plain_lines(&advice, Style::new()));
    }
    lines
}

/// `A formal  B casual`, each with the key that picks it.
pub fn option_lines(model: &Model, options: &[String]) -> Lines {
    let line = |(position, option): (usize, &String)| {
        let key = model.keys.label(Action::Pick(position));
        let key = if key.is_empty() { "•" } else { &key };
        Line::from(vec![
            Span::styled(format!("{key} "), model.theme.accent.bold()),
            format!("{}  ", widgets::fit(option, 200)).into(),
        ])
    };
    options.iter().enumerate().map(line).collect()
}

pub fn add_assumptions(lines: &mut Lines, model: &Model, ix: TaskIx) {
    let open = assumption::behind(&model.board, ix);
    let open = open.iter().flat_map(|text| widgets::plain_lines(text, model.theme.accent));
    add_section(lines, "Assumed", open.collect(), &model.theme);
}

/// Adds the result, an envelope as fields, the output, and what the board checked.
pub fn add_product(lines: &mut Lines, model: &Model, ix: TaskIx) {
    let task = &model.board[ix];
    let theme = &model.theme;
    let Some(product) = &task.product else { return };
    for remark in &task.remarks {
        let question =
            remark.question.as_deref().map(|it| format!(", asked “{}”", widgets::fit(it, 60))).unwrap_or_default();
        widgets::add_section(lines, &format!("{}{question}", remark.by), widgets::markdown(&remark.text, theme), theme);
    }
    let result = match &product.envelope {
        Some(envelope) => {
            let mut fields = vec![widgets::field("Status", envelope.status.name(), theme)];
            for field in envelope.fields.iter().filter(|field| !field.items.is_empty() && field.key != "CHANGED_PATHS")
            {
                let label = field.key[..1].to_owned() + &field.key[1..].to_lowercase().replace('_', " ");
                for (position, item) in field.items.iter().take(50).enumerate() {
                    fields.push(widgets::field(if position == 0 { &label } else { "" }, item, theme));
                }
            }
            fields
        }
        None => widgets::markdown(&product.result, theme),
    };
    add_section(lines, "Result", result, theme);
    if let Some(metadata) = &product.metadata {
        add_section(lines, "Output", widgets::plain_lines(&format!("{metadata:#}"), Style::new()), theme);
    }
    add_section(lines, "Changed", widgets::plain_lines(&listed(&product.changed, 40), Style::new()), theme);
    let check = |check: String| Line::from(vec![widgets::sign(Status::Done, theme), widgets::fit(&check, 200).into()]);
    let finding = |(status, words): (Status, String)| {
        Line::from(vec![widgets::sign(status, theme), widgets::fit(&words, 400).into()])
    };
    let clashes = clash_lines(&model.board, ix).into_iter().map(|line| (Status::Failed, line));
    let unproved = model.board.lacks_proof(ix).then(|| (Status::Ready, "its tests are yet to be proved".to_owned()));
    let findings = clashes.chain(task.proof().into_iter().flat_map(proof_lines)).chain(unproved).map(finding);
    add_section(
        lines,
        "Checked by the board",
        task.check_lines().into_iter().map(check).chain(findings).collect(),
        theme,
    );
}

/// Where the task stands in its mission and graph, and what it may touch.
fn place_fields(model: &Model, ix: TaskIx) -> Lines {
    let board = &model.board;
    let task = &board[ix];
    let ids = |tasks: &mut dyn Iterator<Item = &TaskIx>| listed(tasks.map(|&other| &board[other].id), 6);
    let mission = board.mission_of(ix);
    let round = match task.round() {
        Some(round) if mission.spec.coordination.is_some() => format!(", round {round}"),
        _ => String::new(),
    };
    let role = if task.origin == Origin::Coordinator { ", its coordinator" } else { "" };
    let spec = &task.spec;
    let folder = task.checkout.as_ref().and_then(|checkout| checkout.path.clone());
    let fields = [
        ("Mission", format!("{}{round}{role}", mission.name)),
        ("Parents", ids(&mut task.parents.iter())),
        ("Children", ids(&mut board.children(ix).iter())),
        ("Spawned", ids(&mut board.spawned(ix).iter())),
        ("Reads", spec.reads.join(", ")),
        ("Edits", spec.edits.join(", ")),
        ("Out of scope", spec.out_of_scope.join(", ")),
        ("Resources", spec.resources.join(", ")),
        ("Artifacts", spec.artifacts.join(", ")),
        ("Verify", model.board.setup.rules.defaults.shown_commands(spec).join("; ")),
        ("Workspace", if spec.in_worktree() { folder.unwrap_or("its own worktree".to_owned()) } else { String::new() }),
        ("Branch", task.checkout.as_ref().map(|checkout| checkout.branch.clone()).unwrap_or_default()),
        (
            "Saved",
            task.checkout.as_deref().map(|it| WorktreeView::from(it).saved_lines().join("; ")).unwrap_or_default(),
        ),
        ("Launcher", spec.launcher.clone().unwrap_or_default()),
    ];
    let filled = fields.into_iter().filter(|(_, value)| !value.is_empty());
    filled.map(|(label, value)| widgets::field(label, &value, &model.theme)).collect()
}
