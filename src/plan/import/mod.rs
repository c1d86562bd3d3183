//! Reading backlogs. Unlike a plan, a backlog is repaired, never refused for its graph.

mod backlog_md;
mod beads;
mod checklist;
mod fields;
mod find;
mod github;
mod input;
mod issue;
mod ralph;
mod repair;
mod statuses;
mod task_master;
mod terms;
#[cfg(test)]
mod tests;

pub use find::candidates;
pub use input::{Content, Input, Surroundings, is_backlog_folder};
pub use issue::Closing;
pub use task_master::is_task_master;
pub use terms::Terms;

use crate::base::error::{Error, Result};
use crate::base::limits;
use crate::base::text::shell_word;
use crate::board::plans::{Format, Plan};
use crate::document::{Node, Source};
use issue::Draft;
use std::path::Path;
use std::rc::Rc;

/// One mission's worth of a backlog.
#[derive(Debug)]
pub struct Backlog {
    /// Its tasks have only what their items say. [`Terms`] adds the rest.
    pub plan: Plan,
    pub format: Format,
    pub tag: Option<String>,
    /// For each task of the plan.
    pub closings: Vec<Option<Closing>>,
    /// Every change that was needed to make a graph of it.
    pub repairs: Vec<String>,
    /// What was guessed, skipped or read loosely, with how often.
    pub notes: Vec<String>,
}

/// One backlog, or one for each tag of a Task Master file.
pub fn read(input: &Input, around: &Surroundings) -> Result<Vec<Backlog>> {
    let drafts = match &input.content {
        Content::Text(source) => read_text(source, around)?,
        Content::Folder(folder) => vec![backlog_md::read(folder, around)?],
    };
    if let Some(draft) = drafts.iter().find(|draft| draft.issues.len() > limits::MISSION_TASKS) {
        return Err(
            Error::bad_input(format!("{} is over the limit of 200,000 tasks a mission", draft.name)).hint("split it")
        );
    }
    Ok(drafts.into_iter().map(repair::backlog).collect())
}

fn read_text(source: &Rc<Source>, around: &Surroundings) -> Result<Vec<Draft>> {
    backlog_md::refuse_single_task(source, around)?;
    let list = (!has_extension(source, &["yaml", "yml", "toml"])).then(|| checklist::List::of(source));
    if let Some(list) = list.as_ref().filter(|list| list.has_items()) {
        return Ok(vec![checklist::read(source, list, around)?]);
    }
    let has_no_boxes = || checklist::has_no_tasks(source, list.as_ref());
    if source.text.trim().is_empty() {
        return Err(Error::bad_input(format!("{} is empty", source.name)).hint("check what wrote it"));
    }
    if beads::is_beads(source) {
        let rows = beads::lines(source).collect::<Result<Vec<Node>>>()?;
        if rows.iter().any(github::is_issue) {
            return Ok(vec![github::read(source, &rows.iter().collect::<Vec<_>>(), around)?]);
        }
        if !rows.iter().any(ralph::is_ralph) {
            return Ok(vec![beads::read(source, &rows, around)?]);
        }
    }
    let is_data = |node: &Node| node.entries().is_some() || is_known_data(node);
    let is_prose = has_extension(source, &["md", "markdown"]) || source.text.trim_start().starts_with("# ");
    let node = match source.parse(is_data) {
        Ok(node) if !is_prose || is_known_data(&node) || task_master::has_lists(&node) => node,
        Err(error) if !is_prose => return Err(error),
        _ => return Err(has_no_boxes()),
    };
    if ralph::is_ralph(&node) {
        Ok(vec![ralph::read(source, &node, around)?])
    } else if let Some(rows) = github::rows(&node) {
        Ok(vec![github::read(source, &rows, around)?])
    } else if let Some(rows) = beads::array(&node) {
        Ok(vec![beads::read(source, rows, around)?])
    } else if task_master::has_lists(&node) {
        task_master::read(source, &node)
    } else if node.items().is_some_and(<[Node]>::is_empty) {
        // A tracker with no open issue prints this.
        let format = around.format.filter(|format| format.is_tracker());
        let empty = Error::bad_input(format!("{} lists no issues", source.name)).hint("check what wrote it");
        Ok(vec![Draft::new(source.stem(), format.ok_or(empty)?)])
    } else {
        Err(Error::bad_input(format!("{} is not a backlog", source.name)).hint(
            "import reads Markdown checklists, Backlog.md folders, Ralph's prd.json, GitHub issues with `number` and \
             `title`, beads and Task Master; for a plan, use `dagboard submit`",
        ))
    }
}

fn is_known_data(node: &Node) -> bool {
    ralph::is_ralph(node) || github::rows(node).is_some() || beads::array(node).is_some()
}

fn has_extension(source: &Source, extensions: &[&str]) -> bool {
    let own = Path::new(&source.name).extension().unwrap_or_default();
    extensions.iter().any(|extension| own.eq_ignore_ascii_case(extension))
}

/// For a file that could not be read as a plan. A broken plan may have boxes in a goal, and keeps its syntax error.
pub fn is_backlog(source: &Source) -> bool {
    let may_be_plan = has_extension(source, &["yaml", "yml", "toml"])
        || source
            .text
            .lines()
            .any(|line| ["tasks:", "coordinator:", "[[tasks]]"].iter().any(|key| line.starts_with(key)));
    !may_be_plan && checklist::List::of(source).has_items()
        || beads::is_beads(source)
        || source.parse(is_known_data).is_ok_and(|node| is_known_data(&node))
}

pub fn is_no_plan(name: &str) -> Error {
    let path = if name == "<stdin>" { "-".into() } else { shell_word(name) };
    Error::bad_input(format!("{name} is a backlog, not a plan")).hint(format!("use `dagboard import {path}`"))
}
