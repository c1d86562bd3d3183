//! A coordinator's rounds: proposing the first, judging each, and ending the mission.

use super::evidence::{
    can_verify_again, figures, judge_spec, later_work, may_propose_rubric, needs_revision, outdated, reporter,
    round_tasks, shortfall,
};
use super::{dismiss_examiners, end_mission};
use crate::base::error::Result;
use crate::base::text::listed;
use crate::board::event::{MissionEvent, TaskEvent};
use crate::board::mission::{Approval, CLAIM, Judged, Measure, MissionStatus, Pause, Rubric, Verdict};
use crate::board::plans::{TaskSpec, Work, Workspace};
use crate::board::task::{Acceptance, Block, CancelCause, Origin, RubricProposal, Stall};
use crate::board::{State, Status, TaskIx};
use crate::engine::spawning::wake::wake;
use crate::engine::stopping::cancel_each;
use crate::engine::transaction::Transaction;
use crate::output::judgement::{Judgement, Ruling};
use crate::output::product::Product;
use std::collections::BTreeSet;
use std::mem::discriminant;

pub fn propose_rubric(tx: &mut Transaction, coordinator: TaskIx, proposal: RubricProposal) {
    let mission = tx.board[coordinator].mission;
    if tx.board[mission].pause.is_none() {
        tx.mission_event(mission, MissionEvent::Paused(Pause::RubricProposed));
    }
    tx.block(coordinator, Block::NewRubric(proposal));
}

pub fn give_up(tx: &mut Transaction, coordinator: TaskIx, product: Product) {
    let reason = Some(product.result.clone()).filter(|result| !result.is_empty());
    tx.produce(coordinator, product);
    close_mission(tx, coordinator, MissionStatus::Failed, reason);
}

fn close_mission(tx: &mut Transaction, coordinator: TaskIx, status: MissionStatus, reason: Option<String>) {
    tx.task_event(coordinator, TaskEvent::Done(Acceptance::Concluded));
    end_mission(tx, tx.board[coordinator].mission, status, reason);
}

/// Puts a waiting coordinator's first plan before a person. Returns whether one is before them.
pub fn propose_plan(tx: &mut Transaction, ix: TaskIx) -> bool {
    let mission = tx.board[ix].mission;
    let approval = tx.board[mission].approval;
    if tx.board[ix].origin != Origin::Coordinator || approval == Approval::Given {
        return false;
    }
    match (tx.board.proposal(mission).is_empty(), approval) {
        (true, Approval::Proposed) => {
            tx.mission_event(mission, MissionEvent::SentBack("all of its tasks were cancelled".to_owned()));
        }
        (false, Approval::Drafting) => tx.mission_event(mission, MissionEvent::Proposed),
        _ => {}
    }
    tx.board[mission].approval == Approval::Proposed
}

/// Nothing of the round can move or is blocked: judge it, if there is anything to judge.
pub fn close_round(tx: &mut Transaction, coordinator: TaskIx) {
    let board = &tx.board;
    let mission = board[coordinator].mission;
    let Some(rubric) = board[mission].rubric().cloned() else { return };
    let round = round_tasks(board, coordinator);
    let claims = board[coordinator].result().is_some_and(|result| result.lines().any(|line| line.trim() == CLAIM));
    if round.is_empty() && !claims && !board[mission].wants_verdict {
        return wake(tx, coordinator);
    }
    // A task that a person added is no part of the round, but changes what would be judged.
    let mut under_way =
        [Status::Ready, Status::Running, Status::Blocked].into_iter().flat_map(|status| board.with_status(status));
    if under_way.any(|&ix| board[ix].mission == mission && board[ix].does_the_work()) {
        return;
    }
    let verifier = match &rubric.measure {
        Some(measure) => match take_measure(tx, coordinator, measure, &round) {
            Some(measured) => measured,
            None => return,
        },
        None => reporter(board, mission, &round, &rubric),
    };
    let board = &tx.board;
    let verifier = match verifier {
        Ok(verifier) => verifier,
        Err(judgement) => return rule(tx, coordinator, None, judgement),
    };
    if let Some(later) = later_work(board, verifier) {
        return verify_again(tx, coordinator, verifier, later);
    }
    let output = figures(board, verifier).unwrap_or_default();
    let shortfalls: Vec<String> = rubric.require.iter().filter_map(|rule| shortfall(rule, &output, &rubric)).collect();
    if !shortfalls.is_empty() {
        let explanation = format!("{} falls short of the rubric.", board[verifier].id);
        return rule(tx, coordinator, Some(verifier), needs_revision(explanation, shortfalls.join("; ")));
    }
    if board.unproven_in(mission).next().is_some() {
        return;
    }
    match &rubric.judged {
        Some(judged) => consult_judge(tx, coordinator, verifier, judged),
        None => {
            let explanation =
                format!("{} meets {}", board[verifier].id, listed(rubric.require.iter().map(ToString::to_string), 10));
            rule(
                tx,
                coordinator,
                Some(verifier),
                Judgement { result: Ruling::Satisfied, explanation, feedback: String::new() },
            );
        }
    }
}

fn verify_again(tx: &mut Transaction, coordinator: TaskIx, verifier: TaskIx, later: TaskIx) {
    let explanation = outdated(&tx.board, verifier, later);
    if !can_verify_again(&tx.board, verifier) {
        let feedback = format!("End the next round with a verifier that comes after {}.", tx.board[later].id);
        return rule(tx, coordinator, None, needs_revision(explanation, feedback));
    }
    dismiss_examiners(tx, tx.board[coordinator].mission);
    tx.run_again(verifier, Some(format!("Measure again: {explanation}.")));
}

/// The task that measured the mission's work as it stands, or why that failed. `None` while there is neither.
fn take_measure(
    tx: &mut Transaction,
    coordinator: TaskIx,
    measure: &Measure,
    round: &[TaskIx],
) -> Option<Result<TaskIx, Judgement>> {
    let board = &tx.board;
    let mission = board[coordinator].mission;
    let origin = Origin::Measure { round: board[mission].round() };
    let line = board.line_ends(mission, |_| true);
    let protect = board[mission].rubric().map(Rubric::protected).filter(|globs| !globs.is_empty());
    let spec = TaskSpec {
        title: Some(format!("Measure round {}", board[mission].round())),
        goal: protect.map(|globs| format!("Measure the work, which must not have changed {}.", globs.join(", "))),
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
    let ix = examine(tx, coordinator, "measure", origin, spec, parents.into_iter().collect())?;
    let task = &tx.board[ix];
    let sent_back = |fault: String| {
        Err(needs_revision(
            format!("{} failed: {fault}", task.id),
            "Mend that, so that the work can be measured.".to_owned(),
        ))
    };
    Some(match &task.state {
        State::Failed(fault) => {
            let verdict = sent_back(fault.to_string());
            cancel_each(tx, &[ix], CancelCause::Superseded);
            verdict
        }
        State::Done { .. } if figures(&tx.board, ix).is_none() => sent_back("it printed no JSON object".to_owned()),
        State::Done { .. } => Ok(ix),
        _ => {
            tx.block(coordinator, Block::Stalled(Stall::NoVerdict { judge: task.id.clone() }));
            return None;
        }
    })
}

/// The round's measure or judge once it has ended. Until then, sees that there is one at work.
fn examine(
    tx: &mut Transaction,
    coordinator: TaskIx,
    stem: &str,
    origin: Origin,
    spec: TaskSpec,
    parents: Vec<TaskIx>,
) -> Option<TaskIx> {
    let board = &tx.board;
    let mission = board[coordinator].mission;
    let has_ended = |ix: &TaskIx| board[*ix].status().is_finished() || board[*ix].status() == Status::Failed;
    // One that ended before the coordinator's last turn has been dealt with, and the work may have changed.
    let is_current = |ix: &TaskIx| {
        let task = &board[*ix];
        task.origin == origin
            && task.cancel_cause() != Some(&CancelCause::Superseded)
            && (&task.spec.goal, &task.spec.work) == (&spec.goal, &spec.work)
            && parents.iter().all(|parent| task.parents.contains(parent) || board[*parent].is_reconciliation())
            && (!has_ended(ix) || task.since_seq > board[coordinator].since_seq)
            && (!task.is_done() || later_work(board, *ix).is_none())
    };
    let latest = board
        .coordinated_with(coordinator)
        .iter()
        .rev()
        .copied()
        .find(|&ix| discriminant(&board[ix].origin) == discriminant(&origin));
    if let Some(current) = latest.filter(is_current) {
        return Some(current).filter(has_ended);
    }
    dismiss_examiners(tx, mission);
    tx.create_own(mission, stem, origin, spec, parents);
    None
}

fn consult_judge(tx: &mut Transaction, coordinator: TaskIx, verifier: TaskIx, judged: &Judged) {
    let board = &tx.board;
    let origin = Origin::Judge { round: board.mission_of(coordinator).round(), verifier: Some(verifier) };
    let workspace = if board[verifier].spec.in_worktree() { Workspace::Worktree } else { Workspace::Shared };
    let spec = TaskSpec { workspace, ..judge_spec(board, coordinator, judged) };
    let Some(judge) = examine(tx, coordinator, "judge", origin, spec, vec![verifier]) else { return };
    let judge = &tx.board[judge];
    let answer = judge.product.as_deref().filter(|_| judge.is_done());
    let proposed = answer
        .and_then(Judgement::proposed_rubric)
        .filter(|text| *text != judged.text && may_propose_rubric(&tx.board, coordinator));
    match (answer.and_then(Judgement::of), proposed) {
        (Some(judgement), Some(text)) if judgement.result != Ruling::Satisfied => {
            let reasons = judgement.reasons();
            note_verdict(tx, coordinator, Some(verifier), judgement);
            propose_rubric(tx, coordinator, RubricProposal { text, reasons });
        }
        (Some(judgement), _) => rule(tx, coordinator, Some(verifier), judgement),
        (None, _) => tx.block(coordinator, Block::Stalled(Stall::NoVerdict { judge: judge.id.clone() })),
    }
}

pub fn rule(tx: &mut Transaction, coordinator: TaskIx, verifier: Option<TaskIx>, judgement: Judgement) {
    // The round is closed again once a person has settled it.
    if judgement.result == Ruling::Satisfied && tx.board.has_open_assumption(tx.board[coordinator].mission) {
        return;
    }
    note_verdict(tx, coordinator, verifier, judgement);
    follow_verdict(tx, coordinator);
}

fn note_verdict(tx: &mut Transaction, coordinator: TaskIx, verifier: Option<TaskIx>, judgement: Judgement) {
    let board = &tx.board;
    let mission = board[coordinator].mission;
    let output = verifier.and_then(|verifier| figures(board, verifier));
    let rubric = board[mission].rubric().cloned().unwrap_or_default();
    let measures = rubric.require.iter().map(|rule| rule.measured(output.as_ref()?).cloned()).collect();
    let commit = verifier.and_then(|verifier| Some(board[verifier].checkout.as_ref()?.head.clone()));
    dismiss_examiners(tx, mission);
    tx.mission_event(
        mission,
        MissionEvent::Judged(Verdict { judgement, verifier, measures, rubric, commit, at: tx.now }),
    );
}

pub fn follow_verdict(tx: &mut Transaction, coordinator: TaskIx) {
    let mission = tx.board.mission_of(coordinator);
    let Some(Verdict { judgement, .. }) = mission.verdicts.last() else { return };
    let is_last =
        mission.spec.coordination.as_ref().is_some_and(|coordination| mission.round() > coordination.max_iterations);
    let reasons = judgement.reasons();
    match judgement.result {
        Ruling::Satisfied => close_mission(tx, coordinator, MissionStatus::Satisfied, Some(reasons)),
        Ruling::Failed => close_mission(tx, coordinator, MissionStatus::Failed, Some(reasons)),
        Ruling::NeedsRevision if is_last => {
            close_mission(tx, coordinator, MissionStatus::MaxIterationsReached, Some(reasons))
        }
        Ruling::NeedsRevision => wake(tx, coordinator),
        Ruling::Blocked => tx.block(coordinator, Block::Stalled(Stall::JudgeAsks { reasons })),
    }
}
