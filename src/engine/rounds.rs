//! A coordinator's rounds: proposing the first, judging each, and ending the mission.

use super::Engine;
use super::evidence::{figures, judge_spec, needs_revision, reporter, round_tasks, shortfall};
use crate::base::text::listed;
use crate::board::acceptance::Acceptance;
use crate::board::attempt::Outcome;
use crate::board::block::{Block, Stall};
use crate::board::causes::CancelCause;
use crate::board::event::{MissionEvent, TaskEvent};
use crate::board::mission::{Approval, MissionStatus};
use crate::board::rubric::{CLAIM, Judged, Measure, Verdict};
use crate::board::spec::{TaskSpec, Work, Workspace};
use crate::board::task::Origin;
use crate::board::{MissionIx, State, Status, TaskIx};
use crate::output::judgement::{Judgement, Ruling};
use crate::output::product::Product;
use serde_json::Value;
use std::collections::BTreeSet;
use std::mem::discriminant;

const IDLE_WAKES_BEFORE_ASKING: u32 = 3;

impl Engine {
    pub(super) fn is_giving_up(&self, ix: TaskIx, product: &Product) -> bool {
        self.board[ix].origin == Origin::Coordinator && product.output().get("failed") == Some(&Value::Bool(true))
    }

    pub(super) fn give_up(&mut self, coordinator: TaskIx, product: Product) {
        let reason = Some(product.result.clone()).filter(|result| !result.is_empty());
        self.produce(coordinator, product);
        self.close_mission(coordinator, MissionStatus::Failed, reason);
    }

    fn close_mission(&mut self, coordinator: TaskIx, status: MissionStatus, reason: Option<String>) {
        self.task_event(coordinator, TaskEvent::Done(Acceptance::Concluded));
        self.end_mission(self.board[coordinator].mission, status, reason);
    }

    /// Puts a waiting coordinator's first plan before a person. Returns whether one is before them.
    pub(super) fn propose_plan(&mut self, ix: TaskIx) -> bool {
        let mission = self.board[ix].mission;
        let approval = self.board[mission].approval;
        if self.board[ix].origin != Origin::Coordinator || approval == Approval::Given {
            return false;
        }
        match (self.board.proposal(mission).is_empty(), approval) {
            (true, Approval::Proposed) => {
                self.mission_event(mission, MissionEvent::SentBack("all of its tasks were cancelled".to_owned()));
            }
            (false, Approval::Drafting) => self.mission_event(mission, MissionEvent::Proposed),
            _ => {}
        }
        self.board[mission].approval == Approval::Proposed
    }

    pub(super) fn idle_stall(&self, ix: TaskIx) -> Option<Stall> {
        let task = &self.board[ix];
        let idle = task.streak(|attempt| attempt.outcome() == Some(Outcome::Yielded) && !attempt.acted);
        (task.origin == Origin::Coordinator && idle >= IDLE_WAKES_BEFORE_ASKING)
            .then_some(Stall::IdleCoordinator { wakes: idle })
    }

    /// Nothing of the round can move or is blocked: judge it, if there is anything to judge.
    pub(super) fn close_round(&mut self, coordinator: TaskIx) {
        let board = &self.board;
        let mission = board[coordinator].mission;
        let Some(rubric) = board[mission].rubric().cloned() else { return };
        let round = round_tasks(board, coordinator);
        let claims = board[coordinator].result().is_some_and(|result| result.lines().any(|line| line.trim() == CLAIM));
        if round.is_empty() && !claims && !board[mission].wants_verdict {
            return self.wake(coordinator);
        }
        let verifier = match &rubric.measure {
            Some(measure) => match self.take_measure(coordinator, measure, &round) {
                Some(measured) => measured,
                None => return,
            },
            None => reporter(board, mission, &round, &rubric),
        };
        let board = &self.board;
        let verifier = match verifier {
            Ok(verifier) => verifier,
            Err(judgement) => return self.rule(coordinator, None, judgement),
        };
        let output = figures(board, verifier).cloned().unwrap_or_default();
        let shortfalls: Vec<String> =
            rubric.require.iter().filter_map(|rule| shortfall(rule, &output, &rubric)).collect();
        if !shortfalls.is_empty() {
            let explanation = format!("{} falls short of the rubric.", board[verifier].id);
            return self.rule(coordinator, Some(verifier), needs_revision(explanation, shortfalls.join("; ")));
        }
        match &rubric.judged {
            Some(judged) => self.consult_judge(coordinator, verifier, judged),
            None => {
                let explanation = format!(
                    "{} meets {}",
                    board[verifier].id,
                    listed(rubric.require.iter().map(ToString::to_string), 10)
                );
                self.rule(
                    coordinator,
                    Some(verifier),
                    Judgement { result: Ruling::Satisfied, explanation, feedback: String::new() },
                );
            }
        }
    }

    /// The task that measured the mission's work as it stands, or why that failed. `None` while there is neither.
    fn take_measure(
        &mut self,
        coordinator: TaskIx,
        measure: &Measure,
        round: &[TaskIx],
    ) -> Option<Result<TaskIx, Judgement>> {
        let board = &self.board;
        let mission = board[coordinator].mission;
        let origin = Origin::Measure { round: board[mission].round() };
        let line = board.line_ends(mission, |_| true);
        let spec = TaskSpec {
            title: Some(format!("Measure round {}", board[mission].round())),
            timeout: Some(measure.timeout),
            max_attempts: Some(1),
            workspace: if line.is_empty() { Workspace::Shared } else { Workspace::Worktree },
            literal: true,
            ..TaskSpec::new(Work::Shell(measure.command.clone()))
        };
        let is_last = |ix: &TaskIx| {
            board[*ix].is_done()
                && !board.children(*ix).iter().any(|child| round.contains(child) && board[*child].is_done())
        };
        let parents: BTreeSet<TaskIx> = round.iter().copied().filter(is_last).chain(line).collect();
        let ix = self.examine(coordinator, "measure", origin, spec, parents.into_iter().collect())?;
        let task = &self.board[ix];
        let sent_back = |fault: String| {
            Err(needs_revision(
                format!("{} failed: {fault}", task.id),
                "Mend that, so that the work can be measured.".to_owned(),
            ))
        };
        Some(match &task.state {
            State::Failed(fault) => {
                let verdict = sent_back(fault.to_string());
                self.cancel_each(&[ix], CancelCause::Superseded);
                verdict
            }
            State::Done(_) if figures(&self.board, ix).is_none() => sent_back("it printed no JSON object".to_owned()),
            State::Done(_) => Ok(ix),
            _ => {
                self.block(coordinator, Block::Stalled(Stall::NoVerdict { judge: task.id.clone() }));
                return None;
            }
        })
    }

    /// The round's measure or judge once it has ended. Until then, sees that there is one at work.
    fn examine(
        &mut self,
        coordinator: TaskIx,
        stem: &str,
        origin: Origin,
        spec: TaskSpec,
        parents: Vec<TaskIx>,
    ) -> Option<TaskIx> {
        let board = &self.board;
        let mission = board[coordinator].mission;
        let has_ended = |ix: &TaskIx| board[*ix].status().is_finished() || board[*ix].status() == Status::Failed;
        // One that ended before the coordinator's last turn has been dealt with, and the work may have changed.
        let is_current = |ix: &TaskIx| {
            let task = &board[*ix];
            task.origin == origin
                && (&task.spec.goal, &task.spec.work) == (&spec.goal, &spec.work)
                && parents.iter().all(|parent| task.parents.contains(parent) || board[*parent].is_reconciliation())
                && (!has_ended(ix) || task.since_seq > board[coordinator].since_seq)
        };
        let latest = board
            .members(mission)
            .iter()
            .rev()
            .copied()
            .find(|&ix| discriminant(&board[ix].origin) == discriminant(&origin));
        if let Some(current) = latest.filter(is_current) {
            return Some(current).filter(has_ended);
        }
        self.dismiss_examiners(mission);
        self.create_own(mission, stem, origin, spec, parents);
        None
    }

    pub(super) fn dismiss_examiners(&mut self, mission: MissionIx) {
        let board = &self.board;
        let open: Vec<TaskIx> = board
            .members(mission)
            .iter()
            .copied()
            .filter(|&ix| board[ix].is_examiner() && !board[ix].status().is_finished())
            .collect();
        self.cancel_each(&open, CancelCause::Superseded);
    }

    fn consult_judge(&mut self, coordinator: TaskIx, verifier: TaskIx, judged: &Judged) {
        let board = &self.board;
        let origin = Origin::Judge { round: board.mission_of(coordinator).round(), verifier: Some(verifier) };
        let spec = TaskSpec { workspace: board[verifier].spec.workspace, ..judge_spec(board, coordinator, judged) };
        let Some(judge) = self.examine(coordinator, "judge", origin, spec, vec![verifier]) else { return };
        let judge = &self.board[judge];
        match judge.product.as_deref().filter(|_| judge.is_done()).and_then(Judgement::of) {
            Some(judgement) => self.rule(coordinator, Some(verifier), judgement),
            None => self.block(coordinator, Block::Stalled(Stall::NoVerdict { judge: judge.id.clone() })),
        }
    }

    fn rule(&mut self, coordinator: TaskIx, verifier: Option<TaskIx>, judgement: Judgement) {
        let board = &self.board;
        let mission = board[coordinator].mission;
        let output = verifier.and_then(|verifier| figures(board, verifier));
        let rules = board[mission].rubric().into_iter().flat_map(|rubric| &rubric.require);
        let measures = rules.map(|rule| rule.measured(output?).cloned()).collect();
        let is_last =
            board[mission].spec.coordination.as_ref().is_some_and(|c| board[mission].round() >= c.max_iterations);
        let ruling = judgement.result;
        let reasons = judgement.reasons();
        self.dismiss_examiners(mission);
        self.mission_event(
            mission,
            MissionEvent::Judged(Verdict { judgement, verifier, measures, paths: Vec::new(), at: self.now }),
        );
        match ruling {
            Ruling::Satisfied => self.close_mission(coordinator, MissionStatus::Satisfied, Some(reasons)),
            Ruling::Failed => self.close_mission(coordinator, MissionStatus::Failed, Some(reasons)),
            Ruling::NeedsRevision if is_last => {
                self.close_mission(coordinator, MissionStatus::MaxIterationsReached, Some(reasons))
            }
            Ruling::NeedsRevision => self.wake(coordinator),
            Ruling::Blocked => self.block(coordinator, Block::Stalled(Stall::JudgeAsks { reasons })),
        }
    }
}
