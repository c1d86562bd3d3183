//! Saying something to an agent, and seeing that it is heard.

use super::Engine;
use super::command::{Addressee, Reply};
use crate::base::error::{Error, Result};
use crate::base::limits;
use crate::base::text::{listed, shell_word};
use crate::board::causes::Interruption;
use crate::board::event::TaskEvent;
use crate::board::setup::Hearing;
use crate::board::spec::Work;
use crate::board::{MissionIx, State, Status, TaskIx};

impl Engine {
    pub(super) fn tell(&mut self, to: Addressee, text: String, interrupts: bool) -> Result<Reply> {
        if text.trim().is_empty() {
            return Err(Error::bad_input("the message is empty").hint("say what the agent should know"));
        }
        limits::check_text("the message", &text)?;
        let (tasks, warnings) = match to {
            Addressee::Task(name) => {
                let ix = self.find(&name)?;
                self.check_owned(ix, "send messages to")?;
                self.check_can_hear(ix, interrupts)?;
                (vec![ix], Vec::new())
            }
            Addressee::Mission(name) => self.listeners(self.board.find_mission(&name)?, interrupts)?,
        };
        let mut stopping = Vec::new();
        for &ix in &tasks {
            let is_running = self.board[ix].live().is_some();
            self.task_event(ix, TaskEvent::Told { text: text.clone(), interrupts: interrupts && is_running });
            if interrupts && is_running && !self.hearing(ix).can_be_interrupted() {
                stopping.extend(self.interrupt_where(Interruption::ToHear, |other, _| other == ix));
            }
            self.instruct(ix);
        }
        let message = match tasks[..] {
            [ix] => format!("told {}: {}", self.board[ix].id, self.when_heard(ix, interrupts)),
            _ => format!("told {}", listed(tasks.iter().map(|&ix| &self.board[ix].id), 20)),
        };
        Ok(Reply { stopping, warnings, ..Reply::saying(message) })
    }

    /// The mission's agents that can hear, and a warning of those that cannot.
    fn listeners(&self, mission: MissionIx, interrupts: bool) -> Result<(Vec<TaskIx>, Vec<String>)> {
        let board = &self.board;
        let has_work = |ix: &TaskIx| {
            board[*ix].spec.agent().is_some() && !board[*ix].status().is_finished() && !board[*ix].is_examiner()
        };
        let (able, deaf): (Vec<TaskIx>, Vec<TaskIx>) = board
            .members(mission)
            .iter()
            .copied()
            .filter(has_work)
            .partition(|&ix| self.check_can_hear(ix, interrupts).is_ok());
        let faults = deaf.iter().filter_map(|&ix| self.check_can_hear(ix, interrupts).err());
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

    fn check_can_hear(&self, ix: TaskIx, interrupts: bool) -> Result<()> {
        let task = &self.board[ix];
        let name = self.board.name(ix);
        self.check_open(task.mission)?;
        match &task.state {
            State::Done { .. } | State::Cancelled { .. } => Err(self.wrong_status(ix, "would never hear it")),
            _ if matches!(task.spec.work, Work::Ask(_) | Work::Manual) => {
                Err(Error::refused(format!("{name} is for a person to do, so nobody would hear it"))
                    .hint(format!("answer it with `dagboard unblock {} --context TEXT`", shell_word(&name))))
            }
            State::Blocked(block) if block.kind().is_approvable() => {
                Err(Error::refused(format!("{name} has finished its work, which awaits a person"))
                    .hint(format!("send it back with `dagboard unblock {} --context TEXT`", shell_word(&name))))
            }
            State::Running(_) if self.hearing(ix) == Hearing::Never && !interrupts => {
                Err(Error::refused(format!("{name} is a running command, which cannot hear"))
                    .hint("--interrupt starts it again, with the text in DAGBOARD_ANSWER"))
            }
            _ => Ok(()),
        }
    }

    pub(super) fn hearing(&self, ix: TaskIx) -> Hearing {
        self.board.setup.rules.agent_of(&self.board[ix].spec).map_or(Hearing::Never, |agent| agent.hearing)
    }

    fn when_heard(&self, ix: TaskIx, interrupts: bool) -> &'static str {
        match (&self.board[ix].state, self.hearing(ix)) {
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

    pub(super) fn note_heard(&mut self, ix: TaskIx, heard: &[u64]) {
        for seq in heard {
            if self.board[ix].unheard().any(|message| message.seq == *seq) {
                self.task_event(ix, TaskEvent::Heard(*seq));
            }
        }
    }
}
