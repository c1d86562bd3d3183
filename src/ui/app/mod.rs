//! The screen as a whole. It routes input to the components, and carries out what they request.

mod frame;
mod guest;
mod input;
mod outlook;
mod past;
mod presence;
mod requests;
mod shelf;

use super::Guide;
use super::canvas::ClickMap;
use super::component::{Loaded, Overlay};
use super::effect::{Effect, EffectResult};
use super::files::Files;
use super::keys::KeyMap;
use super::model::Model;
use super::overlays::Notice;
use super::selection::Selection;
use super::theme::Theme;
use super::toast::Toast;
use super::views::Views;
use crate::base::error::Result;
use crate::base::units::{Millis, Time};
use crate::board::Board;
use crate::board::event::Record;
use crate::board::setup::Setup;
use crate::client::watch::Hosting;
use crate::engine::command::Reply;
use ratatui::layout::Position;
use std::collections::BTreeMap;
use std::rc::Rc;

pub struct App {
    model: Model,
    selection: Selection,
    views: Views,
    overlay: Option<Box<dyn Overlay>>,
    /// An overlay that was left unfinished.
    shelved: Option<Box<dyn Overlay>>,
    /// By ticket, the overlays whose commands have not been answered.
    submitted: BTreeMap<u64, Box<dyn Overlay>>,
    last_ticket: u64,
    toast: Option<Toast>,
    /// Of the last frame.
    clicks: ClickMap,
    /// Where the mouse was last pressed or dragged to.
    pointer: Option<Position>,
    effects: Vec<Effect>,

    journey: past::Journey,
    presence: presence::Presence,
    forecasts: outlook::Forecasts,
    /// It stays set after a failure, so that nothing is tried again at every frame.
    is_unshelving: bool,
    /// The keys that are coming in began in a box, all at once.
    is_pasting: bool,
}

impl App {
    pub fn new(theme: Theme, keys: KeyMap, zone: jiff::tz::TimeZone, files: Box<dyn Files>) -> App {
        App {
            model: Model::new(theme, keys, zone, files),
            selection: Selection::default(),
            views: Views::new(),
            overlay: None,
            shelved: None,
            submitted: BTreeMap::new(),
            last_ticket: 0,
            toast: None,
            clicks: ClickMap::default(),
            pointer: None,
            effects: Vec::new(),
            journey: Default::default(),
            presence: Default::default(),
            forecasts: Default::default(),
            is_unshelving: false,
            is_pasting: false,
        }
    }

    /// As it is now, whatever the screen shows.
    pub fn board(&self) -> &Board {
        self.model.present()
    }

    pub fn has_work_in_flight(&self) -> bool {
        self.model.has_work_in_flight()
    }

    pub fn set_guide(&mut self, guide: Option<Guide>) {
        self.model.guide = guide;
    }

    pub fn set_time(&mut self, now: Time) {
        self.model.real_time = now;
        if self.model.past.is_none() {
            self.model.now = now;
        }
        self.toast.take_if(|toast| toast.until <= now);
    }

    pub fn take_effects(&mut self) -> Vec<Effect> {
        std::mem::take(&mut self.effects)
    }

    /// Takes the whole board anew, with its latest events.
    pub fn replace_board(&mut self, board: Board, hosting: Hosting, recent: Vec<Record>) {
        self.return_to_present();
        self.forecasts.is_stale = true;
        if !self.model.is_continued_by(&board) {
            self.model.outlook = None;
            self.forecasts.awaited = None;
            self.selection.forget_board();
            self.views.forget_board();
            self.overlay = None;
            self.submitted.clear();
            self.model.unanswered.clear();
        }
        self.model.replace_board(board, hosting, recent);
        self.views.drop_caches();
        self.clicks = ClickMap::default();
    }

    pub fn follow(&mut self, records: Vec<Record>, setup: Option<Box<Setup>>) {
        let news: Vec<Record> = records.iter().filter(|record| presence::is_worth_telling(record)).cloned().collect();
        self.journey.follow(&records);
        self.model.follow(records, setup);
        self.forecasts.is_stale = true;
        self.raise_alarm(&news);
    }

    pub fn show_info(&mut self, text: String) {
        self.toast = Some(Toast::info(text, self.model.real_time));
    }

    pub fn show_error(&mut self, text: String) {
        self.toast = Some(Toast::error(text, self.model.real_time));
    }

    /// Shows something that must be read, until a key is pressed.
    pub fn show_notice(&mut self, text: String) {
        let Some(overlay) = &mut self.overlay else {
            self.overlay = Some(Box::new(Notice::new(text)));
            return;
        };
        if !overlay.add_notice(&text) {
            self.show_error(text);
        }
    }

    pub fn receive(&mut self, result: EffectResult) {
        match result {
            EffectResult::Replied(ticket, reply) => self.receive_reply(ticket, reply),
            EffectResult::LaidOut(ticket, layout) => self.views.receive(&Loaded::Layout(ticket, layout.map(Rc::new))),
            EffectResult::Diffed(task, diff) => self.views.receive(&Loaded::Diff(task, diff.into())),
            EffectResult::Forecast(ticket, outlook) => self.take_forecast(ticket, *outlook),
            EffectResult::Events(since, Ok(records)) => self.views.receive(&Loaded::Events(since, records)),
            EffectResult::Unshelved(Ok(unpacked)) => {
                self.is_unshelving = false;
                self.take_in(unpacked);
            }
            EffectResult::Events(_, Err(error)) | EffectResult::Unshelved(Err(error)) => {
                self.show_error(error.sentence())
            }
            EffectResult::Recalled(recalled) => self.set_out(recalled),
            EffectResult::Edited(Ok(text)) => self.replace_text(&text),
            EffectResult::Edited(Err(fault)) => self.show_error(fault),
        }
    }

    fn receive_reply(&mut self, ticket: u64, reply: Result<Reply>) {
        self.model.unanswered.remove(&ticket);
        if reply.is_err() {
            self.return_to_present();
        }
        match (reply, self.submitted.remove(&ticket)) {
            (Ok(reply), sender) => {
                if let Some(sender) = sender {
                    self.carry_out(sender.accepted());
                }
                self.show_info([vec![reply.message], reply.warnings].concat().join("; "));
            }
            (Err(error), Some(mut sender)) if self.overlay.is_none() || sender.can_be_shelved() => {
                let requests = sender.refused(error, &self.model);
                match self.overlay {
                    None => self.overlay = Some(sender),
                    Some(_) => self.shelved = Some(sender),
                }
                self.carry_out(requests);
            }
            (Err(error), _) => self.show_error(error.sentence()),
        }
    }

    /// For the terminal's title bar.
    pub fn title(&mut self) -> String {
        self.refresh();
        match (self.model.listing.tally.needs, self.model.running_count()) {
            _ if self.model.past.is_some() => "dagboard: the past".to_owned(),
            (0, 0) => "dagboard".to_owned(),
            (0, running) => format!("dagboard: {running} running"),
            (1, _) => "(1) dagboard: 1 needs you".to_owned(),
            (needs, _) => format!("({needs}) dagboard: {needs} need you"),
        }
    }

    /// How soon the screen changes with no key and no news. An idle board sleeps.
    pub fn next_change(&self) -> Option<Millis> {
        let toast_end = self.toast.as_ref().map(|toast| toast.until.since(self.model.real_time));
        let forecast = self.forecast_due().map(|due| due.since(self.model.real_time));
        [self.views.front().next_change(&self.model), self.model.next_tick(), toast_end, forecast]
            .into_iter()
            .flatten()
            .min()
    }

    /// Brings the listing up to date with the board and the filter, and the selection with the listing.
    fn refresh(&mut self) {
        self.model.listing.refresh(&self.model.board, &self.selection.filter);
        self.selection.keep_within(&self.model.listing);
    }
}
