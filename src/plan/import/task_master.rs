//! Task Master: `tasks.json`, with or without tags.

use super::fields::{goal_of, lacks_id, list_of, priority_of, progress_of, status_of, text_of};
use super::issue::{Closing, Container, Draft, Issue};
use crate::base::error::Result;
use crate::base::text::shell_word;
use crate::board::plans::{Format, Imported};
use crate::document::{Node, Source};

const SECTIONS: [(&str, &str); 4] = [
    ("description", ""),
    ("details", "Details"),
    ("acceptanceCriteria", "Acceptance criteria"),
    ("testStrategy", "Test strategy"),
];

/// Each list of tasks, with its tag if it has one.
fn lists(node: &Node) -> Vec<(Option<&str>, &[Node])> {
    let tagged = node.entries().into_iter().flatten().map(|(tag, value)| (tag.text(), value));
    std::iter::once((None, node))
        .chain(tagged)
        .filter_map(|(tag, holder)| Some((tag, holder.get("tasks")?.items()?)))
        .collect()
}

/// Whether it has a tracker's fields and none of a plan's work.
pub fn is_task_master(node: &Node) -> bool {
    let tasks = || lists(node).into_iter().flat_map(|(_, tasks)| tasks);
    let has = |task: &Node, keys: &[&str]| keys.iter().any(|key| task.get(key).is_some());
    tasks().any(|task| has(task, &["status", "subtasks", "testStrategy"]))
        && !tasks().any(|task| has(task, &["run", "agent", "ask"]))
}

/// Whether it can be read as Task Master's, though nothing in it may prove that it is.
pub fn has_lists(node: &Node) -> bool {
    let lists = lists(node);
    let is_plan = |task: &Node| ["run", "ask", "parents"].iter().any(|key| task.get(key).is_some());
    !lists.is_empty() && node.get("defaults").is_none() && !lists.iter().any(|(_, tasks)| tasks.iter().any(is_plan))
}

pub fn read(source: &Source, node: &Node) -> Result<Vec<Draft>> {
    let mut drafts = Vec::new();
    for (tag, tasks) in lists(node) {
        let mut draft = Draft::new(tag.unwrap_or(source.stem()), Format::TaskMaster);
        draft.tag = tag.map(str::to_owned);
        tasks.iter().try_for_each(|task| read_task(source, task, None, &mut draft))?;
        drafts.push(draft);
    }
    Ok(drafts)
}

fn read_task(source: &Source, task: &Node, container: Option<usize>, draft: &mut Draft) -> Result<()> {
    let own = task.get("id").and_then(Node::name).filter(|id| !id.is_empty());
    let own = own.ok_or_else(|| lacks_id(source, task, "task"))?;
    let outer = container.map(|position| &draft.issues[position]);
    // In a subtask, a name without a dot means a sibling.
    let qualified = |name: &str| match outer {
        Some(outer) if !name.contains('.') => format!("{}.{name}", outer.id),
        _ => name.to_owned(),
    };
    let id = qualified(own);
    let title = text_of(task, "title").unwrap_or(&id);
    let links = ["dependencies", "depends_on"].into_iter().flat_map(|key| list_of(task, key));
    let status = status_of(task);
    let in_review = || Imported::Blocked("its work awaits review in Task Master, and `resolve` accepts it".to_owned());
    let issue = Issue {
        title: title.to_owned(),
        goal: goal_of(task, title, &SECTIONS),
        priority: priority_of(task, &mut draft.notes).or(outer.map(|outer| outer.priority)).unwrap_or(0),
        imported: if status == "review" { Some(in_review()) } else { progress_of(task, &mut draft.notes) },
        holds_members: status == "deferred",
        waits_for: links.map(|link| link.name().map_or_else(|| link.describe(), qualified)).collect(),
        containers: container.map(Container::Position).into_iter().collect(),
        closing: Some(closing(&id, draft.tag.as_deref())),
        id,
        ..Issue::default()
    };
    let position = draft.issues.len();
    draft.issues.push(issue);
    list_of(task, "subtasks").try_for_each(|subtask| read_task(source, subtask, Some(position), draft))
}

/// Task Master files the tasks of a file without tags under `master`.
fn closing(id: &str, tag: Option<&str>) -> Closing {
    let [id, tag] = [id, tag.unwrap_or("master")].map(shell_word);
    Closing::Command(format!("task-master set-status --id={id} --status=done --tag={tag}"))
}
