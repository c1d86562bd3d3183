//! What was spent, in words and as JSON.

use crate::base::units::Cost;
use crate::board::mission::Usage;
use crate::board::{Board, MissionIx, Task};
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct UsageView {
    pub tokens: u64,
    pub cost: Option<f64>,
    /// Some tokens were spent at an unknown cost, which `cost` leaves out.
    #[serde(default, skip_serializing_if = "crate::base::is_default")]
    pub cost_is_lower_bound: bool,
    /// Some of the cost was worked out from prices in the settings.
    #[serde(default, skip_serializing_if = "crate::base::is_default")]
    pub cost_is_estimate: bool,
}

impl From<Usage> for UsageView {
    fn from(usage: Usage) -> Self {
        Self {
            tokens: usage.tokens,
            cost: usage.cost.map(Cost::dollars),
            cost_is_lower_bound: false,
            cost_is_estimate: usage.is_estimate,
        }
    }
}

impl UsageView {
    pub fn summary(self) -> Option<String> {
        let usage =
            Usage { tokens: self.tokens, cost: self.cost.map(Cost::from_dollars), is_estimate: self.cost_is_estimate };
        match usage.cost {
            Some(cost) if self.cost_is_lower_bound => Usage { cost: None, ..usage }
                .summary()
                .map(|tokens| format!("{tokens}, at least {}{cost}", if usage.is_estimate { "about " } else { "" })),
            _ => usage.summary(),
        }
    }

    pub fn of_task(task: &Task) -> UsageView {
        UsageView {
            cost_is_lower_bound: task.account.usage.cost.is_some() && task.has_unpriced_usage(),
            ..task.account.usage.into()
        }
    }

    pub fn of_mission(board: &Board, ix: MissionIx) -> UsageView {
        let usage = board[ix].account.usage;
        let cost_is_lower_bound = usage.cost.is_some() && board.has_unpriced_usage(ix);
        UsageView { cost_is_lower_bound, ..usage.into() }
    }
}
