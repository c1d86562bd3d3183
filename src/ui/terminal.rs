//! The real terminal: taking it over, reading it, and always giving it back.

use crossterm::clipboard::CopyToClipboard;
use crossterm::event::{self, DisableBracketedPaste, EnableBracketedPaste, Event, KeyCode, KeyModifiers};
use crossterm::style::Print;
use crossterm::terminal::{self, EnterAlternateScreen, LeaveAlternateScreen};
use crossterm::{cursor, execute};
use ratatui::backend::CrosstermBackend;
use std::collections::VecDeque;
use std::io::{self, Write};
use std::process::Stdio;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Once, mpsc};

/// Clicks, drags and the wheel. Reporting every motion would wake an idle board.
const MOUSE_ON: &str = "\x1b[?1000h\x1b[?1002h\x1b[?1006h";
const MOUSE_OFF: &str = "\x1b[?1006l\x1b[?1002l\x1b[?1000l";
const PUSH_TITLE: &str = "\x1b[22;0t";
const POP_TITLE: &str = "\x1b[23;0t";

static IS_TAKEN: AtomicBool = AtomicBool::new(false);

/// Gathers a frame, and writes it in one piece.
pub struct Frames {
    pending: Vec<u8>,
    /// The terminal has sixteen colours. crossterm writes even those in the 256-colour form.
    is_basic: bool,
}

impl Write for Frames {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.pending.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        let mut frame = std::mem::take(&mut self.pending);
        if self.is_basic {
            frame = with_basic_colours(&String::from_utf8_lossy(&frame)).into_bytes();
        }
        let mut stdout = io::stdout().lock();
        stdout.write_all(&frame).and_then(|()| stdout.flush())
    }
}

fn with_basic_colours(frame: &str) -> String {
    let rewrite = |sequence: &str| {
        let (codes, text) = sequence.strip_prefix('[')?.split_once('m')?;
        let codes: Vec<u8> = codes.split(';').map(|code| code.parse().ok()).collect::<Option<_>>()?;
        let mut rest = &codes[..];
        let mut basic = Vec::new();
        while let Some(&first) = rest.first() {
            let (code, used) = match *rest {
                [layer @ (38 | 48), 5, colour @ ..16, ..] => (layer - 8 + colour % 8 + colour / 8 * 60, 3),
                _ => (first, 1),
            };
            basic.push(code.to_string());
            rest = &rest[used..];
        }
        Some(format!("[{}m{text}", basic.join(";")))
    };
    frame
        .split('\x1b')
        .map(|sequence| rewrite(sequence).unwrap_or(sequence.to_owned()))
        .collect::<Vec<_>>()
        .join("\x1b")
}

/// Dropping it gives the terminal back, and so does a panic on any thread.
pub struct Terminal {
    pub screen: std::mem::ManuallyDrop<ratatui::Terminal<CrosstermBackend<Frames>>>,
    has_mouse: bool,
}

impl Terminal {
    pub fn take(has_mouse: bool, is_basic: bool) -> io::Result<Terminal> {
        static HOOK: Once = Once::new();
        HOOK.call_once(|| {
            let print = std::panic::take_hook();
            std::panic::set_hook(Box::new(move |panic| {
                // sled's panics are contained where they happen.
                if !panic.location().is_some_and(|location| location.file().contains("sled-")) {
                    give_back();
                }
                print(panic);
            }));
        });
        let screen = ratatui::Terminal::new(CrosstermBackend::new(Frames { pending: Vec::new(), is_basic }))?;
        // ratatui's own drop prints to a terminal that may have hung up, and panics if it has.
        let mut terminal = Terminal { screen: std::mem::ManuallyDrop::new(screen), has_mouse };
        terminal.enter()?;
        Ok(terminal)
    }

    fn enter(&mut self) -> io::Result<()> {
        IS_TAKEN.store(true, Ordering::SeqCst);
        terminal::enable_raw_mode()?;
        let mouse = Print(if self.has_mouse { MOUSE_ON } else { "" });
        execute!(
            io::stdout(),
            Print(PUSH_TITLE),
            EnterAlternateScreen,
            // So that Shift-Enter can be told from Enter. A terminal that lacks this ignores it.
            event::PushKeyboardEnhancementFlags(event::KeyboardEnhancementFlags::DISAMBIGUATE_ESCAPE_CODES),
            EnableBracketedPaste,
            event::EnableFocusChange,
            mouse,
            cursor::Hide
        )?;
        let size = self.screen.size()?;
        self.screen.resize(size.into())
    }

    /// Lends the terminal to `$VISUAL` or `$EDITOR`, and returns the text as it was saved.
    pub fn edit(&mut self, text: &str) -> io::Result<Result<String, String>> {
        give_back();
        let edited = run_editor(text).map_err(|fault| format!("{fault}; your text is as it was"));
        self.enter().map(|()| edited)
    }

    /// Lends the terminal to `command`. If that fails, what it printed stays in view until Enter is pressed.
    pub fn lend(&mut self, mut command: std::process::Command) -> io::Result<()> {
        give_back();
        let mut keyboard = io::BufReader::new(std::fs::File::open("/dev/tty")?);
        if !command.stdin(keyboard.get_ref().try_clone()?).status().is_ok_and(|status| status.success()) {
            writeln!(io::stdout(), "Press Enter to go back to the board.")?;
            io::BufRead::read_line(&mut keyboard, &mut String::new())?;
        }
        self.enter()
    }

    /// Stops the whole job, as Ctrl-Z does in a shell, and returns after `fg`.
    pub fn suspend(&mut self) -> io::Result<()> {
        let mut continued = signal_hook::iterator::Signals::new([signal_hook::consts::SIGCONT])?;
        give_back();
        writeln!(io::stdout(), "Running tasks go on, but none starts until `fg` or `dagboard serve`.")?;
        rustix::process::kill_current_process_group(rustix::process::Signal::TSTP)?;
        continued.forever().next();
        self.enter()
    }

    /// tmux ignores a program's OSC 52 unless it is set up not to, so it is handed the text as well.
    pub fn copy(&self, text: String) {
        self.send(CopyToClipboard::to_clipboard_from(&text));
        if std::env::var_os("TMUX").is_some() {
            std::thread::spawn(move || {
                let mut tmux = std::process::Command::new("tmux")
                    .args(["load-buffer", "-w", "-"])
                    .stdin(Stdio::piped())
                    .stdout(Stdio::null())
                    .stderr(Stdio::null())
                    .spawn()?;
                let written = tmux.stdin.take().map_or(Ok(()), |mut input| input.write_all(text.as_bytes()));
                tmux.wait().and(written)
            });
        }
    }

    pub fn send(&self, command: impl crossterm::Command) {
        let _ = execute!(io::stdout(), command);
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        give_back();
    }
}

/// A job in its session's first process group has no shell that could take it up again.
pub fn can_suspend() -> bool {
    !crate::base::sys::is_ignored(signal_hook::consts::SIGTSTP)
        && rustix::process::getsid(None).is_ok_and(|session| session != rustix::process::getpgrp())
}

pub fn is_taken() -> bool {
    IS_TAKEN.load(Ordering::SeqCst)
}

fn give_back() {
    if IS_TAKEN.swap(false, Ordering::SeqCst) {
        let _ = execute!(
            io::stdout(),
            Print(MOUSE_OFF),
            event::DisableFocusChange,
            DisableBracketedPaste,
            event::PopKeyboardEnhancementFlags,
            LeaveAlternateScreen,
            cursor::Show,
            Print(POP_TITLE)
        );
        let _ = terminal::disable_raw_mode();
    }
}

/// A burst is the events that were waiting together.
pub struct Typed {
    pub event: Event,
    pub begins_burst: bool,
    /// A letter or another Enter follows it in its burst.
    pub has_more: bool,
}

/// Reads one event for each permit, so that it never takes keys meant for an editor. `None` is a hang-up.
pub fn read_events(deliver: impl Fn(Option<Typed>) -> bool + Send + 'static) -> mpsc::Sender<()> {
    let (permit, permits) = mpsc::channel();
    let mut burst = VecDeque::new();
    std::thread::spawn(move || permits.iter().all(|()| deliver(next_of(&mut burst).ok())));
    let _ = permit.send(());
    permit
}

fn next_of(burst: &mut VecDeque<Event>) -> io::Result<Typed> {
    let begins_burst = burst.is_empty();
    let event = burst.pop_front().map_or_else(next_event, Ok)?;
    while begins_burst && event::poll(std::time::Duration::ZERO)? {
        burst.push_back(next_event()?);
    }
    let is_text = |next: &Event| matches!(next, Event::Key(key) if matches!(key.code, KeyCode::Char(_) | KeyCode::Enter | KeyCode::Tab));
    Ok(Typed { event, begins_burst, has_more: burst.front().is_some_and(is_text) })
}

/// Makes the reader use up its permit on a harmless resize.
pub fn wake_reader() {
    let _ = signal_hook::low_level::raise(signal_hook::consts::SIGWINCH);
}

/// A slow terminal's answer about its colours arrives as keys, which must not act on the board.
fn next_event() -> io::Result<Event> {
    let is = |event: &Event, letter, modifier| matches!(event, Event::Key(key) if key.code == KeyCode::Char(letter) && key.modifiers == modifier);
    let mut event = event::read()?;
    if is(&event, ']', KeyModifiers::ALT) {
        while !is(&event, '\\', KeyModifiers::ALT)
            && !is(&event, 'g', KeyModifiers::CONTROL)
            && event::poll(std::time::Duration::from_millis(50))?
        {
            event = event::read()?;
        }
        return next_event();
    }
    Ok(event)
}

fn run_editor(text: &str) -> Result<String, String> {
    let mut file =
        tempfile::Builder::new().prefix("dagboard-").suffix(".md").tempfile().map_err(|error| error.to_string())?;
    file.write_all(text.as_bytes()).map_err(|error| error.to_string())?;
    crate::base::editor::open(file.path())?;
    let saved = std::fs::read(file.path()).map_err(|error| error.to_string())?;
    Ok(String::from_utf8_lossy(&saved).into_owned())
}
