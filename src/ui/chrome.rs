//! A whole frame: the header, the view, the footer, and whatever lies over them.

use super::app::{Hit, Overlay};
use super::keys::{Action, View};
use super::{App, textbox, widgets};
use crate::base::text::counted;
use crate::board::{MissionIx, Status};
use crate::host::watch::Hosting;
use ratatui::buffer::Buffer;
use ratatui::layout::{Constraint, Layout, Rect};
use ratatui::style::Style;
use ratatui::text::{Line, Span};
use ratatui::widgets::{Clear, Widget};

/// The footer's order. Where there is no room for all, the later ones go.
const FOOTER: [Action; 25] = {
    use Action::*;
    [
        Host,
        Unblock,
        Approve,
        Retry,
        NextNeed,
        Cancel,
        Open,
        Back,
        NextTab,
        Fold,
        Zoom,
        Focus,
        OtherEdge,
        Pause,
        Follow,
        Raw,
        OlderAttempt,
        NewerAttempt,
        NextMatch,
        Filter,
        NewTask,
        NewMission,
        Resolve,
        Mark,
        Copy,
    ]
};

impl App {
    pub fn draw(&mut self, buffer: &mut Buffer) {
        self.refresh();
        self.hits.clear();
        let banner = self.banner();
        let rows = [
            Constraint::Length(1),
            Constraint::Length((banner.is_some() || buffer.area.height >= 30).into()),
            Constraint::Fill(1),
            Constraint::Length(1),
        ];
        let [header, warning, body, footer] = Layout::vertical(rows).areas(buffer.area);
        self.draw_header(buffer, header);
        if let Some(text) = banner {
            widgets::put(
                buffer,
                warning,
                0,
                Line::styled(format!(" {}", widgets::fit(&text, 400)), self.theme.warning().reversed()),
            );
        }
        match self.view {
            _ if self.detail.is_some() => self.draw_detail(buffer, body),
            View::Board => self.draw_board(buffer, body),
            _ if self.board.task_count() == 0 => self.draw_welcome(buffer, body),
            View::Graph => self.draw_graph(buffer, body),
            View::Inbox => self.draw_inbox(buffer, body),
            View::Timeline => self.draw_timeline(buffer, body),
            View::Missions => self.draw_missions(buffer, body),
        }
        let mut overlay = self.overlay.take();
        match &mut overlay {
            None => self.draw_footer(buffer, footer),
            Some(overlay) => self.draw_overlay(buffer, body, footer, overlay),
        }
        self.overlay = overlay;
        self.draw_toast(buffer, body);
        crate::ui::degrade::to_terminal(buffer, &self.theme);
    }

    fn banner(&self) -> Option<String> {
        let is_stopped = self.hosting == Hosting::Nobody && self.board.task_count() > 0;
        let stopped = is_stopped.then(|| {
            format!(
                "The host was stopped, so nothing starts. Press {} to start the work again.",
                self.keys.label(Action::Host)
            )
        });
        self.board.setup.trouble.clone().or(stopped)
    }

    /// Draws `parts` side by side as far as they fit whole, each clickable. Returns the room left.
    pub(super) fn draw_buttons(
        &mut self,
        buffer: &mut Buffer,
        mut area: Rect,
        parts: impl IntoIterator<Item = (Line<'static>, Hit)>,
    ) -> Rect {
        for (line, hit) in parts {
            let Some(width) = u16::try_from(line.width()).ok().filter(|width| *width <= area.width) else { continue };
            self.hits.push((Rect { width, ..area }, hit));
            widgets::put(buffer, Rect { width, ..area }, 0, line);
            (area.x, area.width) = (area.x + width, area.width - width);
        }
        area
    }

    fn draw_header(&mut self, buffer: &mut Buffer, area: Rect) {
        let theme = self.theme.clone();
        let needs = self.listing.need_count;
        let tab = |view: View| {
            let is_shown = view == self.view;
            let style = if is_shown { theme.selected.patch(theme.accent).bold() } else { theme.muted };
            let name = if area.width >= 60 || is_shown { format!(" {}", view.name()) } else { String::new() };
            let line = Line::styled(format!(" {}{name} ", self.keys.label(Action::Show(view))), style);
            (line, Hit::Action(Action::Show(view)))
        };
        let tabs = View::ALL.map(tab);
        let room = self.draw_buttons(buffer, area, tabs);

        let running = self.board.with_status(Status::Running).len();
        let done = self.listing.columns[crate::ui::listing::column_of(Status::Done)].len();
        let is_paused = |ix: &MissionIx| self.board[*ix].pause.is_some() && self.board[*ix].end.is_none();
        let paused = self.board.missions().filter(is_paused).count();
        let call = format!(" {needs} {} you ", if needs == 1 { "needs" } else { "need" });
        // The most pressing come first, and are drawn from the right.
        let parts = [
            (needs > 0).then(|| Span::styled(call, theme.warning().reversed().bold())),
            (!self.marked.is_empty()).then(|| Span::styled(format!("{} marked", self.marked.len()), theme.accent)),
            (!self.filter.is_empty())
                .then(|| Span::styled(format!("/{}", widgets::fit(&self.filter, 12)), theme.accent)),
            self.narrowed
                .map(|ix| Span::styled(format!("only {}", widgets::fit(&self.board[ix].name, 12)), theme.accent)),
            (paused > 0).then(|| Span::styled(format!("{} paused", counted(paused, "mission")), theme.warning())),
            (running > 0).then(|| Span::styled(format!("{running} running"), theme.status(Status::Running))),
            (!self.listing.tasks.is_empty())
                .then(|| Span::styled(format!("{done}/{} finished", self.listing.tasks.len()), theme.muted)),
            matches!(self.hosting, Hosting::Elsewhere(_)).then(|| Span::styled("attached", theme.muted)),
        ];
        let mut right = room.right().saturating_sub((needs == 0).into());
        for (position, part) in parts.into_iter().enumerate() {
            let Some(part) = part else { continue };
            let left = right.saturating_sub(part.width() as u16);
            if left > room.x {
                let place = Rect { x: left, width: right - left, ..room };
                self.hits.extend((position == 0).then_some((place, Hit::Action(Action::NextNeed))));
                widgets::put(buffer, place, 0, part);
                right = left.saturating_sub(2);
            }
        }
    }

    fn draw_footer(&mut self, buffer: &mut Buffer, area: Rect) {
        let button = |action: Action| {
            let key = Some(self.keys.label(action)).filter(|key| !key.is_empty())?;
            Some((Line::from_iter(widgets::hint(key, self.offer(action)?, &self.theme)), Hit::Action(action)))
        };
        let offered: Vec<_> = FOOTER.into_iter().filter_map(button).collect();
        let constant: Vec<_> = [Action::Help, Action::Quit].into_iter().filter_map(button).collect();
        let reserved = constant.iter().map(|(line, _)| line.width() as u16).sum();
        let [_, left, right] =
            Layout::horizontal([Constraint::Length(1), Constraint::Fill(1), Constraint::Length(reserved)]).areas(area);
        self.draw_buttons(buffer, left, offered);
        self.draw_buttons(buffer, right, constant);
    }

    fn draw_overlay(&self, buffer: &mut Buffer, body: Rect, footer: Rect, overlay: &mut Overlay) {
        let [_, footer] = Layout::horizontal([Constraint::Length(1), Constraint::Fill(1)]).areas(footer);
        if !matches!(overlay, Overlay::Query(_))
            && !matches!(overlay, Overlay::Prompt(prompt) if self.is_inline(prompt))
        {
            buffer.set_style(
                body,
                self.theme.border.not_bold().not_reversed().bg(self.theme.base.bg.unwrap_or_default()),
            );
        }
        match overlay {
            Overlay::Prompt(prompt) => {
                if !self.is_inline(prompt) {
                    self.draw_prompt(buffer, body, prompt);
                }
                widgets::put(buffer, footer, 0, self.prompt_hints(prompt));
            }
            Overlay::Form(form) => {
                self.draw_form(buffer, body, form);
                widgets::put(buffer, footer, 0, self.form_hints(form));
            }
            Overlay::Query(editor) => {
                let [label, typed] = Layout::horizontal([Constraint::Length(8), Constraint::Fill(1)]).areas(footer);
                widgets::put(
                    buffer,
                    label,
                    0,
                    Span::styled(if self.detail.is_some() { "search:" } else { "filter:" }, self.theme.accent.bold()),
                );
                textbox::draw(buffer, typed, editor);
            }
            Overlay::Cancel(doomed) => self.draw_cancel(buffer, body, doomed),
            Overlay::Approve(reviews) => self.draw_approval(buffer, body, reviews),
            Overlay::Help { scroll } => {
                self.draw_help(buffer, body, scroll);
                widgets::put(buffer, footer, 0, widgets::hints(&[("↑↓", "scroll"), ("Esc", "close")], &self.theme));
            }
            Overlay::Notice(notice) => self.draw_notice(buffer, body, notice),
            Overlay::Quit => self.draw_quit(buffer, body),
        }
    }

    fn draw_toast(&self, buffer: &mut Buffer, body: Rect) {
        let Some(toast) = &self.toast else { return };
        let style = if toast.is_error { self.theme.error() } else { self.theme.accent };
        let lines = widgets::wrap(&toast.text, usize::from(body.width.saturating_sub(2)), 3);
        for (line, up) in lines.iter().rev().zip(1..=body.height) {
            let width = (Line::from(line.as_str()).width() as u16 + 2).min(body.width);
            let place = Rect { x: body.right() - width, y: body.bottom() - up, width, height: 1 };
            Clear.render(place, buffer);
            widgets::put(buffer, place, 0, Line::styled(format!(" {line} "), style.reversed()));
        }
    }

    pub(super) fn draw_welcome(&self, buffer: &mut Buffer, area: Rect) {
        let way = |how: String, what: &'static str| {
            Line::from(vec![Span::styled(widgets::pad(how, 24), self.theme.accent.bold()), what.into()])
        };
        let lines = vec![
            Line::styled("The board is empty. To begin:", Style::new().bold()),
            Line::default(),
            way(self.keys.label(Action::NewTask), "add a task"),
            way(self.keys.label(Action::NewMission), "give a goal to a coordinator"),
            way("dagboard run plan.yaml".to_owned(), "run a plan"),
            way("dagboard demo".to_owned(), "watch an example"),
        ];
        widgets::placard(buffer, area, lines);
    }
}
