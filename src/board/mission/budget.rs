//! What work may spend, and what it has spent.

use crate::base::is_default;
use crate::base::units::{Cost, Millis, short_count};
use serde::{Deserialize, Serialize};
use std::ops::Add;

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Usage {
    #[serde(skip_serializing_if = "is_default")]
    pub tokens: u64,
    /// `None` is unknown, which is not the same as free.
    #[serde(skip_serializing_if = "is_default")]
    pub cost: Option<Cost>,
    /// Some of it was worked out from prices, or charged for an attempt that was cut off.
    #[serde(skip_serializing_if = "is_default")]
    pub is_estimate: bool,
}

impl Usage {
    /// What `self` has beyond `earlier`.
    pub fn beyond(self, earlier: Usage) -> Usage {
        Usage {
            tokens: self.tokens.saturating_sub(earlier.tokens),
            cost: self.cost.map(|cost| Cost(cost.0.saturating_sub(earlier.cost.unwrap_or_default().0))),
            ..self
        }
    }

    /// In the unit of a [`Gauge`].
    pub fn amount(self, resource: Resource) -> u64 {
        match resource {
            Resource::Tokens => self.tokens,
            Resource::Cost => self.cost.unwrap_or_default().0,
            Resource::Time => 0,
        }
    }

    /// `12.3k tokens, $0.40`; nothing if nothing is known.
    pub fn summary(self) -> Option<String> {
        let tokens = (self.tokens > 0).then(|| format!("{} tokens", short_count(self.tokens)));
        let parts: Vec<String> = tokens
            .into_iter()
            .chain(self.cost.map(|cost| format!("{}{cost}", if self.is_estimate { "about " } else { "" })))
            .collect();
        (!parts.is_empty()).then(|| parts.join(", "))
    }
}

impl Add for Usage {
    type Output = Usage;
    fn add(self, other: Usage) -> Usage {
        let cost = match (self.cost, other.cost) {
            (Some(a), Some(b)) => Some(Cost(a.0.saturating_add(b.0))),
            (a, b) => a.or(b),
        };
        Usage {
            tokens: self.tokens.saturating_add(other.tokens),
            cost,
            is_estimate: self.is_estimate || other.is_estimate,
        }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Budget {
    #[serde(skip_serializing_if = "is_default")]
    pub tokens: Option<u64>,
    #[serde(skip_serializing_if = "is_default")]
    pub cost: Option<Cost>,
    #[serde(skip_serializing_if = "is_default")]
    pub time: Option<Millis>,
}

impl Budget {
    /// Each limit of `self`, lowered to that of `cap`.
    pub fn within(self, cap: Budget) -> Budget {
        fn lower<T: Ord + Copy>(own: Option<T>, cap: Option<T>) -> Option<T> {
            own.map(|own| cap.map_or(own, |cap| own.min(cap)))
        }
        Budget {
            tokens: lower(self.tokens, cap.tokens),
            cost: lower(self.cost, cap.cost),
            time: lower(self.time, cap.time),
        }
    }

    /// Each limit of `self`, else that of `fallback`.
    pub fn or(self, fallback: Budget) -> Budget {
        Budget {
            tokens: self.tokens.or(fallback.tokens),
            cost: self.cost.or(fallback.cost),
            time: self.time.or(fallback.time),
        }
    }

    /// In the unit of a [`Gauge`].
    pub fn limit(self, resource: Resource) -> Option<u64> {
        match resource {
            Resource::Tokens => self.tokens,
            Resource::Cost => self.cost.map(|cost| cost.0),
            Resource::Time => self.time.map(|time| time.0),
        }
    }

    pub fn gauges(self, usage: Usage, time: Millis) -> Vec<Gauge> {
        let gauge = |resource| {
            let used = if resource == Resource::Time { time.0 } else { usage.amount(resource) };
            Some(Gauge { resource, used, limit: self.limit(resource)? })
        };
        [Resource::Tokens, Resource::Cost, Resource::Time].into_iter().filter_map(gauge).collect()
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Resource {
    Tokens,
    Cost,
    Time,
}

impl Resource {
    /// Also the flag of `mission budget` that sets it.
    pub fn name(self) -> &'static str {
        match self {
            Resource::Tokens => "tokens",
            Resource::Cost => "cost",
            Resource::Time => "time",
        }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Level {
    #[default]
    Fine,
    Warned,
    Spent,
}

/// One limit against its use, in tokens, millionths of a dollar or milliseconds.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Gauge {
    pub resource: Resource,
    pub used: u64,
    pub limit: u64,
}

impl Gauge {
    pub fn fullest(gauges: &[Gauge]) -> Option<Gauge> {
        gauges.iter().copied().max_by(|a, b| a.ratio().total_cmp(&b.ratio()))
    }

    pub fn ratio(self) -> f64 {
        if self.limit == 0 { 1.0 } else { self.used as f64 / self.limit as f64 }
    }

    fn warning_mark(self) -> u64 {
        self.limit - self.limit / 5
    }

    pub fn level(self) -> Level {
        if self.used >= self.limit {
            Level::Spent
        } else if self.used >= self.warning_mark() {
            Level::Warned
        } else {
            Level::Fine
        }
    }

    /// How much more use brings the next level.
    pub fn to_next_level(self) -> Option<u64> {
        match self.level() {
            Level::Fine => Some(self.warning_mark() - self.used),
            Level::Warned => Some(self.limit - self.used),
            Level::Spent => None,
        }
    }

    /// A total to propose to someone raising it, as it would be typed.
    pub fn proposal(self) -> String {
        let total = self.used.max(self.limit).max(1).saturating_mul(2);
        match self.resource {
            Resource::Tokens => short_count(total),
            Resource::Cost => format!("{:.2}", Cost(total).dollars().max(0.01)),
            Resource::Time => Millis::secs(total.div_ceil(1000)).to_string(),
        }
    }

    pub fn summary(self) -> String {
        match self.resource {
            Resource::Tokens => format!("{} of {} tokens", short_count(self.used), short_count(self.limit)),
            Resource::Cost => format!("{} of {}", Cost(self.used), Cost(self.limit)),
            Resource::Time => format!("{} of {}", Millis(self.used).rough(), Millis(self.limit)),
        }
    }
}

/// The part of a task's or a mission's budget that changes as it runs.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Account {
    pub usage: Usage,
    /// Totals set by a person, which override the plan's.
    pub raised: Budget,
    pub level: Level,
}
