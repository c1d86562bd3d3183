//! A forecast in words and as JSON.

use super::logins::window_words;
use super::need::NeedWords;
use crate::base::moment::Calendar;
use crate::base::text::{counted, listed};
use crate::base::units::Millis;
use crate::board::Board;
use crate::engine::forecast::{Forecast, Gain, Shortage, Span, Stop, StopKind};
use extend::ext;
use serde::Serialize;

const MINUTE: u64 = 60_000;

/// A span as JSON. All are seconds.
#[derive(Serialize)]
pub struct SpanView {
    /// Null where there is too little to go by.
    seconds: Option<f64>,
    /// The least and the most, where most durations are guesses.
    range: Option<[f64; 2]>,
    is_lower_bound: bool,
}

impl From<Span> for SpanView {
    fn from(span: Span) -> SpanView {
        let (typical, range) = match span {
            Span::About(time) | Span::AtLeast(time) => (Some(time), None),
            Span::Between { least, typical, most } => (Some(typical), Some([least, most].map(Millis::as_secs_f64))),
            Span::Unknown => (None, None),
        };
        SpanView { seconds: typical.map(Millis::as_secs_f64), range, is_lower_bound: matches!(span, Span::AtLeast(_)) }
    }
}

#[derive(Serialize)]
pub struct ForecastView {
    #[serde(flatten)]
    span: SpanView,
    stops_at: Vec<String>,
    /// The same, each with its kind.
    stops: Vec<StopView>,
    finishes: usize,
    guessed: usize,
    unfinished: usize,
    /// The missions whose coordinators will plan more than is known.
    open_ended: Vec<String>,
    runs_out: Vec<ShortageView>,
}

#[derive(Serialize)]
struct ShortageView {
    login: String,
    window: String,
    at: String,
    resets_at: String,
}

#[derive(Serialize)]
struct StopView {
    id: Option<String>,
    mission: String,
    kind: StopKind,
    is_reached: bool,
}

impl ForecastView {
    pub fn new(board: &Board, forecast: &Forecast) -> ForecastView {
        let stop = |stop: &Stop| StopView {
            id: stop.need.task().map(|ix| board[ix].id.clone()),
            mission: board[stop.need.mission(board)].name.clone(),
            kind: stop.kind,
            is_reached: stop.is_reached,
        };
        let shortage = |Shortage { login, window, at, resets }: &Shortage| ShortageView {
            login: login.clone(),
            window: window.clone(),
            at: at.rfc3339(),
            resets_at: resets.rfc3339(),
        };
        ForecastView {
            runs_out: forecast.shortages.iter().map(shortage).collect(),
            span: forecast.span.into(),
            stops_at: forecast.stops.iter().map(|stop| stop.need.name(board)).collect(),
            stops: forecast.stops.iter().map(stop).collect(),
            finishes: forecast.finishes,
            guessed: forecast.guessed,
            unfinished: forecast.left,
            open_ended: forecast.open_ended.iter().map(|&ix| board[ix].name.clone()).collect(),
        }
    }
}

#[derive(Serialize)]
pub struct GainView {
    tasks: usize,
    #[serde(flatten)]
    span: SpanView,
}

impl From<Gain> for GainView {
    fn from(gain: Gain) -> GainView {
        GainView { tasks: gain.tasks, span: gain.span.unwrap_or(Span::About(Millis::ZERO)).into() }
    }
}

#[ext(pub, name = GainWords)]
impl Gain {
    /// `frees 3 tasks, about 35m of work`. `None` if no worker would run.
    fn summary(self) -> Option<String> {
        let tasks = counted(self.tasks, "task");
        Some(match (self.tasks, self.span?) {
            (0, Span::Unknown) => return None,
            (0, span) => format!("frees {span} of work"),
            (_, Span::Unknown) => format!("frees {tasks}"),
            (_, span) => format!("frees {tasks}, {span} of work"),
        })
    }
}

#[ext(pub, name = StopKindWords)]
impl StopKind {
    fn phrase(self) -> &'static str {
        match self {
            StopKind::Question => "a question",
            StopKind::Review => "a review",
            StopKind::Permission => "a permission",
            StopKind::Budget => "a budget",
            StopKind::Plan => "a plan to approve",
            StopKind::Timeout => "a timeout",
            StopKind::Failure => "a failure",
        }
    }
}

#[ext(pub, name = ForecastWords)]
impl Forecast {
    fn verb(&self) -> &'static str {
        if self.left == 0 || self.stops.is_empty() && !self.open_ended.is_empty() { "ends" } else { "stops" }
    }

    /// `ends ~14:30`. `None` if nothing moves, or nothing is known.
    fn expected_end(&self, calendar: &Calendar) -> Option<String> {
        let at = |time: Millis| calendar.show(self.from + time);
        let when = match self.span {
            _ if self.runs == 0 => return None,
            Span::Unknown => return None,
            Span::AtLeast(time) if time.0 < MINUTE => return None,
            Span::About(time) | Span::Between { most: time, .. } if time.0 < MINUTE => "soon".to_owned(),
            Span::About(time) => format!("~{}", at(time)),
            Span::Between { least, most, .. } => format!("{}-{}", at(least), at(most)),
            Span::AtLeast(time) => format!("after {}", at(time)),
        };
        Some(format!("{} {when}", self.verb()))
    }

    /// How long the work goes on by itself, and how far it gets.
    fn headline(&self, calendar: &Calendar) -> String {
        if self.runs == 0 {
            return if self.left == 0 { "No work is left." } else { "Nothing can move without you." }.to_owned();
        }
        let end = self.expected_end(calendar).map(|end| format!(" ({end})")).unwrap_or_default();
        let left = self.left.saturating_sub(self.reviews);
        let left = if left == 0 { String::new() } else { format!(", leaving {left}") };
        let yields = match (self.finishes, self.reviews) {
            (finishes, 0) => format!("finishes {}", counted(finishes, "task")),
            (0, reviews) => format!("brings {} to review", counted(reviews, "task")),
            (finishes, reviews) => format!("finishes {} and brings {reviews} to review", counted(finishes, "task")),
        };
        format!("Work goes on for {}{end} and {yields}{left}.", self.span)
    }

    fn shortage_words(&self, calendar: &Calendar) -> Vec<String> {
        let words = |Shortage { login, window, at, resets }: &Shortage| {
            let [at, resets] = [at, resets].map(|time| calendar.show(*time));
            format!("The {} window of {login} is likely to run out ~{at}, and resets {resets}.", window_words(window))
        };
        self.shortages.iter().map(words).collect()
    }

    /// What the figures rest on, where that is little.
    fn caveats(&self, board: &Board) -> Vec<String> {
        let guesses = (self.guessed > 0).then(|| {
            let are = if self.guessed == 1 { "is a guess" } else { "are guesses" };
            format!(
                "{} of {} {are}; an `estimate` or a first run would tell.",
                self.guessed,
                counted(self.runs, "duration")
            )
        });
        let open_ended = (!self.open_ended.is_empty()).then(|| {
            let names = listed(self.open_ended.iter().map(|&ix| &board[ix].name), 3);
            format!("What the coordinator of {names} plans next is not known.")
        });
        guesses.into_iter().chain(open_ended).collect()
    }
}

#[ext(pub, name = StopWords)]
impl Stop {
    /// `a question: Which currency?`
    fn summary(&self, board: &Board, calendar: &Calendar) -> String {
        let point = match self.need.task() {
            _ if self.is_reached => Some(self.need.point(board, calendar.now)),
            _ if self.kind == StopKind::Timeout => {
                Some("it is expected to take longer than its `timeout` allows".to_owned())
            }
            Some(ix) => board.known_question(ix),
            None => None,
        };
        let point =
            point.filter(|point| !point.is_empty()).map(|point| format!(": {}", crate::base::text::gist(&point, 200)));
        format!("{}{}{}", self.kind.phrase(), if self.is_reached { ", now" } else { "" }, point.unwrap_or_default())
    }
}
