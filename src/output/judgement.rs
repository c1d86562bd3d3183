//! A judge's verdict, read the way models write it.

use super::product::json_in;
use serde::{Deserialize, Serialize};
use serde_json::Value;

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
    /// Reads a judge's output, which may be JSON or prose with JSON in it.
    pub fn read(output: &Value) -> Option<Judgement> {
        let Value::String(text) = output else { return Self::from_object(output) };
        json_in(text).and_then(|value| Self::from_object(&value)).or_else(|| {
            // The last object wins: a judge may quote the format before it answers.
            text.rmatch_indices('{').take(200).find_map(|(start, _)| {
                let value = serde_json::Deserializer::from_str(&text[start..]).into_iter().next()?.ok()?;
                Self::from_object(&value)
            })
        })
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
    use serde_json::json;

    #[test]
    fn a_judgement_is_found_in_prose() {
        let text =
            r#"The format is {"result": "satisfied"}. Mine: {"result": "Needs revision", "feedback": "a {b}"} Bye."#;
        let judgement = Judgement::read(&json!(text)).unwrap();
        assert_eq!((judgement.result, judgement.feedback.as_str()), (Ruling::NeedsRevision, "a {b}"));
        assert_eq!(Judgement::read(&json!("satisfied, I think")), None);
    }
}
