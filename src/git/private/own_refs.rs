//! The branches, tags and stashes that a worker makes. The repository keeps them apart from the person's.

use super::files::{is_object_id, read};
use super::loan::{Head, Refs, namespace};
use crate::board::merging::{SaveCause, Worktree};
use crate::change::History;
use crate::git::folder::{Folder, Phase};
use crate::git::record::Record;
use crate::git::{GitError, GitResult, Repository};
use std::fs::{self, File};
use std::io::Write;
use std::path::Path;

/// git lists the stashes below the latest only here.
pub(super) const STASH_LOG: &str = "logs/refs/stash";
/// Each of those is kept as a ref under this, by its place in the list.
const STASHED: &str = "refs/stashed/";
/// In git's own folder for a worktree, the commits that the worker left on such refs, until they have been seen to.
const LEFT_ASIDE: &str = "dagboard-left-aside";

/// What a private git directory starts with.
#[derive(Default)]
pub(super) struct View {
    /// The repository's, less the person's stash and the board's own refs.
    pub lent: Refs,
    pub own: Refs,
    pub stash_log: String,
}

impl View {
    /// With the `HEAD` of `folder`. The worker's own copy of a branch stands for the real one, unless that is one of `current`.
    pub fn of(folder: &Folder, current: &[String]) -> GitResult<(View, Head)> {
        let own = namespace(&folder.admin);
        let format = "--format=%(HEAD)%(objectname) %(refname) %(committer)%09%(subject)";
        let kinds = ["refs/heads/", "refs/tags/", "refs/remotes/", "refs/notes/", "refs/replace/", &own];
        let listed = folder.git().run(&[&["for-each-ref", format], &kinds[..]].concat())?;
        let (mut view, mut head) = (View::default(), None);
        for line in listed.lines() {
            let [commit, name, details] = line[1..].splitn(3, ' ').collect::<Vec<_>>()[..] else { continue };
            if line.starts_with('*') {
                head = Some(Head { branch: Some(name.to_owned()), commit: commit.to_owned() });
            }
            let Some(name) = name.strip_prefix(&own).map(|rest| format!("refs/{rest}")) else {
                view.lent.insert(name.to_owned(), commit.to_owned());
                continue;
            };
            if name.starts_with(STASHED) {
                view.stash_log += &format!("{} {commit} {details}\n", "0".repeat(commit.len()));
            }
            view.own.insert(name, commit.to_owned());
        }
        let is_in_use = |name: &String| head.as_ref().is_some_and(|head| head.branch.as_ref() == Some(name));
        view.own.retain(|name, _| !name.starts_with("refs/remotes/") && !current.contains(name) && !is_in_use(name));
        let detached = || Some(Head { branch: None, commit: folder.git().commit_of("HEAD")? });
        Ok((view, head.or_else(detached).ok_or(GitError::NoCommit)?))
    }

    pub fn all_refs(&self) -> Refs {
        let own = self.own.iter().filter(|(name, _)| !name.starts_with(STASHED));
        self.lent.iter().chain(own).map(|(name, id)| (name.clone(), id.clone())).collect()
    }
}

/// Those of `refs`, in the `private` directory, that are not as they were `lent`. What the worker fetched is among
/// them, as that tells its own work from the upstream's.
pub(super) fn made_in(private: &Path, mut refs: Refs, lent: &Refs) -> Refs {
    let kinds = ["refs/heads/", "refs/tags/", "refs/remotes/", "refs/stash"];
    refs.retain(|name, id| kinds.iter().any(|kind| name.starts_with(kind)) && lent.get(name) != Some(id));
    let log = String::from_utf8_lossy(&read(&private.join(STASH_LOG)).unwrap_or_default()).into_owned();
    let stashes = log.lines().filter_map(|line| line.split(' ').nth(1)).filter(|id| is_object_id(id));
    refs.extend(stashes.enumerate().map(|(place, id)| (format!("{STASHED}{place:06}"), id.to_owned())));
    refs
}

/// Keeps the refs of `now` in place of those from `before`.
pub(super) fn keep(folder: &Folder, before: &Refs, now: &Refs) -> GitResult<()> {
    let kept = |name: &String| name.replacen("refs/", &namespace(&folder.admin), 1);
    let gone = before.keys().filter(|name| !now.contains_key(*name)).map(|name| format!("delete {}\0\0", kept(name)));
    let present = now.iter().map(|(name, id)| format!("update {}\0{id}\0\0", kept(name)));
    // git refuses a name that only a hand could have put there, and the work matters more.
    for updates in [gone.collect::<String>(), present.collect()].iter().filter(|updates| !updates.is_empty()) {
        let _ = folder.git().run_with_input(&["update-ref", "-z", "--stdin"], updates.as_bytes());
    }
    let holds_work = |name: &str| name.starts_with("refs/heads/") || name.starts_with(STASHED);
    let new = now.iter().filter(|(name, id)| holds_work(name) && before.values().all(|old| old != *id));
    let lines: String = new.map(|(_, id)| format!("{id}\n")).collect();
    if !lines.is_empty() && folder.phase() == Phase::Working {
        File::options().create(true).append(true).open(folder.admin.join(LEFT_ASIDE))?.write_all(lines.as_bytes())?;
    }
    Ok(())
}

impl Repository {
    /// Saves what the worker left on another branch or in a stash, unless the work of `record` or its target has it.
    pub(in crate::git) fn save_left_aside(
        &self,
        tree: &Worktree,
        record: &mut Record,
        folder: &Folder,
    ) -> GitResult<()> {
        let Ok(listed) = fs::read_to_string(folder.admin.join(LEFT_ASIDE)) else { return Ok(()) };
        let target = self.target_of(tree)?.1;
        for id in listed.lines() {
            if let Some(commit) = self.commit_of(id)?
                && !self.is_ancestor(&commit, record.work.tip())?
                && !self.is_ancestor(&commit, &target)?
            {
                self.save(tree, record, &commit, SaveCause::LeftAside)?;
            }
        }
        Ok(fs::remove_file(folder.admin.join(LEFT_ASIDE))?)
    }

    /// For work that is dropped, which the next attempt must not find again.
    pub(in crate::git) fn forget_own_refs(&self, tree: &Worktree) -> GitResult<()> {
        let deletions =
            self.git().run(&["for-each-ref", "--format=delete %(refname)", &namespace(tree.name.as_ref())])?;
        if !deletions.is_empty() {
            self.git().run_with_input(&["update-ref", "--stdin"], format!("{deletions}\n").as_bytes())?;
        }
        Ok(())
    }
}
