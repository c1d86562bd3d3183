//! JSON-RPC over a program's standard streams.

use super::transcript::Transcript;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value, json};
use std::collections::BTreeMap;

const METHOD_NOT_FOUND: i32 = -32601;

/// `Call` says what each of our requests was for.
pub struct Rpc<Call> {
    last_id: u64,
    unanswered: BTreeMap<u64, Call>,
}

/// `Message` has a variant for each method that is read, with its `params`.
pub enum Incoming<Call, Message> {
    Answer(Call, Result<Value, RpcError>),
    Notice(Message),
    Request(Value, Message),
    /// With its id, if it needs an answer.
    Unknown(Option<Value>, String),
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct RpcError {
    pub code: i64,
    pub message: String,
    pub data: Value,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Frame {
    id: Option<Value>,
    method: Option<String>,
    params: Value,
    result: Value,
    error: Option<RpcError>,
}

impl<Call> Rpc<Call> {
    pub fn new() -> Rpc<Call> {
        Rpc { last_id: 0, unanswered: BTreeMap::new() }
    }

    pub fn call(&mut self, call: Call, method: &str, params: Value, transcript: &mut Transcript) {
        self.last_id += 1;
        self.unanswered.insert(self.last_id, call);
        transcript.send(&json!({"jsonrpc": "2.0", "id": self.last_id, "method": method, "params": params}));
    }

    pub fn read<Message: DeserializeOwned>(&mut self, line: &[u8]) -> Option<Incoming<Call, Message>> {
        let Frame { id, method, params, result, error } = serde_json::from_slice(line).ok()?;
        let Some(method) = method else {
            return Some(Incoming::Answer(self.unanswered.remove(&id?.as_u64()?)?, error.map_or(Ok(result), Err)));
        };
        Some(match (id, Message::deserialize(Value::Object(Map::from_iter([(method.clone(), params)])))) {
            (Some(id), Ok(message)) => Incoming::Request(id, message),
            (None, Ok(message)) => Incoming::Notice(message),
            (id, Err(_)) => Incoming::Unknown(id, method),
        })
    }
}

pub fn notify(method: &str, params: Value, transcript: &mut Transcript) {
    transcript.send(&json!({"jsonrpc": "2.0", "method": method, "params": params}));
}

pub fn answer(id: &Value, result: Value, transcript: &mut Transcript) {
    transcript.send(&json!({"jsonrpc": "2.0", "id": id, "result": result}));
}

/// A request that gets no answer would hang the program.
pub fn refuse_unknown(id: &Value, method: &str, transcript: &mut Transcript) {
    transcript.warns(&format!("its request {method} is refused, as the board cannot read it"));
    transcript.send(&json!({"jsonrpc": "2.0", "id": id, "error": {"code": METHOD_NOT_FOUND, "message": format!("dagboard has no {method}")}}));
}
