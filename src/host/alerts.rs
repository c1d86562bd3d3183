//! Running `on_event` when something needs a person or a mission ends.

use super::dispatcher::Input;
use crate::board::feed::EventView;
use crate::place::Place;
use std::io::{self, Seek};
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, Stdio};
use tokio::sync::mpsc::UnboundedSender;

/// Starts the hook and does not wait for it. A failure comes back as [`Input::HookEnded`].
pub fn run(argv: &[String], place: &Place, event: &EventView, inputs: &UnboundedSender<Input>) {
    let (child, inputs, program) = (spawn(argv, place, event), inputs.clone(), argv.join(" "));
    std::thread::spawn(move || {
        let fault = match child.and_then(|mut child| child.wait()) {
            Ok(status) if status.success() => None,
            Ok(status) => Some(status.to_string()),
            Err(error) => Some(error.to_string()),
        };
        let _ = inputs.send(Input::HookEnded(fault.map(|fault| format!("on_event (`{program}`) failed: {fault}"))));
    });
}

fn spawn(argv: &[String], place: &Place, event: &EventView) -> io::Result<Child> {
    let (program, args) = argv.split_first().ok_or(io::ErrorKind::InvalidInput)?;
    let program = crate::sys::find_program(program, std::env::var_os("PATH").as_deref(), &place.root)
        .map_err(io::Error::other)?;
    // A file rather than a pipe, so that the hook gets all of it even if the host leaves first.
    let mut input = tempfile::tempfile_in(&place.dir)?;
    crate::wire::write(&input, event)?;
    input.rewind()?;
    let mut command = Command::new(program);
    crate::worker::job::leave_attempt(&mut command);
    command
        .args(args)
        .current_dir(&place.root)
        .env("DAGBOARD_DIR", &place.dir)
        .env("DAGBOARD_BIN", crate::sys::own_path());
    command.process_group(0).stdin(input).stdout(Stdio::null()).stderr(Stdio::null()).spawn()
}
