//! Noticing what people have done with git behind the board's back: merges, commits, resets and moves.

use super::record::{RECORDS, Record, record_ref};
use super::repository::remote_ref;
use super::{Git, GitResult, Repository, branch_ref};
use crate::base::paths::BoardPaths;
use crate::base::wire;
use crate::board::merging::{MergeFinding, Observation, Worktree};
use crate::board::shelf::Bundles;
use crate::board::{Board, Mission, Task, TaskIx};
use crate::change::merged::Landings;
use crate::change::{CommitId, History, Source};
use crate::store::shelf;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::fs;
use std::path::Path;
use std::sync::Arc;
use std::time::Instant;

const MEMORY: &str = "surveyed";

/// What the last survey found nothing new in, so that the next need not look at it again.
#[derive(Default, PartialEq, Serialize, Deserialize)]
struct Memory {
    /// For each task, a checksum of its own state, and its target's commit.
    tasks: BTreeMap<TaskIx, (u32, Option<CommitId>)>,
    /// The user's branches, as they were when the shelf up to the event `shelf_seq` was known to be merged.
    branches: BTreeMap<String, CommitId>,
    shelf_seq: u64,
}

/// All that a survey needs of a board. It is quick to take, and the survey runs on another thread.
pub struct Survey {
    tasks: Vec<(TaskIx, Arc<Task>)>,
    missions: Vec<Arc<Mission>>,
    shelf: Bundles,
    /// The worktrees to take hand edits from first.
    to_collect: Vec<Worktree>,
}

struct Subject {
    ix: TaskIx,
    task: Arc<Task>,
    tree: Worktree,
    /// Its target's tip. `None` if it is merged into a branch that is gone, or there is no branch to look at.
    target: Option<CommitId>,
}

impl Survey {
    pub fn of(board: &Board, to_collect: Vec<Worktree>) -> Survey {
        let is_at_rest = |ix: &&TaskIx| board[**ix].live().is_none() && !board[**ix].merge().is_in_queue();
        let tasks = board.worktree_tasks().iter().filter(is_at_rest).map(|&ix| (ix, board.stored().tasks[ix].clone()));
        let shelf = board.shelved().filter(|bundle| bundle.has_merged_work).cloned().collect();
        Survey { tasks: tasks.collect(), missions: board.stored().missions.clone(), shelf, to_collect }
    }

    /// What git shows where the board has it otherwise. After `enough`, the remaining tasks are left to the next survey.
    pub fn run(self, paths: &BoardPaths, enough: Instant) -> GitResult<Vec<Observation>> {
        if self.tasks.is_empty() && self.shelf.is_empty() {
            return Ok(Vec::new());
        }
        let mut repository = None;
        let began = Instant::now();
        for tree in &self.to_collect {
            // What keeps an edit from being committed is said when it is needed, by a merge.
            let _ = opened(&mut repository, paths)?.take_hand_edits(tree);
        }
        let enough = enough + began.elapsed();
        let refs = Refs::read(paths)?;
        let file = paths.dir.join(MEMORY);
        let before: Memory =
            fs::read(&file).ok().and_then(|bytes| serde_json::from_slice(&bytes).ok()).unwrap_or_default();
        let mut memory = Memory::default();
        let mut due = Vec::new();
        for (ix, task) in &self.tasks {
            let subject = self.subject(*ix, task, &refs);
            match before.tasks.get(ix).filter(|(checksum, _)| *checksum == refs.checksum(&subject, paths)) {
                Some(known) if known.1 == subject.target => drop(memory.tasks.insert(*ix, known.clone())),
                known => {
                    memory.tasks.extend(known.map(|known| (*ix, known.clone())));
                    due.push(subject);
                }
            }
        }
        let doubted = self.doubted_shelf(&before, &refs, &mut repository, paths)?;
        for (bundle, tasks) in shelf::read(paths, doubted)? {
            let merged = bundle.tasks().zip(tasks).filter(|(_, task)| task.has_merged_changes());
            due.extend(merged.map(|(ix, task)| self.subject(ix, &task, &refs)));
        }

        let mut observations = Vec::new();
        let mut is_shelf_sound = true;
        if !due.is_empty() {
            let repository = opened(&mut repository, paths)?;
            let mut examined = repository.examine(&due, &memory, enough)?;
            for subject in &due {
                let seen = examined.remove(&subject.ix);
                let is_in_memory = self.tasks.binary_search_by_key(&subject.ix, |(ix, _)| *ix).is_ok();
                is_shelf_sound &= is_in_memory || matches!(seen, Some(None));
                match seen {
                    Some(None) if is_in_memory => {
                        memory.tasks.insert(subject.ix, (refs.checksum(subject, paths), subject.target.clone()));
                    }
                    seen => observations.extend(seen.flatten()),
                }
            }
        }
        (memory.branches, memory.shelf_seq) = match is_shelf_sound {
            true if self.shelf.is_empty() => (BTreeMap::new(), 0),
            true => (refs.users_branches(), self.shelf.iter().map(|bundle| bundle.seq).max().unwrap_or(0)),
            false => (before.branches.clone(), before.shelf_seq),
        };
        if memory != before {
            let _ = fs::write(file, wire::encode(&memory));
        }
        Ok(observations)
    }

    fn subject(&self, ix: TaskIx, task: &Arc<Task>, refs: &Refs) -> Subject {
        let tree = Worktree::of_task(ix, task, &self.missions[task.mission.get()].name);
        let target_ref = |name| task.remote().map_or_else(|| branch_ref(name), |remote| remote_ref(remote, name));
        let own = tree.target.as_deref().and_then(|name| refs.tips.get(&target_ref(name)));
        let current = refs.current.as_ref().filter(|_| !task.is_merged());
        Subject { ix, task: task.clone(), target: own.or(current).cloned(), tree }
    }

    /// The bundles that are new, or all of them if a branch has lost commits. One that only gains some unmerges nothing.
    fn doubted_shelf(
        &self,
        before: &Memory,
        refs: &Refs,
        repository: &mut Option<Repository>,
        paths: &BoardPaths,
    ) -> GitResult<Bundles> {
        let mut has_lost_commits = false;
        for (name, then) in before.branches.iter().filter(|_| !self.shelf.is_empty()) {
            if let Some(now) = refs.tips.get(name).filter(|now| *now != then) {
                has_lost_commits |= !opened(repository, paths)?.is_ancestor(then, now)?;
            }
        }
        Ok(self.shelf.iter().filter(|bundle| has_lost_commits || bundle.seq > before.shelf_seq).cloned().collect())
    }
}

/// Most surveys end without needing the repository.
fn opened<'a>(repository: &'a mut Option<Repository>, paths: &BoardPaths) -> GitResult<&'a Repository> {
    match repository {
        Some(repository) => Ok(repository),
        None => Ok(repository.insert(Repository::open(paths)?)),
    }
}

struct Refs {
    tips: BTreeMap<String, CommitId>,
    /// The tip of the user's current branch. Trying out a task's own branch is no merge.
    current: Option<CommitId>,
}

fn is_users_branch(name: &str) -> bool {
    name.strip_prefix("refs/heads/")
        .is_some_and(|name| !name.starts_with("dagboard/") && !name.starts_with("dagboard-"))
}

impl Refs {
    fn read(paths: &BoardPaths) -> GitResult<Refs> {
        let listing =
            ["for-each-ref", "--format=%(HEAD)%(objectname) %(refname)", "refs/heads", "refs/remotes", RECORDS];
        let mut refs = Refs { tips: BTreeMap::new(), current: None };
        for line in Git::unattended(&paths.root).run(&listing)?.lines() {
            let Some((tip, name)) = line[1..].split_once(' ') else { continue };
            let tip = CommitId(tip.to_owned());
            if line.starts_with('*') && is_users_branch(name) {
                refs.current = Some(tip.clone());
            }
            refs.tips.insert(name.to_owned(), tip);
        }
        Ok(refs)
    }

    fn users_branches(&self) -> BTreeMap<String, CommitId> {
        self.tips.clone().into_iter().filter(|(name, _)| is_users_branch(name)).collect()
    }

    fn checksum(&self, Subject { task, tree, .. }: &Subject, paths: &BoardPaths) -> u32 {
        let [usual, flat] = tree.branch_names().map(|name| branch_ref(&name));
        let tips = [usual, flat, record_ref(tree)].map(|name| self.tips.get(&name));
        let has_folder = task.checkout.as_ref().and_then(|it| it.path.as_ref()).map(|path| Path::new(path).exists());
        let board = (task.since_seq, task.taken_back.dropped, task.is_merged(), &task.checkout);
        crc32fast::hash(format!("{:?} {tips:?} {has_folder:?} {board:?}", paths.root).as_bytes())
    }
}

impl Repository {
    /// For each subject that there was time for, what is new about it.
    fn examine(
        &self,
        subjects: &[Subject],
        memory: &Memory,
        enough: Instant,
    ) -> GitResult<BTreeMap<TaskIx, Option<Observation>>> {
        let mut landed_on: BTreeMap<&CommitId, Vec<CommitId>> = BTreeMap::new();
        for Subject { task, target, .. } in subjects {
            if let (Some(target), Some(landed)) = (target, &task.landed) {
                landed_on.entry(target).or_default().push(CommitId(landed.commit.clone()));
            }
        }
        landed_on.iter().try_for_each(|(target, commits)| self.learn_ancestry(commits, target))?;

        let mut examined = BTreeMap::new();
        let mut records: Vec<(&Subject, Record, Source)> = Vec::new();
        for subject in subjects.iter().take_while(|_| Instant::now() < enough) {
            let tree = &subject.tree;
            let looked =
                self.load(tree, &[]).and_then(|it| it.map(|record| self.look(tree, &[], &record, None)).transpose());
            match looked {
                Ok(Some(look)) => records.push((subject, look.record.clone(), tree.source(Some(look.record.work)))),
                Ok(None) => drop(examined.insert(subject.ix, None)),
                // One task's damaged record must not hide what became of the others.
                Err(fault) => tracing::warn!(%fault, "a task's work cannot be read"),
            }
        }
        let mut landings = Landings::new(self, records.iter().map(|(.., source)| source));
        for (subject, ..) in records.iter().filter(|(subject, ..)| !subject.task.is_merged()) {
            landings
                .searched
                .extend(memory.tasks.get(&subject.ix).and_then(|known| Some((subject.task.uuid, known.1.clone()?))));
        }
        // Later tasks come first, as an earlier one may have been merged inside them.
        for (subject, record, _) in records.iter().rev() {
            if Instant::now() >= enough && !examined.is_empty() {
                break;
            }
            let Subject { ix, task, tree, target } = subject;
            let checkout = self.checkout_of(tree, record)?;
            let finding = match target.as_ref().filter(|_| task.is_done() && !record.is_dropped(tree)) {
                Some(target) => {
                    landings.look_inside(&record.work, target)?;
                    MergeFinding::of(task, &checkout, landings.find_all(&record.work, target)?)
                }
                None => None,
            };
            let is_news = finding.is_some() || task.checkout.as_deref() != Some(&checkout);
            examined.insert(*ix, is_news.then(|| Observation { ix: *ix, task: task.clone(), checkout, finding }));
        }
        Ok(examined)
    }
}
