//! Everything that needs a person, with what holds up the most work first.

use super::budget::{Gauge, Level};
use super::mission::Approval;
use super::task::BlockKind;
use super::{Board, MissionIx, State, Status, TaskIx};
use crate::base::text::{counted, shell_word};
use crate::base::units::Time;
use crate::output::product::Product;
use std::cmp::Reverse;

/// Counting dependents stops after this many steps in all, so a huge inbox stays quick.
const COUNTING_STEPS: usize = 2_000_000;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Need {
    /// A blocked or failed task.
    Task(TaskIx),
    TaskBudget(TaskIx),
    MissionBudget(MissionIx),
    Plan(MissionIx),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Item {
    pub need: Need,
    /// How many other tasks wait on it.
    pub holds_up: usize,
}

impl Need {
    pub fn task(self) -> Option<TaskIx> {
        match self {
            Need::Task(ix) | Need::TaskBudget(ix) => Some(ix),
            Need::MissionBudget(_) | Need::Plan(_) => None,
        }
    }

    pub fn mission(self, board: &Board) -> MissionIx {
        match self {
            Need::Task(ix) | Need::TaskBudget(ix) => board[ix].mission,
            Need::MissionBudget(ix) | Need::Plan(ix) => ix,
        }
    }

    /// The task's or the mission's name.
    pub fn name(self, board: &Board) -> String {
        self.task().map_or_else(|| board[self.mission(board)].name.clone(), |ix| board.name(ix))
    }

    pub fn kind(self, board: &Board) -> &'static str {
        match self {
            Need::TaskBudget(_) | Need::MissionBudget(_) => "budget",
            Need::Plan(_) => "plan",
            Need::Task(ix) => match board[ix].block_kind() {
                None => "failure",
                Some(BlockKind::Question | BlockKind::Ask) => "question",
                Some(BlockKind::Launch) => "launch",
                Some(BlockKind::Review) => "review",
                Some(BlockKind::NeedsWork) => "needs_work",
                Some(BlockKind::Breach) => "breach",
                Some(BlockKind::Deferred) => "deferred",
            },
        }
    }

    /// What follows its name in a sentence.
    pub fn headline(self, board: &Board) -> &'static str {
        match self {
            Need::TaskBudget(_) | Need::MissionBudget(_) => "has spent its budget",
            Need::Plan(_) => "has a plan to approve",
            Need::Task(ix) => match board[ix].block_kind() {
                None => "failed",
                Some(BlockKind::Question | BlockKind::Ask) => "asks",
                Some(BlockKind::Launch) => "cannot start",
                Some(BlockKind::Review) => "awaits review",
                Some(BlockKind::NeedsWork) => "asks for changes",
                Some(BlockKind::Breach) => "went out of bounds",
                Some(BlockKind::Deferred) => "was put off",
            },
        }
    }

    pub fn spent_gauge(self, board: &Board, now: Time) -> Option<Gauge> {
        match self {
            Need::TaskBudget(ix) => Gauge::fullest(&board.task_gauges(ix, now)),
            Need::MissionBudget(ix) => Gauge::fullest(&board.mission_gauges(ix, now)),
            Need::Task(_) | Need::Plan(_) => None,
        }
    }

    /// The question, the error, or what is asked of the person.
    pub fn text(self, board: &Board, now: Time) -> String {
        match self {
            Need::Task(ix) => match &board[ix].state {
                State::Blocked(block) => block.question.clone(),
                State::Failed { error } => error.clone(),
                _ => String::new(),
            },
            Need::Plan(ix) => format!("The coordinator proposes {}.", counted(board.proposal(ix).len(), "task")),
            _ => format!(
                "The budget is spent: {}.",
                self.spent_gauge(board, now).map(Gauge::summary).unwrap_or_default()
            ),
        }
    }

    /// What it is about, in a line that does not repeat its headline.
    pub fn point(self, board: &Board, now: Time) -> String {
        match self {
            Need::Task(ix) => match board[ix].block() {
                Some(block) if block.kind == BlockKind::Review => {
                    board[ix].product.as_deref().map(Product::gist).unwrap_or_default()
                }
                Some(block) => crate::present::why::point(board, ix, block),
                None => self.text(board, now),
            },
            Need::Plan(ix) => counted(board.proposal(ix).len(), "task"),
            Need::TaskBudget(_) | Need::MissionBudget(_) => {
                self.spent_gauge(board, now).map(Gauge::summary).unwrap_or_default()
            }
        }
    }

    /// The commands that deal with it, the likeliest first.
    pub fn commands(self, board: &Board, now: Time) -> Vec<String> {
        let name = shell_word(&self.name(board)).into_owned();
        let mission = shell_word(&board[self.mission(board)].name);
        let raise =
            self.spent_gauge(board, now).map(|gauge| format!("--{} {}", gauge.resource.name(), gauge.proposal()));
        let raise = raise.unwrap_or_default();
        let verbs = match self {
            Need::Plan(_) => {
                vec![format!("mission approve {name}"), format!("mission revise {name} --context \"CORRECTION\"")]
            }
            Need::MissionBudget(_) => vec![format!("mission budget {name} {raise}")],
            Need::TaskBudget(ix) => {
                vec![format!("mission budget {mission} --task {} {raise}", shell_word(&board[ix].id))]
            }
            Need::Task(ix) => match board[ix].block_kind() {
                None => vec![format!("retry {name}"), format!("logs {name}"), format!("cancel {name}")],
                Some(BlockKind::Question | BlockKind::Ask) => vec![format!("unblock {name} --context \"ANSWER\"")],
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

impl Board {
    pub fn needs(&self) -> impl Iterator<Item = Need> + '_ {
        let of_tasks = [Status::Blocked, Status::Failed].into_iter().flat_map(|status| self.with_status(status));
        let of_missions = self.missions().flat_map(|ix| {
            let spent = self[ix].account.level == Level::Spent && self.count(ix, Status::Ready) > 0;
            let proposed = self[ix].approval == Approval::Proposed;
            [spent.then_some(Need::MissionBudget(ix)), proposed.then_some(Need::Plan(ix))]
        });
        (of_tasks.map(|&ix| Need::Task(ix)))
            .chain(self.out_of_budget().iter().map(|&ix| Need::TaskBudget(ix)))
            .chain(of_missions.flatten())
            .filter(|need| self[need.mission(self)].end.is_none())
    }

    pub fn inbox(&self) -> Vec<Item> {
        let mut steps = 0;
        let mut holds_up = |need: Need| match need.task() {
            Some(ix) if steps > COUNTING_STEPS => self.children(ix).len(),
            Some(ix) => {
                let count = self.dependents(&[ix]).len();
                steps += count;
                count
            }
            None => self.unfinished(need.mission(self)),
        };
        let mut items: Vec<Item> = self.needs().map(|need| Item { need, holds_up: holds_up(need) }).collect();
        items.sort_by_key(|item| (Reverse(item.holds_up), item.need.task().map(|ix| self[ix].since_seq)));
        items
    }

    /// The tasks whose work the review `ix` looked at.
    pub fn authors(&self, ix: TaskIx) -> Vec<TaskIx> {
        let did_work = |parent: &TaskIx| {
            let task = &self[*parent];
            task.state == State::Done && !task.spec.is_ask() && !task.is_reconciliation()
        };
        let parents: Vec<TaskIx> = self[ix].parents.iter().copied().filter(did_work).collect();
        let agents: Vec<TaskIx> =
            parents.iter().copied().filter(|&parent| self[parent].spec.agent().is_some()).collect();
        if agents.is_empty() { parents } else { agents }
    }

    /// `fix (claude, after test): Mend the parser`
    pub fn outline(&self, ix: TaskIx) -> String {
        let task = &self[ix];
        let parents = crate::base::text::listed(task.parents.iter().map(|&parent| &self[parent].id), 12);
        let after = if parents.is_empty() { parents } else { format!(", after {parents}") };
        let what = Some(task.title().to_owned())
            .filter(|title| *title != task.id)
            .or(task.spec.command_line())
            .unwrap_or_default();
        format!("{} ({}{after}): {}", task.id, task.spec.worker(), crate::base::text::gist(&what, 100))
    }

    /// The tasks that wait for the plan of `mission` to be approved.
    pub fn proposal(&self, mission: MissionIx) -> Vec<TaskIx> {
        let proposed = |ix: &TaskIx| {
            self[*ix].spawner().is_some() && !self[*ix].is_delegated() && !self[*ix].status().is_finished()
        };
        self.members(mission).iter().copied().filter(proposed).collect()
    }
}
