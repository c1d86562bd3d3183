//! The keeper: a process between the host and a worker, which sees an attempt to its end with or
//! without a host. It is reused for one attempt after another.

mod ledger;
mod limits;
mod link;
mod relay;
mod supervise;

pub use ledger::{Ledger, Note, Standing};
pub use limits::{Cut, Limits, Ran};
pub use supervise::{Keeper, Observer};

use super::job::Job;
use crate::board::AttemptId;
use crate::board::task::Phase;
use crate::engine::news::{Ending, Exit, News, Orders};
use crate::host::protocol::{Request, Response};
use crate::sys;
use link::Link;
use serde::{Deserialize, Serialize};
use std::io;
use std::path::Path;

#[derive(Debug, Serialize, Deserialize)]
pub enum ToKeeper {
    Run(Box<Job>),
    Orders(AttemptId, Orders),
    /// On a cluster's node: the answer to a worker's request.
    Relayed(u64, Box<Response>),
}

#[derive(Debug, Serialize, Deserialize)]
pub enum FromKeeper {
    /// It can be found and adopted, so it may be given a job.
    Ready,
    News(AttemptId, News),
    /// From a cluster's node: a worker's request, for the host.
    Relay(u64, Box<Request>),
}

/// The main function of a keeper on this machine. Its standard input is a socket to its host.
pub fn run(ledger: &Path) -> io::Result<()> {
    sys::detach();
    let (writer, listener) = Ledger::at(ledger).open()?;
    let mut keeper = Keeper::new(Link::to_host(listener)?, Some(writer))?;
    keeper.link.send(&FromKeeper::Ready);
    while let Some(job) = keeper.next_job() {
        if !keeper.begin(&job) {
            continue;
        }
        let ending = match &job.launcher {
            Some(launcher) => super::slurm::run(&mut keeper, &job, launcher),
            None => super::attempt::run(&mut keeper, &job),
        };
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
    keeper.link.send(&FromKeeper::Ready);
    let Some(mut job) = keeper.next_job() else { return Ok(()) };
    let variable = |name| std::env::var(name).unwrap_or_default();
    let node = variable("SLURMD_NODENAME");
    keeper.tell(News::Phase(Phase::OnNode { job: variable("SLURM_JOB_ID"), node: node.clone() }));
    let ending = if job.place.journal().exists() {
        let relay = relay::Relay::start(&mut keeper.link)?;
        job.variables.insert("DAGBOARD_SOCKET".to_owned(), relay.socket().display().to_string());
        super::attempt::run(&mut keeper, &job)
    } else {
        let cause = format!("the node {node} does not share the project folder {}", job.place.root.display());
        Ending::new(sys::now(), Exit::CannotLaunch(cause))
    };
    keeper.end(ending);
    Ok(())
}
