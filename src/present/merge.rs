//! Merges in words and as JSON.

use super::pull;
use super::words::subject;
use crate::base::text::{self, gist, listed, shell_word};
use crate::board::merging::Route;
use crate::board::merging::words::Stoppage;
use crate::board::merging::{Checkout, MergeProblem, MergeState, SaveCause};
use crate::board::setup::QueueWorker;
use crate::board::task::Doubt;
use crate::board::{Board, TaskIx};
use serde::{Deserialize, Serialize};
use std::collections::BTreeSet;
use std::fmt::{self, Display, Formatter};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct WorktreeView {
    /// Null once the folder has been freed.
    pub path: Option<String>,
    pub branch: String,
    pub head: String,
    /// The refs of what the board has taken out of it, the oldest first.
    #[serde(default)]
    pub saved: Vec<SavedView>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct SavedView {
    #[serde(rename = "ref")]
    pub reference: String,
    pub cause: SaveCause,
}

impl Display for SavedView {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let what = match self.cause {
            SaveCause::Dropped => "work that was dropped",
            SaveCause::Ignored => "the ignored files of work that was dropped",
            SaveCause::LeftAside => {
                "what its worker left on another branch or in a stash, which is no part of its change"
            }
            SaveCause::Rebased => "its work before it got a new base",
            SaveCause::Leftovers => "what was written there while its checks ran",
            SaveCause::Freed => "what was uncommitted when its worktree was freed",
        };
        write!(f, "{what}: {}", self.reference)
    }
}

impl WorktreeView {
    /// What has been saved, and how to get it back.
    pub fn saved_lines(&self) -> Vec<String> {
        const MOST_SHOWN: usize = 5;
        let latest = self.saved[self.saved.len().saturating_sub(MOST_SHOWN)..].iter();
        let source = if let [only] = &self.saved[..] { &only.reference } else { "REF" };
        let way_back =
            self.saved.first().map(|_| format!("get a file back with `git restore --source {source} -- PATH`"));
        latest.map(ToString::to_string).chain(way_back).collect()
    }
}

impl From<&Checkout> for WorktreeView {
    fn from(checkout: &Checkout) -> Self {
        let saved =
            checkout.saved.iter().map(|saved| SavedView { reference: saved.reference.clone(), cause: saved.cause });
        WorktreeView {
            path: checkout.path.clone(),
            branch: checkout.branch.clone(),
            head: checkout.head.clone(),
            saved: saved.collect(),
        }
    }
}

#[derive(
    Clone, Copy, Debug, PartialEq, Serialize, Deserialize, schemars::JsonSchema, strum::Display, strum::IntoStaticStr,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum MergeStatus {
    Unmerged,
    Queued,
    Checking,
    Conflict,
    Failed,
    Merged,
    Empty,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct MergeView {
    pub state: MergeStatus,
    /// The commit that brought the work, once it is merged.
    pub commit: Option<String>,
    /// What stopped the merge.
    pub problem: Option<String>,
}

impl MergeView {
    pub fn of(board: &Board, ix: TaskIx) -> Option<MergeView> {
        let task = &board[ix];
        let view = |state| MergeView { state, commit: None, problem: None };
        task.spec.in_worktree().then(|| match task.merge() {
            MergeState::Unmerged | MergeState::Merged if task.is_done() && task.is_empty() => view(MergeStatus::Empty),
            MergeState::Unmerged | MergeState::Sent(_) => view(MergeStatus::Unmerged),
            MergeState::Waiting(_) => {
                MergeView { problem: Some(pull::waiting_words(board, ix)), ..view(MergeStatus::Queued) }
            }
            MergeState::Fixing(_, problem) if matches!(**problem, MergeProblem::Commented(_)) => {
                view(MergeStatus::Unmerged)
            }
            MergeState::Queued(_) => view(MergeStatus::Queued),
            MergeState::Checking(_) | MergeState::Landing(..) => view(MergeStatus::Checking),
            MergeState::Stopped(request, problem) | MergeState::Fixing(request, problem) => {
                let is_conflict = matches!(**problem, MergeProblem::Conflict(_));
                let problem = Some(Stoppage(request, problem).to_string());
                MergeView { problem, ..view(if is_conflict { MergeStatus::Conflict } else { MergeStatus::Failed }) }
            }
            MergeState::Merged => MergeView {
                commit: task.landed.as_ref().map(|landed| landed.commit.clone()),
                ..view(MergeStatus::Merged)
            },
        })
    }
}

/// How the merge of `ix` stands, in a line. `None` where there is nothing to say.
pub fn merge_summary(board: &Board, ix: TaskIx) -> Option<String> {
    let task = &board[ix];
    Some(match task.merge() {
        MergeState::Unmerged => return None,
        MergeState::Queued(request) | MergeState::Checking(request) | MergeState::Landing(request, _)
            if request.route == Route::There =>
        {
            "merging its pull request".to_owned()
        }
        MergeState::Queued(request) if request.route.is_remote() => "queued for its pull request".to_owned(),
        MergeState::Checking(request) if request.route.is_remote() => "checking its pull request".to_owned(),
        MergeState::Landing(request, _) if request.route.is_remote() => "pushing".to_owned(),
        MergeState::Fixing(request, _) if request.route.is_remote() => "mending its pull request".to_owned(),
        MergeState::Queued(request) => format!("queued to merge into {}", request.target),
        MergeState::Checking(request) => format!("checking the merge into {}", request.target),
        MergeState::Landing(request, _) => format!("landing on {}", request.target),
        MergeState::Stopped(request, problem) => format!("not merged: {}", Stoppage(request, problem)),
        MergeState::Fixing(request, _) => format!("mending its merge into {}", request.target),
        MergeState::Merged => "merged".to_owned(),
        MergeState::Sent(_) => pull::summary(task.pull.as_ref()?),
        MergeState::Waiting(_) => pull::waiting_words(board, ix),
    })
}

/// The message of the commit with the change of `ix`, which has those of `replaced` inside it.
pub fn commit_message(board: &Board, ix: TaskIx, replaced: &[TaskIx]) -> String {
    let task = &board[ix];
    let mut others: Vec<TaskIx> = Vec::new();
    replaced.iter().for_each(|other| others.extend((!others.contains(other)).then_some(other)));
    let mut paragraphs = match &task.commit_message {
        Some(given) => vec![text::plain(given.trim()).into_owned()],
        None => {
            let subject = match task.is_reconciliation() && !others.is_empty() {
                true => gist(&others.iter().map(|&other| subject(board, other)).collect::<Vec<_>>().join("; "), 200),
                false => subject(board, ix),
            };
            let summary = text::plain(text::head(task.result().unwrap_or("").trim(), 4000)).into_owned();
            let body = Some(summary).filter(|summary| !summary.is_empty() && *summary != subject);
            [subject].into_iter().chain(body).collect()
        }
    };
    if !others.is_empty() {
        let line = |&other: &TaskIx| format!("\n- {}: {}", board.full_name(other), subject(board, other));
        paragraphs.push(format!(
            "This mends a conflict in, and brings, the work of:{}",
            String::from_iter(others.iter().map(line))
        ));
    }
    paragraphs.join("\n\n")
}

/// The message of the merge commit that keeps the own commits of its worker.
pub fn merge_message(board: &Board, ix: TaskIx) -> String {
    let subject = subject(board, ix);
    let body = if subject == board[ix].id { String::new() } else { format!("\n\n{subject}") };
    format!("Merge {}{body}", board.full_name(ix))
}

/// Why nothing is working on a queued merge.
pub fn stranded_words(board: &Board) -> String {
    match board.setup.queue_worker {
        QueueWorker::Suspended { pid } => {
            format!("process {pid}, which works off the merge queue, is suspended: `kill -CONT {pid}` lets it go on")
        }
        QueueWorker::Nobody | QueueWorker::AtWork => {
            "it is in the merge queue, and nothing is working that off".to_owned()
        }
    }
}

/// The verbs that get the work of `ix` merged, the likeliest first.
pub fn merge_verbs(board: &Board, ix: TaskIx) -> Vec<String> {
    let name = shell_word(&board.name(ix)).into_owned();
    if !board.unapproved_work(ix).is_empty() {
        let mission = board[ix].mission;
        let revise = format!("mission revise {} --context \"CORRECTION\"", shell_word(&board[mission].name));
        let revise = board.can_send_back(mission).then_some(revise);
        return [format!("diff {name} --all"), format!("approve {name}")].into_iter().chain(revise).collect();
    }
    if let Some(verbs) = pull::verbs(board, ix, &name) {
        return verbs;
    }
    let Some(request) = board[ix].merge().request() else {
        let verb = if board.usual_route(ix).is_remote() { "pr" } else { "merge" };
        return vec![format!("diff {name} --all"), format!("{verb} {name}")];
    };
    let is_usual =
        board[ix].checkout.as_ref().is_some_and(|checkout| checkout.target.as_ref() == Some(&request.target));
    let into = if is_usual { String::new() } else { format!(" --into {}", shell_word(&request.target)) };
    let squash = request.squash.map_or("", |squash| if squash { " --squash" } else { " --no-squash" });
    let again = if request.route.is_remote() { format!("pr {name}") } else { format!("merge {name}{into}{squash}") };
    let MergeState::Stopped(_, problem) = board[ix].merge() else { return vec![again] };
    match (&**problem, board[ix].spec.agent()) {
        (MergeProblem::Closed, _) => vec![again, format!("archive {name}")],
        (MergeProblem::NotMergedThere(_), _) => vec![format!("merge {name}")],
        (MergeProblem::MessageRefused { task, .. }, _) if request.route.is_remote() => {
            vec![format!("edit {} --title \"TEXT\"", shell_word(&board.name(*task))), again]
        }
        (MergeProblem::MessageRefused { task, .. }, _) => {
            let first = format!("merge {}{into}{squash} --message \"TEXT\"", shell_word(&board.name(*task)));
            [first].into_iter().chain((*task != ix).then_some(again)).collect()
        }
        (MergeProblem::Protected(_) | MergeProblem::Unjudged(_), _) => {
            vec![format!("diff {name} --all"), format!("{again} --no-verify")]
        }
        (MergeProblem::Detached, _) => vec![format!("merge {name} --into BRANCH")],
        (MergeProblem::RestsOn { tasks, .. }, _) => {
            tasks.iter().take(1).map(|task| format!("show {}", shell_word(task))).chain([again]).collect()
        }
        (problem, Some(_)) if problem.is_in_the_work() => vec![format!("merge {name} --fix")],
        (problem, None) if problem.is_in_the_work() => vec![format!("shell {name}"), again],
        _ => vec![again],
    }
}

/// What a person has to approve before `ix` can be merged, if anything.
pub fn unapproved_words(board: &Board, ix: TaskIx) -> Option<String> {
    let tasks = Some(board.unapproved_work(ix)).filter(|tasks| !tasks.is_empty())?;
    if let Some((task, proof)) =
        tasks.iter().find_map(|&it| Some((it, board[it].proof().filter(|it| it.needs_a_person())?)))
    {
        let changed = listed(&proof.changed_tests, 10);
        return Some(format!(
            "the work of {} does not pass the old tests, and changes {changed}. Is that right?",
            board[task].id
        ));
    }
    let changed = tasks.iter().filter_map(|&task| board[task].product.as_ref()).flat_map(|product| &product.changed);
    let changed = listed(BTreeSet::from_iter(changed), 4);
    let doubts = Vec::from_iter(BTreeSet::from_iter(tasks.iter().flat_map(|&task| board[task].doubts())));
    let what = match (&doubts[..], changed.is_empty()) {
        ([], true) => String::new(),
        ([], false) => format!(", which changed {changed}"),
        (doubts, _) => format!(", which {}", Doubt::summary(doubts)),
    };
    Some(format!("nobody has reviewed the work of {}{what}", listed(tasks.iter().map(|&task| &board[task].id), 4)))
}
