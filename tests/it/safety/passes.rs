//! A pass means that it was checked.

use super::{committed, on_main, plan, question};
use crate::supervising::{has, run};
use crate::support::Project;
use crate::worktrees::sh;
use serde_json::json;

const CHECKED: [(&str, &str); 2] = [("state", "good\n"), ("test.sh", "grep -q good state\n")];

#[test]
fn a_check_of_several_lines_fails_at_its_first_failing_command() {
    let project = committed(&[("dagboard.toml", "merge.verify = [\"false\\ntrue\"]")]);
    plan(
        &project,
        "- {id: a, run: 'true', verify: \"false\\ntrue\"}\n- {id: b, workspace: worktree, run: \"false\\ntouch b\"}",
    );
    run(&project).exits(1);
    assert_eq!(["a", "b"].map(|id| project.show(id)["status"].clone()), ["failed", "done"]);
    project.run(&["merge", "b"]).exits(1).complains("fails the check");
}

#[test]
fn work_that_changes_what_a_check_executes_needs_approval() {
    let rows = [
        ("verify: sh test.sh, run: 'echo true > test.sh'", Some("changed test.sh, which a check executes")),
        ("verify: '[ ! -e test.sh ] || sh test.sh', run: rm test.sh", Some("changed test.sh, which a check executes")),
        (
            "verify: sh test.sh, run: 'echo jobs = 9 > dagboard.toml'",
            Some("changed dagboard.toml, the board's settings"),
        ),
        ("verify: grep good state, run: 'echo very good > state'", None),
        ("verify: sh new.sh, run: 'echo \"test $DAGBOARD_ATTEMPT = 2\" > new.sh'", None),
    ];
    for workspace in ["worktree", "shared"] {
        for (fields, doubt) in rows {
            let project = committed(&CHECKED);
            plan(&project, &format!("- {{id: a, workspace: {workspace}, {fields}}}"));
            run(&project).exits(if doubt.is_some() { 3 } else { 0 });
            if let Some(doubt) = doubt {
                has(question(&project, "a"), doubt);
                project.ok(&["approve", "a"]);
                run(&project).exits(0);
            }
        }
    }
}

#[test]
fn a_new_makefile_that_takes_the_place_of_the_old_needs_approval() {
    for workspace in ["worktree", "shared"] {
        let project = committed(&[("Makefile", "test:\n\tfalse\n")]);
        plan(
            &project,
            &format!("- {{id: a, workspace: {workspace}, verify: make test, run: 'echo test: > GNUmakefile'}}"),
        );
        run(&project).exits(3);
        has(question(&project, "a"), "changed GNUmakefile, which a check executes");
    }
}

#[test]
fn a_secret_that_a_worker_committed_and_removed_stays_out_of_the_history() {
    let project = committed(&[("app", "")]);
    project.write(
        "~/work.sh",
        "echo KEY=hush > .env; echo 1 > app; touch draft; git add -A; git commit -qm one
git rm -q .env draft; echo 2 > app; git commit -qam two",
    );
    plan(&project, "- {id: a, workspace: worktree, run: sh ~/work.sh}");
    run(&project).exits(0);
    project.ok(&["merge", "a", "--no-squash"]);
    let history = sh(&project, "git log --name-only --format=%s main");
    has(history.as_str(), "one\n\napp\ndraft");
    assert!(!history.contains(".env"), "{history}");
}

#[test]
fn a_weakened_check_is_asked_about_until_it_is_put_back() {
    for workspace in ["worktree", "shared"] {
        let project = committed(&CHECKED);
        let script = "case $DAGBOARD_ATTEMPT in 1) echo true > test.sh; exit 1;; 3) echo grep -q good state > test.sh; cat;; esac";
        plan(&project, &format!("- {{id: a, workspace: {workspace}, verify: sh test.sh, run: '{script}'}}"));
        run(&project).exits(3);
        project.ok(&["unblock", "a", "--context", "Put it back"]);
        run(&project).exits(0);
        has(project.show("a")["result"].clone(), "An earlier attempt changed test.sh, which a check executes.");
    }
}

#[test]
fn a_parent_cannot_weaken_the_check_of_its_child_and_resolving_it_lands_nothing() {
    let project = committed(&CHECKED);
    plan(
        &project,
        "- {id: a, workspace: worktree, run: 'echo bad > state; echo true > test.sh'}
- {id: b, parents: [a], merge: auto, run: touch b, verify: sh test.sh}",
    );
    run(&project).exits(3).prints("a needs your approval");
    project.ok(&["resolve", "a", "--result", "fine"]);
    run(&project).exits(3).prints("nobody has reviewed the work of a, which changed test.sh");
    project.run(&["merge", "b", "--no-verify"]).exits(1).complains("dagboard approve b");
    project.run(&["pr", "a"]).exits(1).complains("awaits your review");
    assert_eq!(on_main(&project), "state test.sh");
    project.ok(&["approve", "b"]);
    run(&project).exits(0);
    assert_eq!(on_main(&project), "b state test.sh");
}

#[test]
fn secrets_huge_files_and_dependency_folders_are_named_and_held_back() {
    let project = committed(&[("web/node_modules/kept.js", "1")]);
    project.write(
        "~/work.sh",
        "mkdir -p api/node_modules/left api/env; touch api/node_modules/left/.env api/env/pyvenv.cfg web/node_modules/more.js
echo KEY=1 | tee .env.example > api/.env.local
printf -- '-----BEGIN RSA PRIVATE KEY-----\\nmade up\\n' > 'deploy: key'
echo 'const START = \"-----BEGIN RSA PRIVATE KEY-----\";' > pem.js
dd if=/dev/zero of=core bs=1000000 seek=51 count=0",
    );
    plan(&project, "- {id: a, workspace: worktree, merge: auto, run: sh ~/work.sh}");
    run(&project).exits(3);
    assert_eq!(
        question(&project, "a"),
        "added api/.env.local and deploy: key, which may hold secrets; added core, of over 50 MB; \
         added api/env/ and api/node_modules/, which an installer or a build fills"
    );
    assert_eq!(on_main(&project), "web/node_modules/kept.js");
    project.ok(&["approve", "a"]);
    run(&project).exits(0);
    has(on_main(&project), "api/.env.local");
}

#[test]
fn a_redo_sets_aside_the_artifacts_of_the_withdrawn_work_and_nothing_else() {
    for workspace in ["shared", "worktree"] {
        let project = committed(&[("notes.md", "mine\n")]);
        plan(
            &project,
            &format!(
                "- {{id: a, workspace: {workspace}, max_attempts: 1, artifacts: [prices, out, notes.md], \
                 run: '[ \"$DAGBOARD_ANSWER\" ] || {{ mkdir out; echo old | tee prices out/rows >> notes.md; }}'}}"
            ),
        );
        run(&project).exits(0);
        project.ok(&["redo", "a", "--context", "Euros"]);
        run(&project).exits(1).prints("missing artifacts: prices, out\n");
        assert_eq!(sh(&project, "cd .dagboard/set-aside/*; grep -r . | sort"), "out/rows:old\nprices:old");
    }
}

#[test]
fn a_named_check_is_looked_up_as_it_runs_and_a_missing_program_costs_no_attempt() {
    let project = Project::new();
    let set = |command: &str| project.write("dagboard.toml", format!("checks.test = '{command}'"));
    set("no-such-runner --all");
    project.run(&["doctor"]).exits(1).prints("check test: the program `no-such-runner` was not found on PATH");
    plan(&project, "- {id: a, run: 'true', checks: [test], max_attempts: 1}");
    run(&project).exits(3);
    has(
        question(&project, "a"),
        "its check `no-such-runner --all` cannot run: the program `no-such-runner` was not found",
    );
    let _host = project.serve(&[]);
    set("sh -c no-such-runner");
    project.ok(&["retry", "a"]);
    project.until_status("a", "failed");
    project.write("dagboard.toml", "");
    project.ok(&["retry", "a"]);
    has(project.until_status("a", "blocked")["question"].clone(), "no longer under [checks]");
    set("echo mended");
    project.ok(&["retry", "a"]);
    project.until_status("a", "done");
    set("echo since");
    assert_eq!(
        project.ok(&["mission", "report", "plan", "--json"]).json()["tasks"][0]["checks"],
        json!(["`echo mended` passed"])
    );
}

#[test]
fn a_background_job_that_had_to_be_killed_is_named() {
    let project = Project::with_plan(
        "tasks:
- {id: job, run: 'sleep 611 &'}
- {id: meant, run: 'sleep 612 &', linger: 10ms}
- {id: daemon, run: 'setsid sleep 613 &'}
- {id: brief, run: 'sleep 0.1 &'}",
    );
    run(&project).exits(3);
    has(question(&project, "job"), "left `sleep 611`, which the board had to kill");
    assert_eq!(["meant", "daemon", "brief"].map(|id| project.show(id)["status"].clone()), ["done"; 3]);
    project.ok(&["approve", "job"]);
    run(&project).exits(0);
}

#[test]
fn a_spawner_is_told_of_its_task_that_can_no_longer_run() {
    let project = Project::with_plan(
        "tasks:
- {id: fetch, run: 'false', max_attempts: 1}
- {id: lead, can_spawn: true, run: '[ $DAGBOARD_ATTEMPT -gt 1 ] && exec cat > told; dagboard add --id index --parent fetch -- true; dagboard task complete'}",
    );
    run(&project).exits(1);
    project.ok(&["cancel", "fetch"]);
    run(&project).exits(1);
    has(project.read("told"), "index waits for fetch, which was cancelled");
    assert_eq!(project.outcomes("lead").len(), 2);
}

#[test]
fn a_result_is_passed_on_whole_and_as_data_or_not_at_all() {
    let project = Project::with_plan(
        "tasks:
- {id: ids, run: seq 5000}
- {id: rows, run: 'echo \"[$(seq -s, 5000)]\"'}
- {id: option, run: [echo, --output=notes]}
- {id: count, env: {IDS: '{{ids.output}}'}, run: 'true'}
- {id: last, run: [echo, '{{rows.output.4999}}']}
- {id: sorted, run: [sort, '{{option.result}}']}",
    );
    run(&project).exits(3);
    has(question(&project, "count"), "the result of ids is only the end of what it printed");
    has(question(&project, "sorted"), "could take for an option");
    assert_eq!(project.show("last")["result"], "5000");
    let script = "print('{{ids.result}}')";
    project.run(&["add", "--mission", "plan", "--", "python3", "-c", script]).exits(2).complains("would run as code");
}
