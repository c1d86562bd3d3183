//! The tab of the tasks that one task is linked to.

use crate::board::{Board, TaskIx};
use crate::ui::canvas::{Canvas, Clickable};
use crate::ui::keys::Motion;
use crate::ui::model::Model;
use crate::ui::parts::task_line;
use crate::ui::widgets;
use ratatui::layout::Rect;
use ratatui::text::Span;

const PAGE: usize = 10;

struct Link {
    label: &'static str,
    task: TaskIx,
}

#[derive(Default)]
pub struct Links {
    /// `None` is the first.
    chosen: Option<TaskIx>,
}

impl Links {
    fn position(&self, links: &[Link]) -> usize {
        links.iter().position(|link| Some(link.task) == self.chosen).unwrap_or(0)
    }

    pub fn chosen(&self, board: &Board, ix: TaskIx) -> Option<TaskIx> {
        let links = links_of(board, ix);
        links.get(self.position(&links)).map(|link| link.task)
    }

    pub fn go(&mut self, motion: Motion, board: &Board, ix: TaskIx) {
        let links = links_of(board, ix);
        self.chosen = links.get(motion.along(self.position(&links), links.len(), PAGE)).map(|link| link.task);
    }

    pub fn draw(&self, canvas: &mut Canvas, area: Rect, model: &Model, ix: TaskIx, scroll: &mut usize) {
        let theme = &model.theme;
        let links = links_of(&model.board, ix);
        if links.is_empty() {
            return widgets::put(canvas.buffer, area, 0, Span::styled("It has no parents or children.", theme.muted));
        }
        let chosen = self.position(&links);
        let top = widgets::keep_in_view(scroll, Some(chosen), links.len(), area.height.into());
        for (row, link) in links.iter().skip(top).take(area.height.into()).enumerate() {
            let is_chosen = top + row == chosen;
            let pointer = if is_chosen { "›" } else { " " };
            let mut line = task_line::headline(model, link.task, area.width.saturating_sub(11).into());
            line.spans.insert(0, Span::styled(format!("{pointer} {:<9}", link.label), theme.muted));
            widgets::put(canvas.buffer, area, row, if is_chosen { line.style(theme.selected) } else { line });
            canvas.clickable(widgets::row_of(area, row), Clickable::Task(link.task));
        }
    }
}

fn links_of(board: &Board, ix: TaskIx) -> Vec<Link> {
    let mut links = Vec::new();
    links.extend(board[ix].parents.iter().map(|&task| Link { label: "parent", task }));
    links.extend(board.children(ix).iter().map(|&task| Link { label: "child", task }));
    links.extend(board[ix].spawner().map(|task| Link { label: "spawner", task }));
    links.extend(board.spawned(ix).iter().map(|&task| Link { label: "spawned", task }));
    links
}
