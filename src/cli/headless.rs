//! Following work without a screen: progress lines, a summary, and an exit code.

use super::{NO_HOST, Project, output};
use crate::board::event::{Actor, Event, Record, TaskEvent};
use crate::board::feed::EventView;
use crate::board::inbox::Need;
use crate::board::outlook::Outlook;
use crate::board::setup::Setup;
use crate::board::text::{counted, listed, plain, shell_word};
use crate::board::view::MissionView;
use crate::board::why::Whys;
use crate::board::{Board, MissionIx, Span, Status, TaskIx};
use crate::engine::command::{Command, MissionAction};
use crate::error::{Code, Error, Result};
use crate::host::protocol::Interest;
use crate::host::watch::{Hosting, Update, Watch};
use crate::store::journal;
use crate::sys;
use indicatif::{ProgressBar, ProgressStyle};
use std::collections::BTreeSet;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::{Duration, Instant};

/// How long `wait` gives another process to take over from a host that has gone.
const HANDOVER: Duration = Duration::from_millis(1500);
const MOST_IN_SUMMARY: usize = 20;

enum Awaited {
    Missions(Vec<MissionIx>),
    /// With one task upstream that was moving when last looked at; while it is, nothing else need be.
    Tasks(Vec<TaskIx>, Option<TaskIx>),
}

#[derive(Clone, Copy, Default)]
pub struct Manner {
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
        let (ctrl_c, mut presses) = (sender.clone(), 0);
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

impl Awaited {
    fn outlook(&mut self, board: &Board) -> Outlook {
        match self {
            Awaited::Missions(missions) => {
                missions.iter().map(|&ix| board.mission_outlook(ix)).max().unwrap_or(Outlook::Succeeded)
            }
            Awaited::Tasks(tasks, witness) => {
                if !witness.is_some_and(|ix| board.is_moving(ix))
                    || !tasks.iter().all(|&ix| board[ix].status() == Status::Todo)
                {
                    *witness = board.upstream(tasks).into_iter().find(|&ix| board.is_moving(ix));
                }
                if witness.is_some() { Outlook::Moving } else { board.outlook(tasks) }
            }
        }
    }

    fn missions(&self, board: &Board) -> BTreeSet<MissionIx> {
        match self {
            Awaited::Missions(missions) => missions.iter().copied().collect(),
            Awaited::Tasks(tasks, _) => tasks.iter().map(|&ix| board[ix].mission).collect(),
        }
    }
}

pub fn report_trouble(board: &Board, setup: Option<&Setup>) {
    if let Some(trouble) =
        setup.and_then(|setup| setup.trouble.as_ref()).filter(|&trouble| Some(trouble) != board.setup.trouble.as_ref())
    {
        output::remark("warning", trouble);
    }
}

/// Follows the mission of `interest`, and tells what happened to it from `offset` in the journal on.
pub fn run(
    project: &mut Project,
    watch: Watch,
    interest: Interest,
    offset: u64,
    manner: Manner,
    Inputs(sender, inputs): Inputs,
) -> Result<Code> {
    let Some(mission) = interest.mission else { return Ok(Code::Success) };
    let mut awaited = Awaited::Missions(vec![mission]);
    watch.follow(interest, move |update| sender.send(Input::Update(update)).is_ok());
    let (mut board, mut progress) = (Board::default(), Progress::new(mission));
    let (mut is_interrupted, mut is_hosted, mut told) = (false, true, BTreeSet::new());
    for input in inputs {
        match input {
            Input::Update(Update::Board(fresh, _)) if fresh.missions().len() <= mission.get() => {
                return Err(Error::storage("the board was deleted while the plan ran").hint("run the plan again"));
            }
            Input::Update(Update::Board(fresh, hosting)) => {
                // A state comes without the events that led to it. Missing them costs only their lines.
                let missed = journal::between(&project.place.journal(), offset, board.seq(), fresh.seq());
                match board.seq() {
                    0 => progress.open(&fresh, missed.unwrap_or_default()),
                    _ => progress.show(&fresh, &missed.unwrap_or_default()),
                }
                (board, is_hosted) = (*fresh, hosting != Hosting::Nobody);
            }
            Input::Update(Update::Changed(records, setup)) => {
                report_trouble(&board, setup.as_deref());
                board.follow(&records, setup);
                progress.show(&board, &records);
            }
            Input::Update(Update::Notice(notice)) => {
                output::remark("warning", notice);
                continue;
            }
            Input::Update(Update::Broken(error)) => return Err(error),
            Input::CtrlC => {
                is_interrupted = true;
                let name = project.board()?[mission].name.clone();
                project.client.command_and_wait(Command::Mission { name, action: MissionAction::Interrupt })?;
                board = project.board()?;
                break;
            }
        }
        let outlook = awaited.outlook(&board);
        if manner.stays_for_answers {
            for item in board
                .needs()
                .any(|need| !told.contains(&key(&board, need)))
                .then(|| board.inbox())
                .into_iter()
                .flatten()
            {
                if told.insert(key(&board, item.need)) && item.need.mission(&board) == mission {
                    progress.print(&super::read::item_story(&board, &item));
                    manner.answer.map(|answer| project.client.command(answer(&board, item.need))).transpose()?;
                }
            }
        }
        if !is_hosted || outlook != Outlook::Moving && !(manner.stays_for_answers && outlook == Outlook::Held) {
            break;
        }
    }
    drop(progress);
    project.release();
    let is_alone = watch.is_hosting() || !is_hosted;
    drop(watch);
    let code = conclude(&board, &mut awaited);
    if is_interrupted {
        output::say("interrupted: run the plan again to go on");
        return Ok(Code::Interrupted);
    }
    if !is_hosted && awaited.outlook(&board) == Outlook::Moving {
        output::say("the host was stopped: nothing more starts, and running attempts go on");
    }
    if code != Code::Success && is_alone && board[mission].end.is_none() {
        output::say("\nThen go on by running the plan again, or with `dagboard` or `dagboard serve`.");
    }
    Ok(code)
}

/// Tells one need from a later one of the same task.
fn key(board: &Board, need: Need) -> (Need, u64) {
    (need, need.task().map_or(0, |ix| board[ix].since_seq))
}

pub fn wait(project: &mut Project, ids: &[String], mission: Option<&str>, timeout: Option<Span>) -> Result<Code> {
    let give_up = timeout.map(|timeout| Instant::now() + timeout.duration());
    let is_hosted = project.client.lasting_host()?.is_some();
    let mut board = project.board()?;
    let home = project.client.attempt().ok().and_then(|own| own.live_on(&board).ok()).map(|ix| board[ix].mission);
    let open: Vec<MissionIx> = board.missions().filter(|&ix| board[ix].end.is_none()).collect();
    let mut awaited = match mission {
        Some(name) => Awaited::Missions(vec![board.find_mission(name)?]),
        None if ids.is_empty() => Awaited::Missions(if open.is_empty() { board.missions().collect() } else { open }),
        None => Awaited::Tasks(ids.iter().map(|id| board.find(id, home)).collect::<Result<_>>()?, None),
    };
    let mut abandon = (!is_hosted).then(Instant::now);
    let watch = Watch::new(&project.place, None);
    let (sender, updates) = mpsc::channel();
    if is_hosted && awaited.outlook(&board) == Outlook::Moving {
        watch.follow(Interest::default(), move |update| sender.send(update).is_ok());
    }
    while is_hosted && awaited.outlook(&board) == Outlook::Moving {
        let deadline = give_up.into_iter().chain(abandon).min();
        match updates
            .recv_timeout(deadline.map_or(Duration::MAX, |deadline| deadline.saturating_duration_since(Instant::now())))
        {
            Ok(Update::Board(fresh, hosting)) => {
                (board, abandon) =
                    (*fresh, (hosting == Hosting::Nobody).then(|| abandon.unwrap_or(Instant::now() + HANDOVER)));
            }
            Ok(Update::Changed(records, setup)) => board.follow(&records, setup),
            Ok(Update::Broken(error)) => return Err(error),
            Ok(Update::Notice(notice)) => output::remark("warning", notice),
            Err(RecvTimeoutError::Timeout) if deadline == give_up => {
                output::remark("error", format!("still unfinished after {}", timeout.unwrap_or_default()));
                return Ok(Code::TimedOut);
            }
            Err(_) => break,
        }
    }
    let code = conclude(&board, &mut awaited);
    if code == Code::Held && abandon.is_some() {
        output::remark("note", NO_HOST);
    }
    Ok(code)
}

/// Prints how the work stands and what to type next.
fn conclude(board: &Board, awaited: &mut Awaited) -> Code {
    let (now, missions) = (sys::now(), awaited.missions(board));
    let upstream = match &awaited {
        Awaited::Tasks(tasks, _) => {
            let mut whys = Whys::default();
            for &ix in tasks.iter().take(MOST_IN_SUMMARY) {
                let why = whys.of(board, ix, now).map(|why| format!(": {why}")).unwrap_or_default();
                output::say(format!("{} is {}{why}", board.name(ix), board[ix].status()));
            }
            Some(board.upstream(tasks))
        }
        Awaited::Missions(_) => None,
    };
    for &ix in &missions {
        let view = MissionView::new(board, ix, now);
        let name = shell_word(&view.name);
        if upstream.is_none() {
            let spent = view.usage.usage.summary().map(|usage| format!(", {usage}")).unwrap_or_default();
            output::say(format!(
                "mission {} is {}: {} in {}{spent}",
                view.name,
                view.status.name(),
                view.tally(),
                board[ix].worked(now).rough()
            ));
            view.reason.iter().for_each(output::say);
        }
        if board[ix].pause.is_some() && board[ix].end.is_none() {
            output::say(format!("\n{} is paused\n  $ dagboard mission resume {name}", view.name));
        }
        let strands = |task: &TaskIx| {
            board[*task].mission == ix
                && board.children(*task).iter().any(|&child| board[child].status() == Status::Todo)
        };
        for &task in board.with_status(Status::Cancelled).iter().filter(|task| strands(task)).take(MOST_IN_SUMMARY) {
            let waiting = listed(board.dependents(&[task]).iter().map(|&ix| &board[ix].id), 5);
            let name = board.name(task);
            output::say(format!(
                "\n{name} was cancelled, which strands {waiting}\n  $ dagboard retry {0}\n  $ dagboard cancel {0} --cascade",
                shell_word(&name)
            ));
        }
    }
    let is_relevant = |need: Need| {
        missions.contains(&need.mission(board))
            && need.task().zip(upstream.as_ref()).is_none_or(|(ix, all)| all.binary_search(&ix).is_ok())
    };
    let items: Vec<_> = board.inbox().into_iter().filter(|item| is_relevant(item.need)).collect();
    items
        .iter()
        .take(MOST_IN_SUMMARY)
        .for_each(|item| output::say(format!("\n{}", super::read::item_story(board, item))));
    if items.len() > MOST_IN_SUMMARY {
        output::say(format!("\nand {}\n  $ dagboard inbox", counted(items.len() - MOST_IN_SUMMARY, "other")));
    }
    awaited.outlook(board).code()
}

/// A line for each notable event, above a bar where standard error is a terminal.
struct Progress {
    mission: MissionIx,
    bar: ProgressBar,
}

impl Progress {
    fn new(mission: MissionIx) -> Progress {
        let style = ProgressStyle::with_template("{bar:24} {pos}/{len} {wide_msg}")
            .unwrap_or_else(|_| ProgressStyle::default_bar());
        Progress { mission, bar: ProgressBar::new(0).with_style(style) }
    }

    fn print(&self, lines: &str) {
        self.bar.suspend(|| output::say(lines));
    }

    /// The first lines: the attempts that were under way before the plan was run, then what has happened since.
    fn open(&mut self, board: &Board, mut records: Vec<Record>) {
        let mut earlier = board.with_status(Status::Running).clone();
        for record in &records {
            if let Event::Task(ix, TaskEvent::Started) = record.event {
                earlier.remove(&ix);
            }
        }
        for &ix in earlier.iter().filter(|&&ix| board[ix].mission == self.mission) {
            self.print(&format!("{} {}: started earlier, and still running", self.count(board), board[ix].id));
        }
        // The reply to the submission has already said what it did.
        records.retain(|record| record.actor != Actor::Person);
        self.show(board, &records);
    }

    /// `[ 7/12]`
    fn count(&self, board: &Board) -> String {
        let total = board.members(self.mission).len();
        format!("[{:>1$}/{total}]", total - board.unfinished(self.mission), total.to_string().len())
    }

    fn show(&mut self, board: &Board, records: &[Record]) {
        let total = board.members(self.mission).len();
        let finished = total - board.unfinished(self.mission);
        let line = |record: &Record| {
            let (mission, took) = match record.event {
                Event::Task(ix, TaskEvent::Done) => {
                    (board[ix].mission, board[ix].attempts.last().map(|attempt| attempt.elapsed(record.at)))
                }
                Event::Task(ix, _) => (board[ix].mission, None),
                Event::Mission(ix, _) => (ix, None),
                Event::Cooldown { .. } => return None,
            };
            let view = EventView::new(board, record);
            let took = took.map(|took| format!(" in {}", took.rough())).unwrap_or_default();
            let is_shown = mission == self.mission && view.status.is_none();
            is_shown.then(|| format!("{} {}: {}{took}", self.count(board), view.subject(), view.sentence()))
        };
        let lines: Vec<String> = records.iter().filter(|record| record.is_notable()).filter_map(line).collect();
        if !lines.is_empty() {
            self.print(&lines.join("\n"));
        }
        if !self.bar.is_hidden() {
            let running = board.with_status(Status::Running).iter().filter(|&&ix| board[ix].mission == self.mission);
            self.bar.set_message(plain(&listed(running.map(|&ix| &board[ix].id), 4)).into_owned());
            self.bar.set_length(total as u64);
            self.bar.set_position(finished as u64);
        }
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        self.bar.finish_and_clear();
    }
}
