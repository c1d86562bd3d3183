//! The question before granting a request that is not in view, or granting it from now on.

use crate::board::steering::Permission;
use crate::board::{Board, TaskIx};
use crate::engine::command::{Approve, ApproveAlways};
use crate::present::request::lasting_words;
use crate::ui::canvas::Canvas;
use crate::ui::component::{Context, Overlay, Request, Scene};
use crate::ui::keys::Action;
use crate::ui::parts::request::permission_lines;
use crate::ui::{commands, widgets};
use crossterm::event::{KeyCode, KeyEvent};
use ratatui::layout::Rect;
use ratatui::text::Span;

const BRIEF_BYTES: usize = 200;
const BRIEF_LINES: usize = 4;

pub struct GrantDialog {
    task: TaskIx,
    /// As it was when the dialog opened, with the event that brought it.
    permission: Option<Permission>,
    seen: u64,
    is_lasting: bool,
    scroll: usize,
    /// The rows of a page, while some of the request lies below it.
    unread_page: Option<usize>,
}

impl GrantDialog {
    pub fn new(board: &Board, task: TaskIx, is_lasting: bool) -> GrantDialog {
        GrantDialog {
            task,
            permission: board[task].wanted_permission().cloned(),
            seen: board[task].asked_seq(),
            is_lasting,
            scroll: 0,
            unread_page: None,
        }
    }

    /// Whether the inbox's pane has room for all of it.
    pub fn is_brief(&self) -> bool {
        let text = self.permission.as_ref().map(Permission::to_string).unwrap_or_default();
        text.len() <= BRIEF_BYTES && text.lines().count() <= BRIEF_LINES
    }

    pub fn confirm(&self, context: &mut Context) -> Vec<Request> {
        let task = context.model.board.full_name(self.task);
        let question = Some(self.seen);
        let command = if self.is_lasting {
            ApproveAlways { task, prefix: None, question }.into()
        } else {
            Approve { task, question }.into()
        };
        commands::send_and_move_on([command])
    }
}

impl Overlay for GrantDialog {
    fn key(&mut self, key: KeyEvent, action: Option<Action>, context: &mut Context) -> Vec<Request> {
        let mut requests = match (key.code, action) {
            (KeyCode::Char('y'), _) if self.unread_page.is_some() => {
                self.scroll += self.unread_page.unwrap_or(0);
                return Vec::new();
            }
            (KeyCode::Char('y'), _) => self.confirm(context),
            (KeyCode::Esc | KeyCode::Char('n' | 'q'), _) => Vec::new(),
            (_, Some(Action::Move(motion))) => {
                self.scroll = motion.along(self.scroll, 1 << 20, 10);
                return Vec::new();
            }
            _ => return Vec::new(),
        };
        requests.push(Request::CloseOverlay);
        requests
    }

    fn draw(&mut self, canvas: &mut Canvas, body: Rect, footer: Rect, scene: &Scene) {
        let Some(permission) = &self.permission else { return };
        let theme = &scene.model.theme;
        let task = &scene.model.board[self.task];
        let mut lines = permission_lines(permission, theme);
        if self.is_lasting {
            let lasting = format!(
                "From now on, in every task on this board, {} may {}. `dagboard grants --revoke` takes that back.\n ",
                task.worker(),
                lasting_words(&permission.act)
            );
            lines.splice(..0, widgets::plain_lines(&lasting, theme.accent));
        }
        let width = body.width.saturating_sub(4).min(96);
        let frame =
            widgets::centred(body, width, widgets::paragraph(lines.clone()).line_count(width.saturating_sub(4)) + 2);
        let title = Span::styled(format!("Grant this to {}?", widgets::fit_name(&task.id, 40)), theme.warning().bold());
        let inside = widgets::panel(canvas.buffer, frame, title, theme.warning());
        let rows = widgets::paragraph(lines.clone()).line_count(inside.width);
        widgets::scrolled(canvas.buffer, inside, lines, &mut self.scroll, theme);
        let page = usize::from(inside.height);
        self.unread_page = (self.scroll + page < rows).then_some(page.saturating_sub(1).max(1));
        widgets::put(
            canvas.buffer,
            footer,
            0,
            widgets::hints(
                &[
                    ("y", if self.unread_page.is_some() { "read on" } else { "grant" }),
                    ("↑↓", "scroll"),
                    ("Esc", "go back"),
                ],
                theme,
            ),
        );
    }
}
