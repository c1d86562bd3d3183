//! Keeping the forecast fresh. Another thread works it out, for at most a tenth of the time.

use super::App;
use crate::base::units::{Millis, Time};
use crate::board::Status;
use crate::engine::forecast::Outlook;
use crate::ui::effect::Effect;

/// An overdue task moves the end with no event.
const GOOD_FOR: Millis = Millis::secs(30);
const REST_FACTOR: u64 = 9;

#[derive(Default)]
pub struct Forecasts {
    /// Whether the board has changed since the last was asked for.
    pub is_stale: bool,
    /// The ticket of the one that is being worked out.
    pub awaited: Option<u64>,
    asked_at: Time,
    rests_until: Time,
}

impl App {
    /// When the next forecast is to be asked for.
    pub(super) fn forecast_due(&self) -> Option<Time> {
        let Forecasts { is_stale, awaited, asked_at, rests_until } = self.forecasts;
        let is_running = !self.model.board.with_status(Status::Running).is_empty();
        let due = if is_stale { Some(rests_until) } else { is_running.then_some(rests_until.max(asked_at + GOOD_FOR)) };
        // A clock that was set back must not put it off.
        due.filter(|_| awaited.is_none() && self.model.past.is_none())
            .map(|due| if self.model.real_time < asked_at { self.model.real_time } else { due })
    }

    pub(super) fn ask_for_forecast(&mut self) {
        if self.forecast_due().is_none_or(|due| due > self.model.real_time) {
            return;
        }
        self.forecasts = Forecasts { asked_at: self.model.real_time, ..Forecasts::default() };
        let board = &self.model.board;
        if board.missions().all(|ix| board[ix].end.is_some()) {
            self.model.outlook = None;
            return;
        }
        self.last_ticket += 1;
        self.forecasts.awaited = Some(self.last_ticket);
        self.effects.push(Effect::Forecast(self.last_ticket));
    }

    pub(super) fn take_forecast(&mut self, ticket: u64, outlook: Outlook) {
        if self.forecasts.awaited.take_if(|awaited| *awaited == ticket).is_some() {
            let took = self.model.real_time.since(self.forecasts.asked_at);
            self.forecasts.rests_until =
                self.model.real_time + Millis(took.0.saturating_mul(REST_FACTOR)).min(GOOD_FOR);
            self.model.outlook = Some(outlook);
        }
    }
}
