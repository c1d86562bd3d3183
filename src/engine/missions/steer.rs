//! Steering a mission as a whole.

use super::amend::{Amendment, accept_rubric, amend, proposed_rubric, reject_rubric};
use super::end_mission;
use crate::base::error::{Error, Result};
use crate::base::limits;
use crate::base::text::{counted, shell_word};
use crate::board::event::{BudgetEvent, MissionEvent, TaskEvent};
use crate::board::mission::{Approval, Budget, Gauge, Level, MissionStatus, Pause};
use crate::board::plans::MissionSpec;
use crate::board::shelf::Refusal;
use crate::board::task::{CancelCause, Interruption};
use crate::board::{Board, MissionIx, Status};
use crate::engine::answers::approve::approve_reviewed;
use crate::engine::merging::withdraw_merge;
use crate::engine::refusals::check_open;
use crate::engine::reply::Reply;
use crate::engine::stopping::{cancel_each, interrupt_where};
use crate::engine::transaction::{CommandRule, Giver, Transaction};
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Steer {
    pub name: String,
    pub action: MissionAction,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum MissionAction {
    /// With the reason, as a cancel has it too.
    Pause(Option<String>),
    Resume,
    Cancel(Option<String>),
    Amend(Amendment),
    AcceptRubric,
    RejectRubric(Option<String>),
    /// Stop its attempts and hold it, as Ctrl-C does.
    Interrupt,
    Approve,
    Revise(String),
    Budget {
        task: Option<String>,
        budget: Budget,
    },
    ClearBudget,
}

impl CommandRule for Steer {
    const GIVEN_BY: Giver = Giver::Person("steer a mission or its budget");

    fn run(self, tx: &mut Transaction) -> Result<Reply, Refusal> {
        let Steer { ref name, action } = self;
        let ix = tx.board.find_mission(name)?;
        match action {
            MissionAction::Pause(reason) => Ok(pause(tx, ix, reason)?),
            MissionAction::Resume => Ok(resume(tx, ix)?),
            MissionAction::Cancel(reason) => Ok(cancel_mission(tx, ix, reason)?),
            MissionAction::Amend(amendment) => Ok(amend(tx, ix, amendment)?),
            MissionAction::AcceptRubric => Ok(accept_rubric(tx, ix)?),
            MissionAction::RejectRubric(reason) => {
                limits::check_text("the reason", reason.as_deref().unwrap_or(""))?;
                Ok(reject_rubric(tx, ix, reason)?)
            }
            MissionAction::Interrupt => {
                if tx.board[ix].pause.is_none() && tx.board[ix].end.is_none() {
                    tx.mission_event(ix, MissionEvent::Paused(Pause::Interrupted));
                }
                let stopping = interrupt_where(tx, Interruption::CtrlC, |_, task| task.mission == ix);
                Ok(Reply { stopping, ..Reply::saying(format!("interrupted {name}")) })
            }
            MissionAction::Approve if tx.board[ix].approval == Approval::Given && tx.board.has_unapproved_work(ix) => {
                Ok(approve_reviewed(tx, &tx.board.mergeable_in(ix)))
            }
            MissionAction::Approve => {
                check_proposed(&tx.board, ix)?;
                tx.mission_event(ix, MissionEvent::Approved);
                Ok(Reply::saying(format!(
                    "approved the plan of {name}: {}",
                    counted(tx.board.proposal(ix).len(), "task")
                )))
            }
            MissionAction::Revise(correction) => Ok(revise(tx, ix, correction)?),
            MissionAction::Budget { task, budget } => set_budget(tx, ix, task, budget),
            MissionAction::ClearBudget => Ok(clear_budget(tx, ix)),
        }
    }

    fn ends_processes(&self) -> bool {
        matches!(self.action, MissionAction::Cancel(_) | MissionAction::Interrupt)
    }
}

fn pause(tx: &mut Transaction, ix: MissionIx, reason: Option<String>) -> Result<Reply> {
    check_open(&tx.board, ix)?;
    limits::check_text("the reason", reason.as_deref().unwrap_or(""))?;
    if tx.board[ix].pause != Some(Pause::Asked) {
        tx.mission_event(ix, MissionEvent::Paused(Pause::Asked));
    }
    if let Some(reason) = reason {
        tx.mission_event(ix, MissionEvent::PauseExplained(reason));
    }
    Ok(Reply::saying(format!("paused {}: nothing new starts, and what is running goes on", tx.board[ix].name)))
}

fn cancel_mission(tx: &mut Transaction, ix: MissionIx, reason: Option<String>) -> Result<Reply> {
    let name = tx.board[ix].name.clone();
    limits::check_text("the reason", reason.as_deref().unwrap_or(""))?;
    if let Some(end) = tx.board[ix].end.as_ref().filter(|end| end.status != MissionStatus::Cancelled) {
        return Err(Error::refused(format!("mission {name} has already ended: {}", end.status.name())));
    }
    for task in tx.board.merge_queue().filter(|&task| tx.board[task].mission == ix).collect::<Vec<_>>() {
        withdraw_merge(tx, task);
    }
    let stopping = end_mission(tx, ix, MissionStatus::Cancelled, reason);
    Ok(Reply { stopping, ..Reply::saying(format!("cancelled {name}")) })
}

fn resume(tx: &mut Transaction, ix: MissionIx) -> Result<Reply> {
    check_open(&tx.board, ix)?;
    let name = tx.board[ix].name.clone();
    if proposed_rubric(&tx.board, ix).is_some() {
        return Err(Error::refused(format!("{name} waits for your word on the rubric that its judge proposes"))
            .hint(format!("give it with `dagboard mission amend {} --accept` or `--reject`", shell_word(&name))));
    }
    if tx.board[ix].pause.is_some() {
        tx.mission_event(ix, MissionEvent::Resumed);
        return Ok(Reply::saying(format!("resumed {name}")));
    }
    if tx.board[ix].asks_to_spend {
        tx.mission_event(ix, MissionEvent::SpendingAllowed);
        return Ok(Reply::saying(format!(
            "{name} goes on, and asks again after {}",
            tx.board.setup.rules.unasked_cost
        )));
    }
    let leaders = tx.board.coordinator(ix).into_iter().chain(tx.board.examiner(ix));
    if let Some(stuck) = leaders.into_iter().find(|&task| tx.board[task].status() == Status::Blocked) {
        tx.task_event(stuck, TaskEvent::Answered(None));
        tx.enqueue(stuck);
        return Ok(Reply::saying(format!("resumed {name}")));
    }
    let needs_me = tx.board.mission_status(ix) == MissionStatus::Blocked;
    let advice = if needs_me { "; `dagboard inbox` shows what it waits for" } else { "" };
    Ok(Reply::saying(format!("{name} is not paused{advice}")))
}

fn check_proposed(board: &Board, ix: MissionIx) -> Result<()> {
    check_open(board, ix)?;
    let name = &board[ix].name;
    match board[ix].approval {
        Approval::Proposed => Ok(()),
        Approval::Drafting => Err(Error::refused(format!("the coordinator of {name} has not proposed a plan yet"))
            .hint("wait for it to yield")),
        Approval::Given => Err(Error::refused(format!("mission {name} has no plan awaiting approval"))),
    }
}

fn revise(tx: &mut Transaction, ix: MissionIx, correction: String) -> Result<Reply> {
    let is_of_work = tx.board.can_send_back(ix);
    limits::check_text("the correction", &correction)?;
    if !is_of_work {
        check_proposed(&tx.board, ix)?;
        let proposal = tx.board.proposal(ix);
        cancel_each(tx, &proposal, CancelCause::PlanRevised);
    }
    tx.mission_event(ix, MissionEvent::SentBack(correction.clone()));
    tx.as_board(|tx| tx.reopen(ix));
    if let Some(coordinator) = tx.board.coordinator(ix) {
        tx.task_event(coordinator, TaskEvent::Answered(Some(correction)));
        if tx.board[coordinator].live().is_none() {
            tx.discard_product(coordinator);
            tx.task_event(coordinator, TaskEvent::Woken);
            tx.enqueue(coordinator);
        }
    }
    let what = if is_of_work { "work" } else { "plan" };
    Ok(Reply::saying(format!("sent the {what} of {} back to its coordinator", tx.board[ix].name)))
}

fn set_budget(tx: &mut Transaction, ix: MissionIx, task: Option<String>, budget: Budget) -> Result<Reply, Refusal> {
    let (name, gauges) = match task {
        Some(id) => {
            let task =
                tx.board.find(&format!("{}/{}", tx.board[ix].name, id.rsplit('/').next().unwrap_or(&id)), None)?;
            tx.task_event(task, TaskEvent::Budget(BudgetEvent::Set(budget)));
            (tx.board.name(task), tx.board.task_gauges(task, tx.now))
        }
        None => {
            tx.mission_event(ix, MissionEvent::Budget(BudgetEvent::Set(budget)));
            (tx.board[ix].name.clone(), tx.board.mission_gauges(ix, tx.now))
        }
    };
    tell_keepers(tx, ix);
    let spent = gauges.iter().filter(|gauge| gauge.level() == Level::Spent);
    let warnings = spent.map(|gauge| format!("still spent: {}; the figure is a new total", gauge.summary())).collect();
    let totals: Vec<String> = gauges.into_iter().map(Gauge::summary).collect();
    Ok(Reply { warnings, ..Reply::saying(format!("{name} has used {}", totals.join(", "))) })
}

fn clear_budget(tx: &mut Transaction, ix: MissionIx) -> Reply {
    let spec = MissionSpec { budget: Budget::default(), ..tx.board[ix].spec.clone() };
    tx.mission_event(ix, MissionEvent::Redefined(spec));
    tx.mission_event(ix, MissionEvent::Budget(BudgetEvent::Cleared));
    tell_keepers(tx, ix);
    Reply::saying(format!("{} has no budget now", tx.board[ix].name))
}

/// They keep to a time budget while there is no host.
fn tell_keepers(tx: &mut Transaction, ix: MissionIx) {
    let board = &tx.board;
    let running = board.with_status(Status::Running).iter().copied().filter(|&task| board[task].mission == ix);
    for task in running.collect::<Vec<_>>() {
        tx.instruct(task);
    }
}
