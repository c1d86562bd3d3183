//! The verbs that host the board or end its host: `dagboard` itself, `run`, `serve` and `stop`.

use super::args::RunArgs;
use super::headless::{self, HeadlessOptions, Inputs};
use super::{Project, output};
use crate::base::error::{Code, Error, Result};
use crate::base::paths::BoardPaths;
use crate::base::sys::{self, Process};
use crate::base::text::{listed, shell_word};
use crate::base::waiting::{QUIET, Tell};
use crate::board::away::{Item, Need};
use crate::board::plans::Plan;
use crate::board::{Board, TaskIx};
use crate::client::connection::Connection;
use crate::client::host_wait::HostWait;
use crate::client::watch::{Hosting, Update, Watch};
use crate::engine::command::{Submit, SubmitMode};
use crate::git::checkout::unseen_changes;
use crate::host::{HostRole, register};
use crate::keeper::{Ledger, checker};
use crate::present::inbox::item_story;
use crate::protocol::environment::Environment;
use crate::protocol::host::{Request, RunOverrides, Subscription};
use crate::store::{journal, shelf};
use crate::ui::{self, Opening, QuitChoice};
use std::io::IsTerminal;
use std::path::Path;
use std::process::Stdio;
use std::sync::mpsc;
use std::time::{Duration, Instant};

pub const WAITING_FOR_CHECKS: &str = "waiting for the checks of a merge to end";
/// How long a host's process may take to start, or to end.
const PATIENCE: Duration = Duration::from_secs(60);

pub fn has_terminal() -> bool {
    std::io::stdout().is_terminal()
        && std::env::var_os("TERM").is_none_or(|term| term != "dumb")
        && std::fs::File::open("/dev/tty").is_ok()
}

fn check_can_open(project: &Project) -> Result<()> {
    if !has_terminal() {
        return Err(Error::bad_input("the board needs a terminal")
            .hint("use `dagboard list`, `dagboard serve` or `dagboard --help`"));
    }
    project.only_for_people("open the board")
}

pub fn open_all(project: &Project) -> Result<Code> {
    check_can_open(project)?;
    let boards = register::known();
    if boards.is_empty() {
        return Err(Error::refused("you have no board yet").hint("open `dagboard` in a project, and add a task"));
    }
    let start_host = |paths: &BoardPaths| host_in_background(paths, None, |_| {}).map(|()| Vec::new());
    ui::projects::run(&boards, &project.settings()?.screen, &start_host).map(|()| Code::Success)
}

pub fn open(project: &mut Project) -> Result<Code> {
    check_can_open(project)?;
    project.settings()?;
    let watch = Watch::new(&project.paths, Some(HostRole::Lasting { jobs: None, is_server: false }));
    // A board that came with a clone holds somebody else's commands.
    let is_ours = project.paths.exists() && register::has(&project.paths);
    let notices = if is_ours { watch.ensure_host_telling(output::note)?.1 } else { Vec::new() };
    let choice = show(project, watch, Subscription::default(), Opening { news: None, notices, guide: None })?;
    part(project, choice, None).map(|()| Code::Success)
}

pub fn run(project: &mut Project, args: RunArgs) -> Result<Code> {
    let (plan, _) = crate::cli::plans::load(project, &args.plan)?;
    if args.headless || args.wait || !has_terminal() {
        // Another host may start work the moment that it is submitted, so Ctrl-C is caught before that.
        let inputs = Inputs::catching_ctrl_c();
        let options = HeadlessOptions { stays_for_answers: args.wait, answer: None };
        return start(project, plan, Some(&args.plan.plan), args.jobs.get(), args.fresh)?
            .follow_with(project, options, inputs);
    }
    let choice = start(project, plan, Some(&args.plan.plan), args.jobs.get(), args.fresh)?.show(project, None)?;
    part(project, choice, args.jobs.get()).map(|()| Code::Success)
}

/// A plan that has been submitted to a host that will stay for it.
pub struct Started {
    watch: Watch,
    subscription: Subscription,
    /// The journal's length before the plan was submitted.
    offset: u64,
    /// The tasks that the plan changed too late.
    outdated: Vec<TaskIx>,
    message: String,
    warnings: Vec<String>,
}

/// `file` is where the plan was read from.
pub fn start(
    project: &mut Project,
    plan: Plan,
    file: Option<&Path>,
    jobs: Option<usize>,
    fresh: bool,
) -> Result<Started> {
    project.only_for_people("run a plan on this board")?;
    let length = || journal::length(&project.paths.journal());
    let before_hosting = length();
    let watch = Watch::new(&project.paths, Some(HostRole::Lasting { jobs, is_server: false }));
    let (_, mut warnings) = watch.ensure_host_telling(output::note)?;
    // An upgrade rewrites the journal, so only its length afterwards means anything.
    let offset = before_hosting.or_else(length).unwrap_or(0);
    let overrides = RunOverrides { environment: Environment::current(), jobs };
    let command = Submit { plan, mode: if fresh { SubmitMode::Fresh } else { SubmitMode::Run } }.into();
    let reply = project.client.command_with_overrides(command, Some(overrides.clone()))?;
    project.release();
    warnings.extend(reply.warnings);
    warnings.extend(reply.adds_worktree.then(|| unseen_changes(&project.paths.root, file)).flatten());
    Ok(Started {
        watch,
        subscription: Subscription { mission: reply.mission, overrides: Some(overrides), ..Subscription::default() },
        offset,
        outdated: reply.outdated,
        message: reply.message,
        warnings,
    })
}

impl Started {
    pub fn follow(self, project: &mut Project, options: HeadlessOptions) -> Result<Code> {
        self.follow_with(project, options, Inputs::catching_ctrl_c())
    }

    fn follow_with(self, project: &mut Project, options: HeadlessOptions, inputs: Inputs) -> Result<Code> {
        output::say(self.message);
        output::warnings(&self.warnings);
        let code = headless::run(project, self.watch, self.subscription, self.offset, options, inputs)?;
        if !matches!(code, Code::Success | Code::Refused) || self.outdated.is_empty() {
            return Ok(code);
        }
        let (board, ()) = project.look_up(|board| board.has_tasks(self.outdated.iter().copied()))?;
        let is_outdated = |ix: &&TaskIx| board[**ix].is_done() && board[**ix].newer_revision().is_some();
        let names = Vec::from_iter(self.outdated.iter().filter(is_outdated).map(|&ix| board.name(ix)));
        let Some(first) = names.first() else { return Ok(code) };
        output::say(format!(
            "\nThe plan has changed since the work of {}, so it is not done as it stands. Redo that and run the plan again, or start afresh:\n  $ dagboard redo {} --context \"WHAT CHANGED\"\n  $ dagboard run PLAN --fresh",
            listed(&names, 10),
            shell_word(first)
        ));
        Ok(Code::Held)
    }

    pub fn show(self, project: &mut Project, guide: Option<ui::Guide>) -> Result<QuitChoice> {
        show(
            project,
            self.watch,
            self.subscription,
            Opening { news: Some(self.message), notices: self.warnings, guide },
        )
    }
}

fn show(project: &mut Project, watch: Watch, subscription: Subscription, opening: Opening) -> Result<QuitChoice> {
    let is_tour = opening.guide.is_some();
    let choice = ui::run(
        &project.paths,
        &project.settings()?.screen,
        &watch,
        Subscription { everything: true, ..subscription },
        opening,
    )?;
    if choice == QuitChoice::StopWork {
        output::say("stopping the work");
        project.client.request(Request::Stop { interrupt: true })?;
        output::say(if is_tour { "stopped" } else { "stopped; `dagboard` takes it up again" });
    }
    Ok(choice)
}

/// Hands the board to a host in the background, if that is how the screen was left.
pub fn part(project: &Project, choice: QuitChoice, jobs: Option<usize>) -> Result<()> {
    if choice != QuitChoice::Background {
        return Ok(());
    }
    host_in_background(&project.paths, jobs, output::note)?;
    output::say("the work goes on in the background: `dagboard` comes back to it, and `dagboard stop` ends it");
    Ok(())
}

fn host_in_background(paths: &BoardPaths, jobs: Option<usize>, mut tell: Tell) -> Result<()> {
    let mut command = sys::own_command();
    command.arg("-C").arg(&paths.root).args(["serve", "--until-done", "--detach"]);
    command.args(jobs.map(|jobs| format!("--jobs={jobs}")));
    let spawned = command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null()).spawn();
    let failed = |cause: String| {
        Error::storage(format!("the background host did not start ({cause})"))
            .hint("running tasks go on; run `dagboard serve`")
    };
    let mut child = spawned.map_err(|error| failed(error.to_string()))?;
    let started = Instant::now();
    let mut wait = HostWait::new(paths, &mut tell);
    while Connection::open(&paths.socket(), &mut wait)?.is_none_or(|connection| connection.greeting.is_brief) {
        match child.try_wait() {
            // With nothing to do it leaves at once, and tells of a merge that had failed.
            Ok(Some(status)) if status.success() || status.code() == Some(Code::Refused as i32) => break,
            Ok(Some(status)) => return Err(failed(status.to_string())),
            _ if started.elapsed() > PATIENCE => return Err(failed("it took too long".to_owned())),
            _ => std::thread::sleep(Duration::from_millis(5)),
        }
    }
    Ok(())
}

pub fn serve(project: &mut Project, jobs: Option<usize>, until_done: bool, detach: bool) -> Result<Code> {
    project.only_for_people("host the board")?;
    if detach {
        sys::detach();
    } else {
        project.settings()?;
    }
    let (sender, updates) = mpsc::channel();
    let on_signal = sender.clone();

    sys::on_signals(sys::ending_signals(), move |_| drop(on_signal.send(None)));
    let watch = Watch::new(&project.paths, Some(HostRole::Lasting { jobs, is_server: true }));
    output::warnings(&watch.ensure_host_telling(output::note)?.1);
    watch.follow(Subscription { everything: true, ..Subscription::default() }, move |update| {
        sender.send(Some(update)).is_ok()
    });
    let mut board = Board::default();
    while let Ok(Some(update)) = updates.recv() {
        match update {
            Update::Board(_, Hosting::Nobody) => break,
            Update::Board(fresh, hosting) => {
                board = *fresh;
                output::say(match hosting {
                    Hosting::Elsewhere(pid) => format!("process {pid} hosts this board; standing by to take over"),
                    _ => format!(
                        "hosting {} with {} slots; `dagboard stop` ends it",
                        project.paths.root.display(),
                        board.setup.rules.jobs
                    ),
                });
            }
            Update::Changed(records, setup) => {
                headless::report_trouble(&board, setup.as_deref());
                shelf::follow(&project.paths, &mut board, &records, setup)?;
            }
            Update::Notice(notice) => output::remark("warning", notice),
            Update::Broken(error) => return Err(error),
        }
        if until_done
            && board.with_status(crate::board::Status::Running).is_empty()
            && board.next_merge().is_none()
            && board.missions().all(|ix| board[ix].end.is_some())
        {
            let failed = Vec::from_iter(board.failed_auto_merges());
            for &ix in &failed {
                output::say(item_story(&board, &Item { need: Need::Merge(ix), holds_up: 0 }, None, sys::now()));
            }
            return Ok(if failed.is_empty() { Code::Success } else { Code::Refused });
        }
    }
    Ok(Code::Success)
}

pub fn stop(project: &mut Project, now: bool) -> Result<()> {
    project.only_for_people("stop the board")?;
    if project.paths.exists() {
        let meets_other_version = || Ledger::check_keepers(&project.paths).is_err();
        let met_other_version = meets_other_version();
        let mut stop = || project.client.request(Request::Stop { interrupt: now });
        // Attempts under another version are ended by a signal. Only then can the board be opened.
        stop().or_else(|error| if met_other_version && !meets_other_version() { stop() } else { Err(error) })?;
    }
    let host = project.client.lasting_host()?;
    let server = project.client.server();
    project.release();
    if now {
        checker::halt_any(&project.paths);
        output::explaining(WAITING_FOR_CHECKS, || checker::await_running_checks(&project.paths));
    }
    if let Some(server) = server {
        let purpose = format!("waiting for the host (process {}) to exit", server.pid);
        output::explaining(&purpose, || await_exit(project, server))?;
    }
    output::say(match (host, now) {
        (Some(_), true) => "stopped the host and interrupted its attempts",
        (Some(_), false) => "stopped the host; running attempts go on, and the next host collects them",
        (None, true) => "no host was running; any attempt that ran without one is interrupted",
        (None, false) => "no host is running",
    });
    Ok(())
}

fn await_exit(project: &Project, server: Process) -> Result<()> {
    let pid = server.pid;
    let started = Instant::now();
    loop {
        // Without the marker it takes the board up again.
        let is_stopped = project.paths.stop_marker().exists();
        if !server.is_alive() {
            return Ok(());
        }
        if started.elapsed() > if is_stopped { PATIENCE } else { QUIET } {
            return Err(Error::storage(format!("the host (process {pid}) closed the board, but has not exited"))
                .hint(format!("end it with `kill {pid}`")));
        }
        std::thread::sleep(Duration::from_millis(2));
    }
}
