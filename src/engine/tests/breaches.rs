//! A change outside a task's boundaries stays until it is approved or put back.

use super::*;
use crate::board::Status;
use crate::board::task::{Acceptance, Block};
use crate::engine::attempts::keepers::{Ending, Exit, Gates};

const STRAYED: &str = "STATUS: DONE\nCHANGED_PATHS: settings.txt";
const IN_BOUNDS: &str = "STATUS: DONE\nCHANGED_PATHS: app.txt";

fn rig() -> Rig {
    Rig::new("tasks: [{id: a, run: x, can_spawn: true, expects: execution, verify: [check], edits: [app.txt]}]")
}

fn breached(rig: &Rig) -> Vec<&str> {
    match rig.task("a").block() {
        Some(Block::Breach(breach)) => breach.paths().map(String::as_str).collect(),
        _ => Vec::new(),
    }
}

#[test]
fn it_outlasts_every_way_that_its_attempt_can_end() {
    let ways: [fn(&mut Rig); 5] = [
        |rig| rig.end("a", Ending { gates: Gates::Failed("no".to_owned()), ..printing(STRAYED) }),
        |rig| rig.end("a", Ending { exit: Exit::Crashed("boom".to_owned()), ..printing(STRAYED) }),
        |rig| {
            rig.end("a", printing("STATUS: BLOCKED\nCHANGED_PATHS: settings.txt"));
            rig.person(unblock("a", "Go on")).unwrap();
        },
        |rig| {
            rig.spawn("a", "part");
            rig.end("a", printing(STRAYED));
            rig.exit("part");
        },
        |rig| {
            rig.end("a", printing(STRAYED));
            rig.person(unblock("a", "Put it back")).unwrap();
        },
    ];
    for (number, way) in ways.into_iter().enumerate() {
        let mut rig = rig();
        way(&mut rig);
        rig.end("a", printing(IN_BOUNDS));
        assert_eq!(breached(&rig), ["settings.txt"], "way {number}");
    }
}

#[test]
fn it_ends_when_the_change_is_put_back() {
    let mut rig = rig();
    rig.end("a", printing(STRAYED));
    rig.person(unblock("a", "Put it back")).unwrap();
    rig.end("a", Ending { undone: vec!["settings.txt".to_owned()], ..printing(IN_BOUNDS) });
    assert!(matches!(rig.task("a").acceptance(), Some(Acceptance::Checked(_))));
}

#[test]
fn an_approved_one_is_not_asked_about_again_and_is_on_record() {
    let mut rig = rig();
    rig.spawn("a", "part");
    rig.report_complete("a");
    rig.end("a", printing(STRAYED));
    rig.person(approve("a")).unwrap();
    rig.exit("part");
    rig.exit("a");
    assert!(matches!(rig.task("a").acceptance(), Some(Acceptance::Overridden(_))));
}

#[test]
fn overruling_a_review_does_not_approve_it() {
    let mut rig = Rig::new("tasks: [{id: a, run: x, expects: review, edits: [app.txt]}]");
    rig.end("a", Ending { changed: Some(vec!["settings.txt".to_owned()]), ..printing("REVIEW_STATUS: NEEDS_WORK") });
    rig.person(approve("a")).unwrap();
    assert_eq!(breached(&rig), ["settings.txt"]);
    rig.person(approve("a")).unwrap();
    assert_eq!(rig.status("a"), Status::Done);
}
