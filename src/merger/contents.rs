//! A draft's changes, in terms of the board's tasks.

use crate::board::merging::Landed;
use crate::board::{Board, TaskIx};
use crate::change::{CommitId, History, Layer};
use crate::git::commits::{Built, Draft, Message};
use crate::git::{GitResult, Repository};
use crate::present::merge::{commit_message, merge_message};
use std::collections::BTreeMap;
use uuid::Uuid;

/// The merge of one task.
pub struct Contents<'a> {
    board: &'a Board,
    ix: TaskIx,
    draft: &'a Draft,
    /// The task and its lineage.
    tasks: BTreeMap<Uuid, TaskIx>,
}

impl<'a> Contents<'a> {
    pub fn new(board: &'a Board, ix: TaskIx, draft: &'a Draft) -> Contents<'a> {
        let tasks = board.lineage([ix]).into_iter().chain([ix]).map(|task| (board[task].uuid, task)).collect();
        Contents { board, ix, draft, tasks }
    }

    fn task_of(&self, layer: &Layer) -> Option<TaskIx> {
        self.tasks.get(&layer.task).copied()
    }

    /// The task itself, those whose changes land with it, and those between that only checked the work.
    pub fn brings(&self) -> Vec<TaskIx> {
        let board = self.board;
        let checkers = board.unmerged_ancestors(self.ix).into_iter().filter(|&other| board[other].is_empty());
        let changers = self.draft.layers().filter_map(|layer| self.task_of(layer));
        let mut tasks = vec![self.ix];
        for task in changers.chain(checkers).filter(|&task| board[task].is_done()) {
            tasks.extend((!tasks.contains(&task)).then_some(task));
        }
        tasks.retain(|&task| {
            !board[task].is_dropped() || self.draft.layers().any(|layer| layer.task == board[task].uuid)
        });
        tasks
    }

    /// Those of them whose change is not the one that passed their gates.
    pub fn edited(&self, repository: &Repository) -> GitResult<Vec<TaskIx>> {
        let mut edited = Vec::new();
        for task in self.brings().into_iter().filter(|&task| self.board[task].spec.has_commands_to_pass()) {
            let Some(work) = self.draft.work_of(self.board[task].uuid) else { continue };
            let since =
                self.board[task].passed_checks().map(|checks| repository.edited_since(work, checks)).transpose()?;
            if !since.flatten().map_or(Ok(false), |change| repository.is_empty(&change))? {
                edited.push(task);
            }
        }
        Ok(edited)
    }

    /// The tasks that it brings, each with the tip of its change.
    pub fn tips(&self) -> Vec<(TaskIx, String)> {
        let tip = |task: TaskIx| Some((task, self.draft.work_of(self.board[task].uuid)?.tip().0.clone()));
        self.brings().into_iter().filter_map(tip).collect()
    }

    /// The task whose commit each part of the draft is.
    pub fn authors(&self) -> Vec<TaskIx> {
        self.draft.parts().iter().map(|steps| self.task_of(&steps[0].layer).unwrap_or(self.ix)).collect()
    }

    /// `given` is for the task's own commit, or for the last if it has none.
    pub fn messages(&self, is_squashed: bool, given: Option<&String>) -> Vec<Message> {
        let authors = self.authors();
        let named = authors.iter().rposition(|&task| task == self.ix).or(authors.len().checked_sub(1));
        let message = |(at, (steps, &task)): (usize, (&&[crate::change::stack::Step], &TaskIx))| {
            let replaced = steps.iter().flat_map(|step| step.layer.replaced()).filter_map(|layer| self.task_of(layer));
            let given = given.filter(|_| named == Some(at));
            let text = given.cloned().unwrap_or_else(|| commit_message(self.board, task, &Vec::from_iter(replaced)));
            let of_merge = (!is_squashed).then(|| given.cloned().unwrap_or_else(|| merge_message(self.board, task)));
            Message { text, of_merge }
        };
        self.draft.parts().iter().zip(&authors).enumerate().map(message).collect()
    }

    /// How the task itself will have landed once the target is at `built`, and the other tasks that it merges.
    pub fn landings(&self, built: &Built, batch: u64) -> (Landed, Vec<(TaskIx, Landed)>) {
        let board = self.board;
        let landed = |tip: &CommitId, commit: &CommitId| Landed {
            commit: commit.0.clone(),
            head: tip.0.clone(),
            batch: Some(batch),
            remote: None,
        };
        let parts = self.draft.parts();
        let brought = parts
            .iter()
            .zip(&built.commits)
            .flat_map(|(steps, commit)| steps.iter().map(move |step| (&step.layer, commit)));
        let present = self.draft.plan.stack.present.iter().map(|(layer, commit)| (layer, commit));
        let target_of = |task: TaskIx| board[task].checkout.as_ref().map(|checkout| &checkout.target);
        let mut landings = BTreeMap::new();
        for (layer, commit) in present.chain(brought) {
            for inner in layer.with_replaced() {
                let Some(task) = self.task_of(inner) else { continue };
                // One of two rivals may have landed by itself, before the work that mends their conflict.
                let earlier =
                    board[task].landed.as_deref().filter(|it| !inner.is(layer) && it.head == inner.change.tip.0);
                let earlier = earlier.filter(|_| board[task].is_merged() && target_of(task) == target_of(self.ix));
                landings.insert(task, earlier.cloned().unwrap_or_else(|| landed(&inner.change.tip, commit)));
            }
        }
        for task in self.brings().into_iter().chain([self.ix]) {
            let tip = self.draft.work_of(board[task].uuid).map_or(&built.tip, |work| work.tip());
            landings.entry(task).or_insert_with(|| landed(tip, &built.tip));
        }
        let own = landings.remove(&self.ix).unwrap_or_else(|| landed(&built.tip, &built.tip));
        let is_news = |(task, landed): &(TaskIx, Landed)| {
            let known = board[*task].landed.as_deref().filter(|_| board[*task].is_merged());
            known.is_none_or(|known| (&known.commit, &known.head) != (&landed.commit, &landed.head))
        };
        // What a pull request has merged stays merged there, wherever else it goes.
        landings.retain(|&task, _| board[task].remote().is_none() || !board[task].is_merged());
        (own, landings.into_iter().filter(is_news).collect())
    }
}
