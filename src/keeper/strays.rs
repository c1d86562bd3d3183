//! Seeing whether an attempt in the shared folder put back what earlier ones changed outside the task's boundaries.

use crate::git::Git;
use crate::protocol::job::Job;

pub struct StrayWatch<'a> {
    job: &'a Job,
    existed: Vec<&'a String>,
}

impl<'a> StrayWatch<'a> {
    pub fn begin(job: &'a Job) -> StrayWatch<'a> {
        StrayWatch { job, existed: job.strays.iter().filter(|path| exists(job, path)).collect() }
    }

    /// Without git nothing knows what a file held before, so only removing one counts.
    pub fn undone(&self) -> Vec<String> {
        let git = Git::unattended(&self.job.paths.root);
        let is_undone = |path: &&String| {
            git.is_unchanged_since(path, self.job.first_started)
                .unwrap_or_else(|| self.existed.contains(path) && !exists(self.job, path))
        };
        self.job.strays.iter().filter(is_undone).cloned().collect()
    }
}

fn exists(job: &Job, path: &str) -> bool {
    job.paths.root.join(path).symlink_metadata().is_ok()
}
