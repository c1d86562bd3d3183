//! `approve`: accepting work, confirming an assumption, or granting what a task asks for.

use super::current_block;
use crate::base::error::{Error, Result};
use crate::base::text::shell_word;
use crate::board::TaskIx;
use crate::board::event::TaskEvent;
use crate::board::merging::pull::PullNeed;
use crate::board::shelf::Refusal;
use crate::board::task::{Acceptance, Block, BlockKind, Breach};
use crate::engine::assumptions::settling::{confirm, meant};
use crate::engine::finishing::finish_work;
use crate::engine::merging::pulls::decide_on_comments;
use crate::engine::merging::{accept_proof, approve_for_merge, check_confirmed};
use crate::engine::missions::amend::accept_rubric;
use crate::engine::reply::Reply;
use crate::engine::spawning::phases::accept_claim;
use crate::engine::steering::requests::grant;
use crate::engine::steering::takeover::check_taken_over;
use crate::engine::transaction::{CommandRule, Giver, Transaction};
use serde::{Deserialize, Serialize};
use std::collections::BTreeSet;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Approve {
    pub task: String,
    pub question: Option<u64>,
}

impl CommandRule for Approve {
    const GIVEN_BY: Giver = Giver::Person("approve");

    fn run(self, tx: &mut Transaction) -> Result<Reply, Refusal> {
        let Approve { task: ref name, question } = self;
        let ix = tx.find(name)?;
        let assumptions = meant(&tx.board, ix, question)?;
        let is_for_review = question.is_none() && tx.board[ix].is_done() && !tx.board.unapproved_work(ix).is_empty();
        if !assumptions.is_empty() && !is_for_review {
            return Ok(Reply::saying(format!("{} for {}", confirm(tx, &assumptions), tx.board[ix].id)));
        }
        if tx.board[ix].wanted_permission().is_some() {
            return Ok(grant(tx, ix, question)?);
        }
        if tx.board[ix].request().is_some() {
            return Err(Error::refused(format!("{name} asks a question"))
                .hint(format!("answer it with `dagboard unblock {} --context TEXT`", shell_word(name)))
                .into());
        }
        if tx.board[ix].pull_need() == Some(PullNeed::Comments) && !is_for_review {
            return Ok(decide_on_comments(tx, ix, question, true)?);
        }
        if tx.board[ix].is_done() && !tx.board.unapproved_work(ix).is_empty() {
            if question.is_some_and(|seen| seen != tx.board[ix].since_seq) {
                return Err(Error::refused(format!("{name} has changed meanwhile")).hint("review it again").into());
            }
            return Ok(approve_reviewed(tx, &[ix]));
        }
        if tx.board[ix].block().is_none() {
            check_confirmed(&tx.board, ix)?;
        }
        let kind = current_block(&tx.board, ix, question, "approved")?;
        if kind == BlockKind::TakenOver {
            return Ok(check_taken_over(tx, ix));
        }
        if kind == BlockKind::NewRubric {
            return Ok(accept_rubric(tx, tx.board[ix].mission)?);
        }
        if !kind.is_approvable() {
            return Err(Error::refused(format!("{name} has no finished work to approve"))
                .hint(format!("answer it with `dagboard unblock {} --context TEXT`", shell_word(name)))
                .into());
        }
        accept_proof(tx, ix);
        tx.task_event(ix, TaskEvent::Approved);
        let mut reply = Reply::saying(format!("approved {}{}", tx.board[ix].id.clone(), confirm_own(tx, &[ix])));
        let task = &tx.board[ix];
        // Overruling a review accepts no change that the person was not shown.
        if let Some(breach) = Breach::among(&task.strays(), task.doubts(), &task.spec) {
            reply.warnings.push(format!("it also {breach}; approve that too, or send it back"));
            tx.block(ix, Block::Breach(breach));
        } else if kind == BlockKind::Review || accept_claim(tx, ix, 0) {
            finish_work(tx, ix, Acceptance::Approved);
        }
        Ok(reply)
    }
}

/// A person approves the done work that merges of `tasks` would bring.
pub fn approve_reviewed(tx: &mut Transaction, tasks: &[TaskIx]) -> Reply {
    let reviewed = BTreeSet::from_iter(tasks.iter().flat_map(|&ix| tx.board.unapproved_work(ix)));
    let approval = approve_for_merge(tx, &reviewed);
    Reply::saying(approval + &confirm_own(tx, &Vec::from_iter(reviewed)))
}

/// A review shows what its work has assumed, so approving it confirms that. Returns the words to add.
fn confirm_own(tx: &mut Transaction, reviewed: &[TaskIx]) -> String {
    let mut words = String::new();
    for &ix in reviewed {
        let own = Vec::from_iter(tx.board.assumptions_of(ix));
        words.extend((!own.is_empty()).then(|| format!(", and {}", confirm(tx, &own))));
    }
    words
}
