//! Worktrees in the simulator: the rules for changes, run on a repository in memory by random workers and a random
//! person. `TreeWitness` holds them to their promises.

use super::tree_witness::{CONTESTED, TreeWitness};
use super::{Planted, World};
use crate::board::merging::{Checkout, Landed, MergeFinding, Observation, Worktree};
use crate::board::{Board, TaskIx};
use crate::change::merged::Landings;
use crate::change::model::{Files, MARKERS, Model};
use crate::change::start::{Based, Start};
use crate::change::{Change, CommitId, History, Source, Work};
use crate::engine::attempts::keepers::Exit;
use std::collections::BTreeMap;

pub struct Trees {
    pub model: Model,
    /// Where the target has been, and last where it is.
    pub main: Vec<CommitId>,
    works: BTreeMap<TaskIx, Work>,
    saved: Vec<CommitId>,
    /// What the keeper of each live attempt was told, or the conflict that keeps it from starting.
    jobs: BTreeMap<TaskIx, Result<Worktree, Exit>>,
    pub witness: TreeWitness,
    planted: Planted,
}

impl Trees {
    pub fn new(planted: Planted) -> Trees {
        let model = Model::default();
        let main = vec![model.write(Files::from([(CONTESTED.to_owned(), String::new())]), &[], None)];
        let (works, jobs) = Default::default();
        Trees { model, main, works, saved: Vec::new(), jobs, witness: TreeWitness::default(), planted }
    }

    pub fn tip(&self) -> &CommitId {
        self.main.last().unwrap()
    }

    pub fn move_main(&mut self, commit: CommitId) {
        self.witness.note_main(self.model.files(&commit));
        self.main.push(commit);
    }

    fn source(&self, tree: &Worktree) -> Source {
        let is_current = |work: &&Work| work.open.epoch >= tree.epoch || self.planted == Planted::KeepsDroppedWork;
        tree.source(self.works.get(&tree.task).filter(is_current).cloned())
    }

    /// The tasks that `tree` builds on, and then the task itself.
    pub fn sources(&self, tree: &Worktree) -> Vec<Source> {
        tree.above.iter().chain([tree]).map(|other| self.source(other)).collect()
    }

    /// An attempt of `ix` begins, and its worktree gets its base.
    pub fn open(&mut self, board: &Board, ix: TaskIx) {
        let tree = Worktree::of(board, ix);
        let sources = self.sources(&tree);
        let (task, above) = sources.split_last().unwrap();
        let start = Start { task, above, spawner: tree.spawner, target: self.tip(), mends: tree.mends() };
        let Ok(is_up_to_date) = start.is_up_to_date(&self.model);
        let holds_dropped_work = task.work.as_ref().is_some_and(|work| work.holds_dropped_work(above));
        if !is_up_to_date || holds_dropped_work {
            let afresh = Source { work: None, ..task.clone() };
            let Ok(based) =
                Start { task: if holds_dropped_work { &afresh } else { task }, ..start }.rebase(&self.model);
            let work = match based {
                Based::Work(work, _) => *work,
                Based::Rivals(rivals, files) => {
                    let parents = tree.tasks_among(&rivals);
                    return drop(
                        self.jobs.insert(ix, Err(Exit::Conflict { parents, files: files.into_iter().collect() })),
                    );
                }
            };
            if holds_dropped_work {
                self.witness.forget(ix);
            }
            let old = self.works.insert(ix, work).filter(|_| self.planted != Planted::SavesNothing);
            self.saved.extend(old.iter().filter_map(Work::tip_to_save).cloned());
        }
        let files = self.model.files(self.works[&ix].tip());
        self.witness.check_start(board, ix, &files);
        self.jobs.insert(ix, Ok(tree));
    }

    /// The end that the attempt of `ix` must have, if it could not start.
    pub fn conflict_of(&self, ix: TaskIx) -> Option<Exit> {
        self.jobs.get(&ix)?.clone().err()
    }

    fn checkout(&self, tree: &Worktree) -> Option<Checkout> {
        let work = self.works.get(&tree.task)?;
        let Ok(changes) = work.changes(&self.model);
        Some(Checkout {
            branch: tree.name.clone(),
            head: work.tip().0.clone(),
            target: Some("main".to_owned()),
            is_empty: changes.is_empty() || self.source(tree).work.is_none(),
            ..Checkout::default()
        })
    }

    /// Whatever a worker has ever written is still in some commit that a ref keeps.
    pub fn check_nothing_is_lost(&self) {
        let closed = self.works.values().flat_map(|work| &work.closed).map(|(layer, _)| &layer.change.tip);
        let kept = self.works.values().map(Work::tip).chain(closed).chain(&self.saved).chain(&self.main);
        self.witness.check_kept(kept.flat_map(|commit| self.model.files(commit).into_keys()).collect());
    }
}

impl World {
    /// The worker of `ix` does its work, and the board collects it.
    pub(super) fn work_in_tree(&mut self, ix: TaskIx) -> Option<Checkout> {
        let tree = self.trees.jobs.remove(&ix)?.ok()?;
        let [merges_main, leaves_base, contests, idles] = [4, 6, 4, 4].map(|chances| self.one_in(chances));
        let trees = &mut self.trees;
        let (model, work, main) = (&trees.model, &trees.works[&ix], trees.main.last().unwrap());
        let mut head = work.tip().clone();
        let mut files = model.files(&head);
        if merges_main {
            let Ok(fork) = model.shared(&head, std::slice::from_ref(main));
            let Ok(merged) = model.merge(&head, &Change::new(&fork[0], main), "main");
            files = model.files_of(&merged.tree);
            head = model.write(files.clone(), &[&head, main], None);
        } else if leaves_base && model.is_empty(&work.open.change) == Ok(true) {
            head = main.clone();
            files = model.files(main);
        }
        if !idles {
            files.insert(trees.witness.new_file(ix, tree.epoch), String::new());
        }
        if contests || files.get(CONTESTED).is_some_and(|text| text == MARKERS) {
            files.insert(CONTESTED.to_owned(), format!("{} at {}", tree.label, head.0));
        }
        let left = if files == model.files(&head) { head } else { model.write(files, &[&head], None) };
        let sources = trees.sources(&tree);
        let target: Vec<CommitId> = trees.main.iter().rev().cloned().collect();
        let target = if trees.planted == Planted::KeepsWhatWasMergedIn { &[][..] } else { &target };
        let Ok(work) = Landings::new(model, &sources).settle(work, &left, target);
        let Ok(changes) = work.changes(model);
        let paths = changes.iter().flat_map(|layer| model.paths(&layer.own_change()).unwrap()).collect();
        trees.witness.check_change(ix, tree.epoch, paths);
        trees.works.insert(ix, work);
        trees.checkout(&tree)
    }

    /// A person commits to the target, or amends or drops its last commit.
    pub(super) fn change_main(&mut self) {
        let trees = &mut self.trees;
        let (model, tip) = (&trees.model, trees.tip().clone());
        let mut files = model.files(&tip);
        let choice = self.random.u8(..6);
        let path = if choice == 0 { CONTESTED.to_owned() } else { format!("mine-{}", trees.main.len()) };
        files.insert(path, trees.main.len().to_string());
        let next = match (choice, model.parent(&tip)) {
            (1, Some(parent)) => model.write(files, &[&parent], Some(&tip)),
            (2 | 3, Some(parent)) => parent,
            _ => model.write(files, &[&tip], None),
        };
        trees.move_main(next);
    }

    /// The board looks at what has become of its work.
    pub(super) fn survey(&mut self) {
        let (board, trees) = (self.engine.board(), &self.trees);
        let is_at_rest = |ix: &TaskIx| board[*ix].is_done() && !board[*ix].merge().is_in_queue();
        let tasks: Vec<TaskIx> = board.worktree_tasks().iter().copied().filter(is_at_rest).collect();
        let observe = |&ix: &TaskIx| {
            let tree = Worktree::alone(board, ix);
            let source = trees.source(&tree);
            let Ok(found) = Landings::new(&trees.model, [&source]).find_all(source.work.as_ref()?, trees.tip());
            let checkout = trees.checkout(&tree)?;
            let finding = MergeFinding::of(&board[ix], &checkout, found);
            let finding = finding.filter(|_| trees.planted != Planted::MissesAReset);
            Some(Observation { ix, task: board.stored().tasks[ix].clone(), checkout, finding })
        };
        let observations: Vec<_> = tasks.iter().filter_map(observe).collect();
        self.engine.observe(self.now, &observations).unwrap();
        let board = self.engine.board();
        for ix in tasks {
            self.trees.witness.check_merged(board, ix, board[ix].is_merged());
        }
    }
}

pub fn landed(tip: &CommitId, commit: &CommitId, batch: u64) -> Landed {
    Landed { commit: commit.0.clone(), head: tip.0.clone(), batch: Some(batch), remote: None }
}
