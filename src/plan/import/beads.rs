//! beads: one JSON issue a line, or an array of them.

use super::{Backlog, Container, Issue, Notes, goal_of, priority_of, progress_of, repair, text_of};
use crate::base::error::{Error, Result};
use crate::base::text;
use crate::document::{Node, Source};

const SECTIONS: [(&str, &str); 4] =
    [("description", ""), ("design", "Design"), ("acceptance_criteria", "Acceptance criteria"), ("notes", "Notes")];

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
    let is_row = |node: Node| node.get("tasks").is_none() && (node.get("_type").is_some() || node.get("id").is_some());
    rows(source).next().is_some_and(|(at, line)| line.len() < 16 << 20 && source.parse_json(at, line).is_ok_and(is_row))
}

pub fn lines(source: &Source) -> impl Iterator<Item = Result<Node>> {
    rows(source).map(|(at, line)| source.parse_json(at, line.trim_end().trim_end_matches(',')))
}

/// The rows, if they are in one JSON array instead of one a line.
pub fn array(node: &Node) -> Option<impl Iterator<Item = Result<Node>>> {
    let is_issue = |row: &Node| row.get("id").is_some() && row.get("title").is_some();
    let is_foreign = |row: &Node| ["subtasks", "run", "ask", "parents"].iter().any(|key| row.get(key).is_some());
    let rows = node.items().filter(|rows| rows.iter().any(is_issue) && !rows.iter().any(is_foreign))?;
    Some(rows.iter().cloned().map(Ok))
}

pub fn read(source: &Source, rows: impl Iterator<Item = Result<Node>>, agent: Option<&str>) -> Result<Backlog> {
    let mut issues = Vec::new();
    let mut notes = Notes::default();
    let mut tombstones = Vec::new();
    for row in rows {
        let row = row?;
        let is_issue = text_of(&row, "_type").is_none_or(|kind| kind.eq_ignore_ascii_case("issue"));
        let id = if is_issue { text_of(&row, "id") } else { None };
        match id {
            None if is_issue && row.get("title").is_some() => {
                return Err(Error::bad_input(format!(
                    "{}:{}: this issue has no id",
                    source.name,
                    source.line_of(row.at)
                ))
                .hint("give it one"));
            }
            None => notes.add("a row that is not an issue was skipped"),
            Some(id) if text_of(&row, "status").is_some_and(|status| status.eq_ignore_ascii_case("tombstone")) => {
                notes.add("a tombstone was skipped");
                tombstones.push(id.to_owned());
            }
            Some(id) => issues.push(issue(&row, id, &mut notes)),
        }
    }
    Ok(repair::backlog(source.stem(), issues, &tombstones, notes, agent))
}

fn issue(row: &Node, id: &str, notes: &mut Notes) -> Issue {
    let title = text_of(row, "title").unwrap_or(id);
    let mut issue = Issue {
        id: id.to_owned(),
        title: title.to_owned(),
        goal: goal_of(row, title, &SECTIONS),
        priority: priority_of(row, notes).unwrap_or(0),
        imported: progress_of(row, notes),
        ..Issue::default()
    };
    for link in row.get("dependencies").map_or(&[][..], |links| links.items().unwrap_or(std::slice::from_ref(links))) {
        let Some(other) = link.text().or_else(|| text_of(link, "depends_on_id")).or_else(|| text_of(link, "id")) else {
            notes.add("a link that names no issue was dropped");
            continue;
        };
        let kind = text_of(link, "type").or_else(|| text_of(link, "dependency_type")).unwrap_or("blocks");
        match kind.to_lowercase().replace('_', "-").as_str() {
            "blocks" | "blocked-by" => issue.waits_for.push(other.to_owned()),
            "parent-child" => issue.containers.push(Container::Id(other.to_owned())),
            kind => notes.add(format!("a `{kind}` link is not an edge")),
        }
    }
    issue
}
