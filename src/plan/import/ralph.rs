//! Ralph: a `prd.json` with `userStories`.

use super::fields::{goal_of, id_from, is_true, lacks_id, list_of, text_of};
use super::input::Surroundings;
use super::issue::{Closing, Draft, Issue};
use crate::base::error::{Error, Result};
use crate::board::plans::{Format, Imported};
use crate::document::{Node, Patch, Source, same_word};
use std::rc::Rc;

const SECTIONS: [(&str, &str); 3] =
    [("description", ""), ("acceptanceCriteria", "Acceptance criteria"), ("notes", "Notes")];

pub fn is_ralph(node: &Node) -> bool {
    node.get("userStories").is_some()
}

pub fn read(source: &Rc<Source>, node: &Node, around: &Surroundings) -> Result<Draft> {
    let mut draft = Draft::new(around.stem().unwrap_or("prd"), Format::Ralph);
    let project: Vec<&str> = ["project", "description"].iter().filter_map(|key| text_of(node, key)).collect();
    let project = (!project.is_empty()).then(|| format!("The project: {}", project.join(". ")));
    let context: Vec<String> = around.origin_note(around.home.as_deref()).into_iter().chain(project).collect();
    let reads = around.reads_beside(&["progress.txt"]);
    let mut ranks = Vec::new();
    for story in list_of(node, "userStories") {
        if story.entries().is_some_and(|entries| entries.is_empty()) {
            draft.notes.add("an empty story was skipped");
            continue;
        }
        let id = match (story.get("id").and_then(Node::name).filter(|id| !id.is_empty()), text_of(story, "title")) {
            (Some(id), _) => id.to_owned(),
            (None, Some(title)) => {
                draft.notes.add("a story has no id, so one was made from its title");
                id_from(title)
            }
            (None, None) => return Err(lacks_id(source, story, "story")),
        };
        let title = text_of(story, "title").unwrap_or(&id);
        let rank = text_of(story, "priority").and_then(|word| word.trim_start_matches(['p', 'P']).parse::<f64>().ok());
        if rank.is_none() {
            draft.notes.add("a story has no number as its priority, so it comes after those that have");
        }
        ranks.push(rank.unwrap_or(f64::INFINITY));
        draft.issues.push(Issue {
            title: title.to_owned(),
            goal: goal_of(story, title, &SECTIONS),
            context: (!context.is_empty()).then(|| context.join("\n\n")),
            reads: reads.clone(),
            imported: is_true(story, "passes").then(|| Imported::Done(String::new())),
            waits_for: list_of(story, "dependsOn").filter_map(Node::name).map(str::to_owned).collect(),
            closing: passing(source, story).map(|patch| Closing::Patch(source.clone(), patch)),
            id,
            ..Issue::default()
        });
    }
    if draft.issues.is_empty() {
        return Err(Error::bad_input(format!("{} has no stories", source.name)).hint("list them under `userStories`"));
    }
    let mut open: Vec<usize> = (0..ranks.len()).filter(|&at| draft.issues[at].imported.is_none()).collect();
    open.sort_by(|&a, &b| ranks[a].total_cmp(&ranks[b]));
    for pair in open.windows(2) {
        draft.issues[pair[1]].follows.push(pair[0]);
    }
    Ok(draft)
}

/// The change that makes `passes` true.
fn passing(source: &Source, story: &Node) -> Option<Patch> {
    let entries = story.entries()?;
    let Some((_, value)) = entries.iter().find(|(key, _)| key.text().is_some_and(|key| same_word(key, "passes")))
    else {
        let first = entries.first()?.0.at;
        let is_json = source.text[story.at..].starts_with('{');
        return is_json.then(|| Patch { range: first..first, text: "\"passes\": true, ".to_owned() });
    };
    let word = value.text()?;
    let start = value.at + usize::from(source.text[value.at..].starts_with(['"', '\'']));
    let is_as_typed = source.text[start..].starts_with(word) && !word.is_empty() && !word.contains('\n');
    is_as_typed.then(|| Patch { range: start..start + word.len(), text: "true".to_owned() })
}
