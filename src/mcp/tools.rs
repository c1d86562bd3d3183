//! Which tools there are, who is offered them, and what they take. Models read the comments on the fields.

use crate::base::error::Result;
use crate::client::Client;
use crate::document::record;
use crate::engine::command::Caller;
use crate::plan::file::TaskEntry;
use rmcp::model::{JsonObject, ToolAnnotations};
use schemars::JsonSchema;
use serde_json::{Value, json};
use std::num::NonZeroU32;

/// Fields of a task that amount to running a command.
const SHELL_FIELDS: [&str; 6] = ["run", "verify", "env", "cwd", "launcher", "can_spawn"];

#[derive(Clone, Copy, PartialEq)]
pub enum Authority {
    Person,
    Leaf,
    Spawner { may_run_commands: bool },
}

#[derive(Clone, Copy, PartialEq)]
pub enum Tool {
    TaskShow,
    TaskBlock,
    TaskAssume,
    TaskComplete,
    TaskProgress,
    TaskFail,
    TaskDiff,
    RetryTask,
    MessageTask,
    SpawnTask,
    SpawnPlan,
    DelegateTask,
    SpawnWorker,
    UnblockTask,
    CancelTask,
    ListTasks,
    ListAgents,
}

const OWN: [Tool; 6] =
    [Tool::TaskShow, Tool::TaskBlock, Tool::TaskAssume, Tool::TaskComplete, Tool::TaskProgress, Tool::TaskFail];
const PLANNING: [Tool; 10] = [
    Tool::SpawnTask,
    Tool::SpawnPlan,
    Tool::DelegateTask,
    Tool::SpawnWorker,
    Tool::UnblockTask,
    Tool::RetryTask,
    Tool::MessageTask,
    Tool::CancelTask,
    Tool::ListTasks,
    Tool::ListAgents,
];

pub fn names<'a>() -> impl Iterator<Item = &'a str> {
    Authority::Spawner { may_run_commands: true }.tools().map(|tool| -> &str { tool.name() })
}

impl Authority {
    pub fn of(client: &mut Client) -> Result<Authority> {
        if client.caller == Caller::Person {
            return Ok(Authority::Person);
        }
        let own = client.own_task()?;
        Ok(if own.can_spawn {
            Authority::Spawner { may_run_commands: own.can_spawn_commands }
        } else {
            Authority::Leaf
        })
    }

    pub fn tools(self) -> impl Iterator<Item = Tool> {
        let own: &[Tool] = if self == Authority::Person { &[] } else { &OWN };
        let planning: &[Tool] = if self == Authority::Leaf { &[] } else { &PLANNING };
        own.iter().chain(planning).copied().chain([Tool::TaskDiff])
    }
}

#[derive(JsonSchema)]
struct Nothing {}

record! {
    pub struct BlockArgs {
        /// Exactly what you lack, as a question that can be answered without reading your work.
        reason | "question": String,
        /// Likely answers, which the person can pick with one key.
        options: Vec<String>,
    }
}

record! {
    pub struct AssumeArgs {
        /// The choice, as a question that can be answered without reading your work.
        question: String,
        /// The answer that you go on with.
        answer: String,
        /// Other likely answers, which the person can pick with one key.
        options: Vec<String>,
    }
}

record! {
    pub struct CompleteArgs {
        /// What you did and found. Later tasks and the person read this.
        result | "summary": String,
        /// Structured output, such as {"accuracy": 0.91}. Later tasks, the schema and the rubric read this.
        result_metadata | "metadata": Value,
        /// For work in a worktree: the message of the one commit that will merge it. Default: the title and the result.
        commit_message: String,
    }
}

record! {
    pub struct ProgressArgs {
        /// One short line.
        text: String,
    }
}

record! {
    pub struct HandOffArgs {
        /// The whole request. The agent sees nothing of your conversation.
        goal: String,
        /// An agent's name, from list_agents.
        agent_type | "agent": String,
    }
}

record! {
    pub struct PlanArgs {
        /// The plan as text: JSON or YAML with `tasks` (each with an `id` and the fields of spawn_task, `agent` for agent_type), `phases` or `subtasks`, or a WORK_SPLIT.
        plan: String,
    }
}

record! {
    pub struct UnblockArgs {
        /// The blocked task.
        task_id: String,
        /// The answer: only what the task lacks.
        additional_context: String,
    }
}

record! {
    pub struct CancelArgs {
        /// The task.
        task_id: String,
        /// Why, for the record.
        reason: String,
    }
}

record! {
    pub struct FailArgs {
        /// Why the task cannot be done.
        reason: String,
    }
}

record! {
    pub struct PageArgs {
        /// Which page of a long reply, from 1.
        page: NonZeroU32,
    }
}

record! {
    pub struct DiffArgs {
        /// The task. Default: your own.
        task_id: String,
        /// Which page of a long reply, from 1.
        page: NonZeroU32,
    }
}

record! {
    pub struct RetryArgs {
        /// The task.
        task_id: String,
        /// Another agent to give it to, from list_agents.
        agent_type | "agent": String,
        /// What to do differently.
        context: String,
    }
}

record! {
    pub struct MessageArgs {
        /// The task.
        task_id: String,
        /// What it should know.
        text | "message": String,
    }
}

impl Tool {
    pub fn name(self) -> &'static str {
        self.words().0
    }

    fn words(self) -> (&'static str, &'static str) {
        match self {
            Tool::TaskShow => (
                "task_show",
                "Read your own task: its goal and input, its parents' full results, your earlier attempts with their answers, and what you have spawned.",
            ),
            Tool::TaskBlock => (
                "task_block",
                "Ask for something that you lack and cannot find out. Then end your turn: a new attempt starts with the answer.",
            ),
            Tool::TaskAssume => (
                "task_assume",
                "Go on with the likely answer to a choice that is cheap to change, instead of stopping to ask. It returns at once. The person confirms or corrects it before your work is merged. For anything else use task_block.",
            ),
            Tool::TaskComplete => (
                "task_complete",
                "Report your task as finished, once, and then end your turn. The board runs the task's checks before it counts as done.",
            ),
            Tool::TaskProgress => {
                ("task_progress", "Show the person what you are doing now. It does not end your task.")
            }
            Tool::TaskFail => (
                "task_fail",
                "Report that your task cannot be done, and why. It is not tried again. Then end your turn.",
            ),
            Tool::TaskDiff => (
                "task_diff",
                "Read the changes in a task's worktree. Without task_id: all that your own worktree has beyond the target branch, your parents' work included.",
            ),
            Tool::RetryTask => (
                "retry_task",
                "Run a failed or cancelled task again, or with context a done one, whose waiting children then run again too. Inside a task, only one that you spawned, or the reconciliation of two, which needs an agent_type.",
            ),
            Tool::MessageTask => (
                "message_task",
                "Say something to an agent that is at work or has yet to start, such as a correction. It is not done until it has heard it. Inside a task, only one that you spawned.",
            ),
            Tool::SpawnTask => (
                "spawn_task",
                "Add a lasting task to the graph. It starts when its parents are done, is retried if it fails, and may ask questions. Parents must exist already. Returns {task_id, status} at once: do not wait or poll.",
            ),
            Tool::SpawnPlan => (
                "spawn_plan",
                "Add all the tasks of a plan, or with any fault none. Their parents are ids within the plan. Returns their ids at once: do not wait or poll.",
            ),
            Tool::DelegateTask => (
                "delegate_task",
                "Have an agent do a short job while you wait. Returns {task_id, status, result, question} when it ends or blocks, or after 50 seconds with it still going.",
            ),
            Tool::SpawnWorker => (
                "spawn_worker",
                "Start an independent job with one attempt and no parents. Returns {task_id, status} at once.",
            ),
            Tool::UnblockTask => (
                "unblock_task",
                "Answer a blocked task, so that it runs again with the answer. Inside a task, only one that you spawned.",
            ),
            Tool::CancelTask => (
                "cancel_task",
                "Stop a task for good and end its processes. Tasks that depend on it are named, and stay waiting until you cancel them too. Inside a task, only one that you spawned.",
            ),
            Tool::ListTasks => (
                "list_tasks",
                "List the tasks, each with its status, parents, result or question, and why it is not finished. Inside a task, those of your mission.",
            ),
            Tool::ListAgents => ("list_agents", "List the agents that tasks can be given to, and what each is for."),
        }
    }

    pub fn describe(self, authority: Authority) -> rmcp::model::Tool {
        let schema = match self {
            Tool::TaskShow | Tool::ListTasks => schema::<PageArgs>(&[]),
            Tool::ListAgents => schema::<Nothing>(&[]),
            Tool::TaskFail => schema::<FailArgs>(&["reason"]),
            Tool::TaskDiff => schema::<DiffArgs>(&[]),
            Tool::RetryTask => schema::<RetryArgs>(&["task_id"]),
            Tool::MessageTask => schema::<MessageArgs>(&["task_id", "text"]),
            Tool::TaskBlock => schema::<BlockArgs>(&["reason"]),
            Tool::TaskAssume => schema::<AssumeArgs>(&["question", "answer"]),
            Tool::TaskComplete => schema::<CompleteArgs>(&["result"]),
            Tool::TaskProgress => schema::<ProgressArgs>(&["text"]),
            Tool::DelegateTask | Tool::SpawnWorker => schema::<HandOffArgs>(&["goal", "agent_type"]),
            Tool::UnblockTask => schema::<UnblockArgs>(&["task_id"]),
            Tool::CancelTask => schema::<CancelArgs>(&["task_id"]),
            Tool::SpawnPlan => schema::<PlanArgs>(&["plan"]),
            Tool::SpawnTask => spawn_schema(authority),
        };
        let only_reads = matches!(self, Tool::TaskShow | Tool::TaskDiff | Tool::ListTasks | Tool::ListAgents);
        rmcp::model::Tool::new(self.name(), self.words().1, schema)
            .annotate(ToolAnnotations::new().read_only(only_reads))
    }
}

/// Flat, with no references and no null types, which some models' tool calling cannot take.
fn schema<T: JsonSchema>(required: &[&str]) -> JsonObject {
    let without_null = schemars::transform::RecursiveTransform(|schema: &mut schemars::Schema| {
        if let Some(Value::Array(types)) = schema.get_mut("type") {
            types.retain(|kind| kind != "null");
            if let [only] = &types.clone()[..] {
                schema.insert("type".to_owned(), only.clone());
            }
        }
        for key in ["anyOf", "enum"] {
            if let Some(Value::Array(choices)) = schema.get_mut(key) {
                choices.retain(|choice| !choice.is_null() && choice["type"] != "null");
            }
        }
        schema.remove("format");
    });
    let settings = schemars::generate::SchemaSettings::default()
        .with(|settings| settings.inline_subschemas = true)
        .with_transform(without_null);
    let generated = settings.into_generator().into_root_schema_for::<T>();
    let properties = generated.get("properties").cloned().unwrap_or(json!({}));
    JsonObject::from_iter(
        [("type", json!("object")), ("properties", properties), ("required", json!(required))]
            .map(|(key, value)| (key.to_owned(), value)),
    )
}

fn spawn_schema(authority: Authority) -> JsonObject {
    let mut schema = schema::<TaskEntry>(&["goal"]);
    if let Some(Value::Object(properties)) = schema.get_mut("properties") {
        let lacks_shell = authority == Authority::Spawner { may_run_commands: false };
        properties.retain(|key, _| key != "sandbox" || authority == Authority::Person);
        properties.retain(|key, _| key != "agent" && !(lacks_shell && SHELL_FIELDS.contains(&key.as_str())));
        let agent = json!({"type": "string", "description": "An agent's name, from list_agents. Needed unless the task is a command or a question."});
        properties.shift_insert(0, "agent_type".to_owned(), agent);
        if authority == Authority::Person {
            properties.insert(
                "mission".to_owned(),
                json!({"type": "string", "description": "The mission that it joins. Default: main."}),
            );
        }
    }
    schema
}
