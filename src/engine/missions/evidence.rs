//! What a round is judged on: which task's figures count, how they fall short, and what its judge is asked.

use crate::base::glob;
use crate::base::text::listed;
use crate::board::graph::reach;
use crate::board::mission::{Judged, Requirement, Rubric, Verdict};
use crate::board::plans::{TaskSpec, Work};
use crate::board::task::{Answer, AnswerKind, AttemptKind, Block, CancelCause, Origin, Stall};
use crate::board::{Board, MissionIx, Status, TaskIx};
use crate::output::judgement::{Judgement, Ruling};
use serde_json::Value;
use std::collections::BTreeSet;

const UNSATISFIED_BEFORE_PROPOSING: usize = 3;
const MOST_PROPOSALS: usize = 2;

const END_WITH_VERIFIER: &str = "End the round with a verifier: a task that has every other task of the round among its ancestors, and completes with the measure as metadata.";
const PROPOSING: &str = "\n\nSeveral rounds have fallen short. If the rubric itself is at fault, add a fourth key, `proposed_rubric`, with a better text for it. A person decides whether to take it.";

pub fn may_propose_rubric(board: &Board, coordinator: TaskIx) -> bool {
    let is_unsatisfied = |verdict: &&Verdict| verdict.judgement.result != Ruling::Satisfied;
    let proposals =
        board[coordinator].answers.iter().filter(|answer| matches!(answer.block, Some(Block::NewRubric(_))));
    board.mission_of(coordinator).verdicts.iter().rev().take_while(is_unsatisfied).count()
        >= UNSATISFIED_BEFORE_PROPOSING
        && proposals.count() < MOST_PROPOSALS
}

/// What the coordinator has spawned since the last verdict, less what was delegated or cancelled.
pub fn round_tasks(board: &Board, coordinator: TaskIx) -> Vec<TaskIx> {
    let round = Some(board.mission_of(coordinator).round());
    let counts = |ix: &TaskIx| {
        board[*ix].round() == round && !board[*ix].is_delegated() && board[*ix].status() != Status::Cancelled
    };
    board.spawned(coordinator).iter().copied().filter(counts).collect()
}

/// A verifier's metadata, or the JSON object that it printed. Words are no measure.
pub fn figures(board: &Board, verifier: TaskIx) -> Option<Value> {
    let product = board[verifier].product.as_ref()?;
    product.metadata.as_ref().or(product.json.as_ref().filter(|json| json.is_object())).map(|json| json.value())
}

/// The round's verifier, or why it has none.
fn find_verifier(board: &Board, round: &[TaskIx]) -> Result<TaskIx, String> {
    let standing: Vec<TaskIx> = round.iter().copied().filter(|&ix| board[ix].status() != Status::Failed).collect();
    let ends_round = |ix: &TaskIx| !board.children(*ix).iter().any(|child| standing.contains(child));
    let Some(last) = standing.iter().copied().rfind(ends_round) else {
        return Err("the round has no verifier: all of its tasks failed".to_owned());
    };
    let others: Vec<TaskIx> = standing.iter().copied().filter(|&ix| ix != last).collect();
    let id = &board[last].id;
    let ancestors = board.ancestors(last);
    let peers: Vec<&String> = others.iter().filter(|ix| !ancestors.contains(ix)).map(|&ix| &board[ix].id).collect();
    let failed_check = board.children(last).iter().find(|&child| round.contains(child));
    let was_dropped = |child: &&TaskIx| {
        board[**child].round() == board[last].round()
            && matches!(board[**child].cancel_cause(), Some(CancelCause::Asked { .. }))
    };
    let lineage = board.lineage([last]);
    let mut in_worktrees = others.iter().filter(|&&ix| board[ix].spec.in_worktree()).chain(&lineage);
    let unseen = in_worktrees.next().filter(|_| !board[last].spec.in_worktree());
    if let Some(&dropped) = board.children(last).iter().find(was_dropped) {
        Err(format!("the round has no verifier: {}, which comes after {id}, was cancelled", board[dropped].id))
    } else if let Some(&unseen) = unseen {
        Err(format!(
            "the round has no verifier: {id} ran in the shared folder, which lacks the work of {}",
            board[unseen].id
        ))
    } else if let Some(&failed) = failed_check {
        Err(format!("the round has no verifier: {}, which comes after {id}, failed", board[failed].id))
    } else if !peers.is_empty() {
        Err(format!("the round has no verifier: its last task, {id}, does not come after {}", listed(peers, 10)))
    } else if !board[last].is_done() {
        Err(format!("the round has no verifier: {id} never ran, as a task before it failed or was cancelled"))
    } else if figures(board, last).is_none() {
        Err(format!("the round has no verifier: its last task, {id}, finished without metadata"))
    } else {
        Ok(last)
    }
}

/// What the coordinator is told if `output` does not meet `rule`.
pub fn shortfall(rule: &Requirement, output: &Value, rubric: &Rubric) -> Option<String> {
    let path = &rule.path;
    let source = if rubric.measure.is_some() { "the measure's output" } else { "the verifier's metadata" };
    match rule.measured(output) {
        None => Some(format!("{source} has no `{path}`, and the rubric needs {rule}")),
        Some(found) if rule.is_met_by(found) => None,
        Some(found) if rule.is_comparable_with(found) => {
            Some(format!("{path} is {found}, and the rubric needs {rule}"))
        }
        Some(found) => Some(format!("{path} is {found} (a value of another type), and the rubric needs {rule}")),
    }
}

pub fn judge_spec(board: &Board, coordinator: TaskIx, judged: &Judged) -> TaskSpec {
    let mission = board[coordinator].mission;
    let exchange = |answer: &Answer| match answer.block.as_ref()? {
        Block::Stalled(Stall::JudgeAsks { reasons }) => {
            Some(format!("An earlier judge asked: {reasons}\nA person answered: {}", answer.text.as_ref()?))
        }
        Block::NewRubric(proposal) if answer.kind == AnswerKind::Unblocked => {
            let reason = answer.text.as_ref().map_or(".".to_owned(), |reason| format!(": {reason}"));
            Some(format!("An earlier judge proposed this rubric: {}\nA person rejected it{reason}", proposal.text))
        }
        _ => None,
    };
    let own_last = board[mission]
        .verdicts
        .iter()
        .zip(1..)
        .filter(|(_, round)| {
            board.coordinated_with(coordinator).iter().any(|&ix| {
                matches!(board[ix].origin, Origin::Judge { round: judged, .. } if judged == *round)
                    && board[ix].is_done()
            })
        })
        .last();
    let own_last = own_last.map(|(verdict, round)| {
        format!(
            "Your verdict on round {round} was {}: {}",
            verdict.judgement.result.name(),
            verdict.judgement.reasons()
        )
    });
    let exchanges: Vec<String> = board[coordinator].answers.iter().filter_map(exchange).chain(own_last).collect();
    let context = (!exchanges.is_empty()).then(|| exchanges.join("\n\n"));
    let goal = format!(
        "Judge whether this round meets the rubric. Examine the evidence; change nothing.\n\n\
         The mission's goal: {}\n\nThe rubric: {}\n\n\
         Give your verdict as the metadata that you complete with: one JSON object with three keys. `result` is one of satisfied, needs_revision, blocked \
         (only a person can decide) or failed (the rubric cannot be met). `explanation` says why. `feedback` \
         says what the next round should change.{}",
        board[mission].spec.goal.as_deref().unwrap_or(""),
        judged.text,
        if may_propose_rubric(board, coordinator) { PROPOSING } else { "" },
    );
    let title = Some(format!("Judge round {}", board[mission].round()));
    TaskSpec { title, goal: Some(goal), context, literal: true, ..TaskSpec::new(Work::Agent(judged.judge.clone())) }
}

pub fn needs_revision(explanation: String, feedback: String) -> Judgement {
    Judgement { result: Ruling::NeedsRevision, explanation, feedback }
}

/// Without a `measure`, the task whose figures count, or why the round is sent back.
pub fn reporter(board: &Board, mission: MissionIx, round: &[TaskIx], rubric: &Rubric) -> Result<TaskIx, Judgement> {
    let protected = glob::matcher(rubric.protected());
    let spawned = reach(round.iter().copied(), |ix| board.spawned(ix).iter().copied());
    let changed =
        round.iter().chain(&spawned).filter_map(|&ix| board[ix].product.as_ref()).flat_map(|product| &product.changed);
    let touched: BTreeSet<&String> = changed.filter(|path| protected.is_match(path)).collect();
    if !touched.is_empty() {
        return Err(needs_revision(
            format!("the round changed {}, which the rubric protects", listed(touched, 10)),
            "Do the work without that change.".to_owned(),
        ));
    }
    let found = if round.is_empty() { last_verifier(board, mission) } else { find_verifier(board, round) };
    found.map_err(|explanation| needs_revision(explanation, END_WITH_VERIFIER.to_owned()))
}

/// Its figures hold only while nothing has worked since.
fn last_verifier(board: &Board, mission: MissionIx) -> Result<TaskIx, String> {
    let last = board[mission].verdicts.iter().rev().find_map(|verdict| verdict.verifier);
    let last = last.ok_or("the mission was claimed complete, but no verifier has measured anything")?;
    match later_work(board, last) {
        Some(later) => Err(outdated(board, last, later)),
        None => Ok(last),
    }
}

pub fn outdated(board: &Board, verifier: TaskIx, later: TaskIx) -> String {
    format!("the figures of {} are older than the work of {}", board[verifier].id, board[later].id)
}

/// A task of the same mission whose work `checker` cannot have seen whole.
pub fn later_work(board: &Board, checker: TaskIx) -> Option<TaskIx> {
    let task = &board[checker];
    let looked = task
        .attempts
        .iter()
        .rfind(|attempt| attempt.kind == AttemptKind::Work)
        .map_or(task.since_seq, |attempt| attempt.started_seq);
    let is_later = |&ix: &TaskIx| {
        let other = &board[ix];
        let changed_at = match (other.spec.in_worktree(), other.is_done()) {
            (false, _) if task.spec.in_worktree() => None,
            (false, _) => other.attempts.last().map(|attempt| attempt.ended_seq.unwrap_or(u64::MAX)),
            // A worktree joins the mission's work only once its task is done.
            (true, is_done) => Some(other.since_seq).filter(|_| is_done && !other.attempts.is_empty()),
        };
        ix != checker
            && other.does_the_work()
            && changed_at > Some(looked)
            && board.spawners(ix).all(|by| by != checker)
    };
    board.coordinated_with(checker).iter().copied().find(is_later)
}

/// Whether running `verifier` again would show it all the work, and undo nothing that was built on it.
pub fn can_verify_again(board: &Board, verifier: TaskIx) -> bool {
    let task = &board[verifier];
    let sees_everything = !task.spec.in_worktree() && board.line_ends(task.mission, |_| true).is_empty();
    let is_built_on = board.children(verifier).iter().any(|&child| !board[child].is_examiner());
    sees_everything && !is_built_on && !task.attempts.is_empty() && board.spawned(verifier).is_empty()
}
