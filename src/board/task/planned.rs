//! What a task's file last said of it, so that a later reading can tell a change to the file from a person's edit,
//! and both from new settings.

use crate::base::is_default;
use crate::board::plans::TaskSpec;
use crate::board::{Task, TaskIx};
use serde::{Deserialize, Serialize};
use std::sync::Arc;

/// Stands for a task's parents among the names of its fields.
pub const PARENTS: &str = "parents";

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Planned {
    /// Without the settings' defaults. `None` where that is the task's own spec.
    #[serde(default, skip_serializing_if = "is_default")]
    pub written: Option<Arc<TaskSpec>>,
    pub parents: Vec<TaskIx>,
    /// The fields that a person has edited, and the file has not changed since.
    #[serde(default, skip_serializing_if = "is_default")]
    pub edited: Vec<String>,
    /// The file changed when it was too late for the work. The task takes this if it runs again.
    #[serde(default, skip_serializing_if = "is_default")]
    pub newer: Option<Revision>,
}

/// A task as one reading of its file defines it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Revision {
    pub spec: Arc<TaskSpec>,
    pub written: Arc<TaskSpec>,
    pub parents: Vec<TaskIx>,
}

impl Task {
    /// A task that is just as its file has it keeps no record.
    pub fn as_planned(&self) -> Planned {
        let planned = self.planned.as_deref().cloned();
        let planned = planned.unwrap_or_else(|| Planned {
            written: None,
            parents: self.parents.clone(),
            edited: Vec::new(),
            newer: None,
        });
        Planned { written: planned.written.or_else(|| Some(self.spec.clone())), ..planned }
    }

    pub fn written_spec(&self) -> &TaskSpec {
        self.planned.as_ref().and_then(|planned| planned.written.as_deref()).unwrap_or(&self.spec)
    }

    pub fn edited_fields(&self) -> &[String] {
        self.planned.as_ref().map_or(&[], |planned| &planned.edited)
    }

    pub fn newer_revision(&self) -> Option<&Revision> {
        self.planned.as_ref()?.newer.as_ref()
    }
}

impl Planned {
    /// What a task with `spec` and `parents` has to keep of it.
    pub fn kept_for(mut self, spec: &TaskSpec, parents: &[TaskIx]) -> Option<Arc<Planned>> {
        self.written.take_if(|written| **written == *spec);
        let is_plain = self.written.is_none() && self.edited.is_empty() && self.newer.is_none();
        (!is_plain || self.parents != parents).then(|| self.into())
    }
}
