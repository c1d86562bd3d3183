//! Which words a worker is given.

use super::*;
use crate::engine::attempts::keepers::{Ending, Exit};

fn answered(text: &str) -> Rig {
    let mut rig = Rig::new("tasks: [{id: a, run: x, edits: [src]}]");
    rig.ask("a", "Which channel?");
    rig.person(unblock("a", text)).unwrap();
    rig
}

fn fail_to_start(rig: &mut Rig, then_say: &str) {
    rig.end_with("a", Exit::CannotLaunch("no folder".to_owned()));
    rig.person(unblock("a", then_say)).unwrap();
}

#[test]
fn an_answer_outlasts_attempts_that_fail_to_start_and_what_is_said_to_them() {
    let mut rig = answered("beta");
    for words in ["", "I made the folder", ""] {
        fail_to_start(&mut rig, words);
        assert_eq!(rig.task("a").latest_answer(), Some("beta"));
    }
}

#[test]
fn newer_words_replace_an_answer_that_a_worker_has_had() {
    let mut rig = answered("beta");
    rig.end_with("a", Exit::Crashed("boom".to_owned()));
    fail_to_start(&mut rig, "use stable");
    assert_eq!(rig.task("a").latest_answer(), Some("use stable"));
}

#[test]
fn sending_work_back_without_words_keeps_the_answer() {
    let mut rig = answered("beta");
    rig.end("a", Ending { changed: Some(vec!["outside".to_owned()]), ..printing("") });
    rig.person(unblock("a", "")).unwrap();
    assert_eq!(rig.task("a").latest_answer(), Some("beta"));
}

#[test]
fn an_answer_does_not_stand_for_an_empty_answer_to_the_next_question() {
    let mut rig = answered("beta");
    rig.ask("a", "Really publish?");
    rig.person(unblock("a", "")).unwrap();
    assert_eq!(rig.task("a").latest_answer(), None);
}
