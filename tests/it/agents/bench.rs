//! A project whose PATH has one real agent program, which knows of no model but the scripted one.

use super::model::Model;
use crate::support::{Background, Project, Ran};
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

#[derive(Clone, Copy, PartialEq)]
pub enum Program {
    Claude,
    Codex,
    Gemini,
    Opencode,
}

impl Program {
    pub fn name(self) -> &'static str {
        ["claude", "codex", "gemini", "opencode"][self as usize]
    }

    pub fn key(self) -> &'static str {
        ["ANTHROPIC_API_KEY", "MOCK_KEY", "GEMINI_API_KEY", "MOCK_KEY"][self as usize]
    }

    fn package_path(self) -> &'static str {
        [
            "@anthropic-ai/claude-code-linux-x64/claude",
            "@openai/codex/bin/codex.js",
            "@google/gemini-cli/bundle/gemini.js",
            "opencode-linux-x64/bin/opencode",
        ][self as usize]
    }
}

pub struct Bench {
    pub program: Program,
    pub project: Project,
    pub model: Model,
    pub home: tempfile::TempDir,
}

impl Bench {
    pub fn new(program: Program) -> Bench {
        let installed = std::env::var_os("DAGBOARD_TEST_AGENTS").expect("DAGBOARD_TEST_AGENTS; see docs/agents.md");
        super::assert_loopback_only();
        let binary = Path::new(&installed).join("node_modules").join(program.package_path()).canonicalize().unwrap();
        let home = tempfile::tempdir().unwrap();
        let (project, model) = (Project::new(), Model::start());
        for folder in ["bin", ".codex"] {
            fs::create_dir(home.path().join(folder)).unwrap();
        }
        std::os::unix::fs::symlink(&binary, home.path().join("bin").join(program.name())).unwrap();
        // The machine that runs the tests may sleep as it likes.
        std::os::unix::fs::symlink("/bin/true", home.path().join("bin/caffeinate")).unwrap();
        if let Some(node) = std::env::var_os("PATH").and_then(|path| find("node", &path)) {
            std::os::unix::fs::symlink(node, home.path().join("bin/node")).unwrap();
        }
        fs::write(home.path().join(".codex/config.toml"), codex_config(&model.url)).unwrap();
        Bench { program, project, model, home }
    }

    /// Puts the program on the roster as `worker`, with these further settings, and writes the plan.
    pub fn plan(&self, settings: &str, plan: &str) {
        let kind = ["'claude'", "'codex'", "'acp'\ncommand = 'gemini --acp'", "'acp'\ncommand = 'opencode acp'"]
            [self.program as usize];
        self.project.write("dagboard.toml", format!("[agents.worker]\nkind = {kind}\n{settings}\n"));
        self.project.write("plan.yaml", plan);
    }

    /// A plan of one task, `job`.
    pub fn job(&self, settings: &str) {
        self.plan(settings, "tasks: [{id: job, agent: worker, goal: Do it, max_attempts: 1, backoff: 10ms}]");
    }

    pub fn command(&self, args: &[&str]) -> Command {
        let mut command = self.project.command(args);
        let quiet = [
            "DISABLE_TELEMETRY",
            "DISABLE_ERROR_REPORTING",
            "DISABLE_AUTOUPDATER",
            "OPENCODE_DISABLE_MODELS_FETCH",
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC",
        ];
        command
            .env("PATH", format!("{}/bin:/usr/bin:/bin", self.home.path().display()))
            .env("HOME", self.home.path())
            .env(self.program.key(), "dummy")
            .env("ANTHROPIC_BASE_URL", &self.model.url)
            .env("CLAUDE_CODE_MAX_RETRIES", "1")
            .env("GOOGLE_GEMINI_BASE_URL", &self.model.url)
            .env("GEMINI_MODEL", "gemini-2.5-pro")
            .env("OPENCODE_CONFIG_CONTENT", opencode_config(&self.model.url))
            .envs(quiet.map(|name| (name, "1")));
        command
    }

    pub fn start(&self) -> Background {
        Background::of(&mut self.command(&["run", "plan.yaml", "--headless"]))
    }

    /// Makes the program's own interface open straight on a conversation, as it does for someone who uses it.
    pub fn skip_first_run_questions(&self) {
        let root = self.project.root.display().to_string();
        let write = |name: &str, text: String| self.project.write(&self.home.path().join(name).to_string_lossy(), text);
        let claude = serde_json::json!({"hasCompletedOnboarding": true, "customApiKeyResponses": {"approved": ["dummy"]}, "projects": {&root: {"hasTrustDialogAccepted": true}}});
        write(".claude.json", claude.to_string());
        write(
            ".codex/config.toml",
            format!("{}\n[projects.'{root}']\ntrust_level = 'trusted'\n", codex_config(&self.model.url)),
        );
        let security =
            serde_json::json!({"auth": {"selectedType": "gemini-api-key"}, "folderTrust": {"enabled": false}});
        write(".gemini/settings.json", serde_json::json!({"security": security}).to_string());
    }

    /// Runs the plan, and stays for answers.
    pub fn attend(&self) -> Background {
        Background::of(&mut self.command(&["run", "plan.yaml", "--wait"]))
    }

    /// Runs the plan as far as it goes without a person.
    #[track_caller]
    pub fn run(&self, code: i32) -> Ran {
        Ran::of(&mut self.command(&["run", "plan.yaml", "--headless"])).exits(code)
    }

    pub fn path(&self, name: &str) -> String {
        self.project.path(name).display().to_string()
    }
}

/// A failure is explained by what the program said, which is gone with the project's folder.
impl Drop for Bench {
    fn drop(&mut self) {
        let files = fs::read_dir(self.project.path(".dagboard/attempts")).into_iter().flatten().flatten();
        for path in files.map(|file| file.path()).filter(|_| std::thread::panicking()) {
            if path
                .extension()
                .is_some_and(|extension| extension == "log" || std::env::var_os("DAGBOARD_TEST_STREAMS").is_some())
            {
                eprintln!("{}:\n{}", path.display(), fs::read_to_string(&path).unwrap_or_default());
            }
        }
    }
}

fn find(program: &str, path: &std::ffi::OsStr) -> Option<PathBuf> {
    std::env::split_paths(path).map(|folder| folder.join(program)).find(|path| path.is_file())
}

fn opencode_config(url: &str) -> String {
    let options = serde_json::json!({"baseURL": format!("{url}/v1"), "apiKey": "dummy"});
    serde_json::json!({"model": "mock/m", "provider": {"mock": {"npm": "@ai-sdk/openai-compatible", "options": options, "models": {"m": {}, "large": {}}}}}).to_string()
}

fn codex_config(url: &str) -> String {
    format!(
        r#"
model_provider = "mock"
check_for_update_on_startup = false
analytics.enabled = false
feedback.enabled = false
otel.metrics_exporter = "none"
features = {{ plugins = false, remote_plugin = false, apps = false, daemon_auto_start = false, daemon_updates = false }}

[model_providers.mock]
name = "mock"
base_url = "{url}/v1"
env_key = "MOCK_KEY"
wire_api = "responses"
request_max_retries = 1
stream_max_retries = 1
"#
    )
}
