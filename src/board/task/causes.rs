//! Why work stopped short: a fault, an interruption or a cancel.

use crate::board::Actor;
use crate::board::mission::MissionStatus;
use crate::output::envelope::EnvelopeKind;
use serde::{Deserialize, Serialize};

/// What went wrong in an attempt. Each counts toward `max_attempts`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Fault {
    Crashed(String),
    TimedOut(String),
    /// With what the gate found.
    GateFailed(String),
    MissingEnvelope(EnvelopeKind),
    /// A judge answered with something that is not a verdict.
    UnreadableVerdict,
    /// The worker said that it failed, and why. No further attempt follows.
    GaveUp(String),
    /// The worker tried to report, was refused for this reason, and did not report again.
    ReportRefused(String),
}

/// Why an attempt was stopped through no fault of its own.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Interruption {
    HostStopped,
    CtrlC,
    TaskBudgetSpent,
    MissionBudgetSpent,
    /// Its background processes were stopped before they had made its artifacts.
    HandOffStopped,
    /// The worker finished while its keeper expected it to yield, so its gates have yet to run.
    GatesNotRun,
    /// It is to start again with a message, as it cannot hear one while it runs.
    ToHear,
    /// It finished without having heard a message, so its work is not over.
    UnheardMessage,
    TakenOver,
    /// It, or work that it built on, was taken back.
    Redone,
    /// It has used its allowance, and goes on with a new one if any of the budget is left.
    ShareSpent,
    /// A cause that only its keeper saw, such as a reboot.
    Described(String),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum CancelCause {
    /// A person or a spawner picked this task. The note is for the record, and changes nothing.
    Asked {
        by: Actor,
        note: Option<String>,
    },
    WithSpawner,
    /// Its mission ended, with this status.
    WithMission(MissionStatus),
    /// Its plan was run again without it. It comes back if the plan has it again.
    LeftPlan,
    /// A person sent its coordinator's plan back. It comes back if it is proposed again.
    PlanRevised,
    /// It is a judge, and its round went on without its verdict.
    Superseded,
    /// It was cancelled in the tracker that it was imported from.
    BeforeImport,
    /// Its spawner was redone. It comes back if that adds it again.
    SpawnerRedone,
}
