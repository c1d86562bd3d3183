//! `wait`: following work that another process hosts.

use super::awaited::{Awaited, conclude};
use super::headless::report_trouble;
use super::{NO_HOST, Project, Refusal, output};
use crate::base::error::{Code, Error, Result};
use crate::base::paths::BoardPaths;
use crate::base::sys;
use crate::base::units::Millis;
use crate::board::mission::Progress;
use crate::board::{Board, MissionIx, TaskIx};
use crate::client::watch::{Hosting, Update, Watch};
use crate::engine::command::OwnAction;
use crate::present::view::TaskView;
use crate::protocol::holder::Holder;
use crate::protocol::host::Subscription;
use crate::store::shelf;
use signal_hook::consts::{SIGINT, SIGTERM};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::time::{Duration, Instant};

/// How long `wait` gives another process to take over from a host that has gone.
const HANDOVER: Duration = Duration::from_millis(1500);

enum Input {
    Update(Update),
    /// This process was told to end, while it had its attempt's slot on loan.
    Signal,
}

pub fn run(
    project: &mut Project,
    ids: &[String],
    mission: Option<&str>,
    timeout: Option<Millis>,
    json: bool,
) -> Result<Code> {
    project.client.give_up_at = timeout.map(|timeout| Instant::now() + timeout.duration());
    let is_hosted = match project.client.lasting_host() {
        Err(error)
            if project.client.give_up_at.is_some_and(|at| at <= Instant::now()) && is_held_up(&project.paths) =>
        {
            return Err(Error { code: Code::TimedOut, ..error });
        }
        host => host?.is_some(),
    };
    let mut board = project.open_work()?;
    report_trouble(&Board::default(), Some(&board.setup));
    let waiter = project.client.attempt().ok().and_then(|own| own.live_on(&board).ok());
    let awaited = shelf::answer(&project.paths, &mut board, |board| choose(board, ids, mission, waiter))?;
    let (sender, inputs) = mpsc::channel();
    let borrowers = if waiter.is_some() { awaited.unfinished_ends(&board) } else { Vec::new() };
    if !borrowers.is_empty() {
        let sender = sender.clone();
        sys::on_signals(&[SIGINT, SIGTERM], move |_| drop(sender.send(Input::Signal)));
        project.client.command(OwnAction::Wait(borrowers.clone()))?;
        project.release();
    }
    let watch = Watch::new(&project.paths, None);
    let mut waiting = Waiting { board, awaited, abandon_at: (!is_hosted).then(Instant::now) };
    if is_hosted && waiting.is_moving() {
        watch.follow(Subscription::default(), move |update| sender.send(Input::Update(update)).is_ok());
    }
    let cut_short = waiting.follow(&project.paths, &inputs, timeout);
    if !borrowers.is_empty() {
        project.client.command(OwnAction::StopWaiting(borrowers))?;
    }
    let cut_short = cut_short?;
    let Waiting { board, awaited, .. } = &mut waiting;
    if json {
        let tasks = shelf::answer(&project.paths, board, |board| awaited.tasks(board))?;
        output::json(&TaskView::all(board, tasks, sys::now()).collect::<Vec<_>>());
    }
    let code = match cut_short {
        Some(code) => return Ok(code),
        None if json => awaited.code(board),
        None => conclude(&project.paths, board, awaited)?,
    };
    if code == Code::Held && waiting.abandon_at.is_some() {
        output::remark("note", NO_HOST);
    }
    Ok(code)
}

/// Another process has the board, so an error in reaching it is not one of the files.
fn is_held_up(paths: &BoardPaths) -> bool {
    Holder::of(paths).is_some_and(|holder| holder.process.is_alive())
}

fn choose(board: &Board, ids: &[String], mission: Option<&str>, waiter: Option<TaskIx>) -> Result<Awaited, Refusal> {
    let tasks = match (mission, waiter) {
        (Some(name), _) => return Ok(Awaited::Missions(vec![board.find_mission(name)?])),
        (None, None) if ids.is_empty() => {
            let open: Vec<MissionIx> = board
                .missions()
                .filter(|&ix| board[ix].end.is_none() || board.merge_queue().any(|task| board[task].mission == ix))
                .collect();
            return Ok(Awaited::Missions(if open.is_empty() { board.missions().collect() } else { open }));
        }
        // An attempt's own mission cannot end while it waits.
        (None, Some(waiter)) if ids.is_empty() => board.spawned(waiter).to_vec(),
        (None, _) => {
            let home = waiter.map(|ix| board[ix].mission);
            ids.iter().map(|id| board.find(id, home)).collect::<Result<_, _>>()?
        }
    };
    Ok(Awaited::Tasks { tasks, witness: None, waiter })
}

struct Waiting {
    board: Board,
    awaited: Awaited,
    /// Set while there is no host: when to give up on one coming.
    abandon_at: Option<Instant>,
}

impl Waiting {
    fn is_moving(&mut self) -> bool {
        self.awaited.progress(&self.board) == Progress::Moving || self.awaited.is_merging(&self.board)
    }

    /// Follows the board while the work moves. Returns the exit code if the wait was cut short.
    fn follow(
        &mut self,
        paths: &BoardPaths,
        inputs: &Receiver<Input>,
        timeout: Option<Millis>,
    ) -> Result<Option<Code>> {
        let give_up = timeout.map(|timeout| Instant::now() + timeout.duration());
        while self.is_moving() {
            let deadline = give_up.into_iter().chain(self.abandon_at).min();
            let patience =
                deadline.map_or(Duration::MAX, |deadline| deadline.saturating_duration_since(Instant::now()));
            match inputs.recv_timeout(patience) {
                Ok(Input::Update(Update::Board(mut fresh, hosting))) => {
                    shelf::carry_over(paths, &self.board, &mut fresh)?;
                    report_trouble(&self.board, Some(&fresh.setup));
                    self.board = *fresh;
                    self.abandon_at =
                        (hosting == Hosting::Nobody).then(|| self.abandon_at.unwrap_or(Instant::now() + HANDOVER));
                }
                Ok(Input::Update(Update::Changed(records, setup))) => {
                    report_trouble(&self.board, setup.as_deref());
                    shelf::follow(paths, &mut self.board, &records, setup)?;
                }
                Ok(Input::Update(Update::Broken(error))) => return Err(error),
                Ok(Input::Update(Update::Notice(notice))) => output::remark("warning", notice),
                Ok(Input::Signal) => return Ok(Some(Code::Interrupted)),
                Err(RecvTimeoutError::Timeout) if deadline == give_up => {
                    output::remark("error", format!("still unfinished after {}", timeout.unwrap_or_default()));
                    return Ok(Some(Code::TimedOut));
                }
                Err(_) => break,
            }
        }
        Ok(None)
    }
}
