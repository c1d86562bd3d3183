//! Applying all unmerged work to its target, aside, and finding what clashes.

use super::checks;
use super::trial::{Interrupted, Trials};
use crate::board::merging::proof::{Clash, ClashCause, Rehearsal, Together, Trial};
use crate::board::merging::{MergeProblem, Worktree};
use crate::board::{Board, TaskIx};
use crate::change::clashes::smallest_failing;
use crate::change::land::{self, Refusal};
use crate::change::{CommitId, Paths, Source};
use crate::git::{GitResult, Repository};
use crate::keeper::checker::Check;
use std::collections::BTreeMap;

/// A task's work as it is just now, with all that it builds on.
pub struct Player {
    ix: TaskIx,
    sources: Vec<Source>,
    /// It is only tried for conflicts.
    is_running: bool,
}

/// How the work for one target fared.
#[derive(Default)]
pub struct Findings {
    pub clashes: Vec<Clash>,
    /// Those that merge together once one of each clash is left out.
    pub together: Vec<TaskIx>,
    pub passed: Vec<String>,
    /// The checks that fail on the target already.
    pub excused: Vec<String>,
}

/// The work of `tasks` by the commit that it is bound for, each after what it builds on.
pub fn players(board: &Board, repository: &Repository, tasks: &[TaskIx]) -> GitResult<BTreeMap<CommitId, Vec<Player>>> {
    let mut by_target: BTreeMap<CommitId, Vec<Player>> = BTreeMap::new();
    let mended = board.lineage(tasks.iter().copied().filter(|&ix| board[ix].is_reconciliation()));
    for &ix in tasks.iter().filter(|ix| !mended.contains(ix)) {
        let is_running = board[ix].live().is_some();
        let snapshot = match repository.snapshot(&Worktree::of(board, ix)) {
            // Its worker may be in the midst of anything.
            Err(_) if is_running => None,
            snapshot => snapshot?,
        };
        if let Some((sources, target)) = snapshot.map(|snapshot| snapshot.into_parts()) {
            by_target.entry(target).or_default().push(Player { ix, sources, is_running });
        }
    }
    by_target.values_mut().for_each(|players| players.sort_by_key(|it| (it.is_running, it.sources.len())));
    Ok(by_target)
}

impl Findings {
    /// For each of `players`.
    pub fn rehearsals(&self, board: &Board, players: &[Player]) -> Vec<(TaskIx, Rehearsal)> {
        let together =
            if self.passed.is_empty() || !self.excused.is_empty() { Together::Unchecked } else { Together::Passed };
        let of = |&Player { ix, is_running, .. }: &Player| {
            let rehearsal = Rehearsal {
                head: board[ix].checkout.as_ref().filter(|_| !is_running).map(|checkout| checkout.head.clone()),
                together: self.together.contains(&ix).then_some(together),
                clashes: self.clashes.iter().filter(|clash| clash.tasks.contains(&ix)).cloned().collect(),
            };
            (!is_running || !rehearsal.clashes.is_empty()).then_some((ix, rehearsal))
        };
        players.iter().filter_map(of).collect()
    }
}

pub struct Rehearser<'t, 'a> {
    pub trials: &'t mut Trials<'a>,
    pub target: &'t CommitId,
}

impl Rehearser<'_, '_> {
    /// The checks are run only if at least `fewest` finished changes are there.
    pub fn rehearse(&mut self, players: &[Player], fewest: usize) -> Result<Findings, Interrupted> {
        let mut findings = Findings::default();
        let mut left = Vec::from_iter(players);
        while self.build(&left)?.is_err() {
            let culprits = self.narrow(&left, |rehearser, set| Ok(rehearser.build(set)?.is_err()))?;
            let files = Vec::from_iter(self.build(&culprits)?.err().unwrap_or_default());
            findings.leave_out(&mut left, &culprits, ClashCause::Conflict { files });
        }
        left.retain(|player| !player.is_running);
        let has_enough = players.iter().filter(|player| !player.is_running).count() >= fewest;
        while has_enough && let Some((check, output)) = self.first_failure(&left, &mut findings)? {
            let fails = |rehearser: &mut Self, set: &[&Player]| rehearser.fails(set, &check);
            // A task's own check may well fail without its work, so that alone excuses nothing.
            let owner = Vec::from_iter(left.iter().copied().find(|it| self.has_check(&[it], &check).unwrap_or(false)));
            if self.trials.run(self.target, &tasks(&left), std::slice::from_ref(&check))? != Trial::Passed
                && fails(self, &owner)?
            {
                findings.excused.push(check.script);
                continue;
            }
            let culprits = self.narrow(&left, fails)?;
            findings.leave_out(&mut left, &culprits, ClashCause::Check { command: check.script, output });
        }
        findings.together = tasks(&left);
        Ok(findings)
    }

    /// The target with the work of `players`, or the files in which that conflicts.
    fn build(&self, players: &[&Player]) -> GitResult<Result<CommitId, Paths>> {
        let mut sources: Vec<Source> = Vec::new();
        for source in players.iter().flat_map(|player| &player.sources) {
            match sources.iter_mut().find(|other| other.task == source.task) {
                Some(other) => other.is_accepted |= source.is_accepted,
                None => sources.push(source.clone()),
            }
        }
        Ok(match land::plan(self.trials.repository, &sources, self.target)? {
            Ok(plan) => Ok(plan.stack.top().clone()),
            Err(Refusal::Conflict(files)) => Err(files),
            Err(Refusal::RestsOn(_)) => Err(Paths::new()),
        })
    }

    /// Those that a merge of them all would run.
    fn checks(&self, players: &[&Player]) -> Result<Vec<Check>, Interrupted> {
        let Trials { board, settings, .. } = *self.trials;
        let Some(first) = players.first() else { return Ok(Vec::new()) };
        let concerned = players.iter().flat_map(|it| board.unmerged_ancestors(it.ix).into_iter().chain([it.ix]));
        checks::of(board, first.ix, settings, &Vec::from_iter(concerned), &[]).map_err(|problem| match problem {
            MergeProblem::Other(fault) => Interrupted::Fault(fault),
            _ => Interrupted::Unwanted,
        })
    }

    fn has_check(&self, players: &[&Player], check: &Check) -> Result<bool, Interrupted> {
        let asker =
            |it: &Check| it.variables.get("DAGBOARD_TASK").filter(|_| it.script.contains("DAGBOARD_TASK")).cloned();
        Ok(self
            .checks(players)?
            .iter()
            .any(|it| (&it.script, &it.folder, asker(it)) == (&check.script, &check.folder, asker(check))))
    }

    fn fails(&mut self, players: &[&Player], check: &Check) -> Result<bool, Interrupted> {
        match self.build(players)? {
            Ok(commit) if self.has_check(players, check)? => {
                Ok(self.trials.run(&commit, &tasks(players), std::slice::from_ref(check))? != Trial::Passed)
            }
            _ => Ok(false),
        }
    }

    fn first_failure(
        &mut self,
        players: &[&Player],
        findings: &mut Findings,
    ) -> Result<Option<(Check, String)>, Interrupted> {
        findings.passed.clear();
        let Ok(commit) = self.build(players)? else { return Ok(None) };
        for check in self.checks(players)?.into_iter().filter(|check| !findings.excused.contains(&check.script)) {
            match self.trials.run(&commit, &tasks(players), std::slice::from_ref(&check))? {
                Trial::Passed => findings.passed.push(check.script),
                Trial::Failed { output, .. } => return Ok(Some((check, output))),
                Trial::TimedOut { .. } => return Ok(Some((check, "it timed out".to_owned()))),
            }
        }
        Ok(None)
    }

    fn narrow<'p>(
        &mut self,
        players: &[&'p Player],
        fails: impl Fn(&mut Self, &[&Player]) -> Result<bool, Interrupted>,
    ) -> Result<Vec<&'p Player>, Interrupted> {
        let among = |set: &[usize]| Vec::from_iter(set.iter().map(|&at| players[at]));
        Ok(among(&smallest_failing(players.len(), |set| fails(self, &among(set)))?))
    }
}

impl Findings {
    /// The last of `culprits` goes, with all that builds on it. The others may yet clash with something else.
    fn leave_out(&mut self, left: &mut Vec<&Player>, culprits: &[&Player], cause: ClashCause) {
        let last = culprits.last().and_then(|player| player.sources.last()).map(|source| source.task);
        left.retain(|player| last.is_some() && player.sources.iter().all(|source| Some(source.task) != last));
        let mut tasks = tasks(culprits);
        tasks.sort();
        // Work that only lacks an unfinished parent clashes with nothing.
        if cause != (ClashCause::Conflict { files: Vec::new() }) {
            self.clashes.push(Clash { tasks, cause });
        }
    }
}

fn tasks(players: &[&Player]) -> Vec<TaskIx> {
    players.iter().map(|player| player.ix).collect()
}
