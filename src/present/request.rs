//! Requests, grants and messages, in words and as JSON.

use crate::base::text::listed;
use crate::board::setup::Hearing;
use crate::board::steering::{Act, Asked, Message, OpenRequest, Permission};
use crate::board::{Actor, Board, TaskIx};
use extend::ext;
use serde::{Deserialize, Serialize};

#[ext(pub, name = MessageWords)]
impl Board {
    /// `a message waits for its turn to end`
    fn waiting_messages(&self, ix: TaskIx) -> Option<String> {
        let task = &self[ix];
        let subject = match task.unheard().count() {
            0 => return None,
            1 => "a message waits".to_owned(),
            count => format!("{count} messages wait"),
        };
        let hearing = self.setup.rules.agent_of(task).map(|agent| agent.hearing);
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
    listed(act.exact_rules().iter().map(ToString::to_string), 20)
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
