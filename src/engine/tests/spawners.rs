//! A row for each phase of a spawner and each thing that can happen in it.

use super::*;
use crate::base::units::Time;
use crate::board::Status;
use crate::board::away::Need;
use crate::board::task::{AttemptKind, SpawnerPhase};
use crate::engine::attempts::keepers::{Ending, Exit, Gates};
use crate::engine::command::Cancel;

/// Where `lead` stands after something has happened.
#[derive(Debug, PartialEq)]
enum Then {
    /// In this phase, with this status.
    Is(SpawnerPhase, Status),
    Done,
    Cancelled,
}

#[derive(Clone, Copy, Debug)]
enum Happening {
    ChildSucceeds,
    ChildAsks,
    ChildFails,
    ChildIsCancelled,
    /// A person reopens the child, which was done.
    ChildIsReopened,
    Exits,
    Completes,
    Asks,
    Crashes,
    FailsItsGates,
    IsStoppedInItsGates,
    SpawnsMore,
    IsApproved,
    IsSentBack,
    IsCancelled,
}

/// `lead` in `phase`. Its child `part` is running, but for the phases that need it done.
fn lead_in(phase: SpawnerPhase) -> Rig {
    let mut rig = Rig::new("tasks: [{id: lead, run: x, can_spawn: true, verify: [check], review: true, edits: [src]}]");
    rig.spawn("lead", "part");
    match phase {
        SpawnerPhase::Planning => {}
        SpawnerPhase::Yielded => rig.exit("lead"),
        SpawnerPhase::Completed => rig.complete("lead"),
        SpawnerPhase::Listening => {
            rig.complete("lead");
            rig.ask("part", "Which?");
            rig.worker("lead", unblock("part", "This")).unwrap();
        }
        SpawnerPhase::Rechecking | SpawnerPhase::InReview => {
            rig.complete("lead");
            rig.exit("part");
            if phase == SpawnerPhase::InReview {
                rig.exit("lead");
            }
        }
        SpawnerPhase::Disputed => {
            rig.report_complete("lead");
            rig.end("lead", Ending { changed: Some(vec!["outside".to_owned()]), ..printing("") });
        }
    }
    assert_eq!(rig.task("lead").spawning.phase, phase);
    rig
}

fn happen(rig: &mut Rig, happening: Happening) {
    let stopped = || Ending::new(Time(0), Exit::Interrupted("stopped".to_owned()));
    match happening {
        Happening::ChildSucceeds => rig.exit("part"),
        Happening::ChildAsks => rig.ask("part", "And now?"),
        Happening::ChildFails => rig.end_with("part", Exit::Crashed("boom".to_owned())),
        Happening::ChildIsCancelled => rig.cancel("part", None),
        Happening::ChildIsReopened => drop(rig.person(retry("part", Some("Again"))).unwrap()),
        Happening::Exits => rig.exit("lead"),
        Happening::Completes => rig.complete("lead"),
        Happening::Asks => rig.ask("lead", "May I?"),
        Happening::Crashes => rig.end_with("lead", Exit::Crashed("boom".to_owned())),
        Happening::FailsItsGates => rig.end("lead", Ending { gates: Gates::Failed("no".to_owned()), ..printing("") }),
        Happening::IsStoppedInItsGates => rig.end("lead", Ending { gates: Gates::Stopped, ..stopped() }),
        Happening::SpawnsMore => rig.spawn("lead", "more"),
        Happening::IsApproved => drop(rig.person(approve("lead")).unwrap()),
        Happening::IsSentBack => drop(rig.person(unblock("lead", "Again")).unwrap()),
        Happening::IsCancelled => rig.cancel("lead", None),
    }
}

#[test]
fn each_phase_and_each_thing_that_can_happen_in_it() {
    use crate::board::Status::{Blocked, Running, Todo};
    use crate::board::task::spawner::SpawnerPhase::*;
    use Happening::*;
    use Then::{Cancelled, Done, Is};
    let rows: [(SpawnerPhase, &[Happening], Then); 57] = [
        (Planning, &[ChildSucceeds], Is(Planning, Running)),
        (Planning, &[Exits], Is(Yielded, Todo)),
        (Planning, &[Completes], Is(Completed, Todo)),
        (Planning, &[Asks], Is(Planning, Blocked)),
        (Planning, &[Crashes], Is(Planning, Running)),
        (Planning, &[SpawnsMore], Is(Planning, Running)),
        (Planning, &[IsCancelled], Cancelled),
        (Planning, &[ChildSucceeds, Exits], Is(Planning, Running)),
        (Planning, &[ChildSucceeds, Exits, Exits], Is(InReview, Blocked)),
        (Planning, &[ChildSucceeds, Completes], Is(InReview, Blocked)),
        (Planning, &[ChildAsks, Completes], Is(Listening, Running)),
        (Planning, &[ChildFails, Completes], Is(Listening, Running)),
        (Planning, &[ChildIsCancelled, Completes], Is(Listening, Running)),
        (Yielded, &[ChildSucceeds], Is(Planning, Running)),
        (Yielded, &[ChildAsks], Is(Planning, Running)),
        (Yielded, &[ChildFails], Is(Planning, Running)),
        (Yielded, &[ChildIsCancelled], Is(Planning, Running)),
        (Yielded, &[ChildFails, Exits], Is(Yielded, Todo)),
        (Yielded, &[IsCancelled], Cancelled),
        (Completed, &[ChildSucceeds], Is(Rechecking, Running)),
        (Completed, &[ChildAsks], Is(Listening, Running)),
        (Completed, &[ChildFails], Is(Listening, Running)),
        (Completed, &[ChildIsCancelled], Is(Listening, Running)),
        (Completed, &[ChildFails, Exits], Is(Completed, Todo)),
        (Completed, &[ChildIsCancelled, Exits], Is(InReview, Blocked)),
        (Completed, &[IsCancelled], Cancelled),
        (Listening, &[Exits], Is(Completed, Todo)),
        (Listening, &[Completes], Is(Completed, Todo)),
        (Listening, &[Asks], Is(Listening, Blocked)),
        (Listening, &[Crashes], Is(Listening, Running)),
        (Listening, &[FailsItsGates], Is(Listening, Running)),
        (Listening, &[SpawnsMore], Is(Planning, Running)),
        (Listening, &[ChildSucceeds, Exits], Is(Rechecking, Running)),
        (Listening, &[ChildAsks, Exits], Is(Listening, Running)),
        (Listening, &[ChildIsCancelled, Exits], Is(Listening, Running)),
        (Listening, &[IsCancelled], Cancelled),
        (Rechecking, &[Exits], Is(InReview, Blocked)),
        (Rechecking, &[Crashes], Is(Listening, Running)),
        (Rechecking, &[FailsItsGates], Is(Listening, Running)),
        (Rechecking, &[IsStoppedInItsGates], Is(Rechecking, Running)),
        (Rechecking, &[ChildIsReopened, Exits], Is(Completed, Todo)),
        (Rechecking, &[ChildIsReopened, ChildSucceeds, Exits], Is(Listening, Running)),
        (Rechecking, &[IsCancelled], Cancelled),
        (InReview, &[IsApproved], Done),
        (InReview, &[IsSentBack], Is(Planning, Running)),
        (InReview, &[ChildIsReopened], Is(Completed, Todo)),
        (InReview, &[ChildIsReopened, ChildSucceeds], Is(Listening, Running)),
        (InReview, &[ChildIsReopened, ChildSucceeds, Exits], Is(InReview, Blocked)),
        (InReview, &[IsCancelled], Cancelled),
        (Disputed, &[ChildSucceeds], Is(Disputed, Blocked)),
        (Disputed, &[ChildAsks], Is(Disputed, Blocked)),
        (Disputed, &[IsApproved], Is(Completed, Todo)),
        (Disputed, &[IsSentBack], Is(Planning, Running)),
        (Disputed, &[ChildSucceeds, IsApproved], Is(Rechecking, Running)),
        (Disputed, &[ChildSucceeds, IsApproved, Exits, IsApproved], Done),
        (Disputed, &[ChildIsCancelled, IsApproved], Is(Listening, Running)),
        (Disputed, &[IsCancelled], Cancelled),
    ];
    for (phase, happenings, expected) in rows {
        let mut rig = lead_in(phase);
        for &happening in happenings {
            happen(&mut rig, happening);
        }
        let lead = rig.task("lead");
        let found = match lead.status() {
            Status::Done => Done,
            Status::Cancelled => Cancelled,
            status => Is(lead.spawning.phase, status),
        };
        assert_eq!(found, expected, "{phase:?}, then {happenings:?}");
    }
}

fn news_of_lead(rig: &Rig) -> Vec<&str> {
    let news = &rig.task("lead").attempts.last().unwrap().news;
    news.iter().map(|&ix| rig.engine.board()[ix].id.as_str()).collect()
}

#[test]
fn a_child_that_ends_during_the_gates_has_them_run_again() {
    let mut rig = lead_in(SpawnerPhase::Planning);
    rig.report_complete("lead");
    rig.exit("part");
    rig.exit("lead");
    assert_eq!(rig.task("lead").attempts.last().unwrap().kind, AttemptKind::Checks);
}

#[test]
fn news_waits_for_a_worker_that_takes_its_turn() {
    let mut rig = lead_in(SpawnerPhase::Completed);
    rig.cancel("part", None);
    rig.end_with("lead", Exit::CannotLaunch("missing".to_owned()));
    rig.person(unblock("lead", "")).unwrap();
    rig.end_with("lead", Exit::Crashed("boom".to_owned()));
    assert_eq!(news_of_lead(&rig), ["part"]);
    rig.ask("lead", "May I?");
    rig.person(unblock("lead", "Yes")).unwrap();
    assert!(news_of_lead(&rig).is_empty());
}

#[test]
fn a_child_that_a_person_resolves_is_news_even_after_complete() {
    let mut rig = lead_in(SpawnerPhase::Completed);
    rig.ask("part", "Which?");
    rig.exit("lead");
    rig.person(resolve("part")).unwrap();
    assert_eq!(news_of_lead(&rig), ["part"]);
}

#[test]
fn a_spawner_is_not_woken_for_its_own_cancel() {
    let mut rig = lead_in(SpawnerPhase::Planning);
    rig.worker("lead", Cancel { tasks: vec!["part".to_owned()], cascade: false, reason: None }.into()).unwrap();
    rig.exit("part");
    rig.complete("lead");
    assert_eq!(rig.task("lead").spawning.phase, SpawnerPhase::InReview);
}

#[test]
fn a_spawner_cannot_be_resolved_before_what_it_spawned() {
    let mut rig = lead_in(SpawnerPhase::Yielded);
    assert!(rig.person(resolve("lead")).unwrap_err().message.contains("part"));
    rig.cancel("part", None);
    rig.ask("lead", "What now?");
    rig.person(resolve("lead")).unwrap();
    assert_eq!(rig.status("lead"), Status::Done);
}

#[test]
fn a_claim_whose_gates_the_keeper_left_out_gets_an_attempt_for_the_gates_alone() {
    let mut rig = Rig::new("tasks: [{id: lead, run: x, verify: [check]}]");
    rig.end("lead", Ending { gates: Gates::NotRun, ..printing("the result") });
    assert_eq!(rig.task("lead").attempts[1].kind, AttemptKind::Checks);
    assert_eq!(rig.task("lead").unchecked.as_ref().unwrap().said.text, "the result");
}

#[test]
fn a_child_that_keeps_asking_reaches_a_person_after_ten_answers() {
    let mut rig = lead_in(SpawnerPhase::Yielded);
    for _ in 0..10 {
        rig.ask("part", "The password?");
        rig.worker("lead", unblock("part", "Guess")).unwrap();
        rig.exit("lead");
    }
    rig.ask("part", "The password?");
    assert_eq!(rig.task("lead").spawning.phase, SpawnerPhase::Yielded);
    assert_eq!(rig.engine.board().needs().collect::<Vec<_>>(), [Need::Task(rig.ix("part"))]);

    rig.person(unblock("part", "swordfish")).unwrap();
    rig.ask("part", "And the user?");
    assert!(rig.worker("lead", unblock("part", "root")).is_ok(), "a person's answer starts the count afresh");
}

#[test]
fn the_eleventh_answer_within_one_turn_is_refused() {
    let mut rig = lead_in(SpawnerPhase::Planning);
    let mut answer = || {
        rig.ask("part", "The password?");
        rig.worker("lead", unblock("part", "Guess"))
    };
    assert!((0..10).all(|_| answer().is_ok()));
    assert!(answer().unwrap_err().message.contains("for a person"));
}
