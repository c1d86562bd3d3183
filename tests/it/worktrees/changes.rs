//! The six promises about changes, each where it meets another feature.

use super::{folder, merge_state, sh, with_identity};
use crate::supervising::{has, run};
use crate::support::{Project, is_alive, signal, until};
use rustix::process::Signal;
use serde_json::{Value, json};

fn files_on_main(project: &Project) -> String {
    sh(project, "git ls-tree -r --name-only main | grep -v -x -e file -e .gitignore | xargs")
}

fn last_saved(project: &Project, id: &str) -> String {
    let saved = project.show(id)["worktree"]["saved"].clone();
    saved.as_array().unwrap().last().unwrap()["ref"].as_str().unwrap().to_owned()
}

#[test]
fn each_task_lands_as_one_commit_with_its_title_or_its_workers_message() {
    let project = with_identity(
        "- {id: size, workspace: shared, run: echo 50}
- {id: api, goal: 'Page by {{size.result}}', run: 'touch api; git add api; git commit -qm wip; echo It pages.'}
- {id: docs, parents: [api], agent: writer, goal: Write}",
    );
    let writer = "cat > ~/brief; touch docs; dagboard task complete Wrote --commit-message 'docs: say how to page'";
    project.write("dagboard.toml", format!("agents.writer.command = \"{writer}\""));
    run(&project).exits(0);
    has(sh(&project, "cat ~/brief"), "latest subjects:\n```\nStart\n```");
    project.ok(&["merge", "docs"]).prints("2 files changed").prints("with api");
    assert_eq!(
        sh(&project, "git log --format='%an: %s/%b' | xargs"),
        "Test: docs: say how to page/ Test: Page by 50/It pages. Test: Start/"
    );
    assert_eq!(project.show("api")["merge"]["commit"], sh(&project, "git rev-parse HEAD~"));
}

#[test]
fn no_squash_keeps_the_workers_commits_and_neither_the_boards_nor_a_copied_file() {
    let project = with_identity(
        "- id: a
  review: true
  run: |
    [ $DAGBOARD_ATTEMPT = 2 ] || { touch private; exit; }
    git rm -q private; echo none > .gitignore; touch one; git add -A; git commit -qm First --author 'Agent <a@example.com>'; touch two",
    );
    project.write("dagboard.toml", "worktree.copy = ['key.bin']");
    project.write("key.bin", "secret");
    run(&project).exits(3);
    project.ok(&["unblock", "a", "--context", "Remove that"]);
    run(&project).exits(3);
    assert_eq!(project.show("a")["changed_paths"], json!([".gitignore", "one", "two"]));
    sh(&project, "dagboard approve a; touch mine; git add mine; git commit -qm Mine; dagboard merge a --no-squash");
    assert_eq!(
        sh(&project, "git log --topo-order --format='%an:%s' | xargs"),
        "Test:Merge plan/a Test:a Agent:First Test:Mine Test:Start"
    );
    assert_eq!(sh(&project, "git log --format= --name-only | sort -u | xargs"), ".gitignore file mine one two");
    assert_eq!(project.read("key.bin"), "secret");
}

#[test]
fn what_a_worker_merged_in_is_not_its_change_even_once_the_person_has_dropped_it() {
    let person = "git -C $DAGBOARD_DIR/..";
    let project = with_identity(&format!(
        "- {{id: a, run: 'touch $DAGBOARD_DIR/../oops own; {person} add oops; {person} commit -qm Oops; git merge -q main; {person} reset -q --hard HEAD~'}}"
    )).without_sandbox();
    run(&project).exits(0);
    assert_eq!(project.show("a")["changed_paths"], json!(["own"]));
    project.ok(&["merge", "a"]);
    assert_eq!(files_on_main(&project), "own");
}

#[test]
fn a_worker_that_resets_or_rebases_keeps_its_parents_work_and_its_own_deletions() {
    let project = with_identity(
        "- {id: p, run: touch kept doomed}
- {id: resets, parents: [p], run: git reset -q --hard main; touch own, verify: [test -e kept]}
- {id: amends, parents: [p], run: git rm -q doomed; git commit -q --amend --no-edit}",
    );
    run(&project).exits(0);
    assert_eq!(
        [&project.show("resets")["changed_paths"], &project.show("amends")["changed_paths"]],
        [&json!(["own"]), &json!(["doomed"])]
    );
    project.ok(&["merge", "resets", "amends"]);
    assert_eq!(files_on_main(&project), "kept own");
}

#[test]
fn a_worker_that_resets_to_main_and_later_merges_it_deletes_none_of_its_files() {
    let project = with_identity(
        "- {id: p, run: echo parent > file}
- id: a
  parents: [p]
  review: true
  run: |
    commit() { (cd $DAGBOARD_DIR/..; echo $1 > $2; git add $2; git commit -qm $1); }
    if [ $DAGBOARD_ATTEMPT = 1 ]; then commit person file; commit first one; git reset -q --hard main; touch own
    else commit second two; git merge -q -X ours main; fi",
    )
    .without_sandbox();
    run(&project).exits(3);
    project.ok(&["unblock", "a", "--context", "Merge main"]);
    run(&project).exits(3);
    sh(&project, "dagboard approve a; dagboard merge a");
    assert_eq!(files_on_main(&project), "one own two");
}

#[test]
fn work_that_takes_back_part_of_its_parents_is_not_merged_by_merging_the_parent() {
    let project = with_identity(
        "- {id: adds, run: touch kept doomed}
- {id: removes, parents: [adds], run: rm doomed}
- {id: looks, parents: [removes], run: 'true'}",
    );
    run(&project).exits(0);
    project.ok(&["merge", "adds"]);
    assert_eq!(project.show("removes")["merge"]["state"], "unmerged");
    project.ok(&["merge", "looks"]);
    assert_eq!(files_on_main(&project), "kept");
}

#[test]
fn an_edit_follows_a_file_that_the_target_has_renamed() {
    let project = with_identity("- {id: a, run: echo more >> file}");
    run(&project).exits(0);
    sh(&project, "git mv file renamed; git commit -qm Rename; dagboard merge a");
    assert_eq!(project.read("renamed"), "start\nmore\n");
}

#[test]
fn a_merge_stops_at_work_that_is_not_done_and_names_it() {
    let project = with_identity(
        r#"- id: lead
  can_spawn: true
  review: true
  run: |
    [ $DAGBOARD_WAKE = 0 ] || exit 0
    touch draft
    dagboard add --id needs --set 'verify=["test -e draft"]' -- touch needs
    dagboard add --id deletes -- rm draft
    dagboard add --id apart -- touch apart"#,
    );
    run(&project).exits(3);
    project
        .run(&["merge", "needs"])
        .exits(1)
        .complains("work of plan/lead")
        .complains("fails the check `test -e draft`");
    project.run(&["merge", "deletes"]).exits(1).complains("work of plan/lead").complains("does not apply");
    project.ok(&["merge", "apart"]);
    assert_eq!(files_on_main(&project), "apart");
    sh(&project, "dagboard approve lead; dagboard merge needs deletes --no-verify");
    assert_eq!(files_on_main(&project), "apart needs");
}

#[test]
fn a_reconciliation_lands_as_one_commit_whichever_rival_was_merged_first() {
    for first in [None, Some("a"), Some("b")] {
        let project = with_identity(
            "- {id: a, title: One, run: echo one > file; touch a}
- {id: b, title: Two, run: echo two > file; touch b}
- {id: join, parents: [a, b], run: touch join}",
        );
        project.write("dagboard.toml", "reconciler = 'mender'\nagents.mender.command = 'echo both > file'");
        run(&project).exits(0);
        assert_eq!(project.show("reconcile-1")["changed_paths"], json!(["file"]));
        first.map(|id| project.ok(&["merge", id]));
        project.ok(&["merge", "join"]);
        assert_eq!([files_on_main(&project), project.read("file")], ["a b join", "both\n"]);
        has(sh(&project, "git log -1 --format=%B HEAD~"), "- plan/a: One\n- plan/b: Two");
        assert!(["a", "b", "reconcile-1"].iter().all(|id| merge_state(&project, id) == "merged"));
    }
}

#[test]
fn a_child_starts_although_the_target_conflicts_with_its_parent_and_can_mend_that() {
    let project = with_identity(
        "- {id: p, edits: [file, p], run: echo parent > file; touch p}
- {id: c, parents: [p], hold: true, edits: [file], agent: coder, goal: Go on}",
    );
    project.write(
        "dagboard.toml",
        "agents.coder.command = 'grep -c ^.....== file >> ~/conflicts; echo child $DAGBOARD_ATTEMPT > file'",
    );
    run(&project);
    sh(&project, "echo mine > file; git commit -qam Mine; dagboard release c");
    run(&project).exits(0);
    project.run(&["merge", "c"]).exits(1).complains("conflicts with main in file");
    sh(&project, "dagboard gc; touch later; git add later; git commit -qm Later; dagboard merge c --fix");
    run(&project).exits(0);
    assert_eq!(sh(&project, "cat ~/conflicts file; git rev-list --count HEAD"), "0\n1\nchild 2\n4");
    assert_eq!([files_on_main(&project), merge_state(&project, "p")], ["later p", "merged"]);
}

#[test]
fn an_edited_change_passes_its_own_checks_again_even_under_the_settings_checks() {
    let project = with_identity(
        "- {id: a, run: touch a, verify: ['! test -e bad']}\n- {id: b, run: touch b, verify: [touch ~/ran]}",
    );
    project.write("dagboard.toml", "merge.verify = ['true']");
    run(&project).exits(0);
    sh(&project, "rm ~/ran; touch $(dagboard path a)/bad; dagboard merge b; ! test -e ~/ran");
    project.run(&["merge", "a"]).exits(1).complains("! test -e bad");
}

#[test]
fn work_that_was_edited_after_its_verdict_is_measured_again() {
    let project = with_identity("- {id: unused, run: 'true'}");
    project.write(
        "dagboard.toml",
        "agents.planner.command = \"dagboard add --id tune --set workspace=worktree -- sh -c 'echo 9 > score'\"",
    );
    let measure = r#"printf '{"score": %s}' $(cat score)"#;
    let rubric = json!({"measure": measure, "require": ["score >= 8"], "protect": ["file"]});
    project.write(
        "plan.yaml",
        json!({"goal": "Tune", "coordinator": "planner", "approve_plan": false, "rubric": rubric}).to_string(),
    );
    run(&project).exits(0);
    let edit = |script: &str| sh(&project, &format!("cd $(dagboard path tune); {script}"));
    edit("echo 2 > score");
    project.run(&["merge", "--mission", "plan"]).exits(1).complains("score is 2");
    edit("echo 8 > score; echo cheat > file");
    project.run(&["merge", "--mission", "plan"]).exits(1).complains("file, which its mission's rubric protects");
    edit("echo start > file");
    project.ok(&["merge", "--mission", "plan"]);
    assert_eq!(project.read("score"), "8\n");
}

#[test]
fn checks_find_caches_and_the_output_of_setup_and_nothing_else_of_earlier_merges() {
    let project = with_identity("- {id: a, run: touch a}\n- {id: b, run: touch b}");
    let leave = "mkdir -p node_modules build.bin; touch node_modules/m.bin build.bin/CACHEDIR.TAG stale.bin";
    let setup = "test -e tool.bin || { touch tool.bin; echo installed >> ~/setups; }";
    run(&project).exits(0);
    project.write(
        "dagboard.toml",
        format!("worktree.setup = ['{setup}']\nmerge.verify = ['ls -d *.bin */*.bin | xargs > ~/seen; {leave}']"),
    );
    project.ok(&["merge", "a", "b"]);
    assert_eq!(sh(&project, "cat ~/seen ~/setups"), "build.bin node_modules/m.bin tool.bin\ninstalled");
}

#[test]
fn hooks_run_from_an_ignored_folder_name_the_way_out_and_end_on_cancel() {
    let project = with_identity("- {id: a, run: touch a}\n- {id: b, parents: [a], run: touch b}");
    run(&project).exits(0);
    project.write("hooks.bin/commit-msg", "#!/bin/sh\ngrep -q ^feat $1 || { echo no type; exit 1; }");
    sh(&project, "git config core.hooksPath hooks.bin");
    project.run(&["merge", "b", "--message", "feat: b"]).exits(1).complains("no type").complains("merge a --message");
    project.write("hooks.bin/pre-merge-commit", "#!/bin/sh\necho $$ > ~/pid; exec sleep 600");
    let mut merge = project.spawn(&["merge", "a", "--message", "feat: a"]);
    let hook = project.until_pid("~/pid");
    project.ok(&["cancel", "a"]);
    assert!(!is_alive(hook) && merge.exit_code() == 1);
}

#[test]
fn merged_follows_the_tasks_own_target_through_amends_reverts_and_resets() {
    let project = with_identity("- {id: a, run: echo one > file}\n- {id: idle, run: 'true'}");
    run(&project).exits(0);
    assert_eq!(project.show("idle")["merge"], json!({"state": "empty", "commit": null, "problem": null}));
    project.ok(&["merge", "idle"]).prints("has no change to merge");
    let after = |script: &str| sh(&project, script) + &merge_state(&project, "a");
    let branch = project.show("a")["worktree"]["branch"].clone();
    assert_eq!(after(&format!("git switch -qc trial {branch}")), "unmerged");
    assert_eq!(after("git switch -q main; dagboard merge a > ~/said; dagboard gc --branches > ~/said"), "merged");
    assert_eq!(after("echo mended > file; git commit -qa --amend --no-edit"), "merged");
    assert_eq!(project.show("a")["merge"]["commit"], sh(&project, "git rev-parse HEAD"));
    assert_eq!(after("git revert --no-edit HEAD > ~/said"), "merged");
    assert_eq!(after("git reset -q --hard HEAD~2"), "unmerged");
    assert_eq!(after("git branch next; dagboard merge a --into next > ~/said"), "merged");
    assert_eq!(after("git branch -f next main"), "unmerged");
}

#[test]
fn a_branch_that_is_squashed_by_hand_merges_the_parents_inside_it() {
    let project = with_identity("- {id: a, run: echo one > file}\n- {id: b, parents: [a], run: echo two > file}");
    run(&project).exits(0);
    sh(&project, &format!("git merge -q --squash {}; git commit -qm Both", project.show("b")["worktree"]["branch"]));
    assert_eq!([merge_state(&project, "a"), merge_state(&project, "b")], ["merged", "merged"]);
}

#[test]
fn a_reset_is_noticed_on_the_shelf_and_brings_back_both_parts_of_reopened_work() {
    let project = with_identity("- {id: a, run: touch part$DAGBOARD_ATTEMPT}");
    run(&project).exits(0);
    sh(
        &project,
        "dagboard merge a; dagboard retry a --context More; dagboard run plan.yaml --headless; dagboard merge a",
    );
    let filler: Vec<Value> = (0..520).map(|number| json!({"id": format!("f{number}"), "run": ["true"]})).collect();
    project.write("filler.json", json!({"tasks": filler}).to_string());
    sh(
        &project,
        "dagboard run filler.json --headless; dagboard inbox; test -s .dagboard/store/shelf; git reset -q --hard HEAD~2",
    );
    project.ok(&["inbox"]).prints("a is ready to merge");
    project.ok(&["diff", "a", "--stat"]).prints("2 files changed");
    project.ok(&["merge", "a"]);
    assert_eq!([files_on_main(&project), sh(&project, "git rev-list --count HEAD")], ["part1 part2", "2"]);
}

#[test]
fn resolve_drops_failed_work_unless_a_person_has_edited_it() {
    let project = with_identity(
        "- {id: a, merge: auto, max_attempts: 1, run: touch half; exit 1, verify: ['false']}
- {id: b, merge: auto, max_attempts: 1, run: touch begun; exit 1}
- {id: next, parents: [a], merge: auto, run: touch next; ls}",
    );
    run(&project).exits(1);
    project.ok(&["resolve", "a", "--result", "By hand"]).prints("failed work is dropped");
    std::fs::write(folder(&project, "b").join("finished"), "").unwrap();
    project.ok(&["resolve", "b", "--result", "By hand"]).prints("awaits a merge by hand");
    run(&project).exits(0);
    assert_eq!(
        [files_on_main(&project), merge_state(&project, "a"), merge_state(&project, "b")],
        ["next", "empty", "unmerged"]
    );
    assert_eq!(project.show("next")["result"], "file\nnext");
    project.ok(&["show", "a"]).prints("git restore --source refs/dagboard/");
    project.ok(&["merge", "a", "b"]);
    assert_eq!(files_on_main(&project), "begun finished next");
    sh(&project, &format!("git restore --source {} -- half; test -e half", last_saved(&project, "a")));
}

#[test]
fn a_redo_saves_and_clears_all_that_a_descendant_left_and_sets_it_up_again() {
    let project = with_identity(
        "- {id: q, ask: Which?}
- {id: a, env: {A: '{{q.result}}'}, run: 'ls *.bin node_modules; mkdir -p node_modules; touch $A $A.bin node_modules/$A'}",
    );
    project.write("dagboard.toml", "worktree.setup = ['mkdir node_modules; touch tool.bin']");
    sh(
        &project,
        "echo node_modules >> .gitignore; git commit -qam Ignore; dagboard submit plan.yaml; dagboard unblock q --context old",
    );
    run(&project).exits(0);
    sh(&project, "touch $(dagboard path a)/by-hand; dagboard redo q --context new");
    run(&project).exits(0);
    assert_eq!(project.show("a")["result"], "tool.bin\n\nnode_modules:");
    let saved = "for ref in $(git for-each-ref --format='%(refname)' refs/dagboard/saved); do git ls-tree --name-only $ref; done";
    assert_eq!(sh(&project, &format!("{saved} | sort -u | xargs")), ".gitignore by-hand file old old.bin");
    project.ok(&["merge", "a"]);
    assert_eq!(files_on_main(&project), "new");
}

#[test]
fn what_is_written_while_checks_run_is_saved_and_is_no_work_even_if_the_keeper_dies() {
    let project = with_identity(
        "- {id: a, run: touch a, verify: ['mkdir ~/once || exit 0; echo checked > file; echo $PPID > ~/pid; sleep 600']}",
    );
    let mut host = project.spawn(&["run", "plan.yaml", "--headless"]);
    let keeper = project.until_pid("~/pid");
    project.ok(&["diff", "a", "--stat"]).prints("1 file changed");
    signal(keeper, Signal::KILL);
    assert_eq!(host.exit_code(), 0);
    project.ok(&["merge", "a"]);
    assert_eq!(sh(&project, &format!("cat file; git show {}:file", last_saved(&project, "a"))), "start\nchecked");
}

#[test]
fn an_ignored_lock_file_keeps_no_worktree() {
    let project = with_identity("- {id: a, run: touch Cargo.lock new}");
    sh(&project, "echo Cargo.lock >> .gitignore; git commit -qam Ignore");
    run(&project).exits(0);
    sh(&project, "dagboard merge a; dagboard gc");
    assert!(project.show("a")["worktree"]["path"].is_null());
}

#[test]
fn gc_keeps_an_ignored_result_that_is_only_named_like_a_lock_file() {
    let project = with_identity("- {id: a, run: 'touch new; echo found > results.lock'}");
    sh(&project, "echo results.lock >> .gitignore; git commit -qam Ignore");
    run(&project).exits(0);
    let folder = project.show("a")["worktree"]["path"].as_str().unwrap().to_owned();
    sh(&project, "dagboard merge a; dagboard gc");
    assert_eq!(sh(&project, &format!("cat '{folder}/results.lock'")), "found");
}

#[test]
fn gc_names_ignored_results_and_force_keeps_what_is_uncommitted() {
    let project = with_identity(
        "- {id: trains, run: touch model.bin}
- {id: builds, run: 'mkdir -p t.bin/ro; touch t.bin/CACHEDIR.TAG t.bin/ro/x; chmod -R a-w t.bin'}
- {id: edited, run: 'true'}",
    );
    project.write("dagboard.toml", "[worktree]\ncopy = ['key.bin']\nsetup = ['touch tool.bin']");
    project.write("key.bin", "");
    run(&project).exits(0);
    let [trains, builds, edited] = ["trains", "builds", "edited"].map(|id| folder(&project, id));
    std::fs::write(edited.join("notes"), "mine").unwrap();
    project.ok(&["gc"]).prints("keep: git ignores model.bin\n").complains("gc --force");
    assert!(trains.exists() && !builds.exists() && edited.exists());
    project.ok(&["gc", "--force"]);
    assert!(!trains.exists() && !edited.exists());
    project.ok(&["diff", "edited"]).prints("+mine");
}

#[test]
fn a_host_frees_a_worktree_after_its_landing_unless_someone_works_in_it() {
    let project = with_identity("- {id: a, run: touch a}\n- {id: b, run: touch b}");
    run(&project).exits(0);
    let [a, b] = ["a", "b"].map(|id| folder(&project, id));
    let _shell = crate::support::Background::of(project.program("sleep", &["600"]).current_dir(&a));
    let _host = project.serve(&[]);
    project.ok(&["merge", "a", "b"]);
    until("the worktree of b is freed", || project.show("b")["worktree"]["path"].is_null().then_some(()));
    assert!(a.exists() && !b.exists());
}

#[test]
fn a_landing_that_fails_or_meets_a_commit_leaves_the_checkout_as_it_was() {
    let project = with_identity("- {id: a, run: 'echo new > file; mkdir deep; touch deep/first; echo last > z.big'}");
    sh(&project, "echo '*.big filter=fails' > .gitattributes; git add .gitattributes; git commit -qm Filter");
    run(&project).exits(0);
    sh(
        &project,
        "git config filter.fails.smudge false; git config filter.fails.clean cat; git config filter.fails.required true",
    );
    project.run(&["merge", "a"]).exits(1).complains("smudge");
    assert_eq!(sh(&project, "git status --porcelain; cat file; ls"), "?? plan.yaml\nstart\nfile\nplan.yaml");

    let commit_once =
        "mkdir ~/once 2> /dev/null || exit 0\ngit update-ref HEAD $(git commit-tree -p HEAD -m Mine HEAD^{tree})";
    project.write(".git/hooks/post-index-change", format!("#!/bin/sh\n[ -e z.big ] || exit 0\n{commit_once}"));
    sh(&project, "git config filter.fails.smudge cat; dagboard merge a");
    assert_eq!(sh(&project, "git status --porcelain -uno; git log -2 --format=%s"), "a\nMine");
}

#[test]
fn a_merge_that_nothing_works_on_is_in_status_inbox_and_wait() {
    let project = with_identity("- {id: a, run: touch a}");
    project.write("dagboard.toml", "merge.verify = ['echo $$ > ~/pid; sleep 600']");
    run(&project).exits(0);
    let merge = project.spawn(&["merge", "a"]);
    project.until_pid("~/pid");
    project.ok(&["inbox"]).prints("nothing needs you");
    until("it is suspended at a moment when it does not stand in for a host", || {
        signal(merge.pid(), Signal::CONT);
        std::thread::yield_now();
        signal(merge.pid(), Signal::STOP);
        let stat = || std::fs::read_to_string(format!("/proc/{}/stat", merge.pid())).unwrap();
        until("it has stopped", || stat().contains(") T ").then_some(()));
        std::fs::File::open(project.path(".dagboard/host.lock")).unwrap().try_lock().ok()
    });
    until("it is named", || {
        project.ok(&["inbox"]).stdout.contains(&format!("kill -CONT {}", merge.pid())).then_some(())
    });
    drop(merge);
    project.ok(&["status"]).prints("1 merge stalled");
    project.ok(&["inbox"]).prints("nothing is working that off").prints("$ dagboard merge a\n");
    project.ok(&["wait"]).prints("a waits to be merged");
}

#[test]
fn nothing_is_merged_during_a_bisect_or_unasked_onto_a_detached_head() {
    let project = with_identity("- {id: a, merge: auto, run: touch a}");
    sh(&project, "for n in 1 2 3; do git commit -q --allow-empty -m $n; done; git bisect start HEAD HEAD~3");
    run(&project).exits(1);
    has(project.show("a")["merge"]["problem"].clone(), "detached HEAD");
    project.run(&["merge", "a"]).exits(1).complains("git bisect reset");
    project.run(&["merge", "a", "--into", "main"]).exits(1).complains("git bisect reset");
    sh(&project, "git bisect reset; dagboard merge a");
    assert_eq!(files_on_main(&project), "a");
}

#[test]
fn a_git_that_hangs_holds_up_no_command_and_only_delays_a_read() {
    let project = with_identity("- {id: a, run: touch a}");
    run(&project).exits(0);
    project.write(
        "../bin/git",
        "#!/bin/sh\nif [ -e ~/slow ]; then echo $$ > ~/pid; exec sleep 600; fi\nexec /usr/bin/git \"$@\"",
    );
    let mut host = project.serve(&[]);
    sh(&project, "dagboard add --id long -- sleep 600");
    project.until_status("long", "running");
    project.write("~/slow", "");
    let mut read = project.spawn(&["show", "a"]);
    let git = project.until_pid("~/pid");
    project.ok(&["cancel", "long"]);
    assert!(read.exit_code() == 0 && is_alive(git));
    project.ok(&["stop"]);
    assert!(host.exit_code() == 0 && !is_alive(git));
}

#[test]
fn diff_gives_a_pipe_the_exact_bytes_and_a_terminal_visible_ones() {
    let project = with_identity(r#"- {id: a, run: 'printf "th\351 \033]; hidden \007\n" > file'}"#);
    run(&project).exits(0);
    sh(&project, "dagboard diff a | git apply; cmp file $(dagboard path a)/file");
    let screen = crate::support::Screen::open(&project, &["diff", "a"], (80, 24), &[]);
    screen.until_shows(r"\u{1b}]; hidden \u{7}");
}

#[test]
fn a_filter_finds_the_keys_of_git_crypt_in_a_worktree() {
    let project = with_identity("- {id: a, run: cat secret; echo more >> secret}");
    let filter = "test -f $(git rev-parse --git-dir)/git-crypt/key && tr a-z n-za-m";
    project.write(".git/git-crypt/key", "");
    sh(
        &project,
        &format!(
            "for step in clean smudge; do git config filter.crypt.$step '{filter}'; done; git config filter.crypt.required true"
        ),
    );
    sh(
        &project,
        "echo 'secret filter=crypt' > .gitattributes; echo saffron > secret; git add secret .gitattributes; git commit -qm Secret",
    );
    run(&project).exits(0);
    sh(&project, "dagboard merge a; dagboard gc; test -e .git/git-crypt/key");
    assert_eq!(
        [project.show("a")["result"].as_str().unwrap(), &project.read("secret")],
        ["saffron", "saffron\nmore\n"]
    );
}

#[test]
fn what_follows_a_spawner_has_the_work_that_was_done_for_it_at_any_depth() {
    let project = with_identity(
        "- {id: lead, workspace: shared, can_spawn: true, run: 'dagboard add --id part --set can_spawn=true --set workspace=worktree -- sh ~/part'}
- {id: last, parents: [lead], run: ls}",
    );
    project.write("~/part", "touch part; dagboard add --id deep -- touch deep");
    run(&project).exits(0);
    assert_eq!(project.show("last")["result"], "deep\nfile\npart");
    assert_eq!(project.ok(&["inbox", "--json"]).json().as_array().unwrap().len(), 1);
    project.ok(&["merge", "last"]).prints("with part and deep");
}

#[test]
fn a_pull_request_has_the_commits_that_a_merge_would_land() {
    let project =
        with_identity("- {id: a, title: First, run: touch a}\n- {id: b, title: Second, parents: [a], run: touch b}");
    project.write("dagboard.toml", "merge.pr = 'git log --format=%s origin/main..HEAD; git diff --quiet @{upstream}'");
    run(&project).exits(0);
    sh(&project, "git init -q --bare ~/remote; git remote add origin ~/remote; git push -q origin main");
    sh(&project, "git commit -q --allow-empty -m Unpushed");
    project.ok(&["pr", "b"]).prints("Second\nFirst\nb is on origin");
    project.ok(&["diff", "b", "--stat"]).prints(" b | 0\n 1 file");
    sh(&project, "touch $(dagboard path b)/more");
    project.ok(&["pr", "b"]).prints("Second\nFirst\nb is on origin");
    sh(&project, &format!("git merge -q --no-edit origin/{}", project.show("b")["worktree"]["branch"]));
    assert_eq!(
        [files_on_main(&project), merge_state(&project, "a"), merge_state(&project, "b")],
        ["a b more", "merged", "merged"]
    );
}

#[test]
fn a_pull_request_never_replaces_a_commit_that_somebody_else_pushed() {
    let project = with_identity("- {id: a, run: touch a}");
    project.write("dagboard.toml", "merge.pr = ['true']");
    run(&project).exits(0);
    let branch = project.show("a")["worktree"]["branch"].as_str().unwrap().to_owned();
    sh(&project, "git init -q --bare ~/remote; git remote add origin ~/remote; git push -q origin main; dagboard pr a");
    sh(&project, "touch $(dagboard path a)/mine; dagboard pr a");
    sh(
        &project,
        &format!(
            "git clone -qb {branch} ~/remote ~/other; cd ~/other; touch theirs; git add .; git commit -qm Theirs; git push -q"
        ),
    );
    sh(&project, "touch $(dagboard path a)/later; dagboard pr a");
    assert!(sh(&project, &format!("git -C ~/remote log --format=%s {branch}")).contains("Theirs"));
    assert_eq!(
        sh(&project, &format!("git -C ~/remote ls-tree --name-only {branch} a later mine theirs")),
        "a\nlater\nmine\ntheirs"
    );
}

#[test]
fn an_edit_by_hand_lands_after_a_forced_gc_and_after_a_resolve_that_dropped_the_work() {
    let project = with_identity("- {id: a, run: touch a}\n- {id: fails, max_attempts: 1, run: touch bad; false}");
    run(&project).exits(1);
    let folder = sh(&project, "dagboard path fails");
    sh(&project, &format!("dagboard resolve fails --result Done; touch {folder}/later $(dagboard path a)/mine"));
    project.ok(&["merge", "fails"]).prints("merged fails");
    sh(&project, "dagboard gc --force; dagboard merge a");
    assert_eq!(files_on_main(&project), "a later mine");
}

#[test]
fn a_worker_may_amend_the_boards_commit_even_off_its_branch() {
    let project = with_identity(
        "- {id: a, review: true, run: 'echo $DAGBOARD_ATTEMPT > file; [ $DAGBOARD_ATTEMPT = 1 ] || { git switch -q --detach; git commit -qa --amend -m Mine; }'}",
    );
    run(&project).exits(3);
    project.ok(&["unblock", "a"]);
    run(&project).exits(3);
    sh(&project, "dagboard approve a; dagboard merge a --no-squash");
    assert_eq!(project.read("file"), "2\n");
    assert_eq!(sh(&project, "git log --format=%an | sort -u"), "Test");
}
