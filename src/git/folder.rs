//! A worktree's folder: finding it, making it, and reading what is in it.
//!
//! git's own list of worktrees says where each one is, so no setting or variable can hide one later.

use super::command::Difference;
use super::repository::branch_ref;
use super::{Git, GitResult, Repository};
use crate::base::paths::{PROJECT_POINTER, linked_git_dir};
use crate::base::wire;
use std::collections::BTreeMap;
use std::fs::{self, DirBuilder, File};
use std::io;
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};

/// git holds this as the reason for a worktree's lock until its `setup` has succeeded.
const UNFINISHED: &str = "dagboard is setting it up";
/// Lists the files that `copy` and `setup` left and git does not ignore, each with its hash.
const PROVIDED: &str = "dagboard-provided";
/// Lists the spec files that were copied in for the task to read, each with its hash.
pub(super) const LENT: &str = "dagboard-lent";

pub struct Folder {
    pub path: PathBuf,
    /// git's own folder for it.
    pub(super) admin: PathBuf,
}

fn io_fault(error: io::Error) -> String {
    format!("the worktree cannot be written: {error}")
}

impl Repository {
    /// The worktree called `name`. Mends its links if the project has moved, and lets go of it if the
    /// project is a copy and the original still has it.
    pub fn folder(&self, name: &str) -> Option<Folder> {
        let admin = self.common.join("worktrees").join(name);
        let registered = admin.join(fs::read_to_string(admin.join("gitdir")).ok()?.trim_end());
        let in_project = self.paths.worktrees().join(name);
        let path = if in_project.is_dir() { in_project } else { registered.parent()?.canonicalize().ok()? };
        let is_another_repositorys =
            linked_git_dir(&path).is_some_and(|other| other.exists() && !is_same(&other, &admin));
        if is_another_repositorys && !path.starts_with(&self.paths.dir) {
            let _ = fs::remove_dir_all(&admin);
            return None;
        }
        let folder = Folder { path, admin };
        folder.link(&self.paths.root).ok()?;
        Some(folder)
    }

    /// Registers a worktree with no files in it yet, on `branch` or else detached at `commit`.
    pub(super) fn add_folder(&self, name: &str, home: &Path, branch: Option<&str>, commit: &str) -> GitResult<Folder> {
        let project = self.paths.root.file_name().unwrap_or_default().to_string_lossy();
        let stem = format!("{project}-{:08x}", crc32fast::hash(self.paths.root.as_os_str().as_encoded_bytes()));
        let mut places = (1..)
            .map(|number| home.join(if number == 1 { stem.clone() } else { format!("{stem}-{number}") }).join(name));
        let path = places.find(|path| !path.exists()).unwrap_or_default();
        // What git knows of a folder that has been deleted would push the new one to another name.
        let _ = fs::remove_dir_all(self.common.join("worktrees").join(name));
        // Copied secrets lie below.
        DirBuilder::new().recursive(true).mode(0o700).create(path.parent().unwrap_or(home)).map_err(|error| {
            format!("no worktree can be made in {} ({error}): set another `dir` under [worktree]", home.display())
        })?;
        let place = path.to_string_lossy();
        let mut args = vec!["worktree", "add", "--quiet", "--force", "--no-checkout", "--lock", "--reason", UNFINISHED];
        args.extend(branch.map_or(vec!["--detach", &place, commit], |branch| vec![&place, branch]));
        self.git().run(&args)?;
        let folder = self.folder(name).ok_or_else(|| format!("git did not register the worktree {place}"))?;
        if let Some(branch) = branch {
            folder.git().run(&["symbolic-ref", "HEAD", &branch_ref(branch)])?;
        }
        Ok(folder)
    }
}

fn is_same(a: &Path, b: &Path) -> bool {
    a.canonicalize().is_ok_and(|a| b.canonicalize().is_ok_and(|b| a == b))
}

impl Folder {
    pub fn git(&self) -> Git<'_> {
        Git::unattended(&self.path)
    }

    /// The folder in it that stands for the project root.
    pub fn workspace(&self, repository: &Repository) -> PathBuf {
        self.path.join(&repository.prefix).components().collect()
    }

    /// Points the folder and git's record of it at each other, and names the project for commands typed inside.
    fn link(&self, root: &Path) -> io::Result<()> {
        let write = |file: PathBuf, text: String| match fs::read_to_string(&file) {
            Ok(present) if present == text => Ok(()),
            _ => fs::write(file, text),
        };
        write(self.path.join(".git"), format!("gitdir: {}\n", self.admin.display()))?;
        write(self.admin.join("gitdir"), format!("{}\n", self.path.join(".git").display()))?;
        write(self.admin.join(PROJECT_POINTER), root.display().to_string())
    }

    /// git writes the index last, so a checkout that was cut off has none.
    pub fn is_filled(&self) -> bool {
        self.admin.join("index").exists()
    }

    /// The command that fills it. Filters can make that slow, so the caller runs it where it can be stopped.
    pub fn filling(&self) -> std::process::Command {
        self.git().command(&["reset", "--hard", "--quiet"])
    }

    pub fn is_set_up(&self) -> bool {
        fs::read_to_string(self.admin.join("locked")).map_or(true, |reason| reason.trim_end() != UNFINISHED)
    }

    /// Notes the new files that are there now, which are nobody's work unless they are changed.
    pub fn finish_setup(&self) -> GitResult<()> {
        let added =
            self.git().differences("HEAD", &self.read_tree()?.tree)?.into_iter().filter(|file| file.old.is_none());
        let provided: BTreeMap<String, String> = added.filter_map(|file| Some((file.path, file.new?.object))).collect();
        fs::write(self.admin.join(PROVIDED), wire::encode(&provided)).map_err(io_fault)?;
        fs::remove_file(self.admin.join("locked")).map_err(io_fault)
    }

    fn provided(&self) -> BTreeMap<String, String> {
        self.hashes_in(PROVIDED)
    }

    pub(super) fn lent(&self) -> BTreeMap<String, String> {
        self.hashes_in(LENT)
    }

    fn hashes_in(&self, list: &str) -> BTreeMap<String, String> {
        let read = || serde_json::from_slice(&fs::read(self.admin.join(list)).ok()?).ok();
        read().unwrap_or_default()
    }

    /// Takes the unchanged spec files out of the index of `git`. One that the project has committed since may have
    /// come by a merge, and then stays.
    fn leave_out_lent(&self, git: Git) -> GitResult<()> {
        for (path, object) in self.lent() {
            let staged = git.run(&["rev-parse", "--verify", &format!(":0:{path}")]);
            let is_the_projects = || {
                let root = fs::read_to_string(self.admin.join(PROJECT_POINTER));
                root.is_ok_and(|root| Git::unattended(root.as_ref()).has_committed(&path))
            };
            if staged == Ok(object) && !(git.has_committed(&path) && is_the_projects()) {
                git.run(&["update-index", "--force-remove", "--", &path])?;
            }
        }
        Ok(())
    }

    /// Only for when no process of the task is alive: a killed git leaves these behind.
    pub fn clear_locks(&self, repository: &Repository, branch: Option<&str>) {
        let of_branch = branch.map(|branch| repository.common.join(branch_ref(branch) + ".lock"));
        for lock in [self.admin.join("index.lock"), self.admin.join("HEAD.lock")].into_iter().chain(of_branch) {
            let _ = fs::remove_file(lock);
        }
    }

    /// All that is in it and that git does not ignore. Its own index is left alone.
    pub(super) fn read_tree(&self) -> GitResult<Contents> {
        let scratch = tempfile::tempdir_in(&self.admin).map_err(io_fault)?;
        let index = scratch.path().join("index");
        // git trusts the index for files that are older than it, so the copy must be no newer.
        let copy = || {
            let modified = self.admin.join("index").metadata()?.modified()?;
            fs::copy(self.admin.join("index"), &index)?;
            File::options().write(true).open(&index)?.set_modified(modified)
        };
        copy().map_err(io_fault)?;
        let index = index.to_string_lossy();
        let environment = [("GIT_INDEX_FILE", &*index)];
        let git = self.git().with_environment(&environment);

        let untracked = git.paths(&["ls-files", "-z", "--others", "--exclude-standard"])?;
        let repositories: Vec<String> =
            untracked.iter().filter_map(|path| path.strip_suffix('/')).map(str::to_owned).collect();
        let left_out: Vec<String> = repositories.iter().map(|path| format!(":(exclude,literal){path}")).collect();
        git.run(
            &["add", "--all", "--sparse", "--", "."]
                .into_iter()
                .chain(left_out.iter().map(String::as_str))
                .collect::<Vec<_>>(),
        )?;
        self.leave_out_lent(git)?;
        let mut tree = git.run(&["write-tree"])?;

        let provided = self.provided();
        if !provided.is_empty() {
            let is_as_provided = |file: &Difference| {
                file.old.is_none() && file.new.as_ref().map(|new| &new.object) == provided.get(&file.path)
            };
            let paths: String = git
                .differences("HEAD", &tree)?
                .into_iter()
                .filter(is_as_provided)
                .map(|file| file.path + "\0")
                .collect();
            git.run_with_input(&["update-index", "--force-remove", "-z", "--stdin"], paths.as_bytes())?;
            tree = git.run(&["write-tree"])?;
        }
        Ok(Contents { tree, repositories })
    }

    /// Puts it back to its last commit, but for what git ignores and what was provided.
    pub fn discard_changes(&self) -> GitResult<()> {
        let git = self.git();
        git.run(&["reset", "--hard", "--quiet"])?;
        let mut provided = self.provided();
        provided.extend(self.lent());
        for path in git.paths(&["ls-files", "-z", "--others", "--exclude-standard"])? {
            let file = self.path.join(&path);
            if !provided.contains_key(&path) {
                if path.ends_with('/') { fs::remove_dir_all(file) } else { fs::remove_file(file) }.map_err(io_fault)?;
            }
        }
        Ok(())
    }

    pub(super) fn remove(self) -> io::Result<()> {
        fs::remove_dir_all(&self.path)?;
        // The project's folder goes with its last worktree.
        let _ = self.path.parent().map(fs::remove_dir);
        fs::remove_dir_all(&self.admin)
    }
}

pub(super) struct Contents {
    pub tree: String,
    /// Untracked folders that are repositories of their own, which a tree cannot hold.
    pub repositories: Vec<String>,
}
