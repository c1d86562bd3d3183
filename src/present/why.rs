//! The sentence that says why a task is not finished, and the way out.

use super::assumption;
use super::failure;
use super::logins::{LoginWords, time_to};
use super::quiet::QuietWords;
use super::request::MessageWords;
use super::voice::{Voice, Way};
use super::words::{AttemptWords, BlockWords};
use crate::base::text::{counted, gist, listed};
use crate::base::units::Time;
use crate::board::mission::{Approval, Gauge, Hold, Pause};
use crate::board::scheduling::{Lane, Locks};
use crate::board::setup::Scope;
use crate::board::steering::Asked;
use crate::board::task::{Activity, Block, BlockKind, LiveAttempt, MOST_ROUNDS_WITH_SPAWNER, Outcome, Stall, Stop};
use crate::board::{Board, State, Status, TaskIx};
use std::collections::BTreeMap;

const QUOTE: usize = 200;

/// Remembers root causes, so that explaining every task of a board takes one pass over it.
#[derive(Clone, Debug, Default)]
pub struct Explainer {
    seq: u64,
    roots: BTreeMap<TaskIx, Option<TaskIx>>,
    voice: Voice,
}

impl Explainer {
    pub fn new(voice: Voice) -> Explainer {
        Explainer { voice, ..Explainer::default() }
    }

    pub fn of(&mut self, board: &Board, ix: TaskIx, now: Time) -> Option<String> {
        let task = &board[ix];
        let why = match &task.state {
            State::Done { .. } | State::Cancelled { .. } => return None,
            State::Todo { .. } if task.is_held() => {
                self.voice.say("is on hold", &format!("release {}", task.id), &[Way::Release])
            }
            State::Todo { .. } if board.is_withheld(ix) => {
                let whose = assumption::whose(board, ix).unwrap_or_default();
                let cause = format!("waits for {whose}, as {}", assumption::reason_to_wait(board, ix));
                self.voice.say(&cause, "confirm or correct that", &[])
            }
            State::Todo { .. } | State::Awaiting => self.waiting(board, ix, now),
            State::Ready { .. } => ready(&self.voice, board, ix, now),
            State::Running(live) => task
                .quiet_words(now)
                .map_or_else(|| running(&self.voice, board, ix, live), |words| format!("quiet: {words}")),
            State::Blocked(block) => blocked(&self.voice, board, ix, block),
            State::Failed(fault) => {
                let tries = counted(task.strikes() as usize, "attempt");
                let cause = format!("failed after {tries} ({})", failure::point(&fault.to_string()));
                self.voice.say(&cause, &format!("retry or cancel {}", task.id), &[Way::Retry, Way::Cancel])
            }
        };
        let why = match task.agent().filter(|agent| task.spec.agent() != Some(agent)) {
            Some(agent) => format!("{agent} has it for {}; {why}", task.spec.worker()),
            None => why,
        };
        let why = match &task.early_answer {
            Some(early) if early.is_assumed => format!("{why}; will assume \"{}\"", gist(&early.answer, QUOTE)),
            Some(early) => format!("{why}; answered ahead: \"{}\"", gist(&early.answer, QUOTE)),
            None => why,
        };
        Some(match board.waiting_messages(ix) {
            Some(waiting) if task.live().is_some() && task.request().is_none() => format!("{waiting}; {why}"),
            Some(waiting) => format!("{why}; {waiting}"),
            None => why,
        })
    }

    fn waiting(&mut self, board: &Board, ix: TaskIx, now: Time) -> String {
        let (root, voice) = (self.root(board, ix), &self.voice);
        let direct = || listed(board.waits_for(ix).map(|other| voice.name(board, other)), 2);
        let Some(root) = root else {
            let count = board.waits_for(ix).count();
            let first = board.waits_for(ix).next();
            return match (board.hold(ix), first.map(|first| board[first].status())) {
                (Some(hold), Some(_)) => format!("waits for {}, and {}", direct(), held(voice, board, ix, hold, now)),
                (_, None) if board.is_under_rubric(ix) && board.count(board[ix].mission, Status::Running) > 0 => {
                    "waits for the tasks that you added, before its round is judged".to_owned()
                }
                (_, None) if board.has_open_assumption(board[ix].mission) => {
                    "waits for the mission's assumptions to be confirmed or corrected".to_owned()
                }
                (_, None) if let Some(task) = board.unproven_in(board[ix].mission).next() => {
                    match board.lacks_proof(task) {
                        true => format!("waits for the old tests to be run on {}", board[task].id),
                        false => format!("waits for your word on {}, which fails the old tests", board[task].id),
                    }
                }
                (_, None) => "waits to be woken".to_owned(),
                _ if !board[ix].is_todo() => format!("waits for what it spawned: {}", direct()),
                (_, Some(status @ (Status::Running | Status::Ready))) if count == 1 => {
                    format!("waits for {}, which is {status}", direct())
                }
                _ => format!("waits for {}", direct()),
            };
        };
        let id = voice.name(board, root);
        let (cause, commands) = match (board[root].status(), board[root].block_kind()) {
            (Status::Todo, _) if board.is_withheld(root) => ("waits for an assumption", String::new()),
            (Status::Todo, _) => ("is on hold", format!("release {id}")),
            (Status::Failed, _) => ("failed", format!("retry or cancel {id}")),
            (Status::Cancelled, _) => ("was cancelled", format!("retry {id}, or cancel this task")),
            (_, Some(BlockKind::Question | BlockKind::Ask)) => {
                ("is blocked on a question", format!("unblock or cancel {id}"))
            }
            (_, Some(BlockKind::Launch)) => ("is blocked, as it cannot start", format!("mend that and unblock {id}")),
            (_, Some(BlockKind::Deferred)) => ("is blocked, as it was put off", format!("unblock or cancel {id}")),
            (_, Some(BlockKind::TakenOver)) => ("you have taken over", format!("unblock or approve {id}")),
            (_, Some(BlockKind::NewRubric)) => ("waits for your word on a new rubric", String::new()),
            (_, Some(_)) => ("is blocked for review", format!("approve {id} or send it back")),
            (_, None) => ("has spent its budget", format!("raise it, or cancel {id}")),
        };
        // A key acts on the selection, and the way out is on another card.
        voice.say(&format!("waits for {id}, which {cause}"), &commands, &[])
    }

    /// The first task upstream of `start` that needs a person.
    fn root(&mut self, board: &Board, start: TaskIx) -> Option<TaskIx> {
        let stuck_kinds = [Status::Blocked, Status::Failed, Status::Cancelled];
        if stuck_kinds.iter().all(|&status| board.count(board[start].mission, status) == 0)
            && board.out_of_budget().is_empty()
            && board.held_in(board[start].mission).is_empty()
            && board.withheld().next().is_none()
        {
            return None;
        }
        if self.seq != board.seq() {
            (self.seq, self.roots) = (board.seq(), BTreeMap::new());
        }
        let is_stuck = |ix: &TaskIx| {
            stuck_kinds.contains(&board[*ix].status())
                || board[*ix].is_held()
                || board.is_withheld(*ix)
                || board.out_of_budget().contains(ix)
        };
        // The tasks being looked into, each with those that it waits for and that have not been yet.
        let mut path = Vec::new();
        let mut next = Some(start);
        loop {
            let found = match next.map(|ix| (ix, self.roots.get(&ix).copied())) {
                Some((_, Some(known))) => known,
                Some((ix, None)) => {
                    path.push((ix, board.waits_for(ix)));
                    board.waits_for(ix).find(is_stuck)
                }
                None => {
                    self.roots.extend(path.pop().map(|(ix, _)| (ix, None)));
                    None
                }
            };
            if found.is_some() {
                self.roots.extend(path.drain(..).map(|(ix, _)| (ix, found)));
            }
            let Some((_, rest)) = path.last_mut() else { break };
            next = rest.next();
        }
        self.roots[&start]
    }
}

fn held(voice: &Voice, board: &Board, ix: TaskIx, hold: Hold, now: Time) -> String {
    let task = &board[ix];
    let mission = &board.mission_of(ix).name;
    let spent = |gauges: Vec<Gauge>| Gauge::fullest(&gauges).map(Gauge::summary).unwrap_or_default();
    match hold {
        Hold::Paused if board.mission_of(ix).pause == Some(Pause::RubricProposed) => {
            format!("mission {mission} is paused: accept or reject its proposed rubric")
        }
        Hold::Paused => voice.say(&format!("mission {mission} is paused"), "resume it", &[Way::Resume]),
        Hold::MissionBudget => {
            let cause = format!(
                "the budget of mission {mission} is spent ({})",
                spent(board.mission_gauges(task.mission, now))
            );
            voice.say(&cause, "raise it", &[Way::Raise])
        }
        Hold::TaskBudget => {
            let cause = format!("its budget is spent ({})", spent(board.task_gauges(ix, now)));
            voice.say(&cause, &format!("raise it, or cancel {}", task.id), &[Way::Raise, Way::Cancel])
        }
        Hold::Spending => format!(
            "the spawned work of mission {mission} has cost {} unasked: resume it, or give it a budget",
            board.mission_of(ix).unasked_cost
        ),
        Hold::Reviews => {
            let waiting = board.waiting_reviews();
            let excess = (waiting + 1).saturating_sub(board.setup.rules.max_waiting.unwrap_or(waiting));
            format!("too many reviews wait ({waiting}, by max_waiting): deal with {excess} first")
        }
        Hold::Unapproved if board.mission_of(ix).approval == Approval::Drafting => {
            "the coordinator is still drawing up the plan, which will need your approval".to_owned()
        }
        Hold::Unapproved => voice.say(
            &format!("the plan of mission {mission} needs your approval"),
            "approve or revise it",
            &[Way::Approve, Way::SendBack],
        ),
    }
}

fn ready(voice: &Voice, board: &Board, ix: TaskIx, now: Time) -> String {
    let task = &board[ix];
    if let Some(hold) = board.hold(ix) {
        return held(voice, board, ix, hold, now);
    }
    if let State::Ready { delay: Some(delay) } = task.state {
        let wait = time_to(delay.until, now);
        return match task.attempts.last().filter(|last| last.outcome() != Some(Outcome::RateLimited)) {
            Some(last) => {
                format!("retry in {wait} after: {}", failure::point(last.detail().as_deref().unwrap_or("a failure")))
            }
            None => format!("rate limited: retry in {wait}"),
        };
    }
    let wait = board.wait_in(&Lane::of(task), now).filter(|wait| wait.end().is_none_or(|end| end > now));
    if let Some(wait) = wait {
        return board.wait_words(ix, wait, now);
    }
    match &board.setup.scope {
        Scope::Nothing => {
            return voice.say("waits for a host", "open `dagboard`, or run `dagboard serve`", &[Way::Host]);
        }
        scope if !scope.covers(task.mission) => {
            return "waits for a host, as the present one runs another plan: run `dagboard serve`".to_owned();
        }
        _ => {}
    }
    locked(board, ix)
        .or_else(|| board.crowding(&Lane::of(task), None).map(|crowding| crowding.to_string()))
        .unwrap_or_else(|| "waits for a slot".to_owned())
}

fn locked(board: &Board, ix: TaskIx) -> Option<String> {
    let locks = Locks::of(&board[ix].spec);
    if locks.is_empty() {
        return None;
    }
    let conflict = |other: TaskIx| Some((locks.conflict(&Locks::of(&board[other].spec))?.to_owned(), &board[other].id));
    if let Some((lock, holder)) = board.with_status(Status::Running).iter().find_map(|&other| conflict(other)) {
        return Some(format!("waits for the lock on {lock}, held by {holder}"));
    }
    if board.crowding(&Lane::of(&board[ix]), None).is_some() {
        return None;
    }
    let open = board.queue().lines().filter(|(lane, _)| board.lane_hold(lane).is_none());
    let mut ahead = open.flat_map(|(_, line)| line.heads().take_while(|turn| *turn < board.turn(ix)));
    let (lock, first) = ahead.find_map(|turn| conflict(turn.task))?;
    Some(format!("waits for the lock on {lock}, which {first} gets first"))
}

fn running(voice: &Voice, board: &Board, ix: TaskIx, live: &LiveAttempt) -> String {
    let id = &board[ix].id;
    match live.conversation.open.as_ref().map(|open| &open.request.asked) {
        Some(asked @ Asked::Permission(_)) => {
            return voice.say(
                &format!("asks to {}", asked.point()),
                &format!("approve or deny {id}"),
                &[Way::Grant, Way::Refuse],
            );
        }
        Some(asked) => {
            return voice.say(
                &format!("asks \"{}\"", asked.point()),
                &format!("unblock {id} with the answer"),
                &[Way::Answer],
            );
        }
        None => {}
    }
    let progress = live.progress.as_deref().map(|progress| gist(progress, QUOTE));
    let doing = match (&live.conversation.step, progress) {
        (Some(step), Some(progress)) => Some(format!("{step} · {progress}")),
        (step, progress) => progress.or(step.as_ref().map(ToString::to_string)),
    };
    match (&live.stop, &live.activity, doing) {
        (Some(Stop::Cancel(_)), ..) => "is being cancelled".to_owned(),
        (Some(Stop::Interrupt(reason)), ..) => format!("is being stopped: {reason}"),
        (_, Activity::HandOff, _) => {
            "has exited; waits for its background processes to finish the artifacts".to_owned()
        }
        (_, Activity::SettingUp { command }, _) => format!("setting up its worktree: {}", gist(command, QUOTE)),
        (_, Activity::Verifying { command }, _) => format!("verifying: {}", gist(command, QUOTE)),
        (_, Activity::Queued { job: Some(job), reason }, _) => {
            format!("Slurm job {job} is queued: {}", gist(reason, QUOTE))
        }
        (_, Activity::Queued { job: None, reason }, _) => gist(reason, QUOTE),
        _ if !live.lends_to.is_empty() => {
            let awaited = listed(live.lends_to.iter().map(|&other| &board[other].id), 2);
            if live.lends_to.iter().all(|&other| board[other].is_delegated()) {
                format!("waits for {awaited}, which it delegated")
            } else {
                format!("waits for {awaited}, and has lent its slot")
            }
        }
        (_, Activity::OnNode { job, node }, Some(doing)) => format!("Slurm job {job} on {node}: {doing}"),
        (_, Activity::OnNode { job, node }, None) => format!("Slurm job {job} on {node}"),
        (_, Activity::Working, _) if live.report.is_some() => "has reported; waits for its processes to end".to_owned(),
        (_, Activity::Working, doing) => doing.unwrap_or_else(|| "is running".to_owned()),
    }
}

fn blocked(voice: &Voice, board: &Board, ix: TaskIx, block: &Block) -> String {
    use Way::*;
    let task = &board[ix];
    let (id, point) = (&task.id, block.point());
    let asks = format!("asks \"{point}\"");
    let (cause, commands, ways): (String, String, &[Way]) = match (block, block.kind()) {
        (Block::Barred(bar), _) => {
            return match voice.is_for_screen() {
                true => voice.say(&format!("cannot start ({point}); {}", bar.cure()), "", &[Retry]),
                false => format!("cannot start ({point}): {}, then unblock {id}", bar.cure()),
            };
        }
        (Block::Stalled(Stall::Refused(_) | Stall::Unreported { .. }), _) => (
            format!("stopped ({point})"),
            format!("unblock {id} with what to do, or resolve or cancel it"),
            &[Answer, Cancel],
        ),
        (_, BlockKind::Question) if task.wanted_permission().is_some() => {
            (point, format!("approve {id}, or unblock it with another way"), &[Grant, Answer])
        }
        (_, BlockKind::TakenOver) => (
            "you have taken it over".to_owned(),
            format!("unblock {id} to let it go on, or approve it to run its gates"),
            &[GoOn, RunGates],
        ),
        (_, BlockKind::Question) if task.is_out_of_rounds() => (
            format!("still {asks} after {MOST_ROUNDS_WITH_SPAWNER} answers from its spawner"),
            format!("unblock {id} yourself"),
            &[Answer],
        ),
        (_, BlockKind::Question) if let Some(agent) = task.next_owner() => {
            (asks, format!("unblock {id} with the answer, or retry it with the agent {agent}"), &[Answer, HandOver])
        }
        (_, BlockKind::Question | BlockKind::Ask) => {
            let is_for_an_agent = board.reconciler_for(ix).is_some();
            (
                asks,
                format!("unblock {id} with the answer"),
                if is_for_an_agent { &[HandOver, Answer] } else { &[Answer] },
            )
        }
        (_, BlockKind::Launch) => {
            (format!("cannot start ({point})"), format!("mend that, then unblock {id}"), &[Retry])
        }
        (_, BlockKind::Review) => (
            "awaits your review".to_owned(),
            format!("approve {id}, or unblock it with feedback"),
            &[Approve, SendBack],
        ),
        (_, BlockKind::NeedsWork) => (
            format!("the review needs work ({point})"),
            format!("retry its author with the findings, or approve {id}"),
            &[SendFindings, Approve],
        ),
        (_, BlockKind::Breach) => (point, format!("approve {id}, or unblock it with feedback"), &[Approve, SendBack]),
        (_, BlockKind::Deferred) => (point, format!("unblock or cancel {id}"), &[GoOn, Cancel]),
        (_, BlockKind::NewRubric) => {
            ("the judge proposes a new rubric".to_owned(), "accept or reject it".to_owned(), &[Approve, Refuse])
        }
    };
    voice.say(&cause, &commands, ways)
}
