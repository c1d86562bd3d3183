//! Live agents in the simulator: what they and people say to each other, and the promises about that.

use super::World;
use super::inputs::pick;
use crate::board::event::{Event, Record, TaskEvent};
use crate::board::steering::{Act, Asked, Decision, Permission};
use crate::board::task::{AttemptKind, AttemptResult, Block, Question};
use crate::board::{Actor, AttemptId, Board, TaskIx};
use crate::engine::attempts::keepers::{KeeperControl, KeeperUpdate};
use crate::engine::command::{Addressee, Approve, ApproveAlways, Caller, Deny, Revoke, TakeOver, Tell};
use std::collections::{BTreeMap, BTreeSet};

pub fn permission() -> Permission {
    Permission { act: Act::Command("git tag v1".to_owned()), leaves_sandbox: false }
}

impl World {
    /// An agent hears what waits for it, asks, or stops waiting.
    pub(super) fn converse(&mut self, attempt: AttemptId) {
        let board = self.engine.board();
        if board[attempt.task].spec.agent().is_none() || board.live_attempt(attempt.task) != Some(attempt) {
            return;
        }
        // A keeper is told only what has been committed.
        let control = KeeperControl::of(&self.replica, attempt.task);
        let state = self.conversations.entry(attempt).or_default();
        state.session = Some("talk".to_owned());
        state.has_answered |= self.random.bool();
        match self.random.u8(..4) {
            0 => {
                state.heard.extend(control.messages.iter().map(|message| message.seq));
                self.witness.conversations.really_heard.extend(&state.heard);
            }
            1 => state.waits_for = None,
            kind => {
                state.requests_made += 1;
                state.waits_for = Some(if kind == 2 {
                    Asked::Permission(permission())
                } else {
                    Asked::Question(Question::default())
                });
            }
        }
        let update = KeeperUpdate::Conversation(Box::new(state.clone()));
        self.report(attempt, update);
    }

    /// `caller` may well have no right to do this.
    pub(super) fn steer_an_agent(&mut self, caller: &Caller) {
        let board = self.engine.board();
        let running: Vec<TaskIx> = self.processes.keys().map(|attempt| attempt.task).collect();
        let among = if running.is_empty() || self.random.bool() { board.tasks_in_memory().collect() } else { running };
        if among.is_empty() {
            return;
        }
        let ix = pick(&mut self.random, &among);
        let task = board.full_name(ix);
        let text = format!("said at {}", board.seq());
        let interrupts = self.random.u8(..3) == 0;
        let commands = [
            Tell { to: Addressee::Task(task.clone()), text: text.clone(), interrupts }.into(),
            Tell { to: Addressee::Mission(board.mission_of(ix).name.clone()), text: text.clone(), interrupts }.into(),
            Approve { task: task.clone(), question: None }.into(),
            ApproveAlways { task: task.clone(), prefix: None, question: None }.into(),
            Deny { task: task.clone(), context: Some(text), question: None }.into(),
            Revoke(board.grants().iter().map(|grant| grant.id).collect()).into(),
            TakeOver { task }.into(),
        ];
        let command = pick(&mut self.random, &commands);
        self.command(caller, command);
    }
}

#[derive(Default)]
pub struct ConversationWitness {
    /// The messages that a running agent was really given.
    pub really_heard: BTreeSet<u64>,
    /// By task: the messages that no brief has carried, and those that only its live attempt's has.
    untold: BTreeMap<TaskIx, Vec<u64>>,
    in_brief: BTreeMap<TaskIx, Vec<u64>>,
    taken_over: BTreeSet<TaskIx>,
}

impl ConversationWitness {
    /// `board` is as it was before `record`.
    pub fn observe(&mut self, board: &Board, record: &Record) {
        let is_grant = matches!(
            &record.event,
            Event::Granted { .. }
                | Event::Task(_, TaskEvent::Permitted(_) | TaskEvent::Decided(Some(Decision::Granted)))
        );
        assert!(!is_grant || record.actor == Actor::Person, "something was granted, and not by a person");
        let Event::Task(ix, event) = &record.event else { return };
        if record.actor == Actor::Person {
            self.taken_over.remove(ix);
        }
        let untold = self.untold.entry(*ix).or_default();
        match event {
            TaskEvent::Told { .. } => untold.push(record.seq),
            TaskEvent::Started(kind) => {
                assert!(!self.taken_over.contains(ix), "{} started while a person had it", board[*ix].id);
                self.in_brief.insert(*ix, if *kind == AttemptKind::Work { std::mem::take(untold) } else { Vec::new() });
            }
            TaskEvent::Withdrawn => untold.extend(self.in_brief.remove(ix).unwrap_or_default()),
            TaskEvent::Ended(end)
                if matches!(
                    end.result,
                    AttemptResult::Blocked(Block::Launch(_) | Block::NoSandbox(_) | Block::Barred(_))
                ) =>
            {
                untold.extend(self.in_brief.remove(ix).unwrap_or_default())
            }
            TaskEvent::Blocked(block) if **block == Block::TakenOver => drop(self.taken_over.insert(*ix)),
            TaskEvent::Cancelled(_) => drop(self.taken_over.remove(ix)),
            TaskEvent::Done(acceptance) if acceptance.checks().is_some() => assert!(
                untold.iter().all(|seq| self.really_heard.contains(seq)),
                "{} is done with a message unheard",
                board[*ix].id
            ),
            _ => {}
        }
    }
}
