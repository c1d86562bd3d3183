//! The events of Claude Code's stream that the board reads.

use crate::keeper::agent::transcript::{OwnQuestion, ToolOutput, or_default};
use serde::Deserialize;
use serde_json::Value;
use std::collections::BTreeMap;

#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Event {
    System(System),
    Assistant {
        message: Message,
        error: Option<ErrorCode>,
    },
    User {
        message: Message,
        #[serde(default, deserialize_with = "or_default")]
        tool_use_result: ToolDetails,
    },
    #[serde(rename = "stream_event")]
    Partial {
        event: Partial,
    },
    #[serde(rename = "rate_limit_event")]
    RateLimit {
        rate_limit_info: RateLimit,
    },
    Result(Outcome),
    ControlRequest {
        request_id: Value,
        request: Control,
    },
    ControlCancelRequest {
        request_id: Value,
    },
    CommandLifecycle {
        command_uuid: uuid::Uuid,
        state: CommandState,
    },
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum CommandState {
    Queued,
    #[serde(alias = "completed")]
    Started,
    #[serde(other)]
    Dropped,
}

#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ErrorCode {
    RateLimit,
    #[serde(alias = "overloaded", alias = "connection_failed")]
    ServerError,
    BillingError,
    AuthenticationFailed,
    ModelNotFound,
    UsageLimitReached,
    #[serde(other)]
    Other,
}

#[derive(Deserialize)]
#[serde(tag = "subtype", rename_all = "snake_case")]
pub enum System {
    Init { session_id: String, mcp_servers: Vec<Server> },
    ApiRetry(ApiRetry),
    BackgroundTasksChanged { tasks: Vec<serde::de::IgnoredAny> },
}

#[derive(Deserialize)]
pub struct ApiRetry {
    pub error_status: Option<u16>,
    pub retry_delay_ms: Option<f64>,
    pub usage_limit: Option<UsageLimit>,
}

#[derive(Deserialize)]
pub struct UsageLimit {
    pub resets_at: Option<u64>,
}

#[derive(Deserialize)]
pub struct Server {
    pub name: String,
    pub status: String,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct RateLimit {
    pub status: LimitStatus,
    pub rate_limit_type: Option<String>,
    pub is_using_overage: Option<bool>,
    #[serde(flatten)]
    pub window: LimitWindow,
    #[serde(deserialize_with = "or_default")]
    pub unified_windows: BTreeMap<String, Option<LimitWindow>>,
}

#[derive(Default, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum LimitStatus {
    Rejected,
    #[default]
    #[serde(other)]
    Allowed,
}

#[derive(Clone, Copy, Default, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct LimitWindow {
    /// From 0 to 1.
    pub utilization: Option<f64>,
    pub resets_at: Option<u64>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Message {
    pub model: String,
    pub content: Vec<Content>,
    pub usage: Tokens,
}

/// The fields of all the tools whose calls the board reads.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct ToolInput {
    pub command: String,
    #[serde(alias = "notebook_path")]
    pub file_path: String,
    pub old_string: String,
    #[serde(alias = "content", alias = "new_source")]
    pub new_string: String,
    pub url: String,
    pub query: String,
    pub questions: Vec<OwnQuestion>,
    pub subject: Option<String>,
    pub status: Option<String>,
    #[serde(rename = "taskId")]
    pub task_id: String,
    #[serde(rename = "dangerouslyDisableSandbox")]
    pub leaves_sandbox: bool,
}

/// What the program adds to a tool's result.
#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ToolDetails {
    pub original_file: Option<String>,
    pub task: Option<PlannedTask>,
}

#[derive(Deserialize)]
pub struct PlannedTask {
    pub id: String,
}

#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Content {
    Text {
        text: String,
    },
    ToolUse {
        id: String,
        name: String,
        input: Value,
    },
    ToolResult {
        tool_use_id: String,
        #[serde(default, deserialize_with = "or_default")]
        content: Option<ToolOutput>,
        #[serde(default)]
        is_error: bool,
    },
    #[serde(other)]
    Other,
}

/// Only these give a request's output tokens before the run ends.
#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Partial {
    MessageStart {
        message: Message,
    },
    MessageDelta {
        usage: Tokens,
    },
    #[serde(other)]
    Other,
}

#[derive(Clone, Copy, Default, Deserialize)]
pub struct Tokens {
    #[serde(alias = "inputTokens")]
    pub input_tokens: Option<u64>,
    #[serde(alias = "cacheCreationInputTokens")]
    pub cache_creation_input_tokens: Option<u64>,
    pub cache_read_input_tokens: Option<u64>,
    #[serde(alias = "outputTokens")]
    pub output_tokens: Option<u64>,
}

impl Tokens {
    /// Input that is written to the cache was not read from it, so it counts.
    pub fn total(self) -> u64 {
        [self.input_tokens, self.cache_creation_input_tokens, self.output_tokens]
            .into_iter()
            .flatten()
            .fold(0, u64::saturating_add)
    }
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Outcome {
    pub subtype: Subtype,
    pub is_error: bool,
    pub api_error_status: Option<u16>,
    #[serde(deserialize_with = "or_default")]
    pub api_error: Option<ErrorCode>,
    pub stop_reason: Option<Reason>,
    pub terminal_reason: Option<Reason>,
    #[serde(deserialize_with = "or_default")]
    pub prompt_ending: Option<PromptEnding>,
    pub result: Option<String>,
    pub errors: Vec<String>,
    /// The turn's, without compaction.
    pub usage: Tokens,
    /// The conversation's, as its cost is.
    #[serde(rename = "modelUsage", deserialize_with = "or_default")]
    pub model_usage: BTreeMap<String, Tokens>,
    pub total_cost_usd: Option<f64>,
    pub permission_denials: Vec<Denial>,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Subtype {
    #[default]
    Success,
    ErrorMaxBudgetUsd,
    #[serde(untagged)]
    OtherError(String),
}

#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Reason {
    Refusal,
    #[serde(alias = "stop_hook_prevented")]
    HookStopped,
    BlockedByHook,
    #[serde(other)]
    Other,
}

#[derive(Deserialize)]
pub struct PromptEnding {
    pub kind: Reason,
}

#[derive(Deserialize)]
pub struct Denial {
    pub tool_name: String,
    pub tool_use_id: String,
    #[serde(default)]
    pub tool_input: Value,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Control {
    pub subtype: String,
    pub tool_name: String,
    pub tool_use_id: String,
    pub input: Value,
}
