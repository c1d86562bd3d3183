//! The warning before work is archived that has not been merged.

use super::dialog;
use crate::board::{Board, Status, TaskIx};
use crate::engine::command::{Archive, Finished};
use crate::ui::canvas::Canvas;
use crate::ui::component::{Context, Overlay, Request, Scene};
use crate::ui::keys::Action;
use crate::ui::listing::column_of;
use crate::ui::model::Model;
use crate::ui::{commands, widgets};
use crossterm::event::KeyEvent;
use ratatui::layout::Rect;
use ratatui::text::Line;
use std::collections::BTreeSet;

pub struct ArchiveDialog {
    tasks: Vec<TaskIx>,
    unmerged: Vec<TaskIx>,
}

impl ArchiveDialog {
    pub fn new(board: &Board, tasks: Vec<TaskIx>) -> ArchiveDialog {
        ArchiveDialog { unmerged: tasks.iter().copied().filter(|&ix| board.has_work_to_merge(ix)).collect(), tasks }
    }

    pub fn has_warning(&self) -> bool {
        !self.unmerged.is_empty()
    }

    /// The selection stays in its column, so that the key can be pressed again.
    pub fn confirm(&self, context: &mut Context) -> Vec<Request> {
        let Model { board, listing, .. } = context.model;
        let leaving = BTreeSet::from_iter(&self.tasks);
        let finished = &listing.columns[column_of(Status::Done)];
        if let Some(row) = context.selection.task.filter(|ix| leaving.contains(ix)).and_then(|ix| listing.row(ix)) {
            let (above, below) = finished.split_at(row.min(finished.len()));
            context.selection.task = below.iter().chain(above.iter().rev()).copied().find(|ix| !leaving.contains(ix));
        }
        vec![Request::Send(Archive(Finished::Named(commands::names(board, &self.tasks))).into()), Request::ClearMarks]
    }
}

impl Overlay for ArchiveDialog {
    fn key(&mut self, key: KeyEvent, _: Option<Action>, context: &mut Context) -> Vec<Request> {
        dialog::yes_or_no(key, || self.confirm(context))
    }

    fn draw(&mut self, canvas: &mut Canvas, body: Rect, _footer: Rect, scene: &Scene) {
        let theme = &scene.model.theme;
        let mut lines = dialog::task_list(
            scene.model,
            "This work is not merged. Archive it all the same?".to_owned(),
            &self.unmerged,
        );
        lines.extend([
            Line::styled("Its branch stays. The filter status:archived finds it again.", theme.muted),
            Line::default(),
        ]);
        lines.push(widgets::hints(&[("y", "archive"), ("Esc", "keep")], theme));
        dialog::draw(canvas.buffer, body, "Archive", theme.warning(), lines);
    }
}
