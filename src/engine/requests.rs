//! What an agent asks for as it works, and what a person grants or refuses.

use super::Engine;
use super::command::Reply;
use super::keepers::ConversationState;
use crate::base::error::{Error, Result};
use crate::base::limits;
use crate::base::text::{counted, listed, shell_word};
use crate::board::conversation::{Decision, Request};
use crate::board::event::{Event, TaskEvent};
use crate::board::permission::Permission;
use crate::board::setup::Hearing;
use crate::board::{Status, TaskIx};
use std::collections::BTreeSet;

const GRANTED: &str = "A person has now granted what you were denied. Try it again, exactly as before.";
const STAYS_DENIED: &str = "A person refuses what you were denied. Do without it.";

impl Engine {
    pub(super) fn follow_conversation(&mut self, ix: TaskIx, state: ConversationState) {
        let Some(live) = self.board[ix].live() else { return };
        let known = live.conversation.clone();
        let is_stopping = live.stop.is_some();
        if let Some(session) = state.session.filter(|session| known.session.as_ref() != Some(session)) {
            self.task_event(ix, TaskEvent::Conversing(session));
        }
        if let Some(step) = state.step.filter(|step| known.step.as_ref() != Some(step)) {
            self.task_event(ix, TaskEvent::Stepped(step));
        }
        self.note_heard(ix, &state.heard);
        match state.waits_for {
            Some(asked) if state.requests_made > known.requests_made && !is_stopping => {
                self.task_event(ix, TaskEvent::Requested(Request { number: state.requests_made, asked }));
                self.deny_unattended();
            }
            None if known.open.is_some() && state.requests_made >= known.requests_made => {
                self.task_event(ix, TaskEvent::Decided(None))
            }
            _ => {}
        }
    }

    pub(super) fn deny_unattended(&mut self) {
        let board = &self.board;
        let is_unattended = |ix: &TaskIx| board.setup.unattended.contains(&board[*ix].mission);
        for ix in board.requesting().filter(is_unattended).collect::<Vec<_>>() {
            self.decide(ix, Decision::Unattended);
        }
    }

    fn decide(&mut self, ix: TaskIx, decision: Decision) {
        self.task_event(ix, TaskEvent::Decided(Some(decision)));
        self.instruct(ix);
    }

    /// A decision must not land on a later request than the one that was `seen`.
    fn check_same_request(&self, ix: TaskIx, seen: Option<u64>) -> Result<()> {
        if seen.is_none_or(|seen| seen == self.board[ix].asked_seq()) {
            return Ok(());
        }
        Err(Error::refused(format!("{} now asks something else", self.board[ix].id)).hint("read the new request"))
    }

    /// `ix` has an open request.
    pub(super) fn answer_request(&mut self, ix: TaskIx, answer: Option<String>, seen: Option<u64>) -> Result<Reply> {
        self.check_same_request(ix, seen)?;
        let name = self.board.name(ix);
        if self.board[ix].wanted_permission().is_some() {
            return Err(Error::refused(format!("{name} asks for a permission, which only a person gives"))
                .hint(format!("use `dagboard approve {0}` or `dagboard deny {0} --context TEXT`", shell_word(&name))));
        }
        let answer = answer.filter(|text| !text.trim().is_empty());
        self.decide(ix, answer.map_or(Decision::Refused(None), Decision::Answered));
        Ok(Reply::saying(format!("answered {}", self.board[ix].id)))
    }

    fn wanted(&self, ix: TaskIx, seen: Option<u64>) -> Result<Permission> {
        let name = self.board.name(ix);
        let wanted = self.board[ix].wanted_permission().ok_or_else(|| {
            Error::refused(format!("{name} asks for no permission"))
                .hint(format!("`dagboard show {}` says what it waits for", shell_word(&name)))
        })?;
        self.check_same_request(ix, seen).map(|()| wanted.clone())
    }

    /// Grants what `ix` asks for, or what it stopped for want of.
    pub(super) fn grant(&mut self, ix: TaskIx, seen: Option<u64>) -> Result<Reply> {
        let Permission { act, .. } = self.wanted(ix, seen)?;
        if self.board[ix].request().is_some() {
            self.decide(ix, Decision::Granted);
        } else {
            self.task_event(ix, TaskEvent::Permitted(act.exact_rules()));
            self.task_event(ix, TaskEvent::Answered(Some(GRANTED.to_owned())));
            self.enqueue(ix);
        }
        Ok(Reply::saying(format!("{} may {}", self.board[ix].id, act.gist())))
    }

    pub(super) fn approve_always(&mut self, name: &str, seen: Option<u64>) -> Result<Reply> {
        let ix = self.find(name)?;
        let rules = self.wanted(ix, seen)?.act.lasting_rules();
        let agent = self.board[ix].spec.worker().to_owned();
        let reply = self.grant(ix, seen)?;
        for rule in &rules {
            if !self.board.grants().iter().any(|grant| grant.agent == agent && grant.rule == *rule) {
                self.emit(Event::Granted { agent: agent.clone(), rule: rule.clone() });
            }
        }
        self.instruct_agents();
        Ok(Reply::saying(format!(
            "{}; from now on {agent} may {}",
            reply.message,
            listed(rules.iter().map(ToString::to_string), 5)
        )))
    }

    pub(super) fn deny(&mut self, name: &str, context: Option<String>, seen: Option<u64>) -> Result<Reply> {
        let ix = self.find(name)?;
        limits::check_text("the context", context.as_deref().unwrap_or(""))?;
        let context = context.filter(|text| !text.trim().is_empty());
        if self.board[ix].request().is_some() {
            self.check_same_request(ix, seen)?;
            // Such a program takes no words with a refusal.
            if let (Some(words), Some(wanted), Hearing::BetweenTurns) =
                (&context, self.board[ix].wanted_permission(), self.hearing(ix))
            {
                let text = format!("Your request to {} was refused: {words}", wanted.act.gist());
                self.task_event(ix, TaskEvent::Told { text, interrupts: false });
            }
            self.decide(ix, Decision::Refused(context));
        } else {
            self.wanted(ix, seen)?;
            self.task_event(
                ix,
                TaskEvent::Answered(Some(
                    context.map_or(STAYS_DENIED.to_owned(), |words| format!("{STAYS_DENIED}\n{words}")),
                )),
            );
            self.enqueue(ix);
        }
        Ok(Reply::saying(format!("refused the request of {}", self.board[ix].id)))
    }

    pub(super) fn revoke(&mut self, grants: Vec<u64>) -> Result<Reply> {
        let grants = BTreeSet::from_iter(grants);
        if let Some(unknown) = grants.iter().find(|id| self.board.grants().iter().all(|grant| grant.id != **id)) {
            return Err(Error::refused(format!("there is no grant {unknown}")).hint("`dagboard grants` lists them"));
        }
        for &id in &grants {
            self.emit(Event::Revoked(id));
        }
        self.instruct_agents();
        Ok(Reply::saying(format!("revoked {}", counted(grants.len(), "grant"))))
    }

    /// Keepers apply the grants themselves, so that they hold with no host.
    fn instruct_agents(&mut self) {
        let board = &self.board;
        let agents: Vec<TaskIx> =
            board.with_status(Status::Running).iter().copied().filter(|&ix| board[ix].spec.agent().is_some()).collect();
        for ix in agents {
            self.instruct(ix);
        }
    }
}
