//! Checking the agents that `fallback` and `escalate` name, which any of the settings files may define.

use super::Agent;
use super::file::SettingsFile;
use crate::board::setup::Rules;
use crate::document::{At, Problems};
use std::collections::BTreeMap;

/// One name in an agent's `fallback` or `escalate`.
pub struct Heir {
    of: String,
    name: At<String>,
}

impl Heir {
    pub fn all_in(file: &SettingsFile) -> Vec<Heir> {
        let of_agents = file.agents.iter().flatten().flat_map(|(of, entry)| {
            let names = entry.value.fallback.iter().flatten().chain(&entry.value.escalate);
            names.map(|name| Heir { of: of.clone(), name: name.clone() })
        });
        of_agents.collect()
    }

    pub fn check(&self, agents: &BTreeMap<String, Agent>, rules: &Rules, problems: &mut Problems) {
        let (of, name) = (&self.of, &self.name.value);
        let seniors = std::iter::successors(Some(of), |agent| agents.get(*agent)?.escalate.as_ref());
        let seniors = Vec::from_iter(seniors.skip(1).take(agents.len()));
        if let Err(error) = rules.check_agent(name) {
            problems.add(self.name.at, error.message, error.hint.unwrap_or_default());
        } else if name == of {
            problems.add(self.name.at, format!("agent `{of}` would hand its tasks to itself"), "name another agent");
        } else if seniors.first() == Some(&name) && seniors.contains(&of) {
            problems.add(
                self.name.at,
                format!("`escalate` leads from `{of}` back to it"),
                "let the last agent have none",
            );
        }
    }
}
