//! Tasks and missions as `--json` and the MCP tools give them. Fields are added, never changed.

use super::assumption::AssumptionView;
use super::handover::{branch, figures_source};
use super::merge::{MergeView, WorktreeView};
use super::proof::{ClashView, ProofView};
use super::pull::PullView;
use super::quiet::QuietWords;
use super::request::{MessageView, RequestView};
use super::usage::UsageView;
use super::why::Explainer;
use super::words::{AttemptWords, CancelWords};
use crate::base::text::listed;
use crate::base::units::{Cost, Millis, Time};
use crate::board::mission::{Budget, MissionStatus, Rubric};
use crate::board::shelf::Lookup;
use crate::board::task::{Attempt, CancelCause, Outcome};
use crate::board::{Board, MissionIx, Status, Task, TaskIx};
use crate::output::json::Json;
use crate::output::judgement::Ruling;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use std::collections::BTreeMap;
use uuid::Uuid;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct TaskView {
    pub id: String,
    pub mission: String,
    pub uuid: Uuid,
    pub title: String,
    pub status: Status,
    pub why: Option<String>,
    pub parents: Vec<String>,
    pub spawned_by: Option<String>,
    pub question: Option<String>,
    pub options: Vec<String>,
    pub result: Option<String>,
    pub output: Json,
    pub usage: UsageView,
    pub attempts: Vec<AttemptView>,
    pub agent: Option<String>,
    pub run: Option<String>,
    pub goal: Option<String>,
    pub priority: i32,
    pub progress: Option<String>,
    pub round: Option<u32>,
    pub concerns: Vec<String>,
    pub changed_paths: Vec<String>,
    pub cancel_reason: Option<String>,
    pub budget: BudgetView,
    pub worktree: Option<WorktreeView>,
    pub merge: Option<MergeView>,
    pub pr: Option<PullView>,
    pub proof: Option<ProofView>,
    #[serde(default)]
    pub clashes: Vec<ClashView>,
    pub request: Option<RequestView>,
    #[serde(default)]
    pub messages: Vec<MessageView>,
    /// The agent's program's name for its conversation.
    pub session: Option<String>,
    /// Where its agent stands in its own plan.
    pub step: Option<String>,
    #[serde(default)]
    pub held: bool,
    #[serde(default)]
    pub archived: bool,
    /// Why it is marked as quiet, and what it last did.
    pub quiet: Option<String>,
    pub answered_ahead: Option<String>,
    #[serde(default)]
    pub assumptions: Vec<AssumptionView>,
    /// The tasks whose open assumptions keep its work from landing.
    #[serde(default)]
    pub rests_on: Vec<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct AttemptView {
    pub number: usize,
    pub agent: Option<String>,
    pub outcome: Option<Outcome>,
    pub question: Option<String>,
    pub answer: Option<String>,
    pub started_at: String,
    pub ended_at: Option<String>,
    pub error: Option<String>,
    pub usage: UsageView,
}

/// Time is in seconds.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct BudgetView {
    pub tokens: Option<u64>,
    pub cost: Option<f64>,
    pub time: Option<f64>,
}

impl From<Budget> for BudgetView {
    fn from(budget: Budget) -> Self {
        Self { tokens: budget.tokens, cost: budget.cost.map(Cost::dollars), time: budget.time.map(Millis::as_secs_f64) }
    }
}

impl TaskView {
    pub fn new(board: &Board, ix: TaskIx, explainer: &mut Explainer, now: Time) -> Self {
        let task = &board[ix];
        let product = task.product.as_deref();
        TaskView {
            id: task.id.clone(),
            mission: board.mission_of(ix).name.clone(),
            uuid: task.uuid,
            title: task.title().to_owned(),
            status: task.status(),
            why: explainer.of(board, ix, now),
            parents: task.parents.iter().map(|&parent| board[parent].id.clone()).collect(),
            spawned_by: task.spawner().map(|spawner| board[spawner].id.clone()),
            question: task.block().map(|block| block.to_string()),
            options: task.block().map(|block| block.options().to_vec()).unwrap_or_default(),
            result: task.result().map(str::to_owned),
            output: product.map_or_else(|| Json::from(&Value::Null), |product| product.output_json()),
            usage: UsageView::of_task(task),
            attempts: task
                .attempts
                .iter()
                .zip(1..)
                .map(|(attempt, number)| AttemptView::new(task, attempt, number))
                .collect(),
            agent: task.spec.agent().map(str::to_owned),
            run: task.spec.command_line(),
            goal: task.spec.goal.clone(),
            priority: task.spec.priority,
            progress: task.live().and_then(|live| live.progress.clone()),
            round: board.coordinated_round(ix),
            concerns: product.map(|product| product.items("CONCERNS").to_vec()).unwrap_or_default(),
            changed_paths: product.map(|product| product.changed.clone()).unwrap_or_default(),
            cancel_reason: task.cancel_cause().and_then(CancelCause::reason),
            budget: board.task_budget(ix).into(),
            worktree: task.checkout.as_deref().map(WorktreeView::from),
            merge: MergeView::of(board, ix),
            proof: task.proof().map(ProofView::from),
            clashes: board.clashes(ix).map(|clash| ClashView::of(board, clash)).collect(),
            pr: task.pull.as_deref().map(PullView::from),
            request: task.request().map(RequestView::from),
            messages: task.messages.iter().map(|message| MessageView::new(board, message)).collect(),
            session: task.session().map(str::to_owned),
            held: task.is_held(),
            archived: task.archived().is_some(),
            quiet: task.quiet_words(now),
            answered_ahead: task.early_answer.as_ref().map(|early| early.answer.clone()),
            assumptions: task.assumptions.iter().map(AssumptionView::from).collect(),
            rests_on: board.rests_on(ix).iter().map(|&maker| board[maker].id.clone()).collect(),
            step: task.live().and_then(|live| live.conversation.step.as_ref()).map(ToString::to_string),
        }
    }

    pub fn all(board: &Board, tasks: impl IntoIterator<Item = TaskIx>, now: Time) -> impl Iterator<Item = TaskView> {
        let mut explainer = Explainer::default();
        tasks.into_iter().map(move |ix| TaskView::new(board, ix, &mut explainer, now))
    }
}

impl AttemptView {
    pub fn new(task: &Task, attempt: &Attempt, number: usize) -> Self {
        let answers: Vec<&str> = task
            .answers
            .iter()
            .filter(|answer| answer.after == number)
            .filter_map(|answer| answer.text.as_deref())
            .collect();
        let (question, error) = match attempt.outcome() {
            Some(Outcome::Blocked) => (attempt.detail(), None),
            _ => (None, attempt.detail()),
        };
        AttemptView {
            number,
            agent: attempt.agent.as_deref().map(str::to_owned),
            outcome: attempt.outcome(),
            question,
            answer: (!answers.is_empty()).then(|| answers.join("\n")),
            started_at: attempt.started.rfc3339(),
            ended_at: attempt.end.as_ref().map(|end| end.at.rfc3339()),
            error,
            usage: attempt.usage.into(),
        }
    }
}

/// What a worker is shown of its own task.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct OwnView {
    #[serde(flatten)]
    pub task: TaskView,
    pub context: Option<String>,
    pub input: Value,
    pub can_spawn: bool,
    /// Whether what it spawns may run commands.
    pub can_spawn_commands: bool,
    pub parent_results: Vec<RelativeView>,
    pub spawned: Vec<RelativeView>,
    pub iteration: usize,
    pub last_verdict: Option<VerdictView>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct RelativeView {
    pub id: String,
    pub status: Status,
    pub result: Option<String>,
    pub output: Json,
    pub question: Option<String>,
    pub why: Option<String>,
}

impl OwnView {
    pub fn new(board: &Board, ix: TaskIx, now: Time) -> Self {
        let relatives = |tasks: &[TaskIx]| {
            let relative = |TaskView { id, status, result, output, question, why, .. }| RelativeView {
                id,
                status,
                result,
                output,
                question,
                why,
            };
            TaskView::all(board, tasks.iter().copied(), now).map(relative).collect()
        };
        let spec = board.filled_spec(ix).unwrap_or_else(|_| board[ix].spec.clone());
        let mut task = TaskView::new(board, ix, &mut Explainer::default(), now);
        task.goal = spec.goal.clone();
        let mut verdicts = VerdictView::all(board, board[ix].mission);
        OwnView {
            task,
            context: spec.context.clone(),
            input: spec.input.clone().unwrap_or_default(),
            can_spawn: board.can_spawn(ix),
            can_spawn_commands: board.can_spawn(ix) && !board.lacks_shell(ix),
            parent_results: relatives(&board[ix].parents),
            spawned: relatives(board.spawned(ix)),
            iteration: verdicts.len(),
            last_verdict: verdicts.pop(),
        }
    }
}

#[derive(Clone, Debug, Serialize)]
pub struct MissionView {
    pub name: String,
    pub status: MissionStatus,
    pub goal: Option<String>,
    pub reason: Option<String>,
    pub iteration: usize,
    pub max_iterations: Option<u32>,
    pub coordinator: Option<String>,
    pub rubric: Option<RubricView>,
    pub verdicts: Vec<VerdictView>,
    /// The branch with all its worktree work, if one has it all.
    pub branch: Option<String>,
    pub usage: MissionUsageView,
    pub budget: BudgetView,
    pub counts: BTreeMap<Status, usize>,
    pub created_at: String,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct RubricView {
    pub require: Vec<String>,
    pub text: Option<String>,
    pub judge: Option<String>,
    pub measure: Option<String>,
    pub protect: Vec<String>,
}

impl From<&Rubric> for RubricView {
    fn from(rubric: &Rubric) -> Self {
        RubricView {
            require: rubric.require.iter().map(ToString::to_string).collect(),
            text: rubric.judged.as_ref().map(|judged| judged.text.clone()),
            judge: rubric.judged.as_ref().map(|judged| judged.judge.clone()),
            measure: rubric.measure.as_ref().map(|measure| measure.command.clone()),
            protect: rubric.protected(),
        }
    }
}

#[derive(Clone, Debug, Serialize)]
pub struct MissionUsageView {
    #[serde(flatten)]
    pub usage: UsageView,
    /// Seconds.
    pub time: f64,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct VerdictView {
    pub iteration: usize,
    pub result: Ruling,
    pub explanation: String,
    pub feedback: String,
    pub verifier: Option<String>,
    /// Who the figures are from, in words.
    pub source: Option<String>,
    pub measures: BTreeMap<String, Value>,
    /// What it was made on: the commit, if the work is in worktrees, and the rubric as it then stood.
    pub commit: Option<String>,
    pub rubric: Option<RubricView>,
    pub at: String,
}

impl VerdictView {
    /// `accuracy 0.91, measured by the board at 1a2b3c4`
    pub fn figures(&self) -> Option<String> {
        let known = self.measures.iter().filter(|(_, figure)| !figure.is_null());
        let figures = listed(known.map(|(path, figure)| format!("{path} {figure}")), 10);
        let source = self.source.as_ref().filter(|_| !figures.is_empty())?;
        let commit = self.commit.as_ref().map(|commit| format!(" at {commit:.7}"));
        Some(format!("{figures}, {source}{}", commit.unwrap_or_default()))
    }

    /// Its figures, its explanation and its feedback, a line each.
    pub fn story(&self) -> String {
        let parts = [self.figures().unwrap_or_default(), self.explanation.clone(), self.feedback.clone()];
        parts.into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join("\n")
    }

    fn all(board: &Board, ix: MissionIx) -> Vec<VerdictView> {
        (board[ix].verdicts.iter().zip(1..))
            .map(|(verdict, iteration)| VerdictView {
                iteration,
                result: verdict.judgement.result,
                explanation: verdict.judgement.explanation.clone(),
                feedback: verdict.judgement.feedback.clone(),
                verifier: verdict.verifier.and_then(|verifier| Some(board.get(verifier)?.id.clone())),
                source: verdict.verifier.and_then(|verifier| board.get(verifier)).map(figures_source),
                measures: verdict
                    .paths()
                    .cloned()
                    .zip(verdict.measures.iter().map(|value| value.clone().unwrap_or_default()))
                    .collect(),
                commit: verdict.commit.clone(),
                rubric: Some((&verdict.rubric).into()),
                at: verdict.at.rfc3339(),
            })
            .collect()
    }
}

impl MissionView {
    pub fn new(board: &Board, ix: MissionIx, now: Time) -> Lookup<Self> {
        board.has_tasks(board[ix].verdicts.iter().filter_map(|verdict| verdict.verifier))?;
        let mission = &board[ix];
        let coordination = mission.spec.coordination.as_ref();
        Ok(MissionView {
            name: mission.name.clone(),
            status: board.mission_status(ix),
            goal: mission.spec.goal.clone(),
            reason: mission.end.as_ref().map_or(mission.pause_reason.clone(), |end| end.reason.clone()),
            iteration: mission.verdicts.len(),
            max_iterations: coordination.map(|coordination| coordination.max_iterations),
            coordinator: coordination.map(|coordination| coordination.coordinator.clone()),
            rubric: mission.rubric().map(RubricView::from),
            verdicts: VerdictView::all(board, ix),
            branch: branch(board, ix),
            usage: MissionUsageView {
                usage: UsageView::of_mission(board, ix),
                time: mission.worked(now).as_secs_f64(),
            },
            budget: board.mission_budget(ix).into(),
            counts: Status::ALL.into_iter().map(|status| (status, board.count(ix, status))).collect(),
            created_at: mission.created.rfc3339(),
        })
    }

    /// `3 done, 1 blocked`.
    pub fn tally(&self) -> String {
        let present = self.counts.iter().rev().filter(|(_, count)| **count > 0);
        present.map(|(status, count)| format!("{count} {status}")).collect::<Vec<_>>().join(", ")
    }
}
