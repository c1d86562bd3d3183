//! The permission profile for one conversation. It extends the user's own, and is never written to their files.

use crate::keeper::agent::Setting;
use crate::keeper::agent::transcript::{items, string};
use crate::settings::Tool;
use crate::settings::codex_args::CodexArgs;
use serde_json::{Map, Value, json};
use std::path::PathBuf;

pub const NAME: &str = "board";
pub const WORKSPACE: &str = ":workspace";
/// No profile can extend this one.
pub const UNCONFINED: &str = ":danger-full-access";
const READ_ONLY: &str = ":read-only";
const TEMPORARY: [(&str, &str); 2] = [(":slash_tmp", "exclude_slash_tmp"), (":tmpdir", "exclude_tmpdir_env_var")];

/// The settings for `thread/start`. `config` is the user's, as `config/read` gives it.
pub fn thread_config(setting: Setting, args: &CodexArgs, config: &Value) -> Value {
    let agent = &setting.agent.settings;
    let own = config["default_permissions"].as_str().filter(|name| *name != UNCONFINED);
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
    let older = if base == WORKSPACE { &config["sandbox_workspace_write"] } else { &Value::Null };
    let mut access = Map::new();
    let mut set = |path: &str, level: &str| drop(access.insert(path.to_owned(), level.into()));
    for path in items(&older["writable_roots"]).map(string).chain(args.writable.iter().map(String::as_str)) {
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
    for (place, _) in TEMPORARY.iter().filter(|(_, exclusion)| older[exclusion] == true) {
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
    if agent.network || older["network_access"] == true {
        profile["network"] = json!({"enabled": true});
    }
    json!({"default_permissions": NAME, format!("permissions.{NAME}"): profile})
}

/// Where the user's profile `name` may write, beside the task's folder.
fn writable_in<'a>(mut name: &'a str, config: &'a Value) -> Vec<&'a str> {
    let profiles = &config["permissions"];
    let mut places = Vec::new();
    // Counting the steps keeps profiles that extend each other from looping.
    for _ in 0..profiles.as_object().map_or(0, Map::len) {
        let entries = profiles[name]["filesystem"].as_object().into_iter().flatten();
        places.extend(entries.filter(|(_, level)| *level == "write").map(|(place, _)| place.as_str()));
        let Some(parent) = profiles[name]["extends"].as_str() else { break };
        name = parent;
    }
    places.extend(TEMPORARY.iter().map(|(place, _)| *place).filter(|_| name == WORKSPACE));
    places
}
