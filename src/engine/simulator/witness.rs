//! The promises about spawners, breaches and answers. The witness keeps its own notes from the events and from
//! what the workers did, and reads none of the state with which the engine keeps those promises.

use super::inputs::CHANGED_PATH;
use crate::base::glob;
use crate::board::event::{Event, Record, TaskEvent};
use crate::board::task::{Acceptance, AttemptKind, AttemptResult, Block, CancelCause};
use crate::board::{Actor, AttemptId, Board, State, Task, TaskIx};
use crate::engine::attempts::keepers::Ending;
use std::collections::BTreeMap;

#[derive(Default)]
pub struct Witness {
    /// How each attempt's processes really ended.
    pub endings: BTreeMap<AttemptId, Ending>,
    notes: BTreeMap<TaskIx, Notes>,
    merges: super::merges::MergeWitness,
    pulls: super::pulls::PullWitness,
    proofs: super::proofs::ProofWitness,
    assumptions: super::assumptions::AssumptionWitness,
    grounds: super::grounds::GroundsWitness,
    safeguards: super::safeguards::SafeguardWitness,
    logins: super::logins::LoginWitness,
    redos: super::absence::RedoWitness,
    pub conversations: super::conversations::ConversationWitness,
}

#[derive(Clone, Default)]
struct Notes {
    /// The event that started its latest worker, and that of the latest worker that ran to its own end.
    worker_started: u64,
    heard_up_to: u64,
    /// The event up to which its latest attempt's gates saw the board.
    checked_up_to: u64,
    /// The event by which it last ended, and whether its spawner was told of that within an attempt.
    ended: u64,
    was_seen: bool,
    was_cancelled_by_spawner: bool,
    times_done: usize,
    is_out_of_bounds: bool,
    is_breach_approved: bool,
    /// The answer to its worker's question, until a worker has had it.
    undelivered: Option<String>,
    answers_from_spawner: usize,
    is_held: bool,
}

impl Witness {
    /// `board` is as it was before `record`.
    pub fn observe(&mut self, board: &Board, record: &Record) {
        self.merges.observe(board, record);
        self.pulls.observe(board, record);
        self.proofs.observe(board, record);
        self.assumptions.observe(board, record);
        self.grounds.observe(board, record);
        self.safeguards.observe(board, record, &self.endings);
        self.logins.observe(board, record, &self.endings);
        self.redos.observe(board, record);
        self.conversations.observe(board, record);
        let Event::Task(ix, event) = &record.event else { return };
        let Some(task) = board.get(*ix) else { return };
        if let TaskEvent::Done(acceptance) = event
            && acceptance.checks().is_some()
        {
            self.check_done(board, *ix);
        }
        let notes = self.notes.entry(*ix).or_default();
        match event {
            TaskEvent::Held => notes.is_held = true,
            TaskEvent::Released => notes.is_held = false,
            TaskEvent::Started(kind) => {
                assert!(!notes.is_held, "a held task started");
                notes.checked_up_to = record.seq;
                if *kind == AttemptKind::Work {
                    notes.worker_started = record.seq;
                }
                if let Some(answer) = &notes.undelivered {
                    assert_eq!(task.latest_answer(), Some(answer.as_str()), "an answer did not reach a worker");
                }
            }
            TaskEvent::Reported(_) => notes.checked_up_to = record.seq,
            TaskEvent::Ended(end) => {
                let failed_to_start = matches!(
                    end.result,
                    AttemptResult::Blocked(Block::Launch(_) | Block::NoSandbox(_) | Block::Barred(_))
                );
                if !failed_to_start {
                    notes.undelivered = None;
                }
                let was_cut_off = matches!(
                    end.result,
                    AttemptResult::Failed(_)
                        | AttemptResult::RateLimited
                        | AttemptResult::UsageLimited
                        | AttemptResult::Outage(_)
                        | AttemptResult::Interrupted { unchecked: None, .. }
                );
                if !failed_to_start
                    && !was_cut_off
                    && task.attempts.last().is_some_and(|last| last.kind == AttemptKind::Work)
                {
                    notes.heard_up_to = notes.worker_started;
                }
                // An attempt that was lost before it began has no ending of its own.
                let ending = board.live_attempt(*ix).and_then(|attempt| self.endings.get(&attempt));
                notes.note_changes(task, ending.unwrap_or(&Ending::default()));
            }
            TaskEvent::Answered(text) => {
                notes.answers_from_spawner =
                    if record.actor == Actor::Person { 0 } else { notes.answers_from_spawner + 1 };
                assert!(notes.answers_from_spawner <= 10, "a spawner and its child go on without a person");
                match task.block() {
                    Some(Block::Launch(_) | Block::NoSandbox(_) | Block::Barred(_)) => {}
                    Some(Block::Question(_)) => notes.undelivered = text.clone(),
                    _ => notes.undelivered = None,
                }
            }
            TaskEvent::Retried(text) | TaskEvent::Redone { text, .. } => {
                notes.answers_from_spawner = 0;
                notes.is_breach_approved = false;
                if text.is_some() || matches!(task.block(), Some(Block::Question(_))) {
                    notes.undelivered = None;
                }
            }
            TaskEvent::Approved if matches!(task.block(), Some(Block::Breach(_))) => {
                notes.is_breach_approved = true;
                notes.is_out_of_bounds = false;
            }
            // A message that interrupts is newer than any answer.
            TaskEvent::Resolved | TaskEvent::Told { interrupts: true, .. } => notes.undelivered = None,
            TaskEvent::Seen => notes.was_seen = true,
            TaskEvent::Done(_) | TaskEvent::Cancelled(_) => {
                notes.ended = record.seq;
                notes.is_held = false;
                notes.was_seen = false;
                notes.times_done += usize::from(matches!(event, TaskEvent::Done(_)));
                let by = match event {
                    TaskEvent::Cancelled(CancelCause::Asked { by, .. }) => *by,
                    _ => record.actor,
                };
                notes.was_cancelled_by_spawner = task.spawner().is_some_and(|spawner| by == Actor::Task(spawner));
            }
            _ => {}
        }
    }

    fn check_done(&self, board: &Board, ix: TaskIx) {
        let notes = |ix| self.notes.get(&ix).cloned().unwrap_or_default();
        let task = &board[ix];
        let own = notes(ix);
        assert!(
            !(own.is_out_of_bounds && forbids_the_change(task)),
            "{} is done with a breach that nobody approved",
            task.id
        );
        for &child in board.spawned(ix) {
            let of_child = notes(child);
            let is_told = of_child.ended < own.heard_up_to || of_child.was_seen || of_child.was_cancelled_by_spawner;
            match &board[child].state {
                State::Todo { .. } => {
                    for cause in board.upstream(&[child]).into_iter().filter(|&it| board[it].cancel_cause().is_some()) {
                        let by_itself = matches!(board[cause].cancel_cause(), Some(CancelCause::Asked { by, .. }) if *by == Actor::Task(ix));
                        let is_told = by_itself || notes(cause).ended < own.worker_started;
                        assert!(is_told, "{} is done, untold that {} can no longer run", task.id, board[child].id);
                    }
                }
                State::Awaiting => {}
                _ if !board[child].status().is_finished() => {
                    panic!("{} is done while what it spawned is open", task.id)
                }
                _ if is_told => {}
                State::Done { acceptance, .. } if *acceptance != Acceptance::Resolved && of_child.times_done == 1 => {
                    let needs_check = task.spec.has_commands_to_pass() && !task.spec.in_worktree();
                    assert!(
                        !needs_check || of_child.ended < own.checked_up_to,
                        "{} is done on a check older than its child's end",
                        task.id
                    );
                }
                _ => panic!("{} is done without being told of the end of {}", task.id, board[child].id),
            }
        }
    }
}

impl Notes {
    fn note_changes(&mut self, task: &Task, ending: &Ending) {
        let is_listed = task.spec.agent().is_some() && ending.said.text.contains(CHANGED_PATH);
        if !ending.undone.is_empty() || !forbids_the_change(task) {
            self.is_out_of_bounds = false;
        } else if ending.changed.is_some() || is_listed {
            self.is_out_of_bounds = !self.is_breach_approved;
        }
    }
}

fn forbids_the_change(task: &Task) -> bool {
    !task.spec.edits.is_empty() && !glob::matcher(task.spec.edits.iter().cloned()).is_match(CHANGED_PATH)
}
