//! Whose work a task builds on, and which tasks' work is still to be merged.

use super::merge::MergeState;
use super::pull::PullNeed;
use crate::board::graph::reach;
use crate::board::plans::MergeWhen;
use crate::board::setup::QueueWorker;
use crate::board::shelf::Lookup;
use crate::board::task::{Answer, AnswerKind};
use crate::board::{Board, MissionIx, Status, Task, TaskIx};
use std::collections::BTreeSet;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Visit {
    /// A task's own work, and what that builds on.
    Own(TaskIx),
    /// The same, and all the work that was done for it.
    Whole(TaskIx),
    /// The work that was done for it.
    Spawned(TaskIx),
    List(TaskIx),
}

impl Task {
    /// Whether it has begun in a worktree.
    pub fn has_worktree_work(&self) -> bool {
        self.spec.in_worktree() && !self.attempts.is_empty()
    }

    /// Whether git has shown that it has no change of its own, or its change has been dropped.
    pub fn is_empty(&self) -> bool {
        self.checkout.as_ref().is_some_and(|checkout| checkout.is_empty)
    }

    /// Whether its work has been dropped, and it has done none since.
    pub fn is_dropped(&self) -> bool {
        self.attempts.last().is_some_and(|attempt| attempt.started_seq < self.taken_back.dropped) && self.is_empty()
    }

    /// Whether it is done on a review that was put off, or was resolved over a breach, and has not been approved since.
    fn needs_approval_to_merge(&self) -> bool {
        let is_since_its_work = |answer: &&Answer| answer.after == self.attempts.len();
        let mut approvals = self.answers.iter().filter(is_since_its_work).filter(|it| it.kind == AnswerKind::Approved);
        let is_wanted = self.spec.review_before_merge || !self.doubts().is_empty();
        self.fails_old_tests() || is_wanted && self.has_change() && !approvals.any(|approval| approval.block.is_none())
    }

    fn has_change(&self) -> bool {
        match &self.checkout {
            Some(checkout) => !checkout.is_empty,
            None => self.product.as_ref().is_some_and(|product| !product.changed.is_empty()),
        }
    }
}

impl Board {
    /// The tasks with worktrees whose work any of `tasks` builds on, each after those that it builds on in turn.
    /// That is their ancestors, the work that was done for those, and the spawner whose files they began with.
    pub fn lineage(&self, tasks: impl IntoIterator<Item = TaskIx>) -> Vec<TaskIx> {
        let built_on = |ix: TaskIx| {
            let spawner = self.starts_from_spawner(ix).map(Visit::Own);
            spawner.into_iter().chain(self[ix].parents.iter().copied().map(Visit::Whole))
        };
        let tasks: Vec<TaskIx> = tasks.into_iter().collect();
        let mut pending: Vec<Visit> = tasks.iter().flat_map(|&ix| built_on(ix)).rev().collect();
        let mut seen = BTreeSet::new();
        seen.extend(if let [only] = tasks[..] { Some(Visit::Own(only)) } else { None });
        let mut lineage = Vec::new();
        while let Some(visit) = pending.pop() {
            match visit {
                _ if !seen.insert(visit) => {}
                Visit::Own(ix) => pending.extend(built_on(ix).chain([Visit::List(ix)]).rev()),
                Visit::Whole(ix) => pending.extend([Visit::Spawned(ix), Visit::Own(ix)]),
                Visit::Spawned(ix) => {
                    let visit = |&child: &TaskIx| match self[child].is_done() {
                        true => Visit::Whole(child),
                        false => Visit::Spawned(child),
                    };
                    pending.extend(self.spawned(ix).iter().rev().map(visit));
                }
                Visit::List(ix) => lineage.extend(self[ix].has_worktree_work().then_some(ix)),
            }
        }
        lineage
    }

    /// The spawner whose files `ix` starts from, as no ancestor has a worktree.
    pub fn starts_from_spawner(&self, ix: TaskIx) -> Option<TaskIx> {
        self.spawner_in_worktree(ix)
            .filter(|_| !self.ancestors(ix).iter().any(|&other| self[other].has_worktree_work()))
    }

    /// The nearest task that spawned `ix`, at any distance, and has a worktree.
    pub fn spawner_in_worktree(&self, ix: TaskIx) -> Option<TaskIx> {
        self.spawners(ix).find(|&by| self[by].spec.in_worktree())
    }

    /// The tasks in the merge queue, in their order.
    pub fn merge_queue(&self) -> impl Iterator<Item = TaskIx> + '_ {
        self.index.merge_queue.iter().map(|&(_, _, ix)| ix)
    }

    /// The merge to see to next: one that is under way, or else the first in the queue.
    pub fn next_merge(&self) -> Option<TaskIx> {
        self.merge_queue().min_by_key(|&ix| matches!(self[ix].merge(), MergeState::Queued(_)))
    }

    /// Whether the host is to start a process for the next merge.
    pub fn hosts_merges(&self) -> bool {
        self.merge_queue().any(|ix| self.setup.scope.covers(self[ix].mission))
    }

    /// The queue, if nothing is working on it or about to.
    pub fn stranded_merges(&self) -> impl Iterator<Item = TaskIx> + '_ {
        let is_stranded = match self.setup.queue_worker {
            QueueWorker::Nobody => !self.hosts_merges(),
            QueueWorker::AtWork => false,
            QueueWorker::Suspended { .. } => true,
        };
        self.merge_queue().filter(move |_| is_stranded)
    }

    /// The done tasks in sight with `merge: auto` or `pr` whose work has not landed, and is not on its way.
    pub fn unlanded_auto_merges(&self) -> impl Iterator<Item = TaskIx> + '_ {
        self.index.unmerged.iter().copied().filter(|&ix| {
            let task = &self[ix];
            task.spec.merge != MergeWhen::Manual && task.archived().is_none() && !task.merge().is_in_queue()
        })
    }

    pub fn failed_auto_merges(&self) -> impl Iterator<Item = TaskIx> + '_ {
        self.unlanded_auto_merges().filter(|&ix| matches!(self[ix].merge(), MergeState::Stopped(..)))
    }

    /// Whether nothing but a person's `merge` stands between the done work of `ix` and its target.
    pub fn is_ready_to_merge(&self, ix: TaskIx) -> bool {
        self.is_ready_but_for_assumptions(ix) && self.merge_rests_on(ix).is_empty()
    }

    fn is_ready_but_for_assumptions(&self, ix: TaskIx) -> bool {
        self[ix].pull_need() == Some(PullNeed::Ready)
            || self[ix].merge() == &MergeState::Unmerged && self.unapproved_work(ix).is_empty()
    }

    /// Whether a person has approved and confirmed all that a merge or a push of `ix` needs of them.
    pub fn may_land(&self, ix: TaskIx) -> bool {
        self.unapproved_work(ix).is_empty() && self.merge_rests_on(ix).is_empty()
    }

    /// The done tasks whose work a merge of `ix` would bring, and that a person has yet to approve.
    pub fn unapproved_work(&self, ix: TaskIx) -> Vec<TaskIx> {
        let mut tasks = self.lineage([ix]);
        tasks.push(ix);
        tasks.retain(|&other| self.index.unmerged.contains(&other) && self[other].needs_approval_to_merge());
        tasks
    }

    pub fn has_unapproved_work(&self, mission: MissionIx) -> bool {
        self.mergeable_in(mission).into_iter().any(|ix| !self.unapproved_work(ix).is_empty())
    }

    /// Whether `mission` has ended with work to review, and has a coordinator to send that back to.
    pub fn can_send_back(&self, mission: MissionIx) -> bool {
        let has_concluded = self.coordinator(mission).is_some_and(|ix| self[ix].is_done());
        has_concluded && self[mission].end.is_some() && self.has_unapproved_work(mission)
    }

    /// Whether any task has work that git could know more of.
    pub fn has_work_in_git(&self) -> bool {
        !self.worktree_tasks().is_empty() || self.shelved().any(|bundle| bundle.has_merged_work)
    }

    pub fn has_unmerged_work(&self) -> bool {
        self.index.unmerged.iter().any(|&ix| !self[ix].is_empty())
    }

    /// The done tasks that together build on all the worktree work of those tasks of `mission` that `count`.
    pub fn line_ends(&self, mission: MissionIx, counts: impl Fn(&Task) -> bool) -> Vec<TaskIx> {
        let is_work = |ix: &TaskIx| {
            let task = &self[*ix];
            task.mission == mission && task.is_done() && !task.is_examiner() && !task.is_delegated() && counts(task)
        };
        let work: Vec<TaskIx> = self.worktree_tasks().iter().copied().filter(is_work).collect();
        let built_on = reach(work.iter().copied(), |ix| self[ix].parents.iter().copied());
        work.into_iter().filter(|ix| !built_on.contains(ix)).collect()
    }

    /// What has landed along with the queued merge of `ix`: by the same command, or unasked in the same mission.
    pub fn merged_along(&self, ix: TaskIx) -> Lookup<Vec<TaskIx>> {
        let Some(request) = self[ix].merge().queued_request() else { return Ok(Vec::new()) };
        if request.route.is_remote() {
            return Ok(Vec::new());
        }
        let mission = self[ix].mission;
        let merges_itself = |task: &Task| task.spec.merge == MergeWhen::Auto && task.mission == mission;
        // The work of a batch that is still open never goes to the shelf.
        self.has_bundles(|bundle| merges_itself(&self[ix]) && bundle.mission == mission && bundle.has_merged_work)?;
        let lineage = BTreeSet::from_iter(self.lineage([ix]));
        let goes_with_it = |other: &TaskIx| {
            let Some(batch) = self[*other].landed.as_ref().and_then(|landed| landed.batch) else { return false };
            let is_unasked = merges_itself(&self[ix]) && merges_itself(&self[*other]) && !lineage.contains(other);
            !self[*other].is_dropped() && (batch == request.batch || request.stopped_in.contains(&batch) || is_unasked)
        };
        Ok(self.worktree_tasks().iter().copied().filter(goes_with_it).collect())
    }

    /// The tasks in memory that have had an attempt in a worktree. Those on the shelf are merged or archived.
    pub fn worktree_tasks(&self) -> &BTreeSet<TaskIx> {
        &self.index.worktree_tasks
    }

    /// Done work that a person has yet to merge, less what a later task would bring. A stranded merge counts too.
    pub fn awaiting_merge(&self) -> impl Iterator<Item = TaskIx> + '_ {
        let statuses = Status::ALL.into_iter().filter(|status| !status.is_finished() && self.has_unmerged_work());
        let unfinished = statuses.flat_map(|status| self.with_status(status)).copied();
        let mut last = self.last_unmerged(unfinished.filter(|&ix| self[ix].spec.in_worktree()));
        // Later work brings it along, and may be waiting for just this.
        let failing = self.finished_changes().filter(|&ix| self[ix].is_done() && self[ix].fails_old_tests());
        last.extend(Vec::from_iter(failing.filter(|ix| !last.contains(ix))));
        let is_left_alone = |task: &Task| match task.merge() {
            MergeState::Unmerged => true,
            MergeState::Stopped(..) => !task.goes_by_pull(),
            _ => false,
        };
        let unqueued = last.into_iter().filter(move |&ix| self[ix].checkout.is_some() && is_left_alone(&self[ix]));
        // Its assumption stands for it in the inbox, unless there is something else to do about it.
        let only_awaits_assumption =
            |ix: TaskIx| !self.merge_rests_on(ix).is_empty() && self.is_ready_but_for_assumptions(ix);
        let for_a_person = self.pulls_in_need().chain(unqueued).filter(move |&ix| !only_awaits_assumption(ix));
        for_a_person.chain(self.stranded_merges())
    }

    /// The tasks whose merges would bring all the done work of `mission`.
    pub fn mergeable_in(&self, mission: MissionIx) -> Vec<TaskIx> {
        let mut last = self.last_unmerged(std::iter::empty());
        last.retain(|&ix| self[ix].mission == mission);
        last
    }

    /// The unmerged tasks that would bring a change, and that neither another nor one of `unfinished` builds on.
    fn last_unmerged(&self, unfinished: impl Iterator<Item = TaskIx>) -> Vec<TaskIx> {
        if !self.has_unmerged_work() {
            return Vec::new();
        }
        let is_in_sight = |ix: &TaskIx| self[*ix].archived().is_none() && !self[*ix].is_dropped();
        let unmerged = || self.index.unmerged.iter().copied().filter(is_in_sight);
        let carried = BTreeSet::from_iter(self.lineage(unmerged().chain(unfinished)));
        // A measure or a judge only carries its mission's work, so the latest stands for them all.
        let is_superseded = |ix: TaskIx| {
            let is_later = |later: TaskIx| later > ix && self[later].mission == self[ix].mission;
            self[ix].is_examiner() && unmerged().any(|later| self[later].is_examiner() && is_later(later))
        };
        unmerged().filter(|&ix| !carried.contains(&ix) && !is_superseded(ix) && self.has_work_to_merge(ix)).collect()
    }

    /// Whether it is done, and a merge of it would bring a change.
    pub fn has_work_to_merge(&self, ix: TaskIx) -> bool {
        self.index.unmerged.contains(&ix)
            && (self[ix].has_change() || self.unmerged_ancestors(ix).into_iter().any(|other| self[other].has_change()))
    }

    /// The done tasks of its lineage that are not merged.
    pub fn unmerged_ancestors(&self, ix: TaskIx) -> Vec<TaskIx> {
        let mut lineage = self.lineage([ix]);
        lineage.retain(|other| self.index.unmerged.contains(other));
        lineage
    }
}
