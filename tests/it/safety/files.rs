//! Files mean what they say, and nothing in them is dropped in silence.

use crate::supervising::run;
use crate::support::Project;
use serde_json::{Value, json};

fn with_agent() -> Project {
    let project = Project::new();
    project.write(
        "dagboard.toml",
        "agents.dev.command = 'test \"$DAGBOARD_ANSWER\" != wrong'\ndefaults = {agent = 'dev', max_attempts = 1}",
    );
    project
}

#[test]
fn defaults_count_toward_the_limits_of_a_plan() {
    let tasks: String = (0..5000).map(|number| format!("- id: t{number}\n")).collect();
    for (field, limit) in [
        (format!("context: {}", "x".repeat(20_000)), "64 MiB"),
        (format!("resources: [{}]", "a,".repeat(2000)), "8,000,000"),
    ] {
        let project = Project::with_plan(&format!("defaults: {{run: 'true', {field}}}\ntasks:\n{tasks}"));
        project.run(&["check", "plan.yaml"]).exits(2).complains(&format!("over the limit of {limit}"));
    }
}

#[test]
fn a_status_of_backlog_md_means_what_its_name_says() {
    let boards = [
        (
            &["Done", "To Do", "BLOCKED", "On-hold", "Deferred", "Won't Do", "Polish"][..],
            json!(["done", "ready", "blocked", "blocked", "blocked", "cancelled", "ready"]),
            "`Polish` was read as open",
            "Done",
        ),
        (
            &["Fertig?", "Offen", "Erledigt", "Cancelled"],
            json!(["ready", "ready", "done", "cancelled"]),
            "`Erledigt` was read as done",
            "Erledigt",
        ),
    ];
    for (columns, statuses, note, done) in boards {
        let project = with_agent();
        project.write("backlog/config.yml", format!("statuses: {}", json!(columns)));
        for (number, column) in columns.iter().enumerate() {
            project.write(
                &format!("backlog/tasks/{number}.md"),
                format!("---\nid: task-{number}\nstatus: {column}\n---\n"),
            );
        }
        project.ok(&["import", "backlog"]).prints(note);
        assert_eq!(project.list().iter().map(|task| task["status"].clone()).collect::<Value>(), statuses);
        project.ok(&["resolve", "task-1", "--result", "fine"]);
        project.ok(&["sync"]);
        assert_eq!(project.read("backlog/tasks/1.md"), format!("---\nid: task-1\nstatus: {done}\n---\n"));
    }
}

#[test]
fn a_box_with_an_unknown_mark_is_reported_at_every_reading() {
    let project = with_agent();
    project.write("TODO.md", "- [ ] Oil\n- [v] Paint\n- [a link](x)\n- [done] Sand\n");
    project.ok(&["import", "TODO.md"]).prints("unknown mark is no task, so write `[ ]` or `[x]`: lines 2 and 4");
    project.ok(&["sync"]).prints("lines 2 and 4");
}

#[test]
fn sync_ticks_only_the_text_that_was_done_and_names_a_tick_that_no_longer_holds() {
    let project = with_agent();
    project.write("TODO.md", "- [ ] 1. Page the orders\n");
    project.ok(&["import", "TODO.md"]);
    project.ok(&["mission", "resume", "TODO"]);
    let _host = project.serve(&[]);
    project.until_status("1", "done");
    let grown = "- [ ] 1. Page the orders\n  - and the invoices\n";
    project.write("TODO.md", grown);
    for _ in 0..2 {
        project.ok(&["sync"]).prints("its text has changed since");
        assert_eq!(project.read("TODO.md"), grown);
    }
    project.ok(&["redo", "1", "--context", "It has grown"]);
    project.until_status("1", "done");
    project.ok(&["logs", "1", "--brief"]).prints("the invoices");
    project.ok(&["sync"]).prints("marked done in TODO.md: 1");
    project.ok(&["redo", "1", "--context", "wrong"]);
    project.until_status("1", "failed");
    project.ok(&["sync"]).prints("has since failed or been cancelled here; open it there, or `retry` it: 1");
}

#[test]
fn sync_says_that_work_in_review_is_of_an_older_text() {
    let project = with_agent();
    project.write("TODO.md", "- [ ] 1. Page the orders\n");
    project.ok(&["import", "TODO.md"]);
    project.ok(&["edit", "1", "--set", "review=true"]);
    project.ok(&["mission", "resume", "TODO"]);
    let _host = project.serve(&[]);
    project.until_status("1", "blocked");
    project.write("TODO.md", "- [ ] 1. Page the orders\n  - and the invoices\n");
    project.ok(&["sync"]).prints("1 still on the old text").prints("sending it back gives it the new text: 1");
    project.ok(&["unblock", "1"]);
    project.until_status("1", "blocked");
    project.ok(&["logs", "1", "--brief"]).prints("the invoices");
}

#[test]
fn githubs_commands_name_the_repository_and_thirty_issues_may_not_be_all() {
    for (count, host, repository) in [(30, "github.com", "acme/shop"), (31, "git.acme.test", "git.acme.test/acme/shop")]
    {
        let project = with_agent();
        let issue = |number| json!({"number": number, "title": "a", "state": "OPEN", "url": format!("https://{host}/acme/shop/issues/{number}")});
        project.write("issues.json", (1..=count).map(issue).collect::<Value>().to_string());
        assert_eq!(project.ok(&["import", "issues.json"]).stdout.contains("--limit"), count == 30);
        project.ok(&["resolve", "7", "--result", "mended"]);
        project.ok(&["sync"]).prints(&format!("\ngh issue close 7 --repo {repository}\n"));
    }
}

#[test]
fn work_units_that_must_serialize_share_a_lock_and_no_others_do() {
    let unit = |name: &str, more: &str| format!("- Work unit: {name}\n  Owner agent: dev\n{more}");
    let because = |reason: &str| format!("  Must serialize because:\n    - {reason}\n");
    let units = [
        unit("orders", &because("it shares a database with Order Lines.")),
        unit("order lines", &because("none")),
        unit("docs", &("  Dependencies: orders\n".to_owned() + &because("it describes the result"))),
        unit("format", &because("it touches every file")),
        unit("rename", &because("it reorders all imports")),
    ];
    let project = with_agent();
    project.write("plan.yaml", format!("WORK_SPLIT:\n{}", units.concat()));
    run(&project).exits(0);
    let tasks = project.ok(&["export"]).json()["tasks"].as_array().unwrap().clone();
    let locks = |unit: usize| tasks[unit]["resources"].as_array().cloned().unwrap_or_default();
    let pairs = (0..5).flat_map(|one| (one + 1..5).map(move |other| (one, other)));
    let together =
        Vec::from_iter(pairs.filter(|&(one, other)| locks(one).iter().all(|lock| !locks(other).contains(lock))));
    assert_eq!(together, [(0, 2), (1, 2)]);
}
