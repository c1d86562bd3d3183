//! Where programs keep their caches, their logins and a person's keys. A place starts with a variable.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

pub type Variables<'a> = &'a dyn Fn(&str) -> Option<OsString>;

/// What a variable stands for while it is not set.
const DEFAULTS: [(&str, &str); 21] = [
    ("XDG_CACHE_HOME", "$HOME/.cache"),
    ("XDG_CONFIG_HOME", "$HOME/.config"),
    ("XDG_DATA_HOME", "$HOME/.local/share"),
    ("XDG_STATE_HOME", "$HOME/.local/state"),
    (SYSTEM_CACHES, if cfg!(target_os = "macos") { "$HOME/Library/Caches" } else { "$XDG_CACHE_HOME" }),
    ("CARGO_HOME", "$HOME/.cargo"),
    ("GOPATH", "$HOME/go"),
    ("GOMODCACHE", "$GOPATH/pkg/mod"),
    ("GOCACHE", "$caches/go-build"),
    ("npm_config_cache", "$HOME/.npm"),
    ("PIP_CACHE_DIR", "$caches/pip"),
    ("UV_CACHE_DIR", "$XDG_CACHE_HOME/uv"),
    ("CCACHE_DIR", "$caches/ccache"),
    ("GRADLE_USER_HOME", "$HOME/.gradle"),
    ("HF_HOME", "$XDG_CACHE_HOME/huggingface"),
    ("CLAUDE_CONFIG_DIR", "$HOME/.claude"),
    ("CODEX_HOME", "$HOME/.codex"),
    ("GNUPGHOME", "$HOME/.gnupg"),
    ("GH_CONFIG_DIR", "$XDG_CONFIG_HOME/gh"),
    ("CLOUDSDK_CONFIG", "$XDG_CONFIG_HOME/gcloud"),
    ("DOCKER_CONFIG", "$HOME/.docker"),
];
/// Stands for the system's folder of caches, and is not read from the environment.
const SYSTEM_CACHES: &str = "caches";

/// The caches of each program, without its `bin` folder and its settings, which would run later outside the sandbox.
/// One that ends in a slash is a folder.
const CACHES: [(&str, &[&str]); 19] = [
    (
        "cargo",
        &[
            "$CARGO_HOME/registry/",
            "$CARGO_HOME/git/",
            "$CARGO_HOME/.package-cache",
            "$CARGO_HOME/.package-cache-mutate",
            "$CARGO_TARGET_DIR/",
        ],
    ),
    ("npm", &["$npm_config_cache/", "$caches/node-gyp/", "$XDG_CACHE_HOME/node/"]),
    ("yarn", &["$caches/yarn/", "$HOME/.yarn/berry/"]),
    ("pnpm", &["$XDG_DATA_HOME/pnpm/store/", "$XDG_STATE_HOME/pnpm/", "$caches/pnpm/"]),
    ("bun", &["$HOME/.bun/install/cache/"]),
    ("deno", &["$caches/deno/"]),
    ("go", &["$GOMODCACHE/", "$GOPATH/pkg/sumdb/", "$GOCACHE/"]),
    ("golangci-lint", &["$caches/golangci-lint/"]),
    ("python3", &["$PIP_CACHE_DIR/"]),
    ("uv", &["$UV_CACHE_DIR/"]),
    ("poetry", &["$caches/pypoetry/"]),
    ("pre-commit", &["$XDG_CACHE_HOME/pre-commit/"]),
    ("mvn", &["$HOME/.m2/repository/", "$HOME/.m2/wrapper/"]),
    (
        "gradle",
        &[
            "$GRADLE_USER_HOME/caches/",
            "$GRADLE_USER_HOME/wrapper/",
            "$GRADLE_USER_HOME/daemon/",
            "$GRADLE_USER_HOME/native/",
            "$GRADLE_USER_HOME/notifications/",
            "$GRADLE_USER_HOME/workers/",
            "$GRADLE_USER_HOME/.tmp/",
        ],
    ),
    ("dotnet", &["$HOME/.nuget/packages/"]),
    ("composer", &["$caches/composer/"]),
    ("ccache", &["$CCACHE_DIR/"]),
    ("zig", &["$XDG_CACHE_HOME/zig/"]),
    ("nvidia-smi", &["$HOME/.nv/", "$HOME/.triton/"]),
];

/// What each agent program writes as it runs, with the files there that hold its login.
const AGENTS: [(&str, &[&str], &[&str]); 5] = [
    (
        "claude",
        &["$CLAUDE_CONFIG_DIR/", "$caches/claude-cli-nodejs/", "$XDG_STATE_HOME/claude/"],
        &["$CLAUDE_CONFIG_DIR/.credentials.json", "$HOME/.claude.json"],
    ),
    ("codex", &["$CODEX_HOME/"], &["$CODEX_HOME/auth.json"]),
    ("gemini", &["$HOME/.gemini/"], &["$HOME/.gemini/oauth_creds.json", "$HOME/.gemini/.env"]),
    ("qwen", &["$HOME/.qwen/"], &["$HOME/.qwen/oauth_creds.json", "$HOME/.qwen/.env"]),
    (
        "opencode",
        &[
            "$XDG_DATA_HOME/opencode/",
            "$XDG_STATE_HOME/opencode/",
            "$XDG_CONFIG_HOME/opencode/",
            "$XDG_CACHE_HOME/opencode/",
        ],
        &["$XDG_DATA_HOME/opencode/auth.json"],
    ),
];

const KEYS: [&str; 43] = [
    "$HOME/.ssh",
    "$GNUPGHOME",
    "$HOME/.password-store",
    "$XDG_DATA_HOME/keyrings",
    "$XDG_CONFIG_HOME/op",
    "$XDG_CONFIG_HOME/sops",
    "$HOME/.netrc",
    "$HOME/.pgpass",
    "$HOME/.git-credentials",
    "$XDG_CONFIG_HOME/git/credentials",
    "$GH_CONFIG_DIR",
    "$XDG_CONFIG_HOME/glab-cli",
    "$XDG_CONFIG_HOME/github-copilot",
    "$HOME/.aws",
    "$HOME/.azure",
    "$CLOUDSDK_CONFIG",
    "$HOME/.oci",
    "$HOME/.kube",
    "$HOME/.fly",
    "$HOME/.vault-token",
    "$HOME/.terraform.d/credentials.tfrc.json",
    "$XDG_CONFIG_HOME/doctl",
    "$XDG_CONFIG_HOME/rclone",
    "$XDG_CONFIG_HOME/containers/auth.json",
    "$CARGO_HOME/credentials",
    "$CARGO_HOME/credentials.toml",
    "$HOME/.pypirc",
    "$HOME/.gem/credentials",
    "$HF_HOME/token",
    "$HF_HOME/stored_tokens",
    "$HOME/.mozilla",
    "$HOME/.thunderbird",
    "$HOME/snap/firefox",
    "$HOME/snap/chromium",
    "$HOME/.var/app",
    "$XDG_CONFIG_HOME/google-chrome",
    "$XDG_CONFIG_HOME/chromium",
    "$XDG_CONFIG_HOME/BraveSoftware",
    "$XDG_CONFIG_HOME/microsoft-edge",
    "$HOME/Library/Application Support/Google/Chrome",
    "$HOME/Library/Application Support/Firefox",
    "$HOME/Library/Safari",
    "$HOME/Library/Cookies",
];

/// Builds need these for their mirrors and proxies, so each is hidden only if it spells a credential out.
const SETTINGS_THAT_MAY_HOLD_KEYS: [&str; 5] = [
    "$HOME/.npmrc",
    "$HOME/.yarnrc.yml",
    "$HOME/.m2/settings.xml",
    "$GRADLE_USER_HOME/gradle.properties",
    "$DOCKER_CONFIG/config.json",
];

/// `None` if its variable has no value.
fn resolve(place: &str, variables: Variables) -> Option<PathBuf> {
    let (name, rest) = place[1..].split_once('/').unwrap_or((&place[1..], ""));
    let given = (name != SYSTEM_CACHES).then(|| variables(name)).flatten().map(PathBuf::from);
    let by_default = || resolve(DEFAULTS.iter().find(|(other, _)| *other == name)?.1, variables);
    Some(given.filter(|path| path.is_absolute()).or_else(by_default)?.join(rest).components().collect())
}

/// A confined program could not make a missing place itself, as the folder above is not its to write.
fn made(place: &str, variables: Variables, is_wanted: impl FnOnce() -> bool) -> Option<PathBuf> {
    let path = resolve(place, variables)?;
    match (path.exists(), place.ends_with('/')) {
        (true, _) => {}
        _ if !is_wanted() => return None,
        (false, true) => std::fs::create_dir_all(&path).ok()?,
        (false, false) => drop(std::fs::File::create_new(&path)),
    }
    path.canonicalize().ok()
}

/// Those of a program that is on the search path are made if they are missing.
pub fn caches(variables: Variables) -> Vec<PathBuf> {
    let search = variables("PATH");
    let mut caches = Vec::new();
    for (program, places) in CACHES {
        let is_installed = std::cell::LazyCell::new(|| {
            crate::base::sys::find_program(program, search.as_deref(), Path::new("/")).is_ok()
        });
        caches.extend(places.iter().filter_map(|place| made(place, variables, || *is_installed)));
    }
    caches
}

fn is_among(program: &str, commands: &[String]) -> bool {
    let mut words = commands.iter().flat_map(|command| command.split([' ', '\n', ';', '|', '&', '(']));
    words.any(|word| word.rsplit('/').next().and_then(|name| name.split(['-', '.', '@']).next()) == Some(program))
}

/// What the agent programs that `commands` name need to write.
pub fn of_agents(commands: &[String], variables: Variables) -> Vec<PathBuf> {
    let mut own = Vec::new();
    for (_, folders, logins) in AGENTS.iter().filter(|(program, ..)| is_among(program, commands)) {
        own.extend(folders.iter().filter_map(|place| made(place, variables, || true)));
        // One that lies in those folders could be made a link to anything.
        let is_apart = |login: &&&str| !folders.iter().any(|folder| login.starts_with(folder));
        own.extend(logins.iter().filter(is_apart).filter_map(|place| made(place, variables, || false)));
    }
    own
}

/// The keys that are there, and the logins of the agent programs that `commands` do not name.
pub fn keys(commands: &[String], variables: Variables) -> Vec<PathBuf> {
    let others = AGENTS.iter().filter(|(program, ..)| !is_among(program, commands)).flat_map(|(.., logins)| *logins);
    let found = |place: &&str| made(place, variables, || false);
    let settings = SETTINGS_THAT_MAY_HOLD_KEYS.iter().filter_map(found).filter(|path| spells_out_a_credential(path));
    KEYS.iter().chain(others).filter_map(found).chain(settings).collect()
}

/// One that is taken from a variable, as in `_authToken=${NPM_TOKEN}`, is not spelled out.
fn spells_out_a_credential(path: &Path) -> bool {
    let text = String::from_utf8_lossy(&std::fs::read(path).unwrap_or_default()).to_lowercase();
    let words = ["_auth", "authident", "\"auth\"", "token", "password", "secret"];
    text.lines().any(|line| words.iter().any(|word| line.contains(word)) && !line.contains("${"))
}
