use super::*;
use crate::board::TaskIx;
use crate::board::plans::{TaskSpec, Work, Workspace};
use crate::board::shelf::{Allowance, Bundle};
use crate::engine::attempts::keepers::{Ending, Exit};
use crate::engine::command::{Command, NewTask};
use std::sync::Arc;

#[derive(Default)]
struct Memory {
    is_full: bool,
    receipts: Vec<Receipt>,
    /// The board as it was before its tasks were shelved.
    whole: Board,
}

impl Disk for Memory {
    fn commit(&mut self, _: &Board, records: &[Record], receipts: &[Receipt]) -> Result<()> {
        if self.is_full && !records.is_empty() {
            return Err(Error::storage("the disk is full"));
        }
        self.receipts.extend_from_slice(receipts);
        Ok(())
    }

    fn receipt(&self, request: Uuid, _: u64) -> Result<Option<Reply>> {
        Ok(self.receipts.iter().find(|receipt| receipt.request == request).map(|receipt| receipt.reply.clone()))
    }

    fn unshelve(&self, bundles: Bundles) -> Result<Unpacked> {
        let tasks_of = |bundle: &Bundle| bundle.tasks().map(|ix| self.whole.stored().tasks[ix].clone()).collect();
        Ok(bundles.iter().map(|bundle| (bundle.clone(), tasks_of(bundle))).collect())
    }

    fn last_output(&self, _: &Task) -> Option<LastOutput> {
        None
    }

    fn queue_worker(&self) -> QueueWorker {
        QueueWorker::Nobody
    }
}

struct Rig(HostLogic, Memory, Time);

impl Rig {
    /// With a watcher, peer 0, that wants everything started.
    fn new() -> Rig {
        let role = HostRole::Lasting { jobs: None, is_server: true };
        let mut rig = Rig(HostLogic::new(role, Engine::new(Board::default(), 0), Time(0)), Memory::default(), Time(0));
        rig.step([News::Request(0, Request::Watch(Subscription { everything: true, ..Subscription::default() }))]);
        rig
    }

    /// What the host does, but for telling its watcher.
    fn step(&mut self, news: impl IntoIterator<Item = News>) -> Vec<String> {
        let actions = self.0.step(self.2, &Conditions::default(), Vec::from_iter(news), &mut self.1);
        let describe = |action| match action {
            Action::Release(_) => Some("release".to_owned()),
            Action::Effect(Effect::Launch(_)) => Some("launch".to_owned()),
            Action::Effect(Effect::Instruct(_)) => Some("instruct".to_owned()),
            Action::Survey(_) => Some("survey".to_owned()),
            Action::Send(peers, Response::Reply(reply)) => Some(format!("{}: {}", peers[0], reply.message)),
            Action::Send(peers, Response::Failed(error)) => Some(format!("{}: {}", peers[0], error.message)),
            Action::Send(peers, _) if peers != [0] => Some(format!("{}: answer", peers[0])),
            _ => None,
        };
        actions.into_iter().filter_map(describe).collect()
    }

    fn end(&self) -> News {
        let attempt = self.0.board().live_attempt(TaskIx(0)).unwrap();
        News::Update(attempt, KeeperUpdate::Ended(Ending::new(self.2, Exit::Success).into()))
    }
}

/// Each peer's request has an id of its own.
fn order(peer: PeerId, command: impl Into<Command>) -> News {
    let (command, id) = (command.into(), Uuid::from_u128(peer.into()));
    let order = CommandRequest { command, caller: Caller::Person, id, sent_at: Some(0), overrides: None };
    News::Request(peer, Request::Command(order.into()))
}

fn task(workspace: Workspace) -> NewTask {
    NewTask { spec: TaskSpec { workspace, ..TaskSpec::new(Work::Shell("true".to_owned())) }, ..NewTask::default() }
}

fn cancel() -> Cancel {
    Cancel { tasks: vec!["task-1".to_owned()], cascade: false, reason: None }
}

#[test]
fn a_command_that_cannot_be_stored_starts_nothing_and_one_that_is_sent_again_is_obeyed_once() {
    let mut rig = Rig::new();
    rig.1.is_full = true;
    assert_eq!(rig.step([order(1, task(Workspace::Shared))]), ["1: the disk is full"]);
    rig.1.is_full = false;
    assert_eq!(rig.step([order(1, task(Workspace::Shared))]), ["launch", "1: added task-1"]);
    assert_eq!(rig.step([order(1, task(Workspace::Shared))]), ["1: added task-1"]);
    assert_eq!(rig.0.board().task_count(), 1);
}

#[test]
fn an_end_on_a_full_disk_frees_whoever_waits_for_it_and_is_recorded_once_there_is_room() {
    let mut rig = Rig::new();
    rig.step([order(1, task(Workspace::Shared))]);
    let wait = News::Request(2, Request::AwaitStopped(vec![TaskIx(0)]));
    assert_eq!(rig.step([order(2, cancel()), wait]), ["instruct", "2: cancelled task-1"]);
    rig.1.is_full = true;
    assert_eq!(rig.step([rig.end()]), ["2: answer"]);
    rig.1.is_full = false;
    assert_eq!(rig.step([]), ["release"]);
    assert_eq!(rig.0.board()[TaskIx(0)].status(), Status::Cancelled);
}

#[test]
fn a_reader_waits_for_git_only_so_long_and_a_cancel_not_at_all() {
    let mut rig = Rig::new();
    rig.step([order(1, task(Workspace::Worktree))]);
    assert_eq!(rig.step([News::Request(2, Request::State)]), ["survey"]);
    assert_eq!(rig.step([News::Request(3, Request::State)]), [""; 0]);
    // The survey began before the second reader asked.
    assert_eq!(rig.step([News::Surveyed(Vec::new())]), ["survey", "2: answer"]);
    assert_eq!(rig.step([order(4, cancel())]), ["instruct", "4: cancelled task-1"]);
    rig.2 = rig.2 + READERS_PATIENCE;
    assert_eq!(rig.step([News::Request(5, Request::State)]), ["5: answer", "3: answer"]);
}

#[test]
fn a_stop_that_interrupts_lasts_until_the_attempts_have_ended_and_starts_no_more() {
    let mut rig = Rig::new();
    rig.step([order(1, task(Workspace::Shared))]);
    let stop = News::Request(2, Request::Stop { interrupt: true });
    assert_eq!(rig.step([stop, order(3, task(Workspace::Shared))]), ["instruct", "3: added task-2"]);
    assert!(!rig.0.has_finished());
    assert_eq!(rig.step([rig.end()]), ["release"]);
    assert!(rig.0.has_finished() && matches!(rig.0.farewells()[..], [(2, Response::Done)]));
}

#[test]
fn a_command_that_names_a_shelved_task_is_given_again_once_that_is_loaded() {
    let mut rig = Rig::new();
    rig.step([order(1, task(Workspace::Shared))]);
    rig.step([rig.end()]);
    rig.1.whole = rig.0.board().clone();
    let bundles = rig.0.board().due_for_shelf(Allowance { kept: 0, tolerated: 0 });
    rig.0.engine.with_shelf(|board| board.shelve(bundles.into_iter().map(Arc::new).collect()));
    assert!(rig.0.board().get(TaskIx(0)).is_none());
    let child = NewTask { parents: vec!["task-1".to_owned()], ..task(Workspace::Shared) };
    assert_eq!(rig.step([order(2, child)]), ["launch", "2: added task-2"]);
}
