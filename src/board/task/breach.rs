//! What in a task's finished work only a person can accept.

use crate::base::glob;
use crate::board::plans::TaskSpec;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Breach {
    pub outside_edits: Vec<String>,
    /// The `edits` that those are outside of.
    pub edits: Vec<String>,
    pub out_of_scope: Vec<String>,
    pub doubts: Vec<Doubt>,
    /// Set where git showed the changes in the shared folder, so that they may be a person's. With the ids of the
    /// tasks that worked there meanwhile.
    pub shared_with: Option<Vec<String>>,
}

/// A reason to doubt work, whatever its boundaries and although it may have passed its gates. Paths are from the project root.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Doubt {
    /// It changed or deleted a program or a script that a check executes.
    ChangedCheck(String),
    ChangedSettings(String),
    NewSecret(String),
    HugeFile(String),
    DependencyFolder(String),
    /// The board had to end this background job of its command.
    KilledJob(String),
}

impl Breach {
    /// `None` if every one of `changed` is within the boundaries of `spec`, and there are no `doubts`.
    pub fn among(changed: &[String], doubts: Vec<Doubt>, spec: &TaskSpec) -> Option<Breach> {
        let mut breach = Breach { doubts, ..Breach::default() };
        if !changed.is_empty() {
            let matcher = |globs: &[String]| glob::matcher(globs.iter().map(|glob| spec.rooted(glob)));
            let (allowed, forbidden) = (matcher(&spec.edits), matcher(&spec.out_of_scope));
            for path in changed {
                if forbidden.is_match(path) {
                    breach.out_of_scope.push(path.clone());
                } else if !spec.edits.is_empty() && !allowed.is_match(path) {
                    breach.outside_edits.push(path.clone());
                }
            }
        }
        (breach.is_out_of_bounds() || !breach.doubts.is_empty()).then(|| Breach { edits: spec.edits.clone(), ..breach })
    }

    /// Those outside its boundaries.
    pub fn paths(&self) -> impl Iterator<Item = &String> {
        self.outside_edits.iter().chain(&self.out_of_scope)
    }

    pub fn is_out_of_bounds(&self) -> bool {
        self.paths().next().is_some()
    }
}
