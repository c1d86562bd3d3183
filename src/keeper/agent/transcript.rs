//! What a program's stream has shown so far, whatever its dialect, and what is to be sent back.

use crate::base::units::Cost;
use crate::base::{text, wire};
use crate::board::mission::Usage;
use crate::board::steering::{Act, Asked, Permission, PlanStep};
use crate::board::task::Question;
use crate::engine::attempts::keepers::Exit;
use crate::settings::Prices;
use serde_json::Value;
use std::collections::VecDeque;

const RESULT_LINES: usize = 6;
const DIFF_LINES: usize = 40;
const LINE_LENGTH: usize = 300;

#[derive(Clone, Copy, Default, PartialEq)]
pub enum Turn {
    /// The brief has yet to be taken.
    #[default]
    Opening,
    Running,
    Ended,
}

/// One request on the wire, which may hold several questions.
pub struct Pending {
    pub key: Value,
    pub asks: Vec<Asked>,
}

/// What a tool call that succeeded came to.
#[derive(Clone, Copy, PartialEq)]
pub enum Deed {
    Reported,
    Looked,
    Acted,
}

/// Something that nobody allowed, and that the agent has not got round.
pub struct Denial {
    pub asked: Asked,
    /// It was for work that the agent has the tools for, so looking about does not make up for it.
    pub needs_action: bool,
}

#[derive(Clone, Copy, Default)]
pub struct Tokens {
    pub fresh: u64,
    pub cached: u64,
    pub output: u64,
}

#[derive(Default)]
pub struct Transcript {
    /// For the log, since they were last taken.
    pub lines: Vec<String>,
    /// For the program, since it was last taken.
    pub outbox: Vec<u8>,
    pub doing: Option<String>,
    pub last_warning: String,
    pub last_message: String,
    /// Of this run alone.
    pub usage: Usage,
    /// The program's running totals before this run, and now.
    pub totals_before: Usage,
    pub totals: Usage,
    pub session: Option<String>,
    pub step: Option<PlanStep>,
    /// Whether the program has the conversation open.
    pub has_begun: bool,
    pub turn: Turn,
    /// The messages that the model has been given, and those that the program threw away, since they were last taken.
    pub heard: Vec<u64>,
    pub dropped: Vec<u64>,
    pub requests: VecDeque<Pending>,
    pub denial: Option<Denial>,
    /// What the run comes to, whatever its exit code, unless the agent has reported.
    pub fault: Option<Exit>,
    /// The fault leaves no point in waiting for the turn's end.
    pub is_hopeless: bool,
}

impl Tokens {
    pub fn usage(self, prices: Option<Prices>) -> Usage {
        let cost = prices.map(|prices| {
            let parts = [(self.fresh, prices.input), (self.cached, prices.cached_input), (self.output, prices.output)];
            Cost::from_dollars(parts.iter().map(|(tokens, price)| *tokens as f64 * price.dollars() / 1e6).sum())
        });
        Usage { tokens: self.fresh.saturating_add(self.output), cost, is_estimate: cost.is_some() }
    }
}

impl Deed {
    pub fn of_board_tool(name: &str) -> Deed {
        if name.starts_with("task_") || name.starts_with("list_") { Deed::Reported } else { Deed::Acted }
    }
}

impl Transcript {
    pub fn send(&mut self, message: &Value) {
        self.outbox.extend(wire::encode(message));
    }

    pub fn begins(&mut self, session: &str) {
        self.session = Some(session.to_owned());
        self.has_begun = true;
    }

    pub fn says(&mut self, message: &str) {
        if !message.trim().is_empty() {
            self.last_message = message.to_owned();
            self.doing = Some(text::gist(message, 160));
            self.lines.push(format!("{}\n", text::plain(message.trim())));
        }
    }

    /// Logs what a person or the board says or decides.
    pub fn notes(&mut self, words: &str) {
        self.lines.extend(text::plain(words.trim()).lines().map(|line| format!("\x1b[1;35m< {line}\x1b[0m")));
    }

    pub fn calls(&mut self, tool: &str, input: &Value) {
        let keys = [
            "command",
            "file_path",
            "filePath",
            "path",
            "pattern",
            "url",
            "query",
            "text",
            "reason",
            "goal",
            "result",
            "subject",
        ];
        let main = keys.iter().find_map(|key| input.get(key)?.as_str()).or(input.as_str());
        let call =
            format!("{tool} {}", text::gist(&main.map_or_else(|| input.to_string(), str::to_owned), LINE_LENGTH));
        self.lines.push(format!("\x1b[36m> {}\x1b[0m", call.trim_end()));
        // The board's own tools already change the card.
        if !tool.starts_with("task_") {
            self.doing = Some(call);
        }
    }

    pub fn gets(&mut self, output: &str, is_error: bool) {
        self.folded(output.trim(), RESULT_LINES, |_| if is_error { 31 } else { 2 });
    }

    pub fn changes(&mut self, diff: &str) {
        self.folded(diff, DIFF_LINES, |line| match line.chars().next() {
            Some('+') => 32,
            Some('-') => 31,
            _ => 2,
        });
    }

    fn folded(&mut self, text: &str, most: usize, colour: impl Fn(&str) -> u8) {
        for line in text.lines().take(most) {
            let sign = if line.len() > LINE_LENGTH { "…" } else { "" };
            self.lines.push(format!(
                "\x1b[{}m  {}{sign}\x1b[0m",
                colour(line),
                text::plain(text::head(line, LINE_LENGTH))
            ));
        }
        let more = text.lines().count().saturating_sub(most);
        if more > 0 {
            self.lines.push(format!("\x1b[2m  ({more} more lines in the raw stream)\x1b[0m"));
        }
    }

    pub fn succeeds(&mut self, deed: Deed) {
        self.denial.take_if(|denial| deed == Deed::Acted || deed == Deed::Looked && !denial.needs_action);
    }

    /// `steps` has each step's words and its status, as the programs spell it.
    pub fn plans<'a>(&mut self, steps: impl Iterator<Item = (&'a str, &'a str)>) {
        let steps: Vec<_> = steps.filter(|(_, status)| !matches!(*status, "deleted" | "cancelled")).collect();
        let under_way = steps.iter().position(|(_, status)| matches!(*status, "in_progress" | "inProgress"));
        let at =
            under_way.or(steps.iter().position(|(_, status)| *status != "completed")).or(steps.len().checked_sub(1));
        self.step = at.map(|at| PlanStep { number: at + 1, of: steps.len(), text: text::gist(steps[at].0, 200) });
    }

    pub fn asks_permission(&mut self, key: Value, act: Act, leaves_sandbox: bool) {
        self.requests.push_back(Pending { key, asks: vec![Asked::Permission(Permission { act, leaves_sandbox })] });
    }

    /// Claude Code and Codex give their `questions` in the same form.
    pub fn asks_questions(&mut self, key: Value, questions: &Value) {
        let question = |entry: &Value| {
            let options = items(&entry["options"]).map(|option| string(&option["label"]).to_owned()).collect();
            Asked::Question(Question { text: string(&entry["question"]).to_owned(), options, ..Question::default() })
        };
        self.requests.push_back(Pending { key, asks: items(questions).map(question).collect() });
    }

    /// `totals` are the whole conversation's, so the earlier runs' are taken off.
    pub fn has_used(&mut self, totals: Usage) {
        self.totals = Usage { tokens: totals.tokens.max(self.totals.tokens), ..totals };
        self.usage = self.totals.beyond(self.totals_before);
    }

    pub fn warns(&mut self, warning: &str) {
        if std::mem::replace(&mut self.last_warning, warning.to_owned()) != warning {
            self.lines.push(format!("\x1b[33m! {}\x1b[0m", text::gist(warning, 500)));
        }
    }

    /// Ends the turn on an error, which is sorted by its HTTP status.
    pub fn fails(&mut self, status: Option<u16>, message: &str, login: &str) {
        self.warns(message);
        let message = text::gist(message, 500);
        self.turn = Turn::Ended;
        self.fault = Some(match status.or_else(|| status_in(&message)) {
            Some(402 | 429 | 503 | 529) => Exit::RateLimited { until: None },
            Some(401 | 403) => {
                Exit::CannotLaunch(format!("the agent is not logged in, or was refused: {message}; {login}"))
            }
            _ => Exit::Crashed(message),
        });
    }
}

/// Programs add and drop fields between versions, so one that is missing reads as empty.
pub fn string(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

pub fn items(value: &Value) -> impl Iterator<Item = &Value> {
    value.as_array().into_iter().flatten()
}

/// The text in a list of content blocks.
pub fn text_of(blocks: &Value) -> String {
    blocks
        .as_str()
        .into_iter()
        .chain(items(blocks).filter_map(|block| block["text"].as_str()))
        .collect::<Vec<_>>()
        .join("\n")
}

pub fn diff(old: &str, new: &str) -> String {
    let mut config = similar::TextDiff::configure();
    config
        .timeout(std::time::Duration::from_millis(200))
        .diff_lines(old, new)
        .unified_diff()
        .missing_newline_hint(false)
        .to_string()
}

/// Some programs give the HTTP status only in the words of their message.
fn status_in(message: &str) -> Option<u16> {
    let lower = message.to_lowercase();
    let has = |phrases: &[&str]| phrases.iter().any(|phrase| lower.contains(phrase));
    if has(&[
        "status 429",
        "status: 429",
        "too many requests",
        "rate limit",
        "usage limit",
        "quota exceeded",
        "at capacity",
    ]) {
        Some(429)
    } else if has(&[
        "status 401",
        "status: 401",
        "status 403",
        "unauthorized",
        "not logged in",
        "invalid api key",
        "incorrect api key",
        "invalid x-api-key",
        "missing environment variable",
        "sign in again",
    ]) {
        Some(401)
    } else {
        None
    }
}
