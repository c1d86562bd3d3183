//! Checking a worker's claim to be done: its artifacts, then its output's schema, then `verify`.

use super::attempt::{Attempt, Capture, exit_of, shell};
use super::{CutShort, Limits, ProcessEnd};
use crate::base::units::Millis;
use crate::base::{glob, text};
use crate::board::attempt::Activity;
use crate::engine::keepers::{Ending, Exit, Gates, KeeperUpdate};
use crate::output::product::Product;
use std::path::Path;
use std::process::Stdio;
use std::time::Instant;

const OUTPUT_BYTES: usize = 3000;

enum Halt {
    Rejected(String),
    Stopped,
}

/// Sets `ending.gates`. `uncommitted` says why a worktree's changes could not be committed.
pub fn check(attempt: &mut Attempt, ending: &mut Ending, product: &Product, uncommitted: Option<&String>) {
    match run_gates(attempt, product, uncommitted) {
        Ok(()) => ending.gates = Gates::Passed,
        Err(Halt::Rejected(errors)) => {
            attempt.log.line(&format!("[dagboard] rejected: {}", text::first_line(&errors)));
            ending.gates = Gates::Failed(errors);
        }
        Err(Halt::Stopped) => {
            ending.exit = Exit::Interrupted("it was stopped while it was being verified".to_owned());
            ending.gates = Gates::Stopped;
        }
    }
}

fn reject_unless_empty(what: &str, faults: &[String], separator: &str) -> Result<(), Halt> {
    if faults.is_empty() { Ok(()) } else { Err(Halt::Rejected(format!("{what}{}", faults.join(separator)))) }
}

fn run_gates(attempt: &mut Attempt, product: &Product, uncommitted: Option<&String>) -> Result<(), Halt> {
    let job = attempt.job;
    reject_unless_empty("its changes could not be committed: ", &Vec::from_iter(uncommitted.cloned()), "")?;
    let unresolved = job.worktree.as_ref().map(|worktree| worktree.unresolved()).unwrap_or_default();
    reject_unless_empty("conflict markers remain in: ", &unresolved, ", ")?;
    let missing: Vec<String> =
        job.spec.artifacts.iter().filter(|path| !exists(&attempt.folder, path)).cloned().collect();
    reject_unless_empty("missing artifacts: ", &missing, ", ")?;
    if let Some(schema) = &job.spec.schema {
        let violations = crate::base::schema::violations(schema, &product.output());
        reject_unless_empty("the output does not match the schema:\n", &violations, "\n")?;
    }
    let verified = job.spec.verify.iter().try_for_each(|command| verify(attempt, command));
    if let Some(worktree) = &job.worktree
        && !job.spec.verify.is_empty()
    {
        worktree.discard_leftovers();
    }
    verified
}

/// Whether the path exists, or for a glob, any path that matches it.
fn exists(folder: &Path, artifact: &str) -> bool {
    if folder.join(artifact).exists() || !glob::is_pattern(artifact) {
        return folder.join(artifact).exists();
    }
    let pattern = glob::normalise(artifact);
    let fixed = pattern.split_inclusive('/').take_while(|segment| !glob::is_pattern(segment)).collect::<String>();
    let deepest = if pattern.contains("**") { usize::MAX } else { pattern.matches('/').count() };
    let matcher = glob::matcher([pattern]);
    let mut pending = vec![fixed];
    while let Some(prefix) = pending.pop() {
        for entry in std::fs::read_dir(folder.join(&prefix)).into_iter().flatten().flatten() {
            let path = format!("{prefix}{}", entry.file_name().to_string_lossy());
            if matcher.is_match(&path) {
                return true;
            }
            let is_ours = entry.file_name() == crate::base::paths::DIR_NAME;
            if !is_ours && path.matches('/').count() < deepest && entry.file_type().is_ok_and(|kind| kind.is_dir()) {
                pending.push(path + "/");
            }
        }
    }
    false
}

fn verify(attempt: &mut Attempt, script: &str) -> Result<(), Halt> {
    if attempt.keeper.must_stop() {
        return Err(Halt::Stopped);
    }
    let failed = |how: String| Halt::Rejected(format!("verify `{script}` failed: {how}"));
    attempt.keeper.tell(KeeperUpdate::Activity(Activity::Verifying { command: script.to_owned() }));
    attempt.log.line(&format!("[dagboard] verify: {script}"));
    let mut command = attempt.job.command(&shell(script), &attempt.folder).map_err(failed)?;
    command.stdin(Stdio::null());
    let started = Instant::now();
    let mut capture = Capture::new(&mut attempt.log);
    let ran = attempt.keeper.supervise(command, Limits::of_check(&attempt.job.spec), &mut capture);
    let output = [capture.stdout.text(), capture.stderr.text()]
        .map(|stream| text::plain(text::tail(stream.trim(), OUTPUT_BYTES)).into_owned());
    attempt.log.line(&format!("[dagboard] verify took {}", Millis(started.elapsed().as_millis() as u64).rough()));
    let how = match ran.map_err(|error| failed(error.to_string()))? {
        ProcessEnd { cut: Some(CutShort::Ordered), .. } => return Err(Halt::Stopped),
        ran => match exit_of(ran, "") {
            Exit::Success => return Ok(()),
            Exit::Crashed(how) | Exit::TimedOut(how) => how,
            _ => ran.status.to_string(),
        },
    };
    Err(failed(std::iter::once(how).chain(output).filter(|part| !part.is_empty()).collect::<Vec<_>>().join("\n")))
}
