//! How a request, a grant and a decision name themselves.

use super::conversation::{Asked, Decision, PlanStep};
use super::permission::{Act, Permission, Rule};
use crate::base::text::gist;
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
