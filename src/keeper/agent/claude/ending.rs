//! What Claude Code's result and its retries come to.

use super::stream::{ApiRetry, ErrorCode, Outcome, Reason, Subtype};
use crate::base::units::Time;
use crate::keeper::agent::transcript::epoch;
use crate::keeper::agent::turn_end::TurnEnd;

/// What came before a turn's result, and bears on it.
#[derive(Clone, Copy, Default)]
pub struct Signs {
    /// Of the last message.
    pub error: Option<ErrorCode>,
    /// The last word on the quota was that a window is used up, with no extra usage to go on.
    pub is_out_of_quota: bool,
    pub limit_resets: Option<Time>,
}

pub fn of_result(outcome: &Outcome, signs: Signs) -> TurnEnd {
    let words = match (&outcome.result, &outcome.subtype) {
        (None, Subtype::OtherError(name)) => format!("{name} {}", outcome.errors.join("; ")),
        (result, _) => result.clone().filter(|words| !words.is_empty()).unwrap_or("it gave no reason".to_owned()),
    };
    let reasons = [outcome.stop_reason, outcome.terminal_reason, outcome.prompt_ending.as_ref().map(|it| it.kind)];
    let has_reason = |reason| reasons.contains(&Some(reason));
    let has_code = |code| [signs.error, outcome.api_error].contains(&Some(code));
    let is_limited = has_code(ErrorCode::RateLimit) || outcome.api_error_status == Some(429);
    match outcome.subtype {
        Subtype::ErrorMaxBudgetUsd => TurnEnd::ShareSpent,
        // What follows is the whole brief.
        _ if has_reason(Reason::BlockedByHook) => {
            TurnEnd::Refused(words.split("Original prompt:").next().unwrap_or_default().to_owned())
        }
        _ if has_reason(Reason::HookStopped) => TurnEnd::Refused(format!("one of your hooks stopped it: {words}")),
        _ if has_reason(Reason::Refusal) => TurnEnd::Refused(words),
        Subtype::Success if !outcome.is_error => TurnEnd::Finished,
        _ if has_code(ErrorCode::BillingError) => TurnEnd::NoCredit(words),
        _ if has_code(ErrorCode::AuthenticationFailed) => TurnEnd::BadLogin(words),
        _ if has_code(ErrorCode::ModelNotFound) => TurnEnd::UnknownModel(words),
        _ if has_code(ErrorCode::UsageLimitReached) || is_limited && signs.is_out_of_quota => {
            TurnEnd::of_usage_limit(signs.limit_resets, &words)
        }
        _ if has_code(ErrorCode::ServerError) => TurnEnd::Outage(words),
        _ => TurnEnd::of_error(outcome.api_error_status.or(is_limited.then_some(429)), &words),
    }
}

/// What the turn would end with, if the program gave up now.
pub fn of_retry(retry: &ApiRetry, signs: Signs) -> TurnEnd {
    let words = retry.error_status.map_or("the model's server does not answer".to_owned(), |status| {
        format!("the model's server answers {status}")
    });
    match (&retry.usage_limit, retry.error_status) {
        (Some(limit), _) => TurnEnd::of_usage_limit(limit.resets_at.map(epoch).or(signs.limit_resets), &words),
        (None, Some(429)) if signs.is_out_of_quota => TurnEnd::of_usage_limit(signs.limit_resets, &words),
        (None, Some(401 | 403)) => TurnEnd::BadLogin(words),
        (None, _) => TurnEnd::Outage(words),
    }
}
