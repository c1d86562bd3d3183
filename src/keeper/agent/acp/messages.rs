//! The messages of the Agent Client Protocol that the board reads.

use crate::keeper::agent::transcript::{TextBlock, or_default};
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::Value;

#[derive(Deserialize)]
#[serde(rename_all_fields = "camelCase")]
pub enum Message {
    #[serde(rename = "session/update")]
    Update { update: Update },
    #[serde(rename = "session/request_permission")]
    Permission { tool_call: ToolCall, options: Vec<PermissionOption> },
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Initialized {
    pub protocol_version: Option<u64>,
    #[serde(deserialize_with = "or_default")]
    pub agent_capabilities: Capabilities,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Capabilities {
    pub load_session: bool,
    #[serde(deserialize_with = "or_default")]
    pub session_capabilities: SessionCapabilities,
}

#[derive(Default, Deserialize)]
pub struct SessionCapabilities {
    pub resume: Option<IgnoredAny>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Opened {
    pub session_id: Option<String>,
    #[serde(deserialize_with = "or_default")]
    pub config_options: Vec<ConfigOption>,
}

#[derive(Deserialize)]
pub struct ConfigOption {
    pub id: String,
    pub category: Option<String>,
    #[serde(default, deserialize_with = "or_default")]
    pub options: Vec<Choice>,
}

/// One value, or a group of them.
#[derive(Deserialize)]
pub struct Choice {
    pub value: Option<String>,
    #[serde(default)]
    pub name: String,
    #[serde(default)]
    pub options: Vec<Choice>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Prompted {
    pub stop_reason: StopReason,
    #[serde(deserialize_with = "or_default")]
    pub usage: Option<TurnUsage>,
}

#[derive(Clone, Copy, Default, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum StopReason {
    #[serde(alias = "cancelled")]
    EndTurn,
    Refusal,
    MaxTokens,
    MaxTurnRequests,
    #[default]
    #[serde(other)]
    Unknown,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct TurnUsage {
    pub input_tokens: u64,
    pub cached_read_tokens: Option<u64>,
    pub output_tokens: u64,
}

/// What programs put in an error's `data`.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct ErrorData {
    pub status_code: Option<u16>,
    pub error_kind: Option<ErrorKind>,
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ErrorKind {
    #[serde(alias = "server_error", alias = "overloaded")]
    RateLimit,
    BillingError,
    AuthenticationFailed,
    ModelNotFound,
    #[serde(other)]
    Other,
}

#[derive(Deserialize)]
#[serde(tag = "sessionUpdate", rename_all = "snake_case")]
pub enum Update {
    AgentMessageChunk {
        content: TextBlock,
    },
    AgentThoughtChunk {
        content: TextBlock,
    },
    #[serde(alias = "tool_call_update")]
    ToolCall(ToolCall),
    Plan {
        entries: Vec<PlanEntry>,
    },
    #[serde(rename = "usage_update")]
    Usage {
        /// The size of the context.
        #[serde(default)]
        used: u64,
        cost: Option<Money>,
    },
}

#[derive(Clone, Deserialize)]
pub struct PlanEntry {
    pub content: String,
    pub status: String,
}

#[derive(Deserialize)]
pub struct Money {
    pub amount: f64,
    pub currency: String,
}

/// An update has only the fields that changed.
#[derive(Clone, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct ToolCall {
    pub tool_call_id: String,
    pub title: Option<String>,
    pub kind: Option<ToolKind>,
    pub status: Option<CallStatus>,
    pub raw_input: Option<Value>,
    #[serde(deserialize_with = "or_default")]
    pub content: Option<Vec<CallContent>>,
    #[serde(deserialize_with = "or_default")]
    pub locations: Option<Vec<Location>>,
}

#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ToolKind {
    #[serde(alias = "search", alias = "think")]
    Read,
    Edit,
    Delete,
    Move,
    Execute,
    Fetch,
    Other,
    #[serde(other)]
    Unknown,
}

#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum CallStatus {
    Pending,
    Completed,
    Failed,
    #[serde(other)]
    InProgress,
}

#[derive(Clone, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case", rename_all_fields = "camelCase")]
pub enum CallContent {
    Content {
        content: TextBlock,
    },
    Diff {
        path: String,
        old_text: Option<String>,
        new_text: Option<String>,
    },
    #[serde(other)]
    Other,
}

#[derive(Clone, Deserialize)]
pub struct Location {
    pub path: String,
}

/// The fields that the known programs have in a call's input.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct ToolInput {
    #[serde(deserialize_with = "or_default")]
    pub command: Option<String>,
    #[serde(alias = "workdir", alias = "dir_path")]
    pub cwd: Option<String>,
    pub filepath: Option<String>,
    #[serde(rename = "filePath")]
    pub file_path: Option<String>,
    pub url: Option<String>,
    pub diff: Option<String>,
    pub todos: Option<Vec<PlanEntry>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct PermissionOption {
    pub option_id: String,
    pub kind: OptionKind,
}

#[derive(PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum OptionKind {
    AllowOnce,
    RejectOnce,
    #[serde(other)]
    Lasting,
}
