//! The question before a merge, which names the branch that it would change.

use super::dialog;
use crate::base::error::Error;
use crate::base::text::{counted, listed};
use crate::board::merging::{MergeRequest, MergeState};
use crate::board::{Board, TaskIx};
use crate::engine::command::{Approve, MergeOrder};
use crate::ui::canvas::Canvas;
use crate::ui::component::{Context, Overlay, Request, Scene};
use crate::ui::effect::{Effect, Place};
use crate::ui::keys::Action;
use crate::ui::model::Model;
use crate::ui::{commands, widgets};
use crossterm::event::{KeyCode, KeyEvent};
use ratatui::layout::Rect;
use ratatui::text::Line;
use std::collections::BTreeSet;

pub struct MergeDialog {
    /// Tasks that are merged in the same way go together.
    groups: Vec<(MergeRequest, Vec<TaskIx>)>,
    /// Those that it approves first, each with the sequence number of its block.
    reviews: Vec<(TaskIx, u64)>,
}
impl MergeDialog {
    /// A merge that stopped is asked for as it was. Any other goes to the branch that its task started from.
    pub fn new(board: &Board, tasks: &[TaskIx]) -> MergeDialog {
        let mut groups: Vec<(MergeRequest, Vec<TaskIx>)> = Vec::new();
        for &ix in tasks {
            let request = match (board[ix].merge(), &board[ix].checkout) {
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
        let is_unapproved = |ix: &&TaskIx| !board[**ix].is_done() || !board.unapproved_work(**ix).is_empty();
        let reviews = tasks.iter().filter(is_unapproved).map(|&ix| (ix, board[ix].since_seq)).collect();
        MergeDialog { groups, reviews }
    }

    /// A pull request is of one task.
    fn only_task(&self) -> Option<TaskIx> {
        match &self.groups[..] {
            [(_, tasks)] if tasks.len() == 1 => Some(tasks[0]),
            _ => None,
        }
    }
}

impl Overlay for MergeDialog {
    fn key(&mut self, key: KeyEvent, _: Option<Action>, context: &mut Context) -> Vec<Request> {
        let board = &context.model.board;
        let queue = |(request, tasks): &(MergeRequest, Vec<TaskIx>)| {
            MergeOrder::Queue { tasks: commands::names(board, tasks), request: request.clone() }.into()
        };
        let mut approvals =
            self.reviews.iter().map(|&(ix, seen)| Approve { task: board.full_name(ix), question: Some(seen) }.into());
        let is_stale = self.reviews.iter().any(|&(ix, seen)| board[ix].since_seq != seen);
        let mut requests = match key.code {
            KeyCode::Char('y' | 'p') if is_stale => {
                vec![Request::Error("that work has changed meanwhile; review it again".to_owned())]
            }
            KeyCode::Char('y') => commands::send_and_move_on(approvals.chain(self.groups.iter().map(queue))),
            KeyCode::Char('p') if self.only_task().is_some() => match approvals.next() {
                Some(approval) => return vec![Request::Submit(approval)],
                None => self.accepted(),
            },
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
        let reviewed: Vec<TaskIx> = self.reviews.iter().map(|(ix, _)| *ix).collect();
        if !reviewed.is_empty() {
            let names = listed(reviewed.iter().map(|&ix| widgets::fit_name(&scene.model.board[ix].id, 24)), 3);
            lines.push(Line::from(format!("That also approves {names}.")));
        }
        let board = &scene.model.board;
        let named: BTreeSet<TaskIx> = self.groups.iter().flat_map(|(_, tasks)| tasks).copied().collect();
        let above = BTreeSet::from_iter(board.lineage(named.iter().copied()));
        let carried = listed(
            above
                .difference(&named)
                .filter(|&&ix| board.has_work_to_merge(ix) && !board[ix].is_empty())
                .map(|&ix| widgets::fit_name(&board[ix].id, 24)),
            5,
        );
        if !carried.is_empty() {
            lines.push(Line::styled(
                format!("It brings the work of {carried} too, which it builds on."),
                theme.warning(),
            ));
        }
        lines.extend(dialog::doubts(scene.model, &reviewed));
        lines.extend([
            Line::styled("Edits by hand go in too. The branch moves once the checks pass.", theme.muted),
            Line::default(),
        ]);
        let pull_request = self.only_task().map(|_| ("p", "open a pull request instead"));
        lines.push(widgets::hints(
            &Vec::from_iter([("y", "merge")].into_iter().chain(pull_request).chain([("Esc", "go back")])),
            theme,
        ));
        dialog::draw(canvas.buffer, body, "Merge", theme.accent, lines);
    }

    /// Only an approval for a pull request is submitted.
    fn accepted(&self) -> Vec<Request> {
        Vec::from_iter(self.only_task().map(|ix| Request::Effect(Effect::StepIn(ix, Place::PullRequest))))
    }

    fn refused(&mut self, error: Error, _: &Model) -> Vec<Request> {
        vec![Request::CloseOverlay, Request::Error(error.sentence())]
    }
}
