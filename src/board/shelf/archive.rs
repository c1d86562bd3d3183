//! All of a board's past, for lists.

use super::{Bundles, Unpacked, without_shelf};
use crate::base::error::Result;
use crate::board::{Board, MissionIx, TaskIx};

/// A board with nothing left on its shelf. It can only be read.
pub struct Archive(Board);

impl Archive {
    pub fn load(mut board: Board, read: impl FnOnce(Bundles) -> Result<Unpacked>) -> Result<Archive> {
        board.take_in(read(board.shelved().cloned().collect())?);
        Ok(Archive(board))
    }

    pub fn find_mission(&self, name: &str) -> Result<MissionIx> {
        without_shelf(self.0.find_mission(name))
    }

    pub fn members(&self, mission: MissionIx) -> &[TaskIx] {
        self.0.members_in_memory(mission)
    }
}

impl std::ops::Deref for Archive {
    type Target = Board;
    fn deref(&self) -> &Board {
        &self.0
    }
}
