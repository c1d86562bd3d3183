//! Carrying out tool calls. Each is committed before it is answered.

use super::tools::{
    AssumeArgs, Authority, BlockArgs, CancelArgs, CompleteArgs, DiffArgs, FailArgs, HandOffArgs, MessageArgs, PageArgs,
    PlanArgs, ProgressArgs, RetryArgs, Tool, UnblockArgs,
};
use crate::base::error::{Error, Result};
use crate::base::paths::BoardPaths;
use crate::base::{limits, text};
use crate::board::Status;
use crate::board::merging::Worktree;
use crate::board::setup::Rules;
use crate::board::shelf::Refusal;
use crate::board::task::Guess;
use crate::client::Client;
use crate::document::{At, FromNode, Node, Problems, Source};
use crate::engine::command::{
    Addressee, Cancel, Command, NewTask, OwnAction, Reply, Retried, Retry, SpawnPlan, Tell, Unblock,
};
use crate::git::Repository;
use crate::git::changes::{DiffForm, Extent};
use crate::git::checkout::unseen_changes;
use crate::output::product::Report;
use crate::plan::file::TaskEntry;
use crate::plan::{self, Context};
use crate::present::view::TaskView;
use crate::settings::{Agent, AgentKind, Settings};
use crate::store::shelf;
use rmcp::model::JsonObject;
use serde_json::{Value, json};
use std::num::NonZeroU32;

/// Agent programs give up on a tool call after about a minute.
const DELEGATION_SECONDS: u64 = 50;
/// Claude Code cuts a reply of more than 40,000 characters to a preview.
const PAGE_BYTES: usize = 38_000;
const LISTED_RESULT_BYTES: usize = 2000;

pub fn call(
    client: &mut Client,
    paths: &BoardPaths,
    authority: Authority,
    name: &str,
    arguments: JsonObject,
) -> Result<Value> {
    let Some(tool) = authority.tools().find(|tool| tool.name() == name) else {
        let advice =
            if authority == Authority::Leaf { "this task may not spawn, so do the work yourself; " } else { "" };
        let offered = text::listed(authority.tools().map(Tool::name), 20);
        return Err(
            Error::refused(format!("`{name}` is not available here")).hint(format!("{advice}your tools are {offered}"))
        );
    };
    let rules = || Settings::load(&paths.root).map(|settings| settings.rules());
    match tool {
        Tool::TaskShow => paged(json!(client.own_task()?), read::<PageArgs>(arguments)?.page),
        Tool::TaskBlock => report(
            client,
            read(arguments).and_then(|BlockArgs { reason, options }| {
                Ok(Report::Block { question: required(reason, "reason")?, options: options.unwrap_or_default() })
            }),
        ),
        Tool::TaskAssume => {
            let AssumeArgs { question, answer, options } = read(arguments)?;
            let (question, answer) = (required(question, "question")?, required(answer, "answer")?);
            own(client, OwnAction::Assume(Guess { question, answer, options: options.unwrap_or_default() }))
        }
        Tool::TaskComplete => {
            let completion = read(arguments).and_then(|CompleteArgs { result, result_metadata, commit_message }| {
                let summary = Some(required(result, "result")?);
                let report = Report::Complete { summary, metadata: result_metadata.map(unwrapped) };
                Ok((report, commit_message.filter(|text| !text.trim().is_empty())))
            });
            Ok(said(client.complete(completion)?).into())
        }
        Tool::TaskFail => report(
            client,
            read(arguments).and_then(|FailArgs { reason }| Ok(Report::Fail { reason: required(reason, "reason")? })),
        ),
        Tool::TaskDiff => {
            let DiffArgs { task_id, page } = read(arguments)?;
            paged(diff(client, paths, task_id)?.into(), page)
        }
        Tool::RetryTask => {
            let RetryArgs { task_id, agent_type, context } = read(arguments)?;
            let task = required(task_id, "task_id")?;
            act_on(
                client,
                &task,
                Retry { tasks: Retried::Named(vec![task.clone()]), context, agent: agent_type }.into(),
            )
        }
        Tool::MessageTask => {
            let MessageArgs { task_id, text } = read(arguments)?;
            let task = required(task_id, "task_id")?;
            act_on(
                client,
                &task,
                Tell { to: Addressee::Task(task.clone()), text: required(text, "text")?, interrupts: false }.into(),
            )
        }
        Tool::TaskProgress => {
            own(client, OwnAction::Progress(required(read::<ProgressArgs>(arguments)?.text, "text")?))
        }
        Tool::SpawnTask => spawn(client, paths, new_task(arguments, &rules()?)?, 0),
        Tool::SpawnPlan => spawn_plan(client, paths, arguments, &rules()?),
        Tool::SpawnWorker => {
            let mut task = hand_off(arguments, Context::of(&rules()?))?;
            task.spec.max_attempts = Some(1);
            spawn(client, paths, task, 0)
        }
        // The caller waits for the answer, which the defaults would only hold up. The board adds those that safety needs.
        Tool::DelegateTask => spawn(
            client,
            paths,
            NewTask { delegated: true, ..hand_off(arguments, Context::default())? },
            DELEGATION_SECONDS,
        ),
        Tool::UnblockTask => {
            let UnblockArgs { task_id, additional_context } = read(arguments)?;
            let task = required(task_id, "task_id")?;
            act_on(client, &task, Unblock { task: task.clone(), context: additional_context, question: None }.into())
        }
        Tool::CancelTask => {
            let CancelArgs { task_id, reason } = read(arguments)?;
            let task = required(task_id, "task_id")?;
            act_on(client, &task, Cancel { tasks: vec![task.clone()], cascade: false, reason }.into())
        }
        Tool::ListTasks => paged(list_tasks(client, paths)?, read::<PageArgs>(arguments)?.page),
        Tool::ListAgents => {
            none(&arguments)?;
            let settings = Settings::load(&paths.root)?;
            let search = std::env::var_os("PATH");
            let installed: Vec<&String> =
                settings.installed_agents(&paths.root, search.as_deref()).map(|(name, _)| name).collect();
            let describe = |(name, agent): (&String, &Agent)| {
                let tools = (agent.kind != AgentKind::Command).then(|| agent.tools());
                json!({"name": name, "description": agent.description, "can_spawn": agent.can_spawn, "tools": tools, "installed": installed.contains(&name)})
            };
            Ok(settings.agents.iter().map(describe).collect())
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

fn report(client: &mut Client, report: Result<Report>) -> Result<Value> {
    Ok(said(client.report(report)?).into())
}

/// A reply that fits is given as it is. A longer one is cut into pages, as text.
fn paged(reply: Value, page: Option<NonZeroU32>) -> Result<Value> {
    let text = reply.as_str().map_or_else(|| reply.to_string(), str::to_owned);
    let mut pages = Vec::new();
    let mut rest = text.as_str();
    while !rest.is_empty() {
        let (page, after) = rest.split_at(rest.floor_char_boundary(PAGE_BYTES));
        pages.push(page);
        rest = after;
    }
    let number = page.map_or(1, |page| page.get() as usize);
    match pages.get(number - 1) {
        _ if number == 1 && pages.len() <= 1 => Ok(reply),
        Some(page) => {
            Ok(format!("Page {number} of {}. Call again with `page` for another.\n{page}", pages.len()).into())
        }
        None => {
            Err(Error::bad_input(format!("there is no page {number}"))
                .hint(format!("the last is {}", pages.len().max(1))))
        }
    }
}

fn diff(client: &mut Client, paths: &BoardPaths, name: Option<String>) -> Result<String> {
    let mut board = client.open_work()?;
    let (ix, extent) = shelf::answer(paths, &mut board, |board| {
        let own = client.attempt().ok().map(|own| own.live_on(board)).transpose()?;
        Ok::<_, Refusal>(match (name.clone(), own) {
            (None, Some(own)) if board[own].spec.in_worktree() => (own, Extent::Folder),
            (None, Some(own)) => (board.spawner_in_worktree(own).unwrap_or(own), Extent::Folder),
            (name, own) => (board.find(&required(name, "task_id")?, own.map(|own| board[own].mission))?, Extent::Own),
        })
    })?;
    if !board[ix].spec.in_worktree() {
        return Err(Error::refused(format!("{} has no worktree", board[ix].id))
            .hint("name a task that has one, or read the files"));
    }
    let repository = Repository::open(paths).and_then(Repository::only_looking).map_err(Error::refused)?;
    let snapshot = repository.snapshot(&Worktree::of(&board, ix));
    let diff = snapshot.and_then(|snapshot| snapshot.map(|it| it.diff(extent, DiffForm::Patch)).transpose());
    Ok(match diff.map_err(Error::refused)?.filter(|diff| !diff.is_empty()) {
        Some(diff) => String::from_utf8_lossy(&diff).trim_end_matches('\n').to_owned(),
        None => "Nothing has been changed.".to_owned(),
    })
}

fn own(client: &mut Client, action: OwnAction) -> Result<Value> {
    let words = said(client.command(action)?);
    Ok(if words.is_empty() { "Noted.".into() } else { words.into() })
}

fn act_on(client: &mut Client, task: &str, command: Command) -> Result<Value> {
    let reply = client.command_and_wait(command)?;
    let view = client.task(task)?;
    Ok(json!({"task_id": view.id, "status": view.status, "message": said(reply)}))
}

fn new_task(mut arguments: JsonObject, rules: &Rules) -> Result<NewTask> {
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
            entry.agent.clone().map(|agent| agent.value).or(rules.defaults.spec.agent().map(str::to_owned)),
            "agent_type",
        )?;
        required(entry.goal.clone(), "goal")?;
    }
    Ok(NewTask { mission, ..plan::single_task(entry, Context::of(rules), problems)? })
}

fn hand_off(arguments: JsonObject, context: Context) -> Result<NewTask> {
    let HandOffArgs { goal, agent_type } = read(arguments)?;
    let entry = TaskEntry {
        agent: Some(At::unplaced(required(agent_type, "agent_type")?)),
        goal: Some(required(goal, "goal")?),
        // These have no parents, so braces in the goal cannot be references.
        parents: Some(Vec::new()),
        literal: Some(true),
        ..TaskEntry::default()
    };
    plan::single_task(entry, context, Problems::default())
}

fn spawn_plan(client: &mut Client, paths: &BoardPaths, mut arguments: JsonObject, rules: &Rules) -> Result<Value> {
    // Models also send the JSON itself.
    if let Some(json @ (Value::Object(_) | Value::Array(_))) = arguments.get_mut("plan") {
        *json = format!("{json:#}").into();
    }
    let text = required(read::<PlanArgs>(arguments)?.plan, "plan")?;
    let plan = plan::read(&Source::from_bytes("plan", text.into_bytes())?, Context::of(rules))?;
    let ids = Vec::from_iter(plan.tasks.iter().map(|task| task.id.clone()));
    let reply = client.command(SpawnPlan(plan))?;
    Ok(with_warnings(json!({"task_ids": ids}), reply, client, paths))
}

fn spawn(client: &mut Client, paths: &BoardPaths, task: NewTask, wait_seconds: u64) -> Result<Value> {
    let is_lent = task.delegated && client.attempt().is_ok();
    let reply = client.command(task)?;
    let (ix, id) = reply.added.clone().ok_or_else(|| Error::storage("the task was not added"))?;
    let view = client.await_task(ix, wait_seconds)?;
    if is_lent {
        let seen = !matches!(view.status, Status::Todo | Status::Ready | Status::Running);
        client.command(OwnAction::Reclaim { task: ix, seen })?;
    }
    let answer = match wait_seconds {
        0 => json!({"task_id": id, "status": view.status}),
        _ => {
            json!({"task_id": id, "status": view.status, "result": view.result, "question": view.question, "output": view.output, "why": view.why})
        }
    };
    Ok(with_warnings(answer, reply, client, paths))
}

fn with_warnings(
    mut answer: Value,
    Reply { mut warnings, adds_worktree, .. }: Reply,
    client: &Client,
    paths: &BoardPaths,
) -> Value {
    if adds_worktree && client.attempt().is_err() {
        warnings.extend(unseen_changes(&paths.root, None));
    }
    if !warnings.is_empty() {
        answer["warnings"] = warnings.into();
    }
    answer
}

fn list_tasks(client: &mut Client, paths: &BoardPaths) -> Result<Value> {
    let mut board = client.open_work()?;
    let tasks: Vec<_> = shelf::answer(paths, &mut board, |board| match client.attempt() {
        Ok(own) => Ok::<_, Refusal>(board.members(board[own.live_on(board)?].mission)?.to_vec()),
        Err(_) => Ok(board.tasks()?.collect()),
    })?;
    let line = |view: TaskView| {
        let result = view.result.as_deref().map(|result| text::head(result, LISTED_RESULT_BYTES));
        json!({
            "task_id": view.id, "mission": view.mission, "title": view.title, "status": view.status, "agent_type": view.agent,
            "parents": view.parents, "spawned_by": view.spawned_by, "why": view.why, "question": view.question, "result": result,
        })
    };
    Ok(TaskView::all(&board, tasks, crate::base::sys::now()).map(line).collect())
}
