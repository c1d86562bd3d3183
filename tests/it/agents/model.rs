//! A scripted model behind Anthropic's Messages API and OpenAI's Responses API.

use serde_json::{Value, json};
use std::collections::{BTreeMap, VecDeque};
use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex};

const FRESH_INPUT: u64 = 100;
const CACHED_INPUT: u64 = 4000;
const OUTPUT: u64 = 23;
/// What each answer should add to the card.
pub const TOKENS_AN_ANSWER: u64 = FRESH_INPUT + OUTPUT;

/// The model's answer to one request.
#[derive(Clone)]
pub enum Step {
    Say(&'static str),
    /// Calls one of the board's tools.
    Board(&'static str, Value),
    /// Calls one of the program's own tools, whether it was offered or not.
    Own(&'static str, Value),
    Shell(&'static str),
    /// Creates the file with the program's editing tool.
    Write(String),
    /// Gives this HTTP status, to each retry too.
    Refuse(u16),
    /// Never answers.
    Hang,
}

/// A task's id and the number of its attempt.
type Turn = (String, u32);

#[derive(Default)]
struct State {
    scripts: BTreeMap<Turn, VecDeque<Step>>,
    requests: Vec<(Turn, Value)>,
    answers: BTreeMap<String, u64>,
}

pub struct Model {
    pub url: String,
    state: Arc<Mutex<State>>,
}

impl Model {
    pub fn start() -> Model {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let model = Model { url: format!("http://{}", listener.local_addr().unwrap()), state: Arc::default() };
        let state = model.state.clone();
        std::thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                let state = state.clone();
                std::thread::spawn(move || serve(stream, &state));
            }
        });
        model
    }

    /// Past the end of its script, the model says "Finished."
    pub fn script(&self, task: &str, attempt: u32, steps: impl IntoIterator<Item = Step>) {
        self.state.lock().unwrap().scripts.insert((task.to_owned(), attempt), steps.into_iter().collect());
    }

    pub fn requests(&self, task: &str, attempt: u32) -> Vec<Value> {
        let (state, turn) = (self.state.lock().unwrap(), (task.to_owned(), attempt));
        state.requests.iter().filter(|(of, _)| *of == turn).map(|(_, body)| body.clone()).collect()
    }

    /// The uncached input and the output that were reported for the task.
    pub fn tokens(&self, task: &str) -> u64 {
        self.state.lock().unwrap().answers.get(task).map_or(0, |answers| answers * TOKENS_AN_ANSWER)
    }
}

/// The names of the tools in a request, with Codex's namespaces spelled as Claude Code spells them.
pub fn offered(request: &Value) -> Vec<String> {
    let name = |tool: &Value| tool["name"].as_str().or(tool["type"].as_str()).unwrap().to_owned();
    let names = |tool: &Value| match tool["tools"].as_array() {
        Some(members) => members.iter().map(|member| format!("{}__{}", name(tool), name(member))).collect(),
        None => vec![name(tool)],
    };
    let lists = [&request["tools"], &request["input"][0]["tools"]];
    lists.into_iter().filter_map(Value::as_array).flatten().flat_map(names).collect()
}

/// Read from the heading of the latest brief in the conversation.
fn turn_of(body: &str) -> Option<Turn> {
    let (task, rest) = body.rsplit_once("# Task ")?.1.split_once(" of mission ")?;
    let number: String = rest.split_once(", attempt ")?.1.chars().take_while(char::is_ascii_digit).collect();
    Some((task.to_owned(), number.parse().ok()?))
}

fn serve(stream: TcpStream, state: &Mutex<State>) -> io::Result<()> {
    let mut reader = BufReader::new(&stream);
    let head: Vec<String> = (&mut reader).lines().map_while(Result::ok).take_while(|line| !line.is_empty()).collect();
    let length = head.iter().find_map(|line| line.to_lowercase().strip_prefix("content-length: ")?.parse().ok());
    let mut body = String::new();
    (&mut reader).take(length.unwrap_or(0)).read_to_string(&mut body)?;
    let path = head.first().and_then(|line| line.split([' ', '?']).nth(1)).unwrap_or_default();
    let (Some(turn), "/v1/messages" | "/v1/responses") = (turn_of(&body), path) else {
        return respond(&stream, 404, "application/json", "{}");
    };

    let mut state = state.lock().unwrap();
    state.requests.push((turn.clone(), serde_json::from_str(&body)?));
    let serial = state.requests.len();
    let script = state.scripts.entry(turn.clone()).or_default();
    let step = script.pop_front().unwrap_or(Step::Say("Finished."));
    match step {
        Step::Refuse(_) | Step::Hang => script.push_front(step.clone()),
        _ => *state.answers.entry(turn.0).or_default() += 1,
    }
    drop(state);

    let events = match step {
        Step::Hang => return io::copy(&mut reader, &mut io::sink()).map(drop),
        Step::Refuse(status) => return respond(&stream, status, "application/json", &refusal(status).to_string()),
        step if path == "/v1/messages" => message(step, serial),
        step => response(step, serial, body.contains("\"additional_tools\"")),
    };
    let frame = |event: &Value| format!("event: {}\ndata: {event}\n\n", event["type"].as_str().unwrap());
    respond(&stream, 200, "text/event-stream", &events.iter().map(frame).collect::<String>())
}

fn respond(mut stream: &TcpStream, status: u16, kind: &str, body: &str) -> io::Result<()> {
    let head = format!("content-type: {kind}\r\ncontent-length: {}\r\nconnection: close", body.len());
    stream.write_all(format!("HTTP/1.1 {status} Scripted\r\n{head}\r\n\r\n{body}").as_bytes())
}

fn refusal(status: u16) -> Value {
    let kind = match status {
        401 => "authentication_error",
        429 => "rate_limit_error",
        _ => "invalid_request_error",
    };
    json!({"type": "error", "error": {"type": kind, "message": "the script says no"}})
}

fn message(step: Step, serial: usize) -> Vec<Value> {
    let call = |name: &str, input: Value| {
        let block = json!({"type": "tool_use", "id": format!("toolu_{serial}"), "name": name, "input": {}});
        (block, json!({"type": "input_json_delta", "partial_json": input.to_string()}), "tool_use")
    };
    let (block, delta, stop) = match step {
        Step::Say(text) => {
            (json!({"type": "text", "text": ""}), json!({"type": "text_delta", "text": text}), "end_turn")
        }
        Step::Board(tool, input) => call(&format!("mcp__board__{tool}"), input),
        Step::Own(tool, input) => call(tool, input),
        Step::Shell(command) => call("Bash", json!({"command": command})),
        Step::Write(path) => call("Write", json!({"file_path": path, "content": "written\n"})),
        Step::Refuse(_) | Step::Hang => unreachable!(),
    };
    let usage = json!({"input_tokens": FRESH_INPUT, "cache_read_input_tokens": CACHED_INPUT, "output_tokens": 1});
    vec![
        json!({"type": "message_start", "message": {
            "id": format!("msg_{serial}"), "type": "message", "role": "assistant", "model": "claude-sonnet-4-5",
            "content": [], "stop_reason": null, "usage": usage,
        }}),
        json!({"type": "content_block_start", "index": 0, "content_block": block}),
        json!({"type": "content_block_delta", "index": 0, "delta": delta}),
        json!({"type": "content_block_stop", "index": 0}),
        json!({"type": "message_delta", "delta": {"stop_reason": stop}, "usage": {"output_tokens": OUTPUT}}),
        json!({"type": "message_stop"}),
    ]
}

/// Codex's own models reach every tool through a script; any other model calls functions.
fn response(step: Step, serial: usize, writes_scripts: bool) -> Vec<Value> {
    let (id, call_id) = (format!("resp_{serial}"), format!("call_{serial}"));
    let call = |namespace: Option<&str>, name: &str, input: Value| {
        if writes_scripts {
            let prefix = namespace.map(|namespace| format!("{namespace}__")).unwrap_or_default();
            let script = format!("text(await tools.{prefix}{name}({input}))");
            return json!({"type": "custom_tool_call", "call_id": call_id, "name": "exec", "input": script});
        }
        let arguments = input.to_string();
        json!({"type": "function_call", "call_id": call_id, "namespace": namespace, "name": name, "arguments": arguments})
    };
    let item = match step {
        Step::Say(text) => {
            json!({"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": text}]})
        }
        Step::Board(tool, input) => call(Some("mcp__board"), tool, input),
        Step::Own(tool, input) => call(None, tool, input),
        Step::Shell(command) => call(None, "exec_command", json!({"cmd": command, "login": false})),
        Step::Write(path) => {
            call(None, "apply_patch", json!(format!("*** Begin Patch\n*** Add File: {path}\n+written\n*** End Patch")))
        }
        Step::Refuse(_) | Step::Hang => unreachable!(),
    };
    let usage = json!({
        "input_tokens": FRESH_INPUT + CACHED_INPUT, "input_tokens_details": {"cached_tokens": CACHED_INPUT},
        "output_tokens": OUTPUT, "total_tokens": FRESH_INPUT + CACHED_INPUT + OUTPUT,
    });
    vec![
        json!({"type": "response.created", "response": {"id": id}}),
        json!({"type": "response.output_item.done", "item": item}),
        json!({"type": "response.completed", "response": {"id": id, "usage": usage}}),
    ]
}
