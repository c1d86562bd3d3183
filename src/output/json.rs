//! A worker's JSON, kept as text, and compressed if it is large. As a tree it would take up to fifty times the room.

use crate::base::limits;
use crate::base::packed::PackedText;
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_json::Value;
use serde_transcode::transcode;
use std::fmt::{self, Display};

/// One valid value, with no spaces between its parts. It is written and read as that value, not as a string.
#[derive(Clone, Debug, PartialEq)]
pub struct Json(PackedText);

impl Json {
    /// `None` unless all of `text` is one value within the limits.
    pub fn parse(text: &str) -> Option<Json> {
        let json: Json = serde_json::from_str(text).ok()?;
        (json.bytes() <= limits::TEXT_BYTES && depth(&json.0.text()) <= limits::NESTING).then_some(json)
    }

    pub fn value(&self) -> Value {
        serde_json::from_str(&self.0.text()).unwrap_or_default()
    }

    pub fn bytes(&self) -> usize {
        self.0.length()
    }

    pub fn is_object(&self) -> bool {
        self.0.text().starts_with('{')
    }
}

fn depth(json: &str) -> usize {
    let (mut depth, mut deepest, mut is_in_string) = (0, 0, false);
    let mut bytes = json.bytes();
    while let Some(byte) = bytes.next() {
        match byte {
            b'\\' => _ = bytes.next(),
            b'"' => is_in_string = !is_in_string,
            b'[' | b'{' if !is_in_string => depth += 1,
            b']' | b'}' if !is_in_string => depth -= 1,
            _ => {}
        }
        deepest = deepest.max(depth);
    }
    deepest
}

impl From<&Value> for Json {
    fn from(value: &Value) -> Json {
        Json(PackedText::new(&value.to_string()))
    }
}

/// `{:#}` indents it.
impl Display for Json {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if f.alternate() {
            f.write_str(&serde_json::to_string_pretty(self).map_err(|_| fmt::Error)?)
        } else {
            f.write_str(&self.0.text())
        }
    }
}

impl Serialize for Json {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        transcode(&mut serde_json::Deserializer::from_str(&self.0.text()), serializer)
    }
}

impl<'de> Deserialize<'de> for Json {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Json, D::Error> {
        let mut text = Vec::new();
        transcode(deserializer, &mut serde_json::Serializer::new(&mut text)).map_err(serde::de::Error::custom)?;
        Ok(Json(PackedText::new(&String::from_utf8_lossy(&text))))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_is_the_value_that_its_text_was_and_brackets_in_strings_are_no_nesting() {
        let text = format!(r#"{{"b": [1, -2.5e3, null], "a": "\"{}\u00e9"}}"#, "[".repeat(100));
        let (json, value) = (Json::parse(&text).unwrap(), serde_json::from_str::<Value>(&text).unwrap());
        assert_eq!((json.value(), format!("{json:#}")), (value.clone(), format!("{value:#}")));
        let nested = |depth| Json::parse(&("[".repeat(depth) + &"]".repeat(depth)));
        assert!(
            nested(limits::NESTING).is_some() && nested(limits::NESTING + 1).is_none() && Json::parse("1 2").is_none()
        );
    }
}
