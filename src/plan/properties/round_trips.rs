//! A plan that is submitted and exported reads as the same plan, in every syntax.

use crate::base::units::Time;
use crate::board::plans::Plan;
use crate::board::shelf::Archive;
use crate::board::{Board, MissionIx};
use crate::document::Source;
use crate::engine::Engine;
use crate::engine::command::{Caller, Submit, SubmitMode};
use crate::plan::{self, Context, export};
use crate::settings::Settings;
use proptest::prelude::*;
use proptest::sample::{Index, select, subsequence};
use serde_json::{Value, json};

fn text() -> impl Strategy<Value = String> {
    prop_oneof![
        select(&["no", "1.10", "null", "~", "a: b", "```\nx\n```"][..]).prop_map(str::to_owned),
        "x[ -z\né🙂]{0,12}"
    ]
}

/// A task's fields but for its id and parents.
fn task() -> impl Strategy<Value = Value> {
    (text(), 1..10_000_000_u64, any::<i32>(), 0..4).prop_flat_map(|(text, n, priority, kind)| {
        let mut fields = vec![
            ("title", json!(text)),
            ("goal", json!(text)),
            ("context", json!(text)),
            ("input", json!({"text": text, "numbers": [n, n as f64 / 7.0, true]})),
            ("priority", json!(priority)),
            ("estimate", json!(format!("{n}ms"))),
            ("reads", json!(["a/**"])),
            ("literal", json!(true)),
        ];
        let of_processes = json!({
            "cwd": text, "env": {"A": text}, "timeout": n, "max_attempts": n, "backoff": 0, "artifacts": "a",
            "schema": {"const": text}, "verify": [text], "review": true, "expects": "review", "edits": ["{a,b}"],
            "out_of_scope": ["c"], "resources": [text], "workspace": "worktree", "can_spawn": true, "linger": "1.5m",
            "grace": n, "budget": {"tokens": n, "cost": n as f64 / 1000.0, "time": n},
        });
        let (key, work) = match kind {
            0 => ("ask", json!(text)),
            1 => ("agent", json!("claude")),
            2 => ("run", json!(text)),
            _ => ("run", json!([text, ""])),
        };
        if kind > 0 {
            fields.extend(of_processes.as_object().unwrap().iter().map(|(k, v)| (&**k, v.clone())));
        }
        let fields: Vec<(String, Value)> = fields.into_iter().map(|(key, value)| (key.to_owned(), value)).collect();
        subsequence(fields.clone(), 0..fields.len())
            .prop_map(move |fields| fields.into_iter().chain([(key.to_owned(), work.clone())]).collect())
    })
}

fn plan_file() -> impl Strategy<Value = Value> {
    let tasks = prop::collection::vec((task(), prop::collection::vec(any::<Index>(), 0..3)), 1..6).prop_map(|tasks| {
        let linked = |(at, (mut task, parents)): (usize, (Value, Vec<Index>))| {
            task["id"] = json!(format!("{at}.10"));
            task["parents"] = if at == 0 {
                json!([])
            } else {
                parents.iter().map(|parent| format!("{}.10", parent.index(at))).collect()
            };
            task
        };
        tasks.into_iter().enumerate().map(linked).collect::<Vec<_>>()
    });
    (text(), tasks.prop_shuffle()).prop_map(|(goal, tasks)| json!({"goal": goal, "tasks": tasks}))
}

fn read(text: String) -> Plan {
    let source = Source::from_bytes("plan", text.into_bytes()).unwrap();
    plan::read(&source, Context::default()).unwrap()
}

/// An export states the worktrees that the board gave.
fn as_placed(mut plan: Plan) -> Plan {
    plan.place(&Settings::default().rules(), |_| None);
    plan.tasks.iter_mut().for_each(|task| task.written = None);
    plan
}

fn exported(plan: Plan) -> Value {
    let mut board = Board::default();
    board.setup.rules = Settings::default().rules();
    let mut engine = Engine::new(board, 0);
    engine.command(Time(0), &Caller::Person, Submit { plan, mode: SubmitMode::Fresh }).unwrap();
    serde_json::to_value(export::graph(
        &Archive::load(engine.board().clone(), |_| Ok(Vec::new())).unwrap(),
        MissionIx(0),
    ))
    .unwrap()
}

proptest! {
    #![proptest_config(crate::plan::properties::seeded(60))]

    #[test]
    fn export_gives_the_plan_again(file in plan_file()) {
        let plan = read(file.to_string());
        let written = exported(plan.clone());
        let as_yaml = written.as_object().unwrap().iter().map(|(key, value)| format!("{key}: {value}\n")).collect();
        for text in [format!("{written:#}"), as_yaml, toml::to_string(&written).unwrap()] {
            prop_assert_eq!(as_placed(read(text)), as_placed(plan.clone()));
        }
    }
}
