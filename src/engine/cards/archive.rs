//! Putting finished tasks out of sight, and bringing them back. Nothing is removed.

use crate::base::error::{Error, Result};
use crate::base::text::counted;
use crate::board::TaskIx;
use crate::board::event::TaskEvent;
use crate::board::shelf::Refusal;
use crate::engine::refusals::ids;
use crate::engine::reply::Reply;
use crate::engine::transaction::{CommandRule, Giver, Transaction};
use serde::{Deserialize, Serialize};
use std::collections::BTreeSet;

/// Some finished tasks.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Finished {
    Named(Vec<String>),
    InMission(String),
    All,
}

/// Work that is not merged goes only if it is named.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Archive(pub Finished);

impl CommandRule for Archive {
    const GIVEN_BY: Giver = Giver::Person("archive");

    fn run(self, tx: &mut Transaction) -> Result<Reply, Refusal> {
        let Archive(which) = self;
        let is_named = matches!(which, Finished::Named(_));
        let mut tasks = select(tx, which)?;
        let board = &tx.board;
        let can_go = |ix: &TaskIx| board[*ix].status().is_finished() && !board[*ix].merge().is_in_queue();
        match tasks.iter().find(|ix| is_named && !can_go(ix)) {
            Some(&ix) if board[ix].is_done() => {
                return Err(Error::refused(format!("{} is being merged", board[ix].id)).hint("let that finish").into());
            }
            Some(&ix) => {
                return Err(Error::refused(format!(
                    "{} is {}, and only finished work can be archived",
                    board[ix].id,
                    board[ix].status()
                ))
                .hint("let it finish, or cancel it first")
                .into());
            }
            None => {}
        }
        tasks.retain(|ix| can_go(ix) && board[*ix].archived().is_none());
        let unmerged: BTreeSet<TaskIx> = tasks.iter().copied().filter(|&ix| board.has_work_to_merge(ix)).collect();
        let ids = ids(&tx.board, &Vec::from_iter(unmerged.iter().copied()));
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
            tx.task_event(ix, TaskEvent::Archived);
        }
        Ok(Reply {
            warnings: Vec::from_iter(warning),
            ..Reply::saying(format!("archived {}", counted(tasks.len(), "task")))
        })
    }
}

/// With no tasks named, those that were archived last.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Unarchive(pub Option<Finished>);

impl CommandRule for Unarchive {
    const GIVEN_BY: Giver = Giver::Person("archive");

    fn run(self, tx: &mut Transaction) -> Result<Reply, Refusal> {
        let Unarchive(which) = self;
        let board = &tx.board;
        let mut tasks = match which {
            Some(which) => select(tx, which)?,
            None => {
                let latest = board.tasks()?.filter_map(|ix| board[ix].archived()).max();
                board.tasks()?.filter(|&ix| board[ix].archived() == latest).collect()
            }
        };
        tasks.retain(|&ix| board[ix].archived().is_some());
        for &ix in &tasks {
            tx.task_event(ix, TaskEvent::Unarchived);
        }
        Ok(Reply::saying(format!("brought back {}", counted(tasks.len(), "task"))))
    }
}

fn select(tx: &Transaction, which: Finished) -> Result<Vec<TaskIx>, Refusal> {
    Ok(match which {
        Finished::Named(names) => tx.find_all(&names)?,
        Finished::InMission(name) => tx.board.members(tx.board.find_mission(&name)?)?.to_vec(),
        Finished::All => tx.board.tasks()?.collect(),
    })
}
