//! `merge`: queueing done work, and seeing it through.

use super::args::MergeArgs;
use super::{Project, output};
use crate::base::error::{Code, Error, Result};
use crate::base::sys;
use crate::base::text::{self, counted, gist, listed, shell_word};
use crate::board::merge::{Landed, MergeRequest, MergeState};
use crate::board::{Board, TaskIx};
use crate::engine::command::{Command, MergeCommand};
use crate::git::{Git, Repository, branch_ref, target_ref};
use crate::merger::{Audience, Merger, Turn};
use crate::present::merge::{Stoppage, fix_command, merge_verbs};
use crate::store::journal;
use std::collections::BTreeSet;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

/// How often to look at the queue while another process works it off.
const LOOK_AGAIN: Duration = Duration::from_millis(50);

pub fn run(project: &mut Project, args: MergeArgs) -> Result<Code> {
    project.only_for_people("merge")?;
    project.settings()?;
    let board = project.board_for(&args.ids)?;
    let mut tasks: Vec<TaskIx> = match &args.mission {
        Some(name) => board.mergeable_in(board.find_mission(name)?),
        None => args.ids.iter().map(|id| board.find(id, None)).collect::<Result<_>>()?,
    };
    let mut seen = BTreeSet::new();
    tasks.retain(|ix| seen.insert(*ix));
    if args.fix {
        return hand_back(project, &board, &tasks, args.mission.as_deref()).map(|()| Code::Success);
    }
    if let (Some(name), true) = (&args.mission, tasks.is_empty()) {
        output::say(format!("{name} has no done work that is not merged"));
        return Ok(Code::Success);
    }
    let repository = Repository::open(&project.paths).ok();
    let request = request(&args, repository.as_ref())?;
    let target = request.target.clone();
    let before = repository.as_ref().and_then(|repository| repository.git().commit_of(&target_ref(&target)));
    let foreign = |&ix: &TaskIx| {
        let count =
            repository.as_ref().filter(|_| board[ix].merge != MergeState::Merged)?.foreign_commits(&board, ix, &target);
        (count > 0).then(|| {
            format!(
                "{} started from {} that {target} lacks, and the merge brings that too",
                board.name(ix),
                counted(count, "commit")
            )
        })
    };
    output::warnings(tasks.iter().filter_map(foreign));
    let mut report = Report { repository, target, before, is_interrupted: catch_interrupts(), has_failure: false };
    // Taken first, so that the checks run here, in the caller's environment, and not under a host.
    let turn = Turn::take(&project.paths)?;
    let names = tasks.iter().map(|&ix| board.name(ix)).collect();
    project.client.command(Command::Merge(MergeCommand::Queue { tasks: names, request }))?;
    see_through(project, turn, tasks, &mut report)
}

/// A second signal ends the process at once.
fn catch_interrupts() -> Arc<AtomicBool> {
    let is_interrupted = Arc::new(AtomicBool::new(false));
    let flag = is_interrupted.clone();

    sys::on_signals(sys::ending_signals(), move |_| {
        if flag.swap(true, Ordering::Relaxed) {
            std::process::exit(Code::Interrupted as i32);
        }
    });
    is_interrupted
}

fn request(args: &MergeArgs, repository: Option<&Repository>) -> Result<MergeRequest> {
    if args.message.as_ref().is_some_and(|message| message.trim().is_empty()) {
        return Err(Error::bad_input("the message is empty").hint("give --message some text, or leave it out"));
    }
    let git = repository.map(Repository::git);
    let target = match &args.into {
        Some(name) if git.is_some_and(|git| !git.succeeds(&["show-ref", "--verify", "--quiet", &branch_ref(name)])) => {
            return Err(Error::refused(format!("there is no branch {name}"))
                .hint(format!("make it with `git branch {}`", shell_word(name))));
        }
        Some(name) => name.clone(),
        None => git.and_then(Git::current_branch).unwrap_or("HEAD".to_owned()),
    };
    let squash = (args.squash || args.no_squash).then_some(args.squash);
    Ok(MergeRequest {
        squash,
        message: args.message.clone(),
        is_verified: !args.no_verify,
        ..MergeRequest::plain(target)
    })
}

/// Works off the queue, or watches whoever does, until `tasks` have left it.
fn see_through(
    project: &mut Project,
    mut turn: Option<Turn>,
    mut tasks: Vec<TaskIx>,
    report: &mut Report,
) -> Result<Code> {
    let mut tried = None;
    let mut has_said_it_waits = false;
    loop {
        let length = journal::length(&project.paths.journal());
        let board = project.board_with(|board| board.shelved_among(tasks.iter().copied()))?;
        for ix in tasks.extract_if(.., |ix| !board[*ix].merge.is_in_queue()) {
            report.tell(&board, ix);
        }
        let Some(next) = board.next_merge().filter(|_| !tasks.is_empty()) else {
            return Ok(if report.has_failure { Code::Refused } else { Code::Success });
        };
        let request = board[next].merge.queued_request().cloned();
        let left = listed(tasks.iter().map(|&ix| board.name(ix)), 10);
        if report.is_impatient() {
            project.client.command(Command::Merge(MergeCommand::Withdraw(tasks)))?;
            output::say(format!("interrupted: took {left} out of the merge queue"));
            return Ok(Code::Interrupted);
        }
        if tried == Some((next, request.clone())) {
            output::say(format!("the board was stopped, with {left} still in the merge queue"));
            return Ok(Code::Interrupted);
        }
        if let Some(turn) = &turn {
            if !tasks.contains(&next) {
                output::remark("note", format!("seeing first to {}, which was queued earlier", board.name(next)));
            }
            tried = Some((next, request));
            Merger { paths: &project.paths, client: &mut project.client, audience: report }
                .merge(turn, &board, next)?;
            continue;
        }
        if !std::mem::replace(&mut has_said_it_waits, true) {
            output::remark("note", format!("waiting for the merge of {}", board.name(next)));
        }
        while turn.is_none() && !report.is_impatient() && journal::length(&project.paths.journal()) == length {
            std::thread::sleep(LOOK_AGAIN);
            turn = Turn::take(&project.paths)?;
        }
    }
}

struct Report {
    repository: Option<Repository>,
    target: String,
    /// Where the target stood when the command began.
    before: Option<String>,
    is_interrupted: Arc<AtomicBool>,
    has_failure: bool,
}

impl Audience for Report {
    fn checking(&mut self, task: &str, scripts: &[&str]) {
        if !scripts.is_empty() {
            output::say(format!("checking {task}: {}", listed(scripts.iter().map(|script| gist(script, 60)), 3)));
        }
    }

    fn is_impatient(&self) -> bool {
        self.is_interrupted.load(Ordering::Relaxed)
    }
}

impl Report {
    /// Says how the merge of `ix` ended.
    fn tell(&mut self, board: &Board, ix: TaskIx) {
        let name = board.name(ix);
        let git = self.repository.as_ref().map(Repository::git);
        let error = match (&board[ix].merge, board[ix].landed.as_deref(), git.zip(self.before.as_ref())) {
            (MergeState::Merged, Some(landed), Some((git, before))) if git.is_ancestor(&landed.commit, before) => {
                return output::say(format!("{name} is already merged"));
            }
            (MergeState::Merged, Some(Landed { commit, .. }), _) => {
                let stat = git.and_then(|git| {
                    git.run(&["diff-tree", "-r", "--find-renames", "--stat", &format!("{commit}^"), commit]).ok()
                });
                stat.iter().filter(|stat| !stat.is_empty()).for_each(output::say);
                let came_along =
                    |other: &TaskIx| board[*other].landed.as_ref().is_some_and(|landed| landed.commit == *commit);
                let with = listed(board.ancestors(ix).into_iter().filter(came_along).map(|other| &board[other].id), 10);
                let with = if with.is_empty() { with } else { format!(", with {with}") };
                return output::say(format!("merged {name} into {} as {}{with}", self.target, text::head(commit, 7)));
            }
            (MergeState::Stopped(request, problem) | MergeState::Fixing(request, problem), ..) => {
                let verbs: Vec<String> =
                    merge_verbs(board, ix).iter().map(|verb| format!("`dagboard {verb}`")).collect();
                Error::refused(format!("{name} was not merged: {}", Stoppage(request, problem)))
                    .hint(format!("nothing was changed; go on with {}", verbs.join(", then ")))
            }
            _ => Error::refused(format!("{name} was taken out of the merge queue")),
        };
        self.has_failure = true;
        output::remark("error", error);
    }
}

fn hand_back(project: &mut Project, board: &Board, tasks: &[TaskIx], mission: Option<&str>) -> Result<()> {
    let tasks: Vec<TaskIx> = tasks
        .iter()
        .copied()
        .filter(|&ix| mission.is_none() || board[ix].merge.fault_in_the_work().is_some())
        .collect();
    if let (Some(name), true) = (mission, tasks.is_empty()) {
        return Err(Error::refused(format!("no merge of {name} has a conflict or a failed check"))
            .hint(format!("`dagboard merge --mission {}` tries them", shell_word(name))));
    }
    let mut refusals: Vec<Error> =
        tasks.into_iter().filter_map(|ix| project.order(fix_command(board, ix)).err()).collect();
    let last = refusals.pop();
    refusals.iter().for_each(|error| output::remark("error", error));
    last.map_or(Ok(()), Err)
}

/// The main function of the process that a host starts for the merge of `ix`.
pub fn for_host(project: &mut Project, ix: TaskIx) -> Result<()> {
    sys::detach();
    project.only_for_people("merge")?;
    let turn = Turn::wait_for(&project.paths)?;
    // While this waited, the host may have been stopped.
    let is_hosted = project.client.lasting_host()?.is_some();
    let board = project.open_work()?;
    if !is_hosted || board.next_merge() != Some(ix) {
        return Ok(());
    }
    Merger { paths: &project.paths, client: &mut project.client, audience: &mut () }.merge(&turn, &board, ix)
}
