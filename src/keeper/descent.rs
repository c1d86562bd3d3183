//! Telling the processes of a board's work from a person's by where they come from, which no variable can change.

use super::{Ledger, checker};
use crate::base::paths::BoardPaths;
use crate::base::sys::Process;

/// Whether this process was started by one of the board's attempts, or by the checks of a merge.
pub fn is_from_keeper(paths: &BoardPaths) -> bool {
    let ledgers = Ledger::all(paths);
    let keepers = Vec::from_iter(ledgers.iter().filter_map(Ledger::live_keeper).chain(checker::at_work(paths)));
    !keepers.is_empty() && Process::own().forebears().iter().flatten().any(|forebear| keepers.contains(forebear))
}
