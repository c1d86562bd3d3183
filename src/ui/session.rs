//! The screen's loop: keys and the host's news go in, frames and commands come out.

use super::app::App;
use super::effect::{Effect, EffectResult, HistoryCursor, Place, QuitChoice};
use super::graph::Layout;
use super::keys::KeyMap;
use super::review::ChangeSource;
use super::terminal::{self, Terminal};
use super::theme::{ColourDepth, Theme};
use super::{Guide, notification, views};
use crate::base::error::{Error, Result};
use crate::base::paths::BoardPaths;
use crate::base::units::{Millis, Time};
use crate::base::{looked, sys};
use crate::board::event::Record;
use crate::board::shelf::Shelved;
use crate::client::Client;
use crate::client::watch::{Update, Watch};
use crate::engine::command::Command;
use crate::engine::forecast::Forecaster;
use crate::git::checkout::unseen_changes;
use crate::protocol::host::Subscription;
use crate::settings::ScreenSettings;
use crate::store::{self, shelf};
use crossterm::event::Event;
use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::time::{Duration, Instant};

/// News is drawn at most this often. A key is drawn at once.
const FRAME: Duration = Duration::from_millis(50);
/// How much of the journal's end fills the event feed at the start.
const FEED_BYTES: u64 = 64 << 10;
/// When the person last looked is written at most this often.
const LOOK_PRECISION: Millis = Millis::secs(10);

enum Input {
    Terminal(Event),
    Board(Update),
    EffectResult(EffectResult),
    HangUp,
}

fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|value| !value.is_empty())
}

fn depth() -> ColourDepth {
    let term = variable("TERM").unwrap_or_default();
    match variable("COLORTERM").as_deref() {
        _ if variable("NO_COLOR").is_some() => ColourDepth::Mono,
        Some("truecolor" | "24bit") => ColourDepth::Full,
        _ if ["direct", "kitty", "alacritty", "ghostty", "foot", "wezterm"].iter().any(|name| term.contains(name)) => {
            ColourDepth::Full
        }
        _ if term.contains("256") => ColourDepth::Indexed,
        _ => ColourDepth::Sixteen,
    }
}

/// Asks the terminal, which must happen before any key is read.
fn has_light_background() -> bool {
    let mut options = terminal_colorsaurus::QueryOptions::default();
    options.timeout = Duration::from_millis(150);
    let declared = variable("COLORFGBG").map(|colours| colours.ends_with(";15") || colours.ends_with(";7"));
    declared.unwrap_or_else(|| {
        terminal_colorsaurus::theme_mode(options).is_ok_and(|mode| mode == terminal_colorsaurus::ThemeMode::Light)
    })
}

/// The theme and keys, with the defaults in place of any that are faulty, and each fault.
fn theme_and_keys(settings: &ScreenSettings, is_light: fn() -> bool) -> (Theme, KeyMap, Vec<String>) {
    let (keys, mut faults) = views::key_map(&settings.keys);
    let chosen = settings.theme.as_ref().and_then(|choice| {
        let theme = Theme::load(&choice.value, &choice.folder, depth(), is_light);
        theme.map_err(|error| faults.push(format!("{}: {error}", choice.place))).ok()
    });
    let mut theme = chosen.or_else(|| Theme::load("auto", ".".as_ref(), depth(), is_light).ok()).unwrap_or_default();
    // With no locale set at all, as in a bare container, UTF-8 is far likelier than not.
    let locale = ["LC_ALL", "LC_CTYPE", "LANG"].into_iter().find_map(variable);
    theme.is_ascii = settings.ascii.unwrap_or(locale.is_some_and(|locale| !locale.to_lowercase().contains("utf")));
    (theme, keys, faults)
}

pub fn check_settings(settings: &ScreenSettings) -> Vec<String> {
    theme_and_keys(settings, || false).2
}

/// What the screen says as it opens.
pub struct Opening {
    /// Shown in passing.
    pub news: Option<String>,
    /// Warnings and repairs, which stay until they are read.
    pub notices: Vec<String>,
    pub guide: Option<Guide>,
}

/// Shows the board until the person leaves it.
pub fn run(
    paths: &BoardPaths,
    settings: &ScreenSettings,
    watch: &Watch,
    subscription: Subscription,
    opening: Opening,
) -> Result<QuitChoice> {
    let (inputs, inbox) = mpsc::channel();
    let signals = inputs.clone();
    sys::on_signals(&[SIGHUP, SIGTERM, SIGINT], move |signal| {
        // While an editor has the terminal, Ctrl-C is for the editor.
        if signal != SIGINT || terminal::is_taken() {
            let _ = signals.send(Input::HangUp);
        }
    });
    let updates = inputs.clone();
    watch.follow(subscription, move |update| updates.send(Input::Board(update)).is_ok());

    let (theme, keys, faults) = theme_and_keys(settings, has_light_background);
    let mut app = App::new(theme, keys, jiff::tz::TimeZone::system(), Box::new(paths.clone()));
    app.set_time(sys::now());
    app.set_guide(opening.guide);
    for notice in faults.into_iter().chain(opening.notices) {
        app.show_notice(notice);
    }
    let may_open_digest = opening.news.is_none();
    if let Some(news) = opening.news {
        app.show_info(news);
    }
    let terminal = Terminal::take(settings.mouse.unwrap_or(true), depth() == ColourDepth::Sixteen)
        .map_err(|error| Error::bad_input(format!("cannot use the terminal: {error}")))?;
    let keys_in = inputs.clone();
    let permit = terminal::read_events(move |event| keys_in.send(event.map_or(Input::HangUp, Input::Terminal)).is_ok());
    let (commands, sender) = send_commands(paths, inputs.clone());
    let mut session = Session {
        app,
        terminal,
        paths,
        watch,
        inputs,
        commands,
        permit,
        awaiting_keyboard: Vec::new(),
        title: String::new(),
        has_board: false,
        may_open_digest,
        looked: Time::default(),
    };
    let choice = session.run(&inbox);
    session.note_look(Millis::ZERO);
    drop(session);
    // What the person sent before quitting still reaches the host.
    let _ = sender.join();
    choice
}

fn send_commands(paths: &BoardPaths, inputs: Sender<Input>) -> (Sender<(u64, Command)>, std::thread::JoinHandle<()>) {
    let (commands, queue) = mpsc::channel::<(u64, Command)>();
    let (mut client, root) = (Client::for_person(paths), paths.root.clone());
    let thread = std::thread::spawn(move || {
        for (ticket, command) in queue {
            let mut reply = client.command(command);
            client.hang_up();
            if let Some(reply) = reply.as_mut().ok().filter(|reply| reply.adds_worktree) {
                reply.warnings.extend(unseen_changes(&root, None));
            }
            let _ = inputs.send(Input::EffectResult(EffectResult::Replied(ticket, reply)));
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
    let mut command = std::process::Command::new("/bin/sh");
    command.args(["-c", &format!("trap : INT; {script}")]).arg(sys::own_path()).arg(&paths.root).arg(task);
    command
}

struct Session<'a> {
    app: App,
    terminal: Terminal,
    paths: &'a BoardPaths,
    watch: &'a Watch,
    inputs: Sender<Input>,
    commands: Sender<(u64, Command)>,
    permit: Sender<()>,
    /// Effects that lend the terminal, put off until the reader of keys has let go of it.
    awaiting_keyboard: Vec<Effect>,
    title: String,
    has_board: bool,
    /// It does not where a plan has just been given, which is what the person wants to see.
    may_open_digest: bool,
    /// What was last written of when the person looked.
    looked: Time,
}

impl Session<'_> {
    fn run(&mut self, inbox: &Receiver<Input>) -> Result<QuitChoice> {
        let mut drawn = Instant::now();
        let mut due = None;
        // Keys typed before the board has come are for the board.
        let mut early_keys = Vec::new();
        loop {
            let input = match inbox
                .recv_timeout(due.map_or(Duration::MAX, |due: Instant| due.saturating_duration_since(Instant::now())))
            {
                Err(RecvTimeoutError::Disconnected) => return Ok(self.hung_up()),
                received => received.ok(),
            };
            self.app.set_time(sys::now());
            let is_key = matches!(input, Some(Input::Terminal(_)));
            let is_urgent = !matches!(input, Some(Input::Board(Update::Changed(..))));
            match input {
                Some(Input::Terminal(event)) if !self.has_board => {
                    early_keys.push(event);
                    continue;
                }
                Some(Input::Terminal(event)) => self.app.handle(event),
                Some(Input::Board(update)) => self.update(update)?,
                Some(Input::EffectResult(result)) => {
                    if let EffectResult::Events(_, Ok(records)) = &result {
                        self.unshelve_for(records)?;
                    }
                    self.app.receive(result);
                }
                Some(Input::HangUp) => return Ok(self.hung_up()),
                None => {}
            }
            if !self.has_board {
                continue;
            }
            for event in early_keys.drain(..) {
                let _ = self.inputs.send(Input::Terminal(event));
            }
            if let Some(choice) = self.run_effects(is_key)? {
                return Ok(choice);
            }
            if is_key {
                let _ = self.permit.send(());
            }
            self.note_look(LOOK_PRECISION);
            if !is_urgent && drawn.elapsed() < FRAME {
                due = Some(drawn + FRAME);
                continue;
            }
            if self.draw().is_err() {
                return Ok(self.hung_up());
            }
            // Drawing can ask for a layout.
            self.run_effects(false)?;
            drawn = Instant::now();
            due = self.app.next_change().map(|span| drawn + span.duration());
        }
    }

    fn note_look(&mut self, precision: Millis) {
        if self.app.last_seen().since(self.looked) > precision {
            self.looked = self.app.last_seen();
            looked::write(self.paths, self.looked);
        }
    }

    fn hung_up(&self) -> QuitChoice {
        // News of a `stop` may still be on its way.
        if self.app.has_work_in_flight() && !self.paths.stop_marker().exists() {
            QuitChoice::Background
        } else {
            QuitChoice::Leave
        }
    }

    fn update(&mut self, update: Update) -> Result<()> {
        match update {
            Update::Board(mut board, hosting) => {
                shelf::carry_over(self.paths, self.app.board(), &mut board)?;
                let recent = store::journal::recent(&self.paths.journal(), FEED_BYTES, board.seq()).unwrap_or_default();
                self.app.replace_board(*board, hosting, recent);
                if !std::mem::replace(&mut self.has_board, true) {
                    self.app.arrive(looked::read(self.paths), self.may_open_digest);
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

    fn unshelve_for(&mut self, records: &[Record]) -> Result<()> {
        while let Err(Shelved(needed)) = self.app.board().has_subjects_of(records) {
            self.app.take_in(shelf::read(self.paths, needed)?);
        }
        Ok(())
    }

    fn draw(&mut self) -> std::io::Result<()> {
        self.terminal.screen.draw(|frame| self.app.draw(frame.buffer_mut()))?;
        let title = self.app.title();
        if title != self.title {
            self.terminal.send(crossterm::terminal::SetTitle(&title));
            self.title = title;
        }
        Ok(())
    }

    fn in_background(&self, work: impl FnOnce() -> EffectResult + Send + 'static) {
        let inputs = self.inputs.clone();
        std::thread::spawn(move || inputs.send(Input::EffectResult(work())).is_ok());
    }

    /// Reads the events from `since` up to the board's last.
    fn reader_since(&self, since: Time) -> impl FnOnce() -> Result<Vec<Record>> + use<> {
        let (paths, last) = (self.paths.clone(), self.app.board().seq());
        move || store::journal::since(&paths.journal(), since, last).map_err(|error| paths.unusable(error))
    }

    fn host(&mut self) {
        match self.watch.ensure_host() {
            Ok((_, notices)) => {
                for notice in notices {
                    self.app.show_notice(notice);
                }
            }
            Err(error) => self.app.show_error(error.sentence()),
        }
    }

    /// The keyboard is free from a terminal event until the next permit.
    fn run_effects(&mut self, is_keyboard_free: bool) -> Result<Option<QuitChoice>> {
        let put_off = if is_keyboard_free { std::mem::take(&mut self.awaiting_keyboard) } else { Vec::new() };
        for effect in put_off.into_iter().chain(self.app.take_effects()) {
            match effect {
                Effect::Edit(_) | Effect::StepIn(..) if !is_keyboard_free => {
                    self.awaiting_keyboard.push(effect);
                    terminal::wake_reader();
                }
                Effect::Send(ticket, command) => {
                    // Looking at an empty folder makes no board; the first command does.
                    if !self.paths.exists() {
                        self.host();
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
                    if self.terminal.suspend().is_err() {
                        return Ok(Some(self.hung_up()));
                    }
                    self.title.clear();
                }
                Effect::Edit(text) => match self.terminal.edit(&text) {
                    Ok(edited) => {
                        self.title.clear();
                        self.app.receive(EffectResult::Edited(edited));
                    }
                    Err(_) => return Ok(Some(self.hung_up())),
                },
                Effect::StepIn(ix, place) => {
                    if self.terminal.lend(step_in(self.paths, &self.app.board().full_name(ix), place)).is_err() {
                        return Ok(Some(self.hung_up()));
                    }
                    self.title.clear();
                }
                Effect::Copy(text) => self.terminal.copy(text),
                Effect::Bell => self.terminal.send(crossterm::style::Print('\x07')),
                Effect::StartHost => self.host(),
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
