//! Putting finished tasks out of sight, and bringing them back. Nothing is removed.

use super::Engine;
use super::command::{Finished, Reply};
use crate::base::error::{Error, Result};
use crate::base::text::counted;
use crate::board::TaskIx;
use crate::board::event::TaskEvent;
use std::collections::BTreeSet;

impl Engine {
    /// Work that is not merged goes only if it is named.
    pub(super) fn archive(&mut self, which: Finished) -> Result<Reply> {
        let is_named = matches!(which, Finished::Named(_));
        let mut tasks = self.select(which)?;
        let board = &self.board;
        let can_go = |ix: &TaskIx| board[*ix].status().is_finished() && !board[*ix].merge().is_in_queue();
        match tasks.iter().find(|ix| is_named && !can_go(ix)) {
            Some(&ix) if board[ix].is_done() => {
                return Err(Error::refused(format!("{} is being merged", board[ix].id)).hint("let that finish"));
            }
            Some(&ix) => {
                return Err(Error::refused(format!(
                    "{} is {}, and only finished work can be archived",
                    board[ix].id,
                    board[ix].status()
                ))
                .hint("let it finish, or cancel it first"));
            }
            None => {}
        }
        tasks.retain(|ix| can_go(ix) && board[*ix].archived().is_none());
        let unmerged: BTreeSet<TaskIx> = tasks.iter().copied().filter(|&ix| board.has_work_to_merge(ix)).collect();
        let ids = self.ids(&Vec::from_iter(unmerged.iter().copied()));
        let warning = match (unmerged.is_empty(), is_named) {
            (true, _) => None,
            (false, true) => Some(format!(
                "the work of {ids} is not merged; its branch stays, and `dagboard archive --undo` brings the card back"
            )),
            (false, false) => {
                Some(format!("the work of {ids} is not merged, so it stays; name a task to archive it all the same"))
            }
        };
        tasks.retain(|ix| is_named || !unmerged.contains(ix));
        for &ix in &tasks {
            self.task_event(ix, TaskEvent::Archived);
        }
        Ok(Reply {
            warnings: Vec::from_iter(warning),
            ..Reply::saying(format!("archived {}", counted(tasks.len(), "task")))
        })
    }

    pub(super) fn unarchive(&mut self, which: Option<Finished>) -> Result<Reply> {
        let board = &self.board;
        let mut tasks = match which {
            Some(which) => self.select(which)?,
            None => {
                let latest = board.tasks().filter_map(|ix| board[ix].archived()).max();
                board.tasks().filter(|&ix| board[ix].archived() == latest).collect()
            }
        };
        tasks.retain(|&ix| board[ix].archived().is_some());
        for &ix in &tasks {
            self.task_event(ix, TaskEvent::Unarchived);
        }
        Ok(Reply::saying(format!("brought back {}", counted(tasks.len(), "task"))))
    }

    fn select(&self, which: Finished) -> Result<Vec<TaskIx>> {
        Ok(match which {
            Finished::Named(names) => self.find_all(&names)?,
            Finished::InMission(name) => self.board.members(self.board.find_mission(&name)?).to_vec(),
            Finished::All => self.board.tasks().collect(),
        })
    }
}
