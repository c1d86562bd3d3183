//! Merges in words and as JSON.

use crate::base::text::{self, gist, listed, shell_word};
use crate::board::merge::{Checkout, MergeProblem, MergeRequest, MergeState};
use crate::board::{Board, Task, TaskIx};
use crate::engine::command::{Command, MergeCommand};
use serde::{Deserialize, Serialize};
use std::fmt::{self, Display, Formatter};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct WorktreeView {
    /// Null once the folder has been freed.
    pub path: Option<String>,
    pub branch: String,
    pub head: String,
}

impl From<&Checkout> for WorktreeView {
    fn from(checkout: &Checkout) -> Self {
        WorktreeView { path: checkout.path.clone(), branch: checkout.branch.clone(), head: checkout.head.clone() }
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
    pub fn of(task: &Task) -> Option<MergeView> {
        let view = |state| MergeView { state, commit: None, problem: None };
        task.spec.in_worktree().then(|| match &task.merge {
            MergeState::Unmerged => view(MergeStatus::Unmerged),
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

/// What stopped a merge, said of its task.
pub struct Stoppage<'a>(pub &'a MergeRequest, pub &'a MergeProblem);

impl Display for Stoppage<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let target = &self.0.target;
        match self.1 {
            MergeProblem::Conflict(files) => write!(f, "it conflicts with {target} in {}", listed(files, 20)),
            MergeProblem::Markers(files) => {
                write!(f, "it would bring conflict markers to {target}, in {}", listed(files, 20))
            }
            MergeProblem::CheckFailed { command, output } => {
                write!(f, "merged with {target}, it fails the check `{command}`: {output}")
            }
            MergeProblem::WouldOverwrite(paths) => write!(
                f,
                "the checkout is dirty where the merge would write: move, or else commit or stash, {}",
                listed(paths, 20)
            ),
            MergeProblem::Other(cause) => f.write_str(cause),
        }
    }
}

impl MergeState {
    /// How it stands, in a line. `None` where there is nothing to say.
    pub fn summary(&self) -> Option<String> {
        Some(match self {
            MergeState::Unmerged => return None,
            MergeState::Queued(request) => format!("queued to merge into {}", request.target),
            MergeState::Checking(request) => format!("checking the merge into {}", request.target),
            MergeState::Landing(request, _) => format!("landing on {}", request.target),
            MergeState::Stopped(request, problem) => format!("not merged: {}", Stoppage(request, problem)),
            MergeState::Fixing(request, _) => format!("mending its merge into {}", request.target),
            MergeState::Merged => "merged".to_owned(),
        })
    }
}

/// The command that hands the stopped merge of `ix` back to its agent.
pub fn fix_command(board: &Board, ix: TaskIx) -> Command {
    let context = board[ix].merge.fault_in_the_work().map(|(request, problem)| fix_instructions(request, problem));
    Command::Merge(MergeCommand::Fix { task: board.name(ix), context: context.unwrap_or_default() })
}

fn fix_instructions(request: &MergeRequest, problem: &MergeProblem) -> String {
    let target = &request.target;
    let what = match problem {
        MergeProblem::Conflict(_) | MergeProblem::Markers(_) => {
            "Resolve every conflict marker, keeping the intent of both sides."
        }
        _ => "Change your work so that this check passes, keeping what is already on the branch.",
    };
    format!(
        "Your work could not be merged: {}\n\nThe board has merged {target} into your worktree. {what} You need not commit.",
        Stoppage(request, problem)
    )
}

/// The message of the commit that merges a task.
pub fn commit_message(board: &Board, ix: TaskIx, is_squashed: bool) -> String {
    let task = &board[ix];
    // A measure or a judge only carries its mission's work.
    if let Some(goal) = board.mission_of(ix).spec.goal.as_ref().filter(|_| task.is_examiner()) {
        let heading = if is_squashed { String::new() } else { format!("Merge {}\n\n", board.mission_of(ix).name) };
        return format!("{heading}{}", gist(goal, 200));
    }
    let title = gist(task.title(), 200);
    if !is_squashed {
        let body = if title == task.id { String::new() } else { format!("\n\n{title}") };
        return format!("Merge {}{body}", board.full_name(ix));
    }
    let summary = text::plain(text::head(task.result().unwrap_or("").trim(), 4000)).into_owned();
    if summary.is_empty() || summary == title { title } else { format!("{title}\n\n{summary}") }
}

/// The verbs that get the work of `ix` merged, the likeliest first.
pub fn merge_verbs(board: &Board, ix: TaskIx) -> Vec<String> {
    let name = shell_word(&board.name(ix)).into_owned();
    let MergeState::Stopped(request, problem) = &board[ix].merge else {
        return vec![format!("diff {name} --all"), format!("merge {name}")];
    };
    let is_usual =
        board[ix].checkout.as_ref().is_some_and(|checkout| checkout.target.as_ref() == Some(&request.target));
    let into = if is_usual || request.target == "HEAD" {
        String::new()
    } else {
        format!(" --into {}", shell_word(&request.target))
    };
    let again = format!("merge {name}{into}{}", if request.squash == Some(true) { " --squash" } else { "" });
    match (problem.is_in_the_work(), board[ix].spec.agent()) {
        (true, Some(_)) => vec![format!("merge {name} --fix")],
        (true, None) => vec![format!("shell {name}"), again],
        (false, _) => vec![again],
    }
}
