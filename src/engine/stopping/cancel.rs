//! `cancel`: ending tasks for good.

use super::cancel_each;
use crate::base::error::Result;
use crate::base::limits;
use crate::base::text::{counted, listed};
use crate::board::TaskIx;
use crate::board::event::TaskEvent;
use crate::board::graph::reach;
use crate::board::shelf::Refusal;
use crate::board::task::CancelCause;
use crate::engine::merging::withdraw_merge;
use crate::engine::refusals::wrong_status;
use crate::engine::reply::Reply;
use crate::engine::transaction::{CommandRule, Giver, Transaction};
use serde::{Deserialize, Serialize};
use uuid::Uuid;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Cancel {
    pub tasks: Vec<String>,
    pub cascade: bool,
    pub reason: Option<String>,
}

impl CommandRule for Cancel {
    const GIVEN_BY: Giver = Giver::Anyone;

    fn run(self, tx: &mut Transaction) -> Result<Reply, Refusal> {
        let Cancel { tasks: ref names, cascade, reason } = self;
        limits::check_text("the reason", reason.as_deref().unwrap_or(""))?;
        let named = tx.find_all(names)?;
        if let [ix] = named[..]
            && tx.caller().is_none()
            && tx.board[ix].probing.is_some()
        {
            tx.task_event(ix, TaskEvent::Probing(None));
            return Ok(Reply::saying(format!(
                "no longer trying the hunks of {}; the task stays as it is",
                tx.board[ix].id
            )));
        }
        for &ix in &named {
            tx.check_owned(ix, "cancel")?;
            let has_merge_to_withdraw = tx.caller().is_none() && tx.board[ix].merge().can_be_withdrawn();
            if tx.board[ix].is_done() && !has_merge_to_withdraw {
                return Err(wrong_status(&tx.board, ix, "a done task cannot be cancelled").into());
            }
        }
        let (withdrawn, named): (Vec<TaskIx>, Vec<TaskIx>) = named.into_iter().partition(|&ix| withdraw_merge(tx, ix));
        let withdrawal =
            format!("took {} out of the merge queue", listed(withdrawn.iter().map(|&ix| &tx.board[ix].id), 20));
        let withdrawn: Vec<Uuid> = withdrawn.into_iter().map(|ix| tx.board[ix].uuid).collect();
        if named.is_empty() {
            return Ok(Reply { withdrawn, ..Reply::saying(withdrawal) });
        }
        let board = &tx.board;
        let follows = |ix: TaskIx| {
            let children = (cascade && !board[ix].is_done()).then(|| board.children(ix)).into_iter().flatten();
            board.spawned(ix).iter().chain(children).copied().filter(|&next| tx.check_owned(next, "cancel").is_ok())
        };
        let mut cancelled = reach(named.iter().copied(), follows);
        cancelled.extend(&named);
        let cancelled: Vec<TaskIx> = cancelled.into_iter().filter(|&ix| !board[ix].status().is_finished()).collect();

        let goes_with_spawner = |ix: &TaskIx| {
            named.binary_search(ix).is_err()
                && board[*ix].spawner().is_some_and(|by| cancelled.binary_search(&by).is_ok())
        };
        let (spawned, mut chosen): (Vec<TaskIx>, Vec<TaskIx>) = cancelled.iter().copied().partition(goes_with_spawner);
        // In this order, the same cancels given one by one have the same effect, as a replay needs.
        chosen.sort_by_key(|&ix| std::cmp::Reverse(board.spawners(ix).count()));
        let mut stopping = cancel_each(tx, &chosen, CancelCause::Asked { by: tx.actor, note: reason });
        stopping.extend(cancel_each(tx, &spawned, CancelCause::WithSpawner));
        tx.instruct_caller();
        let ids = |tasks: &[TaskIx], most| listed(tasks.iter().map(|&ix| &tx.board[ix].id), most);
        let left = tx.board.dependents(&cancelled);
        let message = match (cancelled.is_empty(), left.is_empty()) {
            (true, _) => format!("{} was already cancelled", ids(&named, 5)),
            (false, true) => format!("cancelled {}", ids(&cancelled, 20)),
            (false, false) => format!(
                "cancelled {}; {} left waiting: {}",
                ids(&cancelled, 20),
                counted(left.len(), "task"),
                ids(&left, 20)
            ),
        };
        let message = if withdrawn.is_empty() { message } else { format!("{message}; {withdrawal}") };
        Ok(Reply { stopping, withdrawn, ..Reply::saying(message) })
    }

    fn ends_processes(&self) -> bool {
        true
    }
}
