//! Running a command that is not the worker, such as a check or a worktree's `setup`, with its output in a log.

use super::attempt::{Capture, exit_of};
use super::log::Log;
use super::{CutShort, Keeper, Limits};
use crate::base::text;
use crate::base::units::Millis;
use crate::engine::attempts::keepers::Exit;
use crate::sandbox::Launch;
use std::path::Path;
use std::process::Stdio;
use std::time::Instant;

const OUTPUT_BYTES: usize = 3000;
const NOT_FOUND_CODE: i32 = 127;

pub enum ScriptFault {
    /// How it ended, and the last of its output.
    Failed(String),
    /// The same, where the shell said that it could not find a program.
    NotFound(String),
    Stopped,
}

/// `purpose` introduces it in the log.
pub fn run_logged(
    keeper: &mut Keeper,
    log: &mut Log,
    purpose: &str,
    script: &str,
    launch: Launch,
    limits: Limits,
) -> Result<String, ScriptFault> {
    log.line(&format!("[dagboard] {purpose}: {script}"));
    let started = Instant::now();
    let ran = run(keeper, log, launch, limits);
    log.line(&format!("[dagboard] {purpose} took {}", Millis(started.elapsed().as_millis() as u64).rough()));
    ran
}

/// Returns the end of its standard output.
pub fn run(keeper: &mut Keeper, log: &mut Log, mut launch: Launch, limits: Limits) -> Result<String, ScriptFault> {
    keeper.catch_up();
    if keeper.must_stop() {
        return Err(ScriptFault::Stopped);
    }
    launch.command.stdin(Stdio::null());
    let (policy, folder) = (launch.policy, launch.command.get_current_dir().map(Path::to_owned).unwrap_or_default());
    let mut capture = Capture::new(log);
    let ran = keeper.supervise(launch, limits, &mut capture).map_err(|error| ScriptFault::Failed(error.to_string()))?;
    let how = match exit_of(&ran, "") {
        _ if ran.cut == Some(CutShort::Ordered) => return Err(ScriptFault::Stopped),
        Exit::Success => return Ok(capture.stdout.text()),
        Exit::Crashed(how) | Exit::TimedOut(how) => how,
        _ => ran.status.to_string(),
    };
    let output = [capture.stdout.text(), capture.stderr.text()]
        .map(|stream| text::plain(text::tail(stream.trim(), OUTPUT_BYTES)).into_owned());
    let story = std::iter::once(how).chain(output).filter(|part| !part.is_empty()).collect::<Vec<_>>().join("\n");
    let story = policy.map_or_else(|| story.clone(), |policy| policy.explained(&story, &folder));
    Err(if ran.status.code() == Some(NOT_FOUND_CODE) {
        ScriptFault::NotFound(story)
    } else {
        ScriptFault::Failed(story)
    })
}
