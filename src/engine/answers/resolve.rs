//! `resolve`: marking a task done on a person's word.

use crate::base::error::{Error, Result};
use crate::base::limits;
use crate::base::text::{gist, listed, shell_word};
use crate::board::event::TaskEvent;
use crate::board::shelf::Refusal;
use crate::board::task::{Acceptance, Origin};
use crate::board::{Status, TaskIx};
use crate::engine::finishing::finish;
use crate::engine::refusals::{check_open, wrong_status};
use crate::engine::reply::Reply;
use crate::engine::spawning::phases::has_open_work;
use crate::engine::transaction::{CommandRule, Giver, Transaction};
use crate::output::product::Product;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Resolve {
    pub task: String,
    pub result: String,
}

impl CommandRule for Resolve {
    const GIVEN_BY: Giver = Giver::Person("resolve");

    fn run(self, tx: &mut Transaction) -> Result<Reply, Refusal> {
        let Resolve { task: ref name, result } = self;
        let ix = tx.find(name)?;
        limits::check_text("the result", &result)?;
        check_open(&tx.board, tx.board[ix].mission)?;
        if matches!(tx.board[ix].status(), Status::Running | Status::Done) {
            return Err(
                wrong_status(&tx.board, ix, "only a task that is neither running nor done can be resolved").into()
            );
        }
        if tx.board.is_under_rubric(ix) {
            return Err(Error::refused("only the rubric can finish this coordinator")
                .hint("unblock it, or cancel the mission")
                .into());
        }
        if tx.board[ix].origin == Origin::Coordinator && tx.board.has_open_assumption(tx.board[ix].mission) {
            return Err(Error::refused("that would end its mission, which has an open assumption")
                .hint("confirm or correct that first; `dagboard inbox` has it")
                .into());
        }
        if has_open_work(&tx.board, ix) {
            let open = tx.board.handed_out(ix).filter(|&other| !tx.board[other].status().is_finished());
            let names = listed(open.map(|other| tx.board.name(other)), 5);
            return Err(Error::refused(format!("{name} cannot be done before what it spawned: {names}"))
                .hint("let that finish, or cancel or resolve it first")
                .into());
        }
        tx.reopen(tx.board[ix].mission);
        let fate = resolve_work(tx, ix).map(|fate| format!("; {fate}")).unwrap_or_default();
        tx.produce(ix, Product::of_text(result));
        finish(tx, ix, Acceptance::Resolved);
        let task = &tx.board[ix];
        let warnings =
            task.unheard().map(|message| format!("it never heard \"{}\"", gist(&message.text, 80))).collect();
        Ok(Reply { warnings, ..Reply::saying(format!("marked {} done{fate}", task.id)) })
    }
}

/// A person says that `ix` is done. That accepts no failed work, unless they have since edited it themselves.
/// Returns what becomes of the task's change, if it has one.
pub fn resolve_work(tx: &mut Transaction, ix: TaskIx) -> Option<String> {
    let task = &tx.board[ix];
    let name = shell_word(&tx.board.name(ix)).into_owned();
    let is_edited = task.checkout.as_ref().is_some_and(|checkout| checkout.is_edited);
    let has_change = task.has_worktree_work() && !task.is_empty();
    // Without its reconciliation, the rivals' conflict would be back.
    let is_dropped = task.has_failed_work() && !is_edited && !task.is_reconciliation();
    tx.task_event(ix, TaskEvent::Resolved);
    if is_dropped {
        tx.task_event(ix, TaskEvent::Dropped);
    }
    has_change.then(|| match is_dropped {
        true => format!("its failed work is dropped, and `dagboard show {name}` says how to get it back"),
        false if is_edited => {
            format!("its worktree has been edited, so its change awaits a merge by hand, with `dagboard merge {name}`")
        }
        false => format!("its change awaits a merge by hand, with `dagboard merge {name}`"),
    })
}
