//! The user's own git: what is honoured, and what must not change the board's conclusions.

use super::{merge_state, sh, with_identity};
use crate::supervising::{has, run};
use serde_json::json;

#[test]
fn filters_apply_and_diff_drivers_hide_nothing() {
    let project = with_identity("- {id: a, run: 'cat a.big; echo changed > a.big; echo more >> file'}");
    project.write(".gitattributes", "*.big filter=store\nfile diff=blank\n");
    sh(
        &project,
        "git config filter.store.clean 'tr a-z A-Z'; git config filter.store.smudge 'tr A-Z a-z'
git config diff.blank.textconv true; git config diff.external true; git config diff.noprefix true
echo large > a.big; git add -A; git commit -qm Filtered",
    );
    run(&project).exits(0);
    assert_eq!(project.show("a")["result"], "large");
    project.ok(&["diff", "a"]).prints("+more").prints("+++ b/file");
    project.ok(&["merge", "a"]);
    assert_eq!(sh(&project, "git cat-file blob HEAD:a.big; cat a.big"), "CHANGED\nchanged");
}

#[test]
fn every_commit_that_lands_is_signed_and_hooks_have_their_say() {
    let project = with_identity("- {id: a, run: touch a.txt}\n- {id: b, parents: [a], run: touch b.txt}");
    project.write("~/signer", "#!/bin/sh\ncat > /dev/null\nprintf '\\n[GNUPG:] SIG_CREATED \\n' >&2\nprintf -- '-----BEGIN PGP SIGNATURE-----\\nx\\n-----END PGP SIGNATURE-----\\n'");
    sh(&project, "git tag base; git config commit.gpgSign true; git config gpg.program ~/signer");
    run(&project).exits(0);
    project.write(".git/hooks/commit-msg", "#!/bin/sh\necho no ticket >&2; exit 1");
    project.run(&["merge", "b"]).exits(1).complains("no ticket");
    project.write(".git/hooks/commit-msg", "#!/bin/sh\necho Ticket: 7 >> $1");
    project.ok(&["merge", "b"]);
    has(sh(&project, "git log -1 --format=%B"), "Ticket: 7");
    assert_eq!(
        sh(
            &project,
            "git rev-list base..main | git cat-file --batch | grep -c '^gpgsig'; git rev-list --count base..main"
        ),
        "2\n2"
    );
    assert_eq!(merge_state(&project, "a"), "merged");
}

#[test]
fn a_moved_project_goes_on_and_a_copy_leaves_the_original_alone() {
    let project = with_identity("- {id: a, run: echo $DAGBOARD_ATTEMPT >> attempts}");
    run(&project).exits(0);
    let state = "git for-each-ref; cat $(dagboard path a)/attempts";
    let before = sh(&project, state);
    let again = "dagboard retry a --context again; dagboard run plan.yaml --headless; dagboard merge a";
    sh(&project, &format!("cp -a . ../copy; cd ../copy; {again}"));
    assert_eq!(sh(&project, state), before);
    sh(&project, &format!("mv ../project ../moved; cd ../moved; {again}; mv ../moved ../project"));
    assert_eq!([project.read("attempts"), project.read("../copy/attempts")], ["1\n2\n", "1\n2\n"]);
}

#[test]
fn git_clean_and_a_branch_called_dagboard_do_no_harm() {
    let project = with_identity("- {id: a, run: touch a.txt}");
    sh(&project, "git branch dagboard");
    run(&project).exits(0);
    assert_eq!(sh(&project, "git clean -xfdq; git status --porcelain"), "");
    project.ok(&["merge", "a"]);
    assert!(project.path("a.txt").exists());
}

#[test]
fn what_came_from_the_target_is_not_the_tasks_own_and_merged_parents_lead_to_the_target() {
    let project = with_identity("- {id: a, run: echo draft > file}
- {id: gate, ask: 'Go?'}
- {id: b, parents: [a, gate], edits: [own], run: 'cat file; git -C $DAGBOARD_DIR/.. commit -qam Later; git merge -q main; touch own'}").without_sandbox();
    run(&project).exits(3);
    project.ok(&["merge", "a", "--squash"]);
    sh(&project, "echo mended > file; git commit -qam Mended; echo later > file");
    project.ok(&["unblock", "gate", "--context", "yes"]);
    run(&project).exits(0);
    assert_eq!(
        (&project.show("b")["result"], &project.show("b")["changed_paths"]),
        (&json!("mended"), &json!(["own"]))
    );
}

#[test]
fn a_conflict_that_can_hold_no_markers_waits_for_a_decision() {
    let project = with_identity(
        r"- {id: a, run: printf '\0a' > logo}
- {id: b, run: printf '\0b' > logo}
- {id: join, parents: [a, b], run: tail -c 1 logo}",
    );
    run(&project).exits(3);
    has(project.show("reconcile-1")["question"].clone(), "conflict in logo");
    sh(&project, r"printf '\0c' > $(dagboard path reconcile-1)/logo; dagboard unblock reconcile-1");
    run(&project).exits(0);
    assert_eq!(project.show("join")["result"], "c");
}
