//! What an ACP program's answer to a prompt comes to.

use super::messages::{ErrorData, ErrorKind, StopReason};
use crate::keeper::agent::rpc::RpcError;
use crate::keeper::agent::turn_end::TurnEnd;
use serde::Deserialize;

const AUTHENTICATION_REQUIRED: i64 = -32000;

pub fn of_answer(answer: Result<StopReason, &RpcError>) -> TurnEnd {
    let stopped = |reason: &str| TurnEnd::Crashed(format!("the agent's turn ended with {reason}"));
    let error = match answer {
        Ok(StopReason::EndTurn) => return TurnEnd::Finished,
        Ok(StopReason::Refusal) => return TurnEnd::Refused("the model would not go on".to_owned()),
        Ok(StopReason::MaxTokens) => return stopped("`max_tokens`"),
        Ok(StopReason::MaxTurnRequests) => return stopped("`max_turn_requests`"),
        Ok(StopReason::Unknown) => return stopped("no reason that the protocol has"),
        Err(error) => error,
    };
    let words = words_of(error);
    let data = ErrorData::deserialize(&error.data).unwrap_or_default();
    match data.error_kind {
        Some(ErrorKind::RateLimit) => TurnEnd::Outage(words),
        Some(ErrorKind::BillingError) => TurnEnd::NoCredit(words),
        Some(ErrorKind::AuthenticationFailed) => TurnEnd::BadLogin(words),
        Some(ErrorKind::ModelNotFound) => TurnEnd::UnknownModel(words),
        _ if error.code == AUTHENTICATION_REQUIRED => TurnEnd::BadLogin(words),
        // Gemini CLI gives the HTTP status as the code.
        _ => TurnEnd::of_error(data.status_code.or(error.code.try_into().ok()), &words),
    }
}

pub fn words_of(error: &RpcError) -> String {
    if error.data.is_null() { error.message.clone() } else { format!("{} {}", error.message, error.data) }
}
