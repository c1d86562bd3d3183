//! The conversations of scripted agents: they ask, wait for the decision, and hear messages.

use super::fixture::ScriptedFate;
use super::fixture::{Script, ScriptedRequest};
use crate::base::units::Time;
use crate::board::steering::{Act, Asked, Decision, Permission, PlanStep};
use crate::board::task::Question;
use crate::engine::attempts::keepers::{ConversationState, Exit, KeeperControl};

pub struct ScriptedConversation {
    pub state: ConversationState,
    is_deaf: bool,
    /// When its request is denied, if nobody has decided by then.
    pub expiry: Option<Time>,
    /// What it stops on, because nobody decided.
    pub denial: Option<Exit>,
}

impl ScriptedConversation {
    pub fn new(script: &Script, session: String, expiry: Time) -> ScriptedConversation {
        let waits_for = script.request.clone().map(asked);
        let number = script.step.map_or(1, |step| step.0 as usize);
        let step = script.plan.as_ref().and_then(|plan| {
            Some(PlanStep { number, of: plan.len(), text: plan.get(number.checked_sub(1)?)?.clone() })
        });
        let expiry = waits_for.as_ref().and(Some(expiry));
        let state = ConversationState {
            session: Some(session),
            has_answered: script.progress.is_some() || script.fate.is_none_or(ScriptedFate::is_of_work),
            step,
            heard: Vec::new(),
            requests_made: waits_for.is_some().into(),
            waits_for,
        };
        ScriptedConversation { state, is_deaf: script.deaf == Some(true), expiry, denial: None }
    }

    /// Returns whether its request has just been closed.
    pub fn follow(&mut self, control: &KeeperControl, now: Time) -> bool {
        let is_interrupted = control.messages.iter().any(|message| message.interrupts);
        let decision = control.decision.as_ref().map(|(_, decision)| decision);
        let is_granted = matches!(&self.state.waits_for, Some(Asked::Permission(permission)) if permission.act.is_allowed_by(&control.rules));
        let is_denied = decision == Some(&Decision::Unattended) || self.expiry.is_some_and(|expiry| expiry <= now);
        let closed = self.state.waits_for.take_if(|_| is_interrupted || is_granted || is_denied || decision.is_some());
        if self.state.waits_for.is_none() {
            self.expiry = None;
            self.state
                .heard
                .extend(control.messages.iter().filter(|_| is_interrupted || !self.is_deaf).map(|message| message.seq));
        }
        match &closed {
            Some(Asked::Permission(permission)) if is_denied => self.denial = Some(Exit::Denied(permission.clone())),
            Some(Asked::Question(question)) if is_denied => self.denial = Some(Exit::Asks(question.text.clone())),
            _ => {}
        }
        closed.is_some()
    }
}

fn asked(request: ScriptedRequest) -> Asked {
    let act = match (request.question, request.path) {
        (Some(text), _) => {
            return Asked::Question(Question {
                text,
                options: request.options.unwrap_or_default(),
                ..Question::default()
            });
        }
        (None, Some(path)) => Act::Edit { paths: vec![path], change: request.change.unwrap_or_default() },
        (None, None) => Act::Command(request.command.unwrap_or_default()),
    };
    Asked::Permission(Permission { act, leaves_sandbox: request.leaves_sandbox == Some(true) })
}
