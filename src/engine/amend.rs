//! Changing a mission's standard while it runs, or after it has ended.

use super::Engine;
use super::command::{Amendment, Reply};
use crate::base::error::{Error, Result};
use crate::base::limits;
use crate::base::text::counted;
use crate::board::block::{Block, RubricProposal};
use crate::board::event::{MissionEvent, TaskEvent};
use crate::board::mission::{MissionStatus, Pause};
use crate::board::rubric::{Judged, Measure, Rubric};
use crate::board::spec::Coordination;
use crate::board::{MissionIx, TaskIx};

impl Engine {
    pub(super) fn propose_rubric(&mut self, coordinator: TaskIx, proposal: RubricProposal) {
        let mission = self.board[coordinator].mission;
        if self.board[mission].pause.is_none() {
            self.mission_event(mission, MissionEvent::Paused(Pause::RubricProposed));
        }
        self.block(coordinator, Block::NewRubric(proposal));
    }

    /// The coordinator that waits for a person's word on a proposed rubric, and that rubric's text.
    pub(super) fn proposed_rubric(&self, ix: MissionIx) -> Option<(TaskIx, String)> {
        let coordinator = self.coordinator(ix)?;
        let Block::NewRubric(proposal) = self.board[coordinator].block()? else { return None };
        Some((coordinator, proposal.text.clone()))
    }

    fn find_proposed_rubric(&self, ix: MissionIx) -> Result<(TaskIx, String)> {
        self.proposed_rubric(ix).ok_or_else(|| {
            Error::refused(format!("no judge has proposed a rubric for {}", self.board[ix].name))
                .hint("change the rubric yourself with --rubric or --require")
        })
    }

    pub(super) fn accept_rubric(&mut self, ix: MissionIx) -> Result<Reply> {
        let (_, text) = self.find_proposed_rubric(ix)?;
        let rubric = self.board[ix].rubric().and_then(|rubric| rubric.judged.as_ref());
        // The plan may have been given the same text, or lost its judge, meanwhile.
        if rubric.is_none_or(|judged| judged.text == text) {
            return self.reject_rubric(ix, None);
        }
        self.amend(ix, Amendment { text: Some(text), ..Amendment::default() })
    }

    /// The verdict that came with the proposal then has its usual effect.
    pub(super) fn reject_rubric(&mut self, ix: MissionIx, words: Option<String>) -> Result<Reply> {
        let (coordinator, _) = self.find_proposed_rubric(ix)?;
        self.task_event(coordinator, TaskEvent::Answered(words));
        self.end_pause_for_rubric(ix);
        self.as_board(|engine| engine.follow_verdict(coordinator));
        Ok(Reply::saying(format!("{} keeps its rubric", self.board[ix].name)))
    }

    fn end_pause_for_rubric(&mut self, ix: MissionIx) {
        if self.board[ix].pause == Some(Pause::RubricProposed) {
            self.mission_event(ix, MissionEvent::Resumed);
        }
    }

    pub(super) fn amend(&mut self, ix: MissionIx, amendment: Amendment) -> Result<Reply> {
        let mission = &self.board[ix];
        let name = mission.name.clone();
        let Some((before, coordinator)) =
            mission.spec.coordination.as_ref().zip(self.coordinator(ix)).filter(|_| mission.rubric().is_some())
        else {
            return Err(Error::refused(format!("mission {name} has no rubric to amend"))
                .hint("start one with `dagboard mission start --require`"));
        };
        if mission.end.is_some() && !self.board[coordinator].is_done() {
            self.check_open(ix)?;
        }
        let after = amended(before.clone(), amendment)?;
        after
            .rubric
            .iter()
            .filter_map(|rubric| rubric.judged.as_ref())
            .try_for_each(|judged| self.board.setup.rules.check_agent(&judged.judge))?;
        let has_new_rubric = after.rubric != before.rubric;
        let is_satisfied = mission.end.as_ref().is_some_and(|end| end.status == MissionStatus::Satisfied);
        if after == *before || is_satisfied && !has_new_rubric {
            return Ok(Reply::saying(format!("that changes nothing for {name}")));
        }
        if !has_new_rubric && after.max_iterations < mission.round() {
            return Err(Error::refused(format!("{name} has had {} already", counted(mission.verdicts.len(), "round")))
                .hint("give a higher number, or cancel the mission"));
        }
        self.mission_event(ix, MissionEvent::Amended(after));
        if has_new_rubric && self.proposed_rubric(ix).is_some() {
            self.task_event(coordinator, TaskEvent::Approved);
            self.end_pause_for_rubric(ix);
            self.task_event(coordinator, TaskEvent::Yielded);
        }
        self.as_board(|engine| {
            if has_new_rubric {
                engine.dismiss_examiners(ix);
            }
            if engine.board[ix].end.is_some() {
                engine.reopen(ix);
                engine.discard_product(coordinator);
                engine.task_event(coordinator, TaskEvent::Yielded);
            }
        });
        Ok(Reply::saying(format!(
            "amended {name}{}",
            if has_new_rubric { "; its work will be judged by the new standard" } else { "" }
        )))
    }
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
