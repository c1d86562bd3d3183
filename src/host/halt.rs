//! Ending processes when the board cannot be told to: its disk is full, or its host does not answer.

use crate::base::error::Error;
use crate::base::paths::BoardPaths;
use crate::base::sys;
use crate::base::text::{counted, listed};
use crate::base::waiting::{QUIET, Tell, WAITING_FOR_ENDS};
use crate::board::task::Stop;
use crate::board::{AttemptId, Board};
use crate::engine::Engine;
use crate::engine::command::{Caller, Command};
use crate::keeper::{Ledger, StopOrder, checker};
use crate::protocol::host::{CommandRequest, Request};
use crate::store::journal::Reader;
use std::fs::File;
use std::io;
use std::path::PathBuf;
use std::time::{Duration, Instant};

const LOOK_AGAIN: Duration = Duration::from_millis(20);

/// Says that an attempt was cancelled, until a host has recorded that. It is an empty file, which a full disk has room for.
pub struct CancelNote(PathBuf);

impl CancelNote {
    pub fn of(paths: &BoardPaths, attempt: AttemptId) -> CancelNote {
        CancelNote(paths.keepers().join(format!("{}-{}.cancelled", attempt.task.get(), attempt.serial)))
    }

    pub fn exists(&self) -> bool {
        self.0.exists()
    }

    pub fn remove(&self) {
        let _ = std::fs::remove_file(&self.0);
    }
}

/// Ends the processes that `request` would have ended. Returns `fault`, which kept it from the board, with what was done.
pub fn halt(paths: &BoardPaths, request: &Request, fault: Error, tell: Tell) -> Error {
    if crate::store::check_format(paths).and(Ledger::check_versions(paths)).is_err() {
        return fault;
    }
    let done = match request {
        Request::Command(order) if !matches!(order.command, Command::InterruptAll(_)) => {
            halt_chosen(paths, order, tell)
        }
        _ => halt_all(paths, tell),
    };
    match done {
        Some(done) => Error { message: format!("{}; {done}", fault.message), ..fault },
        None => fault,
    }
}

/// This needs no journal, so it works on a damaged board too.
fn halt_all(paths: &BoardPaths, tell: Tell) -> Option<String> {
    let had_checks = checker::halt_any(paths);
    let count = end_processes(paths, |_| true, tell);
    checker::await_running_checks(paths);
    let mut ended = Vec::from_iter((count > 0).then(|| counted(count, "attempt")));
    ended.extend(had_checks.then(|| "a merge's checks".to_owned()));
    (!ended.is_empty()).then(|| {
        format!("the processes of {} were ended all the same; a host will run that work again", ended.join(" and "))
    })
}

/// The engine says what the command stops, and whether its caller may, on a board that is then thrown away.
fn halt_chosen(paths: &BoardPaths, order: &CommandRequest, tell: Tell) -> Option<String> {
    let mut engine = Engine::new(read_journal(paths).ok()?, 0);
    let reply = engine.command(sys::now(), &order.caller, order.command.clone()).ok()?;
    let board = engine.board();
    let attempts: Vec<AttemptId> = reply.stopping.iter().filter_map(|&ix| board.live_attempt(ix)).collect();
    let is_cancelled =
        |attempt: &AttemptId| board[attempt.task].live().is_some_and(|live| matches!(live.stop, Some(Stop::Cancel(_))));
    let leave_note =
        |attempt: &&AttemptId| is_cancelled(attempt) && File::create(CancelNote::of(paths, **attempt).0).is_ok();
    let are_noted = attempts.iter().filter(leave_note).count() == attempts.len();

    let had_checks = reply.withdrawn.iter().any(|&task| checker::halt(paths, task));
    end_processes(paths, |attempt| attempts.contains(&attempt), tell);
    if had_checks {
        checker::await_running_checks(paths);
    }
    let mut names: Vec<String> = attempts.iter().map(|attempt| board.name(attempt.task)).collect();
    names.extend(had_checks.then(|| "a merge's checks".to_owned()));
    let sequel = match (are_noted && !had_checks, &order.caller) {
        (true, _) => "that work will not run again; the rest of the command is not recorded, so give it again later",
        (false, Caller::Person) => "that work will run again, unless you give the command again later",
        (false, Caller::Attempt(_)) => "that work will run again",
    };
    (!names.is_empty())
        .then(|| format!("the processes of {} were ended all the same, and {sequel}", listed(&names, 20)))
}

/// The store may be a host's, but anyone can read the journal.
fn read_journal(paths: &BoardPaths) -> io::Result<Board> {
    let mut board = Board::default();
    let mut reader = Reader::open(&paths.journal(), 0)?;
    while let Some(commit) = reader.next_after(board.seq())? {
        commit.records.iter().for_each(|record| board.apply(record));
        board.commit();
    }
    Ok(board)
}

/// Returns once they are gone, with the number of attempts that they belonged to.
fn end_processes(paths: &BoardPaths, is_chosen: impl Fn(AttemptId) -> bool, tell: Tell) -> usize {
    let give_order = |ledger: Ledger| {
        let last_attempt = ledger.read();
        if last_attempt.has_ended() || !last_attempt.attempt().is_some_and(&is_chosen) {
            return None;
        }
        Some((StopOrder::signal(&last_attempt)?, ledger))
    };
    let mut orders: Vec<(StopOrder, Ledger)> = Ledger::all(paths).into_iter().filter_map(give_order).collect();
    let count = orders.len();
    let mut speak_at = Some(Instant::now() + QUIET);
    while !orders.is_empty() {
        std::thread::sleep(LOOK_AGAIN);
        orders.retain_mut(|(order, ledger)| !order.is_carried_out(ledger));
        if speak_at.take_if(|at| *at <= Instant::now()).is_some() {
            tell(WAITING_FOR_ENDS);
        }
    }
    count
}
