//! What wakes the dispatcher.

use crate::base::error::Result;
use crate::board::AttemptId;
use crate::board::observation::Observation;
use crate::engine::keepers::{Ending, KeeperUpdate};
use crate::protocol::host::Request;

pub type PeerId = u64;
pub type KeeperName = std::sync::Arc<str>;

pub enum Input {
    Request(PeerId, Result<Request>),
    Gone(PeerId),
    Update(AttemptId, KeeperUpdate),
    KeeperGone(KeeperName, Box<(Option<AttemptId>, Ending)>),
    KeeperOfOtherVersion(KeeperName),
    HookEnded(Option<String>),
    MergerEnded,
    Surveyed(Vec<Observation>),
    Freed,
    Leave,
}
