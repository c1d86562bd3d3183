//! What follows from a change, whoever made it.

use super::answers::asks::put_questions;
use super::assumptions;
use super::merging::pulls;
use super::missions::end_if_finished;
use super::scheduling::budgets::check_budgets;
use super::spawning::phases::tend_spawners;
use super::steering::inquiry;
use super::transaction::Transaction;

/// Draws consequences until there are none left.
pub fn settle(tx: &mut Transaction) {
    loop {
        let before = tx.records.len();
        check_budgets(tx);
        put_questions(tx);
        assumptions::tend(tx);
        pulls::tend(tx);
        inquiry::end_outdated(tx);
        for mission in std::mem::take(&mut tx.touched_missions) {
            tend_spawners(tx, mission);
            end_if_finished(tx, mission);
        }
        if tx.records.len() == before {
            return;
        }
    }
}
