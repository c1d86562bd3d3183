//! The merge queue, `pr`, and what the board shows of merges.

use super::{folder, merge_state, sh, with_identity};
use crate::supervising::{has, run};
use crate::support::{Project, is_alive, signal, until};
use rustix::process::Signal;
use serde_json::{Value, json};

/// Every name in a `.calls` file must be in a `.defines` file.
const CHECK: &str = "for name in $(cat *.calls); do cat *.defines | grep -qx $name || { echo no $name; exit 1; }; done";
const AGENT: &str = r#"cat > "$HOME/brief-$DAGBOARD_TASK"
case $DAGBOARD_TASK/$DAGBOARD_ATTEMPT in
  left/1 | right/1) echo $DAGBOARD_TASK > file ;;
  right/2) grep -q '<<<<<<<' file && printf 'left\nright\n' > file ;;
  renames/1) echo welcome > base.defines; echo welcome > base.calls ;;
  calls/1) echo greet > new.calls ;;
  calls/2) cp base.defines new.calls ;;
  *) echo $DAGBOARD_TASK > $DAGBOARD_TASK.txt ;;
esac"#;

#[test]
fn ten_tasks_reach_main_with_one_merge_and_two_fixes_and_every_commit_passes() {
    let ids = ["left", "renames", "a", "right", "b", "calls", "c", "d", "e", "f"];
    let project = with_identity(&ids.map(|id| format!("- {{id: {id}, goal: Do {id}}}\n")).concat());
    project.write("check.sh", CHECK);
    project.write("agent.sh", AGENT);
    project.write("dagboard.toml", "agents.coder.command = ['sh', 'agent.sh']\n[defaults]\nagent = 'coder'\nverify = ['sh check.sh']\nreview = true");
    sh(&project, "echo greet | tee base.defines > base.calls; git add -A; git commit -qm Base; git tag base");
    run(&project).exits(3);
    for id in ids {
        project.ok(&["approve", id]);
    }

    let merged = project.run(&["merge", "--mission", "plan"]).exits(1);
    merged
        .complains("right was not merged: it conflicts with main in file")
        .complains("`sh check.sh`")
        .complains("no greet");
    assert_eq!([merge_state(&project, "right"), merge_state(&project, "calls")], ["conflict", "failed"]);
    project.ok(&["logs", "calls", "--merge"]).prints("no greet");
    project.ok(&["inbox"]).prints("dagboard merge right --fix");

    project.ok(&["merge", "right", "--fix"]);
    project.ok(&["merge", "calls", "--fix"]);
    run(&project).exits(3);
    has(sh(&project, "cat ~/brief-right"), "conflicts with main in file");
    has(sh(&project, "cat ~/brief-calls"), "no greet");
    assert_eq!(project.show("calls")["changed_paths"], json!(["new.calls"]));
    project.ok(&["approve", "right"]).complains("no host is running");
    project.ok(&["approve", "calls"]);
    run(&project).exits(0);

    assert!(ids.iter().all(|id| merge_state(&project, id) == "merged"));
    assert_eq!([project.read("file"), project.read("new.calls")], ["left\nright\n", "welcome\n"]);
    assert_eq!(sh(&project, "git status --porcelain; git rev-list --first-parent --count base..main"), "10");
    sh(
        &project,
        "for commit in $(git rev-list --first-parent base..main); do git checkout -q $commit; sh check.sh; done",
    );
    project.ok(&["inbox"]).prints("nothing needs you");
}

#[test]
fn a_child_of_a_squashed_parent_merges_without_a_false_conflict() {
    let project = with_identity(
        "- {id: a, title: Count to one, run: echo one > file; echo Counted.}
- {id: b, parents: [a], run: echo two > file}",
    );
    run(&project).exits(0);
    project.ok(&["merge", "a", "--squash"]);
    assert_eq!(sh(&project, "git log -1 --format=%B; git rev-list --count HEAD"), "Count to one\n\nCounted.\n\n2");
    assert_eq!(project.show("a")["merge"]["commit"], sh(&project, "git rev-parse HEAD"));
    project.write("dagboard.toml", "merge.squash = true");
    project.ok(&["merge", "b", "--message", "$(Two)"]);
    assert_eq!(sh(&project, "cat file; git log -1 --format=%s; git rev-list --count HEAD"), "two\n$(Two)\n3");
    project.ok(&["merge", "a", "b"]).prints("a is already merged").prints("b is already merged");

    project.ok(&["gc", "--branches", "--dry-run"]).prints("delete: it is merged");
    assert_eq!(sh(&project, "git branch | wc -l"), "3");
    project.ok(&["gc", "--branches"]);
    assert_eq!(sh(&project, "git branch; git worktree list | wc -l"), "* main\n1");
    assert_eq!(merge_state(&project, "b"), "merged");
    project.ok(&["diff", "b", "--stat"]).prints("file | 2 +-");
}

#[test]
fn a_merge_goes_into_another_branch_and_gc_spares_what_is_unmerged() {
    let project = with_identity("- {id: a, run: touch a.txt}\n- {id: b, run: touch b.txt}");
    run(&project).exits(0);
    project.run(&["merge", "a", "--into", "next"]).exits(1).complains("no branch next");
    sh(&project, "git branch next");
    project.ok(&["merge", "a", "--into", "next"]);
    assert_eq!(sh(&project, "git diff --name-only main next; git branch --show-current"), "a.txt\nmain");
    project.ok(&["gc", "--branches"]);
    has(sh(&project, "git branch --list 'dagboard/*' | xargs"), "dagboard/plan/b-");
    assert_eq!(sh(&project, "git branch --list 'dagboard/*' | wc -l"), "1");
    assert_eq!(project.show("b")["worktree"]["path"], Value::Null);
    assert_eq!(sh(&project, "ls $(dagboard path b)"), "b.txt\nfile");
}

#[test]
fn a_task_with_no_agent_is_mended_by_hand_and_no_verify_skips_the_checks() {
    let project =
        with_identity("- {id: a, run: echo one > file}\n- {id: b, run: touch b.txt, verify: ['grep start file']}");
    run(&project).exits(0);
    sh(&project, "echo mine > file; git commit -qam Mine");
    project.run(&["merge", "a", "b"]).exits(1).complains("dagboard shell a").complains("grep start file");
    let place = folder(&project, "a");
    project.run(&["merge", "a", "--fix"]).exits(1).complains(place.to_str().unwrap());
    sh(&project, "echo 'git merge main; true' | dagboard shell a");
    project.run(&["merge", "a"]).exits(1).complains("conflict markers remain in: file");
    std::fs::write(place.join("file"), "both\n").unwrap();
    project.ok(&["merge", "a", "b", "--no-verify"]);
    assert_eq!(sh(&project, "cat file b.txt"), "both");
}

/// Its merge's check writes its process id to `pid`, and waits until `go` exists.
fn with_slow_check(tasks: &str) -> Project {
    let project = with_identity(tasks);
    let check = "cd; echo $$ > pid; until [ -e proceed ]; do sleep 0.02; done";
    project.write("dagboard.toml", format!("merge.verify = ['git rev-parse HEAD >> ~/checked; {check}']"));
    project
}

#[test]
fn a_merge_is_built_again_when_the_target_moves_under_it() {
    let project = with_slow_check("- {id: a, run: touch a.txt}\n- {id: b, run: touch b.txt}");
    run(&project).exits(0);
    let mut first = project.spawn(&["merge", "a"]);
    project.until_pid("~/pid");
    let mut second = project.spawn(&["merge", "b"]);
    second.until_prints("waiting for the merge of a");
    assert_eq!([merge_state(&project, "a"), merge_state(&project, "b")], ["checking", "queued"]);
    sh(&project, "touch mine; git add mine; git commit -qm Mine; touch ~/proceed");
    assert_eq!([first.exit_code(), second.exit_code()], [0, 0]);
    assert_eq!(sh(&project, "tail -n +2 ~/checked"), sh(&project, "git rev-parse HEAD~ HEAD"));
    assert_eq!(sh(&project, "git log -1 --format=%s HEAD~2"), "Mine");
}

#[test]
fn cancel_and_ctrl_c_end_a_merges_checks_and_change_nothing() {
    let project = with_slow_check("- {id: a, run: touch a.txt}");
    run(&project).exits(0);
    let mut merge = project.spawn(&["merge", "a"]);
    let check = project.until_pid("~/pid");
    project.ok(&["cancel", "a"]).prints("out of the merge queue");
    assert!(!is_alive(check));
    assert_eq!(merge.exit_code(), 1);

    sh(&project, "rm ~/pid");
    let mut merge = project.spawn(&["merge", "a"]);
    let check = project.until_pid("~/pid");
    signal(merge.pid(), Signal::INT);
    assert_eq!(merge.exit_code(), 130);
    assert!(!is_alive(check) && !project.path("a.txt").exists());
    assert_eq!((merge_state(&project, "a"), &project.show("a")["status"]), ("unmerged".to_owned(), &json!("done")));
}

#[test]
fn cancel_ends_a_merges_checks_though_the_host_or_the_merge_is_suspended() {
    for suspends_host in [true, false] {
        let project = with_slow_check("- {id: a, run: touch a.txt}");
        run(&project).exits(0);
        let host = project.serve(&[]);
        let merge = project.spawn(&["merge", "a"]);
        let check = project.until_pid("~/pid");
        signal(if suspends_host { host.pid() } else { merge.pid() }, Signal::STOP);
        project.run(&["cancel", "a"]).exits(if suspends_host { 4 } else { 0 });
        assert!(!is_alive(check));
    }
}

#[test]
fn a_host_finishes_a_merge_whose_process_was_killed() {
    let project = with_slow_check("- {id: a, run: touch a.txt}");
    run(&project).exits(0);
    let merge = project.spawn(&["merge", "a"]);
    let check = project.until_pid("~/pid");
    drop(merge);
    until("its check has ended", || (!is_alive(check)).then_some(()));
    project.write("~/proceed", "");
    project.ok(&["serve", "--until-done"]);
    assert_eq!(sh(&project, "ls a.txt; tail -n 1 ~/checked"), format!("a.txt\n{}", sh(&project, "git rev-parse HEAD")));
}

#[test]
fn an_automatic_merge_outlives_its_host_and_stop_now_puts_it_back() {
    let project = with_slow_check("- {id: a, run: touch a.txt, merge: auto}");
    let mut host = project.spawn(&["run", "plan.yaml", "--headless"]);
    let check = project.until_pid("~/pid");
    project.ok(&["stop", "--now"]);
    host.exit_code();
    assert!(!is_alive(check));
    assert_eq!(merge_state(&project, "a"), "queued");

    sh(&project, "rm ~/pid");
    let host = project.serve(&[]);
    project.until_pid("~/pid");
    drop(host);
    project.write("~/proceed", "");
    until("it is merged", || (merge_state(&project, "a") == "merged").then_some(()));
    assert!(project.path("a.txt").exists());
}

#[test]
fn unmerged_work_is_last_in_the_inbox_until_it_is_merged_even_by_hand() {
    let project = with_identity(
        "- {id: a, run: touch a.txt}
- {id: b, parents: [a], run: touch b.txt}
- {id: c, run: touch c.txt}
- {id: idle, run: 'true'}
- {id: shared, ask: 'Go?'}",
    );
    run(&project).exits(3);
    let inbox = || {
        let items = project.ok(&["inbox", "--json"]).json();
        let mut kinds: Vec<_> = items
            .as_array()
            .unwrap()
            .iter()
            .map(|item| format!("{} {}", item["kind"], item["id"]).replace('"', ""))
            .collect();
        if let Some((_, merges)) = kinds.split_first_mut() {
            merges.sort();
        }
        kinds
    };
    assert_eq!(inbox(), ["question shared", "merge b", "merge c"]);
    let shared = project.show("shared");
    assert!(shared["worktree"].is_null() && shared["merge"].is_null());
    let branch = |id| project.show(id)["worktree"]["branch"].as_str().unwrap().to_owned();
    assert_eq!(project.show("b")["worktree"]["head"], sh(&project, &format!("git rev-parse {}", branch("b"))));

    sh(
        &project,
        &format!(
            "git merge -q --no-ff -m Hand {}; git merge -q --squash {}; git commit -qm Squashed",
            branch("b"),
            branch("c")
        ),
    );
    assert_eq!(inbox(), ["question shared"]);
    assert_eq!(project.show("a")["merge"]["commit"], sh(&project, "git rev-parse HEAD~"));
    sh(&project, "git reset -q --hard HEAD~");
    assert_eq!(inbox(), ["question shared", "merge c"]);
    project.ok(&["unblock", "shared", "--context", "yes"]);
    project.ok(&["wait"]);
}

#[test]
fn pr_pushes_the_branch_and_runs_the_program_in_the_worktree() {
    let project = with_identity("- {id: a, run: touch a.txt}");
    run(&project).exits(0);
    project.write("dagboard.toml", "merge.pr = 'git rev-parse --abbrev-ref @{upstream}; ls'");
    project.run(&["pr", "a"]).exits(1).complains("no remote");
    sh(&project, "git init -q --bare ~/remote; git remote add origin ~/remote; touch $(dagboard path a)/by-hand");
    project.run(&["pr", "a"]).exits(1).complains("origin has no branch main");
    sh(&project, "git push -q origin main; cp dagboard.toml ~/settings");
    project.write("dagboard.toml", "merge.pr = ['no-such-program']");
    project.run(&["pr", "a"]).exits(1).complains("no-such-program");
    sh(&project, "cp ~/settings dagboard.toml");
    project.ok(&["pr", "a"]).prints("origin/dagboard/plan/a-").prints("a.txt");
    let worktree = &project.show("a")["worktree"];
    let pushed = sh(&project, &format!("git -C ~/remote ls-tree --name-only {}", worktree["branch"]));
    assert_eq!(pushed, ".gitignore\na.txt\nby-hand\nfile");
}

#[test]
fn a_merge_that_was_handed_back_replays() {
    let project = with_identity("- {id: a, agent: coder, goal: Write}");
    project.write("dagboard.toml", "agents.coder.command = 'echo $DAGBOARD_ATTEMPT > file'");
    run(&project).exits(0);
    sh(&project, "echo mine > file; git commit -qam Mine");
    project.run(&["merge", "a"]).exits(1);
    project.ok(&["merge", "--mission", "plan", "--fix"]);
    run(&project).exits(0);
    project.write("again.json", project.ok(&["export", "--fixture"]).stdout);
    let replayed = project.ok(&["replay", "again.json"]);
    replayed.prints("#2").prints("merged");
}

#[test]
fn a_child_that_undoes_its_parents_work_lands_too() {
    let project = with_identity("- {id: a, run: echo debug > file}\n- {id: b, parents: [a], run: echo start > file}");
    run(&project).exits(0);
    assert_eq!(merge_state(&project, "b"), "unmerged");
    project.ok(&["merge", "a", "b"]);
    assert_eq!(project.read("file"), "start\n");
}

#[test]
fn a_failed_check_is_not_escaped_by_asking_again_or_by_merging_unasked() {
    let tasks = |merge| {
        format!(
            "- {{id: x, run: touch x, verify: ['! test -e y'], merge: {merge}}}\n- {{id: y, run: touch y, verify: ['! test -e x'], merge: {merge}}}"
        )
    };
    let project = with_identity(&tasks("manual").replace("verify: ['! test -e x'], ", ""));
    run(&project).exits(0);
    project.run(&["merge", "x", "y"]).exits(1);
    project.run(&["merge", "y"]).exits(1).complains("! test -e y");

    let project = with_identity(&tasks("auto").replace("verify: ['! test -e x'], ", "parents: [gate], "));
    project.write("plan.yaml", project.read("plan.yaml") + "\n- {id: gate, ask: 'Go?'}");
    run(&project).exits(3);
    project.ok(&["unblock", "gate"]);
    run(&project).exits(1);
    assert_eq!([merge_state(&project, "x"), merge_state(&project, "y")], ["merged", "failed"]);
    project.run(&["wait"]).exits(1);
    project.run(&["wait", "y"]).exits(1);
    project.ok(&["wait", "x"]);
    project.run(&["serve", "--until-done"]).exits(1).prints("y could not be merged");
    project.ok(&["archive", "y"]);
    project.ok(&["serve", "--until-done"]);
}

#[test]
fn a_merge_brings_none_of_another_branchs_commits_and_goes_onto_a_detached_head_only_if_asked() {
    let project = with_identity("- {id: a, run: touch a.txt}");
    sh(&project, "git switch -qc trial; touch trial.txt; git add trial.txt; git commit -qm Trial");
    run(&project).exits(0);
    sh(&project, "git switch -q --detach main");
    project.ok(&["diff", "a", "--all", "--stat"]).prints("1 file changed");
    project.run(&["merge", "a"]).exits(1).complains("--into HEAD");
    project.ok(&["merge", "a", "--into", "HEAD"]).prints("merged a");
    assert_eq!(sh(&project, "git diff --name-only main HEAD; git log --format=%s"), "a.txt\na\nStart");
}
