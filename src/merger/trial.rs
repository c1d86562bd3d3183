//! The one mechanism behind proof and rehearsals: build these files aside, run these checks there, and remember the
//! answer. A real merge uses none of it.

use super::checks;
use super::site::{Site, worktree_name};
use crate::base::paths::BoardPaths;
use crate::base::{sys, wire};
use crate::board::merging::proof::Trial;
use crate::board::{Board, TaskIx};
use crate::change::{CommitId, History};
use crate::git::{GitError, Repository};
use crate::keeper::checker::{self, Check, Finding, TRIAL};
use crate::settings::Settings;
use std::fs::{self, File};
use std::time::Duration;

const LOOK_AGAIN: Duration = Duration::from_millis(50);

/// Why there is no answer.
#[derive(Debug)]
pub enum Interrupted {
    Unwanted,
    Fault(String),
}

impl From<GitError> for Interrupted {
    fn from(fault: GitError) -> Interrupted {
        Interrupted::Fault(fault.to_string())
    }
}

impl From<std::io::Error> for Interrupted {
    fn from(error: std::io::Error) -> Interrupted {
        Interrupted::Fault(error.to_string())
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum Urgency {
    /// A person or a merge waits for it.
    Awaited,
    /// It gives way to one that is awaited.
    Spare,
}

/// The turn to use the trials' worktree.
pub struct Trials<'a> {
    pub board: &'a Board,
    pub repository: &'a Repository,
    pub settings: &'a Settings,
    urgency: Urgency,
    is_wanted: &'a mut dyn FnMut() -> bool,
    _turn: File,
}

fn lock_file(paths: &BoardPaths, name: &str) -> std::io::Result<File> {
    fs::create_dir_all(paths.trials())?;
    File::options().create(true).append(true).open(paths.trials().join(name))
}

/// `None` while a trial is under way.
pub fn try_turn(paths: &BoardPaths) -> std::io::Result<Option<File>> {
    sys::try_lock(lock_file(paths, "turn.lock")?)
}

impl<'a> Trials<'a> {
    pub fn open(
        board: &'a Board,
        repository: &'a Repository,
        settings: &'a Settings,
        urgency: Urgency,
        is_wanted: &'a mut dyn FnMut() -> bool,
    ) -> Result<Trials<'a>, Interrupted> {
        let paths = &repository.paths;
        let mut claim = None;
        let turn = loop {
            match try_turn(paths)? {
                Some(turn) => break turn,
                None if urgency == Urgency::Spare || !is_wanted() => return Err(Interrupted::Unwanted),
                None if claim.is_none() => claim = sys::try_lock(lock_file(paths, "claim.lock")?)?,
                None => {}
            }
            std::thread::sleep(LOOK_AGAIN);
        };
        // The checks of a process that was killed may still be ending.
        checker::await_checks(paths, TRIAL);
        Ok(Trials { board, repository, settings, urgency, is_wanted, _turn: turn })
    }

    /// How `checks` end on the files of `commit`, which has the code of `authors`.
    pub fn run(&mut self, commit: &CommitId, authors: &[TaskIx], checks: &[Check]) -> Result<Trial, Interrupted> {
        let tree = self.repository.tree(commit)?;
        let mut site = None;
        for check in checks {
            let mut variables = check.variables.clone();
            variables.retain(|name, _| !name.starts_with("DAGBOARD_") || check.script.contains(name.as_str()));
            let question = format!("{:?}", (&check.script, &check.folder, variables, &self.settings.worktree.setup));
            let memory =
                self.repository.paths.trials().join(format!("{}-{:08x}", tree.0, crc32fast::hash(question.as_bytes())));
            let known = fs::read(&memory).ok().and_then(|bytes| serde_json::from_slice::<(String, Trial)>(&bytes).ok());
            let trial = match known.filter(|(asked, _)| *asked == question) {
                Some((_, trial)) => trial,
                None => {
                    let site = match &mut site {
                        Some(site) => site,
                        None => site.insert(self.set_up(commit, authors)?),
                    };
                    let trial = self.run_at(site, vec![check.clone()])?;
                    // A timeout may say more of the machine than of the files.
                    if !matches!(trial, Trial::TimedOut { .. }) {
                        let _ = fs::write(memory, wire::encode(&(question, &trial)));
                    }
                    trial
                }
            };
            if trial != Trial::Passed {
                return Ok(trial);
            }
        }
        Ok(Trial::Passed)
    }

    fn set_up(&mut self, commit: &CommitId, authors: &[TaskIx]) -> Result<Site<'a>, Interrupted> {
        let Trials { board, repository, settings, .. } = *self;
        let worktree = &settings.worktree;
        let _ = fs::remove_file(repository.paths.merge_log(TRIAL));
        let stage = repository.stage(&worktree_name("trial", board), &worktree.dir, &worktree.copy, commit, commit)?;
        let site = Site::new(stage, settings, board, authors)?;
        if let Some(&author) = authors.first().filter(|_| !worktree.setup.is_empty()) {
            if let Trial::Failed { check, .. } | Trial::TimedOut { check } =
                self.run_at(&site, checks::setup(board, author, settings))?
            {
                return Err(Interrupted::Fault(format!("setup `{check}` failed")));
            }
            site.stage.note_setup()?;
            site.stage.check_out(commit)?;
        }
        Ok(site)
    }

    fn run_at(&mut self, site: &Site, checks: Vec<Check>) -> Result<Trial, Interrupted> {
        let paths = &self.repository.paths;
        let claim = paths.trials().join("claim.lock");
        let is_wanted = || (self.urgency == Urgency::Awaited || !sys::is_locked(&claim)) && (self.is_wanted)();
        match site.run(TRIAL, checks, paths, is_wanted).map_err(Interrupted::Fault)? {
            Finding::Passed(_) => Ok(Trial::Passed),
            Finding::Failed(check, output) => Ok(Trial::Failed { check: check.script, output }),
            Finding::TimedOut(check, _) => Ok(Trial::TimedOut { check: check.script }),
            Finding::Stopped => Err(Interrupted::Unwanted),
        }
    }
}
