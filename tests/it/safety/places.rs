//! Where a task works, and what is seen of its changes in the shared folder.

use super::{committed, has_worktree, plan, question};
use crate::supervising::{has, run};
use crate::support::Project;
use crate::worktrees::sh;
use serde_json::json;

const ROSTER: &str = r#"
agents.writer.command = ["sh", "-c", "echo $DAGBOARD_TASK >> app"]
agents.reader = { command = ["cat", "app"], tools = ["read"] }
"#;

fn project() -> Project {
    committed(&[("app", "start\n"), ("golden/out", "expected\n"), ("dagboard.toml", ROSTER)])
}

#[test]
fn an_agent_that_can_write_gets_a_worktree_and_so_does_all_that_comes_after_it() {
    let project = project();
    project.write("app", "a day of work\n");
    plan(
        &project,
        "- {id: edit, agent: writer, goal: Edit}
- {id: sure, ask: 'Sure?', parents: [edit]}
- {id: test, run: cat app, parents: [sure]}
- {id: look, agent: reader, goal: Look}
- {id: plain, run: cat app}
- {id: deploy, run: cat app, parents: [edit], workspace: shared}",
    );
    project
        .ok(&["submit", "plan.yaml"])
        .complains("will not see your uncommitted app;")
        .complains("deploy will not see");
    project.ok(&["unblock", "sure", "--context", "yes"]);
    run(&project).exits(0);
    let results = ["test", "look", "plain", "deploy"].map(|id| project.show(id)["result"].clone());
    assert_eq!(results, ["start\nedit", "a day of work", "a day of work", "a day of work"]);

    project.ok(&["add", "--id", "later", "--agent", "writer", "--goal", "Edit"]).complains("uncommitted app");
    assert_eq!(project.ok(&["add", "--id", "aside", "--", "true"]).stderr, "");
    project.ok(&["add", "--id", "next", "--parent", "later", "--set", "merge=auto", "--", "true"]);
    project.run(&["add", "--parent", "aside", "--set", "merge=auto", "--", "true"]).exits(2).complains("no worktree");
    assert_eq!(["later", "aside", "next"].map(|id| has_worktree(&project, id)), [true, false, true]);
    project.ok(&["edit", "aside", "--set", "agent=writer", "--set", "goal=Edit"]);
    assert!(has_worktree(&project, "aside"));
}

#[test]
fn a_running_host_notices_the_first_commit() {
    let project = Project::new();
    project.write("dagboard.toml", ROSTER);
    sh(&project, "git init -q");
    let _host = project.serve(&[]);
    let add = |id| project.ok(&["add", "--hold", "--id", id, "--agent", "writer", "--goal", "Edit"]);
    add("before");
    sh(&project, "git add -A; git -c user.name=t -c user.email=t@t commit -qm Start; git pack-refs --all");
    add("after");
    assert_eq!(["before", "after"].map(|id| has_worktree(&project, id)), [false, true]);
}

#[test]
fn what_comes_after_a_spawner_sees_the_work_of_its_agents() {
    let project = project();
    plan(
        &project,
        "- {id: lead, can_spawn: true, run: 'dagboard add --id edit --agent writer --goal Edit; dagboard task complete'}
- {id: test, run: cat app, parents: [lead]}",
    );
    run(&project).exits(0);
    assert_eq!([project.show("test")["result"].clone(), json!(project.read("app"))], ["start\nedit", "start\n"]);
    run(&project).exits(0);
}

#[test]
fn a_changed_plan_leaves_work_in_the_folder_that_has_it() {
    let project = project();
    let task = |workspace| {
        format!(
            "- {{id: a, {workspace} run: '[ \"$DAGBOARD_ANSWER\" ] || {{ touch made; dagboard task block More; }}'}}"
        )
    };
    plan(&project, &task("workspace: worktree,"));
    run(&project).exits(3);
    plan(&project, &task("workspace: shared,"));
    run(&project).exits(3).complains("stays there");
    plan(&project, &task(""));
    project.ok(&["unblock", "a", "--context", "no"]);
    run(&project).exits(0);
    project.ok(&["merge", "a"]);
    assert!(project.path("made").exists());
}

#[test]
fn git_says_what_changed_in_the_shared_folder_and_the_question_says_whose_it_may_be() {
    for change in
        ["echo x > golden/out", "rm golden/out", "echo x > golden/out; git commit -qam Mine", "echo x >> golden/mine"]
    {
        let project = project();
        project.write("golden/mine", "uncommitted\n");
        project.write("golden/other", "uncommitted\n");
        plan(&project, &format!("- {{id: a, out_of_scope: [golden], run: 'touch new golden/other; {change}'}}"));
        run(&project).exits(3);
        let path = if change.ends_with("golden/mine") { "golden/mine" } else { "golden/out" };
        let expected =
            format!("changed {path}, which is out of scope (in the shared folder, so the change may also be yours)");
        assert_eq!(question(&project, "a"), expected);
        assert_eq!(project.show("a")["changed_paths"], json!([path, "new"]));
    }
}

#[test]
fn a_neighbour_accounts_only_for_its_own_edits() {
    let project = project();
    let meet = |own: &str, other: &str| format!("touch ~/{own}; until [ -e ~/{other} ]; do sleep 0.02; done");
    let task = |id: &str, other: &str, fields: &str, file: &str| {
        let [before, after] = ["in", "out"].map(|step| meet(&format!("{id}-{step}"), &format!("{other}-{step}")));
        format!("- {{id: {id}, {fields} run: '{before}; touch {file}; {after}'}}\n")
    };
    plan(&project, &(task("a", "b", "edits: [a.txt],", "a.txt") + &task("b", "a", "edits: [b.txt],", "b.txt")));
    run(&project).exits(0);
    assert_eq!(project.show("a")["changed_paths"], json!(["a.txt"]));
    plan(&project, &(task("c", "d", "edits: [c.txt],", "c.txt") + &task("d", "c", "", "d.txt")));
    run(&project).exits(3);
    has(
        question(&project, "c"),
        "changed d.txt, outside its edits (c.txt) (in the shared folder, so the change may also be yours or that of d)",
    );
}

#[test]
fn a_change_in_the_shared_folder_outlasts_a_killed_keeper() {
    let project = project();
    plan(
        &project,
        "- {id: a, edits: [app], run: '[ $DAGBOARD_ATTEMPT -gt 1 ] || { echo x > golden/out; echo >> dagboard.toml; kill -9 $PPID; }'}",
    );
    run(&project).exits(3);
    assert_eq!(project.outcomes("a"), ["crashed", "blocked"]);
    has(question(&project, "a"), "golden/out, outside its edits (app); changed dagboard.toml, the board's settings");
}
