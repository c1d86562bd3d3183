//! The journal's commits from format 2 on. Each later format adds variants and optional fields, and nothing else.

use super::convert::{Load, Save, stored};
use crate::base::units;
use crate::board::logins;
use crate::board::merging::merge;
use crate::board::merging::proof;
use crate::board::merging::pull;
use crate::board::mission::{self, budget, rubric};
use crate::board::plans::{backlog, spec};
use crate::board::steering::{conversation, permission};
use crate::board::task::{self, acceptance, attempt, block, breach, causes, planned, quiet};
use crate::board::{self, event};
use crate::engine::command;
use crate::output::json::Json;
use crate::output::{envelope, judgement, product};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use std::collections::BTreeMap;
use uuid::Uuid;

/// One line of the journal.
#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Commit<Records = Vec<Entry>> {
    /// The journal adds and checks this, as it covers the rest of the line.
    #[serde(rename = "crc", skip_serializing)]
    pub _crc: serde::de::IgnoredAny,
    pub first: u64,
    pub last: u64,
    /// The missions that its events concern, so that a reader can pass over it or load only those.
    pub missions: Vec<u32>,
    pub records: Records,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub receipts: Vec<Receipt>,
}

/// An event of a commit. Its number follows from its position.
#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Entry {
    /// Each of these two is left out where it is that of the event before.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    at: Option<u64>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    actor: Option<Actor>,
    event: Event,
}

pub fn load_records(first: u64, entries: Vec<Entry>) -> Vec<event::Record> {
    let (mut at, mut actor) = (units::Time::default(), board::Actor::Board);
    let load = |(entry, seq): (Entry, u64)| {
        at = entry.at.map_or(at, Load::load);
        actor = entry.actor.map_or(actor, Load::load);
        event::Record { seq, at, actor, event: entry.event.load() }
    };
    entries.into_iter().zip(first..).map(load).collect()
}

/// Converts each event only as it is written, since one commit can hold a whole plan.
pub struct Unsaved<'a>(pub &'a [event::Record]);

impl Serialize for Unsaved<'_> {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let earlier = std::iter::once(None).chain(self.0.iter().map(Some));
        serializer.collect_seq(self.0.iter().zip(earlier).map(|(record, before)| Entry {
            at: before.is_none_or(|before| before.at != record.at).then_some(record.at.0),
            actor: before.is_none_or(|before| before.actor != record.actor).then(|| Save::save(&record.actor)),
            event: Save::save(&record.event),
        }))
    }
}

stored! {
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
        is_estimate: bool = default,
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
        ClockJumped(millis: i64),
        Cleared,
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
        Unstated,
        Inherited,
    }

    #[derive(Default)]
    enum MergeWhen = spec::MergeWhen {
        #[default]
        Manual,
        Auto,
        Pr,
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
        merge: MergeWhen = default,
        budget: Budget = default,
        can_spawn: bool = default,
        linger: Option<u64> = default,
        grace: Option<u64> = default,
        launcher: Option<String> = default,
        literal: bool = default,
        hold: bool = default,
        checks: Vec<String> = default,
        review_before_merge: bool = default,
        unconfined: bool = default,
        assume: Option<String> = default,
    }

    #[derive(Default)]
    enum Origin = task::Origin {
        #[default]
        Plan,
        Added,
        Spawned { by: u32, round: u32, delegated: bool },
        Coordinator,
        Judge { round: u32, verifier: Option<u32> },
        Measure { round: u32 },
        Reconciliation { files: Vec<String> },
        Inquiry { about: u32, attempts: usize, is_for_author: bool },
    }

    struct Remark = task::Remark {
        question: Option<String> = default,
        by: String,
        text: String,
        attempts: usize,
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
        earlier_run: Option<Run> = default,
        planned: Option<Planned> = default,
    }

    struct Planned = planned::Planned {
        written: Option<TaskSpec> = default,
        parents: Vec<u32> = default,
        edited: Vec<String> = default,
        newer: Option<Revision> = default,
    }

    struct Revision = planned::Revision {
        spec: TaskSpec,
        written: TaskSpec,
        parents: Vec<u32> = default,
    }

    struct Run = attempt::Run {
        time: u64,
        usage: Usage = default,
    }

    struct EarlyAnswer = block::EarlyAnswer {
        question: String,
        answer: String,
        is_assumed: bool = default,
    }

    struct Guess = task::Guess {
        question: String,
        answer: String,
        options: Vec<String> = default,
    }

    enum QuietSign = quiet::QuietSign {
        Silent { since: u64 },
        Slow { usual: u64 },
    }

    struct Quiet = quiet::Quiet {
        sign: QuietSign,
        last_words: Option<String> = default,
    }

    enum Format = backlog::Format {
        Kiro,
        OpenSpec,
        SpecKit,
        Checklist,
        BacklogMd,
        Ralph,
        GitHub,
        Beads,
        TaskMaster,
    }

    struct BacklogSource = backlog::BacklogSource {
        format: Format,
        path: Option<String> = default,
        tag: Option<String> = default,
        agent: Option<String> = default,
        hold: bool = default,
    }

    enum ItemState = backlog::ItemState {
        Open,
        PutOff,
        Done,
        Cancelled,
    }

    struct Digest = backlog::Digest {
        goal: u32,
        context: u32 = default,
        reads: u32 = default,
        priority: i32 = default,
    }

    struct Item = backlog::Item {
        id: String,
        title: String,
        twin: u32 = default,
        state: ItemState,
        digest: Digest,
        parents: Vec<u32> = default,
        is_absent: bool = default,
        reopened_seq: u64 = default,
    }

    enum Activity = attempt::Activity {
        Working,
        Queued { job: Option<String>, reason: String },
        OnNode { job: String, node: String },
        SettingUp { command: String },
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
        Fail { reason: String },
    }

    #[derive(Default)]
    struct WorkerOutput = product::WorkerOutput {
        text: String = default,
        json: Option<Json> = default,
        uncut: Option<String> = default,
        is_cut: bool = default,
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
        is_cut: bool = default,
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
        measure: Option<Measure> = default,
        protect: Vec<String> = default,
    }

    struct Measure = rubric::Measure {
        command: String,
        timeout: u64,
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
        RubricProposed,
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
        Held,
    }

    struct End = mission::End {
        status: MissionStatus,
        reason: Option<String>,
    }

    #[cfg_attr(test, derive(strum::VariantNames), strum(serialize_all = "snake_case"))]
    enum MissionEvent = event::MissionEvent {
        Created { name: String, plan: String, spec: MissionSpec },
        Redefined(spec: MissionSpec),
        Imported(source: BacklogSource),
        Amended(coordination: Coordination),
        Paused(pause: Pause),
        PauseExplained(reason: String),
        Resumed,
        Proposed,
        Approved,
        SentBack(correction: String),
        Judged(verdict: Verdict),
        Ended(end: End),
        Reopened,
        Budget(event: BudgetEvent),
        SpendingQueried(cost: u64),
        SpendingAllowed,
    }

    struct Reply = command::Reply {
        message: String = default,
        warnings: Vec<String> = default,
        mission: Option<u32> = default,
        added: Option<(u32, String)> = default,
        stopping: Vec<u32> = default,
        withdrawn: Vec<Uuid> = default,
        has_ready_work: bool = default,
        adds_worktree: bool = default,
        outdated: Vec<u32> = default,
    }

    struct Receipt = command::Receipt {
        request: Uuid,
        reply: Reply,
    }

    enum Fault = causes::Fault {
        Crashed(error: String),
        TimedOut(error: String),
        GateFailed(errors: String),
        MissingEnvelope(kind: EnvelopeKind),
        UnreadableVerdict,
        GaveUp(reason: String),
        ReportRefused(cause: String),
    }

    enum Interruption = causes::Interruption {
        HostStopped,
        CtrlC,
        TaskBudgetSpent,
        MissionBudgetSpent,
        HandOffStopped,
        GatesNotRun,
        ToHear,
        UnheardMessage,
        TakenOver,
        Redone,
        Described(cause: String),
        ShareSpent,
    }

    enum CancelCause = causes::CancelCause {
        Asked { by: Actor, note: Option<String> },
        WithSpawner,
        WithMission(status: MissionStatus),
        LeftPlan,
        PlanRevised,
        Superseded,
        BeforeImport,
        SpawnerRedone,
    }

    enum Stop = attempt::Stop {
        Cancel(cause: CancelCause),
        Interrupt(cause: Interruption),
    }

    struct Question = block::Question {
        text: String,
        options: Vec<String> = default,
        objections: Vec<String> = default,
        next_owner: Option<String> = default,
    }

    enum Stall = block::Stall {
        RateLimited { times: u32 },
        JudgeFailed { times: u32, fault: Fault },
        IdleCoordinator { wakes: u32 },
        NoVerdict { judge: String },
        JudgeAsks { reasons: String },
        Refused(words: String),
        Unreported { last_words: String },
    }

    struct Findings = block::Findings {
        review: String,
        objections: Vec<String> = default,
        failed_gates: Option<String> = default,
    }

    struct Breach = breach::Breach {
        outside_edits: Vec<String> = default,
        edits: Vec<String> = default,
        out_of_scope: Vec<String> = default,
        doubts: Vec<Doubt> = default,
        shared_with: Option<Vec<String>> = default,
    }

    enum Doubt = breach::Doubt {
        ChangedCheck(path: String),
        ChangedSettings(path: String),
        NewSecret(path: String),
        HugeFile(path: String),
        DependencyFolder(path: String),
        KilledJob(command: String),
    }

    enum Act = permission::Act {
        Command(command: String),
        Edit { paths: Vec<String>, change: String },
        Fetch(address: String),
        Other { tool: String, input: String },
    }

    struct Permission = permission::Permission {
        act: Act,
        leaves_sandbox: bool = default,
    }

    enum Rule = permission::Rule {
        #[serde(rename = "typed_prefix")]
        Prefix(words: String),
        // Format 2 chose a prefix that no person had typed, so that now covers only its own words.
        #[serde(alias = "prefix")]
        Command(command: String),
        Path(path: String),
        Fetch(address: String),
        Other { tool: String, input: String },
    }

    enum Asked = conversation::Asked {
        Permission(permission: Permission),
        Question(question: Question),
    }

    struct Request = conversation::Request {
        number: u32,
        asked: Asked,
    }

    enum Decision = conversation::Decision {
        Granted,
        Refused(words: Option<String>),
        Answered(answer: String),
        Unattended,
    }

    struct PlanStep = conversation::PlanStep {
        number: usize,
        of: usize,
        text: String,
    }

    struct RubricProposal = block::RubricProposal {
        text: String,
        reasons: String,
    }

    enum Block = block::Block {
        Question(question: Question),
        Ask(question: String),
        Stalled(stall: Stall),
        Launch(cause: String),
        Review,
        NeedsWork(findings: Findings),
        Breach(breach: Breach),
        Deferred(reason: String),
        NewRubric(proposal: RubricProposal),
        Denied(permission: Permission),
        TakenOver,
        NoSandbox(cause: String),
        Barred(bar: Bar),
    }

    struct Bar = logins::Bar {
        login: String,
        kind: BarKind,
        words: String,
    }

    enum BarKind = logins::BarKind {
        NoCredit,
        SpendingCap,
        BadLogin { cure: String },
        UnknownModel { model: Option<String> },
    }

    enum OutageCause = logins::OutageCause {
        Unavailable(words: String),
        RateLimit,
        UsageLimit,
        Barred(bar: Bar),
    }

    struct Outage = logins::Outage {
        cause: OutageCause,
        since: u64,
        last_try: u64,
        last_seq: u64,
        tries: u32,
        is_for_person: bool = default,
    }

    struct Reading = logins::Reading {
        used: u32,
        at: u64,
    }

    struct Window = logins::Window {
        latest: Option<Reading> = default,
        resets: Option<u64> = default,
        first: Option<Reading> = default,
    }

    struct Quota = logins::Quota {
        windows: BTreeMap<String, Window>,
        is_on_overage: bool = default,
        at: u64,
    }

    #[derive(Default)]
    struct Checks = acceptance::Checks {
        artifacts: Vec<String> = default,
        has_schema: bool = default,
        verify: Vec<String> = default,
        commit: Option<String> = default,
        base: Option<String> = default,
        was_confined: bool = default,
    }

    enum Acceptance = acceptance::Acceptance {
        Checked(checks: Checks),
        Approved(checks: Checks),
        Overridden(checks: Checks),
        Answered,
        Resolved,
        Imported,
        Concluded,
    }

    enum AttemptKind = attempt::AttemptKind {
        Work,
        Checks,
    }

    enum AttemptResult = attempt::AttemptResult {
        Done,
        Yielded,
        Blocked(block: Block),
        Failed(fault: Fault),
        RateLimited,
        UsageLimited,
        Interrupted { cause: Interruption, unchecked: Option<Claim> },
        Cancelled(cause: CancelCause),
        Outage(words: String),
    }

    struct Checkout = merge::Checkout {
        path: Option<String> = default,
        branch: String,
        head: String,
        base: Option<String> = default,
        target: Option<String> = default,
        is_empty: bool = default,
        is_edited: bool = default,
        saved: Vec<Saved> = default,
    }

    enum SaveCause = merge::SaveCause {
        Dropped,
        Rebased,
        Leftovers,
        Freed,
        Ignored,
        LeftAside,
    }

    struct Saved = merge::Saved {
        reference: String,
        cause: SaveCause,
    }

    struct MergeRequest = merge::MergeRequest {
        batch: u64,
        position: usize,
        target: String,
        squash: Option<bool> = default,
        message: Option<String> = default,
        is_verified: bool,
        stopped_in: Vec<u64> = default,
        route: Route = default,
    }

    #[derive(Default)]
    enum Route = merge::Route {
        #[default]
        Local,
        Pull { is_draft: bool },
        There,
    }

    struct Pull = pull::Pull {
        push: Push,
        state: PullState,
        head: String,
        checks: PullChecks,
        review: PullReview,
        failing_on_base: Vec<String> = default,
        blamed: Option<String> = default,
        fixes: usize = default,
        known_comments: Vec<String> = default,
        comments: Vec<Comment> = default,
        commented_seq: u64 = default,
        fault: Option<String> = default,
    }

    struct Push = pull::Push {
        url: Option<String> = default,
        is_followed: bool,
        remote: String,
        branch: String,
        commit: String,
        base: String,
        stacked_on: Option<String> = default,
        brings: Vec<(u32, String)>,
        described_as: u32,
    }

    enum PullState = pull::PullState {
        Open,
        Merged,
        Closed,
    }

    enum PullChecks = pull::PullChecks {
        Pending,
        Passed,
        Failed,
        Unknown,
    }

    enum PullReview = pull::PullReview {
        Approved,
        ChangesRequested,
        None,
    }

    struct Comment = pull::Comment {
        id: String,
        author: String,
        standing: Standing,
        path: Option<String> = default,
        line: Option<u32> = default,
        text: String,
    }

    enum Standing = pull::Standing {
        Writer,
        Named,
        Other,
    }

    struct Proof = proof::Proof {
        head: String,
        old_tests: Option<Trial> = default,
        changed_tests: Vec<String> = default,
        test_edits: u32,
        is_accepted: bool = default,
        new_tests: Option<Trial> = default,
        new_test_files: usize = default,
        mixed: Vec<String> = default,
        hunks: Option<Hunks> = default,
        fault: Option<String> = default,
    }

    enum Trial = proof::Trial {
        Passed,
        Failed { check: String, output: String },
        TimedOut { check: String },
    }

    struct Hunks = proof::Hunks {
        total: usize,
        tried: usize,
        unnoticed: Vec<Spot>,
    }

    struct Spot = proof::Spot {
        path: String,
        line: u32,
    }

    struct Probing = proof::Probing {
        done: usize,
        total: usize,
    }

    struct Rehearsal = proof::Rehearsal {
        head: Option<String> = default,
        together: Option<Together> = default,
        clashes: Vec<Clash> = default,
    }

    enum Together = proof::Together {
        Passed,
        Unchecked,
    }

    struct Clash = proof::Clash {
        tasks: Vec<u32>,
        cause: ClashCause,
    }

    enum ClashCause = proof::ClashCause {
        Conflict { files: Vec<String> },
        Check { command: String, output: String },
    }

    struct FailedJob = pull::FailedJob {
        name: String,
        log_end: String,
    }

    struct Landed = merge::Landed {
        commit: String,
        head: String,
        batch: Option<u64> = default,
        remote: Option<String> = default,
    }

    enum MergeProblem = merge::MergeProblem {
        Conflict(files: Vec<String>),
        Markers(files: Vec<String>),
        CheckFailed { command: String, output: String },
        WouldOverwrite(paths: Vec<String>),
        Other(cause: String),
        RestsOn { tasks: Vec<String>, failed_check: Option<String> },
        MessageRefused { task: u32, output: String },
        Protected(paths: Vec<String>),
        Unjudged(tasks: Vec<String>),
        Detached,
        Unreachable(cause: String),
        PullFailed(jobs: Vec<FailedJob>),
        Unmended,
        Commented(comments: Vec<Comment>),
        Closed,
        NotMergedThere(cause: String),
    }

    #[derive(Default)]
    enum MergeState = merge::MergeState {
        #[default]
        Unmerged,
        Queued(request: MergeRequest),
        Checking(request: MergeRequest),
        Landing(request: MergeRequest, landed: Landed),
        Stopped(request: MergeRequest, problem: MergeProblem),
        Fixing(request: MergeRequest, problem: MergeProblem),
        Merged,
        Sent(request: MergeRequest),
        Waiting(request: MergeRequest),
    }

    struct AttemptEnd = attempt::AttemptEnd {
        at: u64,
        result: AttemptResult,
        session: Option<Session> = default,
        checks: Checks = default,
        strays: Vec<String> = default,
        doubts: Vec<Doubt> = default,
        handover_note: Option<String> = default,
    }

    #[cfg_attr(test, derive(strum::VariantNames), strum(serialize_all = "snake_case"))]
    enum TaskEvent = event::TaskEvent {
        Added(identity: Identity, definition: Definition),
        Redefined(definition: Definition),
        Linked(item: Item),
        Waiting,
        Held,
        Released,
        Archived,
        Unarchived,
        Ready(delay: Option<Delay>),
        Started(kind: AttemptKind),
        Progress(text: String),
        Activity(activity: Activity),
        Used { usage: Usage, metered: bool },
        Reported(report: Report),
        ReportRefused(cause: String),
        Stopping(stop: Stop),
        Told { text: String, interrupts: bool },
        Heard(message: u64),
        Conversing(session: String),
        Stepped(step: PlanStep),
        Requested(request: Request),
        Decided(decision: Option<Decision>),
        Permitted(rules: Vec<Rule>),
        Lent(task: u32),
        Reclaimed(task: u32),
        Seen,
        Ended(end: AttemptEnd),
        Withdrawn,
        Produced(product: Option<Product>),
        Yielded,
        Completed,
        Woken,
        Rechecking,
        Blocked(block: Block),
        Answered(text: Option<String>),
        Retried(text: Option<String>),
        AnsweredAhead(early: EarlyAnswer),
        Redone { root: u32, text: Option<String> },
        Quiet(quiet: Option<Quiet>),
        Approved,
        Resolved,
        Failed(fault: Fault),
        Done(acceptance: Acceptance),
        Cancelled(cause: CancelCause),
        Checkout(checkout: Checkout),
        Merge(state: MergeState),
        Merged(landed: Landed),
        Budget(event: BudgetEvent),
        Dropped,
        CommitMessage(text: String),
        Allotted(allowance: Budget),
        FellBack(agent: Option<String>),
        Escalated(agent: Option<String>),
        Pull(pull: Pull),
        Remarked(remark: Remark),
        Proved(proof: Proof),
        Probing(probing: Option<Probing>),
        Rehearsed(rehearsal: Option<Rehearsal>),
        Assumed(guess: Guess),
        Settled { assumption: u64, correction: Option<String> },
        Withheld,
    }

    #[expect(clippy::large_enum_variant, reason = "nearly all events are the large kind, and none is kept")]
    enum Event = event::Event {
        Task(task: u32, event: TaskEvent),
        Mission(mission: u32, event: MissionEvent),
        Cooldown { agent: String, delay: Option<Delay> },
        Granted { agent: String, rule: Rule },
        Revoked(grant: u64),
        Outage { login: String, outage: Option<Outage> },
        OutageReported(login: String),
        Quota { login: String, quota: Quota },
    }
}
