//! An attempt's worktree: making it ready for the worker, and taking the result from it.

use super::attempt::{shell, stopped};
use super::log::Log;
use super::script::{self, ScriptFault};
use super::{Keeper, Limits};
use crate::base::text::listed;
use crate::board::attempt::Activity;
use crate::board::worktree::Worktree;
use crate::engine::keepers::{Ending, Exit, KeeperUpdate};
use crate::git::collect::Obstacle;
use crate::git::folder::Folder;
use crate::git::start::CannotStart;
use crate::git::{GitResult, Repository};
use crate::protocol::job::{Job, WorktreeJob};
use std::os::unix::process::CommandExt;
use std::path::PathBuf;

pub struct OpenWorktree<'a> {
    repository: Repository,
    tree: &'a Worktree,
    folder: Folder,
}

impl<'a> OpenWorktree<'a> {
    pub fn prepare(
        keeper: &mut Keeper,
        job: &Job,
        WorktreeJob { tree, settings }: &'a WorktreeJob,
        log: &mut Log,
    ) -> Result<OpenWorktree<'a>, Exit> {
        let repository = Repository::open(&job.paths).map_err(Exit::CannotLaunch)?;
        let opened = repository.open_worktree(tree, &settings.dir).map_err(|cause| match cause {
            CannotStart::Conflict { parents, files } => Exit::Conflict { parents, files },
            CannotStart::Fault(fault) => Exit::CannotLaunch(fault),
        })?;
        if let Some(checkout) = repository.checkout_of(tree) {
            keeper.tell(KeeperUpdate::Checkout(checkout));
        }
        let folder = &opened.folder;
        // The task's timeout is for its work.
        let limits = Limits { timeout: None, ..Limits::of_check(&job.spec) };
        let blame = |what: String| {
            move |fault| match fault {
                ScriptFault::Failed(how) => Exit::CannotLaunch(format!("{what}: {how}")),
                ScriptFault::Stopped => stopped(),
            }
        };
        if !folder.is_filled() {
            let mut filling = folder.filling();
            filling.process_group(0).envs(&job.variables);
            script::run(keeper, log, filling, limits)
                .map_err(blame("its worktree cannot be checked out".to_owned()))?;
        }
        repository.take_back_specs(folder).map_err(Exit::CannotLaunch)?;
        repository.bring_up_to_date(tree, &opened).map_err(Exit::CannotLaunch)?;
        if !folder.is_set_up() {
            repository.check_out_submodules(folder).map_err(Exit::CannotLaunch)?;
            repository.copy_included(folder, &settings.copy).map_err(Exit::CannotLaunch)?;
            for line in &settings.setup {
                keeper.tell(KeeperUpdate::Activity(Activity::SettingUp { command: line.clone() }));
                let command = job.command(&shell(line), &folder.workspace(&repository)).map_err(Exit::CannotLaunch)?;
                script::run_logged(keeper, log, "setup", line, command, limits)
                    .map_err(blame(format!("setup `{line}` failed")))?;
            }
            folder.finish_setup().map_err(Exit::CannotLaunch)?;
            if !settings.setup.is_empty() {
                keeper.tell(KeeperUpdate::Activity(Activity::Working));
            }
        }
        repository.lend_specs(folder, &tree.spec_files).map_err(Exit::CannotLaunch)?;
        keeper.catch_up();
        Ok(OpenWorktree { repository, tree, folder: opened.folder })
    }

    /// The folder that stands for the project root.
    pub fn root(&self) -> PathBuf {
        self.folder.workspace(&self.repository)
    }

    /// All that differs between its work and the target branch.
    pub fn incoming_paths(&self) -> GitResult<Vec<String>> {
        self.repository.incoming_paths(self.tree, &self.folder.git().commit_of("HEAD").unwrap_or_default())
    }

    /// Commits what the worker left.
    pub fn collect(&self) -> Option<Obstacle> {
        self.repository.collect_from_worker(self.tree).err()
    }

    /// What a person who reconciles is asked, while there is a conflict.
    pub fn question(&self, obstacle: Option<&Obstacle>) -> Option<String> {
        let (Obstacle::Markers(files) | Obstacle::Undecided(files)) = obstacle? else { return None };
        let tasks = listed(self.tree.parents.iter().map(|parent| &parent.label), 10);
        Some(format!(
            "{tasks} conflict in {}. Resolve that in {}, then unblock this task.",
            listed(files, 20),
            self.folder.path.display()
        ))
    }

    /// What the checks wrote is nobody's work, and must not be taken for a person's later.
    pub fn discard_leftovers(&self) {
        if let Err(fault) = self.folder.discard_changes() {
            tracing::warn!(fault, "what the checks left stays");
        }
    }

    pub fn describe(&self, ending: &mut Ending) {
        ending.checkout = self.repository.checkout_of(self.tree);
        ending.changed =
            ending.checkout.as_ref().and_then(|checkout| self.repository.changed_paths(self.tree, &checkout.head).ok());
    }
}

/// The folder that stands for the project root in another task's worktree.
pub fn borrow(job: &Job, name: &str) -> Result<PathBuf, Exit> {
    let repository = Repository::open(&job.paths).map_err(Exit::CannotLaunch)?;
    let folder =
        repository.folder(name).ok_or_else(|| Exit::CannotLaunch("its caller's worktree is gone".to_owned()))?;
    Ok(folder.workspace(&repository))
}
