//! Running a plan without a screen.

use super::awaited::{Awaited, conclude};
use super::progress::ProgressPrinter;
use super::{Project, output};
use crate::base::error::{Code, Error, Result};
use crate::base::sys;
use crate::board::away::Need;
use crate::board::mission::Progress;
use crate::board::setup::Setup;
use crate::board::{Board, Status};
use crate::client::watch::{Hosting, Update, Watch};
use crate::engine::command::{Command, MissionAction, Steer};
use crate::present::inbox::item_story;
use crate::protocol::host::Subscription;
use crate::store::{journal, shelf};
use std::collections::BTreeSet;
use std::sync::mpsc;

#[derive(Clone, Copy, Default)]
pub struct HeadlessOptions {
    pub stays_for_answers: bool,
    /// How the demo deals with its own questions.
    pub answer: Option<fn(&Board, Need) -> Command>,
}

enum Input {
    Update(Update),
    CtrlC,
}

pub struct Inputs(mpsc::Sender<Input>, mpsc::Receiver<Input>);

impl Inputs {
    pub fn catching_ctrl_c() -> Inputs {
        let (sender, inputs) = mpsc::channel();
        let ctrl_c = sender.clone();
        let mut presses = 0;
        sys::on_signals(&[signal_hook::consts::SIGINT], move |_| {
            presses += 1;
            // The keepers have their orders from the first press, so a second need not wait for them.
            if presses > 1 {
                std::process::exit(Code::Interrupted as i32);
            }
            let _ = ctrl_c.send(Input::CtrlC);
        });
        Inputs(sender, inputs)
    }
}

pub fn report_trouble(board: &Board, setup: Option<&Setup>) {
    if let Some(trouble) =
        setup.and_then(|setup| setup.trouble.as_ref()).filter(|&trouble| Some(trouble) != board.setup.trouble.as_ref())
    {
        output::remark("warning", trouble);
    }
}

/// Follows the mission of `subscription`, and tells what happened to it from `offset` in the journal on.
pub fn run(
    project: &mut Project,
    watch: Watch,
    subscription: Subscription,
    offset: u64,
    options: HeadlessOptions,
    Inputs(sender, inputs): Inputs,
) -> Result<Code> {
    let Some(mission) = subscription.mission else { return Ok(Code::Success) };
    let mut awaited = Awaited::Missions(vec![mission]);
    let subscription = Subscription { is_unattended: !options.stays_for_answers, ..subscription };
    watch.follow(subscription, move |update| sender.send(Input::Update(update)).is_ok());
    let mut board = Board::default();
    let mut printer = ProgressPrinter::new(mission);
    let mut is_interrupted = false;
    let mut is_hosted = true;
    let mut told = BTreeSet::new();
    for input in inputs {
        match input {
            Input::Update(Update::Board(fresh, _)) if fresh.missions().len() <= mission.get() => {
                return Err(Error::storage("the board was deleted while the plan ran").hint("run the plan again"));
            }
            Input::Update(Update::Board(mut fresh, hosting)) => {
                // A state comes without the events that led to it. Missing them costs only their lines.
                let missed =
                    journal::between(&project.paths.journal(), offset, board.seq(), fresh.seq()).unwrap_or_default();
                shelf::answer(&project.paths, &mut fresh, |fresh| fresh.has_subjects_of(&missed))?;
                match board.seq() {
                    0 => printer.open(&fresh, missed),
                    _ => printer.show(&fresh, &missed),
                }
                report_trouble(&board, Some(&fresh.setup));
                board = *fresh;
                is_hosted = hosting != Hosting::Nobody;
            }
            Input::Update(Update::Changed(records, setup)) => {
                report_trouble(&board, setup.as_deref());
                shelf::follow(&project.paths, &mut board, &records, setup)?;
                printer.show(&board, &records);
            }
            Input::Update(Update::Notice(notice)) => {
                output::remark("warning", notice);
                continue;
            }
            Input::Update(Update::Broken(error)) => return Err(error),
            Input::CtrlC => {
                is_interrupted = true;
                if board.missions().len() <= mission.get() {
                    board = project.open_work()?;
                }
                let name = board[mission].name.clone();
                project.client.command_and_wait(Steer { name, action: MissionAction::Interrupt })?;
                board = project.open_work()?;
                break;
            }
        }
        let progress = awaited.progress(&board);
        if options.stays_for_answers {
            for item in board
                .needs_in(Some(mission))
                .chain(board.open_assumptions().into_iter().map(Need::Assumption))
                .filter(|need| need.mission(&board) == mission)
                .any(|need| !told.contains(&key(&board, need)))
                .then(|| board.inbox_of(Some(mission)))
                .into_iter()
                .flatten()
            {
                if told.insert(key(&board, item.need)) {
                    printer.print(&item_story(&board, &item, None, sys::now()));
                    options.answer.map(|answer| project.client.command(answer(&board, item.need))).transpose()?;
                }
            }
        }
        let stays = progress == Progress::Moving
            || options.stays_for_answers && progress == Progress::Held
            || awaited.is_merging(&board);
        if !is_hosted || !stays {
            break;
        }
    }
    drop(printer);
    project.release();
    let is_alone = watch.is_hosting() || !is_hosted;
    drop(watch);
    let code = conclude(&project.paths, &mut board, &mut awaited)?;
    if is_interrupted {
        output::say("interrupted: run the plan again to go on");
        return Ok(Code::Interrupted);
    }
    if !is_hosted && awaited.progress(&board) == Progress::Moving {
        let goes_on = if board.count(mission, Status::Running) > 0 { ", and running attempts go on" } else { "" };
        output::say(format!("the host was stopped: nothing more starts{goes_on}"));
    }
    if code != Code::Success && is_alone && board[mission].end.is_none() {
        output::say("\nThen go on by running the plan again, or with `dagboard` or `dagboard serve`.");
    }
    Ok(code)
}

/// Tells one need from a later one of the same task.
fn key(board: &Board, need: Need) -> (Need, Option<u64>) {
    (need, need.asked_seq(board))
}
