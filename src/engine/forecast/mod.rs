//! When the work will end or stop, found by running the engine ahead on a copy of the board.

mod course;
mod durations;

use crate::base::units::{Millis, Time};
use crate::board::away::Need;
use crate::board::logins::Window;
use crate::board::mission::Approval;
use crate::board::plans::references;
use crate::board::setup::{Scope, Setup};
use crate::board::task::{Attempt, BlockKind, Outcome};
use crate::board::{Board, MissionIx, Snapshot, TaskIx};
use course::Course;
use durations::{Durations, Grounds, Pace};
use std::collections::BTreeMap;
use std::fmt::{self, Display, Formatter};
use std::sync::Arc;

/// Each answer's gain takes a run of its own. They stop after this many tasks in all, so a large board stays quick.
const GAIN_STEPS: usize = 40_000;
const MOST_GAINS: usize = 50;

/// What a person can be supposed to have answered.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Subject {
    Task(TaskIx),
    Mission(MissionIx),
}

/// A length of time, no more exact than its grounds.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Span {
    About(Millis),
    /// Most of the durations are guesses.
    Between {
        least: Millis,
        typical: Millis,
        most: Millis,
    },
    /// Some of the work has nothing to go by, or is not planned yet.
    AtLeast(Millis),
    Unknown,
}

#[derive(Clone, Copy, Debug, PartialEq, serde::Serialize, strum::IntoStaticStr)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum StopKind {
    Question,
    Review,
    Permission,
    Budget,
    Plan,
    Timeout,
    Failure,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Stop {
    pub need: Need,
    pub kind: StopKind,
    /// It needs a person already.
    pub is_reached: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Forecast {
    pub from: Time,
    /// Until nothing more can move.
    pub span: Span,
    pub stops: Vec<Stop>,
    pub finishes: usize,
    /// How many more tasks will have been brought to review.
    pub reviews: usize,
    /// How many tasks run, and how many of their durations are guesses.
    pub runs: usize,
    pub guessed: usize,
    /// How many tasks are then unfinished.
    pub left: usize,
    pub open_ended: Vec<MissionIx>,
    pub shortages: Vec<Shortage>,
}

/// A login's window that is likely to run out while there is still work for it. The span does not count that wait.
#[derive(Clone, Debug, PartialEq)]
pub struct Shortage {
    pub login: String,
    pub window: String,
    pub at: Time,
    pub resets: Time,
}

/// What one answer lets run.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Gain {
    /// Not counting the task that is answered.
    pub tasks: usize,
    /// Until the last of that work ends. `None` if no worker is to run.
    pub span: Option<Span>,
}

/// A forecast, with the gains of the first needs in the inbox.
#[derive(Clone, Debug)]
pub struct Outlook {
    pub forecast: Forecast,
    pub gains: BTreeMap<Need, Gain>,
}

pub struct Forecaster {
    board: Board,
    now: Time,
    durations: Durations,
}

impl Forecaster {
    /// It supposes a host for all the work, with `jobs` slots if that is given.
    pub fn new(mut stored: Snapshot, mut setup: Setup, now: Time, jobs: Option<usize>) -> Forecaster {
        setup.scope = Scope::Everything;
        if let Some(jobs) = jobs {
            setup.rules.jobs = jobs;
            setup.mission_jobs.clear();
        }
        // The supposed workers leave no results, so nothing may depend on what is in one.
        let open: Vec<TaskIx> =
            stored.tasks.iter().filter(|(_, task)| !task.status().is_finished()).map(|(ix, _)| ix).collect();
        for ix in open {
            let task = &mut stored.tasks[ix];
            if task.spec.expects.is_some() || !references::referenced(&task.spec).is_empty() {
                let spec = Arc::make_mut(&mut Arc::make_mut(task).spec);
                (spec.expects, spec.literal) = (None, true);
            }
            if let Some(question) = task.spec.question().filter(|_| task.early_answer.is_some()).map(str::to_owned) {
                Arc::make_mut(task).early_answer.iter_mut().for_each(|early| early.question = question.clone());
            }
        }
        let board = Board::restore(stored, setup);
        Forecaster { durations: Durations::of(&board), board, now }
    }

    pub fn of(board: &Board, now: Time) -> Forecaster {
        Forecaster::new(board.stored().clone(), board.setup.clone(), now, None)
    }

    /// All of the board runs, as its missions share the slots. `mission` picks what is reported.
    pub fn forecast(&self, mission: Option<MissionIx>, answered: &[Subject]) -> Forecast {
        self.summarise(&self.run(Pace::Typical, answered), mission, answered)
    }

    pub fn outlook(&self) -> Outlook {
        let unaided = self.run(Pace::Typical, &[]);
        let open: usize = self.board.missions().map(|ix| self.board.unfinished(ix)).sum();
        let affordable = (GAIN_STEPS / open.max(1)).clamp(1, MOST_GAINS);
        let needs = self.board.inbox().into_iter().map(|item| item.need).filter(|need| need.holds_up_work());
        let gains = needs.take(affordable).map(|need| (need, self.gain(need, &unaided))).collect();
        Outlook { forecast: self.summarise(&unaided, None, &[]), gains }
    }

    fn run(&self, pace: Pace, answered: &[Subject]) -> Course {
        Course::run(self.board.clone(), self.now, &self.durations, pace, answered)
    }

    fn summarise(&self, course: &Course, mission: Option<MissionIx>, answered: &[Subject]) -> Forecast {
        let is_wanted = |ix: &MissionIx| mission.is_none_or(|only| only == *ix);
        let missions = || self.board.missions().filter(is_wanted);
        let ran: Vec<TaskIx> = course.ran.keys().copied().filter(|&ix| is_wanted(&course.board[ix].mission)).collect();
        let done = |board: &Board| missions().map(|ix| board.count(ix, crate::board::Status::Done)).sum::<usize>();
        Forecast {
            from: self.now,
            span: self.span(course, &ran, answered),
            stops: self.stops(course, mission),
            finishes: done(&course.board).saturating_sub(done(&self.board)),
            reviews: ran.iter().filter(|&&ix| course.board[ix].block_kind() == Some(BlockKind::Review)).count(),
            runs: ran.len(),
            guessed: ran.iter().filter(|ix| course.ran[ix].1 != Grounds::Known).count(),
            left: missions().filter(|&ix| course.board[ix].end.is_none()).map(|ix| course.board.unfinished(ix)).sum(),
            open_ended: course.open_ended.iter().copied().filter(is_wanted).collect(),
            shortages: self.shortages(course, &ran),
        }
    }

    fn shortages(&self, course: &Course, ran: &[TaskIx]) -> Vec<Shortage> {
        let works_at = |login: &str, at: Time| {
            ran.iter().any(|&ix| {
                let (ended, grounds) = course.ran[&ix];
                let is_of_login = course.board[ix].agent().is_some_and(|agent| course.board.login_of(agent) == login);
                is_of_login && (ended > at || grounds == Grounds::None)
            })
        };
        let windows =
            self.board.quotas().iter().flat_map(|(login, quota)| quota.current(self.now).map(move |it| (login, it)));
        let shortage = |(login, (name, window)): (&String, (&String, &Window))| {
            let at = window.runs_out(self.now).filter(|&at| works_at(login, at))?;
            Some(Shortage { login: login.clone(), window: name.clone(), at, resets: window.end() })
        };
        windows.filter_map(shortage).collect()
    }

    /// In the order that they are reached.
    fn stops(&self, course: &Course, mission: Option<MissionIx>) -> Vec<Stop> {
        let end = &course.board;
        let is_parked = |ix: TaskIx| !end[ix].does_the_work() && course.ran.contains_key(&ix);
        let is_real = |need: &Need| need.task().is_none_or(|ix| self.board.get(ix).is_some() && !is_parked(ix));
        let drafted = course.open_ended.iter().filter(|&&ix| end[ix].approval == Approval::Drafting);
        let drafted = drafted.filter(|&&ix| mission.is_none_or(|only| only == ix));
        let mut needs: Vec<Need> =
            end.needs_in(mission).filter(is_real).chain(drafted.map(|&ix| Need::Plan(ix))).collect();
        needs.sort_by_key(|need| need.task().map_or(u64::MAX, |ix| end[ix].asked_seq()));
        let stop = |need: Need| Stop {
            need,
            kind: StopKind::of(need, end),
            is_reached: match need.task() {
                Some(ix) => end[ix].asked_seq() <= self.board.seq(),
                None => self.board.needs_of_mission(need.mission(end)).any(|known| known == need),
            },
        };
        needs.into_iter().map(stop).collect()
    }

    fn gain(&self, need: Need, unaided: &Course) -> Gain {
        let answered = [need.task().map_or(Subject::Mission(need.mission(&self.board)), Subject::Task)];
        let aided = self.run(Pace::Typical, &answered);
        let is_freed = |ix: &TaskIx| {
            let gets_further = unaided.board.get(*ix).is_some_and(|task| task.status() != aided.board[*ix].status());
            gets_further || !unaided.ran.contains_key(ix)
        };
        let freed: Vec<TaskIx> = aided.ran.keys().copied().filter(is_freed).collect();
        Gain {
            tasks: freed.iter().filter(|&&ix| Some(ix) != need.task()).count(),
            span: (!freed.is_empty()).then(|| self.span(&aided, &freed, &answered)),
        }
    }

    /// Until the last of `tasks` ends, which all ran in `course`.
    fn span(&self, course: &Course, tasks: &[TaskIx], answered: &[Subject]) -> Span {
        let length = |course: &Course| {
            let ends = tasks.iter().filter_map(|ix| course.ran.get(ix)).map(|(ended, _)| ended.since(self.now));
            ends.max().unwrap_or_default()
        };
        let count = |grounds| tasks.iter().filter(|ix| course.ran[ix].1 == grounds).count();
        let is_open_ended = tasks.iter().any(|&ix| !course.board[ix].does_the_work());
        let is_mostly_guessed = count(Grounds::Known) * 2 < tasks.len();
        let typical = length(course);
        let at_pace = |pace| length(&self.run(pace, answered));
        match (count(Grounds::None) > 0 || is_open_ended, is_mostly_guessed) {
            (false, false) => Span::About(typical),
            (false, true) => Span::Between {
                least: at_pace(Pace::Quick).min(typical),
                typical,
                most: at_pace(Pace::Slow).max(typical),
            },
            (true, false) => Span::AtLeast(typical),
            (true, true) => Span::Unknown,
        }
    }
}

impl StopKind {
    fn of(need: Need, board: &Board) -> StopKind {
        match need {
            Need::TaskBudget(_) | Need::MissionBudget(_) => StopKind::Budget,
            Need::Plan(_) => StopKind::Plan,
            Need::Merge(_) => StopKind::Review,
            Need::Assumption(_) => StopKind::Question,
            Need::Task(ix) | Need::Request(ix) | Need::Quiet(ix) | Need::Outage(ix) => match board[ix].block_kind() {
                _ if board[ix].wanted_permission().is_some() => StopKind::Permission,
                Some(kind) if kind.is_approvable() => StopKind::Review,
                Some(BlockKind::Launch) => StopKind::Failure,
                None if board[ix].request().is_none() => match board[ix].attempts.last().and_then(Attempt::outcome) {
                    Some(Outcome::TimedOut) => StopKind::Timeout,
                    _ => StopKind::Failure,
                },
                Some(_) | None => StopKind::Question,
            },
        }
    }
}

impl Display for Span {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match *self {
            Span::Between { least, most, .. } if rounded(least) != rounded(most) => {
                write!(f, "{} to {}", rounded(least), rounded(most))
            }
            Span::About(typical) | Span::Between { typical, .. } => write!(f, "about {}", rounded(typical)),
            Span::AtLeast(time) => write!(f, "at least {}", rounded(time)),
            Span::Unknown => f.write_str("an unknown time"),
        }
    }
}

/// To within about a tenth, which is as good as a forecast gets.
fn rounded(time: Millis) -> Millis {
    const MINUTE: u64 = 60_000;
    let step = match time.0 / MINUTE {
        0 if time.0 < 20_000 => 1000,
        0..2 => 5000,
        2..20 => MINUTE,
        20..180 => 5 * MINUTE,
        180..720 => 15 * MINUTE,
        _ => 60 * MINUTE,
    };
    Millis((time.0.saturating_add(step / 2) / step).max(1) * step)
}
