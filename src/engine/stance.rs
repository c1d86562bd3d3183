//! What a worker means by the way that it ended. Its keeper asks, to know whether to run the gates, and the
//! engine asks, to know what follows.

use super::keepers::{Ending, Exit, KeeperControl};
use super::{budgets, spawner};
use crate::board::block::Question;
use crate::board::spec::TaskSpec;
use crate::board::{Board, TaskIx};
use crate::output::product::{Product, Report};

pub enum Stance {
    /// It says nothing of its work, so its exit decides.
    Silent,
    Asks(Question),
    /// It ends its turn, to be woken by what it spawned.
    Yields(Product),
    /// It says that the work is finished.
    Claims {
        product: Product,
        /// The text that holds its envelope, if it wrote one in this attempt.
        envelope_text: Option<String>,
    },
}

impl KeeperControl {
    pub fn of(board: &Board, ix: TaskIx) -> KeeperControl {
        let task = &board[ix];
        let standing = if task.phase.has_standing_claim() { task.product.clone() } else { None };
        KeeperControl {
            stop: task.live().is_none_or(|live| live.stop.is_some()),
            report: task.live().and_then(|live| live.report.clone()),
            would_yield: standing.is_none() && spawner::would_yield(board, ix),
            always_yields: board.is_under_rubric(ix),
            standing,
            out_of_time: budgets::out_of_time(board, ix),
        }
    }

    pub fn stance(&self, spec: &TaskSpec, ending: &Ending) -> Stance {
        let report = self.report.as_ref();
        match (report, &ending.exit) {
            (Some(Report::Block { question, options }), _) => {
                return Stance::Asks(Question {
                    text: question.clone(),
                    options: options.clone(),
                    objections: Vec::new(),
                });
            }
            (_, Exit::HandOffTimedOut(_) | Exit::HandOffStopped) => return Stance::Silent,
            (Some(Report::Complete { .. }), _) | (None, Exit::Success) => {}
            (None, _) => return Stance::Silent,
        }
        let envelope_text = match spec.expectation().find_envelope(report, &ending.said) {
            Some((envelope, text)) if envelope.is_question() => {
                let objections = envelope.objections().cloned().collect();
                return Stance::Asks(Question { text: text.into_owned(), options: Vec::new(), objections });
            }
            found => found.map(|(_, text)| text.into_owned()),
        };
        let product = match &self.standing {
            Some(standing) if report.is_none() && envelope_text.is_none() => Product::clone(standing),
            _ => Product::new(spec.expectation(), report, &ending.said),
        };
        if self.always_yields || report.is_none() && self.would_yield {
            Stance::Yields(product)
        } else {
            Stance::Claims { product, envelope_text }
        }
    }
}
