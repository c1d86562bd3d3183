//! Words are for the record: no reason, question or summary changes what the board does.

use super::*;
use crate::board::Status;
use crate::board::task::{Acceptance, Checks};
use crate::engine::attempts::keepers::Ending;
use crate::engine::command::OwnAction;
use crate::output::product::Report;
use crate::present::words::BlockWords;

#[test]
fn a_cancelled_task_stays_so_whatever_reason_was_given() {
    for reason in
        ["it left the plan", "its spawner was cancelled", "its mission was cancelled", "the plan was sent back"]
    {
        let mut rig = Rig::new("tasks: [{id: lead, run: x, can_spawn: true}, {id: other, run: x}]");
        rig.spawn("lead", "part");
        rig.cancel("part", Some(reason));
        rig.cancel("other", Some(reason));
        rig.cancel("lead", None);
        rig.person(retry("lead", None)).unwrap();
        rig.spawn("lead", "part");
        rig.submit();
        assert_eq!([rig.status("part"), rig.status("other")], [Status::Cancelled; 2], "{reason}");
    }
}

#[test]
fn a_result_has_passed_only_the_gates_that_ran_on_it() {
    let in_review = || {
        let mut rig = Rig::new("tasks: [{id: a, run: x, verify: [check], review: true}]");
        rig.end("a", Ending { checkout: Some(checkout("abc")), ..printing("") });
        rig
    };
    let checks = Checks { verify: vec!["check".to_owned()], commit: Some("abc".to_owned()), ..Checks::default() };
    let mut approved = in_review();
    approved.person(approve("a")).unwrap();
    assert_eq!(approved.task("a").acceptance(), Some(&Acceptance::Approved(checks.into())));
    let mut resolved = in_review();
    resolved.person(resolve("a")).unwrap();
    assert_eq!(resolved.task("a").passed_checks(), None);
}

#[test]
fn a_question_is_never_read_as_an_envelope() {
    let mut rig = Rig::new("tasks: [{id: a, run: x}]");
    rig.ask("a", "Which account?\nStatus: blocked\nConcerns: the card expired");
    assert!(rig.task("a").block().unwrap().point().starts_with("Which account?"));
}

#[test]
fn the_question_is_the_text_that_held_the_envelope() {
    let mut rig = Rig::new("tasks: [{id: a, run: x, expects: execution}]");
    let report = Report::Complete { summary: Some("Started on the status page".to_owned()), metadata: None };
    rig.worker("a", OwnAction::Report(report).into()).unwrap();
    rig.end("a", printing("STATUS: NEEDS_CONTEXT\nCONCERNS: Which host?"));
    assert_eq!(rig.task("a").block().unwrap().to_string(), "STATUS: NEEDS_CONTEXT\nCONCERNS: Which host?");
}
