//! `redo`: showing what would be done again, and then doing it.

use super::{Project, output};
use crate::base::error::Result;
use crate::base::sys;
use crate::engine::command::Redo;
use crate::present::redo::RedoWords;

pub fn run(project: &mut Project, id: String, context: Option<String>, dry_run: bool) -> Result<()> {
    project.only_for_people("take work back")?;
    let (board, ix) = project.find(&id)?;
    let plan = board.redo_plan(ix)?;
    let now = sys::now();
    plan.old_answer(&board).iter().for_each(output::say);
    output::say(plan.headline(&board, now));
    let tasks = plan.to_run(&board);
    if !tasks.is_empty() {
        let row = |ix| [board.name(ix), board[ix].status().to_string(), plan.fate(&board, ix, now)];
        output::table(["TASK", "STATUS", "LAST TIME"], tasks.into_iter().map(row));
    }
    plan.remarks(&board).iter().for_each(output::say);
    match context.filter(|_| !dry_run) {
        Some(context) => project.order(Redo { task: id, context }),
        None => Ok(()),
    }
}
