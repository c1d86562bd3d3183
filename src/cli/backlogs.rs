//! What `import` and `sync` share: handing one reading of a backlog to the board, and reporting on it.

use super::{Project, output};
use crate::base::error::Result;
use crate::base::sys;
use crate::base::text::listed;
use crate::board::plans::{BacklogSource, Plan};
use crate::board::shelf::Archive;
use crate::board::task::Origin;
use crate::board::{Board, MissionIx};
use crate::engine::Engine;
use crate::engine::command::{Caller, Command, Reading, Reply, Submit, SubmitMode};
use crate::git::Repository;
use crate::git::checkout::unseen_changes;
use crate::plan::import::{Backlog, Terms};
use crate::settings::Settings;
use std::collections::BTreeSet;
use std::path::PathBuf;

/// A backlog's items as tasks, ready for the board.
pub struct Submission {
    pub plan: Plan,
    pub reading: Reading,
}

impl Submission {
    pub fn new(project: &Project, settings: &Settings, backlog: &Backlog, reading: Reading) -> Result<Submission> {
        let BacklogSource { agent, hold, .. } = &reading.source;
        if let Some(agent) = agent.as_deref().or(settings.defaults.spec.agent()) {
            settings.rules().check_agent(agent)?;
        }
        let terms = Terms::new(&settings.defaults, agent.as_deref(), *hold)?;
        let mut plan = terms.apply(&backlog.plan, &project.paths.root);
        plan.place(&settings.rules(), |_| None);
        Ok(Submission { plan, reading })
    }

    fn into_command(self) -> Command {
        Submit { plan: self.plan, mode: SubmitMode::Backlog(Box::new(self.reading)) }.into()
    }

    /// Returns the reply, and the board as it then is.
    pub fn submit(self, project: &mut Project) -> Result<(Reply, Archive)> {
        let root = &project.paths.root;
        let supplied =
            Vec::from_iter(self.spec_files().iter().chain(&self.reading.source.path).map(|path| root.join(path)));
        let mut reply = project.client.command(self.into_command())?;
        if reply.adds_worktree {
            reply.warnings.extend(unseen_changes(root, supplied.iter().map(PathBuf::as_path)));
        }
        Ok((reply, project.archive()?))
    }

    /// The same on a copy of `board`, so that a dry run follows the very rules that a real one does.
    pub fn rehearse(self, board: &Archive, settings: &Settings) -> Result<(Reply, Archive)> {
        let mut copy = Board::restore(board.stored().clone(), board.setup.clone());
        copy.setup.rules = settings.rules();
        let mut engine = Engine::new(copy, 0);
        let reply = engine.command(sys::now(), &Caller::Person, self.into_command())?;
        let board = engine.board();
        Ok((reply, Archive::load(Board::restore(board.stored().clone(), board.setup.clone()), |_| Ok(Vec::new()))?))
    }

    /// What its open tasks are to read in their worktrees.
    fn spec_files(&self) -> BTreeSet<String> {
        let open = self.plan.tasks.iter().filter(|task| task.imported.is_none() && task.spec.in_worktree());
        open.flat_map(|task| task.spec.reads.iter().map(|path| task.spec.rooted(path))).collect()
    }

    /// A worktree gets the spec files that it lacks, but has the committed version of the others.
    pub fn stale_spec_warning(&self, project: &Project) -> Option<String> {
        let reads = self.spec_files();
        if reads.is_empty() {
            return None;
        }
        let mut changed = Repository::open(&project.paths).ok()?.uncommitted_changes().ok()?;
        changed.retain(|path| {
            reads.contains(path) || path.match_indices('/').any(|(end, _)| reads.contains(&path[..end]))
        });
        (!changed.is_empty()).then(|| {
            format!("worktrees have the committed {}, without your changes; commit them", listed(&changed, 10))
        })
    }
}

/// The agent that was chosen for the mission. An earlier release recorded it only in the tasks.
pub fn agent_of(board: &Archive, mission: MissionIx) -> Option<String> {
    if let Some(source) = &board[mission].source {
        return source.agent.clone();
    }
    let imported = board.members(mission).iter().map(|&ix| &board[ix]).filter(|task| task.origin == Origin::Plan);
    imported.rev().find_map(|task| task.spec.agent()).map(str::to_owned)
}

pub fn say_each(label: &str, lines: &[String]) {
    for line in lines {
        output::say(format!("  {label}: {}", line.replace('\n', " ")));
    }
}
