//! Which shelved tasks a command can reach. Whoever gives it to the engine brings those into memory first.

use super::command::OwnAction;
use super::command::{Addressee, Caller, Command, Finished, MergeCommand, MissionAction, NewTask, Retried, SubmitMode};
use crate::board::bundle::Bundles;
use crate::board::mission::COORDINATOR;
use crate::board::mission::MAIN;
use crate::board::references::referenced;
use crate::board::spec::{Plan, TaskSpec};
use crate::board::{Board, MissionIx};

impl Caller {
    /// The mission in which its bare ids are looked for first.
    pub fn home(&self, board: &Board) -> Option<MissionIx> {
        match self {
            Caller::Attempt(attempt) => board.find(&attempt.task, None).ok().map(|ix| board[ix].mission),
            Caller::Person => None,
        }
    }
}

impl Command {
    /// With these in memory it may reach further, so ask until there are none.
    pub fn shelved_reach(&self, board: &Board, caller: &Caller) -> Bundles {
        if board.shelved().next().is_none() {
            return Vec::new();
        }
        let home = caller.home(board);
        let named =
            |names: &[String]| -> Bundles { names.iter().flat_map(|name| board.shelved_named(name, home)).collect() };
        let one = |name: &String| board.shelved_named(name, home);
        let finished = |which: &Finished, are_archived: bool| match which {
            Finished::Named(names) => named(names),
            Finished::InMission(name) => board.shelved_in_named(Some(name)),
            Finished::All => {
                board.shelved_where(|bundle| bundle.archived != if are_archived { 0 } else { bundle.size() })
            }
        };
        match self {
            Command::Submit { plan, mode } => of_plan(board, plan, mode),
            Command::Add(new) => of_new_task(board, new, home),
            Command::Edit(edit) => {
                let found = board.find(&edit.task, None).ok();
                let mission = found.map(|ix| board[ix].mission);
                let runs = found.map(|ix| board.shelved_runs(&board.mission_of(ix).plan, [board[ix].id.as_str()]));
                [one(&edit.task), of_parents(board, &edit.parents, &edit.spec, mission), runs.unwrap_or_default()]
                    .concat()
            }
            Command::Mission { name, action } => {
                let whole = board.mission_named(name).map(|ix| board.shelved_for_reopening(ix)).unwrap_or_default();
                match action {
                    MissionAction::Budget { task: Some(id), .. } => {
                        [whole, board.shelved_named(id, board.mission_named(name))].concat()
                    }
                    _ => whole,
                }
            }
            Command::Unblock { task, .. }
            | Command::Approve { task, .. }
            | Command::ApproveAlways { task, .. }
            | Command::Deny { task, .. }
            | Command::Resolve { task, .. }
            | Command::TakeOver { task }
            | Command::Redo { task, .. }
            | Command::Tell { to: Addressee::Task(task), .. }
            | Command::Merge(MergeCommand::Fix { task, .. }) => one(task),
            Command::Cancel { tasks, .. }
            | Command::Retry { tasks: Retried::Named(tasks), .. }
            | Command::Hold(tasks)
            | Command::Release { tasks, .. }
            | Command::Merge(MergeCommand::Queue { tasks, .. }) => named(tasks),
            Command::Archive(which) => finished(which, false),
            Command::Unarchive(which) => finished(which.as_ref().unwrap_or(&Finished::All), true),
            Command::Own(OwnAction::Wait(tasks)) => board.shelved_among(tasks.iter().copied()),
            Command::Retry { tasks: Retried::AllFailed, .. }
            | Command::Tell { to: Addressee::Mission(_), .. }
            | Command::Merge(MergeCommand::Withdraw(_) | MergeCommand::Step { .. })
            | Command::Own(_)
            | Command::Revoke(_)
            | Command::InterruptAll => Vec::new(),
        }
    }
}

fn of_plan(board: &Board, plan: &Plan, mode: &SubmitMode) -> Bundles {
    let continued = match mode {
        SubmitMode::Backlog(_) => {
            return board.shelved_where(|bundle| board[bundle.mission].imported_as().is_some());
        }
        SubmitMode::Fresh => None,
        SubmitMode::Continue | SubmitMode::Run => board.latest_mission_of(&plan.name),
    };
    let ids = plan.tasks.iter().map(|task| task.id.as_str()).chain([COORDINATOR]);
    [continued.map(|ix| board.shelved_in(ix)).unwrap_or_default(), board.shelved_runs(&plan.name, ids)].concat()
}

fn of_new_task(board: &Board, new: &NewTask, home: Option<MissionIx>) -> Bundles {
    let mission = home.or_else(|| board.mission_named(new.mission.as_deref().unwrap_or(MAIN)));
    let mut needed = of_parents(board, &new.parents, &new.spec, mission);
    if let Some(mission) = mission {
        needed.extend(board.shelved_for_reopening(mission));
        needed.extend(new.id.iter().flat_map(|id| board.shelved_with_id(id, Some(mission))).cloned());
        let id = new.id.clone().unwrap_or_else(|| board.next_task_id(mission));
        needed.extend(board.shelved_runs(&board[mission].plan, [id.as_str()]));
    }
    needed
}

fn of_parents(board: &Board, parents: &[String], spec: &TaskSpec, mission: Option<MissionIx>) -> Bundles {
    let names = parents.iter().map(String::as_str).chain(referenced(spec));
    names.flat_map(|name| board.shelved_named(name, mission)).collect()
}
