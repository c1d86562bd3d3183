//! Counting what a run of an ACP program spends.

use super::messages::{Money, TurnUsage};
use crate::base::units::Cost;
use crate::board::mission::Usage;
use crate::keeper::agent::transcript::{Tokens, Transcript};
use crate::settings::{Agent, Program};

#[derive(Default)]
pub struct Meter {
    /// Of the turns that have ended.
    tokens: Tokens,
    /// Of the running turn, as far as the size of its context shows.
    estimated: Tokens,
    context: u64,
    /// The whole conversation's. It wins over `prices`.
    reported_cost: Option<Cost>,
}

impl Meter {
    /// A context that has grown was cached up to where it was. One that has not was sent anew.
    pub fn note_context(&mut self, used: u64, cost: Option<Money>, agent: &Agent, transcript: &mut Transcript) {
        let before = std::mem::replace(&mut self.context, used);
        let cached = if used > before { before } else { 0 };
        self.estimated.fresh = self.estimated.fresh.saturating_add(used - cached);
        self.estimated.cached = self.estimated.cached.saturating_add(cached);
        // A model whose prices the program does not know costs 0.
        let dollars = cost.filter(|cost| cost.amount > 0.0 && cost.currency == "USD").map(|cost| cost.amount);
        self.reported_cost = dollars.map(Cost::from_dollars).or(self.reported_cost);
        self.show(agent, transcript);
    }

    pub fn end_turn(&mut self, usage: Option<TurnUsage>, agent: &Agent, transcript: &mut Transcript) {
        let estimated = std::mem::take(&mut self.estimated);
        let turn = usage.map_or(estimated, |TurnUsage { input_tokens, cached_read_tokens, output_tokens }| {
            let cached = cached_read_tokens.unwrap_or(0);
            let counted_twice = if agent.program() == Program::Opencode { 0 } else { cached };
            Tokens { fresh: input_tokens.saturating_sub(counted_twice), cached, output: output_tokens }
        });
        self.tokens = Tokens {
            fresh: self.tokens.fresh.saturating_add(turn.fresh),
            cached: self.tokens.cached.saturating_add(turn.cached),
            output: self.tokens.output.saturating_add(turn.output),
        };
        self.show(agent, transcript);
    }

    fn show(&self, agent: &Agent, transcript: &mut Transcript) {
        let prices = agent.prices.filter(|_| self.reported_cost.is_none());
        transcript.usage = self.tokens.usage(prices);
        transcript.unmetered = Some(self.estimated.usage(prices)).filter(|usage| usage.tokens > 0).unwrap_or_default();
        if let Some(cost) = self.reported_cost {
            transcript.totals = Usage { cost: Some(cost), ..Usage::default() };
            transcript.usage.cost = transcript.totals.beyond(transcript.totals_before).cost;
        }
    }
}
