//! The form for a new task, and the fields that it shares with the form for editing one.

use super::Purpose;
use super::field::{Choice, Entry, Field, Fields};
use crate::base::text;
use crate::board::Board;
use crate::board::mission::MAIN;
use crate::board::plans::{TaskSpec, Work, Workspace};
use crate::document::Problems;
use crate::engine::command::{Command, NewTask};
use crate::plan::{self, edit};
use crate::ui::component::Context;
use crate::ui::textbox;
use serde_json::{Value, json};

pub(super) struct NewTaskForm {
    /// What the fields for its worktree, checks and review were last filled from.
    proposed: TaskSpec,
}

/// What a task would get, for the worker and the parents that `fields` name.
fn proposed(fields: &Fields, board: &Board) -> TaskSpec {
    let rules = &board.setup.rules;
    let agent = fields.agent(Field::DoneBy);
    let is_goal = agent
        .as_deref()
        .is_some_and(|name| rules.agent_changes_files(name) || rules.defaults.spec.agent() == Some(name));
    let work = agent.map_or(Work::Shell(String::new()), Work::Agent);
    let spec = TaskSpec { work, ..rules.defaults.for_task(is_goal).spec };
    let mission = board.mission_named(&fields.text(Field::Mission).unwrap_or(MAIN.to_owned())).ok().flatten();
    let parents = Vec::from_iter(fields.list(Field::After, ',').iter().filter_map(|id| board.find(id, mission).ok()));
    let workspace = spec.placed(rules, || board.follows_worktree(&parents));
    TaskSpec { work: Work::default(), workspace, ..spec }
}

impl NewTaskForm {
    pub fn new(fields: &Fields, board: &Board) -> NewTaskForm {
        NewTaskForm { proposed: proposed(fields, board) }
    }
}

/// The marked tasks are proposed as its parents.
pub fn fields(context: &Context) -> Fields {
    let board = &context.model.board;
    let marked = &context.selection.marked;
    let defaults = &board.setup.rules.defaults;
    let defaults = defaults.for_task(defaults.spec.agent().is_some());
    let parents = if marked.is_empty() {
        defaults.parents.clone()
    } else {
        marked.iter().map(|&ix| board[ix].id.clone()).collect()
    };
    let chosen = marked.first().map(|&ix| board[ix].mission).or(context.selection.filter.mission);
    let mission = chosen.map_or(MAIN, |ix| &board[ix].name);
    let worker = defaults.spec.agent().map_or(Choice::Shell, |name| Choice::Agent(name.to_owned()));
    let mut fields = Fields(vec![
        (Field::What, Entry::text("", 4, WHAT)),
        (Field::DoneBy, workers(board, &worker)),
        (Field::Id, Entry::text("", 1, "optional")),
        (Field::After, Entry::text(&parents.join(", "), 1, AFTER)),
        (Field::Mission, Entry::text(mission, 1, MAIN)),
    ]);
    fields.0.extend(gate_fields(&proposed(&fields, board)));
    fields.0.extend([(Field::Hold, Entry::switch(defaults.spec.hold)), (Field::Other, Entry::text("", 1, OTHER))]);
    fields
}

pub const WHAT: &str = "the command, the question, or the agent's goal";
pub const AFTER: &str = "parents' ids, with commas";
pub const OTHER: &str = "any field, such as timeout=5m edits=src/**";

pub fn workers(board: &Board, first: &Choice) -> Entry {
    let agents = board.setup.rules.agents.iter().map(|(name, agent)| (Choice::Agent(name.clone()), agent.is_missing));
    let agents = agents.filter(|(choice, is_missing)| !is_missing || choice == first).map(|(choice, _)| choice);
    let mut workers: Vec<Choice> = [Choice::Shell, Choice::Person].into_iter().chain(agents).collect();
    workers.sort_by_key(|worker| worker != first);
    Entry::choice(workers)
}

/// A check of several lines is shown in quotes, on one.
pub fn gate_fields(spec: &TaskSpec) -> [(Field, Entry); 3] {
    let on_one_line = |check: &String| if check.contains('\n') { json!(check).to_string() } else { check.clone() };
    let checks = spec.verify.iter().chain(&spec.checks).map(on_one_line).collect::<Vec<_>>().join("\n");
    [
        (Field::Worktree, Entry::switch(spec.in_worktree())),
        (Field::Checks, Entry::text(&textbox::pasted(&checks), 2, "commands or names from [checks], one a line")),
        (Field::Review, Entry::switch(spec.review)),
    ]
}

/// The fields of a plan that a field of the form stands for, with their values.
pub fn plan_fields(field: Field, fields: &Fields, board: &Board) -> Vec<(String, Value)> {
    let is_for_a_person = fields.choice(Field::DoneBy) == Some(&Choice::Person);
    let values = match field {
        Field::Title => vec![("title", json!(fields.text(field).unwrap_or_default()))],
        Field::Priority => vec![("priority", json!(fields.text(field).unwrap_or_default()))],
        Field::After => vec![("parents", json!(fields.list(field, ',')))],
        Field::Hold => vec![("hold", json!(fields.is_on(field)))],
        _ if is_for_a_person => Vec::new(),
        Field::Worktree => vec![("workspace", json!(if fields.is_on(field) { "worktree" } else { "shared" }))],
        Field::Checks => {
            let is_name = |line: &String| board.setup.rules.defaults.checks.contains_key(line);
            let (names, commands): (Vec<String>, Vec<String>) = fields.list(field, '\n').into_iter().partition(is_name);
            let unquoted = |line: String| {
                serde_json::from_str(&line).ok().filter(|check: &String| check.contains('\n')).unwrap_or(line)
            };
            vec![("checks", json!(names)), ("verify", commands.into_iter().map(unquoted).collect())]
        }
        Field::Review => vec![("review", json!(fields.is_on(field)))],
        _ => Vec::new(),
    };
    values.into_iter().map(|(key, value)| (key.to_owned(), value)).collect()
}

pub fn work_fields(fields: &Fields) -> Result<edit::Fields, String> {
    let what = json!(fields.required(Field::What)?);
    let work = match fields.choice(Field::DoneBy) {
        Some(Choice::Agent(name)) => vec![("agent", json!(name)), ("goal", what)],
        Some(Choice::Person) => vec![("ask", what)],
        _ => vec![("run", what)],
    };
    Ok(work.into_iter().map(|(key, value)| (key.to_owned(), value)).collect())
}

pub fn other_fields(fields: &Fields) -> Result<edit::Fields, String> {
    let settings =
        shlex::split(&fields.text(Field::Other).unwrap_or_default()).ok_or("Other has a quote that is not closed.")?;
    let mut others = edit::Fields::new();
    for setting in settings {
        if !setting.contains('=') {
            return Err(format!("`{setting}` in Other has no `=`. Put a value with spaces in quotes."));
        }
        edit::set_field(&mut others, &setting).map_err(|error| error.sentence())?;
    }
    Ok(others)
}

impl Purpose for NewTaskForm {
    fn title(&self) -> String {
        "New task".to_owned()
    }

    fn draft_name(&self) -> Option<&'static str> {
        Some("new-task")
    }

    fn command(&self, fields: &Fields, board: &Board) -> Result<Command, String> {
        let defaults = &board.setup.rules.defaults;
        let mut entry = work_fields(fields)?;
        match fields.agent(Field::DoneBy) {
            // Left unsaid, it takes the defaults that are only for goals too.
            Some(agent) if defaults.spec.agent() == Some(&agent) => drop(entry.remove("agent")),
            Some(_) => {}
            None => drop(entry.insert("title".to_owned(), json!(text::gist(&fields.required(Field::What)?, 80)))),
        }
        entry.extend(fields.0.iter().flat_map(|(field, _)| plan_fields(*field, fields, board)));
        // Left as it was proposed, that stays for the board to say.
        let unstated = if fields.is_on(Field::Worktree) { Workspace::Inherited } else { Workspace::Unstated };
        if self.proposed.workspace == unstated {
            entry.shift_remove("workspace");
        }
        entry.insert("id".to_owned(), json!(fields.text(Field::Id)));
        entry.extend(other_fields(fields)?);
        let mut problems = Problems::default();
        let entry = edit::read_fields(entry, &mut problems);
        let task = plan::single_task(entry, plan::Context::of(&board.setup.rules), problems)
            .map_err(|error| error.sentence())?;
        Ok(NewTask { mission: fields.text(Field::Mission), ..task }.into())
    }

    fn follow(&mut self, fields: &mut Fields, board: &Board) {
        let before = std::mem::replace(&mut self.proposed, proposed(fields, board));
        for ((field, entry), (_, earlier)) in gate_fields(&self.proposed).into_iter().zip(gate_fields(&before)) {
            if entry.shown() != earlier.shown() {
                fields.replace(field, entry);
            }
        }
    }
}
