//! One task in full: its summary, log, attempts, links, brief and diff.

mod attempts;
mod links;
mod review;

use crate::base::paths::AttemptFile;
use crate::base::text;
use crate::base::units::Millis;
use crate::board::merging::MergeState;
use crate::board::{Board, Status, TaskIx};
use crate::ui::canvas::{Canvas, Clickable};
use crate::ui::component::{Context, Loaded, Request, Response, Scene, View, wheel_as_keys};
use crate::ui::keys::{Action, KeyScope, Motion};
use crate::ui::model::Model;
use crate::ui::overlays::QueryBox;
use crate::ui::parts::pager::{PagedText, Pager};
use crate::ui::parts::{preview, summary, task_line};
use crate::ui::selection::Selection;
use crate::ui::target::{Target, awaits_review, is_mergeable};
use crate::ui::widgets;
use links::Links;
use ratatui::buffer::Buffer;
use ratatui::layout::{Constraint, Layout, Rect};
use ratatui::text::{Line, Span};
use review::Review;

/// Terminals drop a much longer OSC 52 sequence.
const COPY_BYTES: u64 = 70_000;
/// With less room, the tabs that are not open have short names.
const WIDTH_OF_ALL_TABS: u16 = 49;
const WHEEL_LINES: usize = 3;
/// How often a log that is being written is read again.
const LOG_REFRESH: Millis = Millis(200);

#[derive(Clone, Copy, PartialEq, strum::Display)]
enum Tab {
    Summary,
    Log,
    Attempts,
    Links,
    Brief,
    Diff,
}

pub struct Detail {
    task: TaskIx,
    tab: Tab,
    /// `None` follows the latest.
    attempt: Option<usize>,
    is_raw: bool,
    /// For the tabs that have no pager.
    scroll: usize,
    links: Links,
    pager: Pager,
    review: Review,

    /// The tasks that were jumped from.
    trail: Vec<TaskIx>,
}

impl Detail {
    /// Work in a worktree that waits for review or for a merge opens on its diff.
    pub fn open(board: &Board, ix: TaskIx) -> Vec<Request> {
        let mut detail = Detail::new(ix, Vec::new());
        let is_to_merge = is_mergeable(board, ix) && board[ix].merge() == &MergeState::Unmerged;
        if is_to_merge || awaits_review(&board[ix]) && board[ix].spec.in_worktree() {
            detail.open_tab(Tab::Diff);
        }
        vec![Request::OpenDetail(Box::new(detail))]
    }

    fn new(task: TaskIx, trail: Vec<TaskIx>) -> Detail {
        Detail {
            task,
            tab: Tab::Summary,
            attempt: None,
            is_raw: false,
            scroll: 0,
            links: Links::default(),
            pager: Pager::following(),
            review: Review::default(),

            trail,
        }
    }

    fn jump(&mut self, to: TaskIx, selection: &mut Selection) {
        self.trail.push(self.task);
        self.start_over_on(to, selection);
    }

    fn back(&mut self, selection: &mut Selection) -> Vec<Request> {
        let Some(previous) = self.trail.pop() else { return vec![Request::CloseDetail] };
        self.start_over_on(previous, selection);
        Vec::new()
    }

    fn start_over_on(&mut self, task: TaskIx, selection: &mut Selection) {
        *self = Detail::new(task, std::mem::take(&mut self.trail));
        selection.task = Some(task);
    }

    fn tabs(&self, board: &Board) -> Vec<Tab> {
        let mut tabs = vec![Tab::Summary, Tab::Log, Tab::Attempts, Tab::Links, Tab::Brief];
        if board[self.task].spec.in_worktree() {
            tabs.push(Tab::Diff);
        }
        tabs
    }

    fn open_tab(&mut self, tab: Tab) {
        self.tab = tab;
        self.scroll = 0;
        self.pager = if tab == Tab::Log { Pager::following() } else { Pager::at_start() };
    }

    /// Opens the tab that is `step` to the right, round the end.
    fn step_tab(&mut self, step: isize, board: &Board) {
        let tabs = self.tabs(board);
        let at = tabs.iter().position(|tab| *tab == self.tab).unwrap_or(0);
        self.open_tab(tabs[(at + tabs.len()).saturating_add_signed(step) % tabs.len()])
    }

    fn is_paged(&self) -> bool {
        matches!(self.tab, Tab::Log | Tab::Brief | Tab::Diff)
    }

    fn is_per_attempt(&self) -> bool {
        matches!(self.tab, Tab::Log | Tab::Brief)
    }

    fn shown_attempt(&self, board: &Board) -> usize {
        self.attempt.unwrap_or(board[self.task].attempts.len())
    }

    fn step_attempt(&mut self, step: isize, board: &Board) {
        let wanted = self.shown_attempt(board).saturating_add_signed(step).max(1);
        self.attempt = (wanted < board[self.task].attempts.len()).then_some(wanted);
        self.open_tab(self.tab)
    }

    fn paged_text<'a>(&self, model: &'a Model) -> PagedText<'a> {
        let kind = match self.tab {
            Tab::Diff => return PagedText::Memory(self.review.text().into_bytes().into()),
            Tab::Brief => AttemptFile::Brief,
            _ if self.is_raw => AttemptFile::Stream,
            _ => AttemptFile::Log,
        };
        PagedText::of_attempt(model, self.task, self.shown_attempt(&model.board), kind)
    }

    fn go(&mut self, motion: Motion, model: &Model) {
        match self.tab {
            Tab::Log | Tab::Brief => self.pager.go(motion, &self.paged_text(model)),
            Tab::Diff => {}
            Tab::Links => self.links.go(motion, &model.board, self.task),
            Tab::Summary | Tab::Attempts => self.scroll = motion.along(self.scroll, 1 << 20, 10),
        }
    }

    fn find(&mut self, forward: bool, model: &Model) -> Vec<Request> {
        let is_found = match self.tab {
            Tab::Diff => self.review.query.is_empty() || self.review.find(forward),
            _ => self.pager.query.is_empty() || self.pager.find(&self.paged_text(model), forward),
        };
        if is_found {
            return Vec::new();
        }
        vec![Request::Error("no match".to_owned())]
    }

    fn copy(&self, model: &Model) -> Vec<Request> {
        let task = &model.board[self.task];
        if self.is_paged() {
            let paged = self.paged_text(model);
            let end = paged.read(paged.len().saturating_sub(COPY_BYTES)..paged.len());
            let what = if paged.len() > COPY_BYTES { "the end of this text" } else { "this text" };
            Request::copy(text::plain(&String::from_utf8_lossy(&end)).into_owned(), what)
        } else if let Some(block) = task.block().filter(|block| !block.kind().is_approvable()) {
            Request::copy(block.to_string(), "the question")
        } else if let Some(result) = task.result() {
            Request::copy(result.to_owned(), "the result")
        } else {
            Request::copy(model.board.full_name(self.task), "the task's name")
        }
    }

    /// `attempt 2 of 3 · following`
    fn caption(&self, board: &Board) -> String {
        if self.tab == Tab::Diff {
            return self.review.caption();
        }
        if !self.is_per_attempt() {
            return String::new();
        }
        let task = &board[self.task];
        let mut parts = Vec::new();
        if !task.attempts.is_empty() {
            parts.push(format!("attempt {} of {}", self.shown_attempt(board), task.attempts.len()));
        }
        if self.tab == Tab::Log && self.is_raw {
            parts.push("raw stream".to_owned());
        }
        if self.tab == Tab::Log && self.pager.is_following() && task.live().is_some() {
            parts.push("following".to_owned());
        }
        if !self.pager.query.is_empty() {
            parts.push(format!("/{}", widgets::fit(&self.pager.query, 20)));
        }
        parts.join(" · ")
    }

    fn draw_paged(&mut self, buffer: &mut Buffer, area: Rect, model: &Model) {
        let text = self.paged_text(model);
        if text.len() > 0 {
            return self.pager.draw(buffer, area, &text, &model.theme);
        }
        let why_empty = match self.tab {
            _ if model.board[self.task].attempts.is_empty() => "It has not run.",
            Tab::Brief => "No copy was kept: the command ended at once without reading it, or it has been freed.",
            _ => "Nothing was written, or it has been freed.",
        };
        widgets::put(buffer, area, 0, Span::styled(why_empty, model.theme.muted));
    }
}

impl View for Detail {
    fn handle(&mut self, action: Action, context: &mut Context) -> Response {
        let model = context.model;
        let board = &model.board;
        if self.tab == Tab::Diff
            && let Some(requests) = self.review.handle(action, model, self.task)
        {
            return Response::Taken(requests);
        }
        let mut requests = Vec::new();
        match action {
            Action::Back => requests = self.back(context.selection),
            Action::NextTab | Action::Move(Motion::Right) => self.step_tab(1, board),
            Action::PreviousTab | Action::Move(Motion::Left) => self.step_tab(-1, board),
            Action::Move(motion) => self.go(motion, model),
            Action::Open => {
                if self.tab == Tab::Links
                    && let Some(other) = self.links.chosen(board, self.task)
                {
                    self.jump(other, context.selection);
                }
            }
            Action::OlderAttempt => self.step_attempt(-1, board),
            Action::NewerAttempt => self.step_attempt(1, board),
            Action::Follow if self.tab == Tab::Log => self.pager.toggle_following(),
            Action::Raw => {
                self.is_raw = !self.is_raw;
                self.open_tab(Tab::Log);
            }
            Action::Filter => {
                if !self.is_paged() {
                    self.open_tab(Tab::Log);
                }
                requests.push(Request::open(QueryBox::search()));
            }
            Action::NextMatch => requests = self.find(true, model),
            Action::PreviousMatch => requests = self.find(false, model),
            Action::Copy => requests = self.copy(model),
            _ => return Response::Ignored,
        }
        Response::Taken(requests)
    }

    fn draw(&mut self, canvas: &mut Canvas, area: Rect, scene: &Scene) {
        let model = scene.model;
        let Model { board, theme, .. } = model;
        let ix = self.task;
        let border = match board[ix].status() {
            Status::Todo => theme.border,
            status => theme.status(status),
        };
        let title = task_line::headline(model, ix, area.width.saturating_sub(6).into());
        let inside = widgets::panel(canvas.buffer, area, title, border);
        let [bar, below] = Layout::vertical([Constraint::Length(1), Constraint::Fill(1)]).areas(inside);
        let below =
            if self.tab == Tab::Diff { self.review.draw_evidence(canvas.buffer, below, model, ix) } else { below };
        let [rule, body] = Layout::vertical([Constraint::Length(1), Constraint::Fill(1)]).areas(below);
        let button = |(position, tab): (usize, Tab)| {
            let line = if tab == self.tab {
                Line::styled(format!("[{tab}] "), theme.accent.bold())
            } else if bar.width < WIDTH_OF_ALL_TABS {
                Line::styled(format!("{:.3} ", tab.to_string()), theme.muted)
            } else {
                Line::styled(format!(" {tab}  "), theme.muted)
            };
            (line, Clickable::Tab(position))
        };
        canvas.buttons(bar, self.tabs(board).into_iter().enumerate().map(button));
        widgets::rule(canvas.buffer, rule, &self.caption(board), theme);
        let scroll = &mut self.scroll;
        match self.tab {
            Tab::Summary => preview::draw_with_log(canvas.buffer, body, model, ix, summary::lines(model, ix), scroll),
            Tab::Attempts => widgets::scrolled(canvas.buffer, body, attempts::lines(model, ix), scroll, theme),
            Tab::Links => self.links.draw(canvas, body, model, ix, scroll),
            Tab::Log | Tab::Brief => self.draw_paged(canvas.buffer, body, model),
            Tab::Diff => self.review.draw(canvas, body, model, ix),
        }
    }

    fn hint(&self, action: Action, scene: &Scene) -> Option<&'static str> {
        let board = &scene.model.board;
        let task = &board[self.task];
        let has_stream = board.setup.rules.agent_of(task).is_some_and(|agent| agent.uses_tools);
        if self.tab == Tab::Diff
            && let Some(hint) = self.review.hint(action, task)
        {
            return Some(hint);
        }
        Some(match action {
            Action::Back => "back",
            Action::NextTab if self.tab != Tab::Diff => "next tab",
            Action::Open if self.tab == Tab::Links && self.links.chosen(board, self.task).is_some() => "go there",
            Action::Follow if self.tab == Tab::Log && !self.pager.is_following() => "follow",
            Action::Raw if self.tab == Tab::Log && has_stream && self.is_raw => "conversation",
            Action::Raw if self.tab == Tab::Log && has_stream => "raw",
            Action::OlderAttempt if self.is_per_attempt() && self.shown_attempt(board) > 1 => "older",
            Action::NewerAttempt if self.is_per_attempt() && self.shown_attempt(board) < task.attempts.len() => "newer",
            Action::Filter if self.is_paged() => "search",
            Action::NextMatch if !self.pager.query.is_empty() => "next match",
            Action::Copy => "copy",
            _ => return None,
        })
    }

    fn target(&self, model: &Model, selection: &Selection) -> Target {
        Target::new(&model.board, selection, Some(self.task))
    }

    fn key_scope(&self) -> KeyScope {
        if self.tab == Tab::Diff { KeyScope::Review } else { KeyScope::Detail }
    }

    fn prepare(&mut self, model: &Model, _: &mut Selection, _: Rect) -> Vec<Request> {
        if self.tab == Tab::Diff { self.review.keep_fresh(model, self.task) } else { Vec::new() }
    }

    fn move_on(&mut self, context: &mut Context) -> Vec<Request> {
        let is_reviewed = self.tab == Tab::Diff && context.select_next_need();
        Vec::from_iter(is_reviewed.then_some(Request::CloseDetail))
    }

    fn next_change(&self, model: &Model) -> Option<Millis> {
        model.board[self.task]
            .live()
            .is_some()
            .then_some(LOG_REFRESH)
            .or((self.tab == Tab::Diff).then_some(review::LOOK_AGAIN))
    }

    fn search(&mut self, query: &str, model: &Model) -> Vec<Request> {
        if self.tab == Tab::Diff {
            self.review.query = query.to_owned();
        } else {
            self.pager.set_query(query);
        }
        self.find(true, model)
    }

    fn click(&mut self, clicked: Clickable, context: &mut Context) -> Vec<Request> {
        if let Clickable::Tab(position) = clicked
            && let Some(&tab) = self.tabs(&context.model.board).get(position)
        {
            self.open_tab(tab);
        }
        match clicked {
            Clickable::Task(ix) => self.jump(ix, context.selection),
            Clickable::File(file) => drop(self.review.go_to_file(file)),
            Clickable::Line(row) => self.review.go_to_row(row),
            _ => {}
        }
        Vec::new()
    }

    fn wheel(&mut self, motion: Motion, _: &[Clickable], _: &mut Context) -> Vec<Request> {
        wheel_as_keys(motion, WHEEL_LINES)
    }

    fn receive(&mut self, loaded: &Loaded) {
        if let Loaded::Diff(task, diff) = loaded
            && *task == self.task
        {
            self.review.load(diff.clone());
        }
    }
}
