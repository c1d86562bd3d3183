//! Requests, grants and messages, in words and as JSON.

use crate::base::text::{gist, listed};
use crate::board::conversation::{Asked, Decision, Message, OpenRequest, PlanStep};
use crate::board::permission::{Act, Permission, Rule};
use crate::board::setup::Hearing;
use crate::board::{Actor, Board, TaskIx};
use serde::{Deserialize, Serialize};
use std::fmt::{self, Display, Formatter};

const GIST_LENGTH: usize = 200;
pub const LEAVES_SANDBOX: &str = "If you grant it, it runs outside the agent's sandbox.";

impl Act {
    /// `run git push`, in one line.
    pub fn gist(&self) -> String {
        let (verb, object) = self.verb_and_object();
        format!("{verb} {}", gist(&object, GIST_LENGTH))
    }

    pub fn verb_and_object(&self) -> (&'static str, String) {
        match self {
            Act::Command(command) => ("run", visible(command)),
            Act::Edit { paths, .. } => ("edit", visible(&paths.join(", "))),
            Act::Fetch(address) => ("fetch", visible(address)),
            Act::Other { tool, input } => ("use", visible(&format!("{tool} {input}"))),
        }
    }
}

/// A person decides on what they see, so no character may hide another.
fn visible(text: &str) -> String {
    let is_hidden = |letter: char| {
        letter.is_control() && letter != '\n'
            || matches!(letter, '\u{200b}'..='\u{200f}' | '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
    };
    text.chars()
        .map(|letter| if is_hidden(letter) { letter.escape_debug().to_string() } else { letter.to_string() })
        .collect()
}

/// All of it, with nothing cut.
impl Display for Permission {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let (verb, object) = self.act.verb_and_object();
        write!(f, "{verb} {object}")?;
        if self.leaves_sandbox {
            write!(f, "\n{LEAVES_SANDBOX}")?;
        }
        match &self.act {
            Act::Edit { change, .. } if !change.is_empty() => write!(f, "\n{}", change.trim_end()),
            _ => Ok(()),
        }
    }
}

impl Asked {
    pub fn kind(&self) -> &'static str {
        match self {
            Asked::Permission(_) => "permission",
            Asked::Question(_) => "question",
        }
    }

    pub fn point(&self) -> String {
        match self {
            Asked::Permission(permission) => permission.act.gist(),
            Asked::Question(question) => gist(&question.text, GIST_LENGTH),
        }
    }
}

impl Display for Asked {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self {
            Asked::Permission(permission) => permission.fmt(f),
            Asked::Question(question) => f.write_str(&question.text),
        }
    }
}

/// What follows "the agent may".
impl Display for Rule {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        f.write_str(&visible(&match self {
            Rule::Prefix(words) => format!("run `{words}` with any arguments"),
            Rule::Command(command) => format!("run exactly `{command}`"),
            Rule::Path(path) => format!("edit {path}"),
            Rule::Fetch(address) => format!("fetch {address}"),
            Rule::Other { tool, input } => format!("use {tool} with {input}"),
        }))
    }
}

impl Display for Decision {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self {
            Decision::Granted => f.write_str("granted"),
            Decision::Refused(None) => f.write_str("refused"),
            Decision::Refused(Some(words)) => write!(f, "refused: {words}"),
            Decision::Answered(answer) => write!(f, "answered: {answer}"),
            Decision::Unattended => f.write_str("denied, as nobody was there to decide"),
        }
    }
}

impl Display for PlanStep {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{} {}", self.number, self.of, gist(&self.text, GIST_LENGTH))
    }
}

impl Board {
    /// `a message waits for its turn to end`
    pub fn waiting_messages(&self, ix: TaskIx) -> Option<String> {
        let task = &self[ix];
        let subject = match task.unheard().count() {
            0 => return None,
            1 => "a message waits".to_owned(),
            count => format!("{count} messages wait"),
        };
        let hearing = self.setup.rules.agent_of(&task.spec).map(|agent| agent.hearing);
        Some(match task.live() {
            None => format!("{subject} for its next attempt"),
            Some(_) if hearing == Some(Hearing::MidTurn) || task.unheard().any(|message| message.interrupts) => {
                format!("{subject} to be heard")
            }
            Some(_) => format!("{subject} for its turn to end"),
        })
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct RequestView {
    /// For `approve --request`.
    pub number: u64,
    pub kind: String,
    /// All of it in words.
    pub text: String,
    pub command: Option<String>,
    /// Several are joined with commas.
    pub path: Option<String>,
    pub change: Option<String>,
    pub url: Option<String>,
    pub leaves_sandbox: bool,
    pub options: Vec<String>,
    /// What `approve --always` would let the agent do.
    pub always: Option<String>,
    pub asked_at: String,
}

impl From<&OpenRequest> for RequestView {
    fn from(open: &OpenRequest) -> RequestView {
        let asked = &open.request.asked;
        let mut view = RequestView {
            number: open.since_seq,
            kind: asked.kind().to_owned(),
            text: asked.to_string(),
            asked_at: open.since.rfc3339(),
            ..RequestView::default()
        };
        let Permission { act, leaves_sandbox } = match asked {
            Asked::Question(question) => return RequestView { options: question.options.clone(), ..view },
            Asked::Permission(permission) => permission,
        };
        match act.clone() {
            Act::Command(command) => view.command = Some(command),
            Act::Edit { paths, change } => (view.path, view.change) = (Some(paths.join(", ")), Some(change)),
            Act::Fetch(address) => view.url = Some(address),
            Act::Other { .. } => {}
        }
        RequestView { leaves_sandbox: *leaves_sandbox, always: Some(lasting_words(act)), ..view }
    }
}

pub fn lasting_words(act: &Act) -> String {
    listed(act.lasting_rules().iter().map(ToString::to_string), 20)
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct MessageView {
    pub text: String,
    /// `person`, or the id of the task that sent it.
    pub from: String,
    pub heard: bool,
}

impl MessageView {
    pub fn new(board: &Board, message: &Message) -> MessageView {
        let from = match message.by {
            Actor::Task(ix) => &board[ix].id,
            Actor::Person | Actor::Board => "person",
        };
        MessageView { text: message.text.clone(), from: from.to_owned(), heard: message.heard_in.is_some() }
    }

    pub fn state(&self) -> &'static str {
        if self.heard { "heard" } else { "waiting" }
    }
}
