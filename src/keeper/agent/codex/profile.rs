//! The permission profile for one conversation. It extends the user's own, and is never written to their files.

use super::messages::{Config, WorkspaceWrite};
use crate::keeper::agent::Setting;
use crate::settings::Tool;
use crate::settings::codex_args::CodexArgs;
use serde_json::{Map, Value, json};
use std::path::PathBuf;

pub const NAME: &str = "board";
pub const WORKSPACE: &str = ":workspace";
/// No profile can extend this one.
pub const UNCONFINED: &str = ":danger-full-access";
const READ_ONLY: &str = ":read-only";
const TEMPORARY: [&str; 2] = [":slash_tmp", ":tmpdir"];

/// The settings for `thread/start`. `config` is the user's, as `config/read` gives it.
pub fn thread_config(setting: Setting, args: &CodexArgs, config: &Config) -> Value {
    let agent = &setting.agent.settings;
    let own = config.default_permissions.as_deref().filter(|name| *name != UNCONFINED);
    let base = match (args.profile, own) {
        (Some(chosen), _) => chosen,
        (None, None | Some(WORKSPACE)) => {
            if agent.has(Tool::Edit) {
                WORKSPACE
            } else {
                READ_ONLY
            }
        }
        (None, Some(own)) => own,
    };
    // Codex leaves these older settings aside once there is a profile.
    let older = if base == WORKSPACE { &config.sandbox_workspace_write } else { &WorkspaceWrite::default() };
    let mut access = Map::new();
    let mut set = |path: &str, level: &str| drop(access.insert(path.to_owned(), level.into()));
    for path in older.writable_roots.iter().chain(&args.writable) {
        set(&setting.guard.folder().join(path).to_string_lossy(), "write");
    }
    if let Some(policy) = setting.policy {
        let writable =
            policy.write.iter().chain(&policy.caches).filter(|path| path.is_dir() && !path.starts_with("/dev"));
        // Its base has its own folder already, less the `.git` and `.codex` in it.
        let writable = writable.filter(|path| !setting.guard.folder().starts_with(path));
        for path in writable.filter(|_| agent.has(Tool::Edit) && base != READ_ONLY) {
            set(&path.to_string_lossy(), "write");
        }
        // Projects lie there too. Its own temporary folder is the private one.
        set(":slash_tmp", "read");
        policy.hidden.iter().for_each(|path| set(&path.to_string_lossy(), "none"));
        let is_uncovered = |path: &&PathBuf| policy.hidden.iter().any(|hidden| path.starts_with(hidden));
        policy.read.iter().filter(is_uncovered).for_each(|path| set(&path.to_string_lossy(), "read"));
    }
    let exclusions = TEMPORARY.into_iter().zip([older.exclude_slash_tmp, older.exclude_tmpdir_env_var]);
    for (place, _) in exclusions.filter(|(_, is_excluded)| *is_excluded) {
        set(place, "read");
    }
    if !agent.has(Tool::Edit) && !base.starts_with(':') {
        for place in writable_in(base, config) {
            set(place, "read");
        }
        set(":workspace_roots", "read");
    }
    for path in setting.guard.forbidden.iter().filter(|_| base != READ_ONLY) {
        set(&path.to_string_lossy(), "read");
    }
    let mut profile = json!({"extends": base, "filesystem": access});
    if agent.network || older.network_access {
        profile["network"] = json!({"enabled": true});
    }
    json!({"default_permissions": NAME, format!("permissions.{NAME}"): profile})
}

/// Where the user's profile `name` may write, beside the task's folder.
fn writable_in<'a>(mut name: &'a str, config: &'a Config) -> Vec<&'a str> {
    let mut places = Vec::new();
    // Counting the steps keeps profiles that extend each other from looping.
    for _ in 0..config.permissions.len() {
        let Some(profile) = config.permissions.get(name) else { break };
        places
            .extend(profile.filesystem.iter().filter(|(_, level)| *level == "write").map(|(place, _)| place.as_str()));
        let Some(parent) = &profile.extends else { break };
        name = parent;
    }
    places.extend(TEMPORARY.into_iter().filter(|_| name == WORKSPACE));
    places
}
