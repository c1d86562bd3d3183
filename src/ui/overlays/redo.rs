//! The box in which a person takes an answer or a result back, under all that would then run again.

use crate::base::error::{Error, Result};
use crate::board::TaskIx;
use crate::engine::command::Redo;
use crate::present::redo::RedoWords;
use crate::ui::canvas::Canvas;
use crate::ui::component::{Context, Draft, Overlay, Request, Scene};
use crate::ui::effect::Effect;
use crate::ui::keys::Action;
use crate::ui::model::Model;
use crate::ui::parts::task_line;
use crate::ui::textbox;
use crate::ui::widgets::{self, Lines};
use crossterm::event::{KeyCode, KeyEvent};
use ratatui::layout::{Constraint, Layout, Rect};
use ratatui::style::Style;
use ratatui::text::{Line, Span};
use tui_textarea::TextArea;

const PAGE_LINES: usize = 5;
const MOST_LISTED: usize = 500;

pub struct RedoBox {
    task: TaskIx,
    draft_name: String,
    editor: TextArea<'static>,
    /// What would happen, and the board's last event when that was worked out.
    preview: (Lines, u64),
    error: Option<String>,
    scroll: usize,
}

impl RedoBox {
    pub fn new(model: &Model, task: TaskIx) -> Result<RedoBox> {
        let draft_name = format!("redo-{}", model.board[task].uuid);
        let editor = textbox::new(&textbox::pasted(&model.files.draft(&draft_name).unwrap_or_default()));
        Ok(RedoBox {
            task,
            draft_name,
            editor,
            preview: (preview(model, task)?, model.board.seq()),
            error: None,
            scroll: 0,
        })
    }
}

fn preview(model: &Model, root: TaskIx) -> Result<Lines> {
    let Model { board, theme, now, .. } = model;
    let plan = board.redo_plan(root)?;
    let mut lines: Lines =
        plan.old_answer(board).iter().flat_map(|text| widgets::plain_lines(text, theme.muted)).collect();
    lines.extend(widgets::plain_lines(&plan.headline(board, *now), Style::new().bold()));
    lines.extend(plan.remarks(board).iter().flat_map(|remark| widgets::plain_lines(remark, theme.warning())));
    let tasks = plan.to_run(board);
    let name_width = tasks.iter().map(|&ix| board[ix].id.len()).max().unwrap_or(0).min(28);
    lines.extend(tasks.iter().take(MOST_LISTED).map(|&ix| {
        Line::from(vec![
            "  ".into(),
            task_line::sign(model, ix),
            widgets::pad(widgets::fit_name(&board[ix].id, name_width), name_width + 2).into(),
            Span::styled(plan.fate(board, ix, *now), theme.muted),
        ])
    }));
    if tasks.len() > MOST_LISTED {
        lines.push(Line::styled("  `dagboard redo --dry-run` lists the rest", theme.muted));
    }
    Ok(lines)
}

impl Overlay for RedoBox {
    fn key(&mut self, key: KeyEvent, _: Option<Action>, context: &mut Context) -> Vec<Request> {
        self.error = None;
        let text = textbox::text_of(&self.editor);
        match key.code {
            _ if textbox::is_new_line(key) => self.editor.insert_newline(),
            _ if textbox::is_ctrl(key, 'o') => return vec![Request::Effect(Effect::Edit(text))],
            KeyCode::Esc => return vec![Request::CloseOverlay],
            KeyCode::PageDown => self.scroll += PAGE_LINES,
            KeyCode::PageUp => self.scroll = self.scroll.saturating_sub(PAGE_LINES),
            KeyCode::Enter => {
                return vec![Request::Submit(
                    Redo { task: context.model.board.full_name(self.task), context: text }.into(),
                )];
            }
            _ => textbox::edit_line(&mut self.editor, key),
        }
        Vec::new()
    }

    fn draw(&mut self, canvas: &mut Canvas, body: Rect, footer: Rect, scene: &Scene) {
        let model = scene.model;
        let Model { board, theme, .. } = model;
        if self.preview.1 != board.seq() {
            let refusal = |error: Error| widgets::plain_lines(&error.sentence(), theme.error());
            self.preview = (preview(model, self.task).unwrap_or_else(refusal), board.seq());
        }
        let mut lines = widgets::plain_lines(self.error.as_deref().unwrap_or(""), theme.error());
        lines.extend(self.preview.0.iter().cloned());
        let width = body.width.saturating_sub(4).min(96);
        let box_rows = self.editor.lines().len().clamp(2, 6) + 2;
        let height = widgets::paragraph(lines.clone()).line_count(width.saturating_sub(4)) + box_rows + 2;
        let title = format!("Redo {}", widgets::fit_name(&board.name(self.task), 40));
        let frame = widgets::centred(body, width, height);
        let inside = widgets::panel(canvas.buffer, frame, Span::styled(title, theme.warning().bold()), theme.warning());
        let [above, below] = Layout::vertical([Constraint::Fill(1), Constraint::Length(box_rows as u16)]).areas(inside);
        widgets::scrolled(canvas.buffer, above, lines, &mut self.scroll, theme);
        let wanted =
            if board[self.task].spec.is_ask() { "The right answer" } else { "The right answer, or what to change" };
        let typed = widgets::panel(canvas.buffer, below, Span::styled(wanted, theme.accent.bold()), theme.accent);
        textbox::draw(canvas.buffer, typed, &self.editor);
        let hints = [("Enter", "redo"), ("PgDn", "scroll"), ("Ctrl-J", "new line"), ("Esc", "keep draft")];
        widgets::put(canvas.buffer, footer, 0, widgets::hints(&hints, theme));
    }

    fn text_box(&mut self) -> Option<&mut TextArea<'static>> {
        Some(&mut self.editor)
    }

    fn draft(&self) -> Option<Draft> {
        Some(Draft { name: self.draft_name.clone(), text: textbox::text_of(&self.editor) })
    }

    fn accepted(&self) -> Vec<Request> {
        vec![Request::DiscardDraft(self.draft_name.clone())]
    }

    fn refused(&mut self, error: Error, _: &Model) -> Vec<Request> {
        self.error = Some(format!("{}. Your text is kept.", error.sentence()));
        Vec::new()
    }
}
