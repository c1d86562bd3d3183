//! What the board does about all that happens on a pull request. Another process asks, and tells here what it saw.

use super::mending::{check_can_hand_back, hand_back};
use crate::base::error::{Error, Result};
use crate::base::text::counted;
use crate::board::event::TaskEvent;
use crate::board::merging::pull::{
    Comment, FailedJob, Footing, Pull, PullChecks, PullReview, PullState, Push, Standing,
};
use crate::board::merging::{Landed, MergeProblem, MergeRequest, MergeState, Route};
use crate::board::{Task, TaskIx};
use crate::engine::reply::Reply;
use crate::engine::transaction::Transaction;
use serde::{Deserialize, Serialize};
use std::sync::Arc;

/// The answer about one pull request.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Sighting {
    pub task: TaskIx,
    /// What the board had pushed when it asked. After another push, the answer is out of date.
    pub pushed: String,
    /// The error says why there is no answer.
    pub seen: std::result::Result<Seen, String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Seen {
    pub state: PullState,
    /// The commit that brought it to its task's target, which this repository now has.
    pub merged_as: Option<String>,
    pub head: String,
    pub has_conflict: bool,
    /// Those of `head`.
    pub checks: PullChecks,
    pub failed: Vec<FailedJob>,
    /// The names of those that fail on its base too, which `failed` leaves out.
    pub failed_on_base: Vec<String>,
    pub review: PullReview,
    pub comments: Vec<Comment>,
}

fn update(tx: &mut Transaction, ix: TaskIx, change: impl FnOnce(&mut Pull)) {
    let mut pull = tx.board[ix].pull.as_deref().cloned().unwrap_or_default();
    change(&mut pull);
    if tx.board[ix].pull.as_deref() != Some(&pull) {
        tx.task_event(ix, TaskEvent::Pull(pull.into()));
    }
}

fn enter(tx: &mut Transaction, ix: TaskIx, state: MergeState) {
    tx.task_event(ix, TaskEvent::Merge(state));
}

/// It is built, checked and pushed anew, behind all else that is queued. Work that awaits a person stays as it is.
fn queue_again(tx: &mut Transaction, ix: TaskIx, request: &MergeRequest) {
    if !tx.board.may_land(ix) {
        return;
    }
    let request = MergeRequest { batch: tx.board.seq() + 1, position: 0, ..request.clone() };
    enter(tx, ix, MergeState::Queued(request.into()));
}

/// `request`, for keeping its pull request up to date. What a person said for one push or merge does not last.
pub(super) fn for_later_pushes(request: &MergeRequest) -> Arc<MergeRequest> {
    MergeRequest { route: Route::PULL, is_verified: true, message: None, ..request.clone() }.into()
}

pub(super) fn note_push(tx: &mut Transaction, ix: TaskIx, request: &MergeRequest, push: Push) {
    update(tx, ix, |pull| {
        if pull.state != PullState::Open || pull.push.url != push.url {
            *pull = Pull::default();
        }
        if pull.push.commit != push.commit {
            pull.checks = if push.is_followed { PullChecks::Pending } else { PullChecks::Unknown };
            (pull.head, pull.failing_on_base) = (push.commit.clone(), Vec::new());
        }
        (pull.push, pull.fault) = (push, None);
    });
    enter(tx, ix, MergeState::Sent(for_later_pushes(request)));
}

/// The remote answers again, so what could not be sent is.
pub(super) fn send_again(tx: &mut Transaction) {
    for ix in Vec::from_iter(tx.board.pull_tasks()) {
        if let MergeState::Stopped(request, problem) = tx.board[ix].merge().clone()
            && let MergeProblem::Unreachable(_) = *problem
        {
            queue_again(tx, ix, &request);
        }
    }
}

pub(super) fn take_in(tx: &mut Transaction, Sighting { task: ix, pushed, seen }: Sighting) {
    if tx.board.get(ix).and_then(Task::followed_pull).is_none_or(|pull| pull.push.commit != pushed) {
        return;
    }
    let seen = match seen {
        Ok(seen) => seen,
        Err(fault) => return update(tx, ix, |pull| (pull.fault, pull.checks) = (Some(fault), PullChecks::Unknown)),
    };
    let is_ours = seen.head == pushed;
    let next_seq = tx.board.seq() + 1;
    update(tx, ix, |pull| {
        (pull.state, pull.head, pull.review, pull.fault) = (seen.state, seen.head.clone(), seen.review, None);
        pull.checks = if is_ours { seen.checks } else { PullChecks::Pending };
        pull.failing_on_base = if is_ours && seen.failed.is_empty() { seen.failed_on_base.clone() } else { Vec::new() };
        for comment in &seen.comments {
            if !pull.known_comments.contains(&comment.id) {
                pull.known_comments.push(comment.id.clone());
                pull.comments.push(comment.clone());
                pull.commented_seq = next_seq;
            }
        }
    });
    match (seen.state, tx.board[ix].merge().clone()) {
        (PullState::Merged, _) => note_merged(tx, ix, seen.merged_as),
        (PullState::Closed, MergeState::Sent(request) | MergeState::Stopped(request, _)) => {
            enter(tx, ix, MergeState::Stopped(request, MergeProblem::Closed.into()))
        }
        // Whatever is under way would open another, which nobody has asked for.
        (PullState::Closed, MergeState::Fixing(..)) => enter(tx, ix, MergeState::Unmerged),
        (PullState::Open, MergeState::Sent(request)) if !is_ours || seen.has_conflict => queue_again(tx, ix, &request),
        (PullState::Open, MergeState::Sent(request)) if !seen.failed.is_empty() => {
            let is_repeat = tx.board[ix].pull.as_ref().is_some_and(|pull| pull.blamed.as_ref() == Some(&pushed));
            let problem = if is_repeat { MergeProblem::Unmended } else { MergeProblem::PullFailed(seen.failed) };
            update(tx, ix, |pull| pull.blamed = Some(pushed));
            enter(tx, ix, MergeState::Stopped(request, problem.into()));
        }
        (PullState::Open, MergeState::Stopped(request, problem)) => match *problem {
            MergeProblem::PullFailed(_) | MergeProblem::Unmended if !is_ours || seen.failed.is_empty() => {
                enter(tx, ix, MergeState::Sent(request))
            }
            _ => {}
        },
        _ => {}
    }
}

/// With no `commit`, it went into another branch than its target, and so is still to be merged.
fn note_merged(tx: &mut Transaction, ix: TaskIx, commit: Option<String>) {
    let Some(Push { brings, remote, .. }) = tx.board[ix].pull.as_ref().map(|pull| pull.push.clone()) else { return };
    let batch = Some(tx.board.seq() + 1);
    for (task, head) in brings {
        if let Some(commit) = commit.clone().filter(|_| tx.board.get(task).is_some_and(Task::is_done)) {
            let landed = Landed { commit, head, batch, remote: Some(remote.clone()) };
            tx.task_event(task, TaskEvent::Merged(landed.into()));
        }
    }
    if matches!(tx.board[ix].merge(), MergeState::Sent(_) | MergeState::Stopped(..) | MergeState::Fixing(..)) {
        enter(tx, ix, MergeState::Unmerged);
    }
}

/// Keeps each pull request on its footing, and hands back what an agent can mend.
pub fn tend(tx: &mut Transaction) {
    for ix in Vec::from_iter(tx.board.pull_tasks()) {
        match tx.board[ix].merge().clone() {
            MergeState::Waiting(request) if !matches!(tx.board.footing(ix), Footing::Awaits(_)) => {
                queue_again(tx, ix, &request)
            }
            MergeState::Sent(request) if has_lost_its_footing(tx, ix) => queue_again(tx, ix, &request),
            MergeState::Sent(request) => pass_on_trusted_comments(tx, ix, request),
            MergeState::Stopped(request, problem)
                if problem.is_in_the_work() && *problem != MergeProblem::Unmended && may_hand_back(tx, ix, true) =>
            {
                update(tx, ix, |pull| pull.fixes += 1);
                hand_back(tx, ix, request, problem);
            }
            _ => {}
        }
    }
}

fn has_lost_its_footing(tx: &Transaction, ix: TaskIx) -> bool {
    let Some(own) = tx.board[ix].followed_pull() else { return false };
    match tx.board.footing(ix) {
        Footing::Target => own.push.stacked_on.is_some(),
        Footing::Pull(below) => {
            own.push.stacked_on.as_ref() != tx.board[below].followed_pull().map(|it| &it.push.commit)
        }
        Footing::Awaits(_) => false,
    }
}

/// `is_counted` says that no person asked for it, so that `max_fixes` holds.
fn may_hand_back(tx: &Transaction, ix: TaskIx, is_counted: bool) -> bool {
    let has_fixes_left = |pull: &Pull| !is_counted || pull.fixes < tx.board.setup.rules.max_fixes;
    tx.board[ix].followed_pull().is_some_and(has_fixes_left) && check_can_hand_back(&tx.board, ix).is_ok()
}

fn pass_on_trusted_comments(tx: &mut Transaction, ix: TaskIx, request: Arc<MergeRequest>) {
    let all = tx.board[ix].followed_pull().into_iter().flat_map(|pull| &pull.comments);
    let trusted = Vec::from_iter(all.filter(|comment| comment.standing != Standing::Other).cloned());
    let is_counted = trusted.iter().all(|comment| comment.standing == Standing::Named);
    if !trusted.is_empty() && may_hand_back(tx, ix, is_counted) {
        update(tx, ix, |pull| {
            pull.comments.retain(|comment| comment.standing == Standing::Other);
            pull.fixes = if is_counted { pull.fixes + 1 } else { 0 };
        });
        hand_back(tx, ix, request, MergeProblem::Commented(trusted).into());
    }
}

pub(super) fn forget_fixes(tx: &mut Transaction, ix: TaskIx) {
    if tx.board[ix].pull.is_some() {
        update(tx, ix, |pull| pull.fixes = 0);
    }
}

/// A person sends the waiting comments on to the agent, or dismisses them. `seen` is the event that brought them.
pub fn decide_on_comments(tx: &mut Transaction, ix: TaskIx, seen: Option<u64>, is_sent_on: bool) -> Result<Reply> {
    let task = &tx.board[ix];
    let (MergeState::Sent(request), Some(pull)) = (task.merge().clone(), task.followed_pull()) else {
        return Err(Error::refused(format!("{} has no comments that wait", task.id)));
    };
    if seen.is_some_and(|seen| seen != task.asked_seq()) {
        return Err(Error::refused(format!("{} has had another comment meanwhile", task.id)).hint("read it first"));
    }
    let (id, comments) = (task.id.clone(), pull.comments.clone());
    let count = counted(comments.len(), "comment");
    is_sent_on.then(|| check_can_hand_back(&tx.board, ix)).transpose()?;
    update(tx, ix, |pull| pull.comments.clear());
    if !is_sent_on {
        return Ok(Reply::saying(format!("dismissed {count} on {id}")));
    }
    forget_fixes(tx, ix);
    hand_back(tx, ix, request, MergeProblem::Commented(comments).into());
    Ok(Reply::saying(format!("sent {count} on to {id}")))
}
