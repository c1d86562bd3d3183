//! What the board knows of each kind of agent program, one row each.

use super::file::AgentKind;
use crate::board::setup::Hearing;
use std::path::Path;

#[derive(Clone, Copy, Debug, PartialEq, strum::VariantArray)]
pub enum Program {
    Claude,
    Codex,
    Gemini,
    Opencode,
    Qwen,
    OtherAcp,
    Command,
}

/// When a program tells what it has spent.
#[derive(Clone, Copy, PartialEq)]
pub enum Metering {
    AsItGoes,
    /// It is given the limit, and keeps to that itself.
    KeptByItself,
    /// Only from its tokens, with `prices`.
    ByPrices,
    Unknown,
}

pub struct Facts {
    pub kind: AgentKind,
    /// Its description and its command, if it is on the roster with no settings.
    pub preset: Option<(&'static str, &'static [&'static str])>,
    /// The oldest that the tests have run.
    pub tested_version: Option<[u32; 3]>,
    pub hearing: Hearing,
    pub how_to_log_in: &'static str,
    /// With one of these in an argument, it may work under another account.
    pub login_args: &'static [&'static str],
    /// What opens a conversation in its own interface.
    pub resume_word: Option<&'static str>,
    pub tokens: Metering,
    pub cost: Metering,
    pub reports_quota: bool,
    /// It waits out a limit without a word of that.
    pub waits_unannounced: bool,
    /// Its own sandbox cannot start inside another, so it is given the policy for its commands instead.
    pub confines_itself: bool,
}

const ACP: Facts = Facts {
    kind: AgentKind::Acp,
    preset: None,
    tested_version: None,
    hearing: Hearing::BetweenTurns,
    how_to_log_in: "run its program and log in",
    login_args: &[""],
    resume_word: None,
    tokens: Metering::Unknown,
    cost: Metering::Unknown,
    reports_quota: false,
    waits_unannounced: false,
    confines_itself: false,
};

impl Program {
    pub fn facts(self) -> Facts {
        match self {
            Program::Claude => Facts {
                kind: AgentKind::Claude,
                preset: Some(("Claude Code", &["claude"])),
                tested_version: Some([2, 1, 358]),
                hearing: Hearing::MidTurn,
                how_to_log_in: "run `claude` and log in, or set ANTHROPIC_API_KEY",
                login_args: &["--settings"],
                resume_word: Some("--resume"),
                tokens: Metering::AsItGoes,
                cost: Metering::KeptByItself,
                reports_quota: true,
                ..ACP
            },
            Program::Codex => Facts {
                kind: AgentKind::Codex,
                preset: Some(("Codex", &["codex"])),
                tested_version: Some([0, 177, 3]),
                hearing: Hearing::MidTurn,
                how_to_log_in: "run `codex login`, or set its API key",
                login_args: &["model_provider"],
                resume_word: Some("resume"),
                tokens: Metering::AsItGoes,
                cost: Metering::ByPrices,
                reports_quota: true,
                confines_itself: true,
                ..ACP
            },
            Program::Gemini => Facts {
                preset: Some(("Gemini CLI", &["gemini", "--acp"])),
                tested_version: Some([0, 72, 0]),
                how_to_log_in: "run `gemini` and log in, or set GEMINI_API_KEY",
                login_args: &[],
                resume_word: Some("--resume"),
                tokens: Metering::AsItGoes,
                cost: Metering::ByPrices,
                waits_unannounced: true,
                ..ACP
            },
            Program::Opencode => Facts {
                preset: Some(("opencode", &["opencode", "acp"])),
                tested_version: Some([1, 19, 5]),
                how_to_log_in: "run `opencode auth login`",
                login_args: &[],
                resume_word: Some("--session"),
                waits_unannounced: true,
                ..ACP
            },
            Program::Qwen => Facts { resume_word: Some("--resume"), ..ACP },
            Program::OtherAcp => ACP,
            Program::Command => Facts { kind: AgentKind::Command, hearing: Hearing::Never, ..ACP },
        }
    }

    /// An ACP program goes by the first word of its command that names one, so that `npx @google/gemini-cli` is known.
    pub fn of(kind: AgentKind, command: &[String]) -> Program {
        let named = |word: &String| match Path::new(word).file_name()?.to_str()?.split(['-', '.', '@']).next()? {
            "gemini" => Some(Program::Gemini),
            "opencode" => Some(Program::Opencode),
            "qwen" => Some(Program::Qwen),
            _ => None,
        };
        let mut words = command.iter().take_while(|word| !matches!(word.as_str(), "-m" | "--model"));
        match kind {
            AgentKind::Claude => Program::Claude,
            AgentKind::Codex => Program::Codex,
            AgentKind::Acp => words.find_map(named).unwrap_or(Program::OtherAcp),
            AgentKind::Command => Program::Command,
        }
    }
}
