//! Scripted times in which a login cannot work.

use super::fixture::{Script, ScriptedFate, ScriptedOutage};
use crate::base::units::{Millis, Time};
use crate::board::Board;
use crate::board::setup::Rules;
use crate::document::{At, Problems, Written};

/// How long an attempt takes to learn that it is turned away.
const TO_FIND_OUT: Millis = Millis::secs(5);

struct Outage {
    agent: String,
    from: Time,
    until: Time,
    fate: ScriptedFate,
    error: Option<String>,
}

#[derive(Default)]
pub struct ScriptedOutages(Vec<Outage>);

impl ScriptedOutages {
    pub fn new(
        written: Vec<At<ScriptedOutage>>,
        start: Time,
        rules: &Rules,
        problems: &mut Problems,
    ) -> ScriptedOutages {
        let check = |At { value: ScriptedOutage { agent, from, until, fate, error }, at }: At<ScriptedOutage>| {
            let (Some(agent), Some(until)) = (agent.filter(|agent| rules.agents.contains_key(agent)), until) else {
                problems.add(at, "an outage needs an `agent` of the fixture's, and `until`", "add both");
                return None;
            };
            let from = start + from.map_or(Millis::ZERO, |from| from.0);
            Some(Outage { agent, from, until: start + until.0, fate: fate.unwrap_or(ScriptedFate::Outage), error })
        };
        ScriptedOutages(written.into_iter().filter_map(check).collect())
    }

    /// If an outage meets an attempt of `agent` that starts `now` with `script`: what that attempt does instead.
    /// `script` is left with the rest of its work.
    pub fn cut(&self, board: &Board, agent: &str, now: Time, script: &mut Script) -> Option<Script> {
        let length = script.after.map_or(Millis::secs(1), |after| after.0);
        let meets = |outage: &&Outage| {
            board.login_of(&outage.agent) == board.login_of(agent) && now < outage.until && outage.from < now + length
        };
        let outage = self.0.iter().filter(meets).min_by_key(|outage| outage.from)?;
        let worked = outage.from.since(now);
        script.after = Some(Written(Millis(length.0 - worked.0)));
        let after = worked + TO_FIND_OUT;
        Some(Script {
            after: Some(Written(after)),
            fate: Some(outage.fate),
            error: outage.error.clone(),
            usage_limit: (outage.fate == ScriptedFate::UsageLimit).then(|| Written(outage.until.since(now + after))),
            // With this, it has had an answer before it was cut off.
            progress: (worked > Millis::ZERO).then(|| script.progress.clone().unwrap_or("working".to_owned())),
            ..Script::default()
        })
    }
}
