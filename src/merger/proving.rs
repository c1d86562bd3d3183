//! Proof: what a task's checks say of variants of its change.

use super::checks;
use super::trial::{Interrupted, Trials};
use crate::board::merging::proof::{Hunks, Probing, Proof, Spot, Trial};
use crate::board::merging::{Checkout, Worktree};
use crate::board::{Board, TaskIx};
use crate::change::hunks::{self, Parts};
use crate::change::{Change, CommitId, Paths};
use crate::engine::command::TrialOrder;
use crate::git::variants::ChangedFile;
use crate::git::{GitResult, Repository};

/// No more hunks of one change are tried.
pub const MOST_HUNKS: usize = 40;

/// A task's change, with its tests told from the rest.
pub struct Provable<'a> {
    board: &'a Board,
    ix: TaskIx,
    change: Change,
    checkout: Checkout,
    tests: Vec<ChangedFile>,
    others: Vec<ChangedFile>,
}

fn paths<'a>(files: impl Iterator<Item = &'a ChangedFile>) -> Paths {
    files.map(|file| file.path.clone()).collect()
}

impl<'a> Provable<'a> {
    pub fn of(board: &'a Board, ix: TaskIx, repository: &Repository) -> GitResult<Provable<'a>> {
        let (change, checkout) = repository.own_change(&Worktree::of(board, ix))?;
        let is_test = |file: &ChangedFile| board.is_test_file(&repository.path_from_root(file.path.clone()));
        let (tests, others) = repository.changed_files(&change)?.into_iter().partition(is_test);
        Ok(Provable { board, ix, change, checkout, tests, others })
    }

    pub fn head(&self) -> &str {
        &self.change.tip
    }

    pub fn touches_tests(&self) -> bool {
        !self.tests.is_empty()
    }

    pub fn order(&self, proof: Proof, ends_probing: bool) -> TrialOrder {
        TrialOrder::Proved {
            task: self.ix,
            seen: self.board.seq(),
            checkout: self.checkout.clone(),
            proof: proof.into(),
            ends_probing,
        }
    }

    fn run(&self, trials: &mut Trials, commit: &CommitId) -> Result<Trial, Interrupted> {
        let checks = checks::of_own(self.board, self.ix, trials.settings).map_err(Interrupted::Fault)?;
        let authors = [vec![self.ix], self.board.unmerged_ancestors(self.ix)].concat();
        trials.run(commit, &authors, &checks)
    }

    /// A variant that fails shows nothing unless the change itself passes in the same place.
    fn check_unvaried(&self, trials: &mut Trials) -> Result<(), Interrupted> {
        match self.run(trials, &self.change.tip)? {
            Trial::Passed => Ok(()),
            Trial::Failed { check, output } => {
                Err(Interrupted::Fault(format!("away from its worktree, the change itself fails `{check}`: {output}")))
            }
            Trial::TimedOut { check } => Err(Interrupted::Fault(format!("the change itself timed out on `{check}`"))),
        }
    }

    fn parts(&self, repository: &Repository) -> GitResult<Vec<(&ChangedFile, Parts)>> {
        let mut parts = Vec::new();
        for file in self.others.iter().filter(|file| hunks::is_code(&repository.path_from_root(file.path.clone()))) {
            parts.extend(repository.texts_of(file)?.map(|[old, new]| (file, hunks::parts(&file.path, &old, &new))));
        }
        Ok(parts)
    }

    /// Whatever keeps the checks from saying anything is part of the proof.
    pub fn prove(&self, trials: &mut Trials) -> Result<Proof, Interrupted> {
        match self.try_tests(trials) {
            Err(Interrupted::Fault(fault)) => {
                Ok(Proof { head: self.head().to_owned(), fault: Some(fault), ..Proof::default() })
            }
            tried => tried,
        }
    }

    fn try_tests(&self, trials: &mut Trials) -> Result<Proof, Interrupted> {
        let (repository, Change { base, tip }) = (trials.repository, &self.change);
        let changed = Vec::from_iter(self.tests.iter().filter(|file| file.was_there()));
        let new = paths(self.tests.iter().filter(|file| file.is_there()));
        let mut variant = |files: Paths, commit, source| {
            let run = || self.run(trials, &repository.with_files_of(commit, source, &files)?);
            (!files.is_empty()).then(run).transpose()
        };
        let old_tests = variant(paths(changed.iter().copied()), tip, base)?;
        let new_tests = variant(new.clone(), base, tip)?;
        if old_tests.iter().chain(&new_tests).any(|trial| *trial != Trial::Passed) {
            self.check_unvaried(trials)?;
        }
        let from_root = |file: &ChangedFile| repository.path_from_root(file.path.clone());
        let parts = self.parts(repository)?;
        Ok(Proof {
            head: tip.0.clone(),
            old_tests,
            changed_tests: changed.iter().copied().map(from_root).collect(),
            test_edits: crc32fast::hash(String::from_iter(changed.iter().map(|file| file.identity())).as_bytes()),
            new_tests,
            new_test_files: new.len(),
            mixed: parts
                .iter()
                .filter(|(_, parts)| parts.changes_inline_tests)
                .map(|(file, _)| from_root(file))
                .collect(),
            ..Proof::default()
        })
    }

    /// Adds to `proof` which hunks no check notices. `tell` says whether to go on.
    pub fn probe(
        &self,
        trials: &mut Trials,
        proof: Proof,
        tell: impl FnMut(Probing) -> bool,
    ) -> Result<Proof, Interrupted> {
        match self.try_hunks(trials, tell) {
            Ok(hunks) => Ok(Proof { hunks: Some(hunks), ..proof }),
            Err(Interrupted::Fault(fault)) => Ok(Proof { fault: Some(fault), ..proof }),
            Err(Interrupted::Unwanted) => Err(Interrupted::Unwanted),
        }
    }

    fn try_hunks(&self, trials: &mut Trials, mut tell: impl FnMut(Probing) -> bool) -> Result<Hunks, Interrupted> {
        let repository = trials.repository;
        let parts = self.parts(repository)?;
        let all =
            Vec::from_iter(parts.iter().flat_map(|(file, parts)| parts.hunks.iter().map(move |hunk| (*file, hunk))));
        let mut hunks = Hunks { total: all.len(), ..Hunks::default() };
        self.check_unvaried(trials)?;
        for (done, (file, hunk)) in all.iter().take(MOST_HUNKS).enumerate() {
            if !tell(Probing { done, total: all.len().min(MOST_HUNKS) }) {
                return Err(Interrupted::Unwanted);
            }
            let variant = repository.with_text(&self.change.tip, file, &hunk.taken_out)?;
            match self.run(trials, &variant) {
                Ok(Trial::Passed) => hunks.unnoticed.push(Spot { path: file.path.clone(), line: hunk.line }),
                Ok(Trial::Failed { .. }) => {}
                // Without this hunk, `setup` itself may fail.
                Ok(Trial::TimedOut { .. }) | Err(Interrupted::Fault(_)) => continue,
                Err(Interrupted::Unwanted) => return Err(Interrupted::Unwanted),
            }
            hunks.tried += 1;
        }
        Ok(hunks)
    }
}
