//! `init`, `agents`, `doctor` and `check`, which look for agent programs and never run them.

use crate::support::{Project, Ran};
use serde_json::{Value, json};

/// A project whose PATH has only these programs, each of which leaves a mark if it is run.
struct Machine(Project);

impl Machine {
    fn with(programs: &[&str]) -> Machine {
        let project = Project::new();
        let script = format!("#!/bin/sh\n: > '{}'\n", project.path("was-run").display());
        programs.iter().for_each(|program| project.write(&format!("bin/{program}"), &script));
        Machine(project)
    }

    #[track_caller]
    fn run(&self, args: &[&str]) -> Ran {
        let ran = Ran::of(self.0.command(args).env("PATH", self.0.path("bin")));
        assert!(!self.0.path("was-run").exists(), "{args:?} ran an agent program");
        ran
    }

    #[track_caller]
    fn agent(&self, name: &str) -> Value {
        let roster = self.run(&["agents", "--json"]).exits(0).json();
        roster.as_array().unwrap().iter().find(|agent| agent["name"] == name).cloned().unwrap_or_default()
    }
}

#[test]
fn init_writes_a_roster_for_the_programs_that_are_there() {
    let cases: [(&[&str], _); 4] = [
        (&["claude", "codex"], json!(["claude", "claude", "codex"])),
        (&["claude"], json!(["claude", "claude", "claude"])),
        (&["codex"], json!(["codex", "codex", "codex"])),
        (&[], json!([null, null, null])),
    ];
    for (programs, kinds) in cases {
        let machine = Machine::with(programs);
        machine.run(&["init"]).exits(0);
        assert_eq!(json!(["planner", "engineer", "reviewer"].map(|name| machine.agent(name)["kind"].clone())), kinds);
        assert!(programs.is_empty() || machine.agent("engineer")["fallback"] == json!([]));
        machine.run(&["doctor"]).exits(0);
        assert!(!machine.0.path(".dagboard").exists());
    }
}

#[test]
fn init_keeps_settings_that_exist() {
    let machine = Machine::with(&["claude"]);
    machine.0.write("dagboard.toml", "jobs = 9\n");
    machine.run(&["init"]).exits(1).complains("already exists");
    assert_eq!(machine.0.read("dagboard.toml"), "jobs = 9\n");
}

#[test]
fn agents_says_which_programs_are_missing() {
    let machine = Machine::with(&["claude"]);
    assert_eq!(machine.agent("claude")["available"], true);
    assert_eq!(machine.agent("claude")["tools"], json!(["read", "edit"]));
    assert_eq!(machine.agent("codex")["available"], false);
    machine.run(&["agents"]).exits(0).prints("`codex` was not found on PATH");
}

#[test]
fn doctor_fails_only_for_what_the_settings_ask_for() {
    let machine = Machine::with(&["claude"]);
    machine.run(&["doctor"]).exits(0).prints("`codex` was not found");
    machine.0.write("dagboard.toml", "[agents.reviewer]\nkind = 'codex'\n[launchers.cluster]\nkind = 'slurm'\n");
    machine.run(&["doctor"]).exits(1).prints("agent reviewer").prints("install it").prints("install Slurm's client");
    machine.0.write("dagboard.toml", "[agents.reviewer]\nkind = 'codx'\n");
    machine.run(&["doctor"]).exits(1).prints("codex");
}

#[test]
fn check_and_agents_name_the_tools_that_cannot_be_enforced() {
    let cases = [
        ("kind = 'claude'\ntools = ['read']", false),
        ("kind = 'claude'\ntools = ['read', 'shell']", true),
        ("kind = 'codex'\ntools = []", false),
        ("kind = 'codex'\ntools = ['read']", true),
        ("kind = 'codex'\ntools = ['read', 'edit', 'shell']", false),
        ("kind = 'command'\ncommand = ['claude']", false),
        ("kind = 'command'\ncommand = ['claude']\ntools = ['read']", true),
    ];
    let machine = Machine::with(&["claude", "codex"]);
    machine.0.write("plan.yaml", "tasks: [{id: job, agent: worker, goal: Do it}]");
    for (settings, is_loose) in cases {
        machine.0.write("dagboard.toml", format!("[agents.worker]\n{settings}\n"));
        let checked = machine.run(&["check", "plan.yaml"]).exits(0);
        for said in [checked.stdout + &checked.stderr, machine.agent("worker")["warnings"].to_string()] {
            assert_eq!(said.contains("cannot be enforced"), is_loose, "{settings}\n{said}");
        }
    }
}

#[test]
fn a_new_agent_reaches_a_running_host() {
    let project = Project::new();
    let _host = project.serve(&[]);
    let add = ["add", "--id", "job", "--agent", "late", "--goal", "Do it"];
    project.run(&add).exits(2).complains("unknown agent");
    project.write("dagboard.toml", "[agents.late]\nkind = 'command'\ncommand = 'echo here'\n");
    project.ok(&add);
    assert_eq!(project.until_status("job", "done")["result"], "here");
}

#[test]
fn init_finds_an_acp_program_and_doctor_warns_of_an_old_version() {
    let machine = Machine::with(&["opencode"]);
    machine.run(&["init"]).exits(0).prints("for opencode");
    assert_eq!(machine.agent("engineer")["command"], json!(["opencode", "acp"]));
    machine.0.write("node_modules/codex/package.json", r#"{"version": "0.99.0"}"#);
    machine.0.write("node_modules/codex/bin/codex.js", "#!/bin/sh\n");
    std::os::unix::fs::symlink(machine.0.path("node_modules/codex/bin/codex.js"), machine.0.path("bin/codex")).unwrap();
    machine.run(&["doctor"]).exits(0).prints("0.99.0, older than the tested 0.177.3");
}
