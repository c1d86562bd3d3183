//! An attempt's worktree: making it ready for the worker, and taking the result from it.

use super::attempt::{stopped, strict_shell};
use super::confinement::{self, PrivateSpace, Step};
use super::job::JobSteps;
use super::log::Log;
use super::script::{self, ScriptFault};
use super::{Keeper, Limits, brief};
use crate::base::text::listed;
use crate::board::task::Activity;
use crate::engine::attempts::keepers::{Ending, Exit, KeeperUpdate};
use crate::git::folder::Folder;
use crate::git::start::Workplace;
use crate::git::{GitError, Repository};
use crate::protocol::job::{Job, WorktreeJob};
use crate::sandbox::Launch;
use std::os::unix::process::CommandExt;
use std::path::PathBuf;

pub fn prepare(
    keeper: &mut Keeper,
    job: &Job,
    WorktreeJob { tree, settings }: &WorktreeJob,
    space: Option<&PrivateSpace>,
    log: &mut Log,
) -> Result<Workplace, Exit> {
    let repository = Repository::open(&job.paths)?;
    let mut place = repository.open_worktree(tree, &settings.dir)?;
    let mut told = place.checkout()?;
    keeper.tell(KeeperUpdate::Checkout(told.clone()));
    // The task's timeout is for its work.
    let limits = Limits { timeout: None, ..Limits::of_check(&job.spec) };
    let blame = |what: String| {
        move |fault| match fault {
            ScriptFault::Failed(how) | ScriptFault::NotFound(how) => Exit::CannotLaunch(format!("{what}: {how}")),
            ScriptFault::Stopped => stopped(),
        }
    };
    if !place.folder.is_filled() {
        let mut filling = place.folder.filling();
        filling.process_group(0).envs(&job.variables);
        script::run(keeper, log, Launch::unconfined(filling), limits)
            .map_err(blame("its worktree cannot be checked out".to_owned()))?;
    }
    place.bring_up_to_date()?;
    if place.has_moved_from(&told) {
        told = place.checkout()?;
        keeper.tell(KeeperUpdate::Checkout(told));
    }
    if !place.folder.is_set_up() {
        place.copy_included(&settings.copy)?;
        let root = root(&place);
        let policy =
            confinement::policy(job, space.filter(|_| !settings.setup.is_empty()), Some(&place.folder), Step::Script);
        let mut run = |line: &String| {
            keeper.tell(KeeperUpdate::Activity(Activity::SettingUp { command: line.clone() }));
            let command = job.command(&strict_shell(line), &root, policy.as_ref()).map_err(Exit::CannotLaunch)?;
            let ran = script::run_logged(keeper, log, "setup", line, command, limits);
            ran.map(drop).map_err(blame(format!("setup `{line}` failed")))
        };
        if !settings.setup.is_empty() {
            place.set_up(policy.is_some(), || settings.setup.iter().try_for_each(&mut run))??;
            keeper.tell(KeeperUpdate::Activity(Activity::Working));
        }
        place.folder.finish_setup()?;
    }
    if job.is_examiner {
        place.collect_edits()?;
    }
    place.lend_specs()?;
    keeper.catch_up();
    Ok(place)
}

/// The folder that stands for the project root.
pub fn root(place: &Workplace) -> PathBuf {
    place.folder.workspace(&place.repository)
}

/// The part of a brief that only git can give.
pub fn brief(job: &Job, place: &Workplace) -> String {
    let subjects = if job.agent.is_some() && !job.is_examiner { place.recent_subjects() } else { Vec::new() };
    brief::of_worktree(&place.conflicts(), &subjects, job.agent.as_ref().map(|agent| agent.settings.kind))
}

/// What a person who reconciles is asked, while there is a conflict.
pub fn question(place: &Workplace, obstacle: &GitError) -> Option<String> {
    let files = obstacle.unresolved()?;
    Some(format!(
        "{} conflict in {}. Resolve that in {}, then unblock this task.",
        listed(place.rivals(), 10),
        listed(files, 20),
        place.folder.path.display()
    ))
}

/// Runs `checks`. What they write is nobody's work, and must not be taken for a person's later.
pub fn checking(place: Option<&mut Workplace>, is_confined: bool, checks: impl FnOnce()) {
    let Some(place) = place else { return checks() };
    let began = place.begin_scratch().and_then(|()| if is_confined { place.lend_git() } else { Ok(()) });
    checks();
    if let Err(fault) = began.and(place.end_scratch()) {
        tracing::warn!(%fault, "what the checks left stays for now");
    }
}

pub fn describe(place: &mut Workplace, ending: &mut Ending) {
    ending.checkout = place.checkout().ok();
    ending.changed = place.changed_paths().ok();
}

/// Another task's worktree, and the folder in it that stands for the project root.
pub fn borrow(job: &Job, name: &str) -> Result<(Folder, PathBuf), Exit> {
    let repository = Repository::open(&job.paths)?;
    let folder =
        repository.folder(name).ok_or_else(|| Exit::CannotLaunch("its caller's worktree is gone".to_owned()))?;
    let root = folder.workspace(&repository);
    Ok((folder, root))
}
