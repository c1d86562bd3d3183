//! The command line: one file for each verb or family of verbs.

mod args;
mod awaited;
mod backlogs;
mod cards;
mod demo;
mod digest;
mod doctor;
mod forecast;
mod gc;
mod grants;
mod graph;
mod headless;
mod hosting;
mod import;
mod inbox;
mod logs;
mod manual;
mod merge;
mod mission;
mod output;
mod plans;
mod progress;
mod pulls;
mod read;
mod redo;
mod replay;
mod status;

mod roster;
mod sync;
mod takeover;
mod task;
mod tour;
mod trials;
mod wait;
mod worktrees;

use crate::base::diagnostics;
use crate::base::error::{Code, Error, Result};
use crate::base::moment::Calendar;
use crate::base::paths::{BoardPaths, SETTINGS_FILE};
use crate::board::shelf::{Archive, Refusal};
use crate::board::{Board, TaskIx};
use crate::client::Client;
use crate::engine::command::{
    Addressee, Approve, ApproveAlways, Assume, Caller, Cancel, Command, Deny, Hold, Release, Reply, Retried, Retry,
    Revoke, Tell, Unblock,
};
use crate::git::checkout::unseen_changes;
use crate::keeper;
use crate::settings::{Settings, check_owner};
use crate::store::shelf;
use args::{Cli, TellArgs, Verb};
use clap::{CommandFactory, Parser};
use std::path::Path;
use std::process::ExitCode;

/// Runs the command line of this process, and returns its exit code.
pub fn main() -> ExitCode {
    let cli = Cli::try_parse().unwrap_or_else(|error| {
        task::note_malformed_report(&error);
        // Laying the help out takes time that no other command should spend.
        let grouped = (!error.use_stderr()).then(|| args::with_grouped_help(Cli::command()).try_get_matches().err());
        grouped.flatten().unwrap_or(error).exit()
    });
    let code = run(cli).and_then(|code| output::finish().map(|()| code)).unwrap_or_else(|error| {
        output::remark("error", &error);
        error.code
    });
    ExitCode::from(code as u8)
}

/// The project that a verb works on, and the way to its board.
struct Project {
    paths: BoardPaths,
    client: Client,
}

impl Project {
    fn at(paths: BoardPaths) -> Project {
        let mut client = Client::new(&paths);
        client.tell = output::note;
        Project { client, paths }
    }

    fn settings(&self) -> Result<Settings> {
        Settings::load(&self.paths.root)
    }

    /// Reads the board, less its shelf, and lets go of it, so that a slow reader of the output holds no lock.
    fn open_work(&mut self) -> Result<Board> {
        let board = self.client.open_work();
        self.release();
        board
    }

    /// The board, with as much of its shelf as it takes to answer `question`.
    fn look_up<T, E: Into<Refusal>>(&mut self, question: impl FnMut(&Board) -> Result<T, E>) -> Result<(Board, T)> {
        let mut board = self.open_work()?;
        shelf::answer(&self.paths, &mut board, question).map(|answer| (board, answer))
    }

    fn find(&mut self, name: &str) -> Result<(Board, TaskIx)> {
        self.look_up(|board| board.find(name, None))
    }

    fn archive(&mut self) -> Result<Archive> {
        let board = self.open_work()?;
        shelf::archive(&self.paths, board)
    }

    fn release(&mut self) {
        self.client.hang_up();
        output::warnings(self.client.notices.drain(..));
    }

    /// Gives a command, waits for any processes that it stops, and prints the reply.
    fn order(&mut self, command: impl Into<Command>) -> Result<()> {
        self.order_for_reply(command).map(drop)
    }

    fn order_for_reply(&mut self, command: impl Into<Command>) -> Result<Reply> {
        let reply = self.client.command_and_wait(command)?;
        let is_unhosted = self.client.lasting_host().is_ok_and(|host| host.is_none());
        let has_work = is_unhosted && self.client.caller == Caller::Person && reply.has_ready_work;
        self.release();
        for &task in &reply.withdrawn {
            // The process that merges would end them, unless it is suspended.
            keeper::checker::halt(&self.paths, task);
            output::explaining(hosting::WAITING_FOR_CHECKS, || keeper::checker::await_checks(&self.paths, task));
        }
        output::reply(&reply);
        if has_work {
            output::remark("note", NO_HOST);
        }
        Ok(reply)
    }

    /// `file` is the one that the new tasks were read from.
    fn warn_of_uncommitted(&self, reply: &Reply, file: Option<&Path>) {
        if reply.adds_worktree && self.client.caller == Caller::Person {
            output::warnings(unseen_changes(&self.paths.root, file));
        }
    }

    fn only_for_people(&self, verb: &str) -> Result<()> {
        match self.client.caller {
            Caller::Person => Ok(()),
            Caller::Attempt(_) => Err(Error::refused(format!("only a person may {verb}, and this is an attempt"))
                .hint("ask with `dagboard task block`")),
        }
    }
}

fn calendar() -> Calendar {
    Calendar { now: crate::base::sys::now(), zone: jiff::tz::TimeZone::system() }
}

const NO_HOST: &str =
    "no host is running, so nothing starts until you open `dagboard`, or run `dagboard serve` or the plan";

fn run(cli: Cli) -> Result<Code> {
    if let Some(Verb::Keeper { ledger, on_node, checks }) = &cli.verb {
        let kept = match ledger {
            _ if *on_node => crate::launcher::run_on_node(),
            Some(ledger) if !checks => crate::launcher::run(ledger),
            _ => crate::launcher::run_checks(),
        };
        return kept.map(|()| Code::Success).map_err(Error::storage);
    }
    if let Err(fault) = diagnostics::level() {
        output::remark("warning", fault);
    }
    let paths = BoardPaths::locate(cli.directory.as_deref())?;
    for path in [&paths.dir, &paths.root.join(SETTINGS_FILE)] {
        check_owner(path, &paths.root)?;
    }
    let mut project = Project::at(paths);
    let code = match cli.verb {
        None if cli.all => hosting::open_all(&project),
        Some(_) if cli.all => Err(Error::bad_input("--all by itself opens the screen, and takes no command")
            .hint("for a list, give `dagboard inbox --all` or `dagboard status --all`")),
        None => hosting::open(&mut project),
        Some(verb) => dispatch(&mut project, verb),
    };
    project.release();
    code
}

fn dispatch(project: &mut Project, verb: Verb) -> Result<Code> {
    match verb {
        Verb::Demo { headless, mission } => return demo::run(headless, mission),
        Verb::Run(args) => return hosting::run(project, args),
        Verb::Wait { ids, mission, timeout, json } => {
            return wait::run(project, &ids, mission.as_deref(), timeout, json);
        }
        Verb::Doctor { salvage, json } => return doctor::run(project, salvage, json),
        Verb::Serve { jobs, until_done, detach } => return hosting::serve(project, jobs.get(), until_done, detach),
        Verb::Stop { now } => hosting::stop(project, now),
        Verb::Submit { plan, fresh } => plans::submit(project, &plan, fresh),
        Verb::Check { plan, json } => plans::check(project, &plan, json),
        Verb::Add(args) => plans::add(project, *args),
        Verb::Edit { id, set } => cards::edit(project, &id, &set),
        Verb::Hold { ids } => project.order(Hold { tasks: ids }),
        Verb::Release { ids, with_parents } => project.order(Release { tasks: ids, with_parents }),
        Verb::Archive(args) => cards::archive(project, args),
        Verb::Import(args) => import::run(project, args),
        Verb::Sync(args) => return sync::run(project, args),
        Verb::Export { mission, fixture } => plans::export(project, mission.as_deref(), fixture),
        Verb::List { status, all, mission, at, json } => {
            read::list(project, &status, all, mission.as_deref(), at.as_deref(), json)
        }
        Verb::Status { all, json } => status::run(project, all, json),
        Verb::Forecast(args) => forecast::run(project, args),
        Verb::Digest { since, json } => digest::run(project, since.as_deref(), json),
        Verb::Redo { id, context, dry_run } => redo::run(project, id, context, dry_run),
        Verb::Show { id, json } => read::show(project, &id, json),
        Verb::Inbox { all, json } => inbox::run(project, all, json),
        Verb::Logs(args) => logs::logs(project, &args),
        Verb::Events { follow, since, json } => logs::events(project, since, follow, json),
        Verb::Unblock { id, context, context_file, assume, request } => {
            let context = context_file.map(|path| crate::document::read_text(&path)).transpose()?.or(context);
            match assume {
                true => project.order(Assume { task: id, answer: context.unwrap_or_default(), question: request }),
                false => project.order(Unblock { task: id, context, question: request }),
            }
        }
        Verb::Approve { id, always: true, prefix, request } => {
            project.order(ApproveAlways { task: id, prefix, question: request })
        }
        Verb::Deny { id, context } => project.order(Deny { task: id, context, question: None }),
        Verb::Grants { revoke, json } if revoke.is_empty() => grants::list(project, json),
        Verb::Grants { revoke, .. } => project.order(Revoke(revoke)),
        Verb::Tell(TellArgs { first, text, mission, interrupt }) => {
            let to = mission.map_or_else(|| Addressee::Task(first.clone()), Addressee::Mission);
            project.order(Tell { to, text: text.unwrap_or(first), interrupts: interrupt })
        }
        Verb::Takeover { id, then } => takeover::run(project, &id, then),
        Verb::Approve { id, always: false, request, .. } => project.order(Approve { task: id, question: request }),
        Verb::Cancel { ids, cascade, reason } => project.order(Cancel { tasks: ids, cascade, reason }),
        Verb::Retry { ids, failed, context, agent } => project.order(Retry {
            tasks: if failed { Retried::AllFailed } else { Retried::Named(ids) },
            context,
            agent,
        }),
        Verb::Resolve { id, result } => worktrees::resolve(project, id, result),
        Verb::Mission(verb) => mission::run(project, verb),
        Verb::Task(verb) => task::run(project, verb),
        Verb::Graph { format, rails, mission, json } => graph::run(project, format, rails, mission.as_deref(), json),
        Verb::Diff { id, all, stat, json } => worktrees::diff(project, &id, all, stat, json),
        Verb::Merge(args) if args.dry_run => return trials::dry_run(project, &args),
        Verb::Prove { id, hunks, json } => return trials::prove(project, &id, hunks, json),
        Verb::Trials { task } => return trials::for_host(project, task.map(TaskIx)),
        Verb::Merge(args) => return merge::run(project, args),
        Verb::Merger { task } => merge::for_host(project, TaskIx(task)),
        Verb::Follower => pulls::for_host(project),
        Verb::Pr { id: Some(id), draft, no_verify, refresh: false } => {
            return pulls::send(project, &id, draft, !no_verify);
        }
        Verb::Pr { id, .. } => return pulls::refresh(project, id.as_deref()),
        Verb::Path { id } => worktrees::path(project, &id),
        Verb::Shell { id } => worktrees::shell(project, &id),
        Verb::Gc { dry_run, older_than, branches, force } => {
            gc::run(project, gc::Options { dry_run, older_than: older_than.unwrap_or_default(), branches, force })
        }
        Verb::Replay { fixture, size, svg, json } => replay::run(&fixture, size, svg.as_deref(), json),
        Verb::Init => roster::init(project),
        Verb::Agents(json) => roster::agents(project, json),
        Verb::Completions { shell } => manual::completions(shell),
        Verb::Man => manual::man(),
        Verb::Schema { of } => manual::schema(of),
        Verb::Mcp => crate::mcp::serve(project.paths.clone()),
        Verb::Keeper { .. } => Ok(()),
    }
    .map(|()| Code::Success)
}
