//! A scripted answer, as each maker's API would stream it.

use super::model::{CACHED_INPUT, FRESH_INPUT, OUTPUT, Step};
use serde_json::{Value, json};

fn question(text: &str) -> Value {
    let options = ["teal", "grey"].map(|label| json!({"label": label, "description": label}));
    json!({"id": "colour", "header": "Colour", "question": text, "options": options})
}

fn steps(words: &str, names: &[&str]) -> Vec<Value> {
    let statuses = ["completed", "in_progress", "pending"];
    names.iter().zip(statuses).map(|(name, status)| json!({words: name, "status": status})).collect()
}

pub fn message(step: Step, serial: usize) -> Vec<Value> {
    let call = |name: &str, input: Value| {
        let block = json!({"type": "tool_use", "id": format!("toolu_{serial}"), "name": name, "input": {}});
        (block, json!({"type": "input_json_delta", "partial_json": input.to_string()}), "tool_use")
    };
    let (block, delta, stop) = match step {
        Step::Say(text) => {
            (json!({"type": "text", "text": ""}), json!({"type": "text_delta", "text": text}), "end_turn")
        }
        Step::Withhold => (json!({"type": "text", "text": ""}), json!({"type": "text_delta", "text": ""}), "refusal"),
        Step::Board(tool, input) => call(&format!("mcp__board__{tool}"), input),
        Step::Own(tool, input) => call(tool, input),
        Step::Ask(text) => {
            let mut question = question(text);
            question.as_object_mut().unwrap().remove("id");
            question["multiSelect"] = false.into();
            call("AskUserQuestion", json!({"questions": [question]}))
        }
        Step::Shell(command) | Step::Escalate(command) => call("Bash", json!({"command": command})),
        Step::Write(path) => call("Write", json!({"file_path": path, "content": "written\n"})),
        _ => unreachable!(),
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
pub fn response(step: Step, serial: usize, writes_scripts: bool) -> Vec<Value> {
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
        Step::Withhold => {
            let error = json!({"code": "cyber_policy", "message": "This request has been flagged."});
            return vec![json!({"type": "response.failed", "response": {"id": id, "error": error}})];
        }
        Step::Own("lookup", input) => call(Some("mcp__notes"), "lookup", input),
        Step::Board(tool, input) => call(Some("mcp__board"), tool, input),
        Step::Own(tool, input) => call(None, tool, input),
        Step::Shell(command) => call(None, "exec_command", json!({"cmd": command, "login": false})),
        Step::Write(path) => {
            call(None, "apply_patch", json!(format!("*** Begin Patch\n*** Add File: {path}\n+written\n*** End Patch")))
        }
        Step::Escalate(command) => call(
            None,
            "exec_command",
            json!({"cmd": command, "login": false, "sandbox_permissions": "require_escalated", "justification": "It is needed"}),
        ),
        Step::Ask(text) => call(None, "request_user_input", json!({"questions": [question(text)]})),
        Step::Plan(names) => call(None, "update_plan", json!({"plan": steps("step", names)})),
        _ => unreachable!(),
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

pub fn content(step: Step) -> Vec<Value> {
    let call = |name: &str, args: Value| json!({"functionCall": {"name": name, "args": args}});
    let part = match step {
        Step::Say(text) => json!({"text": text}),
        Step::Withhold => {
            return vec![
                json!({"candidates": [{"content": {"role": "model", "parts": []}, "finishReason": "SAFETY"}]}),
            ];
        }
        Step::Board(tool, input) => call(&format!("mcp_board_{tool}"), input),
        Step::Own(tool, input) => call(tool, input),
        Step::Shell(command) | Step::Escalate(command) => call("run_shell_command", json!({"command": command})),
        Step::Write(path) => call("write_file", json!({"file_path": path, "content": "written\n"})),
        _ => unreachable!(),
    };
    let usage = json!({"promptTokenCount": FRESH_INPUT + CACHED_INPUT, "cachedContentTokenCount": CACHED_INPUT, "candidatesTokenCount": OUTPUT, "totalTokenCount": FRESH_INPUT + CACHED_INPUT + OUTPUT});
    vec![
        json!({"candidates": [{"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}], "usageMetadata": usage}),
    ]
}

pub fn completion(step: Step, serial: usize) -> Vec<Value> {
    let call = |name: &str, input: Value| {
        let function = json!({"name": name, "arguments": input.to_string()});
        (
            json!({"tool_calls": [{"index": 0, "id": format!("call_{serial}"), "type": "function", "function": function}]}),
            "tool_calls",
        )
    };
    let (delta, reason) = match step {
        Step::Say(text) => (json!({"role": "assistant", "content": text}), "stop"),
        Step::Withhold => (json!({"role": "assistant"}), "content_filter"),
        Step::Board(tool, input) => call(&format!("board_{tool}"), input),
        Step::Own(tool, input) => call(tool, input),
        Step::Shell(command) | Step::Escalate(command) => {
            call("bash", json!({"command": command, "description": "Run it"}))
        }
        Step::Write(path) => call("write", json!({"filePath": path, "content": "written\n"})),
        Step::Plan(names) => {
            let mut todos = steps("content", names);
            todos.iter_mut().for_each(|todo| todo["priority"] = "high".into());
            call("todowrite", json!({"todos": todos}))
        }
        _ => unreachable!(),
    };
    let usage = json!({"prompt_tokens": FRESH_INPUT + CACHED_INPUT, "prompt_tokens_details": {"cached_tokens": CACHED_INPUT}, "completion_tokens": OUTPUT});
    vec![
        json!({"id": format!("chat_{serial}"), "choices": [{"index": 0, "delta": delta}]}),
        json!({"id": format!("chat_{serial}"), "choices": [{"index": 0, "delta": {}, "finish_reason": reason}], "usage": usage}),
    ]
}
