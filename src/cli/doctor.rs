//! `doctor`: what is wrong or missing, and how to mend it.

use super::args::Json;
use super::roster::{installed_version, locate};
use super::{Project, output};
use crate::base::error::{Code, Error, Result};
use crate::base::text::{counted, gist};
use crate::base::{commands, sys};
use crate::board::event_kind::EventKind;
use crate::git::Git;
use crate::host::{Lock, check_versions};
use crate::settings::{Agent, Settings};
use crate::{sandbox, store};
use serde::Serialize;
use std::path::Path;

const MENDING: &str = "run `dagboard stop`; the next open mends it from the other copy";

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
enum Health {
    Ok,
    /// Missing, but nothing here asks for it.
    Note,
    Problem,
}

#[derive(Serialize)]
struct Finding {
    subject: String,
    health: Health,
    detail: String,
}

fn finding(subject: impl Into<String>, result: Result<String, String>, if_bad: Health) -> Finding {
    let (health, detail) = result.map_or_else(|fault| (if_bad, fault), |detail| (Health::Ok, detail));
    Finding { subject: subject.into(), health, detail }
}

pub fn run(project: &mut Project, salvage: bool, json: Json) -> Result<Code> {
    let board = check_board(project, salvage);
    let mut code = board.as_ref().map_or(Code::Storage, |_| Code::Success);
    let mut findings = vec![finding("board", board.map_err(|error| error.sentence()), Health::Problem)];
    match project.settings() {
        Ok(settings) => findings.extend(check_settings(project, &settings)),
        Err(error) => findings.push(finding("settings", Err(error.to_string()), Health::Problem)),
    }
    findings.push(finding("git", check_git(project), Health::Note));
    findings.extend(check_processes());
    findings.push(finding("diagnostic log", Ok(describe_log(project)), Health::Ok));
    if code == Code::Success && findings.iter().any(|finding| finding.health == Health::Problem) {
        code = Code::Refused;
    }
    if json.json {
        output::json(&findings);
        return Ok(code);
    }
    for Finding { subject, health, detail } in findings {
        let label = match health {
            Health::Ok => "ok",
            Health::Note => "note",
            Health::Problem => "PROBLEM",
        };
        output::field(label, Some(format!("{subject}: {detail}")));
    }
    Ok(code)
}

fn check_board(project: &mut Project, salvage: bool) -> Result<String> {
    let paths = project.paths.clone();
    if !paths.exists() {
        return Ok(format!("none yet in {}", paths.root.display()));
    }
    check_versions(&paths)?;
    let faults = store::audit(&paths)?;
    let host = match project.client.lasting_host() {
        Err(_) if salvage => {
            project.only_for_people("salvage the board")?;
            let lock =
                Lock::take(&paths)?.ok_or_else(|| Error::refused("the board has a host").hint("end it first"))?;
            output::remark("salvaged", store::salvage(&paths)?);
            drop(lock);
            None
        }
        host => host?,
    };
    if let (Some(fault), Some(_)) = (faults.first(), host) {
        return Err(Error::storage(fault).hint(MENDING));
    }
    let board = project.archive()?;
    // A bundle that could not be read has been noted, and the next open mends it.
    if store::shelf::is_marked_damaged(&paths) {
        if host.is_some() {
            return Err(Error::storage(format!("{} is corrupt", paths.shelf().display())).hint(MENDING));
        }
        project.open_work()?;
    }
    if host.is_some()
        && let Some(trouble) = &board.setup.trouble
    {
        output::remark("warning", trouble);
    }
    let host = host.map_or("no host".to_owned(), |pid| format!("hosted by process {pid}"));
    Ok(format!(
        "{} and {} in two sound copies, {host}",
        counted(board.task_count(), "task"),
        counted(board.seq() as usize, "event")
    ))
}

fn check_settings(project: &Project, settings: &Settings) -> Vec<Finding> {
    let found = |program: &str| locate(program, &project.paths.root).map(|path| path.display().to_string());
    let files: Vec<String> = crate::settings::paths(&project.paths.root)
        .iter()
        .filter(|path| path.exists())
        .map(|path| path.display().to_string())
        .collect();
    let mut findings = vec![finding(
        "settings",
        Ok(if files.is_empty() { "none, and none is needed".to_owned() } else { files.join(", ") }),
        Health::Ok,
    )];
    let built_in = Settings::default().agents;
    for (name, agent) in &settings.agents {
        let if_missing = if built_in.get(name) == Some(agent) { Health::Note } else { Health::Problem };
        let program =
            found(&agent.command[0]).map_err(|fault| format!("{fault}; install it, or set the agent's `command`"));
        let version = program.as_ref().ok().and_then(|path| check_version(name, agent, path.as_ref()));
        findings.push(finding(format!("agent {name}"), program, if_missing));
        findings.extend(version);
    }
    for (name, launcher) in &settings.launchers {
        let tools = found("squeue")
            .and(found("scancel"))
            .and(found("srun"))
            .map_err(|fault| format!("{fault}; install Slurm's client"));
        let tools = crate::keeper::slurm::args::check_args(&launcher.args).and(tools);
        findings.push(finding(format!("launcher {name}"), tools, Health::Problem));
    }
    findings.push(match settings.sandbox.is_enabled {
        true => finding("sandbox", sandbox::describe(), Health::Problem),
        false => {
            finding("sandbox", Err("it is switched off, so agents can write all that you can".to_owned()), Health::Note)
        }
    });
    findings.extend(check_commands(project, settings));
    findings.extend(settings.on_event.iter().map(|hook| finding("on_event", found(&hook[0]), Health::Problem)));
    if settings.on_event.is_none() && settings.notify_on != EventKind::ALERTS {
        let fault = "it picks events for `on_event`, which is not set; give that a command";
        findings.push(finding("notify_on", Err(fault.to_owned()), Health::Note));
    }
    findings.extend(
        crate::ui::check_settings(&settings.screen)
            .into_iter()
            .map(|fault| finding("screen", Err(fault), Health::Problem)),
    );
    findings
}

/// A program with a path may be one that `setup` or the work itself makes, so only those on PATH are looked for.
fn check_commands(project: &Project, settings: &Settings) -> Vec<Finding> {
    let named = settings.defaults.checks.iter().map(|(name, script)| (format!("check {name}"), script));
    let unnamed = settings.defaults.spec.verify.iter().chain(settings.merge.verify.iter().flatten());
    let setup = settings.worktree.setup.iter().map(|script| ("setup".to_owned(), script));
    let look_for_programs = |(subject, script): (String, &String)| {
        let on_path =
            commands::programs(script).into_iter().filter(|program| !program.contains('/') || program.starts_with('/'));
        let missing = on_path.into_iter().find_map(|program| locate(&program, &project.paths.root).err());
        let result =
            missing.map_or(Ok(gist(script, 80)), |fault| Err(format!("{fault}; install it, or change the command")));
        finding(subject, result, Health::Problem)
    };
    named.chain(unnamed.map(|script| ("verify".to_owned(), script))).chain(setup).map(look_for_programs).collect()
}

fn check_version(name: &str, agent: &Agent, program: &Path) -> Option<Finding> {
    // The version of `npx` or of a wrapper says nothing of the agent's.
    let is_wrapped = agent.command.iter().skip(1).any(|word| !word.starts_with('-') && word != "acp");
    let (found, tested) = installed_version(program)
        .zip(agent.facts().tested_version)
        .filter(|(found, tested)| found < tested && !is_wrapped)?;
    let [found, tested] = [found, tested].map(|version| version.map(|number| number.to_string()).join("."));
    Some(finding(
        format!("agent {name}"),
        Err(format!("its program is version {found}, older than the tested {tested}; update it if it misbehaves")),
        Health::Note,
    ))
}

/// Says something only where ending a task's processes is less sure than it could be.
fn check_processes() -> Option<Finding> {
    let (fault, health) = if !sys::can_list_processes() {
        ("they cannot be listed here, so a cancel reaches only a worker's own process group", Health::Problem)
    } else if sys::boot_id().is_none() {
        ("this system does not tell one boot from another, so less is ended after a keeper is killed", Health::Note)
    } else if sys::is_portable() && sys::MarkerFile::lsof().is_none() {
        ("lsof is missing, so a daemon that clears its environment can outlive its task; install it", Health::Note)
    } else {
        return None;
    };
    Some(finding("processes", Err(fault.to_owned()), health))
}

fn describe_log(project: &Project) -> String {
    let path = project.paths.diagnostic_log();
    match path.exists() {
        true => path.display().to_string(),
        false => format!("none; a host started with DAGBOARD_LOG=debug writes {}", path.display()),
    }
}

fn check_git(project: &Project) -> Result<String, String> {
    let version = Git::unattended(&project.paths.root)
        .run(&["version"])
        .map_err(|fault| format!("{fault}; only worktrees need it"))?;
    let numbers: Vec<u32> = version.split([' ', '.']).filter_map(|part| part.parse().ok()).take(2).collect();
    if numbers[..] >= [2, 38][..] {
        Ok(version)
    } else {
        Err(format!("{version} cannot merge worktrees, which needs 2.38"))
    }
}
