//! `dagboard --all`: one inbox over all of a person's boards. The selected need is shown and dealt with by the app of
//! its own board, which is opened when it is first looked at.

mod list;

use super::console::{Console, FRAME, Input};
use super::keys::{Action, KeyMap, KeyScope, Motion};
use super::seat::{Seat, StartHost};
use super::summary::Summary;
use super::terminal::Typed;
use super::theme::Theme;
use super::{degrade, widgets};
use crate::base::error::Result;
use crate::base::paths::BoardPaths;
use crate::base::sys;
use crate::base::text::counted;
use crate::client::watch::{Update, Watch};
use crate::protocol::host::Subscription;
use crate::settings::ScreenSettings;
use crossterm::event::{Event, KeyEventKind, MouseButton, MouseEventKind};
use list::{List, Row};
use ratatui::buffer::Buffer;
use ratatui::layout::{Constraint, Layout, Position, Rect};
use ratatui::text::{Line, Span};
use std::collections::BTreeMap;
use std::time::Instant;

struct Projects<'a> {
    boards: &'a [BoardPaths],
    start_host: StartHost<'a>,
    list: List,
    seats: BTreeMap<usize, (Seat, Watch)>,
    selected: Row,
    /// What the selection's app was last told to show.
    shown: Option<Row>,
    /// Until a key is pressed, the selection stays on the first row as the boards come in.
    is_untouched: bool,
    /// The selection's board fills the screen.
    is_inside: bool,
    list_area: Rect,
    error: Option<String>,
}

/// `boards` must not be empty.
pub fn run(boards: &[BoardPaths], settings: &ScreenSettings, start_host: StartHost) -> Result<()> {
    let mut console = Console::open(settings, |inputs| {
        for (project, paths) in boards.iter().enumerate() {
            let inputs = inputs.clone();
            Summary::follow(paths.clone(), move |summary| inputs.send(Input::Summary(project, summary)).is_ok());
        }
    })?;
    let mut projects = Projects {
        boards,
        start_host,
        list: List::new(&Vec::from_iter(boards.iter().map(|paths| paths.root.as_path()))),
        seats: BTreeMap::new(),
        selected: Row(0, None),
        shown: None,
        is_untouched: true,
        is_inside: false,
        list_area: Rect::ZERO,
        error: console.faults.first().cloned(),
    };
    projects.work(&mut console);
    drop(console);
    projects.seats.into_values().for_each(|(seat, _)| seat.leave());
    Ok(())
}

impl Projects<'_> {
    fn work(&mut self, console: &mut Console) {
        let (mut drawn, mut due) = (Instant::now(), Some(Instant::now() + FRAME));
        // A key for a board that is still being opened waits for it.
        let mut early_key = None;
        loop {
            let input = console.next(due);
            self.seats.values_mut().for_each(|(seat, _)| seat.app.set_time(sys::now()));
            let mut is_key = false;
            let is_urgent = !matches!(input, Some(Input::Board(_, Update::Changed(..))));
            match input {
                Some(Input::Terminal(typed)) if self.is_opening() && !self.is_for_the_list(&typed, console) => {
                    early_key = Some(typed)
                }
                Some(Input::Terminal(typed)) => {
                    is_key = true;
                    if !self.take_key(typed, console) {
                        return;
                    }
                }
                Some(Input::Board(project, update)) => self.with_seat(project, |seat| seat.update(update)),
                Some(Input::EffectResult(project, result)) => self.with_seat(project, |seat| seat.receive(result)),
                Some(Input::Summary(project, summary)) => self.take_summary(project, summary),
                Some(Input::HangUp) => return,
                None => {}
            }
            self.follow_selection(console);
            let _ =
                early_key.take_if(|_| !self.is_opening()).map(|key| console.inputs.send(Input::Terminal(key)).is_ok());
            if !self.run_effects(console, is_key) {
                return;
            }
            if is_key {
                console.read_on();
            }
            if !is_urgent && drawn.elapsed() < FRAME {
                due = Some(drawn + FRAME);
                continue;
            }
            let (theme, keys) = (console.theme.clone(), console.keys.clone());
            let title = format!("({}) dagboard: all projects", self.list.count());
            if console.draw(title, |buffer| self.draw(buffer, &theme, &keys)).is_err()
                || !self.run_effects(console, false)
            {
                return;
            }
            drawn = Instant::now();
            due = self.seat().and_then(|seat| seat.app.next_change()).map(|span| drawn + span.duration());
        }
    }

    /// That of the selection, once it has its board.
    fn seat(&mut self) -> Option<&mut Seat> {
        let is_wanted = self.is_inside || self.selected.1.is_some();
        self.seats.get_mut(&self.selected.0).map(|(seat, _)| seat).filter(|seat| is_wanted && seat.has_board)
    }

    fn is_opening(&mut self) -> bool {
        (self.is_inside || self.selected.1.is_some()) && self.seat().is_none()
    }

    /// A board that breaks is closed, and its row says why.
    fn with_seat(&mut self, project: usize, act: impl FnOnce(&mut Seat) -> Result<()>) {
        let Some((seat, _)) = self.seats.get_mut(&project) else { return };
        match act(seat) {
            Ok(()) if seat.has_board => {
                let rows = seat.app.need_rows();
                self.list.summaries[project].iter_mut().for_each(|summary| summary.rows = rows.clone());
            }
            Ok(()) => {}
            Err(error) => {
                self.seats.remove(&project);
                self.is_inside &= self.selected.0 != project;
                self.list.summaries[project] = Some(Summary { line: error.sentence(), ..Summary::default() });
            }
        }
    }

    /// An open board's own rows are the fresher.
    fn take_summary(&mut self, project: usize, summary: Summary) {
        self.list.summaries[project] = Some(summary);
        self.with_seat(project, |_| Ok(()));
    }

    /// Keeps the selection on a row that is there, and has its app show that.
    fn follow_selection(&mut self, console: &Console) {
        let rows = self.list.rows();
        let is_busy = self.is_inside || self.seat().is_some_and(|seat| seat.app.is_busy());
        // A need that someone else dealt with stays selected and inert, as in a board's own inbox.
        if self.is_untouched || !is_busy && self.is_opening() && !rows.contains(&self.selected) {
            self.selected = rows[0];
        }
        let Row(project, need) = self.selected;
        if self.is_opening() && !self.seats.contains_key(&project) {
            let (paths, inputs) = (&self.boards[project], console.inputs.clone());
            let watch = Watch::new(paths, None);
            let everything = Subscription { everything: true, ..Subscription::default() };
            watch.follow(everything, move |update| inputs.send(Input::Board(project, update)).is_ok());
            self.seats.insert(project, (Seat::new(paths, project, console, false), watch));
        }
        let wanted = Row(project, need.filter(|_| !self.is_inside));
        if self.shown != Some(wanted)
            && let Some(seat) = self.seat()
        {
            match wanted.1 {
                Some(need) => seat.app.show_need(need),
                None => seat.app.show_whole(),
            }
            self.shown = Some(wanted);
        }
    }

    /// Returns whether the screen stays.
    fn run_effects(&mut self, console: &mut Console, is_keyboard_free: bool) -> bool {
        let (mut stays, start_host) = (true, self.start_host);
        for (seat, _) in self.seats.values_mut() {
            match seat.run_effects(console, is_keyboard_free, start_host) {
                Ok(choice) => stays &= choice.is_none(),
                Err(error) => seat.app.show_error(error.sentence()),
            }
        }
        stays
    }

    fn action(typed: &Typed, console: &Console) -> Option<Action> {
        let Event::Key(key) = typed.event else { return None };
        console.keys.action(key.into(), KeyScope::Anywhere).filter(|_| key.kind != KeyEventKind::Release)
    }

    fn is_for_the_list(&self, typed: &Typed, console: &Console) -> bool {
        matches!(Self::action(typed, console), Some(Action::Move(_) | Action::Quit | Action::Back))
    }

    /// Returns whether the screen stays.
    fn take_key(&mut self, typed: Typed, console: &Console) -> bool {
        self.is_untouched &= !matches!(typed.event, Event::Key(_) | Event::Mouse(_));
        self.error.take_if(|_| matches!(typed.event, Event::Key(_)));
        let rows = self.list.rows();
        let at = rows.iter().position(|row| *row == self.selected);
        let is_busy = self.seat().is_some_and(|seat| seat.app.is_busy());
        let has_a_way_back = self.seat().is_some_and(|seat| seat.app.has_a_way_back());
        let is_on_project = self.selected.1.is_none();
        match (Self::action(&typed, console), &typed.event) {
            (Some(Action::Back), _) if self.is_inside && !has_a_way_back => {
                (self.is_inside, self.shown) = (false, None)
            }
            _ if self.is_inside || is_busy => self.pass_on(typed, &rows),
            (Some(Action::Quit), _) => return false,
            (Some(Action::Move(motion)), _)
                if is_on_project || !matches!(motion, Motion::PageDown | Motion::PageUp) =>
            {
                // From a need that has left the list, the next row is the first.
                let from = at.or((motion != Motion::Down).then_some(0));
                self.selected = rows[from.map_or(0, |at| motion.along(at, rows.len(), 10))];
            }
            (Some(Action::NextNeed), _) => {
                self.selected =
                    at.and_then(|at| rows.get(at + 1)).filter(|row| row.1.is_some()).copied().unwrap_or(rows[0]);
            }
            (Some(Action::Host), _) => {
                self.error = (self.start_host)(&self.boards[self.selected.0]).err().map(|it| it.sentence())
            }
            (Some(Action::Open), _) if is_on_project => self.enter(),
            (Some(Action::Show(_)), _) => self.enter(),
            // They would change what the list leaves to this screen.
            (Some(Action::Filter | Action::Mark | Action::Earlier | Action::Later | Action::GoToMoment), _) => {}
            (_, Event::Mouse(mouse)) if self.list_area.contains(Position::new(mouse.column, mouse.row)) => {
                let tapped = rows.get(self.list.top + usize::from(mouse.row - self.list_area.y)).copied();
                match (mouse.kind, tapped) {
                    (MouseEventKind::Down(MouseButton::Left), Some(row)) if row == self.selected && is_on_project => {
                        self.enter()
                    }
                    (MouseEventKind::Down(MouseButton::Left), Some(row)) => self.selected = row,
                    (MouseEventKind::ScrollDown, _) => {
                        self.selected = rows[Motion::Down.along(at.unwrap_or(0), rows.len(), 1)]
                    }
                    (MouseEventKind::ScrollUp, _) => self.selected = rows[at.unwrap_or(0).saturating_sub(1)],
                    _ => {}
                }
            }
            _ => self.pass_on(typed, &rows),
        }
        true
    }

    fn enter(&mut self) {
        self.is_inside = self.list.summaries[self.selected.0].as_ref().is_some_and(|summary| summary.is_readable);
    }

    /// Once its app has moved on from the selected need, the list does too.
    fn pass_on(&mut self, typed: Typed, rows: &[Row]) {
        let (selected, is_inside) = (self.selected, self.is_inside);
        let Some(seat) = self.seat() else { return };
        seat.app.handle_typed(typed);
        if !is_inside && !seat.app.is_busy() && seat.app.selected_need() != selected.1 {
            let later = rows.iter().skip_while(|row| **row != selected).skip(1).filter(|row| row.1.is_some());
            let next = later.chain(rows).find(|row| **row != selected);
            (self.selected, self.shown) = (next.copied().unwrap_or(Row(selected.0, None)), None);
        }
    }

    fn draw(&mut self, buffer: &mut Buffer, theme: &Theme, keys: &KeyMap) -> Option<Position> {
        let is_inside = self.is_inside;
        if let Some(seat) = self.seat().filter(|seat| is_inside || seat.app.has_detail()) {
            return seat.app.draw(buffer);
        }
        let height =
            if self.selected.1.is_some() { buffer.area.height / 4 } else { buffer.area.height.saturating_sub(3) };
        let rows = Constraint::Length(self.list.rows().len().min(height.into()) as u16);
        let [top, list, below] =
            Layout::vertical([Constraint::Length(1), rows, Constraint::Fill(1)]).areas(buffer.area);
        self.list_area = list;
        self.draw_header(buffer, top, theme, &keys.label(Action::Host));
        self.list.draw(buffer, list, self.selected, theme);
        if self.selected.1.is_none() {
            let summary = self.list.summaries[self.selected.0].as_ref();
            let ways = [
                (Action::Open, "its board", summary.is_some_and(|it| it.is_readable)),
                (Action::Host, "host it", summary.is_some_and(|it| it.lacks_host)),
                (Action::Quit, "quit", true),
            ];
            let hints = ways
                .into_iter()
                .filter(|way| way.2)
                .flat_map(|(action, word, _)| widgets::hint(keys.label(action), word, theme));
            let place = format!(" {}", self.boards[self.selected.0].root.display());
            let last = usize::from(below.height.saturating_sub(1));
            widgets::put(
                buffer,
                below,
                last.saturating_sub(1),
                Span::styled(widgets::fit_name(&place, below.width.into()), theme.muted),
            );
            widgets::put(buffer, below, last, Line::from_iter([" ".into()].into_iter().chain(hints)));
        }
        degrade::to_terminal(buffer, theme);
        let mut pane = Buffer::empty(below);
        let caret = self.seat()?.app.draw(&mut pane);
        buffer.merge(&pane);
        caret
    }

    fn draw_header(&self, buffer: &mut Buffer, area: Rect, theme: &Theme, host_key: &str) {
        let project = self.selected.0;
        let lacks_host = self.list.summaries[project].as_ref().is_some_and(|summary| summary.lacks_host);
        let left = match &self.error {
            Some(error) => Span::styled(format!(" {}", widgets::fit(error, 300)), theme.error()),
            None if lacks_host => Span::styled(format!(" No host: {host_key} starts one"), theme.warning()),
            None => Span::styled(format!(" {}", counted(self.boards.len(), "project")), theme.accent.bold()),
        };
        let needs = self.list.count();
        if needs > 0 {
            let text = format!(" {needs} {} you ", if needs == 1 { "needs" } else { "need" });
            widgets::put(
                buffer,
                area,
                0,
                Line::from(Span::styled(text, theme.warning().reversed().bold())).right_aligned(),
            );
        }
        widgets::put(buffer, area, 0, left);
    }
}
