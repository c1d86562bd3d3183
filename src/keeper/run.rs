//! One attempt from start to end: prepare the workspace, run the worker, then the gates.

use super::attempt::{Attempt, shell, stopped, strict_shell};
use super::confinement::{self, PrivateSpace, Step};
use super::job::JobSteps;
use super::log::Log;
use super::relay::Answerer;
use super::shared_folder::SharedFolderWatch;
use super::{Keeper, agent, brief, gates, set_aside, workspace};
use crate::base::paths::AttemptFile;
use crate::base::sys;
use crate::base::text::listed;
use crate::board::plans::Work;
use crate::engine::attempts::keepers::{Ending, Exit, Gates};
use crate::engine::attempts::stance::Stance;
use crate::git::start::Workplace;
use crate::protocol::job::Job;
use crate::sandbox::Policy;
use std::borrow::Cow;

/// `answer` is for processes that cannot reach the board themselves.
pub fn attempt(keeper: &mut Keeper, job: &mut Job, answer: Option<Answerer>) -> Ending {
    let space = answer.map(|answer| PrivateSpace::for_job(job, answer)).transpose();
    let ended = space.and_then(|space| try_run(keeper, job, space.as_ref()));
    let mut ending = ended.unwrap_or_else(|exit| Ending { exit, ..Ending::default() });
    if let (Exit::Crashed(error) | Exit::CannotLaunch(error), _) | (_, Gates::Failed(error)) =
        (&mut ending.exit, &mut ending.gates)
    {
        let named = Vec::from_iter(job.withheld().into_iter().filter(|name| error.contains(name)));
        error.extend((!named.is_empty()).then(|| {
            format!("\n{} is kept from agents, unless `pass_env` in the settings names it", listed(named, 5))
        }));
    }
    Ending { at: sys::now(), was_confined: job.sandbox.is_some(), ..ending }
}

fn try_run(keeper: &mut Keeper, job: &Job, space: Option<&PrivateSpace>) -> Result<Ending, Exit> {
    let mut log = Log::new(job.file(AttemptFile::Log), keeper.mask.clone());
    let mut worktree =
        job.worktree.as_ref().map(|worktree| workspace::prepare(keeper, job, worktree, space, &mut log)).transpose()?;
    let borrowed = job.callers_worktree.as_ref().map(|name| workspace::borrow(job, name)).transpose()?;
    let (tree, workspace) = match (&worktree, &borrowed) {
        (Some(place), _) => (Some(&place.folder), workspace::root(place)),
        (None, Some((folder, root))) => (Some(folder), root.clone()),
        (None, None) => (None, job.paths.root.clone()),
    };
    let policy = confinement::policy(job, space, tree, Step::Work);
    let policy_of_checks = confinement::policy(job, space.filter(|_| !job.spec.verify.is_empty()), tree, Step::Script);
    let top = tree.map_or(&workspace, |tree| &tree.path).clone();
    let job = &*briefed(job, worktree.as_ref(), policy.as_ref());
    if let Some(protected) = job.protected.as_ref().filter(|protected| !protected.globs.is_empty()) {
        super::protected::check(protected, worktree.as_mut(), &workspace)?;
    }
    let folder = job.spec.cwd.as_ref().map_or(workspace.clone(), |cwd| workspace.join(cwd));
    if !folder.is_dir() {
        return Err(Exit::CannotLaunch(format!("its folder (cwd) {} does not exist", folder.display())));
    }
    confinement::check_folder(job, &top, &folder)?;
    if keeper.must_stop() {
        return Err(stopped());
    }
    let mut attempt = Attempt { keeper, job, log, folder, policy, has_edited: false };
    // A measure or a judge only looks at the work.
    let began = worktree.as_ref().map(|place| if job.is_examiner { place.begin_scratch() } else { place.begin_work() });
    began.transpose()?;
    let head_before =
        worktree.as_mut().filter(|_| job.agent.is_some()).and_then(|place| Some(place.checkout().ok()?.head));
    if let Some(withdrawn) = job.withdrawn {
        set_aside::artifacts(&mut attempt, withdrawn)
            .map_err(|error| Exit::CannotLaunch(format!("its old artifacts cannot be set aside: {error}")))?;
    }
    worktree.as_mut().filter(|_| job.sandbox.is_some()).map(Workplace::lend_git).transpose()?;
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
    if ending.exit == Exit::Unreported && work_stands_for_report(&attempt, worktree.as_mut(), head_before, &ending) {
        ending.exit = Exit::Success;
    }
    if matches!(ending.exit, Exit::CannotLaunch(_)) && attempt.keeper.control.report.is_none() {
        return Ok(ending);
    }
    if let (Exit::Crashed(error), Some(policy)) = (&mut ending.exit, &attempt.policy) {
        *error = policy.explained(error, &attempt.folder);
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
        attempt.policy = policy_of_checks;
        workspace::checking(verified, job.sandbox.is_some(), || {
            gates::check(&mut attempt, &mut ending, &product, obstacle)
        });
    }
    if let Some(place) = &mut worktree {
        workspace::describe(place, &mut ending);
    }
    Ok(ending)
}

/// An agent that made no report goes on to its gates only if it has said something, and there is something of its own
/// for them to judge. Otherwise they would pass on what was there before.
fn work_stands_for_report(
    attempt: &Attempt,
    place: Option<&mut Workplace>,
    head_before: Option<String>,
    ending: &Ending,
) -> bool {
    let job = attempt.job;
    let are_words_judged = job.spec.schema.is_some() || job.spec.expects.is_some() || job.is_examiner;
    let has_changed = match place.and_then(|place| place.checkout().ok()) {
        Some(checkout) => !checkout.is_empty && (job.has_unjudged_work || Some(checkout.head) != head_before),
        None => attempt.has_edited || !ending.observed.is_empty(),
    };
    !ending.said.text.trim().is_empty() && (are_words_judged || has_changed)
}

/// `job`, with what only git and the sandbox can say added to its briefs.
fn briefed<'a>(job: &'a Job, place: Option<&Workplace>, policy: Option<&Policy>) -> Cow<'a, Job> {
    let mut more = place.map(|place| workspace::brief(job, place)).unwrap_or_default();
    more.extend(policy.map(brief::of_sandbox));
    more.extend(brief::of_secrets(&job.withheld()));
    if more.is_empty() {
        return Cow::Borrowed(job);
    }
    let mut job = job.clone();
    job.brief += &more;
    job.agent.iter_mut().flat_map(|agent| &mut agent.resume).for_each(|resume| resume.brief += &more);
    Cow::Owned(job)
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
