//! A keeper's process, which runs each attempt on this machine or hands it to a cluster.

mod board;
mod slurm;

use crate::base::paths::DIAGNOSTIC_LOG;
use crate::base::{diagnostics, sys};
use crate::board::task::Activity;
use crate::engine::attempts::keepers::{Ending, Exit, KeeperUpdate};
use crate::engine::command::AttemptName;
use crate::keeper::job::JobSteps;
use crate::keeper::link::Link;
use crate::keeper::port::{self, PortLease};
use crate::keeper::{Keeper, Ledger, checker, relay, run};
use crate::protocol::job::Job;
use std::io;
use std::path::Path;

/// The main function of a keeper on this machine. Its standard input is a socket to its host.
pub fn run(ledger: &Path) -> io::Result<()> {
    sys::detach();
    if let Some(board) = ledger.ancestors().nth(2) {
        diagnostics::start(board.join(DIAGNOSTIC_LOG), "keeper");
    }
    let ledger = Ledger::at(ledger);
    let (writer, listener) = ledger.open()?;
    let mut keeper = Keeper::new(Link::to_host(listener)?, Some(writer))?;
    keeper.marks.tether = Some(ledger.tether());

    let mut lease = None;
    while let Some(mut job) = keeper.next_job() {
        if !keeper.begin(&job, slurm::time_to_stop(&job)) {
            continue;
        }
        tracing::debug!(attempt = ?job.attempt, uuid = %job.uuid, number = job.number, "began");
        let ending = match &job.launcher {
            Some(launcher) => slurm::run(&mut keeper, &job, launcher),
            None => {
                lease = lend_port(&mut job, lease);
                let answer = job.sandbox.as_ref().map(|_| board::answerer(&job.paths, job.name()));
                run::attempt(&mut keeper, &mut job, answer)
            }
        };
        tracing::debug!(attempt = ?job.attempt, exit = <&str>::from(&ending.exit), "ended");
        keeper.end(ending);
    }
    if let Some(ledger) = &keeper.ledger {
        ledger.sync();
    }
    Ok(())
}

/// The main function of a keeper on a cluster's node. Its standard streams lead to the keeper that ran `srun`.
pub fn run_on_node() -> io::Result<()> {
    let mut keeper = Keeper::new(Link::over_standard_streams()?, None)?;

    let Some(mut job) = keeper.next_job() else { return Ok(()) };
    keeper.marks.variable = Some(job.marker());
    let variable = |name| std::env::var(name).unwrap_or_default();
    let node = variable("SLURMD_NODENAME");
    keeper.tell(KeeperUpdate::Activity(Activity::OnNode { job: variable("SLURM_JOB_ID"), node: node.clone() }));
    let ending = if job.paths.journal().exists() {
        let _lease = lend_port(&mut job, None);
        let answer = relay::over(&keeper.link);
        run::attempt(&mut keeper, &mut job, Some(answer))
    } else {
        let cause = format!("the node {node} does not share the project folder {}", job.paths.root.display());
        Ending::new(sys::now(), Exit::CannotLaunch(cause))
    };
    keeper.end(ending);
    Ok(())
}

/// The main function of the keeper of a merge's checks.
pub fn run_checks() -> io::Result<()> {
    checker::serve(|paths| board::answerer(paths, AttemptName::NONE))
}

/// Keeps the port of the last attempt, if that is still free.
fn lend_port(job: &mut Job, last: Option<PortLease>) -> Option<PortLease> {
    let lease = last.and_then(PortLease::renew).or_else(|| PortLease::take(&job.paths))?;
    job.variables.insert(port::VARIABLE.to_owned(), lease.port.to_string());
    Some(lease)
}
