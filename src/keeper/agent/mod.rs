//! Agent programs. The keeper holds a conversation with one for a whole attempt, in that program's [`Dialect`].

mod acp;
mod claude;
mod codex;
mod conversation;
mod guard;
mod requests;
mod rpc;
mod transcript;

use super::attempt::{Attempt, exit_of, launch};
use super::job::JobSteps;
use super::log::Log;
use super::{CutShort, briefing};
use crate::base::paths::AttemptFile;
use crate::base::text::{self, DENIAL_START};
use crate::board::steering::{Act, Asked, Decision, Permission};
use crate::board::task::Session;
use crate::engine::attempts::keepers::{Ending, Exit};
use crate::protocol::job::{AgentJob, Job, Resumption};
use crate::sandbox::Policy;
use crate::settings::{Agent, AgentKind};
use conversation::Conversation;
use guard::Guard;
use serde_json::Value;
use std::collections::BTreeMap;
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Duration;
use transcript::Transcript;

/// The name under which the board's MCP server is attached.
const SERVER: &str = "board";
/// How long a busy machine may take to start that server.
const STARTUP: Duration = Duration::from_secs(60);

/// What one run of a program starts from.
#[derive(Clone, Copy)]
struct Setting<'a> {
    job: &'a Job,
    agent: &'a AgentJob,
    guard: &'a Guard,
    policy: Option<&'a Policy>,
    /// The conversation to go on with.
    resume: Option<&'a Session>,
    brief: &'a str,
}

impl<'a> Setting<'a> {
    /// The policy that is put round the program. Codex's own sandbox cannot start inside another, so it is given the
    /// policy for its commands instead.
    fn enclosing_policy(self) -> Option<&'a Policy> {
        self.policy.filter(|_| self.agent.settings.kind != AgentKind::Codex)
    }

    /// Why no grant could make what is `asked` work, if it is an edit that the sandbox would stop.
    fn denied_by_sandbox(self, asked: &Asked) -> Option<String> {
        let (Some(policy), Asked::Permission(Permission { act: Act::Edit { paths, .. }, .. })) =
            (self.enclosing_policy(), asked)
        else {
            return None;
        };
        let path = paths.iter().map(|path| self.guard.folder().join(path)).find(|path| !policy.may_write(path))?;
        Some(match path.starts_with(self.guard.folder()) {
            true => format!("{DENIAL_START}{} (`edit` in the agent's `tools` allows it)", path.display()),
            false => policy.denial(&path),
        })
    }
}

/// How one kind of program is started, understood and spoken to. What it sends goes to the transcript's outbox.
trait Dialect {
    /// Adds the arguments and the variables that the program needs.
    fn prepare(&self, command: &mut Command);

    /// Sends what comes first, which leads to the brief being given.
    fn open(&mut self, transcript: &mut Transcript);

    /// Takes one line of the stream. Returns whether it is worth keeping in the raw log.
    fn read(&mut self, line: &[u8], transcript: &mut Transcript) -> bool;

    /// Starts a turn with `text`, or adds it to the running one. `message` is what to note once it is heard.
    fn say(&mut self, text: &str, message: Option<u64>, transcript: &mut Transcript);

    /// Sends what `say` has gathered, for a program that takes one prompt a turn.
    fn flush(&mut self, _transcript: &mut Transcript) {}

    /// Asks for the running turn to end at once.
    fn interrupt(&mut self, transcript: &mut Transcript);

    /// Answers the request that was queued with `key`, with a decision for each thing that it asked.
    fn reply(&mut self, key: &Value, decisions: &[Decision], transcript: &mut Transcript);

    /// How long it gets to exit once its input is closed, if it cannot be trusted to.
    fn patience(&self) -> Option<Duration> {
        None
    }

    /// The program has exited, and this is the end of its standard error.
    fn conclude(&mut self, _stderr: &str, _transcript: &mut Transcript) {}
}

/// What an agent's settings promise that its program cannot keep.
pub fn caveats(agent: &Agent) -> Vec<String> {
    let unenforced = match agent.kind {
        AgentKind::Command => agent.tools.as_ref().map(|_| "`tools` cannot be enforced on a command agent, except that the sandbox lets it write only with `edit` or `shell`".to_owned()),
        AgentKind::Claude => claude::caveat(agent),
        AgentKind::Codex => codex::caveat(agent),
        AgentKind::Acp => acp::caveat(agent),
    };
    Vec::from_iter(unenforced)
}

/// The oldest version of the agent's program that the tests have run.
pub fn tested_version(agent: &Agent) -> Option<[u32; 3]> {
    match agent.kind {
        AgentKind::Claude => Some([2, 1, 358]),
        AgentKind::Codex => Some([0, 177, 3]),
        AgentKind::Acp => acp::Program::of(agent).tested_version(),
        AgentKind::Command => None,
    }
}

/// The command that opens a conversation in the program's own interface, if that is known.
pub fn takeover_command(agent: &Agent, root: &Path, session: &str) -> Option<Vec<String>> {
    let program = program(root, agent);
    let (program, args) = match agent.kind {
        AgentKind::Claude => (program, claude::takeover_args(agent, session)),
        AgentKind::Codex => (program, codex::takeover_args(agent, session)),
        AgentKind::Acp => acp::Program::of(agent).takeover(agent, program, session)?,
        AgentKind::Command => return None,
    };
    Some([program, args].concat())
}

pub fn run(attempt: &mut Attempt, agent: &AgentJob) -> Result<Ending, Exit> {
    let job = attempt.job;
    if agent.settings.kind == AgentKind::Command {
        return attempt.run_worker(&[program(&job.paths.root, &agent.settings), agent.settings.args.clone()].concat());
    }
    let mut stream = Log::new(job.file(AttemptFile::Stream), attempt.keeper.mask.clone());
    if let Some(resume) = &agent.resume {
        if let Some(ending) = converse(attempt, agent, Some(resume), &mut stream)? {
            return Ok(ending);
        }
        attempt.log.line("[dagboard] the earlier conversation cannot be resumed, so this starts from the brief");
    }
    converse(attempt, agent, None, &mut stream).map(Option::unwrap_or_default)
}

/// `None` if the program no longer has the conversation to `resume`.
fn converse(
    attempt: &mut Attempt,
    agent: &AgentJob,
    resume: Option<&Resumption>,
    stream: &mut Log,
) -> Result<Option<Ending>, Exit> {
    let job = attempt.job;
    let guard = Guard::new(job, agent, &attempt.folder);
    let brief = resume.map_or(&job.brief, |resume| &resume.brief);
    let policy = attempt.policy.as_ref();
    let setting = Setting { job, agent, guard: &guard, policy, resume: resume.map(|resume| &resume.session), brief };
    let dialect: Box<dyn Dialect> = match agent.settings.kind {
        AgentKind::Codex => codex::dialect(setting),
        AgentKind::Acp => Box::new(
            acp::Acp::new(setting)
                .map_err(|error| Exit::CannotLaunch(format!("a temporary folder cannot be made: {error}")))?,
        ),
        AgentKind::Claude | AgentKind::Command => Box::new(claude::Claude::new(setting)),
    };
    let program = program(&job.paths.root, &agent.settings);
    let mut worker = job.command(&program, &attempt.folder, setting.enclosing_policy()).map_err(Exit::CannotLaunch)?;
    dialect.prepare(worker.command.stdin(Stdio::piped()));
    briefing::keep_copy(job, brief);
    let mut conversation = Conversation::new(setting, dialect, &mut attempt.log, stream);
    let mut ran = launch(attempt.keeper, job, worker, &program[0], &mut conversation)?;
    let end = conversation.finish();
    guard.remove_stand_ins();
    let was_let_go = end.was_closed && ran.cut == Some(CutShort::Aborted);
    ran.cut.take_if(|_| was_let_go);
    if resume.is_some() && !end.transcript.has_begun && ran.cut.is_none() {
        return Ok(None);
    }
    let exit = match (exit_of(&ran, &end.stderr), end.transcript.fault) {
        (_, Some(fault)) if matches!(ran.cut, None | Some(CutShort::Aborted)) => fault,
        _ if was_let_go => Exit::Success,
        (Exit::Success, _) if !end.was_closed => {
            Exit::Crashed("the agent exited without finishing its turn".to_owned())
        }
        (exit, _) => exit,
    };
    let exit = match exit {
        Exit::Crashed(error) if error.contains("MCP server") => Exit::CannotLaunch(tools_missing(&error)),
        Exit::Denied(permission) => setting.denied_by_sandbox(&Asked::Permission(permission.clone())).map_or(
            Exit::Denied(permission),
            |denial| {
                Exit::Asks(format!(
                    "The agent stopped, as {denial}. Allow that, or say how to do without, then unblock this task."
                ))
            },
        ),
        exit => exit,
    };
    let totals = end.transcript.totals;
    let session = end.transcript.session.map(|id| Session { agent: agent.name.clone(), id, totals });
    Ok(Some(Ending {
        exit,
        said: end.said,
        metered: end.transcript.usage,
        session,
        heard: end.heard,
        ..Ending::default()
    }))
}

/// The variables that tie the MCP server to this attempt. Codex passes on none by itself.
fn server_environment(job: &Job) -> BTreeMap<String, String> {
    let config = job
        .inherited("XDG_CONFIG_HOME")
        .and_then(|path| Some(("XDG_CONFIG_HOME".to_owned(), path.into_string().ok()?)));
    job.variables.clone().into_iter().filter(|(name, _)| name != "DAGBOARD_ANSWER").chain(config).collect()
}

/// A relative program belongs to the project, wherever the task runs.
fn program(root: &Path, agent: &Agent) -> Vec<String> {
    let mut argv = agent.command.clone();
    if let Some(first) = argv.first_mut().filter(|first| first.contains('/') && root.join(first).exists()) {
        *first = root.join(first.trim_start_matches("./")).display().to_string();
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
