//! Noticing what people have done with git behind the board's back: merges, commits, resets and moves.

use super::{Git, Repository};
use crate::base::paths::BoardPaths;
use crate::base::wire;
use crate::board::merge::{Checkout, Landed, MergeState, Observation};
use crate::board::worktree::Worktree;
use crate::board::{Board, TaskIx};
use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;

/// Holds, for each task, a checksum of the last state of things in which there was nothing to notice.
const QUIET_AT: &str = "surveyed";

/// What git shows of the tasks that are not running, where the board has it otherwise.
pub fn survey(board: &Board, paths: &BoardPaths) -> Vec<Observation> {
    let is_at_rest = |ix: &TaskIx| board[*ix].live().is_none() && !board[*ix].merge.is_in_queue();
    let tasks: Vec<TaskIx> = board.worktree_tasks().iter().copied().filter(is_at_rest).collect();
    if tasks.is_empty() {
        return Vec::new();
    }
    let listing = ["for-each-ref", "--format=%(HEAD)%(objectname) %(refname:lstrip=2)", "refs/heads"];
    let Ok(listed) = Git::unattended(&paths.root).run(&listing) else { return Vec::new() };
    let branches = Branches::parse(&listed);
    let users: Vec<_> = branches.tips.iter().filter(|(name, _)| !is_the_boards(name)).collect();
    let shared = crc32fast::hash(format!("{:?} {users:?} {:?}", paths.root, branches.current).as_bytes());
    let checksum = |ix: TaskIx| {
        let task = &board[ix];
        let has_folder =
            task.checkout.as_ref().and_then(|checkout| checkout.path.as_ref()).map(|path| Path::new(path).exists());
        let tip = branches.of(&Worktree::alone(board, ix));
        let state = format!("{shared} {tip:?} {} {has_folder:?} {}", task.since_seq, task.merge == MergeState::Merged);
        (ix, crc32fast::hash(state.as_bytes()))
    };
    let marker = paths.dir.join(QUIET_AT);
    let read = || serde_json::from_slice(&fs::read(&marker).ok()?).ok();
    let was_quiet: BTreeSet<(TaskIx, u32)> = read().unwrap_or_default();
    let mut quiet: BTreeSet<(TaskIx, u32)> = tasks.into_iter().map(checksum).collect();
    let due: Vec<(TaskIx, u32)> = quiet.difference(&was_quiet).copied().collect();
    let Some(Ok(repository)) = (!due.is_empty()).then(|| Repository::open(paths)) else { return Vec::new() };
    let landed = due.iter().filter_map(|(ix, _)| Some(board[*ix].landed.as_ref()?.commit.as_str()));
    let Ok(astray) = repository.off_the_users_branches(landed) else { return Vec::new() };
    let survey = Survey { repository: &repository, branches: &branches, astray };
    let mut observations = Vec::new();
    for entry in due {
        let seen = survey.observe(board, entry.0);
        if !seen.is_empty() {
            quiet.remove(&entry);
        }
        observations.extend(seen);
    }
    // A parent that was seen to be merged by itself keeps its own commit.
    let mut merged = BTreeSet::new();
    observations.retain(|seen| !matches!(seen, Observation::Merged(ix, _) if !merged.insert(*ix)));
    let _ = fs::write(marker, wire::encode(&quiet));
    observations
}

fn is_the_boards(branch: &str) -> bool {
    branch.starts_with("dagboard/") || branch.starts_with("dagboard-")
}

struct Branches<'a> {
    tips: BTreeMap<&'a str, &'a str>,
    /// The user's current branch. Trying out a task's own branch or commit is no merge.
    current: Option<&'a str>,
}

impl<'a> Branches<'a> {
    fn parse(listed: &'a str) -> Branches<'a> {
        let mut branches = Branches { tips: BTreeMap::new(), current: None };
        for line in listed.lines() {
            let Some((tip, name)) = line[1..].split_once(' ') else { continue };
            branches.tips.insert(name, tip);
            if line.starts_with('*') && !is_the_boards(name) {
                branches.current = Some(name);
            }
        }
        branches
    }

    /// The tip and the name of a task's branch.
    fn of(&self, tree: &Worktree) -> Option<(&'a str, String)> {
        tree.branch_names().into_iter().find_map(|name| Some((*self.tips.get(name.as_str())?, name)))
    }
}

struct Survey<'a> {
    repository: &'a Repository,
    branches: &'a Branches<'a>,
    /// Commits that brought work, and that no branch of the user's has any more.
    astray: BTreeSet<String>,
}

impl Survey<'_> {
    fn observe(&self, board: &Board, ix: TaskIx) -> Vec<Observation> {
        let task = &board[ix];
        let tree = Worktree::alone(board, ix);
        let found = self.branches.of(&tree);
        let mut observations = Vec::new();
        let checkout = match (found.clone(), task.checkout.as_deref()) {
            (Some((tip, branch)), _) => {
                let path = self.repository.folder(&tree.name).map(|folder| folder.path.display().to_string());
                let is_empty = match task.checkout.as_deref() {
                    Some(known) if known.head == tip => known.is_empty,
                    _ => self.repository.is_empty(&tree, tip),
                };
                Checkout { path, branch, head: tip.to_owned(), target: tree.target.clone(), is_empty }
            }
            (None, Some(known)) => Checkout { path: None, ..known.clone() },
            (None, None) => return observations,
        };
        // A branch that was merged by hand is often deleted at once.
        if task.is_done() && (found.is_some() || task.merge != MergeState::Merged) {
            let seen = self.observe_merge(board, ix, &checkout.head);
            if let Some(Observation::Merged(_, landed)) = &seen {
                let carried = self.repository.carried_by(board, ix, &landed.head).into_iter();
                observations
                    .extend(carried.map(|(other, head)| Observation::Merged(other, Landed { head, ..landed.clone() })));
            }
            observations.extend(seen);
        }
        if task.checkout.as_deref() != Some(&checkout) {
            observations.push(Observation::Checkout(ix, checkout));
        }
        observations
    }

    fn observe_merge(&self, board: &Board, ix: TaskIx, head: &str) -> Option<Observation> {
        let task = &board[ix];
        let git = self.repository.git();
        let landed = task.landed.as_deref().filter(|landed| task.merge == MergeState::Merged && landed.head == head);
        if landed.is_some_and(|landed| !self.astray.contains(&landed.commit)) {
            return None;
        }
        let started_from = task.checkout.as_ref().and_then(|checkout| checkout.target.as_deref());
        let targets: BTreeSet<&str> = started_from.into_iter().chain(self.branches.current).collect();
        let mut is_certainly_missing = false;
        for target in targets.into_iter().filter_map(|name| self.branches.tips.get(name)) {
            let commit = if git.is_ancestor(head, target) {
                self.first_commit_with(head, target)
            } else {
                // Squashed, rebased or picked: merging it would change nothing.
                let with_history =
                    self.repository.with_landed_history(target, &Worktree::of(board, ix).landed_above).ok()?;
                let merged = git.merge_tree(&with_history, head).ok()?;
                // Work that only undoes its parent's changes nothing either, but is needed once that is merged.
                let fork = git.run(&["merge-base", &with_history, head]).ok()?;
                let is_an_undoing = !board.unmerged_ancestors(ix).is_empty() && git.tree_of(&fork) == git.tree_of(head);
                if is_an_undoing || !merged.conflicts.is_empty() || git.tree_of(target).ok()? != merged.tree {
                    is_certainly_missing |= merged.conflicts.is_empty();
                    continue;
                }
                (*target).to_owned()
            };
            let is_known = landed.is_some_and(|landed| landed.commit == commit);
            return (!is_known).then(|| Observation::Merged(ix, Landed { commit, head: head.to_owned(), batch: None }));
        }
        // After a rebase, work that was merged and then built on conflicts with its old self.
        let is_unmerged = task.merge == MergeState::Merged && (landed.is_none() || is_certainly_missing);
        is_unmerged.then_some(Observation::Unmerged(ix))
    }

    /// The oldest commit on the first-parent line of `target` that has `head`.
    fn first_commit_with(&self, head: &str, target: &str) -> String {
        let git = self.repository.git();
        let line = git.run(&["rev-list", "--first-parent", "--reverse", target, "--not", head]).unwrap_or_default();
        let line: Vec<&str> = line.lines().collect();
        match line.get(line.partition_point(|commit| !git.is_ancestor(head, commit))) {
            Some(commit) if git.commit_of(&format!("{commit}^")).as_deref() != Some(head) => (*commit).to_owned(),
            _ => head.to_owned(),
        }
    }
}
