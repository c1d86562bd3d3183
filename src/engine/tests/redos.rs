//! Taking work back.

use super::{Rig, printing, resolve, unblock};
use crate::board::Status;
use crate::engine::command::{Command, Redo};

fn redo(id: &str, text: &str) -> Command {
    Redo { task: id.to_owned(), context: text.to_owned() }.into()
}

#[test]
fn a_redo_runs_the_descendants_again_and_nothing_else() {
    let mut rig = Rig::new(
        "tasks:
  - {id: which, ask: Which?}
  - {id: a, run: x, parents: which}
  - {id: by-hand, ask: Well?, parents: a}
  - {id: b, run: x, parents: [a, other]}
  - {id: other, run: x}",
    );
    rig.person(unblock("which", "wrong")).unwrap();
    rig.exit("other");
    rig.exit("a");
    rig.person(resolve("by-hand")).unwrap();

    let reply = rig.person(redo("which", "right")).unwrap();
    assert_eq!((reply.stopping, rig.task("which").result()), (vec![rig.ix("b")], Some("right")));
    assert_eq!(rig.status("a"), Status::Ready, "nothing starts beside the old work");
    // It finishes just as it is told to stop, on the old answer.
    rig.end("b", printing("stale"));
    assert_eq!((rig.status("a"), rig.status("b"), rig.task("b").result()), (Status::Running, Status::Todo, None));
    rig.exit("a");
    rig.end("b", printing("fresh"));
    assert_eq!(["a", "b", "other"].map(|id| rig.task(id).attempts.len()), [2, 2, 1]);
    assert_eq!((rig.task("b").result(), rig.task("by-hand").result()), (Some("fresh"), Some("by hand")));
}

#[test]
fn a_workers_own_question_gets_the_corrected_answer() {
    let mut rig = Rig::new("tasks: [{id: a, run: x}, {id: unstarted, run: x, parents: a, hold: true}]");
    rig.ask("a", "Which?");
    rig.person(unblock("a", "wrong")).unwrap();
    rig.exit("a");
    assert!(rig.person(redo("a", " ")).is_err() && rig.person(redo("unstarted", "x")).is_err());
    rig.person(redo("a", "right")).unwrap();
    assert_eq!((rig.status("a"), rig.task("a").latest_answer()), (Status::Running, Some("right")));
    assert!(rig.worker("a", redo("a", "mine")).unwrap_err().message.contains("only a person"));
}

#[test]
fn a_redone_spawner_plans_anew_and_what_it_adds_again_runs_again() {
    let mut rig = Rig::new("tasks: [{id: lead, run: x, can_spawn: true}]");
    for id in ["kept", "dropped"] {
        rig.spawn("lead", id);
    }
    rig.exit("lead");
    rig.exit("kept");
    rig.person(redo("lead", "otherwise")).unwrap();
    rig.exit("dropped");
    assert_eq!(
        (rig.status("lead"), rig.status("dropped"), rig.task("lead").spawning.wakes),
        (Status::Running, Status::Cancelled, 0)
    );
    rig.spawn("lead", "kept");
    assert_eq!((rig.status("kept"), rig.task("kept").attempts.len()), (Status::Running, 2));
}

#[test]
fn the_spawner_of_redone_work_is_not_done_until_it_has_heard_the_new_result() {
    let mut rig = Rig::new("tasks: [{id: lead, run: x, can_spawn: true}, {id: next, run: x, parents: lead}]");
    rig.spawn("lead", "part");
    rig.complete("lead");
    rig.exit("part");
    rig.exit("next");
    rig.person(redo("part", "better")).unwrap();
    assert_eq!(["part", "lead", "next"].map(|id| rig.status(id)), [Status::Running, Status::Todo, Status::Todo]);
    rig.exit("part");
    rig.exit("lead");
    assert_eq!(rig.status("next"), Status::Running);
}
