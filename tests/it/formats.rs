//! Files as people really have them: other spellings, other tools' formats, and ones past the limits.

use crate::supervising::{agent, has};
use crate::support::{Project, sample};
use serde_json::{Value, json};

/// The plan as the board holds it.
#[track_caller]
fn held(name: &str, contents: impl AsRef<[u8]>) -> Value {
    let project = Project::new();
    project.write(name, contents);
    project.ok(&["submit", name, "--agent", "claude"]);
    project.ok(&["export"]).json()
}

fn edges(project: &Project) -> Value {
    project.list().iter().map(|task| (task["id"].as_str().unwrap().to_owned(), task["parents"].clone())).collect()
}

#[track_caller]
fn assert_export_round_trips(project: &Project) {
    let exported = project.ok(&["export"]).json();
    assert!(held("plan.json", exported.to_string()) == exported, "the export changed on its way back");
}

#[test]
fn every_spelling_gives_the_same_plan() {
    let yaml = "goal: café\ntasks:\n- id: '1'\n  run: 'true'\n- id: b\n  run: x\n  parents: ['1']\n  timeout: 90s\n  \
                workspace: worktree\n  budget: {tokens: 2000, time: 5m}\n";
    let clean = held("plan.yaml", yaml);
    let json = format!("{clean:#}");
    let utf16 = |text: &str, bytes: fn(u16) -> [u8; 2]| text.encode_utf16().flat_map(bytes).collect::<Vec<u8>>();
    let spellings: [(&str, Vec<u8>); 14] = [
        ("plan.yaml", format!("\u{feff}{}", yaml.replace('\n', "\r\n")).into()),
        ("plan.json", utf16(&format!("\u{feff}{json}"), u16::to_le_bytes)),
        ("plan.yaml", utf16(&format!("\u{feff}{yaml}"), u16::to_be_bytes)),
        ("plan.json", format!("// Mine\n{}", json.replace("\"true\"", "\"true\", /* so */")).into()),
        ("plan.md", format!("Sure: here it is.\n\n```yaml\n{yaml}```\n\nThen:\n```sh\nmake\n```\n").into()),
        ("plan.md", format!("plan:\n\n```json\n{json}\n```").into()),
        ("plan.json", yaml.into()),
        ("plan", json.clone().into()),
        ("plan.yaml", yaml.replace("tasks", "Tasks").replace("run", "RUN").replace("worktree", "WorkTree").into()),
        ("plan.yaml", yaml.replace("parents: ['1']", "depends_on: 1").replace("'", "").into()),
        ("plan.yaml", yaml.replace("parents", "needs").replace("90s", "90 s").replace("5m", "5 min").into()),
        ("plan.yaml", yaml.replace("parents", "after").replace("2000", "'2,000'").replace("90s", "90").into()),
        ("plan.json", json.replace("\"true\"", "true, \"ask\": null, \"env\": {\"A\": null}").into()),
        (
            "plan.txt",
            "goal = 'café'\n[[tasks]]\nid = 1\nrun = true\n[[tasks]]\nid = 'b'\nrun = 'x'\ndependsOn = [1]\n\
             timeout = '1m30s'\nworkspace = 'worktree'\nbudget = {tokens = '2k', time = 300}"
                .into(),
        ),
    ];
    for (name, bytes) in spellings {
        assert_eq!(held(name, &bytes), clean, "{}", String::from_utf8_lossy(&bytes));
    }
}

#[test]
fn yaml_keeps_the_text_that_was_typed() {
    let plan = held("plan.yaml", "tasks: [{id: 1.10, title: no, run: [echo, on, 007, 1e3], env: {V: 3.10}}]");
    let typed = json!({"id": "1.10", "title": "no", "run": ["echo", "on", "007", "1e3"], "env": {"V": "3.10"}});
    assert_eq!(plan["tasks"][0], typed);
}

#[test]
fn bytes_that_are_not_text_are_named() {
    let project = Project::new();
    project.write("plan.yaml", b"tasks:\n- {id: caf\xe9, run: x}");
    project.run(&["check", "plan.yaml"]).exits(2).complains("plan.yaml:2").complains("0xE9");
}

#[test]
fn settings_are_read_as_plans_are() {
    let project = Project::new();
    project.write("dagboard.toml", "\u{feff}[Agents.mine]\r\nKind = \"Command\"\r\ncommand = \"true\"\r\n");
    project.ok(&["add", "--agent", "mine", "--goal", "x"]);
    project.write("dagboard.toml", "jbos = 2\n[agents.mine]\nkind = \"clade\"\n");
    project.run(&["agents"]).exits(2).complains("`jobs`?").complains("dagboard.toml:3");
    project.write("dagboard.toml", "[agents.other]\nmodel = \"x\"\n");
    project.run(&["agents"]).exits(2).complains("`other` has no program");
}

#[test]
fn each_limit_is_refused_by_name() {
    let project = Project::new();
    let laughs: String = (1..12).map(|n| format!("a{n}: &a{n} [{}]\n", format!("*a{}, ", n - 1).repeat(9))).collect();
    for (contents, limit) in [
        (format!("{{\"tasks\": {}", "[".repeat(100_000)), "limit of 64 levels"),
        (format!("tasks: {}", "[".repeat(100_000)), "limit of 64 levels"),
        (format!("tasks:\n{}x", "- ".repeat(100_000)), "limit of 64 levels"),
        (format!("tasks = {}", "[".repeat(100_000)), "limit of 64 levels"),
        (format!("a0: &a0 x\n{laughs}"), "aliases"),
        (format!("{{\"tasks\": [{}]}}", "{},".repeat(200_001)), "200,000"),
    ] {
        project.write("plan", contents);
        let ran = project.run(&["check", "plan"]).exits(2).complains(limit);
        assert!(ran.stderr.len() < 2000, "{}", ran.stderr);
    }
    std::fs::File::create(project.path("plan")).unwrap().set_len((64 << 20) + 1).unwrap();
    project.run(&["check", "plan"]).exits(2).complains("64 MiB");
    project.ok(&["add", "--id", "a", "--ask", "Well?"]);
    project.write("answer", "x".repeat((1 << 20) + 1));
    project.run(&["unblock", "a", "--context-file", "answer"]).exits(2).complains("1 MiB");
}

#[test]
fn brackets_in_toml_text_are_not_nesting() {
    let deep = "[".repeat(100);
    let plan = r#"# it's @
[[tasks]]
id = "\"@"
goal = """"@""""
run = ['\', '@', '''it's @''']"#;
    assert_eq!(held("plan.toml", plan.replace('@', &deep))["tasks"][0]["run"][1], deep);
}

#[test]
fn depth_is_no_limit() {
    let tasks: Vec<Value> = (0..20_000).map(|n| json!({"id": n, "parents": [n + 1]})).collect();
    let tasks = [tasks, vec![json!({"id": 20_000})]].concat();
    let project = Project::new();
    project.write("plan.json", json!({"defaults": {"run": "x"}, "tasks": tasks}).to_string());
    assert_eq!(project.ok(&["check", "plan.json", "--json"]).json()["stages"][20_000], json!(["0"]));
}

#[test]
fn a_misspelt_key_in_a_work_split_loses_no_edge() {
    let project = Project::new();
    let split =
        "Here is my split.\n\n**WORK_SPLIT:**\n- Work unit: api/v2\n- Work unit: docs\n  Dependencies: API/v2\n";
    assert_eq!(held("split.md", split)["tasks"][1]["parents"], json!(["api-v2"]));
    project.write("split.md", split.replace("Dependencies", "Dependancies"));
    project.run(&["check", "split.md", "--agent", "claude"]).exits(2).complains("split.md:6");
    for key in ["Depends\u{a0}on", "After", "Parents", "Needs"] {
        assert_eq!(held("split.md", split.replace("Dependencies", key))["tasks"][1]["parents"], json!(["api-v2"]));
    }
}

#[test]
fn each_tag_is_a_paused_mission_and_members_wait_with_their_container() {
    let project = Project::new();
    let tasks = json!([
        {"id": 1, "title": "Base", "status": "pending", "details": "How", "testStrategy": "Try it", "priority": "low"},
        {"id": 2, "title": "Epic", "dependencies": [1], "priority": "high", "subtasks": [{"id": 1, "status": "cancelled"}]},
        {"id": 3, "title": "Early", "status": "done", "dependencies": [1]},
    ]);
    project.write("tasks.json", json!({"master": {"tasks": tasks}, "next": {"tasks": [{"id": 9}]}}).to_string());
    project.run(&["check", "tasks.json"]).exits(2).complains("dagboard import");
    project.ok(&["import", "tasks.json", "--dry-run"]);
    assert!(!project.path(".dagboard").exists());
    project.ok(&["import", "tasks.json"]).prints("mission resume next");
    assert_eq!(edges(&project), json!({"1": [], "2": ["2.1", "1"], "2.1": ["1"], "3": ["1"], "9": []}));
    assert_eq!(project.ok(&["mission", "show", "master", "--json"]).json()["status"], "paused");
    let [base, epic, member, early] = ["1", "2", "2.1", "3"].map(|id| project.show(id));
    assert_eq!((&member["status"], &early["status"]), (&json!("cancelled"), &json!("done")));
    assert!(epic["priority"].as_i64() > base["priority"].as_i64());
    has(base["goal"].clone(), "How\n\n## Test strategy\n\nTry it");
}

#[test]
fn importing_again_may_hand_the_questions_to_an_agent() {
    let project = Project::new();
    agent(&project, "worker", "", "echo finished");
    project.write("issues.jsonl", "{\"id\":\"a\",\"title\":\"Fix {{b.result}}\"}\n");
    project.ok(&["import", "issues.jsonl"]);
    project.ok(&["mission", "resume", "issues"]);
    assert_eq!(project.show("a")["status"], "blocked");
    assert!(!project.ok(&["import", "issues.jsonl", "--agent", "worker"]).stdout.contains("paused"));
    let _host = project.serve(&[]);
    project.ok(&["wait"]);
    has(project.read("~/worker.a.1"), "Fix {{b.result}}");
}

#[test]
fn backlogs_that_passed_through_other_tools_keep_their_edges() {
    for backlog in [
        r#"[{"id": "1", "title": "a"}, {"id": "2", "title": "b", "dependencies": [{"depends_on_id": "1"}]}]"#,
        r#"{"tasks": [{"id": 1.0, "status": "pending"}, {"id": 2.0, "dependencies": ["1"]}]}"#,
    ] {
        let project = Project::new();
        project.write("backlog.json", backlog);
        project.ok(&["import", "backlog.json"]);
        assert_eq!(edges(&project), json!({"1": [], "2": ["1"]}));
    }
}

/// Runs `verb` on a file of the sample data, and returns the project and what was printed.
#[track_caller]
fn loaded(verb: &[&str], name: &str) -> (Project, String) {
    let (project, file) = (Project::new(), sample(name));
    let printed = project.ok(&[verb, &[file.to_str().unwrap()]].concat()).stdout;
    assert_export_round_trips(&project);
    (project, printed)
}

const SUBMIT: &[&str] = &["submit", "--agent", "claude"];

#[test]
#[ignore = "needs the sample data"]
fn sample_workflows_load() {
    for (name, tasks) in [("sarek", 26), ("rnaseq", 197), ("montage", 1738)] {
        let (_, printed) = loaded(&["submit"], &format!("workflows/{name}.json"));
        has(printed.replace(',', ""), &format!(" {tasks} tasks"));
    }
}

#[test]
#[ignore = "needs the sample data"]
fn sample_minion_without_dependencies_waits_for_the_phase_before() {
    let (project, _) = loaded(SUBMIT, "formats/phases.json");
    assert_eq!(project.list().len(), 4);
    assert_eq!(project.show("corr_7f3e.4")["parents"], json!(["corr_7f3e.2.1", "corr_7f3e.2.2"]));
    let file = sample("formats/phases.json");
    project
        .run(&["check", file.to_str().unwrap()])
        .exits(2)
        .complains("`analyst`, `engineer`, `reviewer` and `writer`");
}

#[test]
#[ignore = "needs the sample data"]
fn sample_subtasks_run_as_a_chain_with_typed_input() {
    let file = sample("formats/subtasks.json");
    let project = Project::new();
    agent(&project, "worker", "", r#"dagboard task show --json > $id.json; echo '{"suppliers": ["a"]}'"#);
    project.ok(&["run", file.to_str().unwrap(), "--agent", "worker"]);
    assert_eq!(edges(&project), json!({"st_1": [], "st_2": ["st_1"], "st_3": ["st_2"]}));
    assert_eq!(
        serde_json::from_str::<Value>(&project.read("st_2.json")).unwrap()["input"],
        json!({"suppliers": ["a"]})
    );
    let first = &project.ok(&["export"]).json()["tasks"][0];
    assert_eq!((&first["timeout"], &first["schema"]["required"]), (&json!("1m30s"), &json!(["suppliers"])));
}

#[test]
#[ignore = "needs the sample data"]
fn sample_work_split_and_a_packet_keep_their_paths_and_checks() {
    let (split, _) = loaded(SUBMIT, "formats/work-split.txt");
    assert_eq!(edges(&split), json!({"orders table": [], "orders route": ["orders table"], "help page": []}));
    assert_eq!(split.ok(&["export"]).json()["tasks"][1]["edits"], json!(["src/routes/orders.rs"]));
    let (packet, _) = loaded(SUBMIT, "formats/task-packet.txt");
    let task = &packet.ok(&["export"]).json()["tasks"][0];
    assert_eq!(
        json!(["id", "reads", "edits", "out_of_scope", "verify", "expects"].map(|key| &task[key])),
        json!([
            "task",
            ["GOAL.md", "notes/ledger.md", "src/routes/orders.rs"],
            ["src/routes/**"],
            ["db/**"],
            ["test -d ."],
            "execution"
        ])
    );
    has(task["context"].clone(), "An empty page is not an error");
}

/// Imports a sample twice, and returns the project and the report of the first time.
#[track_caller]
fn imported(name: &str, tasks: usize) -> (Project, Value) {
    let (project, printed) = loaded(&["import", "--json"], name);
    let before = project.list();
    assert_eq!(before.len(), tasks);
    project.ok(&["import", sample(name).to_str().unwrap()]);
    assert!(project.list() == before, "importing again changed the board");
    project.ok(&["graph"]);
    (project, serde_json::from_str::<Value>(&printed).unwrap()[0].take())
}

#[test]
#[ignore = "needs the sample data"]
fn sample_boards_import() {
    let (beads, _) = imported("boards/beads-cass.jsonl", 116);
    assert_eq!(beads.list().iter().filter(|task| task["status"] == "done").count(), 93);
    let (edges, mut blocks) = (edges(&beads), 0);
    for row in std::fs::read_to_string(sample("boards/beads-cass.jsonl")).unwrap().lines() {
        let row: Value = serde_json::from_str(row).unwrap();
        let parents = edges[row["id"].as_str().unwrap()].as_array().unwrap();
        let links = row["dependencies"].as_array().into_iter().flatten();
        blocks += links.filter(|link| link["type"] == "blocks" && parents.contains(&link["depends_on_id"])).count();
    }
    assert_eq!(blocks, 142);
    imported("boards/taskmaster-testcraft.json", 34 + 111);
}

#[test]
#[ignore = "needs the sample data"]
fn sample_messy_beads_are_repaired() {
    let (project, report) = imported("formats/beads-messy.jsonl", 5);
    assert_eq!(
        edges(&project),
        json!({"shop-1": ["shop-1.1", "shop-1.2"], "shop-1.1": [], "shop-1.2": ["shop-1.1"], "shop-3": [],
               "shop-4": ["shop-3"]})
    );
    assert_eq!(report["repairs"].as_array().unwrap().len(), 3);
    for cause in ["cycle", "does not exist", "tombstone"] {
        has(report["repairs"].to_string(), cause);
    }
    assert_eq!(project.show("shop-4")["status"], "blocked");
}

#[test]
#[ignore = "needs the sample data"]
fn sample_messy_task_master_file_is_repaired() {
    let (project, report) = imported("formats/taskmaster-messy.json", 7);
    assert_eq!(
        edges(&project),
        json!({"1": [], "2": ["2.1", "2.2", "2.3", "2.3-2", "1"], "2.1": ["2.3", "1"], "2.2": ["2.1", "1"],
               "2.3": ["1"], "2.3-2": ["1"], "3": ["2"]})
    );
    assert_eq!(report["repairs"].as_array().unwrap().len(), 3);
}

#[test]
fn an_import_never_runs_into_a_mission_that_has_its_name() {
    let project = Project::new();
    project.ok(&["add", "--id", "1", "--ask", "Mine?"]);
    project.write("tasks.json", r#"{"main": {"tasks": [{"id": 1, "title": "Theirs", "status": "pending"}]}}"#);
    project.ok(&["import", "tasks.json"]).prints("mission resume main-2");
    project.ok(&["import", "tasks.json"]).prints("has all of it already");
    assert_eq!(project.list().len(), 2);
    assert_eq!(project.show("main/1")["question"], "Mine?");
}

#[test]
fn text_that_cannot_be_read_says_to_save_it_as_utf_8() {
    let without_mark: Vec<u8> = "tasks: []".encode_utf16().flat_map(u16::to_le_bytes).collect();
    for (bytes, place) in [(&b"tasks:\n  - {id: caf\xe9, run: x}"[..], "plan.yaml:2"), (&without_mark, "plan.yaml:1")] {
        let project = Project::new();
        project.write("plan.yaml", bytes);
        project.run(&["check", "plan.yaml"]).exits(2).complains(place).complains("save the file as UTF-8");
    }
}
