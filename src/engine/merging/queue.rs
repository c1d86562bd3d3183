//! The merge queue's rules. Another process does the work in git, and tells each step here before it takes it.

use super::mending::{check_can_hand_back, hand_back};
use super::pulls::{self, Sighting};
use super::{MergeProblem, check_approved, withdraw_merge};
use crate::base::error::{Error, Result};
use crate::base::limits;
use crate::base::text::{listed, shell_word};
use crate::board::Board;
use crate::board::event::TaskEvent;
use crate::board::merging::Route;
use crate::board::merging::pull::{Footing, Pull, PullChecks, Push};
use crate::board::merging::{Landed, MergeRequest, MergeState};
use crate::board::shelf::Refusal;
use crate::board::{Task, TaskIx};
use crate::engine::reply::Reply;
use crate::engine::transaction::{CommandRule, Giver, Transaction};
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum MergeOrder {
    /// The board gives `request` its batch, and each task its position.
    Queue { tasks: Vec<String>, request: MergeRequest },
    /// Hand a stopped merge back to the task's agent.
    Fix { task: String },
    /// Take these out of the queue, if they are still in it.
    Withdraw(Vec<TaskIx>),
    /// From whoever works off the queue, about the merge that `batch` asked for.
    Step { task: TaskIx, batch: u64, step: MergeStep },
    /// From whoever has asked about the pull requests. `is_reachable` says that the remote and `gh` both answered.
    Follow { sightings: Vec<Sighting>, is_reachable: bool },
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
    /// Its pull request has its work.
    Sent(Push),
    /// Its pull request has no footing yet.
    Wait,
}

impl CommandRule for MergeOrder {
    const GIVEN_BY: Giver = Giver::Person("merge");

    fn run(self, tx: &mut Transaction) -> Result<Reply, Refusal> {
        match self {
            MergeOrder::Queue { tasks, request } => queue_merges(tx, &tasks, request),
            MergeOrder::Fix { task } => fix(tx, &task),
            MergeOrder::Follow { sightings, is_reachable } => {
                tx.as_board(|tx| {
                    sightings.into_iter().for_each(|sighting| pulls::take_in(tx, sighting));
                    is_reachable.then(|| pulls::send_again(tx));
                });
                Ok(Reply::default())
            }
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
        let request = routed(&tx.board, ix, &request)?;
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
        let request = MergeRequest { batch, position, stopped_in, ..routed(&tx.board, ix, &request)? };
        tx.task_event(ix, TaskEvent::Merge(MergeState::Queued(request.into())));
    }
    let way = if matches!(request.route, Route::Pull { .. }) { "a pull request into " } else { "" };
    let ids = listed(tasks.iter().map(|&ix| &tx.board[ix].id), 5);
    Ok(Reply::saying(format!("queued {ids} for {way}{}", request.target)))
}

/// Work that has a pull request is merged there, and nowhere else.
fn routed(board: &Board, ix: TaskIx, request: &MergeRequest) -> Result<MergeRequest> {
    let task = &board[ix];
    let name = board.name(ix);
    let refuse = |cause: &str, hint: &str| Err(Error::refused(format!("{name} was not merged: {cause}")).hint(hint));
    let send = format!("send it with `dagboard pr {}`", shell_word(&name));
    let pull = match (request.route, task.followed_pull()) {
        (Route::Pull { .. }, _) if request.branch().is_none() => {
            return Err(Error::refused(format!(
                "{name} began on a detached HEAD, so no branch can take a pull request"
            ))
            .hint("merge it with `--into BRANCH`"));
        }
        (Route::Pull { .. }, _) => return Ok(request.clone()),
        (_, Some(pull)) => pull,
        (_, None) => return Ok(MergeRequest { route: Route::Local, ..request.clone() }),
    };
    let Pull { push, checks, .. } = pull;
    let is_merging = task.merge().queued_request().is_some_and(|earlier| earlier.route == Route::There);
    match checks {
        _ if !task.can_be_merged_there() && !is_merging => refuse("its pull request lacks its latest work", &send),
        _ if push.stacked_on.is_some() => refuse("its pull request is based on another", "merge that one first"),
        _ if push.base != request.target => refuse(
            &format!("it has a pull request into {}", push.base),
            &format!("merge it there with `--into {}`, or close that first", shell_word(&push.base)),
        ),
        _ if !request.is_verified => Ok(()),
        PullChecks::Pending => refuse("the checks of its pull request have not ended", "wait, or give `--no-verify`"),
        PullChecks::Failed => refuse("its pull request fails its checks", "have that mended, or give `--no-verify`"),
        PullChecks::Passed | PullChecks::Unknown => Ok(()),
    }
    .map(|()| MergeRequest { route: Route::There, ..request.clone() })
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
            if request.route == Route::Local && tx.board.footing(ix) != Footing::Target {
                return Err(Error::refused("work that this merge brings has got a pull request"));
            }
            MergeState::Landing(request, landed.into())
        }
        (MergeStep::Stop(problem), _) if request.route == Route::There => {
            MergeState::Stopped(pulls::for_later_pushes(&request), problem.into())
        }
        (MergeStep::Stop(problem), _) => MergeState::Stopped(request, problem.into()),
        (MergeStep::Wait, _) => MergeState::Waiting(request),
        (MergeStep::Sent(push), _) => {
            tx.as_board(|tx| pulls::note_push(tx, ix, &request, push));
            return Ok(());
        }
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

fn fix(tx: &mut Transaction, name: &str) -> Result<Reply, Refusal> {
    let ix = tx.find(name)?;
    let task = &tx.board[ix];
    let Some((request, problem)) =
        task.merge().fault_in_the_work().map(|(request, problem)| (request.clone(), problem.clone()))
    else {
        return Err(Error::refused(format!("{name} has no conflict or failed check to mend"))
            .hint(format!("`dagboard merge {}` tries the merge", shell_word(name)))
            .into());
    };
    check_can_hand_back(&tx.board, ix)?;
    let message = format!("handed {} back to {}; it rejoins the queue once it is done again", task.id, task.worker());
    pulls::forget_fixes(tx, ix);
    hand_back(tx, ix, request, problem);
    Ok(Reply::saying(message))
}
