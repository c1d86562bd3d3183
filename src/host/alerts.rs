//! Running `on_event`.

use super::input::Input;
use crate::base::paths::BoardPaths;
use crate::present::feed::EventView;
use std::io::{self, Seek};
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, Stdio};
use tokio::sync::mpsc::UnboundedSender;

/// Starts the hook and does not wait for it. A failure comes back as [`Input::HookEnded`].
pub fn run(argv: &[String], paths: &BoardPaths, event: &EventView, inputs: &UnboundedSender<Input>) {
    let child = spawn(argv, paths, event);
    let inputs = inputs.clone();
    let program = argv.join(" ");
    std::thread::spawn(move || {
        let fault = match child.and_then(|mut child| child.wait()) {
            Ok(status) if status.success() => None,
            Ok(status) => Some(status.to_string()),
            Err(error) => Some(error.to_string()),
        };
        let _ = inputs.send(Input::HookEnded(fault.map(|fault| format!("on_event (`{program}`) failed: {fault}"))));
    });
}

fn spawn(argv: &[String], paths: &BoardPaths, event: &EventView) -> io::Result<Child> {
    let (program, args) = argv.split_first().ok_or(io::ErrorKind::InvalidInput)?;
    let program = crate::base::sys::find_program(program, std::env::var_os("PATH").as_deref(), &paths.root)
        .map_err(io::Error::other)?;
    // A file rather than a pipe, so that the hook gets all of it even if the host leaves first.
    let mut input = tempfile::tempfile_in(&paths.dir)?;
    crate::base::wire::write(&input, event)?;
    input.rewind()?;
    let mut command = Command::new(program);
    crate::keeper::job::leave_attempt(&mut command);
    command
        .args(args)
        .current_dir(&paths.root)
        .env("DAGBOARD_DIR", &paths.dir)
        .env("DAGBOARD_BIN", crate::base::sys::own_path());
    command.process_group(0).stdin(input).stdout(Stdio::null()).stderr(Stdio::null()).spawn()
}
