//! Damaged input gives an error or a value, never a panic.

use crate::base::glob;
use crate::base::units::{Cost, Millis, parse_count};
use crate::board::graph::stages;
use crate::board::rubric::Requirement;
use crate::board::spec::Plan;
use crate::document::{Problems, Source};
use crate::output::envelope::Envelope;
use crate::output::judgement::Judgement;
use crate::output::product::json_in;
use crate::output::reference;
use crate::plan::{self, Context, import};
use crate::settings::Settings;
use proptest::prelude::*;
use proptest::sample::{Index, select};
use std::collections::BTreeSet;

const PLANS: [&str; 9] = [
    "name: é\ndefaults: &d {env: {A: b}}\ntasks:\n  - id: a\n    run: |\n      true\n  - <<: *d\n    id: b\n    \
     ask: \"{{a.output.0}}\"\n    needs: [a]\n",
    "{\"tasks\": [ // é\n{\"id\": 1, \"run\": [\"x\", \"\\u00e9\"], \"timeout\": \"1h30m\", \"edits\": [\"a/{b,c}\"]},]}",
    "goal = \"é\"\n[budget]\ncost = 1.5\n[[tasks]]\nid = 0x1\nrun = 'x'\ninput = {at = 2026-01-01, n = [1e3]}\n",
    "Here é:\n\n```yaml\ngoal: g\ncoordinator: claude\nrubric: {require: [a >= 1], text: t, judge: codex}\n```\nBye",
    r#"{"phases": [{"phase": 1, "minions": [{"agent": "a", "task": "é", "correlation_id": "c", "depends_on": []}]}]}"#,
    r#"[{"subtask_id": "s", "description": "é", "agent": "a", "timeout_ms": 9, "expected_schema": {"type": "object"}}]"#,
    "WORK_SPLIT:\n- Work unit: a/é\n  Owner agent: x\n  Edit paths:\n    -`db/**` (new)\n\n-**Work unit:** b\n  Dependencies: a/é\n",
    "TASK_PACKET:\n- Task: é\n  more\n- Verification commands:\n  • true\n- Return envelope: Review Envelope\n",
    include_str!("../../../examples/tune/plan.yaml"),
];

const BACKLOGS: [&str; 2] = [
    r#"{"id":"a","title":"é","priority":1,"dependencies":[{"depends_on_id":"b","type":"blocks"}]}
{"id":"b","status":"closed","dependencies":[{"depends_on_id":"a","type":"parent-child"},"c"]}
{"id":"a","status":"tombstone"}"#,
    r#"{"t":{"tasks":[{"id":1,"status":"done","dependencies":[2],"subtasks":[{"id":1,"dependencies":[2,"1.1"]},{"id":2}]},
{"id":"2","priority":"high","dependencies":[1,"1.2"]},{"id":2}]}}"#,
];

const SETTINGS: [&str; 1] = ["jobs = 2\non_event = ['x']\n[agents.\"é\"]\nkind = \"claude\"\ncommand = \"a 'b'\"\n\
    tools = [\"read\"]\nbudget = {tokens = \"4k\"}\n[launchers.c]\nkind = \"slurm\"\n[keys]\nquit = \"x\"\n"];

const PHRASES: [&str; 8] = [
    "é\n**STATUS:** DONE_WITH_CONCERNS\nCHANGED_PATHS: `a` (new), b\n## Concerns\n1. slow\n  more",
    "```json\n{\"review_status\": \"PASS\", \"findings\": [1], \"result\": \"satisfied\"}\n```",
    "src/**/[!a-é]{b,{c,d}}?\\*.rs",
    "1h 30.5 min",
    "1,500.25k",
    "$2.50 USD",
    "a.0.é >= .85",
    "{{ é.output.a.0 }} {{{b.result}}}",
];

const TOKENS: [&str; 28] = [
    "\n",
    "\r",
    "\t",
    " ",
    ":",
    "- ",
    ",",
    "\"",
    "'",
    "\\",
    "{",
    "}",
    "[",
    "]",
    "{{",
    "```\n",
    "*d",
    "&d ",
    "é",
    "İ",
    "\u{a0}",
    "\u{feff}",
    "null",
    "1",
    "2",
    "-2147483648",
    "1e999",
    "99999999999999999999",
];

/// One of `samples`, with a few runs of its bytes replaced.
fn mutated(samples: &'static [&'static str]) -> impl Strategy<Value = Vec<u8>> {
    let insert = prop_oneof![
        6 => select(&TOKENS[..]).prop_map(|token| token.as_bytes().to_vec()),
        2 => Just(Vec::new()),
        1 => any::<u8>().prop_map(|byte| vec![byte]),
    ];
    let edit = (any::<Index>(), select(&[0, 0, 1, 1, 2, 9, 999][..]), insert);
    (select(samples), prop::collection::vec(edit, 1..4)).prop_map(|(sample, edits)| {
        let mut bytes = sample.as_bytes().to_vec();
        for (at, length, insert) in edits {
            let at = at.index(bytes.len() + 1);
            bytes.splice(at..bytes.len().min(at + length), insert);
        }
        bytes
    })
}

fn is_sound(plan: &Plan) -> bool {
    let parents: Vec<&[usize]> = plan.tasks.iter().map(|task| &task.parents[..]).collect();
    stages(&parents).is_ok() && BTreeSet::from_iter(plan.tasks.iter().map(|task| &task.id)).len() == plan.tasks.len()
}

proptest! {
    #![proptest_config(crate::plan::properties::seeded(1000))]

    #[test]
    fn plans(bytes in mutated(&PLANS)) {
        let context = Context { rules: Some(&Settings::default().rules()), stand_in: Some("claude"), defaults: None };
        let plan = Source::from_bytes("plan", bytes).and_then(|source| plan::read(&source, context));
        prop_assert!(plan.iter().all(is_sound));
    }

    #[test]
    fn backlogs(bytes in mutated(&BACKLOGS)) {
        let backlogs = Source::from_bytes("backlog", bytes).and_then(|source| import::read(&source, None));
        prop_assert!(backlogs.iter().flatten().all(|backlog| is_sound(&backlog.plan)));
    }

    #[test]
    fn settings(bytes in mutated(&SETTINGS)) {
        let _ = Source::from_bytes("settings", bytes).and_then(|source| {
            let mut problems = Problems::default();
            Settings::default().absorb(source.read()?, &source, ".".as_ref(), &mut problems);
            problems.finish(&source, ())
        });
    }

    #[test]
    fn envelopes_globs_and_units(bytes in mutated(&PHRASES)) {
        let text = String::from_utf8_lossy(&bytes);
        Envelope::read(&text, json_in(&text).as_ref());
        Judgement::of(&crate::output::product::Product::of_text(text.as_ref()));
        reference::scan(&text);
        let _ = (text.parse::<Cost>(), parse_count(&text), glob::fault(&text));
        glob::matcher([glob::normalise(&text)]);
        glob::overlap(&glob::normalise(&text), "src/a.rs");
        if let Ok(span) = text.parse::<Millis>() {
            prop_assert_eq!(span.to_string().parse(), Ok(span));
        }
        if let Ok(rule) = text.parse::<Requirement>() {
            prop_assert_eq!(rule.to_string().parse(), Ok(rule));
        }
    }
}
