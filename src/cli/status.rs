//! `status`: a board in one line, or each of this user's.

use super::args::Json;
use super::{Project, calendar, output};
use crate::base::error::Result;
use crate::host::register;
use crate::present::status::StatusView;

pub fn run(project: &mut Project, all: bool, json: Json) -> Result<()> {
    if !all {
        let view = view_of(project)?;
        if json.json {
            output::json(&view)
        } else {
            output::say(view.line)
        }
        return Ok(());
    }
    let mut views = Vec::new();
    for paths in register::all() {
        let root = paths.root.display().to_string();
        // One board that cannot be read must not hide the others.
        match view_of(&mut Project::at(paths)) {
            Ok(view) => views.push(view),
            Err(error) => output::remark("warning", format!("{root}: {}", error.sentence())),
        }
    }
    if json.json {
        output::json(&views);
    } else {
        views.iter().for_each(|view| output::say(format!("{}: {}", view.root, view.line)));
    }
    Ok(())
}

fn view_of(project: &mut Project) -> Result<StatusView> {
    // A prompt must not hang.
    project.client.give_up_at = Some(std::time::Instant::now());
    let is_hosted = project.client.lasting_host()?.is_some();
    let board = project.open_work()?;
    Ok(StatusView::new(project.paths.root.display().to_string(), &board, is_hosted, &calendar()))
}
