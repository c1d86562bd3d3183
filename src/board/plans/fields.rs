//! A spec taken field by field, under the names that it is stored with.

use super::spec::{TaskSpec, Workspace};
use serde_json::{Map, Value};
use std::collections::BTreeSet;

impl TaskSpec {
    fn fields(&self) -> Map<String, Value> {
        match serde_json::to_value(self) {
            Ok(Value::Object(fields)) => fields,
            _ => Map::new(),
        }
    }

    /// The names of the fields in which it differs from `other`.
    pub fn differences(&self, other: &TaskSpec) -> Vec<String> {
        if self == other {
            return Vec::new();
        }
        let (own, others) = (self.fields(), other.fields());
        let names = BTreeSet::from_iter(own.keys().chain(others.keys()));
        // Format 2 wrote the shared folder for a workspace that nobody had stated.
        let is_same_folder = !self.in_worktree() && !other.in_worktree();
        let is_default_folder =
            |name: &str| name == "workspace" && is_same_folder && other.workspace == Workspace::Shared;
        let differs = |name: &&String| own.get(*name) != others.get(*name) && !is_default_folder(name);
        names.into_iter().filter(differs).cloned().collect()
    }

    /// `self`, with the fields of these `names` as `other` has them.
    pub fn with_fields_of(&self, other: &TaskSpec, names: &[String]) -> TaskSpec {
        if names.is_empty() {
            return self.clone();
        }
        let mut fields = self.fields();
        fields.retain(|name, _| !names.contains(name));
        fields.extend(other.fields().into_iter().filter(|(name, _)| names.contains(name)));
        serde_json::from_value(fields.into()).unwrap_or_else(|_| self.clone())
    }
}
