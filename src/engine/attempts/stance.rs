//! What a worker means by the way that it ended. Its keeper asks, to know whether to run the gates, and the
//! engine asks, to know what follows.

use super::keepers::{Ending, Exit, KeeperControl};
use crate::board::plans::TaskSpec;
use crate::board::task::Question;
use crate::board::{Board, TaskIx};
use crate::engine::spawning::phases::would_yield;
use crate::output::product::{Product, Report, WorkerOutput};

pub enum Stance {
    /// It says nothing of its work, so its exit decides.
    Silent,
    Asks(Question),
    /// It says that it cannot do the work. The result is its reason.
    Fails(Product),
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
        let standing = if task.spawning.phase.has_standing_claim() { task.product.clone() } else { None };
        KeeperControl {
            stop: task.live().is_none_or(|live| live.stop.is_some()),
            report: task.live().and_then(|live| live.report.clone()),
            would_yield: standing.is_none() && would_yield(board, ix),
            always_yields: board.is_under_rubric(ix),
            standing,
            time_allowed: board.time_allowed(ix),
            messages: task.unheard().cloned().collect(),
            decision: task
                .live()
                .and_then(|live| Some((live.conversation.requests_made, live.conversation.decision.clone()?))),
            rules: board.rules_for(ix),
        }
    }

    /// Whether a worker that ends its turn with these words leaves open how its task stands.
    pub fn lacks_report(&self, spec: &TaskSpec, said: &WorkerOutput) -> bool {
        self.report.is_none()
            && self.standing.is_none()
            && !self.always_yields
            && !self.would_yield
            && spec.expectation().find_envelope(None, said).is_none()
    }

    pub fn stance(&self, spec: &TaskSpec, ending: &Ending) -> Stance {
        let report = self.report.as_ref();
        if let Some(reason) = report.and_then(Report::failure) {
            return Stance::Fails(Product {
                result: reason.to_owned(),
                ..Product::new(spec.expectation(), report, &ending.said)
            });
        }
        match (report, &ending.exit) {
            (Some(Report::Block { question, options }), _) => {
                return Stance::Asks(Question {
                    text: question.clone(),
                    options: options.clone(),
                    ..Question::default()
                });
            }
            (_, Exit::HandOffTimedOut(_) | Exit::HandOffStopped) => return Stance::Silent,
            (Some(Report::Complete { .. } | Report::Fail { .. }), _) | (None, Exit::Success) => {}
            (None, _) => return Stance::Silent,
        }
        let envelope_text = match spec.expectation().find_envelope(report, &ending.said) {
            Some((envelope, text)) if envelope.is_question() => {
                let objections = envelope.objections().cloned().collect();
                let next_owner = envelope.items("NEXT_OWNER").first().cloned();
                return Stance::Asks(Question { text: text.into_owned(), options: Vec::new(), objections, next_owner });
            }
            found => found.map(|(_, text)| text.into_owned()),
        };
        let product = match &self.standing {
            Some(standing) if report.is_none() && envelope_text.is_none() => Product::clone(standing),
            _ => Product::new(spec.expectation(), report, &ending.said),
        };
        if self.always_yields || report.is_none() && self.would_yield {
            Stance::Yields(product)
        } else if report.is_none()
            && envelope_text.is_none()
            && self.standing.is_none()
            && is_left_asking(spec, &ending.said)
        {
            Stance::Asks(Question { text: ending.said.text.clone(), ..Question::default() })
        } else {
            Stance::Claims { product, envelope_text }
        }
    }
}

/// An agent's last message ends in a question, and no gate could tell whether the work is finished.
fn is_left_asking(spec: &TaskSpec, said: &WorkerOutput) -> bool {
    let has_gate =
        spec.has_commands_to_pass() || !spec.artifacts.is_empty() || spec.schema.is_some() || spec.expects.is_some();
    spec.agent().is_some() && !has_gate && said.ends_in_question()
}
