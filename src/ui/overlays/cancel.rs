//! The question before a cancel, with what else it would stop or leave waiting.

use super::dialog;
use crate::base::text::counted;
use crate::board::graph::reach;
use crate::board::{Board, MissionIx, Status, TaskIx};
use crate::engine::command::{Cancel, Command, MissionAction};
use crate::ui::canvas::Canvas;
use crate::ui::commands;
use crate::ui::component::{Context, Overlay, Request, Scene};
use crate::ui::keys::Action;
use crate::ui::model::Model;
use crate::ui::target::is_cancellable;
use crate::ui::widgets::{self, Lines};
use crossterm::event::{KeyCode, KeyEvent};
use ratatui::layout::Rect;
use ratatui::text::Line;

const CANCEL: (&str, &str) = ("y", "cancel");
const CANCEL_ALL: (&str, &str) = ("a", "cancel with all dependents");
const KEEP: (&str, &str) = ("Esc", "keep");

/// What it is about is fixed when the question is put.
pub enum CancelDialog {
    Tasks(Vec<TaskIx>),
    Mission(MissionIx),
}

impl CancelDialog {
    fn command(&self, board: &Board, cascade: bool) -> Command {
        match self {
            CancelDialog::Mission(ix) => commands::steer(board, *ix, MissionAction::Cancel(None)),
            CancelDialog::Tasks(tasks) => {
                // Some may have finished while the question was up. If all have, the refusal says so.
                let open: Vec<TaskIx> = tasks
                    .iter()
                    .copied()
                    .filter(|&ix| board[ix].status() != Status::Done || board[ix].merge().can_be_withdrawn())
                    .collect();
                let tasks = commands::names(board, if open.is_empty() { tasks } else { &open });
                Cancel { tasks, cascade, reason: None }.into()
            }
        }
    }
}

impl Overlay for CancelDialog {
    fn key(&mut self, key: KeyEvent, _: Option<Action>, context: &mut Context) -> Vec<Request> {
        let cascade = match key.code {
            KeyCode::Char('y') => false,
            KeyCode::Char('a') => true,
            KeyCode::Esc | KeyCode::Char('n' | 'q') => return vec![Request::CloseOverlay],
            _ => return Vec::new(),
        };
        let mut requests = commands::send_and_move_on([self.command(&context.model.board, cascade)]);
        requests.push(Request::CloseOverlay);
        requests
    }

    fn draw(&mut self, canvas: &mut Canvas, body: Rect, _footer: Rect, scene: &Scene) {
        let lines = match self {
            CancelDialog::Mission(ix) => mission_question(scene.model, *ix),
            CancelDialog::Tasks(tasks) => tasks_question(scene.model, tasks),
        };
        dialog::draw(canvas.buffer, body, "Cancel", scene.model.theme.error(), lines);
    }
}

fn mission_question(model: &Model, ix: MissionIx) -> Lines {
    let board = &model.board;
    let open: Vec<TaskIx> =
        board.members_in_memory(ix).iter().copied().filter(|&task| is_cancellable(&board[task])).collect();
    let name = widgets::fit(&board[ix].name, 30);
    let heading = format!("Cancel mission {name} and its {}?", counted(open.len(), "unfinished task"));
    let mut lines = dialog::task_list(model, heading, &open);
    lines.push(widgets::hints(&[CANCEL, KEEP], &model.theme));
    lines
}

fn tasks_question(model: &Model, tasks: &[TaskIx]) -> Lines {
    let Model { board, theme, .. } = model;
    let which = if tasks.len() == 1 { "this task".to_owned() } else { format!("these {} tasks", tasks.len()) };
    if tasks.iter().all(|&ix| board[ix].is_done()) {
        let mut lines = dialog::task_list(model, format!("Take {which} out of the merge queue?"), tasks);
        lines.push(widgets::hints(&[("y", "take out"), KEEP], theme));
        return lines;
    }
    let is_running = tasks.iter().any(|&ix| board[ix].status() == Status::Running);
    let heading = format!("Cancel {which}{}?", if is_running { " and end its processes" } else { "" });
    let mut lines = dialog::task_list(model, heading, tasks);

    let spawned = reach(tasks.iter().copied(), |ix| board.spawned(ix).iter().copied());
    let spawned: Vec<TaskIx> = spawned.into_iter().filter(|&ix| is_cancellable(&board[ix])).collect();
    if !spawned.is_empty() {
        lines.extend(dialog::task_list(model, "What it spawned is cancelled too:".to_owned(), &spawned));
    }
    let dependents = board.dependents(tasks);
    if dependents.is_empty() {
        lines.extend([Line::styled("Nothing depends on it.", theme.muted), Line::default()]);
        lines.push(widgets::hints(&[CANCEL, KEEP], theme));
    } else {
        let heading = format!("{} would be left waiting:", counted(dependents.len(), "dependent task"));
        lines.extend(dialog::task_list(model, heading, &dependents));
        lines.push(widgets::hints(&[CANCEL, CANCEL_ALL, KEEP], theme));
    }
    lines
}
