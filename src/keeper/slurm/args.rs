//! What would cut the link between the two keepers: some of srun's options, and the variables of an outer job.

use crate::keeper::job::JobSteps;
use crate::protocol::job::Job;
use std::process::Command;

const STREAMS: &str = "the board talks to the node over srun's standard streams, and keeps the log itself";
/// Each long option, its short form, and why it cannot be used.
const REFUSED: [(&str, Option<&str>, &str); 7] = [
    ("--output", Some("-o"), STREAMS),
    ("--input", Some("-i"), STREAMS),
    ("--label", Some("-l"), STREAMS),
    ("--pty", None, STREAMS),
    ("--multi-prog", None, "an attempt is one Slurm task"),
    ("--ntasks", Some("-n"), "an attempt is one Slurm task; ask for `--cpus-per-task` instead"),
    ("--job-name", Some("-J"), "the board finds its jobs by their names; use `--comment` instead"),
];
/// The variables that say which cluster to use and how, and nothing of a job.
const KEPT: [&str; 7] = [
    "SLURM_CONF",
    "SLURM_CONF_SERVER",
    "SLURM_JWT",
    "SLURM_ACCOUNT",
    "SLURM_PARTITION",
    "SLURM_QOS",
    "SLURM_TIMELIMIT",
];
const REDIRECTING: [&str; 6] =
    ["SLURM_LABELIO", "SLURM_STDINMODE", "SLURM_STDOUTMODE", "SRUN_INPUT", "SRUN_OUTPUT", "SRUN_ERROR"];

pub fn check_args(args: &[String]) -> Result<(), String> {
    for (at, arg) in args.iter().enumerate() {
        let (name, attached) = match arg.split_once('=') {
            Some(parts) if arg.starts_with("--") => parts,
            None if arg.starts_with("--") => (arg.as_str(), ""),
            _ => arg.split_at_checked(2).unwrap_or((arg, "")),
        };
        let value = if attached.is_empty() { args.get(at + 1).map_or("", String::as_str) } else { attached };
        // srun takes any start of a long option's name.
        let is_named = |(long, short, _): &&(&str, Option<&str>, &str)| {
            *short == Some(name) || name.len() > 4 && long.starts_with(name)
        };
        if let Some((long, _, cause)) =
            REFUSED.iter().find(is_named).filter(|(long, ..)| (*long, value) != ("--ntasks", "1"))
        {
            return Err(format!("`{long}` cannot be in a launcher's `args`: {cause}"));
        }
    }
    Ok(())
}

/// Inside `sbatch` or `salloc`, srun would start a step of that job, with its task count, instead of a job of its own.
pub fn leave_outer_job(job: &Job, command: &mut Command) {
    let lent = job.environment.iter().flat_map(|environment| environment.variables());
    let names = std::env::vars_os().chain(lent).filter_map(|(name, _)| name.into_string().ok());
    let is_inside = job.inherited("SLURM_JOB_ID").is_some();
    let is_outer = |name: &String| {
        is_inside && name.starts_with("SLURM_") && !KEPT.contains(&name.as_str()) && !job.spec.env.contains_key(name)
    };
    for name in names.filter(is_outer).chain(REDIRECTING.map(str::to_owned)) {
        command.env_remove(name);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn options_that_cut_the_link_are_refused_by_name_however_they_are_spelled() {
        let check = |line: &str| check_args(&line.split(' ').map(str::to_owned).collect::<Vec<_>>());
        for (line, named) in [
            ("--output=x", "--output"),
            ("-p gpu -o x", "--output"),
            ("--lab", "--label"),
            ("-n4", "--ntasks"),
            ("--ntasks 2", "--ntasks"),
            ("-Jtrain", "--job-name"),
        ] {
            assert!(check(line).unwrap_err().contains(named), "{line}");
        }
        assert_eq!(check("--ntasks=1 -n 1 --ntasks-per-core=1 --nodes=1 --time 5 --error=log"), Ok(()));
    }
}
