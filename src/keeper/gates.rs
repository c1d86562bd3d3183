//! Checking a worker's claim to be done: its artifacts, then its output's schema, then `verify`.

use super::Limits;
use super::attempt::{Attempt, strict_shell};
use super::job::JobSteps;
use super::script::{self, ScriptFault};
use crate::base::{commands, glob, sys, text};
use crate::board::task::Activity;
use crate::engine::attempts::keepers::{Ending, Exit, Gates, KeeperUpdate};
use crate::git::GitError;
use crate::output::product::Product;
use std::path::Path;

enum Halt {
    Rejected(String),
    /// Another attempt would do no better, so a person must look.
    Held(String),
    /// A check lacks its program.
    CannotRun(String),
    Stopped,
}

/// Sets `ending.gates`. `obstacle` is why a worktree's work is not a result.
pub fn check(attempt: &mut Attempt, ending: &mut Ending, product: &Product, obstacle: Option<GitError>) {
    let checked = match obstacle {
        None => run_gates(attempt, product),
        Some(markers @ GitError::Markers(_)) => Err(Halt::Rejected(markers.to_string())),
        Some(other) => Err(Halt::Held(format!("In its worktree ({}), {other}", attempt.folder.display()))),
    };
    match checked {
        Ok(()) => (ending.gates, ending.verified) = (Gates::Passed, attempt.job.spec.verify.clone()),
        Err(Halt::CannotRun(cause)) => ending.gates = Gates::CannotRun(cause),
        Err(Halt::Rejected(errors)) => {
            attempt.log.line(&format!("[dagboard] rejected: {}", text::first_line(&errors)));
            ending.gates = Gates::Failed(errors);
        }
        Err(Halt::Held(cause)) => ending.gates = Gates::Held(cause),
        Err(Halt::Stopped) => {
            ending.exit = Exit::Interrupted("it was stopped while it was being verified".to_owned());
            ending.gates = Gates::Stopped;
        }
    }
}

fn reject_unless_empty(what: &str, faults: &[String], separator: &str) -> Result<(), Halt> {
    if faults.is_empty() { Ok(()) } else { Err(Halt::Rejected(format!("{what}{}", faults.join(separator)))) }
}

fn run_gates(attempt: &mut Attempt, product: &Product) -> Result<(), Halt> {
    let job = attempt.job;
    let missing: Vec<String> =
        job.spec.artifacts.iter().filter(|path| !exists(&attempt.folder, path)).cloned().collect();
    reject_unless_empty("missing artifacts: ", &missing, ", ")?;
    if let Some(schema) = &job.spec.schema {
        let violations = crate::base::schema::violations(schema, &product.output());
        reject_unless_empty("the output does not match the schema:\n", &violations, "\n")?;
    }
    job.spec.verify.iter().try_for_each(|command| verify(attempt, command))
}

/// Whether the path exists, or for a glob, any path that matches it.
fn exists(folder: &Path, artifact: &str) -> bool {
    folder.join(artifact).exists() || glob::is_pattern(artifact) && any_match(folder, artifact, |_| true)
}

/// Whether `accepts` any of the paths under `folder` that match `pattern`.
pub(super) fn any_match(folder: &Path, pattern: &str, mut accepts: impl FnMut(&str) -> bool) -> bool {
    let pattern = glob::normalise(pattern);
    let fixed = pattern
        .split_inclusive('/')
        .take_while(|segment| !glob::is_pattern(segment) && segment.ends_with('/'))
        .collect::<String>();
    let deepest = if pattern.contains("**") { usize::MAX } else { pattern.matches('/').count() };
    let matcher = glob::matcher([pattern]);
    let mut pending = vec![fixed];
    while let Some(prefix) = pending.pop() {
        for entry in std::fs::read_dir(folder.join(&prefix)).into_iter().flatten().flatten() {
            let path = format!("{prefix}{}", entry.file_name().to_string_lossy());
            let matches = matcher.is_match(&path);
            if matches && accepts(&path) {
                return true;
            }
            let is_ours = entry.file_name() == crate::base::paths::DIR_NAME;
            if !is_ours
                && (matches || path.matches('/').count() < deepest)
                && entry.file_type().is_ok_and(|kind| kind.is_dir())
            {
                pending.push(path + "/");
            }
        }
    }
    false
}

fn verify(attempt: &mut Attempt, script: &str) -> Result<(), Halt> {
    let failed = |how: String| Halt::Rejected(format!("verify `{script}` failed: {how}"));
    attempt.keeper.tell(KeeperUpdate::Activity(Activity::Verifying { command: script.to_owned() }));
    let command =
        attempt.job.command(&strict_shell(script), &attempt.folder, attempt.policy.as_ref()).map_err(failed)?;
    let limits = Limits::of_check(&attempt.job.spec);
    script::run_logged(attempt.keeper, &mut attempt.log, "verify", script, command, limits).map(drop).map_err(|fault| {
        match fault {
            ScriptFault::Failed(how) => failed(how),
            ScriptFault::NotFound(how) => match missing_program(attempt, script) {
                Some(fault) => Halt::CannotRun(format!("its check `{}` cannot run: {fault}", text::gist(script, 80))),
                None => failed(how),
            },
            ScriptFault::Stopped => Halt::Stopped,
        }
    })
}

/// What is wrong with a program that `script` names itself. One that is missing further in may be the work's to supply.
fn missing_program(attempt: &Attempt, script: &str) -> Option<String> {
    let search = attempt.job.inherited("PATH");
    commands::programs(script)
        .iter()
        .find_map(|program| sys::find_program(program, search.as_deref(), &attempt.folder).err())
}
