//! The keeper: a process between the host and a worker, which sees an attempt to its end with or
//! without a host. It is reused for one attempt after another.

pub mod agent;
mod attempt;
pub mod brief;
mod briefing;
pub mod checker;
mod gates;
pub mod job;
mod ledger;
mod limits;
mod link;
pub mod log;
mod port;
mod protected;
mod relay;
mod run;
mod script;
pub mod slurm;
mod stopping;
mod strays;
mod supervise;
mod workspace;

pub use ledger::{LastAttempt, Ledger, Note};
pub use limits::{CutShort, Limits, ProcessEnd};
pub use stopping::StopOrder;
pub use supervise::{Keeper, Observer};

use crate::base::paths::DIAGNOSTIC_LOG;
use crate::base::{diagnostics, sys};
use crate::board::attempt::Activity;
use crate::engine::keepers::{Ending, Exit, KeeperUpdate};
use crate::protocol::connection::Fallback;
use crate::protocol::job::Job;
use link::Link;
use port::PortLease;
use std::io;
use std::path::Path;

/// The main function of a keeper on this machine. Its standard input is a socket to its host.
pub fn run(ledger: &Path, fallback: Fallback) -> io::Result<()> {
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
            Some(launcher) => slurm::run(&mut keeper, &job, launcher, fallback),
            None => {
                lease = lend_port(&mut job, lease);
                run::attempt(&mut keeper, &job)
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
        let relay = relay::Relay::start(&mut keeper.link)?;
        job.variables.insert("DAGBOARD_SOCKET".to_owned(), relay.socket().display().to_string());
        let _lease = lend_port(&mut job, None);
        run::attempt(&mut keeper, &job)
    } else {
        let cause = format!("the node {node} does not share the project folder {}", job.paths.root.display());
        Ending::new(sys::now(), Exit::CannotLaunch(cause))
    };
    keeper.end(ending);
    Ok(())
}

/// Keeps the port of the last attempt, if that is still free.
fn lend_port(job: &mut Job, last: Option<PortLease>) -> Option<PortLease> {
    let lease = last.and_then(PortLease::renew).or_else(|| PortLease::take(&job.paths))?;
    job.variables.insert(port::VARIABLE.to_owned(), lease.port.to_string());
    Some(lease)
}
