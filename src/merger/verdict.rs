//! Holding a merge to its mission's rubric: a verdict is on the work as it was then.

use super::checks;
use crate::board::merging::{MergeProblem, Worktree};
use crate::board::mission::{MissionStatus, Rubric};
use crate::board::plans::{TaskSpec, Work};
use crate::board::{Board, TaskIx};
use crate::change::{Change, CommitId, History, Layer};
use crate::engine::missions::evidence::shortfall;
use crate::git::Repository;
use crate::git::commits::Draft;
use crate::keeper::Limits;
use crate::keeper::checker::{Check, Purpose};
use crate::output::product::json_in;

/// The command that gave a satisfied mission its figures, and what those must meet.
pub struct Remeasure {
    pub check: Check,
    rubric: Rubric,
}

impl Remeasure {
    pub fn judge(&self, output: &str) -> Result<(), MergeProblem> {
        let shortfalls: Vec<String> = match json_in(output).filter(|json| json.is_object()).map(|json| json.value()) {
            Some(figures) => {
                self.rubric.require.iter().filter_map(|rule| shortfall(rule, &figures, &self.rubric)).collect()
            }
            None => vec!["it printed no JSON object".to_owned()],
        };
        if shortfalls.is_empty() {
            return Ok(());
        }
        let output = format!("the work was edited after its verdict, and now {}", shortfalls.join("; "));
        Err(MergeProblem::CheckFailed { command: self.check.script.clone(), output })
    }
}

/// Refuses a merge that changes what the rubric of the mission of `ix` protects.
pub fn check_protected(board: &Board, ix: TaskIx, repository: &Repository, draft: &Draft) -> Result<(), MergeProblem> {
    let Some(rubric) = board.mission_of(ix).rubric() else { return Ok(()) };
    let protected = crate::base::glob::matcher(rubric.protected());
    let changed = repository.paths(&Change::new(draft.onto(), draft.result()))?.into_iter();
    let paths: Vec<String> =
        changed.map(|path| repository.path_from_root(path)).filter(|path| protected.is_match(path)).collect();
    if paths.is_empty() { Ok(()) } else { Err(MergeProblem::Protected(paths)) }
}

/// What has to be measured again, if the mission of `ix` was satisfied by other work than `draft` brings.
pub fn remeasure(
    board: &Board,
    ix: TaskIx,
    repository: &Repository,
    draft: &Draft,
) -> Result<Option<Remeasure>, MergeProblem> {
    let mission = board.mission_of(ix);
    let is_satisfied = mission.end.as_ref().is_some_and(|end| end.status == MissionStatus::Satisfied);
    let Some(verdict) = mission.verdicts.last().filter(|_| is_satisfied) else { return Ok(None) };
    let Some((verifier, commit)) = verdict.verifier.zip(verdict.commit.clone()) else { return Ok(None) };
    let measured = repository.recorded_work(&Worktree::of(board, verifier))?;
    let own = measured.iter().flat_map(|work| work.open.replaced().into_iter().chain(&work.below));
    let seen: Vec<&Layer> = own.flat_map(Layer::with_replaced).collect();
    let mut edited = Vec::new();
    for layer in draft.layers().filter(|layer| !seen.iter().any(|other| other.is(layer))) {
        let is_the_verifiers = layer.task == board[verifier].uuid
            && repository.is_empty(&Change::new(&CommitId(commit.clone()), &layer.change.tip))?;
        edited.extend((!is_the_verifiers).then(|| layer.label.clone()));
    }
    if edited.is_empty() {
        return Ok(None);
    }
    let spec = board.filled_spec(verifier).unwrap_or_else(|_| board[verifier].spec.clone());
    let prints_figures = board[verifier].product.as_ref().is_some_and(|product| product.metadata.is_none());
    match script_of(&spec).filter(|_| prints_figures && verdict.rubric.judged.is_none()) {
        Some(script) => {
            let check = checks::of_task(board, verifier, &spec, &script);
            let check = Check { purpose: Purpose::Measure, limits: Limits::of_check(&spec), ..check };
            Ok(Some(Remeasure { check, rubric: verdict.rubric.clone() }))
        }
        None => Err(MergeProblem::Unjudged(edited)),
    }
}

fn script_of(spec: &TaskSpec) -> Option<String> {
    match &spec.work {
        Work::Shell(script) => Some(script.clone()),
        Work::Argv(argv) => shlex::try_join(argv.iter().map(String::as_str)).ok(),
        Work::Agent(_) | Work::Ask(_) | Work::Manual => None,
    }
}
