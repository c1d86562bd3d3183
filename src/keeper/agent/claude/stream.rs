//! The events of Claude Code's stream that the board reads.

use serde::Deserialize;
use serde_json::Value;

#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Event {
    System(System),
    Assistant {
        message: Message,
        error: Option<String>,
    },
    User {
        message: Message,
        #[serde(default)]
        tool_use_result: Value,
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
        state: String,
    },
}

#[derive(Deserialize)]
#[serde(tag = "subtype", rename_all = "snake_case")]
pub enum System {
    Init { session_id: String, mcp_servers: Vec<Server> },
    ApiRetry { error_status: Option<u16> },
}

#[derive(Deserialize)]
pub struct Server {
    pub name: String,
    pub status: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct RateLimit {
    pub status: String,
    pub resets_at: Option<u64>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Message {
    pub content: Vec<Content>,
    pub usage: Tokens,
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
        #[serde(default)]
        content: Value,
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
    pub input_tokens: Option<u64>,
    pub cache_creation_input_tokens: Option<u64>,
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
    pub subtype: String,
    pub is_error: bool,
    pub api_error_status: Option<u16>,
    pub result: Option<String>,
    pub errors: Vec<String>,
    pub usage: Tokens,
    pub total_cost_usd: Option<f64>,
    pub permission_denials: Vec<Denial>,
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
