//! A mission with a coordinator, put together from flags or a form instead of a file.

use super::Context;
use super::file::{BudgetEntry, PlanFile, RubricEntry};
use crate::base::error::Result;
use crate::board::mission::{Budget, Requirement};
use crate::board::setup::Rules;
use crate::document::{At, Problems, Written};
use crate::engine::command::{Command, Submit, SubmitMode};
use std::num::NonZeroU32;

pub struct MissionDraft {
    pub goal: String,
    pub coordinator: String,
    pub name: Option<String>,
    pub require: Vec<Requirement>,
    pub rubric: Option<String>,
    pub judge: Option<String>,
    pub measure: Option<String>,
    pub budget: Budget,
    pub max_iterations: Option<NonZeroU32>,
    pub auto_approve: bool,
    pub fresh: bool,
}

impl MissionDraft {
    pub fn into_command(self, rules: &Rules) -> Result<Command> {
        self.judge.iter().chain([&self.coordinator]).try_for_each(|agent| rules.check_agent(agent))?;
        // A name that was only derived from the goal must not continue an unrelated mission.
        let mode = if self.name.is_some() && !self.fresh { SubmitMode::Continue } else { SubmitMode::Fresh };
        let name = self.name.unwrap_or_else(|| first_words(&self.goal));
        let has_rubric =
            !self.require.is_empty() || self.rubric.is_some() || self.judge.is_some() || self.measure.is_some();
        let rubric = RubricEntry {
            require: Some(self.require.into_iter().map(Written).collect()),
            text: self.rubric,
            judge: self.judge.map(At::unplaced),
            measure: self.measure.map(At::unplaced),
            ..RubricEntry::default()
        };
        let file = PlanFile {
            goal: Some(self.goal),
            budget: BudgetEntry::of(self.budget),
            coordinator: Some(At::unplaced(self.coordinator)),
            rubric: has_rubric.then_some(At::unplaced(rubric)),
            max_iterations: self.max_iterations.map(At::unplaced),
            approve_plan: Some(At::unplaced(!self.auto_approve)),
            ..PlanFile::default()
        };
        let mut problems = Problems::default();
        let plan = crate::plan::assemble::assemble(
            file,
            &name,
            Context { rules: Some(rules), ..Context::default() },
            &mut problems,
        );
        problems.finish_without_lines(Submit { plan, mode }.into())
    }
}

fn first_words(goal: &str) -> String {
    let words = goal.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty()).take(3);
    let name = words.map(|word| crate::base::text::head(word, 24).to_lowercase()).collect::<Vec<_>>().join("-");
    if name.is_empty() { "mission".to_owned() } else { name }
}
