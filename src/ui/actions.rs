//! What an action does when the view has no meaning of its own for it.

use super::commands;
use super::component::{Context, Request};
use super::effect::{Effect, Errand, QuitChoice};
use super::keys::{Action, ViewId};
use super::overlays::{
    ApproveDialog, ArchiveDialog, CancelDialog, Form, GrantDialog, Help, MergeDialog, MomentBox, Prompt, PromptKind,
    QueryBox, QuitDialog, RedoBox, StepInDialog, TellBox,
};
use super::review::Notes;
use super::target::has_comments;
use super::target::{can_be_told, is_approvable, is_cancellable, is_fixable, is_retriable};
use super::views::Detail;
use crate::board::away::Need;
use crate::board::task::BlockKind;
use crate::board::{Status, Task, TaskIx};
use crate::client::watch::Hosting;
use crate::engine::command::TrialOrder;
use crate::engine::command::{Approve, Deny, MergeOrder};
use crate::engine::command::{Archive, Finished, Hold, MissionAction, Release, Retried, Retry, Unarchive, Unblock};
use crate::present::assumption;

pub fn handle(action: Action, context: &mut Context) -> Vec<Request> {
    let model = context.model;
    match action {
        Action::Show(view) => vec![Request::ShowView(view)],
        Action::Open => context.target.task.map(|ix| Detail::open(&model.board, ix)).unwrap_or_default(),
        Action::Back => {
            context.selection.clear_one_thing();
            Vec::new()
        }
        Action::Mark => {
            context.selection.toggle_marks(&context.target.group);
            Vec::new()
        }
        Action::NextNeed => vec![Request::NextNeed],
        Action::Redo => match context.target.task.map(|ix| RedoBox::new(model, ix)) {
            Some(opened) => vec![opened.map_or_else(|error| Request::Error(error.sentence()), Request::open)],
            None => decline("", context),
        },
        Action::GoToMoment => vec![Request::open(MomentBox::new(None))],
        Action::Unblock => match context
            .target
            .need
            .or(context.target.question_ahead(&model.board))
            .and_then(|need| PromptKind::of(need, model))
        {
            Some(kind) => open_prompt(kind, context),
            None => decline("waits for no answer", context),
        },
        Action::Pick(position) => pick_option(position, context),
        Action::Approve => approve(context),
        Action::ApproveAlways => {
            match context.target.task.filter(|&ix| model.board[ix].wanted_permission().is_some()) {
                Some(ix) => vec![Request::open(GrantDialog::new(&model.board, ix, true))],
                None => decline("asks for no permission", context),
            }
        }
        Action::Tell => match (context.target.task, context.target.open_mission(&model.board)) {
            (Some(ix), _) if can_be_told(&model.board[ix]) => vec![Request::open(TellBox::to_task(model, ix))],
            (None, Some(ix)) => vec![Request::open(TellBox::to_mission(model, ix))],
            _ => decline("has no agent at work to tell", context),
        },
        Action::StepIn => {
            context.target.task.map(|ix| vec![Request::open(StepInDialog(ix))]).unwrap_or_else(|| decline("", context))
        }
        Action::Retry => retry(context),
        Action::Cancel => ask_to_cancel(context),
        Action::Merge => match &context.target.to_merge(&model.board)[..] {
            [] if context.target.task.is_none() => {
                vec![Request::Error("there is no finished work to merge".to_owned())]
            }
            [] if let Some(whose) = context.target.task.and_then(|ix| assumption::whose(&model.board, ix)) => {
                decline(&format!("rests on {whose}; {} leads there", model.keys.label(Action::NextNeed)), context)
            }
            [] => decline("has nothing to merge", context),
            tasks => vec![Request::open(MergeDialog::new(&model.board, tasks))],
        },
        Action::Resolve => match context.target.task {
            Some(ix) if !matches!(model.board[ix].status(), Status::Running | Status::Done) => {
                open_prompt(PromptKind::Resolve(ix), context)
            }
            _ => decline("cannot be marked done", context),
        },
        Action::Edit => edit(context),
        Action::Hold => toggle_hold(context),
        Action::Archive => toggle_archived(context),
        Action::PutAfter => match context.target.task {
            Some(ix) => vec![Request::Send(TrialOrder::PutAfter { task: model.board.full_name(ix) }.into())],
            None => decline("", context),
        },
        Action::Import => vec![Request::Effect(Effect::Run(Errand::Import))],
        Action::Sync => vec![Request::Effect(Effect::Run(Errand::Sync))],
        Action::Suspend => vec![Request::Effect(Effect::Suspend)],
        Action::Pause => toggle_pause(context),
        Action::Copy => copy_name(context),
        Action::NewTask => vec![Request::open(Form::for_task(context))],
        Action::NewMission => vec![Request::open(Form::for_mission(model))],
        Action::Filter => vec![Request::open(QueryBox::filter(&context.selection.filter.text))],
        Action::Help => vec![Request::open(Help::default())],
        Action::Host if model.hosting == Hosting::Nobody => vec![Request::Effect(Effect::StartHost)],
        Action::Quit if model.has_work_in_flight() => vec![Request::open(QuitDialog::default())],
        Action::Quit => vec![Request::Effect(Effect::Quit(QuitChoice::Leave))],
        _ => Vec::new(),
    }
}

fn open_prompt(kind: PromptKind, context: &Context) -> Vec<Request> {
    vec![Request::open(Prompt::new(kind, context.model))]
}

/// Says why the action does not apply to the selected task.
fn decline(because: &str, context: &Context) -> Vec<Request> {
    let board = &context.model.board;
    vec![Request::Error(match context.target.task {
        Some(ix) => format!("{} is {}, and {because}", board[ix].id, board[ix].status()),
        None => "no task is selected".to_owned(),
    })]
}

fn pick_option(position: usize, context: &Context) -> Vec<Request> {
    let board = &context.model.board;
    let Some((ix, need)) = context.target.task.zip(context.target.need) else { return Vec::new() };
    let Some(option) = need.options(board).get(position) else { return Vec::new() };
    // Nobody should have work done again before they have seen how much.
    if context.target.assumption().is_some() && context.target.shown_need != Some(need) {
        return Vec::new();
    }
    let answer =
        Unblock { task: board.full_name(ix), context: Some(option.clone()), question: need.asked_seq(board) }.into();
    vec![Request::Send(answer), Request::MoveOn]
}

fn approve(context: &mut Context) -> Vec<Request> {
    let board = &context.model.board;
    if let Some(id) = context.target.assumption().filter(|_| context.target.marked.is_empty()) {
        let confirmation = Approve { task: board.full_name(id.task), question: Some(id.seq) };
        return commands::send_and_move_on([confirmation.into()]);
    }
    if let Some(ix) = context.target.task.filter(|&ix| board[ix].wanted_permission().is_some()) {
        let dialog = GrantDialog::new(board, ix, false);
        // Only the inbox shows all of what is granted.
        let is_shown = context.target.shown_need.and_then(Need::task) == Some(ix) && dialog.is_brief();
        return if is_shown { dialog.confirm(context) } else { vec![Request::open(dialog)] };
    }
    if let Some(ix) = context.target.task.filter(|&ix| has_comments(&board[ix])) {
        // Nobody should pass on words that they have not seen.
        if context.target.shown_need != Some(Need::Merge(ix)) {
            context.selection.jumped_to = Some(Need::Merge(ix));
            return vec![Request::ShowView(ViewId::INBOX)];
        }
        let approval = Approve { task: board.full_name(ix), question: Some(board[ix].asked_seq()) };
        return commands::send_and_move_on([approval.into()]);
    }
    let tasks = context.target.tasks_where(board, is_approvable);
    if tasks.is_empty() {
        return match context.target.need {
            Some(Need::Plan(ix)) => commands::send_and_move_on([commands::steer(board, ix, MissionAction::Approve)]),
            Some(Need::MissionBudget(ix)) if board[ix].asks_to_spend => {
                commands::send_and_move_on([commands::steer(board, ix, MissionAction::Resume)])
            }
            Some(Need::Merge(ix)) if !board.unapproved_work(ix).is_empty() => {
                ApproveDialog::new(board, &[ix]).confirm(context)
            }
            Some(Need::Task(ix))
                if matches!(board[ix].block_kind(), Some(BlockKind::NewRubric | BlockKind::TakenOver)) =>
            {
                ApproveDialog::new(board, &[ix]).confirm(context)
            }
            _ => decline("has nothing to approve", context),
        };
    }
    let is_in_view = tasks.iter().all(|&ix| Some(ix) == context.target.task && Notes::of(context.model, ix).is_empty());
    let dialog = ApproveDialog::new(board, &tasks);
    if is_in_view { dialog.confirm(context) } else { vec![Request::open(dialog)] }
}

fn retry(context: &mut Context) -> Vec<Request> {
    let board = &context.model.board;
    if context.selection.marked.is_empty()
        && let Some(ix) = context.target.task
    {
        if let Some(findings) = board[ix].block().filter(|block| block.kind() == BlockKind::NeedsWork) {
            let authors = board.authors(ix);
            if authors.is_empty() {
                return decline("has no parent to send the findings to", context);
            }
            return retry_tasks(authors, Some(findings.to_string()), context);
        }
        if let Some(agent) = board[ix].next_owner().or(board.reconciler_for(ix)) {
            let tasks = Retried::Named(vec![board.full_name(ix)]);
            return commands::send_and_move_on([Retry { tasks, context: None, agent: Some(agent.to_owned()) }.into()]);
        }
        if is_fixable(&board[ix]) {
            return commands::send_and_move_on([MergeOrder::Fix { task: board.full_name(ix) }.into()]);
        }
        if board[ix].status() == Status::Done {
            return open_prompt(PromptKind::Retry(ix), context);
        }
    }
    let mut tasks = context.target.tasks_where(board, is_retriable);
    tasks.extend(context.target.tasks().iter().filter(|&&ix| board.waits_to_try_again(ix, context.model.now)));
    if tasks.is_empty() {
        return decline("only what failed or was cancelled can be retried", context);
    }
    retry_tasks(tasks, None, context)
}

fn retry_tasks(tasks: Vec<TaskIx>, note: Option<String>, context: &mut Context) -> Vec<Request> {
    let board = &context.model.board;
    commands::send_and_move_on([Retry {
        tasks: Retried::Named(commands::names(board, &tasks)),
        context: note,
        agent: None,
    }
    .into()])
}

fn ask_to_cancel(context: &Context) -> Vec<Request> {
    let board = &context.model.board;
    if context.target.tasks().is_empty()
        && let Some(mission) = context.target.open_mission(board)
    {
        return vec![Request::open(CancelDialog::Mission(mission))];
    }
    if let Some(ix) = context.target.task.filter(|&ix| board[ix].probing.is_some()) {
        return vec![Request::Send(TrialOrder::Probe { task: board.full_name(ix), is_wanted: false }.into())];
    }
    if let Some(ix) = context.target.shown_need.and_then(Need::task).filter(|&ix| has_comments(&board[ix])) {
        let dismissal = Deny { task: board.full_name(ix), context: None, question: Some(board[ix].asked_seq()) };
        return commands::send_and_move_on([dismissal.into()]);
    }
    let tasks = context.target.tasks_where(board, is_cancellable);
    if tasks.is_empty() {
        return decline("cannot be cancelled", context);
    }
    vec![Request::open(CancelDialog::Tasks(tasks))]
}

fn edit(context: &mut Context) -> Vec<Request> {
    let board = &context.model.board;
    match (context.target.task, context.target.need) {
        (Some(ix), _) if board[ix].can_be_edited() => vec![Request::open(Form::for_edit(context.model, ix))],
        (None, Some(Need::Plan(mission))) => {
            context.selection.task = board.proposal(mission).first().copied();
            let key = context.model.keys.label(Action::Edit);
            vec![
                Request::ShowView(ViewId::BOARD),
                Request::Info(format!("the plan's tasks are on the board; {key} edits the selected one")),
            ]
        }
        _ => decline("cannot be edited", context),
    }
}

fn toggle_hold(context: &Context) -> Vec<Request> {
    let board = &context.model.board;
    let tasks = context.target.tasks_where(board, Task::can_be_held);
    let names = commands::names(board, &tasks);
    let command = match () {
        () if tasks.is_empty() => return decline("only a task that waits to start can be held", context),
        () if tasks.iter().all(|&ix| board[ix].is_held()) => Release { tasks: names, with_parents: false }.into(),
        () => Hold { tasks: names }.into(),
    };
    vec![Request::Send(command), Request::ClearMarks]
}

fn toggle_archived(context: &mut Context) -> Vec<Request> {
    let board = &context.model.board;
    let mut tasks = match context.target.mission.filter(|_| context.target.tasks().is_empty()) {
        Some(mission) if board.shelved_in_sight(mission) > 0 => {
            return vec![Request::Send(Archive(Finished::InMission(board[mission].name.clone())).into())];
        }
        Some(mission) => board.members_in_memory(mission).to_vec(),
        None => context.target.tasks().to_vec(),
    };
    tasks.retain(|&ix| board[ix].status().is_finished());
    if tasks.is_empty() {
        return vec![Request::Error("only finished work can be archived".to_owned())];
    }
    if tasks.iter().all(|&ix| board[ix].archived().is_some()) {
        return vec![
            Request::Send(Unarchive(Some(Finished::Named(commands::names(board, &tasks)))).into()),
            Request::ClearMarks,
        ];
    }
    let dialog = ArchiveDialog::new(board, tasks);
    if dialog.has_warning() { vec![Request::open(dialog)] } else { dialog.confirm(context) }
}

fn toggle_pause(context: &Context) -> Vec<Request> {
    let board = &context.model.board;
    let Some(ix) = context.target.mission else { return Vec::new() };
    let action = if board[ix].pause.is_some() { MissionAction::Resume } else { MissionAction::Pause(None) };
    vec![Request::Send(commands::steer(board, ix, action))]
}

fn copy_name(context: &Context) -> Vec<Request> {
    let board = &context.model.board;
    let name = match (context.target.task, context.target.mission) {
        (Some(task), _) if let Some(url) = board[task].pull.as_ref().and_then(|pull| pull.push.url.clone()) => url,
        (Some(task), _) => board.full_name(task),
        (None, Some(mission)) => board[mission].name.clone(),
        (None, None) => return Vec::new(),
    };
    Request::copy(name.clone(), &name)
}
