//! `demo`: the shipped examples, run in a temporary folder.

use super::args::PlanArgs;
use super::headless::HeadlessOptions;
use super::{Project, hosting, output, tour};
use crate::base::error::{Code, Error, Result};
use crate::base::paths::{BoardPaths, SETTINGS_FILE};
use crate::board::Board;
use crate::board::away::Need;
use crate::board::plans::{TaskSpec, Work, Workspace};
use crate::engine::command::{Cancel, Command, MissionAction, NewTask, Steer, Unblock};
use crate::git::{Git, GitResult};
use crate::protocol::host::Request;
use crate::ui::{Guide, QuitChoice};
use std::io::Write;
use std::path::Path;

const RELEASE: [(&str, &str); 1] = [("plan.yaml", include_str!("../../examples/release/plan.yaml"))];
const TOUR: [(&str, &str); 7] = [
    // What the tasks of the release plan leave in the folder.
    (".gitignore", "hello.sh\nNOTES.md\nsoak.pid\nrelease.tar\n"),
    ("colleague.sh", include_str!("../../examples/tour/colleague.sh")),
    ("dagboard.toml", include_str!("../../examples/tour/dagboard.toml")),
    ("agent.sh", include_str!("../../examples/tour/agent.sh")),
    ("acp.sh", include_str!("../../examples/tour/acp.sh")),
    ("greet.sh", include_str!("../../examples/tour/greet.sh")),
    ("test.sh", include_str!("../../examples/tour/test.sh")),
];
const TUNE: [(&str, &str); 5] = [
    ("plan.yaml", include_str!("../../examples/tune/plan.yaml")),
    ("dagboard.toml", include_str!("../../examples/tune/dagboard.toml")),
    ("coordinator.sh", include_str!("../../examples/tune/coordinator.sh")),
    ("score.sh", include_str!("../../examples/tune/score.sh")),
    ("keep.sh", include_str!("../../examples/tune/keep.sh")),
];

pub fn run(headless: bool, mission: bool) -> Result<Code> {
    let headless = headless || !hosting::has_terminal();
    let unwritable =
        |error| Error::storage(format!("cannot set up the demo in a temporary folder: {error}")).hint("check TMPDIR");
    let folder = tempfile::Builder::new().prefix("dagboard-demo-").tempdir().map_err(unwritable)?;
    let is_tour = !headless && !mission;
    // The examples pause so that a person can watch, unless this file is there.
    let files = if mission { &TUNE[..] } else { &RELEASE[..] }
        .iter()
        .chain(headless.then_some(&("hurry", "")))
        .chain(TOUR.iter().filter(|_| is_tour));
    for (name, text) in files {
        std::fs::write(folder.path().join(name), text).map_err(unwritable)?;
    }
    // Its workers are the scripts above, so it can do without.
    if crate::sandbox::self_test().is_err() {
        let settings = std::fs::File::options().create(true).append(true).open(folder.path().join(SETTINGS_FILE));
        settings.and_then(|mut file| file.write_all(b"\n[sandbox]\nenabled = false\n")).map_err(unwritable)?;
    }
    if mission {
        commit_all(folder.path()).map_err(|fault| {
            Error::refused(format!("this demo needs git: {fault}")).hint("`dagboard demo` does not")
        })?;
    }
    let has_tour = is_tour && commit_all(folder.path()).is_ok();
    let lacks_git: Guide = |_| "The tour of an agent's work needs git, which is not here.".to_owned();
    let guide = is_tour.then_some(if has_tour { tour::guide } else { lacks_git });
    let mut project = Project::at(BoardPaths::at(folder.path().canonicalize().map_err(unwritable)?));
    let (plan, _) =
        crate::cli::plans::load(&project, &PlanArgs { plan: folder.path().join("plan.yaml"), agent: None })?;
    let started = hosting::start(&mut project, plan, None, Some(4), false)?;
    if headless {
        let code = started.follow(&mut project, HeadlessOptions { stays_for_answers: true, answer: Some(answer) });
        if mission {
            say_where(folder);
        }
        return code;
    }
    if has_tour {
        project.client.command(colleague())?;
    }
    let choice = started.show(&mut project, guide);
    if choice == Ok(QuitChoice::Background) {
        output::say(format!("the demo stays in {0}; use `dagboard -C {0}`", folder.keep().display()));
        hosting::part(&project, QuitChoice::Background, None)?;
    } else {
        project.client.request(Request::Stop { interrupt: true })?;
        project.release();
        if mission {
            say_where(folder);
        }
    }
    choice.map(|_| Code::Success)
}

/// The work that the person's own will clash with.
fn colleague() -> NewTask {
    let spec = TaskSpec {
        title: Some("Welcome a visitor".to_owned()),
        workspace: Workspace::Worktree,
        verify: vec!["sh test.sh".to_owned()],
        ..TaskSpec::new(Work::Shell("sh colleague.sh".to_owned()))
    };
    NewTask { id: Some("welcome".to_owned()), spec, ..NewTask::default() }
}

fn commit_all(folder: &Path) -> GitResult<()> {
    let git = Git::unattended(folder);
    git.run(&["init", "--quiet", "--initial-branch=main"])?;
    // The merge is the demo's own, so it needs no name and no key of the person's.
    for (key, value) in [("user.name", "dagboard demo"), ("user.email", "demo@localhost"), ("commit.gpgSign", "false")]
    {
        git.run(&["config", key, value])?;
    }
    git.run(&["add", "--all"])?;
    let commit = git.commit_tree(&git.run(&["write-tree"])?, &[], "Start the demo", false)?;
    git.run(&["update-ref", "HEAD", &commit]).map(drop)
}

/// The mission's work is left to be merged, so its folder stays.
fn say_where(folder: tempfile::TempDir) {
    output::say(format!(
        "the demo stays in {0}; `dagboard -C {0} merge --mission tune` takes its work",
        folder.keep().display()
    ));
}

/// Takes the first option of a question, and approves whatever else is asked.
fn answer(board: &Board, need: Need) -> Command {
    let name = need.name(board);
    match need.task().and_then(|ix| board[ix].block()) {
        Some(block) => Unblock { task: name, context: block.options().first().cloned(), question: None }.into(),
        None if need.task().is_some() => Cancel { tasks: vec![name], cascade: true, reason: None }.into(),
        None => Steer { name, action: MissionAction::Approve }.into(),
    }
}
