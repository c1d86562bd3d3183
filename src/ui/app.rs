//! All that the screen knows, and how news from the board changes it.

use super::detail::Detail;
use super::dialogs::CancelDialog;
use super::files::Files;
use super::form::Form;
use super::graph::{Layout, Shape};
use super::keys::{Action, KeyMap, View};
use super::listing::Listing;
use super::prompt::Prompt;
use super::theme::Theme;
use super::views::graph::GraphView;
use crate::base::error::Result;
use crate::base::units::{Millis, Time};
use crate::board::event::Record;
use crate::board::inbox::Need;
use crate::board::setup::Setup;
use crate::board::{Board, MissionIx, Status, TaskIx};
use crate::engine::command::{Command, Reply};
use crate::host::watch::Hosting;
use crate::present::why::Explainer;
use ratatui::layout::Rect;
use std::collections::{BTreeMap, BTreeSet, VecDeque};
use tui_textarea::TextArea;

const FEED_LENGTH: usize = 300;
const TOAST_TIME: Millis = Millis::secs(6);

/// How the screen was left.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum QuitChoice {
    Leave,
    Background,
    StopWork,
}

/// What the screen needs done outside itself.
pub enum Effect {
    Send(u64, Command),
    LayOut(u64, Shape),
    Diff(TaskIx),
    Edit(String),
    Copy(String),
    Bell,
    Host,
    Quit(QuitChoice),
}

/// What came of an [`Effect`].
pub enum Outcome {
    Replied(u64, Result<Reply>),
    LaidOut(u64, Option<Layout>),
    Diffed(TaskIx, String),
    Edited(Result<String, String>),
}

pub enum Overlay {
    Prompt(Box<Prompt>),
    Form(Box<Form>),
    Cancel(CancelDialog),
    /// Work other than the selection's, each with the sequence number of its block.
    Approve(Vec<(TaskIx, u64)>),
    /// The filter, or in a log the search.
    Query(Box<TextArea<'static>>),
    Help {
        scroll: usize,
    },
    Notice(String),
    Quit,
}

/// What a click on a part of the last frame means.
#[derive(Clone, Copy, PartialEq)]
pub enum Hit {
    Action(Action),
    Task(TaskIx),
    Need(Need),
    Mission(MissionIx),
    Tab(crate::ui::detail::Tab),
    Column(usize),
}

pub struct Toast {
    pub text: String,
    pub is_error: bool,
    until: Time,
}

/// The first row in view, for each list.
#[derive(Default)]
pub struct Scroll {
    pub columns: [usize; 5],
    /// The done card that was last brought into view, and the room that it was in.
    pub pinned: Option<(TaskIx, Rect)>,
    pub inbox: usize,
    pub timeline: usize,
    pub missions: usize,
    /// Lines of the pane beside the inbox's or the missions' list.
    pub pane: usize,
}

pub struct App {
    pub(super) board: Board,
    pub(super) now: Time,
    pub(super) hosting: Hosting,
    pub(super) theme: Theme,
    pub(super) keys: KeyMap,
    pub(super) zone: jiff::tz::TimeZone,
    pub(super) files: Box<dyn Files>,
    pub(super) view: View,
    /// A task, not a position, so that no update can move it or redirect an action.
    pub(super) selected: Option<TaskIx>,
    pub(super) need: Option<Need>,
    pub(super) mission: Option<MissionIx>,
    /// Where `!` last led.
    pub(super) jumped_to: Option<Need>,
    pub(super) marked: BTreeSet<TaskIx>,
    pub(super) narrowed: Option<MissionIx>,
    pub(super) filter: String,
    pub(super) listing: Listing,
    pub(super) explainer: Explainer,
    pub(super) scroll: Scroll,
    pub(super) graph: GraphView,
    pub(super) time_zoom: u32,
    pub(super) detail: Option<Detail>,
    pub(super) overlay: Option<Overlay>,
    /// The box or form behind each command that has not been answered, to bring back if it is refused.
    pub(super) in_flight: BTreeMap<u64, Option<Overlay>>,
    pub(super) tickets: u64,
    pub(super) shelved_form: Option<Box<Form>>,
    pub(super) toast: Option<Toast>,
    pub(super) feed: VecDeque<Record>,
    pub(super) hits: Vec<(Rect, Hit)>,
    pub(super) effects: Vec<Effect>,
}

impl App {
    pub fn new(theme: Theme, keys: KeyMap, zone: jiff::tz::TimeZone, files: Box<dyn Files>) -> App {
        App {
            board: Board::default(),
            now: Time::default(),
            hosting: Hosting::Nobody,
            theme,
            keys,
            zone,
            files,
            view: View::Board,
            selected: None,
            need: None,
            mission: None,
            jumped_to: None,
            marked: BTreeSet::new(),
            narrowed: None,
            filter: String::new(),
            listing: Listing::default(),
            explainer: Explainer::default(),
            scroll: Scroll::default(),
            graph: GraphView::default(),
            time_zoom: 0,
            detail: None,
            overlay: None,
            in_flight: BTreeMap::new(),
            tickets: 0,
            shelved_form: None,
            toast: None,
            feed: VecDeque::new(),
            hits: Vec::new(),
            effects: Vec::new(),
        }
    }

    pub fn board(&self) -> &Board {
        &self.board
    }

    pub fn set_time(&mut self, now: Time) {
        self.now = now;
        self.toast.take_if(|toast| toast.until <= now);
    }

    pub fn take_effects(&mut self) -> Vec<Effect> {
        std::mem::take(&mut self.effects)
    }

    /// Takes the whole board anew, with its latest events.
    pub fn replace_board(&mut self, board: Board, hosting: Hosting, recent: Vec<Record>) {
        // Only a board that was deleted or salvaged shrinks, and then nothing remembered of it holds.
        let last = self.board.tasks().next_back();
        let is_another = last.is_some_and(|ix| board.get(ix).is_none_or(|task| task.uuid != self.board[ix].uuid));
        if is_another || board.seq() < self.board.seq() {
            (self.selected, self.need, self.mission, self.narrowed, self.jumped_to) = (None, None, None, None, None);
            (self.detail, self.overlay, self.marked, self.graph) = Default::default();
            self.in_flight.clear();
        }
        (self.board, self.hosting) = (board, hosting);
        (self.listing, self.explainer, self.feed, self.hits) = Default::default();
        self.graph.forget();
        self.remember(recent);
    }

    pub fn follow(&mut self, records: Vec<Record>, setup: Option<Box<Setup>>) {
        self.board.follow(&records, setup);
        let calls = |record: &Record| {
            record.is_alert()
                && !matches!(
                    record.event,
                    crate::board::event::Event::Mission(_, crate::board::event::MissionEvent::Ended(_))
                )
        };
        if records.iter().any(calls) {
            self.effects.push(Effect::Bell);
        }
        self.remember(records);
    }

    fn remember(&mut self, records: Vec<Record>) {
        self.feed.extend(records.into_iter().filter(Record::is_notable));
        self.feed.drain(..self.feed.len().saturating_sub(FEED_LENGTH));
    }

    pub fn say(&mut self, text: impl Into<String>) {
        self.toast = Some(Toast { text: text.into(), is_error: false, until: self.now + TOAST_TIME });
    }

    pub fn complain(&mut self, text: impl Into<String>) {
        self.toast = Some(Toast { text: text.into(), is_error: true, until: self.now + TOAST_TIME + TOAST_TIME });
    }

    /// Shows something that must be read, until a key is pressed.
    pub fn announce(&mut self, text: String) {
        match &mut self.overlay {
            Some(Overlay::Notice(earlier)) => *earlier = format!("{earlier}\n\n{text}"),
            Some(_) => self.complain(text),
            None => self.overlay = Some(Overlay::Notice(text)),
        }
    }

    pub(super) fn send(&mut self, command: Command, origin: Option<Overlay>) {
        self.tickets += 1;
        self.in_flight.insert(self.tickets, origin);
        self.effects.push(Effect::Send(self.tickets, command));
    }

    pub fn receive(&mut self, outcome: Outcome) {
        match outcome {
            Outcome::Replied(ticket, reply) => {
                let origin = self.in_flight.remove(&ticket).flatten();
                self.replied(reply, origin);
            }
            Outcome::LaidOut(ticket, layout) => self.graph.receive(ticket, layout),
            Outcome::Diffed(task, diff) => {
                if let Some(detail) = &mut self.detail {
                    detail.receive_diff(task, &diff);
                }
            }
            Outcome::Edited(Ok(text)) => self.replace_text(&text),
            Outcome::Edited(Err(fault)) => self.complain(fault),
        }
    }

    fn replied(&mut self, reply: Result<Reply>, origin: Option<Overlay>) {
        match (reply, origin) {
            (Ok(reply), origin) => {
                if let Some(Overlay::Prompt(prompt)) = origin {
                    self.files.keep_draft(&prompt.draft, "");
                }
                self.say([vec![reply.message], reply.warnings].concat().join("; "));
            }
            (Err(error), Some(Overlay::Prompt(mut prompt))) if self.overlay.is_none() => {
                prompt.refused(error.message, &self.board, self.now);
                self.overlay = Some(Overlay::Prompt(prompt));
            }
            (Err(error), Some(Overlay::Form(mut form))) => {
                form.error = Some(error.sentence());
                form.keep_draft(&mut *self.files);
                match self.overlay {
                    None => self.overlay = Some(Overlay::Form(form)),
                    Some(_) => self.shelved_form = Some(form),
                }
            }
            (Err(error), _) => self.complain(error.sentence()),
        }
    }

    /// Whether leaving would leave work without a host.
    pub fn has_work_in_flight(&self) -> bool {
        let can_start = self.board.queue().lines().any(|(lane, _)| self.board.lane_hold(lane).is_none());
        self.hosting == Hosting::Here
            && (can_start
                || !self.in_flight.is_empty()
                || !self.board.delayed().is_empty()
                || !self.board.with_status(Status::Running).is_empty())
    }

    /// For the terminal's title bar.
    pub fn title(&self) -> String {
        match (self.listing.need_count, self.board.with_status(Status::Running).len()) {
            (0, 0) => "dagboard".to_owned(),
            (0, running) => format!("dagboard: {running} running"),
            (1, _) => "(1) dagboard: 1 needs you".to_owned(),
            (needs, _) => format!("({needs}) dagboard: {needs} need you"),
        }
    }

    /// How soon the screen changes with no key and no news. An idle board sleeps.
    pub fn next_change(&self) -> Option<Millis> {
        let board = &self.board;
        let is_live = |ix: TaskIx| board[ix].live().is_some();
        let shows_a_log = self.detail.as_ref().is_some_and(|detail| is_live(detail.task));
        let is_ticking = !board.with_status(Status::Running).is_empty()
            || !board.delayed().is_empty()
            || !board.cooldowns().is_empty();
        [
            shows_a_log.then_some(Millis(200)),
            is_ticking.then_some(Millis::secs(1)),
            (self.listing.need_count > 0).then_some(Millis::secs(30)),
            self.toast.as_ref().map(|toast| toast.until.since(self.now)),
        ]
        .into_iter()
        .flatten()
        .min()
    }

    pub(super) fn why(&mut self, ix: TaskIx) -> Option<String> {
        self.explainer.of(&self.board, ix, self.now)
    }

    pub(super) fn clock(&self, time: Time) -> String {
        self.zone.to_datetime(time.timestamp()).strftime("%H:%M:%S").to_string()
    }
}
