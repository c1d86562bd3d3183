//! The settings of worktrees and merges.

use super::file::{MergeEntry, WorktreeEntry};
use crate::base::text;
use crate::base::units::Millis;
use crate::board::setup::Rules;
use crate::document::{At, Problems};
use crate::plan::file::Run;
use serde::{Deserialize, Serialize};
use std::path::{Path, PathBuf};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct WorktreeSettings {
    pub dir: PathBuf,
    pub copy: Vec<String>,
    pub setup: Vec<String>,
}

impl Default for WorktreeSettings {
    fn default() -> Self {
        WorktreeSettings {
            dir: crate::base::paths::state_folder().join("worktrees"),
            copy: Vec::new(),
            setup: Vec::new(),
        }
    }
}

/// A relative path starts from `folder`.
pub(super) fn folder_at(At { value, at }: &At<String>, folder: &Path, problems: &mut Problems) -> PathBuf {
    if value.trim().is_empty() || value.starts_with('$') {
        problems.add(
            *at,
            format!("`{value}` is not a folder's path"),
            "write one like ~/trees; variables are not expanded",
        );
    }
    let in_home = |rest| std::env::home_dir().unwrap_or("/".into()).join(rest);
    Path::new(value).strip_prefix("~").map_or_else(|_| folder.join(value), in_home)
}

impl WorktreeSettings {
    pub(super) fn absorb(&mut self, entry: WorktreeEntry, folder: &Path, problems: &mut Problems) {
        self.dir = entry.dir.map_or(std::mem::take(&mut self.dir), |dir| folder_at(&dir, folder, problems));
        self.copy = entry.copy.unwrap_or(std::mem::take(&mut self.copy));
        self.setup = entry.setup.unwrap_or(std::mem::take(&mut self.setup));
    }
}

#[derive(Clone, Debug)]
pub struct MergeSettings {
    pub squash: bool,
    /// `None` leaves it to the tasks.
    pub verify: Option<Vec<String>>,
    pub pr: Opener,
    /// The name of a pull request's branch, with placeholders. `None` gives it the name of the task's own.
    pub branch: Option<String>,
    pub follow_every: Millis,
    pub max_fixes: usize,
    pub trusted: Vec<String>,
    pub rehearse: bool,
}

/// What opens a pull request.
#[derive(Clone, Debug)]
pub enum Opener {
    /// `gh pr create`, with these further arguments.
    Gh(Vec<String>),
    Command(Vec<String>),
}

impl Opener {
    fn of(argv: Vec<String>) -> Opener {
        match Vec::from_iter(argv.iter().map(String::as_str))[..] {
            // The board gives the title and the body.
            ["gh", "pr", "create", ref rest @ ..] => {
                Opener::Gh(rest.iter().filter(|arg| !arg.starts_with("--fill")).map(|&arg| arg.to_owned()).collect())
            }
            _ => Opener::Command(argv),
        }
    }
}

const PLACEHOLDERS: [&str; 3] = ["{id}", "{mission}", "{title}"];

impl Default for MergeSettings {
    fn default() -> Self {
        MergeSettings {
            squash: true,
            verify: None,
            pr: Opener::Gh(Vec::new()),
            branch: None,
            follow_every: Millis::secs(60),
            max_fixes: Rules::default().max_fixes,
            trusted: Vec::new(),
            rehearse: true,
        }
    }
}

impl MergeSettings {
    pub(super) fn absorb(&mut self, entry: MergeEntry, problems: &mut Problems) {
        self.squash = entry.squash.unwrap_or(self.squash);
        self.verify = entry.verify.or(self.verify.take());
        self.pr = entry.pr.map_or(self.pr.clone(), |run| Opener::of(Run::into_argv(run)));
        self.max_fixes = entry.max_fixes.map_or(self.max_fixes, |most| most.0 as usize);
        self.rehearse = entry.rehearse.unwrap_or(self.rehearse);
        self.trusted = entry.trusted.unwrap_or(std::mem::take(&mut self.trusted));
        if let Some(At { value, at }) = entry.branch {
            let rest = PLACEHOLDERS.iter().fold(value.clone(), |rest, name| rest.replace(name, ""));
            if rest.contains(['{', '}']) || !value.contains("{id}") && !value.contains("{title}") {
                let hint = "write one like me/{id}, with {id} or {title}, and {mission} if you like";
                problems.add(at, format!("`{value}` does not give each task a branch"), hint);
            }
            self.branch = Some(value);
        }
        if let Some(At { value, at }) = entry.follow_every {
            if value.0 == Millis::ZERO {
                problems.add(at, "a `follow_every` of 0 would use up your quota", "give it a duration such as 60s");
            }
            self.follow_every = value.0;
        }
    }

    /// The name for the branch of a pull request, if the settings give one.
    pub fn branch_for(&self, id: &str, mission: &str, title: &str) -> Option<String> {
        let slug = |text: &str| {
            let words = text.split(|c: char| !c.is_alphanumeric() && c != '_').filter(|word| !word.is_empty());
            text::head(&Vec::from_iter(words).join("-"), 50).trim_end_matches('-').to_owned()
        };
        let values = [slug(id), slug(mission), slug(&title.to_lowercase())];
        let fill = |branch: String, (name, value): (&&str, String)| branch.replace(name, &value);
        Some(PLACEHOLDERS.iter().zip(values).fold(self.branch.clone()?, fill))
    }
}
