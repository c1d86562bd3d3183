//! Changing one task's fields, with the checks that a plan's tasks get.

use super::Context;
use super::defaults::lay_over;
use super::export::entry_of;
use super::file::TaskEntry;
use super::task::single_task;
use crate::base::error::{Error, Result};
use crate::base::limits;
use crate::board::plans::TaskSpec;
use crate::board::{Board, TaskIx};
use crate::document::{At, FromNode, Node, Problems, Source, same_word};
use crate::engine::command::{Command, Edit};
use serde_json::{Map, Value};

/// A task's fields by name, as a plan has them.
pub type Fields = Map<String, Value>;

/// Adds `FIELD=VALUE`. A list, a map and `input` are written in JSON.
pub fn set_field(fields: &mut Fields, setting: &str) -> Result<()> {
    let (key, value) = setting
        .split_once('=')
        .ok_or_else(|| Error::bad_input(format!("--set {setting} has no `=`")).hint("write --set timeout=5m"))?;
    if fields.get(key).is_some_and(|given| !given.is_null()) {
        return Err(
            Error::bad_input(format!("`{key}` is given twice")).hint("give it once; a list is written [\"a\", \"b\"]")
        );
    }
    let is_structured = value.trim_start().starts_with(['[', '{']);
    let value = match serde_json::from_str(value) {
        Ok(json) if is_structured || key == "input" => json,
        _ => Value::from(value),
    };
    limits::check_json("a --set value", &value)?;
    fields.insert(key.to_owned(), value);
    Ok(())
}

pub fn read_fields(fields: Fields, problems: &mut Problems) -> TaskEntry {
    TaskEntry::from_node(&Node::from_json(&Value::Object(fields)), problems).unwrap_or_default()
}

fn present_fields(board: &Board, ix: TaskIx) -> Fields {
    let task = &board[ix];
    let parents = task.parents.iter().map(|&parent| board[parent].id.clone()).collect();
    let entry = entry_of(
        &task.id,
        &TaskSpec { hold: task.is_held(), ..TaskSpec::clone(&task.spec) },
        parents,
        &TaskSpec::default(),
    );
    match serde_json::to_value(TaskEntry { id: None, ..entry }) {
        Ok(Value::Object(fields)) => fields,
        _ => Fields::new(),
    }
}

/// Lays `changes` over the task. An empty text clears its field.
pub fn with_changes(board: &Board, ix: TaskIx, mut changes: Fields) -> Result<Command> {
    let mut kept = present_fields(board, ix);
    for (key, value) in changes.iter_mut().filter(|(_, value)| **value == "") {
        kept.retain(|other, _| !same_word(other, key));
        *value = Value::Null;
    }
    let mut problems = Problems::default();
    let entry = lay_over(read_fields(changes, &mut problems), &read_fields(kept, &mut problems));
    command(board, ix, entry, problems)
}

/// The task as a file to edit. TOML has no null, so an `input` with one is written as JSON.
pub fn as_text(board: &Board, ix: TaskIx) -> String {
    let fields = present_fields(board, ix);
    match toml::to_string_pretty(&fields) {
        Ok(text) => format!("# The fields of a plan's task; `dagboard schema plan` describes them all.\n{text}"),
        Err(_) => format!("{:#}\n", Value::Object(fields)),
    }
}

/// Takes the file of [`as_text`] as the task's whole definition.
pub fn from_text(board: &Board, ix: TaskIx, source: &Source) -> Result<Command> {
    command(board, ix, source.read()?, Problems::default())
}

fn command(board: &Board, ix: TaskIx, mut entry: TaskEntry, problems: Problems) -> Result<Command> {
    let task = &board[ix];
    if entry.id.get_or_insert(At::unplaced(task.id.clone())).value != task.id {
        return Err(
            Error::bad_input("an id cannot change, as branches and other tasks refer to it").hint("change its `title`")
        );
    }
    let defaults = board.setup.rules.defaults.only_checks();
    let new = single_task(entry, Context { defaults: Some(&defaults), ..Context::default() }, problems)?;
    // An id may hold a comma, so only a text that is no id is read as a list.
    let as_list = |name: String| match board.parent_named(ix, &name) {
        Some(_) => vec![name],
        None => name
            .trim_matches(['[', ']'])
            .split(',')
            .map(str::trim)
            .filter(|id| !id.is_empty())
            .map(str::to_owned)
            .collect(),
    };
    Ok(Edit {
        task: board.full_name(ix),
        before: (TaskSpec::clone(&task.spec), task.parents.clone()),
        spec: new.spec,
        parents: new.parents.into_iter().flat_map(as_list).collect(),
    }
    .into())
}
