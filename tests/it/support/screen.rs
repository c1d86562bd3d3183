//! The binary in a real pty, with a terminal emulator on the other end.

use super::{Project, until};
use portable_pty::{Child, CommandBuilder, MasterPty, PtySize, native_pty_system};
use std::io::{Read, Write};
use std::sync::{Arc, Condvar, Mutex};
use std::time::Duration;

/// Every frame ends by hiding the cursor.
const FRAME_END: &[u8] = b"\x1b[?25l";

struct Shown {
    emulator: vt100::Parser,
    raw: Vec<u8>,
    frames: usize,
}

/// Dropping it kills the program.
pub struct Screen {
    child: Box<dyn Child + Send + Sync>,
    master: Box<dyn MasterPty + Send>,
    keyboard: Box<dyn Write + Send>,
    shown: Arc<(Mutex<Shown>, Condvar)>,
}

fn pty_size((cols, rows): (u16, u16)) -> PtySize {
    PtySize { rows, cols, pixel_width: 0, pixel_height: 0 }
}

fn cells(count: u16) -> std::num::NonZeroU16 {
    count.try_into().unwrap()
}

impl Screen {
    pub fn open(project: &Project, args: &[&str], size: (u16, u16), extra: &[(&str, &str)]) -> Screen {
        Screen::of(project.command(args).envs(extra.iter().copied()), size)
    }

    /// Runs `program` with only the variables that were set for it.
    pub fn of(program: &std::process::Command, size: (u16, u16)) -> Screen {
        let pty = native_pty_system().openpty(pty_size(size)).unwrap();
        let mut command = CommandBuilder::new(program.get_program());
        command.env_clear();
        command.env("TERM", "xterm-256color");
        // With this set, it need not ask the emulator for a colour that it would never give.
        command.env("COLORFGBG", "15;0");
        program
            .get_envs()
            .filter_map(|(name, value)| Some((name, value?)))
            .for_each(|(name, value)| command.env(name, value));
        command.args(program.get_args());
        command.cwd(program.get_current_dir().unwrap());
        let child = pty.slave.spawn_command(command).unwrap();
        let shown = Shown { emulator: vt100::Parser::new(cells(size.1), cells(size.0), 0), raw: Vec::new(), frames: 0 };
        let shown = Arc::new((Mutex::new(shown), Condvar::new()));
        let (mut output, shared) = (pty.master.try_clone_reader().unwrap(), shown.clone());
        std::thread::spawn(move || {
            let mut bytes = vec![0; 64 << 10];
            while let Ok(read @ 1..) = output.read(&mut bytes) {
                let mut shown = shared.0.lock().unwrap();
                let unsearched = shown.raw.len().saturating_sub(FRAME_END.len() - 1);
                shown.raw.extend_from_slice(&bytes[..read]);
                shown.emulator.process(&bytes[..read]);
                shown.frames +=
                    shown.raw[unsearched..].windows(FRAME_END.len()).filter(|window| *window == FRAME_END).count();
                shared.1.notify_all();
            }
        });
        Screen { child, keyboard: pty.master.take_writer().unwrap(), master: pty.master, shown }
    }

    pub fn pid(&self) -> i32 {
        self.child.process_id().unwrap() as i32
    }

    pub fn text(&self) -> String {
        self.shown.0.lock().unwrap().emulator.screen().contents()
    }

    /// Every byte that it has written.
    pub fn raw(&self) -> String {
        String::from_utf8_lossy(&self.shown.0.lock().unwrap().raw).into_owned()
    }

    #[track_caller]
    pub fn until_shows(&self, text: &str) {
        let lacks = |shown: &mut Shown| !shown.emulator.screen().contents().contains(text);
        let is_missing = self
            .shown
            .1
            .wait_timeout_while(self.shown.0.lock().unwrap(), super::PATIENCE, lacks)
            .unwrap()
            .1
            .timed_out();
        assert!(!is_missing, "no {text:?} on the screen:\n{}", self.text());
    }

    pub fn press(&mut self, keys: &str) {
        self.keyboard.write_all(keys.as_bytes()).unwrap();
    }

    /// Presses the key, and returns when the next frame has been drawn.
    pub fn press_for_frame(&mut self, key: &str) {
        let before = self.shown.0.lock().unwrap().frames;
        self.press(key);
        drop(
            self.shown.1.wait_timeout_while(self.shown.0.lock().unwrap(), Duration::from_secs(60), |shown| {
                shown.frames == before
            }),
        );
    }

    pub fn resize(&mut self, size: (u16, u16)) {
        self.shown.0.lock().unwrap().emulator.screen_mut().set_size(cells(size.1), cells(size.0));
        self.master.resize(pty_size(size)).unwrap();
    }

    /// Waits for it to exit, and checks that it gave the terminal back.
    #[track_caller]
    pub fn exit_code(&mut self) -> u32 {
        let status = until("the screen exits", || self.child.try_wait().unwrap());
        until("the terminal is restored", || {
            let shown = self.shown.0.lock().unwrap();
            let screen = shown.emulator.screen();
            let has_mouse = screen.mouse_protocol_mode() != vt100::MouseProtocolMode::None;
            (!screen.alternate_screen() && !screen.hide_cursor() && !screen.bracketed_paste() && !has_mouse)
                .then_some(())
        });
        assert!(
            format!("{:?}", self.master.get_termios().unwrap().local_flags).contains("ICANON"),
            "the terminal is still raw"
        );
        status.exit_code()
    }
}

impl Drop for Screen {
    fn drop(&mut self) {
        if self.child.try_wait().is_ok_and(|status| status.is_none()) {
            super::signal(self.pid(), rustix::process::Signal::KILL);
            let _ = self.child.wait();
        }
    }
}
