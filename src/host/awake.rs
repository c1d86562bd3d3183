//! Keeping the machine from idle sleep while agents have work.

use crate::base::sys;
use crate::board::{Board, Status};
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Command, Stdio};

/// Each holds off sleep for as long as its `cat` reads, and that ends with the host, however the host does.
const INHIBITORS: [&[&str]; 2] = [
    &["caffeinate", "-i", "cat"],
    &["systemd-inhibit", "--what=idle:sleep", "--who=dagboard", "--why=Agents are at work", "--no-ask-password", "cat"],
];

#[derive(Default)]
pub struct Awake {
    is_wanted: bool,
    hold: Option<std::process::ChildStdin>,
}

impl Awake {
    /// An agent that waits out a limit counts too, as a sleeping machine would miss its end.
    pub fn follow(&mut self, board: &Board, is_allowed: bool, root: &Path) {
        let is_working = board.with_status(Status::Running).iter().any(|&ix| board[ix].agent().is_some());
        let is_waiting = || {
            board.queue().lines().any(|(lane, _)| {
                lane.agent.is_some() && board.setup.scope.covers(lane.mission) && board.lane_hold(lane).is_none()
            })
        };
        let is_wanted = is_allowed && (is_working || is_waiting());
        if std::mem::replace(&mut self.is_wanted, is_wanted) != is_wanted {
            self.hold = is_wanted.then(|| inhibit(root)).flatten();
        }
    }
}

fn inhibit(root: &Path) -> Option<std::process::ChildStdin> {
    let search = std::env::var_os("PATH");
    let locate = |argv: &'static [&str]| Some((sys::find_program(argv[0], search.as_deref(), root).ok()?, &argv[1..]));
    let (program, args) = INHIBITORS.into_iter().find_map(locate)?;
    let mut command = Command::new(program);
    command
        .args(args)
        .current_dir("/")
        .process_group(0)
        .stdin(Stdio::piped())
        .stdout(Stdio::null())
        .stderr(Stdio::null());
    let mut child = command.spawn().ok()?;
    let hold = child.stdin.take();
    std::thread::spawn(move || child.wait());
    hold
}
