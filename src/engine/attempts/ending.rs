//! A keeper's updates, and what follows an attempt's end.

use super::boundaries::ChangedPaths;
use super::disposition::Disposition;
use super::keepers::{Ending, Exit, Gates, KeeperUpdate};
use super::own::progress;
use crate::base::text;
use crate::base::units::{Delay, Time};
use crate::board::event::TaskEvent;
use crate::board::logins::OutageCause;
use crate::board::mission::Usage;
use crate::board::task::{
    AttemptEnd, AttemptResult, Block, BlockKind, Checks, Fault, Interruption, LiveAttempt, Origin, Outcome, Session,
    SpawnerPhase, Stall,
};
use crate::board::{AttemptId, TaskIx};
use crate::engine::consequences::settle;
use crate::engine::finishing::conclude;
use crate::engine::logins::handovers::{escalate, pass_on};
use crate::engine::logins::outages::{cool, note_answer, note_outage, note_quota, tell_person};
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
const LAST_WORDS_BYTES: usize = 2000;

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
        KeeperUpdate::Quota(quota) => note_quota(tx, ix, &quota),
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
    ending.quota.iter().for_each(|quota| note_quota(tx, ix, quota));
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
    let result = result_of(tx, ix, &live, &ending, &disposition);
    let may_be_handed_over = task.agent().is_some() && !result.took_its_turn();
    let end = AttemptEnd {
        handover_note: handover_note(&live, &ending, &changed.all).filter(|_| may_be_handed_over),
        at: ending.at.min(tx.now).max(started),
        result,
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
            agent: task.worker().to_owned(),
            id,
            totals: live.metered,
        })),
        strays: changed.strays,
        doubts: changed.doubts,
    };
    if end.result.took_its_turn() || end.result.has_met_gates() {
        note_answer(tx, ix);
    }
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
        Disposition::Blocked(block, None)
            if block.kind() == BlockKind::Launch && !matches!(ending.gates, Gates::CannotRun(_)) =>
        {
            fail_to_start(tx, ix, block)
        }
        Disposition::Blocked(block, product) => {
            if let Some(product) = product {
                tx.produce(ix, product);
            }
            tx.block(ix, block);
        }
        Disposition::Failed(fault) => strike(tx, ix, fault),
        Disposition::RateLimited(until) => rate_limit(tx, ix, until),
        Disposition::Outage(words) => wait_out(tx, ix, OutageCause::Unavailable(words), None),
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

fn handover_note(live: &LiveAttempt, ending: &Ending, changed: &[String]) -> Option<String> {
    let parts = [
        live.conversation.step.as_ref().map(|step| format!("Its plan was at step {step}")),
        (!changed.is_empty()).then(|| format!("Changed: {}", text::listed(changed, 30))),
        (!ending.said.text.is_empty())
            .then(|| format!("Its last words: {}", text::head(&ending.said.text, LAST_WORDS_BYTES))),
    ];
    Some(Vec::from_iter(parts.into_iter().flatten()).join("\n")).filter(|note| !note.is_empty())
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
        Disposition::RateLimited(Some(_)) => AttemptResult::UsageLimited,
        Disposition::RateLimited(None) => AttemptResult::RateLimited,
        Disposition::Outage(words) => AttemptResult::Outage(words.clone()),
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
    let (strikes, is_judge) = (task.strikes(), matches!(task.origin, Origin::Judge { .. }));
    let may_try_again = !matches!(fault, Fault::GaveUp(_));
    let event = if may_try_again && strikes < task.spec.max_attempts() {
        TaskEvent::Ready(Some(Delay { from: tx.now, until: tx.now + task.spec.backoff(strikes) }))
    } else if may_try_again && escalate(tx, ix) {
        return;
    } else if is_judge {
        TaskEvent::Blocked(Block::Stalled(Stall::JudgeFailed { times: strikes, fault }).into())
    } else {
        TaskEvent::Failed(fault)
    };
    tx.task_event(ix, event);
}

/// A bar is the agent's, so another may take the task. A fallback that cannot start for any cause gives it back.
fn fail_to_start(tx: &mut Transaction, ix: TaskIx, block: Block) {
    let barred_login = match &block {
        Block::Barred(bar) if bar.is_of_login() => note_outage(tx, ix, OutageCause::Barred(bar.clone())),
        _ => None,
    };
    let is_agents_fault = matches!(block, Block::Barred(_)) || tx.board[ix].fallback().is_some();
    if !(is_agents_fault && pass_on(tx, ix)) {
        tx.block(ix, block);
    } else if let Some((login, _)) = barred_login {
        tell_person(tx, &login);
    }
}

fn rate_limit(tx: &mut Transaction, ix: TaskIx, until: Option<Time>) {
    let times = tx.board[ix].streak(|attempt| attempt.result() == Some(&AttemptResult::RateLimited));
    match until {
        Some(_) => wait_out(tx, ix, OutageCause::UsageLimit, until),
        None if times >= RATE_LIMITS_BEFORE_ASKING => tx.block(ix, Block::Stalled(Stall::RateLimited { times })),
        None => wait_out(tx, ix, OutageCause::RateLimit, None),
    }
}

/// An agent's task waits with all the others of its login, and a command by itself.
fn wait_out(tx: &mut Transaction, ix: TaskIx, cause: OutageCause, stated_end: Option<Time>) {
    let own_tries = tx.board[ix].streak(|attempt| attempt.outcome() == Some(Outcome::RateLimited));
    let login = note_outage(tx, ix, cause);
    let tries = own_tries.max(login.as_ref().map_or(1, |(_, tries)| *tries));
    let until = stated_end.filter(|end| *end > tx.now).unwrap_or(tx.now + tx.board[ix].spec.backoff(tries));
    match login {
        Some((login, _)) => {
            cool(tx, login, until);
            tx.enqueue(ix);
        }
        None => tx.task_event(ix, TaskEvent::Ready(Some(Delay { from: tx.now, until }))),
    }
}
