//! Agent programs. Each kind has an adapter that knows its flags and its stream of events.

mod claude;
mod codex;

use super::attempt::{Attempt, exit_of, launch};
use super::log::{Log, Tail};
use super::{CutShort, Keeper, Observer};
use crate::base::paths::AttemptFile;
use crate::base::text;
use crate::base::units::Millis;
use crate::base::wire::Lines;
use crate::board::attempt::Session;
use crate::board::budget::Usage;
use crate::engine::keepers::{Ending, Exit, KeeperUpdate};
use crate::output::product::WorkerOutput;
use crate::protocol::job::{AgentJob, Job};
use crate::settings::{Agent, AgentKind};
use serde_json::Value;
use std::collections::BTreeMap;
use std::time::{Duration, Instant};

/// The name under which the board's MCP server is attached.
const SERVER: &str = "board";
/// How long a busy machine may take to start that server.
const STARTUP: Duration = Duration::from_secs(60);
const RESULT_LINES: usize = 6;

trait Adapter {
    /// The arguments after the program's name. The prompt goes to standard input.
    fn args(&self, job: &Job, agent: &AgentJob, resume: Option<&Session>) -> Vec<String>;

    /// Takes one line of the stream. Returns whether it is worth keeping in the raw log.
    fn read(&mut self, line: &[u8], transcript: &mut Transcript) -> bool;

    /// Takes what the program tells outside its stream. Returns how soon to look again.
    fn look_around(&mut self, _talk: &mut Transcript) -> Option<Duration> {
        None
    }

    /// The program has exited, and this is the end of its standard error.
    fn conclude(&mut self, _agent: &Agent, _stderr: &str, _talk: &mut Transcript) {}
}

/// What the stream has shown so far.
#[derive(Default)]
struct Transcript {
    /// The conversation, for the log, since it was last taken.
    lines: Vec<String>,
    doing: Option<String>,
    last_warning: String,
    last_message: String,
    /// Of this run alone.
    usage: Usage,
    /// The program's running totals before this run, and after it.
    totals_before: Usage,
    totals: Option<Usage>,
    session: Option<String>,
    /// Whether the model was reached at all.
    has_begun: bool,
    is_finished: bool,
    /// What the run comes to, whatever its exit code, unless the agent has reported.
    fault: Option<Exit>,
    /// The fault leaves no point in going on.
    is_hopeless: bool,
}

impl Transcript {
    fn says(&mut self, message: &str) {
        if !message.trim().is_empty() {
            self.last_message = message.to_owned();
            self.doing = Some(text::gist(message, 160));
            self.lines.push(format!("{}\n", text::plain(message.trim())));
        }
    }

    fn calls(&mut self, tool: &str, input: &Value) {
        let keys = ["command", "file_path", "path", "pattern", "url", "query", "text", "reason", "goal", "result"];
        let main = keys.iter().find_map(|key| input.get(key)?.as_str()).or(input.as_str());
        let call = format!("{tool} {}", text::gist(&main.map_or_else(|| input.to_string(), str::to_owned), 300));
        self.lines.push(format!("\x1b[36m> {call}\x1b[0m"));
        // The board's own tools already change the card.
        if !tool.starts_with("task_") {
            self.doing = Some(call);
        }
    }

    fn gets(&mut self, output: &str, is_error: bool) {
        let colour = if is_error { 31 } else { 2 };
        let more = output.trim().lines().count().saturating_sub(RESULT_LINES);
        let shown =
            output.trim().lines().take(RESULT_LINES).map(|line| text::plain(text::head(line, 300)).into_owned());
        let lines = shown.chain((more > 0).then(|| format!("({more} more lines)")));
        self.lines.extend(lines.map(|line| format!("\x1b[{colour}m  {line}\x1b[0m")));
    }

    fn warns(&mut self, warning: &str) {
        if std::mem::replace(&mut self.last_warning, warning.to_owned()) != warning {
            self.lines.push(format!("\x1b[33m! {}\x1b[0m", text::gist(warning, 500)));
        }
    }

    /// Sorts an error from the model's server by its HTTP status.
    fn fails(&mut self, status: Option<u16>, message: &str, login: &str) {
        self.warns(message);
        let message = text::gist(message, 500);
        self.fault = Some(match status {
            Some(429 | 529) => Exit::RateLimited { until: None },
            Some(401..=403) => {
                Exit::CannotLaunch(format!("the agent is not logged in, or was refused: {message}; {login}"))
            }
            _ => Exit::Crashed(message),
        });
    }
}

/// The variables that tie the MCP server to this attempt. Codex passes on none by itself.
fn server_environment(job: &Job) -> BTreeMap<String, String> {
    let config = job
        .inherited("XDG_CONFIG_HOME")
        .and_then(|path| Some(("XDG_CONFIG_HOME".to_owned(), path.into_string().ok()?)));
    job.variables.clone().into_iter().filter(|(name, _)| name != "DAGBOARD_ANSWER").chain(config).collect()
}

/// What an agent's `tools` promise that its program cannot enforce.
pub fn caveat(agent: &Agent) -> Option<String> {
    match agent.kind {
        AgentKind::Command => agent.tools.as_ref().map(|_| "`tools` cannot be enforced on a command agent".to_owned()),
        AgentKind::Claude => claude::caveat(agent),
        AgentKind::Codex => codex::caveat(agent),
    }
}

pub fn run(attempt: &mut Attempt, agent: &AgentJob) -> Result<Ending, Exit> {
    let job = attempt.job;
    let program = program(job, &agent.settings);
    let adapter = || -> Option<Box<dyn Adapter>> {
        match agent.settings.kind {
            AgentKind::Claude => Some(Box::<claude::Claude>::default()),
            AgentKind::Codex => Some(Box::new(codex::Codex::new(job))),
            AgentKind::Command => None,
        }
    };
    let mut stream = Log::new(attempt.job.file(AttemptFile::Stream));
    let mut resume = agent.resume.as_ref();
    while let Some(adapter) = adapter() {
        let argv = [program.clone(), adapter.args(attempt.job, agent, resume.map(|resume| &resume.session))].concat();
        let transcript = Transcript {
            totals_before: resume.map(|resume| resume.session.totals).unwrap_or_default(),
            ..Transcript::default()
        };
        let mut listener = Listener {
            adapter,
            agent,
            transcript,
            log: &mut attempt.log,
            stream: &mut stream,
            lines: Lines::default(),
            stderr: Tail::new(2000),
            told: Usage::default(),
            is_overspent: false,
        };
        let brief = resume.map_or(&job.brief, |resume| &resume.brief);
        let ran = launch(attempt.keeper, attempt.job, &attempt.folder, &argv, brief, &mut listener)?;
        let Listener { mut adapter, mut transcript, stderr, .. } = listener;
        adapter.conclude(&agent.settings, &stderr.text(), &mut transcript);
        if resume.take().is_some() && !transcript.has_begun && ran.cut.is_none() && !ran.status.success() {
            attempt.log.line("[dagboard] the earlier conversation cannot be resumed, so this starts from the brief");
            continue;
        }
        let exit = match (exit_of(ran, &stderr.text()), transcript.fault) {
            (_, Some(fault)) if matches!(ran.cut, None | Some(CutShort::Aborted)) => fault,
            (Exit::Success, _) if !transcript.is_finished => {
                Exit::Crashed("the agent exited without finishing its turn".to_owned())
            }
            (Exit::Crashed(error), _) if error.contains("MCP server") => Exit::CannotLaunch(tools_missing(&error)),
            (exit, _) => exit,
        };
        let session = transcript.session.zip(transcript.totals).map(|(id, totals)| Session {
            agent: agent.name.clone(),
            id,
            totals,
        });
        return Ok(Ending {
            exit,
            said: WorkerOutput::from_message(&transcript.last_message),
            metered: transcript.usage,
            session,
            ..Ending::default()
        });
    }
    attempt.run_worker(&[program, agent.settings.args.clone()].concat())
}

/// A relative program belongs to the project, wherever the task runs.
fn program(job: &Job, agent: &Agent) -> Vec<String> {
    let mut argv = agent.command.clone();
    if let Some(first) = argv.first_mut().filter(|first| first.contains('/') && job.paths.root.join(first).exists()) {
        *first = job.paths.root.join(first.trim_start_matches("./")).display().to_string();
    }
    argv
}

fn denied(what: &str) -> Exit {
    Exit::Asks(format!(
        "The agent was denied permission ({}), and stopped. Allow it with `tools` or `args` in the agent's settings, or say how to do without, then unblock this task.",
        text::gist(what, 200)
    ))
}

fn tools_missing(detail: &str) -> String {
    format!(
        "the board's tools did not load in the agent ({detail}); check that `dagboard mcp` runs, and that the program's policy allows MCP servers"
    )
}

struct Listener<'a> {
    adapter: Box<dyn Adapter>,
    agent: &'a AgentJob,
    transcript: Transcript,
    log: &'a mut Log,
    stream: &'a mut Log,
    lines: Lines,
    stderr: Tail,
    /// The usage that the host has heard of.
    told: Usage,
    is_overspent: bool,
}

impl Listener<'_> {
    /// Returns whether the run has just gone over its budget.
    fn meter(&mut self, keeper: &mut Keeper) -> bool {
        // A run's last figures go with its end, so that work which is finished is not interrupted for them.
        if self.transcript.usage == self.told || self.transcript.is_finished {
            return false;
        }
        self.told = self.transcript.usage;
        keeper.tell(KeeperUpdate::Metered(self.told));
        let gauges = self.agent.allowance.gauges(self.told, Millis::ZERO);
        self.is_overspent = keeper.control.report.is_none() && gauges.iter().any(|gauge| gauge.used >= gauge.limit);
        self.is_overspent
    }
}

impl Observer for Listener<'_> {
    fn stdout(&mut self, bytes: &[u8], keeper: &mut Keeper) {
        for line in self.lines.push(bytes) {
            if self.adapter.read(&line, &mut self.transcript) {
                self.stream.write(&line);
            }
        }
        for line in self.transcript.lines.drain(..) {
            self.log.line(&line);
        }
        if let Some(doing) = self.transcript.doing.take() {
            keeper.tell(KeeperUpdate::Progress(doing));
        }
    }

    fn stderr(&mut self, bytes: &[u8]) {
        self.log.write(bytes);
        self.stderr.push(bytes);
    }

    fn tick(&mut self, now: Instant, keeper: &mut Keeper) -> Option<Instant> {
        self.log.tick(now);
        self.stream.tick(now);
        let next_look = self.adapter.look_around(&mut self.transcript).map(|delay| now + delay);
        let abort = self.meter(keeper).then_some(now);
        [self.log.deadline(), self.stream.deadline(), next_look, abort].into_iter().flatten().min()
    }

    fn wants_abort(&self) -> bool {
        self.transcript.is_hopeless || self.is_overspent
    }
}
