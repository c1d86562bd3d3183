//! beads: one JSON issue a line, or an array of them.

use super::fields::{goal_of, is_true, lacks_id, list_of, priority_of, progress_of, status_of, text_of};
use super::input::Surroundings;
use super::issue::{Closing, Container, Draft, Issue, Notes};
use crate::base::error::Result;
use crate::base::text::{self, shell_word};
use crate::base::units::Time;
use crate::board::plans::{Format, Imported};
use crate::document::{Node, Source, same_word};
use jiff::tz::TimeZone;

const SECTIONS: [(&str, &str); 4] =
    [("description", ""), ("design", "Design"), ("acceptance_criteria", "Acceptance criteria"), ("notes", "Notes")];
/// beads keeps its own machinery as issues of these types.
const NOT_WORK: [&str; 7] = ["gate", "molecule", "message", "merge-request", "agent", "role", "rig"];

/// The lines that should each hold a row, with their offsets.
fn rows(source: &Source) -> impl Iterator<Item = (usize, &str)> {
    let fence =
        (!source.text.trim_start().starts_with('{')).then(|| text::fences(&source.text).into_iter().next()).flatten();
    let (mut offset, body) = fence.map_or((0, source.text.as_str()), |fence| (fence.offset, fence.body));
    let lines = body.split_inclusive('\n').map(move |line| {
        offset += line.len();
        (offset - line.len(), line)
    });
    lines.filter(|(_, line)| !line.trim().is_empty() && !line.trim_start().starts_with("//") && !line.starts_with('#'))
}

pub fn is_beads(source: &Source) -> bool {
    let is_row =
        |node: Node| node.get("tasks").is_none() && ["_type", "id", "number"].iter().any(|key| node.get(key).is_some());
    rows(source).next().is_some_and(|(at, line)| line.len() < 16 << 20 && source.parse_json(at, line).is_ok_and(is_row))
}

pub fn lines(source: &Source) -> impl Iterator<Item = Result<Node>> {
    rows(source).map(|(at, line)| source.parse_json(at, line.trim_end().trim_end_matches(',')))
}

/// The rows, if they are in one JSON array instead of one a line.
pub fn array(node: &Node) -> Option<&[Node]> {
    let is_issue = |row: &Node| row.get("id").is_some() && row.get("title").is_some();
    let is_foreign = |row: &Node| ["subtasks", "run", "ask", "parents"].iter().any(|key| row.get(key).is_some());
    node.items().filter(|rows| rows.iter().any(is_issue) && !rows.iter().any(is_foreign))
}

pub fn read(source: &Source, rows: &[Node], around: &Surroundings) -> Result<Draft> {
    let mut draft = Draft::new(source.stem(), Format::Beads);
    for row in rows {
        let is_issue = text_of(row, "_type").is_none_or(|kind| kind.eq_ignore_ascii_case("issue"));
        let id = if is_issue { text_of(row, "id") } else { None };
        match id {
            None if is_issue && row.get("title").is_some() => return Err(lacks_id(source, row, "issue")),
            None => draft.notes.add("a row that is not an issue was skipped"),
            Some(id) if status_of(row) == "tombstone" => {
                draft.notes.add("a tombstone was skipped");
                draft.tombstones.insert(id.to_owned());
            }
            Some(id) => draft.issues.push(issue(row, id, around.now, &mut draft.notes)),
        }
    }
    Ok(draft)
}

fn issue(row: &Node, id: &str, now: Time, notes: &mut Notes) -> Issue {
    let title = text_of(row, "title").unwrap_or(id);
    let status = status_of(row);
    let end_of_options = if id.starts_with('-') { "-- " } else { "" };
    let mut issue = Issue {
        id: id.to_owned(),
        title: title.to_owned(),
        goal: goal_of(row, title, &SECTIONS),
        priority: priority_of(row, notes).unwrap_or(0),
        imported: if status == "pinned" { None } else { progress_of(row, notes) },
        holds_members: status == "deferred",
        closing: Some(Closing::Command(format!("bd close {end_of_options}{}", shell_word(id)))),
        ..Issue::default()
    };
    let mut hold = None;
    if let Some(until) = text_of(row, "defer_until").filter(|until| !is_past(until, now)) {
        hold = Some(format!("it is deferred until {until}"));
        issue.holds_members = true;
    }
    if status == "pinned" || is_true(row, "pinned") {
        hold = Some("it is pinned".to_owned());
    }
    let kind = text_of(row, "issue_type").or_else(|| text_of(row, "type")).unwrap_or("task");
    if let Some(kind) = NOT_WORK.iter().find(|other| same_word(other, kind)) {
        hold = Some(format!("its type is `{kind}`, which is not work"));
    }
    for link in list_of(row, "dependencies") {
        let Some(other) = link.text().or_else(|| text_of(link, "depends_on_id")).or_else(|| text_of(link, "id")) else {
            notes.add("a link that names no issue was dropped");
            continue;
        };
        let kind = text_of(link, "type").or_else(|| text_of(link, "dependency_type")).unwrap_or("blocks");
        match kind.to_lowercase().replace('_', "-").as_str() {
            "blocks" | "blocked-by" => issue.waits_for.push(other.to_owned()),
            "parent-child" => issue.containers.push(Container::Id(other.to_owned())),
            "waits-for" => issue.waits_for_members_of.push(other.to_owned()),
            "conditional-blocks" => {
                hold = Some(format!("it is to run only if {other} fails"));
                issue.holds_members = true;
            }
            kind => notes.add(format!("a `{kind}` link is not an edge")),
        }
    }
    issue.imported = issue.imported.or(hold.map(Imported::Blocked));
    issue
}

/// A time without an offset is in UTC. One that cannot be read is not known to be past.
fn is_past(time: &str, now: Time) -> bool {
    let in_utc =
        || Some(time.parse::<jiff::civil::DateTime>().ok()?.to_zoned_datetime(TimeZone::UTC).ok()?.timestamp());
    time.parse::<jiff::Timestamp>().ok().or_else(in_utc).is_some_and(|time| time <= now.timestamp())
}
