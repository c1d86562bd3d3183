//! What the board does with proof and rehearsals. Another process runs the checks, and tells here what they said.

use super::withdraw_merge;
use crate::base::error::{Error, Result};
use crate::base::text::{fenced, listed, shell_word};
use crate::board::event::TaskEvent;
use crate::board::merging::Checkout;
use crate::board::merging::proof::{Clash, ClashCause, Probing, Proof, Rehearsal};
use crate::board::shelf::Refusal;
use crate::board::task::Definition;
use crate::board::{Board, Task, TaskIx};
use crate::engine::again::retry::{Retried, Retry};
use crate::engine::answers::unblock::Unblock;
use crate::engine::reply::Reply;
use crate::engine::spawning::lending::cycle_through;
use crate::engine::steering::tell::{Addressee, Tell};
use crate::engine::transaction::{CommandRule, Giver, Transaction};
use serde::{Deserialize, Serialize};
use std::sync::Arc;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum TrialOrder {
    /// A person wants the task's hunks tried, or no longer does.
    Probe { task: String, is_wanted: bool },
    /// It is refused once that is no longer wanted.
    Probed { task: TaskIx, progress: Probing },
    /// `checkout` is the change that it is for, which git showed after the event `seen`.
    Proved { task: TaskIx, seen: u64, checkout: Checkout, proof: Box<Proof>, ends_probing: bool },
    /// Every task that it leaves out took no part.
    Rehearsed(Vec<(TaskIx, Rehearsal)>),
    /// Put the task after those that it clashes with, and hand it to its agent with the cause.
    PutAfter { task: String },
}

impl CommandRule for TrialOrder {
    const GIVEN_BY: Giver = Giver::Person("prove or rehearse work");

    fn run(self, tx: &mut Transaction) -> Result<Reply, Refusal> {
        match self {
            TrialOrder::Probe { task, is_wanted } => {
                let ix = tx.find(&task)?;
                is_wanted.then(|| check_provable(&tx.board, ix)).transpose()?;
                tx.task_event(ix, TaskEvent::Probing(is_wanted.then(Probing::default)));
                let what = if is_wanted { "trying" } else { "no longer trying" };
                return Ok(Reply::saying(format!("{what} the hunks of {}", tx.board[ix].id)));
            }
            TrialOrder::Probed { task, progress } => {
                if tx.board.get(task).is_none_or(|task| task.probing.is_none()) {
                    return Err(Error::refused("that is no longer wanted").into());
                }
                tx.as_board(|tx| tx.task_event(task, TaskEvent::Probing(Some(progress))));
            }
            TrialOrder::Proved { task, seen, checkout, proof, ends_probing } => tx.as_board(|tx| {
                note_proof(tx, task, seen, checkout, *proof);
                if ends_probing && tx.board.get(task).is_some_and(|task| task.probing.is_some()) {
                    tx.task_event(task, TaskEvent::Probing(None));
                }
            }),
            TrialOrder::Rehearsed(results) => tx.as_board(|tx| note_rehearsals(tx, &results)),
            TrialOrder::PutAfter { task } => return put_after(tx, &task),
        }
        Ok(Reply::default())
    }
}

pub fn check_provable(board: &Board, ix: TaskIx) -> Result<()> {
    let (task, name) = (&board[ix], board.name(ix));
    match () {
        () if !task.has_worktree_work() => Err(Error::refused(format!("{name} has no change in a worktree"))),
        () if task.live().is_some() => Err(Error::refused(format!("{name} is still at work")).hint("let it finish")),
        () if !board.can_be_proved(ix) => Err(Error::refused(format!("{name} has no checks to run"))
            .hint(format!("give it some with `dagboard edit {} --set verify=COMMAND`", shell_word(&name)))),
        () => Ok(()),
    }
}

fn note_proof(tx: &mut Transaction, ix: TaskIx, seen: u64, checkout: Checkout, mut proof: Proof) {
    let Some(task) = tx.board.get(ix).filter(|task| !has_worked_after(task, seen)) else { return };
    if let Some(earlier) = &task.last_proof {
        // A new base leaves the person's word on the same edits standing.
        proof.is_accepted = earlier.is_accepted && earlier.test_edits == proof.test_edits;
        proof.hunks = proof.hunks.or(earlier.hunks.clone().filter(|_| earlier.head == proof.head));
    }
    let is_news = task.last_proof.as_deref() != Some(&proof);
    super::note_checkout(tx, ix, checkout);
    if is_news {
        tx.task_event(ix, TaskEvent::Proved(proof.into()));
    }
    for queued in Vec::from_iter(tx.board.merge_queue()) {
        if !tx.board.unapproved_work(queued).is_empty() {
            withdraw_merge(tx, queued);
        }
    }
}

fn has_worked_after(task: &Task, seen: u64) -> bool {
    task.live().is_some()
        || task.taken_back.dropped > seen
        || task.attempts.last().is_some_and(|it| it.started_seq > seen)
}

fn note_rehearsals(tx: &mut Transaction, results: &[(TaskIx, Rehearsal)]) {
    for ix in Vec::from_iter(tx.board.worktree_tasks().iter().copied()) {
        let rehearsal = results.iter().find(|(task, _)| *task == ix).map(|(_, rehearsal)| rehearsal);
        if tx.board[ix].last_rehearsal.as_deref() != rehearsal
            && (rehearsal.is_some() || tx.board[ix].rehearsal().is_some())
        {
            tx.task_event(ix, TaskEvent::Rehearsed(rehearsal.cloned().map(Arc::new)));
        }
    }
}

fn put_after(tx: &mut Transaction, name: &str) -> Result<Reply, Refusal> {
    let ix = tx.find(name)?;
    let (board, task) = (&tx.board, &tx.board[ix]);
    let refuse = |cause: String| Error::refused(format!("{} {cause}", task.id));
    let clash = board.clashes(ix).next().ok_or_else(|| refuse("clashes with nothing".to_owned()))?;
    let others = Vec::from_iter(clash.tasks.iter().copied().filter(|&other| other != ix));
    let cause = cause_words(board, ix, clash, &others);
    if task.spec.agent().is_none() {
        let by_hand = format!("mend it in `dagboard shell {}`", shell_word(&board.name(ix)));
        return Err(refuse("has no agent to hand it to".to_owned()).hint(by_hand).into());
    }
    if task.live().is_some() {
        let text = format!("{cause}\nKeep clear of that if your task allows it.");
        return Tell { to: Addressee::Task(name.to_owned()), text, interrupts: false }.run(tx);
    }
    if others.iter().any(|&other| board[other].mission != task.mission) {
        return Err(refuse("clashes with work of another mission".to_owned()).hint("merge that, and then this").into());
    }
    if let Some(cycle) = cycle_through(board, ix, None, &others).or_else(|| {
        others.iter().find(|&&other| board.ancestors(other).contains(&ix)).map(|&other| board[other].id.clone())
    }) {
        return Err(refuse(format!("cannot come after work that builds on it ({cycle})")).hint("move that one").into());
    }
    let (is_done, task_name, ids) =
        (task.is_done(), name.to_owned(), listed(others.iter().map(|&it| &board[it].id), 5));
    let (context, message) = match others.is_empty() {
        true => {
            (format!("{cause}\nMerge that branch into yours, and put this right."), format!("sent {} back", task.id))
        }
        false => (
            format!(
                "{cause}\nThe board has put your work after that. Make both work together, and leave no conflict marker."
            ),
            format!("put {} after {ids}, and sent it back", task.id),
        ),
    };
    let new = others.iter().filter(|other| !task.parents.contains(other));
    let definition = Definition { parents: task.parents.iter().chain(new).copied().collect(), ..task.definition() };
    let context = Some(context);
    let reply = match is_done {
        true => Retry { tasks: Retried::Named(vec![task_name]), context, agent: None }.run(tx)?,
        false => Unblock { task: task_name, context, question: None }.run(tx)?,
    };
    tx.task_event(ix, TaskEvent::Redefined(definition));
    tx.enqueue(ix);
    Ok(Reply { message, ..reply })
}

fn cause_words(board: &Board, ix: TaskIx, clash: &Clash, others: &[TaskIx]) -> String {
    let describe = |&other: &TaskIx| format!("{} ({})", board[other].id, board[other].title());
    let with = match others {
        [] => board[ix].checkout.as_ref().map(|it| it.target_or_head()).unwrap_or_default(),
        others => format!("the unmerged work of {}", listed(others.iter().map(describe), 5)),
    };
    match &clash.cause {
        ClashCause::Conflict { files } => format!("Your work conflicts with {with} in {}.", listed(files, 20)),
        ClashCause::Check { command, output } => {
            format!("Together with {with}, your work fails `{command}`:\n{}", fenced(output))
        }
    }
}
