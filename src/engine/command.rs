//! What people and workers ask of the board, and what they are told.

use crate::base::error::{Error, Result};
use crate::board::backlog::BacklogSource;
use crate::board::budget::{Budget, Usage};
use crate::board::merge::{Landed, MergeProblem, MergeRequest};
use crate::board::rubric::Requirement;
use crate::board::spec::{Plan, TaskSpec};
use crate::board::{Board, MissionIx, TaskIx};
use crate::output::product::Report;
use serde::{Deserialize, Serialize};
use uuid::Uuid;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub enum Caller {
    #[default]
    Person,
    Attempt(AttemptName),
}

/// An attempt, as its environment names it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct AttemptName {
    pub task: String,
    pub number: usize,
}

impl AttemptName {
    /// Its task, if the attempt is still that task's live one.
    pub fn live_on(&self, board: &Board) -> Result<TaskIx> {
        let ix = board.find(&self.task, None)?;
        if board[ix].live().is_some() && board[ix].attempts.len() == self.number {
            return Ok(ix);
        }
        Err(Error::refused(format!(
            "attempt {} of {} is over, so it can no longer act on the board",
            self.number, board[ix].id
        ))
        .hint("stop this process; to act as a person, unset DAGBOARD_TASK"))
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Command {
    Submit {
        plan: Box<Plan>,
        mode: SubmitMode,
    },
    Add(Box<NewTask>),
    /// `question` is the event that brought the question that the person saw, so that an answer cannot land on a later one.
    Unblock {
        task: String,
        context: Option<String>,
        question: Option<u64>,
    },
    Approve {
        task: String,
        question: Option<u64>,
    },
    Cancel {
        tasks: Vec<String>,
        cascade: bool,
        reason: Option<String>,
    },
    Retry {
        tasks: Retried,
        context: Option<String>,
        agent: Option<String>,
    },
    Resolve {
        task: String,
        result: String,
    },
    Mission {
        name: String,
        action: MissionAction,
    },
    InterruptAll,
    Own(OwnAction),
    Merge(MergeCommand),
    Tell {
        to: Addressee,
        text: String,
        interrupts: bool,
    },
    /// Approves a permission, and its like for all of the agent's tasks.
    ApproveAlways {
        task: String,
        question: Option<u64>,
    },
    Deny {
        task: String,
        context: Option<String>,
        question: Option<u64>,
    },
    Revoke(Vec<u64>),
    TakeOver {
        task: String,
    },
    Edit(Box<Edit>),
    Hold(Vec<String>),
    Release {
        tasks: Vec<String>,
        with_parents: bool,
    },
    Archive(Finished),
    /// With no tasks named, those that were archived last.
    Unarchive(Option<Finished>),
    Redo {
        task: String,
        context: String,
    },
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Edit {
    pub task: String,
    /// The definition that the person started from, so that no other change is overwritten unseen.
    pub before: (TaskSpec, Vec<TaskIx>),
    /// Its `hold` says whether the task is to be held now.
    pub spec: TaskSpec,
    pub parents: Vec<String>,
}

/// Some finished tasks.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Finished {
    Named(Vec<String>),
    InMission(String),
    All,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Addressee {
    Task(String),
    /// Every agent of the mission that has work left.
    Mission(String),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum MergeCommand {
    /// The board gives `request` its batch, and each task its position.
    Queue { tasks: Vec<String>, request: MergeRequest },
    /// Hand a stopped merge back to the task's agent, with these words.
    Fix { task: String, context: String },
    /// Take these out of the queue, if they are still in it.
    Withdraw(Vec<TaskIx>),
    /// From whoever works off the queue, about the merge that `batch` asked for.
    Step { task: TaskIx, batch: u64, step: MergeStep },
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum MergeStep {
    Check,
    /// It was cut short, and waits for its turn again.
    Requeue,
    Land {
        landed: Landed,
        /// The other tasks whose work it brings, as they were at the event `seen`.
        brings: Vec<TaskIx>,
        seen: u64,
    },
    /// With the other tasks whose work the target now has.
    Finish {
        landed: Landed,
        carried: Vec<(TaskIx, Landed)>,
    },
    Stop(MergeProblem),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum SubmitMode {
    /// Continue the newest mission of that name, if there is one.
    Continue,
    /// The same, and lift a hold left by Ctrl-C.
    Run,
    Fresh,
    /// The plan is a backlog, and its tasks are that backlog's items.
    Backlog(Box<Reading>),
}

/// One reading of a backlog.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Reading {
    pub source: BacklogSource,
    /// The mission that it became before.
    pub mission: Option<String>,
    /// Carry over what has changed there, statuses too. An import replaces definitions, and leaves statuses alone.
    pub is_sync: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct NewTask {
    pub id: Option<String>,
    pub mission: Option<String>,
    pub parents: Vec<String>,
    pub spec: TaskSpec,
    /// The caller waits for it, and lends it its slot and locks.
    pub delegated: bool,
    /// It said which workspace it wants, so it does not follow the work before it into a worktree.
    pub has_chosen_workspace: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Retried {
    Named(Vec<String>),
    AllFailed,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum MissionAction {
    /// With the reason, as a cancel has it too.
    Pause(Option<String>),
    Resume,
    Cancel(Option<String>),
    Amend(Amendment),
    AcceptRubric,
    RejectRubric,
    /// Stop its attempts and hold it, as Ctrl-C does.
    Interrupt,
    Approve,
    Revise(String),
    Budget {
        task: Option<String>,
        budget: Budget,
    },
}

/// What is given replaces that part of a mission's standard.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Amendment {
    pub require: Option<Vec<Requirement>>,
    pub text: Option<String>,
    pub judge: Option<String>,
    pub measure: Option<String>,
    pub max_iterations: Option<u32>,
}

/// What an attempt does to its own task.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum OwnAction {
    /// It tried to report, and was told this.
    NoteRefusal(String),
    Report(Report),
    CommitMessage(String),
    Progress(String),
    Usage(Usage),
    /// Stop waiting for a delegated task. `seen` if the caller was told how it ended.
    Reclaim {
        task: TaskIx,
        seen: bool,
    },
    /// Lend the attempt's slot and locks to these tasks, while it waits for them.
    Wait(Vec<TaskIx>),
    StopWaiting(Vec<TaskIx>),
}

impl Command {
    /// Whether its purpose is to end processes, which must happen even if it cannot be recorded.
    pub fn ends_processes(&self) -> bool {
        use MissionAction::{Cancel, Interrupt};
        matches!(
            self,
            Command::Cancel { .. } | Command::InterruptAll | Command::Mission { action: Cancel(_) | Interrupt, .. }
        )
    }

    /// The verb, if no attempt may give this command.
    pub(super) fn reserved_for_people(&self) -> Option<&'static str> {
        match self {
            Command::Submit { .. } => Some("submit a plan to this board"),
            Command::Approve { .. } | Command::ApproveAlways { .. } => Some("approve"),
            Command::Deny { .. } | Command::Revoke(_) => Some("decide what an agent may do"),
            Command::TakeOver { .. } => Some("take over a conversation"),
            Command::Tell { to: Addressee::Mission(_), .. } => Some("tell a whole mission"),
            Command::Retry { tasks: Retried::AllFailed, .. } => Some("retry all that failed"),
            Command::Resolve { .. } => Some("resolve"),
            Command::Redo { .. } => Some("take work back"),
            Command::Mission { .. } => Some("steer a mission or its budget"),
            Command::Merge(_) => Some("merge"),
            Command::Edit(_) => Some("edit a task"),
            Command::Hold(_) | Command::Release { .. } => Some("hold or release a task"),
            Command::Archive(_) | Command::Unarchive(_) => Some("archive"),
            Command::InterruptAll => Some("stop the board"),
            Command::Add(_)
            | Command::Tell { .. }
            | Command::Retry { .. }
            | Command::Unblock { .. }
            | Command::Cancel { .. }
            | Command::Own(_) => None,
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Reply {
    pub message: String,
    pub warnings: Vec<String>,
    /// The mission that was submitted.
    pub mission: Option<MissionIx>,
    /// The task that was added, with its id.
    pub added: Option<(TaskIx, String)>,
    /// Tasks whose processes are being ended.
    pub stopping: Vec<TaskIx>,
    /// Tasks whose merges it took out of the queue, which ends their checks.
    pub withdrawn: Vec<Uuid>,
    /// Whether the command made work ready to start.
    pub has_ready_work: bool,
}

impl Reply {
    pub fn saying(message: impl Into<String>) -> Reply {
        Reply { message: message.into(), ..Reply::default() }
    }
}

pub fn outside_attempt() -> Error {
    Error::bad_input("this works only inside an attempt")
        .hint("a task's worker runs it, with DAGBOARD_TASK and DAGBOARD_ATTEMPT set by the board")
}

/// The answer to a request, kept so that a client that asks again is not obeyed twice.
#[derive(Clone, Debug)]
pub struct Receipt {
    pub request: Uuid,
    pub reply: Reply,
}
