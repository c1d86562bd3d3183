//! One run of an agent's program: passing on messages, and deciding when the conversation is over.

use super::requests::Requests;
use super::transcript::{Transcript, Turn};
use super::{Dialect, Setting};
use crate::base::units::Millis;
use crate::base::wire::Lines;
use crate::board::mission::Usage;
use crate::board::setup::Hearing;
use crate::board::steering::{Asked, Message};
use crate::engine::attempts::keepers::{ConversationState, Exit, KeeperControl, KeeperUpdate};
use crate::keeper::log::{Log, Tail};
use crate::keeper::{Keeper, Observer};
use crate::output::judgement::Judgement;
use crate::output::product::{Product, WorkerOutput};
use std::collections::BTreeSet;
use std::io::Write;
use std::process::Child;
use std::sync::mpsc;
use std::time::{Duration, Instant};

const REMINDER: &str = "Your turn ended without a report to the board. Call one of its tools now: task_complete if the work is finished, task_block if you lack something, or task_fail if it cannot be done.";

pub struct Conversation<'a> {
    setting: Setting<'a>,
    dialect: Box<dyn Dialect + 'a>,
    hearing: Hearing,
    transcript: Transcript,
    requests: Requests,
    log: &'a mut Log,
    stream: &'a mut Log,
    lines: Lines,
    stderr: Tail,
    /// To the thread that writes to the program, which may be slow to read. Dropping it closes the program's input.
    input: Option<mpsc::Sender<Vec<u8>>>,
    /// The messages that the program has been given, and those of them that its model has yet to read.
    sent: BTreeSet<u64>,
    in_flight: BTreeSet<u64>,
    is_interrupting: bool,
    /// What the agent had said when it was reminded to report.
    before_reminder: Option<WorkerOutput>,
    closed: Option<Instant>,
    is_aborted: bool,
    /// What the host has heard of.
    told_usage: Usage,
    told: ConversationState,
}

pub struct End {
    pub transcript: Transcript,
    pub said: WorkerOutput,
    pub heard: Vec<u64>,
    pub stderr: String,
    /// It came to its own end, and the program was let go.
    pub was_closed: bool,
}

impl<'a> Conversation<'a> {
    pub(super) fn new(
        setting: Setting<'a>,
        mut dialect: Box<dyn Dialect + 'a>,
        log: &'a mut Log,
        stream: &'a mut Log,
    ) -> Conversation<'a> {
        let totals = setting.resume.map(|session| session.totals).unwrap_or_default();
        let mut transcript = Transcript { totals_before: totals, totals, ..Transcript::default() };
        dialect.open(&mut transcript);
        Conversation {
            setting,
            dialect,
            hearing: setting.agent.settings.hearing(),
            transcript,
            requests: Requests::default(),
            log,
            stream,
            lines: Lines::default(),
            stderr: Tail::new(2000),
            input: None,
            sent: BTreeSet::new(),
            in_flight: BTreeSet::new(),
            is_interrupting: false,
            before_reminder: None,
            closed: None,
            is_aborted: false,
            told_usage: Usage::default(),
            told: ConversationState::default(),
        }
    }

    pub fn finish(mut self) -> End {
        let stderr = self.stderr.text();
        self.dialect.conclude(&stderr, &mut self.transcript);
        self.write_log();
        // A program may exit by itself as soon as its turn has ended.
        if self.closed.is_none() && self.transcript.turn == Turn::Ended {
            self.close(Instant::now());
        }
        End {
            said: self.said(),
            heard: self.told.heard,
            stderr,
            was_closed: self.closed.is_some(),
            transcript: self.transcript,
        }
    }

    /// An answer to the reminder is no account of the work, unless it is an envelope or a question.
    fn said(&self) -> WorkerOutput {
        let last = WorkerOutput::from_message(&self.transcript.last_message);
        let says_more =
            last.ends_in_question() || self.setting.job.spec.expectation().find_envelope(None, &last).is_some();
        self.before_reminder.clone().filter(|before| !says_more && !before.text.is_empty()).unwrap_or(last)
    }

    fn note_heard(&mut self, control: &KeeperControl) {
        for seq in std::mem::take(&mut self.transcript.dropped) {
            self.sent.remove(&seq);
            self.in_flight.remove(&seq);
        }
        for seq in std::mem::take(&mut self.transcript.heard) {
            self.in_flight.remove(&seq);
            self.before_reminder = None;
            if let Some(message) = control.messages.iter().find(|message| message.seq == seq) {
                self.transcript.notes(&message.text);
            }
        }
    }

    /// After a report, messages are left for the next attempt, which can report afresh.
    fn pass_messages(&mut self, control: &KeeperControl) {
        let is_over = control.report.is_some() || self.transcript.fault.is_some() || !self.hearing.can_be_interrupted();
        let waiting: Vec<&Message> =
            control.messages.iter().filter(|message| !self.sent.contains(&message.seq)).collect();
        if is_over || waiting.is_empty() || self.transcript.turn == Turn::Opening {
            return;
        }
        if self.transcript.turn == Turn::Running {
            if waiting.iter().any(|message| message.interrupts) && !self.is_interrupting {
                self.is_interrupting = true;
                self.transcript.notes("(interrupted)");
                self.dialect.interrupt(&mut self.transcript);
            }
            if self.is_interrupting || self.hearing != Hearing::MidTurn {
                return;
            }
        }
        self.is_interrupting = false;
        self.transcript.denial = None;
        self.transcript.turn = Turn::Running;
        for message in waiting {
            self.sent.insert(message.seq);
            self.in_flight.insert(message.seq);
            // It never starts with the person's own text, which a program could take for a slash command.
            self.dialect.say(
                &format!("A message for you, about your task:\n\n{}", message.text),
                Some(message.seq),
                &mut self.transcript,
            );
        }
    }

    fn end_turn(&mut self, control: &KeeperControl, now: Instant) {
        let is_undecided = control.report.is_none() && self.transcript.fault.is_none();
        if is_undecided && !self.in_flight.is_empty() {
            // The program starts the next turn by itself.
            self.transcript.turn = Turn::Running;
        } else if is_undecided && self.transcript.denial.is_none() && self.needs_reminder(control) {
            self.before_reminder = Some(self.said());
            self.transcript.turn = Turn::Running;
            self.transcript.notes("(asked to complete, block or fail)");
            self.dialect.say(REMINDER, None, &mut self.transcript);
        } else {
            self.close(now);
        }
    }

    fn needs_reminder(&self, control: &KeeperControl) -> bool {
        let spec = &self.setting.job.spec;
        let said = self.said();
        let is_verdict =
            || self.setting.job.is_examiner && Judgement::of(&Product::new(spec.expectation(), None, &said)).is_some();
        self.before_reminder.is_none()
            && self.hearing.can_be_interrupted()
            && control.lacks_report(spec, &said)
            && !is_verdict()
            && !self.is_overspent()
    }

    fn close(&mut self, now: Instant) {
        self.closed = Some(now);
        if let (None, Some(denial)) = (&self.transcript.fault, self.transcript.denial.take()) {
            self.transcript.fault = Some(match denial.asked {
                Asked::Permission(permission) => Exit::Denied(permission),
                Asked::Question(question) => Exit::Asks(question.text),
            });
        }
    }

    fn is_overspent(&self) -> bool {
        self.setting
            .agent
            .allowance
            .gauges(self.transcript.usage, Millis::ZERO)
            .iter()
            .any(|gauge| gauge.used >= gauge.limit)
    }

    fn tell_host(&mut self, keeper: &mut Keeper) {
        if let Some(doing) = self.transcript.doing.take() {
            keeper.tell(KeeperUpdate::Progress(doing));
        }
        let heard = self.sent.difference(&self.in_flight).copied().collect();
        let state = ConversationState {
            session: self.transcript.session.clone(),
            step: self.transcript.step.clone(),
            // What it hears after its report can no longer change that, so the next attempt is to hear it again.
            heard: if keeper.control.report.is_none() { heard } else { self.told.heard.clone() },
            requests_made: self.requests.made,
            waits_for: self.requests.open().cloned(),
        };
        if state != self.told {
            self.told = state.clone();
            keeper.tell(KeeperUpdate::Conversation(Box::new(state)));
        }
        // A run's last figures go with its end, so that work which is finished is not interrupted for them.
        if self.transcript.usage != self.told_usage && self.transcript.turn != Turn::Ended {
            self.told_usage = self.transcript.usage;
            keeper.tell(KeeperUpdate::Metered(self.told_usage));
            self.is_aborted |= keeper.control.report.is_none() && self.is_overspent();
        }
    }

    fn write_log(&mut self) {
        for line in self.transcript.lines.drain(..) {
            self.log.line(&line);
        }
    }

    fn write_to_program(&mut self) {
        self.dialect.flush(&mut self.transcript);
        if let Some(input) = self.input.as_ref().filter(|_| !self.transcript.outbox.is_empty()) {
            let _ = input.send(std::mem::take(&mut self.transcript.outbox));
        }
        if self.closed.is_some() || !self.hearing.can_be_interrupted() {
            self.input = None;
        }
    }
}

impl Observer for Conversation<'_> {
    fn spawned(&mut self, child: &mut Child) {
        let Some(mut stdin) = child.stdin.take() else { return };
        let (input, unwritten) = mpsc::channel::<Vec<u8>>();
        std::thread::spawn(move || unwritten.iter().try_for_each(|bytes| stdin.write_all(&bytes)));
        self.input = Some(input);
    }

    fn stdout(&mut self, bytes: &[u8], keeper: &mut Keeper) {
        for line in self.lines.push(bytes) {
            if self.dialect.read(&line, &mut self.transcript) {
                self.stream.write(&line);
            }
            self.note_heard(&keeper.control);
        }
        self.write_log();
    }

    fn stderr(&mut self, bytes: &[u8]) {
        self.log.write(bytes);
        self.stderr.push(bytes);
    }

    fn tick(&mut self, now: Instant, keeper: &mut Keeper) -> Option<Instant> {
        if self.closed.is_none() && !keeper.must_stop() {
            self.pass_messages(&keeper.control);
            if self.transcript.turn == Turn::Ended {
                self.transcript.requests.clear();
                self.end_turn(&keeper.control, now);
            }
            self.note_heard(&keeper.control);
        }
        let expiry = self.requests.attend(self.setting, &keeper.control, &mut *self.dialect, &mut self.transcript, now);
        let was_aborted = self.is_aborted;
        // The host hears that a message is heard before the model can report on it.
        self.tell_host(keeper);
        self.write_to_program();
        self.write_log();
        self.log.tick(now);
        self.stream.tick(now);
        let let_go = self.closed.zip(self.dialect.patience()).map(|(closed, patience)| closed + patience);
        self.is_aborted |= self.transcript.is_hopeless || let_go.is_some_and(|due| due <= now);
        let abort = if self.is_aborted { (!was_aborted).then_some(now) } else { let_go };
        [self.log.deadline(), self.stream.deadline(), expiry, abort].into_iter().flatten().min()
    }

    fn wants_abort(&self) -> bool {
        self.is_aborted
    }

    fn stood_still(&self, now: Instant) -> Duration {
        self.requests.waited(now)
    }
}
