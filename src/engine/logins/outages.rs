//! A login's outages and quota, as its attempts meet them.

use crate::base::units::{Delay, Millis, Time};
use crate::board::TaskIx;
use crate::board::event::Event;
use crate::board::logins::{Outage, OutageCause, Quota};
use crate::engine::transaction::Transaction;

const BEFORE_TELLING: Millis = Millis::secs(3600);
/// With no try for this long after one was due, nothing is known of the time between, so the next failure is news.
const FORGOTTEN_AFTER: Millis = Millis::secs(900);

fn login_of(tx: &Transaction, ix: TaskIx) -> Option<String> {
    Some(tx.board.login_of(tx.board[ix].agent()?).to_owned())
}

/// The attempt of `ix` that has just ended was turned away. Returns the login, and how many tries in a row were.
pub fn note_outage(tx: &mut Transaction, ix: TaskIx, cause: OutageCause) -> Option<(String, u32)> {
    let login = login_of(tx, ix)?;
    let (task, now) = (&tx.board[ix], tx.now);
    let attempt = task.attempts.last()?;
    let is_cooling = tx.board.cooldowns().contains_key(&login);
    let goes_on = |known: &&Outage| {
        let is_recent = attempt.started.since(known.last_try) < task.spec.backoff(known.tries) + FORGOTTEN_AFTER;
        let is_barred = |cause: &OutageCause| matches!(cause, OutageCause::Barred(_));
        (is_cooling || is_recent) && is_barred(&known.cause) == is_barred(&cause)
    };
    let first = Outage {
        cause: cause.clone(),
        since: now,
        last_try: now,
        last_seq: tx.board.seq(),
        tries: 1,
        is_for_person: false,
    };
    let outage = match tx.board.outages().get(&login).filter(goes_on) {
        Some(known) => Outage {
            // Only its stated end, or a person, ends a usage limit.
            cause: if is_cooling && known.cause == OutageCause::UsageLimit { known.cause.clone() } else { cause },
            since: known.since.min(now),
            tries: known.tries + u32::from(attempt.started_seq > known.last_seq),
            is_for_person: known.is_for_person,
            ..first
        },
        None => first,
    };
    let tries = outage.tries;
    let is_long = matches!(outage.cause, OutageCause::Unavailable(_)) && now.since(outage.since) >= BEFORE_TELLING;
    tx.emit(Event::Outage { login: login.clone(), outage: Some(outage) });
    if is_long {
        tell_person(tx, &login);
    }
    Some((login, tries))
}

pub fn tell_person(tx: &mut Transaction, login: &str) {
    if tx.board.outages().get(login).is_some_and(|outage| !outage.is_for_person) {
        tx.emit(Event::OutageReported(login.to_owned()));
    }
}

/// Starts nothing under `login` before `until`.
pub fn cool(tx: &mut Transaction, login: String, until: Time) {
    if tx.board.cooldowns().get(&login).is_none_or(|known| known.until < until || known.is_over(tx.now)) {
        tx.emit(Event::Cooldown { agent: login, delay: Some(Delay { from: tx.now, until }) });
    }
}

/// The model has answered the live attempt of `ix`.
pub fn note_answer(tx: &mut Transaction, ix: TaskIx) {
    if let Some(login) = tx.board.probed_by(ix).map(str::to_owned) {
        tx.emit(Event::Outage { login, outage: None });
    }
}

pub fn note_quota(tx: &mut Transaction, ix: TaskIx, news: &Quota) {
    let Some(login) = login_of(tx, ix) else { return };
    let known = tx.board.quotas().get(&login).cloned().unwrap_or_default();
    let quota = known.followed_by(news);
    // An attempt that ended with no host may bring older figures than another has.
    let is_stale = news.at < known.at && known.at <= tx.now;
    if !is_stale && !quota.says_the_same_as(&known) {
        tx.emit(Event::Quota { login, quota });
    }
}

pub fn end_cooldowns(tx: &mut Transaction) {
    let cooled = tx.board.cooldowns().iter().filter(|(_, delay)| delay.is_over(tx.now));
    for (login, delay) in cooled.map(|(login, delay)| (login.clone(), *delay)).collect::<Vec<_>>() {
        tx.emit(Event::Cooldown { agent: login.clone(), delay: None });
        let is_limit = tx.board.outages().get(&login).is_some_and(|outage| outage.cause == OutageCause::UsageLimit);
        if is_limit && delay.until <= tx.now {
            tx.emit(Event::Outage { login, outage: None });
        }
    }
}

/// Ends the wait of the login of `ix`. Its outage stays until a probe has an answer.
pub fn try_now(tx: &mut Transaction, ix: TaskIx) {
    if let Some(login) = login_of(tx, ix).filter(|login| tx.board.cooldowns().contains_key(login)) {
        tx.emit(Event::Cooldown { agent: login, delay: None });
    }
}

/// When a cooldown ends, or a window resets that a ready task waits for.
pub fn wait_deadline(tx: &Transaction) -> Option<Time> {
    let of_lanes = tx.board.queue().lines().filter_map(|(lane, _)| tx.board.wait_in(lane, tx.now)?.end());
    tx.board.cooldowns().values().map(|delay| delay.until).chain(of_lanes).min()
}
