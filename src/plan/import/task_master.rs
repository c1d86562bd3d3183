//! Task Master: `tasks.json`, with or without tags.

use super::{Backlog, Container, Issue, Notes, goal_of, priority_of, progress_of, repair, text_of};
use crate::base::error::{Error, Result};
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

pub fn read(source: &Source, node: &Node, agent: Option<&str>) -> Result<Vec<Backlog>> {
    let lists = lists(node);
    let is_plan = |task: &Node| ["run", "ask", "parents"].iter().any(|key| task.get(key).is_some());
    if lists.is_empty() || node.get("defaults").is_some() || lists.iter().any(|(_, tasks)| tasks.iter().any(is_plan)) {
        return Err(Error::bad_input(format!("{} is neither beads JSONL nor a Task Master tasks.json", source.name))
            .hint("for a plan, use `dagboard submit`"));
    }
    let mut backlogs = Vec::new();
    for (tag, tasks) in lists {
        let mut reader = Reader { source, issues: Vec::new(), notes: Notes::default() };
        tasks.iter().try_for_each(|task| reader.read(task, None))?;
        backlogs.push(repair::backlog(tag.unwrap_or(source.stem()), reader.issues, &[], reader.notes, agent));
    }
    Ok(backlogs)
}

struct Reader<'a> {
    source: &'a Source,
    issues: Vec<Issue>,
    notes: Notes,
}

impl Reader<'_> {
    fn read(&mut self, task: &Node, container: Option<usize>) -> Result<()> {
        let own = task.get("id").and_then(Node::name).filter(|id| !id.is_empty()).ok_or_else(|| {
            Error::bad_input(format!("{}:{}: this task has no id", self.source.name, self.source.line_of(task.at)))
                .hint("give it one")
        })?;
        let outer = container.map(|position| &self.issues[position]);
        // In a subtask, a name without a dot means a sibling.
        let qualified = |name: &str| match outer {
            Some(outer) if !name.contains('.') => format!("{}.{name}", outer.id),
            _ => name.to_owned(),
        };
        let id = qualified(own);
        let title = text_of(task, "title").unwrap_or(&id);
        let links = ["dependencies", "depends_on"].into_iter().filter_map(|key| task.get(key));
        let links =
            links.flat_map(|links| links.items().unwrap_or(std::slice::from_ref(links))).filter(|link| !link.is_null());
        let issue = Issue {
            title: title.to_owned(),
            goal: goal_of(task, title, &SECTIONS),
            priority: priority_of(task, &mut self.notes).or(outer.map(|outer| outer.priority)).unwrap_or(0),
            imported: progress_of(task, &mut self.notes),
            waits_for: links.map(|link| link.name().map_or_else(|| link.describe(), qualified)).collect(),
            containers: container.map(Container::Position).into_iter().collect(),
            id,
        };
        let position = self.issues.len();
        self.issues.push(issue);
        let subtasks =
            task.get("subtasks").map_or(&[][..], |subtasks| subtasks.items().unwrap_or(std::slice::from_ref(subtasks)));
        subtasks.iter().try_for_each(|subtask| self.read(subtask, Some(position)))
    }
}
