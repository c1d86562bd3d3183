//! An attempt's place in the sandbox: its private folder, its way to the board, and the policy for each of its steps.

use super::job::JobSteps;
use super::relay::{self, Answerer, Relay};
use crate::base::paths::resolve;
use crate::engine::attempts::keepers::Exit;
use crate::git::folder::Folder;
use crate::protocol::job::Job;
use crate::sandbox::{self, Policy, PrivateFolder, Request};
use std::io;
use std::path::{Component, Path};

/// What the processes of one attempt, or of one merge's checks, have to themselves.
pub struct PrivateSpace {
    /// Declared first, so that it closes while its socket is still there.
    _relay: Relay,
    pub folder: PrivateFolder,
}

impl PrivateSpace {
    pub fn open(project: &Path, owner: &str, answer: Answerer) -> io::Result<PrivateSpace> {
        let folder = PrivateFolder::create(project, owner)?;
        Ok(PrivateSpace { _relay: Relay::start(folder.socket(), answer)?, folder })
    }

    /// Opens one for `job`, and tells its processes of it.
    pub fn for_job(job: &mut Job, answer: Answerer) -> Result<PrivateSpace, Exit> {
        job.sandbox.as_ref().map(|_| sandbox::self_test()).transpose().map_err(Exit::NoSandbox)?;
        let space = PrivateSpace::open(&job.paths.root, &job.uuid.to_string(), answer)
            .map_err(|error| Exit::CannotLaunch(format!("its temporary folder cannot be made: {error}")))?;
        job.variables.insert(relay::VARIABLE.to_owned(), space.folder.socket().display().to_string());
        if job.sandbox.is_some() {
            let variables = space.folder.variables(&|name| job.inherited(name));
            // A task's own `TMPDIR` stays, and the settings can make it writable.
            job.variables
                .extend(variables.into_iter().filter(|(name, _)| name != "TMPDIR" || !job.spec.env.contains_key(name)));
        }
        Ok(space)
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum Step {
    Work,
    /// `setup` and the checks build, so they can write even where the worker cannot.
    Script,
}

/// `None` if the job is not confined. Without a `worktree` it is in the shared folder.
pub fn policy(job: &Job, space: Option<&PrivateSpace>, worktree: Option<&Folder>, step: Step) -> Option<Policy> {
    let (sandbox, space) = job.sandbox.as_ref().zip(space)?;
    let mut own = Vec::new();
    if step == Step::Script || sandbox.may_write_folder {
        own.extend(
            worktree.map_or(vec![job.paths.root.clone()], |tree| vec![tree.path.clone(), tree.private_git_dir()]),
        );
        let root = worktree.map_or(&job.paths.root, |tree| &tree.path);
        own.extend(
            folder_elsewhere(job).map(|cwd| root.join(cwd)).filter(|cwd| !resolve(root).starts_with(resolve(cwd))),
        );
    }
    own.push(space.folder.temporary());
    let commands = match (&job.agent, step) {
        (_, Step::Script) => job.spec.verify.clone(),
        (Some(agent), Step::Work) => [&agent.settings.command[..], &[agent.settings.kind.name().to_owned()]].concat(),
        (None, Step::Work) => Vec::from_iter(job.spec.command_line()),
    };
    let variables = &|name: &str| if job.is_defined_by_person { job.inherited(name) } else { job.of_mission(name) };
    let socket = space.folder.socket();
    Some(Policy::new(Request { settings: &sandbox.settings, own, socket, commands: &commands, variables }))
}

/// The `cwd` by which a person has sent the task out of its workspace.
fn folder_elsewhere(job: &Job) -> Option<&Path> {
    let leaves = |cwd: &&Path| cwd.is_absolute() || cwd.components().next() == Some(Component::ParentDir);
    job.spec.cwd.as_deref().map(Path::new).filter(leaves).filter(|_| job.is_defined_by_person)
}

/// Codex can always write to its current folder, so no link and no spawner may move that out of the workspace.
pub fn check_folder(job: &Job, workspace: &Path, folder: &Path) -> Result<(), Exit> {
    if job.sandbox.is_none() || folder_elsewhere(job).is_some() || resolve(folder).starts_with(resolve(workspace)) {
        return Ok(());
    }
    Err(Exit::CannotLaunch(format!("its folder (cwd) leads out of its sandbox, to {}", resolve(folder).display())))
}
