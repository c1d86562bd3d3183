//! A scripted model behind the APIs that the agent programs speak.

use super::wires;
use serde_json::{Value, json};
use std::collections::{BTreeMap, VecDeque};
use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex};

pub const FRESH_INPUT: u64 = 100;
pub const CACHED_INPUT: u64 = 4000;
pub const OUTPUT: u64 = 23;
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
    /// A command that Codex must ask for, as it is to run outside the sandbox.
    Escalate(&'static str),
    /// Asks with the program's own tool, offering teal and grey.
    Ask(&'static str),
    /// Three steps, of which the second is under way.
    Plan(&'static [&'static str]),
    /// A usage limit that resets at this second.
    Limit(u64),
    /// Answers with the next step once this file exists.
    Await(std::path::PathBuf),
    /// Creates the file with the program's editing tool.
    Write(String),
    /// Gives this HTTP status, to each retry too.
    Refuse(u16),
    /// The same with this code and these words.
    Fail(u16, &'static str, &'static str),
    /// Declines to answer, for safety.
    Withhold,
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

    /// Past the end of its script, the model says "Finished.", and once it is reminded, that it is done.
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
    // Tools' descriptions have headings that start the same way.
    let (task, rest) = body
        .rsplit("# Task ")
        .filter_map(|heading| heading.split_once(" of mission "))
        .find(|(task, _)| !task.contains(' '))?;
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
    let is_known = matches!(path, "/v1/messages" | "/v1/responses" | "/v1/chat/completions")
        || path.ends_with(":streamGenerateContent");
    // opencode also asks for a title, with no tools.
    let is_aside = path == "/v1/chat/completions" && !body.contains("\"tools\"");
    let Some(turn) = turn_of(&body).filter(|_| is_known && !is_aside) else {
        return respond(&stream, "404 None", "application/json", "{}");
    };
    state.lock().unwrap().requests.push((turn.clone(), serde_json::from_str(&body)?));
    let awaited = state
        .lock()
        .unwrap()
        .scripts
        .entry(turn.clone())
        .or_default()
        .pop_front_if(|step| matches!(step, Step::Await(_)));
    if let Some(Step::Await(file)) = awaited {
        crate::support::until("the model may answer", || file.exists().then_some(()));
    }

    let mut state = state.lock().unwrap();
    let serial = state.requests.len();
    let is_reminded =
        body.rsplit(", attempt ").next().is_some_and(|since_brief| since_brief.contains("without a report"));
    let script = state.scripts.entry(turn.clone()).or_default();
    let by_default = if is_reminded { Step::Say("STATUS: DONE") } else { Step::Say("Finished.") };
    let step = script.pop_front().unwrap_or(by_default);
    match step {
        Step::Refuse(_) | Step::Fail(..) | Step::Withhold | Step::Limit(_) | Step::Hang => {
            script.push_front(step.clone())
        }
        _ => *state.answers.entry(turn.0).or_default() += 1,
    }
    drop(state);

    let events = match step {
        Step::Hang => return io::copy(&mut reader, &mut io::sink()).map(drop),
        Step::Refuse(status) => {
            return respond(&stream, &format!("{status} Scripted"), "application/json", &refusal(status).to_string());
        }
        Step::Fail(status, code, message) => {
            let error = json!({"type": "error", "error": {"type": code, "code": code, "message": message}});
            return respond(&stream, &format!("{status} Scripted"), "application/json", &error.to_string());
        }
        Step::Limit(at) => {
            let headers = [
                "anthropic-ratelimit-unified-status: rejected".to_owned(),
                format!("anthropic-ratelimit-unified-reset: {at}"),
                "anthropic-ratelimit-unified-representative-claim: five_hour".to_owned(),
                "x-codex-primary-used-percent: 100".to_owned(),
                "x-codex-primary-window-minutes: 300".to_owned(),
                format!("x-codex-primary-reset-at: {at}"),
            ];
            let kind = if path == "/v1/messages" { "rate_limit_error" } else { "usage_limit_reached" };
            let error = json!({"type": "error", "error": {"type": kind, "message": "the script says later"}});
            return respond(
                &stream,
                &format!("429 Scripted\r\n{}", headers.join("\r\n")),
                "application/json",
                &error.to_string(),
            );
        }
        step if path == "/v1/messages" => wires::message(step, serial),
        step if path == "/v1/responses" => wires::response(step, serial, body.contains("\"additional_tools\"")),
        step if path == "/v1/chat/completions" => wires::completion(step, serial),
        step => wires::content(step),
    };
    let frame = |event: &Value| {
        let name = event["type"].as_str().map(|name| format!("event: {name}\n"));
        format!("{}data: {event}\n\n", name.unwrap_or_default())
    };
    respond(&stream, "200 OK", "text/event-stream", &events.iter().map(frame).collect::<String>())
}

/// `status` may have further headers after it.
fn respond(mut stream: &TcpStream, status: &str, kind: &str, body: &str) -> io::Result<()> {
    let head = format!("content-type: {kind}\r\ncontent-length: {}\r\nconnection: close", body.len());
    stream.write_all(format!("HTTP/1.1 {status}\r\n{head}\r\n\r\n{body}").as_bytes())
}

fn refusal(status: u16) -> Value {
    let kind = match status {
        401 => "authentication_error",
        429 => "rate_limit_error",
        _ => "invalid_request_error",
    };
    let message = if status == 401 { "Incorrect API key" } else { "the script says no" };
    json!({"type": "error", "error": {"type": kind, "code": status, "message": message}})
}
