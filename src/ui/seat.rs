//! One board on the screen: its news goes to the app, and the app's effects are carried out.

use super::app::App;
use super::console::{Console, Input};
use super::effect::{Effect, EffectResult, Errand, HistoryCursor, Place, QuitChoice};
use super::graph::Layout;
use super::notification;
use super::review::ChangeSource;
use super::terminal;
use crate::base::error::Result;
use crate::base::paths::BoardPaths;
use crate::base::units::{Millis, Time};
use crate::base::{looked, sys};
use crate::board::event::Record;
use crate::board::shelf::Shelved;
use crate::client::Client;
use crate::client::watch::Update;
use crate::engine::command::Command;
use crate::engine::forecast::Forecaster;
use crate::git::checkout::unseen_changes;
use crate::store::{self, shelf};
use std::sync::mpsc::{self, Sender};

/// How much of the journal's end fills the event feed at the start.
const FEED_BYTES: u64 = 64 << 10;

/// Sees to it that a board has a host, and returns what had to be mended.
pub type StartHost<'a> = &'a dyn Fn(&BoardPaths) -> Result<Vec<String>>;

fn send_commands(
    paths: &BoardPaths,
    number: usize,
    inputs: Sender<Input>,
) -> (Sender<(u64, Command)>, std::thread::JoinHandle<()>) {
    let (commands, queue) = mpsc::channel::<(u64, Command)>();
    let (mut client, root) = (Client::for_person(paths), paths.root.clone());
    let thread = std::thread::spawn(move || {
        for (ticket, command) in queue {
            let mut reply = client.command(command);
            client.hang_up();
            if let Some(reply) = reply.as_mut().ok().filter(|reply| reply.adds_worktree) {
                reply.warnings.extend(unseen_changes(&root, None));
            }
            let _ = inputs.send(Input::EffectResult(number, EffectResult::Replied(ticket, reply)));
        }
    });
    (commands, thread)
}

/// The verbs do the work, so that the screen and the command line cannot differ.
fn step_in(paths: &BoardPaths, task: &str, place: Place) -> std::process::Command {
    let script = match place {
        Place::Conversation => r#""$0" -C "$1" takeover -- "$2""#,
        Place::Shell => r#""$0" -C "$1" path -- "$2" > /dev/null && { "$0" -C "$1" shell -- "$2"; true; }"#,
        // The variable may hold arguments, so it is left for the shell to split.
        Place::Editor => r#"folder=$("$0" -C "$1" path -- "$2") && cd "$folder" && eval "${VISUAL:-${EDITOR:-vi}} .""#,
    };
    let mut command = shell(paths, script);
    command.arg(task);
    command
}

/// Ending in failure keeps what it printed in view until Enter is pressed.
fn run_errand(paths: &BoardPaths, errand: Errand) -> std::process::Command {
    shell(
        paths,
        match errand {
            Errand::Import => {
                r#""$0" -C "$1" import; printf 'The file to import, on hold (Enter for none): '; read -r file
            [ -z "$file" ] || { "$0" -C "$1" import --hold -- "$file"; false; }"#
            }
            Errand::Sync => r#""$0" -C "$1" sync; false"#,
        },
    )
}

fn shell(paths: &BoardPaths, script: &str) -> std::process::Command {
    let mut command = std::process::Command::new("/bin/sh");
    command.args(["-c", &format!("trap : INT; {script}")]).arg(sys::own_path()).arg(&paths.root);
    command
}

pub struct Seat {
    pub app: App,
    paths: BoardPaths,
    number: usize,
    inputs: Sender<Input>,
    commands: Sender<(u64, Command)>,
    sender: std::thread::JoinHandle<()>,
    /// Effects that lend the terminal, put off until the reader of keys has let go of it.
    awaiting_keyboard: Vec<Effect>,
    pub has_board: bool,
    /// It does not where a plan has just been given, which is what the person wants to see.
    may_open_digest: bool,
    /// What was last written of when the person looked.
    looked: Time,
}

impl Seat {
    pub fn new(paths: &BoardPaths, number: usize, console: &Console, may_open_digest: bool) -> Seat {
        let zone = jiff::tz::TimeZone::system();
        let mut app = App::new(console.theme.clone(), console.keys.clone(), zone, Box::new(paths.clone()));
        app.set_time(sys::now());
        let (commands, sender) = send_commands(paths, number, console.inputs.clone());
        Seat {
            app,
            paths: paths.clone(),
            number,
            inputs: console.inputs.clone(),
            commands,
            sender,
            awaiting_keyboard: Vec::new(),
            has_board: false,
            may_open_digest,
            looked: Time::default(),
        }
    }

    pub fn note_look(&mut self, precision: Millis) {
        if self.app.last_seen().since(self.looked) > precision {
            self.looked = self.app.last_seen();
            looked::write(&self.paths, self.looked);
        }
    }

    pub fn hung_up(&self) -> QuitChoice {
        // News of a `stop` may still be on its way.
        if self.app.has_work_in_flight() && !self.paths.stop_marker().exists() {
            QuitChoice::Background
        } else {
            QuitChoice::Leave
        }
    }

    pub fn update(&mut self, update: Update) -> Result<()> {
        match update {
            Update::Board(mut board, hosting) => {
                shelf::carry_over(&self.paths, self.app.board(), &mut board)?;
                let recent = store::journal::recent(&self.paths.journal(), FEED_BYTES, board.seq()).unwrap_or_default();
                self.app.replace_board(*board, hosting, recent);
                if !std::mem::replace(&mut self.has_board, true) {
                    self.app.arrive(looked::read(&self.paths), self.may_open_digest);
                }
            }
            Update::Changed(records, setup) => {
                self.unshelve_for(&records)?;
                self.app.follow(records, setup);
            }
            Update::Notice(notice) => self.app.show_notice(notice),
            Update::Broken(error) => return Err(error),
        }
        Ok(())
    }

    pub fn receive(&mut self, result: EffectResult) -> Result<()> {
        if let EffectResult::Events(_, Ok(records)) = &result {
            self.unshelve_for(records)?;
        }
        self.app.receive(result);
        Ok(())
    }

    /// What the person sent before leaving still reaches the host.
    pub fn leave(mut self) {
        self.note_look(Millis::ZERO);
        drop(self.commands);
        let _ = self.sender.join();
    }

    fn unshelve_for(&mut self, records: &[Record]) -> Result<()> {
        while let Err(Shelved(needed)) = self.app.board().has_subjects_of(records) {
            self.app.take_in(shelf::read(&self.paths, needed)?);
        }
        Ok(())
    }

    fn in_background(&self, work: impl FnOnce() -> EffectResult + Send + 'static) {
        let (inputs, number) = (self.inputs.clone(), self.number);
        std::thread::spawn(move || inputs.send(Input::EffectResult(number, work())).is_ok());
    }

    /// Reads the events from `since` up to the board's last.
    fn reader_since(&self, since: Time) -> impl FnOnce() -> Result<Vec<Record>> + use<> {
        let (paths, last) = (self.paths.clone(), self.app.board().seq());
        move || store::journal::since(&paths.journal(), since, last).map_err(|error| paths.unusable(error))
    }

    fn host(&mut self, start_host: StartHost) {
        match start_host(&self.paths) {
            Ok(notices) => notices.into_iter().for_each(|notice| self.app.show_notice(notice)),
            Err(error) => self.app.show_error(error.sentence()),
        }
    }

    /// The keyboard is free from a terminal event until the next permit.
    pub fn run_effects(
        &mut self,
        console: &mut Console,
        is_keyboard_free: bool,
        start_host: StartHost,
    ) -> Result<Option<QuitChoice>> {
        let put_off = if is_keyboard_free { std::mem::take(&mut self.awaiting_keyboard) } else { Vec::new() };
        for effect in put_off.into_iter().chain(self.app.take_effects()) {
            match effect {
                Effect::Edit(_) | Effect::StepIn(..) | Effect::Run(_) if !is_keyboard_free => {
                    self.awaiting_keyboard.push(effect);
                    terminal::wake_reader();
                }
                Effect::Send(ticket, command) => {
                    // Looking at an empty folder makes no board; the first command does.
                    if !self.paths.exists() {
                        self.host(start_host);
                    }
                    let _ = self.commands.send((ticket, command));
                }
                Effect::LayOut(ticket, shape) => {
                    self.in_background(move || EffectResult::LaidOut(ticket, Layout::of(&shape)))
                }
                Effect::Diff(ix) => {
                    let source = ChangeSource::of(self.app.board(), ix);
                    let paths = self.paths.clone();
                    self.in_background(move || EffectResult::Diffed(ix, Box::new(source.read(&paths))));
                }
                Effect::Suspend if !terminal::can_suspend() => {
                    self.app.show_error("no shell is there to suspend to".to_owned())
                }
                Effect::Suspend => {
                    if console.terminal.suspend().is_err() {
                        return Ok(Some(self.hung_up()));
                    }
                    console.title.clear();
                }
                Effect::Edit(text) => match console.terminal.edit(&text) {
                    Ok(edited) => {
                        console.title.clear();
                        self.app.receive(EffectResult::Edited(edited));
                    }
                    Err(_) => return Ok(Some(self.hung_up())),
                },
                Effect::StepIn(ix, place) => {
                    if console.terminal.lend(step_in(&self.paths, &self.app.board().full_name(ix), place)).is_err() {
                        return Ok(Some(self.hung_up()));
                    }
                    console.title.clear();
                }
                Effect::Run(errand) => {
                    if console.terminal.lend(run_errand(&self.paths, errand)).is_err() {
                        return Ok(Some(self.hung_up()));
                    }
                    console.title.clear();
                }
                Effect::Copy(text) => console.terminal.copy(text),
                Effect::Bell => console.terminal.send(crossterm::style::Print('\x07')),
                Effect::StartHost => self.host(start_host),
                Effect::Notify(text) => notification::raise(&text),
                Effect::Forecast(ticket) => {
                    let (stored, setup) = (self.app.board().stored().clone(), self.app.board().setup.clone());
                    let outlook = move || Forecaster::new(stored, setup, sys::now(), None).outlook();
                    self.in_background(move || EffectResult::Forecast(ticket, Box::new(outlook())));
                }
                Effect::ReadEvents(since) => {
                    let read = self.reader_since(since);
                    self.in_background(move || EffectResult::Events(since, read()));
                }
                Effect::Unshelve(bundles) => {
                    let paths = self.paths.clone();
                    self.in_background(move || EffectResult::Unshelved(shelf::read(&paths, bundles)));
                }
                Effect::Recall => {
                    let read = self.reader_since(Time::default());
                    self.in_background(move || EffectResult::Recalled(read().map(HistoryCursor::of)));
                }
                Effect::Quit(choice) => return Ok(Some(choice)),
            }
        }
        Ok(None)
    }
}
