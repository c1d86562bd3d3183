//! What a verdict rests on, when work goes on beside its round.

use super::*;
use crate::board::mission::MissionStatus;
use crate::engine::command::{Amendment, MissionAction, Retry, Steer};

fn mission(rubric: &str) -> Rig {
    Rig::new(&format!("{{goal: Score, coordinator: lead, approve_plan: false, rubric: {rubric}}}"))
}

impl Rig {
    fn add_by_hand(&mut self, id: &str) {
        let task = NewTask {
            id: Some(id.to_owned()),
            mission: Some("plan".to_owned()),
            spec: TaskSpec::new(Work::Shell("work".to_owned())),
            ..NewTask::default()
        };
        self.person(task.into()).unwrap();
    }

    fn score(&mut self, id: &str, score: u32) {
        self.end(id, printing(&format!("{{\"score\": {score}}}")));
    }

    fn mission_status(&self) -> MissionStatus {
        self.engine.board().mission_status(self.task("coordinator").mission)
    }
}

#[test]
fn work_that_a_person_adds_during_the_measure_is_measured_too() {
    let mut rig = mission("{measure: eval, require: [score >= 1]}");
    rig.spawn("coordinator", "work");
    rig.exit("coordinator");
    rig.exit("work");
    rig.add_by_hand("extra");
    rig.score("measure-1", 1);
    assert_eq!(rig.mission_status(), MissionStatus::Active);
    rig.exit("extra");
    rig.score("measure-2", 0);
    assert_eq!((rig.mission_status(), rig.status("coordinator")), (MissionStatus::Active, Status::Running));
}

#[test]
fn a_verifier_runs_again_if_a_side_task_worked_after_it_began() {
    let mut rig = mission("{require: [score >= 1]}");
    rig.spawn("coordinator", "side");
    rig.spawn("coordinator", "check");
    rig.exit("coordinator");
    rig.score("check", 1);
    rig.end_with("side", Exit::Crashed("half done".to_owned()));
    rig.exit("coordinator");
    assert!(rig.task("check").latest_answer().unwrap().contains("older than the work of side"));
    rig.score("check", 1);
    assert_eq!(rig.mission_status(), MissionStatus::Satisfied);
}

#[test]
fn a_coordinator_is_woken_for_a_conflict_and_can_hand_it_to_an_agent() {
    let mut rig = mission("{measure: eval, require: [score >= 1]}");
    rig.spawn("coordinator", "left");
    rig.spawn("coordinator", "right");
    rig.exit("coordinator");
    for id in ["left", "right"] {
        rig.end(id, printing("STATUS: DONE\nCHANGED_PATHS: a.rs"));
    }
    assert_eq!([rig.status("reconcile-1"), rig.status("coordinator")], [Status::Blocked, Status::Running]);
    assert!(rig.worker("coordinator", retry("reconcile-1", None)).is_err());
    let tasks = Retried::Named(vec!["reconcile-1".to_owned()]);
    rig.worker("coordinator", Retry { tasks, context: None, agent: Some("lead".to_owned()) }.into()).unwrap();
    rig.exit("coordinator");
    rig.exit("reconcile-1");
    rig.score("measure-1", 1);
    assert_eq!(rig.mission_status(), MissionStatus::Satisfied);
}

#[test]
fn amending_during_the_measure_measures_again() {
    let mut rig = mission("{measure: eval, require: [score >= 1]}");
    rig.spawn("coordinator", "work");
    rig.exit("coordinator");
    rig.exit("work");
    let amendment = Amendment { require: Some(vec!["score >= 2".parse().unwrap()]), ..Amendment::default() };
    rig.person(Steer { name: "plan".to_owned(), action: MissionAction::Amend(amendment) }.into()).unwrap();
    rig.score("measure-1", 2);
    rig.score("measure-2", 2);
    assert_eq!(rig.mission_status(), MissionStatus::Satisfied);
}

#[test]
fn a_verdict_waits_for_a_person_s_own_task_in_review() {
    let mut rig = mission("{measure: eval, require: [score >= 1]}");
    rig.spawn("coordinator", "work");
    rig.exit("coordinator");
    let spec = TaskSpec { review: true, ..TaskSpec::new(Work::Shell("work".to_owned())) };
    rig.person(
        NewTask { id: Some("extra".to_owned()), mission: Some("plan".to_owned()), spec, ..NewTask::default() }.into(),
    )
    .unwrap();
    rig.exit("work");
    rig.exit("extra");
    assert!(rig.engine.board().examiner(rig.task("extra").mission).is_none());
    rig.person(approve("extra")).unwrap();
    rig.score("measure-1", 1);
    assert_eq!((rig.mission_status(), rig.status("extra")), (MissionStatus::Satisfied, Status::Done));
}
