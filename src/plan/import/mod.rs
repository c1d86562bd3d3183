//! Reading issue trackers' backlogs. Unlike a plan, a backlog is repaired, never refused for its graph.

mod beads;
mod repair;
mod task_master;

pub use beads::is_beads;
pub use task_master::is_task_master;

use crate::base::error::{Error, Result};
use crate::board::spec::{Imported, Plan};
use crate::document::{Node, Source};

/// One mission's worth of a backlog.
#[derive(Debug, Default)]
pub struct Backlog {
    pub plan: Plan,
    /// Every change that was needed to make a graph of it.
    pub repairs: Vec<String>,
    /// What was skipped or read loosely, with how often.
    pub notes: Vec<String>,
}

/// An issue, as either tracker has it.
#[derive(Default)]
struct Issue {
    id: String,
    title: String,
    goal: String,
    priority: i32,
    imported: Option<Imported>,
    waits_for: Vec<String>,
    containers: Vec<Container>,
}

enum Container {
    Id(String),
    Position(usize),
}

/// Counts things worth a line in the report.
#[derive(Default)]
struct Notes(std::collections::BTreeMap<String, usize>);

impl Notes {
    fn add(&mut self, note: impl Into<String>) {
        *self.0.entry(note.into()).or_default() += 1;
    }
}

pub fn read(source: &Source, agent: Option<&str>) -> Result<Vec<Backlog>> {
    let backlogs = if is_beads(source) {
        vec![beads::read(source, beads::lines(source), agent)?]
    } else {
        let node = source.parse(|node| node.entries().is_some() || beads::array(node).is_some())?;
        match beads::array(&node) {
            Some(rows) => vec![beads::read(source, rows, agent)?],
            None => task_master::read(source, &node, agent)?,
        }
    };
    if backlogs.iter().any(|backlog| backlog.plan.tasks.len() > crate::base::limits::MISSION_TASKS) {
        return Err(
            Error::bad_input(format!("{} is over the limit of 200,000 tasks a mission", source.name)).hint("split it")
        );
    }
    Ok(backlogs)
}

fn text_of<'a>(node: &'a Node, key: &str) -> Option<&'a str> {
    node.get(key)?.text().map(str::trim).filter(|text| !text.is_empty())
}

/// The title, then each section that the issue has, under its heading.
fn goal_of(node: &Node, title: &str, sections: &[(&str, &str)]) -> String {
    let section = |(key, heading): &(&str, &str)| {
        let bullets = |items: &[Node]| {
            items.iter().filter_map(Node::text).map(|item| format!("- {item}")).collect::<Vec<_>>().join("\n")
        };
        let body = node.get(key)?.items().map(bullets).or_else(|| text_of(node, key).map(str::to_owned))?;
        Some(if heading.is_empty() { body } else { format!("## {heading}\n\n{body}") })
    };
    std::iter::once(title.to_owned()).chain(sections.iter().filter_map(section)).collect::<Vec<_>>().join("\n\n")
}

fn progress_of(node: &Node, notes: &mut Notes) -> Option<Imported> {
    let status = text_of(node, "status").unwrap_or("open").to_lowercase().replace(['-', ' '], "_");
    match status.as_str() {
        "closed" | "done" | "completed" | "complete" => {
            Some(Imported::Done(text_of(node, "close_reason").unwrap_or("").to_owned()))
        }
        "cancelled" | "canceled" => Some(Imported::Cancelled),
        "deferred" | "blocked" => Some(Imported::Blocked(format!("it was {status} when it was imported"))),
        "open" | "pending" | "todo" | "in_progress" | "review" => None,
        _ => {
            notes.add(format!("the status `{status}` was read as open"));
            None
        }
    }
}

/// Higher starts first. Trackers count down: P0 is the most urgent.
fn priority_of(node: &Node, notes: &mut Notes) -> Option<i32> {
    let word = text_of(node, "priority")?.to_lowercase();
    let named = ["critical", "high", "medium", "low", "backlog"]
        .iter()
        .position(|name| *name == word)
        .map(|level| level as i32);
    let level = named.or_else(|| word.trim_start_matches('p').trim_end_matches(".0").parse().ok());
    if level.is_none() {
        notes.add(format!("the priority `{word}` was read as medium"));
    }
    level.map(|level| 2_i32.saturating_sub(level))
}
