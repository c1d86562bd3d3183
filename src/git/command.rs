//! Running git.

use super::{GitError, GitResult, leash};
use crate::base::sys;
use crate::base::units::Time;
use crate::change::{Applied, CommitId, Paths, TreeId};
use std::fs::File;
use std::io::{Seek, Write};
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Command, Output, Stdio};

/// No setting of the user's may change what the board concludes, or reach into a submodule.
const ALWAYS: [&str; 4] =
    ["core.quotePath=false", "submodule.recurse=false", "diff.ignoreSubmodules=none", "color.ui=false"];
/// The board's own work runs no hook, asks for no key, replays no recorded resolution and leaves no process behind.
const UNATTENDED: [&str; 10] = [
    "core.hooksPath=/dev/null",
    "commit.gpgSign=false",
    "merge.verifySignatures=false",
    "rerere.enabled=false",
    "merge.directoryRenames=conflict",
    "i18n.commitEncoding=UTF-8",
    "gc.auto=0",
    "maintenance.auto=false",
    "core.fsmonitor=false",
    "core.splitIndex=false",
];

#[derive(Clone, Copy)]
pub struct Git<'a> {
    folder: &'a Path,
    /// Given for a worktree, whose own `.git` file a worker could point anywhere.
    git_dir: Option<&'a Path>,
    /// Takes new objects and indexes, for a process that may not write to the repository.
    pub(super) scratch: Option<&'a Path>,
    is_unattended: bool,
    environment: &'a [(&'a str, &'a str)],
}

impl<'a> Git<'a> {
    pub fn unattended(folder: &'a Path) -> Git<'a> {
        Git { folder, git_dir: None, scratch: None, is_unattended: true, environment: &[] }
    }

    /// With the user's hooks and signing, for what reaches their branches.
    pub fn as_user(folder: &'a Path) -> Git<'a> {
        Git { is_unattended: false, ..Git::unattended(folder) }
    }

    pub fn with_environment(self, environment: &'a [(&'a str, &'a str)]) -> Git<'a> {
        Git { environment, ..self }
    }

    pub(super) fn with_git_dir(self, git_dir: &'a Path) -> Git<'a> {
        Git { git_dir: Some(git_dir), ..self }
    }

    pub(super) fn with_scratch(self, scratch: Option<&'a Path>) -> Git<'a> {
        Git { scratch, ..self }
    }

    pub fn command(self, args: &[&str]) -> Command {
        let mut command = Command::new("git");
        let unattended: &[&str] = if self.is_unattended { &UNATTENDED } else { &[] };
        for setting in ALWAYS.iter().chain(unattended) {
            command.args(["-c", setting]);
        }
        for inherited in ["GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_DIFF_OPTS"] {
            command.env_remove(inherited);
        }
        command
            .envs(self.git_dir.into_iter().flat_map(|git_dir| [("GIT_DIR", git_dir), ("GIT_WORK_TREE", self.folder)]));
        command.envs(self.scratch.map(|scratch| ("GIT_OBJECT_DIRECTORY", scratch)));
        // A look must not take a lock from under a worker's own git.
        command.env("GIT_OPTIONAL_LOCKS", "0").envs(self.environment.iter().copied());
        command.arg("-C").arg(self.folder).args(args).stdin(Stdio::null());
        command
    }

    fn output(self, args: &[&str]) -> GitResult<Output> {
        finish(&mut self.command(args)).map_err(GitError::CannotRun)
    }

    pub fn bytes(self, args: &[&str]) -> GitResult<Vec<u8>> {
        checked(args, self.output(args)?)
    }

    /// For a command that says "no" with exit code 1, which gives `None`.
    pub fn ask(self, args: &[&str]) -> GitResult<Option<String>> {
        let output = self.output(args)?;
        if output.status.code() == Some(1) { Ok(None) } else { read(args, output).map(Some) }
    }

    /// Its standard output without the last newline.
    pub fn run(self, args: &[&str]) -> GitResult<String> {
        read(args, self.output(args)?)
    }

    pub fn run_with_input(self, args: &[&str], input: &[u8]) -> GitResult<String> {
        self.run_reading(args, file_with(input).map_err(GitError::CannotRun)?)
    }

    /// Its standard input is all of `file`.
    pub(super) fn run_reading(self, args: &[&str], mut file: File) -> GitResult<String> {
        read(args, file.rewind().and_then(|()| finish(self.command(args).stdin(file))).map_err(GitError::CannotRun)?)
    }

    /// Its standard output goes to `file`.
    pub(super) fn run_into(self, args: &[&str], input: &[u8], file: &File) -> GitResult<()> {
        let run = || {
            let mut command = self.command(args);
            let (child, _tie) =
                leash::spawn(command.stdin(file_with(input)?).stdout(file.try_clone()?).stderr(Stdio::piped()))?;
            child.wait_with_output()
        };
        checked(args, run().map_err(GitError::CannotRun)?).map(drop)
    }

    /// In a process group of its own, so that Ctrl-C cannot stop it halfway.
    pub fn run_to_its_end(self, args: &[&str]) -> GitResult<String> {
        read(args, finish(self.command(args).process_group(0)).map_err(GitError::CannotRun)?)
    }

    pub fn succeeds(self, args: &[&str]) -> bool {
        self.run(args).is_ok()
    }

    /// The paths that a command run with `-z` lists.
    pub fn paths(self, args: &[&str]) -> GitResult<Vec<String>> {
        Ok(self.run(args)?.split('\0').filter(|path| !path.is_empty()).map(str::to_owned).collect())
    }

    pub fn commit_of(self, name: &str) -> Option<String> {
        self.run(&["rev-parse", "--verify", "--quiet", "--end-of-options", &format!("{name}^{{commit}}")]).ok()
    }

    pub fn tree_of(self, name: &str) -> GitResult<TreeId> {
        self.run(&["rev-parse", "--verify", &format!("{name}^{{tree}}")]).map(TreeId)
    }

    /// `path` starts from the top of the checkout.
    pub fn has_committed(self, path: &str) -> bool {
        self.succeeds(&["cat-file", "-e", &format!("HEAD:{path}")])
    }

    /// `None` if `HEAD` is detached.
    pub fn current_branch(self) -> Option<String> {
        Some(self.run(&["symbolic-ref", "--quiet", "HEAD"]).ok()?.strip_prefix("refs/heads/")?.to_owned())
    }

    pub fn commit_tree(self, tree: &str, parents: &[&CommitId], message: &str, is_signed: bool) -> GitResult<CommitId> {
        let mut args = vec!["commit-tree", tree];
        args.extend(parents.iter().flat_map(|parent| ["-p", parent]));
        args.extend(is_signed.then_some("--gpg-sign"));
        self.run_with_input(&args, format!("{}\n", message.trim_end().replace('\0', "")).as_bytes()).map(CommitId)
    }

    /// Merges two commits by their history, without touching any folder.
    pub fn merge_tree(self, ours: &str, theirs: &str) -> GitResult<Applied> {
        let options =
            ["merge-tree", "--write-tree", "--name-only", "--no-messages", "--allow-unrelated-histories", "-z"];
        let output = self.output(&[&options[..], &[ours, theirs]].concat())?;
        let text = String::from_utf8_lossy(&output.stdout);
        let mut fields = text.split('\0').filter(|field| !field.is_empty()).map(str::to_owned);
        match (output.status.code(), fields.next().map(TreeId)) {
            (Some(0), Some(tree)) => Ok(Applied { tree, conflicts: Paths::new() }),
            (Some(1), Some(tree)) => {
                let mut conflicts: Paths = fields.collect();
                // A folder that was split in two conflicts with no one file.
                if conflicts.is_empty() {
                    conflicts.insert(".".to_owned());
                }
                Ok(Applied { tree, conflicts })
            }
            _ => Err(GitError::CannotMerge(String::from_utf8_lossy(&output.stderr).trim().to_owned())),
        }
    }

    /// What differs between two trees, file by file.
    pub fn differences(self, from: &str, to: &str) -> GitResult<Vec<Difference>> {
        let listed =
            self.run(&["diff-tree", "-r", "-z", "--no-renames", "--no-abbrev", "--ignore-submodules=none", from, to])?;
        let fields: Vec<&str> = listed.split('\0').collect();
        let read = |pair: &[&str]| {
            let &[old_mode, new_mode, old, new, _] =
                &pair[0].trim_start_matches(':').split(' ').collect::<Vec<_>>()[..]
            else {
                return None;
            };
            let entry = |mode: &str, object: &str| {
                (mode != "000000").then(|| Entry { mode: mode.to_owned(), object: object.to_owned() })
            };
            Some(Difference { path: pair[1].to_owned(), old: entry(old_mode, old), new: entry(new_mode, new) })
        };
        Ok(fields.chunks_exact(2).filter_map(read).collect())
    }

    /// Whether `path` is as it was committed before `time`. `None` if git does not look after it.
    pub fn is_unchanged_since(self, path: &str, time: Time) -> Option<bool> {
        if self.succeeds(&["check-ignore", "--quiet", "--", path]) {
            return None;
        }
        let changes = self.run(&["status", "--porcelain", "--untracked-files=all", "--", &literal(path)]).ok()?;
        let since = format!("--max-age={}", time.0.div_ceil(1000));
        let commits = self.run(&["rev-list", "--max-count=1", &since, "HEAD", "--", &literal(path)]).ok()?;
        Some(changes.is_empty() && commits.is_empty())
    }
}

pub struct Difference {
    pub path: String,
    pub old: Option<Entry>,
    pub new: Option<Entry>,
}

pub struct Entry {
    pub mode: String,
    pub object: String,
}

impl Entry {
    pub fn is_submodule(&self) -> bool {
        self.mode == "160000"
    }
}

/// `path` as a pathspec that matches nothing else.
pub fn literal(path: &str) -> String {
    format!(":(literal){path}")
}

fn file_with(bytes: &[u8]) -> std::io::Result<File> {
    let mut file = sys::memory_file()?;
    file.write_all(bytes)?;
    file.rewind().map(|()| file)
}

fn finish(command: &mut Command) -> std::io::Result<Output> {
    let (child, _tie) = leash::spawn(command.stdout(Stdio::piped()).stderr(Stdio::piped()))?;
    child.wait_with_output()
}

fn text(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes).trim_end_matches('\n').to_owned()
}

fn checked(args: &[&str], output: Output) -> GitResult<Vec<u8>> {
    let complaint = if output.stderr.is_empty() { &output.stdout } else { &output.stderr };
    if output.status.success() {
        Ok(output.stdout)
    } else {
        Err(GitError::Failed { command: args[0].to_owned(), complaint: text(complaint) })
    }
}

fn read(args: &[&str], output: Output) -> GitResult<String> {
    checked(args, output).map(|bytes| text(&bytes))
}
