//! Saying something to an agent, and seeing that it is heard.

use super::hearing;
use crate::base::error::{Error, Result};
use crate::base::limits;
use crate::base::text::{listed, shell_word};
use crate::board::event::TaskEvent;
use crate::board::plans::Work;
use crate::board::setup::Hearing;
use crate::board::shelf::Refusal;
use crate::board::task::Interruption;
use crate::board::{Board, MissionIx, State, Status, TaskIx};
use crate::engine::refusals::{check_open, wrong_status};
use crate::engine::reply::Reply;
use crate::engine::stopping::interrupt_where;
use crate::engine::transaction::{CommandRule, Giver, Transaction};
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Tell {
    pub to: Addressee,
    pub text: String,
    pub interrupts: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Addressee {
    Task(String),
    /// Every agent of the mission that has work left.
    Mission(String),
}

impl CommandRule for Tell {
    const GIVEN_BY: Giver = Giver::Anyone;

    fn run(self, tx: &mut Transaction) -> Result<Reply, Refusal> {
        let Tell { to, text, interrupts } = self;
        if text.trim().is_empty() {
            return Err(Error::bad_input("the message is empty").hint("say what the agent should know").into());
        }
        limits::check_text("the message", &text)?;
        let (tasks, warnings) = match to {
            Addressee::Task(name) => {
                let ix = tx.find(&name)?;
                tx.check_owned(ix, "send messages to")?;
                check_can_hear(&tx.board, ix, interrupts)?;
                (vec![ix], Vec::new())
            }
            Addressee::Mission(name) => {
                tx.check_person("tell a whole mission")?;
                listeners(&tx.board, tx.board.find_mission(&name)?, interrupts)?
            }
        };
        let mut stopping = Vec::new();
        for &ix in &tasks {
            let is_running = tx.board[ix].live().is_some();
            tx.task_event(ix, TaskEvent::Told { text: text.clone(), interrupts: interrupts && is_running });
            if interrupts && is_running && !hearing(&tx.board, ix).can_be_interrupted() {
                stopping.extend(interrupt_where(tx, Interruption::ToHear, |other, _| other == ix));
            }
            tx.instruct(ix);
        }
        let message = match tasks[..] {
            [ix] => format!("told {}: {}", tx.board[ix].id, when_heard(&tx.board, ix, interrupts)),
            _ => format!("told {}", listed(tasks.iter().map(|&ix| &tx.board[ix].id), 20)),
        };
        Ok(Reply { stopping, warnings, ..Reply::saying(message) })
    }
}

/// The mission's agents that can hear, and a warning of those that cannot.
fn listeners(board: &Board, mission: MissionIx, interrupts: bool) -> Result<(Vec<TaskIx>, Vec<String>)> {
    let has_work = |ix: &TaskIx| board[*ix].spec.agent().is_some() && !board[*ix].is_examiner();
    let (able, deaf): (Vec<TaskIx>, Vec<TaskIx>) =
        board.open_members(mission).filter(has_work).partition(|&ix| check_can_hear(board, ix, interrupts).is_ok());
    let faults = deaf.iter().filter_map(|&ix| check_can_hear(board, ix, interrupts).err());
    if able.is_empty() {
        let no_agent = Error::refused(format!("no agent of mission {} has work left", board[mission].name))
            .hint("tell one task by its id");
        return Err(faults.into_iter().next().unwrap_or(no_agent));
    }
    let is_command = |ix: &&TaskIx| board[**ix].mission == mission && board[**ix].spec.agent().is_none();
    let commands = listed(board.with_status(Status::Running).iter().filter(is_command).map(|&ix| &board[ix].id), 5);
    let commands = (!commands.is_empty()).then(|| format!("only agents were told, so not {commands}"));
    Ok((able, faults.map(|fault| format!("not told: {}", fault.sentence())).chain(commands).collect()))
}

fn check_can_hear(board: &Board, ix: TaskIx, interrupts: bool) -> Result<()> {
    let task = &board[ix];
    let name = board.name(ix);
    check_open(board, task.mission)?;
    match &task.state {
        State::Done { .. } | State::Cancelled { .. } => Err(wrong_status(board, ix, "would never hear it")),
        _ if matches!(task.spec.work, Work::Ask(_) | Work::Manual) => {
            Err(Error::refused(format!("{name} is for a person to do, so nobody would hear it"))
                .hint(format!("answer it with `dagboard unblock {} --context TEXT`", shell_word(&name))))
        }
        State::Blocked(block) if block.kind().is_approvable() => {
            Err(Error::refused(format!("{name} has finished its work, which awaits a person"))
                .hint(format!("send it back with `dagboard unblock {} --context TEXT`", shell_word(&name))))
        }
        State::Running(_) if hearing(board, ix) == Hearing::Never && !interrupts => {
            Err(Error::refused(format!("{name} is a running command, which cannot hear"))
                .hint("--interrupt starts it again, with the text in DAGBOARD_ANSWER"))
        }
        _ => Ok(()),
    }
}

fn when_heard(board: &Board, ix: TaskIx, interrupts: bool) -> &'static str {
    match (&board[ix].state, hearing(board, ix)) {
        (State::Running(live), _) if live.stop.is_some() => "it starts again with the message",
        (State::Running(_), _) if interrupts => "it stops what it is doing to hear it",
        (State::Running(_), Hearing::MidTurn) => "it hears it at its next step",
        (State::Running(_), _) => "it hears it when its turn ends",
        (State::Awaiting, _) => "it is woken to hear it",
        (State::Blocked(_) | State::Failed(_), _) => {
            "it stays stopped, and finds the message in its brief when it goes on"
        }
        _ => "it finds the message in its brief",
    }
}
