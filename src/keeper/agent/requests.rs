//! Deciding an agent's requests one at a time: by the guard, by a grant, by a person, or by the clock.

use super::transcript::{Denial, Transcript};
use super::{Dialect, Setting};
use crate::board::steering::{Act, Asked, Decision, Permission};
use crate::engine::attempts::keepers::KeeperControl;
use crate::settings::Tool;
use extend::ext;
use serde_json::Value;
use std::time::{Duration, Instant};

const GUARDED: &str = "The board's settings and its own files are not yours to change.";

#[derive(Default)]
pub struct Requests {
    /// How many have been put to a person.
    pub made: u32,
    /// The request on the wire that is being decided, and the decisions on its parts so far.
    id: Value,
    decisions: Vec<Decision>,
    /// The part that is before a person, and since when.
    open: Option<(Asked, Instant)>,
    /// The time that earlier ones were open.
    waited: Duration,
}

impl Requests {
    pub fn open(&self) -> Option<&Asked> {
        self.open.as_ref().map(|(asked, _)| asked)
    }

    pub fn waited(&self, now: Instant) -> Duration {
        self.waited + self.open.as_ref().map_or(Duration::ZERO, |(_, since)| now.saturating_duration_since(*since))
    }

    /// Decides all that can be decided. Returns when the request that is left open expires.
    pub fn attend(
        &mut self,
        setting: Setting,
        control: &KeeperControl,
        dialect: &mut dyn Dialect,
        transcript: &mut Transcript,
        now: Instant,
    ) -> Option<Instant> {
        loop {
            let id = transcript.requests.front().map(|pending| pending.id.clone()).unwrap_or_default();
            if id != self.id {
                self.close(now);
                self.decisions.clear();
                self.id = id;
            }
            let Some(asked) = transcript.requests.front()?.asks.get(self.decisions.len()).cloned() else {
                transcript.requests.pop_front();
                dialect.reply(&self.id, &self.decisions, transcript);
                continue;
            };
            let decision = match (self.by_person(control), by_rule(&asked, setting, control)) {
                (Some(decision), _) | (_, Some(decision)) => decision,
                (None, None) => {
                    let expiry = self.put(&asked, transcript, now) + setting.agent.permission_timeout.duration();
                    if now < expiry {
                        return Some(expiry);
                    }
                    Decision::Unattended
                }
            };
            let subject = if self.open.is_some() { String::new() } else { format!("{}: ", asked.point()) };
            transcript.notes(&format!("{subject}{decision}"));
            if decision == Decision::Unattended || setting.denied_by_sandbox(&asked).is_some() {
                let is_edit = matches!(asked, Asked::Permission(Permission { act: Act::Edit { .. }, .. }));
                transcript.denial =
                    Some(Denial { asked, needs_action: is_edit && setting.agent.settings.has(Tool::Edit) });
            }
            self.close(now);
            self.decisions.push(decision);
        }
    }

    fn by_person(&self, control: &KeeperControl) -> Option<Decision> {
        let (_, decision) =
            control.decision.as_ref().filter(|(number, _)| self.open.is_some() && *number == self.made)?;
        Some(decision.clone())
    }

    /// Returns since when it has been open.
    fn put(&mut self, asked: &Asked, transcript: &mut Transcript, now: Instant) -> Instant {
        if self.open.is_none() {
            self.made += 1;
            transcript.warns(&format!(
                "asks for {}: {}",
                if matches!(asked, Asked::Question(_)) { "an answer" } else { "permission" },
                asked.point()
            ));
        }
        self.open.get_or_insert((asked.clone(), now)).1
    }

    fn close(&mut self, now: Instant) {
        self.waited = self.waited(now);
        self.open = None;
    }
}

fn by_rule(asked: &Asked, setting: Setting, control: &KeeperControl) -> Option<Decision> {
    match asked {
        Asked::Permission(Permission { act: Act::Edit { paths, .. }, .. })
            if paths.iter().any(|path| setting.guard.forbids(path)) =>
        {
            Some(Decision::Refused(Some(GUARDED.to_owned())))
        }
        _ if let Some(denial) = setting.denied_by_sandbox(asked) => Some(Decision::Refused(Some(denial))),
        Asked::Permission(permission) if permission.act.is_allowed_by(&control.rules) => Some(Decision::Granted),
        _ => (!setting.agent.settings.asks()).then_some(Decision::Unattended),
    }
}

#[ext(pub, name = DecisionWords)]
impl Decision {
    /// What the agent is told, where its program takes words.
    fn words(&self) -> String {
        match self {
            Decision::Granted => "Yes.".to_owned(),
            Decision::Answered(answer) => answer.clone(),
            Decision::Refused(None) => "This was refused. Do without it.".to_owned(),
            Decision::Refused(Some(words)) => format!("This was refused: {words}"),
            Decision::Unattended => {
                "Denied, as nobody is there to decide. Find another way, or stop and say what you need.".to_owned()
            }
        }
    }
}
