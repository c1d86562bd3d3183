//! Damaged input gives an error or a value, never a panic.

use crate::base::glob;
use crate::base::units::{Cost, Millis, Time, parse_count};
use crate::board::graph::stages;
use crate::board::mission::Requirement;
use crate::board::plans::{Imported, Plan};
use crate::document::{Problems, Source};
use crate::output::envelope::Envelope;
use crate::output::judgement::Judgement;
use crate::output::product::json_in;
use crate::output::reference;
use crate::plan::import::{self, Backlog, Closing, Content, Input, Surroundings};
use crate::plan::{self, Context};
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

const BACKLOGS: [&str; 8] = [
    "---\nk: v\n---\n# é\n* [ ] a\r\n\t+ [X] **é**\n\t  b\n- c\n    - [/] a\n<!-- - [ ] d -->\n> 1) [] e `f`\n~~~\n- [ ] g",
    "- [ ] 1. é\n  - [ ]* 1.1 b\n    - _Requirements: 1_\n- [x] 1.2 c\n- [ ] 2. d\n\n```json\n{\"waves\": [{\"tasks\": [2]}, [\"1\"]]}\n```",
    "## 1. é\n- [ ] 1.1 a\n  - [~] 1.1.1 b\n\n        ```\n        - [ ] c\n        ```\n2. [ ] 1.1 d\n",
    "- [ ] T001 [P] é (depends on T002-T003 and T009)\n- [X] **T002**: [P] b\n# İ\n- [ ] T003 c\n  - [ ] T003 [P]\n",
    r#"{"userStories":[{"id":"é","priority":2,"passes":false,"notes":null},{"title":"b","priority":1,"dependsOn":["é"]}]}"#,
    r##"[{"number":1,"title":"é","body":"İ blocked by #2, a/b#1","parent":{"number":2},"url":"h/a/b/issues/1"},
{"number":2,"title":"b","state":"CLOSED","stateReason":"NOT_PLANNED","blockedBy":{"nodes":[{"number":1}]}}]"##,
    r#"{"id":"a","title":"é","priority":1,"dependencies":[{"depends_on_id":"b","type":"blocks"}]}
{"id":"b","status":"closed","dependencies":[{"depends_on_id":"a","type":"parent-child"},"c"]}
{"id":"a","status":"tombstone"}"#,
    r#"{"t":{"tasks":[{"id":1,"status":"done","dependencies":[2],"subtasks":[{"id":1,"dependencies":[2,"1.1"]},{"id":2}]},
{"id":"2","priority":"high","dependencies":[1,"1.2"]},{"id":2}]}}"#,
];

const TASK_FILES: [&str; 2] = [
    "---\nid: É-01\ntitle: >-\n  a\n  é\nstatus: 'To Do' # é\nassignee: [@me]\ndependencies:\n  - b-2\n  - @x\n---\n- [ ] é\n",
    "---\nid: é-1.2\ntitle: A: b\nparent_task_id: 2\npriority: high\n---",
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

const TOKENS: [&str; 32] = [
    "- [ ] ",
    "---\n",
    "<!--",
    "**",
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

/// The file `bytes` with its open items marked done, if any can be.
fn all_closed(backlog: &Backlog, bytes: &[u8]) -> Option<Vec<u8>> {
    let mut file = None;
    let mut patches = Vec::new();
    for (task, closing) in backlog.plan.tasks.iter().zip(&backlog.closings) {
        if let (None | Some(Imported::Blocked(_)), Some(Closing::Patch(source, patch))) = (&task.imported, closing) {
            file = Some(source);
            patches.push(patch);
        }
    }
    Some(file?.patched(bytes, &patches))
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
        let read = |bytes: &[u8]| {
            let input = Input { content: Content::Text(Source::from_bytes("backlog", bytes.to_vec())?.into()), path: None };
            import::read(&input, &Surroundings::new("/".as_ref(), &input, Time(0)))
        };
        for backlog in read(&bytes).iter().flatten() {
            prop_assert!(is_sound(&backlog.plan));
            if let Some(closed) = all_closed(backlog, &bytes) {
                let again = &read(&closed).unwrap()[0];
                prop_assert_eq!(again.plan.tasks.len(), backlog.plan.tasks.len());
                let mut closable = again.plan.tasks.iter().zip(&backlog.closings).filter(|(_, closing)| closing.is_some());
                prop_assert!(closable.all(|(task, _)| matches!(task.imported, Some(Imported::Done(_)))));
            }
        }
    }

    #[test]
    fn backlog_folders(bytes in mutated(&TASK_FILES)) {
        let folder = tempfile::tempdir().unwrap();
        let tasks = folder.path().join("tasks");
        std::fs::create_dir(&tasks).unwrap();
        std::fs::write(tasks.join("a.md"), &bytes).unwrap();
        std::fs::write(tasks.join("b.md"), "---\nid: é-2\nstatus: Done\ndependencies: [é-1]\n---\n").unwrap();
        let input = Input::open(&tasks).unwrap();
        for backlog in import::read(&input, &Surroundings::new(folder.path(), &input, Time(0))).iter().flatten() {
            prop_assert!(is_sound(&backlog.plan));
            prop_assert!(all_closed(backlog, &bytes).is_none_or(|closed| Source::from_bytes("a", closed).is_ok()));
        }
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
        Envelope::read(&text, json_in(&text).map(|json| json.value()).as_ref());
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
