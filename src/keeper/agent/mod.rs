//! Agent programs. The keeper holds a conversation with one for a whole attempt, in that program's [`Dialect`].

mod acp;
mod charge;
mod claude;
mod codex;
mod conversation;
mod guard;
mod lines;
mod patience;
mod requests;
mod rpc;
mod transcript;
mod turn_end;

use super::attempt::{Attempt, exit_of, launch};
use super::job::JobSteps;
use super::log::Log;
use super::{CutShort, briefing};
use crate::base::paths::AttemptFile;
use crate::base::text::DENIAL_START;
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
    /// The policy that is put round the program.
    fn enclosing_policy(self) -> Option<&'a Policy> {
        self.policy.filter(|_| !self.agent.settings.facts().confines_itself)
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

    /// Answers the request that was queued with `id`, with a decision for each thing that it asked.
    fn reply(&mut self, id: &Value, decisions: &[Decision], transcript: &mut Transcript);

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

/// The command that opens a conversation in the program's own interface, if that is known.
pub fn takeover_command(agent: &Agent, root: &Path, session: &str) -> Option<Vec<String>> {
    let resume = agent.facts().resume_word?;
    let mut program = program(root, agent);
    program.retain(|word| !matches!(word.as_str(), "acp" | "--acp" | "--experimental-acp"));
    let (args, model) = if agent.kind == AgentKind::Codex { codex::takeover_args(agent) } else { Default::default() };
    let model = model.or(agent.model.clone()).into_iter().flat_map(|model| ["--model".to_owned(), model]);
    Some(program.into_iter().chain(args).chain(model).chain([resume, session].map(str::to_owned)).collect())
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
    let timeout = if let Some(CutShort::TimedOut(timeout)) = ran.cut { Some(timeout.duration()) } else { None };
    let mut end = conversation.finish(&attempt.keeper.control, timeout);
    guard.remove_stand_ins();
    let was_let_go = end.was_closed && ran.cut == Some(CutShort::Aborted);
    ran.cut.take_if(|_| was_let_go);
    let is_of_login = end.transcript.end.is_of_login();
    if resume.is_some() && !end.transcript.has_begun && ran.cut.is_none() && !is_of_login {
        return Ok(None);
    }
    let metered = charge::of(agent, &end.transcript, timeout.is_some());
    let is_programs_word = matches!(ran.cut, None | Some(CutShort::Aborted)) || timeout.is_some() && is_of_login;
    let stated = std::mem::take(&mut end.transcript.end).into_exit(setting).filter(|_| is_programs_word);
    let exit = match stated.unwrap_or_else(|| if was_let_go { Exit::Success } else { exit_of(&ran, &end.stderr) }) {
        Exit::Success if !end.was_closed => Exit::Crashed("the agent exited without finishing its turn".to_owned()),
        Exit::Success if end.is_unreported => Exit::Unreported,
        exit => exit,
    };
    attempt.has_edited = end.transcript.has_edited;
    let totals = end.transcript.totals;
    let id = end.transcript.session.or(resume.map(|resume| resume.session.id.clone()));
    let session = id.map(|id| Session { agent: agent.name.clone(), id, totals });
    Ok(Some(Ending {
        exit,
        said: end.said,
        metered,
        quota: end.transcript.quota,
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
