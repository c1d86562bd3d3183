//! Backlog.md: a folder with one Markdown file a task.

use super::fields::{list_of, priority_of, text_of};
use super::input::Surroundings;
use super::issue::{Closing, Container, Draft, Issue};
use super::statuses::{Meaning, Statuses};
use crate::base::error::{Error, Result};
use crate::base::text::shell_word;
use crate::board::plans::{Format, Imported};
use crate::document::{FrontMatter, Node, Patch, Source};
use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::rc::Rc;

/// A task's file.
struct Page {
    path: PathBuf,
    source: Rc<Source>,
    /// It lies in `completed`.
    is_completed: bool,
}

/// The boxes in one task's file are its criteria, and must not be taken for a checklist.
pub fn refuse_single_task(source: &Source, around: &Surroundings) -> Result<()> {
    let folder = around.home.as_ref().and_then(|home| home.parent()).filter(|folder| folder.ends_with("tasks"));
    let (Some(folder), Some(matter)) = (folder, source.front_matter()) else { return Ok(()) };
    if matter.typed("id").is_none() || matter.typed("status").is_none() {
        return Ok(());
    }
    Err(Error::bad_input(format!("{} is one task of a Backlog.md folder", source.name))
        .hint(format!("use `dagboard import {}`", shell_word(&folder.display().to_string()))))
}

pub fn read(folder: &Path, around: &Surroundings) -> Result<Draft> {
    let mut pages = Vec::new();
    for (name, is_completed) in [("tasks", false), ("completed", true)] {
        for path in markdown_files(&folder.join(name))? {
            pages.push(Page { source: Source::open(&path)?.into(), path, is_completed });
        }
    }
    let name = folder.file_name().and_then(|name| name.to_str()).unwrap_or("backlog").trim_start_matches('.');
    let draft = read_pages(name, &pages, &statuses(folder)?, around);
    if draft.issues.is_empty() && around.format.is_none() {
        return Err(Error::bad_input(format!("{} has no tasks", around.name_of(folder)))
            .hint("a task is a file in tasks/ whose front matter has an `id`"));
    }
    Ok(draft)
}

fn markdown_files(folder: &Path) -> Result<Vec<PathBuf>> {
    if !folder.exists() {
        return Ok(Vec::new());
    }
    let list = || folder.read_dir()?.map(|entry| Ok(entry?.path())).collect::<std::io::Result<Vec<PathBuf>>>();
    let mut paths = list().map_err(|error| {
        Error::bad_input(format!("cannot read {}: {error}", folder.display())).hint("check the folder")
    })?;
    // Editors and macOS leave hidden files that are not text.
    let is_hidden = |path: &Path| path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"."));
    let is_markdown = |path: &Path| path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("md"));
    paths.retain(|path| is_markdown(path) && !is_hidden(path) && path.is_file());
    paths.sort();
    Ok(paths)
}

fn statuses(folder: &Path) -> Result<Statuses> {
    let mut statuses = Vec::new();
    if let Some(file) = ["config.yml", "config.yaml"].iter().map(|name| folder.join(name)).find(|file| file.is_file()) {
        // Its other keys need be no more YAML than a task's are.
        let config = Source::open(&file)?;
        let config = Source { text: format!("---\n{}\n---\n", config.text.trim_start_matches("---\n")), ..config };
        let node = config.front_matter().map(|matter| matter.node());
        statuses.extend(node.iter().flat_map(|node| words_of(node, "statuses")).map(str::to_owned));
    }
    Ok(Statuses::new(statuses))
}

fn words_of<'a>(node: &'a Node, key: &str) -> impl Iterator<Item = &'a str> + use<'a> {
    let texts = list_of(node, key).filter_map(Node::text);
    texts.flat_map(|text| text.split(',')).map(str::trim).filter(|word| !word.is_empty())
}

fn read_pages(name: &str, pages: &[Page], statuses: &Statuses, around: &Surroundings) -> Draft {
    let mut draft = Draft::new(name, Format::BacklogMd);
    let mut found = Vec::new();
    for page in pages {
        let matter = page.source.front_matter().map(|matter| (matter.node(), matter));
        match matter.and_then(|(node, matter)| Some((text_of(&node, "id")?.to_owned(), node, matter))) {
            Some((id, node, matter)) => found.push((id, node, matter, page)),
            None => draft.notes.add(format!("{} has no front matter with an id, and was skipped", page.file_name())),
        }
    }
    found.sort_by_cached_key(|(id, .., page)| (page.is_completed, Key::of(id)));
    let ids = Ids::of(found.iter().map(|(id, ..)| id.as_str()));
    // A task that was moved to `completed` since the last reading is done, not absent.
    let known: BTreeSet<Key> = around.known_ids.iter().map(|id| Key::of(id)).collect();
    let current: BTreeSet<Key> =
        found.iter().filter(|(.., page)| !page.is_completed).map(|(id, ..)| Key::of(id)).collect();
    let is_taken =
        |id: &str, page: &Page| !page.is_completed || known.contains(&Key::of(id)) && !current.contains(&Key::of(id));
    let taken: BTreeSet<&str> =
        found.iter().filter(|(id, .., page)| is_taken(id, page)).map(|(id, ..)| &id[..]).collect();
    for (id, node, matter, page) in found.iter().filter(|(id, .., page)| is_taken(id, page)) {
        let mut issue = page.issue(id, node, matter, statuses, around, &mut draft);
        let mut linked = |key| -> Vec<String> {
            let targets = words_of(node, key).filter_map(|link| match ids.find(link, id, &mut draft.repairs) {
                Some(target) => taken.contains(target).then_some(target),
                None => Some(link),
            });
            targets.map(str::to_owned).collect()
        };
        issue.waits_for = linked("dependencies");
        issue.containers = linked("parent_task_id").into_iter().map(Container::Id).collect();
        draft.issues.push(issue);
    }
    draft
}

impl Page {
    fn file_name(&self) -> String {
        self.path.file_name().unwrap_or_default().to_string_lossy().into_owned()
    }

    /// Without its links.
    fn issue(
        &self,
        id: &str,
        node: &Node,
        matter: &FrontMatter,
        statuses: &Statuses,
        around: &Surroundings,
        draft: &mut Draft,
    ) -> Issue {
        if !matter.is_yaml() {
            draft.notes.add("front matter that is not YAML was read key by key");
        }
        // YAML takes a title in brackets for a list.
        let title =
            node.get("title").and_then(|title| title.text().map(str::to_owned).or_else(|| matter.typed("title")));
        let title = title.map(|title| title.split_whitespace().collect::<Vec<_>>().join(" "));
        let title = title.filter(|title| !title.is_empty()).unwrap_or_else(|| id.to_owned());
        let status = text_of(node, "status");
        let meaning = status.map_or(Meaning::Open, |status| statuses.meaning_of(status, &mut draft.notes));
        let put_off = || Imported::Blocked(format!("its status was {} when it was imported", status.unwrap_or("")));
        let imported = match meaning {
            Meaning::Cancelled => Some(Imported::Cancelled),
            _ if self.is_completed => Some(Imported::Done(String::new())),
            Meaning::Done => Some(Imported::Done(String::new())),
            Meaning::Blocked | Meaning::Deferred => Some(put_off()),
            Meaning::Open => None,
        };
        Issue {
            id: id.to_owned(),
            goal: format!("{title}\n\n{}", self.source.text[matter.body..].trim()).trim_end().to_owned(),
            title,
            context: around.origin_note(self.path.parent()),
            reads: around.to_read(&self.path).into_iter().collect(),
            priority: priority_of(node, &mut draft.notes).unwrap_or(0),
            imported,
            holds_members: meaning == Meaning::Deferred,
            closing: self
                .status_patch(matter, status, &statuses.done)
                .map(|patch| Closing::Patch(self.source.clone(), patch)),
            ..Issue::default()
        }
    }

    fn status_patch(&self, matter: &FrontMatter, old: Option<&str>, new: &str) -> Option<Patch> {
        let is_plain = new.chars().all(|c| c.is_alphanumeric() || c == ' ');
        let written = if is_plain { new.to_owned() } else { serde_json::to_string(new).ok()? };
        if matter.typed("status").is_none() {
            return Some(Patch { range: matter.end..matter.end, text: format!("status: {written}\n") });
        }
        let line = matter.line_of("status")?;
        let (key, value) = self.source.text[line.clone()].split_once(':')?;
        let colon = line.start + key.len();
        // Quotes and a comment around the word stay.
        Some(match old.filter(|_| is_plain).and_then(|old| Some((value.find(old)?, old.len()))) {
            Some((at, length)) => Patch { range: colon + 1 + at..colon + 1 + at + length, text: written },
            None => Patch { range: colon..line.end, text: format!(": {written}") },
        })
    }
}

/// An id without its letter case and leading zeros: `SHED-2.01` is `shed` with 2 and 1.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
struct Key {
    prefix: String,
    numbers: Vec<u64>,
}

impl Key {
    fn of(id: &str) -> Key {
        let prefix = id.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.');
        match id[prefix.len()..].split('.').map(str::parse).collect() {
            Ok(numbers) => Key { prefix: prefix.trim_end_matches('-').to_lowercase(), numbers },
            Err(_) => Key { prefix: id.to_lowercase(), numbers: Vec::new() },
        }
    }
}

#[derive(Default)]
struct Ids<'a> {
    by_key: BTreeMap<Key, &'a str>,
    by_numbers: BTreeMap<Vec<u64>, BTreeSet<&'a str>>,
}

impl<'a> Ids<'a> {
    fn of(ids: impl Iterator<Item = &'a str>) -> Ids<'a> {
        let mut index = Ids::default();
        for id in ids {
            let key = Key::of(id);
            index.by_numbers.entry(key.numbers.clone()).or_default().insert(id);
            index.by_key.entry(key).or_insert(id);
        }
        index.by_numbers.remove(&Vec::new());
        index
    }

    /// The id that `link` means. Links keep their old prefix when a project changes its own.
    fn find(&self, link: &str, from: &str, repairs: &mut Vec<String>) -> Option<&'a str> {
        let key = Key::of(link);
        if let Some(id) = self.by_key.get(&key) {
            return Some(id);
        }
        let id = self.by_numbers.get(&key.numbers).filter(|ids| ids.len() == 1)?.first()?;
        repairs.push(format!("read the link from {from} to {link} as one to {id}, which has its number"));
        Some(id)
    }
}
