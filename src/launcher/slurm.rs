//! Running an attempt on a Slurm cluster. This keeper runs a second one under `srun`, and passes
//! messages both ways over its standard streams, so no network port is opened.

use crate::base::text;
use crate::base::units::Millis;
use crate::base::wire::{self, Lines, PROTOCOL};
use crate::board::task::Activity;
use crate::engine::attempts::keepers::{Ending, Exit, KeeperControl, KeeperUpdate};
use crate::keeper::job::JobSteps;
use crate::keeper::log::Tail;
use crate::keeper::slurm::args::{check_args, leave_outer_job};
use crate::keeper::slurm::queue::{FIRST_LOOK, RAREST_LOOK, Submission};
use crate::keeper::{Keeper, Limits, Note, Observer};
use crate::protocol::host::{Request, Response};
use crate::protocol::job::Job;
use crate::protocol::keeper::{FromKeeper, ToKeeper};
use crate::sandbox::Launch;
use crate::settings::Launcher;
use std::process::{Child, Stdio};
use std::sync::mpsc;
use std::time::Instant;

/// The time for an order to reach the node and for its answer to come back.
const ROUND_TRIP: Millis = Millis::secs(10);
/// How srun says that a job was cancelled, preempted or out of time. A worker's own output never reaches it.
const ENDED_BY_SLURM: [&str; 3] = ["CANCELLED AT", "Job step aborted", "Force Terminated"];

/// How long after an order to stop the attempt's processes may live, here or on a cluster.
pub(super) fn time_to_stop(job: &Job) -> Millis {
    job.spec.grace() + if job.launcher.is_some() { stop_delay(job) } else { Millis::ZERO }
}

/// The node's keeper gets this long to end the work, before `srun` is signalled.
fn stop_delay(job: &Job) -> Millis {
    job.spec.grace() + ROUND_TRIP
}

pub fn run(keeper: &mut Keeper, job: &Job, launcher: &Launcher) -> Ending {
    let name = format!("dagboard-{}-{}", job.uuid, job.attempt.serial);
    let mut ending = submit(keeper, job, launcher, &name).unwrap_or_else(|exit| Ending { exit, ..Ending::default() });
    ending.at = crate::base::sys::now();
    ending
}

fn submit(keeper: &mut Keeper, job: &Job, launcher: &Launcher, name: &str) -> Result<Ending, Exit> {
    check_args(&launcher.args).map_err(Exit::CannotLaunch)?;
    let ours = ["srun", "--unbuffered", "--ntasks=1", "--job-name", name].map(str::to_owned);
    let remote = [job.binary.display().to_string(), "keeper".to_owned(), "--on-node".to_owned()];
    let mut command = job.slurm_command(&[&ours[..], &launcher.args, &remote].concat()).map_err(Exit::CannotLaunch)?;
    leave_outer_job(job, &mut command);
    command.stdin(Stdio::piped());
    keeper.note(&Note::Submitted(name.to_owned()));
    keeper
        .tell(KeeperUpdate::Activity(Activity::Queued { job: None, reason: "is being submitted to Slurm".to_owned() }));
    // The node's keeper enforces the timeout, so time in the queue does not count.
    let limits = Limits { timeout: None, stop_delay: stop_delay(job), ..Limits::of_check(&job.spec) };
    let mut bridge = Bridge::new(job, name);
    let ran = keeper
        .supervise(Launch::unconfined(command), limits, &mut bridge)
        .map_err(|error| Exit::CannotLaunch(format!("srun cannot be run: {error}")))?;
    let complaint = text::plain(bridge.stderr.text().trim()).into_owned();
    let cause = if complaint.is_empty() { format!("srun ended with {}", ran.status) } else { complaint.clone() };
    let ended_by_slurm = Exit::Crashed(format!("Slurm ended the job, or its node was lost: {cause}"));
    let was_queued = bridge.has_started || bridge.was_queued || complaint.contains("queued and waiting");
    let is_unrunnable = complaint.contains("execve");
    let was_ended = ENDED_BY_SLURM.iter().any(|words| complaint.contains(words));
    match bridge.ending {
        // Slurm sends TERM to all of a job's processes, so the worker may end before its keeper knows why,
        // and one that saves its state may even exit 0.
        Some(ending) if (was_ended || matches!(ending.exit, Exit::Interrupted(_))) && !keeper.must_stop() => {
            Ok(Ending { exit: ended_by_slurm, ..ending })
        }
        Some(ending) => Ok(ending),
        None if bridge.has_other_version => Err(Exit::CannotLaunch(format!(
            "the node has another version of dagboard at {}; restart the host with that one",
            job.binary.display()
        ))),
        None if is_unrunnable => {
            Err(Exit::CannotLaunch(format!("the node cannot run {}: {complaint}", job.binary.display())))
        }
        None if !was_queued && ran.status.code().is_some() && !keeper.must_stop() => {
            Err(Exit::CannotLaunch(format!("Slurm refused the job: {complaint}")))
        }
        None => {
            bridge.submission.ensure_gone().map_err(Exit::CannotLaunch)?;
            Err(if keeper.must_stop() { Exit::Interrupted("it was stopped".to_owned()) } else { ended_by_slurm })
        }
    }
}

/// Stands between this keeper's host and the keeper on the node.
struct Bridge<'a> {
    job: &'a Job,
    submission: Submission<'a>,
    to_node: mpsc::Sender<ToKeeper>,
    unsent: Option<mpsc::Receiver<ToKeeper>>,
    lines: Lines,
    stderr: Tail,
    sent_control: KeeperControl,
    submitted: Instant,
    next_look: Instant,
    was_queued: bool,
    has_started: bool,
    has_other_version: bool,
    is_withdrawn: bool,
    ending: Option<Ending>,
}

impl<'a> Bridge<'a> {
    fn new(job: &'a Job, name: &'a str) -> Bridge<'a> {
        let (to_node, unsent) = mpsc::channel();
        let now = Instant::now();
        Bridge {
            job,
            submission: Submission { name, job: Some(job) },
            to_node,
            unsent: Some(unsent),
            lines: Lines::default(),
            stderr: Tail::new(2000),
            sent_control: job.control.clone(),
            submitted: now,
            next_look: now + FIRST_LOOK,
            was_queued: false,
            has_started: false,
            has_other_version: false,
            is_withdrawn: false,
            ending: None,
        }
    }

    fn relay(&self, id: u64, request: Request) {
        let answer = super::board::answerer(&self.job.paths, self.job.name());
        let attempt = self.job.attempt;
        let to_node = self.to_node.clone();
        std::thread::spawn(move || {
            let is_command = matches!(request, Request::Command(_));
            let response = answer(request);
            // The node's keeper must know of a report before the worker that made it can exit.
            if is_command && let Response::Control(control) = answer(Request::Control(attempt.task)) {
                let _ = to_node.send(ToKeeper::Control(attempt, Box::new(control)));
            }
            let _ = to_node.send(ToKeeper::Relayed(id, Box::new(response)));
        });
    }
}

impl Observer for Bridge<'_> {
    fn spawned(&mut self, child: &mut Child) {
        if let Some((mut stdin, unsent)) = child.stdin.take().zip(self.unsent.take()) {
            std::thread::spawn(move || unsent.iter().try_for_each(|message| wire::write(&mut stdin, &message)));
        }
    }

    fn stdout(&mut self, bytes: &[u8], keeper: &mut Keeper) {
        for line in self.lines.push(bytes) {
            match serde_json::from_slice(&line) {
                Ok(FromKeeper::Greeting { protocol }) if protocol != PROTOCOL => {
                    self.has_other_version = true;
                    // It waits for a job until its input ends.
                    self.to_node = mpsc::channel().0;
                }
                Ok(FromKeeper::Greeting { .. }) => {
                    self.has_started = true;
                    // srun has already carried the environment over, and added Slurm's own to it.
                    let job = Job {
                        launcher: None,
                        environment: None,
                        control: self.sent_control.clone(),
                        ..self.job.clone()
                    };
                    let _ = self.to_node.send(ToKeeper::Run(Box::new(job)));
                }
                Ok(FromKeeper::Update(_, KeeperUpdate::Ended(ending))) => self.ending = Some(*ending),
                Ok(FromKeeper::Update(_, update)) => keeper.tell(update),
                Ok(FromKeeper::Relay(id, request)) => self.relay(id, *request),
                Err(_) => self.stderr.push(&line),
            }
        }
    }

    fn stderr(&mut self, bytes: &[u8]) {
        self.stderr.push(bytes);
    }

    fn tick(&mut self, now: Instant, keeper: &mut Keeper) -> Option<Instant> {
        let control = KeeperControl { stop: keeper.must_stop(), ..keeper.control.clone() };
        if control != self.sent_control {
            self.sent_control = control.clone();
            let _ = self.to_node.send(ToKeeper::Control(self.job.attempt, Box::new(control)));
        }
        if self.has_started {
            return None;
        }
        if keeper.must_stop() && !std::mem::replace(&mut self.is_withdrawn, true) {
            self.submission.cancel();
            return Some(now);
        }
        if now >= self.next_look {
            if let Ok(Some((job, reason))) = self.submission.look_up() {
                self.was_queued = true;
                let reason = if reason == "None" { "starting".to_owned() } else { reason };
                keeper.tell(KeeperUpdate::Activity(Activity::Queued { job: Some(job), reason }));
            }
            self.next_look = now + (self.submitted.elapsed() / 2).clamp(FIRST_LOOK, RAREST_LOOK);
        }
        Some(self.next_look)
    }

    fn wants_abort(&self) -> bool {
        self.is_withdrawn && !self.has_started
    }
}
