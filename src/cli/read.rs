//! Reading the board: `list`, `show` and `inbox`.

use super::args::Json;
use super::{Project, output};
use crate::base::error::Result;
use crate::base::sys;
use crate::base::text::{counted, gist, head, listed, shell_word};
use crate::board::inbox::{Item, Need};
use crate::board::{Board, Status, TaskIx};
use crate::present::view::{AttemptView, TaskView};
use crate::present::why::Explainer;
use serde::Serialize;

const QUOTE_BYTES: usize = 2000;

/// The tasks of one mission, or of all.
pub fn tasks_of(board: &Board, mission: Option<&str>) -> Result<Vec<TaskIx>> {
    Ok(match mission {
        Some(name) => board.members(board.find_mission(name)?).to_vec(),
        None => board.tasks().collect(),
    })
}

pub fn list(project: &mut Project, statuses: &[Status], mission: Option<&str>, json: Json) -> Result<()> {
    let board = project.board()?;
    let mut tasks = tasks_of(&board, mission)?;
    tasks.retain(|&ix| statuses.is_empty() || statuses.contains(&board[ix].status()));
    let views = TaskView::all(&board, tasks.iter().copied(), sys::now());
    if json.json {
        output::json(&views.collect::<Vec<_>>());
    } else if tasks.is_empty() {
        output::say(if board.task_count() == 0 {
            "no tasks: start with `dagboard run PLAN` or `dagboard add`"
        } else {
            "no such tasks"
        });
    } else {
        let is_qualified = mission.is_none() && board.missions().len() > 1;
        let row = |view: TaskView| {
            let title = if view.title == view.id { String::new() } else { gist(&view.title, 40) };
            let note = view.why.or(view.result.or(view.cancel_reason).map(|text| gist(&text, 60))).unwrap_or_default();
            let name = if is_qualified { format!("{}/{}", view.mission, view.id) } else { view.id };
            [name, view.status.to_string(), title, note]
        };
        output::table(["TASK", "STATUS", "TITLE", "WHY OR RESULT"], views.map(row));
    }
    Ok(())
}

pub fn show(project: &mut Project, id: &str, json: Json) -> Result<()> {
    let view = project.client.task(id)?;
    project.release();
    if json.json {
        output::json(&view)
    } else {
        describe(&view)
    }
    Ok(())
}

pub fn describe(view: &TaskView) {
    let joined = |items: &[String], separator| Some(items.join(separator));
    output::field("task", Some(format!("{}/{}", view.mission, view.id)));
    output::field("title", Some(&view.title).filter(|title| **title != view.id && Some(*title) != view.goal.as_ref()));
    output::field("status", Some(view.status));
    output::field("why", view.why.as_ref().or(view.cancel_reason.as_ref()));
    output::field("agent", view.agent.as_ref());
    output::field("run", view.run.as_ref());
    output::field("goal", view.goal.as_ref());
    output::field("parents", joined(&view.parents, ", "));
    output::field("spawner", view.spawned_by.as_ref());
    output::field("question", view.question.as_ref());
    output::field("options", joined(&view.options, "\n"));
    output::field("result", view.result.as_ref());
    let is_plain = view.output.is_null() || view.output.as_str() == view.result.as_deref();
    output::field("output", (!is_plain).then(|| format!("{:#}", view.output)));
    output::field("concerns", joined(&view.concerns, "\n"));
    output::field("changed", joined(&view.changed_paths, "\n"));
    output::field("usage", view.usage.summary());
    for attempt in &view.attempts {
        output::field(
            &format!("attempt {}", attempt.number),
            Some(attempt_story(attempt)).map(|story| format!(" {story}")),
        );
    }
}

fn attempt_story(attempt: &AttemptView) -> String {
    let outcome = attempt.outcome.map_or("running", |outcome| outcome.name());
    let parts = [("error", &attempt.error), ("asked", &attempt.question), ("answer", &attempt.answer)];
    let details = parts.into_iter().filter_map(|(label, text)| Some(format!("\n {label}: {}", text.as_ref()?)));
    format!("{outcome}, started {}{}", attempt.started_at, details.collect::<String>())
}

#[derive(Serialize)]
struct ItemView {
    kind: &'static str,
    /// Null for what concerns a whole mission.
    id: Option<String>,
    mission: String,
    status: Option<Status>,
    why: Option<String>,
    question: String,
    options: Vec<String>,
    holds_up: usize,
    commands: Vec<String>,
}

pub fn inbox(project: &mut Project, json: Json) -> Result<()> {
    let board = project.board()?;
    let (items, now, mut explainer) = (board.inbox(), sys::now(), Explainer::default());
    if json.json {
        let view = |&Item { need, holds_up }: &Item| ItemView {
            kind: need.kind(&board),
            id: need.task().map(|ix| board[ix].id.clone()),
            mission: board[need.mission(&board)].name.clone(),
            status: need.task().map(|ix| board[ix].status()),
            why: need.task().and_then(|ix| explainer.of(&board, ix, now)),
            question: need.text(&board, now),
            options: need
                .task()
                .and_then(|ix| board[ix].block())
                .map(|block| block.options.clone())
                .unwrap_or_default(),
            holds_up,
            commands: need.commands(&board, now),
        };
        output::json(&items.iter().map(view).collect::<Vec<_>>());
    } else {
        let stories = items.iter().map(|item| item_story(&board, item));
        let stories: Vec<String> = stories.chain(board.stranding().map(|ix| stranding_story(&board, ix))).collect();
        output::say(if stories.is_empty() { "nothing needs you".to_owned() } else { stories.join("\n\n") });
    }
    Ok(())
}

/// What needs a person, and the commands to type next.
pub fn item_story(board: &Board, item: &Item) -> String {
    let (need, now) = (item.need, sys::now());
    let weight =
        if item.holds_up > 0 { format!(" (holds up {})", counted(item.holds_up, "task")) } else { String::new() };
    let mut lines = vec![format!("{} {}{weight}", need.name(board), need.headline(board))];
    lines.extend(head(&need.text(board, now), QUOTE_BYTES).lines().map(|line| format!("    {line}")));
    lines.extend(
        need.task()
            .and_then(|ix| board[ix].block())
            .iter()
            .flat_map(|block| &block.options)
            .map(|option| format!("    - {option}")),
    );
    if let Need::Plan(mission) = need {
        lines.extend(board.proposal(mission).into_iter().take(50).map(|ix| format!("    - {}", board.outline(ix))));
    }
    lines.extend(need.commands(board, now).into_iter().map(|command| format!("  $ {command}")));
    lines.join("\n")
}

pub fn stranding_story(board: &Board, cancelled: TaskIx) -> String {
    let (name, waiting) =
        (board.name(cancelled), listed(board.dependents(&[cancelled]).iter().map(|&ix| &board[ix].id), 5));
    format!(
        "{name} was cancelled, which strands {waiting}\n  $ dagboard retry {0}\n  $ dagboard cancel {0} --cascade",
        shell_word(&name)
    )
}
