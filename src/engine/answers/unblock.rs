//! `unblock`: answering a task, correcting its assumption, or sending its work back.

use super::asks::{answer_ahead, is_ask_ahead};
use super::current_block;
use crate::base::error::{Error, Result};
use crate::base::limits;
use crate::board::event::TaskEvent;
use crate::board::shelf::Refusal;
use crate::board::task::{Acceptance, BlockKind, MOST_ROUNDS_WITH_SPAWNER};
use crate::engine::assumptions::settling;
use crate::engine::finishing::finish;
use crate::engine::logins::handovers::end_fallback;
use crate::engine::missions::amend::reject_rubric;
use crate::engine::refusals::ids;
use crate::engine::reply::Reply;
use crate::engine::steering::requests::answer_request;
use crate::engine::transaction::{CommandRule, Giver, Transaction};
use crate::output::product::Product;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Unblock {
    pub task: String,
    pub context: Option<String>,
    /// The event that brought the question that the person saw, so that an answer cannot land on a later one.
    pub question: Option<u64>,
}

impl CommandRule for Unblock {
    const GIVEN_BY: Giver = Giver::Anyone;

    fn run(self, tx: &mut Transaction) -> Result<Reply, Refusal> {
        let Unblock { task: ref name, context, question } = self;
        let ix = tx.find(name)?;
        tx.check_owned(ix, "unblock")?;
        limits::check_text("the answer", context.as_deref().unwrap_or(""))?;
        let answer = context.clone().unwrap_or_default();
        if let Some(assumption) = settling::answered_by(&tx.board, ix, question, &answer)? {
            tx.check_person("settle an assumption")?;
            return Ok(settling::answer(tx, assumption, answer)?);
        }
        if tx.board[ix].request().is_some() {
            return Ok(answer_request(tx, ix, context, question)?);
        }
        if tx.caller().is_none() && question.is_none() && is_ask_ahead(&tx.board, ix) {
            return Ok(answer_ahead(tx, ix, context, false)?);
        }
        let kind = current_block(&tx.board, ix, question, "unblocked")?;
        if tx.caller().is_some() && kind == BlockKind::TakenOver {
            return Err(Error::refused(format!("a person has taken {name} over")).hint("leave it to them").into());
        }
        if tx.caller().is_some() && kind == BlockKind::Review {
            return Err(Error::refused(format!("{name} awaits a person's review")).hint("leave it to them").into());
        }
        if tx.caller().is_some() && kind == BlockKind::Ask {
            return Err(Error::refused(format!("{name} is a question for a person"))
                .hint("end your turn: you are woken with their answer")
                .into());
        }
        if tx.caller().is_some() && tx.board[ix].is_out_of_rounds() {
            return Err(Error::refused(format!("{name} has had {MOST_ROUNDS_WITH_SPAWNER} answers in a row from its spawner, so its question is now for a person"))
    .hint("end your turn and leave it to them, or cancel the task").into());
        }
        let context = context.filter(|text| !text.trim().is_empty());
        if kind == BlockKind::NewRubric {
            return Ok(reject_rubric(tx, tx.board[ix].mission, context)?);
        }
        let mut alike = tx.board.stopped_like(ix);
        alike.retain(|&other| other != ix && tx.caller().is_none());
        for &other in &alike {
            tx.task_event(other, TaskEvent::Answered(None));
            end_fallback(tx, other);
            tx.enqueue(other);
        }
        tx.task_event(ix, TaskEvent::Answered(context.clone()));
        if kind == BlockKind::Launch {
            end_fallback(tx, ix);
        }
        let id = tx.board[ix].id.clone();
        tx.instruct_caller();
        if kind == BlockKind::Ask {
            tx.produce(ix, Product::of_text(context.unwrap_or_default()));
            finish(tx, ix, Acceptance::Answered);
            return Ok(Reply::saying(format!("answered {id}")));
        }
        if kind.is_approvable() {
            tx.discard_product(ix);
        }
        tx.enqueue(ix);
        let message = match kind.is_approvable() {
            true => format!("sent {id} back"),
            false => format!("unblocked {}", ids(&tx.board, &[vec![ix], alike].concat())),
        };
        let is_still_open = tx.board[ix].open_assumptions().next().is_some() && question.is_none();
        let warning = is_still_open.then(|| "what it has assumed stays open; `dagboard inbox` has that".to_owned());
        Ok(Reply { warnings: Vec::from_iter(warning), ..Reply::saying(message) })
    }
}
