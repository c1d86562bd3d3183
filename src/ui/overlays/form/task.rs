//! The form for a new task.

use crate::base::text;
use crate::board::MissionIx;
use crate::board::mission::MAIN;
use crate::board::setup::Rules;
use crate::board::spec::{TaskSpec, Work};
use crate::engine::command::{Command, NewTask};
use crate::ui::component::Context;
use crate::ui::overlays::form::FormKind;
use crate::ui::overlays::form::field::{Choice, Entry, Field, Fields};

pub(super) const KIND: FormKind = FormKind { title: "New task", draft_name: "new-task", command };

/// The marked tasks are proposed as its parents.
pub fn fields(context: &Context) -> Fields {
    let board = &context.model.board;
    let marked = &context.selection.marked;
    let parents: Vec<&str> = marked.iter().map(|&ix| board[ix].id.as_str()).collect();
    let takes_work = |ix: &MissionIx| board[*ix].pause.is_none() && board[*ix].spec.coordination.is_none();
    let chosen = marked.first().map(|&ix| board[ix].mission).or(context.selection.filter.mission);
    let mission = chosen.or(context.target.open_mission(board).filter(takes_work)).map_or(MAIN, |ix| &board[ix].name);
    let agents = board.setup.rules.agents.keys().cloned().map(Choice::Agent);
    Fields(vec![
        (Field::What, Entry::text("", 4, "the command, the question, or the agent's goal")),
        (Field::DoneBy, Entry::choice([Choice::Shell, Choice::Person].into_iter().chain(agents))),
        (Field::Id, Entry::text("", 1, "optional")),
        (Field::After, Entry::text(&parents.join(", "), 1, "parents' ids, with commas")),
        (Field::Mission, Entry::text(mission, 1, MAIN)),
    ])
}

fn command(what: String, fields: &Fields, _: &Rules) -> Result<Command, String> {
    let title = Some(text::gist(&what, 80));
    let spec = match fields.choice(Field::DoneBy) {
        Some(Choice::Agent(name)) => TaskSpec { goal: Some(what), ..TaskSpec::new(Work::Agent(name.clone())) },
        Some(Choice::Person) => TaskSpec { title, ..TaskSpec::new(Work::Ask(what)) },
        _ => TaskSpec { title, ..TaskSpec::new(Work::Shell(what)) },
    };
    Ok(Command::Add(Box::new(NewTask {
        id: fields.text(Field::Id),
        mission: fields.text(Field::Mission),
        parents: fields.list(Field::After, ','),
        spec,
        delegated: false,
    })))
}
