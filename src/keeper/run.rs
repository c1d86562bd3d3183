//! One attempt from start to end: prepare the workspace, run the worker, then the gates.

use super::attempt::{Attempt, shell, stopped, strict_shell};
use super::job::JobSteps;
use super::log::Log;
use super::shared_folder::SharedFolderWatch;
use super::{Keeper, agent, gates, set_aside, workspace};
use crate::base::paths::AttemptFile;
use crate::base::sys;
use crate::board::plans::Work;
use crate::engine::attempts::keepers::{Ending, Exit};
use crate::engine::attempts::stance::Stance;
use crate::protocol::job::Job;

pub fn attempt(keeper: &mut Keeper, job: &Job) -> Ending {
    let ending = try_run(keeper, job).unwrap_or_else(|exit| Ending { exit, ..Ending::default() });
    Ending { at: sys::now(), ..ending }
}

fn try_run(keeper: &mut Keeper, job: &Job) -> Result<Ending, Exit> {
    let mut log = Log::new(job.file(AttemptFile::Log));
    let mut worktree =
        job.worktree.as_ref().map(|worktree| workspace::prepare(keeper, job, worktree, &mut log)).transpose()?;
    let briefed = worktree.as_ref().map(|place| workspace::briefed(job, place));
    let job = briefed.as_ref().unwrap_or(job);
    let workspace = match (&worktree, &job.callers_worktree) {
        (Some(place), _) => workspace::root(place),
        (None, Some(name)) => workspace::borrow(job, name)?,
        (None, None) => job.paths.root.clone(),
    };
    if let Some(protected) = job.protected.as_ref().filter(|protected| !protected.globs.is_empty()) {
        super::protected::check(protected, worktree.as_mut(), &workspace)?;
    }
    let folder = job.spec.cwd.as_ref().map_or(workspace.clone(), |cwd| workspace.join(cwd));
    if !folder.is_dir() {
        return Err(Exit::CannotLaunch(format!("its folder (cwd) {} does not exist", folder.display())));
    }
    if keeper.must_stop() {
        return Err(stopped());
    }
    let mut attempt = Attempt { keeper, job, log, folder };
    // A measure or a judge only looks at the work.
    let began = worktree.as_ref().map(|place| if job.is_examiner { place.begin_scratch() } else { place.begin_work() });
    began.transpose()?;
    if let Some(withdrawn) = job.withdrawn {
        set_aside::artifacts(job, withdrawn, &attempt.folder, &mut attempt.log)
            .map_err(|error| Exit::CannotLaunch(format!("its old artifacts cannot be set aside: {error}")))?;
    }
    let watch = job.watching.as_ref().map(|watching| SharedFolderWatch::begin(job, watching));
    let worked = work(&mut attempt);
    let mut obstacle = worktree.as_mut().and_then(|place| place.collect().err());
    let mut ending = worked.unwrap_or_else(|exit| Ending { exit, ..Ending::default() });
    if let Some(watch) = watch {
        watch.finish(&mut ending);
    }
    if let Some(place) = worktree.as_mut().filter(|_| !job.is_examiner) {
        match place.doubts(&job.check_files) {
            Ok(doubts) => ending.doubts = Some(doubts),
            Err(fault) => obstacle = obstacle.or(Some(fault)),
        }
    }
    if matches!(ending.exit, Exit::CannotLaunch(_)) && attempt.keeper.control.report.is_none() {
        return Ok(ending);
    }
    if let Exit::Crashed(error) = &mut ending.exit
        && !attempt.folder.is_dir()
    {
        *error = format!("its folder {} was deleted while it ran; {error}", attempt.folder.display());
    }
    if let (Work::Manual, Some(place), Some(obstacle)) = (&job.spec.work, &worktree, &obstacle)
        && let Some(question) = workspace::question(place, obstacle)
    {
        ending.exit = Exit::Asks(question);
    }
    if job.spec.has_gates()
        && let Stance::Claims { product, .. } = attempt.keeper.control.stance(&job.spec, &ending)
    {
        let verified = worktree.as_mut().filter(|_| obstacle.is_none() && !job.spec.verify.is_empty());
        workspace::checking(verified, || gates::check(&mut attempt, &mut ending, &product, obstacle));
    }
    if let Some(place) = &mut worktree {
        workspace::describe(place, &mut ending);
    }
    Ok(ending)
}

fn work(attempt: &mut Attempt) -> Result<Ending, Exit> {
    let job = attempt.job;
    match (&job.spec.work, &job.agent) {
        _ if let Some(said) = &job.unchecked => {
            attempt.log.line("[dagboard] an earlier attempt finished the work, so only its checks are run");
            Ok(Ending { said: said.clone(), ..Ending::default() })
        }
        (Work::Shell(script), _) if job.is_examiner => attempt.run_worker(&strict_shell(script)),
        (Work::Shell(script), _) => attempt.run_worker(&shell(script)),
        (Work::Argv(argv), _) => attempt.run_worker(argv),
        (Work::Agent(_), Some(agent)) => agent::run(attempt, agent),
        (Work::Manual, _) => Ok(Ending::default()),
        (Work::Agent(_) | Work::Ask(_), _) => Err(Exit::CannotLaunch("there is no program to run".to_owned())),
    }
}
