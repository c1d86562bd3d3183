//! A backlog as its reader leaves it, before it is made a graph.

use crate::board::plans::{Format, Imported};
use crate::document::{Patch, Source};
use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

pub struct Draft {
    pub name: String,
    pub format: Format,
    pub tag: Option<String>,
    pub issues: Vec<Issue>,
    pub tombstones: BTreeSet<String>,
    pub repairs: Vec<String>,
    pub notes: Notes,
}

impl Draft {
    pub fn new(name: &str, format: Format) -> Draft {
        Draft {
            name: name.to_owned(),
            format,
            tag: None,
            issues: Vec::new(),
            tombstones: BTreeSet::new(),
            repairs: Vec::new(),
            notes: Notes::default(),
        }
    }
}

/// An item, as any format has it.
#[derive(Default)]
pub struct Issue {
    pub id: String,
    pub title: String,
    pub goal: String,
    pub context: Option<String>,
    pub reads: Vec<String>,
    pub priority: i32,
    pub imported: Option<Imported>,
    /// If it is put off, so are its open members.
    pub holds_members: bool,
    pub waits_for: Vec<String>,
    pub waits_for_members_of: Vec<String>,
    /// The positions of what the format's order puts before it.
    pub follows: Vec<usize>,
    pub containers: Vec<Container>,
    pub closing: Option<Closing>,
}

pub enum Container {
    Id(String),
    Position(usize),
    /// The issue at this position does not wait for this member.
    Optional(usize),
}

/// How an item is marked done in its backlog.
#[derive(Debug)]
pub enum Closing {
    Patch(Rc<Source>, Patch),
    /// A shell command, for a person to run.
    Command(String),
}

/// Counts things worth a line in the report.
#[derive(Default)]
pub struct Notes(BTreeMap<String, usize>);

impl Notes {
    pub fn add(&mut self, note: impl Into<String>) {
        *self.0.entry(note.into()).or_default() += 1;
    }

    pub fn into_lines(self) -> Vec<String> {
        let line = |(note, count)| if count > 1 { format!("{note} ({count} times)") } else { note };
        self.0.into_iter().map(line).collect()
    }
}
