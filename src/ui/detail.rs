//! One task in full: its summary, log, attempts, links, brief and diff.

use super::app::{Effect, Hit, Overlay};
use super::keys::{Action, Motion};
use super::pager::{PagedText, Pager};
use super::{App, textbox, widgets};
use crate::base::paths::AttemptFile;
use crate::base::text;
use crate::board::block::BlockKind;
use crate::board::{Status, TaskIx};
use ratatui::buffer::Buffer;
use ratatui::layout::{Constraint, Layout, Rect};
use ratatui::text::{Line, Span};

/// Terminals drop a much longer OSC 52 sequence.
const COPY_BYTES: u64 = 70_000;

#[derive(Clone, Copy, PartialEq, strum::IntoStaticStr)]
pub enum Tab {
    Summary,
    Log,
    Attempts,
    Links,
    Brief,
    Diff,
}

pub struct Detail {
    pub task: TaskIx,
    tab: Tab,
    /// `None` follows the latest.
    attempt: Option<usize>,
    is_raw: bool,
    scroll: usize,
    link: Option<TaskIx>,
    pager: Pager,
    diff: Option<Vec<u8>>,
    /// The tasks that were jumped from.
    trail: Vec<TaskIx>,
}

impl Detail {
    fn new(task: TaskIx, trail: Vec<TaskIx>) -> Detail {
        Detail {
            task,
            tab: Tab::Summary,
            attempt: None,
            is_raw: false,
            scroll: 0,
            link: None,
            pager: Pager::following(),
            diff: None,
            trail,
        }
    }

    fn is_paged(&self) -> bool {
        matches!(self.tab, Tab::Log | Tab::Brief | Tab::Diff)
    }

    pub fn receive_diff(&mut self, task: TaskIx, diff: &str) {
        let coloured = |line: &str| {
            let starts = [("diff ", 1), ("+++", 1), ("---", 1), ("@@", 36), ("+", 32), ("-", 31)];
            let code = starts.iter().find(|(start, _)| line.starts_with(start)).map_or(0, |(_, code)| *code);
            format!("\x1b[{code}m{}\x1b[0m\n", text::plain(line))
        };
        if task == self.task {
            self.diff = Some(diff.lines().map(coloured).collect::<String>().into_bytes());
        }
    }
}

impl App {
    pub(super) fn open_detail(&mut self, ix: TaskIx) {
        self.detail = Some(Detail::new(ix, Vec::new()));
        let task = &self.board[ix];
        if task.spec.in_worktree()
            && task.block_kind().is_some_and(|kind| matches!(kind, BlockKind::Review | BlockKind::Breach))
        {
            self.open_tab(Tab::Diff);
        }
    }

    pub(super) fn jump(&mut self, to: TaskIx) {
        let trail = self.detail.take().map(|detail| [detail.trail, vec![detail.task]].concat()).unwrap_or_default();
        (self.detail, self.selected) = (Some(Detail::new(to, trail)), Some(to));
    }

    pub(super) fn open_tab(&mut self, tab: Tab) {
        let Some(detail) = &mut self.detail else { return };
        (detail.tab, detail.scroll) = (tab, 0);
        detail.pager = if tab == Tab::Log { Pager::following() } else { Pager::at_start() };
        self.effects.extend((tab == Tab::Diff).then_some(Effect::Diff(detail.task)));
    }

    fn tabs(&self, ix: TaskIx) -> Vec<Tab> {
        let has_diff = self.board[ix].spec.in_worktree();
        [Tab::Summary, Tab::Log, Tab::Attempts, Tab::Links, Tab::Brief]
            .into_iter()
            .chain(has_diff.then_some(Tab::Diff))
            .collect()
    }

    fn links(&self, ix: TaskIx) -> Vec<(&'static str, TaskIx)> {
        let (board, task) = (&self.board, &self.board[ix]);
        let of = |label, tasks: Vec<TaskIx>| tasks.into_iter().map(move |other| (label, other));
        (of("parent", task.parents.clone()))
            .chain(of("child", board.children(ix).iter().copied().collect()))
            .chain(of("spawner", task.spawner().into_iter().collect()))
            .chain(of("spawned", board.spawned(ix).to_vec()))
            .collect()
    }

    fn shown_attempt(&self, detail: &Detail) -> usize {
        detail.attempt.unwrap_or(self.board[detail.task].attempts.len())
    }

    fn paged_text<'a>(&'a self, detail: &'a Detail) -> PagedText<'a> {
        let kind = match detail.tab {
            Tab::Diff => return PagedText::Memory(detail.diff.as_deref().unwrap_or_default()),
            Tab::Brief => AttemptFile::Brief,
            _ if detail.is_raw => AttemptFile::Stream,
            _ => AttemptFile::Log,
        };
        self.attempt_text(detail.task, self.shown_attempt(detail), kind)
    }

    /// Runs `change` on the pager with the text that it shows.
    fn page<T>(&mut self, change: impl FnOnce(&mut Pager, &PagedText, &App) -> T) -> Option<T> {
        let detail = self.detail.as_ref()?;
        let mut pager = detail.pager.clone();
        let changed = change(&mut pager, &self.paged_text(detail), self);
        self.detail.as_mut()?.pager = pager;
        Some(changed)
    }

    pub(super) fn search(&mut self, query: &str) {
        self.page(|pager, _, _| pager.set_query(query));
        self.find(true);
    }

    fn find(&mut self, forward: bool) {
        if self.page(|pager, text, _| pager.query.is_empty() || pager.find(text, forward)) == Some(false) {
            self.complain("no match");
        }
    }

    pub(super) fn detail_offer(&self, action: Action) -> Option<&'static str> {
        let detail = self.detail.as_ref()?;
        let (task, shown) = (&self.board[detail.task], self.shown_attempt(detail));
        let is_per_attempt = matches!(detail.tab, Tab::Log | Tab::Brief);
        let has_stream = self.board.setup.rules.agent_of(&task.spec).is_some_and(|agent| agent.uses_tools);
        let (word, applies) = match action {
            Action::Back => ("back", true),
            Action::NextTab => ("next tab", true),
            Action::Open => ("go there", detail.tab == Tab::Links && !self.links(detail.task).is_empty()),
            Action::Follow => ("follow", detail.tab == Tab::Log && !detail.pager.is_following()),
            Action::Raw => (if detail.is_raw { "conversation" } else { "raw" }, detail.tab == Tab::Log && has_stream),
            Action::OlderAttempt => ("older", is_per_attempt && shown > 1),
            Action::NewerAttempt => ("newer", is_per_attempt && shown < task.attempts.len()),
            Action::Filter => ("search", detail.is_paged()),
            Action::NextMatch => ("next match", !detail.pager.query.is_empty()),
            Action::Copy => ("copy", true),
            _ => return None,
        };
        applies.then_some(word)
    }

    /// Returns whether the action was one of the detail's own.
    pub(super) fn detail_act(&mut self, action: Action) -> bool {
        let Some((ix, tab)) = self.detail.as_ref().map(|detail| (detail.task, detail.tab)) else { return false };
        let (tabs, links, attempts) = (self.tabs(ix), self.links(ix), self.board[ix].attempts.len());
        let Some(detail) = &mut self.detail else { return false };
        let at = tabs.iter().position(|other| *other == tab).unwrap_or(0);
        let link = links.iter().position(|(_, other)| Some(*other) == detail.link).unwrap_or(0);
        match action {
            Action::Back => {
                let (back_to, trail) = (detail.trail.pop(), std::mem::take(&mut detail.trail));
                (self.detail, self.selected) =
                    (back_to.map(|task| Detail::new(task, trail)), back_to.or(self.selected));
            }
            Action::NextTab | Action::Move(Motion::Right) => self.open_tab(tabs[(at + 1) % tabs.len()]),
            Action::PreviousTab | Action::Move(Motion::Left) => self.open_tab(tabs[(at + tabs.len() - 1) % tabs.len()]),
            Action::Move(motion) if detail.is_paged() => {
                self.page(|pager, text, _| pager.go(motion, text)).unwrap_or_default()
            }
            Action::Move(motion) if tab == Tab::Links => {
                detail.link = links.get(motion.along(link, links.len(), 10)).map(|(_, other)| *other)
            }
            Action::Move(motion) => detail.scroll = motion.along(detail.scroll, 1 << 20, 10),
            Action::Open => {
                if let Some((_, other)) = links.get(link).filter(|_| tab == Tab::Links) {
                    self.jump(*other);
                }
            }
            Action::OlderAttempt | Action::NewerAttempt => {
                let shown = detail.attempt.unwrap_or(attempts);
                let wanted = if action == Action::OlderAttempt { shown.saturating_sub(1).max(1) } else { shown + 1 };
                detail.attempt = Some(wanted).filter(|&wanted| wanted < attempts);
                self.open_tab(tab);
            }
            Action::Follow if tab == Tab::Log => detail.pager.toggle_following(),
            Action::Raw => {
                detail.is_raw = !detail.is_raw;
                self.open_tab(Tab::Log);
            }
            Action::Filter => {
                if !detail.is_paged() {
                    self.open_tab(Tab::Log);
                }
                self.overlay = Some(Overlay::Query(Box::new(textbox::new(""))));
            }
            Action::NextMatch | Action::PreviousMatch => self.find(action == Action::NextMatch),
            Action::Copy => self.copy_detail(),
            _ => return false,
        }
        true
    }

    fn copy_detail(&mut self) {
        let Some(detail) = &self.detail else { return };
        let task = &self.board[detail.task];
        let (text, what) = if detail.is_paged() {
            let paged = self.paged_text(detail);
            let end = paged.read(paged.len().saturating_sub(COPY_BYTES)..paged.len());
            (
                text::plain(&String::from_utf8_lossy(&end)).into_owned(),
                if paged.len() > COPY_BYTES { "the end of this text" } else { "this text" },
            )
        } else {
            let question = task
                .block()
                .filter(|block| !block.kind().is_approvable())
                .map(|block| (block.to_string(), "the question"));
            question
                .or(task.result().map(|result| (result.to_owned(), "the result")))
                .unwrap_or((self.board.full_name(detail.task), "the task's name"))
        };
        self.copy(text, what);
    }

    pub(super) fn draw_detail(&mut self, buffer: &mut Buffer, area: Rect) {
        let Some((ix, tab)) = self.detail.as_ref().map(|detail| (detail.task, detail.tab)) else { return };
        let border = if self.board[ix].status() == Status::Todo {
            self.theme.border
        } else {
            self.theme.status(self.board[ix].status())
        };
        let inside = widgets::panel(buffer, area, self.headline(ix, area.width.saturating_sub(6).into()), border);
        let [bar, line, body] =
            Layout::vertical([Constraint::Length(1), Constraint::Length(1), Constraint::Fill(1)]).areas(inside);
        let button = |other: Tab| {
            let name: &str = other.into();
            let (text, style) = if other == tab {
                (format!("[{name}]"), self.theme.accent.bold())
            } else {
                (format!(" {name} "), self.theme.muted)
            };
            (Line::styled(text + " ", style), Hit::Tab(other))
        };
        let buttons: Vec<_> = self.tabs(ix).into_iter().map(button).collect();
        self.draw_buttons(buffer, bar, buttons);
        widgets::rule(buffer, line, &self.position(), &self.theme);
        let mut scroll = self.detail.as_ref().map_or(0, |detail| detail.scroll);
        match tab {
            Tab::Summary => {
                let lines = self.summary(ix);
                self.draw_with_log(buffer, body, lines, ix, &mut scroll);
            }
            Tab::Attempts => widgets::scrolled(buffer, body, self.attempt_lines(ix), &mut scroll, &self.theme),
            Tab::Links => self.draw_links(buffer, body, ix, &mut scroll),
            Tab::Log | Tab::Brief | Tab::Diff => {
                let nothing = match tab {
                    Tab::Diff if self.detail.as_ref().is_some_and(|detail| detail.diff.is_none()) => "Asking git…",
                    Tab::Diff => "No changes.",
                    _ if self.board[ix].attempts.is_empty() => "It has not run.",
                    Tab::Brief => {
                        "No copy was kept: the command ended at once without reading it, or it has been freed."
                    }
                    _ => "Nothing was written, or it has been freed.",
                };
                self.page(|pager, text, app| match text.len() {
                    0 => widgets::put(buffer, body, 0, Span::styled(nothing, app.theme.muted)),
                    _ => pager.draw(buffer, body, text, &app.theme),
                });
            }
        }
        if let Some(detail) = &mut self.detail {
            detail.scroll = scroll;
        }
    }

    /// `attempt 2 of 3 · following`
    fn position(&self) -> String {
        let Some(detail) = self.detail.as_ref().filter(|detail| matches!(detail.tab, Tab::Log | Tab::Brief)) else {
            return String::new();
        };
        let task = &self.board[detail.task];
        let parts = [
            (!task.attempts.is_empty())
                .then(|| format!("attempt {} of {}", self.shown_attempt(detail), task.attempts.len())),
            (detail.tab == Tab::Log && detail.is_raw).then(|| "raw stream".to_owned()),
            (detail.tab == Tab::Log && detail.pager.is_following() && task.live().is_some())
                .then(|| "following".to_owned()),
            (!detail.pager.query.is_empty()).then(|| format!("/{}", widgets::fit(&detail.pager.query, 20))),
        ];
        parts.into_iter().flatten().collect::<Vec<_>>().join(" · ")
    }

    fn draw_links(&mut self, buffer: &mut Buffer, area: Rect, ix: TaskIx, scroll: &mut usize) {
        let links = self.links(ix);
        if links.is_empty() {
            return widgets::put(buffer, area, 0, Span::styled("It has no parents or children.", self.theme.muted));
        }
        let chosen = self
            .detail
            .as_ref()
            .and_then(|detail| links.iter().position(|(_, other)| Some(*other) == detail.link))
            .unwrap_or(0);
        let top = widgets::keep_in_view(scroll, Some(chosen), links.len(), area.height.into());
        for (row, &(label, other)) in links.iter().skip(top).take(area.height.into()).enumerate() {
            let is_chosen = top + row == chosen;
            let mut line = self.headline(other, area.width.saturating_sub(11).into());
            line.spans
                .insert(0, Span::styled(format!("{} {label:<9}", if is_chosen { "›" } else { " " }), self.theme.muted));
            widgets::put(buffer, area, row, if is_chosen { line.style(self.theme.selected) } else { line });
            self.hits.push((widgets::row_of(area, row), Hit::Task(other)));
        }
    }
}
