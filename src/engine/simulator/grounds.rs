//! The promise that an acceptance counts only while what it was made on stands. This keeps its own notes from the
//! events, and asks the engine nothing.

use crate::board::event::{Event, MissionEvent, Record, TaskEvent};
use crate::board::mission::Verdict;
use crate::board::plans::TaskSpec;
use crate::board::task::{AttemptKind, Block, Origin};
use crate::board::{Board, MissionIx, TaskIx};
use crate::output::judgement::Ruling;
use std::collections::BTreeMap;
use std::sync::Arc;

#[derive(Default)]
pub struct GroundsWitness(BTreeMap<TaskIx, Notes>);

#[derive(Clone, Default)]
struct Notes {
    /// The event that started its latest worker.
    looked: u64,
    /// The event by which its agent last heard a message, which may have had an `ask`'s new answer.
    heard: u64,
    /// Its definition when its gates last ran.
    checked_as: Option<Arc<TaskSpec>>,
    /// The events by which its processes last ended, and by which it was last done.
    stopped: u64,
    done: u64,
}

impl GroundsWitness {
    /// `board` is as it was before `record`.
    pub fn observe(&mut self, board: &Board, record: &Record) {
        match &record.event {
            Event::Task(ix, TaskEvent::Started(kind)) => {
                let notes = self.0.entry(*ix).or_default();
                notes.checked_as = Some(board[*ix].spec.clone());
                if *kind == AttemptKind::Work {
                    notes.looked = record.seq;
                }
            }
            // The person does the work then, with its parents' results before them.
            Event::Task(ix, TaskEvent::Blocked(block)) if **block == Block::TakenOver => {
                self.0.entry(*ix).or_default().looked = record.seq
            }
            Event::Task(ix, TaskEvent::Heard(_)) => self.0.entry(*ix).or_default().heard = record.seq,
            Event::Task(ix, TaskEvent::Ended(_)) => self.0.entry(*ix).or_default().stopped = record.seq,
            Event::Task(ix, TaskEvent::Done(acceptance)) => {
                if acceptance.checks().is_some() {
                    self.check_gates(board, *ix);
                }
                self.0.entry(*ix).or_default().done = record.seq;
            }
            Event::Mission(ix, MissionEvent::Judged(verdict)) if verdict.judgement.result == Ruling::Satisfied => {
                self.check_verdict(board, *ix, verdict)
            }
            _ => {}
        }
    }

    fn of(&self, ix: TaskIx) -> Notes {
        self.0.get(&ix).cloned().unwrap_or_default()
    }

    fn check_gates(&self, board: &Board, ix: TaskIx) {
        let task = &board[ix];
        let notes = self.of(ix);
        assert_eq!(
            notes.checked_as.map(|spec| spec.verify.clone()),
            Some(task.spec.verify.clone()),
            "{} is done on other gates than its own",
            task.id
        );
        for &parent in &task.parents {
            let read = if board[parent].spec.is_ask() { notes.looked.max(notes.heard) } else { notes.looked };
            assert!(
                board[parent].is_done() && self.of(parent).done < read,
                "{} is done without having read the result of {}",
                task.id,
                board[parent].id
            );
        }
    }

    fn check_verdict(&self, board: &Board, mission: MissionIx, verdict: &Verdict) {
        let rubric = board[mission].rubric().unwrap();
        let verifier = verdict.verifier.expect("a mission is satisfied with no figures");
        let output = board[verifier].product.as_ref().unwrap().output();
        assert!(
            rubric.require.iter().all(|rule| rule.measured(&output).is_some_and(|found| rule.is_met_by(found))),
            "a mission is satisfied by another rubric than its own"
        );
        if let Some(measure) = &rubric.measure {
            assert_eq!(board[verifier].spec.command_line().as_ref(), Some(&measure.command));
        }
        self.check_saw_all_work(board, verifier);
        if let Some(judged) = &rubric.judged {
            let is_judge = |ix: &&TaskIx| matches!(board[**ix].origin, Origin::Judge { .. });
            let &judge =
                board.members_in_memory(mission).iter().rfind(is_judge).expect("a mission is satisfied with no judge");
            assert!(
                board[judge].spec.goal.as_ref().unwrap().contains(&judged.text),
                "the judge applied another rubric"
            );
            assert!(self.of(verifier).done < self.of(judge).looked, "the judge read other figures");
            self.check_saw_all_work(board, judge);
        }
    }

    fn check_saw_all_work(&self, board: &Board, checker: TaskIx) {
        let checking = &board[checker];
        let notes = self.of(checker);
        // A person who gives the figures by hand has seen what there was at that time.
        let looked = if notes.looked == 0 { notes.done } else { notes.looked };
        for &ix in board.members_in_memory(checking.mission) {
            let task = &board[ix];
            let is_its_own = ix == checker || board.spawners(ix).any(|by| by == checker);
            if is_its_own || matches!(task.origin, Origin::Coordinator | Origin::Judge { .. } | Origin::Measure { .. })
            {
                continue;
            }
            let is_unseen = match task.spec.in_worktree() {
                true => task.is_done() && !task.attempts.is_empty() && self.of(ix).done > looked,
                false => !checking.spec.in_worktree() && (task.live().is_some() || self.of(ix).stopped > looked),
            };
            assert!(
                !is_unseen,
                "a mission is satisfied on a check by {} that is older than the work of {}",
                checking.id, task.id
            );
        }
    }
}
