//! GitHub issues, as `gh issue list --json` or the REST API gives them.

use super::fields::{goal_of, is_true, lacks_id, list_of, text_of};
use super::input::Surroundings;
use super::issue::{Closing, Container, Draft, Issue, Notes};
use crate::base::error::Result;
use crate::base::text::shell_word;
use crate::board::plans::{Format, Imported};
use crate::document::{Node, Source, same_word};
use pulldown_cmark::{Event, Parser, Tag, TagEnd};
use std::collections::BTreeMap;

const DEFAULT_LIMIT: usize = 30;
const HABITS: [&str; 2] = ["blocked by", "depends on"];

/// Also one whose `number` was not asked for, which must not pass for an issue of beads.
pub fn is_issue(row: &Node) -> bool {
    let has_marks_of_gh = row.get("status").is_none()
        && (matches!(text_of(row, "state"), Some("OPEN" | "CLOSED"))
            || text_of(row, "id").is_some_and(|id| id.starts_with("I_kw")));
    row.get("title").is_some() && (number_of(row).is_some() || has_marks_of_gh)
}

/// Its issues, if it is a list of them, a list of pages of them, or the result of a search.
pub fn rows(node: &Node) -> Option<Vec<&Node>> {
    let pages = node.get("items").unwrap_or(node).items()?;
    let rows: Vec<&Node> = pages.iter().flat_map(|page| page.items().unwrap_or(std::slice::from_ref(page))).collect();
    rows.iter().any(|row| is_issue(row)).then_some(rows)
}

pub fn read(source: &Source, rows: &[&Node], around: &Surroundings) -> Result<Draft> {
    let mut draft = Draft::new(around.stem().unwrap_or("issues"), Format::GitHub);
    let mut read = Vec::new();
    for &row in rows {
        match number_of(row) {
            None if row.get("title").is_some() => {
                return Err(
                    lacks_id(source, row, "issue").hint("ask `gh` for it, as in `--json number,title,body,state`")
                );
            }
            None => draft.notes.add("a row that is not an issue was skipped"),
            Some(_) if is_pull_request(row) => draft.notes.add("a pull request was skipped"),
            Some(number) => {
                draft.issues.push(issue(row, number, &mut draft.notes));
                read.push((number, row));
            }
        }
    }
    if rows.len() == DEFAULT_LIMIT {
        draft.notes.add("30 issues is as many as `gh` lists by default, so there may be more: give it `--limit 1000`");
    }
    if read.iter().any(|(_, row)| repository_of(row).is_none()) {
        draft.notes.add("without `url` in `--json`, the commands that close issues cannot name their repository");
    }
    // A list may have only the far end of a link.
    let positions: BTreeMap<u64, usize> = read.iter().enumerate().map(|(at, (number, _))| (*number, at)).collect();
    for (position, (number, row)) in read.into_iter().enumerate() {
        for at in linked(row, "subIssues", &mut draft.notes).iter().filter_map(|other| positions.get(other)) {
            draft.issues[*at].containers.push(Container::Position(position));
        }
        for at in linked(row, "blocking", &mut draft.notes).iter().filter_map(|other| positions.get(other)) {
            draft.issues[*at].waits_for.push(number.to_string());
        }
    }
    Ok(draft)
}

fn issue(row: &Node, number: u64, notes: &mut Notes) -> Issue {
    let id = number.to_string();
    let title = text_of(row, "title").unwrap_or(&id);
    let mut blockers = linked(row, "blockedBy", notes);
    for other in blockers_in(text_of(row, "body").unwrap_or(""), repository_of(row).as_deref()) {
        if !blockers.contains(&other) {
            notes.add(format!("guessed from its text that {number} waits for {other}"));
            blockers.push(other);
        }
    }
    let containers = ["parent", "parent_issue_url"].into_iter().flat_map(|key| linked(row, key, notes));
    Issue {
        containers: containers.map(|other| Container::Id(other.to_string())).collect(),
        title: title.to_owned(),
        goal: goal_of(row, title, &[("body", "")]).replace("\r\n", "\n"),
        context: url_of(row).map(|url| format!("This is the issue {url}")),
        imported: progress_of(row, notes),
        waits_for: blockers.iter().map(u64::to_string).collect(),
        closing: Some(Closing::Command(format!("gh issue close {number}{}", repository_option(row)))),
        id,
        ..Issue::default()
    }
}

fn progress_of(row: &Node, notes: &mut Notes) -> Option<Imported> {
    let is_closed = match text_of(row, "state") {
        Some(state) => same_word(state, "closed"),
        None if row.get("closed").is_some() => is_true(row, "closed"),
        None if text_of(row, "closedAt").is_some() => true,
        None => {
            notes.add("an issue has no `state`, and was read as open");
            false
        }
    };
    let reason = text_of(row, "stateReason").unwrap_or("");
    let is_dropped = same_word(reason, "not_planned") || same_word(reason, "duplicate");
    is_closed.then(|| if is_dropped { Imported::Cancelled } else { Imported::Done(String::new()) })
}

fn number_of(row: &Node) -> Option<u64> {
    match row.get("number") {
        Some(number) => number.name()?.trim_start_matches('#').parse().ok(),
        None if row.get("status").is_none() => url_of(row)?.rsplit_once("/issues/")?.1.parse().ok(),
        None => None,
    }
}

fn url_of(row: &Node) -> Option<&str> {
    text_of(row, "html_url").or_else(|| text_of(row, "url"))
}

fn is_pull_request(row: &Node) -> bool {
    row.get("pull_request").is_some() || url_of(row).is_some_and(|url| url.rsplit('/').nth(1) == Some("pull"))
}

/// Without it, `gh` would take that number in whichever repository it is run in.
fn repository_option(row: &Node) -> String {
    let Some(repository) = repository_of(row) else { return String::new() };
    let host = url_of(row)
        .and_then(|url| url.split('/').nth(2))
        .filter(|host| !matches!(*host, "github.com" | "api.github.com"));
    let named = host.map_or(repository.clone(), |host| format!("{host}/{repository}"));
    format!(" --repo {}", shell_word(&named))
}

/// `owner/name`, in lower case.
fn repository_of(row: &Node) -> Option<String> {
    let named = || text_of(row.get("repository")?, "nameWithOwner").map(str::to_lowercase);
    url_of(row).and_then(reference).and_then(|(repository, _)| repository).or_else(named)
}

/// The repository, if it names one, and the number in `#12`, `owner/name#12` or an issue's address.
fn reference(word: &str) -> Option<(Option<String>, u64)> {
    let (place, number) = word.rsplit_once("/issues/").or_else(|| word.rsplit_once('#'))?;
    let mut segments = place.rsplit('/');
    let repository = match (segments.next(), segments.next()) {
        (Some(""), None) => None,
        (Some(name), Some(owner)) => Some(format!("{owner}/{name}").to_lowercase()),
        _ => Some(place.to_owned()),
    };
    Some((repository, number.parse().ok()?))
}

/// The numbers of the issues under `key` that are in the row's own repository.
fn linked(row: &Node, key: &str, notes: &mut Notes) -> Vec<u64> {
    let links: Vec<&Node> = match row.get(key) {
        Some(connection) if connection.get("nodes").is_some() => list_of(connection, "nodes").collect(),
        _ => list_of(row, key).collect(),
    };
    let own = repository_of(row);
    let mut numbers = Vec::new();
    for link in links {
        let found = match link.name() {
            Some(word) => reference(word).or_else(|| Some((None, word.parse().ok()?))),
            None => number_of(link).map(|number| (repository_of(link), number)),
        };
        match found {
            Some((Some(repository), number)) if own.as_ref().is_some_and(|own| *own != repository) => {
                notes.add(format!("the link to {repository}#{number}, of another repository, is not an edge"))
            }
            Some((_, number)) => numbers.push(number),
            None => {}
        }
    }
    numbers
}

/// The issues that follow "blocked by" or "depends on", outside code and comments.
fn blockers_in(body: &str, own: Option<&str>) -> Vec<u64> {
    let prose = prose_of(body).to_lowercase();
    let mut numbers = Vec::new();
    for (at, habit) in HABITS.iter().flat_map(|habit| prose.match_indices(habit)) {
        let before = prose[..at].trim_end();
        if prose[..at].ends_with(char::is_alphabetic)
            || ["not", "n't", "no longer"].iter().any(|no| before.ends_with(no))
        {
            continue;
        }
        let words = prose[at + habit.len()..].split(|c: char| c.is_whitespace() || ",&".contains(c));
        for word in words.filter(|word| !["", ":", "and", "issue", "issues", "[", "]", "[x]"].contains(word)) {
            let Some((repository, number)) = reference(word.trim_matches(|c| ":;.()".contains(c))) else { break };
            if repository.is_none() || repository.as_deref() == own {
                numbers.push(number);
            }
            if word.ends_with(['.', ';', ')']) {
                break;
            }
        }
    }
    numbers
}

/// Its words without markup. A full stop ends each paragraph and list, unless the paragraph leads into a list.
fn prose_of(body: &str) -> String {
    let mut prose = String::new();
    let mut is_code = false;
    for event in Parser::new(body) {
        match event {
            Event::Start(Tag::CodeBlock(_)) => is_code = true,
            Event::End(TagEnd::CodeBlock) => is_code = false,
            Event::Text(text) if !is_code => prose += &text,
            Event::End(TagEnd::Paragraph) if prose.ends_with(':') => prose.push(' '),
            Event::End(TagEnd::Paragraph | TagEnd::List(_)) | Event::Code(_) => prose += " . ",
            Event::SoftBreak | Event::HardBreak | Event::End(TagEnd::Item | TagEnd::Heading(_)) => prose.push(' '),
            _ => {}
        }
    }
    prose
}
