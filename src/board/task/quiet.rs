//! The mark on a running task that may be stuck.

use crate::base::units::{Millis, Time};
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Quiet {
    pub sign: QuietSign,
    /// The last line that it printed or reported.
    pub last_words: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum QuietSign {
    /// Its agent has had no output since then.
    Silent { since: Time },
    /// It has run for several times as long as this.
    Slow { usual: Millis },
}
