//! The one error that reaches a user: a cause, a way out and an exit code.

use serde::{Deserialize, Serialize};
use std::fmt::{self, Display};

pub type Result<T, E = Error> = std::result::Result<T, E>;

/// How a command ended. The numbers are the process's exit codes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Code {
    Success = 0,
    Refused = 1,
    BadInput = 2,
    Held = 3,
    Storage = 4,
    TimedOut = 124,
    Interrupted = 130,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Error {
    pub code: Code,
    pub message: String,
    pub hint: Option<String>,
}

impl Error {
    pub fn new(code: Code, message: impl Display) -> Self {
        Self { code, message: message.to_string(), hint: None }
    }

    pub fn refused(message: impl Display) -> Self {
        Self::new(Code::Refused, message)
    }

    pub fn bad_input(message: impl Display) -> Self {
        Self::new(Code::BadInput, message)
    }

    pub fn storage(message: impl Display) -> Self {
        Self::new(Code::Storage, message)
    }

    pub fn hint(mut self, hint: impl Display) -> Self {
        self.hint = Some(hint.to_string());
        self
    }

    /// The cause and the way out on one line, for a toast or a tool result.
    pub fn sentence(&self) -> String {
        match &self.hint {
            Some(hint) => format!("{}: {hint}", self.message),
            None => self.message.clone(),
        }
    }
}

impl Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)?;
        match &self.hint {
            Some(hint) => write!(f, "\nhint: {hint}"),
            None => Ok(()),
        }
    }
}

impl std::error::Error for Error {}

/// What shows that a file was written by a later version than this one. It travels inside an `io::Error`.
#[derive(Debug)]
pub struct NewerVersion(pub String);

impl Display for NewerVersion {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for NewerVersion {}
