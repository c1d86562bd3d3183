//! What an attempt's end comes to: its worker's word, weighed against its exit, its gates and its boundaries.

use super::boundaries::ChangedPaths;
use super::keepers::{Ending, Exit, Gates, KeeperControl};
use super::stance::Stance;
use crate::base::units::Time;
use crate::board::task::{
    Block, Breach, CancelCause, Fault, Findings, Interruption, LiveAttempt, Origin, Question, Stall, Stop,
};
use crate::board::{Board, Task, TaskIx};
use crate::output::envelope::EnvelopeStatus;
use crate::output::judgement::Judgement;
use crate::output::product::Product;

pub enum Disposition {
    Cancelled(CancelCause),
    Interrupted(Interruption),
    /// With the finished work, if there is any to approve.
    Blocked(Block, Option<Product>),
    Failed(Fault),
    RateLimited(Option<Time>),
    Outage(String),
    /// A coordinator says that its mission cannot succeed.
    MissionFailed(Product),
    Yielded(Product),
    Succeeded(Product),
}

impl Disposition {
    pub fn of(board: &Board, ix: TaskIx, live: &LiveAttempt, ending: &Ending, changed: &ChangedPaths) -> Disposition {
        match &live.stop {
            Some(Stop::Cancel(cause)) => return Disposition::Cancelled(cause.clone()),
            Some(Stop::Interrupt(cause @ (Interruption::TakenOver | Interruption::Redone))) => {
                return Disposition::Interrupted(cause.clone());
            }
            _ => {}
        }
        match Disposition::of_word(board, ix, live, ending, changed) {
            disposition if board[ix].has_unheard() && disposition.ends_the_work() => {
                Disposition::Interrupted(Interruption::UnheardMessage)
            }
            // What it was told to do instead has yet to be tried.
            Disposition::Failed(_) if live.stop == Some(Stop::Interrupt(Interruption::ToHear)) => {
                Disposition::Interrupted(Interruption::ToHear)
            }
            disposition => disposition,
        }
    }

    fn ends_the_work(&self) -> bool {
        matches!(self, Disposition::Succeeded(_) | Disposition::MissionFailed(_) | Disposition::Blocked(_, Some(_)))
    }

    fn of_word(board: &Board, ix: TaskIx, live: &LiveAttempt, ending: &Ending, changed: &ChangedPaths) -> Disposition {
        let task = &board[ix];
        let with_changes = |product| Product { changed: changed.all.clone(), ..product };
        match KeeperControl::of(board, ix).stance(&task.spec, ending) {
            Stance::Silent => Disposition::of_exit(live, ending),
            Stance::Asks(question) => {
                let next_owner = question.next_owner.as_deref().and_then(|name| other_agent(board, task, name));
                Disposition::Blocked(Block::Question(Question { next_owner, ..question }), None)
            }
            Stance::Fails(product) if task.origin == Origin::Coordinator => Disposition::MissionFailed(product),
            Stance::Fails(product) => Disposition::Failed(Fault::GaveUp(product.result)),
            Stance::Claims { envelope_text: None, .. }
                if live.report.is_none()
                    && let Some(cause) = &live.refusal =>
            {
                Disposition::Failed(Fault::ReportRefused(cause.clone()))
            }
            Stance::Yields(product) | Stance::Claims { product, .. }
                if task.origin == Origin::Coordinator && product.output()["failed"] == true =>
            {
                Disposition::MissionFailed(product)
            }
            Stance::Yields(product) => Disposition::Yielded(with_changes(product)),
            Stance::Claims { product, envelope_text } => Disposition::of_claim(
                task,
                live,
                ending,
                with_changes(product),
                envelope_text,
                changed.breach(board, ix),
            ),
        }
    }

    /// The worker says that it has finished; this decides whether it has.
    fn of_claim(
        task: &Task,
        live: &LiveAttempt,
        ending: &Ending,
        product: Product,
        envelope_text: Option<String>,
        breach: Option<Breach>,
    ) -> Disposition {
        let envelope = product.envelope.as_ref();
        if let Some(kind) = task.spec.expects
            && envelope.is_none_or(|envelope| envelope.kind != kind)
        {
            return Disposition::Failed(Fault::MissingEnvelope(kind));
        }
        let failed_gates = match &ending.gates {
            Gates::Failed(errors) => Some(errors.clone()),
            Gates::Held(text) => {
                return Disposition::Blocked(
                    Block::Question(Question { text: text.clone(), ..Question::default() }),
                    None,
                );
            }
            Gates::CannotRun(cause) => return Disposition::Blocked(Block::Launch(cause.clone()), None),
            Gates::NotRun | Gates::Stopped | Gates::Passed => None,
        };
        // A review's checks may fail for the very fault that it found, so that is no reason to run it again.
        if let Some((envelope, review)) = envelope.zip(envelope_text)
            && envelope.status == EnvelopeStatus::NeedsWork
            && !matches!(task.origin, Origin::Judge { .. })
        {
            let findings = Findings { review, objections: envelope.objections().cloned().collect(), failed_gates };
            return Disposition::Blocked(Block::NeedsWork(findings), Some(product));
        }
        if let Some(errors) = failed_gates {
            return Disposition::Failed(Fault::GateFailed(errors));
        }
        if ending.gates != Gates::Passed && task.spec.has_gates() {
            return Disposition::of_exit(live, ending);
        }
        if matches!(task.origin, Origin::Judge { .. }) && Judgement::of(&product).is_none() {
            return Disposition::Failed(Fault::UnreadableVerdict);
        }
        match breach {
            Some(breach) => Disposition::Blocked(Block::Breach(breach), Some(product)),
            None => Disposition::Succeeded(product),
        }
    }

    fn of_exit(live: &LiveAttempt, ending: &Ending) -> Disposition {
        let ask = |text: &str| Block::Question(Question { text: text.to_owned(), ..Question::default() });
        match (&ending.exit, &live.stop) {
            (
                Exit::Interrupted(_) | Exit::ShareSpent | Exit::HandOffStopped | Exit::Conflict { .. },
                Some(Stop::Interrupt(cause)),
            ) => Disposition::Interrupted(cause.clone()),
            (Exit::HandOffStopped, _) => Disposition::Interrupted(Interruption::HandOffStopped),
            (Exit::Interrupted(cause), _) => Disposition::Interrupted(Interruption::Described(cause.clone())),
            (Exit::Success | Exit::Conflict { .. }, _) => Disposition::Interrupted(Interruption::GatesNotRun),
            (Exit::Crashed(error), _) => Disposition::Failed(Fault::Crashed(error.clone())),
            (Exit::TimedOut(error) | Exit::HandOffTimedOut(error), _) => {
                Disposition::Failed(Fault::TimedOut(error.clone()))
            }
            (Exit::RateLimited { until }, _) => Disposition::RateLimited(*until),
            (Exit::NoSandbox(cause), _) => Disposition::Blocked(Block::NoSandbox(cause.clone()), None),
            (Exit::CannotLaunch(cause), _) => Disposition::Blocked(Block::Launch(cause.clone()), None),
            (Exit::Denied(permission), _) => Disposition::Blocked(Block::Denied(permission.clone()), None),
            (Exit::Asks(text), _) => Disposition::Blocked(ask(text), None),
            (Exit::Outage(words), _) => Disposition::Outage(words.clone()),
            (Exit::Barred(bar), _) => Disposition::Blocked(Block::Barred(bar.clone()), None),
            (Exit::Refused(words), _) => Disposition::Blocked(Block::Stalled(Stall::Refused(words.clone())), None),
            (Exit::ShareSpent, _) => Disposition::Interrupted(Interruption::ShareSpent),
            (Exit::Unreported, _) => match &live.refusal {
                Some(cause) => Disposition::Failed(Fault::ReportRefused(cause.clone())),
                None if ending.said.ends_in_question() => Disposition::Blocked(ask(&ending.said.text), None),
                None => Disposition::Blocked(
                    Block::Stalled(Stall::Unreported { last_words: ending.said.text.clone() }),
                    None,
                ),
            },
        }
    }
}

/// The agent on the roster that `words` start with, as in "Reviewer, once the key is there", unless it is the task's own.
fn other_agent(board: &Board, task: &Task, words: &str) -> Option<String> {
    let first = words.split([' ', ',', ';', '(']).next()?.trim_matches(['`', '*', '"', '\'', '@', '.', ':']);
    let is_named = |name: &&String| name.eq_ignore_ascii_case(first) || name.eq_ignore_ascii_case(words);
    let name = board.setup.rules.agents.keys().find(is_named)?;
    (task.agent().is_some_and(|own| own != name) && task.does_the_work()).then(|| name.clone())
}
