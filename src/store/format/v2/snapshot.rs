//! The state that the events add up to, as sled holds it.

use super::{EarlyAnswer, Quiet, Run};
use crate::board::bundle;
use crate::board::{self, attempt, block, budget, conversation, mission, permission, spawner, task};
use crate::store::format::convert::{Load, Save, stored};
use crate::store::format::v2::{
    Acceptance, Activity, Actor, AttemptEnd, AttemptKind, BacklogSource, Block, Budget, CancelCause, Checkout, Claim,
    Coordination, Decision, Delay, End, Fault, Item, Landed, Level, MergeState, MissionSpec, Origin, Pause, PlanStep,
    Product, Report, Request, Rule, Stop, TaskSpec, Usage, Verdict,
};
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use uuid::Uuid;

/// Raised whenever a record here, or an event, gains something.
pub const VERSION: u32 = 3;

/// Written with every batch.
#[derive(Default, Serialize, Deserialize)]
pub struct Summary {
    pub head: Head,
    /// The journal's length at the last event that the records have.
    pub offset: u64,
    pub task_count: usize,
    /// The sum of the checksums of all other records. sled can lose data without saying so.
    pub digest: u64,
}

/// Some of the tasks that are not on the shelf, each with its position on the board.
pub type Page = Vec<(u32, Task)>;

stored! {
    #[derive(Default)]
    struct Head = board::Head {
        seq: u64,
        cooldowns: BTreeMap<String, Delay> = default,
        grants: Vec<Grant> = default,
        recent_runs: BTreeMap<String, Vec<Run>> = default,
    }

    struct Place = bundle::Place {
        offset: u64,
        ids_crc: u32,
        tasks_len: usize,
        tasks_crc: u32,
    }

    struct Stretch = bundle::Stretch {
        first: u32,
        last: u32,
    }

    struct Grant = permission::Grant {
        id: u64,
        agent: String,
        rule: Rule,
    }

    #[derive(Default)]
    struct Account = budget::Account {
        usage: Usage = default,
        raised: Budget = default,
        level: Level = default,
    }

    enum Approval = mission::Approval {
        Given,
        Drafting,
        Proposed,
    }

    struct Mission = mission::Mission {
        name: String,
        plan: String,
        spec: MissionSpec,
        created: u64,
        source: Option<BacklogSource> = default,
        pause: Option<Pause> = default,
        approval: Approval,
        end: Option<End> = default,
        verdicts: Vec<Verdict> = default,
        pause_reason: Option<String> = default,
        as_planned: Option<Coordination> = default,
        wants_verdict: bool = default,
        account: Account = default,
        busy: u64,
        busy_since: Option<u64> = default,
    }

    struct Message = conversation::Message {
        seq: u64,
        by: Actor,
        text: String,
        interrupts: bool = default,
        after: usize,
        heard_in: Option<usize> = default,
    }

    struct OpenRequest = conversation::OpenRequest {
        request: Request,
        since: u64,
        since_seq: u64,
    }

    #[derive(Default)]
    struct Conversation = conversation::Conversation {
        session: Option<String> = default,
        step: Option<PlanStep> = default,
        requests_made: u32 = default,
        open: Option<OpenRequest> = default,
        decision: Option<Decision> = default,
    }

    struct LiveAttempt = attempt::LiveAttempt {
        serial: u64,
        report: Option<Report> = default,
        reported_seq: Option<u64> = default,
        refusal: Option<String> = default,
        stop: Option<Stop> = default,
        progress: Option<String> = default,
        activity: Activity,
        metered: Usage = default,
        lends_to: Vec<u32> = default,
        conversation: Conversation = default,
        quiet: Option<Quiet> = default,
        active_at: u64 = default,
        waited: u64 = default,
    }

    #[expect(clippy::large_enum_variant, reason = "it lasts only while a task is written or read")]
    enum State = task::State {
        Todo,
        Awaiting,
        Ready { delay: Option<Delay> },
        Running(live: LiveAttempt),
        Blocked(block: Block),
        Failed(fault: Fault),
        Done(acceptance: Acceptance),
        Cancelled(cause: CancelCause),
    }

    struct Attempt = attempt::Attempt {
        kind: AttemptKind,
        started: u64,
        started_seq: u64,
        ended_seq: Option<u64> = default,
        end: Option<AttemptEnd> = default,
        usage: Usage = default,
        news: Vec<u32> = default,
        acted: bool = default,
        skipped: i64 = default,
    }

    enum AnswerKind = block::AnswerKind {
        Unblocked,
        Retried,
        Reopened,
        Approved,
        Resolved,
    }

    struct Answer = block::Answer {
        after: usize,
        kind: AnswerKind,
        by: Actor,
        block: Option<Block> = default,
        text: Option<String> = default,
        waited_from: u64,
        at: u64,
    }

    #[derive(Default)]
    enum SpawnerPhase = spawner::SpawnerPhase {
        #[default]
        Planning,
        Yielded,
        Completed,
        Listening,
        Rechecking,
        InReview,
        Disputed,
    }

    struct Task = task::Task {
        uuid: Uuid,
        mission: u32,
        id: String,
        origin: Origin = default,
        spec: TaskSpec,
        parents: Vec<u32> = default,
        weight: u64,
        earlier_run: Option<Run> = default,
        state: State,
        since: u64,
        since_seq: u64,
        attempts: Vec<Attempt> = default,
        answers: Vec<Answer> = default,
        product: Option<Product> = default,
        account: Account = default,
        unchecked: Option<Claim> = default,
        phase: SpawnerPhase = default,
        checkout: Option<Checkout> = default,
        merge: MergeState = default,
        landed: Option<Landed> = default,
        wakes: u32 = default,
        is_untold: bool = default,
        messages: Vec<Message> = default,
        permitted: Vec<Rule> = default,
        is_held: bool = default,
        archived: Option<u64> = default,
        early_answer: Option<EarlyAnswer> = default,
        redone_seq: u64 = default,
        outdated_seq: u64 = default,
        dropped_seq: u64 = default,
        commit_message: Option<String> = default,
        item: Option<Item> = default,
    }
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Bundle {
    place: Place,
    mission: u32,
    stretches: Vec<Stretch>,
    seq: u64,
    latest: u64,
    /// Done, cancelled, spawned and archived.
    counts: [usize; 4],
    has_lost_work: bool,
    has_merged_work: bool,
}

impl Load<bundle::Bundle> for Bundle {
    fn load(self) -> bundle::Bundle {
        let Bundle {
            place,
            mission,
            stretches,
            seq,
            latest,
            counts: [done, cancelled, spawned, archived],
            has_lost_work,
            has_merged_work,
        } = self;
        bundle::Bundle {
            place: place.load(),
            mission: mission.load(),
            stretches: stretches.load(),
            seq,
            latest: latest.load(),
            done,
            cancelled,
            spawned,
            archived,
            has_lost_work,
            has_merged_work,
            ids: Default::default(),
        }
    }
}

impl Save<bundle::Bundle> for Bundle {
    fn save(bundle: &bundle::Bundle) -> Bundle {
        let &bundle::Bundle {
            place,
            mission,
            ref stretches,
            seq,
            latest,
            done,
            cancelled,
            spawned,
            archived,
            has_lost_work,
            has_merged_work,
            ids: _,
        } = bundle;
        Bundle {
            place: Save::save(&place),
            mission: mission.0,
            stretches: Save::save(stretches),
            seq,
            latest: latest.0,
            counts: [done, cancelled, spawned, archived],
            has_lost_work,
            has_merged_work,
        }
    }
}
