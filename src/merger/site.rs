//! Where the hooks and the checks of one merge run, and what they may have there.

use crate::base::paths::BoardPaths;
use crate::base::sys;
use crate::board::{Board, TaskIx};
use crate::git::GitResult;
use crate::git::staging::Stage;
use crate::keeper::checker::{Check, Checklist, Finding};
use crate::sandbox;
use crate::settings::Settings;
use std::path::PathBuf;
use std::{fs, io};
use tempfile::TempDir;
use uuid::Uuid;

pub struct Site<'a> {
    pub stage: Stage<'a>,
    settings: &'a Settings,
    pass_env: Option<Vec<String>>,
    /// Holds the message for the `commit-msg` hook.
    messages: TempDir,
}

impl<'a> Site<'a> {
    /// The checks run the code of all the `authors`, so they get only the secrets that each of them had.
    pub fn new(stage: Stage<'a>, settings: &'a Settings, board: &Board, authors: &[TaskIx]) -> GitResult<Site<'a>> {
        let passed = authors.iter().filter_map(|&ix| settings.passed_to(board, ix));
        let pass_env = passed.reduce(|all, own| all.into_iter().filter(|name| own.contains(name)).collect());
        Ok(Site { stage, settings, pass_env, messages: tempfile::tempdir()? })
    }

    /// Runs `checks` for as long as they are wanted. The error says why they could not be run.
    pub fn run(
        &self,
        task: Uuid,
        mut checks: Vec<Check>,
        paths: &BoardPaths,
        is_wanted: impl FnMut() -> bool,
    ) -> Result<Finding, String> {
        if checks.is_empty() {
            return Ok(Finding::Passed(String::new()));
        }
        for check in &mut checks {
            check.folder = self.stage.root().join(&check.folder).components().collect();
            check.variables.insert("DAGBOARD_BIN".to_owned(), sys::own_path().display().to_string());
            check.variables.insert("DAGBOARD_DIR".to_owned(), paths.dir.display().to_string());
        }
        let folder = &self.stage.folder;
        let list = Checklist {
            paths: paths.clone(),
            task,
            checks,
            sandbox: self.settings.sandbox.clone(),
            pass_env: self.pass_env.clone(),
            folders: vec![folder.path.clone(), folder.private_git_dir(), self.messages.path().to_owned()],
        };
        list.is_confined().then(sandbox::self_test).transpose().map_err(|fault| fault.to_string())?;
        let ran =
            self.stage.lending_git(list.is_confined(), || list.run(is_wanted)).map_err(|fault| fault.to_string())?;
        ran.map_err(|error| format!("its checks could not be run: {error}"))
    }

    pub fn message_file(&self) -> PathBuf {
        self.messages.path().join("MERGE_MESSAGE")
    }

    /// An earlier command could have left a link in its place.
    pub fn write_message(&self, text: &str) -> GitResult<()> {
        sys::remove_all(&self.message_file())?;
        Ok(fs::write(self.message_file(), format!("{text}\n"))?)
    }

    pub fn read_message(&self) -> GitResult<String> {
        match self.message_file().symlink_metadata()?.is_file() {
            true => Ok(fs::read_to_string(self.message_file())?),
            false => Err(io::Error::other("the commit-msg hook left no plain file").into()),
        }
    }
}

/// The name of a worktree in which checks run. Several boards may share a repository.
pub fn worktree_name(purpose: &str, board: &Board) -> String {
    format!("{purpose}-{:08x}", board.missions().next().map_or(0, |first| board[first].created.0 as u32))
}
