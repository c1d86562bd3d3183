//! Asking about work in review without sending it back: a task of its own looks at the work, and answers.

use crate::base::error::Error;
use crate::base::limits;
use crate::base::text::{fenced, gist, head};
use crate::board::event::TaskEvent;
use crate::board::mission::MAIN;
use crate::board::plans::{MissionSpec, TaskSpec, Work};
use crate::board::shelf::Refusal;
use crate::board::task::{CancelCause, Origin, Remark};
use crate::board::{Actor, Task, TaskIx};
use crate::engine::refusals::check_open;
use crate::engine::reply::Reply;
use crate::engine::stopping::cancel_each;
use crate::engine::transaction::{CommandRule, Giver, Transaction};
use serde::{Deserialize, Serialize};

const MOST_DIFF_BYTES: usize = 200_000;
const MOST_ANSWER_BYTES: usize = 20_000;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Inquire {
    pub task: String,
    pub of: Inquiry,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Inquiry {
    Author {
        question: String,
    },
    /// A reviewer may have no shell to make the diff with.
    Reviewer {
        diff: String,
    },
}

impl CommandRule for Inquire {
    const GIVEN_BY: Giver = Giver::Person("ask about a review");

    fn run(self, tx: &mut Transaction) -> Result<Reply, Refusal> {
        let about = tx.find(&self.task)?;
        let (board, task) = (&tx.board, &tx.board[about]);
        let refuse = |cause: &str| Error::refused(format!("{} {cause}", task.id));
        let is_for_author = matches!(self.of, Inquiry::Author { .. });
        let origin = Origin::Inquiry { about, attempts: task.attempts.len(), is_for_author };
        if !task.has_finished_change() {
            return Err(refuse("has no finished change to ask about").into());
        }
        if board.open_inquiries().any(|other| board[other].origin == origin) {
            return Err(refuse("has been asked already").hint("wait for that answer").into());
        }
        let (agent, title, goal, context) = match self.of {
            Inquiry::Author { question } => {
                limits::check_text("the question", &question)?;
                let author = task.agent().filter(|_| task.session().is_some());
                let context =
                    "The person who reviews your work asks this. Change nothing: only answer, as your summary.";
                let title = format!("Ask {}: {}", task.id, gist(&question, 80));
                (author.ok_or_else(|| refuse("has no conversation to ask in"))?, title, question, context.to_owned())
            }
            Inquiry::Reviewer { diff } => {
                let missing = || Error::refused("no reviewer is set up").hint("add [agents.reviewer] to dagboard.toml");
                let goal = "Review this change. Your folder has it applied. Change nothing. As your summary, list what \
                            should change, one finding a line, as `- PATH:LINE: what and why`.";
                let purpose = task.spec.goal.as_deref().unwrap_or(task.title());
                let cut = if diff.len() > MOST_DIFF_BYTES { ", cut short" } else { "" };
                let [purpose, diff] = [purpose, &diff].map(|text| fenced(head(text, MOST_DIFF_BYTES)));
                let context = format!("What it is for:\n{purpose}\n\nThe change{cut}:\n{diff}");
                (
                    board.setup.rules.reviewer().ok_or_else(missing)?,
                    format!("Review {}", task.id),
                    goal.to_owned(),
                    context,
                )
            }
        };
        let message = format!("asked {agent}; the answer will appear in the review of {}", task.id);
        let spec = TaskSpec {
            title: Some(title),
            goal: Some(goal),
            context: Some(context),
            cwd: task.spec.cwd.clone().filter(|_| is_for_author),
            literal: true,
            priority: i32::MAX,
            ..TaskSpec::new(Work::Agent(agent.to_owned()))
        };
        // Its subject's mission may have ended, and must not wait for it.
        let mission = board.mission_named(MAIN)?;
        mission.map_or(Ok(()), |mission| check_open(board, mission))?;
        let mission =
            mission.unwrap_or_else(|| tx.create_mission(MAIN.to_owned(), MAIN.to_owned(), MissionSpec::default()));
        tx.reopen(mission);
        let id = tx.board.next_task_id(mission);
        let definition = tx.define(MAIN, &id, spec.into(), Vec::new())?;
        let ix = tx.create(mission, id, origin, definition);
        tx.enqueue(ix);
        Ok(Reply::saying(message))
    }
}

/// `ix` has just become done. If it is an inquiry, its answer goes to its subject, and its card out of sight.
pub fn pass_on_answer(tx: &mut Transaction, ix: TaskIx) {
    let task = &tx.board[ix];
    let Origin::Inquiry { about, attempts, is_for_author } = task.origin else { return };
    let remark = Remark {
        question: task.spec.goal.clone().filter(|_| is_for_author),
        by: task.worker().to_owned(),
        text: head(task.result().unwrap_or_default(), MOST_ANSWER_BYTES).to_owned(),
        attempts,
    };
    if tx.board.get(about).is_some() {
        tx.task_event(about, TaskEvent::Remarked(remark.into()));
    }
    tx.task_event(ix, TaskEvent::Archived);
}

/// Once work goes on or is merged, the folder and the conversation are no longer there to ask about.
pub fn end_outdated(tx: &mut Transaction) {
    let board = &tx.board;
    let is_outdated = |ix: &TaskIx| {
        let is_stopping = board[*ix].live().is_some_and(|live| live.stop.is_some());
        !is_stopping && !board[*ix].subject().and_then(|about| board.get(about)).is_some_and(Task::has_finished_change)
    };
    let outdated = Vec::from_iter(board.open_inquiries().filter(is_outdated));
    let note = Some("the work has moved on".to_owned());
    if !outdated.is_empty() {
        cancel_each(tx, &outdated, CancelCause::Asked { by: Actor::Board, note });
    }
}
