//! Awkward places for a board: a full disk, a long path, a folder that others can see.

use crate::running::{HELD, planned};
use crate::support::{Project, Ran, is_alive, until};
use serde_json::json;
use std::fs;
use std::io::Write;
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::CommandExt;
use std::process::Command;

const INSIDE: &str = "DAGBOARD_TEST_HAS_OWN_MOUNTS";

/// Runs the calling test again in a mount namespace of its own, where `test` gets a board on a small disk.
fn on_small_disk(project: Project, test: impl FnOnce(&Project)) {
    let mount = ["mount", "-t", "tmpfs", "-o", "size=4m", "tmpfs"];
    let unshared = || {
        let mut command = Command::new("unshare");
        command.args(["--map-root-user", "--mount"]);
        command
    };
    if std::env::var_os(INSIDE).is_some() {
        fs::create_dir(project.path(".dagboard")).unwrap();
        Ran::of(&mut project.program(mount[0], &[&mount[1..], &[".dagboard"]].concat())).exits(0);
        test(&project);
        project.ok(&["stop", "--now"]);
        Ran::of(&mut project.program("umount", &["--lazy", ".dagboard"])).exits(0);
    } else {
        let name = std::thread::current().name().unwrap().to_owned();
        let mut again = unshared();
        again.arg(std::env::current_exe().unwrap()).args(["--exact", "--ignored", &name]).env(INSIDE, "1");
        Ran::of(&mut again).exits(0).prints("1 passed");
    }
}

fn fill(project: &Project) {
    assert!(fs::write(project.path(".dagboard/ballast"), vec![1; 8 << 20]).is_err());
}

fn make_room(project: &Project) {
    fs::remove_file(project.path(".dagboard/ballast")).unwrap();
}

/// Asks for more than is left in the journal's last block.
fn add_large(project: &Project) -> Ran {
    project.run(&["add", "--id", "large", "--ask", &"long ".repeat(20_000)])
}

#[test]
#[ignore = "needs a private mount"]
fn a_full_disk_is_a_clear_refusal_and_a_host_goes_on_once_there_is_room() {
    let script = format!("{HELD}; seq 3000");
    on_small_disk(
        planned(json!([{"id": "a", "run": script}, {"id": "b", "run": "true", "parents": ["a"]}])),
        |project| {
            let mut run = project.spawn(&["run", "plan.yaml"]);
            project.until_pid("a.pid");
            fill(project);
            add_large(project).exits(4).complains("the disk is full");
            project.write("a.go", "");
            run.until_prints("the disk is full");
            assert_eq!(project.list().len(), 2);
            make_room(project);
            assert_eq!(run.exit_code(), 0);
            assert_eq!(project.outcomes("a"), ["done"]);
            assert_eq!(add_large(project).exits(0).stderr, "");
        },
    );
}

#[test]
#[ignore = "needs a private mount"]
fn a_full_disk_can_be_read_with_no_host() {
    on_small_disk(Project::new(), |project| {
        project.ok(&["add", "--id", "a", "--ask", "Well?"]);
        fill(project);
        for _ in 0..3 {
            add_large(project).exits(4).complains("the disk is full");
            assert_eq!(project.ok(&["show", "a"]).stderr, "");
        }
        make_room(project);
        assert_eq!(add_large(project).exits(0).stderr, "");
        assert_eq!(project.list().len(), 2);
    });
}

#[test]
#[ignore = "needs a private mount"]
fn an_attempt_that_ends_on_a_full_disk_with_no_host_keeps_its_result() {
    on_small_disk(planned(json!([{"id": "a", "run": format!("{HELD}; seq 3000")}])), |project| {
        let run = project.spawn(&["run", "plan.yaml"]);
        let worker = project.until_pid("a.pid");
        drop(run);
        fill(project);
        project.write("a.go", "");
        until("the worker is gone", || (!is_alive(worker)).then_some(()));
        project.ok(&["list"]);
        make_room(project);
        project.ok(&["run", "plan.yaml"]);
        assert_eq!(project.outcomes("a"), ["done"]);
        assert!(project.show("a")["result"].as_str().unwrap().ends_with("\n3000"));
    });
}

/// Fills the disk, and then what is left of the journal's last block.
fn fill_to_the_brim(project: &Project) {
    until("nothing can be recorded", || {
        let mut ballast =
            fs::File::options().create(true).append(true).open(project.path(".dagboard/ballast")).unwrap();
        assert!(ballast.write_all(&vec![1; 8 << 20]).is_err());
        (project.run(&["mission", "pause", "idle"]).code == 4 || project.run(&["mission", "resume", "idle"]).code == 4)
            .then_some(())
    });
}

/// Has the tasks `a` and `b` running on a full disk when it calls `test` with their workers.
fn at_work_on_a_full_disk(has_host: bool, test: impl FnOnce(&Project, [i32; 2])) {
    let project = planned(json!([{"id": "a", "run": HELD}, {"id": "b", "run": HELD}]));
    on_small_disk(project, |project| {
        project.write("idle.yaml", "tasks: [{id: idle, ask: Well?}]");
        project.ok(&["submit", "idle.yaml"]);
        project.ok(&["submit", "plan.yaml"]);
        let _host = project.serve(&["-j", "2"]);
        let workers = ["a.pid", "b.pid"].map(|name| project.until_pid(name));
        if !has_host {
            project.ok(&["stop"]);
        }
        fill_to_the_brim(project);
        test(project, workers);
    });
}

fn cancel_on_a_full_disk(project: &Project, workers: [i32; 2]) {
    project.run(&["cancel", "a"]).exits(4).complains("the disk is full").complains("the processes of a were ended");
    assert_eq!(workers.map(is_alive), [false, true]);
    make_room(project);
    project.until_status("a", "cancelled");
    assert_eq!(project.read("a.runs"), "run\n");
    assert_eq!(project.outcomes("b"), ["live"]);
}

#[test]
#[ignore = "needs a private mount"]
fn a_cancel_on_a_full_disk_kills_and_is_recorded_once_there_is_room() {
    at_work_on_a_full_disk(true, cancel_on_a_full_disk);
}

#[test]
#[ignore = "needs a private mount"]
fn a_cancel_on_a_full_disk_needs_no_host() {
    at_work_on_a_full_disk(false, cancel_on_a_full_disk);
}

#[test]
#[ignore = "needs a private mount"]
fn a_recorded_cancel_returns_though_the_disk_fills_before_the_end_is_recorded() {
    let script = format!("trap 'cat /dev/zero > .dagboard/ballast; exit' TERM; {HELD}");
    on_small_disk(planned(json!([{"id": "a", "run": script, "grace": "1m"}])), |project| {
        let _run = project.spawn(&["run", "plan.yaml"]);
        let worker = project.until_pid("a.pid");
        // The end repeats the reason, and so cannot fit in the journal's last block.
        project.ok(&["cancel", "a", "--reason", &"long ".repeat(2000)]);
        assert!(!is_alive(worker));
        assert_eq!(project.outcomes("a"), ["live"]);
        make_room(project);
        project.until_status("a", "cancelled");
    });
}

fn stop_now_on_a_full_disk(project: &Project, workers: [i32; 2]) {
    let stop = project.run(&["stop", "--now"]).exits(4).complains("the disk is full");
    assert_eq!(stop.complains("the processes of 2 attempts were ended").stdout, "");
    assert_eq!(workers.map(is_alive), [false; 2]);
    make_room(project);
    for id in ["a", "b"] {
        project.until_status(id, "ready");
        assert_eq!(project.outcomes(id), ["interrupted"]);
    }
}

#[test]
#[ignore = "needs a private mount"]
fn stop_now_on_a_full_disk_kills_and_costs_no_attempt() {
    at_work_on_a_full_disk(true, stop_now_on_a_full_disk);
}

#[test]
#[ignore = "needs a private mount"]
fn stop_now_on_a_full_disk_needs_no_host() {
    at_work_on_a_full_disk(false, stop_now_on_a_full_disk);
}

#[test]
fn a_deep_path_with_spaces_and_accents_works() {
    let project = Project::in_folder(&["dossier très élevé"; 16].join("/"));
    let script = format!("{HELD}; \"$DAGBOARD_BIN\" task complete fini");
    project.write("plan.yaml", json!({"tasks": [{"id": "a", "run": script}]}).to_string());
    let run = project.spawn(&["run", "plan.yaml"]);
    project.until_pid("a.pid");
    drop(run);
    let _host = project.serve(&[]);
    project.write("a.go", "");
    project.ok(&["wait"]);
    assert_eq!(project.outcomes("a"), ["done"]);
    assert_eq!(project.show("a")["result"], "fini");
    // From far away, and with a temporary folder that is itself too long for a socket.
    let mut list = project.program(crate::support::BIN, &["list"]);
    list.current_dir("/").env("DAGBOARD_DIR", project.path(".dagboard")).env("TMPDIR", &project.root);
    Ran::of(&mut list).exits(0).prints("done");
}

#[test]
#[ignore = "needs root"]
fn only_the_owner_can_use_a_board() {
    let project = Project::new();
    fs::create_dir(project.path(".dagboard")).unwrap();
    let _host = project.serve(&[]);
    for name in [".dagboard", ".dagboard/host.sock", ".dagboard/journal.jsonl"] {
        assert_eq!(project.path(name).metadata().unwrap().permissions().mode() & 0o077, 0, "{name}");
    }
    // The checkout may lie where another user cannot reach it.
    let binary = project.path("dagboard");
    fs::copy(crate::support::BIN, &binary).unwrap();
    let as_another = |args: &[&str]| {
        let mut command = project.program(binary.to_str().unwrap(), args);
        command.uid(65534).gid(65534);
        command
    };
    for verb in [&["list"][..], &["add", "--", "true"], &["stop"]] {
        Ran::of(&mut as_another(verb)).exits(4).complains("only the board's owner");
    }
    assert!(project.list().is_empty());
}
