//! What a run is charged, and when it has spent its allowance.

use super::transcript::{Transcript, Turn};
use super::turn_end::TurnEnd;
use crate::base::units::Millis;
use crate::board::mission::Usage;
use crate::protocol::job::AgentJob;
use crate::settings::Metering;

/// What the run has cost if it ends here. A turn that is cut off is charged an estimate from its tokens, or else all
/// that it was allowed. One that may have spent unseen `has_timed_out`.
pub fn of(agent: &AgentJob, transcript: &Transcript, has_timed_out: bool) -> Usage {
    let mut usage = transcript.usage + transcript.unmetered;
    let is_cut_off = transcript.turn == Turn::Running && !transcript.end.is_of_login();
    if is_cut_off && (transcript.has_answered || has_timed_out) {
        if usage.tokens == 0 {
            usage.tokens = agent.allowance.tokens.unwrap_or(0);
        }
        if usage.cost.is_none_or(|cost| cost.0 == 0) && agent.allowance.cost.is_some() {
            (usage.cost, usage.is_estimate) = (agent.allowance.cost, true);
        }
    }
    // A program that stopped itself at its limit has spent that, whatever total it gives.
    if transcript.end == TurnEnd::ShareSpent
        && !transcript.is_hopeless
        && agent.settings.facts().cost == Metering::KeptByItself
    {
        usage.cost =
            usage.cost.max(agent.allowance.cost.filter(|_| usage.tokens < agent.allowance.tokens.unwrap_or(u64::MAX)));
    }
    usage
}

pub fn is_overspent(agent: &AgentJob, transcript: &Transcript) -> bool {
    let keeps_limit = agent.settings.facts().cost == Metering::KeptByItself;
    let usage = if keeps_limit { transcript.usage } else { transcript.usage + transcript.unmetered };
    agent.allowance.gauges(usage, Millis::ZERO).iter().any(|gauge| gauge.used >= gauge.limit)
}
