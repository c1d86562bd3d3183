//! Changing cards and putting them away: `edit` and `archive`.

use super::Project;
use super::args::ArchiveArgs;
use crate::base::editor;
use crate::base::error::{Error, Result};
use crate::document::Source;
use crate::engine::command::{Archive, Finished, Unarchive};
use crate::plan::edit::{self, Fields};
use std::io::Write;

pub fn edit(project: &mut Project, id: &str, settings: &[String]) -> Result<()> {
    project.only_for_people("edit a task")?;
    project.settings()?;
    let (board, ix) = project.find(id)?;
    // The board's refusal comes before anything is typed.
    if !settings.is_empty() || !board[ix].can_be_edited() {
        let mut changes = Fields::new();
        settings.iter().try_for_each(|setting| edit::set_field(&mut changes, setting))?;
        return project.order(edit::with_changes(&board, ix, changes)?);
    }

    let unwritable =
        |error: std::io::Error| Error::storage(format!("cannot write a temporary file: {error}")).hint("check TMPDIR");
    let mut file = tempfile::Builder::new().prefix("dagboard-").suffix(".toml").tempfile().map_err(unwritable)?;
    file.write_all(edit::as_text(&board, ix).as_bytes()).map_err(unwritable)?;
    editor::open(file.path())
        .map_err(|fault| Error::refused(fault).hint("nothing was changed; set EDITOR, or use --set"))?;
    let outcome = Source::open(file.path())
        .and_then(|source| edit::from_text(&board, ix, &source))
        .and_then(|command| project.order(command));
    if outcome.is_err()
        && let Ok((_, path)) = file.keep()
    {
        crate::cli::output::remark("note", format!("nothing was changed, and what you wrote is in {}", path.display()));
    }
    outcome
}

pub fn archive(project: &mut Project, args: ArchiveArgs) -> Result<()> {
    let named = (!args.ids.is_empty()).then_some(Finished::Named(args.ids));
    let which = named.or(args.mission.map(Finished::InMission)).or(args.done.then_some(Finished::All));
    match which {
        Some(which) if !args.undo => project.order(Archive(which)),
        which => project.order(Unarchive(which)),
    }
}
