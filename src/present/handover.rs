//! What an ended mission made, how that measured, and how to take it.

use crate::base::text::{listed, shell_word};
use crate::board::mission::Verdict;
use crate::board::task::Origin;
use crate::board::{Board, Mission, MissionIx, Task, TaskIx};
use std::collections::BTreeSet;

pub fn figures_source(verifier: &Task) -> String {
    match verifier.origin {
        Origin::Measure { .. } => "measured by the board".to_owned(),
        _ => format!("reported by {}", verifier.id),
    }
}

pub fn branch(board: &Board, ix: MissionIx) -> Option<String> {
    let holder = match board.line_ends(ix, |_| true)[..] {
        [] => return None,
        [only] => only,
        // A measure joins several ends.
        ref ends => board[ix]
            .verdicts
            .last()?
            .verifier
            .filter(|&last| ends.iter().all(|end| board.ancestors(last).contains(end)))?,
    };
    Some(board[holder].checkout.as_ref()?.branch.clone())
}

/// The round that did best by the first requirement, unless the last did as well.
fn better_round(mission: &Mission) -> Option<String> {
    let rule = mission.rubric()?.require.first()?;
    let margin = |verdict: &Verdict| rule.margin(verdict.measure_of(&rule.path)?);
    let rounds =
        mission.verdicts.iter().zip(1..).filter_map(|(verdict, round)| Some((margin(verdict)?, round, verdict)));
    let (_, round, best) = rounds.max_by(|a, b| a.0.total_cmp(&b.0))?;
    let figure = best.measure_of(&rule.path)?;
    (round < mission.verdicts.len()).then(|| format!("Round {round} was the best, with {} {figure}.", rule.path))
}

pub fn handover(board: &Board, ix: MissionIx) -> Option<String> {
    let mission = &board[ix];
    mission.end.as_ref()?;
    let figures = mission.verdicts.last().and_then(|verdict| {
        let figure = |path: &String| Some(format!("{path} {}", verdict.measure_of(path)?));
        let figures = Some(listed(verdict.paths().filter_map(figure), 10)).filter(|figures| !figures.is_empty())?;
        Some(format!("Last round: {figures}, {}.", figures_source(board.get(verdict.verifier?)?)))
    });
    let to_merge = board.mergeable_in(ix);
    let work = (!to_merge.is_empty()).then(|| {
        let tasks = to_merge.iter().flat_map(|&last| board.unmerged_ancestors(last).into_iter().chain([last]));
        let changed: BTreeSet<&String> =
            tasks.filter_map(|task| board[task].product.as_ref()).flat_map(|product| &product.changed).collect();
        let what = if changed.is_empty() {
            "Its work is unmerged".to_owned()
        } else {
            format!("Its unmerged work changes {}", listed(changed, 8))
        };
        let name = shell_word(&mission.name);
        let is_failing = |task: &TaskIx| board[*task].mission == ix && board[*task].fails_old_tests();
        let failing = listed(board.finished_changes().filter(is_failing).map(|task| &board[task].id), 5);
        let warning = if failing.is_empty() { failing } else { format!(" The work of {failing} fails the old tests.") };
        match to_merge.iter().any(|&last| !board.unapproved_work(last).is_empty()) {
            _ if board.has_open_assumption(ix) => format!("{what}, and rests on an assumption.\n  $ dagboard inbox"),
            true => format!("{what}, and awaits your review.{warning}\n  $ dagboard mission approve {name}\n  $ dagboard merge --mission {name}"),
            false => format!("{what}.\n  $ dagboard merge --mission {name}"),
        }
    });
    let lines: Vec<String> = [figures, better_round(mission), work].into_iter().flatten().collect();
    (!lines.is_empty()).then(|| lines.join("\n"))
}
