//! A judge's verdict, read the way models write it.

use super::product::Product;
use serde::{Deserialize, Serialize};
use serde_json::Value;

const MOST_OBJECTS: usize = 2000;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, strum::IntoStaticStr)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Ruling {
    Satisfied,
    NeedsRevision,
    Blocked,
    Failed,
}

impl Ruling {
    pub fn name(self) -> &'static str {
        self.into()
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Judgement {
    pub result: Ruling,
    pub explanation: String,
    pub feedback: String,
}

impl Judgement {
    /// A judge's metadata wins over its summary, and that over what it printed.
    pub fn of(product: &Product) -> Option<Judgement> {
        if let Some(judgement) = product.metadata.as_ref().and_then(|json| Self::from_object(&json.value())) {
            return Some(judgement);
        }
        let mut found = Self::all_in(&product.result);
        if found.is_empty() {
            return product.json.as_ref().and_then(|json| Self::from_object(&json.value()));
        }
        // One of two that differ is a quotation, and nothing tells which.
        found.pop().filter(|last| found.iter().all(|other| other.result == last.result))
    }

    /// The text that a judge would put in place of the rubric's.
    pub fn proposed_rubric(product: &Product) -> Option<String> {
        let text = product.output().get("proposed_rubric")?.as_str()?.trim().to_owned();
        Some(text).filter(|text| !text.is_empty())
    }

    fn all_in(text: &str) -> Vec<Judgement> {
        let mut found = Vec::new();
        let mut end = 0;
        let starts_object = |start: &usize| text[start + 1..].trim_start().starts_with('"');
        for start in text.match_indices('{').map(|(start, _)| start).filter(starts_object).take(MOST_OBJECTS) {
            let mut values = serde_json::Deserializer::from_str(&text[start..]).into_iter();
            if start >= end
                && let Some(judgement) = values.next().and_then(|value| Self::from_object(&value.ok()?))
            {
                found.push(judgement);
                end = start + values.byte_offset();
            }
        }
        found
    }

    fn from_object(value: &Value) -> Option<Judgement> {
        let word = value.get("result")?.as_str()?.trim().to_lowercase().replace([' ', '-'], "_");
        let text = |key| match value.get(key) {
            Some(Value::String(text)) => text.clone(),
            None | Some(Value::Null) => String::new(),
            Some(other) => other.to_string(),
        };
        let result = serde_json::from_value(word.into()).ok()?;
        Some(Judgement { result, explanation: text("explanation"), feedback: text("feedback") })
    }

    /// The explanation and the feedback together.
    pub fn reasons(&self) -> String {
        let parts = [self.explanation.trim(), self.feedback.trim()];
        parts.into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join("\n")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn prose_has_a_verdict_only_if_all_its_verdicts_agree() {
        let read = |text: &str| Judgement::of(&Product::of_text(text));
        let mine = r#"Mine: {"result": "Needs revision", "feedback": "a {b}"} Bye."#;
        let judgement = read(&format!("{mine} Again: {mine}")).unwrap();
        assert_eq!((judgement.result, judgement.feedback.as_str()), (Ruling::NeedsRevision, "a {b}"));
        assert_eq!(read(&format!("It says:\n```json\n{{\"result\": \"satisfied\"}}\n```\n{mine}")), None);
        assert_eq!(read("satisfied, I think"), None);
    }
}
