//! A worktree's folder: finding it, making it, and the notes that the board keeps on it.
//!
//! git's own list of worktrees says where each one is, so no setting or variable can hide one later.

use super::private::loan::Holder;
use super::repository::branch_ref;
use super::{Git, GitError, GitResult, Repository};
use crate::base::paths::{PROJECT_POINTER, linked_git_dir};
use crate::base::sys::{self, remove_all};
use crate::base::wire;
use crate::change::{CommitId, History, Paths};
use serde::de::DeserializeOwned;
use std::collections::BTreeMap;
use std::fs::{self, DirBuilder, File};
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use tempfile::TempDir;

/// git holds this as the reason for a worktree's lock until its `setup` has succeeded.
const UNFINISHED: &str = "dagboard is setting it up";
/// Lists the files that `setup` left and git does not ignore, each with its hash.
const PROVIDED: &str = "dagboard-provided";
/// Lists those that git ignores, outside caches.
const IGNORED: &str = "dagboard-ignored";
/// Was written when the folder had been set up.
const SET_UP: &str = "dagboard-set-up";
/// Names its [`Phase`], and is locked while an attempt has the folder.
const PHASE: &str = "dagboard-phase";
/// Lists the spec files that were copied in for the task to read, each with its hash.
pub(super) const LENT: &str = "dagboard-lent";

pub struct Folder {
    pub path: PathBuf,
    /// git's own folder for it.
    pub(super) admin: PathBuf,
    /// The repository's.
    scratch: Option<Arc<TempDir>>,
}

/// Whose the files are that differ from the task's work. It is on disk, so that it holds after a kill.
#[derive(Clone, Copy, Default, PartialEq, strum::EnumString, strum::IntoStaticStr)]
pub(super) enum Phase {
    /// A person's.
    #[default]
    AtRest,
    /// The worker's.
    Working,
    /// Nobody's: checks wrote them, or the board was putting other files in their place.
    Scratch,
}

impl Repository {
    /// The worktree called `name`. Mends its links if the project has moved, and lets go of it if the
    /// project is a copy and the original still has it.
    pub fn folder(&self, name: &str) -> Option<Folder> {
        let admin = self.common.join("worktrees").join(name);
        let registered = admin.join(fs::read_to_string(admin.join("gitdir")).ok()?.trim_end());
        let in_project = self.paths.worktrees().join(name);
        let path = if in_project.is_dir() { in_project } else { registered.parent()?.canonicalize().ok()? };
        let owner = Holder::of(&path).lender().or_else(|| linked_git_dir(&path));
        let is_another_repositorys = owner.is_some_and(|other| other.exists() && !is_same(&other, &admin));
        if is_another_repositorys && !path.starts_with(&self.paths.dir) {
            let _ = fs::remove_dir_all(&admin);
            return None;
        }
        let folder = Folder { path, admin, scratch: self.scratch.clone() };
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
        DirBuilder::new()
            .recursive(true)
            .mode(0o700)
            .create(path.parent().unwrap_or(home))
            .map_err(|error| GitError::NoPlace(home.to_owned(), error))?;
        let place = path.to_string_lossy();
        let mut args = vec!["worktree", "add", "--quiet", "--force", "--no-checkout", "--lock", "--reason", UNFINISHED];
        args.extend(branch.map_or(vec!["--detach", &place, commit], |branch| vec![&place, branch]));
        self.git().run(&args)?;
        let folder = self.folder(name).ok_or(GitError::FolderGone)?;
        let is_attached =
            |branch| fs::read_to_string(folder.admin.join("HEAD")).is_ok_and(|head| head.trim_end().ends_with(branch));
        if let Some(branch) = branch.filter(|branch| !is_attached(*branch)) {
            folder.git().run(&["symbolic-ref", "HEAD", &branch_ref(branch)])?;
        }
        // git-crypt looks for its keys in each worktree's own git folder.
        let keys = self.git_dir.join("git-crypt");
        if keys.is_dir() {
            std::os::unix::fs::symlink(keys, folder.admin.join("git-crypt"))?;
        }
        Ok(folder)
    }

    /// Notes what `setup` added to `folder`, which held `commit` and the `ignored` files before.
    pub(super) fn note_setup(
        &self,
        folder: &Folder,
        commit: &CommitId,
        copied: &Paths,
        ignored: &[PathBuf],
    ) -> GitResult<()> {
        let differences = self.differences(&self.tree(commit)?, &self.contents_of(folder, copied)?.tree)?;
        let added = differences.iter().filter(|file| file.old.is_none());
        let mut provided: BTreeMap<String, String> = folder.note(PROVIDED);
        provided.extend(added.filter_map(|file| Some((file.path.clone(), file.new.as_ref()?.object.clone()))));
        fs::write(folder.admin.join(PROVIDED), wire::encode(&provided))?;
        folder.note_ignored_since(ignored)
    }
}

fn is_same(a: &Path, b: &Path) -> bool {
    a.canonicalize().is_ok_and(|a| b.canonicalize().is_ok_and(|b| a == b))
}

impl Folder {
    pub fn git(&self) -> Git<'_> {
        Git::unattended(&self.path).with_git_dir(&self.admin).with_scratch(self.scratch.as_deref().map(TempDir::path))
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
        let is_linked = || linked_git_dir(&self.path).as_ref() == Some(&self.admin);
        // A loan that begins meanwhile changes the file too, so that is asked again last.
        if !self.is_lent() && !is_linked() && !self.is_lent() {
            fs::write(self.path.join(".git"), format!("gitdir: {}\n", self.admin.display()))?;
        }
        write(self.admin.join("gitdir"), format!("{}\n", self.path.join(".git").display()))?;
        write(self.admin.join(PROJECT_POINTER), root.display().to_string())
    }

    /// Whether git in it works on a private directory.
    pub(super) fn is_lent(&self) -> bool {
        Holder::of(&self.path).lender().is_some()
    }

    /// Where that directory is, or will be.
    pub fn private_git_dir(&self) -> PathBuf {
        Holder::of(&self.path).git_dir()
    }

    /// Whatever a worker has put in the place of the `.git` file goes.
    pub(super) fn point_at(&self, git_dir: &Path) -> io::Result<()> {
        remove_all(&self.path.join(".git"))?;
        fs::write(self.path.join(".git"), format!("gitdir: {}\n", git_dir.display()))
    }

    pub(super) fn end_loan(&self) -> io::Result<()> {
        self.point_at(&self.admin)?;
        Holder::of(&self.path).remove()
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

    pub fn finish_setup(&self) -> GitResult<()> {
        fs::write(self.admin.join(SET_UP), "")
            .and_then(|()| fs::remove_file(self.admin.join("locked")))
            .map_err(GitError::Write)
    }

    /// Makes `copy` and `setup` due again.
    pub(super) fn forget_setup(&self) -> GitResult<()> {
        fs::write(self.admin.join("locked"), UNFINISHED)?;
        [PROVIDED, IGNORED, LENT].iter().for_each(|list| drop(fs::remove_file(self.admin.join(list))));
        Ok(())
    }

    /// Whether the file has not been written since the folder was set up.
    pub(super) fn is_as_set_up(&self, path: &Path) -> bool {
        let modified = |path: PathBuf| path.symlink_metadata().and_then(|found| found.modified()).ok();
        modified(self.admin.join(SET_UP)).is_none_or(|set_up| modified(self.path.join(path)) <= Some(set_up))
    }

    /// Counts the ignored files that it has now, and did not `before`, as output of `setup`.
    pub(super) fn note_ignored_since(&self, before: &[PathBuf]) -> GitResult<()> {
        let added = self.ignored_files()?.into_iter().filter(|path| before.binary_search(path).is_err());
        let mut ignored = self.ignored_from_setup();
        ignored.extend(added.map(|path| path.to_string_lossy().into_owned()));
        fs::write(self.admin.join(IGNORED), wire::encode(&ignored)).map_err(GitError::Write)
    }

    pub(super) fn ignored_from_setup(&self) -> Paths {
        self.note(IGNORED)
    }

    /// The files from `setup` and from a backlog, each with its hash.
    pub(super) fn provided(&self) -> BTreeMap<String, String> {
        let mut provided: BTreeMap<String, String> = self.note(PROVIDED);
        provided.extend(self.lent());
        provided
    }

    pub(super) fn lent(&self) -> BTreeMap<String, String> {
        self.note(LENT)
    }

    fn note<T: DeserializeOwned + Default>(&self, name: &str) -> T {
        let read = || serde_json::from_slice(&fs::read(self.admin.join(name)).ok()?).ok();
        read().unwrap_or_default()
    }

    pub(super) fn phase(&self) -> Phase {
        fs::read_to_string(self.admin.join(PHASE))
            .ok()
            .and_then(|name| name.trim_end().parse().ok())
            .unwrap_or_default()
    }

    /// Every name is written at one length, so that the file is never empty or half old.
    pub(super) fn set_phase(&self, phase: Phase) -> GitResult<()> {
        use std::os::unix::fs::FileExt;
        let name = format!("{:8}", <&str>::from(phase));
        self.phase_file().and_then(|file| file.write_all_at(name.as_bytes(), 0)).map_err(GitError::Write)
    }

    fn phase_file(&self) -> io::Result<File> {
        File::options().create(true).write(true).truncate(false).open(self.admin.join(PHASE))
    }

    /// It is in use until the result is dropped, or the process dies.
    pub(super) fn take_into_use(&self) -> GitResult<File> {
        self.phase_file().and_then(|file| file.lock().map(|()| file)).map_err(GitError::Write)
    }

    pub(super) fn is_in_use(&self) -> bool {
        sys::is_locked(&self.admin.join(PHASE))
    }

    pub(super) fn is_rebasing(&self) -> bool {
        ["rebase-merge", "rebase-apply"].iter().any(|state| self.admin.join(state).exists())
    }

    /// Whether `path` is something that git can hold there: a file, a link or a submodule, and not behind a link.
    pub(super) fn has_entry(&self, path: &[u8]) -> bool {
        let path = Path::new(std::ffi::OsStr::from_bytes(path));
        let place = self.path.join(path);
        !self.is_beyond_link(path)
            && place.symlink_metadata().is_ok_and(|found| !found.is_dir() || place.join(".git").exists())
    }

    /// What went through a link would land outside the worktree.
    pub(super) fn is_beyond_link(&self, path: impl AsRef<Path>) -> bool {
        path.as_ref().ancestors().skip(1).any(|folder| self.path.join(folder).is_symlink())
    }

    /// What is at `path`, or is a file where `path` needs a folder.
    pub(super) fn obstacle_to(&self, path: &str) -> Option<PathBuf> {
        let mut places = Path::new(path).ancestors().enumerate();
        let is_taken = |(depth, place): &(usize, &Path)| {
            self.path.join(place).symlink_metadata().is_ok_and(|found| *depth == 0 || !found.is_dir())
        };
        places.find(is_taken).map(|(_, place)| place.to_owned())
    }

    /// Only for when no process of the task is alive: a killed git leaves these behind.
    pub fn clear_locks(&self, repository: &Repository, branch: Option<&str>) {
        let of_branch = branch.map(|branch| repository.common.join(branch_ref(branch) + ".lock"));
        for lock in [self.admin.join("index.lock"), self.admin.join("HEAD.lock")].into_iter().chain(of_branch) {
            let _ = fs::remove_file(lock);
        }
    }

    /// Takes it from git and from its place at once. Deleting the files, which can take long, is left to the result.
    pub(super) fn retire(self) -> io::Result<Retired> {
        let mut name = self.path.clone().into_os_string();
        name.push(RETIRED);
        remove_all(name.as_ref())?;
        fs::rename(&self.path, &name)?;
        Holder::of(&self.path).remove()?;
        remove_all(&self.admin).map(|()| Retired(name.into()))
    }
}

const RETIRED: &str = ".freed";

/// The files of a worktree that is no more.
pub(super) struct Retired(PathBuf);

impl Retired {
    /// Also deletes what is left of others, whose deletion was cut off.
    pub fn delete(self) -> io::Result<()> {
        let home = self.0.parent().unwrap_or(&self.0);
        let siblings = home.read_dir().into_iter().flatten().flatten().map(|entry| entry.path());
        remove_all(&self.0)?;
        siblings.filter(|path| path.to_string_lossy().ends_with(RETIRED)).for_each(|path| drop(remove_all(&path)));
        // The project's folder goes with its last worktree.
        let _ = fs::remove_dir(home);
        Ok(())
    }
}
