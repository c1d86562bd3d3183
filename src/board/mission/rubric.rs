//! How a mission's success is measured, and the verdict on each round.

use crate::base::units::{Millis, Time};
use crate::base::{commands, is_default};
use crate::board::TaskIx;
use crate::output::judgement::Judgement;
use crate::output::reference::lookup;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use std::cmp::Ordering;
use std::fmt::{self, Display};
use std::str::FromStr;

/// Alone on a line of a coordinator's result, asks for a verdict without new work.
pub const CLAIM: &str = "[[mission-complete]]";

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Rubric {
    pub require: Vec<Requirement>,
    pub judged: Option<Judged>,
    /// With one, no worker's figure counts.
    #[serde(default, skip_serializing_if = "is_default")]
    pub measure: Option<Measure>,
    /// Globs of the paths that the mission must not change.
    #[serde(default, skip_serializing_if = "is_default")]
    pub protect: Vec<String>,
}

impl Rubric {
    /// Its `protect`, and the scripts that its measure executes.
    pub fn protected(&self) -> Vec<String> {
        let scripts = self.measure.iter().flat_map(|measure| commands::executed_files(&measure.command));
        let mut globs = self.protect.clone();
        globs.extend(scripts.filter(|script| !self.protect.contains(script)));
        globs
    }
}

/// A shell command that the board runs after each round, and that prints a JSON object.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Measure {
    pub command: String,
    pub timeout: Millis,
}

impl Measure {
    pub const DEFAULT_TIMEOUT: Millis = Millis::secs(30 * 60);
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Judged {
    pub text: String,
    pub judge: String,
}

/// `PATH OP VALUE`, checked against a verifier's output.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Requirement {
    pub path: String,
    pub op: Op,
    pub value: Value,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Op {
    AtLeast,
    AtMost,
    Equal,
    Unequal,
    Above,
    Below,
}

impl Op {
    /// Two-character signs come first, so that `>=` is not read as `>`.
    const ALL: [Op; 6] = [Op::AtLeast, Op::AtMost, Op::Equal, Op::Unequal, Op::Above, Op::Below];

    fn sign(self) -> &'static str {
        match self {
            Op::AtLeast => ">=",
            Op::AtMost => "<=",
            Op::Equal => "==",
            Op::Unequal => "!=",
            Op::Above => ">",
            Op::Below => "<",
        }
    }
}

impl Requirement {
    pub fn measured<'a>(&self, output: &'a Value) -> Option<&'a Value> {
        lookup(output, &self.path)
    }

    pub fn is_met_by(&self, found: &Value) -> bool {
        let order = found.as_f64().zip(self.value.as_f64()).and_then(|(a, b)| a.partial_cmp(&b));
        let equal = order.map_or(*found == self.value, Ordering::is_eq);
        match self.op {
            Op::Equal => equal,
            Op::Unequal => self.is_comparable_with(found) && !equal,
            Op::AtLeast => order.is_some_and(Ordering::is_ge),
            Op::AtMost => order.is_some_and(Ordering::is_le),
            Op::Above => order.is_some_and(Ordering::is_gt),
            Op::Below => order.is_some_and(Ordering::is_lt),
        }
    }

    /// How far `found` is on the right side of an ordering, or short of it.
    pub fn margin(&self, found: &Value) -> Option<f64> {
        let above = found.as_f64()? - self.value.as_f64()?;
        match self.op {
            Op::AtLeast | Op::Above => Some(above),
            Op::AtMost | Op::Below => Some(-above),
            Op::Equal => Some(-above.abs()),
            Op::Unequal => None,
        }
    }

    pub fn is_comparable_with(&self, found: &Value) -> bool {
        std::mem::discriminant(found) == std::mem::discriminant(&self.value)
    }
}

impl Display for Requirement {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {} {}", self.path, self.op.sign(), self.value)
    }
}

impl FromStr for Requirement {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let malformed =
            || format!("`{text}` is not PATH OP VALUE: write it like `accuracy >= 0.85`, with >= > <= < == or !=");
        let (path, rest) = text.split_at(text.find(['<', '>', '=', '!']).ok_or_else(malformed)?);
        let (value, op) =
            Op::ALL.into_iter().find_map(|op| Some((rest.strip_prefix(op.sign())?, op))).ok_or_else(malformed)?;
        let path = path.trim();
        let value = value.trim();
        if path.is_empty() || value.is_empty() || value.starts_with(['<', '>', '=']) {
            return Err(malformed());
        }
        let number = || value.parse().ok().and_then(serde_json::Number::from_f64).map(Value::Number);
        let value = serde_json::from_str(value).ok().or_else(number).unwrap_or_else(|| value.trim_matches('\'').into());
        if !matches!(op, Op::Equal | Op::Unequal) && !value.is_number() {
            return Err(format!("`{text}` orders by {value}, which is not a number"));
        }
        Ok(Requirement { path: path.to_owned(), op, value })
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Verdict {
    pub judgement: Judgement,
    pub verifier: Option<TaskIx>,
    /// What was measured for each requirement, in the rubric's order.
    pub measures: Vec<Option<Value>>,
    /// The rubric as it then stood, which the board notes as it takes the verdict.
    #[serde(default, skip_serializing_if = "is_default")]
    pub rubric: Rubric,
    /// The commit that was measured, for work in worktrees.
    #[serde(default, skip_serializing_if = "is_default")]
    pub commit: Option<String>,
    pub at: Time,
}

impl Verdict {
    pub fn paths(&self) -> impl Iterator<Item = &String> {
        self.rubric.require.iter().map(|rule| &rule.path)
    }

    pub fn measure_of(&self, path: &str) -> Option<&Value> {
        self.paths().zip(&self.measures).find(|(other, _)| *other == path)?.1.as_ref()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use serde_json::json;

    fn met(requirement: &str, output: Value) -> bool {
        let requirement: Requirement = requirement.parse().unwrap();
        requirement.measured(&output).is_some_and(|found| requirement.is_met_by(found))
    }

    #[test]
    fn requirements_compare_by_type() {
        assert!(met("eval.0.acc >= .85", json!({"eval": [{"acc": 0.85}]})));
        assert!(met("failures == 0", json!({"failures": 0.0})));
        assert!(met("state == green", json!({"state": "green"})));
        assert!(!met("acc > 0.85", json!({"acc": "0.9"})));
        assert!(!met("failures != 0", json!({"failures": null})));
        assert!(!met("acc < 1", json!({})));
        for bad in ["acc", "acc = 1", "acc => 1", ">= 1", "acc >= high"] {
            assert!(bad.parse::<Requirement>().is_err(), "{bad}");
        }
    }
}
