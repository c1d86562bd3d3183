//! One run of an agent's program: passing on messages, and deciding when the conversation is over.

use super::lines::{JsonLines, Line};
use super::patience::Patience;
use super::requests::Requests;
use super::transcript::{Transcript, Turn};
use super::turn_end::TurnEnd;
use super::{Dialect, Setting, charge};
use crate::board::logins::Quota;
use crate::board::mission::Usage;
use crate::board::setup::Hearing;
use crate::board::steering::Message;
use crate::engine::attempts::keepers::{ConversationState, KeeperControl, KeeperUpdate};
use crate::keeper::ledger::Note;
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

const BACKGROUND_NOTICE: &str = "A command of yours still runs in the background, so the board waits. If you need its result, wait for it. If you do not, as with a server, stop it, or report to the board now.";
/// A program may start a turn by itself when its last background command ends.
const WAKING: Duration = Duration::from_secs(2);
/// A program that waits unannounced is taken to do so if a timeout finds it silent for this long, or for half of that.
const SILENCE: Duration = Duration::from_secs(600);

/// Where a turn stands that the model ended while a command of its own ran on.
#[derive(Clone, Copy, Default, PartialEq)]
enum Background {
    #[default]
    Unseen,
    /// The model has been told that the board waits.
    Awaited,
    /// The last has ended, and the program has until then to wake the model.
    Waking(Instant),
}

pub struct Conversation<'a> {
    setting: Setting<'a>,
    dialect: Box<dyn Dialect + 'a>,
    hearing: Hearing,
    transcript: Transcript,
    requests: Requests,
    log: &'a mut Log,
    stream: &'a mut Log,
    lines: JsonLines,
    last_line: Instant,
    patience: Patience,
    background: Background,
    stderr: Tail,
    /// To the thread that writes to the program, which may be slow to read. Dropping it closes the program's input.
    input: Option<mpsc::Sender<Vec<u8>>>,
    /// The messages that the program has been given, and those of them that its model has yet to read.
    sent: BTreeSet<u64>,
    in_flight: BTreeSet<u64>,
    is_interrupting: bool,
    /// What the agent had said when it was reminded to report.
    before_reminder: Option<WorkerOutput>,
    is_unreported: bool,
    closed: Option<Instant>,
    is_aborted: bool,
    /// What the host has heard of.
    told_usage: Usage,
    told_quota: Option<Quota>,
    told: ConversationState,
    /// What the ledger would have it charged, if the keeper were killed.
    noted_charge: Usage,
}

pub struct End {
    pub transcript: Transcript,
    pub said: WorkerOutput,
    pub heard: Vec<u64>,
    pub stderr: String,
    /// It came to its own end, and the program was let go.
    pub was_closed: bool,
    /// It has left open how its task stands.
    pub is_unreported: bool,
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
            lines: JsonLines::default(),
            last_line: Instant::now(),
            patience: Patience::default(),
            background: Background::default(),
            stderr: Tail::new(2000),
            input: None,
            sent: BTreeSet::new(),
            in_flight: BTreeSet::new(),
            is_interrupting: false,
            before_reminder: None,
            is_unreported: false,
            closed: None,
            is_aborted: false,
            told_usage: Usage::default(),
            told_quota: None,
            told: ConversationState::default(),
            noted_charge: Usage::default(),
        }
    }

    pub fn finish(mut self, control: &KeeperControl, timeout: Option<Duration>) -> End {
        let stderr = self.stderr.text();
        self.dialect.conclude(&stderr, &mut self.transcript);
        self.write_log();
        // A program may exit by itself as soon as its turn has ended.
        if self.closed.is_none() && self.transcript.turn == Turn::Ended {
            self.close(control, Instant::now());
        }
        let may_be_waiting = self.setting.agent.settings.facts().waits_unannounced && !self.transcript.is_in_call;
        if may_be_waiting && timeout.is_some_and(|timeout| self.last_line.elapsed() >= SILENCE.min(timeout / 2)) {
            self.transcript.end = TurnEnd::Outage("it got no answer from the model, and may be at a limit".to_owned());
        }
        End {
            said: self.said(),
            heard: self.told.heard,
            stderr,
            was_closed: self.closed.is_some(),
            is_unreported: self.is_unreported,
            transcript: self.transcript,
        }
    }

    /// An answer to the reminder is no account of the work. It counts only as a question, or for its envelope.
    fn said(&self) -> WorkerOutput {
        let last = WorkerOutput::from_message(&self.transcript.last_message);
        let Some(before) = self.before_reminder.as_ref().filter(|it| !it.text.is_empty() && !last.ends_in_question())
        else {
            return last;
        };
        match self.setting.job.spec.expectation().find_envelope(None, &last) {
            Some(_) => WorkerOutput::from_message(&format!("{}\n\n{}", before.text, self.transcript.last_message)),
            None => before.clone(),
        }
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
        let is_over =
            control.report.is_some() || self.transcript.end != TurnEnd::Finished || !self.hearing.can_be_interrupted();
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
        let is_undecided = control.report.is_none() && self.transcript.end == TurnEnd::Finished;
        let may_go_on = is_undecided && self.transcript.denial.is_none();
        if is_undecided && !self.in_flight.is_empty() {
            // The program starts the next turn by itself.
            self.transcript.turn = Turn::Running;
        } else if may_go_on && self.transcript.in_background > 0 {
            self.before_reminder = None;
            if std::mem::replace(&mut self.background, Background::Awaited) == Background::Unseen {
                self.prompt("(told that the board waits for its background command)", BACKGROUND_NOTICE);
            }
        } else if may_go_on && self.background != Background::Unseen {
            self.await_waking(now);
        } else if may_go_on && self.before_reminder.is_none() && self.lacks_report(control) {
            match charge::is_overspent(self.setting.agent, &self.transcript) {
                true => self.transcript.gives_up(TurnEnd::ShareSpent),
                false => self.remind(self.said()),
            }
        } else {
            self.close(control, now);
        }
    }

    /// If the program does not wake the model, what that said while it waited is no account of the work.
    fn await_waking(&mut self, now: Instant) {
        match self.background {
            Background::Waking(due) if due <= now => {
                self.background = Background::Unseen;
                self.remind(WorkerOutput::default());
            }
            Background::Waking(_) => {}
            Background::Unseen | Background::Awaited => self.background = Background::Waking(now + WAKING),
        }
    }

    fn remind(&mut self, said: WorkerOutput) {
        self.before_reminder = Some(said);
        // A program may drop a prompt that got no answer, and a report on no task would be worthless.
        let brief = if self.transcript.has_answered { "" } else { self.setting.brief };
        self.prompt("(asked to complete, block or fail)", format!("{brief}\n{REMINDER}").trim_start());
    }

    fn prompt(&mut self, note: &str, text: &str) {
        self.transcript.turn = Turn::Running;
        self.transcript.notes(note);
        self.dialect.say(text, None, &mut self.transcript);
    }

    fn lacks_report(&self, control: &KeeperControl) -> bool {
        let spec = &self.setting.job.spec;
        let said = self.said();
        let is_verdict =
            || self.setting.job.is_examiner && Judgement::of(&Product::new(spec.expectation(), None, &said)).is_some();
        control.lacks_report(spec, &said) && !is_verdict()
    }

    fn close(&mut self, control: &KeeperControl, now: Instant) {
        self.closed = Some(now);
        self.is_unreported = self.lacks_report(control);
        if let (TurnEnd::Finished, Some(denial)) = (&self.transcript.end, self.transcript.denial.take()) {
            self.transcript.end = TurnEnd::Denied(denial.asked);
        }
    }

    fn read(&mut self, line: Line) {
        let turn = self.transcript.turn;
        let line = match line {
            Line::Whole(line) => line,
            Line::Cut(line) => {
                self.transcript.warns("a message was too long to hold, and its middle is cut");
                line
            }
            // It may have been a request, or the end of the turn.
            Line::Lost => {
                return self.transcript.gives_up(TurnEnd::Crashed("it sent a message too large to read".to_owned()));
            }
        };
        if self.dialect.read(&line, &mut self.transcript) {
            self.stream.write(&line);
        }
        // A turn that begins or ends with no command left knows how they all ended.
        if turn != self.transcript.turn && self.transcript.in_background == 0 {
            self.background = Background::Unseen;
        }
    }

    fn tell_host(&mut self, keeper: &mut Keeper) {
        if let Some(doing) = self.transcript.doing.take() {
            keeper.tell(KeeperUpdate::Progress(doing));
        }
        // It goes before the sign of an answer, which lets other tasks start.
        if let Some(quota) = &self.transcript.quota
            && !self.told_quota.as_ref().is_some_and(|told| told.says_the_same_as(quota))
        {
            self.told_quota = Some(quota.clone());
            keeper.tell(KeeperUpdate::Quota(quota.clone()));
        }
        let heard = self.sent.difference(&self.in_flight).copied().collect();
        let state = ConversationState {
            session: self.transcript.session.clone(),
            has_answered: self.transcript.has_answered,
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
            self.noted_charge = self.told_usage;
        }
        let charge = charge::of(self.setting.agent, &self.transcript, false);
        if std::mem::replace(&mut self.noted_charge, charge) != charge {
            keeper.note(&Note::Metered(charge));
        }
    }

    /// Gives up on a turn that has spent its allowance, or that waits too long. Returns when the latter will be so.
    fn enforce_limits(&mut self, control: &KeeperControl, now: Instant) -> Option<Instant> {
        let is_spending = self.transcript.turn != Turn::Ended && control.report.is_none();
        if is_spending && charge::is_overspent(self.setting.agent, &self.transcript) {
            self.transcript.gives_up(TurnEnd::ShareSpent);
        }
        let end = self.patience.follow(self.transcript.retry.as_ref(), now)?;
        if let Some(retry) = self.transcript.retry.clone().filter(|_| end <= now) {
            self.transcript.gives_up(retry.cause);
        }
        Some(end).filter(|_| !self.transcript.is_hopeless)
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
        self.last_line = Instant::now();
        for line in self.lines.push(bytes) {
            self.read(line);
            self.note_heard(&keeper.control);
        }
        self.write_log();
    }

    fn stderr(&mut self, bytes: &[u8]) {
        self.log.write(bytes);
        self.stderr.push(bytes);
    }

    fn tick(&mut self, now: Instant, keeper: &mut Keeper) -> Option<Instant> {
        let is_open = self.closed.is_none() && !keeper.must_stop() && !self.transcript.is_hopeless;
        if is_open {
            self.pass_messages(&keeper.control);
            if self.transcript.turn == Turn::Ended {
                self.transcript.requests.clear();
                self.end_turn(&keeper.control, now);
            }
            self.note_heard(&keeper.control);
        }
        let expiry = self.requests.attend(self.setting, &keeper.control, &mut *self.dialect, &mut self.transcript, now);
        let was_aborted = self.is_aborted;
        let patience = self.enforce_limits(&keeper.control, now);
        // The host hears that a message is heard before the model can report on it.
        self.tell_host(keeper);
        self.write_to_program();
        self.write_log();
        self.log.tick(now);
        self.stream.tick(now);
        // A background command would keep the program from exiting.
        let to_exit = if self.transcript.in_background > 0 { Some(Duration::ZERO) } else { self.dialect.patience() };
        let let_go = self.closed.zip(to_exit).map(|(closed, to_exit)| closed + to_exit);
        let waking = match self.background {
            Background::Waking(due) if is_open && self.transcript.turn == Turn::Ended => Some(due),
            _ => None,
        };
        self.is_aborted |= self.transcript.is_hopeless || let_go.is_some_and(|due| due <= now);
        let abort = if self.is_aborted { (!was_aborted).then_some(now) } else { let_go };
        [self.log.deadline(), self.stream.deadline(), expiry, patience, waking, abort].into_iter().flatten().min()
    }

    fn wants_abort(&self) -> bool {
        self.is_aborted
    }

    fn stood_still(&self, now: Instant) -> Duration {
        self.requests.waited(now) + self.patience.waited(now)
    }
}
