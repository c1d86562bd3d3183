//! What happened while a person was away, worked out from the events of that time.

use super::inbox::Need;
use crate::base::units::{Millis, Time};
use crate::board::event::{BudgetEvent, Event, MissionEvent, Record, TaskEvent};
use crate::board::logins::{Outage, OutageCause};
use crate::board::mission::{Level, Usage};
use crate::board::task::{AttemptResult, BlockKind, Interruption, QuietSign};
use crate::board::{Actor, Board, MissionIx, Status, TaskIx};
use std::collections::{BTreeMap, BTreeSet};

#[derive(Clone, Debug, Default)]
pub struct Absence {
    pub since: Time,
    pub until: Time,
    /// The tasks that came to each of these ends, and are still there, in that order.
    pub finished: Vec<TaskIx>,
    pub failed: Vec<TaskIx>,
    pub cancelled: Vec<TaskIx>,
    pub recoveries: Vec<Recovery>,
    /// Each task that a person took back, with how many tasks its latest redo reached.
    pub redone: Vec<(TaskIx, usize)>,
    pub usage: Usage,
    /// Some tokens were spent at an unknown cost.
    pub has_unpriced_usage: bool,
    /// For how long anything at all waited for a person.
    pub waited: Millis,
    /// When the last attempt ended, if none is running.
    pub idle_since: Option<Time>,
}

/// A setback that passed with nobody's help.
#[derive(Clone, Debug, PartialEq)]
pub enum Recovery {
    /// It got through on the attempt with this number.
    Retried {
        task: TaskIx,
        attempt: usize,
    },
    Outage {
        login: String,
        cause: OutageCause,
        from: Time,
        until: Time,
    },
    /// Another agent than the task's own finished it.
    HandedOver {
        task: TaskIx,
    },
    Spoke {
        task: TaskIx,
        silence: Millis,
    },
}

/// What can wait for a person.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Waiter {
    Task(TaskIx),
    Mission(MissionIx),
}

struct Reading<'a> {
    board: &'a Board,
    absence: Absence,
    touched: BTreeSet<TaskIx>,
    set_back: BTreeSet<TaskIx>,
    silent_since: BTreeMap<TaskIx, Time>,
    outages: BTreeMap<String, Outage>,
    waiting_since: BTreeMap<Waiter, Time>,
    waits: Vec<(Time, Time)>,
}

impl Absence {
    /// `records` are the events after `since`, all of which `board` has applied.
    pub fn of(board: &Board, records: &[Record], since: Time, until: Time) -> Absence {
        let mut reading = Reading {
            board,
            absence: Absence { since, until, ..Absence::default() },
            touched: BTreeSet::new(),
            set_back: BTreeSet::new(),
            silent_since: BTreeMap::new(),
            waiting_since: BTreeMap::new(),
            outages: BTreeMap::new(),
            waits: Vec::new(),
        };
        for record in records {
            match &record.event {
                Event::Task(ix, event) => {
                    reading.note_outcome(*ix, event, record);
                    reading.note_task_wait(*ix, event, record);
                }
                Event::Mission(ix, event) => reading.note_mission_wait(*ix, event, record),
                Event::Outage { login, outage } => reading.note_outage(login, outage.as_ref(), record),
                _ => {}
            }
        }
        reading.finish()
    }
}

impl Board {
    pub fn has_news_since(&self, time: Time) -> bool {
        let has_moved = |ix: TaskIx| self[ix].since > time && self[ix].status() != Status::Todo;
        self.tasks_in_memory().any(has_moved)
            || self.shelved().any(|bundle| bundle.latest > time)
            || self.quiet().chain(self.requesting()).next().is_some()
    }

    /// Where a first digest begins: with the oldest mission that is open, or else the newest.
    pub fn start_of_current_work(&self) -> Option<Time> {
        let open = self.missions().find(|&ix| self[ix].end.is_none());
        open.or(self.missions().next_back()).map(|ix| self[ix].created)
    }
}

impl Reading<'_> {
    fn note_outcome(&mut self, ix: TaskIx, event: &TaskEvent, record: &Record) {
        match event {
            TaskEvent::Used { usage, .. } => {
                self.absence.usage = self.absence.usage + *usage;
                self.absence.has_unpriced_usage |= usage.tokens > 0 && self.board[ix].has_unpriced_usage();
            }
            TaskEvent::Done(_) | TaskEvent::Failed(_) | TaskEvent::Cancelled(_) => {
                self.touched.insert(ix);
                self.set_back.remove(&ix);
            }
            TaskEvent::Redone { root, .. } => {
                self.set_back.remove(&ix);
                match self.absence.redone.last_mut() {
                    _ if *root == ix => {
                        self.absence.redone.retain(|&(earlier, _)| earlier != ix);
                        self.absence.redone.push((ix, 0));
                    }
                    Some((last, after)) if last == root => *after += 1,
                    _ => {}
                }
            }
            TaskEvent::Quiet(quiet) => match quiet.as_ref().map(|quiet| quiet.sign) {
                Some(QuietSign::Silent { since }) => drop(self.silent_since.insert(ix, since)),
                _ => self.end_silence(ix, record.at),
            },
            TaskEvent::Stopping(_) => drop(self.silent_since.remove(&ix)),
            TaskEvent::Ended(end) => self.note_end(ix, &end.result, end.at, record.seq),
            _ => {}
        }
    }

    fn note_end(&mut self, ix: TaskIx, result: &AttemptResult, at: Time, seq: u64) {
        let task = &self.board[ix];
        self.absence.idle_since = self.absence.idle_since.max(Some(at));
        if result.took_its_turn() {
            self.end_silence(ix, at);
        }
        self.silent_since.remove(&ix);
        match result {
            AttemptResult::Failed(_) | AttemptResult::Interrupted { cause: Interruption::Described(_), .. } => {
                self.set_back.insert(ix);
            }
            // An agent's limit is told once, for all of its tasks.
            AttemptResult::RateLimited | AttemptResult::UsageLimited if task.spec.agent().is_none() => {
                self.set_back.insert(ix);
            }
            AttemptResult::Done if task.agent() != task.spec.agent() => {
                self.set_back.remove(&ix);
                self.absence.recoveries.retain(|known| *known != Recovery::HandedOver { task: ix });
                self.absence.recoveries.push(Recovery::HandedOver { task: ix });
            }
            AttemptResult::Done if self.set_back.remove(&ix) => {
                let before = task.attempts.iter().take_while(|attempt| attempt.ended_seq != Some(seq)).count();
                self.absence.recoveries.push(Recovery::Retried { task: ix, attempt: before + 1 });
            }
            _ => {}
        }
    }

    fn end_silence(&mut self, task: TaskIx, at: Time) {
        let ended = self.silent_since.remove(&task).map(|since| Recovery::Spoke { task, silence: at.since(since) });
        self.absence.recoveries.extend(ended);
    }

    fn note_outage(&mut self, login: &str, outage: Option<&Outage>, record: &Record) {
        if let Some(outage) = outage {
            self.outages.insert(login.to_owned(), outage.clone());
        } else if let Some(Outage { cause, since, .. }) = self.outages.remove(login)
            && !matches!(cause, OutageCause::Barred(_))
        {
            let login = login.to_owned();
            self.absence.recoveries.push(Recovery::Outage { login, cause, from: since, until: record.at });
        }
    }

    fn note_task_wait(&mut self, ix: TaskIx, event: &TaskEvent, record: &Record) {
        let waiter = Waiter::Task(ix);
        let had_waited = || {
            self.board[ix]
                .answers
                .iter()
                .any(|answer| answer.at == record.at && answer.waited_from < self.absence.since)
        };
        match event {
            TaskEvent::Blocked(block) if is_persons_own_choice(block.kind()) => {}
            TaskEvent::Blocked(_)
            | TaskEvent::Failed(_)
            | TaskEvent::Requested(_)
            | TaskEvent::Budget(BudgetEvent::Reached(Level::Spent, _)) => self.begin_wait(waiter, record),
            TaskEvent::Answered(_) | TaskEvent::Retried(_) | TaskEvent::Approved | TaskEvent::Resolved => {
                self.end_wait(waiter, record, had_waited())
            }
            TaskEvent::Decided(_) => self.end_wait(waiter, record, true),
            TaskEvent::Budget(BudgetEvent::Reached(..))
            | TaskEvent::Waiting
            | TaskEvent::Started(_)
            | TaskEvent::Completed
            | TaskEvent::Done(_)
            | TaskEvent::Cancelled(_) => self.end_wait(waiter, record, false),
            _ => {}
        }
    }

    fn note_mission_wait(&mut self, ix: MissionIx, event: &MissionEvent, record: &Record) {
        let waiter = Waiter::Mission(ix);
        match event {
            MissionEvent::Proposed
            | MissionEvent::SpendingQueried(_)
            | MissionEvent::Budget(BudgetEvent::Reached(Level::Spent, _)) => self.begin_wait(waiter, record),
            MissionEvent::Approved | MissionEvent::SentBack(_) | MissionEvent::SpendingAllowed => {
                self.end_wait(waiter, record, true)
            }
            MissionEvent::Budget(BudgetEvent::Reached(..)) | MissionEvent::Ended(_) => {
                self.end_wait(waiter, record, false)
            }
            _ => {}
        }
    }

    fn begin_wait(&mut self, waiter: Waiter, record: &Record) {
        self.waiting_since.entry(waiter).or_insert(record.at);
    }

    /// `is_a_wait` says that the event ends one even if its start is not among the events.
    fn end_wait(&mut self, waiter: Waiter, record: &Record, is_a_wait: bool) {
        let from = self.waiting_since.remove(&waiter).or(is_a_wait.then_some(self.absence.since));
        // What a spawner dealt with did not wait for a person.
        if let Some(from) = from.filter(|_| !matches!(record.actor, Actor::Task(_))) {
            self.waits.push((from, record.at));
        }
    }

    fn finish(mut self) -> Absence {
        let board = self.board;
        let Absence { since, until, .. } = self.absence;
        let is_chosen =
            |need: &Need| need.task().and_then(|ix| board[ix].block_kind()).is_some_and(is_persons_own_choice);
        for need in board.needs().filter(|need| !is_chosen(need)) {
            let waiter = need.task().map_or(Waiter::Mission(need.mission(board)), Waiter::Task);
            self.waits.push((self.waiting_since.get(&waiter).copied().unwrap_or(since), until));
        }

        let mut touched = Vec::from_iter(self.touched);
        touched.sort_by_key(|&ix| board[ix].since_seq);
        let with_status = |status| touched.iter().copied().filter(|&ix| board[ix].status() == status).collect();
        Absence {
            finished: with_status(Status::Done),
            failed: with_status(Status::Failed),
            cancelled: with_status(Status::Cancelled),
            waited: covered(self.waits),
            idle_since: self.absence.idle_since.filter(|_| board.with_status(Status::Running).is_empty()),
            ..self.absence
        }
    }
}

fn is_persons_own_choice(kind: BlockKind) -> bool {
    matches!(kind, BlockKind::Deferred | BlockKind::TakenOver)
}

/// The time that lies in at least one of `stretches`.
fn covered(mut stretches: Vec<(Time, Time)>) -> Millis {
    stretches.sort();
    let mut total = Millis::ZERO;
    let mut reached = Time::default();
    for (from, to) in stretches {
        total += to.since(from.max(reached));
        reached = reached.max(to);
    }
    total
}
