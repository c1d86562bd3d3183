//! Talking to GitHub through the person's own `gh`, which has the login.

mod answer;
mod query;

use crate::base::{sys, text};
use crate::board::merging::MergeProblem;
use crate::present::pull::Description;
pub use answer::{Job, Report};
use serde_json::{Value, json};
use std::path::Path;
use std::process::{Command, Output};
use std::time::Duration;

const PATIENCE: Duration = Duration::from_secs(120);
const LOG_END_BYTES: usize = 4000;
/// What `gh` exits with when it has no login.
const NO_LOGIN: i32 = 4;

#[derive(Debug, thiserror::Error)]
pub enum GhError {
    #[error("`gh` is not installed: get it from https://cli.github.com, or set `pr` under [merge] in the settings")]
    Missing,
    #[error("`gh` has no login: run `gh auth login`")]
    NoLogin,
    #[error("`gh` failed: {0}")]
    Failed(String),
    #[error("`gh` gave an answer that cannot be read: {0}")]
    Unreadable(#[from] serde_json::Error),
}

type GhResult<T> = Result<T, GhError>;

/// The parts of `https://HOST/OWNER/NAME/pull/NUMBER`.
pub struct Address<'a> {
    url: &'a str,
    pub host: &'a str,
    repository: &'a str,
    number: &'a str,
}

impl<'a> Address<'a> {
    pub fn of(url: &'a str) -> Option<Address<'a>> {
        let (host, path) = url.split_once("://")?.1.split_once('/')?;
        let (repository, number) = path.rsplit_once("/pull/")?;
        number.parse::<u64>().is_ok().then_some(Address { url, host, repository, number })
    }
}

/// The web addresses in `text`.
pub fn addresses_in(text: &str) -> impl DoubleEndedIterator<Item = &str> {
    text.split_whitespace().filter(|word| word.starts_with("https://") || word.starts_with("http://"))
}

/// A new pull request.
pub struct Opening<'a> {
    pub branch: &'a str,
    pub base: &'a str,
    pub description: &'a Description,
    pub is_draft: bool,
    /// The repository, where `gh` might take another.
    pub repository: Option<String>,
    pub further_arguments: &'a [String],
}

/// `gh`, in the person's checkout.
#[derive(Clone, Copy)]
pub struct Gh<'a>(pub &'a Path);

impl Gh<'_> {
    fn output(self, args: &[&str], input: &str) -> GhResult<Output> {
        let mut command = Command::new("gh");
        command.args(args).current_dir(self.0).env_remove("GH_FORCE_TTY").env_remove("CLICOLOR_FORCE");
        command.envs([("GH_PROMPT_DISABLED", "1"), ("GH_NO_UPDATE_NOTIFIER", "1")]);
        match sys::output_within(&mut command, input.as_bytes(), PATIENCE) {
            Ok(output) if output.status.code() == Some(NO_LOGIN) => Err(GhError::NoLogin),
            Ok(output) => Ok(output),
            Err(error) if error.kind() == std::io::ErrorKind::NotFound => Err(GhError::Missing),
            Err(error) => Err(GhError::Failed(error.to_string())),
        }
    }

    fn run(self, args: &[&str], input: &str) -> GhResult<String> {
        let output = self.output(args, input)?;
        if output.status.success() {
            Ok(String::from_utf8_lossy(&output.stdout).into_owned())
        } else {
            Err(failure(&output))
        }
    }

    /// The `data` of the answer. One pull request that is gone fails the command, and leaves the others in it.
    fn graphql(self, host: Option<&str>, query: &str, variables: Value) -> GhResult<Value> {
        let host = host.into_iter().flat_map(|host| ["--hostname", host]);
        let args = Vec::from_iter(["api", "graphql", "--input", "-"].into_iter().chain(host));
        let output = self.output(&args, &json!({"query": query, "variables": variables}).to_string())?;
        match serde_json::from_slice::<Value>(&output.stdout).map(|mut answer| answer.get_mut("data").map(Value::take))
        {
            Ok(Some(data @ Value::Object(_))) => Ok(data),
            _ => Err(failure(&output)),
        }
    }

    pub fn check_installed(self) -> GhResult<()> {
        sys::find_program("gh", std::env::var_os("PATH").as_deref(), self.0).map(drop).map_err(|_| GhError::Missing)
    }

    pub fn check_reachable(self) -> GhResult<()> {
        self.graphql(None, "query { viewer { login } }", json!({})).map(drop)
    }

    /// Tells a refusal from an outage, which will pass by itself.
    pub fn problem(self, fault: GhError) -> MergeProblem {
        match self.check_reachable() {
            Ok(()) => MergeProblem::Other(fault.to_string()),
            Err(_) => MergeProblem::Unreachable(fault.to_string()),
        }
    }

    /// Returns its address, or that of the one that is open already.
    pub fn open(self, opening: &Opening) -> GhResult<String> {
        let Opening { branch, base, description, .. } = opening;
        let named = [("head", *branch), ("base", base), ("title", &description.title), ("body-file", "-")];
        let named = named.into_iter().chain(opening.repository.as_deref().map(|url| ("repo", url)));
        let mut args = Vec::from_iter(named.map(|(name, value)| format!("--{name}={value}")));
        args.extend(opening.is_draft.then(|| "--draft".to_owned()));
        let args = args.iter().chain(opening.further_arguments).map(String::as_str);
        let output = self.output(&Vec::from_iter(["pr", "create"].into_iter().chain(args)), &description.body)?;
        let said = String::from_utf8_lossy(if output.status.success() { &output.stdout } else { &output.stderr });
        let url = addresses_in(&said).rfind(|url| url.contains("/pull/"));
        url.map(str::to_owned).ok_or_else(|| failure(&output))
    }

    /// Changes only what is given.
    pub fn edit(self, address: &Address, base: Option<&str>, description: Option<&Description>) -> GhResult<()> {
        let described = description.into_iter().flat_map(|it| [("title", it.title.as_str()), ("body", &it.body)]);
        let changes = Value::from_iter(base.map(|base| ("base", base)).into_iter().chain(described));
        if changes == json!({}) {
            return Ok(());
        }
        let path = format!("repos/{}/pulls/{}", address.repository, address.number);
        let args = ["api", "--hostname", address.host, "--method", "PATCH", &path, "--input", "-"];
        self.run(&args, &changes.to_string()).map(drop)
    }

    /// GitHub refuses unless the pull request is at `head`.
    pub fn merge(self, address: &Address, head: &str, is_squashed: bool, subject: Option<&str>) -> GhResult<()> {
        let way = if is_squashed { "--squash" } else { "--merge" };
        let subject = subject.map(|subject| format!("--subject={subject}"));
        let args = ["pr", "merge", address.url, way, "--match-head-commit", head];
        self.run(&Vec::from_iter(args.into_iter().chain(subject.as_deref())), "").map(drop)
    }

    /// The end of the job's log, or else what it says of itself.
    pub fn log_end(self, address: &Address, job: &Job) -> String {
        let log = job.id.and_then(|id| {
            let path = format!("repos/{}/actions/jobs/{id}/logs", address.repository);
            self.run(&["api", "--hostname", address.host, &path], "").ok()
        });
        let log = log.as_deref().unwrap_or(&job.summary);
        // What follows the last error is the runner tidying up.
        let last_error = log.rfind("##[error]").and_then(|at| Some(at + log[at..].find('\n')?));
        text::plain(text::tail(log[..last_error.unwrap_or(log.len())].trim(), LOG_END_BYTES)).into_owned()
    }
}

fn failure(output: &Output) -> GhError {
    let complaint = String::from_utf8_lossy(if output.stderr.is_empty() { &output.stdout } else { &output.stderr });
    GhError::Failed(text::plain(text::head(complaint.trim(), 1000)).into_owned())
}
