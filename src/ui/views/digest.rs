//! The digest: what happened while the person was away, on one page.

use crate::base::units::{Millis, Time};
use crate::board::TaskIx;
use crate::board::away::{Absence, Need};
use crate::board::event::Record;
use crate::present::digest::{self, Digest, Entry};
use crate::ui::canvas::{Canvas, Clickable};
use crate::ui::component::{Context, Loaded, Request, Response, Scene, View};
use crate::ui::effect::Effect;
use crate::ui::keys::Action;
use crate::ui::model::Model;
use crate::ui::overlays::MergeDialog;
use crate::ui::parts::task_line;
use crate::ui::selection::Selection;
use crate::ui::target::Target;
use crate::ui::{hints, widgets};
use ratatui::layout::{Margin, Rect};
use ratatui::style::Style;
use ratatui::text::{Line, Span};
use unicode_width::UnicodeWidthStr;

const PAGE: usize = 5;
/// The lengths of time on the page are whole minutes.
const GOOD_FOR: Millis = Millis::secs(20);

/// What an entry is about.
#[derive(Clone, Copy, PartialEq)]
enum Subject {
    Need(Need),
    Task(TaskIx),
}

impl Subject {
    fn of(entry: &Entry) -> Option<Subject> {
        entry.need.map(Subject::Need).or(entry.task.map(Subject::Task))
    }

    fn task(self) -> Option<TaskIx> {
        match self {
            Subject::Need(need) => need.task(),
            Subject::Task(ix) => Some(ix),
        }
    }
}

#[derive(Default)]
pub struct DigestView {
    since: Time,
    /// The events from `since` on. `None` until the first have been read.
    records: Option<Vec<Record>>,
    /// The board's last event when more were last asked for.
    asked_up_to: Option<u64>,
    /// The time that events are being read from.
    awaited: Option<Time>,
    absence: Option<Absence>,
    page: Vec<digest::Line>,
    /// It stays, and does nothing, if it leaves the page.
    selected: Option<Subject>,
}

impl DigestView {
    /// Each once, from the top.
    fn subjects(&self) -> Vec<Subject> {
        let mut subjects = Vec::new();
        for line in &self.page {
            if let digest::Line::Entry(entry) = line {
                subjects.extend(Subject::of(entry).filter(|subject| !subjects.contains(subject)));
            }
        }
        subjects
    }

    fn select(&mut self, subject: Option<Subject>, selection: &mut Selection) {
        self.selected = subject;
        selection.task = subject.and_then(Subject::task).or(selection.task);
        if let Some(Subject::Need(need)) = subject {
            selection.select_need(need);
        }
    }

    fn read_on(&mut self, model: &Model) -> Option<Request> {
        let since = model.away_since.or(model.board.start_of_current_work()).unwrap_or(model.now);
        if since != self.since {
            *self = DigestView { since, ..DigestView::default() };
        }
        if self.awaited.is_some() || self.asked_up_to.replace(model.board.seq()) == Some(model.board.seq()) {
            return None;
        }
        let from = self.records.iter().flatten().next_back().map_or(since, |record| record.at);
        self.awaited = Some(from);
        Some(Request::Effect(Effect::ReadEvents(from)))
    }

    fn entry_line(&self, entry: &Entry, model: &Model, name_width: usize, width: usize) -> Line<'static> {
        let Model { board, theme, .. } = model;
        let sign = match (entry.need, entry.task) {
            (Some(need @ Need::Assumption(_)), _) => widgets::need_sign(need.class(board), theme),
            (_, Some(ix)) => task_line::sign(model, ix),
            (Some(need), None) => widgets::need_sign(need.class(board), theme),
            (None, None) => "  ".into(),
        };
        let is_selected = self.selected.is_some() && self.selected == Subject::of(entry);
        let room = width.saturating_sub(name_width + entry.aside.width() + 7);
        let line = Line::from(vec![
            widgets::pointer(is_selected, theme),
            sign,
            Span::styled(widgets::pad(widgets::fit_name(&entry.name, name_width), name_width + 2), Style::new().bold()),
            widgets::pad(widgets::fit(&entry.text, room), room + 2).into(),
            Span::styled(entry.aside.clone(), theme.muted),
        ]);
        if is_selected { line.style(theme.selected) } else { line }
    }
}

impl View for DigestView {
    fn handle(&mut self, action: Action, context: &mut Context) -> Response {
        let board = &context.model.board;
        if action == Action::Merge
            && context.model.listing.tomorrow.line().is_some()
            && let tasks @ [_, ..] = &board.mergeable_together()[..]
        {
            return Response::Taken(vec![Request::open(MergeDialog::new(board, tasks))]);
        }
        let Action::Move(motion) = action else { return Response::Ignored };
        let subjects = self.subjects();
        let at = subjects.iter().position(|&subject| Some(subject) == self.selected);
        let to = at.map_or(0, |at| motion.along(at, subjects.len(), PAGE));
        self.select(subjects.get(to).copied(), context.selection);
        Response::DONE
    }

    fn prepare(&mut self, model: &Model, selection: &mut Selection, area: Rect) -> Vec<Request> {
        let request = self.read_on(model);
        if let Some(records) = &self.records {
            self.absence.take_if(|absence| model.now.since(absence.until) >= GOOD_FOR);
            let absence = self.absence.get_or_insert_with(|| Absence::of(&model.board, records, self.since, model.now));
            let digest = Digest {
                board: &model.board,
                absence,
                inbox: model.inbox(),
                outlook: model.outlook(),
                calendar: &model.calendar(),
            };
            self.page = digest.page(area.height.into());
        }
        if self.selected.is_none() && model.unanswered.is_empty() {
            self.select(self.subjects().first().copied(), selection);
        }
        Vec::from_iter(request)
    }

    fn draw(&mut self, canvas: &mut Canvas, area: Rect, scene: &Scene) {
        let theme = &scene.model.theme;
        if self.page.is_empty() {
            return widgets::placard(canvas.buffer, area, vec![Line::styled("Reading what happened…", theme.muted)]);
        }
        let area = Rect { width: area.width.min(140), ..area }.inner(Margin::new(1, 0));
        let width = usize::from(area.width);
        let name_width = digest::Line::widest_name(&self.page).min(width / 4);
        for (row, line) in self.page.iter().enumerate() {
            let line = match line {
                digest::Line::Title(text) => Line::styled(widgets::fit(text, width), Style::new().bold()),
                digest::Line::Blank => continue,
                digest::Line::Heading(text) => Line::styled(text.clone(), theme.accent.bold()),
                digest::Line::Sentence(text) => {
                    Line::from(format!("   {}", widgets::fit(text, width.saturating_sub(3))))
                }
                digest::Line::Entry(entry) => {
                    if let Some(clickable) = entry.need.map(Clickable::Need).or(entry.task.map(Clickable::Task)) {
                        canvas.clickable(widgets::row_of(area, row), clickable);
                    }
                    self.entry_line(entry, scene.model, name_width, width)
                }
            };
            widgets::put(canvas.buffer, area, row, line);
        }
    }

    fn hint(&self, action: Action, scene: &Scene) -> Option<&'static str> {
        hints::in_a_list(action, scene).filter(|_| action != Action::Filter)
    }

    fn target(&self, model: &Model, selection: &Selection) -> Target {
        let board = &model.board;
        let task = self.selected.and_then(Subject::task);
        let need = if let Some(Subject::Need(need)) = self.selected { Some(need) } else { None };
        Target::of_need(board, selection, need, task)
    }

    fn enter(&mut self, _: &mut Context) {
        self.selected = None;
    }

    fn reveal(&mut self, _: Need) -> bool {
        false
    }

    fn move_on(&mut self, context: &mut Context) -> Vec<Request> {
        let subjects = self.subjects();
        let at = subjects.iter().position(|&subject| Some(subject) == self.selected);
        self.select(at.and_then(|at| subjects.get(at + 1)).copied(), context.selection);
        Vec::new()
    }

    fn click(&mut self, clicked: Clickable, context: &mut Context) -> Vec<Request> {
        let subject = match clicked {
            Clickable::Need(need) => Subject::Need(need),
            Clickable::Task(ix) => Subject::Task(ix),
            _ => return Vec::new(),
        };
        if self.selected == Some(subject) {
            return vec![Request::Perform(Action::Open)];
        }
        self.select(Some(subject), context.selection);
        Vec::new()
    }

    fn receive(&mut self, loaded: &Loaded) {
        if let Loaded::Events(from, more) = loaded
            && self.awaited.take_if(|awaited| awaited == from).is_some()
        {
            let records = self.records.get_or_insert_default();
            let last = records.last().map_or(0, |record| record.seq);
            records.extend(more.iter().filter(|record| record.seq > last).cloned());
            self.absence = None;
        }
    }

    fn forget_board(&mut self) {
        *self = DigestView::default();
    }
}
