//! The form for a new mission.

use super::Purpose;
use super::field::{Choice, Entry, Field, Fields};
use crate::board::Board;
use crate::board::mission::Budget;
use crate::board::setup::Rules;
use crate::engine::command::Command;
use crate::plan::MissionDraft;

pub(super) struct MissionForm;

impl Purpose for MissionForm {
    fn title(&self) -> String {
        "New mission".to_owned()
    }

    fn draft_name(&self) -> Option<&'static str> {
        Some("new-mission")
    }

    fn command(&self, fields: &Fields, board: &Board) -> Result<Command, String> {
        command(fields.required(Field::Goal)?, fields, &board.setup.rules)
    }
}

pub fn fields(rules: &Rules) -> Fields {
    let mut coordinators: Vec<String> = rules.agents.keys().cloned().collect();
    coordinators.sort_by_key(|name| !rules.agents[name].can_spawn);
    let judges = rules.agents.keys().cloned().map(Choice::Agent);
    Fields(vec![
        (Field::Goal, Entry::text("", 3, "what the mission is for")),
        (Field::Coordinator, Entry::choice(coordinators.into_iter().map(Choice::Agent))),
        (Field::Require, Entry::text("", 1, "optional: accuracy >= 0.85; failures == 0")),
        (Field::Rubric, Entry::text("", 2, "optional: a standard for the judge")),
        (Field::Judge, Entry::choice([Choice::NoJudge].into_iter().chain(judges))),
        (Field::FirstPlan, Entry::choice([Choice::AskFirst, Choice::RunAtOnce])),
        (Field::Name, Entry::text("", 1, "optional")),
    ])
}

fn command(goal: String, fields: &Fields, rules: &Rules) -> Result<Command, String> {
    let draft = MissionDraft {
        goal,
        coordinator: fields.agent(Field::Coordinator).unwrap_or_default(),
        name: fields.text(Field::Name),
        require: fields.list(Field::Require, ';').iter().map(|rule| rule.parse()).collect::<Result<_, _>>()?,
        rubric: fields.text(Field::Rubric),
        judge: fields.agent(Field::Judge),
        measure: None,
        budget: Budget::default(),
        max_iterations: None,
        fresh: true,
        auto_approve: fields.choice(Field::FirstPlan) == Some(&Choice::RunAtOnce),
    };
    draft.into_command(rules).map_err(|error| error.sentence())
}
