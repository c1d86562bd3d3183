//! A whole board in one line, for a prompt or a status bar.

use super::forecast::{ForecastView, ForecastWords};
use super::logins::LoginWords;
use crate::base::moment::Calendar;
use crate::base::text::counted;
use crate::board::away::Tally;
use crate::board::{Board, Status};
use crate::engine::forecast::Forecaster;
use serde::Serialize;

#[derive(Serialize)]
pub struct StatusView {
    pub root: String,
    needs: usize,
    quiet: usize,
    to_merge: usize,
    running: usize,
    ready: usize,
    /// Of the tasks that are not archived.
    finished: usize,
    total: usize,
    hosted: bool,
    /// It has work that would go on under a host.
    #[serde(skip)]
    pub lacks_host: bool,
    /// Null unless the work is moving.
    forecast: Option<ForecastView>,
    pub line: String,
}

impl StatusView {
    pub fn new(root: String, board: &Board, hosted: bool, calendar: &Calendar) -> StatusView {
        let Tally { needs, to_merge, running, finished, total } = board.tally();
        let ready = board.with_status(Status::Ready).len();
        let quiet = board.quiet().count();
        let forecast = (hosted && running + ready > 0).then(|| Forecaster::of(board, calendar.now).forecast(None, &[]));

        let counts = [
            (needs, if needs == 1 { "needs you" } else { "need you" }),
            (quiet, "quiet"),
            (to_merge, "to merge"),
            (running, "running"),
        ];
        let mut parts: Vec<String> =
            counts.into_iter().filter(|(count, _)| *count > 0).map(|(count, what)| format!("{count} {what}")).collect();
        let stranded = board.stranded_merges().count();
        parts.extend((stranded > 0).then(|| format!("{} stalled", counted(stranded, "merge"))));
        parts.extend(
            board.login_signs(calendar).into_iter().filter(|(_, is_pressing)| *is_pressing).map(|(sign, _)| sign),
        );
        parts.extend((finished < total).then(|| format!("{finished}/{total} finished")));
        parts.extend(forecast.as_ref().and_then(|forecast| forecast.expected_end(calendar)));
        let lacks_host = !hosted && (running + ready > 0 || stranded > 0);
        parts.extend(lacks_host.then(|| "no host".to_owned()));
        StatusView {
            root,
            needs,
            quiet,
            to_merge,
            running,
            ready,
            finished,
            total,
            hosted,
            lacks_host,
            forecast: forecast.map(|forecast| ForecastView::new(board, &forecast)),
            line: if parts.is_empty() { "idle".to_owned() } else { parts.join(", ") },
        }
    }
}
