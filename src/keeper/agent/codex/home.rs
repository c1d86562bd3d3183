//! Codex's own folder, which is only ever read: the user's MCP servers, and each conversation's record.

use super::Totals;
use crate::base::wire::Lines;
use serde_json::Value;
use std::collections::BTreeMap;
use std::ffi::OsString;
use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

/// Records are filed by year, month and day.
const RECORD_DEPTH: usize = 3;

pub fn locate(variable: impl Fn(&str) -> Option<OsString>) -> Option<PathBuf> {
    variable("CODEX_HOME").map(PathBuf::from).or_else(|| Some(Path::new(&variable("HOME")?).join(".codex")))
}

#[derive(Clone, Copy)]
pub enum Transport {
    Command,
    Url,
}

fn config(folder: &Path) -> toml::Table {
    std::fs::read_to_string(folder.join("config.toml")).ok().and_then(|text| text.parse().ok()).unwrap_or_default()
}

/// The permission profile that the user's own runs of Codex have.
pub fn own_profile(folder: &Path) -> Option<String> {
    config(folder).get("default_permissions")?.as_str().map(str::to_owned)
}

/// The MCP servers in the folder's `config.toml`.
pub fn servers(folder: &Path) -> BTreeMap<String, Transport> {
    let config = config(folder);
    let transport = |server: &toml::Value| server.get("url").map_or(Transport::Command, |_| Transport::Url);
    let servers = config.get("mcp_servers").and_then(toml::Value::as_table).into_iter().flatten();
    servers.map(|(name, server)| (name.clone(), transport(server))).collect()
}

/// Follows a conversation's record. The stream gives tokens only at the end of a turn that succeeds,
/// and the record after every request.
pub struct Record {
    file: File,
    lines: Lines,
}

impl Record {
    pub fn open(home: &Path, thread: &str) -> Option<Record> {
        let path = find(&home.join("sessions"), &format!("{thread}.jsonl"), RECORD_DEPTH)?;
        Some(Record { file: File::open(path).ok()?, lines: Lines::default() })
    }

    /// The conversation's running totals, if they were written since the last call.
    pub fn totals(&mut self) -> Option<Totals> {
        let mut fresh = Vec::new();
        self.file.read_to_end(&mut fresh).ok()?;
        self.lines.push(&fresh).iter().rev().find_map(|line| {
            let mut entry: Value = serde_json::from_slice(line).ok()?;
            let places = ["/payload/thread_token_usage", "/payload/info/total_token_usage"];
            serde_json::from_value(places.iter().find_map(|paths| entry.pointer_mut(paths).map(Value::take))?).ok()
        })
    }
}

/// Looks at the newest first.
fn find(folder: &Path, ending: &str, depth: usize) -> Option<PathBuf> {
    let mut paths: Vec<PathBuf> = std::fs::read_dir(folder).ok()?.flatten().map(|entry| entry.path()).collect();
    paths.sort();
    paths.into_iter().rev().find_map(|path| match depth {
        0 => path.to_string_lossy().ends_with(ending).then_some(path),
        _ => find(&path, ending, depth - 1),
    })
}
