//! What a program's stream has shown so far, whatever its dialect, and what is to be sent back.

use super::patience::Retry;
use super::turn_end::TurnEnd;
use crate::base::units::{Cost, Time};
use crate::base::{sys, text, wire};
use crate::board::logins::{Percent, Quota, Window};
use crate::board::mission::Usage;
use crate::board::steering::{Act, Asked, Permission, PlanStep};
use crate::board::task::Question;
use crate::settings::Prices;
use serde::Deserialize;
use serde_json::Value;
use std::collections::VecDeque;
use std::time::{Duration, Instant};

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
    pub id: Value,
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

/// Claude Code and Codex give a question in the same form.
#[derive(Clone, Default, Deserialize)]
#[serde(default)]
pub struct OwnQuestion {
    pub id: String,
    pub question: String,
    options: Option<Vec<Choice>>,
}

#[derive(Clone, Deserialize)]
struct Choice {
    label: String,
}

/// One window of a report on quota.
pub struct WindowReport {
    pub name: String,
    pub percent: Option<f64>,
    /// In seconds since 1970.
    pub resets: Option<u64>,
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
    /// What the running turn is estimated to have spent beyond that.
    pub unmetered: Usage,
    pub quota: Option<Quota>,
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
    pub has_answered: bool,
    pub has_edited: bool,
    /// How many of its commands run on by themselves.
    pub in_background: usize,
    /// Whether a call to a tool is under way, so that silence is no wait for the model.
    pub is_in_call: bool,
    pub retry: Option<Retry>,
    /// What the run comes to, whatever its exit code, unless the agent has reported.
    pub end: TurnEnd,
    /// That leaves no point in waiting for the program.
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
        self.has_edited |= !diff.is_empty();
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

    pub fn asks_permission(&mut self, id: Value, act: Act, leaves_sandbox: bool) {
        self.requests.push_back(Pending { id, asks: vec![Asked::Permission(Permission { act, leaves_sandbox })] });
    }

    pub fn asks_questions(&mut self, id: Value, questions: &[OwnQuestion]) {
        let question = |own: &OwnQuestion| {
            let options = own.options.iter().flatten().map(|option| option.label.clone()).collect();
            Asked::Question(Question { text: own.question.clone(), options, ..Question::default() })
        };
        self.requests.push_back(Pending { id, asks: questions.iter().map(question).collect() });
    }

    pub fn withdraws(&mut self, id: &Value) {
        self.requests.retain(|pending| pending.id != *id);
    }

    /// Something has come from the model.
    pub fn answers(&mut self) {
        (self.has_answered, self.retry) = (true, None);
    }

    pub fn retries(&mut self, cause: TurnEnd, delay: Duration, notice: &str) {
        self.warns(notice);
        self.doing = Some(text::gist(notice, 160));
        self.retry = Some(Retry { cause, at: Instant::now() + delay.min(Duration::from_secs(3600)) });
    }

    pub fn reports_quota(&mut self, windows: impl Iterator<Item = WindowReport>, is_on_overage: bool) {
        let at = sys::now();
        let window = |WindowReport { name, percent, resets }| {
            (text::gist(&name, 40), Window::new(percent.map(Percent::of), resets.map(epoch), at))
        };
        let news = Quota { windows: windows.map(window).collect(), is_on_overage, at };
        self.quota = Some(self.quota.take().unwrap_or_default().followed_by(&news));
    }

    /// When the windows reset that the program has said are used up.
    pub fn limit_resets(&self) -> Option<Time> {
        let windows = self.quota.iter().flat_map(|quota| quota.windows.values());
        windows.filter(|window| window.used() == Some(Percent::ALL)).filter_map(|window| window.resets).max()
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

    pub fn ends(&mut self, end: TurnEnd) {
        (self.turn, self.retry) = (Turn::Ended, None);
        if !self.is_hopeless {
            self.end = end;
        }
    }

    /// Ends the run without waiting for the program.
    pub fn gives_up(&mut self, end: TurnEnd) {
        if !std::mem::replace(&mut self.is_hopeless, true) {
            self.end = end;
        }
    }
}

pub fn epoch(seconds: u64) -> Time {
    Time(seconds.saturating_mul(1000))
}

/// What a tool gave back: plain text, or blocks of which some are text.
#[derive(Deserialize)]
#[serde(untagged)]
pub enum ToolOutput {
    Text(String),
    Blocks(Vec<TextBlock>),
}

#[derive(Clone, Default, Deserialize)]
pub struct TextBlock {
    pub text: Option<String>,
}

impl ToolOutput {
    pub fn text(self) -> String {
        match self {
            ToolOutput::Text(text) => text,
            ToolOutput::Blocks(blocks) => Vec::from_iter(blocks.into_iter().filter_map(|block| block.text)).join("\n"),
        }
    }
}

/// Programs change their messages between versions, so a part that cannot be read leaves the rest of one standing.
pub fn or_default<'de, D: serde::Deserializer<'de>, T: serde::de::DeserializeOwned + Default>(
    from: D,
) -> Result<T, D::Error> {
    Ok(T::deserialize(Value::deserialize(from)?).unwrap_or_default())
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
