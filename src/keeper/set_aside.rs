//! Moving the artifacts of withdrawn work out of the way, so that they cannot pass for those of the new.

use super::attempt::Attempt;
use super::gates::any_match;
use crate::base::text::listed;
use crate::base::units::Time;
use crate::git::Git;
use crate::protocol::job::Withdrawn;
use std::collections::BTreeSet;
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::{fs, io};

/// A file's time comes from a coarser clock than the board's, which lags by up to this many milliseconds.
const CLOCK_LAG: u64 = 10;

/// A file that the project has committed is nobody's proof, and stays.
pub fn artifacts(Attempt { job, folder, log, policy, .. }: &mut Attempt, withdrawn: Withdrawn) -> io::Result<()> {
    let mut stale = BTreeSet::new();
    for artifact in &job.spec.artifacts {
        // Other tasks may write what a glob or a folder holds, so those go by the time of the work itself.
        let is_one_file = folder.join(artifact).is_file();
        let until = if is_one_file { withdrawn.at } else { withdrawn.ended };
        let mut note = |path: &str| {
            let written = folder.join(path).symlink_metadata().ok().filter(|file| !file.is_dir());
            let written = written.map(|file| Time((file.ctime() * 1000 + file.ctime_nsec() / 1_000_000) as u64));
            if written.is_some_and(|at| withdrawn.began.0 <= at.0 + CLOCK_LAG && at <= until) {
                stale.insert(path.to_owned());
            }
            false
        };
        let _ = if is_one_file { note(artifact) } else { any_match(folder, artifact, note) };
    }
    // A link may lead to files that the worker cannot have written.
    stale.retain(|path| {
        policy.as_ref().is_none_or(|it| folder.join(path).parent().is_some_and(|place| it.may_write(place)))
    });
    if stale.is_empty() {
        return Ok(());
    }
    let in_checkout = job.paths.root.join(job.spec.cwd.as_deref().unwrap_or("."));
    let committed = Git::unattended(&in_checkout).paths(&["ls-tree", "-r", "-z", "--name-only", "HEAD"]);
    for path in committed.unwrap_or_default() {
        stale.remove(&path);
    }
    let place = job.paths.set_aside(job.uuid, job.number);
    for path in &stale {
        let (from, to) = (folder.join(path), place.join(path.trim_start_matches('/').replace("../", "")));
        fs::create_dir_all(to.parent().unwrap_or(&place))?;
        // A worktree may lie on another disk.
        fs::rename(&from, &to).or_else(|_| fs::copy(&from, &to).and_then(|_| fs::remove_file(&from)))?;
        // A folder that is left empty would pass the gate too.
        let is_artifact = |inner: &&Path| job.spec.artifacts.iter().any(|it| inner.starts_with(folder.join(it)));
        from.ancestors()
            .skip(1)
            .take_while(is_artifact)
            .take_while(|inner| *inner != folder)
            .for_each(|inner| drop(fs::remove_dir(inner)));
    }
    if !stale.is_empty() {
        log.line(&format!("[dagboard] set aside in {}: {}", place.display(), listed(stale, 10)));
    }
    Ok(())
}
