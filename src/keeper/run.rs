//! One attempt from start to end: prepare the workspace, run the worker, then the gates.

use super::attempt::{Attempt, shell, stopped};
use super::log::Log;
use super::strays::StrayWatch;
use super::workspace::OpenWorktree;
use super::{Keeper, agent, gates};
use crate::base::paths::AttemptFile;
use crate::base::sys;
use crate::board::spec::Work;
use crate::engine::keepers::{Ending, Exit};
use crate::engine::stance::Stance;
use crate::protocol::job::Job;

pub fn attempt(keeper: &mut Keeper, job: &Job) -> Ending {
    let ending = try_run(keeper, job).unwrap_or_else(|exit| Ending { exit, ..Ending::default() });
    Ending { at: sys::now(), ..ending }
}

fn try_run(keeper: &mut Keeper, job: &Job) -> Result<Ending, Exit> {
    let mut log = Log::new(job.file(AttemptFile::Log));
    let worktree =
        job.worktree.as_ref().map(|worktree| OpenWorktree::prepare(keeper, job, worktree, &mut log)).transpose()?;
    let workspace = match (&worktree, &job.callers_worktree) {
        (Some(worktree), _) => worktree.root(),
        (None, Some(name)) => super::workspace::borrow(job, name)?,
        (None, None) => job.paths.root.clone(),
    };
    if let Some(protected) = job.protected.as_ref().filter(|protected| !protected.globs.is_empty()) {
        super::protected::check(protected, worktree.as_ref(), &workspace)?;
    }
    let folder = job.spec.cwd.as_ref().map_or(workspace.clone(), |cwd| workspace.join(cwd));
    if !folder.is_dir() {
        return Err(Exit::CannotLaunch(format!("its folder (cwd) {} does not exist", folder.display())));
    }
    if keeper.must_stop() {
        return Err(stopped());
    }
    let strays = StrayWatch::begin(job);
    let mut attempt = Attempt { keeper, job, log, folder };
    let mut ending = match (&job.spec.work, &job.agent) {
        _ if let Some(said) = &job.unchecked => {
            attempt.log.line("[dagboard] an earlier attempt finished the work, so only its checks are run");
            Ending { said: said.clone(), ..Ending::default() }
        }
        (Work::Shell(script), _) => attempt.run_worker(&shell(script))?,
        (Work::Argv(argv), _) => attempt.run_worker(argv)?,
        (Work::Agent(_), Some(agent)) => agent::run(&mut attempt, agent)?,
        (Work::Manual, _) => Ending::default(),
        (Work::Agent(_) | Work::Ask(_), _) => return Err(Exit::CannotLaunch("there is no program to run".to_owned())),
    };
    if let Exit::Crashed(error) = &mut ending.exit
        && !attempt.folder.is_dir()
    {
        *error = format!("its folder {} was deleted while it ran; {error}", attempt.folder.display());
    }
    worktree.iter().filter(|_| job.is_examiner).for_each(OpenWorktree::discard_leftovers);
    let obstacle = worktree.as_ref().and_then(OpenWorktree::collect);
    let question =
        worktree.as_ref().filter(|_| job.spec.work == Work::Manual).and_then(|tree| tree.question(obstacle.as_ref()));
    if let Some(question) = question {
        ending.exit = Exit::Asks(question);
    }
    if job.spec.has_gates()
        && let Stance::Claims { product, .. } = attempt.keeper.control.stance(&job.spec, &ending)
    {
        let is_verified = obstacle.is_none() && !job.spec.verify.is_empty();
        gates::check(&mut attempt, &mut ending, &product, obstacle);
        worktree.iter().filter(|_| is_verified).for_each(OpenWorktree::discard_leftovers);
    }
    if let Some(worktree) = &worktree {
        worktree.describe(&mut ending);
    }
    ending.undone = strays.undone();
    Ok(ending)
}
