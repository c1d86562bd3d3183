//! One inbox over all of a person's boards, and asking about a review.

use crate::support::{Project, Screen, until};
use crate::worktrees::{sh, with_identity};

const SMALL: (u16, u16) = (80, 24);

/// Beside the project's own board, `shop` has a question and `gone` has been deleted.
fn with_others() -> Project {
    let project = with_identity("- {id: paging, title: Add paging, review: true, run: echo paged > file}");
    project.run(&["run", "plan.yaml", "--headless"]).exits(3);
    sh(&project, "mkdir $TMPDIR/shop $TMPDIR/gone; dagboard -C $TMPDIR/gone add -- true; rm -r $TMPDIR/gone");
    sh(
        &project,
        "cd $TMPDIR/shop; dagboard -C . add --id tone --ask 'Which tone?'; dagboard -C . add --id next --parent tone -- true",
    );
    project
}

#[test]
fn the_inbox_of_all_boards_names_each_and_its_commands_work_from_anywhere() {
    let project = with_others();
    let items = project.ok(&["inbox", "--all", "--json"]).complains("it is gone").json();
    let question = items.as_array().unwrap().iter().find(|item| item["id"] == "tone").unwrap();
    assert!(question["board"].as_str().unwrap().ends_with("/shop") && items.as_array().unwrap().len() == 2);
    sh(&project, question["commands"][0].as_str().unwrap());
    assert_eq!(project.ok(&["inbox", "--all", "--json"]).json()[0]["title"], "Add paging");
}

#[test]
fn all_projects_are_answered_reviewed_and_hosted_at_a_phones_width() {
    let project = with_others();
    let mut screen = Screen::open(&project, &["--all"], (40, 20), &[]);
    screen.until_shows("2 need you");
    screen.until_shows("1 of 1");
    screen.until_shows("is gone");
    screen.until_shows("u answer");
    screen.press("uformal\r");
    screen.until_shows("a approve");
    screen.press("\r");
    screen.until_shows("+paged");
    screen.until_shows("Bri [Diff]");
    screen.press("My");
    until("the merge to be queued", || (project.show("paging")["merge"]["state"] == "queued").then_some(()));
    let status = || sh(&project, "dagboard -C $TMPDIR/shop status");
    assert!(status().contains("no host"), "{}", status());
    screen.until_shows("shop  1/2 finished, no host");
    screen.press("GS");
    until("the work of shop", || (status() == "idle").then_some(()));
    screen.press("\r");
    screen.until_shows("DONE 2");
    screen.press("\x1b");
    screen.until_shows("3 projects");
    screen.press("q");
    assert_eq!(screen.exit_code(), 0);
}

#[test]
fn a_reviewers_findings_become_notes_and_it_changes_nothing() {
    let project = with_identity("- {id: a, review: true, run: 'echo \"new $DAGBOARD_ANSWER\" | head -1 > file'}");
    project.write(
        "dagboard.toml",
        r#"agents.reviewer.command = 'grep -q "1 +new" && echo "- file:1: Say $(cat file)better"; touch spoilt; true'"#,
    );
    let mut screen = Screen::open(&project, &["run", "plan.yaml"], SMALL, &[]);
    screen.until_shows("1 needs you");
    screen.press("!\r");
    screen.until_shows("+new");
    screen.press("R");
    screen.until_shows("✎ (reviewer) Say new better");
    assert_eq!(project.show("a")["status"], "blocked");
    assert_eq!(sh(&project, "ls $(dagboard path a)").contains("spoilt"), !crate::support::has_sandbox());
    screen.press("u\r");
    until("the second review", || {
        (project.outcomes("a").len() == 2 && project.show("a")["status"] == "blocked").then_some(())
    });
    screen.until_shows("1 needs you");
    screen.press("!\r");
    screen.until_shows("you wrote: (reviewer) Say new better");
}

#[test]
fn lines_that_come_into_a_box_at_once_are_one_answer() {
    let project = Project::with_plan("tasks: [{id: one, ask: 'Which colour?'}, {id: two, ask: 'Which size?'}]");
    let mut screen = Screen::open(&project, &["run", "plan.yaml"], SMALL, &[]);
    screen.until_shows("2 need you");
    screen.press("!u");
    screen.until_shows("Answer to one");
    screen.press("Blue.\rSee the sign\x1b[13;2uby the door");
    screen.until_shows("by the door");
    screen.press("\r");
    assert_eq!(project.until_status("one", "done")["result"], "Blue.\nSee the sign\nby the door");
    assert_eq!(project.show("two")["question"], "Which size?");
}
