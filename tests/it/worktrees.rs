//! Tasks in git worktrees of a real repository: inheriting work, conflicts, `diff`, `merge` and `gc`.

mod assumptions;
mod changes;
mod merging;
mod oracle;
mod promises;
mod proof;
mod setup;
mod upgrades;
mod users_git;

use crate::supervising::{agent, has, run};
use crate::support::{Project, Ran};
use serde_json::json;
use std::path::PathBuf;
use std::sync::Mutex;

#[track_caller]
fn git(project: &Project, args: &[&str]) -> String {
    let args = [&["-c", "user.name=Test", "-c", "user.email=test@example.com"], args].concat();
    Ran::of(&mut project.program("git", &args)).exits(0).stdout
}

pub fn repository(tasks: &str) -> Project {
    let project = Project::with_plan(&format!("defaults: {{workspace: worktree, backoff: 0}}\ntasks:\n{tasks}"));
    project.write("file", "start\n");
    project.write(".gitignore", "*.bin\n");
    git(&project, &["init", "--quiet", "--initial-branch=main"]);
    git(&project, &["add", "file", ".gitignore"]);
    git(&project, &["commit", "--quiet", "-m", "Start"]);
    project
}

/// Runs a shell script in the project, as its user.
#[track_caller]
pub fn sh(project: &Project, script: &str) -> String {
    let mut command = project.program("sh", &["-ec", script]);
    Ran::of(&mut command).exits(0).stdout.trim_end().to_owned()
}

/// A repository whose user, and so whose workers, can commit.
pub fn with_identity(tasks: &str) -> Project {
    let project = repository(tasks);
    sh(&project, "git config --global user.name Test; git config --global user.email test@example.com");
    project
}

#[track_caller]
fn merge_state(project: &Project, id: &str) -> String {
    project.show(id)["merge"]["state"].as_str().unwrap().to_owned()
}

#[track_caller]
fn folder(project: &Project, id: &str) -> PathBuf {
    project.ok(&["diff", id, "--json"]).json()["folder"].as_str().unwrap().into()
}

/// `DAGBOARD_GIT_SEEDS=N` runs N seeds on every core, and `DAGBOARD_GIT_SEED=S` runs one.
fn for_each_seed(try_seed: fn(u64)) {
    const DEFAULT_SEEDS: u64 = 6;
    let number = |name| std::env::var(name).ok().map(|value| value.parse::<u64>().unwrap());
    let all = 0..number("DAGBOARD_GIT_SEEDS").unwrap_or(DEFAULT_SEEDS);
    let seeds = Mutex::new(number("DAGBOARD_GIT_SEED").map_or(all, |seed| seed..seed + 1));
    let fail = || {
        let seeds = std::iter::from_fn(|| seeds.lock().unwrap().next());
        Vec::from_iter(seeds.filter(|&seed| std::panic::catch_unwind(|| try_seed(seed)).is_err()))
    };
    let failed: Vec<u64> = std::thread::scope(|scope| {
        let threads =
            Vec::from_iter((0..std::thread::available_parallelism().unwrap().get()).map(|_| scope.spawn(fail)));
        threads.into_iter().flat_map(|thread| thread.join().unwrap()).collect()
    });
    assert!(failed.is_empty(), "failed with DAGBOARD_GIT_SEED in {failed:?}");
}

#[test]
fn parallel_work_is_joined_checked_approved_and_merged() {
    let project = repository(
        "- {id: a, run: echo one > a.txt, edits: ['*.txt']}
- {id: b, run: echo two > b.txt, edits: ['*.txt']}
- {id: join, parents: [a, b], run: cat a.txt b.txt > both, verify: ['grep two both > report'], review: true}",
    );
    let start = git(&project, &["rev-parse", "HEAD"]);
    run(&project).exits(3);
    assert_eq!(project.show("join")["changed_paths"], json!(["both"]));
    assert!(!project.ok(&["diff", "join"]).prints("+two").stdout.contains("a.txt"));
    project.ok(&["diff", "join", "--all"]).prints("a.txt");
    project.run(&["merge", "join"]).exits(1).complains("only done work");
    project.ok(&["approve", "join"]);
    assert_eq!(git(&project, &["rev-parse", "HEAD"]), start);
    assert!(!project.path("a.txt").exists());
    project.ok(&["merge", "join"]);
    assert_eq!(project.read("both"), "one\ntwo\n");
    assert!(!project.path("report").exists());
    project.ok(&["merge", "a"]).prints("already merged");
}

const CONFLICTING: &str = "- {id: a, run: echo one > file}
- {id: b, run: echo two > file}
- {id: join, parents: [a, b], run: cat file}
- {id: also, parents: [a, b], run: cat file}";

#[test]
fn a_person_reconciles_a_conflict_before_anything_builds_on_it() {
    let project = repository(CONFLICTING);
    run(&project).exits(3);
    assert_eq!(project.list().len(), 5);
    assert!(project.outcomes("join").is_empty() && project.outcomes("also").is_empty());
    has(project.show("reconcile-1")["question"].clone(), "conflict in file");
    project.ok(&["unblock", "reconcile-1"]);
    run(&project).exits(3);
    std::fs::write(folder(&project, "reconcile-1").join("file"), "both\n").unwrap();
    project.ok(&["unblock", "reconcile-1"]);
    run(&project).exits(0);
    assert_eq!((&project.show("join")["result"], &project.show("also")["result"]), (&json!("both"), &json!("both")));
}

#[test]
fn conflict_markers_go_no_further_when_a_reconciliation_is_marked_done() {
    let project = repository(CONFLICTING);
    run(&project).exits(3);
    project.ok(&["resolve", "reconcile-1", "--result", "done"]);
    project.run(&["merge", "reconcile-1"]).exits(1).complains("conflict markers");
    run(&project).exits(3);
    has(project.show("join")["why"].clone(), "conflict markers");
    std::fs::write(folder(&project, "reconcile-1").join("file"), "both\n").unwrap();
    run(&project).exits(0);
    assert_eq!(project.show("join")["result"], "both");
}

#[test]
fn a_reconciliation_follows_a_rival_that_was_done_again() {
    let project = repository(
        "- {id: a, run: 'echo start > file; echo one > ${DAGBOARD_ANSWER:-file}'}
- {id: b, run: echo two | tee file other}
- {id: join, parents: [a, b], run: cat file other}",
    );
    run(&project).exits(3);
    project.ok(&["retry", "a", "--context", "other"]);
    run(&project).exits(3);
    has(project.show("reconcile-1")["question"].clone(), "conflict in other.");
    std::fs::write(folder(&project, "reconcile-1").join("other"), "both\n").unwrap();
    project.ok(&["unblock", "reconcile-1"]);
    run(&project).exits(0);
    assert_eq!(project.show("join")["result"], "two\nboth");
}

#[test]
fn an_agent_that_leaves_conflict_markers_is_rejected() {
    let project = repository(CONFLICTING);
    project.write("dagboard.toml", "reconciler = \"mender\"\n");
    agent(&project, "mender", "", "[ $DAGBOARD_ATTEMPT = 1 ] || echo both > file");
    run(&project).exits(0);
    assert_eq!(project.outcomes("reconcile-1"), ["rejected", "done"]);
    project.ok(&["merge", "join"]);
    assert_eq!(project.read("file"), "both\n");
}

#[test]
fn merge_refuses_a_dirty_checkout_and_leaves_no_half_merge() {
    let project = repository("- {id: a, run: 'echo theirs > file; touch new'}");
    run(&project).exits(0);
    project.write("new", "untracked");
    project.run(&["merge", "a"]).exits(1).complains("new");
    std::fs::remove_file(project.path("new")).unwrap();
    project.write("file", "mine\n");
    project.run(&["merge", "a"]).exits(1).complains("dirty");
    git(&project, &["commit", "--quiet", "-am", "Mine"]);
    project.run(&["merge", "a"]).exits(1).complains("conflicts");
    assert_eq!(project.read("file"), "mine\n");
    assert!(!project.path("new").exists() && !project.path(".git/MERGE_HEAD").exists());
}

#[test]
fn merge_does_not_land_less_than_diff_showed() {
    let project = repository("- {id: a, run: echo tpyo > file, review: true}");
    run(&project).exits(3);
    let folder = folder(&project, "a");
    std::fs::write(folder.join("file"), "typo\n").unwrap();
    project.ok(&["diff", "a"]).prints("+typo");
    project.ok(&["approve", "a"]);
    project.ok(&["merge", "a"]);
    assert_eq!(project.read("file"), "typo\n");
}

#[test]
fn a_breach_is_known_from_git_and_can_be_undone() {
    let project = repository(
        r#"- id: a
  edits: [ok]
  expects: execution
  run: 'touch ok "é x"; [ $DAGBOARD_ATTEMPT = 1 ] || rm "é x"; printf "STATUS: DONE\nCHANGED_PATHS: ok"'"#,
    );
    run(&project).exits(3);
    has(project.show("a")["why"].clone(), "changed é x, outside");
    project.ok(&["unblock", "a", "--context", "undo that"]);
    run(&project).exits(0);
}

#[test]
fn a_review_sees_the_work_that_was_done_again() {
    let project = repository(
        "- {id: write, run: 'echo \"v$DAGBOARD_ATTEMPT\" > file'}
- {id: between, parents: [write], workspace: shared, run: 'true', review: true}
- {id: check, parents: [write], expects: review,
   run: 'grep -q v2 file && echo REVIEW_STATUS: PASS || echo REVIEW_STATUS: NEEDS_WORK'}
- {id: last, parents: [between], run: cat file}",
    );
    run(&project).exits(3);
    project.ok(&["retry", "write", "--context", "again"]);
    run(&project).exits(3);
    project.ok(&["approve", "between"]);
    run(&project).exits(0);
    assert_eq!(project.show("last")["result"], "v2");
    project.run(&["diff", "between"]).exits(1).complains("no worktree");
}

#[test]
fn without_a_repository_the_task_says_so() {
    let project = Project::with_plan("tasks: [{id: a, run: 'true', workspace: worktree}]");
    run(&project).exits(3);
    has(project.show("a")["why"].clone(), "needs a git repository");
}

#[test]
fn gc_keeps_dirty_worktrees_and_artifacts() {
    let project = repository(
        "- {id: clean, run: 'echo said; touch clean'}
- {id: dirty, run: 'true'}
- {id: ignored, run: touch model.bin, artifacts: [model.bin]}
- {id: shared, workspace: shared, run: touch out, artifacts: [out]}",
    );
    run(&project).exits(0);
    let [clean, dirty, ignored] = ["clean", "dirty", "ignored"].map(|id| folder(&project, id));
    std::fs::write(dirty.join("notes"), "mine").unwrap();
    project.ok(&["gc", "--dry-run"]).prints("would free").prints("uncommitted").prints("artifacts");
    assert!(clean.exists());
    project.ok(&["gc", "--older-than", "0"]);
    assert!(!clean.exists());
    assert!(dirty.join("notes").exists() && ignored.join("model.bin").exists() && project.path("out").exists());
    assert_eq!(project.show("clean")["result"], "said");
    project.ok(&["merge", "clean"]);
    assert!(project.path("clean").exists());
}

#[test]
fn a_child_starts_from_what_a_person_touched_up_in_review() {
    let project = repository("- {id: a, run: echo draft > file, review: true}\n- {id: b, parents: [a], run: cat file}");
    run(&project).exits(3);
    std::fs::write(folder(&project, "a").join("file"), "mended\n").unwrap();
    std::fs::write(folder(&project, "a").join("scratch"), "").unwrap();
    project.ok(&["approve", "a"]);
    run(&project).exits(0);
    assert_eq!(project.show("b")["result"], "mended");
    assert!(folder(&project, "b").join("scratch").exists());
}

#[test]
fn trying_an_older_commit_in_a_worktree_loses_no_approved_work() {
    let project = repository("- {id: a, run: echo work > file, review: true}\n- {id: b, parents: [a], run: cat file}");
    run(&project).exits(3);
    let worktree = folder(&project, "a");
    git(&project, &["-C", worktree.to_str().unwrap(), "checkout", "--quiet", "--detach", "HEAD~1"]);
    std::fs::write(worktree.join("test.log"), "").unwrap();
    project.ok(&["approve", "a"]);
    run(&project).exits(0);
    assert_eq!(project.show("b")["result"], "work");
}
