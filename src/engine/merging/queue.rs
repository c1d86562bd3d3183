//! The merge queue's rules. Another process does the work in git, and tells each step here before it takes it.

use super::{MergeProblem, check_approved, withdraw_merge};
use crate::base::error::{Error, Result};
use crate::base::limits;
use crate::base::text::{listed, shell_word};
use crate::board::event::TaskEvent;
use crate::board::merging::{Landed, MergeRequest, MergeState};
use crate::board::shelf::Refusal;
use crate::board::{State, Task, TaskIx};
use crate::engine::refusals::check_open;
use crate::engine::reply::Reply;
use crate::engine::transaction::{CommandRule, Giver, Transaction};
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum MergeOrder {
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

impl CommandRule for MergeOrder {
    const GIVEN_BY: Giver = Giver::Person("merge");

    fn run(self, tx: &mut Transaction) -> Result<Reply, Refusal> {
        match self {
            MergeOrder::Queue { tasks, request } => queue_merges(tx, &tasks, request),
            MergeOrder::Fix { task, context } => hand_back(tx, &task, context),
            MergeOrder::Withdraw(tasks) => {
                for ix in tasks {
                    withdraw_merge(tx, ix);
                }
                Ok(Reply::default())
            }
            MergeOrder::Step { task, batch, step } => Ok(step_merge(tx, task, batch, step).map(|()| Reply::default())?),
        }
    }
}

fn queue_merges(tx: &mut Transaction, names: &[String], request: MergeRequest) -> Result<Reply, Refusal> {
    limits::check_text("the message", request.message.as_deref().unwrap_or(""))?;
    let tasks: Vec<TaskIx> = names.iter().map(|name| tx.find(name)).collect::<Result<_, _>>()?;
    for &ix in &tasks {
        let name = tx.board.name(ix);
        let task = &tx.board[ix];
        if !task.spec.in_worktree() {
            return Err(Error::refused(format!("{name} has no worktree: it works in the shared folder"))
                .hint("give it `workspace: worktree`")
                .into());
        }
        if !task.is_done() {
            return Err(Error::refused(format!("{name} is {}, and only done work can be merged", task.status()))
                .hint(format!("`dagboard show {}` says what it waits for", shell_word(&name)))
                .into());
        }
        if task.attempts.is_empty() {
            return Err(Error::refused(format!("{name} never ran, so it has no branch"))
                .hint("merge its parents")
                .into());
        }
        check_approved(&tx.board, ix)?;
        let in_the_way = match (task.merge(), task.merge().queued_request()) {
            (_, Some(earlier)) if earlier.target != request.target => format!("queued for {}", earlier.target),
            (MergeState::Checking(earlier) | MergeState::Landing(earlier, _), _) if !earlier.serves(&request) => {
                "being merged, with other flags".to_owned()
            }
            _ => continue,
        };
        return Err(Error::refused(format!("{name} is already {in_the_way}"))
            .hint(format!("let that finish, or withdraw it with `dagboard cancel {}`", shell_word(&name)))
            .into());
    }
    let batch = tx.board.seq() + 1;
    for (position, &ix) in tasks.iter().enumerate() {
        let stopped_in = match tx.board[ix].merge() {
            MergeState::Checking(_) | MergeState::Landing(..) => continue,
            MergeState::Stopped(earlier, _) | MergeState::Queued(earlier) => {
                [&earlier.stopped_in[..], &[earlier.batch]].concat()
            }
            _ => Vec::new(),
        };
        tx.task_event(
            ix,
            TaskEvent::Merge(MergeState::Queued(
                MergeRequest { batch, position, stopped_in, ..request.clone() }.into(),
            )),
        );
    }
    Ok(Reply::saying(format!("queued {} for {}", listed(tasks.iter().map(|&ix| &tx.board[ix].id), 5), request.target)))
}

fn step_merge(tx: &mut Transaction, ix: TaskIx, batch: u64, step: MergeStep) -> Result<()> {
    let no_longer = || Error::refused("that merge is no longer in the queue");
    let state = tx.board.get(ix).map(|task| task.merge()).ok_or_else(no_longer)?;
    let request = state.queued_request().filter(|request| request.batch == batch).ok_or_else(no_longer)?.clone();
    let is_under_way = |other: TaskIx| other != ix && !matches!(tx.board[other].merge(), MergeState::Queued(_));
    let next = match (step, state) {
        (MergeStep::Check, _) if tx.board.merge_queue().any(is_under_way) => {
            return Err(Error::refused("another merge is under way"));
        }
        (MergeStep::Check, _) => MergeState::Checking(request),
        (_, MergeState::Queued(_)) => return Err(no_longer()),
        (MergeStep::Requeue, _) => MergeState::Queued(request),
        (MergeStep::Land { landed, brings, seen }, _) => {
            let is_as_seen = |task: &Task| task.is_done() && task.since_seq.max(task.taken_back.dropped) <= seen;
            if !brings.iter().all(|&other| tx.board.get(other).is_some_and(is_as_seen)) {
                return Err(Error::refused("work that this merge brings has been taken back"));
            }
            MergeState::Landing(request, landed.into())
        }
        (MergeStep::Stop(problem), _) => MergeState::Stopped(request, problem.into()),
        (MergeStep::Finish { landed, carried }, _) => {
            finish_merge(tx, ix, landed, carried);
            return Ok(());
        }
    };
    tx.as_board(|tx| tx.task_event(ix, TaskEvent::Merge(next)));
    Ok(())
}

fn finish_merge(tx: &mut Transaction, ix: TaskIx, landed: Landed, carried: Vec<(TaskIx, Landed)>) {
    for (task, landed) in carried.into_iter().chain([(ix, landed)]) {
        if tx.board.get(task).is_some_and(Task::is_done) {
            tx.as_board(|tx| tx.task_event(task, TaskEvent::Merged(landed.into())));
        }
    }
}

fn hand_back(tx: &mut Transaction, name: &str, context: String) -> Result<Reply, Refusal> {
    let ix = tx.find(name)?;
    let task = &tx.board[ix];
    let word = shell_word(name);
    let Some((request, problem)) =
        task.merge().fault_in_the_work().map(|(request, problem)| (request.clone(), problem.clone()))
    else {
        return Err(Error::refused(format!("{name} has no conflict or failed check to mend"))
            .hint(format!("`dagboard merge {word}` tries the merge"))
            .into());
    };
    let by_hand = |cause: String| {
        let place = task.checkout.as_ref().and_then(|checkout| checkout.path.as_deref()).unwrap_or("its worktree");
        Error::refused(cause).hint(format!("mend it in {place} (`dagboard shell {word}`): run `git merge {}` there and put it right, then `dagboard merge {word}`", shell_word(&request.target)))
    };
    if task.spec.agent().is_none() {
        return Err(by_hand(format!("{name} has no agent to hand it to")).into());
    }
    check_open(&tx.board, task.mission).map_err(|error| by_hand(error.message))?;
    let is_under_way = |other: &TaskIx| matches!(tx.board[*other].state, State::Running(_) | State::Awaiting);
    if let Some(later) = tx.board.dependents(&[ix]).into_iter().find(is_under_way) {
        return Err(Error::refused(format!("{} is building on the work of {name}", tx.board[later].id))
            .hint("let it finish, and merge that")
            .into());
    }
    let message = format!("handed {} back to {}; it rejoins the queue once it is done again", task.id, task.worker());
    tx.task_event(ix, TaskEvent::Merge(MergeState::Fixing(request, problem)));
    tx.reopen(tx.board[ix].mission);
    tx.run_again(ix, Some(context));
    for later in tx.board.dependents(&[ix]) {
        if !tx.board.parents_done(later) {
            tx.restart_later(later);
        }
    }
    Ok(Reply::saying(message))
}
