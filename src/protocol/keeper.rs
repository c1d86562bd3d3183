//! What the host and a keeper say to each other.

use super::host::{Request, Response};
use super::job::Job;
use crate::board::AttemptId;
use crate::engine::attempts::keepers::{KeeperControl, KeeperUpdate};
use serde::{Deserialize, Serialize};

#[derive(Debug, Serialize, Deserialize)]
pub enum ToKeeper {
    Run(Box<Job>),
    Control(AttemptId, Box<KeeperControl>),
    /// On a cluster's node: the answer to a worker's request.
    Relayed(u64, Box<Response>),
}

#[derive(Debug, Serialize, Deserialize)]
pub enum FromKeeper {
    /// Its first message to each host. It can now be found and adopted, so it may be given a job.
    /// The shape never changes, so that any version can tell another.
    Greeting {
        protocol: u32,
    },
    Update(AttemptId, KeeperUpdate),
    /// From a cluster's node: a worker's request, for the host.
    Relay(u64, Box<Request>),
}
