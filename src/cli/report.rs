//! `mission report`: what a mission did, found, asked and spent.

use super::args::Json;
use super::{Project, output};
use crate::base::error::Result;
use crate::base::sys;
use crate::base::text::{fenced, gist};
use crate::board::{Board, MissionIx, TaskIx};
use crate::present::view::{MissionView, TaskView};
use serde::Serialize;

#[derive(Serialize)]
struct Report {
    #[serde(flatten)]
    mission: MissionView,
    tasks: Vec<TaskReport>,
}

#[derive(Serialize)]
struct TaskReport {
    #[serde(flatten)]
    task: TaskView,
    /// `output` has it already; the Markdown shows only output that the result does not.
    #[serde(skip)]
    metadata: Option<serde_json::Value>,
    /// What the board checked, as opposed to what the worker says.
    checks: Vec<String>,
    evidence: Vec<String>,
    questions: Vec<Exchange>,
    spending: Vec<String>,
}

#[derive(Serialize)]
struct Exchange {
    question: Option<String>,
    answer: Option<String>,
}

pub fn run(project: &mut Project, name: &str, json: Json) -> Result<()> {
    let board = project.board()?;
    let (ix, now) = (board.find_mission(name)?, sys::now());
    let members = board.members(ix).iter().copied();
    let tasks = members
        .clone()
        .zip(TaskView::all(&board, members, now))
        .map(|(ix, view)| task_report(&board, ix, view))
        .collect();
    let report = Report { mission: MissionView::new(&board, ix, now), tasks };
    if json.json {
        output::json(&report)
    } else {
        output::say(markdown(&board, ix, &report))
    }
    Ok(())
}

fn task_report(board: &Board, ix: TaskIx, view: TaskView) -> TaskReport {
    let task = &board[ix];
    let stated = |key| task.product.iter().flat_map(move |product| product.items(key)).cloned();
    let answered = task.answers.iter().filter(|answer| answer.text.is_some() || answer.question.is_some());
    let answered = answered.map(|answer| Exchange {
        question: answer.question.clone(),
        answer: answer.text.clone().or(Some("(go on)".to_owned())),
    });
    let open = task.block().map(|block| Exchange { question: Some(block.question.clone()), answer: None });
    let gauges: Vec<String> = board.task_gauges(ix, sys::now()).into_iter().map(|gauge| gauge.summary()).collect();
    TaskReport {
        task: view,
        metadata: task.product.as_ref().and_then(|product| product.metadata.clone()),
        checks: task.passed_checks(),
        evidence: ["VERIFICATION", "EVIDENCE", "EVIDENCE_REVIEWED", "FINDINGS"].into_iter().flat_map(stated).collect(),
        questions: answered.chain(open).collect(),
        spending: if gauges.is_empty() { task.account.usage.summary().into_iter().collect() } else { gauges },
    }
}

fn markdown(board: &Board, ix: MissionIx, report: &Report) -> String {
    let Report { mission, tasks } = report;
    let now = sys::now();
    let mut out = vec![format!("# Mission {}: {}", mission.name, mission.status.name())];
    out.extend(mission.goal.clone());
    out.push(format!("Tasks: {}.", mission.tally()));
    out.extend(mission.reason.clone());
    let mut section = |heading: &str, items: Vec<String>| {
        if !items.is_empty() {
            out.push(format!("## {heading}"));
            out.push(
                items
                    .iter()
                    .map(|item| format!("- {}", item.trim_end().replace('\n', "\n  ")))
                    .collect::<Vec<_>>()
                    .join("\n"),
            );
        }
    };
    let each = |items: fn(&TaskReport) -> Vec<String>| -> Vec<String> {
        tasks
            .iter()
            .flat_map(|report| items(report).into_iter().map(|item| format!("**{}**: {item}", report.task.id)))
            .collect()
    };
    let verdicts = mission
        .verdicts
        .iter()
        .map(|v| format!("Round {}: {}. {}\n{}", v.iteration, v.result.name(), v.explanation, v.feedback));
    section("Verdicts", verdicts.collect());
    section("Results", each(|report| vec![outcome(report)]));
    section("Checked by the board", each(|report| report.checks.clone()));
    section("Evidence given by workers", each(|report| report.evidence.clone()));
    section("Concerns", each(|report| report.task.concerns.clone()));
    section("Questions and answers", each(|report| report.questions.iter().map(exchange).collect()));
    let total = mission.usage.usage.summary().map(|usage| format!("In all: {usage}"));
    let time = format!("Running time: {}", board[ix].worked(now).rough());
    let budgets = board.mission_gauges(ix, now).into_iter().map(|gauge| format!("Budget: {}", gauge.summary()));
    section(
        "Spending",
        total.into_iter().chain([time]).chain(budgets).chain(each(|report| report.spending.clone())).collect(),
    );
    out.join("\n\n")
}

fn outcome(TaskReport { task, metadata, .. }: &TaskReport) -> String {
    let title = if task.title == task.id { String::new() } else { format!(" ({})", gist(&task.title, 100)) };
    let why = task.why.as_ref().or(task.cancel_reason.as_ref()).map(|why| format!(": {why}")).unwrap_or_default();
    let result =
        task.result.as_deref().filter(|result| !result.is_empty()).map(|result| format!("\n{}", fenced(result)));
    let data = metadata.as_ref().map(|metadata| format!("\n{}", fenced(&metadata.to_string())));
    format!("{}{title}{why}{}{}", task.status, result.unwrap_or_default(), data.unwrap_or_default())
}

fn exchange(exchange: &Exchange) -> String {
    let question = exchange.question.as_deref().unwrap_or("(sent back)");
    format!("{question}\n> {}", exchange.answer.as_deref().unwrap_or("(not answered yet)").replace('\n', "\n> "))
}
