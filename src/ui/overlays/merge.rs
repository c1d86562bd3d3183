//! The question before a merge, which names the branch that it would change.

use super::dialog;
use crate::base::text::counted;
use crate::board::merge::{MergeRequest, MergeState};
use crate::board::{Board, TaskIx};
use crate::engine::command::{Command, MergeCommand};
use crate::ui::canvas::Canvas;
use crate::ui::component::{Context, Overlay, Request, Scene};
use crate::ui::keys::Action;
use crate::ui::{commands, widgets};
use crossterm::event::{KeyCode, KeyEvent};
use ratatui::layout::Rect;
use ratatui::text::Line;

pub struct MergeDialog {
    /// Tasks that are merged in the same way go together.
    groups: Vec<(MergeRequest, Vec<TaskIx>)>,
}

impl MergeDialog {
    /// A merge that stopped is asked for as it was. Any other goes to the branch that its task started from.
    pub fn new(board: &Board, tasks: &[TaskIx]) -> MergeDialog {
        let mut groups: Vec<(MergeRequest, Vec<TaskIx>)> = Vec::new();
        for &ix in tasks {
            let request = match (&board[ix].merge, &board[ix].checkout) {
                (MergeState::Stopped(request, _), _) => MergeRequest {
                    batch: 0,
                    position: 0,
                    is_verified: true,
                    stopped_in: Vec::new(),
                    ..MergeRequest::clone(request)
                },
                (_, Some(checkout)) => MergeRequest::plain(checkout.target_or_head()),
                (_, None) => continue,
            };
            match groups.iter_mut().find(|(other, _)| *other == request) {
                Some((_, group)) => group.push(ix),
                None => groups.push((request, vec![ix])),
            }
        }
        MergeDialog { groups }
    }
}

impl Overlay for MergeDialog {
    fn key(&mut self, key: KeyEvent, _: Option<Action>, context: &mut Context) -> Vec<Request> {
        let board = &context.model.board;
        let queue = |(request, tasks): &(MergeRequest, Vec<TaskIx>)| {
            Command::Merge(MergeCommand::Queue { tasks: commands::names(board, tasks), request: request.clone() })
        };
        let mut requests = match key.code {
            KeyCode::Char('y') => commands::send_and_move_on(self.groups.iter().map(queue), context.selection),
            KeyCode::Esc | KeyCode::Char('n' | 'q') => Vec::new(),
            _ => return Vec::new(),
        };
        requests.push(Request::CloseOverlay);
        requests
    }

    fn draw(&mut self, canvas: &mut Canvas, body: Rect, _footer: Rect, scene: &Scene) {
        let theme = &scene.model.theme;
        let question = |(request, tasks): &(MergeRequest, Vec<TaskIx>)| {
            let heading = format!("Merge {} into {}?", counted(tasks.len(), "task"), widgets::fit(&request.target, 40));
            dialog::task_list(scene.model, heading, tasks)
        };
        let mut lines: Vec<Line> = self.groups.iter().flat_map(question).collect();
        lines.extend([Line::styled("The branch moves only once the checks pass.", theme.muted), Line::default()]);
        lines.push(widgets::hints(&[("y", "merge"), ("Esc", "go back")], theme));
        dialog::draw(canvas.buffer, body, "Merge", theme.accent, lines);
    }
}
