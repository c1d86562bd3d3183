//! An answer that work goes on with, before a person has given it.

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Guess {
    pub question: String,
    pub answer: String,
    /// Answers that one key picks.
    pub options: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Assumption {
    /// The event that made it, which is also its name.
    pub seq: u64,
    pub guess: Guess,
    pub fate: Fate,
    /// What a person has last told its task since, which may have changed the answer that the work goes by.
    pub said_since: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Fate {
    Open,
    Confirmed,
    Corrected(String),
    /// The work that made it was dropped, or the same question was assumed or asked anew.
    Lapsed,
}

impl Guess {
    pub fn is_answered_by(&self, answer: &str) -> bool {
        self.answer.trim() == answer.trim()
    }

    /// Whether `text` is one of its other answers, as a person would type it.
    pub fn offers(&self, text: &str) -> bool {
        !self.is_answered_by(text) && self.options.iter().any(|option| option.eq_ignore_ascii_case(text.trim()))
    }
}

impl Assumption {
    pub fn is_open(&self) -> bool {
        self.fate == Fate::Open
    }

    /// What a person has said that the answer is.
    pub fn settled_answer(&self) -> Option<&str> {
        match &self.fate {
            Fate::Confirmed => Some(&self.guess.answer),
            Fate::Corrected(answer) => Some(answer),
            Fate::Open | Fate::Lapsed => None,
        }
    }
}
