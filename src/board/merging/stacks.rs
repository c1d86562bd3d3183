//! Which tasks go by pull request, what those need, and which is based on which.

use super::merge::{MergeProblem, MergeState, Route};
use super::pull::{Footing, Pull, PullChecks, PullNeed, PullReview, PullState};
use crate::board::plans::MergeWhen;
use crate::board::{Board, Task, TaskIx};
use std::collections::BTreeSet;

impl Task {
    /// Its pull request, while the board asks about that.
    pub fn followed_pull(&self) -> Option<&Pull> {
        self.pull.as_deref().filter(|pull| pull.push.is_followed && pull.state == PullState::Open)
    }

    /// The remote on whose copy of its target its work is merged, or is going to be.
    pub fn remote(&self) -> Option<&str> {
        let landed_on = self.landed.as_ref().and_then(|landed| landed.remote.as_deref());
        self.followed_pull().map(|pull| pull.push.remote.as_str()).or(landed_on)
    }

    pub fn is_sent(&self) -> bool {
        matches!(self.merge(), MergeState::Sent(_))
    }

    /// Whether it has a pull request that is followed, or is to get one.
    pub fn goes_by_pull(&self) -> bool {
        let is_only_remembered = self.is_sent() && self.followed_pull().is_none();
        let is_asked_for = self.merge().request().is_some_and(|request| request.route.is_remote());
        self.followed_pull().is_some() || is_asked_for && !is_only_remembered
    }

    /// Why it could not be sent, or its pull request asked about.
    pub fn remote_fault(&self) -> Option<&str> {
        match self.merge() {
            MergeState::Stopped(_, problem) if let MergeProblem::Unreachable(cause) = &**problem => Some(cause),
            MergeState::Sent(_) => self.followed_pull()?.fault.as_deref(),
            _ => None,
        }
    }

    /// Whether its work is on a pull request that could be merged into its target.
    pub fn can_be_merged_there(&self) -> bool {
        let is_as_sent = match self.merge() {
            MergeState::Stopped(_, problem) => matches!(**problem, MergeProblem::NotMergedThere(_)),
            _ => self.is_sent(),
        };
        is_as_sent && self.followed_pull().is_some()
    }

    pub fn pull_need(&self) -> Option<PullNeed> {
        let pull = self.followed_pull().filter(|_| self.is_sent())?;
        let is_ready = pull.checks == PullChecks::Passed && pull.review == PullReview::Approved;
        match () {
            () if !pull.comments.is_empty() => Some(PullNeed::Comments),
            () if pull.fault.is_some() => Some(PullNeed::Unreachable),
            () if !pull.failing_on_base.is_empty() => Some(PullNeed::BaseFails),
            () => (is_ready && pull.push.stacked_on.is_none()).then_some(PullNeed::Ready),
        }
    }
}

impl Board {
    /// The tasks in sight that go by pull request.
    pub fn pull_tasks(&self) -> impl Iterator<Item = TaskIx> + '_ {
        self.index.pulls.iter().copied().filter(|&ix| self[ix].archived().is_none())
    }

    /// Whether there is anything to ask a remote about.
    pub fn has_pulls_to_follow(&self) -> bool {
        self.pull_tasks().any(|ix| self[ix].followed_pull().is_some() || self[ix].remote_fault().is_some())
    }

    /// Those of them that need a person. One stands for all that a remote is out of reach of.
    pub fn pulls_in_need(&self) -> impl Iterator<Item = TaskIx> + '_ {
        let mut has_named_outage = false;
        self.pull_tasks().filter(move |&ix| match (self[ix].pull_need(), self[ix].remote_fault()) {
            (Some(PullNeed::Comments), _) => true,
            (_, Some(_)) => !std::mem::replace(&mut has_named_outage, true),
            (need, None) => need.is_some() || matches!(self[ix].merge(), MergeState::Stopped(..)),
        })
    }

    /// The way that the work of `ix` goes when a person names none.
    pub fn usual_route(&self, ix: TaskIx) -> Route {
        match () {
            () if self[ix].can_be_merged_there() => Route::There,
            () if self[ix].spec.merge == MergeWhen::Pr || self[ix].goes_by_pull() => Route::PULL,
            () if self.footing(ix) != Footing::Target => Route::PULL,
            () => Route::Local,
        }
    }

    /// Work that has no pull request of its own goes with that of the task that builds on it.
    pub fn footing(&self, ix: TaskIx) -> Footing {
        let mut below = self.lineage([ix]);
        below.retain(|&other| self[other].goes_by_pull() && !self[other].is_merged() && !self[other].is_dropped());
        let covered = BTreeSet::from_iter(below.iter().flat_map(|&other| self.lineage([other])));
        below.retain(|other| !covered.contains(other));
        match below[..] {
            [] => Footing::Target,
            [only] if self[only].can_be_merged_there() => Footing::Pull(only),
            _ => Footing::Awaits(below),
        }
    }
}
