//! Who goes ahead on an assumption, and what a confirmation or a correction does.

use super::*;
use crate::board::mission::MissionStatus;
use crate::board::setup::Hearing;
use crate::board::task::{Fate, Guess};
use crate::engine::command::{Assume, Redo};

fn rig(plan: &str) -> Rig {
    let lead = AgentRules { uses_tools: true, can_spawn: true, hearing: Hearing::MidTurn, ..AgentRules::default() };
    let reader = AgentRules { is_read_only: true, ..lead.clone() };
    let agents = [("lead".to_owned(), lead), ("reader".to_owned(), reader)].into();
    Rig::with_rules(plan, Rules { jobs: 9, agents, is_repository: true, ..Rules::default() }, Millis(1))
}

fn guess(question: &str, answer: &str) -> Command {
    let guess = Guess { question: question.to_owned(), answer: answer.to_owned(), options: vec!["blue".to_owned()] };
    OwnAction::Assume(guess).into()
}

fn fates(rig: &Rig, id: &str) -> Vec<Fate> {
    rig.task(id).assumptions.iter().map(|assumption| assumption.fate.clone()).collect()
}

fn mission_status(rig: &Rig) -> MissionStatus {
    rig.engine.board().mission_status(crate::board::MissionIx(0))
}

#[test]
fn only_what_can_be_taken_back_goes_ahead() {
    let mut rig = rig("tasks:
- {id: q, ask: Which?, assume: red}
- {id: agent, agent: lead, goal: x, parents: q}
- {id: reader, agent: reader, goal: x, parents: q}
- {id: stated, run: x, workspace: worktree, parents: q}
- {id: shared, agent: lead, goal: x, workspace: shared, parents: q}
- {id: free, agent: lead, goal: x, sandbox: false, parents: q}
- {id: inherited, run: x, parents: agent}");
    rig.exit("agent");
    assert_eq!(["reader", "stated"].map(|id| rig.status(id)), [Status::Running; 2]);
    assert_eq!(["shared", "free", "inherited"].map(|id| rig.status(id)), [Status::Todo; 3]);
    assert!(rig.task("inherited").spec.in_worktree());
    rig.person(approve("q")).unwrap();
    assert_eq!(["shared", "free", "inherited"].map(|id| rig.status(id)), [Status::Running; 3]);
}

#[test]
fn a_correction_tells_the_agents_that_need_only_the_answer_and_redoes_the_rest() {
    let mut rig = rig("defaults: {agent: lead, goal: x}
tasks:
- {id: q, ask: Which?, assume: red}
- {id: direct, parents: q}
- {id: done, parents: q}
- {id: behind, parents: [q, done]}
- {id: apart}");
    rig.exit("done");
    rig.person(unblock("q", "blue")).unwrap();
    assert_eq!(rig.task("q").result(), Some("blue"));
    assert_eq!(["direct", "behind", "apart"].map(|id| rig.control(id).stop), [false, true, false]);
    rig.end_with("behind", Exit::Interrupted("stopped".to_owned()));
    assert_eq!((rig.task("done").attempts.len(), rig.status("behind")), (2, Status::Todo));
    assert!(rig.task("direct").unheard().any(|message| message.text.contains("The right answer: blue")));
    rig.exit("direct");
    assert_eq!(rig.status("direct"), Status::Running, "it is not done before it has heard");
}

#[test]
fn a_redo_of_an_assumed_ask_corrects_it_and_a_later_ask_keeps_a_persons_word() {
    let mut rig =
        rig("tasks: [{id: q, ask: Which?, assume: red}, {id: size, ask: How big?, assume: small, parents: q}]");
    rig.person(unblock("size", "large")).unwrap();
    rig.person(Redo { task: "q".to_owned(), context: "blue".to_owned() }.into()).unwrap();
    assert_eq!(fates(&rig, "q"), [Fate::Corrected("blue".to_owned())]);
    assert_eq!((rig.task("size").result(), mission_status(&rig)), (Some("large"), MissionStatus::Blocked));
    rig.person(unblock("size", " large ")).unwrap();
    assert_eq!((fates(&rig, "size").pop(), mission_status(&rig)), (Some(Fate::Confirmed), MissionStatus::Done));
}

#[test]
fn feedback_leaves_an_assumption_open_and_an_approval_confirms_only_its_own() {
    let mut rig =
        rig("tasks: [{id: q, ask: Which?, assume: red}, {id: a, agent: lead, goal: x, parents: q, review: true}]");
    rig.worker("a", guess("Tone?", "formal")).unwrap();
    rig.worker("a", guess("Tone?", "formal")).unwrap();
    rig.complete("a");
    rig.person(unblock("a", "add a test")).unwrap();
    rig.complete("a");
    assert_eq!(fates(&rig, "a"), [Fate::Open]);
    rig.person(approve("a")).unwrap();
    assert_eq!((fates(&rig, "a"), fates(&rig, "q")), (vec![Fate::Confirmed], vec![Fate::Open]));
}

#[test]
fn an_answer_among_several_assumptions_has_to_name_one() {
    let mut rig = rig("tasks: [{id: a, agent: lead, goal: x}]");
    rig.worker("a", guess("Tone?", "formal")).unwrap();
    rig.worker("a", guess("Colour?", "red")).unwrap();
    rig.exit("a");
    assert!(rig.person(unblock("a", "green")).unwrap_err().sentence().contains("--request"));
    assert!(rig.worker("a", unblock("a", "green")).is_err());
    let question = Some(rig.task("a").assumptions[1].seq);
    rig.person(Unblock { task: "a".to_owned(), context: Some("green".to_owned()), question }.into()).unwrap();
    assert_eq!(fates(&rig, "a"), [Fate::Open, Fate::Corrected("green".to_owned())]);
    assert_eq!(rig.task("a").latest_answer(), Some("green"));
    assert!(rig.person(Approve { task: "a".to_owned(), question }.into()).is_err());
    assert!(rig.worker("a", guess("Colour?", "red")).unwrap().warnings[0].contains("\"green\""));
}

#[test]
fn a_provisional_answer_is_only_for_work_that_can_be_taken_back() {
    let mut rig = rig("tasks:
- {id: a, agent: lead, goal: x}
- {id: shared, run: x}
- {id: later, ask: Which?, parents: a}");
    let assume = |id: &str| Assume { task: id.to_owned(), answer: "red".to_owned(), question: None }.into();
    rig.ask("a", "Colour?");
    rig.ask("shared", "Colour?");
    assert!(rig.person(assume("shared")).is_err());
    rig.person(assume("later")).unwrap();
    rig.person(assume("a")).unwrap();
    assert_eq!(rig.task("a").latest_answer(), Some("red"));
    rig.exit("a");
    assert_eq!((fates(&rig, "a"), fates(&rig, "later")), (vec![Fate::Open], vec![Fate::Open]));
    rig.person(unblock("a", "blue")).unwrap();
    assert_eq!(fates(&rig, "later"), [Fate::Lapsed]);
}

#[test]
fn a_cancelled_tasks_assumption_asks_nothing_until_it_is_retried() {
    let mut rig = rig("tasks: [{id: a, agent: lead, goal: x}]");
    rig.worker("a", guess("Tone?", "formal")).unwrap();
    rig.cancel("a", None);
    assert_eq!(rig.engine.board().inbox(), []);
    rig.person(retry("a", None)).unwrap();
    assert_eq!(rig.engine.board().inbox().len(), 1);
}

#[test]
fn a_mission_is_not_satisfied_or_done_before_its_assumptions_are_settled() {
    for (rubric, end) in [("rubric: {require: ['score >= 1']}", MissionStatus::Satisfied), ("", MissionStatus::Done)] {
        let mut rig = rig(&format!("goal: Tune\ncoordinator: lead\napprove_plan: false\n{rubric}"));
        assert!(rig.worker("coordinator", guess("Tone?", "formal")).is_err());
        rig.spawn("coordinator", "work");
        rig.exit("coordinator");
        rig.worker("work", guess("Tone?", "formal")).unwrap();
        rig.end("work", printing("{\"score\": 1}"));
        if rubric.is_empty() {
            rig.complete("coordinator");
        }
        assert_eq!(mission_status(&rig), MissionStatus::Blocked);
        rig.person(approve("work")).unwrap();
        assert_eq!(mission_status(&rig), end);
    }
}

#[test]
fn later_words_correct_an_assumption_or_stand_beside_it() {
    let mut rig = rig("tasks: [{id: a, agent: lead, goal: x}, {id: b, agent: lead, goal: x, review: true}]");
    let redo = |text: &str| Redo { task: "a".to_owned(), context: text.to_owned() }.into();
    for id in ["a", "b"] {
        rig.worker(id, guess("Colour?", "red")).unwrap();
        rig.exit(id);
    }
    rig.person(unblock("b", "Blue")).unwrap();
    assert_eq!(fates(&rig, "b"), [Fate::Corrected("Blue".to_owned())]);

    rig.person(redo("make it green")).unwrap();
    rig.exit("a");
    assert_eq!(rig.task("a").assumptions[0].said_since.as_deref(), Some("make it green"));
    rig.person(unblock("a", "red")).unwrap();
    assert_eq!(rig.status("a"), Status::Running, "the work may be green by now, so red is a correction");
    rig.worker("a", guess("Door?", "red")).unwrap();
    rig.exit("a");
    rig.person(redo("blue")).unwrap();
    assert_eq!(fates(&rig, "a").pop(), Some(Fate::Corrected("blue".to_owned())));
}
