//! What a worker says and leaves behind, and the result and output made from it.

use super::envelope::{Envelope, EnvelopeKind};
use super::json::Json;
use crate::base::{is_default, limits, text};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use std::borrow::Cow;

/// A worker's own word on how its attempt ends.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Report {
    Block { question: String, options: Vec<String> },
    Complete { summary: Option<String>, metadata: Option<Value> },
    Fail { reason: String },
}

impl Report {
    /// The reason, if the worker says that it failed. Completing with `{"failed": true}` says so too.
    pub fn failure(&self) -> Option<&str> {
        match self {
            Report::Fail { reason } => Some(reason),
            Report::Complete { summary, metadata: Some(metadata) }
                if metadata.get("failed") == Some(&Value::Bool(true)) =>
            {
                Some(summary.as_deref().unwrap_or("it completed with `failed`"))
            }
            _ => None,
        }
    }
}

/// The end of a worker's standard output, or an agent's last message.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct WorkerOutput {
    #[serde(skip_serializing_if = "is_default")]
    pub text: String,
    #[serde(skip_serializing_if = "is_default")]
    pub json: Option<Json>,
    /// All of it, where `text` is only the end of something with an envelope in it.
    #[serde(skip_serializing_if = "is_default")]
    pub uncut: Option<String>,
    /// `text` is only the end.
    #[serde(skip_serializing_if = "is_default")]
    pub is_cut: bool,
}

impl WorkerOutput {
    pub fn ends_in_question(&self) -> bool {
        self.text.trim_end_matches(['*', '_', ' ', '\n']).ends_with(['?', '？'])
    }

    /// `whole` says that nothing was cut from the front; only then can `output` be JSON.
    pub fn from_stdout(output: &str, whole: bool) -> WorkerOutput {
        WorkerOutput {
            text: text::tail(output, limits::RESULT_BYTES).trim().to_owned(),
            json: whole.then(|| json_in(output)).flatten(),
            uncut: (output.len() > limits::RESULT_BYTES && Envelope::read(output, None).is_some())
                .then(|| output.trim().to_owned()),
            is_cut: !whole || output.trim_start().len() > limits::RESULT_BYTES,
        }
    }

    pub fn from_message(message: &str) -> WorkerOutput {
        WorkerOutput {
            text: text::tail(message, limits::TEXT_BYTES).trim().to_owned(),
            json: json_in(message),
            uncut: None,
            is_cut: message.trim_start().len() > limits::TEXT_BYTES,
        }
    }

    pub fn words(&self) -> &str {
        self.uncut.as_deref().unwrap_or(&self.text)
    }
}

/// A worker's word that it had finished, kept while its gates have yet to pass.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Claim {
    pub report: Option<Report>,
    pub said: WorkerOutput,
}

/// Whether a worker's words are searched for an envelope, and for which kind.
#[derive(Clone, Copy)]
pub struct Expectation {
    pub envelope: Option<EnvelopeKind>,
    pub is_from_agent: bool,
}

impl Expectation {
    /// The worker's envelope, with the text that holds it: the summary, else the metadata, else its last words.
    pub fn find_envelope<'a>(
        self,
        report: Option<&'a Report>,
        said: &'a WorkerOutput,
    ) -> Option<(Envelope, Cow<'a, str>)> {
        if !self.is_from_agent && self.envelope.is_none() {
            return None;
        }
        let (summary, metadata) = summary_and_metadata(report);
        let read = |text: &str, json: Option<&Value>| Envelope::read_expecting(self.envelope, text, json);
        if let Some(summary) = summary
            && let Some(envelope) = read(summary, json_in(summary).map(|json| json.value()).as_ref())
        {
            return Some((envelope, summary.into()));
        }
        if self.envelope.is_some()
            && let Some(metadata) = metadata
            && let Some(envelope) = read("", Some(metadata))
        {
            return Some((envelope, format!("{metadata:#}").into()));
        }
        Some((
            read(said.words(), said.json.as_ref().filter(|json| json.is_object()).map(Json::value).as_ref())?,
            said.words().into(),
        ))
    }
}

fn summary_and_metadata(report: Option<&Report>) -> (Option<&str>, Option<&Value>) {
    match report {
        Some(Report::Complete { summary, metadata }) => (summary.as_deref(), metadata.as_ref()),
        Some(Report::Fail { reason }) => (Some(reason), None),
        _ => (None, None),
    }
}

/// The JSON that `text` is, or that its last JSON code fence holds.
pub fn json_in(text: &str) -> Option<Json> {
    if text.len() > limits::TEXT_BYTES {
        return None;
    }
    Json::parse(text).or_else(|| {
        let may_be_json =
            |fence: &text::Fence| fence.language.is_empty() || fence.language.to_lowercase().starts_with("json");
        text::fences(text).into_iter().rev().filter(may_be_json).find_map(|fence| Json::parse(fence.body))
    })
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Product {
    #[serde(skip_serializing_if = "is_default")]
    pub result: String,
    #[serde(skip_serializing_if = "is_default")]
    pub metadata: Option<Json>,
    #[serde(skip_serializing_if = "is_default")]
    pub envelope: Option<Envelope>,
    #[serde(skip_serializing_if = "is_default")]
    pub json: Option<Json>,
    /// Paths from the workspace's root.
    #[serde(skip_serializing_if = "is_default")]
    pub changed: Vec<String>,
    /// `result` is only the end of what the worker said.
    #[serde(skip_serializing_if = "is_default")]
    pub is_cut: bool,
}

impl Product {
    pub fn of_text(result: impl Into<String>) -> Product {
        let result = result.into();
        Product { json: json_in(&result), result, ..Product::default() }
    }

    pub fn new(expectation: Expectation, report: Option<&Report>, said: &WorkerOutput) -> Product {
        let (summary, metadata) = summary_and_metadata(report);
        Product {
            result: summary.unwrap_or(&said.text).to_owned(),
            json: said.json.clone().or_else(|| json_in(summary?)),
            metadata: metadata.map(Json::from),
            envelope: expectation.find_envelope(report, said).map(|(envelope, _)| envelope),
            changed: Vec::new(),
            is_cut: said.is_cut && summary.is_none(),
        }
    }

    pub fn output(&self) -> Value {
        self.output_json().value()
    }

    pub fn output_json(&self) -> Json {
        match (&self.metadata, &self.envelope, &self.json) {
            (Some(json), ..) | (None, None, Some(json)) => json.clone(),
            (None, Some(envelope), Some(json)) if envelope.is_part_of(&json.value()) => json.clone(),
            (None, Some(envelope), _) => Json::from(&envelope.to_json()),
            (None, None, None) => Json::from(&self.result.as_str().into()),
        }
    }

    /// About how much room it takes.
    pub fn bytes(&self) -> usize {
        self.result.len() + self.metadata.iter().chain(&self.json).map(Json::bytes).sum::<usize>()
    }

    pub fn items(&self, key: &str) -> &[String] {
        self.envelope.as_ref().map_or(&[], |envelope| envelope.items(key))
    }
}
