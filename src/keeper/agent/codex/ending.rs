//! What Codex's errors come to.

use super::messages::{ErrorCode, TurnError};
use crate::base::units::Time;
use crate::keeper::agent::turn_end::TurnEnd;

/// `limit_resets` is when the windows reset that Codex has said are used up.
pub fn of_error(error: &TurnError, limit_resets: Option<Time>) -> TurnEnd {
    let words = error.message.clone();
    match error.codex_error_info {
        // A spent credit has this code too, and differs only in its words.
        Some(ErrorCode::UsageLimitExceeded) if words.contains("billing") => TurnEnd::NoCredit(words),
        Some(ErrorCode::UsageLimitExceeded) => match TurnEnd::of_error(Some(429), &words) {
            TurnEnd::Outage(_) => TurnEnd::of_usage_limit(limit_resets, &words),
            lasting => lasting,
        },
        Some(ErrorCode::ApiKeySpendLimitExceeded) => TurnEnd::SpendingCap(words),
        Some(ErrorCode::ServerOverloaded | ErrorCode::HttpConnectionFailed { http_status_code: None }) => {
            TurnEnd::Outage(words)
        }
        Some(ErrorCode::HttpConnectionFailed { http_status_code }) => TurnEnd::of_error(http_status_code, &words),
        Some(ErrorCode::Unauthorized) => TurnEnd::BadLogin(words),
        Some(ErrorCode::ModelNotFound) => TurnEnd::UnknownModel(words),
        Some(ErrorCode::CyberPolicy | ErrorCode::InferenceHookDenied {}) => TurnEnd::Refused(words),
        // The board's is the only one that it requires.
        None if words.contains("required MCP server") => TurnEnd::ToolsMissing(words),
        None => TurnEnd::of_error(None, &words),
    }
}
