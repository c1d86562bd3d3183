//! The work that `run` or `wait` follows, and the summary that it ends with.

use super::{BoardPaths, output};
use crate::base::error::{Code, Result};
use crate::base::sys;
use crate::base::text::counted;
use crate::board::away::{AssumptionId, Need};
use crate::board::merging::MergeState;
use crate::board::mission::Progress;
use crate::board::setup::QueueWorker;
use crate::board::shelf::Lookup;
use crate::board::{Board, MissionIx, Status, TaskIx};
use crate::present::handover::handover;
use crate::present::inbox::{item_story, stranding_story, waiting_stories};
use crate::present::view::MissionView;
use crate::present::why::Explainer;
use crate::store::shelf;
use std::collections::BTreeSet;

const MOST_IN_SUMMARY: usize = 20;

pub enum Awaited {
    Missions(Vec<MissionIx>),

    Tasks {
        tasks: Vec<TaskIx>,
        /// One task upstream that was moving when last looked at. While it is, nothing else need be looked at.
        witness: Option<TaskIx>,
        /// The task whose attempt waits, unless a person does.
        waiter: Option<TaskIx>,
    },
}

impl Awaited {
    pub fn progress(&mut self, board: &Board) -> Progress {
        match self {
            Awaited::Missions(missions) => {
                missions.iter().map(|&ix| board.mission_progress(ix)).max().unwrap_or(Progress::Succeeded)
            }
            Awaited::Tasks { tasks, witness, waiter } => {
                if !witness.is_some_and(|ix| board.is_moving(ix))
                    || !tasks.iter().all(|&ix| board[ix].status() == Status::Todo)
                {
                    *witness = board.upstream(tasks).into_iter().find(|&ix| board.is_moving(ix));
                }
                if witness.is_some() { Progress::Moving } else { board.progress(tasks, *waiter) }
            }
        }
    }

    /// Work that was to merge itself is not done as asked until it has.
    pub fn code(&mut self, board: &Board) -> Code {
        let of_work = self.progress(board);
        let of_merge = |ix: TaskIx| match board[ix].merge() {
            MergeState::Stopped(..) => Progress::Failed,
            _ if !board.unapproved_work(ix).is_empty() => Progress::Held,
            _ => Progress::Succeeded,
        };
        let is_for_a_person = !matches!(self, Awaited::Tasks { waiter: Some(_), .. });
        let own = board.unlanded_auto_merges().filter(|&ix| is_for_a_person && self.includes(board, ix));
        let assumed = (is_for_a_person && !self.assumptions(board).is_empty()).then_some(Progress::Held);
        own.map(of_merge).chain(assumed).fold(of_work, Progress::max).code()
    }

    /// The open ones that it rests on.
    fn assumptions(&self, board: &Board) -> Vec<AssumptionId> {
        let mut open = board.open_assumptions();
        open.retain(|id| match self {
            Awaited::Missions(_) => self.includes(board, id.task),
            Awaited::Tasks { tasks, .. } => tasks.iter().any(|&ix| board.rests_on(ix).contains(&id.task)),
        });
        open
    }

    /// Whether any of it is in the merge queue, which keeps a waiter waiting.
    pub fn is_merging(&self, board: &Board) -> bool {
        let is_suspended = matches!(board.setup.queue_worker, QueueWorker::Suspended { .. });
        !is_suspended && board.merge_queue().any(|ix| self.includes(board, ix))
    }

    fn includes(&self, board: &Board, ix: TaskIx) -> bool {
        match self {
            Awaited::Missions(missions) => missions.contains(&board[ix].mission),
            Awaited::Tasks { tasks, .. } => tasks.contains(&ix),
        }
    }

    /// The unfinished tasks from which all of the awaited work can be reached.
    pub fn unfinished_ends(&self, board: &Board) -> Vec<TaskIx> {
        let is_open = |ix: &TaskIx| !board[*ix].status().is_finished();
        match self {
            Awaited::Tasks { tasks, .. } => tasks.iter().copied().filter(is_open).collect(),
            Awaited::Missions(missions) => {
                let open = missions.iter().flat_map(|&mission| board.open_members(mission));
                open.filter(|&ix| !board.children(ix).iter().any(is_open)).collect()
            }
        }
    }

    pub fn tasks(&self, board: &Board) -> Lookup<Vec<TaskIx>> {
        let Awaited::Tasks { tasks, .. } = self else {
            let missions = self.missions(board);
            board.has_bundles(|bundle| missions.contains(&bundle.mission))?;
            return Ok(missions.into_iter().flat_map(|ix| board.members_in_memory(ix)).copied().collect());
        };
        Ok(tasks.clone())
    }

    fn missions(&self, board: &Board) -> BTreeSet<MissionIx> {
        match self {
            Awaited::Missions(missions) => missions.iter().copied().collect(),
            Awaited::Tasks { tasks, .. } => tasks.iter().map(|&ix| board[ix].mission).collect(),
        }
    }
}

/// Prints how the work stands and what to type next.
pub fn conclude(paths: &BoardPaths, board: &mut Board, awaited: &mut Awaited) -> Result<Code> {
    let now = sys::now();
    let missions = awaited.missions(board);
    let views: Vec<MissionView> = shelf::answer(paths, board, |board| {
        missions.iter().map(|&ix| MissionView::new(board, ix, now)).collect::<Lookup<_>>()
    })?;
    let upstream = match &awaited {
        Awaited::Tasks { tasks, .. } => {
            let mut explainer = Explainer::default();
            for &ix in tasks.iter().take(MOST_IN_SUMMARY) {
                let why = explainer.of(board, ix, now).map(|why| format!(": {why}")).unwrap_or_default();
                output::say(format!("{} is {}{why}", board.name(ix), board[ix].status()));
            }
            Some(board.upstream(tasks))
        }
        Awaited::Missions(_) => None,
    };
    for (&ix, view) in missions.iter().zip(views) {
        if upstream.is_none() {
            let spent = view.usage.usage.summary().map(|usage| format!(", {usage}")).unwrap_or_default();
            output::say(format!(
                "mission {} is {}: {} in {}{spent}",
                view.name,
                view.status.name(),
                view.tally(),
                board[ix].worked(now).rough()
            ));
            view.reason.iter().chain(&handover(board, ix)).for_each(output::say);
        }
        for story in waiting_stories(board, ix) {
            output::say(format!("\n{story}"));
        }
        for task in board.stranding().filter(|&task| board[task].mission == ix).take(MOST_IN_SUMMARY) {
            output::say(format!("\n{}", stranding_story(board, task)));
        }
    }
    let assumptions = awaited.assumptions(board);
    let is_relevant = |need: Need| {
        if let Need::Assumption(id) = need {
            return assumptions.contains(&id);
        }
        let is_awaited = |ix: &TaskIx| {
            missions.contains(&board[*ix].mission) && upstream.as_ref().is_none_or(|all| all.binary_search(ix).is_ok())
        };
        need.task().map_or(missions.contains(&need.mission(board)), |ix| board.stopped_like(ix).iter().any(is_awaited))
    };
    let items: Vec<_> = board.inbox().into_iter().filter(|item| is_relevant(item.need)).collect();
    for item in items.iter().take(MOST_IN_SUMMARY) {
        output::say(format!("\n{}", item_story(board, item, None, sys::now())));
    }
    if items.len() > MOST_IN_SUMMARY {
        output::say(format!("\nand {}\n  $ dagboard inbox", counted(items.len() - MOST_IN_SUMMARY, "other")));
    }
    Ok(awaited.code(board))
}
