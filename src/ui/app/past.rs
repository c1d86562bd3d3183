//! Stepping through the board's history. The model's board is swapped for one of the past, and the present goes on aside.

use super::App;
use crate::base::error::Result;
use crate::base::moment::Moment;
use crate::board::away::History;
use crate::board::event::Record;
use crate::board::setup::Setup;
use crate::present::feed::{EventView, RecordNews};
use crate::ui::canvas::ClickMap;
use crate::ui::effect::{Effect, HistoryCursor};
use crate::ui::model::Past;

#[derive(Clone, Copy)]
pub enum Destination {
    /// This many notable events back.
    Earlier(usize),
    Later,
    At(Moment),
}

#[derive(Default)]
pub enum Journey {
    #[default]
    None,
    /// The history is being read. `missed` came meanwhile.
    Preparing {
        to: Destination,
        missed: Vec<Record>,
    },
    UnderWay(History),
}

impl Journey {
    pub fn follow(&mut self, records: &[Record]) {
        match self {
            Journey::None => {}
            Journey::Preparing { missed, .. } => missed.extend_from_slice(records),
            Journey::UnderWay(history) => history.extend(records),
        }
    }
}

impl App {
    pub(super) fn travel(&mut self, destination: Destination) {
        match (&mut self.journey, destination) {
            (Journey::UnderWay(_), _) => self.go_to(destination),
            (Journey::Preparing { to: Destination::Earlier(steps), .. }, Destination::Earlier(more)) => *steps += more,
            (_, Destination::Later) => {
                self.journey = Journey::None;
                self.show_info("this is the present".to_owned());
            }
            _ if self.model.board.seq() == 0 => self.show_info("nothing has happened yet".to_owned()),
            _ => {
                self.journey = Journey::Preparing { to: destination, missed: Vec::new() };
                self.effects.push(Effect::Recall);
                self.show_info("reading the history…".to_owned());
            }
        }
    }

    pub(super) fn set_out(&mut self, recalled: Result<Box<HistoryCursor>>) {
        let Journey::Preparing { to, missed } = &mut self.journey else { return };
        let (to, missed) = (*to, std::mem::take(missed));
        self.journey = Journey::None;
        let HistoryCursor { mut history, mut board } = match recalled {
            Ok(recalled) => *recalled,
            Err(error) => return self.show_error(error.sentence()),
        };
        history.extend(&missed);
        // The person has turned to something else, or this is the answer to an earlier wish.
        if self.overlay.is_some() || history.last_seq() != self.model.board.seq() {
            return;
        }
        history.place(&mut board, history.last_seq());
        board.setup = Setup::for_the_past(&self.model.board.setup);
        let present = self.model.swap_board(board);
        self.model.past = Some(Past { present, caption: String::new() });
        self.journey = Journey::UnderWay(history);
        self.toast = None;
        self.views.drop_caches();
        self.views.leave_digest();
        self.go_to(to);
    }

    fn go_to(&mut self, destination: Destination) {
        let Journey::UnderWay(history) = &mut self.journey else { return };
        let from = self.model.board.seq();
        let moment = match destination {
            Destination::Earlier(steps) => Moment::Event((0..steps).fold(from, |seq, _| step_back(history, seq))),
            Destination::Later => Moment::Event(step_on(history, from)),
            Destination::At(moment) => moment,
        };
        let seq = history.seq_at(moment);
        if seq == history.last_seq() && matches!(destination, Destination::Later) {
            return self.return_to_present();
        }
        let board = &mut self.model.board;
        let size = (board.task_count(), board.missions().len());
        history.place(board, seq);
        let has_shrunk = board.task_count() < size.0 || board.missions().len() < size.1;
        let seq = board.seq();
        self.model.now = history.time_of(moment, seq).min(self.model.real_time);
        self.model.replace_feed(history.up_to(seq));
        let caption = self.model.feed.back().map(|record| {
            let event = EventView::new(&self.model.board, record);
            format!("{} {}", event.subject(), event.sentence())
        });
        if let Some(past) = &mut self.model.past {
            past.caption = caption.unwrap_or_default();
        }
        self.views.close_detail();
        self.clicks = ClickMap::default();
        if has_shrunk {
            let task = self.selection.task.filter(|&ix| self.model.board.get(ix).is_some());
            self.selection.forget_board();
            self.selection.task = task;
            self.views.forget_board();
        }
    }

    pub(super) fn return_to_present(&mut self) {
        let journey = std::mem::take(&mut self.journey);
        let (Journey::UnderWay(history), Some(past)) = (journey, self.model.past.take()) else { return };
        self.model.swap_board(past.present);
        self.model.replace_feed(history.up_to(history.last_seq()));
        self.model.now = self.model.real_time;
        self.views.drop_caches();
        self.clicks = ClickMap::default();
        self.refresh();
    }
}

/// Where the board stands once `record` has had the consequences that it had at once.
fn settled(history: &History, record: &Record) -> u64 {
    let consequences = history.after(record.seq).iter().take_while(|next| next.at == record.at && !next.is_notable());
    consequences.last().unwrap_or(record).seq
}

/// It stays at the first notable event.
fn step_back(history: &History, seq: u64) -> u64 {
    let mut notable = history.up_to(seq).iter().rev().filter(|record| record.is_notable());
    notable.nth(1).map_or(seq, |record| settled(history, record))
}

fn step_on(history: &History, seq: u64) -> u64 {
    let mut notable = history.after(seq).iter().filter(|record| record.is_notable());
    notable.next().filter(|_| notable.next().is_some()).map_or(history.last_seq(), |record| settled(history, record))
}
