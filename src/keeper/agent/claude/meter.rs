//! Counting what a run of Claude Code spends. It tells the cost only as a turn ends.

use super::stream::{Message, Outcome, Tokens};
use crate::base::units::Cost;
use crate::board::mission::Usage;
use crate::keeper::agent::transcript::Transcript;

/// Dollars for a million tokens of input, by a word in the model's name. They are only for a turn that is cut off.
const ASSUMED_PRICES: [(&str, f64); 2] = [("haiku", 1.0), ("sonnet", 3.0)];
const ASSUMED_OTHERWISE: f64 = 5.0;

#[derive(Default)]
pub struct Meter {
    /// The tokens of the requests that have ended, and of the turns that have.
    of_requests: u64,
    of_turns: u64,
    /// The request under way, and its model's price.
    current: Tokens,
    price: f64,
    /// What the running turn's earlier requests are assumed to have cost.
    assumed: f64,
}

impl Meter {
    pub fn begin_request(&mut self, message: &Message, transcript: &mut Transcript) {
        self.end_request();
        self.current = message.usage;
        let known = ASSUMED_PRICES.iter().find(|(word, _)| message.model.contains(word));
        self.price = known.map_or(ASSUMED_OTHERWISE, |(_, price)| *price);
        self.show(transcript);
    }

    pub fn note_output(&mut self, usage: Tokens, transcript: &mut Transcript) {
        self.current.output_tokens = usage.output_tokens.or(self.current.output_tokens);
        self.show(transcript);
    }

    fn end_request(&mut self) {
        self.assumed += self.assumed_cost();
        self.of_requests = self.of_requests.saturating_add(std::mem::take(&mut self.current).total());
    }

    fn assumed_cost(&self) -> f64 {
        let Tokens { input_tokens, cache_creation_input_tokens, cache_read_input_tokens, output_tokens } = self.current;
        let weighted = [
            (input_tokens, 1.0),
            (cache_creation_input_tokens, 1.25),
            (cache_read_input_tokens, 0.1),
            (output_tokens, 5.0),
        ];
        weighted.iter().map(|(tokens, weight)| tokens.unwrap_or(0) as f64 * weight * self.price / 1e6).sum()
    }

    fn show(&self, transcript: &mut Transcript) {
        transcript.usage.tokens = self.of_requests.saturating_add(self.current.total());
        let cost = Some(Cost::from_dollars(self.assumed + self.assumed_cost())).filter(|cost| cost.0 > 0);
        transcript.unmetered = Usage { tokens: 0, cost, is_estimate: cost.is_some() };
        // The program saves its totals as it is ended, so what is charged now must not be again on resuming.
        transcript.totals = transcript.totals_before + transcript.usage + transcript.unmetered;
    }

    pub fn end_turn(&mut self, outcome: &Outcome, transcript: &mut Transcript) {
        self.end_request();
        (self.assumed, transcript.unmetered) = (0.0, Usage::default());
        transcript.totals = Usage {
            tokens: outcome.model_usage.values().map(|tokens| tokens.total()).fold(0, u64::saturating_add),
            cost: outcome.total_cost_usd.map(Cost::from_dollars),
            is_estimate: false,
        };
        self.of_turns = self.of_turns.saturating_add(outcome.usage.total());
        self.of_requests = self.of_requests.max(self.of_turns);
        transcript.totals_before = carried_over(transcript.totals_before, transcript.totals, self.of_requests);
        let with_compaction = transcript.totals.beyond(transcript.totals_before);
        self.of_requests = self.of_requests.max(with_compaction.tokens);
        transcript.usage = Usage { tokens: self.of_requests, ..with_compaction };
    }
}

/// What of `totals` is from earlier runs. That is `before`, unless one was killed before it could save its own.
fn carried_over(before: Usage, totals: Usage, own_tokens: u64) -> Usage {
    match totals.tokens.saturating_sub(own_tokens) {
        _ if totals.tokens == 0 && totals.cost < before.cost => Usage::default(),
        tokens if totals.tokens > 0 && tokens < before.tokens => {
            let share = tokens as f64 / totals.tokens as f64;
            Usage { tokens, cost: totals.cost.map(|cost| Cost::from_dollars(cost.dollars() * share)), ..before }
        }
        _ => before,
    }
}
