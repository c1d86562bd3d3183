//! A keeper's updates, and what follows an attempt's end.

use super::boundaries::ChangedPaths;
use super::disposition::Disposition;
use super::keepers::{Ending, Exit, Gates, KeeperUpdate};
use super::own::progress;
use crate::base::units::{Delay, Time};
use crate::board::event::{Event, TaskEvent};
use crate::board::mission::Usage;
use crate::board::task::{
    AttemptEnd, AttemptResult, Block, Checks, Fault, Interruption, LiveAttempt, Origin, Session, SpawnerPhase, Stall,
};
use crate::board::{AttemptId, TaskIx};
use crate::engine::consequences::settle;
use crate::engine::finishing::conclude;
use crate::engine::merging::note_checkout;
use crate::engine::missions::rounds::give_up;
use crate::engine::spawning::phases::{accept_claim, would_yield, yield_to_spawned};
use crate::engine::spawning::reconcile::reconcile_worktrees;
use crate::engine::steering::note_heard;
use crate::engine::steering::requests::follow_conversation;
use crate::engine::transaction::Transaction;
use crate::output::product::Claim;
use std::sync::Arc;

const RATE_LIMITS_BEFORE_ASKING: u32 = 10;

pub fn keeper_update(tx: &mut Transaction, attempt: AttemptId, update: KeeperUpdate) {
    let ix = attempt.task;
    let Some(live) = tx.board.get(ix).and_then(|task| task.live()).filter(|live| live.serial == attempt.serial) else {
        return;
    };
    match update {
        KeeperUpdate::Progress(text) => progress(tx, ix, &text),
        KeeperUpdate::Activity(activity) if activity != live.activity => {
            tx.task_event(ix, TaskEvent::Activity(activity))
        }
        KeeperUpdate::Activity(_) => {}
        KeeperUpdate::Checkout(checkout) => note_checkout(tx, ix, checkout),
        KeeperUpdate::Metered(total) => meter(tx, ix, total),
        KeeperUpdate::Conversation(state) => follow_conversation(tx, ix, *state),
        KeeperUpdate::Ended(ending) => end_attempt(tx, ix, live.clone(), *ending),
    }
    settle(tx);
}

fn meter(tx: &mut Transaction, ix: TaskIx, total: Usage) {
    let counted = tx.board[ix].live().map(|live| live.metered).unwrap_or_default();
    let usage = total.beyond(counted);
    if counted + usage != counted {
        tx.task_event(ix, TaskEvent::Used { usage, metered: true });
    }
}

fn end_attempt(tx: &mut Transaction, ix: TaskIx, live: LiveAttempt, ending: Ending) {
    meter(tx, ix, ending.metered);
    note_heard(tx, ix, &ending.heard);
    if let (Exit::Conflict { parents, files }, None) = (&ending.exit, &live.stop) {
        tx.task_event(ix, TaskEvent::Withdrawn);
        return reconcile_worktrees(tx, ix, parents, files.clone());
    }
    if let Some(checkout) = ending.checkout.clone() {
        note_checkout(tx, ix, checkout);
    }
    let changed = ChangedPaths::after(&tx.board, ix, &ending);
    let disposition = Disposition::of(&tx.board, ix, &live, &ending, &changed);
    let task = &tx.board[ix];
    let started = task.attempts.last().map_or(tx.now, |attempt| attempt.counted_from());
    let end = AttemptEnd {
        at: ending.at.min(tx.now).max(started),
        result: result_of(tx, ix, &live, &ending, &disposition),
        checks: match ending.gates {
            Gates::Passed => {
                let verified = Some(ending.verified).filter(|commands| !commands.is_empty());
                let verify = verified.unwrap_or_else(|| tx.board.setup.rules.defaults.shown_commands(&task.spec));
                Checks::of(&task.spec, verify, ending.checkout.as_ref(), ending.was_confined).into()
            }
            Gates::NotRun | Gates::Failed(_) | Gates::Held(_) | Gates::Stopped | Gates::CannotRun(_) => Arc::default(),
        },
        // A keeper that was killed leaves no word of the conversation.
        session: ending.session.or(live.conversation.session.clone().map(|id| Session {
            agent: task.spec.worker().to_owned(),
            id,
            totals: live.metered,
        })),
        strays: changed.strays,
        doubts: changed.doubts,
    };
    tx.task_event(ix, TaskEvent::Ended(end.into()));
    match disposition {
        Disposition::Cancelled(cause) => tx.task_event(ix, TaskEvent::Cancelled(cause)),
        Disposition::Interrupted(Interruption::TakenOver) => {
            tx.discard_product(ix);
            tx.block(ix, Block::TakenOver);
        }
        Disposition::Interrupted(Interruption::Redone) => {
            tx.discard_product(ix);
            tx.enqueue(ix);
        }
        Disposition::Interrupted(_) => tx.enqueue(ix),
        Disposition::Blocked(block, product) => {
            if let Some(product) = product {
                tx.produce(ix, product);
            }
            tx.block(ix, block);
        }
        Disposition::Failed(fault) => strike(tx, ix, fault),
        Disposition::RateLimited(until) => rate_limit(tx, ix, until),

        Disposition::MissionFailed(product) => give_up(tx, ix, product),
        Disposition::Yielded(product) => yield_to_spawned(tx, ix, product),
        Disposition::Succeeded(product) => {
            tx.produce(ix, product);
            if accept_claim(tx, ix, live.reported_seq.unwrap_or(live.serial)) {
                conclude(tx, ix);
            }
        }
    }
}

fn result_of(
    tx: &Transaction,
    ix: TaskIx,
    live: &LiveAttempt,
    ending: &Ending,
    disposition: &Disposition,
) -> AttemptResult {
    let task = &tx.board[ix];
    match disposition {
        Disposition::Cancelled(cause) => AttemptResult::Cancelled(cause.clone()),
        Disposition::Interrupted(Interruption::Redone) => {
            AttemptResult::Interrupted { cause: Interruption::Redone, unchecked: None }
        }
        Disposition::Interrupted(cause) => {
            let had_finished = ending.gates == Gates::Stopped || ending.exit == Exit::Success;
            let claim = || Arc::new(Claim { report: live.report.clone(), said: ending.said.clone() });
            AttemptResult::Interrupted {
                cause: cause.clone(),
                unchecked: task.unchecked.clone().or(had_finished.then(claim)),
            }
        }
        Disposition::Blocked(block, _) => AttemptResult::Blocked(block.clone()),
        Disposition::Failed(fault) => AttemptResult::Failed(fault.clone()),
        Disposition::RateLimited(until) if *until > Some(tx.now) => AttemptResult::UsageLimited,
        Disposition::RateLimited(_) => AttemptResult::RateLimited,
        Disposition::MissionFailed(_) if !tx.board.is_under_rubric(ix) => AttemptResult::Done,
        Disposition::Yielded(_) | Disposition::MissionFailed(_) => AttemptResult::Yielded,
        // A spawner that only heard news, and goes back to waiting, claimed nothing new.
        Disposition::Succeeded(_)
            if task.spawning.phase == SpawnerPhase::Listening
                && task.unchecked.is_none()
                && live.report.is_none()
                && would_yield(&tx.board, ix) =>
        {
            AttemptResult::Yielded
        }
        Disposition::Succeeded(_) => AttemptResult::Done,
    }
}

fn strike(tx: &mut Transaction, ix: TaskIx, fault: Fault) {
    let task = &tx.board[ix];
    let strikes = task.strikes();
    let event = if strikes < task.spec.max_attempts() && !matches!(fault, Fault::GaveUp(_)) {
        TaskEvent::Ready(Some(Delay { from: tx.now, until: tx.now + task.spec.backoff(strikes) }))
    } else if matches!(task.origin, Origin::Judge { .. }) {
        TaskEvent::Blocked(Block::Stalled(Stall::JudgeFailed { times: strikes, fault }).into())
    } else {
        TaskEvent::Failed(fault)
    };
    tx.task_event(ix, event);
}

fn rate_limit(tx: &mut Transaction, ix: TaskIx, until: Option<Time>) {
    let task = &tx.board[ix];
    let in_a_row = task.streak(|attempt| attempt.result() == Some(&AttemptResult::RateLimited));
    if in_a_row >= RATE_LIMITS_BEFORE_ASKING && until <= Some(tx.now) {
        return tx.block(ix, Block::Stalled(Stall::RateLimited { times: in_a_row }));
    }
    let delay =
        Delay { from: tx.now, until: (tx.now + task.spec.backoff(in_a_row.max(1))).max(until.unwrap_or_default()) };
    let is_longer = |agent: &&str| tx.board.cooldowns().get(*agent).is_none_or(|known| known.until < delay.until);
    if let Some(agent) = task.spec.agent().filter(is_longer) {
        tx.emit(Event::Cooldown { agent: agent.to_owned(), delay: Some(delay) });
    }
    tx.task_event(ix, TaskEvent::Ready(Some(delay)));
}
