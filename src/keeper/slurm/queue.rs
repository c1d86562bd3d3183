//! Asking Slurm about a job, and cancelling it.

use crate::keeper::job::JobSteps;
use crate::protocol::job::Job;
use std::ffi::OsString;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

pub const FIRST_LOOK: Duration = Duration::from_millis(300);

/// The queue is asked about a waiting job less and less often, down to this.
pub const RAREST_LOOK: Duration = Duration::from_secs(15);

/// How long Slurm may take to confirm that a cancelled job is gone.
const CONFIRMATION: Duration = Duration::from_secs(120);

/// For a job whose keeper was lost, and with it the environment that it was submitted in.
pub fn ensure_gone(name: &str) -> Result<(), String> {
    Submission { name, job: None }.ensure_gone()
}

/// A job in Slurm's queue. It is known by its name, which exists before Slurm gives it an id.
#[derive(Clone, Copy)]
pub struct Submission<'a> {
    pub name: &'a str,
    /// Its environment says where Slurm's programs and its configuration are.
    pub job: Option<&'a Job>,
}

impl Submission<'_> {
    fn ask(self, program: &str, args: &[&str]) -> Result<String, String> {
        let mut command = match self.job {
            Some(job) => job.slurm_command(&[program.to_owned()])?,
            None => Command::new(program),
        };
        // These are the person's own filters and formats, and could hide the job or spare it a cancel.
        let own = self.job.map_or_else(|| std::env::vars_os().collect(), JobSteps::mission_variables);
        let names = Vec::from_iter(
            own.into_iter().map(|(name, _)| name).chain(command.get_envs().map(|(name, _)| name.to_owned())),
        );
        let is_filter =
            |name: &&OsString| ["SQUEUE_", "SCANCEL_"].iter().any(|it| name.to_string_lossy().starts_with(it));
        for name in names.iter().filter(is_filter) {
            command.env_remove(name);
        }
        command.args(["--name", self.name]).args(args).stdin(Stdio::null());
        let output = command.output().map_err(|error| format!("{program}: {error}"))?;
        let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).trim().to_owned();
        if output.status.success() { Ok(text(&output.stdout)) } else { Err(text(&output.stderr)) }
    }

    /// Its id and Slurm's reason for its state, if it is in the queue.
    pub fn look_up(self) -> Result<Option<(String, String)>, String> {
        let listing = self.ask("squeue", &["--all", "--noheader", "--format=%i|%r"])?;
        let found = listing.lines().find_map(|line| line.split_once('|'));
        Ok(found.map(|(id, reason)| (id.to_owned(), reason.to_owned())))
    }

    /// Only `look_up` can tell whether this worked.
    pub fn cancel(self) {
        let _ = self.ask("scancel", &[]);
    }

    /// Cancels the job and waits until Slurm no longer has it, so that a retry cannot run beside it.
    pub fn ensure_gone(self) -> Result<(), String> {
        let started = Instant::now();
        loop {
            self.cancel();
            let doubt = match self.look_up() {
                Ok(None) => return Ok(()),
                Ok(Some((id, _))) => format!("job {id} is still there"),
                Err(fault) => fault,
            };
            if started.elapsed() > CONFIRMATION {
                let name = self.name;
                return Err(format!(
                    "Slurm has not confirmed that the job {name} is gone ({doubt}); check with squeue"
                ));
            }
            std::thread::sleep((started.elapsed() / 4).clamp(FIRST_LOOK, RAREST_LOOK));
        }
    }
}
