//! An attempt that waits lends its slot and its locks.

use super::*;
use crate::base::error::Result;
use crate::board::Status;
use crate::engine::command::{OwnAction, Reply};

fn wait(rig: &mut Rig, waiter: &str, id: &str) -> Result<Reply> {
    rig.worker(waiter, OwnAction::Wait(vec![rig.ix(id)]).into())
}

#[test]
fn the_awaited_task_and_its_parents_run_in_the_waiters_place_and_nothing_else_does() {
    let plan = "tasks: [{id: waiter, run: x, priority: 2, resources: [db]}, {id: other, run: x, priority: 1},
        {id: first, run: x}, {id: last, run: x, parents: [first], resources: [db]}]";
    let mut rig = Rig::with_jobs(plan, 1);
    wait(&mut rig, "waiter", "last").unwrap();
    rig.exit("first");
    rig.exit("last");
    assert_eq!(rig.status("other"), Status::Ready);
    assert!(!rig.control("waiter").would_yield);
}

#[test]
fn the_slot_is_taken_back_when_the_wait_is_given_up() {
    let plan = "tasks: [{id: waiter, run: x, priority: 1}, {id: first, run: x}, {id: last, run: x, parents: [first]}]";
    let mut rig = Rig::with_jobs(plan, 1);
    wait(&mut rig, "waiter", "last").unwrap();
    rig.worker("waiter", OwnAction::StopWaiting(vec![rig.ix("last")]).into()).unwrap();
    rig.exit("first");
    assert_eq!(rig.status("last"), Status::Ready);
}

#[test]
fn a_wait_that_could_never_end_is_refused() {
    let mut rig = Rig::new("tasks: [{id: a, run: x}, {id: b, run: x}, {id: after, run: x, parents: [a]}]");
    wait(&mut rig, "b", "a").unwrap();
    for id in ["a", "b", "after"] {
        assert!(wait(&mut rig, "a", id).unwrap_err().message.contains("never end"), "{id}");
    }
}
