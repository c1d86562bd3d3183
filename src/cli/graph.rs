//! `graph`: the tasks and their edges as text, DOT, Mermaid or JSON.

use super::args::{GraphFormat, Json};
use super::{Project, output};
use crate::base::error::{Error, Result};
use crate::base::text::gist;
use crate::board::{Board, Status, TaskIx};
use serde_json::json;

/// A fill for each status, light enough for black text.
fn fill(status: Status) -> &'static str {
    match status {
        Status::Todo => "#eeeeee",
        Status::Ready => "#cfe8ff",
        Status::Running => "#9ee6f0",
        Status::Blocked => "#ffe08a",
        Status::Failed => "#ffb3b3",
        Status::Done => "#bfe8bf",
        Status::Cancelled => "#d6d6d6",
    }
}

pub fn run(project: &mut Project, format: GraphFormat, rails: bool, mission: Option<&str>, json: Json) -> Result<()> {
    if rails && !matches!(format, GraphFormat::Text) {
        return Err(Error::bad_input("--rails is a form of the text format").hint("leave out --format"));
    }
    let (board, tasks) = project.look_up(|board| crate::cli::read::tasks_of(board, mission))?;
    match format {
        _ if json.json => {
            let nodes = tasks.iter().map(
                |&ix| json!({"id": board.full_name(ix), "title": board[ix].title(), "status": board[ix].status()}),
            );
            let edges = edges(&board, &tasks)
                .map(|(from, to)| json!({"from": board.full_name(from), "to": board.full_name(to)}));
            output::json(&json!({"nodes": nodes.collect::<Vec<_>>(), "edges": edges.collect::<Vec<_>>()}));
        }
        GraphFormat::Text => {
            let terminal = rustix::termios::tcgetwinsize(std::io::stdout()).ok().filter(|size| size.ws_col > 0);
            let room_for_boxes = if rails { 0 } else { terminal.map_or(usize::MAX, |size| size.ws_col.into()) };
            output::write(&crate::ui::graph_text(&board, &tasks, room_for_boxes))
        }
        GraphFormat::Dot => output::write(&dot(&board, &tasks)),
        GraphFormat::Mermaid => output::write(&mermaid(&board, &tasks)),
    }
    Ok(())
}

fn edges<'a>(board: &'a Board, tasks: &'a [TaskIx]) -> impl Iterator<Item = (TaskIx, TaskIx)> + 'a {
    tasks.iter().flat_map(|&ix| board[ix].parents.iter().map(move |&parent| (parent, ix)))
}

/// The id, the title if it says more, and the status. Nodes are named by number, so no id is ever syntax.
fn label(board: &Board, ix: TaskIx) -> Vec<String> {
    let task = &board[ix];
    let title = Some(task.title()).filter(|title| *title != task.id);
    [Some(gist(&task.id, 200)), title.map(|title| gist(title, 60)), Some(task.status().to_string())]
        .into_iter()
        .flatten()
        .collect()
}

fn dot(board: &Board, tasks: &[TaskIx]) -> String {
    let escape = |line: &String| line.replace('\\', "\\\\").replace('"', "\\\"").replace('&', "&amp;");
    let nodes = tasks.iter().map(|&ix| {
        let label = label(board, ix).iter().map(escape).collect::<Vec<_>>().join("\\n");
        format!("  t{} [label=\"{label}\", fillcolor=\"{}\"];\n", ix.0, fill(board[ix].status()))
    });
    let edges = edges(board, tasks).map(|(from, to)| format!("  t{} -> t{};\n", from.0, to.0));
    format!(
        "digraph dagboard {{\n  rankdir=LR;\n  node [shape=box, style=\"rounded,filled\"];\n{}}}\n",
        nodes.chain(edges).collect::<String>()
    )
}

fn mermaid(board: &Board, tasks: &[TaskIx]) -> String {
    let is_plain = |c: char| c.is_alphanumeric() || " _-.,".contains(c);
    let escape = |line: &String| {
        line.chars().map(|c| if is_plain(c) { c.into() } else { format!("#{};", c as u32) }).collect::<String>()
    };
    let nodes = tasks.iter().map(|&ix| {
        format!(
            "  t{}[\"{}\"]:::{}\n",
            ix.0,
            label(board, ix).iter().map(escape).collect::<Vec<_>>().join("<br>"),
            board[ix].status()
        )
    });
    let edges = edges(board, tasks).map(|(from, to)| format!("  t{} --> t{}\n", from.0, to.0));
    let classes = Status::ALL.map(|status| format!("  classDef {status} fill:{},color:#000\n", fill(status)));
    format!("flowchart LR\n{}", nodes.chain(edges).chain(classes).collect::<String>())
}
