//! The host's side of its keepers: starting, reusing and adopting them, and collecting what lost ones left.

use super::halt::CancelNote;
use super::input::{Input, KeeperName};
use super::last_output::last_written;
use super::logic::News;
use crate::base::paths::BoardPaths;
use crate::base::sys::{self, ClockOffset, Process};
use crate::base::units::{Millis, Skew, Time};
use crate::base::wire::{self, PROTOCOL};
use crate::board::{AttemptId, Board, Status};
use crate::engine::attempts::keepers::{Ending, Exit, KeeperControl, KeeperUpdate};
use crate::keeper::{LastAttempt, Ledger, StopOrder};
use crate::protocol::job::Job;
use crate::protocol::keeper::{FromKeeper, ToKeeper};
use std::collections::{BTreeMap, BTreeSet};
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::process::{Child, Stdio};
use std::time::{Duration, Instant};
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
use tokio::sync::mpsc::{UnboundedSender, unbounded_channel};
use tokio::sync::oneshot;
use tokio::task::{JoinHandle, spawn_blocking, spawn_local};

/// How often to see that the keepers at work are able to do it.
const LOOK_EVERY: Duration = Duration::from_secs(2);

struct Keeper {
    /// `None` if nothing shows which process it is.
    process: Option<Process>,
    outbox: UnboundedSender<Vec<u8>>,
    reader: JoinHandle<()>,
    writer: JoinHandle<()>,
    attempt: Option<AttemptId>,
    /// An adopted keeper has another host's environment, so it gets no further work.
    is_ours: bool,
    is_lost: bool,
    is_suspended: bool,
    stop_order: Option<StopOrder>,
}

/// How to tell how far the clock has jumped during an attempt.
#[derive(Clone, Copy)]
enum Timing {
    Since(ClockOffset),
    Ended(Skew),
}

pub struct Keepers {
    paths: BoardPaths,
    inputs: UnboundedSender<Input>,
    keepers: BTreeMap<KeeperName, Keeper>,
    /// The ledgers of attempts that ended with no host, kept until their ends are committed.
    collected: BTreeMap<AttemptId, Ledger>,
    timings: BTreeMap<AttemptId, Timing>,
    /// The attempts that were cancelled while the board could not be told.
    cancelled: BTreeSet<AttemptId>,
    looked: Instant,
}

impl Keepers {
    pub fn new(paths: BoardPaths, inputs: UnboundedSender<Input>) -> Keepers {
        Keepers {
            paths,
            inputs,
            keepers: BTreeMap::new(),
            collected: BTreeMap::new(),
            timings: BTreeMap::new(),
            cancelled: BTreeSet::new(),
            looked: Instant::now(),
        }
    }

    /// Connects to the keepers of attempts that are alive, and returns the ends of all the others.
    pub fn adopt(&mut self, board: &Board) -> Vec<(AttemptId, Ending)> {
        let running = board.with_status(Status::Running).iter().filter_map(|&ix| board.live_attempt(ix));
        let mut orphans: BTreeSet<AttemptId> = running.collect();
        for &attempt in &orphans {
            self.find_cancel_note(attempt);
        }
        let mut ended = Vec::new();
        for ledger in Ledger::all(&self.paths) {
            let (last_attempt, stream) = ledger.approach(|attempt| orphans.contains(&attempt), !orphans.is_empty());
            let Some(attempt) = last_attempt.attempt().filter(|attempt| orphans.remove(attempt)) else {
                ledger.discard();
                continue;
            };
            let recorded = board[attempt.task].attempts.last().map(|attempt| attempt.skipped).unwrap_or_default();
            let timing = match (last_attempt.skipped(), last_attempt.clock()) {
                (None, Some(began)) => Timing::Since(began),
                (skipped, _) => Timing::Ended(skipped.unwrap_or(recorded)),
            };
            self.timings.insert(attempt, timing);
            match stream.map(|stream| self.connect(ledger.clone(), stream, None)) {
                Some(Ok(keeper)) => {
                    keeper.attempt = Some(attempt);
                    keeper.process = last_attempt.keeper();
                    self.instruct(attempt, KeeperControl::of(board, attempt.task));
                }
                _ => {
                    ended.push((attempt, self.collect(board, attempt, last_attempt)));
                    self.collected.insert(attempt, ledger);
                }
            }
        }
        ended
            .extend(orphans.into_iter().map(|attempt| (attempt, self.collect(board, attempt, LastAttempt::default()))));
        ended.sort_by_key(|(_, ending)| ending.at);
        ended
    }

    /// An attempt that a restart cut off ends at its last output, so that the time while the machine was off is not its own.
    fn collect(&self, board: &Board, attempt: AttemptId, last_attempt: LastAttempt) -> Ending {
        if last_attempt.has_ended() || last_attempt.keeper().is_some() {
            return last_attempt.into_ending();
        }
        Ending { at: last_written(&board[attempt.task], &self.paths).unwrap_or_default(), ..last_attempt.into_ending() }
    }

    pub fn launch(&mut self, job: Job, clock: ClockOffset) {
        let attempt = job.attempt;
        self.timings.insert(attempt, Timing::Since(clock));
        let is_idle = |keeper: &Keeper| keeper.attempt.is_none() && keeper.is_ours && !keeper.is_lost;
        let keeper = match self.keepers.values().any(is_idle) {
            true => self.keepers.values_mut().find(|keeper| is_idle(keeper)).ok_or(std::io::ErrorKind::NotFound.into()),
            false => self.spawn(),
        };
        match keeper {
            Ok(keeper) => {
                keeper.attempt = Some(attempt);
                let _ = keeper.outbox.send(wire::encode(&ToKeeper::Run(Box::new(job))));
            }
            Err(error) => {
                let ending =
                    Ending::new(sys::now(), Exit::Crashed(format!("its keeper could not be started: {error}")));
                let _ = self.inputs.send(Input::News(News::Update(attempt, KeeperUpdate::Ended(Box::new(ending)))));
            }
        }
    }

    fn spawn(&mut self) -> std::io::Result<&mut Keeper> {
        let ledger = Ledger::fresh(&self.paths);
        let (ours, theirs) = UnixStream::pair()?;
        let mut command = sys::own_command();
        command.arg("keeper").arg(ledger.path()).current_dir("/");
        let child = command.stdin(OwnedFd::from(theirs)).stdout(Stdio::null()).stderr(Stdio::null()).spawn()?;
        self.connect(ledger, ours, Some(child))
    }

    fn connect(&mut self, ledger: Ledger, stream: UnixStream, child: Option<Child>) -> std::io::Result<&mut Keeper> {
        stream.set_nonblocking(true)?;
        let (from, mut to) = tokio::net::UnixStream::from_std(stream)?.into_split();
        let (outbox, mut outgoing) = unbounded_channel::<Vec<u8>>();
        let is_ours = child.is_some();
        let process = child.as_ref().map(|child| Process::of(child.id()));
        let name = ledger.name();
        let inputs = self.inputs.clone();
        tracing::debug!(keeper = %name, is_ours, "connected");
        let (ready, is_ready) = oneshot::channel();
        let writer = spawn_local(async move {
            // A job must not reach a keeper that the next host could not yet find.
            if is_ours && is_ready.await.is_err() {
                return;
            }
            while let Some(line) = outgoing.recv().await {
                if to.write_all(&line).await.is_err() {
                    return;
                }
            }
        });
        let reader = spawn_local(async move {
            let mut lines = BufReader::new(from).lines();
            let mut ready = Some(ready);
            while let Ok(Some(line)) = lines.next_line().await {
                match serde_json::from_str(&line) {
                    Ok(FromKeeper::Greeting { protocol }) if protocol != PROTOCOL => {
                        let _ = inputs.send(Input::KeeperOfOtherVersion(ledger.name()));
                        break;
                    }
                    Ok(FromKeeper::Greeting { .. }) => {
                        if let Some(ready) = ready.take() {
                            let _ = ready.send(());
                        }
                    }
                    Ok(FromKeeper::Update(attempt, update)) => {
                        let _ = inputs.send(Input::News(News::Update(attempt, update)));
                    }
                    Ok(FromKeeper::Relay(..)) | Err(_) => {}
                }
            }
            drop(ready);
            let name = ledger.name();
            let collect_last_attempt = move || {
                let _ = child.map(|mut child| child.wait());
                // A closed connection is no proof of death, and collecting kills what the keeper ran.
                ledger.await_release();
                let last_attempt = ledger.read();
                (last_attempt.attempt(), last_attempt.into_ending())
            };
            if let Ok(last) = spawn_blocking(collect_last_attempt).await {
                let _ = inputs.send(Input::KeeperGone(name, Box::new(last)));
            }
        });
        Ok(self.keepers.entry(name).or_insert(Keeper {
            process,
            outbox,
            reader,
            writer,
            attempt: None,
            is_ours,
            is_lost: false,
            is_suspended: false,
            stop_order: None,
        }))
    }

    pub fn at_work(&self) -> impl Iterator<Item = (Process, AttemptId)> {
        self.keepers.values().filter_map(|keeper| keeper.process.zip(keeper.attempt))
    }

    pub fn instruct(&mut self, attempt: AttemptId, control: KeeperControl) {
        let Some(keeper) = self.keepers.values_mut().find(|keeper| keeper.attempt == Some(attempt)) else { return };
        if control.stop && keeper.stop_order.is_none() {
            keeper.stop_order = keeper.process.map(|process| StopOrder::sent(process, attempt));
            keeper.is_suspended = false;
        }
        let _ = keeper.outbox.send(wire::encode(&ToKeeper::Control(attempt, Box::new(control))));
    }

    /// When [`Keepers::look`] is next due.
    pub fn deadline(&self) -> Option<Time> {
        let left = LOOK_EVERY.saturating_sub(self.looked.elapsed());
        let is_busy = self.keepers.values().any(|keeper| keeper.attempt.is_some());
        is_busy.then(|| sys::now() + Millis(left.as_millis() as u64 + 1))
    }

    /// Now and then, notices the keepers that are suspended, and presses those that have been told to stop.
    pub fn look(&mut self) {
        if self.looked.elapsed() < LOOK_EVERY {
            return;
        }
        self.looked = Instant::now();
        for (name, keeper) in &mut self.keepers {
            let Some(attempt) = keeper.attempt else { continue };
            match &mut keeper.stop_order {
                Some(order) => order.press(&Ledger::named(&self.paths, name)),
                None => keeper.is_suspended = keeper.process.is_some_and(Process::is_suspended),
            }
            self.cancelled.extend(CancelNote::of(&self.paths, attempt).exists().then_some(attempt));
        }
    }

    /// Names a keeper that holds its task up, with the way out.
    pub fn fault(&self, board: &Board) -> Option<String> {
        let mut suspended = self.keepers.values().filter(|keeper| keeper.is_suspended && !keeper.is_lost);
        let (attempt, Process { pid, .. }) = suspended.find_map(|keeper| keeper.attempt.zip(keeper.process))?;
        let name = board.name(attempt.task);
        Some(format!(
            "the keeper of {name} (process {pid}) is suspended: `kill -CONT {pid}` lets it go on, or cancel {name}"
        ))
    }

    /// How far the clock has jumped during each attempt, now that its offset is `clock`.
    pub fn skipped(&self, clock: ClockOffset) -> impl Iterator<Item = (AttemptId, Skew)> {
        self.timings.iter().map(move |(&attempt, timing)| match *timing {
            Timing::Since(began) => (attempt, clock.since(began)),
            Timing::Ended(skipped) => (attempt, skipped),
        })
    }

    pub fn find_cancel_note(&mut self, attempt: AttemptId) {
        self.cancelled.extend(CancelNote::of(&self.paths, attempt).exists().then_some(attempt));
    }

    pub fn cancelled(&self) -> impl Iterator<Item = AttemptId> {
        self.cancelled.iter().copied()
    }

    /// A keeper has gone, and `last` is what its ledger says. Returns the end of the attempt that it had.
    pub fn lose(&mut self, name: &KeeperName, last: (Option<AttemptId>, Ending)) -> Option<(AttemptId, Ending)> {
        let keeper = self.keepers.get_mut(name)?;
        keeper.is_lost = true;
        tracing::info!(keeper = %name, attempt = ?keeper.attempt, "a keeper has gone");
        let Some(attempt) = keeper.attempt else {
            self.dismiss(name);
            return None;
        };
        let unbegun = || Ending::new(sys::now(), Exit::Crashed("its keeper died before it began".to_owned()));
        let mut ending = if last.0 == Some(attempt) { last.1 } else { unbegun() };
        if keeper.stop_order.as_ref().is_some_and(|order| order.was_forced) && matches!(ending.exit, Exit::Crashed(_)) {
            ending.exit = Exit::Interrupted("its keeper did not obey the order to stop, and was killed".to_owned());
        }
        Some((attempt, ending))
    }

    /// A keeper of another version is given no job. Returns the end of the attempt that it was started for.
    pub fn refuse(&mut self, name: &KeeperName) -> Option<(AttemptId, Ending)> {
        let keeper = self.keepers.get_mut(name).filter(|keeper| keeper.is_ours)?;
        keeper.is_lost = true;
        let cause =
            "its keeper is from another version of dagboard than the host; run `dagboard stop`, and start it again";
        Some((keeper.attempt?, Ending::new(sys::now(), Exit::CannotLaunch(cause.to_owned()))))
    }

    /// The attempt's end is committed, so its keeper is free.
    pub fn release(&mut self, attempt: AttemptId) {
        self.timings.remove(&attempt);
        if self.cancelled.remove(&attempt) {
            CancelNote::of(&self.paths, attempt).remove();
        }
        if let Some(ledger) = self.collected.remove(&attempt) {
            ledger.discard();
        }
        let Some((name, keeper)) = self.keepers.iter_mut().find(|(_, keeper)| keeper.attempt == Some(attempt)) else {
            return;
        };
        keeper.attempt = None;
        keeper.stop_order = None;
        keeper.is_suspended = false;
        if keeper.is_lost || !keeper.is_ours {
            let name = name.clone();
            self.dismiss(&name);
        }
    }

    fn dismiss(&mut self, name: &KeeperName) {
        self.keepers.remove(name);
        Ledger::named(&self.paths, name).discard();
    }

    /// Idle keepers end with their host; busy ones go on. The tasks end once their orders are written.
    pub fn close(self) -> Vec<JoinHandle<()>> {
        let idle = self.keepers.iter().filter(|(_, keeper)| keeper.attempt.is_none());
        for (name, _) in idle {
            Ledger::named(&self.paths, name).discard();
        }
        // Our own are children, which their readers go on to reap.
        for keeper in self.keepers.values().filter(|keeper| !keeper.is_ours) {
            keeper.reader.abort();
        }
        self.keepers.into_values().map(|keeper| keeper.writer).collect()
    }
}
