//! The merge queue in the simulator: a person who asks, a process that works it off and may be killed, and the
//! promises that the queue keeps, stated from the events alone.

use super::trees::landed;
use super::{Planted, World};
use crate::board::event::{Event, Record, TaskEvent};
use crate::board::merging::Route;
use crate::board::merging::pull::Footing;
use crate::board::merging::{Landed, MergeProblem, MergeRequest, MergeState, Worktree};
use crate::board::{Board, TaskIx};
use crate::change::land::{self, Refusal};
use crate::change::model::{Files, MARKERS};
use crate::change::{CommitId, History};
use crate::engine::command::{Caller, Cancel, MergeOrder, MergeStep};
use std::collections::{BTreeMap, BTreeSet};

/// What the merging process remembers. The board may have moved on without its knowing.
#[derive(Clone)]
pub struct Merging {
    task: TaskIx,
    batch: u64,
    phase: Phase,
}

#[derive(Clone)]
enum Phase {
    Checking,
    Checked(Built),
    /// The board has been told, and the target moves once that is committed.
    Landing(Built),
    Landed(Built),
}

#[derive(Clone)]
struct Built {
    onto: CommitId,
    tip: CommitId,
    checked: Files,
    landings: BTreeMap<TaskIx, Landed>,
    brings: Vec<TaskIx>,
    seen: u64,
}

impl World {
    pub(super) fn ask_for_merge(&mut self) {
        let board = self.engine.board();
        let Some(&ix) = self.random.choice(board.worktree_tasks()) else { return };
        let tasks = vec![board.full_name(ix)];
        let command = match self.random.u8(..4) {
            _ if board[ix].merge().fault_in_the_work().is_some() && self.random.bool() => {
                MergeOrder::Fix { task: board.full_name(ix) }.into()
            }
            0 => Cancel { tasks, cascade: false, reason: None }.into(),
            1 => MergeOrder::Queue { tasks, request: MergeRequest::pull("main".to_owned()) }.into(),
            _ => MergeOrder::Queue { tasks, request: MergeRequest::plain("main".to_owned()) }.into(),
        };
        self.command(&Caller::Person, command);
    }

    pub(super) fn take_merge_step(&mut self) {
        if self.one_in(10) {
            self.merging = None;
        }
        let Some(Merging { task, batch, phase }) = self.merging.take() else {
            let board = self.engine.board();
            let Some(task) = board.next_merge() else { return };
            let batch = board[task].merge().queued_request().unwrap().batch;
            return self.tell_merge_step(task, batch, MergeStep::Check, Some(Phase::Checking));
        };
        // A real process reads only what has been committed.
        if !self.engine.pending().is_empty() && matches!(phase, Phase::Checking) || matches!(phase, Phase::Landing(_)) {
            return self.merging = Some(Merging { task, batch, phase });
        }
        let own = |built: &Built| built.landings.get(&task).cloned().unwrap_or(landed(&built.tip, &built.tip, batch));
        let (step, next) = match phase {
            Phase::Checking if !self.engine.board()[task].merge().is_in_queue() => return,
            Phase::Checking
                if matches!(self.engine.board()[task].merge().request().unwrap().route, Route::Pull { .. }) =>
            {
                (self.push_step(task), None)
            }
            Phase::Checking if self.engine.board().footing(task) != Footing::Target => {
                (MergeStep::Stop(MergeProblem::Other("it builds on a pull request".to_owned())), None)
            }
            Phase::Checking => match self.build(task, batch) {
                Ok(_) if self.one_in(5) => (MergeStep::Stop(MergeProblem::Markers(vec!["a".to_owned()])), None),
                Ok(built) => return self.merging = Some(Merging { task, batch, phase: Phase::Checked(built) }),
                Err(problem) => (MergeStep::Stop(problem), None),
            },
            Phase::Checked(built) => {
                let land = MergeStep::Land { landed: own(&built), brings: built.brings.clone(), seen: built.seen };
                (land, Some(Phase::Landing(built)))
            }
            Phase::Landing(built) | Phase::Landed(built) => {
                let carried = built.landings.clone().into_iter().filter(|(other, _)| *other != task).collect();
                (MergeStep::Finish { landed: own(&built), carried }, None)
            }
        };
        self.tell_merge_step(task, batch, step, next);
    }

    fn tell_merge_step(&mut self, task: TaskIx, batch: u64, step: MergeStep, next: Option<Phase>) {
        let command = MergeOrder::Step { task, batch, step };
        let told = self.engine.command(self.now, &Caller::Person, command);
        self.merging = next.filter(|_| told.is_ok()).map(|phase| Merging { task, batch, phase });
    }

    fn build(&self, ix: TaskIx, batch: u64) -> Result<Built, MergeProblem> {
        let (board, trees) = (self.engine.board(), &self.trees);
        let (tree, model, onto) = (Worktree::of(board, ix), &trees.model, trees.tip().clone());
        let sources = trees.sources(&tree);
        let Ok(plan) = land::plan(model, &sources, &onto);
        let stack = plan.map(|plan| plan.stack).map_err(|refusal| match refusal {
            Refusal::Conflict(files) => MergeProblem::Conflict(files.into_iter().collect()),
            Refusal::RestsOn(tasks) => MergeProblem::RestsOn { tasks, failed_check: None },
        })?;
        if model.files(stack.top()).values().any(|text| text == MARKERS) {
            return Err(MergeProblem::Markers(Vec::new()));
        }
        let task_of = |uuid| tree.above.iter().chain([&tree]).find(|other| other.uuid == uuid).map(|other| other.task);
        let (mut tip, mut made, mut brought) = (onto.clone(), Vec::new(), stack.present.clone());
        for step in &stack.steps {
            tip = model.write(model.files(&step.commit), &[&tip], None);
            made.push(tip.clone());
            brought.push((step.layer.clone(), tip.clone()));
        }
        assert_eq!(land::audit(model, &stack, &tip, &made), Ok(None), "the audit refused a sound merge");
        trees.witness.check_built(board, ix, &model.files(&tip));
        if let Some(work) =
            sources.last().and_then(|own| own.work.as_ref()).filter(|_| self.planted == Planted::LandsTheFolder)
        {
            tip = model.write(model.files(work.tip()), &[&onto], None);
        }
        let layers =
            brought.iter().flat_map(|(layer, commit)| layer.with_replaced().into_iter().map(move |it| (it, commit)));
        let landings =
            layers.filter_map(|(layer, commit)| Some((task_of(layer.task)?, landed(&layer.change.tip, commit, batch))));
        let brings = stack.layers().flat_map(|layer| layer.with_replaced()).filter_map(|layer| task_of(layer.task));
        let brings = brings.filter(|&other| board[other].is_done()).collect();
        Ok(Built { checked: model.files(&tip), onto, tip, landings: landings.collect(), brings, seen: board.seq() })
    }

    /// The board has durably been told of a landing, so the target moves, unless it has moved by itself.
    pub(super) fn move_the_target(&mut self) {
        let is_landing = |merging: &mut Merging| matches!(merging.phase, Phase::Landing(_));
        let Some(Merging { task, batch, phase: Phase::Landing(mut built) }) = self.merging.take_if(is_landing) else {
            return;
        };
        let trees = &mut self.trees;
        if built.onto != *trees.tip() {
            let change = crate::change::Change::new(&built.onto, &built.tip);
            let Ok((tip, _)) = trees.model.applied(trees.tip(), &change, "again");
            if self.planted != Planted::SkipsTheSecondCheck {
                return;
            }
            built.tip = tip;
        }
        // Other work may have been taken back in the very commit that told of the landing, and after it.
        let board = self.engine.board();
        if built.brings.iter().all(|&ix| board[ix].is_done() && board[ix].taken_back.dropped <= built.seen) {
            trees.witness.check_landing(board, task, &trees.model.files(&built.tip), &built.checked);
        }
        trees.move_main(built.tip.clone());
        self.merging = Some(Merging { task, batch, phase: Phase::Landed(built) });
    }
}

#[derive(Default)]
pub struct MergeWitness {
    /// How many attempts a task had had when its merge was checked, until that merge is over.
    checked: BTreeMap<TaskIx, usize>,
    landing: BTreeSet<TaskIx>,
}

impl MergeWitness {
    /// `board` is as it was before `record`.
    pub fn observe(&mut self, board: &Board, record: &Record) {
        let Event::Task(ix, event) = &record.event else { return };
        let Some(task) = board.get(*ix) else { return };
        match event {
            TaskEvent::Merge(MergeState::Checking(_)) => {
                assert!(task.is_done(), "{} is being merged, and is not done", task.id);
                self.checked.insert(*ix, task.attempts.len());
                self.landing.remove(ix);
                assert_eq!(self.checked.len(), 1, "two merges are under way");
            }
            TaskEvent::Merge(MergeState::Landing(..)) => {
                assert!(
                    task.is_done() && self.checked.get(ix) == Some(&task.attempts.len()),
                    "{} lands work that was not checked",
                    task.id
                );
                self.landing.insert(*ix);
            }
            TaskEvent::Merge(_) | TaskEvent::Merged(_) => {
                assert!(
                    *event != TaskEvent::Merge(MergeState::Unmerged) || !self.landing.contains(ix),
                    "a merge was withdrawn as it landed"
                );
                self.checked.remove(ix);
                self.landing.remove(ix);
            }
            TaskEvent::Retried(_) | TaskEvent::Started(_) | TaskEvent::Waiting => {
                self.checked.remove(ix);
                self.landing.remove(ix);
            }
            _ => {}
        }
    }
}

pub fn check(board: &Board) {
    for ix in board.tasks_in_memory() {
        let task = &board[ix];
        let is_on_its_way =
            task.merge().is_in_queue() || matches!(task.merge(), MergeState::Merged | MergeState::Stopped(..));
        assert!(!is_on_its_way || task.is_done(), "{} is not done, and its merge is {:?}", task.id, task.merge());
        assert!(
            !(task.is_done() && matches!(task.merge(), MergeState::Fixing(..))),
            "{} was mended, and did not rejoin the queue",
            task.id
        );
    }
}
