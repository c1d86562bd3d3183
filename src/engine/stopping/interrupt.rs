//! `stop --now`: interrupting all work.

use super::interrupt_where;
use crate::base::text::counted;
use crate::board::shelf::Refusal;
use crate::board::task::Interruption;
use crate::engine::merging::interrupt_merges;
use crate::engine::reply::Reply;
use crate::engine::transaction::{CommandRule, Giver, Transaction};
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct InterruptAll;

impl CommandRule for InterruptAll {
    const GIVEN_BY: Giver = Giver::Person("stop the board");

    fn run(self, tx: &mut Transaction) -> Result<Reply, Refusal> {
        interrupt_merges(tx);
        let stopping = interrupt_where(tx, Interruption::HostStopped, |_, _| true);
        Ok(Reply {
            message: format!("interrupted {}", counted(stopping.len(), "attempt")),
            stopping,
            ..Reply::default()
        })
    }

    fn ends_processes(&self) -> bool {
        true
    }
}
