//! Changing a mission's standard while it runs, or after it has ended.

use super::dismiss_examiners;
use super::rounds::follow_verdict;
use crate::base::error::{Error, Result};
use crate::base::limits;
use crate::base::text::counted;
use crate::board::event::{MissionEvent, TaskEvent};
use crate::board::mission::{Judged, Measure, MissionStatus, Pause, Requirement, Rubric};
use crate::board::plans::Coordination;
use crate::board::task::Block;
use crate::board::{Board, MissionIx, TaskIx};
use crate::engine::refusals::check_open;
use crate::engine::reply::Reply;
use crate::engine::transaction::Transaction;
use serde::{Deserialize, Serialize};

/// What is given replaces that part of a mission's standard.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Amendment {
    pub require: Option<Vec<Requirement>>,
    pub text: Option<String>,
    pub judge: Option<String>,
    pub measure: Option<String>,
    pub max_iterations: Option<u32>,
}

/// The coordinator that waits for a person's word on a proposed rubric, and that rubric's text.
pub fn proposed_rubric(board: &Board, ix: MissionIx) -> Option<(TaskIx, String)> {
    let coordinator = board.coordinator(ix)?;
    let Block::NewRubric(proposal) = board[coordinator].block()? else { return None };
    Some((coordinator, proposal.text.clone()))
}

fn find_proposed_rubric(board: &Board, ix: MissionIx) -> Result<(TaskIx, String)> {
    proposed_rubric(board, ix).ok_or_else(|| {
        Error::refused(format!("no judge has proposed a rubric for {}", board[ix].name))
            .hint("change the rubric yourself with --rubric or --require")
    })
}

pub fn accept_rubric(tx: &mut Transaction, ix: MissionIx) -> Result<Reply> {
    let (_, text) = find_proposed_rubric(&tx.board, ix)?;
    let rubric = tx.board[ix].rubric().and_then(|rubric| rubric.judged.as_ref());
    // The plan may have been given the same text, or lost its judge, meanwhile.
    if rubric.is_none_or(|judged| judged.text == text) {
        return reject_rubric(tx, ix, None);
    }
    amend(tx, ix, Amendment { text: Some(text), ..Amendment::default() })
}

/// The verdict that came with the proposal then has its usual effect.
pub fn reject_rubric(tx: &mut Transaction, ix: MissionIx, words: Option<String>) -> Result<Reply> {
    let (coordinator, _) = find_proposed_rubric(&tx.board, ix)?;
    tx.task_event(coordinator, TaskEvent::Answered(words));
    end_pause_for_rubric(tx, ix);
    tx.as_board(|tx| follow_verdict(tx, coordinator));
    Ok(Reply::saying(format!("{} keeps its rubric", tx.board[ix].name)))
}

fn end_pause_for_rubric(tx: &mut Transaction, ix: MissionIx) {
    if tx.board[ix].pause == Some(Pause::RubricProposed) {
        tx.mission_event(ix, MissionEvent::Resumed);
    }
}

pub fn amend(tx: &mut Transaction, ix: MissionIx, amendment: Amendment) -> Result<Reply> {
    let mission = &tx.board[ix];
    let name = mission.name.clone();
    let Some((before, coordinator)) =
        mission.spec.coordination.as_ref().zip(tx.board.coordinator(ix)).filter(|_| mission.rubric().is_some())
    else {
        return Err(Error::refused(format!("mission {name} has no rubric to amend"))
            .hint("start one with `dagboard mission start --require`"));
    };
    if mission.end.is_some() && !tx.board[coordinator].is_done() {
        check_open(&tx.board, ix)?;
    }
    let after = amended(before.clone(), amendment)?;
    after
        .rubric
        .iter()
        .filter_map(|rubric| rubric.judged.as_ref())
        .try_for_each(|judged| tx.board.setup.rules.check_agent(&judged.judge))?;
    let has_new_rubric = after.rubric != before.rubric;
    let is_satisfied = mission.end.as_ref().is_some_and(|end| end.status == MissionStatus::Satisfied);
    if after == *before || is_satisfied && !has_new_rubric {
        return Ok(Reply::saying(format!("that changes nothing for {name}")));
    }
    if !has_new_rubric && after.max_iterations < mission.round() {
        return Err(Error::refused(format!("{name} has had {} already", counted(mission.verdicts.len(), "round")))
            .hint("give a higher number, or cancel the mission"));
    }
    tx.mission_event(ix, MissionEvent::Amended(after));
    if has_new_rubric && proposed_rubric(&tx.board, ix).is_some() {
        tx.task_event(coordinator, TaskEvent::Approved);
        end_pause_for_rubric(tx, ix);
        tx.task_event(coordinator, TaskEvent::Yielded);
    }
    tx.as_board(|tx| {
        if has_new_rubric {
            dismiss_examiners(tx, ix);
        }
        if tx.board[ix].end.is_some() {
            tx.reopen(ix);
            tx.discard_product(coordinator);
            tx.task_event(coordinator, TaskEvent::Yielded);
        }
    });
    Ok(Reply::saying(format!(
        "amended {name}{}",
        if has_new_rubric { "; its work will be judged by the new standard" } else { "" }
    )))
}

fn amended(mut coordination: Coordination, amendment: Amendment) -> Result<Coordination> {
    let Amendment { require, text, judge, measure, max_iterations } = amendment;
    for (what, words) in [("the rubric", &text), ("the measure", &measure)] {
        limits::check_text(what, words.as_deref().unwrap_or(""))?;
        if words.as_ref().is_some_and(|words| words.trim().is_empty()) {
            return Err(Error::bad_input(format!("{what} is empty")).hint("give it some text, or leave it out"));
        }
    }
    let old = coordination.rubric.take().unwrap_or_default();
    let (old_text, old_judge) = old.judged.map(|judged| (judged.text, judged.judge)).unzip();
    let judged = match (text.or(old_text), judge.or(old_judge)) {
        (Some(text), Some(judge)) => Some(Judged { text, judge }),
        (None, None) => None,
        _ => {
            return Err(
                Error::bad_input("a rubric's text and its judge go together").hint("give both --rubric and --judge")
            );
        }
    };
    let timeout = old.measure.as_ref().map_or(Measure::DEFAULT_TIMEOUT, |measure| measure.timeout);
    let measure = measure.map(|command| Measure { command, timeout }).or(old.measure);
    Ok(Coordination {
        rubric: Some(Rubric { require: require.unwrap_or(old.require), judged, measure, protect: old.protect }),
        max_iterations: max_iterations.unwrap_or(coordination.max_iterations),
        ..coordination
    })
}
