//! The word that stands beside an action's key. It is `None` where the action would do nothing.

use super::component::Scene;
use super::keys::Action;
use super::review::Notes;
use super::target::has_comments;
use super::target::{can_be_told, is_approvable, is_cancellable, is_fixable, is_retriable};
use crate::board::away::Need;
use crate::board::merging::Route;
use crate::board::task::BlockKind;
use crate::board::{Status, Task};

/// For the actions that mean the same in every view.
pub fn everywhere(action: Action, scene: &Scene) -> Option<&'static str> {
    let Scene { model, selection, target, .. } = scene;
    let board = &model.board;
    let task = target.task.map(|ix| &board[ix]);
    let block_kind = task.and_then(Task::block_kind);
    let for_tasks = |applies: fn(&Task) -> bool, for_one, for_marked| {
        let word = if target.marked.is_empty() { for_one } else { for_marked };
        target.tasks().iter().any(|&ix| applies(&board[ix])).then_some(word)
    };
    match action {
        Action::NextNeed if model.listing.tally.needs > usize::from(target.need.is_some()) => Some("needs you"),
        Action::Back if model.past.is_some() => Some("back"),
        Action::Earlier if model.past.is_some() => Some("earlier"),
        Action::Later if model.past.is_some() => Some("later"),
        Action::Redo | Action::Archive if target.assumption().is_some() => None,
        Action::Redo if task?.is_done() && !task?.has_merged_changes() && task?.does_the_work() => Some("redo"),
        Action::Unblock if target.need.is_none() => target.question_ahead(board).and(Some("answer ahead")),
        Action::Unblock => Some(match (target.need?, block_kind) {
            (Need::Quiet(_) | Need::Outage(_), _) => return None,
            (Need::Assumption(_), _) => "correct",
            (Need::Plan(_), _) => "send back",
            (Need::MissionBudget(ix), _) if board[ix].asks_to_spend => "set a budget",
            (Need::TaskBudget(_) | Need::MissionBudget(_), _) => "raise budget",
            (Need::Merge(ix), _) if is_fixable(&board[ix]) => return None,
            (Need::Merge(_), _) => "send back",
            (Need::Request(ix), _) if board[ix].wanted_permission().is_some() => "refuse",
            (Need::Request(_), _) => "answer",
            (_, Some(BlockKind::TakenOver | BlockKind::Deferred)) => "let it go on",
            (_, None | Some(BlockKind::Launch)) => "retry with a note",
            (_, Some(BlockKind::Question | BlockKind::Ask)) => "answer",
            (_, Some(BlockKind::Review | BlockKind::Breach)) if !Notes::of(model, target.task?).is_empty() => {
                "send notes back"
            }
            (_, Some(BlockKind::Review | BlockKind::Breach)) => "send back",
            (_, Some(BlockKind::NewRubric)) => "reject",
            (_, Some(BlockKind::NeedsWork)) => "answer",
        }),
        Action::Approve if target.assumption().is_some() && target.marked.is_empty() => Some("confirm"),
        Action::Approve if task.is_some_and(has_comments) && target.shown_need.is_none() => Some("read comments"),
        Action::Approve if task.is_some_and(has_comments) => task?.spec.agent().and(Some("send them on")),
        Action::Cancel if task.is_some_and(has_comments) && target.shown_need.is_some() => Some("dismiss"),
        Action::Cancel if task.is_some_and(|task| task.probing.is_some()) => Some("stop proving"),
        Action::PutAfter if task?.spec.agent().is_some() => {
            let clash = board.clashes(target.task?).next()?;
            Some(if task?.live().is_some() {
                "tell of the clash"
            } else if clash.tasks.len() > 1 {
                "put behind"
            } else {
                "send back"
            })
        }
        Action::Copy => task?.pull.as_ref()?.push.url.as_ref().and(Some("copy address")),
        Action::Approve if matches!(target.need, Some(Need::Plan(_))) => Some("approve plan"),
        Action::Approve if matches!(target.need, Some(Need::Merge(ix)) if !board.unapproved_work(ix).is_empty()) => {
            Some("approve")
        }
        Action::Approve if matches!(target.need, Some(Need::MissionBudget(ix)) if board[ix].asks_to_spend) => {
            Some("go on")
        }
        Action::Retry
            if selection.marked.is_empty() && target.task.is_some_and(|ix| board.waits_to_try_again(ix, model.now)) =>
        {
            Some("try now")
        }
        Action::Approve if block_kind == Some(BlockKind::NewRubric) => Some("accept"),
        Action::Approve if block_kind == Some(BlockKind::TakenOver) => Some("run the gates"),
        Action::Approve if task.and_then(Task::wanted_permission).is_some() => Some("grant"),
        Action::ApproveAlways => task?.wanted_permission().and(Some("always")),
        Action::Tell if task?.spec.agent().is_some() && can_be_told(task?) => Some("tell"),
        Action::StepIn if task?.session().is_some() && !task?.status().is_finished() => Some("take over"),
        Action::Approve => for_tasks(is_approvable, "approve", "approve marked"),
        Action::Retry if block_kind == Some(BlockKind::NeedsWork) && selection.marked.is_empty() => {
            Some("send findings back")
        }
        Action::Retry if selection.marked.is_empty() && board.reconciler_for(target.task?).is_some() => {
            Some("hand to an agent")
        }
        Action::Retry if task.and_then(Task::next_owner).is_some() && selection.marked.is_empty() => {
            Some("hand to next owner")
        }
        Action::Retry if task.is_some_and(is_fixable) && selection.marked.is_empty() => Some("send back"),
        Action::Merge if target.tasks().is_empty() => (!target.to_merge(board).is_empty()).then_some("merge mission"),
        Action::Merge if target.to_merge(board).is_empty() => None,
        Action::Merge if !target.marked.is_empty() => Some("merge marked"),
        Action::Merge if target.task.is_some_and(|ix| board.usual_route(ix) == Route::PULL) => Some("pull request"),
        Action::Merge => Some("merge"),
        Action::Edit if task?.can_be_edited() && !task?.status().is_finished() => Some("edit"),
        Action::Hold if task?.is_held() => Some("release"),
        Action::Hold => for_tasks(Task::can_be_held, "hold", "hold marked"),
        Action::Archive if task?.archived().is_some() => Some("bring back"),
        Action::Archive => for_tasks(|task| task.status().is_finished(), "archive", "archive marked"),
        Action::Retry => for_tasks(is_retriable, "retry", "retry marked"),
        Action::Cancel if target.tasks().is_empty() => target.open_mission(board).and(Some("cancel mission")),
        Action::Cancel => for_tasks(is_cancellable, "cancel", "cancel marked"),
        Action::Resolve if matches!(task?.status(), Status::Failed | Status::Cancelled) => Some("mark done"),
        Action::Pause if board[target.open_mission(board)?].pause.is_some() => Some("resume"),
        Action::Host if model.is_stopped() => Some("start work"),
        Action::Help => Some("help"),
        Action::Quit => Some("quit"),
        _ => None,
    }
}

/// For the actions that mean the same in every view that lists things, which the detail does not.
pub fn in_a_list(action: Action, scene: &Scene) -> Option<&'static str> {
    match action {
        Action::Open if scene.target.task.is_some() => Some("detail"),
        Action::Back if scene.selection.has_something_to_clear() => Some("clear"),
        Action::NewMission if scene.model.is_empty() => Some("new mission"),
        Action::Filter if !scene.model.is_empty() => Some("filter"),
        _ => None,
    }
}
