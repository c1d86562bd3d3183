//! The tasks that pass the filter, in each view's order. It is rebuilt when the board or the
//! filter changes, so that a key costs the same on a board of any size.

use super::App;
use crate::base::text;
use crate::base::units::Time;
use crate::board::inbox::{Item, Need};
use crate::board::{Board, MissionIx, Status, TaskIx};
use nucleo_matcher::pattern::{AtomKind, CaseMatching, Normalization, Pattern};
use nucleo_matcher::{Config, Matcher, Utf32Str};
use std::cmp::Reverse;

pub const COLUMNS: [(&str, Status); 5] = [
    ("TODO", Status::Todo),
    ("READY", Status::Ready),
    ("RUNNING", Status::Running),
    ("BLOCKED", Status::Blocked),
    ("DONE", Status::Done),
];

pub fn column_of(status: Status) -> usize {
    match status {
        Status::Todo => 0,
        Status::Ready => 1,
        Status::Running => 2,
        Status::Blocked | Status::Failed => 3,
        Status::Done | Status::Cancelled => 4,
    }
}

#[derive(Default)]
pub struct Listing {
    built_for: Option<(u64, String, Option<MissionIx>)>,
    /// By task: whether it passes the filter. Kept while only statuses change.
    matches: Vec<bool>,
    matched_for: Option<(u64, String)>,
    /// In creation order.
    pub tasks: Vec<TaskIx>,
    pub columns: [Vec<TaskIx>; 5],
    /// By task: its row in its column, and its row in the timeline.
    rows: Vec<(Option<u32>, Option<u32>)>,
    pub timeline: Vec<TaskIx>,
    /// The first and last moments on the timeline; no last while something goes on.
    pub period: (Time, Option<Time>),
    inbox: Option<Vec<Item>>,
    /// Over the whole board, whatever the filter.
    pub need_count: usize,
    pub missions: Vec<MissionIx>,
}

impl Listing {
    pub fn row(&self, ix: TaskIx) -> Option<usize> {
        self.rows.get(ix.get())?.0.map(|row| row as usize)
    }

    pub fn timeline_row(&self, ix: TaskIx) -> Option<usize> {
        self.rows.get(ix.get())?.1.map(|row| row as usize)
    }

    fn rebuild(&mut self, board: &Board, filter: &str, narrowed: Option<MissionIx>) {
        let mut passes = matcher(filter, AtomKind::Substring);
        if self.matched_for.as_ref().is_none_or(|(shape, text)| *shape != board.shape() || text != filter) {
            let words =
                |ix: TaskIx| format!("{} {} {}", board[ix].id, board[ix].title(), board[ix].spec.agent().unwrap_or(""));
            self.matches = board.tasks().map(|ix| filter.is_empty() || passes(&words(ix))).collect();
            // Letters in order match much by chance, so they count only where the words themselves match nothing.
            if !self.matches.contains(&true) {
                let mut resembles = matcher(filter, AtomKind::Fuzzy);
                self.matches = board.tasks().map(|ix| resembles(&words(ix))).collect();
            }
            self.matched_for = Some((board.shape(), filter.to_owned()));
        }
        self.tasks = board
            .tasks()
            .filter(|&ix| self.matches[ix.get()] && narrowed.is_none_or(|mission| board[ix].mission == mission))
            .collect();
        self.missions = board
            .missions()
            .rev()
            .filter(|&ix| passes(&board[ix].name) || board.members(ix).iter().any(|task| self.matches[task.get()]))
            .collect();

        self.columns = Default::default();
        for &ix in &self.tasks {
            self.columns[column_of(board[ix].status())].push(ix);
        }
        let [_, ready, running, blocked, done] = &mut self.columns;
        ready.sort_by_cached_key(|&ix| board.turn(ix));
        running.sort_by_key(|&ix| board[ix].since_seq);
        blocked.sort_by_key(|&ix| board[ix].since_seq);
        done.sort_by_cached_key(|&ix| Reverse(board[ix].since_seq));

        let mut spans: Vec<(Time, TaskIx)> = self
            .tasks
            .iter()
            .filter_map(|&ix| Some((crate::ui::views::timeline::first_moment(&board[ix])?, ix)))
            .collect();
        spans.sort_unstable();
        let goes_on = !running.is_empty() || !blocked.is_empty() || !board.out_of_budget().is_empty();
        let last = spans.iter().map(|(_, ix)| board[*ix].since).max().filter(|_| !goes_on);
        self.period = (spans.first().map(|(start, _)| *start).unwrap_or_default(), last);
        self.timeline = spans.into_iter().map(|(_, ix)| ix).collect();

        self.rows = vec![(None, None); board.task_count()];
        for (ix, row) in self.columns.iter().flat_map(|column| column.iter().zip(0..)) {
            self.rows[ix.get()].0 = Some(row);
        }
        for (ix, row) in self.timeline.iter().zip(0..) {
            self.rows[ix.get()].1 = Some(row);
        }
        (self.inbox, self.need_count) = (None, board.needs().count());
    }
}

fn matcher(filter: &str, kind: AtomKind) -> impl FnMut(&str) -> bool + use<> {
    let pattern = Pattern::new(filter, CaseMatching::Smart, Normalization::Smart, kind);
    let (mut matcher, mut buffer) = (None, Vec::new());
    move |text| {
        let text = text::head(text, 300);
        pattern.atoms.is_empty()
            || pattern
                .score(Utf32Str::new(text, &mut buffer), matcher.get_or_insert_with(|| Matcher::new(Config::DEFAULT)))
                .is_some()
    }
}

impl App {
    /// Brings the listing up to date, and selects something if nothing is.
    pub(super) fn refresh(&mut self) {
        let is_current = |(seq, filter, narrowed): &(u64, String, _)| {
            *seq == self.board.seq() && *filter == self.filter && *narrowed == self.narrowed
        };
        if !self.listing.built_for.as_ref().is_some_and(is_current) {
            self.listing.rebuild(&self.board, &self.filter, self.narrowed);
            self.listing.built_for = Some((self.board.seq(), self.filter.clone(), self.narrowed));
        }
        if self.selected.is_none_or(|ix| self.listing.row(ix).is_none()) {
            let by_urgency = [Status::Blocked, Status::Running, Status::Ready, Status::Todo, Status::Done];
            self.selected =
                by_urgency.into_iter().find_map(|status| self.listing.columns[column_of(status)].first().copied());
        }
        if self.mission.is_none_or(|ix| !self.listing.missions.contains(&ix)) {
            self.mission = self.listing.missions.first().copied();
        }
    }

    /// Only built when it is looked at, as it walks the graph below each item.
    pub(super) fn inbox(&mut self) -> &[Item] {
        self.refresh();
        if self.listing.inbox.is_none() {
            let is_listed = |need: Need| match need.task() {
                Some(ix) => self.listing.row(ix).is_some(),
                None => self.narrowed.is_none_or(|mission| mission == need.mission(&self.board)),
            };
            self.listing.inbox = Some(self.board.inbox().into_iter().filter(|item| is_listed(item.need)).collect());
        }
        self.listing.inbox.as_deref().unwrap_or_default()
    }
}
