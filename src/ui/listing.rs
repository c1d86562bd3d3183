//! The tasks that pass the filter, in each view's order. It is rebuilt when the board or the
//! filter changes, so that a key costs the same on a board of any size.

use super::filter::Query;
use crate::base::text;
use crate::base::units::Time;
use crate::board::away::{Item, Tally};
use crate::board::mission::Level;
use crate::board::shelf::ByTask;
use crate::board::{Board, MissionIx, Status, Task, TaskIx};
use crate::present::proof::Tomorrow;
use nucleo_matcher::pattern::{AtomKind, CaseMatching, Normalization, Pattern};
use nucleo_matcher::{Config, Matcher, Utf32Str};
use std::cell::OnceCell;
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

/// The status by which its card is placed and coloured. One that needs a person stands with the blocked.
pub fn shown_status(task: &Task) -> Status {
    if task.need_kind().is_some() && task.status() != Status::Failed { Status::Blocked } else { task.status() }
}

#[derive(Clone, Default, PartialEq)]
pub struct Filter {
    pub text: String,
    /// The one mission that the screen is narrowed to.
    pub mission: Option<MissionIx>,
}

impl Filter {
    pub fn admits_mission(&self, ix: MissionIx) -> bool {
        self.mission.is_none_or(|only| only == ix)
    }
}

/// Where a task is listed.
#[derive(Clone, Copy, Default)]
struct Rows {
    in_column: Option<u32>,
    in_timeline: Option<u32>,
}

#[derive(Default)]
pub struct Listing {
    /// The board's sequence number, and the filter, that it was built for.
    seq: Option<u64>,
    filter: Filter,
    /// Rises each time that it is rebuilt.
    pub version: u64,
    /// The tasks that match the filter's text. Kept while only statuses change.
    matches: ByTask<()>,
    /// The board's shape, and the text, that `matches` is for.
    matched_for: Option<(u64, String)>,
    /// In creation order.
    pub tasks: Vec<TaskIx>,
    pub columns: [Vec<TaskIx>; 5],
    pub timeline: Vec<TaskIx>,
    rows: ByTask<Rows>,
    /// How many more finished tasks would be listed, if they were not on the shelf.
    pub shelved: usize,
    /// The first moment on the timeline.
    pub start: Time,
    /// The last, unless something goes on.
    pub end: Option<Time>,
    inbox: OnceCell<Vec<Item>>,
    /// Over the whole board, whatever the filter.
    pub tally: Tally,
    pub tomorrow: Tomorrow,
    pub missions: Vec<MissionIx>,
}

impl Listing {
    /// Its row in its column, or `None` if it is filtered out.
    pub fn row(&self, ix: TaskIx) -> Option<usize> {
        self.rows.get(ix)?.in_column.map(|row| row as usize)
    }

    pub fn timeline_row(&self, ix: TaskIx) -> Option<usize> {
        self.rows.get(ix)?.in_timeline.map(|row| row as usize)
    }

    /// Only built when it is looked at, as it walks the graph below each item.
    pub fn inbox(&self, board: &Board) -> &[Item] {
        let is_listed = |item: &Item| match item.need.task() {
            Some(ix) => self.row(ix).is_some(),
            None => self.filter.admits_mission(item.need.mission(board)),
        };
        self.inbox.get_or_init(|| board.inbox().into_iter().filter(is_listed).collect())
    }

    pub fn refresh(&mut self, board: &Board, filter: &Filter) {
        if self.seq == Some(board.seq()) && self.filter == *filter {
            return;
        }
        self.seq = Some(board.seq());
        self.filter = filter.clone();
        self.version += 1;
        self.apply_filter(board, filter);
        self.rows = self.tasks.iter().map(|&ix| (ix, Rows::default())).collect();
        let admitted = board.missions().filter(|&ix| filter.text.is_empty() && filter.admits_mission(ix));
        self.shelved = admitted.map(|ix| board.shelved_in_sight(ix)).sum();
        self.fill_columns(board);
        self.fill_timeline(board);
        self.inbox = OnceCell::new();
        (self.tally, self.tomorrow) = (board.tally(), Tomorrow::of(board));
    }

    fn apply_filter(&mut self, board: &Board, filter: &Filter) {
        let query = Query::new(&filter.text, board);
        let text = &query.words;
        let mut passes = matcher(text, AtomKind::Substring);
        if self.matched_for.as_ref().is_none_or(|(shape, matched)| *shape != board.shape() || matched != text) {
            let words =
                |ix: TaskIx| format!("{} {} {}", board[ix].id, board[ix].title(), board[ix].spec.agent().unwrap_or(""));
            self.matches = board
                .tasks_in_memory()
                .filter(|&ix| text.is_empty() || passes(&words(ix)))
                .map(|ix| (ix, ()))
                .collect();
            // Letters in order match much by chance, so they count only where the words themselves match nothing.
            if self.matches.iter().next().is_none() {
                let mut resembles = matcher(text, AtomKind::Fuzzy);
                self.matches = board.tasks_in_memory().filter(|&ix| resembles(&words(ix))).map(|ix| (ix, ())).collect();
            }
            self.matched_for = Some((board.shape(), text.clone()));
        }
        self.tasks = board
            .tasks_in_memory()
            .filter(|&ix| {
                self.matches.get(ix).is_some() && filter.admits_mission(board[ix].mission) && query.admits(board, ix)
            })
            .collect();
        let mut is_listed = |ix: MissionIx| {
            let mut members = board.members_in_memory(ix).iter().filter(|&&task| query.admits(board, task)).peekable();
            let is_in_sight = members.peek().is_some()
                || (board.size(ix) == 0 || board.shelved_in_sight(ix) > 0) && !query.has_terms();
            is_in_sight && (passes(&board[ix].name) || members.any(|&task| self.matches.get(task).is_some()))
        };
        self.missions = board.missions().rev().filter(|&ix| is_listed(ix)).collect();
    }

    fn fill_columns(&mut self, board: &Board) {
        self.columns = Default::default();
        for &ix in &self.tasks {
            self.columns[column_of(shown_status(&board[ix]))].push(ix);
        }
        let [_, ready, running, blocked, done] = &mut self.columns;
        ready.sort_by_cached_key(|&ix| board.turn(ix));
        running.sort_by_key(|&ix| board[ix].since_seq);
        blocked.sort_by_cached_key(|&ix| (board[ix].need_kind(), board[ix].asked_seq()));
        done.sort_by_cached_key(|&ix| Reverse(board[ix].since_seq));
        for (ix, row) in self.columns.iter().flat_map(|column| column.iter().zip(0..)) {
            self.rows[*ix].in_column = Some(row);
        }
    }

    fn fill_timeline(&mut self, board: &Board) {
        let mut starts: Vec<(Time, TaskIx)> =
            self.tasks.iter().filter_map(|&ix| Some((first_moment(&board[ix])?, ix))).collect();
        starts.sort_unstable();
        let [_, _, running, blocked, _] = &self.columns;
        let goes_on =
            !running.is_empty() || blocked.iter().any(|&ix| !board[ix].is_done()) || !board.out_of_budget().is_empty();
        self.start = starts.first().map(|(start, _)| *start).unwrap_or_default();
        self.end = if goes_on { None } else { starts.iter().map(|(_, ix)| board[*ix].since).max() };
        self.timeline = starts.into_iter().map(|(_, ix)| ix).collect();
        for (ix, row) in self.timeline.iter().zip(0..) {
            self.rows[*ix].in_timeline = Some(row);
        }
    }
}

pub fn waits_for_a_person(task: &Task) -> bool {
    match task.status() {
        Status::Blocked | Status::Failed => true,
        Status::Ready => task.account.level == Level::Spent,
        _ => false,
    }
}

/// When it first ran or first asked.
pub fn first_moment(task: &Task) -> Option<Time> {
    let ran = task.attempts.first().map(|attempt| attempt.started);
    let asked = task.answers.first().map(|answer| answer.waited_from);
    let waiting = waits_for_a_person(task).then_some(task.since);
    [ran, asked, waiting].into_iter().flatten().min()
}

fn matcher(filter: &str, kind: AtomKind) -> impl FnMut(&str) -> bool + use<> {
    let pattern = Pattern::new(filter, CaseMatching::Smart, Normalization::Smart, kind);
    let mut matcher = None;
    let mut buffer = Vec::new();
    move |text| {
        let text = text::head(text, 300);
        pattern.atoms.is_empty()
            || pattern
                .score(Utf32Str::new(text, &mut buffer), matcher.get_or_insert_with(|| Matcher::new(Config::DEFAULT)))
                .is_some()
    }
}
