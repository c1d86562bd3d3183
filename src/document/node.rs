//! The tree that every syntax is parsed into.

use super::Fault;
use crate::base::limits;
use serde_json::Value;
use std::rc::Rc;

/// Cloning is cheap, so a YAML alias costs no memory.
#[derive(Clone, Debug)]
pub struct Node {
    /// The byte offset in its source.
    pub at: usize,
    pub(super) kind: Kind,
}

#[derive(Clone, Debug)]
pub(super) enum Kind {
    /// Scalars keep the text that was typed, so that `1.10` and `no` survive where text is meant.
    Scalar(Rc<str>, Flavour),
    List(Rc<Vec<Node>>),
    Map(Rc<Vec<(Node, Node)>>),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Flavour {
    Text,
    /// Unquoted: a number or a boolean if it reads as one.
    Bare,
    Null,
}

impl Node {
    pub(super) fn scalar(at: usize, text: &str, flavour: Flavour) -> Node {
        Node { at, kind: Kind::Scalar(text.into(), flavour) }
    }

    pub(super) fn list(at: usize, mut items: Vec<Node>) -> Node {
        items.shrink_to_fit();
        Node { at, kind: Kind::List(items.into()) }
    }

    pub(super) fn map(at: usize, mut entries: Vec<(Node, Node)>) -> Node {
        entries.shrink_to_fit();
        Node { at, kind: Kind::Map(entries.into()) }
    }

    pub fn from_json(value: &Value) -> Node {
        match value {
            Value::Null => Node::scalar(0, "null", Flavour::Null),
            Value::String(text) => Node::scalar(0, text, Flavour::Text),
            Value::Bool(_) | Value::Number(_) => Node::scalar(0, &value.to_string(), Flavour::Bare),
            Value::Array(items) => Node::list(0, items.iter().map(Node::from_json).collect()),
            Value::Object(map) => Node::map(
                0,
                map.iter().map(|(key, value)| (Node::scalar(0, key, Flavour::Text), Node::from_json(value))).collect(),
            ),
        }
    }

    pub fn is_null(&self) -> bool {
        matches!(self.kind, Kind::Scalar(_, Flavour::Null))
    }

    pub fn text(&self) -> Option<&str> {
        match &self.kind {
            Kind::Scalar(text, _) => Some(text),
            _ => None,
        }
    }

    /// Its text as a name: the number `12.0`, as a spreadsheet writes it, is `12`.
    pub fn name(&self) -> Option<&str> {
        match &self.kind {
            Kind::Scalar(text, Flavour::Bare) => Some(text.strip_suffix(".0").unwrap_or(text)),
            _ => self.text().map(str::trim),
        }
    }

    pub fn items(&self) -> Option<&[Node]> {
        match &self.kind {
            Kind::List(items) => Some(items),
            _ => None,
        }
    }

    pub fn entries(&self) -> Option<&[(Node, Node)]> {
        match &self.kind {
            Kind::Map(entries) => Some(entries),
            _ => None,
        }
    }

    /// The value under `key` in any spelling, unless it is null.
    pub fn get(&self, key: &str) -> Option<&Node> {
        let (_, value) = self.entries()?.iter().find(|(found, _)| same_word(found.text().unwrap_or(""), key))?;
        Some(value).filter(|value| !value.is_null())
    }

    pub fn describe(&self) -> String {
        match &self.kind {
            Kind::Scalar(_, Flavour::Null) => "nothing".to_owned(),
            Kind::Scalar(text, _) => format!("`{}`", crate::base::text::gist(text, 40)),
            Kind::List(_) => "a list".to_owned(),
            Kind::Map(_) => "a map".to_owned(),
        }
    }
}

/// Whether two words differ only in letter case and separators, as `dependsOn` and `depends_on` do.
pub fn same_word(a: &str, b: &str) -> bool {
    let letters = |word| str::bytes(word).filter(|b| !matches!(b, b'_' | b'-' | b' ')).map(|b| b.to_ascii_lowercase());
    letters(a).eq(letters(b))
}

/// Counts what a parser builds, so that a file past a limit is refused before it fills memory.
#[derive(Clone, Copy, Default)]
pub(super) struct Meter {
    pub nodes: usize,
    pub bytes: usize,
}

impl Meter {
    pub fn add(&mut self, at: usize, nodes: usize, bytes: usize) -> Result<(), Fault> {
        self.nodes += nodes;
        self.bytes += bytes;
        if self.nodes > limits::FILE_VALUES || self.bytes > limits::FILE_BYTES {
            return Err(Fault::new(
                at,
                "with any aliases expanded, the file is over the limit of 64 MiB or 8,000,000 values",
            ));
        }
        Ok(())
    }
}

pub(super) fn check_depth(at: usize, depth: usize) -> Result<(), Fault> {
    if depth > limits::NESTING { Err(too_deep(at)) } else { Ok(()) }
}

pub(super) fn too_deep(at: usize) -> Fault {
    Fault::new(at, format!("nesting is over the limit of {} levels", limits::NESTING))
}

/// A list at the top of a file holds tasks, and is refused as soon as it is too long.
pub(super) fn check_length(at: usize, depth: usize, length: usize) -> Result<(), Fault> {
    if depth <= 2 && length > limits::MISSION_TASKS {
        return Err(Fault::new(at, "this list is over the limit of 200,000 tasks a mission"));
    }
    Ok(())
}
