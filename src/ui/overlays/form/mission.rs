//! The form for a new mission.

use super::Purpose;
use super::field::{Choice, Entry, Field, Fields};
use crate::base::units::parse_count;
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
    let installed = || rules.agents.iter().filter(|(_, agent)| !agent.is_missing).map(|(name, _)| name.clone());
    let mut coordinators: Vec<String> = installed().collect();
    coordinators.sort_by_key(|name| !rules.agents[name].can_spawn);
    let judges = installed().map(Choice::Agent);
    Fields(vec![
        (Field::Goal, Entry::text("", 3, "what the mission is for")),
        (Field::Coordinator, Entry::choice(coordinators.into_iter().map(Choice::Agent))),
        (Field::Require, Entry::text("", 1, "optional: accuracy >= 0.85; failures == 0")),
        (Field::Rubric, Entry::text("", 2, "optional: a standard for the judge")),
        (Field::Judge, Entry::choice([Choice::NoJudge].into_iter().chain(judges))),
        (Field::FirstPlan, Entry::choice([Choice::AskFirst, Choice::RunAtOnce])),
        (Field::Measure, Entry::text("", 1, "optional: the command that prints the figures")),
        (Field::Budget, Entry::text("", 1, "optional: $20, 2h, 500k tokens")),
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
        measure: fields.text(Field::Measure),
        budget: budget(&fields.text(Field::Budget).unwrap_or_default())?,
        max_iterations: None,
        fresh: true,
        auto_approve: fields.choice(Field::FirstPlan) == Some(&Choice::RunAtOnce),
    };
    draft.into_command(rules).map_err(|error| error.sentence())
}

/// Each limit names its unit, as `5m` could be minutes or tokens. A comma with no space after it is part of a number.
fn budget(text: &str) -> Result<Budget, String> {
    let mut budget = Budget::default();
    for limit in text.split(';').flat_map(|part| part.split(", ")).map(str::trim).filter(|limit| !limit.is_empty()) {
        match limit.to_lowercase().strip_suffix("tokens") {
            Some(count) => budget.tokens = Some(parse_count(count.trim())?),
            None if limit.contains('$') => budget.cost = Some(limit.parse()?),
            None if limit.ends_with(char::is_alphabetic)
                && let Ok(time) = limit.parse() =>
            {
                budget.time = Some(time)
            }
            None => return Err(format!("`{limit}` is no budget. Write one like $20, 2h or 500k tokens.")),
        }
    }
    Ok(budget)
}
