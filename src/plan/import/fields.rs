//! The fields that several formats have in common.

use super::issue::Notes;
use crate::base::error::Error;
use crate::base::text;
use crate::board::plans::Imported;
use crate::document::{Node, Source};

const ID_WORDS: usize = 4;

/// The items under `key`. A single one stands for a list of one.
pub fn list_of<'a>(node: &'a Node, key: &str) -> impl Iterator<Item = &'a Node> + use<'a> {
    let items = node.get(key).map_or(&[][..], |value| value.items().unwrap_or(std::slice::from_ref(value)));
    items.iter().filter(|item| !item.is_null())
}

pub fn is_true(node: &Node, key: &str) -> bool {
    text_of(node, key).is_some_and(|word| ["true", "yes", "1"].iter().any(|yes| word.eq_ignore_ascii_case(yes)))
}

pub fn lacks_id(source: &Source, node: &Node, noun: &str) -> Error {
    Error::bad_input(format!("{}:{}: this {noun} has no id", source.name, source.line_of(node.at))).hint("give it one")
}

/// An id for an item that has none. It owes nothing to the item's place, so it survives a move.
pub fn id_from(title: &str) -> String {
    let title = title.to_lowercase();
    let words: Vec<&str> = title.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty()).collect();
    let start: Vec<&str> = words.iter().take(ID_WORDS).map(|word| text::head(word, 24)).collect();
    if !words.is_empty() && start == words {
        return start.join("-");
    }
    let checksum = format!("{:04x}", crc32fast::hash(title.as_bytes()) >> 16);
    [&start[..start.len().min(ID_WORDS - 1)], &[&checksum]].concat().join("-")
}

pub fn text_of<'a>(node: &'a Node, key: &str) -> Option<&'a str> {
    node.get(key)?.text().map(str::trim).filter(|text| !text.is_empty())
}

/// The title, then each section that the issue has, under its heading.
pub fn goal_of(node: &Node, title: &str, sections: &[(&str, &str)]) -> String {
    let section = |(key, heading): &(&str, &str)| {
        let bullets = |items: &[Node]| {
            items.iter().filter_map(Node::text).map(|item| format!("- {item}")).collect::<Vec<_>>().join("\n")
        };
        let body = node.get(key)?.items().map(bullets).or_else(|| text_of(node, key).map(str::to_owned));
        let body = body.filter(|body| !body.is_empty())?;
        Some(if heading.is_empty() { body } else { format!("## {heading}\n\n{body}") })
    };
    std::iter::once(title.to_owned()).chain(sections.iter().filter_map(section)).collect::<Vec<_>>().join("\n\n")
}

pub fn status_of(node: &Node) -> String {
    text_of(node, "status").unwrap_or("open").to_lowercase().replace(['-', ' '], "_")
}

/// The statuses that beads and Task Master share.
pub fn progress_of(node: &Node, notes: &mut Notes) -> Option<Imported> {
    let status = status_of(node);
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
pub fn priority_of(node: &Node, notes: &mut Notes) -> Option<i32> {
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
