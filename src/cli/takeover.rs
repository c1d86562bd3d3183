//! `takeover`: the terminal goes to the agent's own interface, and the person then says what follows.

use super::args::Afterwards;
use super::{Project, output, roster, worktrees};
use crate::base::error::{Error, Result};
use crate::base::sys;
use crate::base::text::shell_word;
use crate::engine::command::{Approve, TakeOver, Unblock};
use crate::keeper::agent::takeover_command;

const WAS_TAKEN_OVER: &str = "A person has worked on this task with you meanwhile. Go on from how things stand now.";

pub fn run(project: &mut Project, id: &str, then: Option<Afterwards>) -> Result<()> {
    project.only_for_people("take over a conversation")?;
    let settings = project.settings()?;
    let (board, ix) = project.find(id)?;
    let task = &board[ix];
    let name = board.full_name(ix);
    let root = project.paths.root.clone();
    let agent = task.agent().and_then(|agent| settings.agents.get(agent));
    // All that can fail is tried before the agent is stopped.
    let argv = agent.and_then(|agent| takeover_command(agent, &root, task.session().unwrap_or_default())).ok_or_else(
        || {
            Error::refused(format!("the board knows no interface of {}'s own to open", board.name(ix)))
                .hint(format!("`dagboard shell {}` opens a shell in its folder", shell_word(id)))
        },
    )?;
    let program = roster::locate(&argv[0], &root).map_err(|fault| Error::refused(fault).hint("put it on your PATH"))?;
    project.order(TakeOver { task: name.clone() })?;

    let workspace = worktrees::folder_of(project, &name)?;
    let folder = task.spec.cwd.as_ref().map_or(workspace.clone(), |cwd| workspace.join(cwd));
    let mut command = std::process::Command::new(program);
    command.args(&argv[1..]).current_dir(&folder).env("PWD", &folder).envs(&task.spec.env);
    // Ctrl-C is for the agent's interface.
    sys::on_signals(&[signal_hook::consts::SIGINT], |_| {});
    let status = command.status().map_err(|error| {
        Error::refused(format!("`{}` cannot be run: {error}", argv[0]))
            .hint(format!("the task stays yours; `dagboard unblock {}` lets it go on", shell_word(id)))
    })?;
    if !status.success() {
        output::remark("warning", format!("`{}` ended with {status}", argv[0]));
    }
    match then.unwrap_or_else(ask) {
        Afterwards::GoOn => {
            project.order(Unblock { task: name, context: Some(WAS_TAKEN_OVER.to_owned()), question: None })
        }
        Afterwards::Gates => project.order(Approve { task: name, question: None }),
        Afterwards::Leave => {
            output::say(format!(
                "{0} stays yours\n  $ dagboard unblock {0}   # let it go on\n  $ dagboard approve {0}   # run its gates",
                shell_word(id)
            ));
            Ok(())
        }
    }
}

fn ask() -> Afterwards {
    loop {
        output::say("What now? Type `go` to let the agent go on, `gates` to run the gates, or Enter to leave it.");
        let line = std::io::stdin().lines().next().and_then(|line| line.ok()).unwrap_or_default();
        match line.trim().to_lowercase().as_str() {
            "go" | "go on" | "go-on" => return Afterwards::GoOn,
            "gates" => return Afterwards::Gates,
            "" | "leave" => return Afterwards::Leave,
            _ => {}
        }
    }
}
