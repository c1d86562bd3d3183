//! On what grounds a task is done.

use crate::base::is_default;
use crate::board::merging::Checkout;
use crate::board::plans::TaskSpec;
use serde::{Deserialize, Serialize};
use std::sync::Arc;

/// The gates that an attempt's work passed, as they were defined then.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Checks {
    #[serde(default, skip_serializing_if = "is_default")]
    pub artifacts: Vec<String>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub has_schema: bool,
    #[serde(default, skip_serializing_if = "is_default")]
    pub verify: Vec<String>,
    /// For work in a worktree, the change that they ran on: its tip and its base.
    #[serde(default, skip_serializing_if = "is_default")]
    pub commit: Option<String>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub base: Option<String>,
    /// Whether the attempt ran in the sandbox.
    #[serde(default, skip_serializing_if = "is_default")]
    pub was_confined: bool,
}

impl Checks {
    pub fn of(spec: &TaskSpec, verify: Vec<String>, checkout: Option<&Checkout>, was_confined: bool) -> Checks {
        Checks {
            artifacts: spec.artifacts.clone(),
            has_schema: spec.schema.is_some(),
            verify,
            was_confined,
            commit: checkout.map(|checkout| checkout.head.clone()),
            base: checkout.and_then(|checkout| checkout.base.clone()),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Acceptance {
    /// Its worker finished, and the work passed whatever gates it has.
    Checked(Arc<Checks>),
    /// The same, and a person approved it in review.
    Approved(Arc<Checks>),
    /// A person accepted it over a review that asked for changes, or over a breach of its boundaries.
    Overridden(Arc<Checks>),
    /// It is an `ask`, and the answer is its result.
    Answered,
    /// A person gave its result, which passed no gate.
    Resolved,
    /// It was done in the tracker that it was imported from.
    Imported,
    /// It is a coordinator, and a verdict or its giving up ended the mission.
    Concluded,
}

impl Acceptance {
    pub fn checks(&self) -> Option<&Checks> {
        match self {
            Self::Checked(checks) | Self::Approved(checks) | Self::Overridden(checks) => Some(checks),
            Self::Answered | Self::Resolved | Self::Imported | Self::Concluded => None,
        }
    }
}
