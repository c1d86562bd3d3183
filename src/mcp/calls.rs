//! Carrying out tool calls. Each is committed before it is answered.

use super::tools::{Authority, BlockArgs, CancelArgs, CompleteArgs, HandOffArgs, ProgressArgs, Tool, UnblockArgs};
use crate::base::error::{Error, Result};
use crate::base::paths::BoardPaths;
use crate::base::{limits, text};
use crate::board::Status;
use crate::board::setup::TaskDefaults;
use crate::board::spec::{TaskSpec, Work};
use crate::document::{FromNode, Node, Problems};
use crate::engine::command::{Command, NewTask, OwnAction, Reply};
use crate::output::product::Report;
use crate::plan::file::TaskEntry;
use crate::present::view::TaskView;
use crate::protocol::client::Client;
use crate::settings::Settings;
use rmcp::model::JsonObject;
use serde_json::{Value, json};

/// Agent programs give up on a tool call after about a minute.
const DELEGATION_SECONDS: u64 = 50;
const LISTED_RESULT_BYTES: usize = 2000;

pub fn call(client: &mut Client, paths: &BoardPaths, name: &str, arguments: JsonObject) -> Result<Value> {
    let authority = Authority::of(client)?;
    let Some(tool) = authority.tools().find(|tool| tool.name() == name) else {
        let advice =
            if authority == Authority::Leaf { "this task may not spawn, so do the work yourself; " } else { "" };
        let offered = text::listed(authority.tools().map(Tool::name), 20);
        return Err(
            Error::refused(format!("`{name}` is not available here")).hint(format!("{advice}your tools are {offered}"))
        );
    };
    let defaults = || Settings::load(&paths.root).map(|settings| settings.defaults);
    match tool {
        Tool::TaskShow => none(&arguments).and_then(|()| Ok(json!(client.own_task()?))),
        Tool::TaskBlock => {
            let BlockArgs { reason, options } = read(arguments)?;
            own(
                client,
                OwnAction::Report(Report::Block {
                    question: required(reason, "reason")?,
                    options: options.unwrap_or_default(),
                }),
            )
        }
        Tool::TaskComplete => {
            let CompleteArgs { result, result_metadata } = read(arguments)?;
            own(
                client,
                OwnAction::Report(Report::Complete {
                    summary: Some(required(result, "result")?),
                    metadata: result_metadata.map(unwrapped),
                }),
            )
        }
        Tool::TaskProgress => {
            own(client, OwnAction::Progress(required(read::<ProgressArgs>(arguments)?.text, "text")?))
        }
        Tool::SpawnTask => spawn(client, new_task(arguments, &defaults()?)?, 0),
        Tool::SpawnWorker => {
            spawn(client, hand_off(arguments, TaskSpec { max_attempts: Some(1), ..defaults()?.spec })?, 0)
        }
        // The caller waits for the answer, which a default review or worktree would only hold up.
        Tool::DelegateTask => {
            spawn(client, NewTask { delegated: true, ..hand_off(arguments, TaskSpec::default())? }, DELEGATION_SECONDS)
        }
        Tool::UnblockTask => {
            let UnblockArgs { task_id, additional_context } = read(arguments)?;
            let task = required(task_id, "task_id")?;
            act_on(client, &task, Command::Unblock { task: task.clone(), context: additional_context, question: None })
        }
        Tool::CancelTask => {
            let CancelArgs { task_id, reason } = read(arguments)?;
            let task = required(task_id, "task_id")?;
            act_on(client, &task, Command::Cancel { tasks: vec![task.clone()], cascade: false, reason })
        }
        Tool::ListTasks => none(&arguments).and_then(|()| list_tasks(client)),
        Tool::ListAgents => {
            none(&arguments)?;
            let agents = Settings::load(&paths.root)?.agents.into_iter();
            Ok(agents.map(|(name, agent)| json!({"name": name, "description": agent.description, "can_spawn": agent.can_spawn})).collect())
        }
    }
}

fn parse<T: FromNode + Default>(arguments: JsonObject) -> Result<(T, Problems)> {
    let read = |arguments: JsonObject| {
        let mut problems = Problems::default();
        (T::from_node(&Node::from_json(&Value::Object(arguments)), &mut problems).unwrap_or_default(), problems)
    };
    // A call has no lines to point at, so each argument is read alone, for a fault to be given its name.
    for (key, value) in &arguments {
        limits::check_json(&format!("`{key}`"), value)?;
        let (_, problems) = read(JsonObject::from_iter([(key.clone(), value.clone())]));
        let named = |error: Error| Error { message: format!("in `{key}`: {}", error.message), ..error };
        problems.finish_without_lines(()).map_err(named)?;
    }
    Ok(read(arguments))
}

fn read<T: FromNode + Default>(arguments: JsonObject) -> Result<T> {
    parse(arguments).and_then(|(value, problems)| problems.finish_without_lines(value))
}

fn none(arguments: &JsonObject) -> Result<()> {
    arguments.keys().next().map_or(Ok(()), |name| {
        Err(Error::bad_input(format!("this tool takes no `{name}`")).hint("call it again with no arguments"))
    })
}

fn required(value: Option<String>, name: &str) -> Result<String> {
    value.filter(|text| !text.trim().is_empty()).ok_or_else(|| {
        Error::bad_input(format!("`{name}` is missing or empty")).hint(format!("call again with `{name}` as a string"))
    })
}

/// Models sometimes send an object as a string of JSON.
fn unwrapped(value: Value) -> Value {
    let inner = value.as_str().and_then(|text| serde_json::from_str::<Value>(text).ok());
    inner.filter(|inner| inner.is_object() || inner.is_array()).unwrap_or(value)
}

fn said(reply: Reply) -> String {
    [vec![reply.message], reply.warnings].concat().join(" ").trim().to_owned()
}

fn own(client: &mut Client, action: OwnAction) -> Result<Value> {
    let words = said(client.command(Command::Own(action))?);
    Ok(if words.is_empty() { "Noted.".into() } else { words.into() })
}

fn act_on(client: &mut Client, task: &str, command: Command) -> Result<Value> {
    let reply = client.command_and_wait(command)?;
    let view = client.task(task)?;
    Ok(json!({"task_id": view.id, "status": view.status, "message": said(reply)}))
}

fn new_task(mut arguments: JsonObject, defaults: &TaskDefaults) -> Result<NewTask> {
    let mission = match arguments.shift_remove("mission") {
        None | Some(Value::Null) => None,
        Some(name) => Some(required(name.as_str().map(str::to_owned), "mission")?),
    };
    if let Some(agent) = arguments.shift_remove("agent_type") {
        arguments.insert("agent".to_owned(), agent);
    }
    let (entry, problems) = parse::<TaskEntry>(arguments)?;
    if entry.run.is_none() && entry.ask.is_none() && problems.count() == 0 {
        required(
            entry.agent.clone().map(|agent| agent.value).or(defaults.spec.agent().map(str::to_owned)),
            "agent_type",
        )?;
        required(entry.goal.clone(), "goal")?;
    }
    Ok(NewTask { mission, ..crate::plan::single_task(entry, defaults, problems)? })
}

fn hand_off(arguments: JsonObject, base: TaskSpec) -> Result<NewTask> {
    let HandOffArgs { goal, agent_type } = read(arguments)?;
    let work = Work::Agent(required(agent_type, "agent_type")?);
    // These have no parents, so braces in the goal cannot be references.
    let spec = TaskSpec { goal: Some(required(goal, "goal")?), work, literal: true, ..base };
    Ok(NewTask { spec, ..NewTask::default() })
}

fn spawn(client: &mut Client, task: NewTask, wait_seconds: u64) -> Result<Value> {
    let is_lent = task.delegated && client.attempt().is_ok();
    let (ix, id) =
        client.command(Command::Add(Box::new(task)))?.added.ok_or_else(|| Error::storage("the task was not added"))?;
    let view = client.await_task(ix, wait_seconds)?;
    if is_lent {
        let seen = !matches!(view.status, Status::Todo | Status::Ready | Status::Running);
        client.command(Command::Own(OwnAction::Reclaim { task: ix, seen }))?;
    }
    Ok(match wait_seconds {
        0 => json!({"task_id": id, "status": view.status}),
        _ => {
            json!({"task_id": id, "status": view.status, "result": view.result, "question": view.question, "output": view.output, "why": view.why})
        }
    })
}

fn list_tasks(client: &mut Client) -> Result<Value> {
    let board = client.board()?;
    let tasks: Vec<_> = match client.attempt() {
        Ok(own) => board.members(board[own.live_on(&board)?].mission).to_vec(),
        Err(_) => board.tasks().collect(),
    };
    let line = |view: TaskView| {
        let result = view.result.as_deref().map(|result| text::head(result, LISTED_RESULT_BYTES));
        json!({
            "task_id": view.id, "mission": view.mission, "title": view.title, "status": view.status, "agent_type": view.agent,
            "parents": view.parents, "spawned_by": view.spawned_by, "why": view.why, "question": view.question, "result": result,
        })
    };
    Ok(TaskView::all(&board, tasks, crate::base::sys::now()).map(line).collect())
}
