//! Looking through a project for what may be backlogs.

use std::collections::VecDeque;
use std::path::{Path, PathBuf};

const FILES: [&str; 6] = ["tasks.md", "todo.md", "prd.json", "issues.json", "issues.jsonl", "tasks.json"];
const BACKLOG_FOLDERS: [&str; 2] = ["backlog", ".backlog"];
/// Other hidden folders are not entered.
const TOOLS_FOLDERS: [&str; 5] = [".kiro", ".specify", ".beads", ".taskmaster", ".ralph"];
/// They hold history, reviews, blank forms, or what is not the project's own.
const SKIPPED: [&str; 7] = ["archive", "checklists", "templates", "node_modules", "target", "vendor", "venv"];
/// Nearer folders come first, so in a huge tree only the remote ones are missed.
const MOST_FOLDERS: usize = 20_000;

/// Paths whose names suggest a backlog, in order.
pub fn candidates(root: &Path) -> Vec<PathBuf> {
    let mut found = Vec::new();
    let mut folders = VecDeque::from([root.to_owned()]);
    for _ in 0..MOST_FOLDERS {
        let Some(folder) = folders.pop_front() else { break };
        for entry in folder.read_dir().into_iter().flatten().flatten() {
            let name = entry.file_name().to_string_lossy().to_lowercase();
            let name = name.as_str();
            let path = entry.path();
            if FILES.contains(&name) && path.is_file() || BACKLOG_FOLDERS.contains(&name) && path.join("tasks").is_dir()
            {
                found.push(path);
            } else if entry.file_type().is_ok_and(|kind| kind.is_dir())
                && (TOOLS_FOLDERS.contains(&name) || !name.starts_with('.') && !SKIPPED.contains(&name))
                && !path.join(".git").exists()
            {
                folders.push_back(path);
            }
        }
    }
    found.sort();
    found
}
