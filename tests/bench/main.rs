//! `cargo bench` measures dagboard beside `make`, and at two sizes, and prints a Markdown table.
//! Words after `--` choose among the groups that `main` lists.

#[allow(dead_code, unused_imports, reason = "the tests use more of it")]
#[path = "../it/support/mod.rs"]
mod support;

mod backlog;
mod dispatch;
mod git;
mod screen;
mod year;

use serde_json::{Value, json};
use std::time::{Duration, Instant};
use support::Project;

fn main() {
    let wanted: Vec<String> = std::env::args().skip(1).filter(|arg| !arg.starts_with('-')).collect();
    let groups: [(&str, fn()); _] = [
        ("dispatch", dispatch::beside_make),
        ("workflow", dispatch::workflow),
        ("git", git::beside_bare_git),
        ("sandbox", git::sandbox),
        ("scale", dispatch::scale),
        ("verbs", dispatch::verbs),
        ("import", backlog::scale),
        ("keys", screen::keys),
        ("review", screen::review),
        ("history", screen::history),
        ("forecast", dispatch::forecast),
        ("start", screen::start),
        ("year", year::beside_a_new_board),
        ("spawn", year::spawning),
        ("output", year::large_outputs),
        ("projects", screen::all_projects),
        ("rest", screen::at_rest),
    ];
    println!("| work | measured | against | ratio |\n|---|---|---|---|");
    groups
        .into_iter()
        .filter(|(name, _)| wanted.is_empty() || wanted.iter().any(|word| word == name))
        .for_each(|(_, run)| run());
}

fn timed(work: impl FnOnce()) -> Duration {
    let started = Instant::now();
    work();
    started.elapsed()
}

fn percentile(mut times: Vec<Duration>, percent: usize) -> Duration {
    times.sort();
    times[times.len() * percent / 100]
}

/// The median of each of two measurements, taken in turn so that both meet the same machine.
fn side_by_side(
    rounds: usize,
    mut first: impl FnMut() -> Duration,
    mut second: impl FnMut() -> Duration,
) -> (Duration, Duration) {
    let (firsts, seconds) = (0..rounds).map(|_| (first(), second())).unzip();
    (percentile(firsts, 50), percentile(seconds, 50))
}

fn shown(time: Duration) -> String {
    match time.as_secs_f64() {
        seconds @ 1.0.. => format!("{seconds:.2} s"),
        seconds @ 0.02.. => format!("{:.0} ms", seconds * 1e3),
        seconds => format!("{:.1} ms", seconds * 1e3),
    }
}

fn peak_bytes(pid: i32) -> f64 {
    let status = std::fs::read_to_string(format!("/proc/{pid}/status")).unwrap();
    let kilobytes =
        status.lines().find_map(|line| line.strip_prefix("VmHWM:")?.split_whitespace().next()?.parse::<f64>().ok());
    kilobytes.unwrap() * 1024.0
}

fn row(work: &str, (measured, against): (Duration, Duration), baseline: &str) {
    print_row(work, [measured, against].map(shown), baseline, measured.as_secs_f64() / against.as_secs_f64());
}

fn bytes_row(work: &str, (measured, against): (f64, f64), baseline: &str) {
    let shown = |bytes: f64| format!("{:.0} MB", bytes / 1e6);
    print_row(work, [measured, against].map(shown), baseline, measured / against);
}

fn print_row(work: &str, [measured, against]: [String; 2], baseline: &str, ratio: f64) {
    println!("| {work} | {measured} | {against} {baseline} | {ratio:.2} |");
}

fn plan(count: usize, parents: impl Fn(usize) -> Vec<usize>) -> Value {
    let task = |at: usize| json!({"id": format!("t{at}"), "run": ["true"], "parents": parents(at).iter().map(|parent| format!("t{parent}")).collect::<Vec<_>>()});
    json!({"name": "bench", "tasks": (0..count).map(task).collect::<Vec<_>>()})
}

/// Layers of 20 tasks, each with two parents in the layer before.
fn layered(count: usize) -> Value {
    plan(count, |at| if at < 20 { Vec::new() } else { vec![at - 20, at / 20 * 20 - 20 + (at + 1) % 20] })
}

fn project_with(plan: &Value) -> Project {
    let project = Project::new();
    project.write("plan.json", plan.to_string());
    project
}

/// A board that is half done, with 20 questions open and the rest waiting on them.
fn board_in_use(count: usize) -> Project {
    let mut plan = layered(count);
    for (at, task) in plan["tasks"].as_array_mut().unwrap().iter_mut().enumerate().skip(count / 2).take(20) {
        *task = json!({"id": format!("t{at}"), "ask": "Which way?", "parents": task["parents"]});
    }
    // Titles that end in no number keep the screen from folding the tasks.
    for (at, task) in plan["tasks"].as_array_mut().unwrap().iter_mut().enumerate() {
        task["title"] = json!(format!("Step {at} of the plan"));
    }
    let project = project_with(&plan);
    project.run(&["run", "plan.json", "--headless"]).exits(3);
    project
}
