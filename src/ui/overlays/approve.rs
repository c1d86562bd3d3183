//! The question before approving work that is not in view, or has unsent notes.

use super::dialog;
use crate::base::text::counted;
use crate::board::{Board, TaskIx};
use crate::engine::command::Approve;
use crate::ui::canvas::Canvas;
use crate::ui::component::{Context, Overlay, Request, Scene};
use crate::ui::keys::Action;
use crate::ui::{commands, widgets};
use crossterm::event::KeyEvent;
use ratatui::layout::Rect;

pub struct ApproveDialog {
    /// Each with the sequence number of its block, so that later work is not approved unseen.
    reviews: Vec<(TaskIx, u64)>,
}

impl ApproveDialog {
    pub fn new(board: &Board, tasks: &[TaskIx]) -> ApproveDialog {
        ApproveDialog { reviews: tasks.iter().map(|&ix| (ix, board[ix].since_seq)).collect() }
    }

    pub fn confirm(&self, context: &mut Context) -> Vec<Request> {
        let board = &context.model.board;
        let approve = |&(ix, seen): &(TaskIx, u64)| Approve { task: board.full_name(ix), question: Some(seen) }.into();
        commands::send_and_move_on(self.reviews.iter().map(approve))
    }
}

impl Overlay for ApproveDialog {
    fn key(&mut self, key: KeyEvent, _: Option<Action>, context: &mut Context) -> Vec<Request> {
        dialog::yes_or_no(key, || self.confirm(context))
    }

    fn draw(&mut self, canvas: &mut Canvas, body: Rect, _footer: Rect, scene: &Scene) {
        let theme = &scene.model.theme;
        let tasks: Vec<TaskIx> = self.reviews.iter().map(|(ix, _)| *ix).collect();
        let heading = format!("Approve the work of {}?", counted(tasks.len(), "task"));
        let mut lines = dialog::task_list(scene.model, heading, &tasks);
        lines.extend(dialog::doubts(scene.model, &tasks));
        lines.push(widgets::hints(&[("y", "approve"), ("Esc", "go back")], theme));
        dialog::draw(canvas.buffer, body, "Approve", theme.warning(), lines);
    }
}
