//! What the screen knows. Components only read it.

use super::files::Files;
use super::keys::KeyMap;
use super::listing::Listing;
use super::theme::Theme;
use crate::base::moment::Calendar;
use crate::base::units::{Millis, Time};
use crate::board::away::Item;
use crate::board::event::Record;
use crate::board::setup::Setup;
use crate::board::{Board, Status, TaskIx};
use crate::client::watch::Hosting;
use crate::engine::forecast::Outlook;
use crate::present::feed::RecordNews;
use crate::present::why::Explainer;
use jiff::tz::TimeZone;
use std::cell::RefCell;
use std::collections::{BTreeSet, VecDeque};

const FEED_LENGTH: usize = 300;

/// Says what to try next, in a line under the header.
pub type Guide = fn(&Board) -> String;

/// What the model keeps aside while its board is one of the past.
pub struct Past {
    pub present: Board,
    /// The last notable event that had happened.
    pub caption: String,
}

pub struct Model {
    /// The board that is shown, and the time that it is shown at.
    pub board: Board,
    pub now: Time,
    pub real_time: Time,
    pub past: Option<Past>,
    /// Of the present, and perhaps a moment old.
    pub outlook: Option<Outlook>,
    /// When the person last looked before their latest absence.
    pub away_since: Option<Time>,
    pub hosting: Hosting,
    pub theme: Theme,
    pub keys: KeyMap,
    pub files: Box<dyn Files>,
    pub listing: Listing,
    /// The latest notable events, the oldest first.
    pub feed: VecDeque<Record>,
    /// The tickets of the commands that the host has yet to answer.
    pub unanswered: BTreeSet<u64>,
    pub guide: Option<Guide>,
    /// It shows one need, under the list of all projects.
    pub is_guest: bool,
    zone: TimeZone,
    explainer: RefCell<Explainer>,
}

impl Model {
    pub fn new(theme: Theme, keys: KeyMap, zone: TimeZone, files: Box<dyn Files>) -> Model {
        Model {
            explainer: Explainer::new(keys.voice()).into(),
            is_guest: false,
            board: Board::default(),
            now: Time::default(),
            real_time: Time::default(),
            past: None,
            outlook: None,
            away_since: None,
            hosting: Hosting::Nobody,
            theme,
            keys,
            files,
            listing: Listing::default(),
            feed: VecDeque::new(),
            unanswered: BTreeSet::new(),
            guide: None,
            zone,
        }
    }

    /// Whether `board` is this one, now or later. One that was deleted or salvaged is not.
    pub fn is_continued_by(&self, board: &Board) -> bool {
        let is_kept = |ix: TaskIx| board.get(ix).is_some_and(|task| task.uuid == self.board[ix].uuid);
        let first_created = |board: &Board| board.missions().next().map(|ix| board[ix].created);
        let is_same_board = first_created(&self.board).is_none_or(|created| first_created(board) == Some(created));
        is_same_board && board.seq() >= self.board.seq() && self.board.tasks_in_memory().next_back().is_none_or(is_kept)
    }

    pub fn replace_board(&mut self, board: Board, hosting: Hosting, recent: Vec<Record>) {
        self.swap_board(board);
        self.hosting = hosting;
        self.replace_feed(&recent);
    }

    /// Shows `board`, and returns the one that was shown.
    pub fn swap_board(&mut self, board: Board) -> Board {
        self.listing = Listing::default();
        self.explainer = Explainer::new(self.keys.voice()).into();
        std::mem::replace(&mut self.board, board)
    }

    pub fn replace_feed(&mut self, records: &[Record]) {
        self.feed.clear();
        for record in records
            .iter()
            .rev()
            .filter(|record| record.is_notable() && record.tasks().all(|ix| self.board.get(ix).is_some()))
            .take(FEED_LENGTH)
        {
            self.feed.push_front(record.clone());
        }
    }

    pub fn present(&self) -> &Board {
        self.past.as_ref().map_or(&self.board, |past| &past.present)
    }

    /// `None` in the past.
    pub fn outlook(&self) -> Option<&Outlook> {
        self.outlook.as_ref().filter(|_| self.past.is_none())
    }

    /// For reading a time that a person types, which counts from the real time even in the past.
    pub fn present_calendar(&self) -> Calendar {
        Calendar { now: self.real_time, ..self.calendar() }
    }

    pub fn calendar(&self) -> Calendar {
        Calendar { now: self.now, zone: self.zone.clone() }
    }

    pub fn follow(&mut self, records: Vec<Record>, setup: Option<Box<Setup>>) {
        if let Some(past) = &mut self.past {
            return past.present.follow(&records, setup);
        }
        self.board.follow(&records, setup);
        self.feed.extend(records.into_iter().filter(Record::is_notable));
        self.feed.drain(..self.feed.len().saturating_sub(FEED_LENGTH));
    }

    /// The needs that pass the filter.
    pub fn inbox(&self) -> &[Item] {
        self.listing.inbox(&self.board)
    }

    pub fn why(&self, ix: TaskIx) -> Option<String> {
        self.explainer.borrow_mut().of(&self.board, ix, self.now)
    }

    /// `text`, with the paths in the task's folder given from there.
    pub fn relative(&self, ix: TaskIx, text: &str) -> String {
        let worktree = self.board[ix].checkout.as_ref().and_then(|checkout| checkout.path.as_ref());
        let folder = worktree.unwrap_or(&self.board.setup.root);
        if folder.len() > 1 { text.replace(&format!("{folder}/"), "") } else { text.to_owned() }
    }

    pub fn time_of_day(&self, time: Time) -> String {
        self.zone.to_datetime(time.timestamp()).strftime("%H:%M:%S").to_string()
    }

    pub fn is_empty(&self) -> bool {
        self.board.task_count() == 0
    }

    /// Whether there are tasks, and no host to run them.
    pub fn is_stopped(&self) -> bool {
        self.hosting == Hosting::Nobody && !self.is_empty()
    }

    pub fn running_count(&self) -> usize {
        self.board.with_status(Status::Running).len()
    }

    /// Whether leaving would leave work without a host.
    pub fn has_work_in_flight(&self) -> bool {
        let board = self.present();
        let can_start = board.queue().lines().any(|(lane, _)| board.lane_hold(lane).is_none());
        self.hosting == Hosting::Here
            && (can_start
                || board.next_merge().is_some()
                || !self.unanswered.is_empty()
                || !board.delayed().is_empty()
                || !board.with_status(Status::Running).is_empty())
    }

    /// How soon a clock or an age on the screen changes.
    pub fn next_tick(&self) -> Option<Millis> {
        if self.past.is_some() {
            None
        } else if self.running_count() > 0 || !self.board.delayed().is_empty() || !self.board.cooldowns().is_empty() {
            Some(Millis::secs(1))
        } else if self.listing.tally.needs > 0 {
            Some(Millis::secs(30))
        } else {
            None
        }
    }
}
