//! The terminal with its theme and keys, and the one queue of all that wakes the screen.

use super::effect::EffectResult;
use super::keys::KeyMap;
use super::summary::Summary;
use super::terminal::{self, Terminal, Typed};
use super::theme::{ColourDepth, Theme};
use super::views;
use crate::base::error::{Error, Result};
use crate::base::sys;
use crate::client::watch::Update;
use crate::settings::ScreenSettings;
use ratatui::buffer::Buffer;
use ratatui::layout::Position;
use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};
use std::sync::mpsc::{self, Receiver, Sender};
use std::time::{Duration, Instant};

/// News is drawn at most this often. A key is drawn at once.
pub const FRAME: Duration = Duration::from_millis(50);

/// A number says which of the open boards it is for.
pub enum Input {
    Terminal(Typed),
    Board(usize, Update),
    EffectResult(usize, EffectResult),
    Summary(usize, Summary),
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

pub struct Console {
    pub terminal: Terminal,
    pub theme: Theme,
    pub keys: KeyMap,
    /// What is wrong with the theme and the keys in the settings.
    pub faults: Vec<String>,
    pub inputs: Sender<Input>,
    inbox: Receiver<Input>,
    permit: Sender<()>,
    /// Empty once the terminal has been lent.
    pub title: String,
}

impl Console {
    /// `begin` starts whatever should not wait for the terminal's answer about its colours.
    pub fn open(settings: &ScreenSettings, begin: impl FnOnce(&Sender<Input>)) -> Result<Console> {
        let (inputs, inbox) = mpsc::channel();
        let signals = inputs.clone();
        sys::on_signals(&[SIGHUP, SIGTERM, SIGINT], move |signal| {
            // While an editor has the terminal, Ctrl-C is for the editor.
            if signal != SIGINT || terminal::is_taken() {
                let _ = signals.send(Input::HangUp);
            }
        });
        begin(&inputs);
        let (theme, keys, faults) = theme_and_keys(settings, has_light_background);
        let terminal = Terminal::take(settings.mouse.unwrap_or(true), depth() == ColourDepth::Sixteen)
            .map_err(|error| Error::bad_input(format!("cannot use the terminal: {error}")))?;
        let typed = inputs.clone();
        let permit =
            terminal::read_events(move |event| typed.send(event.map_or(Input::HangUp, Input::Terminal)).is_ok());
        Ok(Console { terminal, theme, keys, faults, inputs, inbox, permit, title: String::new() })
    }

    /// `None` if nothing has come by the time `due`.
    pub fn next(&self, due: Option<Instant>) -> Option<Input> {
        self.inbox.recv_timeout(due.map_or(Duration::MAX, |due| due.saturating_duration_since(Instant::now()))).ok()
    }

    /// The keyboard is free from a terminal event until this.
    pub fn read_on(&self) {
        let _ = self.permit.send(());
    }

    /// `paint` returns where the caret is. An input method draws at the terminal's cursor.
    pub fn draw(&mut self, title: String, paint: impl FnOnce(&mut Buffer) -> Option<Position>) -> std::io::Result<()> {
        self.terminal.screen.draw(|frame| {
            if let Some(caret) = paint(frame.buffer_mut()) {
                frame.set_cursor_position(caret);
            }
        })?;
        if title != self.title {
            self.terminal.send(crossterm::terminal::SetTitle(&title));
            self.title = title;
        }
        Ok(())
    }
}
