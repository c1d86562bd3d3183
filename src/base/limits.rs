//! The sizes past which input is refused.

use super::error::{Error, Result};

pub const FILE_BYTES: usize = 64 << 20;
/// More than any plan within the other limits has, and few enough to hold in memory.
pub const FILE_VALUES: usize = 8_000_000;
pub const NESTING: usize = 64;
pub const MISSION_TASKS: usize = 200_000;
/// An answer, a summary, metadata or JSON output.
pub const TEXT_BYTES: usize = 1 << 20;
/// The end of standard output that stands as a result.
pub const RESULT_BYTES: usize = 16 << 10;
pub const SPAWN_DEPTH: usize = 3;
pub const ID_BYTES: usize = 1024;

pub fn check_text(what: &str, text: &str) -> Result<()> {
    if text.len() <= TEXT_BYTES {
        return Ok(());
    }
    Err(Error::bad_input(format!("{what} is over the limit of 1 MiB")).hint("write it to a file and give the path"))
}

/// Stored JSON has to be readable again, and readers bound their recursion.
pub fn check_json(what: &str, value: &serde_json::Value) -> Result<()> {
    if too_deep(value, NESTING) {
        return Err(Error::bad_input(format!("{what} is over the nesting limit of {NESTING}")).hint("flatten it"));
    }
    check_text(what, &value.to_string())
}

fn too_deep(value: &serde_json::Value, room: usize) -> bool {
    use serde_json::Value::{Array, Object};
    match value {
        Array(items) => room == 0 || items.iter().any(|item| too_deep(item, room - 1)),
        Object(map) => room == 0 || map.values().any(|item| too_deep(item, room - 1)),
        _ => false,
    }
}

/// Why `id` cannot name a task or a mission, if it cannot.
pub fn id_fault(id: &str) -> Option<&'static str> {
    if id.trim().is_empty() {
        Some("it is empty")
    } else if id.contains('/') {
        Some("it contains `/`")
    } else if id.contains(char::is_control) {
        Some("it contains a control character")
    } else if id.len() > ID_BYTES {
        Some("it is over the limit of 1,024 bytes")
    } else {
        None
    }
}
