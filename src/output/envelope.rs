//! The execution and review envelopes, read the way models write them.

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, schemars::JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum EnvelopeKind {
    Execution,
    Review,
}

impl EnvelopeKind {
    /// The status key comes first.
    pub fn keys(self) -> &'static [&'static str] {
        match self {
            Self::Execution => &[
                "STATUS",
                "TASK",
                "READ_PATHS",
                "CHANGED_PATHS",
                "VERIFICATION",
                "EVIDENCE",
                "REVIEW_SCOPE",
                "CONCERNS",
                "NEXT_OWNER",
            ],
            Self::Review => {
                &["REVIEW_STATUS", "SCOPE_REVIEWED", "EVIDENCE_REVIEWED", "FINDINGS", "BLOCKERS", "NEXT_OWNER"]
            }
        }
    }

    pub fn statuses(self) -> [EnvelopeStatus; 4] {
        use EnvelopeStatus::*;
        match self {
            Self::Execution => [Done, DoneWithConcerns, NeedsContext, Blocked],
            Self::Review => [Pass, NeedsWork, NeedsContext, Blocked],
        }
    }

    /// `STATUS: DONE | DONE_WITH_CONCERNS | …`
    pub fn status_line(self) -> String {
        format!("{}: {}", self.keys()[0], self.statuses().map(EnvelopeStatus::name).join(" | "))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, strum::IntoStaticStr)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "SCREAMING_SNAKE_CASE")]
pub enum EnvelopeStatus {
    Done,
    DoneWithConcerns,
    Pass,
    NeedsWork,
    NeedsContext,
    Blocked,
}

impl EnvelopeStatus {
    pub fn name(self) -> &'static str {
        self.into()
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Envelope {
    pub kind: EnvelopeKind,
    pub status: EnvelopeStatus,
    pub fields: Vec<Field>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Field {
    pub key: String,
    pub items: Vec<String>,
    pub is_list: bool,
}

const DECORATION: [char; 6] = ['*', '_', '`', ' ', '"', '\t'];

impl Envelope {
    pub fn read(text: &str, json: Option<&Value>) -> Option<Envelope> {
        Self::read_expecting(None, text, json)
    }

    /// Finds an envelope in a result. One in a quotation counts only if there is no other.
    pub fn read_expecting(expected: Option<EnvelopeKind>, text: &str, json: Option<&Value>) -> Option<Envelope> {
        let is_quoted = |line: &str| line.trim_start().starts_with('>');
        let own_words = || text.lines().filter(|line| !is_quoted(line));
        let of_kind = |kind, lines: &mut dyn Iterator<Item = &str>| {
            let from_json =
                json.and_then(Value::as_object).and_then(|map| Self::assemble(kind, json_fields(kind, map)));
            from_json.or_else(|| Self::assemble(kind, text_fields(kind, lines)))
        };
        // Of two, the expected one wins, and then one that blocks.
        let best = |found: [Option<Envelope>; 2]| {
            found.into_iter().flatten().max_by_key(|envelope| {
                (
                    Some(envelope.kind) == expected,
                    envelope.is_question() || envelope.status == EnvelopeStatus::NeedsWork,
                )
            })
        };
        let kinds = [EnvelopeKind::Execution, EnvelopeKind::Review];
        best(kinds.map(|kind| of_kind(kind, &mut own_words()))).or_else(|| {
            if text.lines().any(is_quoted) { best(kinds.map(|kind| of_kind(kind, &mut text.lines()))) } else { None }
        })
    }

    /// A key that is given twice keeps its last value: a model may quote the template first.
    fn assemble(kind: EnvelopeKind, found: Vec<Field>) -> Option<Envelope> {
        let named = |key: &'static str| found.iter().rev().filter(move |field| field.key == key);
        let (status_key, keys) = kind.keys().split_first()?;
        let status = named(status_key).find_map(|field| read_status(kind, field.items.first()?))?;
        let fields = keys.iter().filter_map(|key| named(key).next().cloned()).map(Field::tidied).collect();
        Some(Envelope { kind, status, fields })
    }

    pub fn items(&self, key: &str) -> &[String] {
        self.fields.iter().find(|field| field.key == key).map_or(&[], |field| &field.items)
    }

    /// Whether it was read from `json`, which has other keys too.
    pub fn is_part_of(&self, json: &Value) -> bool {
        let is_foreign = |key: &String| !self.kind.keys().contains(&canonical(key).as_str());
        json.as_object().is_some_and(|map| map.keys().any(is_foreign))
            && Self::read_expecting(Some(self.kind), "", Some(json)).as_ref() == Some(self)
    }

    pub fn is_question(&self) -> bool {
        matches!(self.status, EnvelopeStatus::NeedsContext | EnvelopeStatus::Blocked)
    }

    /// The lines that say what is wrong or missing.
    pub fn objections(&self) -> impl Iterator<Item = &String> {
        ["BLOCKERS", "FINDINGS", "CONCERNS"].into_iter().flat_map(|key| self.items(key))
    }

    pub fn to_json(&self) -> Value {
        let mut map = Map::new();
        map.insert(self.kind.keys()[0].into(), self.status.name().into());
        for field in &self.fields {
            let value = if field.is_list { field.items.clone().into() } else { field.items.join("\n").into() };
            map.insert(field.key.clone(), value);
        }
        Value::Object(map)
    }
}

impl Field {
    fn tidied(mut self) -> Field {
        if self.key.ends_with("_PATHS") {
            let paths = |item: &String| if self.is_list { vec![bare_path(item)] } else { paths_in_line(item) };
            self.items = self.items.iter().flat_map(paths).filter(|path| !says_no_paths(path)).collect();
            self.is_list = true;
        }
        self.items.retain(|item| !means_nothing(item));
        self
    }
}

/// The paths of `a, b (new, short)` or `[a, b]`.
fn paths_in_line(line: &str) -> Vec<String> {
    let inner = line.strip_prefix('[').and_then(|rest| rest.strip_suffix(']')).filter(|inner| !inner.contains(']'));
    let mut depth = 0_usize;
    let separates = |c| {
        depth = match c {
            '(' | '{' => depth + 1,
            ')' | '}' => depth.saturating_sub(1),
            _ => depth,
        };
        c == ',' && depth == 0
    };
    inner.unwrap_or(line).split(separates).map(bare_path).collect()
}

/// As in `No files changed.`
fn says_no_paths(path: &str) -> bool {
    let lower = path.to_lowercase();
    ["no ", "none ", "nothing "].iter().any(|start| lower.starts_with(start))
        && !lower.trim_end_matches('.').contains(['.', '/'])
}

pub fn means_nothing(item: &str) -> bool {
    let word = item.trim_matches(|c| DECORATION.contains(&c) || "().[]".contains(c)).to_lowercase();
    matches!(word.as_str(), "" | "none" | "n/a" | "nothing" | "-" | "—")
}

/// A path without the backticks, line numbers and remark that a model puts around it.
pub fn bare_path(item: &str) -> String {
    let quoted = item.split_once('`').and_then(|(_, rest)| rest.split_once('`')).map(|(inside, _)| inside);
    let before_remark =
        [" (", " - ", " — ", " – ", ": "].iter().fold(item, |path, mark| path.split(mark).next().unwrap_or(path));
    let path = quoted.unwrap_or(before_remark).trim().trim_matches('"');
    let is_lines = |lines: &str| !lines.is_empty() && lines.chars().all(|c| c.is_ascii_digit() || c == '-');
    path.rsplit_once(':').filter(|(_, lines)| is_lines(lines)).map_or(path, |(file, _)| file).to_owned()
}

fn canonical(word: &str) -> String {
    word.trim_matches(DECORATION).to_uppercase().replace("\\_", "_").replace([' ', '-'], "_")
}

/// Words may follow a status in capitals. After one in small letters, they make it prose.
fn read_status(kind: EnvelopeKind, text: &str) -> Option<EnvelopeStatus> {
    let leading = |text: &str, belongs: fn(char) -> bool| {
        let text = text.trim_start_matches(|c: char| !c.is_alphabetic());
        let words = text.split(" - ").next()?.split(|c| !(belongs(c) || "_- \\".contains(c))).next()?;
        let words = canonical(words);
        kind.statuses().into_iter().find(|status| status.name() == words)
    };
    let named = |text: &str| {
        let first_word = || text.split_whitespace().find(|word| word.contains(char::is_alphabetic));
        leading(text, char::is_alphabetic).or_else(|| leading(first_word()?, char::is_uppercase))
    };
    // The template, which lists the choices, is no answer.
    let is_template = text.split('|').filter_map(named).count() > 1;
    if is_template { None } else { named(text) }
}

fn json_fields(kind: EnvelopeKind, map: &Map<String, Value>) -> Vec<Field> {
    let text = |value: &Value| value.as_str().map_or_else(|| value.to_string(), str::to_owned);
    map.iter()
        .map(|(key, value)| (canonical(key), value))
        .filter(|(key, value)| kind.keys().contains(&key.as_str()) && !value.is_null())
        .map(|(key, value)| match value {
            Value::Array(items) => Field { key, items: items.iter().map(text).collect(), is_list: true },
            other => Field { key, items: vec![text(other)], is_list: false },
        })
        .collect()
}

fn text_fields(kind: EnvelopeKind, lines: &mut dyn Iterator<Item = &str>) -> Vec<Field> {
    let mut fields: Vec<Field> = Vec::new();
    // Whether plain lines still continue the last field: a blank line or a fence ends it.
    let mut open = false;
    for raw in lines {
        let line = raw.trim().trim_start_matches('>').trim_start();
        let item = list_item(line);
        let in_list = item.is_some() && fields.last().is_some_and(|field| field.is_list || field.items.is_empty());
        if let Some(field) = key_line(kind, item.unwrap_or(line), in_list) {
            fields.push(field);
            open = true;
        } else if let Some(field) = fields.last_mut() {
            let fence = line.starts_with("```") || line.starts_with("---");
            // Words with no path in them, under a line of paths, are the prose that follows the envelope.
            let has_path = line.trim_end_matches('.').contains(['.', '/']) || !line.contains(' ');
            let ends_paths = field.key.ends_with("_PATHS") && !field.items.is_empty() && !has_path;
            match item {
                _ if fence || line.is_empty() => open &= !fence && field.items.is_empty(),
                None if ends_paths => open = false,
                Some(item) if open => {
                    field.items.push(item.to_owned());
                    field.is_list = true;
                }
                None if open && !field.is_list => field.items.push(line.to_owned()),
                None if open && raw.starts_with([' ', '\t']) => {
                    if let Some(last) = field.items.last_mut() {
                        *last = format!("{last} {line}");
                    }
                }
                _ => open = false,
            }
        }
    }
    fields
}

fn list_item(line: &str) -> Option<&str> {
    let numbered = line.trim_start_matches(|c: char| c.is_ascii_digit());
    let after_number = (numbered.len() < line.len()).then(|| numbered.strip_prefix(". ")).flatten();
    line.strip_prefix(['-', '•']).or_else(|| line.strip_prefix("* ")).or(after_number).map(str::trim)
}

/// Inside a list only a key in capitals counts, so that `- task: fix it` stays an item.
fn key_line(kind: EnvelopeKind, line: &str, in_list: bool) -> Option<Field> {
    let heading = line.starts_with('#');
    let line = line.trim_start_matches('#');
    let (written, value) = line.split_once(':').or(heading.then_some((line, "")))?;
    let key = canonical(written);
    if !kind.keys().contains(&key.as_str()) || in_list && written.contains(char::is_lowercase) {
        return None;
    }
    let unclosed = written.matches("**").count() == 1;
    let value = if unclosed { value.replacen("**", "", 1) } else { value.to_owned() };
    let items = Some(value.trim().to_owned()).filter(|value| !value.is_empty()).into_iter().collect();
    Some(Field { key, items, is_list: false })
}

#[cfg(test)]
mod tests {
    use super::*;
    use serde_json::json;

    #[test]
    fn every_way_of_writing_it_reads_the_same() {
        let expected =
            json!({"STATUS": "DONE_WITH_CONCERNS", "CHANGED_PATHS": ["a.rs", "b/*.rs"], "CONCERNS": ["slow"]});
        for text in [
            "STATUS: DONE_WITH_CONCERNS\nCHANGED_PATHS:\n- a.rs\n-b/*.rs\nCONCERNS:\n- slow",
            "Here it is.\n\n```text\nSTATUS: DONE_WITH_CONCERNS\nCHANGED_PATHS: a.rs, b/*.rs\nCONCERNS:\n  - slow\n```\nThanks!",
            "**STATUS:** `DONE_WITH_CONCERNS`\n\n**CHANGED_PATHS**:\n\n* `a.rs` (new)\n* b/*.rs - tidied\n\n**Concerns:**\n1. slow\n\nBye",
            "- Status: done with concerns.\r\n- CHANGED_PATHS:\r\n  - a.rs\r\n  - b/*.rs\r\n- CONCERNS:\r\n  - slow",
            "STATUS: DONE | BLOCKED\n## Status\n✅ DONE_WITH_CONCERNS\n## Changed paths\n- a.rs\n- b/*.rs\n## Concerns\n- slow",
        ] {
            assert_eq!(Envelope::read(text, None).map(|e| e.to_json()).as_ref(), Some(&expected), "{text}");
        }
        assert_eq!(Envelope::read("", Some(&expected)).unwrap().to_json(), expected);
    }

    #[test]
    fn a_remark_does_not_hide_the_status() {
        for text in ["STATUS: BLOCKED on a missing key", "STATUS: Blocked (`a | b` fails)", "STATUS: **BLOCKED** by CI"]
        {
            assert_eq!(Envelope::read(text, None).map(|e| e.status), Some(EnvelopeStatus::Blocked), "{text}");
        }
        assert_eq!(Envelope::read(&EnvelopeKind::Execution.status_line(), None), None);
    }

    #[test]
    fn only_paths_are_taken_for_paths() {
        let paths = |text| {
            Envelope::read(&format!("STATUS: DONE\nCHANGED_PATHS: {text}"), None).unwrap().fields.remove(0).items
        };
        for text in ["[a, b]", "a (new, short), b", "a:12-14, `b:3`", "a, b\nThanks for reading.", "a\nb"] {
            assert_eq!(paths(text), ["a", "b"], "{text}");
        }
        for text in ["No files changed.", "none (read only)", "[]"] {
            assert!(paths(text).is_empty(), "{text}");
        }
    }

    #[test]
    fn prose_is_not_an_envelope() {
        for text in ["status: 200", "The STATUS: DONE line", "STATUS: blocked users were listed", "STATUS: PASS"] {
            assert_eq!(Envelope::read(text, None), None, "{text}");
        }
    }
}
