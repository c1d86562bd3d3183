//! What an agent asks for as it works, and what a person grants or refuses.

use super::{hearing, note_heard};
use crate::base::error::{Error, Result};
use crate::base::limits;
use crate::base::text::{counted, listed, shell_word};
use crate::board::event::{Event, TaskEvent};
use crate::board::merging::pull::PullNeed;
use crate::board::setup::Hearing;
use crate::board::shelf::Refusal;
use crate::board::steering::{Decision, Permission, Request, Rule};
use crate::board::{Board, Status, TaskIx};
use crate::engine::attempts::keepers::ConversationState;
use crate::engine::logins::outages::note_answer;
use crate::engine::merging::pulls::decide_on_comments;
use crate::engine::reply::Reply;
use crate::engine::transaction::{CommandRule, Giver, Transaction};
use serde::{Deserialize, Serialize};
use std::collections::BTreeSet;

const GRANTED: &str = "A person has now granted what you were denied. Try it again, exactly as before.";

const STAYS_DENIED: &str = "A person refuses what you were denied. Do without it.";

pub fn follow_conversation(tx: &mut Transaction, ix: TaskIx, state: ConversationState) {
    let Some(live) = tx.board[ix].live() else { return };
    let known = live.conversation.clone();
    let is_stopping = live.stop.is_some();
    if let Some(session) = state.session.filter(|session| known.session.as_ref() != Some(session)) {
        tx.task_event(ix, TaskEvent::Conversing(session));
    }
    if let Some(step) = state.step.filter(|step| known.step.as_ref() != Some(step)) {
        tx.task_event(ix, TaskEvent::Stepped(step));
    }
    if state.has_answered {
        note_answer(tx, ix);
    }
    note_heard(tx, ix, &state.heard);
    match state.waits_for {
        Some(asked) if state.requests_made > known.requests_made && !is_stopping => {
            tx.task_event(ix, TaskEvent::Requested(Request { number: state.requests_made, asked }));
            deny_unattended(tx);
        }
        None if known.open.is_some() && state.requests_made >= known.requests_made => {
            tx.task_event(ix, TaskEvent::Decided(None))
        }
        _ => {}
    }
}

pub fn deny_unattended(tx: &mut Transaction) {
    let board = &tx.board;
    let is_unattended = |ix: &TaskIx| board.setup.unattended.contains(&board[*ix].mission);
    for ix in board.requesting().filter(is_unattended).collect::<Vec<_>>() {
        decide(tx, ix, Decision::Unattended);
    }
}

fn decide(tx: &mut Transaction, ix: TaskIx, decision: Decision) {
    tx.task_event(ix, TaskEvent::Decided(Some(decision)));
    tx.instruct(ix);
}

/// A decision must not land on a later request than the one that was `seen`.
fn check_same_request(board: &Board, ix: TaskIx, seen: Option<u64>) -> Result<()> {
    if seen.is_none_or(|seen| seen == board[ix].asked_seq()) {
        return Ok(());
    }
    Err(Error::refused(format!("{} now asks something else", board[ix].id)).hint("read the new request"))
}

/// `ix` has an open request.
pub fn answer_request(tx: &mut Transaction, ix: TaskIx, answer: Option<String>, seen: Option<u64>) -> Result<Reply> {
    check_same_request(&tx.board, ix, seen)?;
    let name = tx.board.name(ix);
    if tx.board[ix].wanted_permission().is_some() {
        return Err(Error::refused(format!("{name} asks for a permission, which only a person gives"))
            .hint(format!("use `dagboard approve {0}` or `dagboard deny {0} --context TEXT`", shell_word(&name))));
    }
    let answer = answer.filter(|text| !text.trim().is_empty());
    decide(tx, ix, answer.map_or(Decision::Refused(None), Decision::Answered));
    Ok(Reply::saying(format!("answered {}", tx.board[ix].id)))
}

fn wanted(board: &Board, ix: TaskIx, seen: Option<u64>) -> Result<Permission> {
    let name = board.name(ix);
    let wanted = board[ix].wanted_permission().ok_or_else(|| {
        Error::refused(format!("{name} asks for no permission"))
            .hint(format!("`dagboard show {}` says what it waits for", shell_word(&name)))
    })?;
    check_same_request(board, ix, seen).map(|()| wanted.clone())
}

/// Grants what `ix` asks for, or what it stopped for want of.
pub fn grant(tx: &mut Transaction, ix: TaskIx, seen: Option<u64>) -> Result<Reply> {
    let Permission { act, .. } = wanted(&tx.board, ix, seen)?;
    if tx.board[ix].request().is_some() {
        decide(tx, ix, Decision::Granted);
    } else {
        tx.task_event(ix, TaskEvent::Permitted(act.exact_rules()));
        tx.task_event(ix, TaskEvent::Answered(Some(GRANTED.to_owned())));
        tx.enqueue(ix);
    }
    Ok(Reply::saying(format!("{} may {}", tx.board[ix].id, act.gist())))
}

/// Approves a permission, and the very same for all of the agent's tasks.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ApproveAlways {
    pub task: String,
    /// Grants every command that starts with these words instead.
    pub prefix: Option<String>,
    pub question: Option<u64>,
}

impl CommandRule for ApproveAlways {
    const GIVEN_BY: Giver = Giver::Person("approve");

    fn run(self, tx: &mut Transaction) -> Result<Reply, Refusal> {
        let ApproveAlways { task: ref name, prefix, question: seen } = self;
        let ix = tx.find(name)?;
        let act = wanted(&tx.board, ix, seen)?.act;
        let rules = prefix.map_or_else(|| act.exact_rules(), |words| vec![Rule::Prefix(words.trim().to_owned())]);
        if matches!(rules[..], [Rule::Prefix(_)]) && !act.is_allowed_by(&rules) {
            return Err(Error::refused(format!(
                "that prefix does not cover what {name} asks, which is to {}",
                act.gist()
            ))
            .hint("give the first words of one plain command, or leave --prefix out")
            .into());
        }
        let agent = tx.board[ix].worker().to_owned();
        let reply = grant(tx, ix, seen)?;
        for rule in &rules {
            if !tx.board.grants().iter().any(|grant| grant.agent == agent && grant.rule == *rule) {
                tx.emit(Event::Granted { agent: agent.clone(), rule: rule.clone() });
            }
        }
        instruct_agents(tx);
        Ok(Reply::saying(format!(
            "{}; from now on {agent} may {}",
            reply.message,
            listed(rules.iter().map(ToString::to_string), 5)
        )))
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Deny {
    pub task: String,
    pub context: Option<String>,
    pub question: Option<u64>,
}

impl CommandRule for Deny {
    const GIVEN_BY: Giver = Giver::Person("decide what an agent may do");

    fn run(self, tx: &mut Transaction) -> Result<Reply, Refusal> {
        let Deny { task: ref name, context, question: seen } = self;
        let ix = tx.find(name)?;
        limits::check_text("the context", context.as_deref().unwrap_or(""))?;
        let context = context.filter(|text| !text.trim().is_empty());
        if tx.board[ix].pull_need() == Some(PullNeed::Comments) {
            if context.is_some() {
                let cause = "the board posts no answer to a comment";
                return Err(Error::refused(cause).hint("answer on the pull request, and leave out --context").into());
            }
            return Ok(decide_on_comments(tx, ix, seen, false)?);
        }
        if tx.board[ix].request().is_some() {
            check_same_request(&tx.board, ix, seen)?;
            // Such a program takes no words with a refusal.
            if let (Some(words), Some(wanted), Hearing::BetweenTurns) =
                (&context, tx.board[ix].wanted_permission(), hearing(&tx.board, ix))
            {
                let text = format!("Your request to {} was refused: {words}", wanted.act.gist());
                tx.task_event(ix, TaskEvent::Told { text, interrupts: false });
            }
            decide(tx, ix, Decision::Refused(context));
        } else {
            wanted(&tx.board, ix, seen)?;
            tx.task_event(
                ix,
                TaskEvent::Answered(Some(
                    context.map_or(STAYS_DENIED.to_owned(), |words| format!("{STAYS_DENIED}\n{words}")),
                )),
            );
            tx.enqueue(ix);
        }
        Ok(Reply::saying(format!("refused the request of {}", tx.board[ix].id)))
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Revoke(pub Vec<u64>);

impl CommandRule for Revoke {
    const GIVEN_BY: Giver = Giver::Person("decide what an agent may do");

    fn run(self, tx: &mut Transaction) -> Result<Reply, Refusal> {
        let Revoke(grants) = self;
        let grants = BTreeSet::from_iter(grants);
        if let Some(unknown) = grants.iter().find(|id| tx.board.grants().iter().all(|grant| grant.id != **id)) {
            return Err(Error::refused(format!("there is no grant {unknown}"))
                .hint("`dagboard grants` lists them")
                .into());
        }
        for &id in &grants {
            tx.emit(Event::Revoked(id));
        }
        instruct_agents(tx);
        Ok(Reply::saying(format!("revoked {}", counted(grants.len(), "grant"))))
    }
}

/// Keepers apply the grants themselves, so that they hold with no host.
fn instruct_agents(tx: &mut Transaction) {
    let board = &tx.board;
    let agents: Vec<TaskIx> =
        board.with_status(Status::Running).iter().copied().filter(|&ix| board[ix].spec.agent().is_some()).collect();
    for ix in agents {
        tx.instruct(ix);
    }
}
