//! The public names of events: the `type` of `events --json`, and the words of `notify_on`.

use serde::Serialize;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, schemars::JsonSchema, strum::IntoStaticStr, strum::VariantArray)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum EventKind {
    AgentCooled,
    AgentCooling,
    AttemptEnded,
    AttemptWithdrawn,
    BudgetRestored,
    BudgetSet,
    BudgetSpent,
    BudgetWarning,
    ClockJumped,
    GrantMade,
    GrantRevoked,
    MergeChecking,
    MergeHandedBack,
    MergeLanding,
    MergeQueued,
    MergeStopped,
    MissionAmended,
    MissionCreated,
    MissionEnded,
    MissionImported,
    MissionPauseExplained,
    MissionPaused,
    MissionRedefined,
    MissionReopened,
    MissionResumed,
    PlanApproved,
    PlanProposed,
    PlanSentBack,
    RequestClosed,
    RoundJudged,
    TaskAdded,
    TaskAnswered,
    TaskAnsweredAhead,
    TaskApproved,
    TaskArchived,
    TaskAwaiting,
    TaskBlocked,
    TaskCancelled,
    TaskDelegated,
    TaskDelegationEnded,
    TaskDone,
    TaskFailed,
    TaskHeard,
    TaskHeld,
    TaskLinked,
    TaskMerged,
    TaskNoLongerQuiet,
    TaskPermitted,
    TaskPhase,
    TaskProgress,
    TaskQuiet,
    TaskReady,
    TaskRechecking,
    TaskRedefined,
    TaskRedone,
    TaskReleased,
    TaskReportRefused,
    TaskReported,
    TaskRequested,
    TaskResult,
    TaskRetried,
    TaskSeen,
    TaskSession,
    TaskStarted,
    TaskStep,
    TaskStopping,
    TaskTold,
    TaskUnarchived,
    TaskUnmerged,
    TaskUsage,
    TaskWaiting,
    TaskWoken,
    TaskWorktree,
}

impl EventKind {
    /// Those that call for a person or end a mission.
    pub const ALERTS: [EventKind; 6] = [
        Self::TaskBlocked,
        Self::TaskFailed,
        Self::TaskRequested,
        Self::BudgetSpent,
        Self::PlanProposed,
        Self::MissionEnded,
    ];

    pub fn name(self) -> &'static str {
        self.into()
    }
}
