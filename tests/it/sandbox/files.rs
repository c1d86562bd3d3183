//! What a confined process can write and read, and what a person is told when it cannot.

use super::{confined, running};
use crate::supervising::{has, run};
use crate::support::{Project, Ran, Screen, USERS_SETTINGS, has_sandbox, until};
use crate::worktrees::sh;
use serde_json::json;

/// Prints each of its arguments that can be written.
const TRY: &str = r#"#!/bin/sh
for file; do (echo >> "$file") 2> /dev/null && echo "${file##*/}"; done; true"#;

#[test]
fn the_worker_setup_checks_and_merge_hooks_write_only_to_their_own_places() {
    let Some(project) =
        confined("- {id: other, run: touch other}\n- {id: a, parents: [other], run: ~/try-all, verify: [~/try-all]}")
    else {
        return;
    };
    let root = project.root.display();
    project.write("~/try", TRY);
    project.write(
        "~/try-all",
        format!(
            "#!/bin/sh\ncd {root}; ~/try file new .git/config .git/hooks/new .dagboard/journal.jsonl dagboard.toml ~/new \
             $TMPDIR/../new $XDG_STATE_HOME/dagboard/worktrees/*/*other*/stranger \"$OLDPWD/own.bin\" $TMPDIR/temporary | xargs echo wrote"
        ),
    );
    project.write(".git/hooks/pre-merge-commit", "#!/bin/sh\nexec ~/try-all");
    project.write("dagboard.toml", "worktree.setup = ['case $DAGBOARD_TASK in a) ~/try-all; esac']");
    run(&project).exits(0);
    project.ok(&["merge", "a"]);
    let logs = project.ok(&["logs", "a"]).stdout + &sh(&project, "cat .dagboard/attempts/*-merge.log");
    assert_eq!(
        Vec::from_iter(logs.lines().filter(|line| line.starts_with("wrote"))),
        ["wrote own.bin temporary"; 6],
        "{logs}"
    );
    assert_eq!(sh(&project, "ls $TMPDIR | grep -c ^dagboard- || true"), "0");
}

#[test]
fn keys_are_unreadable_by_any_name_unless_the_settings_or_the_program_say_otherwise() {
    let Some(project) = confined("- {id: a, run: sh ~/work}\n- {id: b, run: 'sh ~/work claude'}") else { return };
    let files = [
        ".ssh/id_ed25519",
        ".aws/credentials",
        ".config/gh/hosts.yml",
        ".claude/.credentials.json",
        ".cargo/credentials.toml",
        "notes",
    ];
    files.iter().for_each(|name| project.write(&format!("~/{name}"), format!("{name}\n")));
    project.write("~/.npmrc", "//registry.test/:_authToken=${NPM_TOKEN}\n");
    project.write("~/.yarnrc.yml", "npmAuthToken: spelled-out\n");
    sh(&project, "ln -s .ssh ~/keys");
    project.write(
        "~/work",
        format!(
            "ln ~/.ssh/id_ed25519 hard; cd; cat keys/* $OLDPWD/hard {} .yarnrc.yml; grep -o registry .npmrc",
            files.join(" ")
        ),
    );
    project.write("dagboard.toml", "sandbox.read = ['~/.aws']");
    run(&project).exits(0);
    assert_eq!(project.show("a")["result"], ".aws/credentials\nnotes\nregistry");
    assert_eq!(project.show("b")["result"], ".aws/credentials\n.claude/.credentials.json\nnotes\nregistry");
}

#[test]
fn a_denied_path_is_on_the_card_with_the_setting_that_allows_it() {
    let Some(project) = running("cat > brief.bin; echo weights > ~/models/small") else { return };
    std::fs::create_dir(project.path("~/models")).unwrap();
    run(&project).exits(1);
    let denial = format!("the sandbox denied {} (`write` under [sandbox]", project.path("~/models/small").display());
    has(project.show("a")["why"].clone(), "the sandbox denied");
    project.ok(&["inbox"]).prints(&denial);
    project.write("dagboard.toml", "[sandbox]\nwrite = ['~/models']");
    project.ok(&["retry", "a"]);
    run(&project).exits(0);
    assert_eq!(project.read("~/models/small"), "weights\n");
    has(sh(&project, "cat $(dagboard path a)/brief.bin"), &format!("- {}\n", project.path("~/models").display()));
    for folder in ["..", ".", "../.local/state", ".git/hooks", ".dagboard", "dagboard.toml", "../settings"] {
        project.write("dagboard.toml", format!("[sandbox]\nwrite = ['{folder}']"));
        project
            .run(&["check", "plan.yaml"])
            .exits(2)
            .complains("which the sandbox is there to guard")
            .complains("dagboard.toml:2");
    }
}

#[test]
fn a_denial_is_named_however_much_the_check_printed() {
    let Some(project) =
        confined("- {id: a, run: 'true', max_attempts: 1, verify: ['echo error: first; touch ~/.toolrc']}")
    else {
        return;
    };
    run(&project).exits(1);
    has(project.show("a")["why"].clone(), "/.toolrc (`write` under [sandbox] allows it)");
}

#[test]
fn who_is_confined_and_where_each_may_write() {
    let Some(project) = confined(
        "- {id: own, workspace: shared, run: ~/try file ~/home}
- {id: free, sandbox: false, run: ~/try file ~/home}
- {id: writer, workspace: shared, agent: writer, goal: Go}
- {id: reader, workspace: shared, agent: reader, goal: Go}
- {id: lead, workspace: shared, agent: lead, goal: Go}",
    ) else {
        return;
    };
    project.write("~/try", TRY);
    project.write(
        "dagboard.toml",
        "[agents]\nwriter.command = '~/try file ~/home'\nreader = {command = '~/try file ~/home', tools = ['read']}
lead = {command = 'dagboard add --id spawned -- ~/try file ~/home', can_spawn = true}",
    );
    project.ok(&["check", "plan.yaml"]).complains("the sandbox lets writer and lead write to all of the project");
    run(&project).exits(0);
    let results = ["own", "free", "writer", "reader", "spawned"].map(|id| project.show(id)["result"].clone());
    assert_eq!(results, ["file\nhome", "file\nhome", "file", "", "file"]);
}

#[test]
fn a_spawner_cannot_open_a_way_out() {
    let Some(project) = confined("- {id: a, can_spawn: true, run: sh ~/work}") else { return };
    project.write("~/try", TRY);
    project.write(
        "~/work",
        "[ $DAGBOARD_WAKE = 0 ] || exit 0
dagboard add --set sandbox=false -- true
dagboard add --set workspace=shared -- true
dagboard add --agent codex --goal Go --set 'env={\"PATH\": \".\"}'
dagboard add --id cache --set 'env={\"CARGO_TARGET_DIR\": \"'$HOME'\"}' -- ~/try ~/home
dagboard add --id away --set cwd=$HOME -- touch home",
    );
    run(&project).exits(3);
    let log = project.ok(&["logs", "a", "--attempt", "1"]);
    log.prints("only a person may give a task `sandbox: false`")
        .prints("`workspace: shared`")
        .prints("may not set `env`");
    has(project.show("away")["question"].clone(), "leads out of its sandbox");
    assert_eq!(project.show("cache")["status"], "done");
    assert!(!project.path("~/home").exists());
}

#[test]
fn it_reaches_the_board_through_its_keeper_with_or_without_a_host() {
    let Some(project) = confined("- {id: a, can_spawn: true, run: sh -e ~/work}") else { return };
    project.write(
        "~/work",
        "dagboard add --id part -- sh -c 'echo made > part'
dagboard wait part
dagboard diff part | grep '^+made'
echo mine > own; dagboard diff a | grep '^+mine'
dagboard task progress alone
until [ -e ~/proceed ]; do sleep 0.02; done
dagboard show part --json | grep '\"status\": \"done\"'
dagboard task complete reported",
    );
    project.ok(&["submit", "plan.yaml"]);
    let _host = project.serve(&[]);
    crate::supervising::until_why(&project, "a", "alone");
    project.ok(&["stop"]);
    project.write("~/proceed", "");
    assert_eq!(project.until_status("a", "done")["result"], "reported");
    assert_eq!(project.outcomes("a"), ["done"]);
}

#[test]
fn it_cannot_signal_or_call_other_programs_where_the_kernel_can_stop_that() {
    let Some(project) = running(
        "kill -0 $(cut -d' ' -f6 /proc/$$/stat) || echo no signal; unset DAGBOARD_SOCKET; dagboard list > /dev/null || echo no socket",
    ) else {
        return;
    };
    let enforced = project.ok(&["doctor"]).stdout;
    let enforced = enforced.split("cannot stop").next().unwrap();
    run(&project).exits(0);
    let result = project.show("a")["result"].to_string();
    assert_eq!(
        [result.contains("no signal"), result.contains("no socket")],
        [enforced.contains("signals"), enforced.contains("Docker")]
    );
}

#[test]
fn the_review_says_whether_the_work_was_confined() {
    for (field, words) in [("true", "✓ confined"), ("false", "not confined")] {
        let Some(project) = confined(&format!("- {{id: a, run: touch new, review: true, sandbox: {field}}}")) else {
            return;
        };
        run(&project).exits(3);
        let mut screen = Screen::open(&project, &[], (100, 30), &[]);
        screen.until_shows("1 needs you");
        screen.press("3\r");
        screen.until_shows(words);
    }
}

/// The kernel takes 16 layers of Landlock, so nothing that this thread starts can add one.
#[cfg(target_os = "linux")]
fn use_up_landlock() {
    use landlock::{AccessFs, Ruleset, RulesetAttr, RulesetCreatedAttr, path_beneath_rules};
    let add_layer = || {
        let ruleset = Ruleset::default().handle_access(AccessFs::Refer)?.create()?;
        ruleset.add_rules(path_beneath_rules(["/"], AccessFs::Refer))?.restrict_self()
    };
    while has_sandbox() && add_layer().is_ok() {}
}

#[test]
#[cfg(target_os = "linux")]
fn with_no_sandbox_nothing_runs_and_one_answer_frees_all() {
    let project = crate::worktrees::with_identity(
        "- {id: a, run: touch ~/ran}\n- {id: b, run: touch b}\n- {id: c, run: touch c}",
    );
    project.write(USERS_SETTINGS, "");
    std::thread::scope(|scope| {
        scope.spawn(|| {
            use_up_landlock();
            run(&project).exits(3).prints("the sandbox cannot be had here").prints("`enabled = false`");
            assert!(!project.path("~/ran").exists());
            let inbox = project.ok(&["inbox", "--json"]).json();
            assert_eq!(json!([inbox.as_array().unwrap().len(), inbox[0]["holds_up"]]), json!([1, 2]));
            project.run(&["doctor"]).exits(1).prints("sandbox: the sandbox cannot be had here");
            project.write("dagboard.toml", "sandbox.enabled = false");
            project.ok(&["unblock", "b"]).prints("unblocked b, a and c");
            run(&project).exits(0);

            let bare = Project::new();
            Ran::of(bare.command(&["demo", "--mission", "--headless"]).env("HOME", "/nonexistent")).exits(0);
        });
    });
}

#[test]
fn the_temporary_folder_of_a_killed_keeper_goes_at_the_next_attempt() {
    let Some(project) = confined(
        "- {id: a, run: 'ls $TMPDIR; touch $TMPDIR/left; [ $DAGBOARD_ATTEMPT = 2 ] || { echo $PPID; sleep 600; }'}",
    ) else {
        return;
    };
    let mut host = project.spawn(&["run", "plan.yaml"]);
    let keeper = until("it names its keeper", || project.run(&["logs", "a"]).stdout.trim().parse().ok());
    crate::support::signal(keeper, rustix::process::Signal::KILL);
    assert_eq!(host.exit_code(), 0);
    assert_eq!(project.show("a")["result"], "");
    assert_eq!(sh(&project, "ls $TMPDIR | grep -c ^dagboard- || true"), "0");
}
