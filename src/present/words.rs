//! The board's typed state as sentences.

use crate::base::text::{self, gist};
use crate::board::Board;
use crate::board::Task;
use crate::board::TaskIx;
use crate::board::mission::MissionStatus;
use crate::board::task::{Answer, Attempt, AttemptResult, Block, CancelCause, Findings, Question};
use crate::output::product::Product;
use extend::ext;

const POINT_LENGTH: usize = 200;

#[ext(pub, name = BlockWords)]
impl Block {
    /// What it is about in one line, without an envelope's other fields.
    fn point(&self) -> String {
        match self {
            Block::Question(Question { objections, .. }) | Block::NeedsWork(Findings { objections, .. })
                if !objections.is_empty() =>
            {
                gist(&objections.join("; "), POINT_LENGTH)
            }
            Block::Denied(permission) => format!("was denied permission to {}", permission.act.gist()),
            Block::Barred(bar) => gist(&bar.to_string(), POINT_LENGTH),
            _ => gist(&self.to_string(), POINT_LENGTH),
        }
    }
}

#[ext(pub, name = CancelWords)]
impl CancelCause {
    /// `None` if whoever cancelled the task gave no reason.
    fn reason(&self) -> Option<String> {
        let reason = match self {
            CancelCause::Asked { note, .. } => return note.clone(),
            CancelCause::WithSpawner => "its spawner was cancelled",
            CancelCause::WithMission(MissionStatus::Cancelled) => "its mission was cancelled",
            CancelCause::WithMission(status) => return Some(format!("the mission ended: {}", status.name())),
            CancelCause::SpawnerRedone => "its spawner was redone",
            CancelCause::LeftPlan => "it left the plan",
            CancelCause::PlanRevised => "the plan was sent back",
            CancelCause::Superseded => "the round went on",
            CancelCause::BeforeImport => "cancelled before it was imported",
        };
        Some(reason.to_owned())
    }
}

#[ext(pub, name = ResultWords)]
impl AttemptResult {
    /// The question if it blocked, else what went wrong.
    fn detail(&self) -> Option<String> {
        match self {
            AttemptResult::Done | AttemptResult::Yielded | AttemptResult::RateLimited => None,
            AttemptResult::UsageLimited => Some("its usage limit was reached".to_owned()),
            AttemptResult::Outage(words) => Some(words.clone()),
            AttemptResult::Blocked(block) => Some(block.to_string()),
            AttemptResult::Failed(fault) => Some(fault.to_string()),
            AttemptResult::Interrupted { cause, .. } => Some(cause.to_string()),
            AttemptResult::Cancelled(cause) => cause.reason(),
        }
    }
}

#[ext(pub, name = AttemptWords)]
impl Attempt {
    fn detail(&self) -> Option<String> {
        self.result()?.detail()
    }
}

#[ext(pub, name = AnswerWords)]
impl Answer {
    fn question(&self) -> Option<String> {
        self.block.as_ref().map(Block::to_string)
    }
}

#[ext(pub, name = TaskWords)]
impl Task {
    /// A line for each gate that its present result has passed.
    fn check_lines(&self) -> Vec<String> {
        let Some(checks) = self.passed_checks() else { return Vec::new() };
        let artifacts = checks.artifacts.iter().map(|path| format!("{path} exists"));
        let schema = checks.has_schema.then(|| "the output matches its schema".to_owned());
        artifacts.chain(schema).chain(checks.verify.iter().map(|command| format!("`{command}` passed"))).collect()
    }
}

#[ext(pub, name = ProductWords)]
impl Product {
    /// What someone about to review it should know first.
    fn gist(&self) -> String {
        match (self.items("CONCERNS"), &self.changed[..]) {
            ([], []) => text::gist(&self.result, 200),
            ([], changed) => format!("changed {}", text::listed(changed, 4)),
            (concerns, _) => format!("concerns: {}", concerns.join("; ")),
        }
    }
}

/// The first line of the task's commit, and the title of its pull request.
pub fn subject(board: &Board, ix: TaskIx) -> String {
    let task = &board[ix];
    // A measure or a judge only carries its mission's work.
    let goal = board.mission_of(ix).spec.goal.as_deref().filter(|_| task.is_examiner());
    text::gist(&goal.map_or_else(|| board.filled_title(ix), str::to_owned), 200)
}
