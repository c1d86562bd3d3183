//! Assumptions in words and as JSON.

use super::redo::{RedoView, RedoWords};
use crate::base::text::{gist, listed, shell_word};
use crate::base::units::Time;
use crate::board::away::{AssumptionId, Need};
use crate::board::plans::Workspace;
use crate::board::task::{Assumption, Fate, Guess};
use crate::board::{Board, Status, TaskIx};
use serde::{Deserialize, Serialize};

const MOST_NAMED: usize = 12;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct AssumptionView {
    /// The number that `--request` takes.
    request: u64,
    question: String,
    answer: String,
    options: Vec<String>,
    state: String,
    correction: Option<String>,
    said_since: Option<String>,
}

impl From<&Assumption> for AssumptionView {
    fn from(Assumption { seq, guess, fate, said_since }: &Assumption) -> AssumptionView {
        let Guess { question, answer, options } = guess.clone();
        let (state, correction) = match fate {
            Fate::Open => ("open", None),
            Fate::Confirmed => ("confirmed", None),
            Fate::Corrected(answer) => ("corrected", Some(answer.clone())),
            Fate::Lapsed => ("lapsed", None),
        };
        AssumptionView {
            request: *seq,
            question,
            answer,
            options,
            state: state.to_owned(),
            correction,
            said_since: said_since.clone(),
        }
    }
}

impl AssumptionView {
    pub fn sentence(&self) -> String {
        let correction = self.correction.as_ref().map(|answer| format!(" to “{answer}”")).unwrap_or_default();
        format!("“{}” ({}): {}{correction}", self.answer, self.question, self.state)
    }
}

/// An open one, with all that hangs on it.
#[derive(Serialize)]
pub struct StakeView {
    request: u64,
    answer: String,
    built_on_it: Vec<String>,
    waiting: Vec<String>,
    /// Null if it cannot be corrected just now.
    redo: Option<RedoView>,
}

impl StakeView {
    pub fn new(board: &Board, id: AssumptionId, now: Time) -> Option<StakeView> {
        let id_of = |ix: TaskIx| board[ix].id.clone();
        Some(StakeView {
            request: id.seq,
            answer: board.assumption(id)?.guess.answer.clone(),
            built_on_it: begun_on(board, id.task).map(id_of).collect(),
            waiting: board.held_up_by(id.task).into_iter().map(id_of).collect(),
            redo: board.correction_plan(id.task).ok().map(|plan| plan.view(board, now)),
        })
    }
}

fn begun_on(board: &Board, maker: TaskIx) -> impl Iterator<Item = TaskIx> {
    let mut tasks = board.built_on(maker);
    tasks.insert(maker);
    tasks.into_iter().filter(|&ix| {
        let task = &board[ix];
        let has_work = task.attempts.iter().any(|attempt| attempt.started_seq > task.taken_back.outdated);
        has_work && task.does_the_work() && task.status() != Status::Cancelled
    })
}

/// `“euros” (Which currency?)`
pub fn point(guess: &Guess) -> String {
    format!("“{}” ({})", gist(&guess.answer, 100), gist(&guess.question, 300))
}

/// The same, with any words of a person's that may have overtaken it.
pub fn standing(assumption: &Assumption) -> String {
    match &assumption.said_since {
        Some(words) => format!("{}, before you said “{}”", point(&assumption.guess), gist(words, 100)),
        None => point(&assumption.guess),
    }
}

/// What was built on it, what waits for it, and what another answer would do.
pub fn stakes(board: &Board, id: AssumptionId, now: Time) -> Vec<String> {
    let named = |label: &str, tasks: Vec<TaskIx>| {
        (!tasks.is_empty()).then(|| format!("{label}: {}.", listed(tasks.iter().map(|&ix| &board[ix].id), MOST_NAMED)))
    };
    let later = board.assumption(id).and_then(|assumption| assumption.said_since.as_ref());
    let later = later.map(|words| format!("You have since said “{}”, and the work may go by that.", gist(words, 300)));
    let mut lines = Vec::from_iter(later.into_iter().chain(named("Built on it", begun_on(board, id.task).collect())));
    lines.extend(named("Waiting for it", board.held_up_by(id.task).into_iter().collect()));
    match board.correction_plan(id.task) {
        Ok(plan) => {
            lines.push(format!("With another answer: {}", plan.headline(board, now)));
            lines.extend(plan.remarks(board));
            let is_lasting = !board.can_be_taken_back(id.task);
            lines.extend(is_lasting.then(|| format!("What {} did outside a worktree stays.", board[id.task].id)));
        }
        Err(refusal) => lines.push(format!("It can only be confirmed just now: {}.", refusal.sentence())),
    }
    lines
}

/// A line for each open assumption behind the work of `ix`, its own first.
pub fn behind(board: &Board, ix: TaskIx) -> Vec<String> {
    let mut makers = Vec::from_iter(board.merge_rests_on(ix));
    makers.sort_by_key(|&maker| maker != ix);
    let of_maker = |maker: TaskIx| {
        let whose = if maker == ix { String::new() } else { format!("by {}: ", board[maker].id) };
        board[maker].open_assumptions().map(move |assumption| format!("{whose}{}", standing(assumption)))
    };
    makers.into_iter().flat_map(of_maker).collect()
}

/// `the assumption of currency`, if the work of `ix` rests on any.
pub fn whose(board: &Board, ix: TaskIx) -> Option<String> {
    let makers = board.merge_rests_on(ix);
    let plural = if makers.len() > 1 { "s" } else { "" };
    let names = listed(makers.iter().map(|&maker| &board[maker].id), 3);
    (!makers.is_empty()).then(|| format!("the assumption{plural} of {names}"))
}

/// Why `ix` does not go ahead on an assumption.
pub fn reason_to_wait(board: &Board, ix: TaskIx) -> &'static str {
    match board.workspace_at_start(ix) {
        _ if board[ix].spec.unconfined => "it runs outside the sandbox",
        Workspace::Inherited => "it is a command that does not say `workspace: worktree`",
        _ => "it works in the shared folder",
    }
}

/// The verbs that confirm and correct it. They have its number where the task alone would not say what is meant.
pub fn verbs(board: &Board, id: AssumptionId) -> Vec<String> {
    let task = &board[id.task];
    let is_plain = task.is_done() && task.open_assumptions().count() == 1 && board.unapproved_work(id.task).is_empty();
    let name = shell_word(&Need::Assumption(id).name(board)).into_owned();
    let which = if is_plain { name } else { format!("{name} --request {}", id.seq) };
    vec![format!("approve {which}"), format!("unblock {which} --context \"ANSWER\"")]
}
