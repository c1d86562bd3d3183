//! One run of the real engine into the future, with workers that succeed and a person who is away.

use super::Subject;
use super::durations::{Durations, Grounds, Pace};
use crate::base::units::{Millis, Time};
use crate::board::away::Need;
use crate::board::mission::Budget;
use crate::board::task::Origin;
use crate::board::{AttemptId, Board, MissionIx, Status, TaskIx};
use crate::engine::attempts::keepers::{Ending, Exit, Gates, KeeperUpdate};
use crate::engine::command::{Approve, Caller, Command, Deny, MissionAction, Release, Retried, Retry, Steer, Unblock};
use crate::engine::logins::outages::note_answer;
use crate::engine::{Effect, Engine};
use std::collections::{BTreeMap, BTreeSet};

const UNLIMITED: Budget =
    Budget { tokens: Some(u64::MAX), cost: Some(crate::base::units::Cost(u64::MAX)), time: Some(Millis(u64::MAX / 2)) };

/// No task needs more moments than this. It bounds a run in which the engine would go round for ever.
const MOMENTS_PER_TASK: usize = 50;

pub struct Course {
    /// As it is once nothing more can move.
    pub board: Board,
    /// The tasks that ran, each with when it last ended and the grounds for that.
    pub ran: BTreeMap<TaskIx, (Time, Grounds)>,
    /// The missions that came to a coordinator's turn or a verdict, beyond which nothing is known.
    pub open_ended: BTreeSet<MissionIx>,
}

struct Runner<'a> {
    engine: Engine,
    now: Time,
    durations: &'a Durations,
    pace: Pace,
    unanswered: Vec<Subject>,
    endings: BTreeSet<(Time, AttemptId)>,
    /// Attempts that wait for a decision or for other tasks, each with the work that it then has left.
    suspended: Vec<(AttemptId, Millis)>,
    ran: BTreeMap<TaskIx, (Time, Grounds)>,
    open_ended: BTreeSet<MissionIx>,
}

impl Course {
    /// Each of `answered` is dealt with once, as soon as it needs a person.
    pub fn run(board: Board, now: Time, durations: &Durations, pace: Pace, answered: &[Subject]) -> Course {
        let moments = (board.missions().map(|ix| board.unfinished(ix)).sum::<usize>() + 1) * MOMENTS_PER_TASK;
        let live: Vec<AttemptId> =
            board.with_status(Status::Running).iter().filter_map(|&ix| board.live_attempt(ix)).collect();
        let mut runner = Runner {
            engine: Engine::new(board, 0),
            now,
            durations,
            pace,
            unanswered: answered.to_vec(),
            endings: BTreeSet::new(),
            suspended: Vec::new(),
            ran: BTreeMap::new(),
            open_ended: BTreeSet::new(),
        };
        for attempt in live {
            runner.launch(attempt);
            runner.obey(attempt);
        }
        for _ in 0..moments {
            runner.react();
            let next_end = runner.endings.first().map(|(at, _)| *at);
            let Some(next) = next_end.into_iter().chain(runner.engine.deadline()).min() else { break };
            runner.now = runner.now.max(next);
            if next_end == Some(next)
                && let Some((_, attempt)) = runner.endings.pop_first()
            {
                runner.succeed(attempt);
            }
        }
        Course { board: runner.engine.0.board, ran: runner.ran, open_ended: runner.open_ended }
    }
}

impl Runner<'_> {
    /// Lets everything happen that takes no time.
    fn react(&mut self) {
        loop {
            self.engine.advance(self.now);
            self.answer();
            self.engine.0.records.clear();
            let effects = std::mem::take(&mut self.engine.0.effects);
            if effects.is_empty() && !self.has_answer_to_give() {
                break;
            }
            for effect in effects {
                match effect {
                    Effect::Launch(attempt) => self.launch(attempt),
                    Effect::Instruct(attempt) => self.obey(attempt),
                }
            }
        }
        let board = &self.engine.0.board;
        let goes_on = |(attempt, _): &mut (AttemptId, Millis)| !is_waiting(board, attempt.task);
        self.endings.extend(self.suspended.extract_if(.., goes_on).map(|(attempt, left)| (self.now + left, attempt)));
    }

    fn has_answer_to_give(&self) -> bool {
        self.unanswered.iter().any(|&subject| answer_for(&self.engine.0.board, subject).is_some())
    }

    fn answer(&mut self) {
        for subject in std::mem::take(&mut self.unanswered) {
            match answer_for(&self.engine.0.board, subject) {
                // One that is refused frees nothing, which is what the forecast then shows.
                Some(command) => {
                    let _ = self.engine.command(self.now, &Caller::Person, command);
                    self.engine.advance(self.now);
                }
                None => self.unanswered.push(subject),
            }
        }
    }

    fn launch(&mut self, attempt: AttemptId) {
        note_answer(self.engine.at(self.now), attempt.task);
        let task = &self.engine.0.board[attempt.task];
        let expected = self.durations.remaining(task, self.pace, self.now);
        let time = self.timeout_for(attempt.task).map_or(expected.time, |timeout| timeout.min(expected.time));
        self.ran.insert(attempt.task, (self.now, expected.grounds));
        if is_waiting(&self.engine.0.board, attempt.task) {
            self.suspended.push((attempt, time));
        } else {
            self.endings.insert((self.now + time, attempt));
        }
    }

    /// Its timeout, if it is known to need longer than that.
    fn timeout_for(&self, ix: TaskIx) -> Option<Millis> {
        let task = &self.engine.0.board[ix];
        task.spec.timeout().filter(|&timeout| task.usual_time() > Some(timeout))
    }

    fn obey(&mut self, attempt: AttemptId) {
        let live = self.engine.0.board[attempt.task].live().filter(|live| live.serial == attempt.serial);
        if live.is_some_and(|live| live.stop.is_some()) {
            self.endings.retain(|(_, other)| *other != attempt);
            self.suspended.retain(|(other, _)| *other != attempt);
            self.end(attempt, Exit::Interrupted(String::new()));
        }
    }

    fn succeed(&mut self, attempt: AttemptId) {
        let usage = self.durations.whole(&self.engine.0.board[attempt.task], self.pace).usage;
        self.engine.keeper_update(self.now, attempt, KeeperUpdate::Metered(usage));
        let task = &self.engine.0.board[attempt.task];
        let exit = if task.live().is_some_and(|live| live.stop.is_some()) {
            Exit::Interrupted(String::new())
        } else if task.origin == Origin::Coordinator || task.is_examiner() {
            // What it would plan or rule cannot be known, so it is parked where it holds no slot.
            self.open_ended.insert(task.mission);
            Exit::CannotLaunch(String::new())
        } else if self.timeout_for(attempt.task).is_some() {
            Exit::TimedOut(String::new())
        } else {
            Exit::Success
        };
        self.end(attempt, exit);
    }

    fn end(&mut self, attempt: AttemptId, exit: Exit) {
        self.ran.entry(attempt.task).and_modify(|(ended, _)| *ended = self.now);
        let gates = if exit == Exit::Success { Gates::Passed } else { Gates::NotRun };
        let ending = Ending { gates, ..Ending::new(self.now, exit) };
        self.engine.keeper_update(self.now, attempt, KeeperUpdate::Ended(Box::new(ending)));
    }
}

fn is_waiting(board: &Board, ix: TaskIx) -> bool {
    board[ix].request().is_some() || board.borrowers(&board[ix]).into_iter().any(|other| board.is_moving(other))
}

/// What a person would do to let `subject` go on, if it waits for one.
fn answer_for(board: &Board, subject: Subject) -> Option<Command> {
    let steer = |ix: MissionIx, action| Steer { name: board[ix].name.clone(), action }.into();
    let ix = match subject {
        Subject::Task(ix) => ix,
        Subject::Mission(ix) if board.is_paused_with_work(ix) => return Some(steer(ix, MissionAction::Resume)),
        Subject::Mission(ix) => {
            return board.needs_of_mission(ix).next().map(|need| match need {
                Need::Plan(_) => steer(ix, MissionAction::Approve),
                _ => steer(ix, MissionAction::Budget { task: None, budget: UNLIMITED }),
            });
        }
    };
    let task = &board[ix];
    let name = || board.full_name(ix);
    Some(match task.block_kind() {
        _ if task.is_held() => Release { tasks: vec![name()], with_parents: false }.into(),
        _ if task.request().is_some() => Deny { task: name(), context: None, question: None }.into(),
        _ if board.out_of_budget().contains(&ix) => {
            steer(task.mission, MissionAction::Budget { task: Some(task.id.clone()), budget: UNLIMITED })
        }
        Some(kind) if kind.is_approvable() => Approve { task: name(), question: None }.into(),
        Some(_) => Unblock { task: name(), context: None, question: None }.into(),
        None if task.status() == Status::Failed => {
            Retry { tasks: Retried::Named(vec![name()]), context: None, agent: None }.into()
        }
        None if task.open_assumptions().next().is_some() => Approve { task: name(), question: None }.into(),
        None => return None,
    })
}
