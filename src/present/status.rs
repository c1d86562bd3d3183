//! A whole board in one line, for a prompt or a status bar.

use super::forecast::{ForecastView, ForecastWords};
use super::logins::LoginWords;
use crate::base::moment::Calendar;
use crate::base::text::counted;
use crate::board::away::Need;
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
    /// Of the missions that have not ended.
    finished: usize,
    total: usize,
    hosted: bool,
    /// Null unless the work is moving.
    forecast: Option<ForecastView>,
    pub line: String,
}

impl StatusView {
    pub fn new(root: String, board: &Board, hosted: bool, calendar: &Calendar) -> StatusView {
        let (ready_to_merge, stopped): (Vec<Need>, Vec<Need>) = board
            .awaiting_merge()
            .map(Need::Merge)
            .partition(|need| need.task().is_some_and(|ix| board.is_ready_to_merge(ix)));
        let needs = board.needs().count() + board.outage_witnesses().count() + stopped.len();
        let open = || board.missions().filter(|&ix| board[ix].end.is_none());
        let total = open().map(|ix| board.size(ix)).sum();
        let finished = total - open().map(|ix| board.unfinished(ix)).sum::<usize>();
        let [running, ready] = [Status::Running, Status::Ready].map(|status| board.with_status(status).len());
        let quiet = board.quiet().count();
        let forecast = (hosted && running + ready > 0).then(|| Forecaster::of(board, calendar.now).forecast(None, &[]));

        let counts = [
            (needs, if needs == 1 { "needs you" } else { "need you" }),
            (quiet, "quiet"),
            (ready_to_merge.len(), "to merge"),
            (running, "running"),
        ];
        let mut parts: Vec<String> =
            counts.into_iter().filter(|(count, _)| *count > 0).map(|(count, what)| format!("{count} {what}")).collect();
        let stranded = board.stranded_merges().count();
        parts.extend((stranded > 0).then(|| format!("{} stalled", counted(stranded, "merge"))));
        parts.extend(
            board.login_signs(calendar).into_iter().filter(|(_, is_pressing)| *is_pressing).map(|(sign, _)| sign),
        );
        parts.extend((total > 0).then(|| format!("{finished}/{total} finished")));
        parts.extend(forecast.as_ref().and_then(|forecast| forecast.expected_end(calendar)));
        parts.extend((!hosted && running + ready > 0).then(|| "no host".to_owned()));
        StatusView {
            root,
            needs,
            quiet,
            to_merge: ready_to_merge.len(),
            running,
            ready,
            finished,
            total,
            hosted,
            forecast: forecast.map(|forecast| ForecastView::new(board, &forecast)),
            line: if parts.is_empty() { "idle".to_owned() } else { parts.join(", ") },
        }
    }
}
