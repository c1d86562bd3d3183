//! What a path given to `import` stands for, and what lies around it.

use crate::base::error::{Error, Result};
use crate::base::glob;
use crate::base::units::Time;
use crate::board::plans::Format;
use crate::document::Source;
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::rc::Rc;

/// The file that a spec's or a tool's folder stands for.
const FILES_IN_FOLDERS: [&str; 4] = ["tasks.md", "issues.jsonl", "tasks/tasks.json", "tasks.json"];

pub enum Content {
    Text(Rc<Source>),
    /// A Backlog.md project's folder, which holds `tasks`.
    Folder(PathBuf),
}

pub struct Input {
    pub content: Content,
    /// Absolute. `None` for what cannot be read again, such as a pipe.
    pub path: Option<PathBuf>,
}

impl Input {
    pub fn open(path: &Path) -> Result<Input> {
        if path == Path::new("-") || !path.is_dir() {
            let source = Source::open(path)?;
            let is_file = path != Path::new("-") && !path.starts_with("/dev") && path.is_file();
            return Ok(Input { content: Content::Text(source.into()), path: is_file.then(|| absolute(path)) });
        }
        if let Some(file) = file_in(path) {
            return Input::open(&file);
        }
        let folder = backlog_folder(path).ok_or_else(|| {
            Error::bad_input(format!("the folder {} holds no backlog", path.display()))
                .hint("`dagboard import` with no path lists those of the project")
        })?;
        Ok(Input { path: Some(folder.clone()), content: Content::Folder(folder) })
    }
}

/// A link to a file keeps its own name and folder, which say what it is.
fn absolute(file: &Path) -> PathBuf {
    let file = std::path::absolute(file).unwrap_or_else(|_| file.to_owned());
    match (file.parent().and_then(|folder| folder.canonicalize().ok()), file.file_name()) {
        (Some(folder), Some(name)) => folder.join(name),
        _ => file,
    }
}

fn file_in(folder: &Path) -> Option<PathBuf> {
    FILES_IN_FOLDERS.iter().map(|name| folder.join(name)).find(|file| file.is_file())
}

fn backlog_folder(folder: &Path) -> Option<PathBuf> {
    let folder = folder.canonicalize().ok()?;
    if folder.ends_with("tasks") {
        return folder.parent().map(Path::to_owned);
    }
    ["tasks", "completed"].iter().any(|name| folder.join(name).is_dir()).then_some(folder)
}

pub fn is_backlog_folder(path: &Path) -> bool {
    path.is_dir() && (file_in(path).is_some() || backlog_folder(path).is_some())
}

/// What a reader knows besides the backlog's own text.
pub struct Surroundings<'a> {
    pub root: &'a Path,
    /// Where the backlog lives, even if this copy of it came through a pipe.
    pub home: Option<PathBuf>,
    pub now: Time,
    /// What it was read as before.
    pub format: Option<Format>,
    /// The ids that it had before.
    pub known_ids: BTreeSet<String>,
}

impl Surroundings<'_> {
    pub fn new<'a>(root: &'a Path, input: &Input, now: Time) -> Surroundings<'a> {
        Surroundings { root, home: input.path.clone(), now, format: None, known_ids: BTreeSet::new() }
    }

    /// From the project root, or absolute if it lies outside.
    pub fn name_of(&self, path: &Path) -> String {
        match path.strip_prefix(self.root) {
            Ok(inside) if inside.as_os_str().is_empty() => ".".to_owned(),
            inside => inside.unwrap_or(path).display().to_string(),
        }
    }

    /// The backlog's file name without its extension.
    pub fn stem(&self) -> Option<&str> {
        self.home.as_ref()?.file_stem()?.to_str()
    }

    /// `path` as one of a task's `reads`, if it exists and can be one.
    pub fn to_read(&self, path: &Path) -> Option<String> {
        Some(self.name_of(path)).filter(|name| path.exists() && glob::fault(name).is_none())
    }

    /// Those of `names` that lie beside the backlog.
    pub fn reads_beside(&self, names: &[&str]) -> Vec<String> {
        let Some(folder) = self.home.as_ref().and_then(|home| home.parent()) else { return Vec::new() };
        names.iter().filter_map(|name| self.to_read(&folder.join(name))).collect()
    }

    /// Tells an agent where its task comes from. Agents tick boxes by habit, before the work is accepted.
    pub fn origin_note(&self, path: Option<&Path>) -> Option<String> {
        let name = self.name_of(path?);
        Some(format!("This is one item of {name}. Do only this item, and do not mark it done there: the board does."))
    }
}
