//! What history, many spawned tasks and large outputs cost.

use crate::dispatch::quietly;
use crate::support::{Project, Ran};
use crate::{bytes_row, layered, peak_bytes, project_with, row, screen, side_by_side, timed};
use serde_json::json;

const FINISHED: usize = 100_000;
const MISSION_SIZE: usize = 1000;

/// 20 questions, and 180 tasks that wait for them.
fn add_open_work(project: &Project) {
    let mut plan = layered(200);
    plan["name"] = json!("open");
    for (at, task) in plan["tasks"].as_array_mut().unwrap().iter_mut().enumerate().take(20) {
        *task = json!({"id": format!("t{at}"), "ask": "Which way?"});
    }
    project.write("open.json", plan.to_string());
    project.ok(&["submit", "open.json"]);
}

pub fn beside_a_new_board() {
    let (old, new) = (project_with(&layered(MISSION_SIZE)), Project::new());
    for _ in 0..FINISHED / MISSION_SIZE {
        quietly(&old, &["run", "plan.json", "--headless", "--fresh"]);
    }
    [&old, &new].into_iter().for_each(add_open_work);
    old.ok(&["gc"]);
    let disk = |project: &Project| -> f64 {
        Ran::of(&mut project.program("du", &["-sB1", ".dagboard"])).stdout.split('\t').next().unwrap().parse().unwrap()
    };
    let each = (disk(&old) - disk(&new)) / FINISHED as f64;
    println!("| disk after `gc`, for each of 100,000 finished tasks | {each:.0} B | | |");

    let first_frame = |project| {
        let mut screen = None;
        let time = timed(|| screen = Some(screen::open(project)));
        let mut screen = screen.unwrap();
        screen.until_shows("20 need you");
        screen.press_for_frame("j");
        let peak = peak_bytes(screen.pid());
        screen.press("q");
        screen.exit_code();
        (time, peak)
    };
    let frames = || side_by_side(21, || first_frame(&old).0, || first_frame(&new).0);
    row("the first frame, with those and 200 open", frames(), "for the 200");
    bytes_row("its peak memory", (first_frame(&old).1, first_frame(&new).1), "for the 200");
    for verb in [&["inbox"][..], &["status"], &["show", "open/t50"], &["add", "--hold", "--", "true"]] {
        let times = side_by_side(41, || quietly(&old, verb), || quietly(&new, verb));
        row(&format!("`{}` there, with no host", verb[0]), times, "for the 200");
    }
    let _hosts = [old.serve(&[]), new.serve(&[])];
    row("a screen attaching to its host", frames(), "for the 200");
}

pub fn spawning() {
    let spawn = |count: usize| {
        let hello = json!({"jsonrpc": "2.0", "id": 0, "method": "initialize", "params": {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "bench", "version": "1"}}});
        let call = json!({"jsonrpc": "2.0", "id": "%s", "method": "tools/call", "params": {"name": "spawn_task", "arguments": {"run": ["true"]}}});
        // Each call is made once the last has been answered.
        let script = format!(
            r#"[ $DAGBOARD_WAKE = 0 ] || exit 0
mkfifo calls answers; dagboard mcp < calls > answers & exec 3> calls 4< answers
echo '{hello}' >&3; read -r answer <&4; echo '{{"jsonrpc":"2.0","method":"notifications/initialized"}}' >&3
for id in $(seq {count}); do printf '{call}\n' $id >&3; read -r answer <&4; done
exec 3>&-; wait"#
        );
        let project = project_with(&json!({"tasks": [{"id": "lead", "can_spawn": true, "run": script}]}));
        project.write("dagboard.toml", "max_spawned = 3000");
        let time = quietly(&project, &["run", "plan.json", "--headless"]);
        assert_eq!(project.list().len(), count + 1);
        time
    };
    row("3,000 calls of `spawn_task`, and their tasks", side_by_side(3, || spawn(3000), || spawn(300)), "for 300");
}

pub fn large_outputs() {
    const TASKS: usize = 100;
    let peak_with = |output: &str| {
        let tasks: Vec<_> =
            (0..TASKS).map(|at| json!({"id": format!("t{at}"), "run": ["cat", "output.json"]})).collect();
        let project = project_with(&json!({"tasks": tasks}));
        project.write("output.json", output);
        let host = project.serve(&[]);
        quietly(&project, &["run", "plan.json", "--headless"]);
        assert_eq!(project.show("t0")["output"].to_string(), output);
        peak_bytes(host.pid())
    };
    let output = json!((0..400_000).map(|at| at % 10).collect::<Vec<_>>()).to_string();
    let grown = peak_with(&output) - peak_with("[]");
    bytes_row("a host's peak memory for 100 large JSON outputs", (grown, (TASKS * output.len()) as f64), "of JSON");
}
