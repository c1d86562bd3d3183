//! What a person does to a task that waits for them: answer, approve, retry or resolve it.

use super::command::{Reply, Retried};
use super::{Engine, spawner};
use crate::base::error::{Error, Result};
use crate::base::limits;
use crate::base::text::{counted, gist, listed, shell_word};
use crate::board::acceptance::Acceptance;
use crate::board::block::{Block, BlockKind, Breach};
use crate::board::causes::CancelCause;
use crate::board::event::TaskEvent;
use crate::board::graph::reach;
use crate::board::merge::MergeState;
use crate::board::mission::MissionStatus;
use crate::board::spawner::MOST_ROUNDS_WITH_SPAWNER;
use crate::board::spec::{TaskSpec, Work};
use crate::board::task::Definition;
use crate::board::{Actor, State, Status, TaskIx};
use crate::output::product::Product;

impl Engine {
    pub(super) fn unblock(&mut self, name: &str, context: Option<String>, question: Option<u64>) -> Result<Reply> {
        let ix = self.find(name)?;
        self.check_owned(ix, "unblock")?;
        limits::check_text("the answer", context.as_deref().unwrap_or(""))?;
        if self.board[ix].request().is_some() {
            return self.answer_request(ix, context, question);
        }
        if self.caller().is_none() && question.is_none() && self.is_ask_ahead(ix) {
            return self.answer_ahead(ix, context);
        }
        let kind = self.current_block(ix, question, "unblocked")?;
        if self.caller().is_some() && kind == BlockKind::TakenOver {
            return Err(Error::refused(format!("a person has taken {name} over")).hint("leave it to them"));
        }
        if self.caller().is_some() && kind == BlockKind::Review {
            return Err(Error::refused(format!("{name} awaits a person's review")).hint("leave it to them"));
        }
        if self.caller().is_some() && kind == BlockKind::Ask {
            return Err(Error::refused(format!("{name} is a question for a person"))
                .hint("end your turn: you are woken with their answer"));
        }
        if self.caller().is_some() && self.board[ix].is_out_of_rounds() {
            return Err(Error::refused(format!("{name} has had {MOST_ROUNDS_WITH_SPAWNER} answers in a row from its spawner, so its question is now for a person"))
.hint("end your turn and leave it to them, or cancel the task"));
        }
        let context = context.filter(|text| !text.trim().is_empty());
        if kind == BlockKind::NewRubric {
            return self.reject_rubric(self.board[ix].mission, context);
        }
        self.task_event(ix, TaskEvent::Answered(context.clone()));
        let id = self.board[ix].id.clone();
        self.instruct_caller();
        if kind == BlockKind::Ask {
            self.produce(ix, Product::of_text(context.unwrap_or_default()));
            self.finish(ix, Acceptance::Answered);
            return Ok(Reply::saying(format!("answered {id}")));
        }
        if kind.is_approvable() {
            self.discard_product(ix);
        }
        self.enqueue(ix);
        Ok(Reply::saying(if kind.is_approvable() { format!("sent {id} back") } else { format!("unblocked {id}") }))
    }

    pub(super) fn approve(&mut self, name: &str, question: Option<u64>) -> Result<Reply> {
        let ix = self.find(name)?;
        if self.board[ix].wanted_permission().is_some() {
            return self.grant(ix, question);
        }
        if self.board[ix].request().is_some() {
            return Err(Error::refused(format!("{name} asks a question"))
                .hint(format!("answer it with `dagboard unblock {} --context TEXT`", shell_word(name))));
        }
        let kind = self.current_block(ix, question, "approved")?;
        if kind == BlockKind::TakenOver {
            return Ok(self.check_taken_over(ix));
        }
        if kind == BlockKind::NewRubric {
            return self.accept_rubric(self.board[ix].mission);
        }
        if !kind.is_approvable() {
            return Err(Error::refused(format!("{name} has no finished work to approve"))
                .hint(format!("answer it with `dagboard unblock {} --context TEXT`", shell_word(name))));
        }
        self.task_event(ix, TaskEvent::Approved);
        let task = &self.board[ix];
        let mut reply = Reply::saying(format!("approved {}", task.id));
        // Overruling a review accepts no change that the person was not shown.
        if let Some(breach) = Breach::among(&task.strays(), &task.spec) {
            reply.warnings.push(format!(
                "it also changed {}, outside its boundaries; approve that too, or send it back",
                listed(breach.paths(), 5)
            ));
            self.block(ix, Block::Breach(breach));
        } else if kind == BlockKind::Review || self.accept_claim(ix, 0) {
            self.finish_work(ix, Acceptance::Approved);
        }
        Ok(reply)
    }

    fn current_block(&self, ix: TaskIx, question: Option<u64>, done_to_it: &str) -> Result<BlockKind> {
        let task = &self.board[ix];
        let answered =
            task.latest_answer().map(|answer| format!(" (it was already answered: \"{}\")", gist(answer, 80)));
        match task.block_kind() {
            Some(_) if question.is_some_and(|seen| seen != task.since_seq) => {
                Err(Error::refused(format!("{} now asks something else{}", task.id, answered.unwrap_or_default()))
                    .hint("read the new question"))
            }
            Some(kind) => Ok(kind),
            None => {
                let mut error = self.wrong_status(ix, &format!("only a blocked task can be {done_to_it}"));
                error.message.push_str(&answered.unwrap_or_default());
                Err(error)
            }
        }
    }

    pub(super) fn wrong_status(&self, ix: TaskIx, rule: &str) -> Error {
        let name = self.board.name(ix);
        let word = shell_word(&name);
        let status = self.board[ix].status();
        Error::refused(format!("{name} is {status}, and {rule}")).hint(match status {
            Status::Blocked => format!("answer it with `dagboard unblock {word} --context TEXT`"),
            Status::Failed | Status::Cancelled => format!("run it again with `dagboard retry {word}`"),
            Status::Done => format!("reopen it with `dagboard retry {word} --context TEXT`"),
            Status::Running => format!("let it finish, or stop it with `dagboard cancel {word}`"),
            Status::Todo | Status::Ready => format!("`dagboard show {word}` says what it waits for"),
        })
    }

    pub(super) fn retry(&mut self, tasks: Retried, context: Option<String>, agent: Option<String>) -> Result<Reply> {
        limits::check_text("the context", context.as_deref().unwrap_or(""))?;
        agent.as_deref().map_or(Ok(()), |agent| self.board.setup.rules.check_agent(agent))?;
        let tasks = match tasks {
            Retried::Named(names) => self.find_all(&names)?,
            Retried::AllFailed => {
                let failed = self.board.with_status(Status::Failed).iter().copied();
                failed.filter(|&ix| self.check_open(self.board[ix].mission).is_ok()).collect()
            }
        };
        for &ix in &tasks {
            self.check_spawners_retry(ix)?;
            self.check_retry(ix, context.is_some(), agent.is_some())?;
        }
        let reopened: Vec<TaskIx> = tasks.iter().copied().filter(|&ix| self.board[ix].is_done()).collect();
        for &ix in &tasks {
            self.reopen(self.board[ix].mission);
            if let Some(agent) = &agent {
                self.reassign(ix, agent);
            }
            self.run_again(ix, context.clone());
        }
        self.restore_spawned(&tasks);
        self.instruct_caller();
        let is_in_review =
            |ix: &TaskIx| matches!(self.board[*ix].block_kind(), Some(BlockKind::Review | BlockKind::Breach));
        let discarded =
            listed(self.board.dependents(&reopened).into_iter().filter(is_in_review).map(|ix| &self.board[ix].id), 10);
        let warnings = (!discarded.is_empty())
            .then(|| format!("the work in review of {discarded} built on the old result, and will be done again"))
            .into_iter()
            .collect();
        for ix in self.board.dependents(&reopened).into_iter().chain(tasks.iter().copied()) {
            if !self.board.parents_done(ix) {
                self.restart_later(ix);
            }
        }
        let message = match tasks[..] {
            [] => "no task has failed".to_owned(),
            [ix] if self.board[ix].spec.is_ask() => format!("{} will ask again", self.board[ix].id),
            _ => format!("retrying {}", listed(tasks.iter().map(|&ix| &self.board[ix].id), 5)),
        };
        Ok(Reply { warnings, ..Reply::saying(message) })
    }

    /// An attempt may retry what it spawned, but not undo a person's word or go on without end.
    fn check_spawners_retry(&self, ix: TaskIx) -> Result<()> {
        let Some(caller) = self.caller() else { return Ok(()) };
        if !self.board.open_conflicts(caller).any(|other| other == ix) {
            self.check_owned(ix, "retry")?;
        }
        let task = &self.board[ix];
        let is_settled_by_person = matches!(
            task.cancel_cause(),
            Some(CancelCause::Asked { by: Actor::Person, .. } | CancelCause::PlanRevised)
        ) || task.is_done()
            && task
                .answers
                .last()
                .is_some_and(|answer| answer.by == Actor::Person && answer.after == task.attempts.len());
        let retries = task.answers.iter().rev().take_while(|answer| answer.by != Actor::Person).count();
        let holds_others_work =
            |later: &TaskIx| !self.board[*later].is_todo() && self.check_owned(*later, "retry").is_err();
        let fault = match () {
            () if self.board[caller].live().is_some_and(|live| live.stop.is_some()) => "you are being stopped",
            () if is_settled_by_person => "a person has settled it",
            () if task.round().is_some_and(|round| round < self.board.mission_of(ix).round()) => {
                "it is from an earlier round"
            }
            () if retries >= MOST_ROUNDS_WITH_SPAWNER => "it has been sent back too often",
            () if self.board.dependents(&[ix]).iter().any(holds_others_work) => {
                "work that you did not spawn builds on it"
            }
            () => return Ok(()),
        };
        Err(Error::refused(format!("{} cannot be retried: {fault}", task.id)).hint("spawn a new task, or ask a person"))
    }

    /// What was cancelled only along with these spawners, or with their mission, comes back with them.
    fn restore_spawned(&mut self, spawners: &[TaskIx]) {
        let board = &self.board;
        let was_swept_up = |ix: &TaskIx| {
            !board[*ix].is_delegated()
                && matches!(
                    board[*ix].cancel_cause(),
                    Some(CancelCause::WithSpawner | CancelCause::WithMission(MissionStatus::Cancelled))
                )
        };
        let swept_up = reach(spawners.iter().copied(), |ix| board.spawned(ix).iter().copied().filter(was_swept_up));
        self.as_board(|engine| {
            for ix in swept_up {
                engine.run_again(ix, None);
            }
        });
    }

    pub(super) fn run_again(&mut self, ix: TaskIx, context: Option<String>) {
        self.task_event(ix, TaskEvent::Retried(context));
        self.discard_product(ix);
        self.enqueue(ix);
    }

    fn check_retry(&self, ix: TaskIx, has_context: bool, has_agent: bool) -> Result<()> {
        let task = &self.board[ix];
        self.check_open(task.mission)?;
        if has_agent && task.spec.goal.is_none() && task.spec.command_line().is_some() {
            return Err(Error::refused(format!("{} runs a command and has no goal to give an agent", task.id))
                .hint("retry it without --agent"));
        }
        if matches!(task.merge(), MergeState::Landing(..)) {
            return Err(Error::refused(format!("{} is being merged", task.id)).hint("try again in a moment"));
        }
        match task.status() {
            Status::Failed | Status::Cancelled => Ok(()),
            Status::Blocked if task.is_reconciliation() && has_agent => Ok(()),
            Status::Blocked if task.is_reconciliation() => {
                Err(Error::refused(format!("{} waits for someone to reconcile the work", task.id))
                    .hint("name an agent to hand it to"))
            }
            Status::Done if has_context => {
                let is_under_way = |&ix: &TaskIx| match self.board[ix].state {
                    State::Running(_) | State::Awaiting => true,
                    State::Blocked(ref block) if **block == Block::TakenOver => true,
                    State::Done { .. } => !self.board[ix].is_reconciliation(),
                    _ => self.board.spawned(ix).iter().any(|&child| self.board[child].status() != Status::Cancelled),
                };
                let done_spawners = self.board.spawners(ix).filter(|&by| self.board[by].is_done());
                let after: Vec<TaskIx> =
                    self.board.descendants(ix).into_iter().filter(is_under_way).chain(done_spawners).collect();
                if after.is_empty() {
                    return Ok(());
                }
                let names = listed(after.iter().map(|&ix| &self.board[ix].id), 3);
                Err(Error::refused(format!(
                    "{} cannot be reopened: {} already built on it ({names})",
                    task.id,
                    counted(after.len(), "task")
                ))
                .hint(format!(
                    "add a new task for the change, or do all that again with `dagboard redo {} --context TEXT`",
                    shell_word(&self.board.name(ix))
                )))
            }
            _ => Err(self.wrong_status(ix, "only a failed or cancelled task can be retried")),
        }
    }

    /// Sends a task back to `todo`, because a parent is to be done again.
    pub(super) fn restart_later(&mut self, ix: TaskIx) {
        if self.board[ix].status() == Status::Failed {
            self.task_event(ix, TaskEvent::Retried(None));
        }
        self.discard_product(ix);
        self.enqueue(ix);
    }

    fn reassign(&mut self, ix: TaskIx, agent: &str) {
        let task = &self.board[ix];
        let mut spec = TaskSpec::clone(&task.spec);
        if let Work::Ask(question) = std::mem::replace(&mut spec.work, Work::Agent(agent.to_owned())) {
            spec.goal.get_or_insert(question);
        }
        let definition = Definition { spec: spec.into(), ..task.definition() };
        self.task_event(ix, TaskEvent::Redefined(definition));
    }

    pub(super) fn discard_product(&mut self, ix: TaskIx) {
        if self.board[ix].product.is_some() {
            self.task_event(ix, TaskEvent::Produced(None));
        }
    }

    pub(super) fn resolve(&mut self, name: &str, result: String) -> Result<Reply> {
        let ix = self.find(name)?;
        limits::check_text("the result", &result)?;
        self.check_open(self.board[ix].mission)?;
        if matches!(self.board[ix].status(), Status::Running | Status::Done) {
            return Err(self.wrong_status(ix, "only a task that is neither running nor done can be resolved"));
        }
        if self.board.is_under_rubric(ix) {
            return Err(
                Error::refused("only the rubric can finish this coordinator").hint("unblock it, or cancel the mission")
            );
        }
        if spawner::has_open_work(&self.board, ix) {
            let open = self.board.handed_out(ix).filter(|&other| !self.board[other].status().is_finished());
            let names = listed(open.map(|other| self.board.name(other)), 5);
            return Err(Error::refused(format!("{name} cannot be done before what it spawned: {names}"))
                .hint("let that finish, or cancel or resolve it first"));
        }
        self.reopen(self.board[ix].mission);
        let fate = self.resolve_work(ix).map(|fate| format!("; {fate}")).unwrap_or_default();
        self.produce(ix, Product::of_text(result));
        self.finish(ix, Acceptance::Resolved);
        let task = &self.board[ix];
        let warnings =
            task.unheard().map(|message| format!("it never heard \"{}\"", gist(&message.text, 80))).collect();
        Ok(Reply { warnings, ..Reply::saying(format!("marked {} done{fate}", task.id)) })
    }

    /// A person says that `ix` is done. That accepts no failed work, unless they have since edited it themselves.
    /// Returns what becomes of the task's change, if it has one.
    pub(super) fn resolve_work(&mut self, ix: TaskIx) -> Option<String> {
        let task = &self.board[ix];
        let name = shell_word(&self.board.name(ix)).into_owned();
        let is_edited = task.checkout.as_ref().is_some_and(|checkout| checkout.is_edited);
        let has_change = task.has_worktree_work() && !task.is_empty();
        // Without its reconciliation, the rivals' conflict would be back.
        let is_dropped = task.has_failed_work() && !is_edited && !task.is_reconciliation();
        self.task_event(ix, TaskEvent::Resolved);
        if is_dropped {
            self.task_event(ix, TaskEvent::Dropped);
        }
        has_change.then(|| match is_dropped {
            true => format!("its failed work is dropped, and `dagboard show {name}` says how to get it back"),
            false => format!("its change awaits a merge by hand, with `dagboard merge {name}`"),
        })
    }

    /// In order, and each once.
    pub(super) fn find_all(&self, names: &[String]) -> Result<Vec<TaskIx>> {
        let found: std::collections::BTreeSet<TaskIx> =
            names.iter().map(|name| self.find(name)).collect::<Result<_>>()?;
        Ok(found.into_iter().collect())
    }
}
