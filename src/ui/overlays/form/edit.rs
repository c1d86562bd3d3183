//! The form for editing a task. Only the fields that the person changes are sent.

use super::Purpose;
use super::field::{Choice, Entry, Field, Fields};
use super::task::{AFTER, OTHER, WHAT, gate_fields, other_fields, plan_fields, work_fields, workers};
use crate::board::plans::Work;
use crate::board::{Board, TaskIx};
use crate::engine::command::Command;
use crate::plan::edit;
use crate::ui::{textbox, widgets};

pub(super) struct EditForm {
    task: TaskIx,
    name: String,
    /// What each field showed as the form opened.
    before: Vec<Option<String>>,
}

impl EditForm {
    pub fn new(board: &Board, task: TaskIx, fields: &Fields) -> EditForm {
        EditForm { task, name: board.name(task), before: fields.0.iter().map(|(_, entry)| entry.shown()).collect() }
    }
}

pub fn fields(board: &Board, ix: TaskIx) -> Fields {
    let task = &board[ix];
    let spec = &task.spec;
    let (worker, what) = match &spec.work {
        Work::Agent(name) => (Choice::Agent(name.clone()), spec.goal.clone()),
        Work::Ask(question) => (Choice::Person, Some(question.clone())),
        _ => (Choice::Shell, spec.command_line()),
    };
    let text =
        |text: Option<String>, rows, example| Entry::text(&textbox::pasted(&text.unwrap_or_default()), rows, example);
    let parents: Vec<&str> = task.parents.iter().map(|&parent| board[parent].id.as_str()).collect();
    let mut fields = vec![
        (Field::What, text(what, 4, WHAT)),
        (Field::DoneBy, workers(board, &worker)),
        (Field::Title, text(spec.title.clone(), 1, "optional")),
        (Field::After, text(Some(parents.join(", ")), 1, AFTER)),
        (Field::Priority, text((spec.priority != 0).then(|| spec.priority.to_string()), 1, "0; higher starts first")),
    ];
    fields.extend(gate_fields(spec));
    fields.extend([(Field::Hold, Entry::switch(task.is_held())), (Field::Other, Entry::text("", 1, OTHER))]);
    Fields(fields)
}

impl Purpose for EditForm {
    fn title(&self) -> String {
        format!("Edit {}", widgets::fit_name(&self.name, 50))
    }

    fn draft_name(&self) -> Option<&'static str> {
        None
    }

    fn has_changes(&self, fields: &Fields) -> bool {
        fields.0.iter().zip(&self.before).any(|((_, entry), before)| entry.shown() != *before)
    }

    fn command(&self, fields: &Fields, board: &Board) -> Result<Command, String> {
        let mut changes = edit::Fields::new();
        for ((field, _), _) in
            fields.0.iter().zip(&self.before).filter(|((_, entry), before)| entry.shown() != **before)
        {
            match field {
                Field::What | Field::DoneBy => changes.extend(work_fields(fields)?),
                Field::Other => changes.extend(other_fields(fields)?),
                _ => changes.extend(plan_fields(*field, fields, board)),
            }
        }
        edit::with_changes(board, self.task, changes).map_err(|error| error.sentence())
    }
}
