//! Tasks on a real Slurm cluster of two nodes, which `.ci/with-slurm` starts.

use crate::support::{Background, Project, Ran, is_alive, signal, until};
use rustix::process::Signal;
use serde_json::{Value, json};
use std::path::Path;

const LAUNCHERS: &str = r#"
jobs = 1
[launchers]
cluster = { kind = "slurm" }
first = { kind = "slurm", args = ["--nodelist=n1"] }
second = { kind = "slurm", args = ["--nodelist=n2"] }
narrow = { kind = "slurm", concurrency = 1 }
held = { kind = "slurm", args = ["--hold"] }
warned = { kind = "slurm", args = ["--signal=USR1@30"] }
nowhere = { kind = "slurm", args = ["--partition=nowhere"] }
# The nodes share this machine's files. These two put a program before ours, to act as nodes that do not.
bare = { kind = "slurm", args = ["/missing/dagboard"] }
apart = { kind = "slurm", args = ["unshare", "--mount", "sh", "-c", 'mount -t tmpfs none "$PWD" && exec "$@"', "sh"] }
"#;
/// Each attempt leaves its process id, then waits for the file `go`.
const HOLD: &str = r#"echo $$ > "$DAGBOARD_TASK.$DAGBOARD_ATTEMPT"; until [ -e go ]; do sleep 0.05; done"#;

fn on_cluster(tasks: &str) -> Project {
    let clients = std::env::var_os("DAGBOARD_TEST_SLURM").expect("DAGBOARD_TEST_SLURM; see docs/clusters.md");
    crate::agents::assert_loopback_only();
    let project = Project::with_plan(&format!("defaults: {{launcher: cluster, backoff: 10ms}}\ntasks:\n{tasks}"));
    project.write("dagboard.toml", LAUNCHERS);
    project.write("hold.sh", HOLD);
    let (_, path) = project.environment().into_iter().find(|(name, _)| *name == "PATH").unwrap();
    let bin = std::env::split_paths(&path).next().unwrap();
    for program in ["srun", "squeue", "scancel", "scontrol"] {
        std::os::unix::fs::symlink(Path::new(&clients).join(program), bin.join(program)).unwrap();
    }
    project
}

const RUN: [&str; 3] = ["run", "plan.yaml", "--headless"];

#[track_caller]
fn slurm(project: &Project, program: &str, args: &[&str]) -> String {
    Ran::of(&mut project.program(program, args)).exits(0).stdout
}

/// The ids of the task's jobs that Slurm has.
fn jobs(project: &Project, id: &str) -> Vec<String> {
    let task = project.show(id);
    let queue = slurm(project, "squeue", &["--noheader", "--format=%i %j"]);
    let ours = queue.lines().filter(|line| line.contains(task["uuid"].as_str().unwrap()));
    ours.map(|line| line.split(' ').next().unwrap().to_owned()).collect()
}

#[track_caller]
fn until_why(project: &Project, id: &str, text: &str) -> String {
    project.until_status(id, "running");
    until(&format!("the card of {id} says {text:?}"), || {
        project.show(id)["why"].as_str().filter(|why| why.contains(text)).map(str::to_owned)
    })
}

/// The keeper on this machine, which is the host's only child.
fn keeper_of(host: i32) -> i32 {
    let is_child = |pid: &i32| {
        std::fs::read_to_string(format!("/proc/{pid}/status")).is_ok_and(|it| it.contains(&format!("PPid:\t{host}\n")))
    };
    let pids = std::fs::read_dir("/proc").unwrap().filter_map(|entry| entry.ok()?.file_name().to_str()?.parse().ok());
    pids.into_iter().find(is_child).unwrap()
}

#[track_caller]
fn assert_has(value: &Value, text: &str) {
    assert!(value.to_string().contains(text), "no {text:?} in {value}");
}

#[test]
#[ignore = "needs Slurm"]
fn a_fan_out_runs_on_both_nodes_and_takes_no_local_slot() {
    let tasks = r#"
- {id: a, launcher: first, run: 'sh hold.sh; echo $SLURMD_NODENAME'}
- {id: b, launcher: second, run: 'sh hold.sh; echo $SLURMD_NODENAME'}
- {id: here, launcher: local, run: 'sh hold.sh; echo ${SLURM_JOB_ID:-local}'}
- {id: join, run: [echo, '{{a.result}}', '{{b.result}}', '{{here.result}}']}"#;
    let project = on_cluster(tasks);
    let mut run = project.spawn(&RUN);
    for name in ["a.1", "b.1", "here.1"] {
        project.until_pid(name);
    }
    assert_eq!(until_why(&project, "b", " on "), format!("Slurm job {} on n2", jobs(&project, "b")[0]));
    project.write("go", "");
    assert_eq!(run.exit_code(), 0, "{}", run.output());
    assert_eq!(project.show("join")["result"], "n1 n2 local");
}

#[test]
#[ignore = "needs Slurm"]
fn a_launcher_has_its_own_concurrency() {
    let tasks = "- {id: a, launcher: narrow, run: sh hold.sh}\n- {id: b, launcher: narrow, run: sh hold.sh}";
    let project = on_cluster(tasks);
    let mut run = project.spawn(&RUN);
    project.until_pid("a.1");
    assert_eq!(project.show("b")["status"], "ready");
    assert_has(&project.show("b")["why"], "narrow");
    project.write("go", "");
    assert_eq!(run.exit_code(), 0);
}

#[test]
#[ignore = "needs Slurm"]
fn a_worker_on_a_node_gets_its_brief_asks_and_reports() {
    let tasks = r#"
- id: job
  goal: Paint the shed
  env: {COATS: "2"}
  run: |
    grep -q 'Paint the shed' || exit 1
    [ -n "$DAGBOARD_ANSWER" ] || exec "$DAGBOARD_BIN" task block 'Which colour?'
    "$DAGBOARD_BIN" task usage --tokens 7
    "$DAGBOARD_BIN" task complete "$DAGBOARD_ANSWER" --metadata "{\"coats\": $COATS}""#;
    let project = on_cluster(tasks);
    project.run(&RUN).exits(3);
    assert_eq!(project.show("job")["question"], "Which colour?");
    project.ok(&["unblock", "job", "--context", "teal"]);
    project.ok(&RUN);
    let job = project.show("job");
    assert_eq!(json!([job["result"], job["output"], job["usage"]["tokens"]]), json!(["teal", {"coats": 2}, 7]));
}

#[test]
#[ignore = "needs Slurm"]
fn gates_run_on_the_node() {
    let tasks = r#"
- id: job
  run: '[ $DAGBOARD_ATTEMPT = 1 ] || echo $DAGBOARD_ATTEMPT > made; dagboard task complete made; exit 9'
  artifacts: [made]
  verify: ['[ -n "$SLURM_JOB_ID" ] && grep 3 made']"#;
    let project = on_cluster(tasks);
    project.ok(&RUN);
    assert_eq!(project.outcomes("job"), ["rejected", "rejected", "done"]);
}

#[test]
#[ignore = "needs Slurm"]
fn the_boards_tools_work_from_a_node() {
    let tasks = r#"
- id: job
  can_spawn: true
  run: '[ $DAGBOARD_WAKE != 0 ] || { cat calls; sh hold.sh; } | dagboard mcp'"#;
    let project = on_cluster(tasks);
    let hello =
        json!({"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "t", "version": "1"}});
    let spawn = json!({"name": "spawn_task", "arguments": {"id": "child", "run": "echo spawned"}});
    let calls = [
        json!({"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": hello}),
        json!({"jsonrpc": "2.0", "method": "notifications/initialized"}),
        json!({"jsonrpc": "2.0", "id": 2, "method": "tools/call", "params": spawn}),
    ];
    project.write("calls", calls.map(|call| format!("{call}\n")).concat());
    let mut run = project.spawn(&RUN);
    assert_eq!(project.until_status("child", "done")["spawned_by"], "job");
    project.write("go", "");
    assert_eq!(run.exit_code(), 0);
    assert_eq!(project.outcomes("job"), ["yielded", "done"]);
}

#[test]
#[ignore = "needs Slurm"]
fn the_log_and_the_card_are_live() {
    let tasks = "- {id: job, run: 'echo epoch 1; dagboard task progress training; sh hold.sh; echo epoch 2 >&2'}";
    let project = on_cluster(tasks);
    let _run = project.spawn(&RUN);
    until_why(&project, "job", ": training");
    let mut log = project.spawn(&["logs", "job", "-f"]);
    log.until_prints("epoch 1");
    project.write("go", "");
    assert_eq!((log.exit_code(), log.output().as_str()), (0, "epoch 1\nepoch 2\n"));
}

#[test]
#[ignore = "needs Slurm"]
fn the_timeout_counts_from_the_workers_start() {
    let tasks = "
- {id: slow, run: sh hold.sh, timeout: 3s, max_attempts: 1}
- {id: queued, run: 'true', launcher: held, timeout: 3s}";
    let project = on_cluster(tasks);
    let _run = project.spawn(&RUN);
    until_why(&project, "queued", "JobHeld");
    project.until_status("slow", "failed");
    assert_eq!(project.outcomes("slow"), ["timed_out"]);
    assert!(!is_alive(project.until_pid("slow.1")));
    slurm(&project, "scontrol", &["release", &jobs(&project, "queued")[0]]);
    project.until_status("queued", "done");
    assert_eq!(project.outcomes("queued"), ["done"]);
}

#[test]
#[ignore = "needs Slurm"]
fn cancel_ends_a_running_job() {
    let project = on_cluster("- {id: job, run: \"trap '' TERM; sh hold.sh\", grace: 200ms}");
    let mut run = project.spawn(&RUN);
    let worker = project.until_pid("job.1");
    project.ok(&["cancel", "job"]);
    assert!(!is_alive(worker));
    assert_eq!((run.exit_code(), project.outcomes("job")), (1, vec!["cancelled".to_owned()]));
    until("Slurm has no job", || jobs(&project, "job").is_empty().then_some(()));
}

#[test]
#[ignore = "needs Slurm"]
fn cancel_withdraws_a_queued_job() {
    let project = on_cluster("- {id: job, run: touch ran, launcher: held}");
    let _run = project.spawn(&RUN);
    let why = until_why(&project, "job", "is queued: JobHeld");
    assert!(why.starts_with(&format!("Slurm job {} ", jobs(&project, "job")[0])), "{why}");
    project.ok(&["cancel", "job"]);
    assert_eq!(jobs(&project, "job"), [""; 0]);
    assert_eq!(project.outcomes("job"), ["cancelled"]);
    assert!(!project.path("ran").exists());
}

#[test]
#[ignore = "needs Slurm"]
fn a_job_outlives_its_host_and_is_adopted() {
    let project = on_cluster("- {id: job, run: 'sh hold.sh; echo trained'}");
    let run = project.spawn(&RUN);
    let worker = project.until_pid("job.1");
    drop(run);
    let _host = project.serve(&[]);
    assert!(is_alive(worker));
    project.write("go", "");
    assert_eq!(project.until_status("job", "done")["result"], "trained");
    assert_eq!(project.outcomes("job"), ["done"]);
}

#[test]
#[ignore = "needs Slurm"]
fn a_report_made_with_no_host_is_kept() {
    let tasks = "- {id: job, run: 'sh hold.sh; dagboard task complete trained; echo $$ > reported', verify: ['true']}";
    let project = on_cluster(tasks);
    let run = project.spawn(&RUN);
    project.until_pid("job.1");
    drop(run);
    project.write("go", "");
    project.until_pid("reported");
    assert_eq!(project.until_status("job", "done")["result"], "trained");
    assert_eq!(project.outcomes("job"), ["done"]);
}

#[test]
#[ignore = "needs Slurm"]
fn after_a_killed_keeper_the_job_is_gone_before_the_retry() {
    let project = on_cluster("- {id: job, run: sh hold.sh}");
    let mut run = project.spawn(&RUN);
    let worker = project.until_pid("job.1");
    let first = jobs(&project, "job").remove(0);
    signal(keeper_of(run.pid()), Signal::KILL);
    project.until_pid("job.2");
    assert!(!is_alive(worker) && !jobs(&project, "job").contains(&first));
    project.write("go", "");
    assert_eq!(run.exit_code(), 0);
    assert_eq!(project.outcomes("job"), ["crashed", "done"]);
}

#[test]
#[ignore = "needs Slurm"]
fn a_refused_submission_blocks_with_slurms_message() {
    let project = on_cluster("- {id: job, run: 'true', launcher: nowhere}");
    project.run(&RUN).exits(3);
    assert_has(&project.show("job")["why"], "invalid partition");
    assert_eq!(project.outcomes("job"), ["blocked"]);
}

#[test]
#[ignore = "needs Slurm"]
fn a_job_that_slurm_ends_is_retried() {
    // A worker that saves its state at TERM and exits 0 has not finished.
    for script in ["exec sh hold.sh", "trap 'exit 0' TERM; . ./hold.sh"] {
        let project = on_cluster(&format!("- {{id: job, run: \"{script}\"}}"));
        let mut run = project.spawn(&RUN);
        let worker = project.until_pid("job.1");
        slurm(&project, "scancel", &[&jobs(&project, "job")[0]]);
        until("the attempt ends", || (project.outcomes("job")[0] != "live").then_some(()));
        assert!(!is_alive(worker));
        project.write("go", "");
        assert_eq!(run.exit_code(), 0);
        assert_eq!(project.outcomes("job"), ["crashed", "done"], "{script}");
        assert_has(&project.show("job")["attempts"][0]["error"], "Slurm ended the job");
    }
}

#[test]
#[ignore = "needs Slurm"]
fn a_queued_job_that_slurm_drops_is_retried() {
    let project = on_cluster("- {id: job, run: 'true', launcher: held}");
    let _run = project.spawn(&RUN);
    until_why(&project, "job", "JobHeld");
    slurm(&project, "scancel", &[&jobs(&project, "job")[0]]);
    until("it is tried again", || (project.outcomes("job") == ["crashed", "live"]).then_some(()));
}

#[test]
#[ignore = "needs Slurm"]
fn a_node_without_our_binary_or_the_project_blocks() {
    let tasks = "- {id: bare, run: 'true', launcher: bare}\n- {id: apart, run: 'true', launcher: apart}";
    let project = on_cluster(tasks);
    project.run(&RUN).exits(3);
    assert_has(&project.show("bare")["question"], "the node cannot run");
    assert_has(&project.show("apart")["question"], "does not share the project folder");
}

#[test]
#[ignore = "needs Slurm"]
fn an_attached_run_brings_slurm_to_a_host_that_lacks_it() {
    let project = on_cluster("- {id: job, run: 'true', launcher: held}");
    let host = Background::of(project.command(&["serve"]).env("PATH", project.path("nothing")));
    host.until_prints("hosting");
    let _run = project.spawn(&RUN);
    until_why(&project, "job", "JobHeld");
    project.ok(&["cancel", "job"]);
    assert_eq!(jobs(&project, "job"), [""; 0]);
}

#[test]
#[ignore = "needs Slurm"]
fn an_agent_on_a_node_asks_and_hears_though_the_host_dies() {
    let project = on_cluster("- {id: job, agent: live, goal: Make it}");
    let turn = r#"case $1 in *Thanks*) dagboard task complete "$SLURMD_NODENAME" ;; *) may_run "make it" && touch made ;; esac"#;
    crate::steering::add_live_agent(&project, LAUNCHERS, turn);
    let host = project.spawn(&["run", "plan.yaml", "--wait"]);
    crate::steering::until_request(&project, "job");
    signal(host.pid(), Signal::KILL);
    project.ok(&["tell", "job", "Thanks"]);
    project.ok(&["approve", "job"]);
    assert_has(&project.until_status("job", "done")["result"], "n");
    assert!(project.path("made").exists());
    assert_eq!(project.outcomes("job"), ["done"]);
}

#[test]
#[ignore = "needs Slurm"]
fn a_board_inside_a_job_submits_jobs_of_its_own_and_an_option_that_cuts_the_link_is_named() {
    let project = on_cluster("- {id: job, run: echo $SLURM_JOB_ID}\n- {id: labelled, launcher: labelled, run: 'true'}");
    project.write("dagboard.toml", format!("{LAUNCHERS}labelled = {{ kind = 'slurm', args = ['-l'] }}"));
    let outer = [("SLURM_JOB_ID", "999999"), ("SLURM_JOBID", "999999"), ("SLURM_NTASKS", "4"), ("SLURM_LABELIO", "1")];
    Ran::of(project.command(&RUN).envs(outer)).exits(3);
    assert!(project.show("job")["result"].as_str().unwrap().parse::<u32>().unwrap() < 999999);
    assert_has(&project.show("labelled")["question"], "`--label` cannot be");
    project.run(&["doctor"]).exits(1).prints("--label");
}

#[test]
#[ignore = "needs Slurm"]
fn a_node_confines_a_worktree_and_keeps_secrets_out() {
    let project = on_cluster(
        "- {id: a, workspace: worktree, run: 'touch $DAGBOARD_DIR/../planted; touch own; git add own; git commit -qm Own; dagboard task complete \"$(git log -1 --format=%s) $A_TOKEN\"'}",
    );
    crate::worktrees::sh(
        &project,
        "git init -q; git config user.name T; git config user.email t@t; git commit -qm Start --allow-empty",
    );
    Ran::of(project.command(&RUN).env("A_TOKEN", "made-up-token")).exits(0);
    assert_eq!(project.show("a")["result"], "Own [secret A_TOKEN]");
    assert!(!project.path("planted").exists());
}

#[test]
#[ignore = "needs Slurm"]
fn slurms_warning_signal_and_the_persons_squeue_filters_do_no_harm() {
    // Slurm sends it to every process of the job, and the worker has asked for it.
    let project = on_cluster(
        "- {id: job, launcher: warned, run: 'trap \"exit 0\" USR1; touch ready; while :; do sleep 1; done'}
- {id: parked, launcher: held, run: 'true'}",
    );
    let filters = [("SQUEUE_STATES", "COMPLETED"), ("SCANCEL_STATE", "SUSPENDED")];
    let mut run = Background::of(project.command(&RUN).envs(filters));
    until_why(&project, "parked", "JobHeld");
    project.ok(&["cancel", "parked"]);
    assert_eq!(jobs(&project, "parked"), [""; 0]);
    until("it has set its trap", || project.path("ready").exists().then_some(()));
    slurm(&project, "scancel", &["--signal=USR1", &jobs(&project, "job")[0]]);
    assert_eq!(run.exit_code(), 1);
    assert_eq!(project.outcomes("job"), ["done"]);
}
