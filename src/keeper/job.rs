//! Making the job for an attempt, and the commands that run in it.

use super::brief::{self, Extras};
use super::{port, relay};
use crate::base::commands;
use crate::base::paths::{AttemptFile, BoardPaths};
use crate::base::secrets::{self, Mask};
use crate::board::merging::Worktree;
use crate::board::plans::TaskSpec;
use crate::board::task::{AnswerKind, Attempt, AttemptKind, AttemptResult, Block, Origin, Outcome, Session, Stall};
use crate::board::{AttemptId, Board, Task, TaskIx};
use crate::engine::attempts::keepers::KeeperControl;
use crate::engine::command::AttemptName;
use crate::protocol::environment::Environment;
use crate::protocol::job::{AgentJob, Job, Protected, Resumption, SandboxJob, Watching, Withdrawn, WorktreeJob};
use crate::sandbox::{Launch, Policy};
use crate::settings::{Agent, AgentKind, Settings, Tool};
use extend::ext;
use std::collections::BTreeSet;
use std::ffi::OsString;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;

/// What makes a process part of an attempt. None of them is passed on from an outer one.
const ATTEMPT_VARIABLES: [&str; 9] = [
    "DAGBOARD_TASK",
    "DAGBOARD_MISSION",
    "DAGBOARD_ATTEMPT",
    "DAGBOARD_WAKE",
    "DAGBOARD_ANSWER",
    "DAGBOARD_MODEL",
    relay::VARIABLE,
    port::VARIABLE,
    MARKER,
];
/// Finds an attempt's processes after its keeper has been killed.
pub(super) const MARKER: &str = "DAGBOARD_MARK";
const ANSWER_BYTES: usize = 64 << 10;

pub fn leave_attempt(command: &mut Command) {
    for name in ATTEMPT_VARIABLES {
        command.env_remove(name);
    }
}

#[ext(pub, name = JobSteps)]
impl Job {
    fn new(
        board: &Board,
        attempt: AttemptId,
        settings: &Settings,
        paths: &BoardPaths,
        binary: &Path,
        environment: Option<Environment>,
    ) -> Job {
        let ix = attempt.task;
        let task = &board[attempt.task];
        let mission = board.mission_of(ix);
        let spec = board.runnable_spec(ix).unwrap_or_else(|_| task.spec.clone());
        let mut agent =
            spec.agent().and_then(|name| Some(agent_job(board, ix, name, settings.agents.get(name)?, settings, paths)));
        let as_command =
            spec.agent().and_then(|name| settings.agents.get(name)).filter(|agent| agent.kind == AgentKind::Command);
        let roster = board.can_spawn(ix).then(|| {
            let search = environment.as_ref().map_or_else(|| std::env::var_os("PATH"), |lent| lent.value_of("PATH"));
            settings
                .installed_agents(&paths.root, search.as_deref())
                .map(|(name, agent)| agent.introduction(name))
                .collect::<Vec<_>>()
        });
        let extras = Extras {
            roster: roster.as_deref(),
            playbook: settings.playbook.as_deref(),
            instructions: spec
                .agent()
                .and_then(|name| settings.agents.get(name))
                .filter(|agent| matches!(agent.kind, AgentKind::Command | AgentKind::Acp))
                .filter(|_| !matches!(task.origin, Origin::Judge { .. } | Origin::Inquiry { .. }))
                .and_then(|agent| agent.instructions.as_deref()),
            is_resumed: false,
        };
        if let Some(resume) = agent.as_mut().and_then(|agent| agent.resume.as_mut()) {
            resume.brief = brief::compose(board, ix, &spec, Extras { is_resumed: true, ..extras });
        }
        let answer = task.latest_answer().filter(|answer| answer.len() < ANSWER_BYTES && !answer.contains('\0'));
        let variables = [
            ("DAGBOARD_BIN", Some(binary.display().to_string())),
            ("DAGBOARD_DIR", Some(paths.dir.display().to_string())),
            ("DAGBOARD_MISSION", Some(board.mission_of(ix).name.clone())),
            ("DAGBOARD_TASK", Some(task.id.clone())),
            ("DAGBOARD_ATTEMPT", Some(task.attempts.len().to_string())),
            ("DAGBOARD_WAKE", Some(task.spawning.wakes.to_string())),
            ("DAGBOARD_ANSWER", answer.map(str::to_owned)),
            ("DAGBOARD_MODEL", as_command.and_then(|agent| agent.model.clone())),
            (MARKER, Some(format!("{}-{}", task.uuid, attempt.serial))),
        ];
        let caller = board.spawner_in_worktree(ix).filter(|_| task.is_delegated() && !spec.in_worktree());
        let caller = caller.or(task.subject().filter(|&about| board.get(about).is_some()));
        let callers_worktree = caller.map(|by| Worktree::alone(board, by).name);
        let watching = (!spec.in_worktree() && caller.is_none()).then(|| watching(board, task)).flatten();
        // The board cannot take a script's tools away, so it keeps those that a person has listed for it.
        let tools = as_command.filter(|it| it.tools.is_some()).or(agent.as_ref().map(|it| &it.settings));
        let may_write_folder =
            task.subject().is_none() && tools.is_none_or(|it| it.has(Tool::Edit) || it.has(Tool::Shell));
        Job {
            sandbox: board.is_confined(ix).then(|| SandboxJob { settings: settings.sandbox.clone(), may_write_folder }),
            is_defined_by_person: board.is_defined_by_person(ix),
            pass_env: settings.passed_to(board, ix),
            attempt,
            uuid: task.uuid,
            number: task.attempts.len(),
            paths: paths.clone(),
            binary: binary.to_owned(),
            brief: brief::compose(board, ix, &spec, extras),
            control: KeeperControl::of(board, ix),
            unchecked: task.unchecked.as_deref().map(|claim| claim.said.clone()),
            has_unjudged_work: task.last_end().is_some_and(|end| !end.result.has_met_gates()),
            check_files: if spec.in_worktree() || watching.is_some() {
                check_files(board, ix, settings)
            } else {
                Vec::new()
            },
            watching,
            withdrawn: withdrawn(task),
            variables: variables.into_iter().filter_map(|(name, value)| Some((name.to_owned(), value?))).collect(),
            environment,
            agent,
            worktree: spec
                .in_worktree()
                .then(|| WorktreeJob { tree: Worktree::of(board, ix), settings: settings.worktree.clone() }),
            callers_worktree,
            is_examiner: task.is_examiner() || task.subject().is_some(),
            protected: mission
                .rubric()
                .filter(|_| matches!(task.origin, Origin::Measure { .. }))
                .map(|rubric| Protected { globs: rubric.protected(), since: mission.created }),
            launcher: spec.launcher.as_ref().and_then(|name| settings.launchers.get(name)).cloned(),
            spec,
        }
    }

    fn file(&self, kind: AttemptFile) -> PathBuf {
        self.paths.attempt_file(self.uuid, self.number, kind)
    }

    /// The entry that the environment of each of its processes has.
    fn marker(&self) -> String {
        format!("{MARKER}={}", self.variables.get(MARKER).map_or("", String::as_str))
    }

    fn name(&self) -> AttemptName {
        let variable = |name| self.variables.get(name).map_or("", String::as_str);
        AttemptName {
            task: format!("{}/{}", variable("DAGBOARD_MISSION"), variable("DAGBOARD_TASK")),
            number: self.number,
        }
    }

    fn mission_variables(&self) -> Vec<(OsString, OsString)> {
        self.environment.as_ref().map_or_else(|| std::env::vars_os().collect(), |it| it.variables().collect())
    }

    /// The names of the secret variables that its processes do not get.
    fn withheld(&self) -> Vec<String> {
        let names =
            self.pass_env.iter().flat_map(|passed| secrets::withheld(self.mission_variables().into_iter(), passed));
        names.filter_map(|name| name.into_string().ok()).filter(|name| !self.spec.env.contains_key(name)).collect()
    }

    fn mask(&self) -> Mask {
        Mask::of(self.mission_variables().into_iter())
    }

    /// A variable as the attempt's processes see it.
    fn inherited(&self, name: &str) -> Option<OsString> {
        self.spec.env.get(name).map(OsString::from).or_else(|| self.of_mission(name))
    }

    /// The same without the task's own `env`.
    fn of_mission(&self, name: &str) -> Option<OsString> {
        match &self.environment {
            Some(environment) => environment.value_of(name),
            None => std::env::var_os(name),
        }
    }

    /// `argv`, ready to run in `folder` with the attempt's environment. The error says why it cannot run.
    fn command<'a>(&self, argv: &[String], folder: &Path, policy: Option<&'a Policy>) -> Result<Launch<'a>, String> {
        let mut launch = launch_for(self, argv, folder, self.inherited("PATH"), policy)?;
        if let Some(passed) = &self.pass_env {
            secrets::withhold(&mut launch.command, self.mission_variables().into_iter(), passed);
        }
        launch.command.envs(&self.spec.env).envs(&self.variables);
        Ok(launch)
    }

    /// One of Slurm's programs. It runs outside the sandbox, and carries the whole environment to the node's keeper.
    fn slurm_command(&self, argv: &[String]) -> Result<Command, String> {
        let search = if self.is_defined_by_person { self.inherited("PATH") } else { self.of_mission("PATH") };
        let mut command = launch_for(self, argv, &self.paths.root, search, None)?.command;
        command.envs(self.spec.env.iter().filter(|_| self.is_defined_by_person)).envs(&self.variables);
        Ok(command)
    }
}

/// With the environment of the job's mission.
fn launch_for<'a>(
    job: &Job,
    argv: &[String],
    folder: &Path,
    search: Option<OsString>,
    policy: Option<&'a Policy>,
) -> Result<Launch<'a>, String> {
    let (program, args) = argv.split_first().ok_or("the command is empty")?;
    // With a full path the standard library can use posix_spawn, which is many times faster than a fork.
    let found = crate::base::sys::find_program(program, search.as_deref(), folder);
    let found = found.or_else(|fault| if program == "sh" { Ok("/bin/sh".into()) } else { Err(fault) })?;
    let mut launch = Launch::new(&found, policy);
    if let Some(environment) = &job.environment {
        launch.command.env_clear().envs(environment.variables());
    }
    leave_attempt(&mut launch.command);
    launch.command.env("PWD", folder).arg0(program).args(args).current_dir(folder).process_group(0);
    Ok(launch)
}

/// A person's own command with no boundaries and no checks is left to do as it likes.
fn watching(board: &Board, task: &Task) -> Option<Watching> {
    let is_writing_agent = board.setup.rules.changes_files(&task.spec) && task.does_the_work();
    let is_protecting =
        board[task.mission].rubric().is_some_and(|rubric| rubric.measure.is_none() && !rubric.protect.is_empty());
    let asks_git = is_writing_agent || task.spec.has_boundaries() || is_protecting && task.does_the_work();
    let (strays, doubts) = (task.strays(), task.doubts());
    let first_started = task.attempts.first().map_or(task.since, |attempt| attempt.started);
    let matters = asks_git || task.spec.has_commands_to_pass() || !strays.is_empty() || !doubts.is_empty();
    matters.then_some(Watching { asks_git, strays, doubts, first_started })
}

/// Of its own checks, those of the tasks that wait for it or for its spawners, and those that the settings have.
fn check_files(board: &Board, ix: TaskIx, settings: &Settings) -> Vec<String> {
    let defaults = &settings.defaults;
    let mut tasks = Vec::from_iter(board.spawners(ix).chain([ix]));
    // In the shared folder a task may be one of very many, each with a check of its own.
    if board[ix].spec.in_worktree() || board[ix].spec.agent().is_some() {
        tasks.extend(board.dependents(&tasks));
    }
    let of_task = |spec: &TaskSpec| {
        defaults.shown_commands(spec).into_iter().map(|command| (spec.cwd.clone(), command)).collect::<Vec<_>>()
    };
    let of_settings = defaults.checks.values().chain(settings.merge.verify.iter().flatten());
    let checks = tasks.iter().map(|&task| &*board[task].spec).chain([&defaults.spec]).flat_map(of_task);
    let checks = BTreeSet::from_iter(checks.chain(of_settings.map(|command| (None, command.clone()))));
    let files = checks.into_iter().flat_map(|(cwd, command)| {
        let place = TaskSpec { cwd, ..TaskSpec::default() };
        commands::executed_files(&command).into_iter().map(move |file| place.rooted(&file))
    });
    BTreeSet::from_iter(files).into_iter().collect()
}

fn withdrawn(task: &Task) -> Option<Withdrawn> {
    if task.spec.artifacts.is_empty() || task.unchecked.is_some() {
        return None;
    }
    let count = task.attempts.iter().take_while(|attempt| attempt.started_seq < task.taken_back.redone).count();
    let (began, ended) = (task.attempts.first()?.started, task.attempts[..count].last()?.end.as_ref()?.at);
    let redo = task.answers.iter().rfind(|answer| answer.kind == AnswerKind::Reopened && answer.after == count);
    Some(Withdrawn { began, ended, at: redo.map_or(ended, |redo| redo.at.max(ended)) })
}

fn agent_job(board: &Board, ix: TaskIx, name: &str, agent: &Agent, all: &Settings, paths: &BoardPaths) -> AgentJob {
    let task = &board[ix];
    let mut settings = agent.clone();
    if task.origin == Origin::Coordinator {
        settings.tools = Some(Vec::new());
        (settings.skills, settings.mcp_servers) = (false, false);
    }
    // Standing instructions on the form of an answer would fight the judge's own prompt.
    if matches!(task.origin, Origin::Judge { .. }) {
        settings.instructions = None;
        // It may work in the person's checkout, and is only to look.
        settings.tools = Some(settings.tools().iter().copied().filter(|tool| *tool != Tool::Edit).collect());
    }
    let mut session = resumable(task, name);
    if let Origin::Inquiry { about, is_for_author, .. } = task.origin {
        (settings.tools, settings.skills, settings.mcp_servers) = (Some(vec![Tool::Read]), false, false);
        settings.instructions.take_if(|_| !is_for_author);
        session = session.or_else(|| resumable(board.get(about).filter(|_| is_for_author)?, name));
    }
    AgentJob {
        name: name.to_owned(),
        permission_timeout: agent.permission_timeout.unwrap_or(all.permission_timeout),
        settings_files: crate::settings::paths(&paths.root),
        settings,
        resume: session.map(|session| Resumption { session, brief: String::new() }),
        allowance: task.live().map(|live| live.allowance).unwrap_or_default(),
        login: board.login_of(name).to_owned(),
    }
}

/// The agent goes on with its own latest conversation, whoever has worked on the task since. After a crash, a refusal
/// or giving up, or once what it built on is taken back, a fresh start is likelier to work.
fn resumable(task: &Task, agent: &str) -> Option<Session> {
    let is_own = |attempt: &&Attempt| attempt.agent.as_deref().is_none_or(|worker| worker == agent);
    let since_redo = task.attempts.iter().rev().filter(|attempt| attempt.started_seq > task.taken_back.outdated);
    let work = since_redo.filter(is_own).filter(|attempt| attempt.kind == AttemptKind::Work);
    let mut ends = work.filter_map(|attempt| attempt.end.as_ref());
    let never_spoke = |result: &AttemptResult| result.failed_to_start() || result.outcome() == Outcome::RateLimited;
    let end = ends.find(|end| !never_spoke(&end.result) || end.session.is_some())?;
    let goes_on = match &end.result {
        AttemptResult::Blocked(Block::Stalled(Stall::Refused(_))) => false,
        result => !matches!(result.outcome(), Outcome::Crashed | Outcome::Failed | Outcome::Cancelled),
    };
    let was_taken_over = task
        .answers
        .last()
        .is_some_and(|answer| answer.block == Some(Block::TakenOver) && answer.after + 1 == task.attempts.len());
    end.session.clone().filter(|session| session.agent == agent && (goes_on || was_taken_over))
}
