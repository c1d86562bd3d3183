//! Why a login cannot work.

use crate::base::units::Time;
use serde::{Deserialize, Serialize};

/// It lasts from the first attempt that a login turns away until one that started since gets an answer.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Outage {
    pub cause: OutageCause,
    pub since: Time,
    /// When an attempt was last turned away, and by which event. One that starts after that is the probe.
    pub last_try: Time,
    pub last_seq: u64,
    /// How many probes have failed, the attempt that met it first included.
    pub tries: u32,
    pub is_for_person: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum OutageCause {
    /// A server error, an overload, a per-minute limit or no network, in the program's words.
    Unavailable(String),
    /// A command agent's exit code says so, and no more.
    RateLimit,
    /// Its end is known, and is that of the login's cooldown.
    UsageLimit,
    Barred(Bar),
}

/// Something that keeps an agent from working, and that no wait ends.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Bar {
    pub login: String,
    pub kind: BarKind,
    /// The program's own.
    pub words: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum BarKind {
    NoCredit,
    SpendingCap,
    /// With how to log in to that program.
    BadLogin {
        cure: String,
    },
    /// `None` is the program's own choice.
    UnknownModel {
        model: Option<String>,
    },
}

impl Bar {
    pub fn has_cause_of(&self, other: &Bar) -> bool {
        (&self.login, &self.kind) == (&other.login, &other.kind)
    }

    /// Whether every agent of the login would meet it.
    pub fn is_of_login(&self) -> bool {
        !matches!(self.kind, BarKind::UnknownModel { .. })
    }
}
