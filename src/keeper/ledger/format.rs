//! A ledger as it is stored: one note a line. From version 2 on it starts with a line that gives its keeper's protocol.
//! Each version is the one before with more optional fields.

use crate::base::sys;
use crate::board;
use crate::engine::attempts::keepers;
use crate::store::format::convert::{Load, Save, stored};
use crate::store::format::v2::{Bar, Checkout, Doubt, Permission, Quota, Session, Usage, WorkerOutput};
use serde::{Deserialize, Serialize};
use std::path::PathBuf;

#[derive(Serialize, Deserialize)]
pub enum Line {
    /// Its shape never changes, so that any version can tell another.
    Version(u32),
    Began(Began),
    Spawned(Process),
    Submitted(String),
    Metered(Usage),
    /// How many milliseconds the clock jumped during the attempt. It comes just before the end.
    Skipped(i64),
    Ended(Box<Ending>),
}

#[derive(Serialize, Deserialize)]
pub struct Began {
    pub attempt: AttemptId,
    /// Empty if the system does not tell.
    pub boot: String,
    pub keeper: Process,
    pub marker: String,
    /// Where the keeper made this file.
    pub ledger: PathBuf,
    /// The resource limit that marks the keeper's descendants.
    pub limit: Option<u64>,
    /// The milliseconds that its processes may take to end.
    pub time_to_stop: Option<u64>,
    /// The clock's offset.
    pub clock: Option<i64>,
}

stored! {
    #[derive(Clone, Copy)]
    struct AttemptId = board::AttemptId {
        task: u32,
        serial: u64,
    }

    #[derive(Clone, Copy)]
    struct Process = sys::Process {
        pid: i32,
        started: u64,
    }

    enum Exit = keepers::Exit {
        #[serde(rename = "Success")]
        Success,
        #[serde(rename = "Crashed")]
        Crashed(error: String),
        #[serde(rename = "TimedOut")]
        TimedOut(error: String),
        #[serde(rename = "HandOffTimedOut")]
        HandOffTimedOut(error: String),
        #[serde(rename = "HandOffStopped")]
        HandOffStopped,
        #[serde(rename = "RateLimited")]
        RateLimited { until: Option<u64> },
        #[serde(rename = "Interrupted")]
        Interrupted(cause: String),
        #[serde(rename = "CannotLaunch")]
        CannotLaunch(cause: String),
        #[serde(rename = "Asks")]
        Asks(question: String),
        Denied(permission: Permission),
        NoSandbox(cause: String),
        Outage(words: String),
        Barred(bar: Bar),
        Refused(words: String),
        Unreported,
        ShareSpent,
        #[serde(rename = "Conflict")]
        Conflict { parents: Vec<u32>, files: Vec<String> },
    }

    #[derive(Default)]
    enum Gates = keepers::Gates {
        #[default]
        #[serde(rename = "NotRun")]
        NotRun,
        #[serde(rename = "Passed")]
        Passed,
        #[serde(rename = "Failed")]
        Failed(errors: String),
        #[serde(rename = "Held")]
        Held(question: String),
        #[serde(rename = "Stopped")]
        Stopped,
        CannotRun(cause: String),
    }

    struct Ending = keepers::Ending {
        at: u64,
        exit: Exit,
        said: WorkerOutput = default,
        gates: Gates = default,
        changed: Option<Vec<String>> = default,
        checkout: Option<Checkout> = default,
        undone: Vec<String> = default,
        metered: Usage = default,
        session: Option<Session> = default,
        heard: Vec<u64> = default,
        observed: Vec<String> = default,
        doubts: Option<Vec<Doubt>> = default,
        killed_jobs: Vec<String> = default,
        verified: Vec<String> = default,
        was_confined: bool = default,
        quota: Option<Quota> = default,
    }
}
