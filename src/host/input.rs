//! What wakes the dispatcher.

use super::logic::{News, PeerId};
use crate::base::error::Error;
use crate::board::AttemptId;
use crate::engine::attempts::keepers::Ending;

pub type KeeperName = std::sync::Arc<str>;

pub enum Input {
    News(News),
    /// A client sent something that is no request.
    Unreadable(PeerId, Error),
    KeeperGone(KeeperName, Box<(Option<AttemptId>, Ending)>),
    KeeperOfOtherVersion(KeeperName),
    HookEnded(Option<String>),
    MergerEnded,
    TrialsEnded {
        has_answer: bool,
    },
    FollowerEnded {
        has_answer: bool,
    },
}
