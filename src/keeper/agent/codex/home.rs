//! Codex's own folder, which is only ever read: the user's MCP servers, model providers and permission profile.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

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

/// The variables that hold the keys of the user's own model providers.
pub fn provider_keys(folder: &Path) -> Vec<String> {
    let config = config(folder);
    let providers =
        config.get("model_providers").and_then(toml::Value::as_table).into_iter().flat_map(|it| it.values());
    let names = |provider: &toml::Value| {
        let headers =
            provider.get("env_http_headers").and_then(toml::Value::as_table).into_iter().flat_map(|it| it.values());
        Vec::from_iter(
            provider.get("env_key").into_iter().chain(headers).filter_map(|name| name.as_str().map(str::to_owned)),
        )
    };
    providers.flat_map(names).collect()
}

/// The MCP servers in the folder's `config.toml`.
pub fn servers(folder: &Path) -> BTreeMap<String, Transport> {
    let config = config(folder);
    let transport = |server: &toml::Value| server.get("url").map_or(Transport::Command, |_| Transport::Url);
    let servers = config.get("mcp_servers").and_then(toml::Value::as_table).into_iter().flatten();
    servers.map(|(name, server)| (name.clone(), transport(server))).collect()
}
