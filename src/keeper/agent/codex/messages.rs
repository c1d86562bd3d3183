//! The messages of `codex app-server` that the board reads.

use crate::keeper::agent::transcript::{OwnQuestion, ToolOutput, or_default};
use serde::Deserialize;
use serde_json::Value;
use std::collections::BTreeMap;

#[derive(Deserialize)]
#[serde(rename_all_fields = "camelCase")]
pub enum Message {
    #[serde(rename = "turn/started")]
    TurnStarted { turn: Turn },
    #[serde(rename = "turn/completed")]
    TurnCompleted { turn: Turn },
    #[serde(rename = "turn/plan/updated")]
    Plan { plan: Vec<PlanStep> },
    #[serde(rename = "item/started")]
    ItemStarted { item: Item },
    #[serde(rename = "item/completed")]
    ItemCompleted { item: Item },
    #[serde(rename = "serverRequest/resolved")]
    Resolved { request_id: Value },
    #[serde(rename = "thread/tokenUsage/updated")]
    Usage { token_usage: TokenUsage },
    #[serde(rename = "account/rateLimits/updated")]
    Limits { rate_limits: RateLimits },
    #[serde(rename = "error")]
    Error {
        error: TurnError,
        #[serde(default)]
        will_retry: bool,
    },
    #[serde(rename = "item/commandExecution/requestApproval")]
    MayRun {
        command: Option<String>,
        cwd: Option<String>,
        #[serde(flatten)]
        rest: serde_json::Map<String, Value>,
    },
    #[serde(rename = "item/fileChange/requestApproval")]
    MayEdit { item_id: String, reason: Option<String> },
    #[serde(rename = "item/permissions/requestApproval")]
    MayWiden { permissions: Value },
    #[serde(rename = "item/tool/requestUserInput")]
    Questions { questions: Vec<OwnQuestion> },
    #[serde(rename = "mcpServer/elicitation/request")]
    Elicitation(Elicitation),
}

/// The answer to any of the board's calls.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Answer {
    #[serde(deserialize_with = "or_default")]
    pub config: Config,
    pub thread: Named,
    pub turn: Named,
}

#[derive(Default, Deserialize)]
pub struct Named {
    pub id: String,
}

/// The user's configuration, as far as it bears on the sandbox.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Config {
    pub default_permissions: Option<String>,
    #[serde(deserialize_with = "or_default")]
    pub sandbox_workspace_write: WorkspaceWrite,
    #[serde(deserialize_with = "or_default")]
    pub permissions: BTreeMap<String, Profile>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct WorkspaceWrite {
    pub writable_roots: Vec<String>,
    pub exclude_slash_tmp: bool,
    pub exclude_tmpdir_env_var: bool,
    pub network_access: bool,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Profile {
    pub extends: Option<String>,
    /// Each place has a level, or a table of places within it.
    #[serde(deserialize_with = "or_default")]
    pub filesystem: BTreeMap<String, Value>,
}

#[derive(Deserialize)]
pub struct Turn {
    pub id: String,
    #[serde(default)]
    pub status: Status,
    pub error: Option<TurnError>,
}

#[derive(Clone, Copy, Default, PartialEq, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Status {
    Completed,
    Interrupted,
    Failed,
    #[default]
    #[serde(other)]
    Other,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct TurnError {
    pub message: String,
    #[serde(deserialize_with = "or_default")]
    pub codex_error_info: Option<ErrorCode>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", rename_all_fields = "camelCase")]
pub enum ErrorCode {
    UsageLimitExceeded,
    #[serde(alias = "projectSpendLimitExceeded", alias = "organizationSpendLimitExceeded")]
    ApiKeySpendLimitExceeded,
    #[serde(alias = "rateLimitExceeded", alias = "internalServerError")]
    #[serde(alias = "flexUnavailable", alias = "policyCapacityUnavailable")]
    ServerOverloaded,
    #[serde(alias = "responseStreamConnectionFailed", alias = "responseStreamDisconnected")]
    #[serde(alias = "responseTooManyFailedAttempts")]
    HttpConnectionFailed {
        http_status_code: Option<u16>,
    },
    Unauthorized,
    ModelNotFound,
    #[serde(alias = "bioPolicy", alias = "misalignmentPolicyViolation", alias = "tooManyDenials")]
    CyberPolicy,
    InferenceHookDenied {},
}

#[derive(Deserialize)]
pub struct PlanStep {
    pub step: String,
    pub status: String,
}

#[derive(Deserialize)]
pub struct Item {
    #[serde(default)]
    pub id: String,
    #[serde(default)]
    pub status: Status,
    #[serde(flatten)]
    pub kind: ItemKind,
}

#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "camelCase", rename_all_fields = "camelCase")]
pub enum ItemKind {
    UserMessage {
        client_id: Option<String>,
    },
    AgentMessage {
        text: String,
    },
    Reasoning,
    WebSearch {
        query: String,
    },
    CommandExecution {
        command: String,
        aggregated_output: Option<String>,
    },
    McpToolCall {
        server: String,
        tool: String,
        #[serde(default)]
        arguments: Value,
        #[serde(default, deserialize_with = "or_default")]
        result: Option<ToolResult>,
        error: Option<TurnError>,
    },
    FileChange {
        changes: Vec<FileChange>,
    },
}

#[derive(Deserialize)]
pub struct ToolResult {
    pub content: ToolOutput,
}

#[derive(Deserialize)]
pub struct FileChange {
    pub path: String,
    pub kind: ChangeKind,
    /// For a file that is added or deleted, its text.
    pub diff: String,
}

#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "camelCase")]
pub enum ChangeKind {
    Add,
    Delete,
    Update { move_path: Option<String> },
}

#[derive(Deserialize)]
pub struct TokenUsage {
    pub total: Totals,
}

/// A whole conversation's tokens. The input includes what was cached.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Totals {
    pub input_tokens: u64,
    pub cached_input_tokens: u64,
    pub output_tokens: u64,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct RateLimits {
    pub limit_id: Option<String>,
    pub primary: Option<LimitWindow>,
    pub secondary: Option<LimitWindow>,
    pub credits: Option<Credits>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct LimitWindow {
    pub used_percent: f64,
    pub window_duration_mins: Option<u64>,
    pub resets_at: Option<u64>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Credits {
    pub has_credits: bool,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Elicitation {
    pub server_name: String,
    #[serde(default)]
    pub message: String,
    #[serde(rename = "_meta", default, deserialize_with = "or_default")]
    pub call: Option<McpCall>,
    pub url: Option<String>,
    #[serde(default, deserialize_with = "or_default")]
    pub requested_schema: RequestedSchema,
}

/// The call to one of the user's MCP tools that an elicitation asks leave for.
#[derive(Deserialize)]
pub struct McpCall {
    pub tool_name: String,
    #[serde(default)]
    pub tool_params: Value,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct RequestedSchema {
    pub required: Vec<String>,
}
