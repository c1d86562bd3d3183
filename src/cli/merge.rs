//! `merge`: queueing done work, and seeing it through.

use super::args::MergeArgs;
use super::{Project, output};
use crate::base::error::{Code, Error, Result};
use crate::base::sys;
use crate::base::text::{self, gist, listed, shell_word};
use crate::board::merging::Route;
use crate::board::merging::pull::Push;
use crate::board::merging::words::Stoppage;
use crate::board::merging::{DETACHED, Landed, MergeRequest, MergeState};
use crate::board::mission::MissionStatus;
use crate::board::setup::QueueWorker;
use crate::board::shelf::Refusal;
use crate::board::{Board, Mission, TaskIx};
use crate::change::{Change, CommitId, History};
use crate::engine::command::MergeOrder;
use crate::engine::merging::check_approved;
use crate::git::changes::DiffForm;
use crate::git::{Git, GitError, Repository, branch_ref, target_ref};
use crate::merger::follow::Follower;
use crate::merger::{MergeWatcher, Merger};
use crate::present::merge::{merge_verbs, stranded_words};
use crate::present::pull::{self, PullView};
use crate::protocol::host::Request;
use crate::protocol::turn::Turn;
use crate::store::{journal, shelf};
use std::collections::BTreeSet;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

/// How often to look at the queue while another process works it off.
const LOOK_AGAIN: Duration = Duration::from_millis(50);

pub fn run(project: &mut Project, args: MergeArgs) -> Result<Code> {
    project.only_for_people("merge")?;
    project.settings()?;
    let (board, mut tasks) = chosen(project, &args)?;
    let mut seen = BTreeSet::new();
    tasks.retain(|ix| seen.insert(*ix));
    if args.fix {
        return hand_back(project, &board, &tasks, args.mission.as_deref()).map(|()| Code::Success);
    }
    if let (Some(name), true) = (&args.mission, tasks.is_empty()) {
        output::say(format!("{name} has no done work that is not merged"));
        return Ok(Code::Success);
    }
    let repository = Repository::open(&project.paths).map(|repository| repository.telling(output::note));
    let request = request(&args, repository.as_ref().ok())?;
    let missions = BTreeSet::from_iter(tasks.iter().map(|&ix| board[ix].mission));
    output::warnings(missions.into_iter().filter_map(|ix| unmet_rubric(&board[ix])));
    if tasks.iter().any(|&ix| board[ix].followed_pull().is_some()) {
        // With no host, what the board knows of their checks may be old.
        follow_pulls(project)??;
    }
    queue(project, &board, tasks, request, repository.as_ref())
}

/// Queues `tasks`, and returns once they have left the queue.
pub(super) fn queue(
    project: &mut Project,
    board: &Board,
    tasks: Vec<TaskIx>,
    request: MergeRequest,
    repository: std::result::Result<&Repository, &GitError>,
) -> Result<Code> {
    let mut report = Report::new(repository, request.target.clone());
    // Taken first, so that the checks run here, in the caller's environment, and not under a host.
    let turn = Turn::take(&project.paths)?;
    let names = tasks.iter().map(|&ix| board.name(ix)).collect();
    project.client.command(MergeOrder::Queue { tasks: names, request })?;
    let code = see_through(project, turn, tasks, &mut report)?;
    if code == Code::Success { see_pulls_through(project, &mut report) } else { Ok(code) }
}

pub(super) fn work_off_pulls(project: &mut Project) -> Result<Code> {
    let repository = Repository::open(&project.paths).map(|repository| repository.telling(output::note));
    see_pulls_through(project, &mut Report::new(repository.as_ref(), String::new()))
}

/// One push or merge can make the board restack the pull requests above it, each of which can do so in turn.
fn see_pulls_through(project: &mut Project, report: &mut Report) -> Result<Code> {
    loop {
        let board = project.client.recorded()?;
        let queued = Vec::from_iter(board.pull_tasks().filter(|&ix| board[ix].merge().is_in_queue()));
        if queued.is_empty() {
            return Ok(if report.has_failure { Code::Refused } else { Code::Success });
        }
        if see_through(project, Turn::take(&project.paths)?, queued, report)? == Code::Interrupted {
            return Ok(Code::Interrupted);
        }
    }
}

/// The tasks to merge, once the board knows of edits in the worktrees of those that seem to need no merge.
fn chosen(project: &mut Project, args: &MergeArgs) -> Result<(Board, Vec<TaskIx>)> {
    let find = |board: &Board| {
        let mission = args.mission.as_ref().map(|name| board.find_mission(name)).transpose()?;
        Ok::<_, Refusal>((mission, args.ids.iter().map(|id| board.find(id, None)).collect::<Result<Vec<_>, _>>()?))
    };
    let mut board = project.client.open_work()?;
    let (mission, named) = shelf::answer(&project.paths, &mut board, find)?;
    let seems_settled = |ix: &TaskIx| {
        let task = &board[*ix];
        let has_folder = task.checkout.as_ref().is_some_and(|checkout| checkout.path.is_some());
        let is_chosen = Some(task.mission) == mission || named.contains(ix);
        is_chosen && has_folder && task.is_done() && (task.is_merged() || task.is_empty())
    };
    let settled: Vec<TaskIx> = board.worktree_tasks().iter().copied().filter(seems_settled).collect();
    if !settled.is_empty() {
        project.client.request(Request::Collect(settled))?;
        board = project.client.recorded()?;
        shelf::answer(&project.paths, &mut board, find)?;
    }
    let tasks = mission.map_or(named, |mission| board.mergeable_in(mission));
    Ok((board, tasks))
}

fn unmet_rubric(mission: &Mission) -> Option<String> {
    let is_satisfied = mission.end.as_ref().is_some_and(|end| end.status == MissionStatus::Satisfied);
    (mission.rubric().is_some() && !is_satisfied)
        .then(|| format!("the work of {} has not met its rubric", mission.name))
}

/// A second signal ends the process at once.
pub(super) fn catch_interrupts() -> Arc<AtomicBool> {
    let is_interrupted = Arc::new(AtomicBool::new(false));
    let flag = is_interrupted.clone();

    sys::on_signals(sys::ending_signals(), move |_| {
        if flag.swap(true, Ordering::Relaxed) {
            std::process::exit(Code::Interrupted as i32);
        }
    });
    is_interrupted
}

pub(super) fn request(args: &MergeArgs, repository: Option<&Repository>) -> Result<MergeRequest> {
    if args.message.as_ref().is_some_and(|message| message.trim().is_empty()) {
        return Err(Error::bad_input("the message is empty").hint("give --message some text, or leave it out"));
    }
    let git = repository.map(Repository::git);
    let target = match &args.into {
        Some(name) if name == DETACHED => git.and_then(Git::current_branch).unwrap_or(DETACHED.to_owned()),
        Some(name) if git.is_some_and(|git| !git.succeeds(&["show-ref", "--verify", "--quiet", &branch_ref(name)])) => {
            return Err(Error::refused(format!("there is no branch {name}"))
                .hint(format!("make it with `git branch {}`", shell_word(name))));
        }
        Some(name) => name.clone(),
        None => match git.map(Git::current_branch) {
            Some(Some(current)) => current,
            // The merge itself says what is wrong with the repository.
            None => DETACHED.to_owned(),
            Some(None) => {
                repository.iter().try_for_each(|it| it.check_at_rest(DETACHED))?;
                return Err(Error::refused("your checkout is on no branch")
                    .hint("switch to one, or name one with --into; `--into HEAD` merges onto the detached commit"));
            }
        },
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
    let mut said = None;
    loop {
        let length = journal::length(&project.paths.journal());
        let mut board = project.client.recorded()?;
        shelf::answer(&project.paths, &mut board, |board| board.has_tasks(tasks.iter().copied()))?;
        for ix in tasks.extract_if(.., |ix| !board[*ix].merge().is_in_queue()) {
            report.tell(&board, ix);
        }
        let Some(next) = board.next_merge().filter(|_| !tasks.is_empty()) else {
            return Ok(if report.has_failure { Code::Refused } else { Code::Success });
        };
        let request = board[next].merge().queued_request().cloned();
        let left = listed(tasks.iter().map(|&ix| board.name(ix)), 10);
        if report.is_impatient() {
            project.client.command(MergeOrder::Withdraw(tasks))?;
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
            let repository = report.repository;
            Merger { paths: &project.paths, client: &mut project.client, repository, watcher: report }
                .merge(turn, board, next)?;
            continue;
        }
        project.release();
        let holder = board.setup.queue_worker;
        let cause = match holder {
            QueueWorker::Suspended { .. } => stranded_words(&board),
            QueueWorker::Nobody | QueueWorker::AtWork => format!("waiting for the merge of {}", board.name(next)),
        };
        if said.replace(cause.clone()).is_none_or(|earlier| earlier != cause && holder != QueueWorker::AtWork) {
            output::note(&cause);
        }
        let is_as_it_was =
            || journal::length(&project.paths.journal()) == length && Turn::holder(&project.paths) == holder;
        loop {
            std::thread::sleep(LOOK_AGAIN);
            turn = Turn::take(&project.paths)?;
            if turn.is_some() || report.is_impatient() || !is_as_it_was() {
                break;
            }
        }
    }
}

struct Report<'a> {
    repository: std::result::Result<&'a Repository, &'a GitError>,
    target: String,
    /// Where the target stood when the command began.
    before: Option<CommitId>,
    is_interrupted: Arc<AtomicBool>,
    has_failure: bool,
    /// The tasks whose landing it has told of.
    told: BTreeSet<TaskIx>,
}

impl MergeWatcher for Report<'_> {
    fn checking(&mut self, task: &str, scripts: &[&str]) {
        if !scripts.is_empty() {
            output::say(format!("checking {task}: {}", listed(scripts.iter().map(|script| gist(script, 60)), 3)));
        }
    }

    fn proving(&mut self, task: &str) {
        output::say(format!("proving {task}, as it changes tests"));
    }

    fn relay(&mut self, said: &str) {
        said.lines().for_each(output::say);
    }

    fn is_impatient(&self) -> bool {
        self.is_interrupted.load(Ordering::Relaxed)
    }
}

impl<'a> Report<'a> {
    fn new(repository: std::result::Result<&'a Repository, &'a GitError>, target: String) -> Report<'a> {
        let before = repository.ok().and_then(|it| it.commit_of(&target_ref(&target)).ok().flatten());
        Report {
            repository,
            target,
            before,
            is_interrupted: catch_interrupts(),
            has_failure: false,
            told: BTreeSet::new(),
        }
    }

    /// Says how the merge of `ix` ended.
    fn tell(&mut self, board: &Board, ix: TaskIx) {
        let name = board.name(ix);
        let error = match (board[ix].merge(), board[ix].landed.as_deref()) {
            (MergeState::Merged, Some(Landed { remote: Some(remote), commit, .. })) => {
                return output::say(format!("{name} is merged on {remote}, as {}", text::head(commit, 7)));
            }
            (MergeState::Sent(_), _) if let Some(pull) = board[ix].pull.as_deref() => {
                let Push { branch, remote, base, .. } = &pull.push;
                let address = PullView::from(pull).url.map(|url| format!(": {url}")).unwrap_or_default();
                return output::say(format!("{name} is on {remote} as {branch}, for {base}{address}"));
            }
            (MergeState::Waiting(_), _) => return output::say(format!("{name}: {}", pull::waiting_words(board, ix))),
            (MergeState::Fixing(request, problem), _) if request.route.is_remote() => {
                return output::say(format!("{name} is back with its agent: {}", Stoppage(request, problem)));
            }
            (MergeState::Merged, Some(landed)) => return self.tell_merged(board, ix, landed),
            (MergeState::Stopped(request, problem) | MergeState::Fixing(request, problem), ..) => {
                let verbs: Vec<String> =
                    merge_verbs(board, ix).iter().map(|verb| format!("`dagboard {verb}`")).collect();
                let (what, lost) = match request.route {
                    Route::Local => ("was not merged", "changed"),
                    Route::Pull { .. } | Route::There => ("stopped", "lost"),
                };
                Error::refused(format!("{name} {what}: {}", Stoppage(request, problem)))
                    .hint(format!("nothing was {lost}; go on with {}", verbs.join(", then ")))
            }
            _ if let Err(unapproved) = check_approved(board, ix) => unapproved,
            _ => Error::refused(format!("{name} was taken out of the merge queue")),
        };
        self.has_failure = true;
        output::remark("error", error);
    }

    fn tell_merged(&mut self, board: &Board, ix: TaskIx, landed: &Landed) {
        let name = board.name(ix);
        let commit = CommitId(landed.commit.clone());
        let Some((repository, before)) = self.repository.ok().zip(self.before.as_ref()) else { return };
        let is_new = |commit: &CommitId| repository.is_ancestor(commit, before).is_ok_and(|it| !it);
        let commit_of = |other: TaskIx| Some(CommitId(board[other].landed.as_ref()?.commit.clone()));
        let came_along = |other: &TaskIx| {
            board[*other].has_merged_changes()
                && !self.told.contains(other)
                && board[*other].landed.as_ref().is_some_and(|theirs| theirs.batch == landed.batch)
                && commit_of(*other).is_some_and(|commit| is_new(&commit))
        };
        let others: Vec<TaskIx> = board.lineage([ix]).into_iter().filter(came_along).collect();
        if !is_new(&commit) || self.told.contains(&ix) || others.is_empty() && board[ix].is_empty() {
            let how = if board[ix].is_empty() { "has no change to merge" } else { "is already merged" };
            return output::say(format!("{name} {how}"));
        }
        let first = others.first().and_then(|&other| commit_of(other)).unwrap_or(commit.clone());
        if let Ok(Some(base)) = repository.commit_of(&format!("{}^", first.0))
            && let Ok(stat) = repository.diff(&Change::new(&base, &commit), DiffForm::Stat)
            && !stat.is_empty()
        {
            output::say(String::from_utf8_lossy(&stat).trim_end());
        }
        let with = listed(others.iter().map(|&other| &board[other].id), 10);
        let with = if with.is_empty() { with } else { format!(", with {with}") };
        output::say(format!("merged {name} into {} as {}{with}", self.target, text::head(&commit, 7)));
        self.told.extend(others.into_iter().chain([ix]));
    }
}

fn hand_back(project: &mut Project, board: &Board, tasks: &[TaskIx], mission: Option<&str>) -> Result<()> {
    let tasks: Vec<TaskIx> = tasks
        .iter()
        .copied()
        .filter(|&ix| mission.is_none() || board[ix].merge().fault_in_the_work().is_some())
        .collect();
    if let (Some(name), true) = (mission, tasks.is_empty()) {
        return Err(Error::refused(format!("no merge of {name} has a conflict or a failed check"))
            .hint(format!("`dagboard merge --mission {}` tries them", shell_word(name))));
    }
    let mut refusals: Vec<Error> =
        tasks.into_iter().filter_map(|ix| project.order(MergeOrder::Fix { task: board.name(ix) }).err()).collect();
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
    let board = project.client.recorded()?;
    if !is_hosted || board.next_merge() != Some(ix) {
        return Ok(());
    }
    let repository = Repository::open(&project.paths);
    Merger { paths: &project.paths, client: &mut project.client, repository: repository.as_ref(), watcher: &mut () }
        .merge(&turn, board, ix)
}

/// Tells the board how its pull requests stand. The inner error is what could not be asked about.
pub(super) fn follow_pulls(project: &mut Project) -> Result<Result<()>> {
    project.only_for_people("follow pull requests")?;
    let (settings, board) = (project.settings()?, project.client.recorded()?);
    if !board.has_pulls_to_follow() {
        return Ok(Ok(()));
    }
    project.release();
    let repository = Repository::open(&project.paths)?;
    let (order, fault) = Follower { board: &board, repository: &repository, settings: &settings }.ask_about_all();
    project.client.command(order)?;
    Ok(fault
        .map_or(Ok(()), |fault| Err(Error::refused(fault).hint("nothing is lost; put that right, and run this again"))))
}
