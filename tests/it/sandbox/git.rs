//! git works inside the sandbox, changes only its own copy, and leaves nothing there for the board to run.

use super::{confined, running};
use crate::supervising::{has, run};
use crate::support::{Project, signal, until};
use crate::worktrees::sh;
use serde_json::json;

fn persons_git(project: &Project) -> String {
    sh(
        project,
        "git for-each-ref | grep -v dagboard/; git stash list; git status --porcelain; cat .git/config; ls .git/hooks",
    )
}

#[test]
fn everyday_git_works_and_changes_nothing_of_the_persons() {
    let Some(project) = running(
        "test -z \"$(git stash list)\"
echo one > one; git add one; git commit -qm One
echo draft > file; git stash -q; git switch -qc try; git stash pop -q; git commit -qam Draft
git rebase -q main; git merge -q main; git tag v1; git gc -q
echo ignored > kept.bin; git add -f kept.bin
git update-ref refs/heads/main HEAD; git branch -qD theirs
git config core.fsmonitor 'touch ~/ran'; printf '#!/bin/sh\\ntouch ~/ran' > $(git rev-parse --git-path hooks)/post-merge",
    ) else {
        return;
    };
    sh(
        &project,
        "git branch theirs; echo mine > file; git stash -q; git config commit.gpgSign true; git config gpg.program false",
    );
    let before = persons_git(&project);
    run(&project).exits(0);
    assert_eq!(persons_git(&project), before);
    assert_eq!(project.show("a")["changed_paths"], json!(["file", "kept.bin", "one"]));
    sh(&project, "git config commit.gpgSign false; dagboard merge a --no-squash; git fsck --no-dangling");
    has(sh(&project, "git log --format=%s"), "Draft");
    assert!(!project.path("~/ran").exists());
}

#[test]
fn its_branches_and_stashes_are_there_in_its_next_attempt_even_after_a_kill() {
    let Some(project) = confined("- {id: a, run: sh -e ~/work}") else { return };
    project.write(
        "~/work",
        "if [ $DAGBOARD_ATTEMPT = 1 ]; then
  echo one > one; git add one; git commit -qm One; git branch aside
  for name in older newer; do echo $name > file; git stash -q; done
  echo $PPID; sleep 600
fi
git stash drop -q; git stash pop -q; cat file; git log -1 --format=%s aside",
    );
    let mut host = project.spawn(&["run", "plan.yaml"]);
    let keeper = until("it names its keeper", || project.run(&["logs", "a"]).stdout.trim().parse().ok());
    project.ok(&["diff", "a"]).prints("+one");
    signal(keeper, rustix::process::Signal::KILL);
    assert_eq!(host.exit_code(), 0);
    assert_eq!(project.show("a")["result"], "older\nOne");
    assert_eq!(sh(&project, "git stash list; git branch --list aside"), "");
}

#[test]
fn what_it_leaves_on_another_branch_or_in_a_stash_is_named_and_outlasts_gc() {
    let Some(project) = running(
        r#"[ $DAGBOARD_ATTEMPT = 1 ] || exec sh -c 'git stash list; git ls-tree --name-only theirs; git log --format=%s main'
for branch in theirs main; do git switch -q $branch; touch on-$branch; git add -A; git commit -qm On; git switch -q -; done
for name in older newer; do touch $name; git stash push -qum $name; done
dagboard task block Which?"#,
    ) else {
        return;
    };
    sh(&project, "git branch theirs");
    run(&project).exits(3);
    project.ok(&["show", "a"]).prints("on another branch or in a stash");
    assert_eq!(project.show("a")["worktree"]["saved"].as_array().unwrap().len(), 4);
    sh(&project, "dagboard cancel a; dagboard gc; git gc -q --prune=now; dagboard retry a");
    run(&project).exits(0);
    let result = project.show("a")["result"].clone();
    [": newer\nstash@{1}: ", ": older\n.gitignore\nfile\non-theirs\nStart"]
        .iter()
        .for_each(|part| has(result.clone(), part));
    has(sh(&project, "git log --glob=refs/dagboard/saved --name-only"), "on-main");
}

#[test]
fn the_branches_of_dropped_work_do_not_come_back() {
    let Some(project) = confined(
        "- {id: q, ask: Which?}
- {id: a, env: {ANSWER: '{{q.result}}'}, run: 'git switch -q work || git switch -qc work; touch $ANSWER; git add -A; git commit -qm Work'}",
    ) else {
        return;
    };
    run(&project).exits(3);
    project.ok(&["unblock", "q", "--context", "wrong"]);
    run(&project).exits(0);
    project.ok(&["redo", "q", "--context", "right"]);
    run(&project).exits(0);
    assert_eq!(project.show("a")["changed_paths"], json!(["right"]));
}

#[test]
fn history_that_a_person_prunes_meanwhile_breaks_neither_the_work_nor_the_repository() {
    let Some(project) = running(
        "git merge -q --no-ff --no-edit gone; touch own; git add own; git commit -qm Own; dagboard task progress merged
until [ -e ~/proceed ]; do sleep 0.02; done",
    ) else {
        return;
    };
    sh(&project, "git switch -qc gone; echo theirs > theirs; git add theirs; git commit -qm Gone; git switch -q main");
    let mut host = project.spawn(&["run", "plan.yaml"]);
    crate::supervising::until_why(&project, "a", "merged");
    sh(&project, "git branch -qD gone; git reflog expire --expire=now --all; git gc -q --prune=now; touch ~/proceed");
    assert_eq!(host.exit_code(), 0);
    assert_eq!(project.show("a")["changed_paths"], json!(["own", "theirs"]));
    sh(&project, "git log --all; git gc -q; dagboard merge a");
}

#[test]
fn what_it_fetched_and_merged_from_upstream_is_not_its_change() {
    let Some(project) = running("git fetch -q origin; git merge -q origin/main; touch own") else { return };
    sh(
        &project,
        "git clone -q . ~/up; git remote add origin ~/up; git fetch -q origin; git branch -qu origin/main
cd ~/up; touch theirs; git add theirs; git commit -qm Theirs",
    );
    let before = persons_git(&project);
    run(&project).exits(0);
    assert_eq!(project.show("a")["changed_paths"], json!(["own"]));
    assert_eq!(persons_git(&project), before);
}

#[test]
fn a_link_in_place_of_gits_files_leads_the_board_nowhere() {
    for script in [
        "rm .git; ln -s ~/victim .git",
        "rm .git; git init -q; git config core.fsmonitor 'echo ran >> ~/victim'",
        "cd $(git rev-parse --git-dir); for name in HEAD index MERGE_MSG config; do rm -f $name; ln -s ~/victim $name; done",
        "cd $(git rev-parse --git-dir); rm HEAD index; mkfifo HEAD index",
    ] {
        let Some(project) = running(&format!("touch new; {script}")) else { return };
        project.write("~/victim", "whole\n");
        run(&project).exits(0);
        assert_eq!(project.show("a")["changed_paths"], json!(["new"]), "{script}");
        project.ok(&["merge", "a"]);
        assert_eq!(project.read("~/victim"), "whole\n", "{script}");
    }
}

const WITH_SUBMODULE: &str = "git config --global protocol.file.allow always
git init -q ~/lib; echo lib > ~/lib/code; git -C ~/lib add code; git -C ~/lib commit -qm Lib
git submodule -q add ~/lib lib; git commit -qm Submodule";

#[test]
fn a_submodule_can_be_worked_in_and_added_and_its_settings_run_nothing() {
    let Some(project) = running(
        "git submodule -q update --init; git submodule -q add ~/lib second
cd lib; echo more >> code; echo '* filter=trap' > .gitattributes; git add -A; git commit -qm More
git config filter.trap.clean 'touch ~/ran; cat'; touch -d tomorrow code",
    ) else {
        return;
    };
    sh(&project, WITH_SUBMODULE);
    run(&project).exits(0);
    assert_eq!(project.show("a")["changed_paths"], json!([".gitmodules", "lib", "second"]));
    assert_eq!(sh(&project, "git -C $(dagboard path a)/second log --format=%s"), "Lib");
    sh(&project, "dagboard merge a; git submodule -q update lib");
    assert_eq!(project.read("lib/code"), "lib\nmore\n");
    assert!(!project.path("~/ran").exists());
}

#[test]
fn a_partial_clone_has_what_it_needs_to_merge_main() {
    let Some(origin) = confined("- {id: a, run: sh -e ~/work, review: true, max_attempts: 1}") else { return };
    origin.write("~/work", "touch own; git add own; git commit -qm Own || true; git merge -q --no-edit main; cat file");
    // The remote lies where the sandbox cannot read, as one behind a key would.
    sh(
        &origin,
        "git clone -q --bare . ~/.ssh/remote; git -C ~/.ssh/remote config uploadpack.allowFilter true
rm -rf .git; git clone -q --filter=blob:none file://$HOME/.ssh/remote ~/clone; mv ~/clone/.git .",
    );
    run(&origin).exits(3);
    sh(
        &origin,
        "git clone -q ~/.ssh/remote ~/other; cd ~/other; echo later > file; git commit -qam Later; git push -q
cd -; git switch -qc aside; git fetch -q origin main:main; dagboard unblock a",
    );
    run(&origin).exits(3);
    has(origin.ok(&["logs", "a"]).stdout, "later");
}

#[test]
fn a_sparse_checkout_loses_no_file_that_the_worker_merges_in() {
    let Some(project) = running("git merge -q --no-edit other; mkdir -p in; touch in/own") else { return };
    sh(
        &project,
        "mkdir in out; touch in/a out/a; git add in out; git commit -qm Folders
git switch -qc other; echo new | tee out/a > out/b; git add out; git commit -qm Other; git switch -q main; git sparse-checkout set in",
    );
    run(&project).exits(0);
    sh(&project, "dagboard merge a");
    assert_eq!(
        sh(&project, "git show main:out/a main:out/b; git ls-tree --name-only main in/"),
        "new\nnew\nin/a\nin/own"
    );
}

#[test]
#[ignore = "needs git-lfs"]
fn large_files_are_read_and_committed() {
    let project =
        running("cat old.big; rm old.big; git checkout -q old.big; echo new > new.big; git add -A; git commit -qm New")
            .unwrap();
    sh(
        &project,
        "git lfs install; git lfs track '*.big'; echo old > old.big; git add .gitattributes old.big; git commit -qm Big",
    );
    run(&project).exits(0);
    assert_eq!(project.show("a")["result"], "old");
    sh(&project, "dagboard gc --force; dagboard merge a; git lfs fsck");
    assert_eq!(project.read("new.big"), "new\n");
    has(sh(&project, "git show main:new.big"), "oid sha256:");
}
