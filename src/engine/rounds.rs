//! A coordinator's rounds: proposing the first, judging each, and ending the mission.

use super::Engine;
use crate::base::text::listed;
use crate::board::acceptance::Acceptance;
use crate::board::attempt::Outcome;
use crate::board::block::{Answer, Block, Stall};
use crate::board::causes::CancelCause;
use crate::board::event::{MissionEvent, TaskEvent};
use crate::board::mission::{Approval, MissionStatus};
use crate::board::rubric::{CLAIM, Judged, Requirement, Verdict};
use crate::board::spec::{TaskSpec, Work};
use crate::board::task::Origin;
use crate::board::{Board, Status, TaskIx};
use crate::output::judgement::{Judgement, Ruling};
use crate::output::product::Product;
use serde_json::Value;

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
        let verifier = if !round.is_empty() {
            find_verifier(board, &round)
        } else if claims {
            let last = board[mission].verdicts.iter().rev().find_map(|verdict| verdict.verifier);
            last.ok_or_else(|| "the mission was claimed complete, but no verifier has measured anything".to_owned())
        } else {
            return self.wake(coordinator);
        };
        let verifier = match verifier {
            Ok(verifier) => verifier,
            Err(explanation) => {
                let feedback = "End the round with a verifier: a task that has every other task of the round among its \
                                ancestors, and completes with the measure as metadata.";
                return self.rule(coordinator, None, needs_revision(explanation, feedback.to_owned()));
            }
        };
        let output = measure(board, verifier).cloned().unwrap_or_default();
        let shortfalls: Vec<String> = rubric.require.iter().filter_map(|rule| shortfall(rule, &output)).collect();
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

    fn consult_judge(&mut self, coordinator: TaskIx, verifier: TaskIx, judged: &Judged) {
        let board = &self.board;
        let mission = board[coordinator].mission;
        let origin = Origin::Judge { round: board[mission].round(), verifier: Some(verifier) };
        let spec = judge_spec(board, coordinator, judged);
        // A judge that ended before the coordinator's last turn has been dealt with, and the rubric may have changed.
        let is_current = |judge: &TaskIx| {
            board[*judge].origin == origin
                && board[*judge].spec.goal == spec.goal
                && (!board[*judge].status().is_finished() || board[*judge].since_seq > board[coordinator].since_seq)
        };
        let Some(judge) = board.judge(mission).filter(is_current) else {
            let superseded: Vec<TaskIx> = board.judge(mission).into_iter().collect();
            self.cancel_each(&superseded, CancelCause::Superseded);
            self.create_own(mission, "judge", origin, spec, vec![verifier]);
            return;
        };
        if !board[judge].status().is_finished() {
            return;
        }
        let product = if board[judge].is_done() { board[judge].product.as_ref() } else { None };
        match product.and_then(|product| Judgement::read(&product.output())) {
            Some(judgement) => self.rule(coordinator, Some(verifier), judgement),
            None => {
                let stall = Stall::NoVerdict { judge: board[judge].id.clone() };
                self.block(coordinator, Block::Stalled(stall));
            }
        }
    }

    fn rule(&mut self, coordinator: TaskIx, verifier: Option<TaskIx>, judgement: Judgement) {
        let board = &self.board;
        let mission = board[coordinator].mission;
        let output = verifier.and_then(|verifier| measure(board, verifier));
        let rules = board[mission].rubric().into_iter().flat_map(|rubric| &rubric.require);
        let measures = rules.map(|rule| rule.measured(output?).cloned()).collect();
        let is_last =
            board[mission].spec.coordination.as_ref().is_some_and(|c| board[mission].round() >= c.max_iterations);
        let ruling = judgement.result;
        let reasons = judgement.reasons();
        self.mission_event(mission, MissionEvent::Judged(Verdict { judgement, verifier, measures, at: self.now }));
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

/// What the coordinator is told if `output` does not meet `rule`.
fn shortfall(rule: &Requirement, output: &Value) -> Option<String> {
    let path = &rule.path;
    match rule.measured(output) {
        None => Some(format!("the verifier's metadata has no `{path}`, and the rubric needs {rule}")),
        Some(found) if rule.is_met_by(found) => None,
        Some(found) if rule.is_comparable_with(found) => {
            Some(format!("{path} is {found}, and the rubric needs {rule}"))
        }
        Some(found) => Some(format!("{path} is {found} (a value of another type), and the rubric needs {rule}")),
    }
}

fn needs_revision(explanation: String, feedback: String) -> Judgement {
    Judgement { result: Ruling::NeedsRevision, explanation, feedback }
}

/// What the coordinator has spawned since the last verdict, less what was delegated or cancelled.
fn round_tasks(board: &Board, coordinator: TaskIx) -> Vec<TaskIx> {
    let round = Some(board.mission_of(coordinator).round());
    let counts = |ix: &TaskIx| {
        board[*ix].round() == round && !board[*ix].is_delegated() && board[*ix].status() != Status::Cancelled
    };
    board.spawned(coordinator).iter().copied().filter(counts).collect()
}

/// A verifier's metadata, or the JSON object that it printed. Words are no measure.
fn measure(board: &Board, verifier: TaskIx) -> Option<&Value> {
    let product = board[verifier].product.as_ref()?;
    product.metadata.as_ref().or(product.json.as_ref().filter(|json| json.is_object()))
}

/// The round's verifier, or why it has none. Parents are older than their children, so only the newest task can be it.
fn find_verifier(board: &Board, round: &[TaskIx]) -> Result<TaskIx, String> {
    let standing: Vec<TaskIx> = round.iter().copied().filter(|&ix| board[ix].status() != Status::Failed).collect();
    let Some((&last, others)) = standing.split_last() else {
        return Err("the round has no verifier: all of its tasks failed".to_owned());
    };
    let id = &board[last].id;
    let ancestors = board.ancestors(last);
    let peers: Vec<&String> = others.iter().filter(|ix| !ancestors.contains(ix)).map(|&ix| &board[ix].id).collect();
    let failed_check = board.children(last).iter().find(|&child| round.contains(child));
    if let Some(&failed) = failed_check {
        Err(format!("the round has no verifier: {}, which comes after {id}, failed", board[failed].id))
    } else if !peers.is_empty() {
        Err(format!("the round has no verifier: its last task, {id}, does not come after {}", listed(peers, 10)))
    } else if !board[last].is_done() {
        Err(format!("the round has no verifier: {id} never ran, as a task before it failed or was cancelled"))
    } else if measure(board, last).is_none() {
        Err(format!("the round has no verifier: its last task, {id}, finished without metadata"))
    } else {
        Ok(last)
    }
}

fn judge_spec(board: &Board, coordinator: TaskIx, judged: &Judged) -> TaskSpec {
    let mission = board[coordinator].mission;
    let exchange = |answer: &Answer| {
        let Some(Block::Stalled(Stall::JudgeAsks { reasons })) = &answer.block else { return None };
        Some(format!("An earlier judge asked: {reasons}\nA person answered: {}", answer.text.as_ref()?))
    };
    let exchanges: Vec<String> = board[coordinator].answers.iter().filter_map(exchange).collect();
    let context = (!exchanges.is_empty()).then(|| exchanges.join("\n\n"));
    let goal = format!(
        "Judge whether this round meets the rubric. Examine the evidence; change nothing.\n\n\
         The mission's goal: {}\n\nThe rubric: {}\n\n\
         Answer with one JSON object with three keys. `result` is one of satisfied, needs_revision, blocked \
         (only a person can decide) or failed (the rubric cannot be met). `explanation` says why. `feedback` \
         says what the next round should change.",
        board[mission].spec.goal.as_deref().unwrap_or(""),
        judged.text,
    );
    let title = Some(format!("Judge round {}", board[mission].round()));
    TaskSpec { title, goal: Some(goal), context, literal: true, ..TaskSpec::new(Work::Agent(judged.judge.clone())) }
}
