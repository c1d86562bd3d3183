//! Agents get only the secrets that are passed to them, and no secret's value is kept or sent.

use crate::supervising::has;
use crate::support::{Project, Ran, until};
use crate::worktrees::{sh, with_identity};

const VARIABLES: [(&str, &str); 5] = [
    ("CLOUD_SECRET", "made-up-cloud-1"),
    ("SSH_AUTH_SOCK", "/run/agent"),
    ("NPM_TOKEN", "made-up-npm-2"),
    ("OWN_TOKEN", "made-up-own-3"),
    ("ANTHROPIC_API_KEY", "made-up-model-4"),
];

fn with_secrets(project: &Project, args: &[&str]) -> Ran {
    Ran::of(project.command(args).envs(VARIABLES))
}

#[test]
fn an_agent_its_checks_and_what_it_spawns_get_only_the_secrets_that_are_passed() {
    for project in [with_identity(""), with_identity("").without_sandbox()] {
        project.write("~/tell", "#!/bin/sh\necho $1 $(env | grep -E 'made-up|^SSH_AUTH' | cut -d= -f1 | sort)");
        project.write(
            "dagboard.toml",
            "pass_env = ['NPM_*']\n[agents.dev]\ncan_spawn = true\npass_env = ['OWN_TOKEN']
command = 'touch new; dagboard add --id spawned -- ~/tell got; ~/tell agent'\n[agents.other]\ncommand = '~/tell got'",
        );
        project.write(
            "plan.yaml",
            "tasks: [{id: dev, agent: dev, goal: Go, verify: [~/tell check]}, {id: other, agent: other, goal: Go}, {id: own, run: ~/tell got}]",
        );
        with_secrets(&project, &["run", "plan.yaml", "--headless"]).exits(0);
        with_secrets(&project, &["merge", "dev"]).exits(0);
        let passed = "ANTHROPIC_API_KEY NPM_TOKEN OWN_TOKEN\n";
        project.ok(&["logs", "dev"]).prints(&format!("agent {passed}")).prints(&format!("check {passed}"));
        has(sh(&project, "cat .dagboard/attempts/*-merge.log"), &format!("check {passed}"));
        let got = [
            "got ANTHROPIC_API_KEY NPM_TOKEN OWN_TOKEN",
            "got ANTHROPIC_API_KEY NPM_TOKEN",
            "got ANTHROPIC_API_KEY CLOUD_SECRET NPM_TOKEN OWN_TOKEN SSH_AUTH_SOCK",
        ];
        assert_eq!(["spawned", "other", "own"].map(|id| project.show(id)["result"].clone()), got);
    }
}

#[test]
fn a_secrets_value_is_masked_wherever_a_worker_puts_it() {
    let project = with_identity(
        r#"- {id: prints, run: 'printf "made-up-"; sleep 0.1; echo cloud-1'}
- {id: fails, max_attempts: 1, run: 'set -x; false $NPM_TOKEN'}
- {id: checked, max_attempts: 1, run: 'true', verify: ['echo $NPM_TOKEN; false']}
- {id: asks, run: 'dagboard task progress $OWN_TOKEN; dagboard task block "Is it $OWN_TOKEN?" --option $NPM_TOKEN'}
- {id: spawns, can_spawn: true, max_attempts: 1, run: 'dagboard add -- echo $OWN_TOKEN'}
- {id: commits, run: 'touch new; git add new; git commit -qm "With $NPM_TOKEN"; dagboard task complete $OWN_TOKEN --metadata "[\"$OWN_TOKEN\"]"'}"#,
    );
    project.write("dagboard.toml", "on_event = 'cat >> ~/sent'\nmerge.verify = ['echo $CLOUD_SECRET']");
    with_secrets(&project, &["run", "plan.yaml", "--headless"]).exits(3);
    with_secrets(&project, &["merge", "commits", "--no-squash"]).exits(0);
    assert_eq!(project.show("prints")["result"], "[secret CLOUD_SECRET]");
    project.ok(&["logs", "spawns"]).prints("write $OWN_TOKEN in its place");
    until("the alerts are sent", || {
        std::fs::read_to_string(project.path("~/sent")).ok()?.contains("[secret OWN_TOKEN]").then_some(())
    });
    sh(
        &project,
        "dagboard export --fixture > ~/fixture; dagboard mission report plan > ~/report; git log main > ~/history",
    );
    has(project.read("~/history"), "With [secret NPM_TOKEN]");
    assert_eq!(sh(&project, "grep -rlE 'made-up-(cloud|npm|own)' .dagboard ~ || true"), "");
}

#[test]
fn a_masked_result_is_not_passed_on_and_a_withheld_variable_is_named() {
    let project = Project::with_plan(
        "tasks:
- {id: a, run: echo $NPM_TOKEN}
- {id: b, run: [echo, '{{a.result}}']}
- {id: c, agent: dev, goal: Go, max_attempts: 1, verify: ['set -u; test $OWN_TOKEN']}",
    );
    project.write("dagboard.toml", "agents.dev.command = 'cat > ~/brief'");
    with_secrets(&project, &["run", "plan.yaml", "--headless"])
        .exits(3)
        .prints("the result of a had the value of the secret NPM_TOKEN")
        .prints("OWN_TOKEN is kept from agents, unless `pass_env`");
    has(project.read("~/brief"), "do not get CLOUD_SECRET");
}

#[test]
fn pass_env_takes_only_names() {
    let project = Project::with_plan("tasks: [{id: a, run: 'true'}]");
    project.write("dagboard.toml", "pass_env = ['$NPM_TOKEN']");
    project.run(&["check", "plan.yaml"]).exits(2).complains("only the names of variables");
}
