//! The form for a new task.

use super::FormKind;
use super::field::{Choice, Entry, Field, Fields};
use crate::base::text;
use crate::board::MissionIx;
use crate::board::mission::MAIN;
use crate::board::setup::Rules;
use crate::document::{At, Problems};
use crate::engine::command::{Command, NewTask};
use crate::plan::file::{Run, TaskEntry};
use crate::ui::component::Context;

pub(super) const KIND: FormKind = FormKind { title: "New task", draft_name: "new-task", command };

/// The marked tasks are proposed as its parents.
pub fn fields(context: &Context) -> Fields {
    let board = &context.model.board;
    let marked = &context.selection.marked;
    let defaults = &board.setup.rules.defaults;
    let parents = if marked.is_empty() {
        defaults.parents.clone()
    } else {
        marked.iter().map(|&ix| board[ix].id.clone()).collect()
    };
    let takes_work = |ix: &MissionIx| board[*ix].pause.is_none() && board[*ix].spec.coordination.is_none();
    let chosen = marked.first().map(|&ix| board[ix].mission).or(context.selection.filter.mission);
    let mission = chosen.or(context.target.open_mission(board).filter(takes_work)).map_or(MAIN, |ix| &board[ix].name);
    let agents = board.setup.rules.agents.keys().cloned().map(Choice::Agent);
    let mut workers: Vec<Choice> = [Choice::Shell, Choice::Person].into_iter().chain(agents).collect();
    workers
        .sort_by_key(|worker| !matches!(worker, Choice::Agent(name) if Some(name.as_str()) == defaults.spec.agent()));
    Fields(vec![
        (Field::What, Entry::text("", 4, "the command, the question, or the agent's goal")),
        (Field::DoneBy, Entry::choice(workers)),
        (Field::Id, Entry::text("", 1, "optional")),
        (Field::After, Entry::text(&parents.join(", "), 1, "parents' ids, with commas")),
        (Field::Mission, Entry::text(mission, 1, MAIN)),
    ])
}

fn command(what: String, fields: &Fields, rules: &Rules) -> Result<Command, String> {
    let title = Some(text::gist(&what, 80));
    let mut entry = TaskEntry::default();
    match fields.choice(Field::DoneBy) {
        Some(Choice::Agent(name)) => (entry.agent, entry.goal) = (Some(At::unplaced(name.clone())), Some(what)),
        Some(Choice::Person) => (entry.ask, entry.title) = (Some(At::unplaced(what)), title),
        _ => (entry.run, entry.title) = (Some(At::unplaced(Run::Shell(what))), title),
    }
    let task =
        crate::plan::single_task(entry, &rules.defaults, Problems::default()).map_err(|error| error.sentence())?;
    Ok(Command::Add(Box::new(NewTask {
        id: fields.text(Field::Id),
        mission: fields.text(Field::Mission),
        parents: fields.list(Field::After, ','),
        ..task
    })))
}
