//! Seeing what changes in the shared folder while a worker runs, so that nothing rests on the worker's word.

use crate::base::commands;
use crate::base::paths::SETTINGS_FILE;
use crate::base::wire;
use crate::board::task::Doubt;
use crate::engine::attempts::keepers::Ending;
use crate::git::{Git, checkout};
use crate::protocol::job::{Job, Watching};
use serde::{Deserialize, Serialize};
use std::collections::{BTreeMap, BTreeSet};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

/// A larger file is told by its time and length, and is not read.
const MOST_READ_BYTES: u64 = 1 << 20;

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
enum Fingerprint {
    Absent,
    Content { checksum: u32, is_executable: bool },
    Stamp { seconds: i64, nanoseconds: i64, bytes: u64 },
}

impl Fingerprint {
    fn of(path: &Path) -> Fingerprint {
        let Ok(file) = path.symlink_metadata() else { return Fingerprint::Absent };
        let content = match file.is_file() && file.len() <= MOST_READ_BYTES {
            true => std::fs::read(path).ok(),
            false => std::fs::read_link(path).ok().map(|target| target.as_os_str().as_bytes().to_vec()),
        };
        match content {
            Some(bytes) => {
                Fingerprint::Content { checksum: crc32fast::hash(&bytes), is_executable: file.mode() & 0o100 != 0 }
            }
            None => Fingerprint::Stamp { seconds: file.mtime(), nanoseconds: file.mtime_nsec(), bytes: file.len() },
        }
    }
}

type Fingerprints = BTreeMap<String, Fingerprint>;

/// Kept in a file from attempt to attempt.
#[derive(Default, Serialize, Deserialize)]
struct Baseline {
    /// The settings and the files that checks execute, as they should be.
    guarded: Fingerprints,
    /// How git saw the folder before work that no attempt's end has accounted for, as its keeper was killed.
    unaccounted: Option<GitView>,
    is_at_work: bool,
}

#[derive(Serialize, Deserialize)]
struct GitView {
    head: Option<String>,
    uncommitted: Fingerprints,
}

impl GitView {
    /// `None` where there is no git.
    fn of(root: &Path) -> Option<GitView> {
        root.ancestors().find(|folder| folder.join(".git").exists())?;
        let head = Git::unattended(root).commit_of("HEAD");
        let paths = checkout::differing_from(root, head.as_deref()).ok()?;
        let with_fingerprint = |path: String| (Fingerprint::of(&root.join(&path)), path);
        Some(GitView {
            head,
            uncommitted: paths.into_iter().map(with_fingerprint).map(|(it, path)| (path, it)).collect(),
        })
    }

    fn changed_since(&self, root: &Path) -> Vec<String> {
        let differing = checkout::differing_from(root, self.head.as_deref()).unwrap_or_default();
        let mut changed = BTreeSet::from_iter(differing.into_iter().chain(self.uncommitted.keys().cloned()));
        changed.retain(|path| {
            self.uncommitted.get(path).is_none_or(|before| *before != Fingerprint::of(&root.join(path)))
        });
        changed.into_iter().collect()
    }
}

pub struct SharedFolderWatch<'a> {
    job: &'a Job,
    watching: &'a Watching,
    baseline: Baseline,
    strays_that_existed: Vec<&'a String>,
}

impl<'a> SharedFolderWatch<'a> {
    pub fn begin(job: &'a Job, watching: &'a Watching) -> SharedFolderWatch<'a> {
        let root = &job.paths.root;
        let stored = std::fs::read(job.paths.baseline(job.uuid)).unwrap_or_default();
        let mut baseline: Baseline = serde_json::from_slice(&stored).unwrap_or_default();
        for path in job.check_files.iter().map(String::as_str).chain([SETTINGS_FILE]) {
            // What a person changes between attempts is how it should be. A script that the task made stays its own.
            let is_its_own = path != SETTINGS_FILE && baseline.guarded.get(path) == Some(&Fingerprint::Absent);
            let stands = is_its_own || baseline.is_at_work || watching.doubts.contains(&doubt_about(path));
            if !stands || !baseline.guarded.contains_key(path) {
                baseline.guarded.insert(path.to_owned(), Fingerprint::of(&root.join(path)));
            }
        }
        baseline.unaccounted = baseline.unaccounted.or_else(|| watching.asks_git.then(|| GitView::of(root)).flatten());
        baseline.is_at_work = true;
        let strays_that_existed = watching.strays.iter().filter(|path| exists(job, path)).collect();
        let watch = SharedFolderWatch { job, watching, baseline, strays_that_existed };
        watch.store();
        watch
    }

    /// Without the file, only a keeper that is killed loses anything.
    fn store(&self) {
        let _ = std::fs::write(self.job.paths.baseline(self.job.uuid), wire::encode(&self.baseline));
    }

    /// Adds to `ending` what has changed, and what has been put back.
    pub fn finish(mut self, ending: &mut Ending) {
        let (job, root) = (self.job, &self.job.paths.root);
        ending.observed = self.baseline.unaccounted.take().map(|view| view.changed_since(root)).unwrap_or_default();
        let existed = |path: &String| self.baseline.guarded.get(path).is_some_and(|it| *it != Fingerprint::Absent);
        let is_changed = |(path, before): &(&String, &Fingerprint)| {
            let stands_for_a_check = existed(path) || commands::rivals_of(path).iter().any(existed);
            let is_guarded = *path == SETTINGS_FILE || stands_for_a_check && job.check_files.contains(path);
            is_guarded && **before != Fingerprint::of(&root.join(path))
        };
        let doubts = self.baseline.guarded.iter().filter(is_changed).map(|(path, _)| doubt_about(path));
        ending.doubts = Some(BTreeSet::from_iter(doubts).into_iter().collect());
        // Without git nothing knows what a file held before, so only removing one counts.
        let is_undone = |path: &&String| {
            let by_git = Git::unattended(root).is_unchanged_since(path, self.watching.first_started);
            by_git.unwrap_or_else(|| self.strays_that_existed.contains(path) && !exists(job, path))
        };
        ending.undone = self.watching.strays.iter().filter(is_undone).cloned().collect();
        self.baseline.is_at_work = false;
        self.store();
    }
}

fn doubt_about(path: &str) -> Doubt {
    if path == SETTINGS_FILE { Doubt::ChangedSettings(path.to_owned()) } else { Doubt::ChangedCheck(path.to_owned()) }
}

fn exists(job: &Job, path: &str) -> bool {
    job.paths.root.join(path).symlink_metadata().is_ok()
}
