//! A seeded simulator. It drives the engine with random work and every kind of fault, checks the
//! invariants after each step, then stops the faults and requires the board to settle.
//!
//! `DAGBOARD_SEEDS=N` runs the first N seeds, `DAGBOARD_SEEDS=M..N` those from M on, and `DAGBOARD_SEED=S` one.

mod absence;
mod assumptions;
mod backlogs;
mod conversations;
mod grounds;
mod inputs;
mod invariants;
mod logins;
mod merges;
mod proofs;
mod pulls;
mod safeguards;
mod shelf;
mod tree_witness;
mod trees;
mod witness;

use super::attempts::keepers::{ConversationState, Ending, Exit, KeeperControl, KeeperUpdate};
use super::command::{Caller, Command};
use super::{Effect, Engine};
use crate::base::units::{Millis, Time};
use crate::base::wire;
use crate::board::event::Record;
use crate::board::plans::Plan;
use crate::board::setup::Setup;
use crate::board::{AttemptId, Board, Snapshot, TaskIx};
use crate::output::judgement::{Judgement, Ruling};
use crate::store::format::convert::{Load, Save};
use crate::store::format::v2;
use fastrand::Rng;
use serde::Serialize;
use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Mutex;
use witness::Witness;

/// The checks copy the board at every step, and with the system's allocator that takes much of a long run.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

const DEFAULT_SEEDS: u64 = 100;
const MOST_FAILURES: usize = 10;
/// Most seeds are short, as many beginnings find more than a few long runs do.
const FAULTY_STEPS: [usize; 10] = [120, 20, 20, 20, 20, 30, 30, 30, 40, 40];
const SETTLING_STEPS: usize = 3000;

/// A fault put in on purpose, to show that the checks catch it.
#[derive(Clone, Copy, PartialEq)]
enum Planted {
    Nothing,
    /// A new host takes a living attempt for lost, and runs its task again.
    ForgetsAnAttempt,
    /// One acknowledged commit never reaches the journal.
    LosesACommit,
    /// The engine hears that a change outside a task's boundaries was put back, though it was not.
    ForgetsABreach,
    /// A round is judged on any figures that meet the rubric, however old they are.
    TrustsOldFigures,
    /// A keeper says that its agent heard every message, though it passed none on.
    DropsAMessage,
    /// What a worker merges in from the target counts as its own work.
    KeepsWhatWasMergedIn,
    /// A merge takes the files of the task's worktree, and not its change.
    LandsTheFolder,
    /// A merge whose target has moved is built again, and not checked again.
    SkipsTheSecondCheck,
    MissesAReset,
    KeepsDroppedWork,
    /// A worktree gets a new base, and what it had is not saved.
    SavesNothing,
    /// The engine does not hear that a worker changed what a check executes.
    HidesADoubt,
    /// The engine does not know of the repository, nor of the settings' defaults.
    IgnoresTheRepository,
    IgnoresTheDefaults,
    TakesAnOutageForACrash,
    /// The engine does not know that two agents share a login.
    SplitsALogin,
    /// The engine takes a conversing agent for a command, which cannot probe.
    SendsNoProbe,
    TrustsAStranger,
    AcceptsFailedTests,
    /// The board takes an assumption for confirmed, though no person has said so.
    ConfirmsUnasked,
}

struct World {
    random: Rng,
    now: Time,
    engine: Engine,
    setup: Setup,
    journal: Vec<Record>,
    /// A board that has seen only the events, as a screen's has.
    replica: Board,
    witness: Witness,
    checkpoint: Snapshot,
    /// The attempts whose processes are alive.
    processes: BTreeMap<AttemptId, usize>,
    /// Ends that keepers hold until they are committed.
    unacknowledged: Vec<(AttemptId, KeeperUpdate)>,
    /// Everything ever reported, to be delivered again, late.
    echoes: Vec<(AttemptId, KeeperUpdate)>,
    conversations: BTreeMap<AttemptId, ConversationState>,
    merging: Option<merges::Merging>,
    trees: trees::Trees,
    /// The plan that was last submitted, unless a commit may have been lost since.
    last_plan: Option<Plan>,
    is_faulty: bool,
    planted: Planted,
}

impl World {
    fn new(seed: u64, planted: Planted) -> World {
        let mut random = Rng::with_seed(seed);
        let setup = inputs::setup(&mut random);
        let mut engine = Engine::new(Board::default(), seed);
        let mut known = setup.clone();
        known.rules.is_repository &= planted != Planted::IgnoresTheRepository;
        known.rules.defaults.spec.review &= planted != Planted::IgnoresTheDefaults;
        for agent in known.rules.agents.values_mut() {
            agent.login.take_if(|_| planted == Planted::SplitsALogin);
            agent.uses_tools &= planted != Planted::SendsNoProbe;
        }
        engine.set_setup(known);
        World {
            random,
            now: Time(1_000_000_000),
            engine,
            setup,
            journal: Vec::new(),
            replica: Board::default(),
            witness: Witness::default(),
            checkpoint: Snapshot::default(),
            processes: BTreeMap::new(),
            unacknowledged: Vec::new(),
            echoes: Vec::new(),
            conversations: BTreeMap::new(),
            merging: None,
            trees: trees::Trees::new(planted),
            last_plan: None,
            is_faulty: true,
            planted,
        }
    }

    fn one_in(&mut self, chances: u32) -> bool {
        self.is_faulty && self.random.u32(..chances) == 0
    }

    fn command(&mut self, caller: &Caller, command: Command) {
        // What is due anyway, after a restart or a jump of the clock, is not the command's doing.
        crate::engine::consequences::settle(self.engine.at(self.now));
        self.try_with_a_shelf(caller, &command);
        let before = self.engine.board().seq();
        if self.engine.command(self.now, caller, command).is_err() {
            assert_eq!(self.engine.board().seq(), before, "a refused command changed the board");
        }
    }

    fn report(&mut self, attempt: AttemptId, mut update: KeeperUpdate) {
        if let KeeperUpdate::Ended(ending) = &update {
            self.witness.endings.insert(attempt, Ending::clone(ending));
            self.processes.remove(&attempt);
            self.unacknowledged.push((attempt, update.clone()));
        }
        if self.planted == Planted::ForgetsABreach
            && let KeeperUpdate::Ended(ending) = &mut update
        {
            ending.undone = vec![inputs::CHANGED_PATH.to_owned()];
        }
        if self.planted == Planted::TakesAnOutageForACrash
            && let KeeperUpdate::Ended(ending) = &mut update
            && let Exit::Outage(words) = &ending.exit
        {
            ending.exit = Exit::Crashed(words.clone());
        }
        if self.planted == Planted::HidesADoubt
            && let KeeperUpdate::Ended(ending) = &mut update
        {
            ending.doubts = Some(Vec::new());
        }
        if self.planted == Planted::DropsAMessage
            && let KeeperUpdate::Ended(ending) = &mut update
        {
            ending.heard = self.engine.board()[attempt.task].unheard().map(|message| message.seq).collect();
        }
        self.echoes.push((attempt, update.clone()));
        self.engine.keeper_update(self.now, attempt, update);
    }

    /// One turn of the dispatcher: a group of inputs, a commit and the effects, with a crash possible between any two.
    fn step(&mut self) {
        for (attempt, update) in self.unacknowledged.clone() {
            self.engine.keeper_update(self.now, attempt, update);
        }
        for _ in 0..self.random.usize(1..4) {
            self.input();
        }
        if self.planted == Planted::TrustsOldFigures {
            self.judge_on_any_figures();
        }
        self.engine.advance(self.now);
        self.look_for_silence();
        if self.one_in(25) {
            // A step that was not committed is not answered, so its process does not take it.
            (self.merging, self.last_plan) = (None, None);
            return self.restart();
        }
        if self.one_in(40) {
            (self.merging, self.last_plan) = (None, None);
            return self.engine.roll_back();
        }
        let (records, effects, _) = self.engine.commit();
        self.unacknowledged.clear();
        invariants::replay(&mut self.replica, &mut self.witness, &mut self.trees.witness, &records, &self.setup);
        if !(self.planted == Planted::LosesACommit && self.one_in(20)) {
            self.journal.extend(records);
        }
        merges::check(self.engine.board());
        self.move_the_target();
        invariants::check(self.engine.board(), &self.replica, self.now);
        self.look_back_and_ahead();
        if self.one_in(10) {
            self.checkpoint = serde_json::from_slice(&crate::base::wire::encode(self.engine.board().stored())).unwrap();
        }
        for effect in effects {
            if self.one_in(30) {
                return self.restart();
            }
            if let Effect::Launch(attempt) = effect {
                assert!(self.processes.keys().all(|other| other.task != attempt.task), "a task has two live attempts");
                self.processes.insert(attempt, self.engine.board()[attempt.task].attempts.len());
                if self.engine.board()[attempt.task].spec.in_worktree() {
                    self.trees.open(self.engine.board(), attempt.task);
                }
            }
        }
    }

    fn judge_on_any_figures(&mut self) {
        let board = self.engine.board();
        let is_good = |ix: &TaskIx| {
            board[*ix].is_done() && board[*ix].product.as_ref().is_some_and(|product| product.output()["score"] == 1)
        };
        let mut leaders = board.awaiting().iter().copied().filter(|&ix| board.is_under_rubric(ix));
        let found = leaders.find_map(|ix| Some((ix, board.spawned(ix).iter().copied().find(is_good)?)));
        if let Some((coordinator, verifier)) = found {
            let judgement =
                Judgement { result: Ruling::Satisfied, explanation: String::new(), feedback: String::new() };
            crate::engine::missions::rounds::rule(&mut self.engine.0, coordinator, Some(verifier), judgement);
        }
    }

    /// A new host: the last checkpoint, the journal after it, then adoption.
    fn restart(&mut self) {
        let mut board = Board::restore(self.checkpoint.clone(), self.setup.clone());
        for record in self.journal.iter().filter(|record| record.seq > self.checkpoint.head.seq) {
            assert_eq!(record.seq, board.seq() + 1, "an acknowledged commit was lost");
            board.apply(&Record { event: through_disk::<v2::Event, _>(&record.event), ..*record });
        }
        board.commit();
        assert_eq!(board.stored(), self.replica.stored(), "an acknowledged commit was lost");
        let running: Vec<AttemptId> = board.tasks_in_memory().filter_map(|ix| board.live_attempt(ix)).collect();
        self.engine = Engine::new(board, self.random.u64(..));
        for attempt in running {
            let is_found = self.processes.contains_key(&attempt) && self.planted != Planted::ForgetsAnAttempt;
            if !is_found && self.unacknowledged.iter().all(|(other, _)| *other != attempt) {
                self.unacknowledged.push((attempt, inputs::interrupted(self.now)));
            }
        }
    }

    fn is_ordered_to_stop(&self, attempt: AttemptId) -> bool {
        KeeperControl::of(self.engine.board(), attempt.task).stop
    }

    /// With no more faults, workers succeed and a person deals with the inbox.
    fn settle(&mut self) {
        self.is_faulty = false;
        for _ in 0..SETTLING_STEPS {
            self.step();
            let board = self.engine.board();
            if self.processes.is_empty()
                && board.next_merge().is_none()
                && board.missions().all(|ix| board[ix].end.is_some())
            {
                return;
            }
            if self.processes.is_empty() {
                self.now = self.engine.deadline().unwrap_or(self.now + Millis(1)).max(self.now);
            }
        }
        panic!("the board did not settle:\n{}", invariants::describe(self.engine.board(), self.now));
    }
}

/// `working` after being written in the stored form `S` and read back.
fn through_disk<S: Save<W> + Load<W> + Serialize + serde::de::DeserializeOwned, W>(working: &W) -> W {
    serde_json::from_slice::<S>(&wire::encode(&S::save(working))).unwrap().load()
}

/// The message of the first check that fails.
fn simulate(seed: u64, planted: Planted) -> Result<(), String> {
    let run = || {
        let mut world = World::new(seed, planted);
        for _ in 0..FAULTY_STEPS[seed as usize % FAULTY_STEPS.len()] {
            world.step();
        }
        world.settle();
        world.trees.check_nothing_is_lost();
        world.checkpoint = Snapshot::default();
        world.restart();
    };
    std::panic::catch_unwind(run).map_err(|panic| {
        panic
            .downcast_ref::<String>()
            .cloned()
            .or(panic.downcast_ref::<&str>().map(|text| (*text).to_owned()))
            .unwrap_or_default()
    })
}

fn chosen_seeds() -> Range<u64> {
    let number = |text: &str| text.parse::<u64>().unwrap();
    if let Ok(seed) = std::env::var("DAGBOARD_SEED") {
        return number(&seed)..number(&seed) + 1;
    }
    let Ok(seeds) = std::env::var("DAGBOARD_SEEDS") else { return 0..DEFAULT_SEEDS };
    let (start, end) = seeds.split_once("..").unwrap_or(("0", &seeds));
    number(start)..number(end)
}

#[test]
fn the_invariants_hold_under_faults_and_the_board_then_settles() {
    let (seeds, failed) = (Mutex::new(chosen_seeds()), Mutex::new(Vec::new()));
    let next = || seeds.lock().unwrap().next().filter(|_| failed.lock().unwrap().len() < MOST_FAILURES);
    std::thread::scope(|scope| {
        for _ in 0..std::thread::available_parallelism().unwrap().get() {
            scope.spawn(|| {
                for seed in std::iter::from_fn(next).filter(|&seed| simulate(seed, Planted::Nothing).is_err()) {
                    failed.lock().unwrap().push(seed);
                }
            });
        }
    });
    let failed = failed.into_inner().unwrap();
    assert!(failed.is_empty(), "these seeds failed, and DAGBOARD_SEED runs one: {failed:?}");
}

#[test]
fn planted_bugs_are_caught() {
    for (planted, check) in [
        (Planted::ForgetsAnAttempt, "two live attempts"),
        (Planted::LosesACommit, "commit was lost"),
        (Planted::ForgetsABreach, "breach that nobody approved"),
        (Planted::TrustsOldFigures, "older than the work"),
        (Planted::DropsAMessage, "message unheard"),
        (Planted::KeepsWhatWasMergedIn, "not what its task did"),
        (Planted::LandsTheFolder, "a path that is not its own"),
        (Planted::SkipsTheSecondCheck, "not what was checked"),
        (Planted::MissesAReset, "its target lacks its work"),
        (Planted::KeepsDroppedWork, "dropped work"),
        (Planted::SavesNothing, "deleted, and not saved"),
        (Planted::ConfirmsUnasked, "on an open assumption"),
        (Planted::HidesADoubt, "doubt that nobody approved"),
        (Planted::IgnoresTheRepository, "in the person's checkout"),
        (Planted::IgnoresTheDefaults, "dropped the person's"),
        (Planted::TakesAnOutageForACrash, "lost an attempt"),
        (Planted::SplitsALogin, "login at its limit"),
        (Planted::SendsNoProbe, "beside a probe"),
        (Planted::AcceptsFailedTests, "fails the old tests"),
        (Planted::TrustsAStranger, "stranger's words"),
    ] {
        assert!(
            (0..1000).any(|seed| simulate(seed, planted).is_err_and(|failure| failure.contains(check))),
            "nothing said {check:?}"
        );
    }
}
