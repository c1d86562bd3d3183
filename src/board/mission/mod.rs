//! A mission: a named group of tasks, perhaps with a coordinator that plans them in rounds.

pub mod budget;
pub mod progress;
pub mod rubric;
mod shares;

pub use budget::{Account, Budget, Gauge, Level, Resource, Usage};
pub use progress::{Hold, Progress};
pub use rubric::{CLAIM, Judged, Measure, Requirement, Rubric, Verdict};

use super::plans::{BacklogSource, Coordination, MissionSpec};
use crate::base::is_default;
use crate::base::units::{Cost, Millis, Time};
use serde::{Deserialize, Serialize};

pub const COORDINATOR: &str = "coordinator";
/// The mission that tasks join when none is named.
pub const MAIN: &str = "main";
/// Starts the `plan` of an imported mission. No plan's name has a slash, so a plan never runs into one.
pub const IMPORTED: &str = "import/";

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Mission {
    pub name: String,
    /// The name in the plan, which `notes` and `notes-2` share.
    pub plan: String,
    pub spec: MissionSpec,
    pub created: Time,
    /// Missions that were imported before format 2 have none.
    #[serde(skip_serializing_if = "is_default")]
    pub source: Option<BacklogSource>,
    #[serde(skip_serializing_if = "is_default")]
    pub pause: Option<Pause>,
    #[serde(skip_serializing_if = "is_default")]
    pub approval: Approval,
    #[serde(skip_serializing_if = "is_default")]
    pub end: Option<End>,
    #[serde(skip_serializing_if = "is_default")]
    pub verdicts: Vec<Verdict>,
    #[serde(skip_serializing_if = "is_default")]
    pub pause_reason: Option<String>,
    /// What its plan says, where a person has since amended that.
    #[serde(skip_serializing_if = "is_default")]
    pub as_planned: Option<Coordination>,
    /// Its rubric has changed since the last verdict, so the work is judged again even if there is no new work.
    #[serde(skip_serializing_if = "is_default")]
    pub wants_verdict: bool,
    pub account: Account,
    /// What the work that no person defined has cost since one was last asked about that.
    #[serde(skip_serializing_if = "is_default")]
    pub unasked_cost: Cost,
    /// That has reached the settings' mark, so no spawned task starts.
    #[serde(skip_serializing_if = "is_default")]
    pub asks_to_spend: bool,
    /// Time during which something of it worked, up to `busy_since`.
    pub busy: Millis,
    pub busy_since: Option<Time>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Pause {
    Asked,
    /// By Ctrl-C; the next `run` lifts it.
    Interrupted,
    /// Until a person accepts or rejects the rubric that a judge proposes.
    RubricProposed,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Approval {
    #[default]
    Given,
    /// The coordinator is still drawing up its first round.
    Drafting,
    Proposed,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct End {
    pub status: MissionStatus,
    pub reason: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, schemars::JsonSchema, strum::IntoStaticStr)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum MissionStatus {
    Active,
    Paused,
    Blocked,
    Done,
    Satisfied,
    Failed,
    Cancelled,
    MaxIterationsReached,
    /// All that keeps it from going on is cards that a person holds.
    Held,
}

impl MissionStatus {
    pub fn name(self) -> &'static str {
        self.into()
    }
}

impl Mission {
    /// The name that its backlog gave it, if it was imported.
    pub fn imported_as(&self) -> Option<&str> {
        self.plan.strip_prefix(IMPORTED)
    }

    pub fn rubric(&self) -> Option<&Rubric> {
        self.spec.coordination.as_ref()?.rubric.as_ref()
    }

    /// The round being planned or worked on, from 1.
    pub fn round(&self) -> u32 {
        self.verdicts.len() as u32 + 1
    }

    pub fn worked(&self, now: Time) -> Millis {
        self.busy + self.busy_since.map_or(Millis::ZERO, |since| now.since(since))
    }
}
