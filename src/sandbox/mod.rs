//! Confining a process and all that it starts: with Landlock on Linux, and with Seatbelt on macOS.

mod denials;
#[cfg(target_os = "linux")]
mod landlock;
mod places;
mod policy;
#[cfg(any(test, not(target_os = "linux")))]
mod seatbelt;
mod temporary;

pub use policy::{Policy, Request};
pub use temporary::PrivateFolder;

#[cfg(target_os = "linux")]
use self::landlock as system;
#[cfg(not(target_os = "linux"))]
use seatbelt as system;

use std::io;
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::sync::atomic::{AtomicBool, Ordering};

/// A command that is ready to start, confined if it has a policy.
pub struct Launch<'a> {
    pub command: Command,
    pub policy: Option<&'a Policy>,
}

impl<'a> Launch<'a> {
    pub fn new(program: &Path, policy: Option<&'a Policy>) -> Launch<'a> {
        Launch { command: policy.map_or_else(|| Command::new(program), |it| system::command(it, program)), policy }
    }

    pub fn unconfined(command: Command) -> Launch<'a> {
        Launch { command, policy: None }
    }

    pub fn spawn(mut self) -> io::Result<Child> {
        match self.policy {
            Some(policy) => system::spawn(policy, &mut self.command),
            None => self.command.spawn(),
        }
    }
}

/// Tries one write that must work and one that must fail, unless that has held in this process before.
/// The error says why there is no sandbox here, and the way out.
pub fn self_test() -> Result<(), String> {
    static HAS_HELD: AtomicBool = AtomicBool::new(false);
    if !HAS_HELD.load(Ordering::Relaxed) {
        try_two_writes().map_err(|cause| {
            format!("the sandbox cannot be had here: {cause}. To work without it, set `enabled = false` under [sandbox] in the settings")
        })?;
        HAS_HELD.store(true, Ordering::Relaxed);
    }
    Ok(())
}

fn try_two_writes() -> io::Result<()> {
    let folder = tempfile::tempdir()?;
    let outside = folder.path().canonicalize()?;
    let inside = outside.join("inside");
    std::fs::create_dir(&inside)?;
    let policy = Policy { write: vec![inside.clone()], ..Policy::default() };
    let mut launch = Launch::new(Path::new("/bin/sh"), Some(&policy));
    launch.command.args(["-c", "true > inside/file; true > file"]).current_dir(&outside).env_clear();
    launch.command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::piped());
    let complaint = launch.spawn()?.wait_with_output()?.stderr;
    match (inside.join("file").exists(), outside.join("file").exists()) {
        (true, false) => Ok(()),
        (_, true) => Err(io::Error::other("it let a forbidden write through")),
        (false, _) => Err(io::Error::other(format!(
            "it refused an allowed write ({})",
            String::from_utf8_lossy(&complaint).trim()
        ))),
    }
}

/// What is enforced on this machine, and what is not.
pub fn describe() -> Result<String, String> {
    self_test().map(|()| system::describe())
}
