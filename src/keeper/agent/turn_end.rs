//! How a turn ends. Each dialect has one function from its messages to this, and nothing else reads a program's errors.

use super::Setting;
use crate::base::text;
use crate::base::units::Time;
use crate::board::logins::{Bar, BarKind};
use crate::board::steering::{Asked, Permission};
use crate::engine::attempts::keepers::Exit;

const WORDS_LENGTH: usize = 500;

/// The strings are the program's own words.
#[derive(Clone, Debug, Default, PartialEq)]
pub enum TurnEnd {
    /// The model has said all that it will, or was interrupted for a message.
    #[default]
    Finished,
    /// A server error, an overload, a per-minute limit, no network, or a usage limit that names no end.
    Outage(String),
    UsageLimit(Time),
    NoCredit(String),
    SpendingCap(String),
    BadLogin(String),
    UnknownModel(String),
    /// By the model, or by a hook.
    Refused(String),
    /// It stopped for want of this.
    Denied(Asked),
    /// The program's own rules denied this, and it stopped.
    DeniedUnasked(String),
    ShareSpent,
    ToolsMissing(String),
    /// The program cannot be spoken to.
    Unusable(String),
    Crashed(String),
}

impl TurnEnd {
    /// For an error that has no code of its own. The words go first, as a spent credit may come with any status.
    pub fn of_error(status: Option<u16>, words: &str) -> TurnEnd {
        let lower = words.to_lowercase();
        let has = |phrases: &[&str]| phrases.iter().any(|phrase| lower.contains(phrase));
        let end = match status {
            _ if has(&[
                "credit balance",
                "insufficient credit",
                "insufficient balance",
                "insufficient_quota",
                "out of credits",
            ]) =>
            {
                TurnEnd::NoCredit
            }
            _ if has(&["specified api usage limit", "spending cap", "spend limit", "spending limit"]) => {
                TurnEnd::SpendingCap
            }
            _ if has(&[
                "api key not valid",
                "api_key_invalid",
                "invalid api key",
                "incorrect api key",
                "invalid x-api-key",
            ]) =>
            {
                TurnEnd::BadLogin
            }
            Some(402) => TurnEnd::NoCredit,
            Some(401 | 403) => TurnEnd::BadLogin,
            _ if has(&["model"]) && has(&["not found", "not_found", "notfound", "does not exist", "unknown model"]) => {
                TurnEnd::UnknownModel
            }
            Some(408 | 429 | 500..600) => TurnEnd::Outage,
            _ if has(&[
                "status 401",
                "status: 401",
                "status 403",
                "unauthorized",
                "not logged in",
                "/login",
                "sign in again",
                "missing environment variable",
            ]) =>
            {
                TurnEnd::BadLogin
            }
            Some(_) => TurnEnd::Crashed,
            None if has(&[
                "status 429",
                "status: 429",
                "too many requests",
                "rate limit",
                "usage limit",
                "quota exceeded",
            ]) =>
            {
                TurnEnd::Outage
            }
            None if has(&[
                "at capacity",
                "overloaded",
                "internal server error",
                "bad gateway",
                "service unavailable",
            ]) =>
            {
                TurnEnd::Outage
            }
            None if has(&[
                "fetch failed",
                "connection refused",
                "econnre",
                "enotfound",
                "etimedout",
                "able to connect",
                "cannot connect",
            ]) =>
            {
                TurnEnd::Outage
            }
            None => TurnEnd::Crashed,
        };
        end(words.to_owned())
    }

    /// `resets` is when the window ends that the program last said was used up.
    pub fn of_usage_limit(resets: Option<Time>, words: &str) -> TurnEnd {
        let stated = resets.filter(|end| *end > crate::base::sys::now());
        stated.map_or_else(|| TurnEnd::Outage(words.to_owned()), TurnEnd::UsageLimit)
    }

    /// Whether the account, and not the conversation, is the cause.
    pub fn is_of_login(&self) -> bool {
        use TurnEnd::*;
        matches!(self, Outage(_) | UsageLimit(_) | NoCredit(_) | SpendingCap(_) | BadLogin(_) | UnknownModel(_))
    }

    /// `None` if the way that its process ended decides.
    pub(super) fn into_exit(self, setting: Setting) -> Option<Exit> {
        let short = |words: String| text::gist(&words, WORDS_LENGTH);
        let barred = |kind, words| Exit::Barred(Bar { login: setting.agent.login.clone(), kind, words: short(words) });
        let settings = &setting.agent.settings;
        Some(match self {
            TurnEnd::Finished => return None,
            TurnEnd::Outage(words) => Exit::Outage(short(words)),
            TurnEnd::UsageLimit(until) => Exit::RateLimited { until: Some(until) },
            TurnEnd::NoCredit(words) => barred(BarKind::NoCredit, words),
            TurnEnd::SpendingCap(words) => barred(BarKind::SpendingCap, words),
            TurnEnd::BadLogin(words) => {
                barred(BarKind::BadLogin { cure: settings.facts().how_to_log_in.to_owned() }, words)
            }
            TurnEnd::UnknownModel(words) => barred(BarKind::UnknownModel { model: settings.model.clone() }, words),
            TurnEnd::Refused(words) => Exit::Refused(short(words)),
            TurnEnd::Denied(Asked::Permission(permission)) => denied(setting, permission),
            TurnEnd::Denied(Asked::Question(question)) => Exit::Asks(question.text),
            TurnEnd::DeniedUnasked(what) => Exit::Asks(format!(
                "The agent was denied permission ({}), and stopped. Allow it with `tools` or `args` in the agent's settings, or say how to do without, then unblock this task.",
                text::gist(&what, 200)
            )),
            TurnEnd::ShareSpent => Exit::ShareSpent,
            TurnEnd::ToolsMissing(detail) => Exit::CannotLaunch(format!(
                "the board's tools did not load in the agent ({}); check that `dagboard mcp` runs, and that the program's policy allows MCP servers",
                short(detail)
            )),
            TurnEnd::Unusable(cause) => Exit::CannotLaunch(cause),
            TurnEnd::Crashed(words) => Exit::Crashed(short(words)),
        })
    }
}

/// No grant would help with what the sandbox stops.
fn denied(setting: Setting, permission: Permission) -> Exit {
    match setting.denied_by_sandbox(&Asked::Permission(permission.clone())) {
        Some(denial) => Exit::Asks(format!(
            "The agent stopped, as {denial}. Allow that, or say how to do without, then unblock this task."
        )),
        None => Exit::Denied(permission),
    }
}
