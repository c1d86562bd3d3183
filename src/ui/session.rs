//! The screen's loop for one board: keys and the host's news go in, frames and commands come out.

use super::Guide;
use super::console::{Console, FRAME, Input};
use super::effect::QuitChoice;
use super::seat::{Seat, StartHost};
use crate::base::error::Result;
use crate::base::paths::BoardPaths;
use crate::base::sys;
use crate::base::units::Millis;
use crate::client::watch::{Update, Watch};
use crate::protocol::host::Subscription;
use crate::settings::ScreenSettings;
use std::time::Instant;

/// When the person last looked is written at most this often.
const LOOK_PRECISION: Millis = Millis::secs(10);

/// What the screen says as it opens.
pub struct Opening {
    /// Shown in passing.
    pub news: Option<String>,
    /// Warnings and repairs, which stay until they are read.
    pub notices: Vec<String>,
    pub guide: Option<Guide>,
}

/// Shows the board until the person leaves it.
pub fn run(
    paths: &BoardPaths,
    settings: &ScreenSettings,
    watch: &Watch,
    subscription: Subscription,
    opening: Opening,
) -> Result<QuitChoice> {
    let mut console = Console::open(settings, |inputs| {
        let updates = inputs.clone();
        watch.follow(subscription, move |update| updates.send(Input::Board(0, update)).is_ok());
    })?;
    let mut seat = Seat::new(paths, 0, &console, opening.news.is_none());
    seat.app.set_guide(opening.guide);
    for notice in std::mem::take(&mut console.faults).into_iter().chain(opening.notices) {
        seat.app.show_notice(notice);
    }
    if let Some(news) = opening.news {
        seat.app.show_info(news);
    }
    let choice = work(&mut console, &mut seat, &|_| Ok(watch.ensure_host()?.1));
    drop(console);
    seat.leave();
    choice
}

fn work(console: &mut Console, seat: &mut Seat, start_host: StartHost) -> Result<QuitChoice> {
    let mut drawn = Instant::now();
    let mut due = None;
    // A key that is typed before the board has come is for the board.
    let mut early_key = None;
    loop {
        let input = console.next(due);
        seat.app.set_time(sys::now());
        let is_key = matches!(input, Some(Input::Terminal(_)));
        let is_urgent = !matches!(input, Some(Input::Board(_, Update::Changed(..))));
        match input {
            Some(key @ Input::Terminal(_)) if !seat.has_board => early_key = Some(key),
            Some(Input::Terminal(typed)) => seat.app.handle_typed(typed),
            Some(Input::Board(_, update)) => seat.update(update)?,
            Some(Input::EffectResult(_, result)) => seat.receive(result)?,
            Some(Input::HangUp) => return Ok(seat.hung_up()),
            Some(Input::Summary(..)) | None => {}
        }
        if !seat.has_board {
            continue;
        }
        let _ = early_key.take().map(|key| console.inputs.send(key).is_ok());
        if let Some(choice) = seat.run_effects(console, is_key, start_host)? {
            return Ok(choice);
        }
        if is_key {
            console.read_on();
        }
        seat.note_look(LOOK_PRECISION);
        if !is_urgent && drawn.elapsed() < FRAME {
            due = Some(drawn + FRAME);
            continue;
        }
        if console.draw(seat.app.title(), |buffer| seat.app.draw(buffer)).is_err() {
            return Ok(seat.hung_up());
        }
        // Drawing can ask for a layout.
        seat.run_effects(console, false, start_host)?;
        drawn = Instant::now();
        due = seat.app.next_change().map(|span| drawn + span.duration());
    }
}
