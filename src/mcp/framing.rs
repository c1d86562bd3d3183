//! Carrying lines between the standard streams and the server. A line that is no message is answered here, with the
//! error and the id that JSON-RPC asks for.

use rmcp::model::{ClientJsonRpcMessage, ErrorCode};
use serde::Deserialize;
use serde_json::{Value, json};
use std::io::{self, Write};
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader, DuplexStream};

const BUFFER_BYTES: usize = 64 << 10;

/// Returns the server's end, and the task that ends once all that the server wrote is out.
pub fn stdio() -> (DuplexStream, tokio::task::JoinHandle<io::Result<()>>) {
    let (servers_end, ours) = tokio::io::duplex(BUFFER_BYTES);
    let (from_server, mut to_server) = tokio::io::split(ours);
    tokio::spawn(async move {
        let mut lines = BufReader::new(tokio::io::stdin()).split(b'\n');
        while let Ok(Some(line)) = lines.next_segment().await {
            match refusal(&line) {
                _ if line.trim_ascii().is_empty() => {}
                Some(refusal) => print(refusal.to_string().as_bytes())?,
                None => to_server.write_all(&[&line[..], b"\n"].concat()).await?,
            }
        }
        to_server.shutdown().await
    });
    let output = tokio::spawn(async move {
        let mut lines = BufReader::new(from_server).split(b'\n');
        while let Some(line) = lines.next_segment().await? {
            print(&line)?;
        }
        Ok(())
    });
    (servers_end, output)
}

fn print(line: &[u8]) -> io::Result<()> {
    io::stdout().lock().write_all(&[line, b"\n"].concat())
}

fn refusal(line: &[u8]) -> Option<Value> {
    let (id, code, message) = match serde_json::from_slice::<Value>(line) {
        Err(error) => (Value::Null, ErrorCode::PARSE_ERROR, format!("this line is not JSON: {error}")),
        Ok(message) if ClientJsonRpcMessage::deserialize(&message).is_ok() => return None,
        // A notification is never answered.
        Ok(message) if message["method"].is_string() && message.get("id").is_none() => return None,
        Ok(message) => {
            let id = Some(message["id"].clone()).filter(|id| id.is_string() || id.is_number()).unwrap_or_default();
            (id, ErrorCode::INVALID_REQUEST, "this is not a JSON-RPC 2.0 request".to_owned())
        }
    };
    Some(json!({"jsonrpc": "2.0", "id": id, "error": {"code": code, "message": message}}))
}
