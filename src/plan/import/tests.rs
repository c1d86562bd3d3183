//! What each reader makes of its format, from text alone.

use super::*;
use crate::base::units::Time;
use crate::board::plans::Imported;

fn try_read(path: &str, bytes: &[u8]) -> Result<Backlog> {
    let source = Source::from_bytes(path, bytes.to_vec())?;
    let input = Input { content: Content::Text(source.into()), path: Some(Path::new("/nowhere").join(path)) };
    let in_2030 = Time(1_893_456_000_000);
    Ok(read(&input, &Surroundings::new("/nowhere".as_ref(), &input, in_2030))?.remove(0))
}

#[track_caller]
fn backlog(path: &str, text: &str) -> Backlog {
    try_read(path, text.as_bytes()).unwrap()
}

/// Each task as `ID<PARENT,PARENT`, with `!` after a done one's id, `?` if it is put off and `#` if cancelled.
fn graph(backlog: &Backlog) -> String {
    let tasks = &backlog.plan.tasks;
    let line = |task: &crate::board::plans::spec::PlannedTask| {
        let state = match task.imported {
            None => "",
            Some(Imported::Done(_)) => "!",
            Some(Imported::Blocked(_)) => "?",
            Some(Imported::Cancelled) => "#",
        };
        let mut parents = task.parents.clone();
        parents.sort();
        let parents: Vec<&str> = parents.iter().map(|&at| tasks[at].id.as_str()).collect();
        format!("{}{state}{}{}", task.id, if parents.is_empty() { "" } else { "<" }, parents.join(","))
    };
    tasks.iter().map(line).collect::<Vec<_>>().join(" ")
}

#[track_caller]
fn graph_of(path: &str, text: &str) -> String {
    graph(&backlog(path, text))
}

/// The file once every open item has been closed.
#[track_caller]
fn closed(path: &str, bytes: &[u8]) -> Vec<u8> {
    let backlog = try_read(path, bytes).unwrap();
    let open = backlog.closings.iter().zip(&backlog.plan.tasks).filter(|(_, task)| task.imported.is_none());
    let patch = |(closing, _): (&Option<Closing>, _)| match closing {
        Some(Closing::Patch(_, patch)) => patch.clone(),
        other => panic!("{other:?} is no patch"),
    };
    let patches: Vec<_> = open.map(patch).collect();
    Source::from_bytes(path, bytes.to_vec()).unwrap().patched(bytes, &patches.iter().collect::<Vec<_>>())
}

const KIRO: &str = ".kiro/specs/hedge/tasks.md";
const SPEC_KIT: &str = "specs/001-hedge/tasks.md";

#[test]
fn boxes_as_people_type_them_are_tasks() {
    let text = "* [ ] a\n+ [X] b\n\n1) [/] c\n-[ ] d\n- [] e\n- [ x] f\n> - [~] g\n\n- [✓] h\n\n<details>\n- [ ] i\n</details>\n\n\
                # More\n\n      - [ ] j\n";
    assert_eq!(graph_of("TODO.md", text), "a b! c d e f! g h! i j");
}

#[test]
fn what_only_looks_like_a_box_is_no_task() {
    let text = "---\ntitle: x\n---\n# [ ] Heading\n- [ ] a `x\n  - [ ] y`\n- [P] b\n- [1] c\n- [x](url)\n- [x][ref]\n\
                <!--\n- [ ] d\n-->\n~~~\n- [ ] e\n~~~\n- `- [ ] f`\n- [ ] z\n\n      ```\n      - [ ] g\n      ```\n";
    let titles: Vec<_> = backlog("TODO.md", text).plan.tasks.iter().map(|task| task.id.clone()).collect();
    // A list item ends the paragraph that an open backtick is in.
    assert_eq!(titles, ["a-x", "y", "z"]);
}

#[test]
fn boxes_that_were_passed_over_are_reported_by_line() {
    let read = backlog("TODO.md", "- [ ] a\n- [ ]\n\n[ ] b\n\n```\n- [ ] c\n- [ ] d\n");
    assert_eq!(graph(&read), "a");
    let notes = read.notes.join("\n");
    for part in [
        "no text was skipped: line 2",
        "no bullet before it is no task: line 4",
        "never closes is no task: lines 7 and 8",
    ] {
        assert!(notes.contains(part), "{notes}");
    }
    let refusal = try_read("TODO.md", b"```\n- [ ] a\n").unwrap_err().message;
    assert!(refusal.contains("no tasks") && refusal.contains("never closes"), "{refusal}");
}

#[test]
fn an_id_is_a_leading_number_with_a_stop_or_a_t() {
    let text = "- [ ] 3. Dig\n- [ ] **4.1 Sow** beans\n- [ ] **T006a**: Weed\n- [ ] T007 - Rake\n- [ ] 3 bags\n- [ ] T8 screws\n\
                - [ ] 10:30 call\n";
    let read = backlog("TODO.md", text);
    let found: Vec<_> =
        read.plan.tasks.iter().map(|task| (&task.id[..], task.spec.title.as_deref().unwrap())).collect();
    let expected = [
        ("3", "Dig"),
        ("4.1", "Sow beans"),
        ("T006a", "Weed"),
        ("T007", "Rake"),
        ("3-bags", "3 bags"),
        ("t8-screws", "T8 screws"),
        ("10-30-call", "10:30 call"),
    ];
    assert_eq!(found, expected);
}

#[test]
fn long_titles_that_start_alike_get_ids_that_do_not_depend_on_their_order() {
    let [a, b] = ["- [ ] Write the tests for the parser\n", "- [ ] Write the tests for the store\n"];
    let [forth, back] = [[a, b], [b, a]].map(|lines| backlog("TODO.md", &lines.concat()).plan.tasks);
    assert_eq!((&forth[0].id, &forth[1].id), (&back[1].id, &back[0].id));
}

#[test]
fn nesting_goes_by_indent_or_by_id() {
    assert_eq!(
        graph_of("TODO.md", "1. [ ] a\n  - [ ] b\n          - [ ] c\n\t- [ ] d\n- [ ] e\n - [ ] f\n"),
        "a<b b<c,d c d e f"
    );
    assert_eq!(graph_of("TODO.md", "- [ ] 2.1 a\n- [ ] 1. b\n- [ ] 1.1.1 c\n- [ ] 2. d\n"), "2.1 1<1.1.1 1.1.1 2<2.1");
    assert_eq!(graph_of("TODO.md", "- [ ] a\n\n## Next\n\n  - [ ] b\n"), "a b");
}

#[test]
fn an_item_has_its_own_details_and_its_containers_as_context() {
    let text = "# Shed\n## Doors\n- Front\n  - [ ] Paint\n    in green\n    - [ ] Sand\n      - coarse\n    - two coats\n\nOther prose.\n";
    let tasks = backlog("TODO.md", text).plan.tasks;
    assert_eq!(tasks[0].spec.goal.as_deref(), Some("Paint\n\nin green\n- two coats"));
    assert_eq!(tasks[1].spec.goal.as_deref(), Some("Sand\n\n- coarse"));
    let context = tasks[1].spec.context.clone().unwrap();
    assert!(
        context.ends_with("under: Shed > Doors > Front\n\nIt is one part of: Paint\nin green\n- two coats"),
        "{context}"
    );
}

#[test]
fn order_links_past_ticked_items_and_into_their_open_members() {
    let text = "- [ ] 1. a\n- [x] 2. b\n  - [ ] 2.1 c\n  - [x] 2.2 d\n- [x] 3. e\n- [ ] 4. f\n  - [ ] 4.1 g\n";
    assert_eq!(graph_of(KIRO, text), "1 2!<2.1,2.2 2.1<1 2.2! 3! 4<4.1 4.1<2.1");
}

#[test]
fn nothing_waits_for_an_optional_item_or_its_members() {
    let text = "- [ ] 1. a\n  - [ ]\\* 1.1 b\n- [ ]* 2. c\n  - [ ] 2.1 d\n- [ ] 3. e\n";
    assert_eq!(graph_of(KIRO, text), "1 1.1? 2?<2.1 2.1?<1 3<1");
}

#[test]
fn waves_replace_the_order_and_link_past_a_done_wave() {
    let items = "- [ ] 1. a\n  - [ ] 1.1 b\n  - [x] 1.2 c\n- [ ] 2. d\n- [ ] 3. Checkpoint\n- [ ] 4. e\n";
    let waves = r#"{"waves": [{"tasks": ["1.1", 2]}, {"tasks": ["1.2"]}, {"tasks": ["4", "9"]}]}"#;
    let read = backlog("list.md", &format!("{items}\n```json\n{waves}\n```\n"));
    assert_eq!(graph(&read), "1<1.1,1.2 1.1 1.2! 2 3<1,1.1,2 4<1.1,2");
    assert_eq!(read.repairs, ["dropped 9 from its wave, as it does not exist"]);
    let broken = backlog(KIRO, "- [ ] 1. a\n- [ ] 2. b\n\n```json\n{\"waves\": [\n```\n");
    assert_eq!((graph(&broken).as_str(), broken.repairs.len()), ("1 2<1", 1));
}

#[test]
fn parallel_neighbours_share_what_precedes_them_under_one_heading() {
    let text = "- [ ] T001 a\n- [ ] T002 [P] b\n- [x] T003 [P] c\n- [ ] T004 [US1] [P] d\n## Next\n- [ ] T005 [P] e\n\
                - [ ] T006 [P] f\n- [ ] T007 [P] g (Depends on: T005-T006, t099)\n- [ ] T008 h\n";
    let read = backlog(SPEC_KIT, text);
    assert_eq!(
        graph(&read),
        "T001 T002<T001 T003! T004<T001 T005<T002,T004 T006<T002,T004 T007<T002,T004,T005,T006 T008<T005,T006,T007"
    );
    assert_eq!(read.plan.tasks[3].spec.title.as_deref(), Some("[US1] d"));
    assert_eq!(read.repairs, ["dropped the edge from T007 to T099, which does not exist"]);
}

#[test]
fn a_stated_dependency_wins_over_the_order_and_the_cycle_is_shown_whole() {
    let read = backlog(SPEC_KIT, "- [ ] T001 a\n- [ ] T002 b, depends on T004\n- [ ] T003 c\n- [ ] T004 d\n");
    assert_eq!(graph(&read), "T001 T002<T001,T004 T003<T002 T004<T001");
    assert!(read.repairs[0].ends_with("cycle: T004 -> T003 -> T002 -> T004"), "{:?}", read.repairs);
}

#[test]
fn the_path_tells_the_format_and_else_the_content_does() {
    for (path, text, format, name) in [
        ("openspec/changes/frost/tasks.md", "- [ ] T001 a", Format::OpenSpec, "frost"),
        ("specs/beds/tasks.md", "- [ ] 1. a\n  - _Requirements: 1_", Format::Kiro, "beds"),
        ("plan.md", "## 1. Beds\n- [ ] 1.1 a", Format::OpenSpec, "plan"),
        ("work", "- [ ] T001 a", Format::SpecKit, "work"),
        ("tasks.md", "- [ ] 1. a\n```json\n{\"id\": 1}\n```", Format::Checklist, "tasks"),
    ] {
        let read = backlog(path, text);
        assert_eq!((read.format, read.plan.name.as_str()), (format, name), "{path}");
    }
}

#[test]
fn a_tick_changes_no_other_byte() {
    let text = "\u{feff}# é\r\n\r\n-\t[ ] a\r\r\n\t* [~] é\r- [x] b\n- [–] c";
    let ticked = "\u{feff}# é\r\n\r\n-\t[x] a\r\r\n\t* [x] é\r- [x] b\n- [x] c";
    assert_eq!(closed("TODO.md", text.as_bytes()), ticked.as_bytes());
    let utf16 = |text: &str| text.encode_utf16().flat_map(u16::to_be_bytes).collect::<Vec<u8>>();
    assert_eq!(closed("TODO.md", &utf16(text)), utf16(ticked));
    assert_eq!(closed(SPEC_KIT, b"- [ ] T001 a\n- [] T002 b\n"), b"- [X] T001 a\n- [X] T002 b\n");
}

#[test]
fn stories_go_by_priority_and_only_their_own_passes_is_written() {
    let text = r#"{"id": "p", "userStories": [{"id": "a", "priority": 10, "notes": "\"passes\": false", "passes" : false},
        {"id": "b", "priority": "2", "passes": "false"}, {"id": "c", "priority": 2, "passes": true}, {"id": "d", "priority": 2}]}"#;
    assert_eq!(graph_of("prd.json", text), "a<d b c! d<b");
    let passed = text
        .replace(": false}", ": true}")
        .replace("\"false\"", "\"true\"")
        .replace("{\"id\": \"d", "{\"passes\": true, \"id\": \"d");
    assert_eq!(String::from_utf8(closed("prd.json", text.as_bytes())).unwrap(), passed);
}

#[test]
fn issues_of_the_rest_api_are_read_without_its_pull_requests() {
    let text = r#"[[{"id": 900, "number": 1, "title": "a", "state": "closed", "state_reason": "duplicate"},
        {"id": 901, "number": 2, "title": "b", "state": "open", "pull_request": {}}],
        [{"id": 902, "number": 3, "title": "c", "state": "closed", "state_reason": null},
        {"id": 903, "number": 4, "title": "d", "state": "open", "parent_issue_url": "https://x/repos/o/r/issues/3"}]]"#;
    assert_eq!(graph_of("issues.json", text), "1# 3!<4 4");
    assert_eq!(
        graph_of(
            "issues.jsonl",
            "{\"id\": \"I_a\", \"number\": 5, \"title\": \"a\"}\n{\"number\": 6, \"title\": \"b\"}"
        ),
        "5 6"
    );
}

#[test]
fn issues_without_their_numbers_are_not_taken_for_beads() {
    assert_eq!(graph_of("issues.json", r#"[{"id": "I_a", "title": "a", "url": "https://x/o/r/issues/5"}]"#), "5");
    let refusal = try_read("issues.json", br#"[{"id": "I_a", "title": "a", "state": "CLOSED"}]"#).unwrap_err();
    assert!(refusal.sentence().contains("--json number"), "{refusal}");
}

#[test]
fn only_a_stated_blocker_of_the_same_repository_is_an_edge() {
    for (body, edges) in [
        ("Blocked by #1, #2 and #3. See #4", "<1,2,3"),
        ("**Depends on:**\n\n- #1\n- [ ] #2\n\n#3 is like it", "<1,2"),
        ("blocked by other/place#1 and O/R#2, https://x/o/r/issues/3", "<2,3"),
        ("Not blocked by #1; unblocked by #2; `depends on #3` <!-- depends on #4 -->", ""),
        ("It depends on the weather, as #1 says.\n```\nblocked by #2\n```", ""),
    ] {
        let row = |number: u8, body: &str| serde_json::json!({"number": number, "title": "a", "body": body, "url": format!("https://x/o/r/issues/{number}")});
        let text = serde_json::json!([row(9, body), row(1, ""), row(2, ""), row(3, ""), row(4, "")]).to_string();
        assert_eq!(graph_of("issues.json", &text), format!("9{edges} 1 2 3 4"), "{body}");
    }
    let foreign = r#"[{"number": 1, "title": "a", "url": "https://x/o/r/issues/1"}, {"number": 2, "title": "b",
        "url": "https://x/o/r/issues/2", "blockedBy": [{"number": 1, "url": "https://x/o/other/issues/1"}]}]"#;
    assert_eq!(graph_of("issues.json", foreign), "1 2");
}

#[test]
fn beads_holds_back_what_is_deferred_until_later_with_its_members() {
    let text = r#"{"id": "a", "defer_until": "2030-01-01T01:00:00+02:00"}
{"id": "b", "defer_until": "2029-12-31T23:00:00-02:00"}
{"id": "c", "status": "closed", "dependencies": [{"depends_on_id": "b", "type": "parent-child"}]}
{"id": "d", "dependencies": [{"depends_on_id": "c", "type": "parent-child"}]}
{"id": "e", "dependencies": [{"depends_on_id": "c", "type": "waits-for"}]}
{"id": "f", "issue_type": "molecule"}
{"id": "g", "dependencies": [{"depends_on_id": "f", "type": "parent-child"}]}
{"id": "h", "status": "closed", "pinned": true}"#;
    assert_eq!(graph_of("issues.jsonl", text), "a b?<c c!<d d? e<d f?<g g h!");
}

#[test]
fn a_closing_command_quotes_its_id_and_spares_a_namesake() {
    let read = backlog("issues.jsonl", "{\"id\": \"a; rm x\"}\n{\"id\": \"a; rm x\"}");
    assert!(matches!(&read.closings[..], [Some(Closing::Command(command)), None] if command == "bd close 'a; rm x'"));
}

#[test]
fn two_huge_parallel_groups_are_refused_by_name() {
    let group = |heading: &str| format!("# {heading}\n") + &"- [ ] [P] a\n".repeat(1500);
    let refusal = try_read(SPEC_KIT, (group("A") + &group("B")).as_bytes()).unwrap_err();
    assert!(refusal.message.contains("2,000,000 edges"), "{refusal}");
}
