//! Which tasks run in the sandbox, and which go without the person's secrets.

use crate::board::task::Origin;
use crate::board::{Board, Task, TaskIx};

impl Board {
    fn itself_or_any_spawner(&self, ix: TaskIx, test: impl Fn(&Task) -> bool) -> bool {
        [ix].into_iter().chain(self.spawners(ix)).any(|other| test(&self[other]))
    }

    /// Whether an agent does it, chose its command, or wrote the code that it measures.
    pub fn is_agents_work(&self, ix: TaskIx) -> bool {
        self.itself_or_any_spawner(ix, |task| {
            task.spec.agent().is_some() || matches!(task.origin, Origin::Measure { .. })
        })
    }

    /// What a confined task spawns is confined too, or spawning would be a way out.
    pub fn is_confined(&self, ix: TaskIx) -> bool {
        let is_wanted = self.setup.rules.has_sandbox && !self[ix].spec.unconfined;
        is_wanted && self.itself_or_any_spawner(ix, |task| task.spec.agent().is_some() || task.spec.in_worktree())
    }

    /// Whether `ix` is a person's own command, which has all of their rights.
    pub fn runs_as_person(&self, ix: TaskIx) -> bool {
        !self.is_agents_work(ix) && !self.is_confined(ix)
    }

    /// Whether a person chose its folder and its variables, so that these may widen its sandbox.
    pub fn is_defined_by_person(&self, ix: TaskIx) -> bool {
        self[ix].spawner().is_none_or(|by| self.runs_as_person(by))
    }
}
