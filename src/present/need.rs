//! What a task or a mission needs of a person, in words, with the commands that deal with it.

use super::assumption;
use super::logins::LoginWords;
use super::merge::{merge_verbs, stranded_words, unapproved_words};
use super::proof;
use super::pull;
use super::quiet::QuietWords;
use super::words::{BlockWords, ProductWords};
use crate::base::text::{counted, first_line, shell_word};
use crate::base::units::Time;
use crate::board::away::Need;
use crate::board::merging::MergeProblem;
use crate::board::merging::MergeState;
use crate::board::merging::words::Stoppage;
use crate::board::mission::Gauge;
use crate::board::task::{Block, BlockKind, Stall};
use crate::board::{Board, State, TaskIx};
use crate::output::product::Product;
use extend::ext;

#[ext(pub, name = NeedWords)]
impl Need {
    fn kind(self, board: &Board) -> &'static str {
        match self {
            Need::TaskBudget(_) | Need::MissionBudget(_) => "budget",
            Need::Plan(_) => "plan",
            Need::Merge(ix) if !board.unapproved_work(ix).is_empty() => "review",
            Need::Merge(ix) if board[ix].goes_by_pull() => "pr",
            Need::Merge(_) => "merge",
            Need::Assumption(_) => "assumption",
            Need::Quiet(_) => "quiet",
            Need::Outage(_) => "outage",
            Need::Request(ix) => board[ix].request().map_or("permission", |open| open.request.asked.kind()),
            Need::Task(ix) => match board[ix].block_kind() {
                None => "failure",
                Some(BlockKind::Question | BlockKind::Ask) => "question",
                Some(BlockKind::Launch) => "launch",
                Some(BlockKind::Review) => "review",
                Some(BlockKind::NeedsWork) => "needs_work",
                Some(BlockKind::Breach) => "breach",
                Some(BlockKind::Deferred) => "deferred",
                Some(BlockKind::NewRubric) => "rubric",
                Some(BlockKind::TakenOver) => "takeover",
            },
        }
    }

    /// Its task's title, unless its name or its text says that already.
    fn title(self, board: &Board, now: Time) -> Option<String> {
        board.own_title(self.task()?).filter(|title| !self.text(board, now).starts_with(title))
    }

    /// What follows its name in a sentence.
    fn headline(self, board: &Board) -> &'static str {
        match self {
            Need::MissionBudget(ix) if board[ix].asks_to_spend => "asks before it spends more",
            Need::TaskBudget(_) | Need::MissionBudget(_) => "has spent its budget",
            Need::Plan(_) => "has a plan to approve",
            Need::Merge(ix) if !board.unapproved_work(ix).is_empty() => "awaits review",
            Need::Merge(ix) if board[ix].merge() == &MergeState::Unmerged && !board.may_land(ix) => {
                "rests on an assumption"
            }
            Need::Merge(ix) if board[ix].merge() == &MergeState::Unmerged => match board.lacks_proof(ix) {
                true => "can be merged if it passes the old tests",
                false => "is ready to merge",
            },
            Need::Merge(ix) if board[ix].merge().is_in_queue() => "waits to be merged",
            Need::Merge(ix) if let Some(need) = board[ix].pull_need() => pull::headline(need),
            Need::Merge(ix) if board[ix].is_sent() => "is on its pull request",
            Need::Merge(ix)
                if let MergeState::Stopped(request, problem) = board[ix].merge()
                    && request.route.is_remote() =>
            {
                match **problem {
                    MergeProblem::Closed => "had its pull request closed",
                    MergeProblem::PullFailed(_) | MergeProblem::Unmended => "fails on its pull request",
                    MergeProblem::NotMergedThere(_) => "could not be merged",
                    _ => "could not be sent",
                }
            }
            Need::Merge(_) => "could not be merged",
            Need::Request(ix) if board[ix].wanted_permission().is_some() => "asks permission",
            Need::Request(_) => "asks",
            Need::Assumption(_) => "assumed",
            Need::Quiet(_) => "is quiet",
            Need::Outage(ix) if board[ix].fallback().is_some() => "went to a fallback",
            Need::Outage(_) => "waits out an outage",
            Need::Task(ix) if board[ix].wanted_permission().is_some() => "stopped",
            Need::Task(ix)
                if matches!(board[ix].block(), Some(Block::Stalled(Stall::Refused(_) | Stall::Unreported { .. }))) =>
            {
                "stopped"
            }
            Need::Task(ix) => match board[ix].block_kind() {
                None => "failed",
                Some(BlockKind::Question | BlockKind::Ask) => "asks",
                Some(BlockKind::Launch) => "cannot start",
                Some(BlockKind::Review) => "awaits review",
                Some(BlockKind::NeedsWork) => "asks for changes",
                Some(BlockKind::Breach) if board[ix].strays().is_empty() => "needs your approval",
                Some(BlockKind::Breach) => "went out of bounds",
                Some(BlockKind::Deferred) => "was put off",
                Some(BlockKind::TakenOver) => "is taken over",
                Some(BlockKind::NewRubric) => "has a rubric to decide on",
            },
        }
    }

    /// The question, the error, or what is asked of the person.
    fn text(self, board: &Board, now: Time) -> String {
        match self {
            Need::Task(ix) if board[ix].fails_old_tests() && board[ix].block() == Some(&Block::Review) => {
                proof::lines_of(&board[ix]).join("\n")
            }
            Need::Task(ix) => match &board[ix].state {
                State::Blocked(block) => block.to_string(),
                State::Failed(fault) => fault.to_string(),
                _ => String::new(),
            },
            Need::Merge(ix) => match board[ix].merge() {
                MergeState::Stopped(request, problem) => Stoppage(request, problem).to_string(),
                merge if merge.is_in_queue() => stranded_words(board),
                _ if let Some(words) = pull::need_text(board, ix) => words,
                _ if let Some(words) = unapproved_words(board, ix) => words,
                _ => clash_or_gist(board, ix),
            },
            Need::Request(ix) => board[ix].request().map(|open| open.request.asked.to_string()).unwrap_or_default(),
            Need::Assumption(id) => board.assumption(id).map(|it| it.guess.question.clone()).unwrap_or_default(),
            Need::Quiet(ix) => board[ix].quiet_words(now).unwrap_or_default(),
            Need::Outage(ix) => board.outage_words(ix, now).unwrap_or_default(),
            Need::MissionBudget(ix) if board[ix].asks_to_spend => format!(
                "Its spawned work has cost {} since you were last asked, and it has no budget.",
                board[ix].unasked_cost
            ),
            Need::Plan(ix) => format!("The coordinator proposes {}.", counted(board.proposal(ix).len(), "task")),
            _ => format!(
                "The budget is spent: {}.",
                self.spent_gauge(board, now).map(Gauge::summary).unwrap_or_default()
            ),
        }
    }

    /// What it is about, in a line that does not repeat its headline.
    fn point(self, board: &Board, now: Time) -> String {
        match self {
            Need::Task(ix) => match board[ix].block() {
                Some(Block::Review) if board[ix].fails_old_tests() => first_line(&self.text(board, now)).to_owned(),
                Some(Block::Review) => clash_or_gist(board, ix),
                Some(block) => block.point(),
                None => super::failure::point(&self.text(board, now)),
            },
            Need::Merge(ix) if board[ix].goes_by_pull() => first_line(&self.text(board, now)).to_owned(),
            Need::Merge(ix) if board[ix].merge() != &MergeState::Unmerged => {
                super::failure::point(&self.text(board, now))
            }
            Need::Merge(_) | Need::Quiet(_) => self.text(board, now),
            Need::Assumption(id) => board.assumption(id).map(assumption::standing).unwrap_or_default(),
            Need::Outage(_) => first_line(&self.text(board, now)).to_owned(),
            Need::MissionBudget(ix) if board[ix].asks_to_spend => format!("{} unasked", board[ix].unasked_cost),
            Need::Request(ix) => board[ix].request().map(|open| open.request.asked.point()).unwrap_or_default(),
            Need::Plan(ix) => counted(board.proposal(ix).len(), "task"),
            Need::TaskBudget(_) | Need::MissionBudget(_) => {
                self.spent_gauge(board, now).map(Gauge::summary).unwrap_or_default()
            }
        }
    }

    /// The commands that deal with it, the likeliest first.
    fn commands(self, board: &Board, now: Time) -> Vec<String> {
        let name = shell_word(&self.name(board)).into_owned();
        let mission = shell_word(&board[self.mission(board)].name);
        let raise =
            self.spent_gauge(board, now).map(|gauge| format!("--{} {}", gauge.resource.name(), gauge.proposal()));
        let raise = raise.unwrap_or_default();
        let verbs = match self {
            Need::Plan(_) => {
                vec![format!("mission approve {name}"), format!("mission revise {name} --context \"CORRECTION\"")]
            }
            Need::Merge(ix) => merge_verbs(board, ix),
            Need::Assumption(id) => assumption::verbs(board, id),
            Need::Quiet(ix) => {
                let tell = board[ix].spec.agent().map(|_| format!("tell {name} \"TEXT\" --interrupt"));
                [format!("logs {name}")].into_iter().chain(tell).chain([format!("cancel {name}")]).collect()
            }
            Need::Request(ix) if board[ix].wanted_permission().is_some() => vec![
                format!("approve {name} --request {}", board[ix].asked_seq()),
                format!("approve {name} --request {} --always", board[ix].asked_seq()),
                format!("deny {name} --context \"REASON\""),
            ],
            Need::Request(_) => vec![format!("unblock {name} --context \"ANSWER\"")],
            Need::Task(ix) if board[ix].wanted_permission().is_some() => {
                vec![format!("unblock {name} --context \"ANSWER\""), format!("approve {name}")]
            }
            Need::Outage(ix) if board.waits_to_try_again(ix, now) => {
                vec![format!("retry {name}"), format!("retry {name} --agent AGENT")]
            }
            Need::Outage(_) => vec!["agents".to_owned()],
            Need::MissionBudget(ix) if board[ix].asks_to_spend => {
                vec![format!("mission resume {name}"), format!("mission budget {name} {raise}")]
            }
            Need::MissionBudget(_) => vec![format!("mission budget {name} {raise}")],
            Need::TaskBudget(ix) => {
                vec![format!("mission budget {mission} --task {} {raise}", shell_word(&board[ix].id))]
            }
            Need::Task(ix) => match board[ix].block_kind() {
                None => vec![format!("retry {name}"), format!("logs {name}"), format!("cancel {name}")],
                Some(BlockKind::Question | BlockKind::Ask) => {
                    let heir = board[ix].next_owner().or(board[ix].is_reconciliation().then_some("AGENT"));
                    let hand_over = heir.map(|agent| format!("retry {name} --agent {}", shell_word(agent)));
                    [format!("unblock {name} --context \"ANSWER\"")].into_iter().chain(hand_over).collect()
                }
                Some(BlockKind::TakenOver) => {
                    vec![format!("unblock {name}"), format!("approve {name}"), format!("takeover {name}")]
                }
                Some(BlockKind::NewRubric) => {
                    vec![format!("mission amend {mission} --accept"), format!("mission amend {mission} --reject")]
                }
                Some(BlockKind::Launch | BlockKind::Deferred) => {
                    vec![format!("unblock {name}"), format!("cancel {name}")]
                }
                Some(BlockKind::Review | BlockKind::Breach) => {
                    let diff = board[ix].spec.in_worktree().then(|| format!("diff {name}"));
                    diff.into_iter()
                        .chain([format!("approve {name}"), format!("unblock {name} --context \"FEEDBACK\"")])
                        .collect()
                }
                Some(BlockKind::NeedsWork) => {
                    let authors =
                        board.authors(ix).into_iter().map(|author| shell_word(&board.name(author)).into_owned());
                    let retry = authors.map(|author| format!("retry {author} --context \"FINDINGS\""));
                    retry.chain([format!("approve {name}")]).collect()
                }
            },
        };
        verbs.into_iter().map(|verb| format!("dagboard {verb}")).collect()
    }
}

/// A clash matters more than what the work says of itself.
fn clash_or_gist(board: &Board, ix: TaskIx) -> String {
    let clash = proof::clash_lines(board, ix).into_iter().next();
    clash.or_else(|| board[ix].product.as_deref().map(Product::gist)).unwrap_or_default()
}
