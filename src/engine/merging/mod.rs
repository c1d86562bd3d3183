//! What the board knows of tasks' work in git, and when that joins the merge queue.

mod mending;
pub mod pulls;
pub mod queue;
pub mod trials;

use super::Lookup;
use super::transaction::Transaction;
use crate::base::error::{Error, Result};
use crate::base::text::{gist, listed, shell_word};
use crate::board::event::TaskEvent;
use crate::board::merging::Route;
use crate::board::merging::proof::Proof;
use crate::board::merging::{Checkout, MergeFinding, MergeProblem, MergeRequest, MergeState, Observation};
use crate::board::plans::MergeWhen;
use crate::board::task::{Acceptance, Doubt};
use crate::board::{Board, TaskIx};
use std::collections::BTreeSet;
use std::sync::Arc;

/// `ix` has just become done.
pub fn queue_if_due(tx: &mut Transaction, ix: TaskIx) {
    let task = &tx.board[ix];
    let by_pull = task.spec.merge == MergeWhen::Pr || task.followed_pull().is_some();
    let is_auto = (by_pull || task.spec.merge == MergeWhen::Auto) && tx.board.has_work_to_merge(ix);
    let next = match (task.merge(), &task.checkout) {
        (MergeState::Unmerged, _) if !is_auto => return,
        _ if !tx.board.may_land(ix) => match task.merge() {
            MergeState::Fixing(..) => MergeState::Unmerged,
            _ => return,
        },
        // Its plan has made a question of it meanwhile.
        (MergeState::Fixing(..), _) if !task.spec.in_worktree() => MergeState::Unmerged,
        // Its work has passed no gate, so only a person's own command may land it.
        (MergeState::Fixing(..), _) if task.acceptance() == Some(&Acceptance::Resolved) => MergeState::Unmerged,
        _ if task.acceptance() == Some(&Acceptance::Resolved) => return,
        (MergeState::Fixing(request, _), _) => MergeState::Queued(request.clone()),
        (_, Some(checkout)) if is_auto => {
            let request = if by_pull { MergeRequest::pull } else { MergeRequest::plain }(checkout.target_or_head());
            let request = Arc::new(MergeRequest { batch: tx.board.seq() + 1, ..request });
            match request.branch() {
                Some(_) => MergeState::Queued(request),
                None => MergeState::Stopped(request, MergeProblem::Detached.into()),
            }
        }
        _ => return,
    };
    tx.task_event(ix, TaskEvent::Merge(next));
}

/// A person approves this done work. Returns the words for that.
pub fn approve_for_merge(tx: &mut Transaction, approved: &BTreeSet<TaskIx>) -> String {
    let work = describe(&tx.board, &Vec::from_iter(approved.iter().copied()));
    for &ix in approved {
        accept_proof(tx, ix);
        tx.task_event(ix, TaskEvent::Approved);
    }
    let freed = approved.iter().flat_map(|&ix| tx.board.descendants(ix)).chain(approved.iter().copied());
    for ix in BTreeSet::from_iter(freed) {
        if tx.board[ix].is_done() && tx.board[ix].merge() == &MergeState::Unmerged {
            tx.as_board(|tx| queue_if_due(tx, ix));
        }
    }
    format!("approved {work}")
}

/// A person who approves `ix` has been shown that it fails the old tests, if it does.
pub fn accept_proof(tx: &mut Transaction, ix: TaskIx) {
    if let Some(proof) = tx.board[ix].proof().filter(|proof| proof.needs_a_person()) {
        tx.task_event(ix, TaskEvent::Proved(Proof { is_accepted: true, ..proof.clone() }.into()));
    }
}

/// Names what is in doubt, as an approval accepts that too.
fn describe(board: &Board, tasks: &[TaskIx]) -> String {
    let ids = listed(tasks.iter().map(|&ix| &board[ix].id), 10);
    let failing = tasks.iter().filter_map(|&ix| board[ix].proof().filter(|proof| proof.needs_a_person()));
    let changed = listed(failing.flat_map(|proof| &proof.changed_tests), 5);
    match &Vec::from_iter(BTreeSet::from_iter(tasks.iter().flat_map(|&ix| board[ix].doubts())))[..] {
        [] if !changed.is_empty() => format!("the work of {ids} (it fails the old tests, and changes {changed})"),
        [] => format!("the work of {ids}"),
        doubts => format!("the work of {ids} (it {})", Doubt::summary(doubts)),
    }
}

/// Refuses to let the work of `ix` leave its worktree before a person has approved what needs that.
pub fn check_approved(board: &Board, ix: TaskIx) -> Result<()> {
    check_confirmed(board, ix)?;
    let unapproved = board.unapproved_work(ix);
    if unapproved.is_empty() {
        return Ok(());
    }
    let name = board.name(ix);
    Err(Error::refused(format!("{} awaits your review", describe(board, &unapproved))).hint(format!(
        "read it with `dagboard diff {0} --all`, and accept it with `dagboard approve {0}`",
        shell_word(&name)
    )))
}

pub fn check_confirmed(board: &Board, ix: TaskIx) -> Result<()> {
    let makers = board.merge_rests_on(ix);
    let Some((&maker, assumption)) = makers.first().and_then(|it| Some((it, board[*it].open_assumptions().next()?)))
    else {
        return Ok(());
    };
    let (answer, question) = (gist(&assumption.guess.answer, 60), gist(&assumption.guess.question, 100));
    let name = board.name(maker);
    Err(Error::refused(format!("{} rests on an assumption of {name}: \"{answer}\" ({question})", board[ix].id)).hint(
        format!(
            "confirm that with `dagboard approve {0}`, or correct it with `dagboard unblock {0} --context TEXT`",
            shell_word(&name)
        ),
    ))
}

/// Returns whether it did.
pub fn withdraw_merge(tx: &mut Transaction, ix: TaskIx) -> bool {
    let can = tx.board.get(ix).is_some_and(|task| task.merge().can_be_withdrawn());
    if can {
        let there = tx.board[ix].merge().request().filter(|request| request.route == Route::There);
        let next = there.map_or(MergeState::Unmerged, |request| MergeState::Sent(pulls::for_later_pushes(request)));
        tx.task_event(ix, TaskEvent::Merge(next));
    }
    can
}

/// Puts the merge that is being checked back in the queue, which ends its checks.
pub fn interrupt_merges(tx: &mut Transaction) {
    for ix in tx.board.merge_queue().collect::<Vec<_>>() {
        if let MergeState::Checking(request) = tx.board[ix].merge() {
            tx.task_event(ix, TaskEvent::Merge(MergeState::Queued(request.clone())));
        }
    }
}

pub fn note_checkout(tx: &mut Transaction, ix: TaskIx, checkout: Checkout) {
    if tx.board[ix].checkout.as_deref() != Some(&checkout) {
        tx.task_event(ix, TaskEvent::Checkout(checkout.into()));
    }
}

pub fn observe(tx: &mut Transaction, observations: &[Observation]) -> Lookup<()> {
    tx.board.has_tasks(observations.iter().map(|seen| seen.ix))?;
    for Observation { ix, task, checkout, finding } in observations.iter().cloned() {
        if tx.board.get(ix) != Some(&*task) {
            continue;
        }
        note_checkout(tx, ix, checkout);
        match finding {
            Some(MergeFinding::Merged(landed)) => tx.task_event(ix, TaskEvent::Merged(landed.into())),
            Some(MergeFinding::Unmerged) => tx.task_event(ix, TaskEvent::Merge(MergeState::Unmerged)),
            None => {}
        }
    }
    Ok(())
}
