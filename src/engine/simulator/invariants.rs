//! What must be true of a board after every commit.

use super::tree_witness::TreeWitness;
use super::witness::Witness;
use crate::base::units::Time;
use crate::board::event::{Event, Record, TaskEvent};
use crate::board::graph::{reach, stages};
use crate::board::mission::{Level, Progress, Usage};
use crate::board::scheduling::Locks;
use crate::board::setup::Setup;
use crate::board::task::{Block, Stop};
use crate::board::{Board, State, Status, TaskIx};
use crate::present::view::TaskView;
use crate::present::why::Explainer;
use std::sync::LazyLock;

/// A run of one seed prints its events, which the test then shows if it fails.
static IS_TRACED: LazyLock<bool> = LazyLock::new(|| std::env::var_os("DAGBOARD_SEED").is_some());

/// Applies the events one by one, checking what only the moment of each can show.
pub fn replay(replica: &mut Board, witness: &mut Witness, trees: &mut TreeWitness, records: &[Record], setup: &Setup) {
    replica.setup = setup.clone();
    for record in records {
        assert_eq!(record.seq, replica.seq() + 1, "sequence numbers rise by one");
        if *IS_TRACED {
            println!("{} {:?} {:?}", record.seq, record.actor, record.event);
        }
        witness.observe(replica, record);
        trees.observe(replica, record);
        match &record.event {
            Event::Task(ix, TaskEvent::Started(_)) => check_start(replica, *ix),
            Event::Task(ix, TaskEvent::Redefined(_)) => assert!(
                replica[*ix].live().is_none() || record.actor == crate::board::Actor::Board,
                "a running task was changed"
            ),
            Event::Task(ix, TaskEvent::Done(_)) => {
                let stop = replica[*ix].live().and_then(|live| live.stop.as_ref());
                assert!(!matches!(stop, Some(Stop::Cancel(_))), "a report won over a cancel");
            }
            _ => {}
        }
        replica.apply(record);
        if let Event::Task(ix, TaskEvent::Allotted(_)) = record.event {
            super::logins::check_shares(replica, ix);
        }
    }
    replica.commit();
}

fn check_start(board: &Board, ix: TaskIx) {
    let task = &board[ix];
    assert_eq!(task.state, State::Ready { delay: None }, "only a ready task starts");
    assert!(task.parents.iter().all(|&parent| board[parent].is_done()), "a child started before its parents");
    let mission = board.mission_of(ix);
    assert!(mission.pause.is_none() && mission.end.is_none(), "a task of a paused or ended mission started");
    assert!(
        mission.account.level != Level::Spent && task.account.level != Level::Spent,
        "a task started under a spent budget"
    );
    assert!(!mission.asks_to_spend || task.spawner().is_none(), "spawned work started while it asks to spend more");
    let reviews = board.tasks_in_memory().filter(|&other| board[other].block() == Some(&Block::Review)).count();
    let is_one_too_many = task.spec.review
        && task.attempts.is_empty()
        && board.setup.rules.max_waiting.is_some_and(|most| reviews >= most);
    assert!(!is_one_too_many, "a task for review started while the most reviews wait");
    let lends = |other: TaskIx| board[other].live().is_some_and(|live| !live.lends_to.is_empty());
    let running = board.with_status(Status::Running).iter().copied();
    let depends_on = |task: TaskIx| {
        let lent_to = board[task].live().into_iter().flat_map(|live| &live.lends_to);
        let all = board[task].parents.iter().chain(lent_to).copied().chain(board.handed_out(task));
        all.chain(board.examiner(board[task].mission))
    };
    let lends_to_it = |other: TaskIx| lends(other) && reach([other], depends_on).contains(&ix);
    for other in running.clone().filter(|&other| !lends_to_it(other)) {
        assert_eq!(Locks::of(&task.spec).conflict(&Locks::of(&board[other].spec)), None, "a lock is held twice");
    }
    let working: Vec<TaskIx> = running.filter(|&other| !lends(other) && board[other].request().is_none()).collect();
    assert!(working.len() < board.setup.rules.jobs, "more tasks run than there are slots");
    let is_solo = |ix: &TaskIx| board[*ix].agent() == Some("solo");
    assert!(!is_solo(&ix) || !working.iter().any(is_solo), "an agent is over its concurrency");
}

pub fn check(board: &Board, replica: &Board, now: Time) {
    assert_eq!(board.stored(), replica.stored(), "the state differs from that rebuilt from the events");
    assert!(board.is_consistent(), "the queue, the counts or the ranks are out of step");
    let waits: Vec<Vec<usize>> = board
        .tasks_in_memory()
        .map(|ix| board[ix].parents.iter().chain(board.spawned(ix)).map(|other| other.get()).collect())
        .collect();
    assert!(stages(&waits).is_ok(), "tasks wait for each other in a circle");
    let mut explainer = Explainer::default();
    for ix in board.tasks_in_memory() {
        let task = &board[ix];
        let live = task.attempts.iter().filter(|attempt| attempt.end.is_none()).count();
        assert_eq!(
            live,
            usize::from(task.status() == Status::Running),
            "{}: running means exactly one live attempt",
            task.id
        );
        assert_eq!(
            explainer.of(board, ix, now).is_none(),
            task.status().is_finished(),
            "{}: every unfinished task has a why",
            task.id
        );

        assert!(
            task.archived().is_none() || !task.merge().is_in_queue(),
            "{} is out of sight with work under way",
            task.id
        );
        match task.state {
            State::Todo { .. } => assert!(
                task.is_held() || !board.parents_done(ix) || board.is_withheld(ix) && !board.rests_on(ix).is_empty(),
                "{} waits for nothing",
                task.id
            ),
            State::Ready { .. } => assert!(board.parents_done(ix), "{} is ready before its parents", task.id),
            _ => {}
        }
    }
    for ix in board.missions() {
        let spent =
            board.members_in_memory(ix).iter().fold(Usage::default(), |sum, &task| sum + board[task].account.usage);
        assert_eq!(board[ix].account.usage, spent, "a mission's usage is the sum of its tasks'");
        let is_stranded =
            |&task: &TaskIx| board.waits_for(task).any(|other| board[other].status() == Status::Cancelled);
        let is_explained = board[ix].end.is_some()
            || board[ix].pause.is_some()
            || !board.held_in(ix).is_empty()
            || board.mission_progress(ix) == Progress::Moving
            || board.needs_in(Some(ix)).next().is_some()
            || board.has_open_assumption(ix)
            || board.unproven_in(ix).any(|task| board.awaiting_merge().any(|listed| listed == task))
            || board.are_reviews_full()
            || board.members_in_memory(ix).iter().any(is_stranded);
        assert!(is_explained, "mission {} hangs silently:\n{}", board[ix].name, describe(board, now));
    }
    let can_start = board.queue().lines().any(|(lane, _)| board.lane_hold(lane).is_none());
    let is_busy = !board.with_status(Status::Running).is_empty()
        || !board.cooldowns().is_empty()
        || board.quotas().values().any(|quota| quota.current(now).next().is_some());
    assert!(!can_start || is_busy, "deadlock: tasks are ready and nothing runs:\n{}", describe(board, now));
}

pub fn describe(board: &Board, now: Time) -> String {
    let line = |view: TaskView| {
        format!(
            "{}/{} {} by {:?} after {:?}: {}\n",
            view.mission,
            view.id,
            view.status,
            view.spawned_by,
            view.parents,
            view.why.unwrap_or_default()
        )
    };
    TaskView::all(board, board.tasks_in_memory(), now).map(line).collect()
}
