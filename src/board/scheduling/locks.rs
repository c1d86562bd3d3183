//! What a task must hold alone while it runs.

use crate::base::glob;
use crate::board::plans::TaskSpec;

#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Locks {
    resources: Vec<String>,
    /// Empty in a worktree, where no other task writes.
    edits: Vec<String>,
}

impl Locks {
    pub fn of(spec: &TaskSpec) -> Locks {
        let edits =
            if spec.in_worktree() { Vec::new() } else { spec.edits.iter().map(|path| spec.rooted(path)).collect() };
        Locks { resources: spec.resources.clone(), edits }
    }

    pub fn is_empty(&self) -> bool {
        self.resources.is_empty() && self.edits.is_empty()
    }

    /// The resource or path of `other` that keeps both from running at once.
    pub fn conflict<'a>(&self, other: &'a Locks) -> Option<&'a str> {
        let resource = other.resources.iter().find(|name| self.resources.contains(name));
        let path = || other.edits.iter().find(|theirs| self.edits.iter().any(|ours| glob::overlap(ours, theirs)));
        resource.or_else(path).map(String::as_str)
    }
}
