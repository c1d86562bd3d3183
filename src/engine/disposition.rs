//! What an attempt's end comes to: its worker's word, weighed against its exit, its gates and its boundaries.

use super::keepers::{Ending, Exit, Gates, KeeperControl};
use super::{Engine, spawner};
use crate::base::units::Time;
use crate::base::{glob, text};
use crate::board::TaskIx;
use crate::board::spec::TaskSpec;
use crate::board::task::{Block, BlockKind, CHECKS_FAILED, LiveAttempt, Origin, Outcome, Stop};
use crate::output::envelope::EnvelopeStatus;
use crate::output::judgement::Judgement;
use crate::output::product::{Product, Report};

pub(super) enum Disposition {
    Cancelled(Option<String>),
    Interrupted(String),
    Blocked(Block, Option<Product>),
    Strike(Outcome, String),
    RateLimited(Option<Time>),
    Yielded(Product),
    Succeeded(Product),
}

impl Engine {
    pub(super) fn disposition(&self, ix: TaskIx, live: &LiveAttempt, ending: &Ending) -> Disposition {
        if let Some(Stop::Cancel { reason }) = &live.stop {
            return Disposition::Cancelled(reason.clone());
        }
        match (&live.report, &ending.exit) {
            (Some(Report::Block { question, options }), _) => Disposition::Blocked(
                Block { kind: BlockKind::Question, question: question.clone(), options: options.clone() },
                None,
            ),
            (_, Exit::HandOffTimedOut(_) | Exit::HandOffStopped) => disposition_of_exit(live, &ending.exit),
            (Some(Report::Complete { .. }), _) | (None, Exit::Success) => self.disposition_of_claim(ix, live, ending),
            (None, exit) => disposition_of_exit(live, exit),
        }
    }

    /// The worker says that it has finished; this decides whether it has.
    fn disposition_of_claim(&self, ix: TaskIx, live: &LiveAttempt, ending: &Ending) -> Disposition {
        let task = &self.board[ix];
        let control = KeeperControl::of(&self.board, ix);
        let mut product = control.product(&task.spec, &ending.said);
        product.changed = ending.changed.clone().unwrap_or_else(|| self.claimed_changes(&task.spec, &product));
        let envelope = product.envelope.as_ref();
        // The envelope may be in the last message, beside a summary that says less.
        let words = || {
            let summary = match &live.report {
                Some(Report::Complete { summary, .. }) => summary.as_deref(),
                _ => None,
            };
            let says_it = |summary: &&str| summary.to_uppercase().contains("STATUS") || ending.said.text.is_empty();
            summary.filter(says_it).unwrap_or(ending.said.words()).to_owned()
        };
        if envelope.is_some_and(|envelope| envelope.is_question()) {
            return Disposition::Blocked(Block::new(BlockKind::Question, words()), None);
        }
        if self.board.is_under_rubric(ix) || live.report.is_none() && control.would_yield {
            return Disposition::Yielded(product);
        }
        if let Some(kind) = task.spec.expects.filter(|kind| envelope.is_none_or(|envelope| envelope.kind != *kind)) {
            let error = format!(
                "the result is not the expected envelope: it needs a line `{}`, with one of them",
                kind.status_line()
            );
            return Disposition::Strike(Outcome::Rejected, error);
        }
        if envelope.is_some_and(|envelope| envelope.status == EnvelopeStatus::NeedsWork) {
            // A review's checks may fail for the very fault that it found, so that is no reason to run it again.
            let question = match &ending.gates {
                Gates::Failed(errors) => format!("{}\n\n{CHECKS_FAILED}: {errors}", words()),
                Gates::NotRun | Gates::Stopped | Gates::Passed => words(),
            };
            return Disposition::Blocked(Block::new(BlockKind::NeedsWork, question), Some(product));
        }
        match &ending.gates {
            Gates::Failed(errors) => return Disposition::Strike(Outcome::Rejected, errors.clone()),
            Gates::NotRun | Gates::Stopped if task.spec.has_gates() => return disposition_of_exit(live, &ending.exit),
            Gates::NotRun | Gates::Stopped | Gates::Passed => {}
        }
        if matches!(task.origin, Origin::Judge { .. }) && Judgement::read(&product.output()).is_none() {
            let error = "the answer is not JSON with a `result` of satisfied, needs_revision, blocked or failed";
            return Disposition::Strike(Outcome::Rejected, error.to_owned());
        }
        match breach(&task.spec, &product.changed) {
            Some(question) => Disposition::Blocked(Block::new(BlockKind::Breach, question), Some(product)),
            None if live.report.is_none() && task.unchecked().is_none() && spawner::would_yield(&self.board, ix) => {
                Disposition::Yielded(product)
            }
            None => Disposition::Succeeded(product),
        }
    }

    fn claimed_changes(&self, spec: &TaskSpec, product: &Product) -> Vec<String> {
        let root = format!("{}/", self.board.setup.root);
        let rooted = |path: &String| path.strip_prefix(&root).map_or_else(|| spec.rooted(path), glob::normalise);
        product.items("CHANGED_PATHS").iter().map(rooted).collect()
    }
}

fn disposition_of_exit(live: &LiveAttempt, exit: &Exit) -> Disposition {
    match (exit, &live.stop) {
        (Exit::Interrupted(_) | Exit::HandOffStopped | Exit::Conflict { .. }, Some(Stop::Interrupt { reason })) => {
            Disposition::Interrupted(reason.clone())
        }
        (Exit::HandOffStopped, _) => Disposition::Interrupted("its background processes were stopped".to_owned()),
        (Exit::Interrupted(reason), _) => Disposition::Interrupted(reason.clone()),
        (Exit::Success | Exit::Conflict { .. }, _) => {
            Disposition::Interrupted("it ended before its gates were run".to_owned())
        }
        (Exit::Crashed(error), _) => Disposition::Strike(Outcome::Crashed, error.clone()),
        (Exit::TimedOut(error) | Exit::HandOffTimedOut(error), _) => {
            Disposition::Strike(Outcome::TimedOut, error.clone())
        }
        (Exit::RateLimited { until }, _) => Disposition::RateLimited(*until),
        (Exit::CannotLaunch(cause), _) => Disposition::Blocked(Block::new(BlockKind::Launch, cause), None),
        (Exit::Asks(question), _) => Disposition::Blocked(Block::new(BlockKind::Question, question), None),
    }
}

/// The sentence that names the changes outside the task's boundaries, if there are any.
fn breach(spec: &TaskSpec, changed: &[String]) -> Option<String> {
    if changed.is_empty() {
        return None;
    }
    let matcher = |globs: &[String]| glob::matcher(globs.iter().map(|glob| spec.rooted(glob)));
    let (allowed, forbidden) = (matcher(&spec.edits), matcher(&spec.out_of_scope));
    let (out_of_scope, rest): (Vec<_>, Vec<_>) = changed.iter().partition(|path| forbidden.is_match(path));
    let outside: Vec<_> = rest.into_iter().filter(|path| !spec.edits.is_empty() && !allowed.is_match(path)).collect();
    let faults: Vec<String> = [
        (outside, format!("outside its edits ({})", spec.edits.join(", "))),
        (out_of_scope, "which is out of scope".to_owned()),
    ]
    .into_iter()
    .filter(|(paths, _)| !paths.is_empty())
    .map(|(paths, fault)| format!("{}, {fault}", text::listed(paths, 20)))
    .collect();
    (!faults.is_empty()).then(|| format!("changed {}", faults.join(", and ")))
}
