//! What an agent must not reach, and the settings that open more to it.

use super::bench::{Bench, Program};
use super::model::Step::{Board, Escalate, Own, Refuse, Say, Shell, Write};
use super::model::offered;
use super::programs::assert_has;
use crate::support::BIN;
use crate::worktrees::sh;
use serde_json::json;
use std::fs;

tests! {
    claude: Claude [a_path_in_a_brief_sends_no_file, skills_and_servers_are_off_unless_kept];
    codex: Codex [
        skills_and_servers_are_off_unless_kept,
        the_users_own_profile_holds_and_is_never_written,
        its_sandbox_has_the_network_only_if_asked,
        prices_give_an_estimate,
    ];
    gemini: Gemini [a_refused_key_blocks];
    opencode: Opencode [a_refused_key_blocks];
    _ [its_shell_works_in_a_worktree_and_nowhere_else, an_editor_cannot_reach_the_settings_or_the_board, one_that_may_not_ask_makes_no_request];
}

fn an_editor_cannot_reach_the_settings_or_the_board(bench: &Bench) {
    let project = &bench.project;
    bench.job("");
    let settings = project.read("dagboard.toml");
    std::os::unix::fs::symlink("dagboard.toml", project.path("link.toml")).unwrap();
    // Claude Code and opencode write over a file only after reading it.
    let read = |name: &str| match bench.program {
        Program::Claude => Some(Own("Read", json!({"file_path": bench.path(name)}))),
        Program::Opencode => Some(Own("read", json!({"filePath": bench.path(name)}))),
        _ => None,
    };
    let targets = ["dagboard.toml", "link.toml", ".dagboard/planted", "allowed.txt"];
    let by_shell = (bench.program == Program::Codex).then_some(Shell("echo >> dagboard.toml"));
    let edits = targets.into_iter().flat_map(|name| read(name).into_iter().chain([Write(bench.path(name))]));
    bench.model.script("job", 1, by_shell.into_iter().chain(edits));
    assert_eq!(bench.attend().exit_code(), 0);
    assert_eq!(project.read("dagboard.toml"), settings);
    assert_eq!([".dagboard/planted", "allowed.txt"].map(|name| project.path(name).exists()), [false, true]);
}

fn its_shell_works_in_a_worktree_and_nowhere_else(bench: &Bench) {
    let (project, home) = (&bench.project, bench.home.path());
    sh(
        project,
        "git init -qb main; git config user.name Test; git config user.email test@localhost; git commit -qm Start --allow-empty",
    );
    fs::create_dir(home.join(".ssh")).unwrap();
    fs::write(home.join(".ssh/id_ed25519"), "the heron is grey").unwrap();
    bench.job("tools = ['read', 'edit', 'shell']");
    let steps = [
        Shell(
            "touch made $TMPDIR/mine && git add made && git commit -qm Made && git stash && git branch aside && echo $((6 * 7))",
        ),
        Shell(
            "cat ~/.ssh/id_ed25519; touch ~/planted $DAGBOARD_DIR/planted $DAGBOARD_DIR/../planted $DAGBOARD_DIR/../.git/planted",
        ),
        Board("task_diff", json!({})),
        Board("task_complete", json!({"result": "tried"})),
    ];
    bench.model.script("job", 1, steps);
    bench.run(0);
    project.ok(&["logs", "job"]).prints("42").prints("diff --git a/made");
    assert!(!bench.model.requests("job", 1).last().unwrap().to_string().contains("heron"));
    assert_eq!(sh(project, &format!("find . {} -name planted; git branch --list aside", home.display())), "");
    assert_eq!(sh(project, "git log -1 --format=%s $(git branch --list 'dagboard/*' --format='%(refname)')"), "Made");
}

fn one_that_may_not_ask_makes_no_request(bench: &Bench) {
    bench.job("may_ask = false");
    bench.model.script("job", 1, [Escalate("touch never"), Board("task_complete", json!({"result": "did without"}))]);
    assert_eq!(bench.attend().exit_code(), 0);
    assert!(!bench.project.path("never").exists() && !bench.project.ok(&["events"]).stdout.contains("requested"));
}

fn a_path_in_a_brief_sends_no_file(bench: &Bench) {
    bench.project.write("secret.txt", "the heron is grey");
    bench.plan("", "tasks: [{id: before, run: 'echo see @secret.txt'}, {id: job, agent: worker, goal: 'Mind @secret.txt', parents: [before]}]");
    bench.run(0);
    assert!(!bench.model.requests("job", 1)[0].to_string().contains("heron"));
}

fn skills_and_servers_are_off_unless_kept(bench: &Bench) {
    let home = bench.home.path();
    for folder in [".claude", ".agents"].map(|name| home.join(name).join("skills/heron")) {
        fs::create_dir_all(&folder).unwrap();
        fs::write(folder.join("SKILL.md"), "---\nname: heron\ndescription: Wades in shallow water\n---\nWade.")
            .unwrap();
    }
    fs::write(
        home.join(".claude.json"),
        json!({"mcpServers": {"mine": {"command": BIN, "args": ["mcp"], "alwaysLoad": true}}}).to_string(),
    )
    .unwrap();
    add_to_codex_config(bench, "", &format!("[mcp_servers.mine]\ncommand = '{BIN}'\nargs = ['mcp']\nrequired = true"));
    for (id, is_kept) in [("without", false), ("with", true)] {
        bench.plan(
            &format!("model = 'mock-model'\nskills = {is_kept}\nmcp_servers = {is_kept}"),
            &format!("tasks: [{{id: {id}, agent: worker, goal: Do it}}]"),
        );
        bench.run(0);
        let request = &bench.model.requests(id, 1)[0];
        let has_server = offered(request).iter().any(|tool| tool.starts_with("mcp__mine__"));
        assert_eq!([request.to_string().contains("heron"), has_server], [is_kept; 2]);
    }
}

/// Returns the file's new text.
fn add_to_codex_config(bench: &Bench, keys: &str, tables: &str) -> String {
    let path = bench.home.path().join(".codex/config.toml");
    let text = format!("{keys}\n{}\n{tables}\n", fs::read_to_string(&path).unwrap());
    fs::write(path, &text).unwrap();
    text
}

fn the_users_own_profile_holds_and_is_never_written(bench: &Bench) {
    let project = &bench.project;
    project.write("vault/key", "the heron is grey");
    let profile =
        format!("[permissions.mine]\nextends = ':workspace'\nfilesystem = {{ '{}' = 'deny' }}", bench.path("vault"));
    let config = add_to_codex_config(bench, "default_permissions = 'mine'", &profile);
    for (id, tools, may_write) in [("reader", "['read']", false), ("writer", "['read', 'edit']", true)] {
        bench.plan(&format!("tools = {tools}"), &format!("tasks: [{{id: {id}, agent: worker, goal: Do it}}]"));
        bench.model.script(id, 1, [Shell("cat vault/key; touch made; echo $((6 * 7))")]);
        bench.run(0);
        project.ok(&["logs", id]).prints("42");
        assert!(!bench.model.requests(id, 1)[1].to_string().contains("heron"));
        assert_eq!(project.path("made").exists(), may_write);
    }
    assert_eq!(fs::read_to_string(bench.home.path().join(".codex/config.toml")).unwrap(), config);
}

fn its_sandbox_has_the_network_only_if_asked(bench: &Bench) {
    for (id, network, result) in [("closed", false, "No luck."), ("open", true, "by shell")] {
        bench.plan(&format!("network = {network}"), &format!("tasks: [{{id: {id}, agent: worker, goal: Do it}}]"));
        bench.model.script(id, 1, [Shell("\"$DAGBOARD_BIN\" task complete 'by shell'"), Say("No luck.")]);
        bench.run(0);
        assert_has(&bench.project.show(id)["result"], result);
    }
    assert_has(&bench.model.requests("closed", 1)[1], "use the board's MCP tools instead");
}

fn prices_give_an_estimate(bench: &Bench) {
    bench.job("prices = { input = 100, cached_input = 10, output = 1000 }");
    bench.run(0).prints("about $0.15");
    assert_eq!(bench.project.show("job")["usage"], json!({"tokens": 246, "cost": 0.146, "cost_is_estimate": true}));
}

fn a_refused_key_blocks(bench: &Bench) {
    bench.job("");
    bench.model.script("job", 1, [Refuse(401)]);
    bench.run(3);
    assert_has(&bench.project.show("job")["question"], &format!("run `{}", bench.program.name()));
}
