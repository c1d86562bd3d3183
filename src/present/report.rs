//! A mission's report: what it did, found, asked and spent.

use super::handover::handover;
use super::usage::UsageView;
use super::view::{MissionView, TaskView};
use super::words::{AnswerWords, TaskWords};
use crate::base::text::{fenced, gist};
use crate::base::units::{Millis, Time};
use crate::board::mission::CLAIM;
use crate::board::shelf::Lookup;
use crate::board::{Board, MissionIx, TaskIx};
use serde::Serialize;

const MOST_FINAL_RESULTS: usize = 5;

#[derive(Serialize)]
pub struct MissionReport {
    #[serde(flatten)]
    mission: MissionView,
    /// What it came to in the end. Null until there is anything.
    result: Option<String>,
    tasks: Vec<TaskReport>,
}

#[derive(Serialize)]
struct TaskReport {
    #[serde(flatten)]
    task: TaskView,
    /// `output` has it already; the Markdown shows only output that the result does not.
    #[serde(skip)]
    metadata: Option<crate::output::json::Json>,
    /// What the board checked, as opposed to what the worker says.
    checks: Vec<String>,
    evidence: Vec<String>,
    questions: Vec<Exchange>,
    spending: Vec<String>,
    /// For how long its attempts ran.
    seconds: f64,
    #[serde(skip)]
    time: Option<Millis>,
}

#[derive(Serialize)]
struct Exchange {
    question: Option<String>,
    answer: Option<String>,
}

impl MissionReport {
    pub fn new(board: &Board, ix: MissionIx, now: Time) -> Lookup<MissionReport> {
        let members = board.members(ix)?.iter().copied();
        let views = members.clone().zip(TaskView::all(board, members, now));
        let tasks = views.map(|(ix, view)| task_report(board, ix, view, now)).collect();
        Ok(MissionReport { mission: MissionView::new(board, ix, now)?, result: final_result(board, ix)?, tasks })
    }
}

/// Its coordinator's last word, or else the results of the done tasks that nothing comes after.
fn final_result(board: &Board, ix: MissionIx) -> Lookup<Option<String>> {
    let has_result =
        |task: &TaskIx| board[*task].is_done() && board[*task].result().is_some_and(|result| !result.is_empty());
    let result_of = |task: TaskIx| board[task].result().unwrap_or("").replace(CLAIM, "").trim().to_owned();
    let members = board.members(ix)?.iter().copied();
    if let Some(word) = board.coordinator(ix).filter(has_result).map(result_of).filter(|word| !word.is_empty()) {
        return Ok(Some(word));
    }
    let is_last = |task: &TaskIx| {
        let is_of_the_end = board.coordinated_round(*task).is_none_or(|round| round + 1 >= board[ix].round());
        let is_its_own = board[*task].spawner().is_none_or(|by| Some(by) == board.coordinator(ix));
        is_of_the_end && is_its_own && board.children(*task).iter().all(|&child| board[child].is_examiner())
    };
    let last = Vec::from_iter(members.filter(|task| board[*task].does_the_work()).filter(has_result).filter(is_last));
    let named = |&task: &TaskIx| format!("{}: {}", board[task].id, result_of(task));
    Ok(match last[..] {
        [] => None,
        [only] => Some(result_of(only)),
        _ => {
            let more = last
                .len()
                .checked_sub(MOST_FINAL_RESULTS)
                .filter(|more| *more > 0)
                .map(|more| format!("and {more} more"));
            Some(Vec::from_iter(last.iter().take(MOST_FINAL_RESULTS).map(named).chain(more)).join("\n"))
        }
    })
}

fn task_report(board: &Board, ix: TaskIx, view: TaskView, now: Time) -> TaskReport {
    let task = &board[ix];
    let stated = |key| task.product.iter().flat_map(move |product| product.items(key)).cloned();
    let answered = task.answers.iter().filter(|answer| answer.text.is_some() || answer.block.is_some());
    let answered = answered.map(|answer| Exchange {
        question: answer.question(),
        answer: answer.text.clone().or(Some("(go on)".to_owned())),
    });
    let open = task.block().map(|block| Exchange { question: Some(block.to_string()), answer: None });
    let gauges: Vec<String> = board.task_gauges(ix, now).into_iter().map(|gauge| gauge.summary()).collect();
    TaskReport {
        task: view,
        seconds: task.worked(now).as_secs_f64(),
        time: (!task.attempts.is_empty()).then(|| task.worked(now)),
        metadata: task.product.as_ref().and_then(|product| product.metadata.clone()),
        checks: [task.check_lines(), super::proof::lines_of(task)].concat(),
        evidence: ["VERIFICATION", "EVIDENCE", "EVIDENCE_REVIEWED", "FINDINGS"].into_iter().flat_map(stated).collect(),
        questions: answered.chain(open).collect(),
        spending: if gauges.is_empty() { UsageView::of_task(task).summary().into_iter().collect() } else { gauges },
    }
}

pub fn markdown(board: &Board, ix: MissionIx, report: &MissionReport, now: Time) -> String {
    let MissionReport { mission, result, tasks } = report;
    let mut out = vec![format!("# Mission {}: {}", mission.name, mission.status.name())];
    out.extend(result.as_deref().map(fenced));
    out.extend(mission.goal.clone());
    out.push(format!("Tasks: {}.", mission.tally()));
    out.extend(mission.reason.clone().filter(|reason| Some(reason) != result.as_ref()));
    out.extend(handover(board, ix).map(|text| text.replace("\n  $", "\n\n    $")));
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
    let verdicts =
        mission.verdicts.iter().map(|v| format!("Round {}: {}. {}", v.iteration, v.result.name(), v.story()));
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

fn outcome(TaskReport { task, metadata, time, .. }: &TaskReport) -> String {
    let title = if task.title == task.id { String::new() } else { format!(" ({})", gist(&task.title, 100)) };
    let why = task.why.as_ref().or(task.cancel_reason.as_ref()).map(|why| format!(": {why}")).unwrap_or_default();
    let result =
        task.result.as_deref().filter(|result| !result.is_empty()).map(|result| format!("\n{}", fenced(result)));
    let data = metadata.as_ref().map(|metadata| format!("\n{}", fenced(&metadata.to_string())));
    let time = time.map(|time| format!(", ran for {}", time.rough())).unwrap_or_default();
    format!("{}{title}{time}{why}{}{}", task.status, result.unwrap_or_default(), data.unwrap_or_default())
}

fn exchange(exchange: &Exchange) -> String {
    let question = exchange.question.as_deref().unwrap_or("(sent back)");
    format!("{question}\n> {}", exchange.answer.as_deref().unwrap_or("(not answered yet)").replace('\n', "\n> "))
}
