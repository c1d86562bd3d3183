//! Every call of git.

mod worktree;

use crate::base::units::Time;
use std::path::Path;
use std::process::{Command, Output, Stdio};

/// The board's own commits run no hook, ask for no key and leave no process behind.
const UNATTENDED: [&str; 5] =
    ["core.hooksPath=/dev/null", "commit.gpgSign=false", "gc.auto=0", "maintenance.auto=false", "core.fsmonitor=false"];

#[derive(Clone, Copy)]
pub struct Git<'a> {
    folder: &'a Path,
    settings: &'a [&'a str],
}

impl<'a> Git<'a> {
    pub fn unattended(folder: &'a Path) -> Git<'a> {
        Git { folder, settings: &UNATTENDED }
    }

    /// With the user's hooks and signing, for a commit on their branch.
    pub fn as_user(folder: &'a Path) -> Git<'a> {
        Git { folder, settings: &[] }
    }

    pub fn output(self, args: &[&str]) -> Result<Output, String> {
        let mut command = Command::new("git");
        for setting in self.settings.iter().chain(&["core.quotePath=false"]) {
            command.args(["-c", setting]);
        }
        if matches!(args.first(), Some(&("commit" | "commit-tree" | "merge")))
            && !self.succeeds(&["var", "GIT_COMMITTER_IDENT"])
        {
            command.args(["-c", "user.name=dagboard", "-c", "user.email=dagboard@localhost"]);
        }
        for inherited in ["GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE"] {
            command.env_remove(inherited);
        }
        command
            .arg("-C")
            .arg(self.folder)
            .args(args)
            .stdin(Stdio::null())
            .output()
            .map_err(|error| format!("git cannot be run: {error}"))
    }

    /// Its standard output without the last newline, or its complaint.
    pub fn run(self, args: &[&str]) -> Result<String, String> {
        let output = self.output(args)?;
        let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).trim_end_matches('\n').to_owned();
        match output.status.success() {
            true => Ok(text(&output.stdout)),
            false => Err(format!(
                "git {} failed: {}",
                args[0],
                text(if output.stderr.is_empty() { &output.stdout } else { &output.stderr })
            )),
        }
    }

    pub fn succeeds(self, args: &[&str]) -> bool {
        self.run(args).is_ok()
    }

    /// The paths that a command run with `-z` lists.
    pub fn paths(self, args: &[&str]) -> Result<Vec<String>, String> {
        Ok(self.run(args)?.split('\0').filter(|path| !path.is_empty()).map(str::to_owned).collect())
    }

    /// The tracked files that differ from the last commit.
    pub fn uncommitted(self) -> Result<Vec<String>, String> {
        let status = self.run(&["status", "--porcelain", "--untracked-files=no"])?;
        Ok(status.lines().map(|line| line.get(3..).unwrap_or(line).to_owned()).collect())
    }

    /// Whether `path` is as it was committed before `time`. `None` if git does not look after it.
    pub fn is_unchanged_since(self, path: &str, time: Time) -> Option<bool> {
        if self.succeeds(&["check-ignore", "--quiet", "--", path]) {
            return None;
        }
        let literal = format!(":(literal){path}");
        let changes = self.run(&["status", "--porcelain", "--untracked-files=all", "--", &literal]).ok()?;
        let since = format!("--max-age={}", time.0.div_ceil(1000));
        let commits = self.run(&["rev-list", "--max-count=1", &since, "HEAD", "--", &literal]).ok()?;
        Some(changes.is_empty() && commits.is_empty())
    }

    pub fn commit_of(self, name: &str) -> Option<String> {
        self.run(&["rev-parse", "--verify", "--quiet", &format!("{name}^{{commit}}")]).ok()
    }

    pub fn is_ancestor(self, older: &str, newer: &str) -> bool {
        self.succeeds(&["merge-base", "--is-ancestor", older, newer])
    }

    /// Merges two commits without touching any folder. Returns the tree, with conflict markers
    /// if need be, and the paths in conflict.
    pub fn merge_tree(self, ours: &str, theirs: &str) -> Result<(String, Vec<String>), String> {
        let output =
            self.output(&["merge-tree", "--write-tree", "--name-only", "--no-messages", "-z", ours, theirs])?;
        let text = String::from_utf8_lossy(&output.stdout);
        let mut fields = text.split('\0').filter(|field| !field.is_empty()).map(str::to_owned);
        match (output.status.code(), fields.next()) {
            (Some(0 | 1), Some(tree)) => Ok((tree, fields.collect())),
            _ => Err(format!(
                "git merge-tree failed (it needs git 2.38 or later): {}",
                String::from_utf8_lossy(&output.stderr).trim()
            )),
        }
    }
}
