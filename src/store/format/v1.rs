//! Format 1, frozen: these shapes never change. Only its journal is read, as that alone restores a board.

mod meaning;

pub use meaning::load_commit;

use super::convert::{Load, readable};
use crate::base::units;
use crate::board::mission::{self, budget, rubric};
use crate::board::plans::spec;
use crate::board::task::{self, attempt};
use crate::board::{self, event};
use crate::engine::command;
use crate::output::json::Json;
use crate::output::{envelope, judgement, product};
use serde::Deserialize;
use serde_json::Value;
use std::collections::BTreeMap;
use uuid::Uuid;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Commit {
    #[serde(rename = "crc")]
    _crc: String,
    #[serde(rename = "first")]
    _first: u64,
    #[serde(rename = "last")]
    _last: u64,
    records: Vec<Record>,
    #[serde(default)]
    receipts: Vec<Receipt>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Record {
    seq: u64,
    at: u64,
    actor: Actor,
    event: Event,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "snake_case")]
enum Event {
    Task(u32, Box<TaskEvent>),
    Mission(u32, Box<MissionEvent>),
    Cooldown { agent: String, delay: Option<Delay> },
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "snake_case")]
#[cfg_attr(test, derive(strum::VariantNames), strum(serialize_all = "snake_case"))]
pub enum TaskEvent {
    Added(Identity, Definition),
    Redefined(Definition),
    Waiting,
    Ready(Option<Delay>),
    Started,
    Progress(String),
    Phase(Activity),
    Used { usage: Usage, metered: bool },
    Reported(Report),
    Stopping(Stop),
    Lent(u32),
    Reclaimed(u32),
    Seen,
    Ended(AttemptEnd),
    Withdrawn,
    Produced(Option<Product>),
    Awaiting { completed: bool },
    Woken,
    Rechecking,
    Blocked(Block),
    Answered(Option<String>),
    Retried(Option<String>),
    Approved,
    Failed(String),
    Done,
    Cancelled(Option<String>),
    Budget(BudgetEvent),
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "snake_case")]
pub enum Stop {
    Cancel { reason: Option<String> },
    Interrupt { reason: String },
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct AttemptEnd {
    at: u64,
    outcome: Outcome,
    detail: Option<String>,
    session: Option<Session>,
    unchecked: Option<Claim>,
}

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Outcome {
    Done,
    Blocked,
    Crashed,
    TimedOut,
    Rejected,
    RateLimited,
    Yielded,
    Interrupted,
    Cancelled,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Block {
    kind: BlockKind,
    question: String,
    #[serde(default)]
    options: Vec<String>,
}

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "snake_case")]
enum BlockKind {
    Question,
    Ask,
    Launch,
    Review,
    NeedsWork,
    Breach,
    Deferred,
}

readable! {
    struct Delay = units::Delay {
        from: u64,
        until: u64,
    }

    enum Actor = board::Actor {
        Person,
        Board,
        Task(task: u32),
    }

    #[derive(Default)]
    struct Usage = budget::Usage {
        tokens: u64 = default,
        cost: Option<u64> = default,
        ..Default::default()
    }

    #[derive(Default)]
    struct Budget = budget::Budget {
        tokens: Option<u64> = default,
        cost: Option<u64> = default,
        time: Option<u64> = default,
    }

    enum Resource = budget::Resource {
        Tokens,
        Cost,
        Time,
    }

    #[derive(Default)]
    enum Level = budget::Level {
        #[default]
        Fine,
        Warned,
        Spent,
    }

    struct Gauge = budget::Gauge {
        resource: Resource,
        used: u64,
        limit: u64,
    }

    enum BudgetEvent = event::BudgetEvent {
        Set(budget: Budget),
        Reached(level: Level, gauge: Option<Gauge>),
    }

    enum Work = spec::Work {
        Shell(script: String),
        Argv(argv: Vec<String>),
        Agent(name: String),
        Ask(question: String),
        Manual,
    }

    #[derive(Default)]
    enum Workspace = spec::Workspace {
        #[default]
        Shared,
        Worktree,
    }

    struct TaskSpec = spec::TaskSpec {
        work: Work,
        title: Option<String> = default,
        goal: Option<String> = default,
        context: Option<String> = default,
        input: Option<Value> = default,
        priority: i32 = default,
        estimate: Option<u64> = default,
        cwd: Option<String> = default,
        env: BTreeMap<String, String> = default,
        timeout: Option<u64> = default,
        max_attempts: Option<u32> = default,
        backoff: Option<u64> = default,
        artifacts: Vec<String> = default,
        schema: Option<Value> = default,
        verify: Vec<String> = default,
        review: bool = default,
        expects: Option<EnvelopeKind> = default,
        reads: Vec<String> = default,
        edits: Vec<String> = default,
        out_of_scope: Vec<String> = default,
        resources: Vec<String> = default,
        workspace: Workspace = default,
        budget: Budget = default,
        can_spawn: bool = default,
        linger: Option<u64> = default,
        grace: Option<u64> = default,
        launcher: Option<String> = default,
        literal: bool = default,
        ..Default::default()
    }

    #[derive(Default)]
    enum Origin = task::Origin {
        #[default]
        Plan,
        Added,
        Spawned { by: u32, round: u32, delegated: bool },
        Coordinator,
        Judge { round: u32, verifier: Option<u32> },
        Reconciliation { files: Vec<String> },
    }

    struct Identity = task::Identity {
        uuid: Uuid,
        mission: u32,
        id: String,
        origin: Origin = default,
    }

    struct Definition = task::Definition {
        spec: TaskSpec,
        parents: Vec<u32> = default,
        weight: u64,
        ..task::Definition::default()
    }

    enum Activity = attempt::Activity {
        Working,
        Queued { job: Option<String>, reason: String },
        OnNode { job: String, node: String },
        HandOff,
        Verifying { command: String },
    }

    struct Session = attempt::Session {
        agent: String,
        id: String,
        totals: Usage,
    }

    enum EnvelopeKind = envelope::EnvelopeKind {
        Execution,
        Review,
    }

    enum EnvelopeStatus = envelope::EnvelopeStatus {
        Done,
        DoneWithConcerns,
        Pass,
        NeedsWork,
        NeedsContext,
        Blocked,
    }

    struct Field = envelope::Field {
        key: String,
        items: Vec<String>,
        is_list: bool,
    }

    struct Envelope = envelope::Envelope {
        kind: EnvelopeKind,
        status: EnvelopeStatus,
        fields: Vec<Field>,
    }

    enum Report = product::Report {
        Block { question: String, options: Vec<String> },
        Complete { summary: Option<String>, metadata: Option<Value> },
    }

    #[derive(Default)]
    struct WorkerOutput = product::WorkerOutput {
        text: String = default,
        json: Option<Json> = default,
        uncut: Option<String> = default,
    }

    struct Claim = product::Claim {
        report: Option<Report>,
        said: WorkerOutput,
    }

    struct Product = product::Product {
        result: String = default,
        metadata: Option<Json> = default,
        envelope: Option<Envelope> = default,
        json: Option<Json> = default,
        changed: Vec<String> = default,
    }

    enum Op = rubric::Op {
        AtLeast,
        AtMost,
        Equal,
        Unequal,
        Above,
        Below,
    }

    struct Requirement = rubric::Requirement {
        path: String,
        op: Op,
        value: Value,
    }

    struct Judged = rubric::Judged {
        text: String,
        judge: String,
    }

    #[derive(Default)]
    struct Rubric = rubric::Rubric {
        require: Vec<Requirement>,
        judged: Option<Judged>,
        ..Default::default()
    }

    struct Coordination = spec::Coordination {
        coordinator: String,
        rubric: Option<Rubric>,
        max_iterations: u32,
        approve_plan: bool,
    }

    struct MissionSpec = spec::MissionSpec {
        goal: Option<String> = default,
        budget: Budget = default,
        coordination: Option<Coordination> = default,
    }

    enum Ruling = judgement::Ruling {
        Satisfied,
        NeedsRevision,
        Blocked,
        Failed,
    }

    struct Judgement = judgement::Judgement {
        result: Ruling,
        explanation: String,
        feedback: String,
    }

    struct Verdict = rubric::Verdict {
        judgement: Judgement,
        verifier: Option<u32>,
        measures: Vec<Option<Value>>,
        rubric: Rubric = default,
        commit: Option<String> = default,
        at: u64,
    }

    enum Pause = mission::Pause {
        Asked,
        Interrupted,
    }

    #[derive(Clone, Copy)]
    enum MissionStatus = mission::MissionStatus {
        Active,
        Paused,
        Blocked,
        Done,
        Satisfied,
        Failed,
        Cancelled,
        MaxIterationsReached,
    }

    struct End = mission::End {
        status: MissionStatus,
        reason: Option<String>,
    }

    #[cfg_attr(test, derive(strum::VariantNames), strum(serialize_all = "snake_case"))]
    enum MissionEvent = event::MissionEvent {
        Created { name: String, plan: String, spec: MissionSpec },
        Redefined(spec: MissionSpec),
        Paused(pause: Pause),
        Resumed,
        Proposed,
        Approved,
        SentBack(correction: String),
        Judged(verdict: Verdict),
        Ended(end: End),
        Reopened,
        Budget(event: BudgetEvent),
    }

    struct Reply = command::Reply {
        message: String = default,
        warnings: Vec<String> = default,
        mission: Option<u32> = default,
        added: Option<(u32, String)> = default,
        stopping: Vec<u32> = default,
        withdrawn: Vec<Uuid> = default,
        has_ready_work: bool = default,
    }

    struct Receipt = command::Receipt {
        request: Uuid,
        reply: Reply,
    }
}
