//! How fast tasks are run, and what the verbs cost as the board grows.

use crate::support::{Project, Ran, sample};
use crate::{board_in_use, layered, plan, project_with, row, side_by_side, timed};
use serde_json::Value;
use std::collections::BTreeMap;
use std::process::Stdio;
use std::time::Duration;

fn tasks(plan: &Value) -> &[Value] {
    plan["tasks"].as_array().unwrap()
}

fn words(list: &Value) -> Vec<&str> {
    list.as_array().unwrap().iter().map(|word| word.as_str().unwrap()).collect()
}

/// The same graph and commands. make runs them without a shell, as dagboard does.
fn make(plan: &Value) -> Duration {
    let ids: Vec<&str> = tasks(plan).iter().map(|task| task["id"].as_str().unwrap()).collect();
    let rule = |(task, id): (&Value, &&str)| {
        format!("{id}: {}\n\t@{}\n", words(&task["parents"]).join(" "), words(&task["run"]).join(" "))
    };
    let project = Project::new();
    project.write(
        "Makefile",
        format!(
            ".PHONY: all {0}\nall: {0}\n{1}",
            ids.join(" "),
            tasks(plan).iter().zip(&ids).map(rule).collect::<String>()
        ),
    );
    timed(|| drop(Ran::of(&mut project.program("make", &["-j4"])).exits(0)))
}

pub fn quietly(project: &Project, args: &[&str]) -> Duration {
    timed(|| assert!(project.command(args).stdout(Stdio::null()).stderr(Stdio::null()).status().unwrap().success()))
}

fn run(project: &Project) -> Duration {
    quietly(project, &["run", "plan.json", "--headless", "--fresh", "-j", "4"])
}

pub fn beside_make() {
    let chain = plan(200, |at| at.checked_sub(1).into_iter().collect());
    for (work, plan) in [
        ("a chain of 200 `[\"true\"]`", chain),
        ("2,000 independent `[\"true\"]` at `-j 4`", plan(2000, |_| Vec::new())),
    ] {
        row(work, side_by_side(9, || run(&project_with(&plan)), || make(&plan)), "for `make -j4`");
    }
}

pub fn workflow() {
    let path = sample("workflows/rnaseq.json");
    if !path.exists() {
        return eprintln!("the sample data is not here");
    }
    let plan: Value = serde_json::from_slice(&std::fs::read(path).unwrap()).unwrap();
    let seconds = |task: &Value| words(&task["run"])[1].parse::<f64>().unwrap();
    let mut ends: BTreeMap<&str, f64> = BTreeMap::new();
    while ends.len() < tasks(&plan).len() {
        for task in tasks(&plan) {
            let start = words(&task["parents"])
                .iter()
                .try_fold(0.0, |latest: f64, parent| Some(latest.max(*ends.get(parent)?)));
            ends.extend(start.map(|start| (task["id"].as_str().unwrap(), start + seconds(task))));
        }
    }
    let bound = ends.into_values().fold(tasks(&plan).iter().map(seconds).sum::<f64>() / 4.0, f64::max);
    let project = project_with(&plan);
    run(&project);
    let second = run(&project);
    row("`rnaseq.json` at `-j 4`, the second time", (second, make(&plan)), "for `make -j4`");
    row("the same", (second, Duration::from_secs_f64(bound)), "lower bound");
}

pub fn forecast() {
    let path = sample("workflows/rnaseq.json");
    if !path.exists() {
        return eprintln!("the sample data is not here");
    }
    let project = project_with(&serde_json::from_slice(&std::fs::read(path).unwrap()).unwrap());
    run(&project);
    for jobs in ["4", "8"] {
        project.ok(&["submit", "plan.json", "--fresh"]);
        let foreseen = project.ok(&["forecast", "-j", jobs, "--json"]).json()["seconds"].as_f64().unwrap();
        let real = quietly(&project, &["run", "plan.json", "--headless", "-j", jobs]);
        row(
            &format!("`rnaseq.json` at `-j {jobs}`, after a run"),
            (real, Duration::from_secs_f64(foreseen)),
            "forecast",
        );
    }
}

pub fn scale() {
    let measure = |count| {
        let project = project_with(&layered(count));
        [&["submit", "plan.json"][..], &["run", "plan.json", "--headless"], &["list", "--json"]]
            .map(|args| quietly(&project, args))
    };
    let rounds: Vec<_> = (0..3).map(|_| (measure(20_000), measure(2000))).collect();
    for (at, verb) in ["`submit`", "`run`", "`list --json`"].into_iter().enumerate() {
        let (large, small) = rounds.iter().map(|(large, small)| (large[at], small[at])).unzip();
        row(
            &format!("{verb} at 20,000 tasks"),
            (crate::percentile(large, 50), crate::percentile(small, 50)),
            "at 2,000",
        );
    }
}

pub fn verbs() {
    let (large, small) = (board_in_use(10_000), board_in_use(100));
    let _hosts = [large.serve(&[]), small.serve(&[])];
    let show = |project, last: &str| quietly(project, &["show", last, "--json"]);
    let add = |project, last: &str| quietly(project, &["add", "--mission", "bench", "--parent", last, "--", "true"]);
    row(
        "`show` of the last task, at 10,000 tasks",
        side_by_side(101, || show(&large, "t9999"), || show(&small, "t99")),
        "at 100",
    );
    row(
        "`add` after the last task, at 10,000 tasks",
        side_by_side(101, || add(&large, "t9999"), || add(&small, "t99")),
        "at 100",
    );
}
