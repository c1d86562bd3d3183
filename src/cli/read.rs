//! Reading the board: `list`, `show` and `inbox`.

use super::args::Json;
use super::{Project, Refusal, output};
use crate::base::error::{Error, Result};
use crate::base::moment::Moment;
use crate::base::sys;
use crate::base::text::{counted, gist};
use crate::base::units::Time;
use crate::board::away::History;
use crate::board::{Board, Status, TaskIx};
use crate::present::merge::MergeStatus;
use crate::present::proof::ClashView;
use crate::present::pull::PullView;
use crate::present::view::{AttemptView, TaskView};
use crate::store::{journal, shelf};

/// The tasks of one mission, or of all.
pub fn tasks_of(board: &Board, mission: Option<&str>) -> Result<Vec<TaskIx>, Refusal> {
    Ok(match mission {
        Some(name) => board.members(board.find_mission(name)?)?.to_vec(),
        None => board.tasks()?.collect(),
    })
}

pub fn list(
    project: &mut Project,
    statuses: &[Status],
    all: bool,
    mission: Option<&str>,
    at: Option<&str>,
    json: Json,
) -> Result<()> {
    let is_past = at.is_some();
    let (mut board, now) = match at {
        Some(moment) => board_at(project, moment)?,
        None => (project.open_work()?, sys::now()),
    };
    let wants_finished = statuses.is_empty() || statuses.iter().any(|status| status.is_finished());
    let mut tasks = shelf::answer(&project.paths, &mut board, |board| match mission {
        _ if wants_finished => tasks_of(board, mission),
        Some(name) => Ok(board.open_members(board.find_mission(name)?).collect()),
        None => Ok(board.tasks_in_memory().collect()),
    })?;
    tasks.retain(|&ix| statuses.is_empty() || statuses.contains(&board[ix].status()));
    let matching = tasks.len();
    tasks.retain(|&ix| all || board[ix].archived().is_none());
    let archived = matching - tasks.len();
    let views = TaskView::all(&board, tasks.iter().copied(), now);
    if json.json {
        output::json(&views.collect::<Vec<_>>());
    } else if tasks.is_empty() {
        output::say(if is_past {
            "no such tasks at that moment"
        } else if board.task_count() == 0 {
            "no tasks: start with `dagboard run PLAN` or `dagboard add`"
        } else {
            "no such tasks"
        });
    } else {
        let is_qualified = mission.is_none() && board.missions().len() > 1;
        let row = |view: TaskView| {
            let title = if view.title == view.id { String::new() } else { gist(&view.title, 40) };
            let merge = view.merge.filter(|merge| {
                !matches!(merge.state, MergeStatus::Unmerged | MergeStatus::Merged | MergeStatus::Empty)
            });
            let merge = merge.map(|merge| {
                merge
                    .problem
                    .map_or(format!("merge {}", merge.state), |problem| format!("not merged: {}", gist(&problem, 60)))
            });
            let note = view
                .why
                .or(merge)
                .or(view.pr.map(|pull| pull.summary()))
                .or(view.result.or(view.cancel_reason).map(|text| gist(&text, 60)))
                .unwrap_or_default();
            let name = if is_qualified { format!("{}/{}", view.mission, view.id) } else { view.id };
            [name, view.status.to_string(), title, note]
        };
        output::table(["TASK", "STATUS", "TITLE", "WHY OR RESULT"], views.map(row));
    }
    if archived > 0 && !json.json {
        output::remark("note", format!("{archived} archived; --all lists those too"));
    }
    Ok(())
}

/// The board as it was, with the time of that moment.
fn board_at(project: &mut Project, moment: &str) -> Result<(Board, Time)> {
    let calendar = super::calendar();
    let moment =
        calendar.read_moment(moment).map_err(|fault| Error::bad_input(fault).hint("or give an event's number"))?;
    let present = project.open_work()?;
    if matches!(moment, Moment::Event(seq) if seq > present.seq()) {
        return Err(Error::bad_input(format!("the board has had only {}", counted(present.seq() as usize, "event")))
            .hint("`dagboard events` lists them"));
    }
    let records = journal::since(&project.paths.journal(), Time::default(), present.seq())
        .map_err(|error| project.paths.unusable(error))?;
    let mut history = History::new(records);
    let mut board = Board::default();
    board.setup = present.setup.for_the_past();
    history.place(&mut board, history.seq_at(moment));
    let time = history.time_of(moment, board.seq()).min(calendar.now);
    output::remark("note", format!("this is the past: {}, after event {}", calendar.show_exactly(time), board.seq()));
    Ok((board, time))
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
    output::field("status", Some(format!("{}{}", view.status, if view.archived { ", archived" } else { "" })));
    output::field("why", view.why.as_ref().or(view.cancel_reason.as_ref()));
    output::field("agent", view.agent.as_ref());
    output::field("run", view.run.as_ref());
    output::field("goal", view.goal.as_ref());
    output::field("parents", joined(&view.parents, ", "));
    output::field("spawner", view.spawned_by.as_ref());
    output::field("question", view.question.as_ref());
    output::field("options", joined(&view.options, "\n"));
    output::field(
        "request",
        view.request.as_ref().map(|request| [vec![request.text.clone()], request.options.clone()].concat().join("\n")),
    );
    output::field(
        "always",
        view.request
            .as_ref()
            .and_then(|request| request.always.as_ref())
            .map(|rule| format!("--always would let its agent {rule}")),
    );
    for assumption in &view.assumptions {
        output::field("assumed", Some(assumption.sentence()));
    }
    output::field("rests on", joined(&view.rests_on, ", "));
    for message in &view.messages {
        output::field("message", Some(format!("({}) {}", message.state(), message.text)));
    }
    output::field("session", view.session.as_ref());
    output::field("result", view.result.as_ref());
    let is_plain =
        view.output == (&serde_json::json!(view.result)).into() || view.output == (&serde_json::Value::Null).into();
    output::field("output", (!is_plain).then(|| format!("{:#}", view.output)));
    output::field("concerns", joined(&view.concerns, "\n"));
    output::field("changed", joined(&view.changed_paths, "\n"));
    output::field("branch", view.worktree.as_ref().map(|worktree| &worktree.branch));
    output::field("worktree", view.worktree.as_ref().and_then(|worktree| worktree.path.as_ref()));
    output::field(
        "merge",
        view.merge.as_ref().filter(|_| view.worktree.is_some()).map(|merge| {
            let detail = merge.commit.as_ref().or(merge.problem.as_ref()).map(|detail| format!(": {detail}"));
            format!("{}{}", merge.state, detail.unwrap_or_default())
        }),
    );
    output::field("proof", view.proof.as_ref().map(|proof| proof.lines.join("\n")));
    output::field("clashes", Some(Vec::from_iter(view.clashes.iter().map(ClashView::sentence)).join("\n")));
    output::field("pr", view.pr.as_ref().map(PullView::with_address));
    output::field("saved", view.worktree.as_ref().map(|worktree| worktree.saved_lines().join("\n")));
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
    let by = attempt.agent.as_ref().map(|agent| format!(" by {agent}")).unwrap_or_default();
    format!("{outcome}, started {}{by}{}", attempt.started_at, details.collect::<String>())
}
