//! Which work is to be proved or rehearsed, and which answers still hold.

use super::proof::{Clash, Proof, Rehearsal};
use crate::base::glob;
use crate::board::task::BlockKind;
use crate::board::{Board, MissionIx, Status, Task, TaskIx};
use crate::change::hunks::is_test_by_convention;

impl Task {
    /// Whether it has a change that is done or in review, and not merged.
    pub fn has_finished_change(&self) -> bool {
        let is_at_rest = self.block_kind().is_some_and(BlockKind::is_approvable) || self.is_done() && !self.is_merged();
        is_at_rest && self.checkout.as_ref().is_some_and(|checkout| !checkout.is_empty)
    }

    /// That of its present change.
    pub fn proof(&self) -> Option<&Proof> {
        let is_at_work = matches!(self.status(), Status::Todo | Status::Ready | Status::Running);
        let head = &self.checkout.as_ref().filter(|checkout| !checkout.is_empty && !is_at_work)?.head;
        self.last_proof.as_deref().filter(|proof| proof.head == *head)
    }

    pub fn fails_old_tests(&self) -> bool {
        self.has_finished_change() && self.proof().is_some_and(Proof::needs_a_person)
    }

    pub fn rehearsal(&self) -> Option<&Rehearsal> {
        self.last_rehearsal.as_deref().filter(|rehearsal| match &rehearsal.head {
            _ if self.archived().is_some() => false,
            Some(head) => self.has_finished_change() && self.checkout.as_ref().is_some_and(|it| it.head == *head),
            None => self.live().is_some(),
        })
    }
}

impl Board {
    /// `path` is from the project root.
    pub fn is_test_file(&self, path: &str) -> bool {
        let globs = &self.setup.rules.test_globs;
        is_test_by_convention(path) || !globs.is_empty() && glob::matcher(globs.iter().cloned()).is_match(path)
    }

    /// Its own checks, or else those of a merge.
    pub fn can_be_proved(&self, ix: TaskIx) -> bool {
        let has_merge_checks = self.setup.rules.merge_checks.as_ref().is_some_and(|checks| !checks.is_empty());
        self[ix].spec.in_worktree() && (self[ix].spec.has_commands_to_pass() || has_merge_checks)
    }

    /// Whether the board is to prove it by itself, and has yet to.
    pub fn lacks_proof(&self, ix: TaskIx) -> bool {
        let task = &self[ix];
        let touches_tests = || task.product.iter().flat_map(|it| &it.changed).any(|path| self.is_test_file(path));
        self.setup.rules.proves
            && self.can_be_proved(ix)
            && task.has_finished_change()
            && task.archived().is_none()
            && task.proof().is_none()
            && (task.last_proof.is_some() || touches_tests())
    }

    /// The tasks in sight whose change is finished, the oldest first.
    pub fn finished_changes(&self) -> impl Iterator<Item = TaskIx> + '_ {
        let at_rest = self.index.unmerged.union(self.with_status(Status::Blocked)).copied();
        at_rest.filter(|&ix| self[ix].has_finished_change() && self[ix].archived().is_none())
    }

    /// The next task for a host to prove. What a person has asked for comes first.
    pub fn next_proof(&self) -> Option<TaskIx> {
        let hosted = || self.finished_changes().filter(|&ix| self.setup.scope.covers(self[ix].mission));
        hosted().find(|&ix| self[ix].probing.is_some()).or_else(|| hosted().find(|&ix| self.lacks_proof(ix)))
    }

    /// The done work that a mission's verdict has to wait for: for its proof, or for a person's word on that.
    pub fn unproven_in(&self, mission: MissionIx) -> impl Iterator<Item = TaskIx> + '_ {
        let is_open = self[mission].rubric().is_some() && self[mission].end.is_none();
        let done = is_open.then(|| self.finished_changes()).into_iter().flatten();
        let own = done.filter(move |&ix| self[ix].mission == mission && self[ix].is_done());
        own.filter(|&ix| self.lacks_proof(ix) || self[ix].fails_old_tests())
    }

    /// Those that none of its tasks has since moved on from.
    pub fn clashes(&self, ix: TaskIx) -> impl Iterator<Item = &Clash> {
        let still_has = |other: TaskIx, clash: &Clash| {
            self.get(other).and_then(Task::rehearsal).is_some_and(|rehearsal| rehearsal.clashes.contains(clash))
        };
        let all = self[ix].rehearsal().into_iter().flat_map(|rehearsal| &rehearsal.clashes);
        all.filter(move |clash| clash.tasks.iter().all(|&other| still_has(other, clash)))
    }

    /// The approved work that clashes with nothing, and builds on nothing that does.
    pub fn mergeable_together(&self) -> Vec<TaskIx> {
        let is_clear = |ix: TaskIx| self.clashes(ix).next().is_none();
        let ready = self.finished_changes().filter(|&ix| self[ix].is_done() && self.is_ready_to_merge(ix));
        ready.filter(|&ix| is_clear(ix) && self.unmerged_ancestors(ix).into_iter().all(is_clear)).collect()
    }
}
